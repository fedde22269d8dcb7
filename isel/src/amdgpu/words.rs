//! The commonest sources of vector instructions: whole words, seen through copies and changes of sign. This is the
//! short way to what `operands.rs` would find for them.

use gmir::Constraint;
use gmir_amdgpu::{Desc, Encoding, OperandDesc, ValueType};

use super::prelude::*;
use super::source::{Sign, is_computed};
use crate::rule::Modifiers;

/// What a source can do with a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Takes {
    /// The short way does not apply.
    Other,
    /// Any lane mask.
    Mask,
    OnlyVgpr,
    AnyWord,
    /// Any word, with modifiers for its sign.
    SignedWord,
}

impl Takes {
    #[inline]
    pub fn of(opcode: Opcode, desc: &Desc, slot: &OperandDesc, takes_modifiers: bool) -> Takes {
        let is_word = matches!(slot.ty, ValueType::I32 | ValueType::F32) && desc.encoding != Encoding::Vop3p;
        // A select works on the sign bit of a float too.
        let is_signed = takes_modifiers && (slot.ty == ValueType::F32 || opcode == V_CNDMASK_B32_e64);
        match slot.class.filter(|_| is_word) {
            Some(class::VS_32) if slot.takes_constant && !is_signed => Takes::AnyWord,
            Some(class::VS_32) if slot.takes_constant && desc.info().num_defs == 1 => Takes::SignedWord,
            Some(class) if class::is_subclass(class::VGPR_32, class) => Takes::OnlyVgpr,
            _ if matches!(slot.class, Some(class::SREG_1 | class::SREG_1_XEXEC)) && slot.ty == ValueType::LaneMask => {
                Takes::Mask
            }
            _ => Takes::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Word {
    /// Or a lane mask.
    Vector(Reg),
    /// With the last vector register on the way to it.
    Scalar(Reg, Option<Reg>),
    Constant(i64),
}

#[inline(always)]
pub(super) fn find(func: &Function, arg: &Arg, takes: Takes) -> Option<(Word, Sign)> {
    let Operand::Reg(reg, RegUse::READ) = arg.operand else { return None };
    let is_ready = match func.constraint(reg) {
        Constraint::Bank(bank::VGPR) => func.ty(reg) == Ty::S32 && takes >= Takes::OnlyVgpr,
        Constraint::Bank(bank::VCC) => takes == Takes::Mask,
        _ => false,
    };
    if is_ready && is_computed(func, reg) && arg.modifiers == Modifiers::NONE {
        return Some((Word::Vector(reg), Sign::default()));
    }
    if takes < Takes::AnyWord || arg.modifiers.intersects(NEG.union(MIXED)) {
        return None;
    }
    let found = follow(func, reg, takes == Takes::SignedWord);
    // Where only low bits are read, there may be masks to drop.
    found.filter(|(word, _)| arg.modifiers == Modifiers::NONE || matches!(word, Word::Constant(_)))
}

#[inline(always)]
fn follow(func: &Function, mut reg: Reg, takes_sign: bool) -> Option<(Word, Sign)> {
    let (mut sign, mut vgpr) = (Sign::default(), None);
    loop {
        let (Ty::S32, Constraint::Bank(bank @ (bank::SGPR | bank::VGPR))) = (func.ty(reg), func.constraint(reg)) else {
            return None;
        };
        if bank == bank::VGPR {
            vgpr = Some(reg);
        }
        match func.likely_def(reg) {
            _ if is_computed(func, reg) => break,
            G_CONSTANT | G_FCONSTANT => return Some((Word::Constant(func.constant(reg)?), sign)),
            COPY => reg = func.copied_from(reg)?,
            opcode @ (G_FNEG | G_FABS) if takes_sign => {
                sign = Sign { neg: sign.neg ^ (opcode == G_FNEG && !sign.abs), abs: sign.abs || opcode == G_FABS };
                (reg, vgpr) = (func.plain(func.def_with(reg, opcode)?)?.padded_reads[0], None);
            }
            _ => return None,
        }
    }
    Some((if vgpr == Some(reg) { Word::Vector(reg) } else { Word::Scalar(reg, vgpr) }, sign))
}
