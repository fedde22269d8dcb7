; Assembled by LLVM 15 19 22
; What all these versions spell alike.
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-i64:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

%pair = type { i32, <2 x half> }
%packed = type <{ i8, i64 }>
%unknown = type opaque

$shared = comdat any

@0 = private addrspace(4) constant [3 x i8] c"ab\00"
@1 = internal addrspace(4) constant [3 x i8] c"\FF\00z", align 16
@words = protected addrspace(1) externally_initialized global [3 x i16] [i16 -1, i16 2, i16 3], section ".words"
@floats = weak_odr addrspace(1) global { half, bfloat, float, double } { half 0xH3C00, bfloat 0xR4000, float -0.0, double 0.25 }
@wide = weak hidden addrspace(1) global { i128, i65, i64, i1 } { i128 -2, i65 5, i64 -9223372036854775808, i1 true }
@long = linkonce addrspace(1) global { fp128, x86_fp80 } { fp128 0xL00000000000000013FFF000000000000, x86_fp80 0xK4000C90FDAA22168C235 }
@vectors = addrspace(1) global { <2 x double>, <3 x i32>, <2 x i1> } { <2 x double> <double 1.0, double 2.0>, <3 x i32> <i32 1, i32 undef, i32 3>, <2 x i1> <i1 true, i1 false> }
@shared = linkonce_odr addrspace(1) global %packed <{ i8 1, i64 2 }>, comdat
@tentative = common addrspace(1) global [4 x %pair] zeroinitializer
@lds = internal addrspace(3) global [64 x float] undef, align 4, !absolute_symbol !0
@outside = external dso_local addrspace(1) global %unknown
@maybe = extern_weak addrspace(1) global i32
@"a name" = available_externally addrspace(1) constant i8 7
@self = addrspace(1) global { ptr addrspace(1), i64, ptr } {
  ptr addrspace(1) getelementptr inbounds ([4 x %pair], ptr addrspace(1) @tentative, i64 0, i64 2, i32 1),
  i64 add (i64 ptrtoint (ptr addrspace(1) @self to i64), i64 8),
  ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @words, i64 100) to ptr) }
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @integers], section "llvm.metadata"
@other = hidden alias i32 (i32, i32), ptr @integers

declare i32 @print(ptr, ...)
declare i32 @llvm.read_register.i32(metadata)
declare void @llvm.assume(i1)
declare void @flagged() naked noinline norecurse noreturn optnone strictfp
declare void @returns(ptr addrspace(5) sret(%pair) align 8)
declare fastcc signext i16 @passes(ptr addrspace(5) byval(i64), i8 zeroext, i32 inreg, ptr nonnull writeonly) convergent

define internal i32 @integers(i32 %a, i32 %0) alwaysinline nounwind "key"="value" "flag" align 256 {
  %add = add nuw i32 %a, %0
  %sub = sub nsw i32 %add, -1
  %mul = mul nuw nsw i32 %sub, 0
  %udiv = udiv exact i32 %mul, %a
  %sdiv = sdiv i32 %udiv, %a
  %urem = urem i32 %sdiv, %a
  %srem = srem i32 %urem, %a
  %shl = shl nuw i32 %srem, 3
  %lshr = lshr exact i32 %shl, 1
  %ashr = ashr i32 %lshr, 1
  %and = and i32 %ashr, %a
  %or = or i32 %and, %a
  %xor = xor i32 %or, poison
  %less = icmp slt i32 %xor, %a
  %above = icmp uge i32 %xor, %a
  %chosen = select i1 %less, i32 %or, i32 %and
  %frozen = freeze i32 %chosen
  ret i32 %frozen
}

define <2 x i1> @reals(<2 x float> %x, i64 %n, ptr %p) {
  %add = fadd fast <2 x float> %x, <float 1.0, float 1.0>
  %sub = fsub nnan <2 x float> %add, zeroinitializer
  %mul = fmul ninf contract <2 x float> %sub, %x
  %div = fdiv arcp afn <2 x float> %mul, %x, !fpmath !1
  %rem = frem reassoc <2 x float> %div, %x
  %neg = fneg nsz <2 x float> %rem
  %lane = extractelement <2 x float> %neg, i64 %n
  %put = insertelement <2 x float> undef, float %lane, i8 1
  %more = shufflevector <2 x float> %put, <2 x float> %x, <3 x i32> <i32 3, i32 undef, i32 0>
  %same = shufflevector <2 x float> %put, <2 x float> %x, <4 x i32> zeroinitializer
  %1 = trunc i64 %n to i7
  %2 = zext i7 %1 to i16
  %3 = sext i7 %1 to i128
  %4 = fptoui float %lane to i32
  %5 = fptosi float %lane to i32
  %6 = uitofp i32 %4 to half
  %7 = sitofp i32 %5 to double
  %8 = fptrunc double %7 to bfloat
  %9 = fpext half %6 to float
  %10 = ptrtoint ptr %p to i64
  %11 = inttoptr i64 %n to ptr addrspace(1)
  %12 = bitcast i64 %n to <2 x float>
  %13 = addrspacecast ptr %p to ptr addrspace(3)
  %result = fcmp nnan ule <2 x float> %neg, %x
  %pick = select nsz <2 x i1> %result, <2 x float> %x, <2 x float> %12
  ret <2 x i1> %result
}

