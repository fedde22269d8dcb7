//! The three combiners for AMD GPUs.

mod floats;
mod hooks;
mod medians;
mod packed;
mod scalar_loads;
mod wide_sums;

use gmir::pass::RuleInfo;
use gmir::{Function, Pass, PassContext, Result};
use gmir_amdgpu::Subtarget;

use crate::{BatchRule, Engine, Phases, Table};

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
    Rule::DIVISION,
    Rule::HALVES,
    Rule::MULTIPLIES,
    Rule::MEMORY,
    Rule::EXTRACTS,
    Rule::FLOATS,
    floats::RULES,
    medians::RULES,
    packed::RULES,
    wide_sums::RULES,
];

const BATCHES: &[BatchRule<Subtarget>] = &[BatchRule::THREAD_JUMPS, scalar_loads::MERGE];

macro_rules! combiners {
    ($($(#[$doc:meta])* $pass:ident $name:literal $phase:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Default)]
        pub struct $pass(Engine);

        const _: () = {
            static TABLE: Table<Subtarget> = Table::new(Phases::$phase, GROUPS).with_batch(BATCHES);

            impl Pass<Subtarget> for $pass {
                fn name(&self) -> &'static str {
                    $name
                }

                fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
                    self.0.run(&TABLE, func, context);
                    Ok(())
                }

                fn rules(&self) -> Vec<RuleInfo> {
                    TABLE.list()
                }
            }
        };
    )*};
}

combiners! {
    /// Finds the idioms that must be seen whole, such as wide multiplies and divisions by a constant.
    PreLegalizerCombiner "amdgpu-prelegalizer-combiner" GENERIC;
    /// Cleans up after the legalizer, and forms bitfield extracts.
    PostLegalizerCombiner "amdgpu-postlegalizer-combiner" LEGAL;
    /// Forms what only the vector unit has: 24-bit multiplies, medians and clamps.
    BankCombiner "amdgpu-regbank-combiner" BANKED;
}
