//! The known bits of intrinsics, of the target's opcodes and of addresses on the stack.

use gmir::analysis::{BitsQuery, KnownBits};
use gmir::bits::mask;
use gmir::idioms::TruthTable;
use gmir::target::Field;
use gmir::{Function, Inst, Intrinsic, Operand, Reg};

use crate::intrinsic::*;
use crate::op::*;
use crate::{Os, Subtarget};

/// The most LDS that any GPU has, in bytes.
const MAX_LDS_SIZE: u64 = 160 * 1024;

pub(crate) fn of_result(target: &Subtarget, query: &mut BitsQuery<'_>, inst: Inst, reg: Reg) -> KnownBits {
    let (func, width) = (query.func, query.width(reg));
    let mut result = Definition { target, query, inst, width };
    let known = match func.intrinsic(inst) {
        _ if func.result_index(reg) != Some(0) => None,
        Some(intrinsic) => result.of_intrinsic(intrinsic),
        None => result.of_opcode(),
    };
    // Ill-typed input must not make the answer unsound.
    known.filter(|known| known.width() == width).unwrap_or(KnownBits::unknown(width))
}

/// The instruction that a question has reached.
struct Definition<'a, 'q> {
    target: &'a Subtarget,
    query: &'a mut BitsQuery<'q>,
    inst: Inst,
    width: u32,
}

impl Definition<'_, '_> {
    fn of_intrinsic(&mut self, intrinsic: Intrinsic) -> Option<KnownBits> {
        let (target, width) = (self.target, self.width);
        let at_most = |max: u64| KnownBits::at_most(width, max);
        Some(match intrinsic {
            WORKITEM_ID_X => at_most(target.max_work_item_id(0).into()),
            WORKITEM_ID_Y => at_most(target.max_work_item_id(1).into()),
            WORKITEM_ID_Z => at_most(target.max_work_item_id(2).into()),
            WAVEFRONTSIZE => KnownBits::constant(width, target.wave_size().into()),
            GROUPSTATICSIZE => at_most(MAX_LDS_SIZE),
            KERNARG_SEGMENT_PTR if target.os() == Os::AmdHsa => KnownBits::aligned(width, 4),
            IMPLICITARG_PTR | DISPATCH_PTR | QUEUE_PTR => KnownBits::aligned(width, 2),
            MBCNT_LO | MBCNT_HI => {
                // In a wave of 64, the upper lanes count all of the low mask.
                let most = if intrinsic == MBCNT_LO && target.wave_size() == 64 { 32 } else { 31 };
                at_most(self.word(2)?.max() + most)
            }
            BALLOT => at_most(mask(target.wave_size())),
            // Another lane may not have computed the value, so only the first active one tells anything.
            READFIRSTLANE => self.input(1, width)?,
            MUL_U24 | MUL_I24 | MULHI_U24 | MULHI_I24 => {
                let signed = matches!(intrinsic, MUL_I24 | MULHI_I24);
                let [a, b] = [self.word(1)?, self.word(2)?].map(|factor| extended(factor.trunc(24), 64, signed));
                if matches!(intrinsic, MUL_U24 | MUL_I24) { (a * b).trunc(width) } else { (a * b).field(32, 32) }
            }
            UBFE | SBFE => {
                let modulo_width = |known: KnownBits| known & KnownBits::at_most(32, (width - 1).into());
                let [offset, size] = [self.word(2)?, self.word(3)?].map(modulo_width);
                extracted(self.input(1, width)?, offset, size, intrinsic == SBFE)
            }
            PERM => permuted(self.word(2)?.concat(self.word(1)?), self.word(3)?.value()? as u32),
            BITOP3 => {
                let table = TruthTable(self.word(4)?.value()? as u8);
                table.known_bits([self.input(1, width)?, self.input(2, width)?, self.input(3, width)?])
            }
            // The exponent of a double lies between -1073 and 1024.
            FREXP_EXP if width >= 12 => KnownBits::unknown(12).sext(width),
            _ => return None,
        })
    }

    fn of_opcode(&mut self) -> Option<KnownBits> {
        let (func, width) = (self.query.func, self.width);
        let opcode = func.opcode(self.inst);
        Some(match opcode {
            G_FRAME_INDEX => {
                let &Operand::Stack(slot) = func.inputs(self.inst).first()? else { return None };
                let in_range = KnownBits::at_most(width, mask(self.target.private_address_bits()));
                in_range.both(KnownBits::aligned(width, func.frame.objects[slot].align.log2()))
            }
            G_AMDGPU_WAVE_ADDRESS => KnownBits::at_most(width, mask(self.target.private_address_bits())),
            G_AMDGPU_READANYLANE => self.input(0, width)?,
            G_AMDGPU_BUFFER_LOAD_UBYTE => KnownBits::at_most(width, 0xff),
            G_AMDGPU_BUFFER_LOAD_USHORT => KnownBits::at_most(width, 0xffff),
            G_AMDGPU_BUFFER_LOAD_SBYTE if width == 32 => KnownBits::unknown(8).sext(32),
            G_AMDGPU_BUFFER_LOAD_SSHORT if width == 32 => KnownBits::unknown(16).sext(32),
            G_AMDGPU_SMED3 | G_AMDGPU_UMED3 => self.of_median(opcode == G_AMDGPU_SMED3)?,
            G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => {
                let signed = opcode == G_AMDGPU_MAD_I64_I32;
                extended(self.word(0)?, 64, signed) * extended(self.word(1)?, 64, signed) + self.input(2, 64)?
            }
            S_BFE_U32 | S_BFE_I32 | S_BFE_U64 | S_BFE_I64 => {
                let packed = self.word(1)?;
                let offset = packed & KnownBits::at_most(32, (width - 1).into());
                let size = packed.field(16, 7).zext(32);
                extracted(self.input(0, width)?, offset, size, matches!(opcode, S_BFE_I32 | S_BFE_I64))
            }
            _ => return None,
        })
    }

