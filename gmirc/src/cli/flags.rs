//! The flags that choose the passes.

use gmir::backend::Slot;
use gmir::pass::RuleInfo;

use super::{Failure, spelling};
use crate::{Pipeline, Target};

/// All GPUs of a family have the same tables of rules.
pub const GPU_OF_EACH_FAMILY: [&str; 2] = ["gfx803", "cypress"];

#[derive(clap::Args)]
#[command(next_help_heading = "Passes")]
pub struct PassFlags {
    /// Run only these passes; with `none`, only read, verify and print
    #[arg(long, alias = "passes", value_name = "PASS,…", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["start_before", "start_after", "stop_before", "stop_after"])]
    run_pass: Vec<String>,
    /// Start with this pass
    #[arg(long, value_name = "PASS", conflicts_with = "start_after")]
    start_before: Option<String>,
    /// Start with the pass after this one
    #[arg(long, value_name = "PASS")]
    start_after: Option<String>,
    /// End with the pass before this one
    #[arg(long, value_name = "PASS", conflicts_with = "stop_after")]
    stop_before: Option<String>,
    /// End with this pass
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// 0 leaves out the combiners and the passes that join accesses; 1 to 3 are alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// Switch off these optional rules
    #[arg(long, value_name = "RULE,…", value_delimiter = ',')]
    disable_rule: Vec<String>,
    /// Verify each function after each pass, and not only before the first
    #[arg(long, alias = "verify-each")]
    verify_machineinstrs: bool,
}

type Cut = fn(Pipeline, &str) -> gmir::Result<Pipeline>;

impl PassFlags {
    /// It ends with the selector, unless a flag names a later pass.
    pub fn pipeline(&self) -> Result<Pipeline, Failure> {
        let goes_on = self.cuts().into_iter().any(|(_, pass, _)| pass.is_some_and(is_late));
        self.part_of(if goes_on { Pipeline::complete() } else { Pipeline::standard() })
    }

    /// As [`pipeline`](Self::pipeline), but it goes on to a later pass that has the rule, unless a flag ends it.
    pub fn pipeline_for_rule(&self, rule: &str) -> Result<Pipeline, Failure> {
        match all_rules().into_iter().find(|(.., known)| known.name == rule) {
            Some((_, pass, _)) if is_late(pass) && !self.stops_early() => {
                self.part_of(Pipeline::complete().stop_after(pass)?)
            }
            _ => self.pipeline(),
        }
    }

    pub fn stops_early(&self) -> bool {
        !self.run_pass.is_empty() || self.stop_before.is_some() || self.stop_after.is_some()
    }

    pub fn pipeline_for_object(&self) -> Result<Pipeline, Failure> {
        if self.stops_early() {
            return Err(Failure::new(
                "a code object needs all passes to the last; leave out -run-pass, -stop-before and -stop-after",
            ));
        }
        self.part_of(Pipeline::complete())
    }

    fn part_of(&self, whole: Pipeline) -> Result<Pipeline, Failure> {
        let mut pipeline = if self.run_pass.is_empty() { self.cut(whole)? } else { pipeline_of(&self.run_pass)? };
        for rule in &self.disable_rule {
            check_rule_name(rule)?;
            let others = [Slot::Selector, Slot::Addresses, Slot::Annotation, Slot::Vectorizer].map(Slot::name);
            let is_optional = |pass: &str| pass.ends_with("combiner") || others.contains(&pass);
            if !all_rules().iter().any(|(_, pass, known)| known.name == rule && is_optional(pass)) {
                return Err(Failure::new(format!("'{rule}' is no optional rule, so it must stay")));
            }
            pipeline = pipeline.without_rule(rule);
        }
        Ok(pipeline.verify_each(self.verify_machineinstrs))
    }

    /// The flags as a command line has them, each after a space.
    pub fn spelled(&self) -> String {
        let lists = [("run-pass", &self.run_pass), ("disable-rule", &self.disable_rule)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(flag, list)| (flag, list.join(",")));
        let cuts = self.cuts().into_iter().filter_map(|(flag, pass, _)| Some((flag, pass?.to_owned())));
        let level = if self.level == 0 { " -O0" } else { "" };
        lists.chain(cuts).map(|(flag, value)| format!(" -{flag}={value}")).collect::<String>() + level
    }

    fn cuts(&self) -> [(&'static str, Option<&str>, Cut); 4] {
        [
            ("start-before", self.start_before.as_deref(), Pipeline::start_before),
            ("start-after", self.start_after.as_deref(), Pipeline::start_after),
            ("stop-before", self.stop_before.as_deref(), Pipeline::stop_before),
            ("stop-after", self.stop_after.as_deref(), Pipeline::stop_after),
        ]
    }

    fn cut(&self, mut pipeline: Pipeline) -> Result<Pipeline, Failure> {
        for (_, pass, cut) in self.cuts() {
            if let Some(pass) = pass {
                check_pass_name(pass, &Pipeline::complete())?;
                pipeline = cut(pipeline, pass)?;
            }
        }
        if self.level == 0 {
            let only_improves = |slot: Slot| slot.is_combiner() || matches!(slot, Slot::Addresses | Slot::Vectorizer);
            pipeline.steps.retain(|step| !step.slot().is_some_and(only_improves));
        }
        Ok(pipeline)
    }
}

fn is_late(pass: &str) -> bool {
    Slot::LATE.iter().any(|slot| slot.name() == pass)
}

/// The passes that a flag lists.
pub fn pipeline_of(names: &[String]) -> Result<Pipeline, Failure> {
    // `-passes` may nest them, as in `machine-function(legalizer)`.
    let names = names.iter().filter_map(|name| name.trim().trim_end_matches(')').rsplit('(').next());
    // Reading a file always verifies it, and a pass computes the analyses that it needs.
    let is_implied = |name: &str| {
        ["none", "machineverifier", "verify"].contains(&name)
            || ["verify<", "require<", "invalidate<"].iter().any(|kind| name.starts_with(kind))
    };
    let (names, known) = (names.filter(|name| !is_implied(name)), Pipeline::every_pass());
    names.clone().try_for_each(|name| check_pass_name(name, &known))?;
    Ok(Pipeline::of(names)?)
}

/// The rules of both families, each after the name of its instruction set and its pass.
pub fn all_rules() -> Vec<(&'static str, &'static str, RuleInfo)> {
    let (pipeline, targets) = (Pipeline::every_pass(), GPU_OF_EACH_FAMILY.into_iter().flat_map(Target::new));
    let of_family = |target: Target| {
        let isa = target.isa().name;
        pipeline.rules(&target).into_iter().map(move |(pass, rule)| (isa, pass, rule))
    };
    targets.flat_map(of_family).collect()
}

pub fn check_rule_name(name: &str) -> Result<(), Failure> {
    let known: Vec<_> = all_rules().into_iter().map(|(.., rule)| rule.name).collect();
    if known.contains(&name) { Ok(()) } else { Err(Failure::new(spelling::unknown("rule", name, known))) }
}

fn check_pass_name(name: &str, among: &Pipeline) -> Result<(), Failure> {
    if among.position(name).is_ok() {
        return Ok(());
    }
    let failure = Failure::new(match Pipeline::of([name]) {
        Ok(_) => format!("the pass '{name}' is no part of the pipeline, and runs only under -run-pass"),
        Err(_) => spelling::unknown("pass", name, among.passes()),
    });
    Err(failure.lacking((!spelling::is_slip(name, among.passes())).then(|| format!("the pass '{name}'"))))
}
