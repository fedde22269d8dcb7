//! The standard streams, and the errors that end a command.

use std::fmt::{self, Display};
use std::io::{Read, Write};

pub struct Console<'a> {
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    /// Standard error is a terminal.
    pub is_terminal: bool,
}

impl Console<'_> {
    /// Writes to standard output.
    pub fn print(&mut self, text: impl Display) -> Result<(), Failure> {
        self.print_bytes(text.to_string().as_bytes())
    }

    pub fn print_bytes(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let written = self.stdout.write_all(bytes).and_then(|()| self.stdout.flush());
        written.map_err(|error| Failure::new(format!("cannot write to standard output: {error}")))
    }

    /// Writes to standard error. If that fails, there is nowhere left to say so.
    pub fn note(&mut self, text: impl Display) {
        _ = self.stderr.write_all(text.to_string().as_bytes());
    }

    pub fn warn(&mut self, message: impl Display) {
        self.note(format_args!("gmirc: warning: {message}\n"));
    }
}

/// An error as the user sees it, in whole lines.
#[derive(Clone, Debug)]
pub struct Failure {
    text: String,
    /// What llc has and gmirc has not, such as `the GPU 'tahiti'`, if that is the cause.
    pub(super) lack: Option<String>,
}

impl Failure {
    pub fn new(message: impl Display) -> Failure {
        Failure::verbatim(format!("gmirc: error: {message}\n"))
    }

    pub fn verbatim(text: String) -> Failure {
        Failure { text, lack: None }
    }

    pub(super) fn lacking(self, lack: Option<String>) -> Failure {
        Failure { lack, ..self }
    }
}

/// For an error that has no place in a file; see [`Source::failure`](super::Source::failure) for the others.
impl From<gmir::Error> for Failure {
    fn from(error: gmir::Error) -> Failure {
        Failure::new(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
