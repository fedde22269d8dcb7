//! Tests of meaning that no fixture can state: whole families of programs, random ones, and planted faults.
//!
//! With `GMIR_PROVE` set, z3 proves what is otherwise only run.

mod allocator;
mod families;
mod memory;
mod pointers;
mod random;
mod spoiled;

use std::time::Duration;

use gmirc::check::{Checker, Proof, Prover, Verdict};
use gmirc::{Pipeline, Program, Target};

/// A file of one function with these lines as its only block.
fn function(lines: &str) -> String {
    let body: String = lines.lines().map(|line| format!("    {}\n", line.trim())).collect();
    format!("---\nname: f\nbody: |\n  bb.0:\n{body}")
}

fn compile(target: &Target, pipeline: &Pipeline, text: &str) -> String {
    let mut program = Program::parse(text, target).unwrap_or_else(|error| panic!("{error}\n{text}"));
    pipeline.compile(target, &mut program).unwrap_or_else(|error| panic!("{error}\n{text}"));
    program.to_string()
}

fn sides<T>(target: &Target, texts: [&str; 2], judge: impl FnOnce([gmirc::ir::Function<'_>; 2]) -> T) -> T {
    let programs = texts.map(|text| Program::parse(text, target).unwrap());
    judge(programs.each_ref().map(|program| program.functions().next().unwrap()))
}

/// How running two texts tells them apart, if it does.
fn difference_in_runs(target: &Target, texts: [&str; 2], effort: u32) -> Option<String> {
    let checker = Checker::new().with_effort(effort);
    match sides(target, texts, |[before, after]| checker.compare(target, before, after)).unwrap().verdict {
        Verdict::Agree => None,
        Verdict::Differ(report) => Some(report),
        Verdict::Unknown(reason) => panic!("{reason}\n{}", texts[0]),
    }
}

/// Likewise, or by a proof if that is asked for.
fn difference(target: &Target, texts: [&str; 2]) -> Option<String> {
    if std::env::var_os("GMIR_PROVE").is_none() {
        return difference_in_runs(target, texts, 50);
    }
    let prover = Prover::new(Duration::from_secs(120)).unwrap();
    match sides(target, texts, |[before, after]| prover.prove(target, before, after)).unwrap() {
        Proof::Proved => None,
        Proof::Counterexample(report) => Some(report),
        other => panic!("{other:?}\n{}", texts[0]),
    }
}
