//! Integer operations.
//!
//! A width that the GPU lacks goes to whole words and not to 16 bits, because the scalar unit has only words.

use super::divide;
use super::prelude::*;
use crate::lower::{integer, multiply, shift};

const ONE_WORD: Rule = rule(&[Is(0, &[S32])], Legal);
const HALF: Rule = rule(&[Is(0, &[S16]), Has(Feature::Gfx8)], Legal);
const BOOLEAN: Rule = rule(&[Is(0, &[S1])], Lower(&integer::BOOLEAN));
const WHOLE_WORDS: Rule = rule(&[Ragged(0, 32)], Widen(0, 32));
const WORD_BY_WORD: Rule = otherwise(Narrow(0, 32));
/// Type 1 is an amount or a count's source.
const RAISE_SECOND: Rule = rule(&[Below(1, 32)], Widen(1, 32));
const LOWER_SECOND: Rule = rule(&[Above(1, 32)], Narrow(1, 32));

const WORD_FROM_WORD_OR_PAIR: Rule = rule(&[Pair(&[(S32, S32), (S32, S64)])], Legal);
const RAISE_COUNT: Rule = rule(&[Below(0, 32)], Widen(0, 32));
const LOWER_COUNT: Rule = rule(&[Above(0, 32)], Narrow(0, 32));
const WIDE_FLAG: Rule = rule(&[Above(1, 1)], Narrow(1, 1));
const PACKED_FUNNEL: Rule = rule(&[Pair(&[(V2S16, V2S16)]), Has(Feature::Vop3p)], Lower(&shift::FUNNEL));
const SHIFT_IN_PAIRS: Rule = rule(&[VectorOf(0, S16), VectorOf(1, S16), Has(Feature::Vop3p)], FewerElements(2));

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (&[G_ADD, G_SUB], &[ONE_WORD, HALF, PACKED, IN_PAIRS, SCALARIZE, BOOLEAN, WHOLE_WORDS, WORD_BY_WORD]),
        (&[G_MUL], &[ONE_WORD, HALF, PACKED, IN_PAIRS, SCALARIZE, BOOLEAN, WHOLE_WORDS, otherwise(Custom(&MULTIPLY))]),
        (&[G_UMULH, G_SMULH], &[rule(&[Is(0, &[S32])], Legal), SCALARIZE, otherwise(Lower(&multiply::HIGH))]),
        (&[G_UMULO, G_SMULO], &[SCALARIZE, WIDE_FLAG, otherwise(Lower(&multiply::OVERFLOW))]),
        (
            &[G_SMULFIX, G_UMULFIX, G_SMULFIXSAT, G_UMULFIXSAT, G_SDIVFIX, G_UDIVFIX, G_SDIVFIXSAT, G_UDIVFIXSAT],
            &[SCALARIZE, otherwise(Lower(&multiply::FIXED_POINT))],
        ),
        (
            &[G_UDIV, G_UREM, G_UDIVREM],
            &[
                SCALARIZE,
                WHOLE_WORDS,
                rule(&[Is(0, &[S32, S64])], Custom(&divide::UNSIGNED)),
                otherwise(Lower(&lower::divide::BIT_BY_BIT)),
            ],
        ),
        (
            &[G_SDIV, G_SREM, G_SDIVREM],
            &[
                SCALARIZE,
                WHOLE_WORDS,
                rule(&[Is(0, &[S32])], Custom(&divide::SIGNED)),
                otherwise(Lower(&lower::divide::SIGNED)),
            ],
        ),
        (
            &[G_AND, G_OR, G_XOR],
            &[
                rule(&[Is(0, &[S32, S1, S64, S16, V2S16])], Legal),
                rule(&[VectorOf(0, S16)], FewerElements(2)),
                rule(&[VectorOf(0, Ty::S8), Test("an input that is packed already", has_packed_input)], Bitcast(0)),
                SCALARIZE,
                rule(&[Below(0, 32)], Widen(0, 32)),
                WORD_BY_WORD,
            ],
        ),
        (
            &[G_SHL, G_LSHR, G_ASHR],
            &[
                rule(&[Pair(&[(S32, S32)])], Legal),
                NO_HALVES,
                rule(&[Pair(&[(S16, S16)])], Legal),
                rule(&[Pair(&[(V2S16, V2S16)]), Has(Feature::Vop3p)], Legal),
                SHIFT_IN_PAIRS,
                SCALARIZE,
                rule(&[Is(0, &[S16]), Below(1, 16)], Widen(1, 16)),
                rule(&[Is(0, &[S16])], Narrow(1, 16)),
                RAISE_SECOND,
                LOWER_SECOND,
                WHOLE_WORDS,
                rule(&[Is(0, &[S64]), Pays("an amount that is no constant of 32 or more", may_keep_both_words)], Legal),
                WORD_BY_WORD,
            ],
        ),
        (
            &[G_FSHR],
            &[
                rule(&[Pair(&[(S32, S32)])], Legal),
                rule(&[Is(0, &[S32])], Lower(&shift::FUNNEL_RIGHT)),
                PACKED_FUNNEL,
                SHIFT_IN_PAIRS,
                SCALARIZE,
                otherwise(Lower(&shift::FUNNEL)),
            ],
        ),
        (
            &[G_FSHL, G_ROTL, G_ROTR],
            &[
                rule(&[Is(0, &[S32])], Lower(&shift::FUNNEL_RIGHT)),
                PACKED_FUNNEL,
                SHIFT_IN_PAIRS,
                SCALARIZE,
                otherwise(Lower(&shift::FUNNEL)),
            ],
        ),
        (
            &[G_UBFX, G_SBFX],
            &[
                rule(&[Pair(&[(S32, S32), (S64, S32)])], Legal),
                SCALARIZE,
                RAISE_SECOND,
                LOWER_SECOND,
                WHOLE_WORDS,
                otherwise(Lower(&shift::BITFIELD)),
            ],
        ),
        (
            &[G_SEXT_INREG],
            &[
                rule(&[Is(0, &[S32])], Legal),
                rule(&[VectorOf(0, S16), Has(Feature::Vop3p)], Lower(&shift::SEXT_IN_REG)),
                SCALARIZE,
                WHOLE_WORDS,
                WORD_BY_WORD,
            ],
        ),
        (
            &[G_ICMP],
            &[
                NOT_FROM_HALVES,
                rule(&[Pair(&[(S1, S32), (S1, S64), (S1, S16)])], Legal),
                SCALARIZE,
                rule(&[Above(0, 1)], Narrow(0, 1)),
                rule(&[Pointer(1), Within(1, 64)], Legal),
                rule(&[Pointer(1)], Bitcast(1)),
                rule(&[Is(1, &[S1])], Lower(&integer::BOOLEAN)),
                rule(&[Ragged(1, 32)], Widen(1, 32)),
                otherwise(Narrow(1, 32)),
            ],
        ),
        (&[G_SCMP, G_UCMP], &[SCALARIZE, otherwise(Lower(&integer::THREE_WAY))]),
        (
            &[G_SMIN, G_SMAX, G_UMIN, G_UMAX],
            &[ONE_WORD, HALF, PACKED, IN_PAIRS, SCALARIZE, BOOLEAN, WHOLE_WORDS, otherwise(Lower(&integer::MIN_MAX))],
        ),
        (
            &[G_ABS],
            &[
                ONE_WORD,
                HALF,
                rule(&[VectorOf(0, S16), Has(Feature::Vop3p)], Lower(&integer::ABS_BY_MAX)),
                SCALARIZE,
                WHOLE_WORDS,
                otherwise(Lower(&integer::ABS)),
            ],
        ),
        (&[G_ABDS, G_ABDU], &[otherwise(Lower(&integer::DISTANCE))]),
        (&[G_UAVGFLOOR, G_UAVGCEIL, G_SAVGFLOOR, G_SAVGCEIL], &[otherwise(Lower(&integer::AVERAGE))]),
        (
            &[G_UADDO, G_USUBO, G_UADDE, G_USUBE],
            &[
                rule(&[Pair(&[(S32, S1)])], Legal),
                SCALARIZE,
                WIDE_FLAG,
                rule(&[Ragged(0, 32)], Lower(&integer::CARRY)),
                WORD_BY_WORD,
            ],
        ),
        (&[G_SADDO, G_SSUBO, G_SADDE, G_SSUBE], &[SCALARIZE, WIDE_FLAG, otherwise(Lower(&integer::OVERFLOW))]),
        (
            &[G_UADDSAT, G_USUBSAT],
            &[
                rule(&[Is(0, &[S32, S16]), Has(Feature::Gfx8)], Legal),
                PACKED,
                IN_PAIRS,
                SCALARIZE,
                WHOLE_WORDS,
                otherwise(Lower(&integer::SATURATE)),
            ],
        ),
        (
            &[G_SADDSAT, G_SSUBSAT],
            &[
                rule(&[Is(0, &[S32, S16]), Has(Feature::AddNoCarry)], Legal),
                PACKED,
                IN_PAIRS,
                SCALARIZE,
                WHOLE_WORDS,
                otherwise(Lower(&integer::SATURATE)),
            ],
        ),
        (&[G_USHLSAT, G_SSHLSAT], &[SCALARIZE, otherwise(Lower(&integer::SATURATE_SHIFT))]),
        (&[G_TRUNC_SSAT_S, G_TRUNC_SSAT_U, G_TRUNC_USAT_U], &[otherwise(Lower(&integer::SATURATE_TRUNC))]),
        (
            &[G_CTPOP, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF],
            &[
                WORD_FROM_WORD_OR_PAIR,
                SCALARIZE,
                RAISE_COUNT,
                LOWER_COUNT,
                rule(&[Ragged(1, 32)], Widen(1, 32)),
                otherwise(Narrow(1, 32)),
            ],
        ),
        (
            &[G_CTLZ, G_CTTZ],
            &[
                rule(&[Pair(&[(S32, S32), (S32, S64)])], Custom(&COUNT_ZEROS)),
                SCALARIZE,
                RAISE_COUNT,
                LOWER_COUNT,
                rule(&[Ragged(1, 32)], Widen(1, 32)),
                otherwise(Narrow(1, 32)),
            ],
        ),
        (
            &[G_BSWAP],
            &[
                rule(&[Is(0, &[S32, S16, V2S16])], Legal),
                rule(&[VectorOf(0, S16)], FewerElements(2)),
                SCALARIZE,
                otherwise(Lower(&lower::bytes::SWAP)),
            ],
        ),
        (&[G_BITREVERSE], &[rule(&[Is(0, &[S32, S64])], Legal), SCALARIZE, WHOLE_WORDS, WORD_BY_WORD]),
    ],
    ..Chapter::EMPTY
};

