//! Vector instructions in one word, where they use nothing that only the long form has.

use gmir::pass::{RuleInfo, fired};
use gmir::{Function, Inst, Opcode, Operand, Pass, PassContext, Props, Result};
use gmir_amdgpu::code::Forms;
use gmir_amdgpu::{Desc, Form, Gpu, OperandDesc, Role, Subtarget, class};
use smallvec::SmallVec;

const RULE: &str = "short-form";

type Inputs = SmallVec<[Operand; 8]>;

/// The pass `si-shrink-instructions`.
#[derive(Default)]
pub struct Shortening;

impl Pass<Subtarget> for Shortening {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(func)?;
        let mut inputs = Inputs::new();
        func.edit_each(|func, inst| {
            if let Some(opcode) = shorten(context.target, func, inst, &mut inputs) {
                fired(RULE, func, inst);
                func.rewrite(inst, opcode, &inputs);
            }
            Ok(())
        })
    }

    fn rules(&self) -> Vec<RuleInfo> {
        super::described([(RULE, "drops modifiers that do nothing, for the form of one word")])
    }
}

/// Gives the short opcode, and leaves its inputs in `inputs`.
#[inline]
fn shorten(gpu: &Gpu, func: &Function, inst: Inst, inputs: &mut Inputs) -> Option<Opcode> {
    let long = Desc::of(func.opcode(inst)).filter(|long| long.form.contains(Form::E64))?;
    let opcode = Forms::short_of(gpu, func.opcode(inst))?;
    let (short, (explicit, implicit)) =
        (Desc::of(opcode)?, func.operands(inst).split_at_checked(long.operands().len())?);
    let mut dropped = long.operands().iter().zip(explicit).filter(|(slot, _)| short.position(slot.role).is_none());
    dropped.all(|(slot, it)| slot.class.is_none() && it.imm() == Some(0)).then_some(())?;
    let suits = |slot: &OperandDesc, operand: &Operand| match (*operand, slot.class) {
        (Operand::Phys(register, _), Some(class)) => class::holds(class, register),
        _ => slot.takes_constant,
    };
    let (results, slots) = short.operands().split_at(func.num_results(inst));
    results.iter().zip(explicit).all(|(slot, it)| suits(slot, it)).then_some(())?;
    inputs.clear();
    slots.iter().try_for_each(|slot| long.position(slot.role).map(|position| inputs.push(explicit[position])))?;
    let fits = |inputs: &Inputs| slots.iter().zip(inputs).all(|(slot, it)| suits(slot, it));
    if !fits(inputs) {
        (func.has(inst, Props::COMMUTATIVE) && slots.get(1)?.role == Role::Src1).then(|| inputs.swap(0, 1))?;
        fits(inputs).then_some(())?;
    }
    inputs.extend_from_slice(implicit);
    Some(opcode)
}
