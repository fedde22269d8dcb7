//! Bank selection.

use gmir::pass::{RuleInfo, fired};
use gmir::{Constraint, Function, PassContext, Ty};

use crate::WaveTarget;

const UNIFORM: &str = "uniform-value";
const DIVERGENT: &str = "divergent-value";
const DIVERGENT_BOOLEAN: &str = "divergent-boolean";

/// Gives a bank to each register that has neither a bank nor a class. It makes no instruction.
pub fn select_banks<T: WaveTarget>(func: &mut Function, context: &mut PassContext<'_, T>) {
    let uniformity = context.analyses.uniformity(func, context.target).uniformity;
    for reg in func.regs.indices() {
        let (Some(def), Constraint::None) = (func.def(reg), func.constraint(reg)) else { continue };
        let (rule, bank) = match uniformity.is_divergent(reg) {
            false => (UNIFORM, T::SCALAR),
            true if func.ty(reg) == Ty::S1 => (DIVERGENT_BOOLEAN, T::MASK),
            true => (DIVERGENT, T::VECTOR),
        };
        fired(rule, func, def);
        func.regs[reg].constraint = Constraint::Bank(bank);
    }
    func.stage.banks_selected = true;
}

pub fn rules() -> Vec<RuleInfo> {
    crate::rule_list(&[
        (UNIFORM, "a value that is the same in all lanes goes to the scalar bank"),
        (DIVERGENT, "a value that may differ between lanes goes to the vector bank"),
        (DIVERGENT_BOOLEAN, "a boolean that may differ between lanes is a lane mask"),
    ])
}
