//! What only makes, carries, chooses or rearranges bits.

use super::prelude::*;
use crate::lower::{artifact, integer, vector};

const WORDS_AND_PAIRS: &[Ty] = &[S32, S64, S16, V2S16, V4S16, V2S32];

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (&[COPY], &[otherwise(Lower(&artifact::COPY))]),
        (
            &[G_CONSTANT],
            &[
                rule(&[Is(0, &[S32, S64, S16, S1])], Legal),
                rule(&[Pointer(0), Within(0, 64)], Legal),
                otherwise(Lower(&artifact::CONSTANT)),
            ],
        ),
        (&[G_FCONSTANT], &[rule(&[Is(0, &[S32, S64, S16])], Legal)]),
        (&[G_IMPLICIT_DEF], &[rule(&[Held(0)], Legal), otherwise(Lower(&artifact::CONSTANT))]),
        (
            &[G_ASSERT_ZEXT, G_ASSERT_SEXT, G_ASSERT_ALIGN],
            &[rule(&[Held(0), Within(0, 64)], Legal), otherwise(Lower(&artifact::FORWARD))],
        ),
        (&[G_PHI, G_FREEZE, G_CONSTANT_FOLD_BARRIER], CARRIED),
        (
            &[G_SELECT],
            &[
                rule(&[Pair(&[(S32, S1)])], Legal),
                rule(&[Vector(1)], FewerElements(1)),
                rule(&[Above(1, 1)], Narrow(1, 1)),
                rule(&[Is(0, WORDS_AND_PAIRS)], Legal),
                rule(&[Is(0, &[S1])], Lower(&integer::BOOLEAN)),
                rule(&[Pointer(0), Within(0, 64)], Legal),
                rule(&[Pointer(0)], Bitcast(0)),
                rule(&[VectorOf(0, S16)], FewerElements(2)),
                rule(&[VectorOf(0, Ty::S8)], Bitcast(0)),
                SCALARIZE,
                rule(&[Below(0, 32)], Widen(0, 32)),
                otherwise(Narrow(0, 32)),
            ],
        ),
        (&[G_TRUNC], &[SCALARIZE, otherwise(Lower(&artifact::TRUNC))]),
        (&[G_ZEXT, G_SEXT, G_ANYEXT], &[SCALARIZE, otherwise(Lower(&artifact::EXTEND))]),
        (&[G_INTTOPTR, G_PTRTOINT], &[SCALARIZE, otherwise(Lower(&artifact::POINTER_CAST))]),
        (&[G_BITCAST], &[otherwise(Lower(&artifact::BITCAST))]),
        (&[G_UNMERGE_VALUES], &[otherwise(Lower(&artifact::UNMERGE))]),
        (&[G_MERGE_VALUES, G_CONCAT_VECTORS], &[otherwise(Lower(&artifact::MERGE))]),
        (
            &[G_BUILD_VECTOR],
            &[
                rule(&[Is(0, &[V2S16]), Lacks(Feature::Gfx9)], Defer(&artifact::PACK)),
                otherwise(Lower(&artifact::MERGE)),
            ],
        ),
        (&[G_BUILD_VECTOR_TRUNC, G_SPLAT_VECTOR], &[otherwise(Lower(&vector::BUILD))]),
        (&[G_EXTRACT, G_EXTRACT_SUBVECTOR], &[otherwise(Lower(&artifact::EXTRACT))]),
        (&[G_INSERT, G_INSERT_SUBVECTOR], &[otherwise(Lower(&artifact::INSERT))]),
        (
            &[G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT],
            &[
                rule(&[LastIsConstant], Lower(&vector::CONSTANT_INDEX)),
                rule(&[Below(2, 32)], Widen(2, 32)),
                rule(&[Above(2, 32)], Narrow(2, 32)),
                rule(&[Test("a long vector of words that registers hold", is_indexed_in_registers)], Legal),
                rule(
                    &[Test("such a vector but for its length", is_indexed_if_longer)],
                    Lower(&vector::INDEX_IN_LONGER),
                ),
                rule(&[Test("lanes of 8 or 16 bits", has_bytes_or_halves)], Lower(&vector::INDEX_BY_SHIFT)),
                otherwise(Lower(&vector::INDEX_BY_SELECTS)),
            ],
        ),
        (
            &[G_SHUFFLE_VECTOR],
            &[rule(&[VectorOf(0, Ty::S8)], Lower(&lower::bytes::SHUFFLE)), otherwise(Lower(&vector::SHUFFLE))],
        ),
        (&[G_VECTOR_COMPRESS], &[otherwise(Lower(&vector::COMPRESS))]),
        (&[G_VECREDUCE_SEQ_FADD, G_VECREDUCE_SEQ_FMUL], &[otherwise(Lower(&vector::REDUCE_IN_ORDER))]),
        (
            &[
                G_VECREDUCE_FADD,
                G_VECREDUCE_FMUL,
                G_VECREDUCE_FMAX,
                G_VECREDUCE_FMIN,
                G_VECREDUCE_FMAXIMUM,
                G_VECREDUCE_FMINIMUM,
                G_VECREDUCE_ADD,
                G_VECREDUCE_MUL,
                G_VECREDUCE_AND,
                G_VECREDUCE_OR,
                G_VECREDUCE_XOR,
                G_VECREDUCE_SMAX,
                G_VECREDUCE_SMIN,
                G_VECREDUCE_UMAX,
                G_VECREDUCE_UMIN,
            ],
            &[otherwise(Lower(&vector::REDUCE))],
        ),
    ],
    ..Chapter::EMPTY
};

/// For what hands a value on unchanged.
const CARRIED: &[Rule] = &[
    rule(&[Is(0, &[S32, S1, S16, S64])], Legal),
    rule(&[Pointer(0)], Legal),
    rule(&[Vector(0), Held(0)], Legal),
    rule(&[VectorOf(0, S16)], FewerElements(2)),
    rule(&[VectorOf(0, Ty::S8)], Bitcast(0)),
    SCALARIZE,
    rule(&[Below(0, 32)], Widen(0, 32)),
    otherwise(Narrow(0, 32)),
];

/// The vector is the first input.
fn vector_ty(func: &Function, inst: Inst) -> Ty {
    func.ty(func.input(inst, 0))
}

/// Whether the registers of the vector can be indexed, and that may beat a compare and selects for each lane.
fn is_indexed_in_registers(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    is_worth_indexing(vector_ty(func, inst))
}

fn is_indexed_if_longer(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    let ty = vector_ty(func, inst);
    let is_held = <Subtarget as crate::Machine>::holds(ty);
    !is_held && ty.lanes() <= 32 && is_worth_indexing(ty.with_lanes(ty.lanes().next_power_of_two()))
}

fn is_worth_indexing(ty: Ty) -> bool {
    const MOST_SELECTS_AND_COMPARES: u32 = 16;
    <Subtarget as crate::Machine>::holds(ty)
        && ty.element_bits() >= WORD
        && ty.lanes() + ty.bits() / WORD > MOST_SELECTS_AND_COMPARES
}

fn has_bytes_or_halves(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    matches!(vector_ty(func, inst).element_bits(), 8 | 16)
}
