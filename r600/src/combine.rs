//! The combiners. All their rules are shared ones; the 24-bit multiplies come through two hooks.

use gmir::{Builder, Function, Inst, Opcode, Reg, Ty, bits};
use gmir_combiner::{CombineTarget, Phases, Table, combiners};

use crate::Gpu;
use crate::isa::op::{self, *};

type Rule = gmir_combiner::Rule<Gpu>;

const GROUPS: &[&[Rule]] = &[
    Rule::CANONICAL,
    Rule::ARITHMETIC,
    Rule::LOGIC,
    Rule::SHIFTS,
    Rule::CASTS,
    Rule::COMPARES,
    Rule::SELECTS,
    Rule::DIVISION,
    Rule::HALVES,
    Rule::MULTIPLIES,
    Rule::EXTRACTS,
    Rule::FLOATS,
];

combiners! {
    for Gpu:
    /// Finds the idioms that must be seen whole, such as a 64-bit product of small factors.
    PreLegalizerCombiner = Table::new(Phases::GENERIC, GROUPS);
    /// Cleans up after the legalizer, and forms bitfield extracts.
    PostLegalizerCombiner = Table::new(Phases::LEGAL, GROUPS);
    /// Forms the 24-bit multiplies.
    BankCombiner = Table::new(Phases::BANKED, GROUPS);
}

fn mul24(signed: bool, high: bool) -> Opcode {
    match (signed, high) {
        (false, false) => G_R600_MUL_U24,
        (false, true) => G_R600_MULHI_U24,
        (true, false) => G_R600_MUL_I24,
        (true, true) => G_R600_MULHI_I24,
    }
}

impl CombineTarget for Gpu {
    /// Denormals are always flushed, so `MULADD_IEEE` gives what its two parts do.
    fn multiply_add(&self, ty: Ty, _may_contract: bool) -> Option<Opcode> {
        (ty == Ty::S32).then_some(G_FMAD)
    }

    /// A full multiply takes the one transcendental slot of a bundle, or on Cayman all four slots.
    fn prefers_mul24(&self, _: &Function, _: Reg, signed: bool, high: bool) -> bool {
        op::exists_on(mul24(signed, high), *self)
    }

    fn build_mul24(&self, builder: &mut Builder<'_>, [a, b]: [Reg; 2], signed: bool, high: bool) -> Reg {
        builder.binary(mul24(signed, high), a, b)
    }

    fn demanded_by(&self, func: &Function, inst: Inst) -> u64 {
        match func.opcode(inst) {
            G_R600_MUL_U24 | G_R600_MULHI_U24 | G_R600_MUL_I24 | G_R600_MULHI_I24 => bits::mask(24),
            _ => u64::MAX,
        }
    }
}
