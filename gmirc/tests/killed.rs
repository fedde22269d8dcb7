//! A run that is killed leaves no temporary file.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const FUNCTION: &str = "---\nname: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    $vgpr0 = COPY %0\n";

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

/// The patience is only there so that a fault ends the test.
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..12_000).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(5));
            false
        }
    })
}

/// Runs gmirc on `text` with an empty folder as its current and its temporary one, and kills it once it is `busy`.
/// Nobody reads its pipes or closes its input, so it can be made to wait.
fn assert_leaves_nothing(arguments: &[&str], text: &str, busy: impl Fn(u32, &Path) -> bool) {
    let (inputs, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let input = inputs.path().join("input.mir");
    fs::write(&input, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gmirc"));
    command.args(arguments.iter().map(|&word| if word == "INPUT" { input.as_os_str() } else { word.as_ref() }));
    command.current_dir(&folder).env("TMPDIR", folder.path()).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let was_busy = eventually(|| busy(child.id(), folder.path()));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(was_busy && eventually(|| is_empty(folder.path())), "busy: {was_busy}");
}

fn has_scratch_file(_: u32, folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().any(|scratch| !is_empty(&scratch.unwrap().path()))
}

#[test]
fn while_it_writes_its_output() {
    let text = String::from_iter((0..2000).map(|number| FUNCTION.replace("name: f", &format!("name: f{number}"))));
    let has_draft_open = |id, folder: &Path| {
        let files = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
        files.filter_map(|file| fs::read_link(file.path()).ok()).any(|path| path.starts_with(folder))
    };
    assert_leaves_nothing(&["-mcpu=gfx900", "-print-after-all", "INPUT", "-o", "out.mir"], &text, has_draft_open);
}

#[test]
fn while_a_fixture_has_scratch_files() {
    let lines = "# RUN: llc -mcpu=gfx900 %s -o %t.mir\n# RUN: llc -mcpu=gfx900 /dev/stdin -o -\n";
    assert_leaves_nothing(&["test", "INPUT"], &format!("{lines}{FUNCTION}"), has_scratch_file);
}

#[test]
fn while_it_reduces() {
    let until_killed = "while kill -0 $PPID; do sleep 0.1; done";
    let arguments = ["reduce", "-mcpu=gfx900", "INPUT", "-o", "small.mir", "--", "sh", "-c", until_killed];
    assert_leaves_nothing(&arguments, FUNCTION, has_scratch_file);
}
