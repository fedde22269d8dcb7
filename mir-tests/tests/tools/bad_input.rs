//! Files as editors save them, and files that must be refused.

use std::{fs, io};

use gmirc::cli::test::find_fixtures;
use gmirc::cli::{self, Console};
use gmirc::{ErrorKind, Pipeline, Program, Target};

use crate::{assert_has, function, gmirc, scratch_file};

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let variants: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', " \t\n"),
        |text| text.trim_end().to_owned(),
    ];
    let paths = find_fixtures(&["fixtures/reading".into(), "../examples".into()]).unwrap();
    for text in paths.iter().map(|path| fs::read_to_string(path).unwrap()) {
        let compile = |text: &str| {
            let outcome = gmirc(&["-mcpu=gfx950"], text.as_bytes());
            assert_eq!(outcome.status, 0, "{}", outcome.stderr);
            Vec::from_iter(outcome.stdout.lines().map(|line| line.trim_end().to_owned()))
        };
        variants.iter().for_each(|variant| assert_eq!(compile(&variant(&text)), compile(&text)));
    }
}

#[test]
fn broken_code_is_refused_with_its_position() {
    let cases = [
        ("%1:_(s64) = G_ADD %0, %0", "6:5: error: %0 has type s32, where s64 is needed"),
        ("%0:_(s32) = G_ADD %0, %0", "6:5: error: %0 is defined twice"),
        ("%1:_(s32) = G_ADD %0, %2", "6:5: error: %2 is never defined"),
        ("%1:_(s32) = G_ADD %0, %1", "6:5: error: the definition of %1 is not on every path"),
        ("%1:_(s32) = G_ADD %0", "6:5: error: the number of inputs is 1, but the opcode takes 2"),
        ("%1:_(s64) = G_TRUNC %0", "6:5: error: it cannot turn s32 into s64"),
        ("%1:_(s64) = COPY $vgpr1", "6:5: error: the register has 32 bits, and not those of s64"),
        ("%1:_(s32) = G_LOAD %0 :: (load (s32))", "6:5: error: the address has type s32, which is no pointer"),
        ("%1:_(s32) = G_ADDD %0, %0", "6:17: error: unknown opcode 'G_ADDD'"),
        ("%1:_(s1) = COPY $vgpr1", "6:5: error: a vector register holds a word, and not a boolean"),
        ("%1:sgpr(s1) = COPY $sgpr0_sgpr1", "6:5: error: a pair of registers holds a mask of lanes"),
        ("%1:_(s32), %2:_(s1) = G_AMDGPU_MAD_U64_U32 %0, %0, %0", "6:5: error: the opcode does not take these types"),
        ("$sgpr30_sgpr31 = G_SI_CALL %0, 0", "6:5: error: the opcode does not take these types"),
        ("%1:_(p3) = G_INTTOPTR %0\n%2:_(s32) = G_VECREDUCE_ADD %1", "7:5: error: the parts do not fit"),
        ("%1:_(p3) = G_INTTOPTR %0\n%2:_(p3) = G_SEXTLOAD %1 :: (load (s8))", "7:5: error: it cannot extend s8 to p3"),
        (
            "%1:_(s16) = G_TRUNC %0\n%2:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.ubfe), %0, %0, %1",
            "7:5: error: the last arguments must have the type s32",
        ),
        ("%1:_(p3) = G_INTTOPTR %0\n%2:_(<2 x s32>) = G_SPLAT_VECTOR %1", "7:5: error: the parts do not fit"),
        (
            "%1:_(p3) = G_INTTOPTR %0\n%2:_(p3) = G_INTRINSIC intrinsic(@llvm.amdgcn.ubfe), %1, %0, %0",
            "7:5: error: a field is taken from a scalar",
        ),
        ("%1:_(p1) = G_DYN_STACKALLOC %0, 4", "6:5: error: the stack lies in private memory"),
        (
            "%1:_(s64) = G_ZEXT %0\n%2:_(p8) = G_INTRINSIC intrinsic(@llvm.amdgcn.make.buffer.rsrc), %0, %0, %1, %0",
            "7:5: error: the base of a resource is a pointer",
        ),
        ("%1:vcc(s32) = COPY %0", "6:5: error: the bank vcc holds only booleans"),
        ("%1:sreg_64(s32) = COPY %0", "6:5: error: the class of a result does not hold its type"),
        ("%1:_(p3) = G_ICMP intpred(eq), %0, %0", "6:5: error: it does not work on pointers"),
        ("%1:_(s8) = G_SITOFP %0", "6:5: error: s8 holds no float"),
        ("%1:_(s32) = G_ADD implicit %0, %0", "6:5: error: an input is marked as a definition or as implicit"),
        ("%1:_(s32) = G_ADD undef %2(s32), %0", "6:5: error: %2 is never defined"),
        ("%1:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.ubfe), %0", "6:5: error: the number of inputs is 1, but"),
        ("G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.s.sleep), %0", "the inputs must be an immediate"),
        ("%1:_(s64) = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.x)", "the results must be one word"),
        ("%1:_(s32) = G_AMDGPU_INTRIN_IMAGE_LOAD %0", "6:5: error: the first input must be an image intrinsic"),
        ("G_BR %bb.7", "6:10: error: there is no block bb.7"),
    ];
    for (line, message) in cases {
        let outcome = gmirc(&["-mcpu=gfx900"], function(&format!("%0:_(s32) = COPY $vgpr0\n{line}")).as_bytes());
        assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
        assert_has(&outcome.stderr, message);
    }
}

