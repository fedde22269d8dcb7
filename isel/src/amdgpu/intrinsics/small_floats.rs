//! Conversions to and from floats of 8, 6 and 4 bits. The table names the instruction of each intrinsic.

use gmir::Intrinsic;
use gmir_amdgpu::field::modifier::{DST_OP_SEL, OP_SEL_0};
use gmir_amdgpu::{Desc, Form, Role};

use super::from;
use crate::amdgpu::prelude::*;
use crate::rule::Rule;

/// The first and the last intrinsic with a scale, in the order of the table.
const SCALED: Intrinsic = CVT_SCALEF32_F16_FP8;
const LAST_SCALED: Intrinsic = CVT_SCALEF32_2XPK16_BF6_F32;

pub const RULES: Rules = rules! {
    "cvt-from-float8" CVT_F32_FP8 | CVT_F32_BF8 | CVT_PK_F32_FP8 | CVT_PK_F32_BF8 => VECTOR: by(from_float8);
    "cvt-to-float8" CVT_PK_FP8_F32 | CVT_PK_BF8_F32 | CVT_SR_FP8_F32 | CVT_SR_BF8_F32 => V32: by(to_float8);
    "cvt-stochastic-half" CVT_SR_F16_F32 | CVT_SR_BF16_F32 => VWORD: by(convert);
};

const FOR_FIRST: Rules = rules! { "cvt-scaled" SCALED => VECTOR: by(convert); };

pub const FAMILY: Rules =
    &[Rule { roots: &from::<{ LAST_SCALED.index() + 1 - SCALED.index() }>(SCALED), ..FOR_FIRST[0] }];

/// SDWA numbers the four bytes of a word, and then its two halves. Since gfx12 a long form picks them.
fn from_float8(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = instruction(cx.func.intrinsic(inst)?)?;
    let part = if cx.is(cx.result(), WORD) { cx.immediate(1)? & 3 } else { 4 + cx.bits_if(1, 1)? };
    if let Some(opcode) = cx.target.in_form(opcode, Form::E64) {
        let source = cx.argument(0)?;
        return match part {
            ..4 => cx.select_exactly(opcode, &operands![source, part]),
            _ if cx.has(RealTrue16) => {
                let source = cx.in_bank(source, bank::VGPR);
                let half = cx.part(source, 16 * (part as u32 - 4), 16);
                cx.select_exactly(opcode, &operands![0, half, 0])
            }
            _ => cx.select_exactly(opcode, &operands![(part - 4) * OP_SEL_0, source, 0]),
        };
    }
    match cx.target.in_form(opcode, Form::E32).filter(|_| matches!(part, 0 | 4)) {
        Some(of_first_part) => cx.select_as(of_first_part, &args![cx.argument(0)?]),
        None => cx.select_exactly(opcode, &operands![0, cx.argument(0)?, 0, 0, part]),
    }
}

/// The last argument says which half, or with stochastic rounding which byte, of the old value is replaced.
fn to_float8(cx: &mut Cx, inst: Inst) -> Selected {
    let intrinsic = cx.func.intrinsic(inst)?;
    let (opcode, place) = (instruction(intrinsic)?, cx.immediate(3)?);
    let convert = cx.alu(opcode, &[cx.result()], &args![cx.argument(0)?, cx.argument(1)?, cx.argument(2)?]);
    let is_byte = matches!(intrinsic, CVT_SR_FP8_F32 | CVT_SR_BF8_F32);
    if is_byte && cx.has(Gfx12) {
        cx.set_bits(convert, Role::ByteSel, place & 3)
    } else {
        write_part(cx, convert, place, is_byte)
    }
}

/// The arguments are the old value if a part of it is replaced, the sources, the part of the first source that is read,
/// and the part that is replaced.
fn convert(cx: &mut Cx, inst: Inst) -> Selected {
    let (intrinsic, result) = (cx.func.intrinsic(inst)?, cx.result());
    let opcode = instruction(intrinsic)?;
    let mut values: SmallVec<[Arg; 4]> = cx.func.used_regs(inst).map(Arg::from).collect();
    let mut parts: SmallVec<[i64; 2]> = cx.arguments(inst).iter().filter_map(|part| part.imm()).collect();
    if Desc::of(opcode)?.position(Role::VdstIn).is_none() {
        let convert = cx.alu(opcode, &[result], &values);
        return parts.pop().map_or(Some(()), |part| read_part(cx, convert, intrinsic, part));
    }
    values.rotate_left(1);
    let written = parts.pop()?;
    // LLVM 22 does not tie the result of these to the old value, and so loses its other bytes.
    let is_untied =
        matches!(intrinsic, CVT_SCALEF32_SR_PK_FP4_F16 | CVT_SCALEF32_SR_PK_FP4_BF16 | CVT_SCALEF32_SR_PK_FP4_F32);
    if is_untied {
        let (byte, shift) = (cx.compute(opcode, &values), 8 * (written & 3));
        let selector = 0x0302_0100 & !(0xff << shift) | 4 << shift;
        return cx.select_as(V_PERM_B32_e64, &args![byte, cx.argument(0)?, selector]);
    }
    let convert = cx.alu(opcode, &[result], &values);
    write_part(cx, convert, written, !cx.func.ty(result).is_vector())?;
    parts.pop().map_or(Some(()), |part| read_part(cx, convert, intrinsic, part))
}

/// The first two bits of `op_sel` number a byte of the source. A pair of 8-bit floats is a half, and takes one.
fn read_part(cx: &mut Cx, convert: Inst, intrinsic: Intrinsic, part: i64) -> Selected {
    let is_half = matches!(
        intrinsic,
        CVT_SCALEF32_PK_F16_FP8
            | CVT_SCALEF32_PK_F16_BF8
            | CVT_SCALEF32_PK_BF16_FP8
            | CVT_SCALEF32_PK_BF16_BF8
            | CVT_SCALEF32_PK_F32_FP8
            | CVT_SCALEF32_PK_F32_BF8
    );
    let part = if is_half { i64::from(part != 0) } else { part };
    cx.set_bits(convert, Role::Src0Modifiers, (part & 1) * OP_SEL_0)?;
    cx.set_bits(convert, Role::Src1Modifiers, (part >> 1 & 1) * OP_SEL_0)
}

/// The last two bits of `op_sel` number a byte of the result, and the last one alone a half.
fn write_part(cx: &mut Cx, convert: Inst, part: i64, is_byte: bool) -> Selected {
    if is_byte && part & 1 != 0 {
        cx.set_bits(convert, Role::Src2Modifiers, OP_SEL_0)?;
    }
    let is_high = if is_byte { part & 2 != 0 } else { part != 0 };
    cx.set_bits(convert, Role::Src0Modifiers, if is_high { DST_OP_SEL } else { 0 })
}
