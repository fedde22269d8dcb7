//! The instructions that are well formed if another of the same [`Form`] was.

use crate::analysis::Form;
use crate::*;

/// `None` where more than opcode, types and bank decide that.
#[inline(always)]
pub(super) fn of(func: &Function, inst: Inst) -> Option<Form> {
    let (opcode, plain) = (func.opcode(inst), func.plain(inst)?);
    let other_input = match (opcode, plain.has_only_regs) {
        (_, true) if opcode < op::G_LOAD && opcode != op::G_PHI => 0,
        (op::G_CONSTANT | op::G_FCONSTANT | op::G_ICMP | op::G_FCMP, false) => match *func.inputs(inst) {
            [Operand::Imm(value)] if value == bits::sign_extend(value as u64, func.ty(plain.result).bits().max(1)) => 1,
            [Operand::IntPredicate(_), Operand::Reg(..), Operand::Reg(..)] => 2,
            [Operand::FloatPredicate(_), Operand::Reg(..), Operand::Reg(..)] => 3,
            [Operand::Float(format, _)] => 4 + format as u32,
            _ => return None,
        },
        _ => return None,
    };
    let home = match func.constraint(plain.result) {
        Constraint::None => 0,
        Constraint::Bank(bank) => 1 + u32::from(bank.0),
        Constraint::Class(_) => return None,
    };
    Some(Form::of(func, opcode, plain).with(other_input | home << 8))
}