#[test]
fn what_the_later_passes_cannot_take_is_unsupported() {
    let cases = [
        (
            "-start-before=legalizer",
            "%0:_(s32) = COPY $vgpr0\n%1:_(s1) = G_TRUNC %0\nG_BRCOND %1, %bb.1\nbb.1:",
            "needs llvm.amdgcn.if",
        ),
        (
            "-O2",
            "%0:_(s32) = COPY $vgpr0\n%1:_(s1) = G_TRUNC %0\nG_BRCOND %1, %bb.0\nbb.1:",
            "leads back to the entry block",
        ),
        (
            "-run-pass=instruction-select",
            "%0:sgpr(s4096) = G_CONSTANT i4096 5\nS_NOP 0, implicit %0",
            "no register holds",
        ),
        ("-O2", "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.endpgm)\nS_NOP 0", "no rule selects"),
        (
            "-run-pass=regbankselect",
            "%0:_(s16) = COPY $sgpr0\n%1:_(s32) = COPY $vgpr0\n%2:_(s32) = G_UBFX %1, %0, %0",
            "no rule",
        ),
        (
            "-run-pass=regbankselect",
            "%0:_(<2 x s32>) = COPY $vgpr0_vgpr1\n%1:_(s8) = COPY $sgpr0\n%2:_(s32) = G_EXTRACT_VECTOR_ELT %0, %1",
            "no rule",
        ),
        ("-run-pass=regbankselect", "%0:_(<2 x s1>) = COPY $sgpr0\n$vgpr0 = COPY %0", "no register holds"),
    ];
    for (flag, lines, message) in cases {
        assert_has(&gmirc(&["-mcpu=gfx900", flag], function(lines).as_bytes()).stderr, message);
    }
}

#[test]
fn the_bank_passes_make_valid_code_of_odd_types() {
    let cases = [
        (
            "%0:_(<3 x s8>) = COPY $vgpr0
            %1:_(<3 x s8>) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.permlane16), %0, %0, %0, %0, 0, 0",
            "G_AMDGPU_READANYLANE",
        ),
        ("%0:_(s33) = COPY $vgpr0_vgpr1\n$sgpr0_sgpr1 = COPY %0", "G_AMDGPU_READANYLANE"),
        ("%0:_(p5) = COPY $sgpr0\n%1:_(s16), %2:_(s16) = G_UNMERGE_VALUES %0", "G_PTRTOINT"),
        ("%0:_(s32) = COPY $sgpr0\n%1:_(s1) = G_TRUNC %0\n$vcc = COPY %1", "G_AMDGPU_COPY_VCC_SCC"),
    ];
    for (lines, opcode) in cases {
        let flags = ["-mcpu=gfx1101", "-run-pass=regbankselect", "-verify-machineinstrs"];
        let outcome = gmirc(&flags, function(lines).as_bytes());
        assert_has(&(outcome.stdout + &outcome.stderr), opcode);
        assert_eq!(outcome.status, 0, "{lines}");
    }
}

