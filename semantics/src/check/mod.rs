//! Compares a function before and after a pass, by running both.
//!
//! A [trial](inputs::Trial) runs a few lanes of one wave. The first side makes up its inputs as it asks for them, and
//! the second gets the same. A trial on which the first side is undefined does not count. On any other, the second must
//! have every [effect](effects) of the first and no more, where an undefined bit of the first matches anything.
//!
//! The checker shares no analysis with the passes, and does not know what made the second side.

mod effects;
mod guess;
mod inputs;
mod latitude;
mod report;
mod rng;
mod roles;
mod run;
mod steer;

use gmir::{Function, Inst, PhysReg, Props, op};

pub use report::{Report, Verdict};
pub use rng::Rng;

use self::effects::{Effects, Mismatch};
use self::inputs::{Style, Trial};
use self::latitude::{NUDGES, Nudge};
use self::roles::Roles;
use self::run::{Filled, Run};
use self::steer::{Steering, Trace};
use crate::interface::{Interface, outlets};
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

/// How long a search goes on at the usual effort. Work is counted in instructions of one lane of the first side.
const LEAST_TRIALS: u64 = 6;
const MOST_TRIALS: u64 = 96;
const RANDOM_WORK: u64 = 150_000;
const MOST_STEERED_TRIALS: u64 = 600;
const STEERED_WORK: u64 = 3_000_000;
/// A few steered trials that are cut off in new code get this many more steps, with one lane.
const LONG_TRIALS: u64 = 4;
const LONG_FACTOR: u64 = 16;
/// So many trials are made, whatever they cost, before a function is given up.
const MOST_FAILED_TRIALS: u64 = 48;

/// The second side may take this many steps for each of the first, as a wide division does.
const MOST_EXPANSION: u64 = 400;

pub fn compare(before: &dyn Subject, after: &dyn Subject, options: &Options) -> Report {
    let func = before.function();
    let mut interface = Interface::of(func);
    interface.inputs.retain(|&(phys, _)| before.is_free(phys));
    interface.results.retain(|&(phys, _)| before.is_free(phys));
    let pair = Pair {
        before,
        after,
        interface,
        roles: Roles::of(before),
        constants: inputs::constants_of(func),
        size: func.all_insts().count() as u64,
        has_branches: func.all_insts().any(|inst| func.opcode(inst) == op::G_BRCOND),
        has_latitude: latitude::exists(before),
    };
    let mut search =
        Search { pair: &pair, steering: Steering::new(func), counted: 0, values: 0, work: 0, obstacle: None };
    let verdict = match search.explore(options) {
        Err(verdict) => verdict,
        Ok(()) => search.conclusion(),
    };
    let (reached, instructions) = search.steering.share();
    Report { verdict, trials: search.counted, values: search.values, reached, instructions }
}

/// The two sides, and what is known of the first without running it.
struct Pair<'a> {
    before: &'a dyn Subject,
    after: &'a dyn Subject,
    interface: Interface,
    roles: Roles,
    constants: Vec<u64>,
    size: u64,
    has_branches: bool,
    has_latitude: bool,
}

enum Outcome {
    /// With the number of values that were compared.
    Same(u64),
    /// The trial does not count, for this reason.
    Void(String),
    Final(Verdict),
}

