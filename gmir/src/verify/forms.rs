//! The instructions that are well formed if another of the same [`Form`] was.

use crate::analysis::Form;
use crate::*;

/// For any short or repetitive instruction, all that its signature and its types are judged by.
#[inline(always)]
pub(super) fn of_operands(func: &Function, inst: Inst) -> Option<Form> {
    let (opcode, operands) = (func.opcode(inst), func.operands(inst));
    // These are judged by their memory operands too.
    (!(op::G_LOAD..=op::G_BZERO).contains(&opcode) && operands.len() < 1 << 8).then_some(())?;
    let (mut kinds, mut words) = ([0u8; 4], [0; 4]);
    for (position, operand) in operands.iter().enumerate() {
        let (kind, word) = match *operand {
            Operand::Reg(reg, how @ (RegUse::READ | RegUse::DEF)) => {
                let has_bank = func.constraint(reg) != Constraint::None;
                (u8::from(how.is_def()) + 2 * u8::from(has_bank), func.ty(reg).to_bits())
            }
            Operand::Phys(reg, how @ (RegUse::READ | RegUse::DEF)) => (4 + u8::from(how.is_def()), reg.0.into()),
            Operand::Block(_) => (6, 0),
            Operand::Intrinsic(intrinsic) => (7, intrinsic.0.into()),
            Operand::Imm(value) => (8, value as u64),
            _ => return None,
        };
        // Later operands must repeat the third and fourth, as those of a phi or a merge do.
        let slot = if position < 4 { position } else { 2 + position % 2 };
        if position < 4 {
            (kinds[slot], words[slot]) = (kind, word);
        } else if (kinds[slot], words[slot]) != (kind, word) {
            return None;
        }
    }
    let kinds = kinds.into_iter().fold(0, |all, kind| all << 4 | u32::from(kind));
    Some(Form::of_words(opcode, operands.len() as u8, words).with(kinds << 8 | func.num_results(inst) as u32))
}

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
