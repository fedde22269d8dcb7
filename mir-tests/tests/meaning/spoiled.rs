//! The checks can fail: each fault that is planted in right output is caught.

use gmirc::{Pipeline, Target};

use crate::{compile, difference, difference_in_runs, function};

const INPUTS: &str = "%a:_(s32) = COPY $vgpr0\n%b:_(s32) = COPY $vgpr1\n%c:_(s32) = COPY $vgpr2\n";

/// Flips bits in the last number on the line that has `marker`, before its implicit operands.
fn with_number_flipped(text: &str, marker: &str, bits: i64) -> String {
    let line = text.lines().find(|line| line.contains(marker)).unwrap_or_else(|| panic!("no {marker} in\n{text}"));
    let (front, number) = line.split(", implicit").next().and_then(|explicit| explicit.rsplit_once(' ')).unwrap();
    let flipped = (number.parse::<i64>().unwrap() ^ bits) as i32;
    text.replace(&format!("{front} {number}"), &format!("{front} {flipped}"))
}

#[test]
fn any_wrong_bit_of_a_truth_table_is_caught() {
    let lines = "%x:_(s32) = G_XOR %a, %b\n%y:_(s32) = G_OR %x, %c\n%r:_(s32) = G_AND %y, %b\n$vgpr0 = COPY %r";
    let (target, before) = (Target::new("gfx950").unwrap(), function(&format!("{INPUTS}{lines}")));
    let after = compile(&target, &Pipeline::standard(), &before);
    assert_eq!(difference(&target, [&before, &after]), None);
    for row in 0..8 {
        let report = difference(&target, [&before, &with_number_flipped(&after, "V_BITOP3", 1 << row)]);
        assert!(report.is_some_and(|report| report.starts_with("$vgpr0 differs")), "row {row}");
    }
}

#[test]
fn any_wrong_byte_of_a_selector_is_caught() {
    let before = function(&format!("{INPUTS}%r:_(s32) = G_BSWAP %a\n$vgpr0 = COPY %r"));
    let target = Target::new("gfx900").unwrap();
    let after = compile(&target, &Pipeline::standard(), &before);
    assert!(after.contains("V_PERM_B32"));
    assert_eq!(difference(&target, [&before, &after]), None);
    for byte in 0..4 {
        let report = difference(&target, [&before, &with_number_flipped(&after, "_MOV_B32", 1 << (8 * byte))]);
        assert!(report.is_some(), "byte {byte}");
    }
}

/// A proof is about one lane, so only runs can show this.
#[test]
fn a_divergent_value_in_the_scalar_bank_is_caught() {
    let before = function(&format!("{INPUTS}%r:_(s32) = G_MUL %a, %b\n$vgpr0 = COPY %r"));
    let target = Target::new("gfx900").unwrap();
    let after = compile(&target, &Pipeline::of(["amdgpu-regbankselect"]).unwrap(), &before);
    assert_eq!(difference_in_runs(&target, [&before, &after], 25), None);
    let body = &after[after.find("body:").unwrap()..];
    let spoiled = format!("---\nname: f\nregBankSelected: true\n{}", body.replace("%r:vgpr", "%r:sgpr"));
    let report = difference_in_runs(&target, [&before, &spoiled], 25).unwrap();
    assert!(report.contains("differs in lane"), "{report}");
}
