//! Shifts by constants, and the bitfield extracts that they make with masks.

use gmir::bits::{low_mask_width, mask};
use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Reg, Ty, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const SHIFTS: &[Rule<T>] = rules! {
        /// Two shifts the same way are one.
        "shift-of-shift" GENERIC | LEGAL [G_SHL, G_LSHR, G_ASHR] of [G_SHL, G_LSHR, G_ASHR] => shift_of_shift;
        /// An arithmetic shift whose copies of the sign are zero, or unread, is a logical one.
        "unsigned-shift" GENERIC | LEGAL [G_ASHR] => unsigned_shift;
        /// A shift there and back is a mask, or a shorter shift where no demanded bit is lost.
        "shift-and-back" GENERIC | LEGAL [G_SHL, G_LSHR, G_ASHR] of [G_SHL, G_LSHR] => shift_and_back;
        /// A mask goes whose cleared bits are shifted out. The shift loses its promises, which rest on the mask.
        "shift-out-of-mask" LEGAL [G_SHL] of [G_AND] => shift_out_of_mask;
        /// A sign extension of what is extended already, or into unread bits, goes.
        "idle-sign-extension" GENERIC | LEGAL | BANKED [G_SEXT_INREG] => idle_sign_extension;
        /// (x << c) | (y >> (width - c)) → fshr x, y, width - c
        "funnel-shift" GENERIC [G_OR, G_XOR, G_ADD] of [G_SHL] => funnel_shift;
    };

    /// Part 1 of the idioms: they come last, since a bare shift is easier for other rules to read.
    pub const EXTRACTS: &[Rule<T>] = rules! {
        /// (x >> c) & low mask → ubfx
        "extract-mask-of-shift" LEGAL [G_AND] of [G_LSHR, G_ASHR] => extract_mask_of_shift;
        /// (x & mask) >> c → ubfx
        "extract-shift-of-mask" LEGAL [G_LSHR] of [G_AND] => extract_shift_of_mask;
        /// (x << a) >> b → ubfx or sbfx
        "extract-shift-pair" LEGAL [G_LSHR, G_ASHR] of [G_SHL] => extract_shift_pair;
        /// sext_inreg (x >> c) → sbfx
        "extract-signed-field" LEGAL [G_SEXT_INREG] of [G_LSHR, G_ASHR] => extract_signed_field;
        /// An extract whose upper bits are right without it, or unread, is a shift.
        "extract-as-shift" GENERIC | LEGAL [G_UBFX, G_SBFX] => extract_as_shift;
        /// A field of a shifted value or of a field is a field of the source.
        "extract-of-extract" LEGAL [G_UBFX, G_SBFX, G_LSHR, G_AND, G_SEXT_INREG]
            of [G_UBFX, G_SBFX, G_LSHR, G_ASHR, G_AND, G_SEXT_INREG] => extract_of_extract;
    };
}

/// The shift that is being combined, by a constant.
fn this_shift<T: CombineTarget>(c: &Combine<T>) -> Option<(Reg, u32, u32)> {
    let (width, (value, amount)) = (c.width()?, c.matches_shift(c.result, c.opcode)?);
    Some((value, amount, width))
}

fn shift_out_of_mask<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (masked, amount, width) = this_shift(c)?;
    let ((value, kept), by) = (c.matches_imm(masked, G_AND)?, c.input(1));
    (!kept as u64 & mask(width - amount) == 0).needs("a mask that clears only bits which the shift drops")?;
    c.used_once(masked)?;
    c.rewrite(G_SHL, &operands![value, by])
}

fn shift_of_shift<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ((inner, second, width), opcode, ty) = (this_shift(c)?, c.opcode, c.ty);
    let (value, first) = c.matches_shift(inner, opcode)?;
    Some(match first + second {
        total if total < width || opcode == G_ASHR => c.shift(opcode, value, total.min(width - 1)),
        _ => c.constant(ty, 0),
    })
}

fn unsigned_shift<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [value, amount] = c.inputs();
    let unread = this_shift(c).is_some_and(|(_, by, width)| c.demanded() & !mask(width - by) == 0);
    (unread || c.known(value).is_non_negative())
        .needs("a sign bit that is known to be zero, or whose copies are unread")
        .map(|()| c.rewrite(G_LSHR, &operands![value, amount]))?
}

fn shift_and_back<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ((inner, back, width), opcode) = (this_shift(c)?, c.opcode);
    let inner_opcode = if opcode == G_SHL { G_LSHR } else { G_SHL };
    let (value, there) = c.matches_shift(inner, inner_opcode)?;
    let known = c.known(value);
    let kept = if opcode == G_SHL { mask(width) << back } else { mask(width - back) };
    let lossless = match opcode {
        G_SHL => known.trailing_zeros() >= there,
        G_LSHR => known.unsigned_width() + there <= width,
        _ => known.signed_width() + there <= width,
    };
    if lossless || c.demanded() & !kept == 0 {
        return Some(if back >= there {
            c.shift(opcode, value, back - there)
        } else {
            c.shift(inner_opcode, value, there - back)
        });
    }
    (there == back).needs("equal amounts, or lost bits that are known or unread")?;
    c.used_once(inner)?;
    match opcode {
        G_ASHR => c.require(G_SEXT_INREG).map(|()| c.sext_in_reg(value, width - back)),
        _ => Some(c.binary_imm(G_AND, value, kept as i64)),
    }
}

