//! `gmirc check` on two code objects: what it calls a difference, and that it never agrees to what it has not run.

use std::fs;

use crate::{Outcome, assert_ends, assert_has, gmirc, loadable_of_ir, scratch_file};

/// Each work-item stores a float and an integer, if it is below `%count`.
const KERNEL: &str = "target triple = \"amdgcn-amd-amdhsa\"
define amdgpu_kernel void @k(ptr addrspace(1) %floats, ptr addrspace(1) %integers, ptr addrspace(1) %in, i32 %count) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %is_inside = icmp ult i32 %item, %count
  br i1 %is_inside, label %inside, label %end
inside:
  %from = getelementptr <2 x float>, ptr addrspace(1) %in, i32 %item
  %pair = load <2 x float>, ptr addrspace(1) %from
  %a = extractelement <2 x float> %pair, i32 0
  %b = extractelement <2 x float> %pair, i32 1
  %product = fmul float %a, %b
  %sum = fadd float %product, 1.0
  %float = getelementptr float, ptr addrspace(1) %floats, i32 %item
  store float %sum, ptr addrspace(1) %float
  %bits = bitcast float %a to i32
  %next = add i32 %bits, 1
  %integer = getelementptr i32, ptr addrspace(1) %integers, i32 %item
  store i32 %next, ptr addrspace(1) %integer
  br label %end
end:
  ret void
}";

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(KERNEL.to_owned(), |text, (old, new)| {
        assert_has(&text, old);
        text.replace(old, new)
    })
}

/// The two are for different GPUs, so that they have no instruction in common by chance.
fn check(name: &str, [first, second]: [&str; 2], flags: &[&str]) -> Outcome {
    let path = scratch_file(&format!("peer-{name}.hsaco"), "");
    fs::write(&path, loadable_of_ir("gfx1100", second)).unwrap();
    gmirc(&[&["check", "-", &path], flags].concat(), &loadable_of_ir("gfx942", first))
}

#[test]
fn one_kernel_agrees_with_itself_on_another_gpu() {
    assert_ends(check("same", [KERNEL; 2], &["--tolerance=0"]), 0, "in 6 launches\n1 agree, 0 differ");
}

#[test]
fn a_fused_multiply_add_is_within_the_tolerance_unless_there_is_none() {
    let fused = edited(&[("fmul", "fmul contract"), ("fadd", "fadd contract")]);
    assert_ends(check("fused", [KERNEL, &fused], &[]), 0, "within rounding");
    assert_ends(check("exact", [KERNEL, &fused], &["--tolerance=0"]), 1, "argument 0 differs at byte");
}

#[test]
fn a_float_that_is_off_by_more_than_rounding_is_found() {
    let wrong = edited(&[("%product, 1.0", "%product, 0x3FF0001000000000")]);
    assert_ends(check("float", [KERNEL, &wrong], &[]), 1, "rounding explains");
    assert_ends(check("lenient", [KERNEL, &wrong], &["--tolerance=1000", "--effort=10"]), 0, "within rounding");
}

#[test]
fn an_integer_must_be_exact_although_it_looks_like_a_float() {
    let wrong = edited(&[("%bits, 1", "%bits, 2")]);
    assert_ends(check("integer", [KERNEL, &wrong], &["--tolerance=1000"]), 1, "argument 1 differs at byte 0");
}

#[test]
fn a_store_too_many_and_a_fault_are_differences() {
    assert_ends(check("bound", [KERNEL, &edited(&[("icmp ult", "icmp ule")])], &[]), 1, "1 of its values differ");
    let trapping = edited(&[("  br label %end", "  call void @llvm.trap()\n  br label %end")]);
    assert_ends(check("trap", [KERNEL, &trapping], &[]), 1, "only the second object stops");
}

#[test]
fn buffers_grow_until_the_kernel_stays_within_them() {
    let far = edited(&[("getelementptr i32, ptr", "getelementptr [4096 x i32], ptr")]);
    assert_ends(check("far", [&far, &far], &["--effort=10"]), 0, "1 agree");
}

#[test]
fn a_kernel_that_stores_nothing_is_not_compared_until_a_launch_makes_it() {
    let choosy = edited(&[("icmp ult i32 %item, %count", "icmp eq i32 %count, 123456")]);
    let wrong = choosy.replace("%bits, 1", "%bits, 2");
    assert_ends(check("idle", [&choosy, &wrong], &[]), 2, "not compared: it changes no buffer");

    let buffer = format!("{{\"buffer\": \"{}\"}}", "00".repeat(32));
    let arguments = format!("[{buffer}, {buffer}, {buffer}, {{\"value\": \"40e20100\"}}]");
    let launch = format!("[{{\"kernel\": \"k\", \"grid\": [4], \"group\": [4], \"args\": {arguments}}}]");
    let launch = scratch_file("peer-launch.json", &launch);
    assert_ends(check("launched", [&choosy, &wrong], &["--launch", &launch]), 1, "in launch 0, of [4, 1, 1]");
    // The zeros of the launch hide this fault, and the random buffers that follow them do not.
    let wrong = choosy.replace("%a, %b", "%a, %a");
    assert_ends(check("refilled", [&choosy, &wrong], &["--launch", &launch]), 1, "argument 0 differs");
}

#[test]
fn the_objects_must_have_the_same_kernels_and_arguments() {
    let renamed = edited(&[("@k(", "@other(")]);
    assert_ends(check("renamed", [KERNEL, &renamed], &[]), 2, "0 agree, 0 differ, 2 not compared");
    assert_ends(check("longer", [KERNEL, &edited(&[("i32 %count)", "i32 %count, i8 %more)")])], &[]), 1, "arguments");
    assert_ends(check("unknown", [KERNEL; 2], &["--function=j"]), 2, "'j'");
    assert_ends(gmirc(&["check", "-"], &loadable_of_ir("gfx942", KERNEL)), 2, "beside a second one");
}
