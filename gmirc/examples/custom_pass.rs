//! Adds a pass to the pipeline, and then reads the selected instructions as a register allocator would.
//!
//! The pass gives a division by zero the result that Direct3D promises: all ones.

use gmirc::build::ProgramBuilder;
use gmirc::ir::{Constraint, IntPredicate, Operand, op};
use gmirc::pass::{Builder, Pass, PassContext, RuleInfo, Subtarget, Sweep, fired};
use gmirc::simulate::Call;
use gmirc::{Function, Pipeline, Target};

const RULE: &str = "guard-division";

#[derive(Default)]
struct TotalDivision {
    sweep: Sweep,
}

impl Pass<Subtarget> for TotalDivision {
    fn name(&self) -> &'static str {
        "total-division"
    }

    fn run(&mut self, function: &mut Function, context: &mut PassContext<'_, Subtarget>) -> gmirc::Result<()> {
        self.sweep.start(function, context.analyses);
        while let Some(inst) = self.sweep.next(function) {
            if function.opcode(inst) == op::G_UDIV {
                fired(RULE, function, inst);
                let [dividend, divisor] = function.input_regs(inst);
                let mut b = Builder::before(function, inst);
                let [one, all_ones] = [1, -1].map(|value| b.constant(b.ty(divisor), value));
                let is_zero = b.icmp_imm(IntPredicate::Eq, divisor, 0);
                let safe_divisor = b.select(is_zero, one, divisor);
                let quotient = b.binary(op::G_UDIV, dividend, safe_divisor);
                let result = b.select(is_zero, all_ones, quotient);
                b.replace(inst, &[result]);
            }
        }
        self.sweep.finish(function);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        vec![RuleInfo { name: RULE, summary: "an unsigned division by zero gives all ones".to_owned() }]
    }
}

fn list_instructions(function: &Function) {
    for inst in function.all_insts() {
        let registers = function.operands(inst).iter().filter_map(|operand| match *operand {
            Operand::Reg(reg, how) => match function.constraint(reg) {
                Constraint::Class(class) => Some((how.is_def(), function.isa.classes[class.index()].name)),
                _ => None,
            },
            _ => None,
        });
        let registers: Vec<_> =
            registers.map(|(is_def, class)| format!("{}{class}", if is_def { "def " } else { "" })).collect();
        println!("{:24} {}", function.info(inst).name, registers.join(", "));
    }
}

fn main() -> gmirc::Result<()> {
    let target = Target::new("gfx900")?;
    let mut builder = ProgramBuilder::new(&target);
    builder.function("divide", |f| f.argument::<u32>("a") / f.argument::<u32>("b"))?;
    let mut program = builder.finish()?;

    let pipeline = Pipeline::standard().insert::<TotalDivision>(Some("amdgpu-prelegalizer-combiner"))?;
    pipeline.compile(&target, &mut program)?;
    list_instructions(&program.functions[0]);

    let divide = |a: u32, b: u32| Call::new("divide").argument(a).argument(b).run::<u32>(&target, &program);
    assert_eq!((divide(100, 7)?, divide(100, 0)?), (14, u32::MAX));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
