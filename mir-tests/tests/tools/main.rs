//! The commands of `gmirc`, used as a person would. What a RUN line can say is in `fixtures/command-line` instead.

mod bad_input;
mod check;
mod explain;
mod ir;
mod line_table;
mod machine_code;
mod matrices;
mod no_guesses;
mod objects;
mod opcodes;
mod peers;
mod preloading;
mod r600;
mod reduce;
mod run;
mod runner;
mod supported;
mod tail_calls;
mod view;
mod worst_cases;

use std::fs;
use std::path::{Path, PathBuf};

use gmirc::cli::{self, Console};

struct Outcome {
    status: u8,
    stdout: String,
    stderr: String,
}

fn gmirc(arguments: &[&str], mut stdin: &[u8]) -> Outcome {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let console = &mut Console { stdin: &mut stdin, stdout: &mut stdout, stderr: &mut stderr, is_terminal: false };
    let status = cli::main(["gmirc"].iter().chain(arguments), console);
    Outcome { status, stdout: String::from_utf8(stdout).unwrap(), stderr: String::from_utf8(stderr).unwrap() }
}

/// A file of one function with these lines as its only block. The first of them is line 5.
fn function(lines: &str) -> String {
    let body: String = lines.lines().map(|line| format!("    {}\n", line.trim())).collect();
    format!("---\nname: f\nbody: |\n  bb.0:\n{body}")
}

fn loadable_of_ir(gpu: &str, text: &str) -> Vec<u8> {
    let target = gmirc::Target::new(gpu).unwrap();
    let program = gmirc::Program::from_ir(text.as_bytes(), &target).unwrap();
    program.to_binary(&target).unwrap().to_bytes(gmirc::FileType::Loadable).unwrap()
}

/// Writes a file that only one test knows by this name.
fn scratch_file(name: &str, contents: &str) -> String {
    let path: PathBuf = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, contents).unwrap();
    path.display().to_string()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "'{part}' is not in:\n{text}");
}

#[track_caller]
fn assert_ends(outcome: Outcome, status: u8, part: &str) {
    let text = outcome.stdout + &outcome.stderr;
    assert_eq!(outcome.status, status, "{text}");
    assert_has(&text, part);
}
