//! Which trials are made, and for how long: random ones first, and then [steered](super::steer) ones.

use gmir::{Props, op};

use super::inputs::Trial;
use super::run::{Filled, Run};
use super::steer::{Attempt, Steering};
use super::trace::Trace;
use super::{Options, Outcome, Pair, Report, Rng, Verdict, budget};
use crate::interface::outlets;
use crate::machine::{Fault, FaultKind, lanes};

// The limits at the usual effort. Work is counted in instructions of one lane of the first side.
const LEAST_TRIALS: u64 = 6;
const MOST_TRIALS: u64 = 96;
const RANDOM_WORK: u64 = 150_000;
const MOST_STEERED_TRIALS: u64 = 3000;
const STEERED_WORK: u64 = 5_000_000;
/// The most that is spent on getting the least number of random trials to count.
const MOST_FAILED_TRIALS: u64 = 48;
const FAILED_WORK: u64 = 3_000_000;
/// How many of those that stop early are pursued.
const MOST_RESCUES: usize = 4;
/// A trial that is cut off in new code may get this many times the usual steps.
const LONG_FACTOR: u64 = 8;
/// The steps of the one run that is made if none has come to an end.
const LONGEST_STEPS: u64 = 20_000_000;
const MOST_REPAIRS: u32 = 4;
const MOST_MISSED_ACCESSES: u32 = 64;

pub(super) fn search(pair: &Pair<'_>, options: &Options) -> Report {
    let (steering, rng) = (Steering::new(pair.before), Rng::new(options.seed));
    let mut search = Search { pair, steering, rng, counted: 0, forced: 0, values: 0, work: 0, obstacle: None };
    let verdict = match search.explore(options.effort.into()) {
        Err(verdict) => verdict,
        Ok(()) => search.conclusion(),
    };
    let (reached, instructions) = search.steering.share();
    Report {
        verdict,
        trials: search.counted + search.forced,
        forced_trials: search.forced,
        values: search.values,
        reached,
        instructions,
    }
}

/// A trial, and the first side's run of it.
struct Started {
    trial: Trial,
    first: Run,
    filled: Filled,
}

impl Started {
    fn fault(&self, kind: FaultKind) -> Option<&Fault> {
        self.first.fault.as_ref().filter(|fault| fault.kind == kind)
    }
}

/// Its methods end with `Err` as soon as there is a verdict.
struct Search<'a> {
    pair: &'a Pair<'a>,
    steering: Steering<'a>,
    rng: Rng,
    /// The trials that have counted, and the values that they have compared.
    counted: u64,
    values: u64,
    forced: u64,
    work: u64,
    /// Why the latest trial that did not count did not.
    obstacle: Option<String>,
}

