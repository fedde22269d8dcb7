//! The three combiners for AMD GPUs.

mod floats;
mod half_loads;
mod hooks;
mod medians;
mod packed;
mod scalar_bytes;
mod scalar_loads;
mod wide_sums;

use gmir_amdgpu::Subtarget;

use crate::{BatchRule, Phases, Table};

type Rule = crate::Rule<Subtarget>;
type Combine<'a> = crate::Combine<'a, Subtarget>;

/// Of the rules for one opcode, the first that applies wins.
const GROUPS: &[&[Rule]] = &[
    Rule::CANONICAL,
    Rule::ARITHMETIC,
    Rule::LOGIC,
    Rule::SHIFTS,
    Rule::CASTS,
    Rule::COMPARES,
    Rule::SELECTS,
    Rule::SIGNS,
    Rule::SHORT_LANES,
    Rule::DIVISION,
    Rule::HALVES,
    Rule::MULTIPLIES,
    Rule::MEMORY,
    Rule::EXTRACTS,
    Rule::FLOATS,
    floats::RULES,
    medians::RULES,
    half_loads::RULES,
    packed::RULES,
    scalar_bytes::RULES,
    wide_sums::RULES,
];

const BATCHES: &[BatchRule<Subtarget>] = &[BatchRule::THREAD_JUMPS, scalar_loads::MERGE];

const fn table(phase: Phases) -> Table<Subtarget> {
    Table::new(phase, GROUPS).with_batch(BATCHES)
}

crate::combiners! {
    for Subtarget:
    /// Finds the idioms that must be seen whole, such as wide multiplies and divisions by a constant.
    PreLegalizerCombiner = table(Phases::GENERIC);
    /// Cleans up after the legalizer, and forms bitfield extracts.
    PostLegalizerCombiner = table(Phases::LEGAL);
    /// Forms what depends on the unit: 24-bit multiplies, medians, 64-bit sums and wide scalar loads.
    BankCombiner = table(Phases::BANKED);
}
