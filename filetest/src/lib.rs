//! Runs fixtures in the style of LLVM's lit and FileCheck, without a shell or any other process.
//!
//! A [`Fixture`] is a text file with `RUN:` lines. `FileCheck` and `not` are built in, and every other command goes
//! to the caller's [`Tools`].

mod bless;
mod check;
mod condition;
mod scratch;
mod script;
mod session;
mod shell;
mod unwritten;

use std::path::Path;

pub use scratch::ScratchFolder;
use script::Script;
use session::{Checks, Session};

/// The programs that RUN lines can name.
pub trait Tools {
    fn provides(&self, program: &str) -> bool;

    /// Runs a program that this provides. An error ends the line, even under `not`.
    fn run(&mut self, program: &str, arguments: &[String], stdin: &[u8]) -> Result<Output, Stop>;
}

/// What a command leaves behind.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub status: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Why a fixture did not pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Failed(String),
    /// It needs something that is not offered here.
    Unsupported(String),
    /// It failed, as its `XFAIL:` line says it does.
    FailedAsExpected,
}

/// The RUN lines that need something that is not offered here, each as its number and the reason.
pub type Skipped = Vec<String>;

pub struct Fixture<'a> {
    path: &'a Path,
    text: &'a str,
    script: Script,
}

impl<'a> Fixture<'a> {
    /// Reads the fixture that is stored at `path` with the contents `text`. `features` are the names that hold in
    /// `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:` lines.
    pub fn parse(path: &'a Path, text: &'a str, features: &[&str]) -> Result<Fixture<'a>, Stop> {
        Ok(Fixture { path, text, script: Script::parse(text, features)? })
    }

    pub fn run(&self, tools: &mut dyn Tools) -> Result<Skipped, Stop> {
        match (Session::new(self.path, tools, Checks::Match).run(&self.script), self.script.expects_failure) {
            (Ok((_, skipped)), true) => Err(match skipped.into_iter().next() {
                // That may be the line that fails.
                Some(reason) => Stop::Unsupported(reason),
                None => Stop::Failed("it passes, but has an XFAIL line".to_owned()),
            }),
            (Err(Stop::Failed(_)), true) => Err(Stop::FailedAsExpected),
            (outcome, _) => Ok(outcome?.1),
        }
    }

    /// Runs the commands that are meant to succeed and matches no CHECK line, for tools that judge their own output.
    pub fn run_unchecked(&self, tools: &mut dyn Tools) -> Result<Skipped, Stop> {
        match Session::new(self.path, tools, Checks::Skip).run(&self.script) {
            Err(Stop::Failed(_)) if self.script.expects_failure => Err(Stop::FailedAsExpected),
            outcome => Ok(outcome?.1),
        }
    }

    /// Whether it has the note that a program wrote its CHECK lines, so that nothing is lost by writing them again.
    pub fn is_generated(&self) -> bool {
        bless::is_generated(self.text)
    }

    /// The fixture's text, with CHECK lines for the MIR that its RUN lines now print. Those that only skipped lines
    /// use stay as they are.
    pub fn bless(&self, tools: &mut dyn Tools) -> Result<(String, Skipped), Stop> {
        if self.script.expects_failure {
            return Err(Stop::FailedAsExpected);
        }
        let (recordings, skipped) = Session::new(self.path, tools, Checks::Record).run(&self.script)?;
        Ok((bless::rewrite(self.text, &recordings).map_err(Stop::Failed)?, skipped))
    }
}

/// The programs that the RUN lines of a text name, each with its arguments, in which nothing is substituted.
pub fn commands(text: &str, features: &[&str]) -> Vec<(String, Vec<String>)> {
    let lines = Script::parse(text, features).unwrap_or_default().lines;
    let pipelines = lines.iter().flat_map(|line| shell::parse(&line.text, &mut |_| Ok((1, "%".to_owned())))).flatten();
    let commands = pipelines.flat_map(|pipeline| pipeline.commands);
    commands.map(|command| (command.program().to_owned(), command.words[1..].to_vec())).collect()
}
