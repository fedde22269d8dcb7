; A kernel that makes each kind of call, with whole-wave code, inline assembly and a reduction after them.

@chosen = external addrspace(1) global ptr
declare i32 @with_dynamic_stack(i32)
declare i32 @with_tail_call(i32)
declare i32 @with_stack_arguments(<32 x i32>, i32)
declare i32 @factorial(i32)

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %loaded = load ptr, ptr addrspace(1) @chosen
  %is_odd = trunc i32 %item to i1
  %callee = select i1 %is_odd, ptr %loaded, ptr @with_dynamic_stack
  %a = call i32 %callee(i32 %item)
  %b = call i32 @with_tail_call(i32 %a)
  %many = insertelement <32 x i32> zeroinitializer, i32 %b, i32 31
  %c = call i32 @with_stack_arguments(<32 x i32> %many, i32 %item)
  %d = call i32 @factorial(i32 %item)

  %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 %c, i32 5)
  %neighbour = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %filled, i32 177, i32 15, i32 15, i1 false)
  %pair = add i32 %filled, %neighbour
  %whole = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %pair)
  %mixed = call i32 asm "v_xor_b32 $0, $1, $2\0A s_nop 1", "=v,v,v"(i32 %whole, i32 %d)
  %most = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %a, i32 0)
  %result = add i32 %mixed, %most
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %item
  store i32 %result, ptr addrspace(1) %place
  ret void
}
