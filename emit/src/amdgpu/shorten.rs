//! Vector instructions in one word, where they use nothing that only the long form has.

use gmir::pass::{RuleInfo, fired};
use gmir::{Function, Inst, Opcode, Operand, Pass, PassContext, Result};
use gmir_amdgpu::code::{Forms, encode};
use gmir_amdgpu::{Desc, Form, Gpu, Subtarget, reg};
use smallvec::SmallVec;

use super::view::View;

const RULE: &str = "short-form";

/// The pass `si-shrink-instructions`.
#[derive(Default)]
pub struct Shortening;

impl Pass<Subtarget> for Shortening {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(context.target, func)?;
        for inst in Vec::from_iter(func.all_insts()) {
            if let Some((opcode, operands)) = shortened(context.target, func, inst) {
                fired(RULE, func, inst);
                func.rewrite(inst, opcode, &operands[func.num_results(inst)..]);
            }
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        vec![RuleInfo::new(RULE, "drops modifiers that do nothing, for the form of one word")]
    }
}

fn shortened(gpu: &Gpu, func: &Function, inst: Inst) -> Option<(Opcode, SmallVec<[Operand; 8]>)> {
    let long = View::of(func, inst).filter(|long| long.desc.form.contains(Form::E64))?;
    let opcode = Forms::of(gpu, long.opcode).short?;
    let (short, (explicit, implicit)) =
        (Desc::of(opcode)?, long.operands.split_at_checked(long.desc.operands().len())?);
    let mut dropped = long.desc.operands().iter().zip(explicit).filter(|(slot, _)| short.position(slot.role).is_none());
    // The short forms reach the halves of only some registers.
    let is_plain = dropped.all(|(slot, it)| slot.class.is_none() && it.imm() == Some(0))
        && long.registers().all(|it| reg::bits(it) != 16);
    let kept = short.operands().iter().map(|slot| long.operand(slot.role)).chain(implicit.iter().copied().map(Some));
    let operands: SmallVec<[Operand; 8]> = is_plain.then(|| kept.collect::<Option<_>>())??;
    encode(gpu, opcode, &operands).is_ok().then_some((opcode, operands))
}
