//! Compares a function before and after a pass, by running both.
//!
//! A [trial](inputs::Trial) runs a few lanes of one wave. The first side makes up its inputs as it asks for them, and
//! the second gets the same. A trial on which the first side is undefined does not count. On any other, the second must
//! have every [effect](effects) of the first and no more, where an undefined bit of the first matches anything.
//!
//! The checker shares no analysis with the passes, and does not know what made the second side.

mod budget;
mod effects;
mod guess;
mod inputs;
mod latitude;
mod placement;
mod report;
mod rng;
mod roles;
mod run;
mod search;
mod steer;
mod trace;

use gmir::{Function, Inst, PhysReg, Props, op};

pub use report::{Report, Verdict};
pub use rng::Rng;

use self::budget::Budget;
use self::effects::{Effects, Mismatch};
use self::inputs::{LENT_STACK, Style, Trial};
use self::latitude::{NUDGES, Nudge};
use self::roles::Roles;
use self::run::{Filled, Run};
use crate::interface::Interface;
use crate::machine::{Dispatch, Fault, FaultKind, Host, Memory, Space};

/// One side of a comparison: a function on its target. It must [check promises](crate::machine::Options).
pub trait Subject {
    fn function(&self) -> &Function;

    fn wave_size(&self) -> u32;

    /// The sizes of work-group that it may be launched with; at least one.
    fn group_sizes(&self) -> Vec<[u32; 3]>;

    fn home_of(&self, address_space: u32) -> Space;

    /// Whether a register is free to hold any input, and is not given its value by the machine or the ABI.
    fn is_free(&self, reg: PhysReg) -> bool;

    /// Whether the instruction is one of the target's that compute floats, and if so, how precisely.
    fn precision(&self, inst: Inst) -> Option<Precision>;

    /// Whether a `G_BRCOND` is that of an `if`, and not one that finishes what an earlier branch has begun.
    fn is_plain_branch(&self, _branch: Inst) -> bool {
        true
    }

    /// Whether some instruction makes each result from the values of many lanes, active or not.
    fn needs_all_lanes(&self) -> bool {
        false
    }

    /// Runs it on memory that holds only the module's variables. Callees are left to the host.
    fn run(&self, dispatch: &Dispatch, host: &mut dyn Host) -> Result<Memory, Fault>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    Approximate,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    pub seed: u64,
    /// The work to spend on each function, in percent of the usual.
    pub effort: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, effort: 100 }
    }
}

/// The second side's limit of steps is only there to end a loop that a pass has made endless. The spare ones allow for
/// divisions of very wide integers.
const USUAL_EXPANSION: u64 = 400;
const SPARE_STEPS: u64 = 5_000_000;

pub fn compare(before: &dyn Subject, after: &dyn Subject, options: &Options) -> Report {
    let func = before.function();
    let mut interface = Interface::of(func);
    interface.inputs.retain(|&(phys, _)| before.is_free(phys));
    interface.results.retain(|&(phys, _)| before.is_free(phys));
    let size = func.all_insts().count() as u64;
    let uses_stack = |func: &Function| {
        !func.frame.objects.is_empty()
            || func.all_insts().any(|inst| func.opcode(inst) == op::G_DYN_STACKALLOC || func.has(inst, Props::CALL))
    };
    let pair = Pair {
        before,
        after,
        interface,
        roles: Roles::of(before),
        constants: inputs::constants_of(func),
        size,
        budget: Budget::new(size, options.effort),
        lent_stack: if uses_stack(func) || uses_stack(after.function()) { LENT_STACK } else { 0 },
        is_steerable: func.all_insts().any(|inst| func.opcode(inst) == op::G_BRCOND || func.memory(inst).is_some()),
        has_latitude: latitude::exists(before),
        needs_all_lanes: before.needs_all_lanes(),
    };
    search::search(&pair, options)
}

/// The two sides, and what is known of the first without running it.
struct Pair<'a> {
    before: &'a dyn Subject,
    after: &'a dyn Subject,
    interface: Interface,
    roles: Roles,
    constants: Vec<u64>,
    size: u64,
    budget: Budget,
    /// From here on, private memory is the caller's.
    lent_stack: u64,
    /// It has a branch to turn, or an access that could miss.
    is_steerable: bool,
    has_latitude: bool,
    needs_all_lanes: bool,
}

enum Outcome {
    /// With the number of values that were compared.
    Same(u64),
    /// The trial does not count, for this reason.
    Void(String),
    Final(Verdict),
}

