; Assembled by LLVM 22
; What came after LLVM 19.

@table = global i32 0
@address = global i64 ptrtoaddr (ptr @table to i64)

define void @newest(ptr captures(none) dead_on_return %p, double %x) memory(errnomem: write) {
  %address = ptrtoaddr ptr %p to i64
  %less = icmp samesign ult i64 %address, 4
  %short = fptrunc afn double %x to float
  %long = fpext nnan float %short to double
  %1 = atomicrmw usub_sat ptr %p, i32 1 monotonic, align 4
  %2 = atomicrmw usub_cond ptr %p, i32 1 monotonic, align 4
  %3 = atomicrmw fminimum ptr %p, float %short monotonic, align 4, !noalias.addrspace !{i32 5, i32 6}
  ret void
}
