//! Bitfield extract, at 32 and 64 bits.
//!
//! `G_UBFX` and `G_SBFX` promise a field that is not empty, and may be the whole value. The intrinsics promise nothing:
//! offset and width count modulo the size, and an empty field is 0. Past the top of the value, a field reads what a
//! right shift of its signedness would bring in.

use gmir::{Constraint, Inst, Opcode, Operand, Reg, Ty, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{class, intrinsic};

use super::{CLOBBERS_SCC, Emitter};
use crate::legalize::lower::{high_word, replace_with_parts};

struct Field {
    value: Reg,
    offset: Reg,
    width: Reg,
    ty: Ty,
    is_signed: bool,
    /// It is one of the intrinsics.
    wraps: bool,
}

impl Field {
    fn of(e: &Emitter<'_>, inst: Inst) -> Field {
        let (func, wraps) = (e.func(), e.func().opcode(inst).is_intrinsic());
        let [value, offset, width] = [0, 1, 2].map(|index| func.input(inst, index + usize::from(wraps)));
        let is_signed = func.opcode(inst) == G_SBFX || func.intrinsic(inst) == Some(intrinsic::SBFE);
        Field { value, offset, width, ty: func.ty(value), is_signed, wraps }
    }

    fn size(&self) -> i64 {
        self.ty.bits().into()
    }

    fn constant_offset(&self, e: &Emitter<'_>) -> Option<i64> {
        Some(e.func().constant(self.offset)? & (self.size() - 1))
    }

    fn constant_width(&self, e: &Emitter<'_>) -> Option<i64> {
        let width = e.func().constant(self.width)?;
        Some(if self.wraps { width & (self.size() - 1) } else { width.clamp(0, self.size()) })
    }

    fn by_sign(&self, signed: Opcode, unsigned: Opcode) -> Opcode {
        if self.is_signed { signed } else { unsigned }
    }

    fn shift_right(&self) -> Opcode {
        self.by_sign(G_ASHR, G_LSHR)
    }

    /// An offset or a width, brought into range.
    fn wrapped(&self, e: &mut Emitter<'_>, amount: Reg) -> Reg {
        if self.wraps { e.binary_imm(G_AND, amount, self.size() - 1) } else { amount }
    }

    /// The value with the field at bit 0.
    fn aligned(&self, e: &mut Emitter<'_>) -> Reg {
        let offset = self.wrapped(e, self.offset);
        e.binary(self.shift_right(), self.value, offset)
    }

    /// A field of one word, with `0 < width`.
    fn in_word(&self, e: &mut Emitter<'_>, word: Reg, offset: i64, width: i64) -> Reg {
        if offset + width >= 32 {
            return e.binary_imm(self.shift_right(), word, offset);
        }
        if offset == 0 && !self.is_signed {
            return e.binary_imm(G_AND, word, (1 << width) - 1);
        }
        if e.is_on_scalar_unit() {
            return self.scalar_extract(e, word, Operand::Imm(offset | width << 16));
        }
        let [offset, width] = [offset, width].map(|amount| e.constant(Ty::S32, amount));
        e.op(self.by_sign(G_SBFX, G_UBFX), Ty::S32, &operands![word, offset, width])
    }

    /// `S_BFE`. The copies keep its classes away from the generic instructions around it.
    fn scalar_extract(&self, e: &mut Emitter<'_>, value: Reg, packed: Operand) -> Reg {
        let (ty, value) = (e.ty(value), e.scalar(value));
        let (opcode, class) = match ty.bits() {
            32 => (self.by_sign(S_BFE_I32, S_BFE_U32), class::SREG_32),
            _ => (self.by_sign(S_BFE_I64, S_BFE_U64), class::SREG_64),
        };
        let mut in_class = |class, opcode, ty, inputs: &[Operand]| {
            let result = e.builder.func.new_reg(ty, Constraint::Class(class));
            e.builder.inst(opcode, &[result], inputs);
            Operand::from(result)
        };
        let value = in_class(class, COPY, ty, &operands![value]);
        let packed = if packed.reg().is_some() { in_class(class::SREG_32, COPY, Ty::S32, &[packed]) } else { packed };
        let field = in_class(class, opcode, ty, &[value, packed, CLOBBERS_SCC]);
        e.builder.in_bank(gmir_amdgpu::bank::SGPR).copy(ty, field)
    }
}

/// One `S_BFE`, whose second operand has the offset in bits 0 to 5 and the width in bits 16 to 22.
pub(super) fn scalar(e: &mut Emitter<'_>, inst: Inst) {
    let field = Field::of(e, inst);
    let (offset, width) = (field.wrapped(e, field.offset), field.wrapped(e, field.width));
    let width = e.binary_imm(G_SHL, width, 16);
    let packed = e.binary(G_OR, offset, width);
    let result = field.scalar_extract(e, field.value, packed.into());
    e.replace(inst, &[result]);
}

/// A field at a known place takes only the words that hold it.
pub(super) fn constant(e: &mut Emitter<'_>, inst: Inst) {
    let field = Field::of(e, inst);
    let offset = field.constant_offset(e).unwrap_or(0);
    let width = field.constant_width(e).unwrap_or(0).min(field.size() - offset);
    let result = match field.size() {
        _ if width == 0 => e.constant(field.ty, 0),
        32 => field.in_word(e, field.value, offset, width),
        _ if offset + width == 64 && (width > 32 || e.is_on_scalar_unit()) => field.aligned(e),
        _ if e.is_on_scalar_unit() => field.scalar_extract(e, field.value, Operand::Imm(offset | width << 16)),
        _ if width > 32 => return constant_width(e, inst),
        _ => {
            let [low, high] = e.halves(field.value);
            let word = match offset {
                32.. => field.in_word(e, high, offset - 32, width),
                _ if offset + width <= 32 => field.in_word(e, low, offset, width),
                _ => {
                    let offset = e.constant(Ty::S32, offset);
                    let word = e.op(G_FSHR, Ty::S32, &operands![high, low, offset]);
                    field.in_word(e, word, 0, width)
                }
            };
            let high = high_word(e, field.by_sign(G_SEXT, G_ZEXT), word);
            e.join(field.ty, &[word, high])
        }
    };
    e.replace(inst, &[result]);
}

/// 64 bits: a shift, and an extract from the one word in which the field ends.
pub(super) fn constant_width(e: &mut Emitter<'_>, inst: Inst) {
    let field = Field::of(e, inst);
    let aligned = field.aligned(e);
    let [low, high] = e.halves(aligned);
    let words = match field.constant_width(e).unwrap_or(0) {
        0 => [e.constant(Ty::S32, 0); 2],
        width @ ..=32 => {
            let low = field.in_word(e, low, 0, width);
            [low, high_word(e, field.by_sign(G_SEXT, G_ZEXT), low)]
        }
        width => [low, field.in_word(e, high, 0, width - 32)],
    };
    replace_with_parts(e, inst, &words);
}

/// Moves the field to the top and back down, which is right for a field of the whole size too.
pub(super) fn shift_pair(e: &mut Emitter<'_>, inst: Inst) {
    let field = Field::of(e, inst);
    let (aligned, size) = (field.aligned(e), e.constant(Ty::S32, field.size()));
    let spare = e.binary(G_SUB, size, field.width);
    let at_top = e.binary(G_SHL, aligned, spare);
    let result = e.binary(field.shift_right(), at_top, spare);
    e.replace(inst, &[result]);
}

/// The 64-bit intrinsics, whose field may be empty.
pub(super) fn maybe_empty(e: &mut Emitter<'_>, inst: Inst) {
    let field = Field::of(e, inst);
    let aligned = field.aligned(e);
    if !field.is_signed {
        let (ones, width) = (e.constant(Ty::S64, -1), field.wrapped(e, field.width));
        let above = e.binary(G_SHL, ones, width);
        let pairs = e.halves(aligned).into_iter().zip(e.halves(above));
        let words: gmir::builder::Parts = pairs
            .map(|(word, above)| {
                let mask = e.binary_imm(G_XOR, above, -1);
                e.binary(G_AND, word, mask)
            })
            .collect();
        return replace_with_parts(e, inst, &words);
    }
    // The way up takes two steps, which come to 64 for an empty field. Nothing is left then for the way down to keep.
    let inverse = e.binary_imm(G_XOR, field.width, -1);
    let spare = e.binary_imm(G_ADD, inverse, 1);
    let [most, spare] = [inverse, spare].map(|amount| field.wrapped(e, amount));
    let doubled = e.binary_imm(G_SHL, aligned, 1);
    let at_top = e.binary(G_SHL, doubled, most);
    let result = e.binary(G_ASHR, at_top, spare);
    e.replace(inst, &[result]);
}