#[test]
fn a_known_half_of_a_split_leaves_output_that_can_be_read() {
    let lines = "%0:_(s1) = COPY $vcc_lo\n%1:_(s64) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.ballot), %0
        %2:_(s32), %3:_(s32) = G_UNMERGE_VALUES %1\nS_ENDPGM 0, implicit %2, implicit %3";
    let combined = gmirc(&["-mcpu=gfx1010", "-run-pass=amdgpu-prelegalizer-combiner"], function(lines).as_bytes());
    assert_has(&combined.stdout, "G_CONSTANT i32 0");
    assert_eq!(gmirc(&["-mcpu=gfx1010"], combined.stdout.as_bytes()).stderr, "");
}

#[test]
fn a_field_with_a_wrong_value_is_refused_with_its_line() {
    let cases = [
        ("ldsSize: many", "5:3: error: expected a number for 'ldsSize', found 'many'"),
        ("dynLDSAlign: 12", "5:3: error: expected a power of two for 'dynLDSAlign', found '12'"),
        ("stackPtrOffsetReg: '$vgpr0'", "5:3: error: expected a suitable register for 'stackPtrOffsetReg'"),
        ("mode: true", "5:3: error: expected a mapping for 'mode', found 'true'"),
        ("mode:\n    ieee: maybe", "6:5: error: expected true or false for 'ieee', found 'maybe'"),
        ("argumentInfo:\n    workItemIDX: { reg: '$vgpr0', mask: 0 }", "6:5: error: expected a 'reg' or an 'offset'"),
    ];
    for (field, message) in cases {
        let text = format!("---\nname: f\nmachineFunctionInfo:\n  occupancy: 8\n  {field}\nbody: |\n  bb.0:\n");
        assert_has(&gmirc(&["-mcpu=gfx950"], text.as_bytes()).stderr, message);
    }
}

#[test]
fn each_limit_is_an_error_of_its_own_kind() {
    let texts = [
        function("%4000000000:_(s32) = COPY $vgpr0"),
        function("G_BR %bb.4000000000"),
        function("%0:_(s65537) = G_IMPLICIT_DEF"),
        function("%0:_(<4097 x s1>) = G_IMPLICIT_DEF"),
        format!("---\nname: f\nmachineFunctionInfo: {}\n", "[".repeat(100_000)),
        format!("--- |\n  @x = global {}i8{} undef\n...\n", "[1 x ".repeat(100_000), "]".repeat(100_000)),
    ];
    let target = Target::new("gfx900").unwrap();
    for text in texts {
        let outcome = Program::parse(&text, &target).and_then(|mut it| Pipeline::standard().compile(&target, &mut it));
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::LimitExceeded), "{text:.80}");
    }
}

#[test]
fn text_that_is_not_utf8_is_named() {
    assert_has(&gmirc(&[], b"---\nname: \xff\n").stderr, "2:7: error: the text is not UTF-8");
    assert_has(&gmirc(&[], b"\xff\xfe-\0-\0-\0").stderr, "is in UTF-16");
}

#[test]
fn lines_that_end_in_cr_are_not_taken_for_one_comment() {
    let text = format!("# A comment.\n{}", function("S_ENDPGM 0")).replace('\n', "\r");
    assert_has(&gmirc(&[], text.as_bytes()).stderr, "1:13: error: the lines end in CR");
    assert!(Program::parse(&text, &Target::new("gfx900").unwrap()).is_err());
}

#[test]
fn a_failed_compilation_leaves_the_old_output() {
    let output = scratch_file("kept-output.mir", "old");
    let text = function("S_ENDPGM 0") + &function("%0:_(s32) = G_ADD %1, %1").replace("name: f", "name: g");
    assert_eq!(gmirc(&["-mcpu=gfx900", "-o", &output], text.as_bytes()).status, 1);
    assert_eq!(fs::read_to_string(output).unwrap(), "old");
}

#[test]
fn output_that_cannot_be_written_is_a_plain_error() {
    let (text, mut room, mut stderr) = (function("S_ENDPGM 0"), [0; 8], Vec::new());
    let stdout = &mut io::Cursor::new(&mut room[..]);
    let console = &mut Console { stdin: &mut text.as_bytes(), stdout, stderr: &mut stderr, is_terminal: false };
    assert_eq!(cli::main(["gmirc", "-mcpu=gfx900"], console), 1);
    assert_has(&String::from_utf8_lossy(&stderr), "error: cannot write to standard output");
}
