//! `gmirc reduce`, on a kernel that clang compiled.

use gmirc::cli::reduce::reduce;
use gmirc::pass::Editor;
use gmirc::{Pipeline, Program, Target};

use pretty_assertions::assert_eq;

use crate::{assert_has, gmirc};

const KERNEL: &str = include_str!("../../../examples/stamp.mir");

/// The planted fault.
fn sign_extend_fields(editor: &mut Editor<'_>) -> gmirc::Result<()> {
    editor.for_each_instruction(|site| {
        if site.instruction().opcode() != "G_UBFX" {
            return Ok(());
        }
        let inputs = site.inputs::<3>()?;
        let field = site.build("G_SBFX", site.type_of(inputs[0])?, &inputs.map(Into::into))?;
        site.replace("sign-extend-field", &[field])
    })
}

#[test]
fn a_miscompiled_kernel_shrinks_to_the_fault() -> gmirc::Result<()> {
    let target = Target::new("gfx950")?;
    let faulty = Pipeline::standard().insert_before("amdgpu-regbankselect", "faulty", sign_extend_fields)?;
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

#[cfg(unix)]
#[test]
fn a_command_of_the_users_decides_what_stays() {
    let function = |name: &str, opcode: &str| {
        let lines =
            format!("%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_MUL %0, %0\n%2:_(s32) = {opcode} %1\n$vgpr0 = COPY %2");
        crate::function(&lines).replace("name: f", &format!("name: {name}"))
    };
    let text = function("f", "G_CTPOP") + &function("g", "G_BSWAP") + &function("h", "G_ABS");
    let reduce = |command: &[&str]| gmirc(&[&["reduce", "-mcpu=gfx900", "-", "--"], command].concat(), text.as_bytes());
    let kept = |command: &[&str]| {
        let outcome = reduce(command);
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        ["G_MUL", "G_CTPOP", "G_BSWAP", "G_ABS"].map(|opcode| outcome.stdout.contains(opcode))
    };
    // A shell would take the pattern apart.
    assert_eq!(kept(&["grep", "-qE", "= G_BSWAP|;$(x)"]), [false, false, true, false]);
    assert_eq!(kept(&["sh", "-c", "grep -q CTPOP $0 && grep -q $1 $0", "%s", "G_ABS"]), [false, true, false, true]);
    assert_has(&reduce(&["false"]).stderr, "false does not exit with 0 on the whole input");
    assert_has(&reduce(&["/no/such/program"]).stderr, "cannot run /no/such/program");
}
