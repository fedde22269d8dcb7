//! Vector instructions in one word, where they use nothing that only the long form has.

use gmir::pass::{RuleInfo, fired};
use gmir::{Function, Opcode, Operand, Pass, PassContext, Result};
use gmir_amdgpu::code::Shortcut;
use gmir_amdgpu::{Features, Subtarget, class};
use hashbrown::HashMap;

use super::pairs;

const RULE: &str = "short-form";

/// The pass `si-shrink-instructions`.
#[derive(Default)]
pub struct Shortening {
    /// Those that have been asked for, on a GPU with these features.
    shortcuts: HashMap<Opcode, Option<Shortcut>>,
    features: Features,
    operands: Vec<Operand>,
}

impl Pass<Subtarget> for Shortening {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(func)?;
        let (target, Shortening { shortcuts, features, operands }) = (context.target, self);
        if std::mem::replace(features, target.features()) != target.features() {
            shortcuts.clear();
        }
        let suits = |class, operand: Operand| operand.phys().is_some_and(|register| class::holds(class, register));
        func.edit_each(|func, inst| {
            let opcode = func.opcode(inst);
            let Some(shortcut) = shortcuts.entry(opcode).or_insert_with(|| Shortcut::of(target, opcode)) else {
                return Ok(());
            };
            let Some((explicit, implicit)) = func.operands(inst).split_at_checked(func.info(inst).operands.len())
            else {
                return Ok(());
            };
            if shortcut.apply(explicit, suits, operands) {
                fired(RULE, func, inst);
                implicit.iter().for_each(|&operand| operands.push(operand));
                func.rewrite(inst, shortcut.opcode, &operands[func.num_results(inst)..]);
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
