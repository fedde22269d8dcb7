//! Which rules the fixtures vouch for. Each form of a rule counts by itself.

use std::collections::BTreeSet;
use std::fmt;

use gmir::pass::RuleInfo;

use super::fixture::Forms;
use super::{PassOf, Verdict};
use crate::check::Proof;
use crate::cli::flags::all_rules;

/// One form of a rule, or a rule that has no forms.
pub struct Form {
    pub pass: PassOf,
    rule: RuleInfo,
    number: usize,
}

impl Form {
    fn all() -> impl Iterator<Item = Form> {
        all_rules().into_iter().flat_map(|(isa, pass, rule)| {
            (0..rule.forms.len().max(1)).map(move |number| Form { pass: (isa, pass), rule: rule.clone(), number })
        })
    }

    /// It is the same in all passes that share the rule.
    fn identity(&self) -> (&str, &str, usize) {
        (self.rule.name, &self.rule.summary, self.number)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.rule.forms[..] {
            [] | [_] => write!(out, "{}", self.rule.name),
            forms => write!(out, "{} => {}", self.rule.name, forms[self.number]),
        }
    }
}

/// The forms that are not `among` those of any passing fixture. One that several passes share needs to fire in only
/// one of them.
fn missing<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>, among: &[fn(&Verdict) -> &Forms]) -> Vec<Form> {
    let passing = verdicts.into_iter().filter(|verdict| verdict.outcome.is_ok());
    let fired: BTreeSet<_> = passing
        .flat_map(|verdict| among.iter().flat_map(|forms| forms(verdict)))
        .map(|(pass, rule, number)| (*pass, &**rule, *number))
        .collect();
    let (covered, mut others): (Vec<_>, Vec<_>) =
        Form::all().partition(|form| fired.contains(&(form.pass, form.rule.name, form.number)));
    let covered = BTreeSet::from_iter(covered.iter().map(Form::identity));
    others.retain(|form| !covered.contains(&form.identity()));
    others
}

/// The forms that none of the fixtures fired in code that was checked for meaning, or that says why it cannot be.
pub fn unfired_forms<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Vec<Form> {
    missing(verdicts, &[|verdict| &verdict.fired, |verdict| &verdict.excused])
}

/// For each pass that ran, how many forms of its rules are proved, only tested, and neither.
pub(super) fn table(verdicts: &[Verdict], names_unproved: bool) -> String {
    let (unfired, unproved) = (missing(verdicts, &[|it| &it.fired]), missing(verdicts, &[|it| &it.proved]));
    let mut text = format!("{:50} {:>7} {:>7} {:>7}\n", "rules of", "proved", "tested", "neither");
    let mut add_row = |name: &str, [all, unproved, unfired]: [usize; 3]| {
        text += &format!("{name:50} {:7} {:7} {unfired:7}\n", all - unproved, unproved - unfired);
    };
    let forms = Vec::from_iter(Form::all());
    let (mut totals, mut names) = ([0; 3], String::new());
    for pass in forms.chunk_by(|a, b| a.pass == b.pass).map(|forms| forms[0].pass) {
        if verdicts.iter().any(|verdict| verdict.passes.contains(&pass)) {
            let counts = [&forms, &unproved, &unfired].map(|list| list.iter().filter(|form| form.pass == pass).count());
            add_row(&format!("{} {}", pass.0, pass.1), counts);
            totals = [0, 1, 2].map(|column| totals[column] + counts[column]);
            for form in unproved.iter().filter(|form| names_unproved && form.pass == pass) {
                names += &format!("not proved: {} {} {form}\n", pass.0, pass.1);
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
