//! `gmirc explain -rule`: the condition that keeps a rule from firing, in each engine.

use crate::{assert_has, function, gmirc};

const INPUTS: &str =
    "%a:_(s32) = COPY $vgpr0\n%b:_(s32) = COPY $vgpr1\n%s:_(s32) = COPY $sgpr4\n%t:_(s32) = COPY $sgpr5";

/// The lines leave their result in `%r`.
fn explain(flags: &str, lines: &str) -> String {
    let arguments = Vec::from_iter(["explain", "-mcpu=gfx900", "-"].into_iter().chain(flags.split(' ')));
    let outcome = gmirc(&arguments, function(&format!("{INPUTS}\n{lines}\n$vgpr0 = COPY %r")).as_bytes());
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout
}

#[test]
fn the_selector_names_the_part_of_the_pattern_the_predicate_or_the_opcode() {
    let sums = "%x:_(s32) = G_ADD %a, %b\n%r:_(s32) = G_ADD %a, %x";
    assert_has(&explain("-rule=add3 -disable-rule=sum", sums), "%r:vgpr_32 = V_ADD3_U32_e64");
    assert_has(&explain("-rule=add3", &format!("{sums}\n$vgpr1 = COPY %x")), "%x has more than one use");
    assert_has(&explain("-rule=shl-add -line=10", sums), "does not come from G_SHL");
    assert_has(&explain("-rule=add3 -mcpu=gfx803", sums), "the GPU has no V_ADD3_U32_e64");
    let scalars = "%x:_(s32) = G_ADD %a, %s\n%r:_(s32) = G_ADD %x, %t";
    assert_has(&explain("-rule=add3", scalars), "the condition FitsBus does not hold");
    assert_has(&explain("-rule=add3", &scalars.replace("%a", "%t")), "fit none of its forms, which are for V32");
    assert_has(&explain("-rule=copy-of-constant", sums), "it needs a constant");
    assert_has(&explain("-rule=add -line=10", sums), "the rule sum took the instruction first");
}

#[test]
fn a_combiner_names_the_condition_in_the_row_or_in_the_code() {
    let field = |mask: &str| {
        let lines = format!(
            "%c:_(s32) = G_CONSTANT i32 4\n%m:_(s32) = {mask}\n%x:_(s32) = G_LSHR %a, %c\n%r:_(s32) = G_AND %x, %m"
        );
        explain("-rule=extract-mask-of-shift", &lines)
    };
    assert!(!field("G_CONSTANT i32 255").contains("does not fire"));
    assert_has(&field("G_CONSTANT i32 253"), "it needs a mask of contiguous low bits");
    assert_has(&field("COPY $vgpr2"), "it needs %m to be a constant");
    assert_has(
        &explain("-rule=extract-mask-of-shift", "%r:_(s32) = G_AND %a, %b"),
        "an input that comes from G_LSHR or G_ASHR",
    );
    let product = "%x:_(s32) = G_FMUL %a, %b\n%r:_(s32) = contract G_FADD %x, %a";
    assert_has(&explain("-rule=multiply-add -mcpu=gfx950", product), "the flag contract on the product too");
}

#[test]
fn the_legalizer_names_the_type_or_the_earlier_row() {
    let sum = "%r:_(s32) = G_ADD %a, %b";
    assert_has(&explain("-rule=widen", sum), "type 0 (here s32) to be a scalar whose width is no multiple of 32");
    assert_has(&explain("-rule=narrow", sum), "the earlier row 'legal' applies");
}

#[test]
fn the_bank_passes_name_the_uniformity_or_the_type() {
    assert_has(&explain("-rule=uniform-value -line=9", "%r:_(s32) = G_ADD %a, %b"), "%r is divergent");
    assert_has(&explain("-rule=scalar-abs", "%r:_(s32) = G_ABS %a"), "it needs a uniform result");
}

#[test]
fn a_rule_that_is_never_tried_says_why() {
    let sum = "%r:_(s32) = G_ADD %a, %b";
    assert_has(&explain("-rule=add3 -disable-rule=add3", sum), "-disable-rule names it");
    assert_has(&explain("-rule=add3 -run-pass=legalizer", sum), "no pass that runs has it");
    assert_has(&explain("-rule=umulh", sum), "no instruction of its opcodes reaches its pass");
    assert_has(&explain("-rule=umulh -line=9", sum), "the rule is for other opcodes");
}
