; A little of all that LLVM 22 reads.
source_filename = "sample.cl"
target datalayout = "e-p3:32:32-p5:32:32-i64:64-A5-G1"
target triple = "amdgcn-amd-amdhsa"
module asm ""

%outer = type { i8, %"the inner", [2 x <3 x float>] }
%"the inner" = type <{ i8, i32 }>
%unknown = type opaque
$shared = comdat any

@table = internal unnamed_addr addrspace(4) constant [3 x i16] [i16 1, i16 -2, i16 u0xF0], section ".rodata.t", align 2
@0 = private addrspace(4) constant [4 x i8] c"a\0A\\\00"
@record = protected addrspace(1) externally_initialized global %outer { i8 1, %"the inner" <{ i8 2, i32 3 }>, [2 x <3 x float>] [<3 x float> splat (float 1.5), <3 x float> <float 0x7FF8000000000000, float poison, float -2.0e+00>] }
@pointer = weak_odr addrspace(1) global ptr addrspacecast (ptr addrspace(1) getelementptr inbounds nuw (i8, ptr addrspace(1) @later, i64 4) to ptr), comdat($shared)
@later = dso_local addrspace(1) global i128 -170141183460469231731687303715884105728, !absolute_symbol !9
@distance = addrspace(1) global i64 sub (i64 ptrtoint (ptr addrspace(1) @later to i64), i64 8)
@outside = external hidden addrspace(1) global %unknown
@lds = internal addrspace(3) global [64 x half] undef, align 16
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @arithmetic], section "llvm.metadata"
@other = alias i64, getelementptr (i8, ptr addrspace(1) @later, i32 8)
@same = weak alias void (), ptr @shared

define linkonce_odr hidden void @shared() comdat align 256 {
  ret void
}

define internal fastcc noundef signext i16 @arithmetic(i32 range(i32 0, 9) %0, i32 inreg %"b c", <2 x half> %h) #0 {
  %2 = add nuw nsw i32 %0, %"b c"
  %5 = lshr exact i32 %2, 1
  %6 = or disjoint i32 %5, -1
  sdiv i32 %6, 7
  %8 = icmp samesign ult i32 %7, 3
  %sum = fadd nnan contract <2 x half> %h, <half 0xH3C00, half 2.0>
  %wide = fpext <2 x half> %sum to <2 x float>
  %minus = fneg fast <2 x float> %wide
  %less = fcmp olt <2 x float> %minus, zeroinitializer
  %each = select <2 x i1> %less, <2 x float> %wide, <2 x float> %minus
  %mixed = shufflevector <2 x float> %each, <2 x float> poison, <3 x i32> <i32 1, i32 poison, i32 3>
  %lane = extractelement <3 x float> %mixed, i64 2
  %quotient = fdiv arcp float %lane, 3.0, !fpmath !10
  %again = insertelement <2 x float> %each, float %quotient, i32 %0
  %bits = bitcast <2 x float> %again to i64
  %short = trunc nuw i64 %bits to i16
  %long = zext nneg i16 %short to i65
  %brain = uitofp i65 %long to bfloat
  %whole = fptosi bfloat %brain to i16
  %pair = insertvalue { i1, [2 x i16] } undef, i16 %whole, 1, 0
  %member = extractvalue { i1, [2 x i16] } %pair, 1, 1
  %fixed = freeze i16 %member
  %result = select i1 %8, i16 %fixed, i16 0
  ret i16 %result
}

