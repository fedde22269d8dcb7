//! Proves two functions equal for all inputs, through an SMT solver.
//!
//! Both are run on [terms](term) in place of numbers, along each of their paths, by the same meanings as the simulator
//! uses. The wave has lane 0 as its only active lane. So a proof is about what a lane computes, and says nothing of
//! whether a value is rightly taken for uniform; that is the checker's to find.

mod graph;
mod paths;
mod solver;
mod term;

use std::fmt::Write;
use std::io;

use gmir::{Block, Inst, PhysReg};

pub use solver::Solver;

use self::paths::{Inputs, Path};
use self::solver::Answer;
use self::term::{Term, with_graph};
use crate::check::Subject;
use crate::float::FloatMode;
use crate::interface::Interface;
use crate::machine::Layout;
use crate::{Lane, Value};

/// One side of a proof.
pub trait Provable: Subject {
    /// As [`Processor::locate`](crate::machine::Processor::locate).
    fn locate(&self, reg: PhysReg) -> (Layout, u32);

    fn float_mode(&self) -> FloatMode;

    /// Runs an instruction for a lane that is alone in its wave. `None` leaves it to its generic meaning, if it has one.
    fn step<L: Lane>(&self, inst: Inst, lane: &mut L) -> Option<Step<L::Value>>;
}

pub enum Step<V> {
    Next,
    JumpIf(V, Block),
}

/// The outcome of trying to prove two functions equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Every bit that the first side defines is the same in the second, for all inputs.
    Proved,
    /// With lines that show the inputs and both values.
    Counterexample(String),
    /// The solver ran out of time.
    TimedOut,
    /// With the reason, such as a loop, memory or float arithmetic.
    NotExpressible(String),
}

/// A result of both sides, over all their paths.
struct Claim {
    name: String,
    expected: Term,
    found: Term,
    /// It is set where they differ.
    is_broken: Term,
}

/// An error is the solver's: it could not be started, or made no sense.
pub fn prove<P: Provable>(before: &P, after: &P, solver: &Solver) -> io::Result<Proof> {
    let mut results = Interface::of(before.function()).results;
    results.retain(|&(phys, _)| before.is_free(phys));
    let mut inputs = Inputs::default();
    term::begin_specification();
    let both = paths::explore(before, &results, &mut inputs).and_then(|first| {
        term::begin_implementation();
        Ok((first, paths::explore(after, &results, &mut inputs)?))
    });
    let (first, second) = match both {
        Ok(both) => both,
        Err(reason) => return Ok(Proof::NotExpressible(reason)),
    };
    let claims = Vec::from_iter(first.iter().flat_map(|first| claims(first, &second)));
    let any = |bits: &mut dyn Iterator<Item = Term>| bits.fold(Term::constant(1, 0), |any, bit| any | bit);
    let is_broken = any(&mut claims.iter().map(|claim| claim.is_broken));
    let has_result = any(&mut first
        .iter()
        .flat_map(|path| path.results.iter().map(|(_, value)| path.condition & !(!value.undefined_mask()).is_zero())));

    let shown = inputs.variables().map(|(_, value)| value);
    let of_claims = claims.iter().flat_map(|claim| [claim.is_broken, claim.expected, claim.found]);
    let shown = Vec::from_iter(shown.chain(of_claims));
    Ok(match ask(solver, is_broken, &shown)? {
        None => Proof::NotExpressible("a result depends on float arithmetic".to_owned()),
        Some(Answer::TimedOut) => Proof::TimedOut,
        Some(Answer::Example(values)) => Proof::Counterexample(explain(before, &inputs, &claims, &values)),
        // A proof about no result at all would be worth nothing.
        Some(Answer::Impossible) => match ask(solver, has_result, &[])? {
            Some(Answer::Example(_)) => Proof::Proved,
            Some(Answer::TimedOut) => Proof::TimedOut,
            _ => Proof::NotExpressible("the first side has no defined result in a register".to_owned()),
        },
    })
}

fn claims(first: &Path, second: &[Path]) -> Vec<Claim> {
    let claim = |(index, (name, expected)): (usize, &(String, Term))| {
        let (width, expected) = (expected.width(), *expected);
        let own = |path: &Path| match path.results.get(index) {
            Some((other, value)) if other == name => value.anyext(width),
            _ => !expected.choice(),
        };
        // The paths exclude each other, and one is always taken.
        let found = second
            .iter()
            .fold(None, |rest, path| Some(rest.map_or(own(path), |rest| path.condition.select(own(path), rest))));
        let found = found.unwrap_or(!expected.choice());
        let is_broken = first.condition & !((expected.choice() ^ found) & !expected.undefined_mask()).is_zero();
        Claim { name: name.clone(), expected, found, is_broken }
    };
    first.results.iter().enumerate().map(claim).collect()
}

/// Whether `goal` can be set. `None` if it has no expression.
fn ask(solver: &Solver, goal: Term, shown: &[Term]) -> io::Result<Option<Answer>> {
    match goal.known() {
        Some(0) => return Ok(Some(Answer::Impossible)),
        Some(_) if shown.is_empty() => return Ok(Some(Answer::Example(Vec::new()))),
        _ => {}
    }
    let roots = Vec::from_iter(shown.iter().chain([&goal]).map(|term| term.bits));
    let definitions = with_graph(|graph| graph.definitions(&roots));
    definitions.map(|definitions| solver.satisfy(&definitions, goal.bits, &roots[..shown.len()])).transpose()
}

fn explain(before: &impl Provable, inputs: &Inputs, claims: &[Claim], values: &[String]) -> String {
    let (of_inputs, of_claims) = values.split_at(inputs.variables().count().min(values.len()));
    let mut text = String::new();
    if let Some((claim, values)) = claims.iter().zip(of_claims.chunks_exact(3)).find(|(_, values)| values[0] == "0x1") {
        _ = writeln!(text, "{} differs\n  before: {}\n  after:  {}", claim.name, values[1], values[2]);
    }
    text += "inputs of lane 0, the only one active:\n";
    for ((phys, _), value) in inputs.variables().zip(of_inputs) {
        _ = writeln!(text, "  {} = {value}", before.function().isa.phys_reg_name(phys));
    }
    text
}
