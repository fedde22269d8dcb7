//! What a compilation can tell on standard error: the code between passes, the rules that fired, and the time taken.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gmir::{Function, IrModule};

use super::flags::pipeline_of;
use super::listing::Listing;
use super::{Failure, rule_log};
use crate::{Observer, Pipeline};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports on standard error")]
pub struct ReportFlags {
    /// Print each function before these passes
    #[arg(long, value_name = "PASS,…", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Print each function after these passes
    #[arg(long, value_name = "PASS,…", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print each function before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Print each function after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Print what each pass changed, as a difference
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "diff")]
    #[arg(value_parser = ["diff", "diff-quiet"])]
    print_changed: Option<String>,
    /// Print only these functions
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Count how often each rule fires
    #[arg(long)]
    stats: bool,
    /// Print the seconds that each step took, summed over all threads
    #[arg(long)]
    time_passes: bool,
}

/// The flags, with their pass names resolved.
pub struct Wishes<'a> {
    flags: &'a ReportFlags,
    print_before: Vec<&'static str>,
    print_after: Vec<&'static str>,
}

impl ReportFlags {
    pub fn resolve(&self) -> Result<Wishes<'_>, Failure> {
        let passes = |all: bool, names: &[String]| -> Result<_, Failure> {
            Ok(if all { Pipeline::every_pass() } else { pipeline_of(names)? }.passes().collect())
        };
        if self.stats {
            rule_log::enable();
        }
        let print_before = passes(self.print_before_all, &self.print_before)?;
        Ok(Wishes { flags: self, print_before, print_after: passes(self.print_after_all, &self.print_after)? })
    }
}

/// Rows of the table of times, beside those of the passes.
pub const PARSE: &str = "parse";
pub const ALL_PASSES: &str = "passes";
pub const PRINT: &str = "print";

/// What is known of one function, or of several together.
#[derive(Default)]
pub struct Report {
    pub log: String,
    times: Vec<(&'static str, Duration)>,
    /// By pass and rule.
    firings: BTreeMap<(&'static str, String), u64>,
}

impl Report {
    pub fn add_time(&mut self, row: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(known, _)| *known == row) {
            Some((_, sum)) => *sum += time,
            None => self.times.push((row, time)),
        }
    }

    pub fn timed<T>(&mut self, row: &'static str, work: impl FnOnce(&mut Report) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.add_time(row, start.elapsed());
        result
    }

    pub fn merge(&mut self, other: Report) {
        self.log += &other.log;
        other.times.into_iter().for_each(|(row, time)| self.add_time(row, time));
        other.firings.into_iter().for_each(|(key, count)| *self.firings.entry(key).or_default() += count);
    }

    /// The tables of `-stats` and `-time-passes`.
    pub fn tables(&self, wishes: &Wishes, total: Duration) -> String {
        let passes: Vec<_> = Pipeline::every_pass().passes().collect();
        let mut text = String::new();
        for pass in &passes {
            for ((_, rule), count) in self.firings.iter().filter(|((owner, _), _)| owner == pass) {
                text += &format!("{count:8} {pass} - {rule}\n");
            }
        }
        if wishes.flags.time_passes {
            let time = |row: &str| self.times.iter().find(|(known, _)| *known == row).map(|&(_, time)| time);
            let whole = |row: &str| (row.to_owned(), time(row).unwrap_or_default());
            let parts: Vec<_> = passes.iter().filter_map(|pass| Some((format!("  {pass}"), time(pass)?))).collect();
            let rest = whole(ALL_PASSES).1.saturating_sub(parts.iter().map(|&(_, time)| time).sum());
            let closing = [("  verifier".to_owned(), rest), whole(PRINT), ("elapsed".to_owned(), total)];
            for (row, time) in [whole(PARSE), whole(ALL_PASSES)].into_iter().chain(parts).chain(closing) {
                text += &format!("{row:42} {:.6}\n", time.as_secs_f64());
            }
        }
        text
    }
}

/// Fills in the report of one function.
pub struct Reporter<'a> {
    wishes: &'a Wishes<'a>,
    module: &'a IrModule,
    report: &'a mut Report,
    pass_start: Instant,
    listing_before: Option<Listing>,
}

impl<'a> Reporter<'a> {
    pub fn new(wishes: &'a Wishes, module: &'a IrModule, report: &'a mut Report) -> Reporter<'a> {
        Reporter { wishes, module, report, pass_start: Instant::now(), listing_before: None }
    }

    fn listing_if(&self, is_wanted: bool, function: &Function) -> Option<Listing> {
        let filter = &self.wishes.flags.filter_print_funcs;
        (is_wanted && (filter.is_empty() || filter.contains(&function.name)))
            .then(|| Listing::new(function, self.module))
    }

    fn log(&mut self, when: &str, pass: &str, function: &Function, text: impl std::fmt::Display) {
        self.report.log += &format!("# *** {when} {pass}: {} ***\n{text}", function.name);
    }
}

impl Observer for Reporter<'_> {
    fn before_pass(&mut self, pass: &'static str, function: &Function) {
        if let Some(listing) = self.listing_if(self.wishes.print_before.contains(&pass), function) {
            self.log("IR Dump Before", pass, function, listing);
        }
        self.listing_before = self.listing_if(self.wishes.flags.print_changed.is_some(), function);
        if self.wishes.flags.stats {
            rule_log::start();
        }
        self.pass_start = Instant::now();
    }

    fn printed(&mut self, text: &str) {
        self.report.log += text;
    }

    fn after_pass(&mut self, pass: &'static str, function: &Function) {
        self.report.add_time(pass, self.pass_start.elapsed());
        for firing in rule_log::finish() {
            *self.report.firings.entry((pass, firing.rule)).or_default() += 1;
        }
        if let Some(before) = self.listing_before.take() {
            let after = Listing::new(function, self.module);
            if before != after {
                self.log("Changed by", pass, function, before.difference(&after));
            } else if self.wishes.flags.print_changed.as_deref() != Some("diff-quiet") {
                self.log("Not changed by", pass, function, "");
            }
        }
        if let Some(listing) = self.listing_if(self.wishes.print_after.contains(&pass), function) {
            self.log("IR Dump After", pass, function, listing);
        }
    }
}
