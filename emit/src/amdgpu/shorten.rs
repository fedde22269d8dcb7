//! Vector instructions in one word, where they use nothing that only the long form has.

use gmir::pass::{RuleInfo, fired};
use gmir::{Function, Operand, Pass, PassContext, Result};
use gmir_amdgpu::code::Forms;
use gmir_amdgpu::{Subtarget, class};
use smallvec::SmallVec;

use super::pairs;

const RULE: &str = "short-form";

/// The pass `si-shrink-instructions`.
#[derive(Default)]
pub struct Shortening;

impl Pass<Subtarget> for Shortening {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(func)?;
        let mut operands = SmallVec::new();
        let suits = |class, operand: Operand| operand.phys().is_some_and(|register| class::holds(class, register));
        func.edit_each(|func, inst| {
            if let Some(opcode) =
                Forms::shorten(context.target, func.opcode(inst), func.operands(inst), suits, &mut operands)
            {
                fired(RULE, func, inst);
                operands.extend_from_slice(&func.operands(inst)[func.info(inst).operands.len()..]);
                func.rewrite(inst, opcode, &operands[func.num_results(inst)..]);
            }
            Ok(())
        })?;
        pairs::form_pairs(func, context.target);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([
            (RULE, "drops modifiers that do nothing, for the form of one word"),
            (pairs::RULE, "issues two short vector instructions as one"),
        ])
    }
}
