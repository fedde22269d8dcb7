//! Rules with a parameter that one fixture cannot exhaust: a truth table, a field, a selector.

use gmir_semantics::check::Rng;
use gmirc::{Pipeline, Target};

use crate::{compile, difference, function};

/// Compiles the lines, holds the result against them, and returns it.
fn compiled_right(gpu: &str, lines: &str) -> String {
    let (target, before) = (Target::new(gpu).unwrap(), function(lines));
    let after = compile(&target, &Pipeline::standard().verify_each(true), &before);
    if let Some(report) = difference(&target, [&before, &after]) {
        panic!("on {gpu}, {report}\n{before}\n{after}");
    }
    after
}

/// The function of `%a`, `%b` and `%c` with this truth table, as an or of its minterms.
fn minterms(table: u8, bits: u32) -> String {
    let mut lines = format!("%ones:_(T) = G_CONSTANT i{bits} -1\n%sum0:_(T) = G_CONSTANT i{bits} 0\n");
    for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
        let cut = if bits == 32 { "COPY" } else { "G_TRUNC" };
        lines += &format!("%{name}:_(s32) = COPY $vgpr{index}\n%{name}1:_(T) = {cut} %{name}\n");
        lines += &format!("%{name}0:_(T) = G_XOR %{name}1, %ones\n");
    }
    for (count, row) in (0..8).filter(|row| table >> row & 1 == 1).enumerate() {
        lines += &format!("%pair{row}:_(T) = G_AND %a{}, %b{}\n", row >> 2, row >> 1 & 1);
        lines += &format!("%term{row}:_(T) = G_AND %pair{row}, %c{}\n", row & 1);
        lines += &format!("%sum{}:_(T) = G_OR %sum{count}, %term{row}\n", count + 1);
    }
    let widen = if bits == 32 { "COPY" } else { "G_ANYEXT" };
    lines += &format!("%r:_(s32) = {widen} %sum{}\n$vgpr0 = COPY %r", table.count_ones());
    lines.replace("(T)", &format!("(s{bits})"))
}

#[test]
fn every_truth_table_becomes_at_most_one_instruction_with_bitop3() {
    for (table, bits) in (0..=255).flat_map(|table| [(table, 32), (table, 16)]) {
        let after = compiled_right("gfx950", &minterms(table, bits));
        assert!(after.matches("= V_").count() <= 1, "table {table:#x}:\n{after}");
    }
}

#[test]
fn every_truth_table_is_right_without_bitop3() {
    (0..=255).for_each(|table| _ = compiled_right("gfx1030", &minterms(table, 32)));
}

#[test]
fn bit_fields_are_right_in_each_bank_and_for_any_offset_and_width() {
    let opcodes =
        ["G_UBFX", "G_SBFX", "G_INTRINSIC intrinsic(@llvm.amdgcn.ubfe),", "G_INTRINSIC intrinsic(@llvm.amdgcn.sbfe),"];
    for (opcode, bits) in opcodes.into_iter().flat_map(|opcode| [(opcode, 32), (opcode, 64)]) {
        let constants = |values: &[u32]| Vec::from_iter(values.iter().map(|value| format!("G_CONSTANT i32 {value}")));
        let registers = |index| vec![format!("COPY $sgpr{index}"), format!("COPY $vgpr{index}")];
        let offsets = [registers(4), constants(&[0])].concat();
        let widths = [registers(5), constants(if bits == 32 { &[1, 31] } else { &[1, 31, 32, 33, 63] })].concat();
        for file in ["sgpr", "vgpr"] {
            let place = |file: &str| if bits == 32 { format!("${file}0") } else { format!("${file}0_{file}1") };
            for (offset, width) in offsets.iter().flat_map(|offset| widths.iter().map(move |width| (offset, width))) {
                let lines = format!(
                    "%x:_(s{bits}) = COPY {}\n%offset:_(s32) = {offset}\n%width:_(s32) = {width}\n\
                     %r:_(s{bits}) = {opcode} %x, %offset, %width\n{} = COPY %r",
                    place(file),
                    place("vgpr"),
                );
                compiled_right("gfx900", &lines);
            }
        }
    }
}

/// A word whose bytes are those of two others, or for 8 and 9, zeros and ones.
fn shuffle(choices: [u32; 4]) -> String {
    let mut lines =
        "%in0:_(s32) = COPY $vgpr0\n%in1:_(s32) = COPY $vgpr1\n%byte:_(s32) = G_CONSTANT i32 255\n".to_owned();
    (0..4).for_each(|byte| lines += &format!("%by{byte}:_(s32) = G_CONSTANT i32 {}\n", 8 * byte));
    lines += "%word0:_(s32) = G_CONSTANT i32 0\n";
    for (place, choice) in choices.into_iter().enumerate() {
        lines += &match choice {
            8 | 9 => format!("%low{place}:_(s32) = G_CONSTANT i32 {}\n", 255 * (choice - 8)),
            _ => format!(
                "%down{place}:_(s32) = G_LSHR %in{}, %by{}\n%low{place}:_(s32) = G_AND %down{place}, %byte\n",
                choice / 4,
                choice % 4
            ),
        };
        lines += &format!("%up{place}:_(s32) = G_SHL %low{place}, %by{place}\n");
        lines += &format!("%word{}:_(s32) = G_OR %word{place}, %up{place}\n", place + 1);
    }
    lines + "$vgpr0 = COPY %word4"
}

#[test]
fn byte_shuffles_are_right_and_most_become_a_perm() {
    let mut rng = Rng::new(0);
    let gpus = ["gfx803", "gfx950", "gfx1101"].repeat(100);
    let outputs = gpus.iter().map(|gpu| compiled_right(gpu, &shuffle([(); 4].map(|()| rng.below(10)))));
    let perms = outputs.filter(|after| after.contains("V_PERM_B32")).count();
    assert!(2 * perms > gpus.len(), "{perms}");
}