impl Pair<'_> {
    /// Runs one trial. The trace is that of the first side.
    fn try_out(&self, trial: &Trial) -> (Outcome, Trace) {
        let mut filled = Filled::default();
        let first = Run::first(self, trial, &mut filled, None);
        (self.judge(trial, &first, &mut filled), first.trace)
    }

    fn judge(&self, trial: &Trial, first: &Run, filled: &mut Filled) -> Outcome {
        if let Some(fault) = first.fault.as_ref().filter(|fault| fault.kind != FaultKind::Trap) {
            return Outcome::Void(fault.error.to_string());
        }
        let second = Run::second(self, trial, filled, 10_000 + first.steps * MOST_EXPANSION);
        let difference = match (&first.fault, &second.fault) {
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
        if first.effects.has_race() {
            return Outcome::Void("its lanes race for the same bytes".to_owned());
        }
        match self.without_latitude(trial, &first.effects, filled, difference) {
            Ok(Some(difference)) => {
                Outcome::Final(Verdict::Differ(report::explain(self, trial, first, filled, &difference)))
            }
            Ok(None) => Outcome::Same(first.effects.count_defined()),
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
        let mut nudged = Vec::new();
        for nudge in (0..NUDGES).filter(|_| self.has_latitude).map(Nudge::numbered) {
            let run = Run::first(self, trial, filled, Some(nudge));
            if run.fault.is_some() != matches!(difference, Difference::GoesOn(_)) || !run.effects.has_places_of(exact) {
                return Err(Unstable);
            }
            nudged.push(run.effects);
            if let Difference::Values(mismatches) = &mut difference {
                mismatches.retain(|mismatch| !mismatch.is_excused_by(&nudged));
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

struct Search<'a> {
    pair: &'a Pair<'a>,
    steering: Steering<'a>,
    /// The trials that have counted, and the values that they have compared.
    counted: u64,
    values: u64,
    work: u64,
    /// Why the latest trial that did not count did not.
    obstacle: Option<String>,
}

impl Search<'_> {
    fn explore(&mut self, options: &Options) -> Result<(), Verdict> {
        let scaled = |amount: u64| (amount * u64::from(options.effort)).div_ceil(100);
        let rng = &mut Rng::new(options.seed);
        for number in 0.. {
            let is_too_few = self.counted < scaled(LEAST_TRIALS) && number < MOST_FAILED_TRIALS + self.counted;
            if !is_too_few && (number >= scaled(MOST_TRIALS) || self.work >= scaled(RANDOM_WORK)) {
                break;
            }
            self.attempt(self.pair.random_trial(number, rng))?;
        }
        let work_limit = self.work + scaled(STEERED_WORK);
        let mut long_trials = scaled(LONG_TRIALS);
        for _ in 0..scaled(MOST_STEERED_TRIALS) {
            let Some(trial) = self.steering.next_trial(rng).filter(|_| self.work < work_limit) else { break };
            if let Some(mut trial) = self.follow(trial)?.filter(|_| long_trials > 0) {
                long_trials -= 1;
                trial.dispatch.lanes &= trial.dispatch.lanes.wrapping_neg();
                trial.dispatch.max_steps = self.pair.usual_steps() * LONG_FACTOR;
                self.follow(trial)?;
            }
        }
        Ok(())
    }

    /// Runs a steered trial, and the second side only if the first has got somewhere new. Gives the trial back if it
    /// ran out of steps there.
    fn follow(&mut self, trial: Trial) -> Result<Option<Trial>, Verdict> {
        let mut filled = Filled::default();
        let first = Run::first(self.pair, &trial, &mut filled, None);
        self.work += first.trace.work;
        match &first.fault {
            _ if !self.steering.is_new(&first.trace) => {}
            _ if first.trace.needed_force => self.steering.record(trial, first.trace),
            Some(fault) if fault.kind == FaultKind::Limit => return Ok(Some(trial)),
            _ => {
                let outcome = self.pair.judge(&trial, &first, &mut filled);
                self.record(trial, outcome, first.trace)?;
            }
        }
        Ok(None)
    }

    fn attempt(&mut self, trial: Trial) -> Result<(), Verdict> {
        let (outcome, trace) = self.pair.try_out(&trial);
        self.work += trace.work;
        self.record(trial, outcome, trace)
    }

    fn record(&mut self, trial: Trial, outcome: Outcome, trace: Trace) -> Result<(), Verdict> {
        match outcome {
            Outcome::Same(values) => {
                (self.counted, self.values) = (self.counted + 1, self.values + values);
                self.steering.record(trial, trace);
            }
            Outcome::Void(reason) => self.obstacle = Some(reason),
            Outcome::Final(verdict) => return Err(verdict),
        }
        Ok(())
    }

    fn conclusion(&mut self) -> Verdict {
        let func = self.pair.before.function();
        let has_effect =
            |inst| func.info(inst).has(Props::STORE) && func.memory(inst).is_some() || !outlets(func, inst).is_empty();
        let has_effects = !self.pair.interface.results.is_empty() || func.all_insts().any(has_effect);
        let (reached, instructions) = self.steering.share();
        let is_meant_undefined = reached == instructions
            && func.all_insts().any(|inst| matches!(func.opcode(inst), op::G_IMPLICIT_DEF | op::IMPLICIT_DEF));
        match self.obstacle.take() {
            _ if self.values > 0 => Verdict::Agree,
            _ if self.counted > 0 && (!has_effects || is_meant_undefined) => Verdict::Agree,
            Some(obstacle) => Verdict::Unknown(format!(
                "no input was found on which the first side has a result; on the last, {obstacle}"
            )),
            None => Verdict::Unknown("the first side had no defined result on any input".to_owned()),
        }
    }
}
