//! A function as each pass left it, with the rules that fired on the way.

use std::collections::HashMap;
use std::path::PathBuf;

use gmir::inquiry::{self, Miss};
use gmir::{Error, Function, OriginId};

use super::listing::Listing;
use super::rule_log::{self, Firing};
use super::{Console, Failure, PassFlags, Source, TargetFlags, spelling};
use crate::{Context, Observer, Pipeline, Program, Target};

/// The flags of the commands that look into a compilation.
#[derive(clap::Args)]
pub struct SubjectFlags {
    /// The .mir file, or - for standard input
    input: PathBuf,
    /// Take only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    pub passes: PassFlags,
}

/// The chosen functions, verified, and what is to be done with them.
pub struct Subject {
    pub source: Source,
    pub target: Target,
    pub program: Program,
    pub pipeline: Pipeline,
}

impl SubjectFlags {
    pub fn load(&self, console: &mut Console) -> Result<Subject, Failure> {
        let (pipeline, source) =
            (self.passes.pipeline()?, Source::load(&self.input, console)?.linked_with(&[], &self.target)?);
        let (target, mut program) = source.program(&self.target.or_of_run_line(&source), console)?;
        if let Some(name) = &self.function {
            let names = || program.functions.iter().map(|function| function.name.as_str());
            if names().all(|known| known != name) {
                return Err(Failure::new(spelling::unknown("function", name, names())));
            }
            program.functions.retain(|function| function.name == *name);
        }
        if program.functions.is_empty() {
            return Err(Failure::new(format!("{} holds no function", source.name)));
        }
        Ok(Subject { source, target, program, pipeline })
    }
}

pub struct Snapshot {
    /// The pass that made it, or [`History::INPUT`].
    pub pass: &'static str,
    pub function: Function,
    pub listing: Listing,
    /// By origin, each rule once, in the order of their first firing.
    pub rules: HashMap<OriginId, Vec<String>>,
    /// Where the rule that was asked about has not fired.
    pub misses: HashMap<OriginId, Vec<Miss>>,
}

pub struct History {
    pub snapshots: Vec<Snapshot>,
    /// Why the pass after the last snapshot failed.
    pub error: Option<Error>,
    /// Those of that pass.
    pub last_misses: HashMap<OriginId, Vec<Miss>>,
}

impl History {
    pub const INPUT: &str = "input";

    pub fn record(subject: &Subject, function: &Function) -> History {
        History::record_asking(subject, function, None)
    }

    /// Also asks each pass why a rule does not fire.
    pub fn record_asking(subject: &Subject, function: &Function, asked_rule: Option<&str>) -> History {
        let Subject { target, program, pipeline, .. } = subject;
        let mut recorder = Recorder { program, asked_rule, snapshots: Vec::new() };
        recorder.add(History::INPUT, function, Vec::new());
        let outcome =
            pipeline.run_observed(target, &program.module, &mut function.clone(), &mut Context::new(), &mut recorder);
        rule_log::finish();
        History { snapshots: recorder.snapshots, error: outcome.err(), last_misses: misses_by_origin() }
    }
}

/// Closes the inquiry.
fn misses_by_origin() -> HashMap<OriginId, Vec<Miss>> {
    let mut misses: HashMap<_, Vec<_>> = HashMap::new();
    inquiry::close().into_iter().for_each(|miss| misses.entry(miss.origin).or_default().push(miss));
    misses
}

struct Recorder<'a> {
    program: &'a Program,
    asked_rule: Option<&'a str>,
    snapshots: Vec<Snapshot>,
}

impl Recorder<'_> {
    fn add(&mut self, pass: &'static str, function: &Function, firings: Vec<Firing>) {
        let mut rules: HashMap<_, Vec<_>> = HashMap::new();
        for Firing { rule, origin, .. } in firings {
            let known = rules.entry(origin).or_default();
            if !known.contains(&rule) {
                known.push(rule);
            }
        }
        let listing = Listing::new(function, &self.program.module);
        self.snapshots.push(Snapshot { pass, function: function.clone(), listing, rules, misses: misses_by_origin() });
    }
}

impl Observer for Recorder<'_> {
    fn before_pass(&mut self, _: &'static str, _: &Function) {
        rule_log::start();
        self.asked_rule.into_iter().for_each(inquiry::open);
    }

    fn after_pass(&mut self, pass: &'static str, function: &Function) {
        self.add(pass, function, rule_log::finish());
    }
}
