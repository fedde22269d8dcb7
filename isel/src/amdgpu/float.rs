//! Floating-point arithmetic and conversions. Negations and absolute values of inputs become source modifiers as each
//! instruction is emitted, so no rule mentions them.

use super::prelude::*;

pub const FUSED: Rules = rules! {
    "fmin3" G_FMINNUM_IEEE(G_FMINNUM_IEEE(a, b), c) if FitsBus => V32: V_MIN3_F32_e64, V16: V_MIN3_F16_e64;
    "fmax3" G_FMAXNUM_IEEE(G_FMAXNUM_IEEE(a, b), c) if FitsBus => V32: V_MAX3_F32_e64, V16: V_MAX3_F16_e64;
    "fmax-fmin" G_FMINNUM_IEEE(G_FMAXNUM_IEEE(a, b), c) if FitsBus => V32: V_MAXMIN_F32_e64, V16: V_MAXMIN_F16_t16_e64;
    "fmin-fmax" G_FMAXNUM_IEEE(G_FMINNUM_IEEE(a, b), c) if FitsBus => V32: V_MINMAX_F32_e64, V16: V_MINMAX_F16_t16_e64;
    "fmin3-of-numbers" G_FMINNUM(G_FMINNUM(a, b), c) if Has(Gfx12), FitsBus => V32: V_MIN3_F32_e64, V16: V_MIN3_F16_e64;
    "fmax3-of-numbers" G_FMAXNUM(G_FMAXNUM(a, b), c) if Has(Gfx12), FitsBus => V32: V_MAX3_F32_e64, V16: V_MAX3_F16_e64;
    "fmax-fmin-of-numbers" G_FMINNUM(G_FMAXNUM(a, b), c) if Has(Gfx12), FitsBus =>
        V32: V_MAXMIN_F32_e64, V16: V_MAXMIN_F16_t16_e64;
    "fmin-fmax-of-numbers" G_FMAXNUM(G_FMINNUM(a, b), c) if Has(Gfx12), FitsBus =>
        V32: V_MINMAX_F32_e64, V16: V_MINMAX_F16_t16_e64;
    "fmaximum-fminimum" G_FMINIMUM(G_FMAXIMUM(a, b), c) if FitsBus =>
        V32: V_MAXIMUMMINIMUM_F32_e64, V16: V_MAXIMUMMINIMUM_F16_t16_e64;
    "fminimum-fmaximum" G_FMAXIMUM(G_FMINIMUM(a, b), c) if FitsBus =>
        V32: V_MINIMUMMAXIMUM_F32_e64, V16: V_MINIMUMMAXIMUM_F16_t16_e64;
    "fminimum3" G_FMINIMUM(G_FMINIMUM(a, b), c) =>
        V32: V_MINIMUM3_F32_e64, V16: V_MINIMUM3_F16_t16_e64, V2X16: V_PK_MINIMUM3_F16;
    "fmaximum3" G_FMAXIMUM(G_FMAXIMUM(a, b), c) =>
        V32: V_MAXIMUM3_F32_e64, V16: V_MAXIMUM3_F16_t16_e64, V2X16: V_PK_MAXIMUM3_F16;
    "floor-to-int" G_FPTOSI(G_FFLOOR(a)) if Is(a, B32), Flags(InstFlags::NNAN) => V32: V_CVT_FLR_I32_F32_e64;
    "negated-abs" G_FNEG(G_FABS(a)) =>
        S16: S_OR_B32(a, 0x8000), S32: S_OR_B32(a, 0x8000_0000), S2X16: S_OR_B32(a, 0x8000_8000),
        V16: V_OR_B16_t16_e64(0x8000, a), V16: V_OR_B32_e64(0x8000, a), V32: V_OR_B32_e64(0x8000_0000, a),
        V2X16: V_OR_B32_e64(0x8000_8000, a);
    // To accumulate into half of a word, the word would have to be copied if its other half lives on.
    "fma-of-halves" G_FMA(a, b, c) if Has(RealTrue16) => V16: V_FMA_F16_e64;
    // These have a short encoding, and can be issued in pairs.
    "fmac" G_FMA(a, b, c) if InVgpr(c), Unmodified => V32: V_FMAC_F32_e64, V64: V_FMAC_F64_e64, V16: V_FMAC_F16_e64;
    // `V_MAD` flushes denormals whatever the mode says.
    "fmad-in-two" G_FMAD(a, b, c) if MayKeepDenormals =>
        V32: V_ADD_F32_e64(V_MUL_F32_e64(a, b), c), V16: V_ADD_F16_e64(V_MUL_F16_e64(a, b), c);
    "mac" G_FMAD | FMAD_FTZ(a, b, c) if InVgpr(c), Unmodified => V32: V_MAC_F32_e64, V16: V_MAC_F16_e64;
};

