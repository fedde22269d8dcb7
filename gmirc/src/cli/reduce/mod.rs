//! `gmirc reduce`: shrinks a file that shows a fault to a small fixture.

mod branches;
mod command;
mod oracle;
mod search;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use self::command::UserTest;
use self::oracle::{CommandFault, PassFault};
use self::search::Search;
use super::history::{Subject, SubjectFlags};
use super::target_flags::spelled_target;
use super::{Console, Failure, files};
use crate::{Pipeline, Program, Target};

#[derive(clap::Args)]
pub struct Flags {
    /// Where to write the fixture, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    subject: SubjectFlags,
    /// A test of your own, which exits with 0 while the fault shows; it gets the file for %s, or as its last argument
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let subject = flags.subject.load(console)?;
    subject.target.subtarget(&subject.program.module, &subject.program.functions[0])?;
    let (target, passes) = (spelled_target(&subject.target), flags.subject.passes.spelled());
    let run_line = format!("# RUN: gmirc {target}{passes} %s -o - | FileCheck %s\n");
    let Reduction { text, report, instructions: [before, after] } = match flags.command.split_first() {
        Some((program, arguments)) => reduce_by_command(&subject, &run_line, program, arguments)?,
        None => reduce(&subject.target, &subject.program, &subject.pipeline).ok_or_else(|| {
            Failure::new("there is nothing to reduce: no pass fails, and no function is found to change its meaning")
        })?,
    };
    files::write_output(&flags.output, &[run_line, text], console)?;
    report.trim_end().lines().for_each(|line| console.note(format_args!("{line}\n")));
    console.note(format_args!("reduced from {before} to {after} instructions\n"));
    Ok(0)
}

pub struct Reduction {
    /// A `.mir` file.
    pub text: String,
    /// What goes wrong in it, where that is known.
    pub report: String,
    /// Before and after.
    pub instructions: [usize; 2],
}

/// Reduces the first function of the program on which a pass fails, or whose meaning the passes change.
pub fn reduce(target: &Target, program: &Program, pipeline: &Pipeline) -> Option<Reduction> {
    let (function, mut fault) = PassFault::find(target, program, pipeline)?;
    let reduction = finish(Search::new(target, program, std::slice::from_ref(function), &mut fault));
    Some(Reduction { report: fault.report, ..reduction })
}

fn reduce_by_command(
    subject: &Subject,
    run_line: &str,
    name: &OsString,
    arguments: &[OsString],
) -> Result<Reduction, Failure> {
    let cannot_run = |error| Failure::new(format!("cannot run {}: {error}", name.display()));
    let mut fault = CommandFault { test: UserTest::new(name, arguments).map_err(cannot_run)?, run_line, error: None };
    let mut search = Search::new(&subject.target, &subject.program, &subject.program.functions, &mut fault);
    let reduction = search.shows_fault().then(|| finish(search));
    fault.error.map_or(Ok(()), |error| Err(cannot_run(error)))?;
    reduction.ok_or_else(|| {
        Failure::new(format!("there is nothing to reduce: {} does not exit with 0 on the whole input", name.display()))
    })
}

fn finish(mut search: Search<'_>) -> Reduction {
    let before = search.count_instructions();
    search.run();
    Reduction { text: search.text(), report: String::new(), instructions: [before, search.count_instructions()] }
}
