//! What a comparison has found.

use std::fmt::Write;

use gmir::describe;

use super::effects::{Mismatch, Place};
use super::inputs::Trial;
use super::run::{Filled, Run};
use super::{Difference, Pair};
use crate::machine::lanes;
use crate::{Value, Word};

/// How many loads a difference lists.
const SHOWN_LOADS: usize = 12;

/// The outcome of comparing two functions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Whether they agree.
    pub verdict: Verdict,
    /// The number of runs on which the first side was defined.
    pub trials: u64,
    /// How many of those forced both sides through a branch, because no input was found that leads to an effect.
    pub forced_trials: u64,
    /// The number of defined values that those runs have compared.
    pub values: u64,
    /// How many instructions of the first side the runs without force have executed.
    pub reached: usize,
    /// How many it has, not counting phis and debug instructions.
    pub instructions: usize,
}

/// Whether two functions compute the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// On every input that was tried.
    Agree,
    /// With lines that show the inputs, the lane and both values.
    Differ(String),
    /// Nothing could be compared, for this reason.
    Unknown(String),
}

pub(super) fn explain(pair: &Pair<'_>, trial: &Trial, first: &Run, filled: &Filled, difference: &Difference) -> String {
    let some_lane = trial.dispatch.lanes.trailing_zeros();
    let (mut text, lane) = match difference {
        Difference::Stops(fault) => (format!("only the second side stops: {fault}\n"), None),
        Difference::GoesOn(trap) => (format!("only the first side stops: {trap}\n"), None),
        Difference::Values(mismatches) => {
            let (mut text, lane) = explain_mismatch(pair, first, &mismatches[0]);
            if mismatches.len() > 1 {
                _ = writeln!(text, "{} values differ in all", mismatches.len());
            }
            (text, lane)
        }
    };
    let (func, lane) = (pair.before.function(), lane.unwrap_or(some_lane));
    let crate::machine::Dispatch { group: [x, y, z], skipped_groups, skipped_waves, lanes: active, .. } =
        trial.dispatch;
    let active = active & gmir::bits::mask(pair.before.wave_size());
    _ = writeln!(
        text,
        "inputs of lane {lane}, in wave {skipped_waves} of group {skipped_groups} of {x}x{y}x{z}, with lanes {active:#x} active:"
    );
    for (phys, words) in
        first.inputs.iter().filter(|input| input.0.is_none_or(|own| own == lane)).map(|input| (input.1, &input.2))
    {
        let digits = String::from_iter(words.iter().rev().map(|word| format!("{word:08x}")));
        _ = writeln!(text, "  {} = 0x{digits}", func.isa.phys_reg_name(phys));
    }
    // A load that several lanes share was noted for the first of them.
    let is_relevant = |inst, own| {
        own == lane
            || own == some_lane
                && lanes(active)
                    .all(|other| other == own || !filled.loads.iter().any(|load| (load.0, load.1) == (inst, other)))
    };
    let mut loads = filled.loads.iter().filter(|&&(inst, own, ..)| is_relevant(inst, own));
    for &(_, _, address, bytes) in loads.by_ref().take(SHOWN_LOADS) {
        let words = (0..bytes)
            .step_by(4)
            .map(|done| filled.memory.read(address.plus(done), (bytes - done).min(4) as u32).to_string());
        _ = writeln!(text, "  at {address}: {}", Vec::from_iter(words).join(" "));
    }
    if loads.next().is_some() {
        text += "  and more loads\n";
    }
    text
}

/// The text, and the lane if it is known.
fn explain_mismatch(pair: &Pair<'_>, first: &Run, mismatch: &Mismatch) -> (String, Option<u32>) {
    let Mismatch { place, mut expected, mut found, stray, mut inst, .. } = *mismatch;
    let func = pair.before.function();
    let from_bit = |offset| if offset == 0 { String::new() } else { format!(" from bit {offset}") };
    let (what, lane) = match place {
        Place::Events { lane } => ("the number of calls and returns".to_owned(), Some(lane)),
        Place::Outlet { lane, outlet, offset, .. } => (outlet.describe(func.isa) + &from_bit(offset), Some(lane)),
        Place::Truth { lane, outlet, .. } => (outlet.describe(func.isa), Some(lane)),
        Place::Register { lane, phys, offset } => (func.isa.phys_reg_name(phys) + &from_bit(offset), Some(lane)),
        Place::Memory(start) if stray != 0 => {
            let address = start.plus((stray.trailing_zeros() / 8).into());
            return (format!("only the second side stores to {address}\n"), None);
        }
        Place::Memory(start) => {
            let wrong = (expected.bits() ^ found.bits() | found.undefined_bits()) & !expected.undefined_bits();
            let byte = wrong.trailing_zeros() / 8;
            let store = first.effects.store_to(start, byte);
            // Only the bytes of that store are shown.
            let (skipped, count) =
                store.map_or((0, 1), |store| (store.bytes.trailing_zeros(), store.bytes.count_ones()));
            let cut = |word: Word| word.extract(8 * skipped, 8 * count);
            (expected, found, inst) = (cut(expected), cut(found), store.map(|store| store.inst));
            (start.plus(skipped.into()).to_string(), store.map(|store| store.lane.into()))
        }
    };
    let mut text = lane.map_or(format!("{what} differs\n"), |lane| format!("{what} differs in lane {lane}\n"));
    _ = writeln!(text, "  before: {expected}\n  after:  {found}");
    inst.into_iter().for_each(|inst| _ = writeln!(text, "  at: {}", describe(func, inst)));
    (text, lane)
}
