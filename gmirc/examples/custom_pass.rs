//! Adds a pass to the pipeline, and then reads the selected instructions as a register allocator would.
//!
//! The pass gives a division by zero the result that Direct3D promises: all ones.

use gmirc::build::ProgramBuilder;
use gmirc::ir::{Function, Operand, Type};
use gmirc::pass::{Editor, Input};
use gmirc::simulate::Call;
use gmirc::{Pipeline, Target};

fn total_division(editor: &mut Editor<'_>) -> gmirc::Result<()> {
    editor.for_each_instruction(|site| {
        if site.instruction().opcode() != "G_UDIV" {
            return Ok(());
        }
        let [dividend, divisor] = site.inputs()?;
        let ty = site.type_of(divisor)?;
        let [zero, one, all_ones] = [0, 1, -1].map(|value| site.constant(ty, value).into());
        let is_zero = site.build("G_ICMP", Type::BOOLEAN, &[Input::Predicate("eq"), divisor.into(), zero])?.into();
        let safe_divisor = site.build("G_SELECT", ty, &[is_zero, one, divisor.into()])?;
        let quotient = site.build("G_UDIV", ty, &[dividend.into(), safe_divisor.into()])?;
        let result = site.build("G_SELECT", ty, &[is_zero, all_ones, quotient.into()])?;
        site.replace("guard-division", &[result])
    })
}

fn list_registers(function: Function<'_>) {
    for inst in function.instructions() {
        let registers = inst.operands().filter_map(|operand| {
            let (name, access) = match operand {
                Operand::Virtual(register, access) => (function.class(register)?.name.to_owned(), access),
                Operand::Physical(register, access) => (format!("${register}"), access),
                _ => return None,
            };
            Some(if access.is_write() { format!("writes {name}") } else { name })
        });
        println!("{:24} {}", inst.opcode(), Vec::from_iter(registers).join(", "));
    }
}

fn main() -> gmirc::Result<()> {
    let target = Target::new("gfx900")?;
    let mut builder = ProgramBuilder::new(&target);
    builder.function("divide", |f| f.argument::<u32>("a") / f.argument::<u32>("b"))?;
    let mut program = builder.finish()?;

    let first_pass = "amdgpu-prelegalizer-combiner";
    Pipeline::standard().insert_before(first_pass, "total-division", total_division)?.compile(&target, &mut program)?;
    program.functions().for_each(list_registers);

    let divide = |a: u32, b: u32| Call::new("divide").argument(a).argument(b).run::<u32>(&target, &program);
    assert_eq!((divide(100, 7)?, divide(100, 0)?), (14, u32::MAX));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
