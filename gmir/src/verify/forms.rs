//! Remembers the forms of arithmetic that have been found right, since a function repeats a few of them.

use crate::*;

const SLOTS: usize = 64;

/// All that decides whether a constant or a lanewise instruction is well formed.
#[derive(Clone, Copy)]
pub(super) struct Form {
    types: [Ty; 4],
    /// The opcode, the number of registers, the kind of the one other input, and where the result lives.
    rest: u64,
}

impl Form {
    const NONE: Form = Form { types: [Ty::NONE; 4], rest: 0 };

    #[inline(always)]
    pub fn of(func: &Function, inst: Inst) -> Option<Form> {
        let (opcode, plain) = (func.opcode(inst), func.plain(inst)?);
        let ([a, b, c], ty) = (plain.padded_reads, func.ty(plain.result));
        let other = match (opcode, plain.has_only_regs) {
            (_, true) if func.has(inst, Props::LANEWISE) => 0,
            (op::G_CONSTANT | op::G_FCONSTANT | op::G_ICMP | op::G_FCMP, false) => match *func.inputs(inst) {
                [Operand::Imm(value)] if value == bits::sign_extend(value as u64, ty.bits().max(1)) => 1,
                [Operand::IntPredicate(_), Operand::Reg(..), Operand::Reg(..)] => 2,
                [Operand::FloatPredicate(_), Operand::Reg(..), Operand::Reg(..)] => 3,
                [Operand::Float(format, _)] => 4 + format as u64,
                _ => return None,
            },
            _ => return None,
        };
        let home = match func.constraint(plain.result) {
            Constraint::None => 0,
            Constraint::Bank(bank) => 1 + u64::from(bank.0),
            Constraint::Class(_) => return None,
        };
        let rest = u64::from(opcode.0) | (plain.reads().len() as u64) << 16 | other << 24 | home << 32;
        Some(Form { types: [ty, func.ty(a), func.ty(b), func.ty(c)], rest })
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        (self.rest as usize + self.types[0].element_bits() as usize + self.types[0].lanes() as usize * 7) % SLOTS
    }
}

pub(super) struct RightForms([Form; SLOTS]);

impl Default for RightForms {
    fn default() -> Self {
        RightForms([Form::NONE; SLOTS])
    }
}

impl RightForms {
    #[inline(always)]
    pub fn contains(&self, form: &Form) -> bool {
        let known = &self.0[form.slot()];
        known.types.iter().zip(form.types).fold(known.rest == form.rest, |same, (&known, ty)| same & (known == ty))
    }

    pub fn insert(&mut self, form: Form) {
        self.0[form.slot()] = form;
    }
}