pub const PLAIN: Rules = rules! {
    "fadd" G_FADD | G_STRICT_FADD(a, b) =>
        V32: V_ADD_F32_e64, V64: V_ADD_F64_e64, V16: V_ADD_F16_e64, V2X16: V_PK_ADD_F16, V2X32: V_PK_ADD_F32;
    "fsub" G_FSUB | G_STRICT_FSUB(a, b) =>
        V32: V_SUB_F32_e64, V64: V_ADD_F64_e64(a, NEG(b)), V16: V_SUB_F16_e64, V2X16: V_PK_ADD_F16(a, NEG(b)),
        V2X32: V_PK_ADD_F32(a, NEG(b));
    "fmul" G_FMUL | G_STRICT_FMUL(a, b) =>
        V32: V_MUL_F32_e64, V64: V_MUL_F64_e64, V16: V_MUL_F16_e64, V2X16: V_PK_MUL_F16, V2X32: V_PK_MUL_F32;
    "fma" G_FMA | G_STRICT_FMA(a, b, c) =>
        V32: V_FMA_F32_e64, V64: V_FMA_F64_e64, V16: V_FMA_F16_e64, V2X16: V_PK_FMA_F16, V2X32: V_PK_FMA_F32;
    // As for the integer multiply-add, gfx9 keeps the older spelling.
    "fmad" G_FMAD | FMAD_FTZ(a, b, c) => V32: V_MAD_F32_e64, V16: V_MAD_F16_e64;
    "fmul-legacy" FMUL_LEGACY(a, b) => V32: V_MUL_LEGACY_F32_e64;
    "fma-legacy" FMA_LEGACY(a, b, c) => V32: V_FMA_LEGACY_F32_e64;

    "fmin" G_FMINNUM_IEEE | G_FMINNUM(a, b) =>
        V32: V_MIN_F32_e64, V64: V_MIN_F64_e64, V16: V_MIN_F16_e64, V2X16: V_PK_MIN_F16;
    "fmax" G_FMAXNUM_IEEE | G_FMAXNUM(a, b) =>
        V32: V_MAX_F32_e64, V64: V_MAX_F64_e64, V16: V_MAX_F16_e64, V2X16: V_PK_MAX_F16;
    "fminimum" G_FMINIMUM(a, b) =>
        V32: V_MINIMUM_F32_e64, V64: V_MINIMUM_F64_e64, V16: V_MINIMUM_F16_t16_e64, V2X16: V_PK_MINIMUM_F16,
        V32: V_MINIMUM3_F32_e64(a, b, b), V2X16: V_PK_MINIMUM3_F16(a, b, b);
    "fmaximum" G_FMAXIMUM(a, b) =>
        V32: V_MAXIMUM_F32_e64, V64: V_MAXIMUM_F64_e64, V16: V_MAXIMUM_F16_t16_e64, V2X16: V_PK_MAXIMUM_F16,
        V32: V_MAXIMUM3_F32_e64(a, b, b), V2X16: V_PK_MAXIMUM3_F16(a, b, b);
    "fmed3" G_AMDGPU_FMED3 | FMED3(a, b, c) => V32: V_MED3_F32_e64, V16: V_MED3_F16_e64;
    "clamp" G_AMDGPU_CLAMP(a) =>
        V32: CLAMP(V_MAX_F32_e64(a, a)), V64: CLAMP(V_MAX_F64_e64(a, a)), V16: CLAMP(V_MAX_F16_e64(a, a)),
        V2X16: CLAMP(V_PK_MAX_F16(a, a));
    // Before gfx9 a maximum does not flush denormals. The constants are 1.0.
    "canonicalize-by-multiply" G_FCANONICALIZE(a) if Lacks(Gfx9), MayFlushDenormals =>
        V32: V_MUL_F32_e64(0x3f80_0000, a), V64: V_MUL_F64_e64(0x3ff0_0000_0000_0000, a), V16: V_MUL_F16_e64(0x3c00, a);
    "canonicalize" G_FCANONICALIZE(a) =>
        V32: V_MAX_F32_e64(a, a), V64: V_MAX_F64_e64(a, a), V16: V_MAX_F16_e64(a, a), V2X16: V_PK_MAX_F16(a, a);

    "fneg" G_FNEG(a) =>
        S16: S_XOR_B32(a, 0x8000), S32: S_XOR_B32(a, 0x8000_0000), S2X16: S_XOR_B32(a, 0x8000_8000),
        V16: V_XOR_B16_t16_e64(0x8000, a), V16: V_XOR_B32_e64(0x8000, a), V32: V_XOR_B32_e64(0x8000_0000, a),
        V2X16: V_XOR_B32_e64(0x8000_8000, a), PAIR: by(sign_of_pair);
    "fabs" G_FABS(a) =>
        S16: S_AND_B32(a, 0x7fff), S32: S_AND_B32(a, 0x7fff_ffff), S2X16: S_AND_B32(a, 0x7fff_7fff),
        V16: V_AND_B16_t16_e64(0x7fff, a), V16: V_AND_B32_e64(0x7fff, a), V32: V_AND_B32_e64(0x7fff_ffff, a),
        V2X16: V_AND_B32_e64(0x7fff_7fff, a), PAIR: by(sign_of_pair);

    "ceil" G_FCEIL(a) => V32: V_CEIL_F32_e64, V64: V_CEIL_F64_e64, V16: V_CEIL_F16_e64;
    "floor" G_FFLOOR(a) => V32: V_FLOOR_F32_e64, V64: V_FLOOR_F64_e64, V16: V_FLOOR_F16_e64;
    "round-to-zero" G_INTRINSIC_TRUNC(a) => V32: V_TRUNC_F32_e64, V64: V_TRUNC_F64_e64, V16: V_TRUNC_F16_e64;
    "round-to-even" G_INTRINSIC_ROUNDEVEN | G_FRINT | G_FNEARBYINT(a) =>
        V32: V_RNDNE_F32_e64, V64: V_RNDNE_F64_e64, V16: V_RNDNE_F16_e64;
    "fract" FRACT(a) => V32: V_FRACT_F32_e64, V64: V_FRACT_F64_e64, V16: V_FRACT_F16_e64;
    "ldexp" G_FLDEXP | G_STRICT_FLDEXP(a, b) => V32: V_LDEXP_F32_e64, V64: V_LDEXP_F64_e64, V16: V_LDEXP_F16_e64;
    "mantissa" FREXP_MANT(a) => V32: V_FREXP_MANT_F32_e64, V64: V_FREXP_MANT_F64_e64, V16: V_FREXP_MANT_F16_e64;
    "exponent" FREXP_EXP(a) =>
        V32 from B32: V_FREXP_EXP_I32_F32_e64, V32 from B64: V_FREXP_EXP_I32_F64_e64,
        V16 from B16: V_FREXP_EXP_I16_F16_e64;

    "rcp" RCP(a) => V32: V_RCP_F32_e64, V64: V_RCP_F64_e64, V16: V_RCP_F16_e64;
    "rcp-for-division" G_AMDGPU_RCP_IFLAG(a) => V32: V_RCP_IFLAG_F32_e64;
    "rsq" RSQ(a) => V32: V_RSQ_F32_e64, V64: V_RSQ_F64_e64, V16: V_RSQ_F16_e64;
    "sqrt" SQRT(a) => V32: V_SQRT_F32_e64, V64: V_SQRT_F64_e64, V16: V_SQRT_F16_e64;
    "log2" LOG(a) => V32: V_LOG_F32_e64, V16: V_LOG_F16_e64;
    "exp2" EXP2(a) => V32: V_EXP_F32_e64, V16: V_EXP_F16_e64;
    "sin" SIN(a) => V32: V_SIN_F32_e64, V16: V_SIN_F16_e64;
    "cos" COS(a) => V32: V_COS_F32_e64, V16: V_COS_F16_e64;
    // Only for halves is the bare instruction accurate enough.
    "half-sqrt" G_FSQRT | G_STRICT_FSQRT(a) => V16: V_SQRT_F16_e64;
    "half-log2" G_FLOG2(a) => V16: V_LOG_F16_e64;
    "half-exp2" G_FEXP2(a) => V16: V_EXP_F16_e64;
    "trig-preop" TRIG_PREOP(a, b) => V64: V_TRIG_PREOP_F64_e64;

    "div-scale-numerator" DIV_SCALE(a, b, c) if NonZero(c) =>
        V32: V_DIV_SCALE_F32_e64(a, b, a), V64: V_DIV_SCALE_F64_e64(a, b, a);
    "div-scale-denominator" DIV_SCALE(a, b) => V32: V_DIV_SCALE_F32_e64(b, b, a), V64: V_DIV_SCALE_F64_e64(b, b, a);
    "div-fmas" DIV_FMAS(a, b, c, d) => V32 | V64: by(div_fmas);
    "div-fixup" DIV_FIXUP(a, b, c) => V32: V_DIV_FIXUP_F32_e64, V64: V_DIV_FIXUP_F64_e64, V16: V_DIV_FIXUP_F16_e64;

    "cube-face" CUBEID(a, b, c) => V32: V_CUBEID_F32_e64;
    "cube-major-axis" CUBEMA(a, b, c) => V32: V_CUBEMA_F32_e64;
    "cube-s" CUBESC(a, b, c) => V32: V_CUBESC_F32_e64;
    "cube-t" CUBETC(a, b, c) => V32: V_CUBETC_F32_e64;

    "fpext" G_FPEXT(a) => V32 from B16: V_CVT_F32_F16_e64, V64 from B32: V_CVT_F64_F32_e64;
    "fptrunc" G_FPTRUNC(a) =>
        V16 from B32: V_CVT_F16_F32_e64, V32 from B64: V_CVT_F32_F64_e64, V2X16 from S2X32 | V2X32: by(fptrunc_pair);
    "fptosi" G_FPTOSI(a) =>
        V32 from B32: V_CVT_I32_F32_e64, V32 from B64: V_CVT_I32_F64_e64, V16 from B16: V_CVT_I16_F16_e64,
        V32 from B16: V_CVT_I32_F32_e64(V_CVT_F32_F16_e64(a));
    "fptoui" G_FPTOUI(a) =>
        V32 from B32: V_CVT_U32_F32_e64, V32 from B64: V_CVT_U32_F64_e64, V16 from B16: V_CVT_U16_F16_e64,
        V32 from B16: V_CVT_U32_F32_e64(V_CVT_F32_F16_e64(a));
    // An integer that a float has to round is infinite as a half, so two steps round only once.
    "sitofp" G_SITOFP(a) =>
        V32 from B32: V_CVT_F32_I32_e64, V64 from B32: V_CVT_F64_I32_e64, V16 from B16: V_CVT_F16_I16_e64,
        V16 from B32: V_CVT_F16_F32_e64(V_CVT_F32_I32_e64(a));
    "uitofp" G_UITOFP(a) =>
        V32 from B32: V_CVT_F32_U32_e64, V64 from B32: V_CVT_F64_U32_e64, V16 from B16: V_CVT_F16_U16_e64,
        V16 from B32: V_CVT_F16_F32_e64(V_CVT_F32_U32_e64(a));
    "byte-0-to-float" G_AMDGPU_CVT_F32_UBYTE0(a) => V32: V_CVT_F32_UBYTE0_e64;
    "byte-1-to-float" G_AMDGPU_CVT_F32_UBYTE1(a) => V32: V_CVT_F32_UBYTE1_e64;
    "byte-2-to-float" G_AMDGPU_CVT_F32_UBYTE2(a) => V32: V_CVT_F32_UBYTE2_e64;
    "byte-3-to-float" G_AMDGPU_CVT_F32_UBYTE3(a) => V32: V_CVT_F32_UBYTE3_e64;
};

