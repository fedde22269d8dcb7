//! Bank selection.

use gmir::pass::{RuleInfo, fired, is_traced};
use gmir::{Constraint, Function, PassContext, Ty};

use crate::WaveTarget;

const UNIFORM: &str = "uniform-value";
const DIVERGENT: &str = "divergent-value";
const DIVERGENT_BOOLEAN: &str = "divergent-boolean";

/// Gives a bank to each register that has neither a bank nor a class. It makes no instruction.
pub fn select_banks<T: WaveTarget>(func: &mut Function, context: &mut PassContext<'_, T>) {
    let uniformity = context.analyses.uniformity(func, context.target).uniformity;
    let choose = |reg, ty| match uniformity.is_divergent(reg) {
        false => (UNIFORM, T::SCALAR),
        true if ty == Ty::S1 => (DIVERGENT_BOOLEAN, T::MASK),
        true => (DIVERGENT, T::VECTOR),
    };
    if is_traced() {
        let open = func.regs.indices().filter(|&reg| func.constraint(reg) == Constraint::None);
        for (reg, def) in open.filter_map(|reg| Some((reg, func.def(reg)?))) {
            fired(choose(reg, func.ty(reg)).0, func, def);
        }
    }
    for (reg, data) in func.regs.iter_mut_enumerated() {
        if data.is_defined() && data.constraint == Constraint::None {
            data.constraint = Constraint::Bank(choose(reg, data.ty).1);
        }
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
