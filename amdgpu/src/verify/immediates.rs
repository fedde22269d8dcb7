//! The values that fit each field of an instruction, and each source that takes a constant.

use std::ops::Range;

use gmir::{Operand, Props};

use super::{Subject, Verdict, require};
use crate::{Encoding, Feature, Mark, OperandDesc, Role, ValueType, inline};

/// The numbers that are spelled in so many bits, with or without a sign.
const fn either_sign(bits: u32) -> Range<i64> {
    -(1 << (bits - 1))..1 << bits
}

impl Subject<'_> {
    /// For an operand that is no register.
    pub(super) fn check_constant(&self, slot: &OperandDesc, operand: Operand) -> Verdict {
        let is_symbol = matches!(operand, Operand::Global { .. } | Operand::External { .. } | Operand::Opaque(_));
        match (slot.class, operand) {
            (None, _) if slot.role == Role::Target => {
                let is_branch = self.desc.info().has(Props::BRANCH);
                require!(!is_branch || operand.block().is_some(), "must be a block");
                require!(is_branch || is_symbol && slot.takes_symbol || operand.imm().is_some(), "must be a symbol");
            }
            (None, Operand::Imm(value)) => {
                require!(!self.takes_any_register(slot), "must be a register");
                let range = self.field_range(slot.role);
                require!(
                    range.contains(&value) || self.desc.has(Mark::EXPANDS),
                    "must be from {} to {}",
                    range.start,
                    range.end - 1
                );
            }
            (None, _) => require!(is_symbol && slot.takes_symbol, "must be an immediate"),
            // The frame is laid out later, and then a register takes the place of the slot if need be.
            (Some(_), Operand::Stack(_)) if slot.takes_constant || slot.role == Role::Vaddr => {}
            (Some(_), _) if !slot.takes_constant || slot.role == Role::Saddr => {
                return Err("must be a register".to_owned());
            }
            (Some(_), _) if self.desc.has(Mark::EXPANDS) => {
                require!(is_symbol && slot.takes_symbol || operand.imm().is_some(), "must be a register or a number");
            }
            (Some(_), Operand::Imm(value)) => {
                require!(fits_source(slot.ty, value), "has more bits than the instruction reads");
                let may_be_literal = self.target.takes_literal(self.desc, slot);
                require!(may_be_literal || !is_literal(slot, operand), "must be a register or an inline constant");
            }
            (Some(_), _) => {
                require!(is_symbol, "must be a register or the bits of a constant");
                require!(self.target.takes_literal(self.desc, slot), "must be a register or an inline constant");
            }
        }
        Ok(())
    }

    fn field_range(&self, role: Role) -> Range<i64> {
        use Role::*;
        match role {
            // Where the lanes are picked in eights, this is the whole byte that marks the form.
            Fi if self.desc.position(DppCtrl).is_some() && self.desc.position(RowMask).is_none() => 0xe9..0xeb,
            // LLVM spells a set bit as 1 or as -1.
            Clamp | High | Fi | BoundCtrl | Gds | Swz | Unorm | R128 | A16 | Tfe | Lwe | Da | D16 => -1..2,
            Omod | AttrChan | ByteSel | IndexKey => 0..4,
            DstUnused => 0..3,
            DstSel | Src0Sel | Src1Sel => 0..7,
            Dim => 0..8,
            OpSel | OpSelHi | NegLo | NegHi => -1..16,
            Src0Modifiers | Src1Modifiers | Src2Modifiers | Cpol => 0..32,
            Offset0 | Offset1 | Bitop3 => either_sign(8),
            Offset => self.offsets(),
            Imm if self.desc.has(Mark::SIGNED_IMM) => -0x8000..0x8000,
            Imm if self.desc.has(Mark::UNSIGNED_IMM) => 0..0x1_0000,
            // An intrinsic gives the others a whole word, of which the encoder takes what the field holds.
            _ => either_sign(32),
        }
    }

    fn offsets(&self) -> Range<i64> {
        let flat = self.target.flat_offsets();
        match self.desc.encoding {
            Encoding::Flat if !self.target.has(Feature::Gfx12) => 0..flat.end,
            Encoding::Flat | Encoding::Global | Encoding::Scratch => flat,
            Encoding::Mubuf | Encoding::Mtbuf => self.target.buffer_offsets(),
            Encoding::Smem => {
                self.target.scalar_offsets().start..self.target.scalar_offsets().end / self.target.scalar_offset_unit()
            }
            _ => either_sign(16),
        }
    }
}

fn fits_source(ty: ValueType, value: i64) -> bool {
    match ty {
        ValueType::I16 | ValueType::F16 | ValueType::BF16 => either_sign(16).contains(&value),
        ValueType::F64 => ty.is_inline(value) || ty.fits_literal(value),
        ValueType::I64 => ty.is_inline(value) || either_sign(32).contains(&value),
        _ => either_sign(32).contains(&value),
    }
}

/// Whether a source takes a word after the instruction.
pub(super) fn is_literal(slot: &OperandDesc, operand: Operand) -> bool {
    match operand {
        Operand::Imm(value) => inline::number(slot.ty, value).is_none(),
        Operand::Reg(..) | Operand::Phys(..) => false,
        _ => true,
    }
}
