//! The two ways to tell whether a candidate still shows the fault.

use std::io;

use gmir::{ErrorKind, Function};

use super::command::UserTest;
use crate::cli::meaning::{self, Agreement};
use crate::{Context, Pipeline, Program, Target};

pub(super) trait Oracle {
    /// Takes a candidate as text, and as what that reads as.
    fn shows_fault(&mut self, text: &str, program: &Program) -> bool;
}

/// What must stay the same, so that the search does not drift to another fault.
#[derive(PartialEq)]
enum Symptom {
    /// With the words of the error, but for those that name registers or numbers.
    Fails(ErrorKind, Vec<String>),
    ChangesMeaning,
}

/// A pass fails, or the passes change the meaning.
pub(super) struct PassFault<'a> {
    target: &'a Target,
    pipeline: Pipeline,
    context: Context,
    symptom: Symptom,
    /// What goes wrong in the last candidate that has shown it.
    pub report: String,
}

impl<'a> PassFault<'a> {
    /// That of the first function which has one.
    pub fn find<'p>(target: &'a Target, program: &'p Program, pipeline: &Pipeline) -> Option<(&'p Function, Self)> {
        let (pipeline, symptom) = (pipeline.clone().verify_each(true), Symptom::ChangesMeaning);
        let mut fault = PassFault { target, pipeline, context: Context::new(), symptom, report: String::new() };
        let (function, found) = program.functions.iter().find_map(|it| Some((it, fault.examine(program, it)?)))?;
        (fault.symptom, fault.report) = found;
        Some((function, fault))
    }

    fn examine(&mut self, program: &Program, before: &Function) -> Option<(Symptom, String)> {
        let mut after = before.clone();
        if let Err(error) = self.pipeline.run(self.target, &program.module, &mut after, &mut self.context) {
            let report = error.to_string();
            let is_stable = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['%', '(']);
            let words = report.split(' ').filter(is_stable).map(str::to_owned).collect();
            return Some((Symptom::Fails(error.kind(), words), report));
        }
        match meaning::compare(self.target, &program.module, before, &after) {
            Agreement::Different(report) => Some((Symptom::ChangesMeaning, report)),
            Agreement::Same | Agreement::Unknown(_) => None,
        }
    }
}

impl Oracle for PassFault<'_> {
    fn shows_fault(&mut self, _: &str, program: &Program) -> bool {
        let found = program.functions.first().and_then(|function| self.examine(program, function));
        found.filter(|(symptom, _)| *symptom == self.symptom).map(|(_, report)| self.report = report).is_some()
    }
}

/// The user's command succeeds.
pub(super) struct CommandFault<'a> {
    pub test: UserTest<'a>,
    /// The command sees each candidate as it would be written out, with this at its top.
    pub run_line: &'a str,
    /// After an error, no candidate is tried.
    pub error: Option<io::Error>,
}

impl Oracle for CommandFault<'_> {
    fn shows_fault(&mut self, text: &str, _: &Program) -> bool {
        self.error.is_none()
            && self.test.accepts(&format!("{}{text}", self.run_line)).unwrap_or_else(|error| {
                self.error = Some(error);
                false
            })
    }
}
