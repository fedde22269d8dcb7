//! What is not stated is not assumed: the GPU, and that the lanes agree on a branch.

use crate::{assert_has, function, gmirc, scratch_file};

const SUM: &str = "%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_ADD %0, %0\n$vgpr0 = COPY %1";

#[test]
fn without_a_gpu_there_is_only_generic_mir() {
    let path = scratch_file("no-gpu.mir", &function(SUM));
    assert_has(&gmirc(&[&path], b"").stdout, "V_ADD_CO_U32");
    for command in [&["-filetype=obj"][..], &["check"], &["explain"], &["view"], &["reduce"], &["run"]] {
        let outcome = gmirc(&[command, &[&path]].concat(), b"");
        assert!(outcome.status != 0 && outcome.stdout.is_empty(), "{command:?}");
        assert_has(&outcome.stderr, "error: no GPU is named");
    }
}

#[test]
fn a_function_does_not_borrow_the_gpu_of_another() {
    let module = |own: &str| {
        let ir = format!(
            "--- |\n  define void @g() \"target-cpu\"=\"gfx900\" {{ ret void }}\n  define void @f() {own} {{ ret void }}\n"
        );
        gmirc(&[], (ir + &function(SUM)).as_bytes())
    };
    assert_has(&module("").stdout, "V_ADD_CO_U32");
    assert_has(&module(r#""target-cpu"="gfx900""#).stdout, "V_ADD_U32");
}

#[test]
fn the_tools_take_the_target_from_a_run_line() {
    let lines = "# RUN: llc -mcpu=gfx1250 %s\n# RUN: llc -foreign -mtriple=amdgcn \\\n# RUN:  -mcpu gfx803 %s -o - | FileCheck %s\n";
    let path = scratch_file("gpu-in-run-line.mir", &format!("{lines}{}", function(SUM)));
    assert_has(&gmirc(&["explain", &path], b"").stdout, "V_ADD_CO_U32");
    assert_has(&gmirc(&["explain", "-mcpu=gfx900", &path], b"").stdout, "V_ADD_U32");
    assert_has(&gmirc(&["check", &path], b"").stdout, "1 agree");
    assert_has(&gmirc(&["-filetype=asm", &path], b"").stderr, "no GPU is named");
}

#[test]
fn every_command_takes_the_flags_without_effect() {
    let path = scratch_file("inert.mir", &format!("# RUN: llc -mcpu=gfx900 %s\n{}", function(SUM)));
    let inert = ["-global-isel=1", "-new-reg-bank-select", "-x", "mir", "-verify-each", "-global-isel-abort=1", "-O2"];
    for command in [&["check", &path][..], &["explain", &path], &["view", &path], &["test", &path], &["rules"]] {
        let outcome = gmirc(&[command, &inert].concat(), b"");
        assert_eq!((outcome.status, outcome.stdout), (0, gmirc(command, b"").stdout), "{}", outcome.stderr);
    }
}

const DIVERGENT_BRANCH: &str = "---
name: f
body: |
  bb.0.top:
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_CONSTANT i32 0
    %2:_(s1) = G_ICMP intpred(eq), %0, %1
    G_BRCOND %2, %bb.2
  bb.1:
    S_ENDPGM 0, implicit %0
  bb.2:
    S_ENDPGM 0, implicit %1
";

fn with_module(note: &str) -> String {
    let code = format!("  top:\n    br i1 %c, label %end, label %end{note}\n  end:\n    ret void\n");
    format!("--- |\n  define void @f(i1 %c) {{\n{code}  }}\n  !0 = !{{}}\n...\n{DIVERGENT_BRANCH}")
}

#[test]
fn an_unmarked_divergent_branch_is_refused_however_it_comes_to_the_selector() {
    for text in [DIVERGENT_BRANCH.to_owned(), with_module("")] {
        let compile = |flag, text: &str| gmirc(&["-mcpu=gfx900", flag], text.as_bytes());
        let banked = compile("-run-pass=legalizer,regbankselect", &text).stdout;
        for outcome in [
            compile("-start-after=structurizecfg", &text),
            compile("-run-pass=legalizer,regbankselect,instruction-select", &text),
            compile("-run-pass=instruction-select", &banked),
            compile("-O2", &banked),
        ] {
            assert_eq!(outcome.status, 1);
            assert_has(&outcome.stderr, "the lanes of a wave can differ on this branch");
        }
    }
}

#[test]
fn the_ir_can_vouch_for_a_branch() {
    let outcome = gmirc(&["-mcpu=gfx900"], with_module(", !amdgpu.uniform !0").as_bytes());
    assert_has(&outcome.stdout, "S_CBRANCH_VCCNZ");
    let other_block = with_module(", !amdgpu.uniform !0").replace("bb.0.top", "bb.0.end");
    assert_has(&gmirc(&["-mcpu=gfx900"], other_block.as_bytes()).stdout, "V_CNDMASK_B32");
}

#[test]
fn invalid_output_is_an_error_without_any_flag() {
    // The bank passes take it on trust that their input is legal.
    let text = function("%0:_(s64) = COPY $vgpr0_vgpr1\n%1:_(p5) = G_DYN_STACKALLOC %0, 4\n$vgpr0 = COPY %1");
    let outcome = gmirc(&["-mcpu=gfx900", "-run-pass=regbankselect"], text.as_bytes());
    assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
    assert_has(&outcome.stderr, "invalid output");
}

#[test]
fn what_a_pass_would_spoil_is_refused_as_input() {
    let resource = "%1:_(s16) = G_IMPLICIT_DEF\n%2:_(s32) = G_IMPLICIT_DEF\n\
                    %3:_(p8) = G_INTRINSIC intrinsic(@llvm.amdgcn.make.buffer.rsrc), %0, %1, %0, %2";
    for (lines, cause) in [
        ("$sgpr30_sgpr31 = G_SI_CALL %0", "a call names its callee"),
        ("%1:_(s16) = G_IMPLICIT_DEF\n%2:_(p5) = G_DYN_STACKALLOC %1, 4", "the size needs 32 bits"),
        (resource, "the stride and the size of a resource are integers"),
    ] {
        let text = function(&format!("%0:_(p0) = COPY $sgpr4_sgpr5\n{lines}"));
        assert_has(&gmirc(&["-mcpu=gfx900", "-run-pass=none"], text.as_bytes()).stderr, cause);
    }
}

#[test]
fn a_scalar_compare_of_halves_can_give_a_word() {
    let lines =
        "%0:_(s32) = COPY $sgpr0\n%1:_(s16) = G_TRUNC %0\n%2:_(s32) = G_ICMP intpred(slt), %1, %1\n$sgpr0 = COPY %2";
    assert_has(
        &gmirc(&["check", "-mcpu=gfx900", "-run-pass=regbankselect"], function(lines).as_bytes()).stdout,
        "1 agree",
    );
}

#[test]
fn a_function_that_cannot_even_be_read_is_left_to_another_back_end() {
    let unread =
        function("; a comment\nG_INTRINSIC intrinsic(@llvm.amdgcn.from.the.future)").replace("name: f", "name: g");
    let outcome = gmirc(&["-mcpu=gfx900", "-global-isel-abort=0"], (unread + &function(SUM)).as_bytes());
    assert_has(
        &outcome.stdout,
        "name: g\nfailedISel:      true\nbody: |\n  bb.0:\n    G_INTRINSIC intrinsic(@llvm.amdgcn.from",
    );
    assert_has(&outcome.stdout, "V_ADD_U32");
}
