//! Whole fixtures, run against two small tools. With `FILECHECK` set to LLVM's FileCheck, each case of its language is
//! also put to that program.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use gmir_filetest::{Fixture, Output, Skipped, Stop, Tools};

/// `cat` prints its files or its input, and `fail` complains.
struct TinyTools;

impl Tools for TinyTools {
    fn provides(&self, program: &str) -> bool {
        program == "cat" || program == "fail"
    }

    fn run(&mut self, program: &str, files: &[String], stdin: &[u8]) -> Result<Output, Stop> {
        let stdout = match files {
            _ if program == "fail" => return Ok(Output { status: 1, stdout: Vec::new(), stderr: b"broken\n".into() }),
            [] => stdin.into(),
            _ => files.iter().flat_map(|path| fs::read(path).unwrap()).collect(),
        };
        Ok(Output { stdout, ..Output::default() })
    }
}

fn write(name: &str, text: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, text).unwrap();
    path
}

fn run(name: &str, text: &str) -> Result<Skipped, Stop> {
    Fixture::parse(&write(name, text), text, &["here"])?.run(&mut TinyTools)
}

/// Flags, directives, an input that matches, and one that does not. `|` ends a line.
const CASES: &[[&str; 4]] = &[
    ["", "CHECK: a b|CHECK: c", "a \t b|c", "c|a b"],
    ["", "CHECK: a|CHECK-NEXT: b", "a|x b", "a||b"],
    ["", "CHECK: a|CHECK-NEXT: b", "a|b", "a b|b"],
    ["", "CHECK: a|CHECK-SAME: b", "a b", "a|b"],
    ["", "CHECK: a|CHECK-EMPTY:|CHECK-NEXT: b", "a||b", "a| |b"],
    ["", "CHECK: a|CHECK-NOT: x|CHECK: b", "x a b x", "a x b"],
    ["", "CHECK: a|CHECK-NOT: x", "x a", "a|x"],
    ["", "CHECK-DAG: a|CHECK-DAG: b|CHECK: c", "b a c", "b c a"],
    ["", "CHECK-DAG: ab|CHECK-DAG: ab", "ab ab", "ab"],
    ["", "CHECK-DAG: a|CHECK-NOT: x|CHECK-DAG: b", "a b x", "b a"],
    ["", "CHECK-LABEL: f:|CHECK: a|CHECK-LABEL: g:", "f: a g:", "f: g: a"],
    ["", "CHECK-LABEL: f[[#]]:|CHECK: a", "f1: a", "f: a"],
    ["", "CHECK-COUNT-3: a|CHECK-NOT: a", "a a|a", "a a a a"],
    ["", "CHECK: x{{[0-9]+(,[a-c]{2})?}}y", "x12,aby", "x12,ay"],
    ["", "CHECK: {{^}}a{{$}}", "b|a|c", "ba|ac"],
    ["", "CHECK: {{[[:space:]]}}b{{.*}}c", "a|b-c", "a b|c"],
    ["", "CHECK: [[R:%[0-9]+]] = a|CHECK: b [[R]],", "%1 = a|b %1,", "%1 = a|b %12,"],
    ["", "CHECK: [[R:[a-z]]] [[R]]", "a b b", "a b c"],
    ["", "CHECK: [[R:.]]=|CHECK: [[R:.]]+|CHECK: ([[R]])", "a= b+ (b)", "a= b+ (a)"],
    ["", "CHECK: r[[#N:]]|CHECK: r[[#N+1]];", "r7 r8;", "r7 r9;"],
    ["", "CHECK: 0x[[#%x,N:]]|CHECK: =[[#%u,N]];", "0xff =255;", "0xff =ff;"],
    ["", "CHECK{LITERAL}: [[a]] {{b}}", "[[a]] {{b}}", "a b"],
    ["", "COM: CHECK: x|NOCHECK: y|CHECK: a", "a", "x y"],
    ["", "CHECK: a\r|CHECK-NEXT: b{{$}}\r", "a\r|b\r|", "a\r|bc\r|"],
    ["--check-prefixes=A,B", "A: a|C: c|B-NEXT: b", "a|b", "a|c|b"],
    ["-check-prefix A -allow-unused-prefixes -check-prefix=B", "A: a", "a", "b"],
    ["-DX=7", "CHECK: a[[X]]", "a7", "a8"],
    ["--implicit-check-not=x", "CHECK: ax|CHECK: b", "ax b", "ax x b"],
    ["--match-full-lines", "CHECK: a b", " a b ", "a b c"],
    ["--strict-whitespace", "CHECK: a  b", "a  b", "a b"],
    ["--ignore-case", "CHECK: aB{{c}}", "AbC", "ab"],
    ["--enable-var-scope", "CHECK: [[$G:.]]=|CHECK-LABEL: f|CHECK: [[$G]]", "a= f a", "a= f b"],
];

