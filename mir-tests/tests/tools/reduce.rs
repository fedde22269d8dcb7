//! `gmirc reduce`, on a kernel that clang compiled.

use gmirc::cli::reduce::reduce;
use gmirc::ir::op;
use gmirc::pass::{Pass, PassContext, RuleInfo, Subtarget};
use gmirc::{Function, Pipeline, Program, Target};

use crate::{assert_has, gmirc};

const KERNEL: &str = include_str!("../../../examples/stamp.mir");

/// The planted fault.
#[derive(Default)]
struct SignExtendFields;

impl Pass<Subtarget> for SignExtendFields {
    fn name(&self) -> &'static str {
        "sign-extend-fields"
    }

    fn run(&mut self, function: &mut Function, _: &mut PassContext<'_, Subtarget>) -> gmirc::Result<()> {
        let extracts = Vec::from_iter(function.all_insts().filter(|&inst| function.opcode(inst) == op::G_UBFX));
        extracts.into_iter().for_each(|inst| function.set_opcode(inst, op::G_SBFX));
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}

#[test]
fn a_miscompiled_kernel_shrinks_to_the_fault() -> gmirc::Result<()> {
    let target = Target::new("gfx950")?;
    let faulty = Pipeline::standard().insert::<SignExtendFields>(Some("amdgpu-regbankselect"))?;
    let reduction = reduce(&target, &Program::parse(KERNEL, &target)?, &faulty).unwrap();
    let [before, after] = reduction.instructions;
    assert!(before > 60 && after <= 20, "from {before} to {after}:\n{}", reduction.text);
    assert_has(&reduction.text, "G_LSHR");

    let small = Program::parse(&reduction.text, &target)?;
    assert!(reduce(&target, &small, &faulty).is_some(), "the fixture shows the fault");
    assert!(reduce(&target, &small, &Pipeline::standard()).is_none(), "and only that fault");
    Ok(())
}

#[test]
fn a_failing_kernel_shrinks_to_the_instruction() {
    let outcome = gmirc(&["reduce", "-"], KERNEL.replacen("(s32) = G_XOR", "(s32) = G_FATAN2", 1).as_bytes());
    assert!(outcome.stdout.starts_with("# RUN: gmirc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950"), "{}", outcome.stderr);
    assert!(outcome.stdout.matches(" = ").count() <= 4, "{}", outcome.stdout);
    assert_has(&gmirc(&["-mcpu=gfx950"], outcome.stdout.as_bytes()).stderr, "G_FATAN2");
}

#[test]
fn a_sound_kernel_has_nothing_to_reduce() {
    let outcome = gmirc(&["reduce", "-"], KERNEL.as_bytes());
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stderr, "there is nothing to reduce");
}
