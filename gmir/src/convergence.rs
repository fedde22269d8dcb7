//! Convergence tokens say which lanes run an operation together, so that passes may change the control flow around it.

use crate::op::{CONVERGENCECTRL_ANCHOR, CONVERGENCECTRL_ENTRY, CONVERGENCECTRL_LOOP};
use crate::{Error, Function, Inst, Opcode, Operand, Result};

pub(crate) const TOKEN_MAKERS: [Opcode; 3] = [CONVERGENCECTRL_ANCHOR, CONVERGENCECTRL_ENTRY, CONVERGENCECTRL_LOOP];

fn may_have_tokens(func: &Function) -> bool {
    TOKEN_MAKERS.into_iter().any(|maker| func.may_contain(maker))
}

fn makes_token(func: &Function, inst: Inst) -> bool {
    TOKEN_MAKERS.contains(&func.opcode(inst))
}

fn is_token(func: &Function, input: Operand) -> bool {
    input.used_reg().and_then(|reg| func.def(reg)).is_some_and(|def| makes_token(func, def))
}

pub(crate) fn verify_tokens(func: &Function) -> Result<()> {
    let computes_with_token = |&inst: &Inst| {
        !makes_token(func, inst) && func.inputs(inst).iter().any(|&it| !it.is_implicit() && is_token(func, it))
    };
    match may_have_tokens(func).then(|| func.all_insts().find(computes_with_token)).flatten() {
        Some(inst) => Err(Error::invalid(func, inst, "a convergence token is no value")),
        None => Ok(()),
    }
}

/// Removes the tokens and their uses. The control flow has its final structure, so they have nothing left to say.
pub fn drop_tokens(func: &mut Function) {
    if !may_have_tokens(func) {
        return;
    }
    let (makers, others): (Vec<Inst>, Vec<Inst>) = func.all_insts().partition(|&inst| makes_token(func, inst));
    for inst in others {
        if func.inputs(inst).iter().any(|&input| is_token(func, input)) {
            let kept: Vec<Operand> = func.inputs(inst).iter().copied().filter(|&it| !is_token(func, it)).collect();
            func.rewrite(inst, func.opcode(inst), &kept);
        }
    }
    makers.into_iter().for_each(|maker| func.erase(maker));
}