/// Directives that no input satisfies.
const MALFORMED: &[[&str; 2]] = &[
    ["", "no directive"],
    ["", "CHECK-NEXT: a"],
    ["", "CHECK:"],
    ["", "CHECK: [[UNDEFINED]]"],
    ["", "CHECK: {{(a}}"],
    ["", "CHECK: {{a"],
    ["", "CHECK-COUNT-0: a"],
    ["", "CHECK-LABEL: [[V:a]]"],
    ["--check-prefixes=A,B", "A: a"],
    ["--enable-var-scope", "CHECK: [[V:a]]|CHECK-LABEL: b|CHECK: [[V]]"],
];

#[test]
fn the_language_is_that_of_filecheck() {
    let cases =
        CASES.iter().flat_map(|&[flags, checks, good, bad]| [(flags, checks, good, true), (flags, checks, bad, false)]);
    for (flags, checks, input, matches) in
        cases.chain(MALFORMED.iter().map(|&[flags, checks]| (flags, checks, "a b a", false)))
    {
        let (checks_file, input_file) =
            (write("checks", &checks.replace('|', "\n")), write("input", &input.replace('|', "\n")));
        let outcome = run("language", &format!("RUN: FileCheck {flags} %S/checks < %S/input"));
        assert_eq!(outcome.is_ok(), matches, "{checks} on {input}: {outcome:?}");
        if let Some(program) = env::var_os("FILECHECK") {
            let mut command = Command::new(program);
            let output =
                command.args(flags.split_whitespace()).arg(checks_file).arg("-input-file").arg(input_file).output();
            assert_eq!(output.unwrap().status.success(), matches, "LLVM differs: {checks} on {input}");
        }
    }
}

#[test]
fn run_lines_have_pipes_files_and_negation() {
    let text = "# RUN: not fail 2> %t && cat %t \\\n# RUN:   %t | cat > '%t two'\n\
                # RUN: FileCheck %s -input-file '%t two'\n# RUN: not fail 2>&1 | FileCheck %s -check-prefix=ONE\n\
                # CHECK-COUNT-2: broken\n# ONE: broken\n";
    assert_eq!(run("pipes", text), Ok(Vec::new()));
    assert!(matches!(run("pipes", "RUN: fail | cat"), Err(Stop::Failed(report)) if report.contains("broken")));
    assert!(matches!(run("pipes", "RUN: not cat %s"), Err(Stop::Failed(_))));
}

#[test]
fn conditions_and_foreign_programs_are_told_from_failures() {
    assert_eq!(run("conditions", "XFAIL: *\nRUN: fail"), Err(Stop::FailedAsExpected));
    assert!(matches!(run("conditions", "XFAIL: here\nRUN: cat %s"), Err(Stop::Failed(_))));
    assert_eq!(run("conditions", "REQUIRES: here && !elsewhere\nRUN: cat %s"), Ok(Vec::new()));
    for text in ["REQUIRES: elsewhere\nRUN: fail", "RUN: cat %s | sed s/a/b/", "RUN: cat `ls`"] {
        assert!(matches!(run("conditions", text), Err(Stop::Unsupported(_))), "{text}");
    }
}

#[test]
fn a_line_is_skipped_alone_or_with_those_that_need_its_files() {
    let text = "RUN: other > %t\nRUN: cat %t > %t.copy\nRUN: FileCheck %s -input-file=%t.copy\n\
                RUN: cat %s > %t\nRUN: cat %t\nRUN: unpack %s %t.d\nRUN: cat %t.d/a\n";
    let skipped = [
        "line 1: it needs the program 'other'",
        "line 2: it needs a file from line 1",
        "line 3: it needs a file from line 2",
        "line 6: it needs the program 'unpack'",
        "line 7: it needs a file from line 6",
    ];
    assert_eq!(run("skips", text).unwrap(), skipped);
    let outcome = run("skips", &format!("{text}RUN: fail"));
    assert!(matches!(outcome, Err(Stop::Failed(report)) if report.starts_with("line 8")));
}

#[test]
fn a_failure_shows_the_line_that_was_expected_beside_the_one_that_came() {
    write("shown", "one\ntwo\nthree\n");
    let Err(Stop::Failed(report)) = run("report", "RUN: cat %S/shown | FileCheck %s\nCHECK: one\nCHECK-NEXT: too")
    else {
        panic!()
    };
    assert!(report.contains(":3: CHECK-NEXT") && report.contains("-       | too\n+     2 | two\n"), "{report}");
}

#[test]
fn blessing_names_registers_and_changes_nothing_the_second_time() {
    let function =
        |opcode| format!("---\nname: f\nbody: |\n  bb.0:\n    %0:_(s32) = {opcode}\n    $vgpr0 = COPY %0\n...\n");
    write("printed", &function("G_IMPLICIT_DEF"));
    let bless = |text: &str| Fixture::parse(&write("bless", text), text, &[]).unwrap().bless(&mut TinyTools).unwrap().0;
    let blessed = bless(&format!("# RUN: cat %S/printed | FileCheck %s\n# CHECK: stale\n{}", function("G_OTHER")));
    assert!(blessed.contains("; CHECK-NEXT: $vgpr0 = COPY [[DEF]]\n") && !blessed.contains("stale"), "{blessed}");
    assert_eq!(bless(&blessed), blessed);
    assert_eq!(run("bless", &blessed), Ok(Vec::new()));
}
