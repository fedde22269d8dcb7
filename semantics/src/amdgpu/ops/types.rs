//! The types of a formula's sources and result, where they are not simply those of its computation.

use gmir_amdgpu::meaning::Formula::{Float, Integer};
use gmir_amdgpu::meaning::{Computation, FloatFormula as F, IntegerFormula as I, Kind, Number};

/// The type in which source `index` is read.
pub(super) fn source_type(computation: &Computation, index: usize) -> Number {
    let Computation { formula, result, source, .. } = *computation;
    match (formula, index) {
        (Float(F::MixedMulAdd { .. }), _) => Number::SINGLE,
        (Integer(I::Dot { .. }) | Float(F::Dot), 0 | 1) => Number::WORD,
        (Integer(I::Dot { .. } | I::MulAdd) | Float(F::Dot), 2) => result,
        (Integer(I::SumOfDifferences { .. } | I::Average | I::ShiftAndPack), _) => Number::WORD,
        (Integer(I::QuadSumOfDifferences { .. }), _) => Number::unsigned([64, 32, 4 * result.bits][index]),
        (Integer(I::Pack(..) | I::SaturateHalves), _) => Number::WORD,
        (Float(F::Ldexp), 1) => Number { kind: Kind::Signed, bits: source.bits.min(32) },
        (Float(F::Class), 1) => Number::unsigned(16),
        (Float(F::TrigPreop | F::InsertByte), 1..) => Number::WORD,
        (Integer(I::PackedBitField), 1) => Number::WORD,
        _ => source,
    }
}

pub(super) fn gives_only_flag(computation: &Computation) -> bool {
    matches!(computation.formula, Integer(I::Compare(_)) | Float(F::Compare(_) | F::Class))
}

/// Whether the result is 16 bits.
pub(super) fn gives_half(computation: &Computation) -> bool {
    match computation.formula {
        Integer(I::ShiftAndPack | I::SaturateHalves) => true,
        Integer(I::SaturateAndPack | I::QuadSumOfDifferences { .. } | I::SumOfDifferences { .. }) => false,
        Float(F::ConvertPair { .. } | F::NormalizePair) => false,
        _ => computation.result.bits == 16,
    }
}
