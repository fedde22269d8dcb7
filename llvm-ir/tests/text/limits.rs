//! Input that is very deep or very large.

use gmir_llvm_ir::ErrorKind::LimitExceeded;

use crate::{File, refusal};

/// Each way to nest, so deep.
fn nested(depth: usize) -> [String; 6] {
    let wrap = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
    let chain: String = (0..depth / 2).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    [
        format!("@g = external global {}", wrap("[1 x ", "i8", "]")),
        format!("%t = type {}", wrap("{", "i8", "}")),
        format!("{chain}%t{} = type {{}}", depth / 2),
        format!("@g = global {}", wrap("i8 add (i8 1, ", "i8 1", ")")),
        format!("!0 = {}", wrap("!{", "null", "}")),
        format!("!0 = {}", wrap("!DILocation(scope: ", "null", ")")),
    ]
}

#[test]
fn nesting_is_limited() {
    for (within, past) in nested(190).iter().zip(&nested(5000)) {
        File::read(within);
        assert_eq!(refusal(past).kind(), LimitExceeded, "{past:.40}");
    }
}

#[test]
fn sizes_are_limited() {
    for ty in ["i65537", "<65536 x i1>", "<4294967297 x i1>", "[18446744073709551615 x i64]", "ptr addrspace(65535)"] {
        assert_eq!(refusal(&format!("@g = external global {ty}")).kind(), LimitExceeded, "{ty}");
    }
    assert_eq!(refusal(&format!("@g = global half 0.{}", "1".repeat(3000))).kind(), LimitExceeded);
    let ranges = ["i8 0, i8 1"; 257].join(", ");
    let text = format!("define void @f() {{ load i8, ptr null, !range !{{{ranges}}} ret void }}");
    assert_eq!(refusal(&text).kind(), LimitExceeded);
}

#[test]
fn a_large_group_cannot_be_copied_without_end() {
    let functions: String = (0..300).map(|n| format!("declare void @f{n}() #0 #{}\n", n + 1)).collect();
    let text = format!("{functions} attributes #0 = {{ \"{}\" }}", "a".repeat(1 << 20));
    assert_eq!(refusal(&text).kind(), LimitExceeded);
}

#[test]
fn long_chains_need_no_stack() {
    const LEN: usize = 20_000;
    let blocks: String = (0..LEN).map(|n| format!("b{n}: br i1 %c, label %b{}, label %b0\n", n + 1)).collect();
    let aliases: String = (0..LEN).map(|n| format!("@a{n} = alias i8, ptr @a{}\n", n + 1)).collect();
    let text = format!("{aliases} define void @a{LEN}(i1 %c) {{ br label %b0 {blocks} b{LEN}: ret void }}");
    assert_eq!(File::read(&text).bodies[0].1.reverse_postorder().len(), LEN + 2);
}

#[test]
fn numbers_may_be_far_apart() {
    let file = File::read("define i8 @f(i8 %1000000) { %4294967295 = freeze i8 %1000000 ret i8 %4294967295 }");
    assert_eq!(file.body("f").insts.len(), 2);
}
