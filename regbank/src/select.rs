//! Bank selection.

use gmir::analysis::Uniformity;
use gmir::pass::{RuleInfo, fired};
use gmir::{Constraint, Function, PassContext, Ty, inquiry};

use crate::WaveTarget;

const UNIFORM: &str = "uniform-value";
const DIVERGENT: &str = "divergent-value";
const DIVERGENT_BOOLEAN: &str = "divergent-boolean";

/// Gives a bank to each register that has neither a bank nor a class. It makes no instruction.
pub fn select_banks<T: WaveTarget>(func: &mut Function, context: &mut PassContext<'_, T>) {
    let uniformity = context.analyses.uniformity(func, context.target).uniformity;
    if inquiry::is_open() {
        answer_inquiry(func, uniformity);
    }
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

/// Where the rule then fires, the reason is withdrawn.
#[cold]
fn answer_inquiry(func: &Function, uniformity: &Uniformity) {
    if ![UNIFORM, DIVERGENT, DIVERGENT_BOOLEAN].into_iter().any(inquiry::is_about) {
        return;
    }
    for (reg, def) in func.regs.indices().filter_map(|reg| Some((reg, func.def(reg)?))) {
        let what = match uniformity.is_divergent(reg) {
            _ if func.constraint(reg) != Constraint::None => "has a bank or a class already",
            false => "is uniform",
            true if func.ty(reg) == Ty::S1 => "is a divergent boolean",
            true => "is divergent, and no boolean",
        };
        inquiry::missed(func, def, format!("{} {what}", func.reg_name(reg)));
    }
}

pub fn rules() -> Vec<RuleInfo> {
    crate::rule_list(&[
        (UNIFORM, "a value that is the same in all lanes goes to the scalar bank"),
        (DIVERGENT, "a value that may differ between lanes goes to the vector bank"),
        (DIVERGENT_BOOLEAN, "a boolean that may differ between lanes is a lane mask"),
    ])
}
