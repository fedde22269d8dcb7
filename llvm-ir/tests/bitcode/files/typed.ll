; Assembled by LLVM 15
; Typed pointers, and what later versions have dropped.

; Through the pointer, the table of types has %inner before the %outer that it holds.
%outer = type { i8, %inner* }
%inner = type { i64, %outer }

@root = addrspace(1) global %outer zeroinitializer
@leaf = addrspace(1) global %inner undef
@a = external global i32
@b = extern_weak global i32
@chosen = global i32 select (i1 icmp ult (i32* @a, i32* @b), i32 1, i32 2)
@widened = global i128 zext (i64 ptrtoint (i32* @a to i64) to i128)
@shifted = global i64 lshr exact (i64 ptrtoint (i32* @a to i64), i64 2)
@negated = global double fneg (double bitcast (i64 ptrtoint (i32* @a to i64) to double))
@lane = global i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (i32* @a to i64) to <2 x i32>), i32 1)
@put = global <2 x i32> insertelement (<2 x i32> <i32 1, i32 2>, i32 5, i64 ptrtoint (i32* @a to i64))

declare float @pure(float) readnone
declare float @reads(float addrspace(1)* nocapture readnone) argmemonly readonly
declare void @llvm.dbg.value(metadata, metadata, metadata)

define i8 @walk(%outer* %node, i32 %n) !dbg !3 {
  call void @llvm.dbg.value(metadata i32 %n, metadata !5, metadata !DIExpression()), !dbg !4
  %field = getelementptr inbounds %outer, %outer* %node, i64 0, i32 1, !dbg !4
  call void @llvm.dbg.value(metadata !DIArgList(i32 %n, i32 1), metadata !5, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus)), !dbg !4
  %next = load %inner*, %inner** %field, align 8, !invariant.load !{}
  %bytes = bitcast %inner* %next to i8*, !dbg !DILocation(line: 4, column: 9, scope: !3)
  store i8 1, i8 addrspace(1)* getelementptr inbounds (%inner, %inner addrspace(1)* @leaf, i64 0, i32 1, i32 0), align 8
  %byte = load i8, i8* %bytes, align 1, !range !{i8 0, i8 2}
  ret i8 %byte
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "walk.cl", directory: "/source")
!3 = distinct !DISubprogram(name: "walk", scope: !2, file: !2, line: 2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 3, column: 5, scope: !3)
!5 = !DILocalVariable(name: "n", scope: !3, file: !2, line: 2)
