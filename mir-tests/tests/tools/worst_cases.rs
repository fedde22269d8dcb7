//! The benchmark's programs, small.

use std::fs;
use std::path::Path;

use gmir_mir_tests::worst_cases::{ALL, GPU, many_functions};
use gmirc::{Pipeline, Program, Target};

use crate::{assert_has, function, gmirc, scratch_file};

#[test]
fn every_worst_case_compiles_to_something_of_its_size() {
    for case in ALL {
        let text = (case.text)(100);
        let outcome = gmirc(&["-mcpu", GPU, "-verify-machineinstrs"], text.as_bytes());
        assert_eq!(outcome.status, 0, "{}: {}", case.name, outcome.stderr);
        let instructions = outcome.stdout.lines().filter(|line| line.contains(" = V_")).count();
        assert!(instructions >= 30, "{} folds to {instructions} instructions", case.name);
    }
}

/// Enough for many batches, with one function in the middle that is written in several pieces.
fn mixed_sizes() -> String {
    let (small, long) = (many_functions(200), (ALL[0].text)(6000).replace("f0", "long"));
    let documents = |text: &str| Vec::from_iter(text.split("---\n").skip(1).map(|it| format!("---\n{it}")));
    let mut functions = documents(&small);
    functions.insert(100, documents(&long).concat());
    functions.concat()
}

#[test]
fn the_output_is_the_librarys_for_any_number_of_threads() -> gmirc::Result<()> {
    let (text, target) = (mixed_sizes(), Target::new(GPU)?);
    let mut program = Program::parse(&text, &target)?;
    Pipeline::standard().compile(&target, &mut program)?;
    assert_eq!(program.functions().count(), 201);
    assert_eq!(program.to_string().matches("selected:        true").count(), 201);
    for threads in ["-j1", "-j3"] {
        let file = scratch_file("streamed.mir", "");
        assert_eq!(gmirc(&["-mcpu", GPU, threads, "-o", &file], text.as_bytes()).status, 0);
        assert!(fs::read_to_string(file).unwrap() == program.to_string(), "{threads} to a file");
        assert!(gmirc(&["-mcpu", GPU, threads], text.as_bytes()).stdout == program.to_string(), "{threads}");
    }
    Ok(())
}

#[test]
fn a_late_error_leaves_nothing_of_what_had_been_written() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("late-error");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    let text = mixed_sizes() + &function("%0:_(s32) = G_ADD %1, %1");
    for output in [&folder.join("out.mir").display().to_string(), "-"] {
        let outcome = gmirc(&["-mcpu", GPU, "-j3", "-o", output], text.as_bytes());
        assert_has(&outcome.stderr, "is never defined");
        assert_eq!((outcome.stdout.len(), fs::read_dir(&folder).unwrap().count()), (0, 0));
    }
}
