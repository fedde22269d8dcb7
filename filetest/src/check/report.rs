//! Shows a failed directive beside the text that it failed on.

use std::ops::Range;

use super::directive::{Directive, Kind};
use super::{Matcher, count_newlines};

const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 3;
const MAX_LINES_SEARCHED: usize = 20;

pub(super) enum Problem {
    Missing,
    Forbidden,
    Unresolved(String),
}

pub(super) struct Mismatch<'a> {
    pub directive: &'a Directive,
    pub problem: Problem,
    /// The range that was searched, or the forbidden match.
    pub at: Range<usize>,
}

impl Mismatch<'_> {
    /// A difference: `-` marks what was expected and `+` what stands in its place.
    pub fn describe(&self, matcher: &Matcher, original_input: &[u8]) -> String {
        let Directive { kind, name, line, pattern } = self.directive;
        let line_of = |offset: usize| count_newlines(&matcher.input[..offset]);
        let here = line_of(self.at.start);
        let next = here + usize::from(self.at.start > 0);
        let searched = next..(line_of(self.at.end) + 1).min(next + MAX_LINES_SEARCHED);
        let (cause, culprits) = match (&self.problem, kind) {
            (Problem::Forbidden, _) => ("the output has what it must not", here..here + 1),
            (Problem::Unresolved(cause), _) => (cause.as_str(), next..next),
            (Problem::Missing, Kind::Same) => ("the rest of the line differs", here..here + 1),
            (Problem::Missing, Kind::Next | Kind::Empty) => ("the next line differs", here + 1..here + 2),
            (Problem::Missing, _) => ("not found in the output", searched),
        };

        let input = String::from_utf8_lossy(original_input);
        let lines: Vec<_> = input.lines().collect();
        let numbered = |sign: char, range: Range<usize>| -> String {
            range.filter_map(|at| Some(format!("{sign} {:5} | {}\n", at + 1, lines.get(at)?))).collect()
        };
        let indent = lines.get(culprits.start).map_or(0, |line| line.len() - line.trim_start().len());
        let pattern = pattern.show(&matcher.variables);
        let file = &matcher.options.check_file;
        let mut report = format!("{file}:{line}: {name}: {cause}\n");
        report += &numbered(' ', culprits.start.saturating_sub(LINES_BEFORE)..culprits.start);
        let label = if *kind == Kind::Not { "not" } else { "" };
        report += &format!("- {label:>5} | {:indent$}{pattern}\n", "");
        report += &numbered('+', culprits.clone());
        report + &numbered(' ', culprits.end..culprits.end + LINES_AFTER)
    }
}
