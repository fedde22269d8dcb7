//! Carries out the RUN lines of one fixture.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::bless::Recording;
use crate::check::{self, CheckError};
use crate::scratch::ScratchFolder;
use crate::script::{RunLine, Script};
use crate::shell::{self, Command, Pipeline, Sink, When};
use crate::unwritten::{self, Unwritten};
use crate::{Output, Skipped, Stop, Tools};

/// What becomes of the `FileCheck` commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checks {
    Match,
    Skip,
    /// Keeps the MIR that would be checked against the fixture, and matches any other text.
    Record,
}

pub(crate) struct Session<'a> {
    fixture: &'a Path,
    tools: &'a mut dyn Tools,
    checks: Checks,
    scratch: Option<ScratchFolder>,
    unwritten: Unwritten,
    recordings: Vec<Recording>,
}

pub(crate) const NULL_DEVICE: &str = "/dev/null";

impl<'a> Session<'a> {
    pub fn new(fixture: &'a Path, tools: &'a mut dyn Tools, checks: Checks) -> Session<'a> {
        Session { fixture, tools, checks, scratch: None, unwritten: Unwritten::default(), recordings: Vec::new() }
    }

    /// A line that is unsupported is skipped. The fixture is unsupported only if all are.
    pub fn run(mut self, script: &Script) -> Result<(Vec<Recording>, Skipped), Stop> {
        let mut skipped = Vec::new();
        for line @ RunLine { number, text } in &script.lines {
            match self.run_line(text) {
                Ok(()) => {}
                Err(Stop::Unsupported(reason)) => {
                    skipped.push(format!("line {number}: {reason}"));
                    self.note_unwritten(line)?;
                }
                Err(Stop::Failed(report)) => return Err(Stop::Failed(format!("line {number}: RUN: {text}\n{report}"))),
                Err(stop) => return Err(stop),
            }
        }
        if skipped.len() == script.lines.len() {
            return Err(Stop::Unsupported(skipped.swap_remove(0)));
        }
        Ok((self.recordings, skipped))
    }

    /// A foreign program may write any scratch file that it names, and a line that needs a shell any at all.
    fn note_unwritten(&mut self, &RunLine { number, ref text }: &RunLine) -> Result<(), Stop> {
        let scratch = if text.contains("%t") || text.contains("%T") { Some(self.scratch()?.to_owned()) } else { None };
        let Ok(pipelines) = shell::parse(text, &mut |text| self.substitute(text)) else {
            scratch.into_iter().for_each(|folder| self.unwritten.insert(folder, number));
            return Ok(());
        };
        for command in pipelines.iter().flat_map(|pipeline| &pipeline.commands) {
            let foreign_scratch = scratch.as_ref().filter(|_| !self.knows(command.program()));
            let may_write = |path: &&str| foreign_scratch.is_some_and(|folder| Path::new(path).starts_with(folder));
            for path in unwritten::outputs(command, true).chain(unwritten::mentions(command).filter(may_write)) {
                self.unwritten.insert(path, number);
            }
        }
        Ok(())
    }

    fn knows(&self, program: &str) -> bool {
        program == "FileCheck" || self.tools.provides(program)
    }

    fn run_line(&mut self, line: &str) -> Result<(), Stop> {
        let pipelines = shell::parse(line, &mut |text| self.substitute(text))?;
        let commands = || pipelines.iter().flat_map(|pipeline| &pipeline.commands);
        if let Some(program) = commands().map(Command::program).find(|program| !self.knows(program)) {
            return Err(Stop::Unsupported(format!("it needs the program '{program}'")));
        }
        if let Some(writer) = commands().find_map(|command| self.unwritten.follow(command)) {
            return Err(Stop::Unsupported(format!("it needs a file from line {writer}")));
        }
        let mut failure = None;
        for pipeline in &pipelines {
            let is_due = match pipeline.when {
                When::Always | When::AfterSuccess => failure.is_none(),
                When::AfterFailure => failure.is_some(),
            };
            let is_meant_to_fail = pipeline.commands.iter().any(|command| command.negated);
            if is_due && !(self.checks == Checks::Skip && is_meant_to_fail) {
                failure = self.run_pipeline(pipeline)?;
            }
        }
        failure.map_or(Ok(()), |report| Err(Stop::Failed(report)))
    }

    fn substitute(&mut self, text: &str) -> Result<(usize, String), Stop> {
        let show = |path: &Path| path.to_string_lossy().into_owned();
        let folder = self.fixture.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let (length, value) = match text.as_bytes() {
            [_, b's', ..] => (2, show(self.fixture)),
            [_, b'S' | b'p', ..] => (2, show(folder)),
            [_, b't', ..] => (2, show(&self.scratch()?.join("t"))),
            [_, b'T', ..] => (2, show(self.scratch()?)),
            [_, b'%', ..] => (2, "%".to_owned()),
            _ if text.starts_with("%if ") => return Err(Stop::Unsupported("it needs lit's '%if'".to_owned())),
            _ => (1, "%".to_owned()),
        };
        Ok((length, value))
    }

    fn scratch(&mut self) -> Result<&Path, Stop> {
        let folder = self.scratch.take().map_or_else(ScratchFolder::create, Ok);
        let folder = folder.map_err(|error| Stop::Failed(format!("cannot make a folder for %t: {error}")))?;
        Ok(self.scratch.insert(folder).path())
    }

    /// Returns a report if one of the commands fails.
    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<Option<String>, Stop> {
        let mut pipe = Vec::new();
        let mut is_plain_output = true;
        for command in &pipeline.commands {
            let stdin = match &command.stdin {
                Some(path) => read(path)?,
                None => std::mem::take(&mut pipe),
            };
            let output = match command.program() {
                "FileCheck" => self.file_check(&command.words[1..], stdin, is_plain_output && !command.negated)?,
                program => self.tools.run(program, &command.words[1..], &stdin)?,
            };
            if (output.status != 0) != command.negated {
                let (program, stderr) = (command.program(), String::from_utf8_lossy(&output.stderr));
                return Ok(Some(match output.status {
                    0 => format!("{program} was expected to fail, but succeeded"),
                    _ if stderr.is_empty() => format!("{program} failed:\n{}", String::from_utf8_lossy(&output.stdout)),
                    _ => stderr.into_owned(),
                }));
            }
            is_plain_output &= !command.negated && command.stderr != Sink::Pipe;
            pipe = deliver(command, output)?;
        }
        Ok(None)
    }

    fn file_check(&mut self, arguments: &[String], stdin: Vec<u8>, may_record: bool) -> Result<Output, Stop> {
        if self.checks == Checks::Skip {
            return Ok(Output::default());
        }
        let options =
            check::Options::parse(arguments).map_err(|problem| Stop::Failed(format!("FileCheck: {problem}")))?;
        let input = options.input_file.as_deref().map_or(Ok(stdin), read)?;
        if self.checks == Checks::Record && Path::new(&options.check_file) == self.fixture {
            let recording = Recording::new(options.clone(), &input, may_record);
            let is_rewritten = recording.is_rewritten();
            self.recordings.push(recording);
            if is_rewritten {
                return Ok(Output::default());
            }
        }
        let checks = read(&options.check_file)?;
        let (status, report) = match check::check(&options, &String::from_utf8_lossy(&checks), &input) {
            Ok(()) => (0, String::new()),
            Err(CheckError::Mismatch(report)) => (1, report),
            Err(CheckError::Unusable(report)) => (2, report),
        };
        Ok(Output { status, stdout: Vec::new(), stderr: report.into() })
    }
}

fn read(path: &str) -> Result<Vec<u8>, Stop> {
    if path == NULL_DEVICE {
        return Ok(Vec::new());
    }
    fs::read(path).map_err(|error| Stop::Failed(format!("cannot read {path}: {error}")))
}

/// Sends a command's output where it is redirected, and returns what goes down the pipe. Where both streams share a
/// sink, the messages come first.
fn deliver(command: &Command, output: Output) -> Result<Vec<u8>, Stop> {
    let mut pipe = Vec::new();
    let streams = match command.stdout == command.stderr {
        true => vec![(&command.stdout, [output.stderr, output.stdout].concat())],
        false => vec![(&command.stderr, output.stderr), (&command.stdout, output.stdout)],
    };
    for (sink, bytes) in streams {
        match sink {
            Sink::Pipe => pipe = bytes,
            Sink::File { path, append } if path != NULL_DEVICE => {
                let file = fs::File::options().write(true).create(true).append(*append).truncate(!append).open(path);
                let written = file.and_then(|mut file| file.write_all(&bytes));
                written.map_err(|error| Stop::Failed(format!("cannot write {path}: {error}")))?;
            }
            Sink::File { .. } | Sink::Log => {}
        }
    }
    Ok(pipe)
}
