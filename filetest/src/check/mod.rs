//! FileCheck: matches the directives of one file against the text of another.

mod directive;
mod numeric;
mod options;
mod pattern;
mod regex;
mod report;

use std::ops::Range;

pub(crate) use directive::find_directive;
use directive::{Directive, Kind, Step};
pub(crate) use options::Options;
use pattern::Variables;
use report::{Mismatch, Problem};

#[derive(Debug)]
pub(crate) enum CheckError {
    /// The directives are malformed, or there is no input.
    Unusable(String),
    Mismatch(String),
}

pub(crate) fn check(options: &Options, checks: &str, input: &[u8]) -> Result<(), CheckError> {
    let checks = normalize(checks.as_bytes(), options);
    let steps = directive::read_steps(&String::from_utf8_lossy(&checks), options).map_err(CheckError::Unusable)?;
    if input.is_empty() && !options.allow_empty {
        return Err(CheckError::Unusable("the text to check is empty".to_owned()));
    }
    let mut matcher = Matcher { options, input: &normalize(input, options), variables: options.variables.clone() };
    matcher.match_all(&steps).map_err(|mismatch| CheckError::Mismatch(mismatch.describe(&matcher, input)))
}

/// Turns CRLF into LF and, unless white space is strict, each run of blanks into one space.
fn normalize(text: &[u8], options: &Options) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(at + 1) == Some(&b'\n') => {}
            b' ' | b'\t' if !options.strict_whitespace => result.extend((result.last() != Some(&b' ')).then_some(b' ')),
            _ => result.push(byte),
        }
    }
    result
}

struct Matcher<'a> {
    options: &'a Options,
    input: &'a [u8],
    variables: Variables,
}

type Matched<'d, T> = Result<T, Mismatch<'d>>;

impl Matcher<'_> {
    /// The labels are found first. Each ends the section in which the directives before it must match.
    fn match_all<'d>(&mut self, steps: &'d [Step]) -> Matched<'d, ()> {
        let label = |step: &'d Step| step.anchor.as_ref().filter(|anchor| anchor.kind == Kind::Label);
        let mut rest = steps;
        let mut start = 0;
        while !rest.is_empty() {
            let length = rest.iter().position(|step| label(step).is_some()).map_or(rest.len(), |last| last + 1);
            let (section, later) = rest.split_at(length);
            let end = match label(&section[length - 1]) {
                Some(label) => self.expect(label, start..self.input.len())?.end,
                None => self.input.len(),
            };
            for step in section {
                start = self.match_step(step, start..end)?;
            }
            if self.options.scope_variables {
                self.variables.leave_scope();
            }
            (rest, start) = (later, end);
        }
        Ok(())
    }

    /// Returns the end of the match.
    fn match_step<'d>(&mut self, step: &'d Step, within: Range<usize>) -> Matched<'d, usize> {
        let mut start = within.start;
        let mut forbidden: &[Directive] = &[];
        for group in step.unordered.chunk_by(|a, b| a.kind == b.kind) {
            if group[0].kind == Kind::Not {
                forbidden = group;
                continue;
            }
            let matched = self.match_in_any_order(group, start..within.end)?;
            self.forbid(std::mem::take(&mut forbidden), start..matched.start)?;
            start = matched.end;
        }
        let matched = match &step.anchor {
            Some(anchor) => self.match_anchor(anchor, start..within.end)?,
            None => within.end..within.end,
        };
        self.forbid(forbidden, start..matched.start)?;
        Ok(matched.end)
    }

    fn match_anchor<'d>(&mut self, anchor: &'d Directive, within: Range<usize>) -> Matched<'d, Range<usize>> {
        let mut matched = self.expect(anchor, within.clone())?;
        let lines_down = match anchor.kind {
            Kind::Plain(count) => {
                for _ in 1..count {
                    let next = self.expect(anchor, matched.end..within.end)?;
                    // An empty match would be found again and again.
                    if next.end == std::mem::replace(&mut matched.end, next.end) {
                        break;
                    }
                }
                return Ok(matched);
            }
            Kind::Same => 0,
            Kind::Next => 1,
            Kind::Empty => {
                matched.start = matched.end;
                1
            }
            Kind::Label | Kind::Not | Kind::Dag => return Ok(matched),
        };
        if count_newlines(&self.input[within.start..matched.start]) != lines_down {
            return Err(Mismatch { directive: anchor, problem: Problem::Missing, at: within });
        }
        Ok(matched)
    }

    /// Returns the range from the first match to the last.
    fn match_in_any_order<'d>(&mut self, group: &'d [Directive], within: Range<usize>) -> Matched<'d, Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        let mut all = Range { start: within.end, end: within.start };
        for directive in group {
            let mut found = self.expect(directive, within.clone())?;
            while let Some(other) = taken.iter().find(|other| found.start < other.end && other.start < found.end) {
                found = self.expect(directive, other.end..within.end)?;
            }
            all = all.start.min(found.start)..all.end.max(found.end);
            if !self.options.allow_dag_overlap {
                taken.insert(taken.partition_point(|other| other.start < found.start), found);
            }
        }
        Ok(all)
    }

    fn forbid<'d>(&mut self, directives: &'d [Directive], within: Range<usize>) -> Matched<'d, ()> {
        directives.iter().try_for_each(|directive| match self.find(directive, within.clone())? {
            Some(at) => Err(Mismatch { directive, problem: Problem::Forbidden, at }),
            None => Ok(()),
        })
    }

    fn expect<'d>(&mut self, directive: &'d Directive, within: Range<usize>) -> Matched<'d, Range<usize>> {
        self.find(directive, within.clone())?.ok_or(Mismatch { directive, problem: Problem::Missing, at: within })
    }

    fn find<'d>(&mut self, directive: &'d Directive, within: Range<usize>) -> Matched<'d, Option<Range<usize>>> {
        let found = directive.pattern.find(self.input, within.clone(), &mut self.variables, self.options.ignore_case);
        found.map_err(|cause| Mismatch { directive, problem: Problem::Unresolved(cause), at: within })
    }
}

fn count_newlines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}
