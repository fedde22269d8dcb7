//! Sums of differences, dot products and packed conversions.

use gmir_amdgpu::Role;
use gmir_amdgpu::field::modifier;

use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "lerp" LERP(a, b, c) => V32: V_LERP_U8_e64;
    "sad-u8" SAD_U8(a, b, c) => V32: V_SAD_U8_e64;
    "sad-hi-u8" SAD_HI_U8(a, b, c) => V32: V_SAD_HI_U8_e64;
    "sad-u16" SAD_U16(a, b, c) => V32: V_SAD_U16_e64;
    "msad-u8" MSAD_U8(a, b, c) => V32: V_MSAD_U8_e64;
    "qsad-pk" QSAD_PK_U16_U8(a, b, c) => VECTOR: V_QSAD_PK_U16_U8_e64;
    "mqsad-pk" MQSAD_PK_U16_U8(a, b, c) => VECTOR: V_MQSAD_PK_U16_U8_e64;
    "mqsad" MQSAD_U32_U8(a, b, c) => VECTOR: V_MQSAD_U32_U8_e64;
    "prng" PRNG_B32(a) => V32: V_PRNG_B32_e64;

    "fdot2" FDOT2(a, b, c, d) => V32: V_DOT2_F32_F16;
    "fdot2-bf16" FDOT2_F32_BF16(a, b, c, d) => V32: V_DOT2_F32_BF16;
    "fdot2c-bf16" FDOT2C_F32_BF16(a, b, c, d) => V32: V_DOT2C_F32_BF16_e64;
    "fdot2-to-f16" FDOT2_F16_F16(a, b, c) => V16: V_DOT2_F16_F16_t16_e64;
    "fdot2-to-bf16" FDOT2_BF16_BF16(a, b, c) => V16: V_DOT2_BF16_BF16_t16_e64;
    "dot4-fp8-fp8" DOT4_F32_FP8_FP8(a, b, c) => V32: V_DOT4_F32_FP8_FP8;
    "dot4-fp8-bf8" DOT4_F32_FP8_BF8(a, b, c) => V32: V_DOT4_F32_FP8_BF8;
    "dot4-bf8-fp8" DOT4_F32_BF8_FP8(a, b, c) => V32: V_DOT4_F32_BF8_FP8;
    "dot4-bf8-bf8" DOT4_F32_BF8_BF8(a, b, c) => V32: V_DOT4_F32_BF8_BF8;
    "sdot2" SDOT2(a, b, c, d) => V32: V_DOT2_I32_I16;
    "udot2" UDOT2(a, b, c, d) => V32: V_DOT2_U32_U16;
    "udot4" UDOT4(a, b, c, d) => V32: V_DOT4_U32_U8;
    "udot8" UDOT8(a, b, c, d) => V32: V_DOT8_U32_U4;
    "sdot4" SDOT4(a, b, c, d) => V32: V_DOT4_I32_I8, V32: by(signed_dot);
    "sdot8" SDOT8(a, b, c, d) => V32: V_DOT8_I32_I4, V32: by(signed_dot);
    "sudot" SUDOT4 | SUDOT8 => V32: by(mixed_dot);

    "cvt-pkrtz" CVT_PKRTZ(a, b) => SWORD: S_CVT_PK_RTZ_F16_F32, VWORD: V_CVT_PKRTZ_F16_F32_e64;
    "cvt-pknorm-i16" CVT_PKNORM_I16(a, b) => VWORD: V_CVT_PKNORM_I16_F32_e64;
    "cvt-pknorm-u16" CVT_PKNORM_U16(a, b) => VWORD: V_CVT_PKNORM_U16_F32_e64;
    "cvt-pk-i16" CVT_PK_I16(a, b) => VWORD: V_CVT_PK_I16_I32_e64;
    "cvt-pk-u16" CVT_PK_U16(a, b) => VWORD: V_CVT_PK_U16_U32_e64;
    "cvt-pk-u8" CVT_PK_U8_F32(a, b, c) => V32: V_CVT_PK_U8_F32_e64;
    "cvt-off" CVT_OFF_F32_I4(a) => V32: V_CVT_OFF_F32_I4_e64;
    "ashr-pk-i8" ASHR_PK_I8_I32(a, b, c) => V16: V_ASHR_PK_I8_I32_e64;
    "ashr-pk-u8" ASHR_PK_U8_I32(a, b, c) => V16: V_ASHR_PK_U8_I32_e64;
};

/// gfx11 has only the instruction with a sign for each factor.
fn signed_dot(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = if cx.func.intrinsic(inst)? == SDOT4 { V_DOT4_I32_IU8 } else { V_DOT8_I32_IU4 };
    let &[left, right, addend, clamp] = cx.arguments(inst) else { return None };
    dot_with_signs(cx, opcode, args![left, right, addend, clamp], [modifier::NEG; 2])
}

fn mixed_dot(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = if cx.func.intrinsic(inst)? == SUDOT4 { V_DOT4_I32_IU8 } else { V_DOT8_I32_IU4 };
    let &[_, left, _, right, addend, clamp] = cx.arguments(inst) else { return None };
    let signs = [cx.bits_if(0, modifier::NEG)?, cx.bits_if(2, modifier::NEG)?];
    dot_with_signs(cx, opcode, args![left, right, addend, clamp], signs)
}

/// The bit that would negate a factor says that it is signed.
fn dot_with_signs(cx: &mut Cx, opcode: Opcode, args: [Arg; 4], signs: [i64; 2]) -> Selected {
    let dot = cx.alu(opcode, &[cx.result()], &args);
    cx.set_bits(dot, Role::Src0Modifiers, signs[0])?;
    cx.set_bits(dot, Role::Src1Modifiers, signs[1])
}