    /// A median is one of its inputs, and between two constants it is within their range.
    fn of_median(&mut self, signed: bool) -> Option<KnownBits> {
        let width = self.width;
        let [a, b, c] = [self.input(0, width)?, self.input(1, width)?, self.input(2, width)?];
        let between = |x: KnownBits, y: KnownBits| match signed && !(x.is_non_negative() && y.is_non_negative()) {
            true => KnownBits::unknown(width).with_sign_bits(x.sign_bits().min(y.sign_bits())),
            false => KnownBits::at_most(width, x.max().max(y.max())),
        };
        Some(a.either(b).either(c).both(between(a, b)).both(between(a, c)).both(between(b, c)))
    }

    fn word(&mut self, index: usize) -> Option<KnownBits> {
        self.input(index, 32)
    }

    /// A register or an immediate, if it has this width.
    fn input(&mut self, index: usize, width: u32) -> Option<KnownBits> {
        match *self.query.func.inputs(self.inst).get(index)? {
            Operand::Imm(value) => Some(KnownBits::constant(width, value as u64)),
            Operand::Reg(reg, how) if crate::sub::bits(how.sub) == 0 => {
                Some(self.query.known(reg)).filter(|known| known.width() == width)
            }
            _ => None,
        }
    }
}

fn extended(known: KnownBits, width: u32, signed: bool) -> KnownBits {
    if signed { known.sext(width) } else { known.zext(width) }
}

/// A field that may be empty, or may reach past the top of the source.
fn extracted(source: KnownBits, offset: KnownBits, size: KnownBits, signed: bool) -> KnownBits {
    let width = source.width();
    let widest = size.max().min(width.into()) as u32;
    if widest == 0 {
        return KnownBits::constant(width, 0);
    }
    let shifted = source.shift_right_by(offset, signed).trunc(widest);
    let field = match size.value() {
        Some(_) => shifted,
        None if signed => KnownBits::unknown(widest),
        None => KnownBits::new(widest, shifted.zeros, 0),
    };
    extended(field, width, signed)
}

fn permuted(bytes: KnownBits, selectors: u32) -> KnownBits {
    let [b0, b1, b2, b3] = selectors.to_le_bytes().map(|selector| match u32::from(selector) {
        index @ 0..8 => bytes.field(8 * index, 8),
        sign @ 8..12 => bytes.field(16 * (sign - 8) + 15, 1).sext(8),
        12 => KnownBits::constant(8, 0),
        _ => KnownBits::constant(8, 0xff),
    });
    b0.concat(b1).concat(b2).concat(b3)
}

/// `S_BFE` is selected early, by RegBankLegalize.
pub(crate) fn as_field(func: &Function, inst: Inst) -> Option<Field> {
    let is_signed = match func.opcode(inst) {
        S_BFE_U32 | S_BFE_U64 => false,
        S_BFE_I32 | S_BFE_I64 => true,
        _ => return None,
    };
    let &[source, Operand::Imm(packed), ..] = func.inputs(inst) else { return None };
    let value = source.reg().filter(|&value| source == value.into())?;
    Some(Field { value, offset: packed as u32 & 63, bits: packed as u32 >> 16 & 127, is_signed })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constant(value: u64) -> KnownBits {
        KnownBits::constant(32, value)
    }

    #[test]
    fn a_perm_moves_what_is_known_of_each_byte() {
        let bytes = KnownBits::constant(64, 0x7766_5544_3322_9100);
        assert_eq!(permuted(bytes, 0x0c0d_0807).value(), Some(0x00ff_ff77));
        assert_eq!(permuted(KnownBits::unknown(64), 0x0c0c_0501).unsigned_width(), 16);
    }

    #[test]
    fn a_field_is_no_wider_than_its_size() {
        let (any, up_to_7) = (KnownBits::unknown(32), KnownBits::at_most(32, 7));
        assert_eq!(extracted(any, up_to_7, constant(0), true).value(), Some(0));
        assert_eq!(extracted(any, up_to_7, up_to_7, false).unsigned_width(), 7);
        assert_eq!(extracted(any, up_to_7, constant(5), true).signed_width(), 5);
        assert_eq!(extracted(constant(0xf000_0000), constant(28), constant(100), false).value(), Some(15));
        assert_eq!(extracted(constant(0xff), constant(0), up_to_7, false).value(), None);
    }
}
