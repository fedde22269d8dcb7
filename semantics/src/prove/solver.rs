//! The SMT solver, which runs as a process of its own for each question.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::graph::Id;

/// Z3, with a limit on the time for each function.
#[derive(Clone, Debug)]
pub struct Solver {
    program: PathBuf,
    limit: Duration,
}

pub(super) enum Answer {
    Impossible,
    /// The values that were asked for, in hexadecimal.
    Example(Vec<String>),
    TimedOut,
}

impl Solver {
    /// Looks for the solver on `PATH`. The error says what to install.
    pub fn find(limit: Duration) -> io::Result<Solver> {
        let name = format!("z3{}", std::env::consts::EXE_SUFFIX);
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let program = std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| path.is_file());
        let advice = "proofs need the SMT solver z3 on PATH: install it with `apt-get install z3` or `brew install z3`";
        Ok(Solver { program: program.ok_or(io::Error::new(io::ErrorKind::NotFound, advice))?, limit })
    }

    /// Asks whether the one bit of `goal` can be set, and if so, for which values of `shown`.
    pub(super) fn satisfy(&self, definitions: &str, goal: Id, shown: &[Id]) -> io::Result<Answer> {
        let mut script = format!("(set-logic QF_BV)\n{definitions}(assert (= {goal} #b1))\n(check-sat)\n");
        script.extend(shown.iter().map(|id| format!("(get-value ({id}))\n")));
        let mut child = Command::new(&self.program)
            .args(["-in", &format!("-T:{}", self.limit.as_secs().max(1))])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut input = child.stdin.take().expect("it is piped");
        // The solver may stop reading, or answer before it has read everything. Its output tells in either case.
        let output = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(script.as_bytes()));
            child.wait_with_output()
        })?;
        let output = String::from_utf8_lossy(&output.stdout);
        match output.lines().next().unwrap_or_default().trim() {
            "unsat" => Ok(Answer::Impossible),
            "sat" => Ok(Answer::Example(output.split('#').skip(1).map(hexadecimal).collect())),
            "timeout" | "unknown" => Ok(Answer::TimedOut),
            other => Err(io::Error::other(format!("{} answered '{other}'", self.program.display()))),
        }
    }
}

/// Respells the `x1f` or `b11111` at the start of `text` as `0x1f`.
fn hexadecimal(text: &str) -> String {
    let literal = text.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let Some(bits) = literal.strip_prefix('b') else { return format!("0{literal}") };
    let digits = bits.as_bytes().rchunks(4).rev().map(|bits| bits.iter().fold(0, |digit, bit| 2 * digit + (bit & 1)));
    digits.fold("0x".to_owned(), |text, digit| format!("{text}{digit:x}"))
}