/// Lanes that were computed one by one are not packed for the sake of one operation.
fn has_packed_input(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    func.used_regs(inst).any(|input| func.def_with(input, G_BUILD_VECTOR).is_none())
}

/// A shift of two words by a word or more is a shift of one.
fn may_keep_both_words(_: &Subtarget, func: &Function, shift: Inst) -> bool {
    func.unsigned_constant(func.input(shift, 1)).is_none_or(|amount| amount < WORD.into())
}

const MULTIPLY: GpuLowering =
    custom("multiply-in-words", "sums the products of words with 64-bit multiply-adds", |cx, _| {
        let factors: [Reg; 2] = cx.args();
        let known = factors.map(|factor| cx.known(factor));
        let fits_signed = known.iter().all(|known| known.signed_width() <= WORD);
        if cx.result_ty() == S64 && fits_signed && known.iter().any(|known| known.unsigned_width() > WORD) {
            let [a, b] = factors.map(|factor| cx.field(factor, 0, S32));
            let zero = cx.constant(S64, 0);
            return value(cx.emit_many(G_AMDGPU_MAD_I64_I32, [S64, S1], &operands![a, b, zero])[0]);
        }
        multiply::in_words(cx, |cx, [a, b], addend| {
            let is_zero = addend.iter().all(|&word| cx.func.constant(word) == Some(0));
            let addend = if is_zero { cx.constant(S64, 0) } else { cx.merge(S64, &addend) };
            let [sum, carry] = cx.emit_many(G_AMDGPU_MAD_U64_U32, [S64, S1], &operands![a, b, addend]);
            (cx.word_pair(sum), carry)
        })
    });

const COUNT_ZEROS: GpuLowering =
    custom("count-zeros", "finds the first one, and gives the width if there is none", |cx, _| {
        let ([source], leading) = (cx.args(), cx.opcode == G_CTLZ);
        let position = cx.emit(if leading { G_AMDGPU_FFBH_U32 } else { G_AMDGPU_FFBL_B32 }, S32, &operands![source]);
        if cx.known(source).ones != 0 {
            return value(position);
        }
        let width = cx.width(source);
        value(cx.binary_imm(G_UMIN, position, width.into()))
    });
