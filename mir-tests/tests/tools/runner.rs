//! `gmirc test`.

use std::fs;

use crate::{assert_has, gmirc, scratch_file};

const RUN: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=instruction-select %s -o - | FileCheck %s\n";

/// The CHECK lines are what llc 22 prints, which keeps the constant in a register.
const FOR_LLVM: &str = "---
name: add
legalized: true
regBankSelected: true
body: |
  bb.0:
    ; CHECK-LABEL: name: add
    ; CHECK: [[COPY:%[0-9]+]]:vgpr_32 = COPY $vgpr0
    ; CHECK-NEXT: [[V_MOV_B32_e32_:%[0-9]+]]:vgpr_32 = V_MOV_B32_e32 7, implicit $exec
    ; CHECK-NEXT: [[V_ADD_U32_e64_:%[0-9]+]]:vgpr_32 = V_ADD_U32_e64 [[COPY]], [[V_MOV_B32_e32_]], 0, implicit $exec
    ; CHECK-NEXT: S_ENDPGM 0, implicit [[V_ADD_U32_e64_]]
    %0:vgpr(s32) = COPY $vgpr0
    %1:vgpr(s32) = G_CONSTANT i32 7
    %2:vgpr(s32) = G_ADD %0, %1
    S_ENDPGM 0, implicit %2
...
";

fn test(flags: &[&str], path: &str) -> (u8, String) {
    let outcome = gmirc(&[&["test", path], flags].concat(), b"");
    (outcome.status, outcome.stdout)
}

#[test]
fn check_lines_for_llvm_fail_by_text_and_pass_by_meaning() {
    let path = scratch_file("for-llvm.mir", &[RUN, FOR_LLVM].concat());
    let (status, report) = test(&[], &path);
    assert_eq!(status, 1);
    assert_has(&report, "V_MOV_B32_e32 7");
    assert!(report.ends_with("0 passed, 1 failed\n"), "{report}");
    assert_eq!(test(&["--semantic"], &path), (0, "1 passed, 0 failed\n".to_owned()));
}

#[test]
fn blessing_makes_a_fixture_pass_and_keeps_how_it_was_saved() {
    let saved = format!("\u{feff}{RUN}{FOR_LLVM}").replace('\n', "\r\n");
    let path = scratch_file("to-bless.mir", &saved);
    assert_has(&test(&["--bless"], &path).1, "1 passed, 0 failed, 1 rewritten");
    let blessed = fs::read_to_string(&path).unwrap();
    assert_has(&blessed, "V_ADD_U32_e64 [[COPY]], 7, 0, implicit $exec\r\n");
    assert!(blessed.starts_with('\u{feff}') && !blessed.replace("\r\n", "").contains('\n'));
    assert_eq!(test(&["--strict"], &path).0, 0);
    assert_eq!(test(&["--bless"], &path).1, "1 passed, 0 failed\n", "a second time changes nothing");
}

#[test]
fn another_program_gpu_or_pass_is_unsupported() {
    for (name, command, reason) in [
        ("needs-sed.mir", "llc -mcpu=gfx900 %s -o - | sed 1d", "it needs the program 'sed'"),
        ("needs-localizer.mir", "not llc -run-pass=legalizer,localizer %s", "it needs the pass 'localizer'"),
        ("needs-tahiti.mir", "llc -mcpu=tahiti %s -o -", "it needs the GPU 'tahiti'"),
    ] {
        let (_, report) = test(&[], &scratch_file(name, &format!("# RUN: {command}\n{FOR_LLVM}")));
        assert_has(&report, reason);
        assert_has(&report, "0 passed, 0 failed, 1 unsupported");
    }
}
