//! Which rules the fixtures vouch for.

use std::collections::BTreeSet;

use super::{PassOf, Verdict};
use crate::check::Proof;
use crate::cli::flags::all_rules;

type Rules = BTreeSet<(PassOf, String)>;

/// The rules that are not `among` those of any passing fixture, each after its pass. A rule that several passes
/// share, with one name and one summary, needs to fire in only one of them.
fn missing<'a>(
    verdicts: impl IntoIterator<Item = &'a Verdict>,
    among: &[fn(&Verdict) -> &Rules],
) -> Vec<(PassOf, &'static str)> {
    let passing = verdicts.into_iter().filter(|verdict| verdict.outcome.is_ok());
    let fired: BTreeSet<_> = passing
        .flat_map(|verdict| among.iter().flat_map(|rules| rules(verdict)))
        .map(|(pass, rule)| (*pass, &**rule))
        .collect();
    let (covered, others): (Vec<_>, Vec<_>) = all_rules()
        .into_iter()
        .map(|(isa, pass, rule)| ((isa, pass), rule))
        .partition(|(pass, rule)| fired.contains(&(*pass, rule.name)));
    let covered: BTreeSet<_> = covered.iter().map(|(_, rule)| (rule.name, &rule.summary)).collect();
    let unfired = others.iter().filter(|(_, rule)| !covered.contains(&(rule.name, &rule.summary)));
    unfired.map(|(pass, rule)| (*pass, rule.name)).collect()
}

/// The rules that none of the fixtures fired in code that was checked for meaning, or that says why it cannot be.
pub fn unfired_rules<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Vec<(PassOf, &'static str)> {
    missing(verdicts, &[|verdict| &verdict.fired, |verdict| &verdict.excused])
}

/// For each pass that ran, how many of its rules are proved, only tested, and neither.
pub(super) fn table(verdicts: &[Verdict], names_unproved: bool) -> String {
    let (unfired, unproved) = (missing(verdicts, &[|it| &it.fired]), missing(verdicts, &[|it| &it.proved]));
    let mut text = format!("{:50} {:>7} {:>7} {:>7}\n", "rules of", "proved", "tested", "neither");
    let mut add_row = |name: &str, [all, unproved, unfired]: [usize; 3]| {
        text += &format!("{name:50} {:7} {:7} {unfired:7}\n", all - unproved, unproved - unfired);
    };
    let rules = Vec::from_iter(all_rules().into_iter().map(|(isa, pass, rule)| ((isa, pass), rule.name)));
    let (mut totals, mut names) = ([0; 3], String::new());
    for pass in rules.chunk_by(|a, b| a.0 == b.0).map(|rules| rules[0].0) {
        if verdicts.iter().any(|verdict| verdict.passes.contains(&pass)) {
            let counts = [&rules, &unproved, &unfired].map(|list| list.iter().filter(|rule| rule.0 == pass).count());
            add_row(&format!("{} {}", pass.0, pass.1), counts);
            totals = [0, 1, 2].map(|column| totals[column] + counts[column]);
            for (_, rule) in unproved.iter().filter(|rule| names_unproved && rule.0 == pass) {
                names += &format!("not proved: {} {} {rule}\n", pass.0, pass.1);
            }
        }
    }
    add_row("all", totals);
    let proofs = || verdicts.iter().flat_map(|verdict| &verdict.proofs);
    let [proved, late] = [Proof::Proved, Proof::TimedOut].map(|kind| proofs().filter(|it| it.1 == kind).count());
    names
        + &text
        + &format!(
            "functions: {proved} proved, {late} timed out, {} not expressible\n",
            proofs().count() - proved - late
        )
}
