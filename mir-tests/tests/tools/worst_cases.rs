//! The benchmark's programs, small.

use gmir_mir_tests::worst_cases::{ALL, GPU, many_functions};

use crate::gmirc;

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

#[test]
fn the_output_does_not_depend_on_the_number_of_threads() {
    let text = many_functions(50);
    let [one, three] = ["-j1", "-j3"].map(|threads| gmirc(&["-mcpu", GPU, threads], text.as_bytes()).stdout);
    assert_eq!(one.matches("selected:        true").count(), 50);
    assert_eq!(one, three);
}
