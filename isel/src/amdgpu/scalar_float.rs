//! Float arithmetic on the scalar unit, which GPUs have since gfx1150.

use super::prelude::*;

pub const RULES: Rules = rules! {
    "scalar-fadd" G_FADD | G_STRICT_FADD(a, b) => S32: S_ADD_F32, S16: S_ADD_F16;
    "scalar-fsub" G_FSUB | G_STRICT_FSUB(a, b) => S32: S_SUB_F32, S16: S_SUB_F16;
    "scalar-fmul" G_FMUL | G_STRICT_FMUL(a, b) => S32: S_MUL_F32, S16: S_MUL_F16;
    "scalar-fma" G_FMA | G_STRICT_FMA(a, b, c) => S32: S_FMAC_F32, S16: S_FMAC_F16;
    "scalar-fmin" G_FMINNUM_IEEE | G_FMINNUM(a, b) => S32: S_MIN_F32, S16: S_MIN_F16;
    "scalar-fmax" G_FMAXNUM_IEEE | G_FMAXNUM(a, b) => S32: S_MAX_F32, S16: S_MAX_F16;
    "scalar-fminimum" G_FMINIMUM(a, b) => S32: S_MINIMUM_F32, S16: S_MINIMUM_F16;
    "scalar-fmaximum" G_FMAXIMUM(a, b) => S32: S_MAXIMUM_F32, S16: S_MAXIMUM_F16;
    "scalar-ceil" G_FCEIL(a) => S32: S_CEIL_F32, S16: S_CEIL_F16;
    "scalar-floor" G_FFLOOR(a) => S32: S_FLOOR_F32, S16: S_FLOOR_F16;
    "scalar-round-to-zero" G_INTRINSIC_TRUNC(a) => S32: S_TRUNC_F32, S16: S_TRUNC_F16;
    "scalar-round-to-even" G_INTRINSIC_ROUNDEVEN | G_FRINT | G_FNEARBYINT(a) => S32: S_RNDNE_F32, S16: S_RNDNE_F16;
    "scalar-fpext" G_FPEXT(a) => S32 from S16: S_CVT_F32_F16;
    "scalar-fptrunc" G_FPTRUNC(a) => S16 from S32: S_CVT_F16_F32;
    "scalar-fptosi" G_FPTOSI(a) => S32 from S32: S_CVT_I32_F32, S32 from S16: S_CVT_I32_F32(S_CVT_F32_F16(a));
    "scalar-fptoui" G_FPTOUI(a) => S32 from S32: S_CVT_U32_F32, S32 from S16: S_CVT_U32_F32(S_CVT_F32_F16(a));
    "scalar-sitofp" G_SITOFP(a) => S32 from S32: S_CVT_F32_I32, S16 from S32: S_CVT_F16_F32(S_CVT_F32_I32(a));
    "scalar-uitofp" G_UITOFP(a) => S32 from S32: S_CVT_F32_U32, S16 from S32: S_CVT_F16_F32(S_CVT_F32_U32(a));
};

/// By [`FloatPredicate`](gmir::FloatPredicate), without the two constant ones, for 16 and 32 bits.
pub const COMPARES: [[Opcode; 2]; 14] = [
    [S_CMP_EQ_F16, S_CMP_EQ_F32],
    [S_CMP_GT_F16, S_CMP_GT_F32],
    [S_CMP_GE_F16, S_CMP_GE_F32],
    [S_CMP_LT_F16, S_CMP_LT_F32],
    [S_CMP_LE_F16, S_CMP_LE_F32],
    [S_CMP_LG_F16, S_CMP_LG_F32],
    [S_CMP_O_F16, S_CMP_O_F32],
    [S_CMP_U_F16, S_CMP_U_F32],
    [S_CMP_NLG_F16, S_CMP_NLG_F32],
    [S_CMP_NLE_F16, S_CMP_NLE_F32],
    [S_CMP_NLT_F16, S_CMP_NLT_F32],
    [S_CMP_NGE_F16, S_CMP_NGE_F32],
    [S_CMP_NGT_F16, S_CMP_NGT_F32],
    [S_CMP_NEQ_F16, S_CMP_NEQ_F32],
];