/// The sign of a double, or those of two floats.
fn sign_of_pair(cx: &mut Cx, inst: Inst) -> Selected {
    let (result, mut input) = (cx.result(), cx.func.input(inst, 0));
    let (mut opcodes, mut mask) = ([S_AND_B32, V_AND_B32_e64], 0x7fff_ffff);
    if cx.func.opcode(inst) == G_FNEG {
        (opcodes, mask) = ([S_XOR_B32, V_XOR_B32_e64], 0x8000_0000);
        if let Some(abs) = cx.sole_def(input).filter(|&def| cx.func.opcode(def) == G_FABS) {
            (opcodes, input) = ([S_OR_B32, V_OR_B32_e64], cx.func.input(abs, 0));
        }
    }
    let opcode = opcodes[usize::from(cx.is(result, VECTOR))];
    let words = [0, 1].map(|index| {
        if index == 0 && !cx.func.ty(result).is_vector() {
            return cx.part(input, 0, 32);
        }
        let word = cx.word(input, index);
        cx.compute(opcode, &args![mask, word])
    });
    cx.sequence(result, &words);
    Some(())
}

fn div_fmas(cx: &mut Cx, _: Inst) -> Selected {
    let [first, second, addend, scales] = cx.bound_regs();
    cx.copy_to_phys(cx.vcc(), scales);
    let opcode = if cx.is(cx.result(), V32) { V_DIV_FMAS_F32_e64 } else { V_DIV_FMAS_F64_e64 };
    cx.select_as(opcode, &args![first, second, addend])
}

fn fptrunc_pair(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = cx.first_available(&[V_CVT_PK_F16_F32_e64])?;
    let lanes = [0, 1].map(|index| cx.word(cx.func.input(inst, 0), index));
    cx.select_as(opcode, &lanes)
}