define amdgpu_kernel void @memory(ptr addrspace(1) noalias align 16 captures(none) %p, ptr addrspace(4) byref(%outer) %by, <2 x i64> %v) #1 !reqd_work_group_size !8 {
entry:
  %slot = alloca %outer, addrspace(5)
  %slots = alloca i32, i16 4, align 8, addrspace(5)
  %field = getelementptr inbounds %outer, ptr addrspace(5) %slot, i32 0, i32 2, i64 1
  %both = getelementptr %"the inner", ptr addrspace(1) %p, <2 x i64> %v, <2 x i32> splat (i32 1)
  %x = load volatile i32, ptr addrspace(1) %p, align 4, !range !11, !noundef !{}
  store <3 x float> zeroinitializer, ptr addrspace(5) %field
  %y = load atomic i64, ptr addrspace(1) @distance syncscope("agent") acquire, align 8
  store atomic volatile float 1.0, ptr addrspace(3) @lds seq_cst, align 4, !nontemporal !{i32 1}
  %old = atomicrmw volatile umax ptr addrspace(1) %p, i32 %x monotonic
  %halves = atomicrmw fadd ptr addrspace(1) %p, <2 x half> splat (half 1.0) syncscope("workgroup") acq_rel, align 4
  %tried = cmpxchg weak ptr addrspace(1) %p, i64 %y, i64 0 release monotonic, align 8
  fence syncscope("wavefront") release
  %flat = addrspacecast ptr addrspace(5) %slots to ptr
  %address = ptrtoaddr ptr %flat to i64
  %back = inttoptr i64 %address to ptr
  %is_null = icmp eq ptr %back, null
  ret void
}

define float @flow(i32 %n, ptr %f, ptr addrspace(5) byval(i64) %copy, ...) convergent !dbg !3 {
  %token = call token @llvm.experimental.convergence.entry()
  call void (i32, ...) %f(i32 signext 1, double 2.5) convergent [ "convergencectrl"(token %token) ]
    #dbg_value(i32 %n, !6, !DIExpression(DW_OP_plus_uconst, 4, DW_OP_stack_value), !5)
  switch i32 %n, label %loop [
    i32 0, label %"the end"
    i32 -1, label %"the end"
  ], !dbg !5
loop:                                             ; preds = %0, %4
  %i = phi i32 [ 0, %0 ], [ %next, %4 ]
  %total = phi nsz float [ 0.0, %0 ], [ %root, %4 ]
  %next = add i32 %i, 1
  %root = tail call afn float @llvm.sqrt.f32(float noundef %total) #2
  %done = icmp sge i32 %next, %n
  br i1 %done, label %"the end", label %4
4:
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i64 4) ]
  %5 = call { i32, i64 } asm sideeffect "v_mov_b32 $0, $2 ; }", "=v,=s,v,~{memory}"(i32 %i)
  %6 = notail call fastcc signext i16 @arithmetic(i32 1, i32 inreg %n, <2 x half> undef)
  %7 = call i32 @llvm.read_register.i32(metadata !{!"m0"})
  %8 = va_arg ptr %f, i32
  callbr void asm "", "!i"() to label %loop [label %dead.end]
dead.end:
  unreachable
never:
  %itself = add i32 %itself, 1
  br label %never
"the end":
  %r = phi float [ 1.0, %0 ], [ 1.0, %0 ], [ %root, %loop ]
  ret float %r
  uselistorder i32 %next, { 1, 0 }
}

declare float @llvm.sqrt.f32(float) #2
declare extern_weak void @maybe(ptr addrspace(5) sret({ i32 }) dereferenceable(4), i8 zeroext) local_unnamed_addr cold

attributes #0 = { alwaysinline nounwind uwtable(sync) memory(argmem: read, inaccessiblemem: none) "flag" }
attributes #1 = { alignstack=16 "amdgpu-flat-work-group-size"="1,64" "target-cpu"="gfx950" }
attributes #2 = { nocallback speculatable memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "a (b", isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "sample.cl", directory: "/work\2Fplace")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "flow", scope: !1, file: !1, line: 10, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = distinct !DILexicalBlock(scope: !3, file: !1, line: 11, column: 2)
!5 = !DILocation(line: 12, column: 7, scope: !4)
!6 = !DILocalVariable(name: "n)", arg: 1, scope: !3, file: !1, line: 10, type: !7)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !{i32 64, i32 1, i32 1}
!9 = !{i64 0, i64 1}
!10 = !{float 2.5}
!11 = !{i32 0, i32 10}
!4000000000 = distinct !{!4000000000, ptr @flow}

^0 = module: (path: "sample.o", hash: (0, 0, 0, 0, 0))
^1 = blockcount: 0