impl Pair<'_> {
    fn judge(&self, trial: &Trial, first: &Run, filled: &mut Filled) -> Outcome {
        if let Some(fault) = first.fault.as_ref().filter(|fault| fault.kind != FaultKind::Trap) {
            return Outcome::Void(fault.error.to_string());
        }
        let second = Run::second(self, trial, filled, SPARE_STEPS + first.steps * USUAL_EXPANSION);
        let difference = match (&first.fault, &second.fault) {
            (_, Some(fault)) if second.is_over_budget => return Outcome::Void(format!("in the second side, {fault}")),
            (_, Some(fault)) if fault.kind == FaultKind::Unsupported => {
                return Outcome::Final(Verdict::Unknown(format!("in the second side, {fault}")));
            }
            (Some(_), Some(fault)) if fault.kind == FaultKind::Trap => return Outcome::Same(1),
            (_, Some(fault)) => Difference::Stops(fault.clone()),
            (Some(trap), None) => Difference::GoesOn(trap.clone()),
            (None, None) => match first.effects.mismatches(&second.effects, filled) {
                mismatches if mismatches.is_empty() => return Outcome::Same(first.effects.count_defined()),
                mismatches => Difference::Values(mismatches),
            },
        };
        drop(second);
        if first.effects.has_race {
            return Outcome::Void("its lanes race for the same bytes".to_owned());
        }
        match self.without_latitude(trial, &first.effects, filled, difference) {
            Ok(Some(difference)) => {
                Outcome::Final(Verdict::Differ(report::explain(self, trial, first, filled, &difference)))
            }
            Ok(None) => Outcome::Same(first.effects.count_defined()),
            Err(Unstable) if self.budget.is_spent() => Outcome::Void("the checker ran out of steps".to_owned()),
            Err(Unstable) => Outcome::Void("its path depends on how floats are rounded".to_owned()),
        }
    }

    /// What is left of a difference when the freedom in float results is allowed for.
    fn without_latitude(
        &self,
        trial: &Trial,
        exact: &Effects,
        filled: &mut Filled,
        mut difference: Difference,
    ) -> Result<Option<Difference>, Unstable> {
        for nudge in (0..NUDGES).filter(|_| self.has_latitude).map(Nudge::numbered) {
            let run = Run::first(self, trial, filled, Some(nudge));
            if run.fault.is_some() != matches!(difference, Difference::GoesOn(_)) || !run.effects.has_places_of(exact) {
                return Err(Unstable);
            }
            if let Difference::Values(mismatches) = &mut difference {
                mismatches.retain_mut(|mismatch| !mismatch.is_excused_by(&run.effects));
                if mismatches.is_empty() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(difference))
    }

    fn usual_steps(&self) -> u64 {
        20_000 + 24 * self.size
    }

    /// Lanes are dear, and those of one wave share their uniform inputs, so most trials have few.
    fn random_trial(&self, number: u64, rng: &mut Rng) -> Trial {
        let (group, wave_size) = (rng.pick(&self.before.group_sizes()), self.before.wave_size());
        let groups = if rng.one_in(2) { [1; 3] } else { [3, 2, 2] };
        let mut dispatch = Dispatch::new([0, 1, 2].map(|axis| group[axis] * groups[axis]), group);
        (dispatch.max_groups, dispatch.max_waves) = (1, 1);
        dispatch.max_steps = self.usual_steps();
        let items = group.iter().product::<u32>();
        if number % 3 == 1 {
            dispatch.skipped_groups = rng.below(groups.iter().product()).into();
            dispatch.skipped_waves = rng.below(items / wave_size);
        }
        let lanes = items.min(wave_size);
        dispatch.lanes = match number % 16 {
            2 if self.size < 1000 => u64::MAX,
            1 | 6 | 11 => (0..4).fold(0, |mask, _| mask | 1 << rng.below(lanes)),
            5 | 12 => 1 << rng.below(lanes),
            _ => 0b111,
        };
        Trial {
            seed: rng.word(),
            style: Style::numbered(number, rng),
            dispatch,
            patches: Vec::new(),
            forced: Vec::new(),
        }
    }
}

enum Difference {
    Values(Vec<Mismatch>),
    /// Only the second side stops early.
    Stops(Fault),
    /// Only the first side traps.
    GoesOn(Fault),
}

/// Moving a float within its bounds changes where the first side goes or stores.
struct Unstable;