impl Search<'_> {
    fn explore(&mut self, effort: u64) -> Result<(), Verdict> {
        let scaled = |amount: u64| (amount * effort).div_ceil(100);
        let (mut parents, mut stopped) = (Vec::new(), Vec::new());
        for number in 0.. {
            let is_too_few = self.counted < scaled(LEAST_TRIALS)
                && number < MOST_FAILED_TRIALS + self.counted
                && (number == 0 || self.work < FAILED_WORK);
            if self.pair.budget.is_spent()
                || !is_too_few && (number >= scaled(MOST_TRIALS) || self.work >= scaled(RANDOM_WORK))
            {
                break;
            }
            let trial = self.pair.random_trial(number, &mut self.rng);
            let mut started = self.start(trial);
            let is_new = self.steering.reaches_more(&started.first.trace);
            match self.finish(&mut started)? {
                true if is_new && parents.len() * started.first.trace.bytes() < budget::TRACE_BYTES => {
                    parents.push((started.trial, started.first.trace))
                }
                false if is_new && started.first.fault.is_some() && stopped.len() < MOST_RESCUES => {
                    // Only its trace is of use, and the rest may be large.
                    if started.fault(FaultKind::Trap).is_none() {
                        (started.filled, started.first.effects) = Default::default();
                    }
                    stopped.push(started)
                }
                _ => {}
            }
        }
        let (reached, instructions) = self.steering.share();
        if reached == instructions {
            return Ok(());
        }

        let work_limit = self.work + scaled(STEERED_WORK);
        parents.into_iter().try_for_each(|(trial, trace)| self.adopt(trial, trace))?;
        stopped.into_iter().try_for_each(|started| self.follow(started))?;
        for _ in 0..scaled(MOST_STEERED_TRIALS) {
            match self.steering.next_attempt(&mut self.rng, &self.pair.budget) {
                Some(attempt) if self.work < work_limit => self.pursue(attempt)?,
                _ => break,
            }
        }
        if self.values == 0 { self.compare_by_force() } else { Ok(()) }
    }

    /// The last resort for a function whose effects all lie behind a test that no input passes, such as that for a
    /// digest: both sides are forced through the same branches. A compiler may rely on what a branch has tested, so a
    /// difference is then no proof of a fault.
    fn compare_by_force(&mut self) -> Result<(), Verdict> {
        for trial in self.steering.forced_trials().into_iter().take_while(|_| !self.pair.budget.is_spent()) {
            let Started { trial, first, mut filled } = self.start(trial);
            match self.pair.judge(&trial, &first, &mut filled) {
                Outcome::Same(values) => (self.forced, self.values) = (self.forced + 1, self.values + values),
                Outcome::Void(_) => {}
                Outcome::Final(Verdict::Differ(report)) => {
                    let blocks = Vec::from_iter(trial.forced.iter().map(|number| format!("bb.{number}"))).join(", ");
                    let reason = format!("no input leads to an effect, and when both sides are forced into {blocks}");
                    return Err(Verdict::Unknown(format!("{reason}, {}", report.trim_end())));
                }
                Outcome::Final(verdict) => return Err(verdict),
            }
        }
        Ok(())
    }

    fn start(&mut self, mut trial: Trial) -> Started {
        if self.pair.needs_all_lanes {
            trial.dispatch.lanes = u64::MAX;
        }
        let (mut filled, budget_before) = (Filled::default(), self.pair.budget.left());
        let first = Run::first(self.pair, &trial, &mut filled, None);
        // A run that is cut off may have spent far more than its instructions show.
        let is_cut_off = first.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Limit);
        self.work += if is_cut_off { budget_before - self.pair.budget.left() } else { first.trace.work };
        Started { trial, first, filled }
    }

    /// Runs the second side, and says whether the trial counts.
    fn finish(&mut self, started: &mut Started) -> Result<bool, Verdict> {
        // The first side has needed no force, and the same numbers may name other blocks in the second.
        let forced = std::mem::take(&mut started.trial.forced);
        let outcome = self.pair.judge(&started.trial, &started.first, &mut started.filled);
        started.trial.forced = forced;
        match outcome {
            Outcome::Same(values) => {
                (self.counted, self.values) = (self.counted + 1, self.values + values);
                self.steering.record(&started.first.trace);
                return Ok(true);
            }
            Outcome::Void(reason) => self.obstacle = Some(reason),
            Outcome::Final(verdict) => return Err(verdict),
        }
        Ok(false)
    }

    fn pursue(&mut self, mut attempt: Attempt) -> Result<(), Verdict> {
        let mut started = self.start(attempt.trial.clone());
        for _ in 0..MOST_REPAIRS {
            let trace = &started.first.trace;
            let is_astray = !trace.has_run(attempt.edge.branch) && !self.steering.is_new(trace);
            if !is_astray || !self.steering.repair(&mut attempt, trace, &mut self.rng) {
                break;
            }
            started = self.start(attempt.trial.clone());
        }
        self.follow(started)
    }

    /// Goes on with a trial if it has got somewhere new. If it has stopped there, it is first helped to its end.
    fn follow(&mut self, mut started: Started) -> Result<(), Verdict> {
        for _ in 0..MOST_MISSED_ACCESSES {
            let Started { trial, first: Run { trace, .. }, .. } = &started;
            let miss = started.fault(FaultKind::OutOfBounds).or(started.fault(FaultKind::Misaligned));
            let Some(&Fault { kind, inst: Some(access), .. }) = miss.filter(|_| self.steering.is_new(trace)) else {
                break;
            };
            let Some(trial) = self.steering.mended(trial, trace, access, kind, &mut self.rng) else { break };
            started = self.start(trial);
            if started.fault(kind).is_some_and(|fault| fault.inst == Some(access)) {
                break;
            }
        }
        let (usual, is_desperate) = (self.pair.usual_steps(), self.counted == 0 && self.work < LONGEST_STEPS);
        let longest = is_desperate.then_some(LONGEST_STEPS);
        for steps in [usual, usual * LONG_FACTOR, usual * LONG_FACTOR].into_iter().chain(longest) {
            let Started { trial, first: Run { trace, .. }, .. } = &started;
            if started.fault(FaultKind::Limit).is_some() && !self.pair.budget.is_spent() && self.steering.is_new(trace)
            {
                let lane = trial.dispatch.lanes.trailing_zeros();
                let mut trial = self.steering.shortened(trial, trace, lane, &mut self.rng);
                trial.dispatch.max_steps = steps;
                started = self.start(trial);
            }
        }
        if !self.steering.is_new(&started.first.trace) {
            return Ok(());
        }
        if started.first.trace.needed_force {
            self.steering.add_parent(started.trial, started.first.trace);
        } else if self.accepts(&mut started)? {
            self.adopt(started.trial, started.first.trace)?;
        }
        Ok(())
    }

    /// Whether a steered trial is fit to be a parent. It is compared only if it has reached more.
    fn accepts(&mut self, started: &mut Started) -> Result<bool, Verdict> {
        if !self.steering.reaches_more(&started.first.trace) {
            return Ok(started.first.fault.is_none());
        }
        self.try_with_neighbours(started)?;
        self.finish(started)
    }

    /// One lane alone would never show a value that is wrongly taken for uniform.
    fn try_with_neighbours(&mut self, started: &Started) -> Result<(), Verdict> {
        let mut trial = started.trial.clone();
        if trial.dispatch.lanes.is_power_of_two() && started.first.trace.work < self.pair.usual_steps() {
            trial.dispatch.lanes |= 0b111 << (trial.dispatch.lanes.trailing_zeros() & !3);
            let mut wider = self.start(trial);
            if !wider.first.trace.needed_force {
                self.finish(&mut wider)?;
            }
        }
        Ok(())
    }

    /// Makes parents of a trial: for some of its lanes, a short one that takes much the same path.
    fn adopt(&mut self, trial: Trial, trace: Trace) -> Result<(), Verdict> {
        for lane in lanes(trial.dispatch.lanes).take(4) {
            for _ in 0..MOST_REPAIRS {
                let short = self.steering.shortened(&trial, &trace, lane, &mut self.rng);
                if short.patches.len() == trial.patches.len() && short.dispatch == trial.dispatch {
                    self.steering.add_parent(trial, trace);
                    return Ok(());
                }
                let mut short = self.start(short);
                let is_alike = 4 * short.first.trace.count_reached() > trace.count_reached();
                if self.steering.is_new(&short.first.trace) && self.accepts(&mut short)? {
                    self.steering.add_parent(short.trial, short.first.trace);
                }
                if is_alike {
                    break;
                }
            }
        }
        self.steering.add_reserve(trial, trace);
        Ok(())
    }

    fn conclusion(&mut self) -> Verdict {
        let func = self.pair.before.function();
        let moves_nothing = |inst| {
            matches!(func.opcode(inst), op::G_MEMCPY | op::G_MEMCPY_INLINE | op::G_MEMMOVE | op::G_MEMSET)
                && func.constant(func.input(inst, 2)) == Some(0)
        };
        let stores = |inst| func.info(inst).has(Props::STORE) && func.memory(inst).is_some() && !moves_nothing(inst);
        let has_effect = |inst| stores(inst) || !outlets(func, inst).is_empty();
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