define amdgpu_kernel void @memory(ptr addrspace(1) noalias readonly %in, ptr addrspace(4) byref(%pair) %pair, <2 x i32> %lanes, i32 "amdgpu-hidden-argument" %count) !reqd_work_group_size !2 !kernel_arg_name !3 {
  %slot = alloca %pair, align 8, addrspace(5)
  %many = alloca i16, i32 %count, align 4294967296, addrspace(5)
  %field = getelementptr inbounds %pair, ptr addrspace(5) %slot, i32 0, i32 1
  %each = getelementptr i32, ptr addrspace(1) %in, <2 x i32> %lanes
  %whole = load %pair, ptr addrspace(4) %pair, align 4, !invariant.load !4, !unheard.of !4
  %first = extractvalue %pair %whole, 0
  %deep = insertvalue { i8, [12 x i32] } undef, i32 %first, 1, 11
  %word = load volatile i32, ptr addrspace(1) %in, align 2, !range !0, !alias.scope !5
  %seen = load atomic i32, ptr addrspace(1) %in syncscope("agent") acquire, align 4
  store volatile i32 %word, ptr addrspace(5) %field, align 1, !nontemporal !8
  store atomic i32 %seen, ptr addrspace(3) @lds syncscope("singlethread") release, align 4
  %old = atomicrmw volatile umin ptr addrspace(1) %in, i32 1 syncscope("workgroup") monotonic, align 8
  %sum = atomicrmw fadd ptr addrspace(3) @lds, float 1.0 seq_cst, align 4
  %swap = cmpxchg weak ptr addrspace(1) %in, i32 %old, i32 %seen acq_rel monotonic, align 4
  %strong = cmpxchg volatile ptr addrspace(1) %in, i32 0, i32 1 syncscope("agent") seq_cst acquire, align 4
  fence syncscope("wavefront-one-as") release
  ret void
}

; Blocks out of order make each kind of instruction name a later one.
define i32 @control(i32 %n, ptr %list) {
entry:
  br label %start
uses:
  %sum = add i32 %late, %late
  %chosen = select i1 %flag, i32 %late, i32 %sum
  %element = getelementptr i8, ptr %pointer, i32 %late
  store i32 %late, ptr %pointer, align 4
  %printed = tail call i32 (ptr, ...) @print(ptr %pointer, i32 %late, double 1.0)
  br i1 %flag, label %loop, label %never
start:
  %late = va_arg ptr %list, i32
  %pointer = load ptr, ptr %list, align 8
  %flag = icmp eq ptr %pointer, null
  switch i32 %n, label %uses [ i32 -1, label %loop  i32 7, label %never ]
loop:
  %i = phi i32 [ 0, %start ], [ %chosen, %uses ], [ %next, %loop ]
  %f = phi nnan float [ 0.0, %start ], [ 1.0, %uses ], [ %f, %loop ]
  %next = add i32 %i, 1
  br i1 %flag, label %loop, label %done
never:
  unreachable
done:
  ret i32 %next
}

define i32 @calls(i32 %n, ptr %callee) {
  %register = call i32 @llvm.read_register.i32(metadata !9)
  call void @llvm.assume(i1 true) [ "align"(ptr %callee, i64 8) ]
  %real = notail call nnan coldcc float %callee(i32 inreg %n) noinline
  %moved = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,s"(i32 %register)
  call void asm "", "=*m"(ptr elementtype(i16) %callee)
  callbr void asm "", "!i"() to label %usual [label %unusual]
usual:
  ret i32 %moved
unusual:
  %again = musttail call i32 @calls(i32 %n, ptr %callee)
  ret i32 %again
}

!llvm.module.flags = !{!10}
!things = !{!3, !11}

!0 = !{i32 0, i32 1}
!1 = !{float 2.5}
!2 = !{i32 64, i32 1, i32 1}
!3 = !{!"in", !"pair", !"", !"count"}
!4 = !{}
!5 = !{!6}
!6 = distinct !{!6, !7}
!7 = distinct !{!7}
!8 = !{i32 1}
!9 = !{!"exec_lo"}
!10 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!11 = !{null, ptr @memory}