fn idle_sign_extension<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (value, size) = (c.input(0), c.func.input_imm(c.inst, 1) as u32);
    let unread = c.width().is_some() && c.demanded() & !mask(size) == 0;
    (unread || c.known(value).signed_width() <= size)
        .needs("upper bits that are unread, or known to be copies of the sign")
        .map(|()| value)
}

fn funnel_shift<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let width = c.width().filter(|&width| c.is_legal(G_FSHR, Ty::scalar(width)))?;
    let (high, low, amount) = c.commuted().into_iter().find_map(|[left, right]| {
        let ((high, up), (low, down)) = (c.matches_shift(left, G_SHL)?, c.matches_shift(right, G_LSHR)?);
        (up + down == width).needs("amounts that add up to the width").map(|()| (high, low, down))
    })?;
    let ty = c.ty;
    let amount = c.constant(ty, amount.into());
    Some(c.ternary(G_FSHR, high, low, amount))
}

/// The field, with the plain shift or mask where that is all that it takes.
fn extract<T: CombineTarget>(c: &mut Combine<T>, signed: bool, value: Reg, offset: u32, size: u32) -> Reg {
    match (offset, signed) {
        _ if offset + size == c.ty.bits() => c.shift(if signed { G_ASHR } else { G_LSHR }, value, offset),
        (0, false) => c.zext_in_reg(value, size),
        (0, true) => c.sext_in_reg(value, size),
        _ => {
            let [offset, size] = [offset, size].map(|bits| c.constant(Ty::S32, bits.into()));
            c.ternary(if signed { G_SBFX } else { G_UBFX }, value, offset, size)
        }
    }
}

fn right_shift<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<(Reg, u32)> {
    c.matches_shift(reg, if c.func.def_with(reg, G_ASHR).is_some() { G_ASHR } else { G_LSHR })
}

fn extract_mask_of_shift<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [shifted, bits] = c.inputs();
    let (value, offset) = c.require(G_UBFX).and(right_shift(c, shifted))?;
    let size = low_mask_width(c.func.unsigned_constant(bits).or_else(|| c.lacks_constant(bits))?)
        .needs("a mask of contiguous low bits")?;
    (offset + size <= c.ty.bits()).needs("a field that ends within the value")?;
    Some(extract(c, false, value, offset, size))
}

fn extract_shift_of_mask<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (masked, offset, width) = c.require(G_UBFX).and(this_shift(c))?;
    let (value, bits) = c.matches_imm(masked, G_AND)?;
    let size = low_mask_width((bits as u64 & mask(width)) >> offset)
        .needs("a mask that the shift makes one of contiguous low bits")?;
    Some(extract(c, false, value, offset, size))
}

fn extract_shift_pair<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (inner, down, width) = c.require(G_UBFX).and(this_shift(c))?;
    let (value, up) = c.matches_shift(inner, G_SHL)?;
    (0 < up && up <= down).needs("a left shift by no more than the right shift")?;
    Some(extract(c, c.opcode == G_ASHR, value, down - up, width - down))
}

fn extract_signed_field<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let size = c.func.input_imm(c.inst, 1) as u32;
    let (value, offset) = c.require(G_SBFX).and(right_shift(c, c.input(0)))?;
    (offset + size <= c.ty.bits())
        .needs("a field that ends within the value")
        .map(|()| extract(c, true, value, offset, size))
}

/// `reg` as a field of constant place: its source, offset and size, and whether it is signed.
fn field_of<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<(Reg, u32, u32, bool)> {
    let (def, width) = (c.def(reg)?, c.ty.bits());
    let constant = |index| c.func.unsigned_constant(c.func.input(def, index));
    let (opcode, value) = (c.func.opcode(def), c.func.inputs(def).first()?.reg()?);
    let (offset, size) = match opcode {
        G_UBFX | G_SBFX => (constant(1)?, constant(2)?),
        G_LSHR | G_ASHR => constant(1).map(|offset| (offset, u64::from(width).saturating_sub(offset)))?,
        G_AND => (0, low_mask_width(constant(1)?)?.into()),
        G_SEXT_INREG => (0, c.func.input_imm(def, 1) as u64),
        _ => return None,
    };
    let signed = matches!(opcode, G_SBFX | G_ASHR | G_SEXT_INREG);
    (size > 0 && offset.saturating_add(size) <= width.into()).then_some((value, offset as u32, size as u32, signed))
}

fn extract_as_shift<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (value, offset, size, signed) =
        c.width().and(field_of(c, c.result).needs("a constant field within the value"))?;
    let known = c.known(value);
    let needed = if signed { known.signed_width() } else { known.unsigned_width() };
    if needed <= offset + size || c.demanded() & !mask(size) == 0 {
        return Some(c.shift(if signed { G_ASHR } else { G_LSHR }, value, offset));
    }
    (offset == 0 && c.allows(G_SEXT_INREG, c.ty))
        .needs("upper bits that are known or unread, or an offset of 0")
        .map(|()| extract(c, signed, value, 0, size))
}

fn extract_of_extract<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (inner, offset, size, signed) =
        c.require(G_UBFX).and(field_of(c, c.result).needs("a constant field within the value"))?;
    let (value, inner_offset, inner_size, inner_signed) =
        field_of(c, inner).needs("an input that is a constant field too")?;
    if offset + size <= inner_size {
        return Some(extract(c, signed, value, inner_offset + offset, size));
    }
    (!inner_signed && offset < inner_size)
        .needs("the outer field to lie within the inner one")
        .map(|()| extract(c, false, value, inner_offset + offset, inner_size - offset))
}
