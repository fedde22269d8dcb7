//! The benchmark's programs, small.

use std::fs;
use std::path::Path;

use gmir_mir_tests::worst_cases::{ALL, GPU, many_functions, nested_tests, wide_operation};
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

fn compiled(text: &str) -> String {
    let outcome = gmirc(&["-mtriple=amdgcn-amd-amdhsa", "-mcpu", GPU, "-verify-machineinstrs"], text.as_bytes());
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout
}

#[test]
fn no_output_grows_faster_than_its_input() {
    for case in ALL {
        let [small, large] = [80, 320].map(|size| compiled(&(case.text)(size)).lines().count());
        assert!(large < 5 * small, "{}: from {small} to {large} lines", case.name);
    }
}

/// Runs [`wide_operation`] on two numbers, as compiled.
fn compute(opcode: &str, count: u32, x: &[u32], y: &[u32]) -> String {
    let (text, [x, y]) =
        (wide_operation(opcode, 32 * x.len() as u32, count), [x, y].map(|words| format!("u32:{words:?}")));
    let outcome = gmirc(
        &["run", "-mtriple=amdgcn-amd-amdhsa", "-mcpu", GPU, "--grid=1", "-", &x, &y],
        compiled(&text).as_bytes(),
    );
    outcome.stdout.lines().next().unwrap_or(&outcome.stderr).replace("argument 0 = ", "")
}

#[test]
fn a_product_in_a_loop_has_the_right_words() {
    const WORDS: usize = 37;
    let [x, y] =
        [0x9e37_79b9u32, 0xffff_fff1].map(|seed| Vec::from_iter((1..=WORDS as u32).map(|nth| seed.wrapping_pow(nth))));
    let mut product = [0u32; 2 * WORDS];
    for (row, &factor) in y.iter().enumerate() {
        let mut carry = 0;
        for (column, &word) in x.iter().enumerate() {
            carry += u64::from(product[row + column]) + u64::from(word) * u64::from(factor);
            (product[row + column], carry) = (carry as u32, carry >> 32);
        }
        product[row + WORDS] = carry as u32;
    }
    assert_eq!(compute("G_MUL", 1, &x, &y), format!("{:?}", &product[..WORDS]));
    assert_eq!(compute("G_UMULH", 1, &x, &y), format!("{:?}", &product[WORDS..]));
}

#[test]
fn a_block_of_many_long_divisions_keeps_their_order() {
    // 2^159 is halved 150 times.
    assert_eq!(compute("G_UDIV", 150, &[0, 0, 0, 0, 1 << 31], &[2, 0, 0, 0, 0]), "[512, 0, 0, 0, 0]");
}

#[test]
fn each_lane_keeps_the_tests_with_which_it_left_a_deep_nest() {
    // Every count ends one past the limit, and every test true.
    let outcome = gmirc(&["run", "-mcpu", GPU, "-", "1,3,2", "1000"], compiled(&nested_tests(7)).as_bytes());
    assert_eq!(outcome.stdout, "$vgpr0 = 1014, 1028, 1021\n", "{}", outcome.stderr);
}

#[test]
fn a_huge_number_takes_no_room() -> gmirc::Result<()> {
    let text = function("%1048000:_(s32) = COPY $vgpr0\n%2:_(s32) = G_CTPOP %1048000\n$vgpr0 = COPY %2");
    assert_has(&Program::parse(&text, &Target::new(GPU)?)?.to_string(), "%2:_(s32) = G_CTPOP %3");
    Ok(())
}

#[test]
fn what_would_grow_past_the_limit_is_refused() {
    let lines = "%v:_(<4096 x s16>) = G_IMPLICIT_DEF\n%m:_(<4096 x s1>) = G_IMPLICIT_DEF\n%p:_(p1) = COPY $vgpr0_vgpr1
        %r:_(<4096 x s16>) = G_VECTOR_COMPRESS %v, %m, %v\nG_STORE %r, %p :: (store (<4096 x s16>), addrspace 1)";
    assert_has(&gmirc(&["-mcpu", GPU], function(lines).as_bytes()).stderr, "would grow past the limit");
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
