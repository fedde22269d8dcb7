//! Float operations, and conversions between integers and floats.

mod divide;
mod exponential;
mod extremes;
mod mode;
mod oldest;
mod parts;
mod root;

use super::prelude::*;
use crate::lower::{convert, float};
use crate::rule::When;

const FLOATS: &[Ty] = &[S32, S64, S16];
/// No GPU computes with it, but its sign and its class are only bits.
const QUAD: Ty = Ty::scalar(128);
const FLOATS_AND_QUAD: &[Ty] = &[S32, S64, S16, QUAD];
const FLOAT: When<Subtarget> = Is(0, FLOATS);
const FROM_FLOAT: When<Subtarget> = Is(1, FLOATS);
const LEGAL_FLOAT: Rule = rule(&[FLOAT], Legal);
const PACKED_SINGLES: Rule = rule(&[Is(0, &[V2S32]), Has(Feature::PackedF32)], Legal);
const SINGLES_IN_PAIRS: Rule = rule(&[VectorOf(0, S32), Has(Feature::PackedF32)], FewerElements(2));
const HALF_AS_SINGLE: Rule = rule(&[Is(0, &[S16])], Widen(0, 32));
/// In a float, the sum of a product of halves could round twice.
const HALF_AS_DOUBLE: Rule = rule(&[Is(0, &[S16]), Lacks(Feature::Gfx8)], Widen(0, 64));
const RELAXED: Rule = otherwise(Lower(&float::RELAXED));
const ONLY_TO_NEAREST: Rule = rule(
    &[Test("a mode that may change", mode::may_round_otherwise)],
    Refuse("this operation can only round to nearest"),
);

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (
            &[G_FADD, G_FMUL, G_STRICT_FADD, G_STRICT_FMUL],
            &[NO_HALVES, LEGAL_FLOAT, PACKED, IN_PAIRS, PACKED_SINGLES, SINGLES_IN_PAIRS, SCALARIZE],
        ),
        (
            &[G_FMA, G_STRICT_FMA],
            &[HALF_AS_DOUBLE, LEGAL_FLOAT, PACKED, IN_PAIRS, PACKED_SINGLES, SINGLES_IN_PAIRS, SCALARIZE],
        ),
        (
            &[G_FSUB, G_STRICT_FSUB],
            &[
                NO_HALVES,
                rule(&[Is(0, &[S32, S16])], Legal),
                rule(&[Is(0, &[S64])], Lower(&float::SUBTRACT)),
                rule(&[VectorOf(0, S16), Has(Feature::Vop3p)], Lower(&float::SUBTRACT)),
                rule(&[VectorOf(0, S32), Has(Feature::PackedF32)], Lower(&float::SUBTRACT)),
                SCALARIZE,
            ],
        ),
        (
            &[G_FMAD],
            &[
                SCALARIZE,
                rule(&[Suits("a GPU with V_MAD for this type, and a mode that flushes denormals", has_mad)], Legal),
                otherwise(Lower(&float::MULTIPLY_ADD)),
            ],
        ),
        (&[G_FCANONICALIZE], &[NO_HALVES, LEGAL_FLOAT, PACKED, IN_PAIRS, SCALARIZE]),
        (
            &[G_FNEG, G_FABS],
            &[
                rule(&[Is(0, &[S32, S64, S16, V2S16])], Legal),
                rule(&[VectorOf(0, S16)], FewerElements(2)),
                SCALARIZE,
                rule(&[Is(0, &[QUAD])], Lower(&float::SIGN_IN_TOP_WORD)),
            ],
        ),
        (
            &[G_FCOPYSIGN],
            &[
                rule(&[Is(0, FLOATS_AND_QUAD), Is(1, FLOATS_AND_QUAD)], Lower(&float::COPY_SIGN)),
                rule(&[VectorOf(0, S16), VectorOf(1, S16)], Lower(&float::COPY_SIGN)),
                SCALARIZE,
            ],
        ),
        (
            &[G_FCMP],
            &[
                NOT_FROM_HALVES,
                rule(
                    &[Test("a predicate that is always true or always false", has_constant_predicate)],
                    Lower(&float::CONSTANT_COMPARE),
                ),
                rule(&[Is(0, &[S1]), FROM_FLOAT], Legal),
                SCALARIZE,
                rule(&[Above(0, 1)], Narrow(0, 1)),
            ],
        ),
        (
            &[G_IS_FPCLASS],
            &[
                rule(&[Pair(&[(S1, S16)]), Lacks(Feature::Gfx8)], Custom(&oldest::CLASS_OF_HALF)),
                rule(&[Is(0, &[S1]), FROM_FLOAT], Legal),
                SCALARIZE,
                rule(&[Pair(&[(S1, QUAD)])], Lower(&float::CLASS_OF_QUAD)),
            ],
        ),
        (&[G_FMINNUM_IEEE, G_FMAXNUM_IEEE], &[NO_HALVES, LEGAL_FLOAT, PACKED, IN_PAIRS, SCALARIZE]),
        (
            &[G_FMINNUM, G_FMAXNUM],
            &[
                NO_HALVES,
                rule(&[Test("IEEE mode", is_ieee)], Custom(&extremes::OF_NUMBERS)),
                LEGAL_FLOAT,
                PACKED,
                IN_PAIRS,
                SCALARIZE,
            ],
        ),
        (&[G_FMINIMUMNUM, G_FMAXIMUMNUM], &[otherwise(Custom(&extremes::OF_NUMBERS))]),
        (
            &[G_FMINIMUM, G_FMAXIMUM],
            &[
                NO_HALVES,
                rule(&[Is(0, &[S32, S64, S16, V2S16]), Has(Feature::Gfx12)], Legal),
                rule(&[VectorOf(0, S16), Has(Feature::Gfx12)], FewerElements(2)),
                rule(&[Is(0, &[S32]), Has(Feature::Minimum3F32)], Legal),
                rule(&[Is(0, &[V2S16]), Has(Feature::Minimum3PkF16)], Legal),
                rule(&[VectorOf(0, S16), Has(Feature::Minimum3PkF16)], FewerElements(2)),
                SCALARIZE,
                rule(&[FLOAT], Custom(&extremes::WITH_NANS)),
            ],
        ),
        (
            &[G_FCEIL, G_FFLOOR, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN],
            &[NO_HALVES, rule(&[Is(0, &[S64]), Lacks(Feature::Gfx7)], Custom(&oldest::ROUND)), LEGAL_FLOAT, SCALARIZE],
        ),
        (&[G_FRINT, G_FNEARBYINT], &[otherwise(Lower(&float::ROUND_TO_EVEN))]),
        (&[G_INTRINSIC_ROUND], &[SCALARIZE, rule(&[FLOAT], Lower(&float::ROUND_AWAY))]),
        (&[G_FMODF], &[SCALARIZE, rule(&[FLOAT], Lower(&float::SPLIT))]),
        (&[G_FFREXP], &[NO_HALVES, SCALARIZE, rule(&[FLOAT], Custom(&parts::SPLIT))]),
        (
            &[G_FLDEXP, G_STRICT_FLDEXP],
            &[
                NO_HALVES,
                rule(&[Pair(&[(S32, S32), (S64, S32), (S16, S16)])], Legal),
                SCALARIZE,
                rule(&[FLOAT], Custom(&parts::SCALE)),
            ],
        ),
        (
            &[G_FDIV],
            &[
                NO_HALVES,
                SCALARIZE,
                rule(&[FLOAT, Flag(InstFlags::AFN)], Custom(&divide::APPROXIMATE)),
                rule(&[Is(0, &[S16]), Flag(InstFlags::ARCP)], Custom(&divide::APPROXIMATE)),
                rule(&[Is(0, &[S16])], Custom(&divide::HALF)),
                rule(&[FLOAT], Custom(&divide::SCALED)),
            ],
        ),
        (&[G_FREM, G_STRICT_FREM], &[SCALARIZE, HALF_AS_SINGLE, rule(&[FLOAT], Lower(&float::REMAINDER))]),
        (
            &[G_FSQRT],
            &[
                NO_HALVES,
                rule(&[Is(0, &[S16])], Legal),
                SCALARIZE,
                rule(&[Is(0, &[S32])], Custom(&root::SINGLE)),
                rule(&[Is(0, &[S64])], Custom(&root::DOUBLE)),
            ],
        ),
        (&[G_STRICT_FDIV], &[ONLY_TO_NEAREST, RELAXED]),
        (&[G_STRICT_FSQRT], &[NO_HALVES, rule(&[Is(0, &[S16])], Legal), SCALARIZE, ONLY_TO_NEAREST, RELAXED]),
        (
            &[G_FLOG2],
            &[
                NO_HALVES,
                rule(&[Is(0, &[S16])], Legal),
                SCALARIZE,
                rule(&[Is(0, &[S32])], Custom(&exponential::LOG)),
                rule(&[Is(0, &[S64])], Custom(&exponential::DOUBLE_LOG)),
            ],
        ),
        (
            &[G_FLOG, G_FLOG10],
            &[
                NO_HALVES,
                SCALARIZE,
                rule(&[Is(0, &[S32, S16])], Custom(&exponential::LOG)),
                rule(&[Is(0, &[S64])], Custom(&exponential::DOUBLE_LOG)),
            ],
        ),
        (
            &[G_FEXP2],
            &[
                NO_HALVES,
                rule(&[Is(0, &[S16])], Legal),
                SCALARIZE,
                rule(&[Is(0, &[S32])], Custom(&exponential::EXP2)),
                rule(&[Is(0, &[S64])], Custom(&exponential::EXP)),
            ],
        ),
        (
            &[G_FEXP, G_FEXP10],
            &[
                NO_HALVES,
                SCALARIZE,
                rule(&[Is(0, &[S16])], Custom(&exponential::QUICK_EXP)),
                rule(&[Is(0, &[S32]), Flag(InstFlags::AFN)], Custom(&exponential::QUICK_EXP)),
                rule(&[FLOAT], Custom(&exponential::EXP)),
            ],
        ),
        (&[G_FPOW], &[SCALARIZE, HALF_AS_SINGLE, rule(&[Is(0, &[S32])], Custom(&exponential::POWER))]),
        (&[G_FPOWI], &[SCALARIZE, rule(&[FLOAT, Below(1, 65)], Lower(&float::INTEGER_POWER))]),
        (&[G_FSIN, G_FCOS], &[NO_HALVES, SCALARIZE, rule(&[Is(0, &[S32, S16])], Custom(&parts::TURNS))]),
        (&[G_FSINCOS], &[otherwise(Lower(&float::SINE_AND_COSINE))]),
        (
            &[G_FPEXT],
            &[
                rule(&[Pair(&[(S32, S16), (S64, S32)])], Legal),
                SCALARIZE,
                rule(&[Pair(&[(S64, S16)])], Lower(&convert::THROUGH_SINGLE)),
            ],
        ),
        (
            &[G_FPTRUNC],
            &[
                rule(&[Pair(&[(S16, S32), (S32, S64)])], Legal),
                rule(&[Pair(&[(V2S16, V2S32)]), Has(Feature::CvtPkF16F32)], Legal),
                rule(&[VectorOf(0, S16), VectorOf(1, S32), Has(Feature::CvtPkF16F32)], FewerElements(2)),
                SCALARIZE,
                rule(&[Pair(&[(S16, S64)]), Flag(InstFlags::AFN)], Lower(&convert::THROUGH_SINGLE)),
                rule(&[Pair(&[(S16, S64)])], Lower(&convert::DOUBLE_TO_HALF)),
            ],
        ),
        (&[G_INTRINSIC_FPTRUNC_ROUND], &[SCALARIZE, rule(&[FLOAT, FROM_FLOAT], Lower(&convert::DIRECTED))]),
        (
            &[G_SITOFP, G_UITOFP],
            &[
                NO_HALVES,
                rule(&[Pair(&[(S32, S32), (S64, S32), (S16, S16), (S16, S32)])], Legal),
                SCALARIZE,
                rule(&[FLOAT, Is(1, &[S1])], Lower(&convert::FROM_BOOLEAN)),
                rule(&[FLOAT, Ragged(1, WORD)], Lower(&convert::FROM_WHOLE_WORDS)),
                rule(&[Is(0, &[S16])], Lower(&convert::THROUGH_SINGLE)),
                rule(&[Pair(&[(S64, S64)])], Lower(&convert::TWO_WORDS_TO_DOUBLE)),
                rule(&[FLOAT, Above(1, WORD)], Lower(&convert::FROM_WIDE)),
            ],
        ),
        (
            &[G_FPTOSI, G_FPTOUI],
            &[
                NOT_FROM_HALVES,
                rule(&[Pair(&[(S32, S32), (S32, S64), (S32, S16), (S16, S16)])], Legal),
                SCALARIZE,
                rule(&[FROM_FLOAT, Below(0, WORD)], Lower(&convert::TO_ONE_WORD)),
                rule(&[Is(1, &[S16]), Above(0, WORD)], Lower(&convert::TO_ONE_WORD)),
                rule(&[FROM_FLOAT, Above(0, WORD)], Lower(&convert::TO_WIDE)),
            ],
        ),
        (&[G_FPTOSI_SAT, G_FPTOUI_SAT], &[SCALARIZE, rule(&[FROM_FLOAT], Lower(&convert::SATURATING))]),
        (&[G_LROUND, G_LLROUND, G_INTRINSIC_LRINT, G_INTRINSIC_LLRINT], &[otherwise(Lower(&convert::ROUNDED))]),
        (&[G_GET_FPENV], &[rule(&[Is(0, &[S64])], Custom(&mode::READ))]),
        (&[G_SET_FPENV], &[rule(&[Is(0, &[S64])], Custom(&mode::WRITE))]),
        (&[G_GET_ROUNDING], &[rule(&[Is(0, &[S32])], Custom(&mode::READ_ROUNDING))]),
        (&[G_SET_ROUNDING], &[rule(&[Is(0, &[S32])], Custom(&mode::WRITE_ROUNDING))]),
        (&[G_GET_FPMODE], &[rule(&[Is(0, &[S32])], Custom(&mode::READ_MODE))]),
        (&[G_SET_FPMODE], &[rule(&[Is(0, &[S32])], Custom(&mode::WRITE_MODE))]),
    ],
    intrinsics: &[
        (&[intrinsic::FDIV_FAST], &[rule(&[Is(0, &[S32])], Custom(&divide::FAST))]),
        (&[intrinsic::RSQ_CLAMP], &[rule(&[FLOAT], Custom(&root::CLAMPED_RECIPROCAL))]),
    ],
    ..Chapter::EMPTY
};

fn is_ieee(gpu: &Subtarget, _: &Function, _: Inst) -> bool {
    gpu.minds_signaling_nans()
}

/// `V_MAD` flushes denormals whatever the mode says.
fn has_mad(gpu: &Subtarget, ty: Ty) -> bool {
    let exists = if ty == S16 {
        gpu.has(Feature::Gfx8) && !gpu.has(Feature::Gfx10)
    } else {
        ty == S32 && gpu.has(Feature::MadMacF32)
    };
    exists && gpu.mode.denormals(ty.bits()).are_flushed()
}

fn has_constant_predicate(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    matches!(func.inputs(inst)[0], Operand::FloatPredicate(FloatPredicate::False | FloatPredicate::True))
}
