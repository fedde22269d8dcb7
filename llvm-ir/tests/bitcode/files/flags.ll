; Assembled by LLVM 19 22
; The flags, attributes and debug records that came after LLVM 15.

@table = global [4 x i32] zeroinitializer
@inside = global ptr getelementptr nuw (i8, ptr @table, i64 4)
@ranged = global ptr getelementptr inbounds inrange(-4, 8) ([4 x i32], ptr @table, i64 0, i64 1)

declare range(i32 -1, 1024) i32 @pure(i128 range(i128 -5, 5), float nofpclass(nan)) memory(none)
declare void @reads(ptr initializes((0, 4), (8, 12)) align 4) memory(argmem: read, inaccessiblemem: read)
declare void @writes(target("some.thing", i32, 3)) memory(read, argmem: readwrite)

define void @flags(i64 %n, ptr %p) !dbg !3 {
    #dbg_value(i64 %n, !5, !DIExpression(), !4)
  %short = trunc nuw i64 %n to i32, !dbg !4
  %shorter = trunc nsw i64 %n to i16, !dbg !4
    #dbg_declare(ptr %p, !5, !DIExpression(), !4)
  %long = zext nneg i32 %short to i64, !dbg !DILocation(line: 7, column: 1, scope: !6)
    #dbg_value(!DIArgList(i64 %n, i64 %long), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !4)
  %real = uitofp nneg i32 %short to float, !dbg !DILocation(line: 8, scope: !7, inlinedAt: !4)
  %odd = or disjoint i64 %long, 1
  %near = getelementptr nusw i8, ptr %p, i64 %odd
  %far = getelementptr inbounds nuw i8, ptr %p, i64 %odd
  %lanes = add <4 x i16> splat (i16 -3), zeroinitializer
  %wrapped = atomicrmw uinc_wrap ptr %p, i32 9 monotonic, align 4, !amdgpu.no.remote.memory !{}, !dbg !4
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "flags.cl", directory: "/source")
!3 = distinct !DISubprogram(name: "flags", scope: !2, file: !2, line: 2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 3, column: 5, scope: !3)
!5 = !DILocalVariable(name: "n", scope: !3, file: !2, line: 2)
!6 = distinct !DILexicalBlock(scope: !3, file: !2, line: 6, column: 3)
!7 = !DILexicalBlockFile(scope: !6, file: !DIFile(filename: "header.h", directory: ""), discriminator: 1)
