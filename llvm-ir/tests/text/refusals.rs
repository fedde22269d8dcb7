//! What is refused, with which words, and where. A `»` marks the place.

use gmir_llvm_ir::ErrorKind::{self, Invalid, Unsupported};

use crate::{refusal, rest_at};

#[track_caller]
fn check(kind: ErrorKind, frame: &str, rows: &[(&str, &str)]) {
    let faults = rows.iter().filter_map(|(row, message)| {
        let marked = frame.replace('…', row);
        let text = marked.replace('»', "");
        let error = refusal(&text);
        let found = (error.kind(), rest_at(&text, &error));
        let is_right = error.to_string().contains(message) && found == (kind, marked.split_once('»').unwrap().1);
        (!is_right).then(|| format!("{row}: {error}: {found:?}"))
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

const IN_FUNCTION: &str = "%opaque = type opaque
    declare void @callee(i32)
    declare amdgpu_kernel void @kernel()
    declare void @llvm.trap()
    define void @f(i32 %i, float %x, ptr %p, <2 x i32> %v, i1 %c) { entry: … ret void }";

#[test]
fn faults_at_the_top_level() {
    check(
        Invalid,
        "…",
        &[
            ("»hello", "expected a function, a variable"),
            ("@g = global i32 »\u{a0}1", r"found '\u{a0}'"),
            ("@g = global i32 0 »/* open", "found '/'"),
            ("@g = global i32»", "found the end of the file"),
            ("define void @f() »{ ret void ; }", "never closed"),
            ("@g = global ptr »@h", "'@h' is not defined"),
            ("@g = global ptr »@h @h = addrspace(1) global i8 0", "'@h' has the type 'ptr addrspace(1)'"),
            ("@g = global i8 0 »declare void @g()", "'@g' is defined twice"),
            ("@g = external global »%t", "'%t' is not defined"),
            ("%a = type { %b } %b = type { [1 x »%a] }", "holds itself"),
            ("%a = type {} »%a = type {}", "defined twice"),
            ("!0 = !{»!1}", "'!1' is not defined"),
            ("!0 = !{} »!0 = !{}", "defined twice"),
            ("@g = global [2 x i8] »[i8 1]", "has 2 members, and the constant has 1"),
            ("@g = global [2 x i8] »c\"abc\"", "has 2 members, and the constant has 3"),
            ("@g = global { i8 } { »i16 1 }", "'i16', where 'i8'"),
            ("@g = global float »1", "no value of the type 'float'"),
            ("@g = global float »0x3FB999999999999A", "no value of the type 'float'"),
            ("@g = global float »0xH3C00", "no value of the type 'float'"),
            ("@g = global half »1.0e9", "no value of the type 'half'"),
            ("@g = global float »+snan(0x0)", "no value of the type 'float'"),
            ("@g = global i32 »1.0", "expected a value of the type 'i32'"),
            ("@g = global i32 »trunc (i8 1 to i32)", "cannot go from 'i8' to 'i32'"),
            ("@g = global i32 »add (i32 1)", "operands"),
            ("@g = global i8 0, align »3", "power of two"),
            ("@g = external global »<0 x i8>", "at least one"),
            ("attributes #0 = { »nosuchthing }", "a known attribute"),
            ("declare void @f(i32 »noinline)", "an attribute of a parameter"),
            ("declare void @f(i32 »range(i8 0, 1))", "'i8', where 'i32'"),
            ("»declare void @f(float zeroext)", "need an integer"),
            ("»declare void @f(i32 byval(i32))", "attribute of pointers"),
            ("%o = type opaque »declare void @f(ptr byval(%o))", "a type that has a size"),
            ("»declare void @f(ptr byval(i8) inreg)", "exclude each other"),
            ("»declare i8 @f(ptr sret(i8))", "'sret' must be"),
            ("»declare internal void @f()", "cannot be 'internal'"),
            ("»define void @llvm.mine() { ret void }", "cannot be defined"),
            ("»define void @f(token %t) { ret void }", "'token' has no size"),
            ("»define amdgpu_kernel i8 @f() { ret i8 0 }", "cannot return"),
            ("»define amdgpu_ps void @f(ptr byval(i8) %p) { ret void }", "cannot have 'byval'"),
            ("»@a = alias i8, ptr @b @b = alias i8, getelementptr (i8, ptr @a, i8 1)", "cycle"),
            ("»@a = alias i8, ptr @b @b = external global i8", "for a definition"),
        ],
    );
}

#[test]
fn faults_of_names_and_spelling() {
    check(
        Invalid,
        IN_FUNCTION,
        &[
            ("%a = add i32 %i, »%b", "'%b' is not defined"),
            ("%a = add i32 %i, »%x", "'%x' has the type 'float', where 'i32'"),
            ("%a = add i32 %i, »%b %b = fneg float %x", "'%b' has the type 'float'"),
            ("»%i = freeze i32 0", "'%i' is defined twice"),
            ("%5 = freeze i32 0 »%5 = freeze i32 0", "at least 6"),
            ("»%a = store i32 0, ptr %p", "cannot have a name"),
            ("%a = add »exact i32 1, 2", "expected a type, found 'exact'"),
            ("%a = icmp »olt i32 1, 2", "a predicate"),
            ("»next:", "without a terminator"),
            ("call void »@nobody()", "'@nobody' is not defined"),
            ("fence acquire, !dbg »!3", "'!3' is not defined"),
        ],
    );
}

#[test]
fn faults_of_types() {
    check(
        Invalid,
        &IN_FUNCTION.replace('…', "»…"),
        &[
            ("add float %x, %x", "needs integers"),
            ("fmul i32 %i, %i", "needs floats"),
            ("icmp eq float %x, %x", "integers or pointers"),
            ("zext <2 x i32> %v to i64", "cannot go"),
            ("bitcast ptr %p to i64", "cannot go"),
            ("bitcast ptr %p to ptr addrspace(1)", "cannot go"),
            ("addrspacecast ptr %p to ptr", "cannot go"),
            ("fpext half 1.0 to bfloat", "cannot go"),
            ("ptrtoaddr ptr %p to i32", "cannot go"),
            ("select i32 %i, i32 1, i32 2", "a condition"),
            ("select i1 %c, i32 1, i64 2", "the last operand"),
            ("select i1 %c, label %entry, label %entry", "no size"),
            ("extractelement i32 %i, i32 0", "a vector"),
            ("insertelement <2 x i32> %v, float %x, i32 0", "the element"),
            ("shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> %v", "the mask"),
            ("shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 0, i32 4>", "less than 4"),
            ("extractvalue [2 x i8] undef, 2", "no member 2"),
            ("insertvalue { i8 } undef, i32 %i, 0", "the member"),
            ("getelementptr { i8 }, ptr %p, i32 0, i32 %i", "index of a field"),
            ("getelementptr { i8, i8 }, ptr %p, i32 0, <2 x i32> <i32 0, i32 1>", "index of a field"),
            ("getelementptr { i8 }, ptr %p, i32 0, i32 1", "no member 1"),
            ("getelementptr i8, ptr %p, i32 0, i32 0", "no members"),
            ("getelementptr [2 x i8], ptr %p, <2 x i32> %v, <3 x i8> undef", "lanes"),
            ("load i32, i32 %i", "a pointer"),
            ("load void, ptr %p", "no size"),
            ("alloca i8, float %x", "an integer"),
            ("load atomic i32, ptr %p release, align 4", "cannot be 'release'"),
            ("store atomic i24 0, ptr %p monotonic, align 4", "bytes"),
            ("atomicrmw add ptr %p, float %x monotonic", "an integer"),
            ("atomicrmw fadd ptr %p, float %x unordered", "cannot be 'unordered'"),
            ("cmpxchg ptr %p, i32 0, i32 1 seq_cst acq_rel", "cannot be 'acq_rel'"),
            ("cmpxchg ptr %p, i32 0, i64 1 seq_cst seq_cst", "the new value"),
            ("fence monotonic", "cannot be 'monotonic'"),
            ("load i32, ptr %p, !range !{i64 0, i64 1}", "'!range'"),
            ("call void (i32) @callee()", "1 parameters"),
            ("call void (i32) @callee(float %x)", "an argument"),
            ("call void @callee(metadata !{})", "no size"),
            ("call void @kernel()", "'amdgpu_kernel' cannot be called"),
            ("call amdgpu_ps void %p()", "'amdgpu_ps' cannot be called"),
            ("call i32 asm \"\", \"v\"(i32 %i)", "0 outputs"),
            ("call void asm \"\", \"v,v\"(i32 %i)", "2 inputs"),
            ("store ptr @llvm.trap, ptr %p", "can only be called"),
            ("ret i32 0", "what is returned"),
            ("br i32 %i, label %a, label %a a:", "the condition"),
            ("switch i8 0, label %a [ i8 1, label %a i8 257, label %a ] a:", "same case twice"),
            ("switch i8 0, label %a [ i8 undef, label %a ] a:", "must be a number"),
        ],
    );
}

#[test]
fn faults_of_control_flow() {
    check(
        Invalid,
        IN_FUNCTION,
        &[
            ("br label %a a: »br label %entry", "the entry block"),
            ("»%a = add i32 %a, 1", "not defined on every path"),
            ("br label %a dead: %d = freeze i8 0 br label %a a: »freeze i8 %d", "not defined on every path"),
            ("br label %a a: freeze i8 0 »phi i8 [0, %entry]", "must come before"),
            ("br i1 %c, label %a, label %a a: »phi i8 [0, %entry]", "2 incoming edges"),
            ("br label %a a: »phi i8 [0, %a]", "not those that branch"),
            ("br i1 %c, label %a, label %a a: »phi i8 [0, %entry], [1, %entry]", "two values"),
            ("br label %a a: »%d = phi i8 [%d, %entry]", "every path to its edge"),
        ],
    );
}

#[test]
fn what_has_no_meaning_here_is_named() {
    check(
        Unsupported,
        "…",
        &[
            ("»module asm \"s_nop 0\"", "assembly"),
            ("@g = »thread_local global i8 0", "thread-local"),
            ("@g = »ifunc void (), ptr @r", "ifunc"),
            ("@g = external global »<vscale x 2 x i8>", "scalable"),
            ("@g = global ptr »blockaddress(@f, %a)", "blockaddress"),
            ("»@g = global target(\"t\", 0) undef", "no size"),
            ("»@\"\\ff\" = global i8 0", "UTF-8"),
            ("declare void @f(ptr »swifterror)", "swifterror"),
            ("declare »x86_stdcallcc void @f()", "x86_stdcallcc"),
            ("»define cc 10 void @f() { ret void }", "convention 10"),
            ("define void @f() »prologue i8 0 { ret void }", "prologue"),
        ],
    );
    check(
        Unsupported,
        &IN_FUNCTION.replace('…', "»…"),
        &[
            ("invoke void %p() to label %a unwind label %b", "invoke"),
            ("indirectbr ptr %p, []", "indirectbr"),
            ("call void %p() [ \"deopt\"() ]", "deopt"),
            ("alloca inalloca i8", "inalloca"),
            ("atomicrmw elementwise add ptr %p, <2 x i32> %v monotonic", "elementwise"),
        ],
    );
}
