//! Random addresses and accesses for the passes that rearrange them.

use std::fmt::Write;

use gmir_semantics::check::Rng;
use gmirc::check::{Checker, Verdict};
use gmirc::{Pipeline, Target};

use crate::{compile, function, sides};

const ADDRESSES: &str = "separate-const-offset-from-gep";
const VECTORIZER: &str = "load-store-vectorizer";
const GPUS: [&str; 5] = ["gfx950", "gfx803", "gfx1010", "gfx1101", "gfx1201"];

/// The lines of a block, whose values are numbered as they come.
struct Lines {
    rng: Rng,
    text: String,
    values: u32,
}

impl Lines {
    fn new(seed: u64) -> Lines {
        Lines { rng: Rng::new(seed), text: String::new(), values: 0 }
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, ty: &str, definition: &str) -> String {
        self.values += 1;
        self.line(&format!("%{}:_({ty}) = {definition}", self.values));
        format!("%{}", self.values)
    }

    fn constant(&mut self, bits: u32, value: i64) -> String {
        self.value(&format!("s{bits}"), &format!("G_CONSTANT i{bits} {value}"))
    }

    fn with_constant(&mut self, bits: u32, opcode: &str, value: &str, constant: i64) -> String {
        let constant = self.constant(bits, constant);
        self.value(&format!("s{bits}"), &format!("{opcode} {value}, {constant}"))
    }

    /// A word, with or without a constant added in some way.
    fn nudged(&mut self, word: &str, flags: &str) -> String {
        let (opcode, constant) = match self.rng.below(8) {
            0..=2 => return word.to_owned(),
            3 => (format!("{} G_OR", self.rng.pick(&["disjoint", ""])), self.rng.pick(&[1, 2])),
            4 => (format!("{flags} G_SUB"), self.rng.pick(&[1, 3])),
            _ => (format!("{flags} G_ADD"), self.rng.pick(&[1, 1, 2, 3, -1, 600])),
        };
        self.with_constant(32, &opcode, word, constant)
    }

    /// Leaves a value in vector registers of its own, where the checker compares it.
    fn show(&mut self, register: u32, ty: &str, value: &str) {
        let (word, pair) =
            (format!("$vgpr{}", 2 * register), format!("$vgpr{}_vgpr{}", 2 * register, 2 * register + 1));
        let (place, value) = match ty {
            "s8" | "s16" => (word, self.value("s32", &format!("G_ZEXT {value}"))),
            "s64" | "p1" | "<2 x s32>" => (pair, value.to_owned()),
            _ => (word, value.to_owned()),
        };
        self.line(&format!("{place} = COPY {value}"));
    }
}

/// Loads whose indices are alike but for constants, with promises that are often broken and often absent.
fn alike_addresses(seed: u64) -> String {
    let mut lines = Lines::new(seed);
    let (space, bits) = lines.rng.pick(&[(1, 64), (1, 64), (1, 64), (3, 32)]);
    let pointer = format!("p{space}");
    let root = lines.value(&pointer, if bits == 64 { "COPY $sgpr0_sgpr1" } else { "COPY $sgpr0" });
    let [i, j, n] = [2, 3, 4].map(|register| {
        let word = lines.value("s32", &format!("COPY $sgpr{register}"));
        // Values at the very places where sums wrap around, and values of which some bits are known.
        let (kept, added) = lines.rng.pick(&[(-1, 0), (3, 0), (3, -2), (3, 0x7fff_fffd), (12, 0)]);
        let word = lines.with_constant(32, "G_AND", &word, if bits == 64 { kept } else { kept & 15 });
        lines.with_constant(32, "G_ADD", &word, if bits == 64 { added } else { 0 })
    });
    let all_flags = ["", "nsw", "nsw", "nuw", "nuw nsw"];
    let extensions = ["G_SEXT", "G_SEXT", "G_ZEXT", "nneg G_ZEXT"];
    let (shape, flags, extension) = (lines.rng.below(4), lines.rng.pick(&all_flags), lines.rng.pick(&extensions));
    for access in 0..lines.rng.between(1, 4) {
        let flags = if lines.rng.one_in(4) { lines.rng.pick(&all_flags) } else { flags };
        let extension = if lines.rng.one_in(6) { lines.rng.pick(&extensions) } else { extension };
        let column = lines.nudged(&i, flags);
        let row = match shape {
            0 => None,
            1 => Some(lines.nudged(&j, flags)),
            2 => Some(lines.nudged(&j, flags)).map(|row| lines.with_constant(32, &format!("{flags} G_SHL"), &row, 3)),
            _ => Some(lines.nudged(&j, flags)).map(|row| lines.value("s32", &format!("{flags} G_MUL {row}, {n}"))),
        };
        let indices = match row {
            Some(row) if lines.rng.one_in(4) => vec![row, column],
            Some(row) => vec![lines.value("s32", &format!("{flags} G_ADD {row}, {column}"))],
            None => vec![column],
        };
        let address = indices.into_iter().fold(root.clone(), |base, index| {
            let index = if bits == 64 { lines.value("s64", &format!("{extension} {index}")) } else { index };
            let scaled = lines.with_constant(bits, "G_SHL", &index, 1);
            lines.value(&pointer, &format!("G_PTR_ADD {base}, {scaled}"))
        });
        let loaded = lines.value("s16", &format!("G_LOAD {address} :: (load (s16), align 1, addrspace {space})"));
        lines.show(access, "s16", &loaded);
    }
    function(&lines.text)
}

/// Loads and stores of all sizes within a few words, through pointers that may or may not be seen to be the same.
fn crowded_accesses(seed: u64) -> String {
    accesses(seed, &[(1, 64), (1, 64), (3, 32)], &[1])
}

/// The same, further apart and from a divergent pointer.
fn scattered_accesses(seed: u64) -> String {
    accesses(seed, &[(1, 64), (3, 32), (3, 32), (3, 32)], &[2, 8, 64, 520, -2])
}

fn accesses(seed: u64, spaces: &[(u32, u32)], spreads: &[i64]) -> String {
    const TYPES: [(&str, u32); 8] =
        [("s8", 1), ("s16", 2), ("s32", 4), ("s32", 4), ("<2 x s16>", 4), ("s64", 8), ("p1", 8), ("<2 x s32>", 8)];
    let mut lines = Lines::new(seed);
    let ((space, bits), spread) = (lines.rng.pick(spaces), lines.rng.pick(spreads));
    let pointer = format!("p{space}");
    let mut root = lines.value(&pointer, if bits == 64 { "COPY $sgpr0_sgpr1" } else { "G_CONSTANT i32 128" });
    if spread != 1 {
        // Lanes do the same or lie far apart, since the order of their accesses to one byte is open.
        let lane = lines.value(&format!("s{bits}"), if bits == 64 { "COPY $vgpr30_vgpr31" } else { "COPY $vgpr30" });
        let side = lines.with_constant(bits, "G_AND", &lane, if bits == 64 { 1 << 36 } else { 1 << 15 });
        root = lines.value(&pointer, &format!("G_PTR_ADD {root}, {side}"));
    }
    let word = lines.value(&format!("s{bits}"), if bits == 64 { "COPY $sgpr2_sgpr3" } else { "COPY $sgpr2" });
    let step = lines.with_constant(bits, "G_AND", &word, 8);
    let other = lines.value(&pointer, &format!("G_PTR_ADD {root}, {step}"));
    let (usual, stores) = (lines.rng.pick(&TYPES), lines.rng.between(1, 3));
    for access in 0..lines.rng.between(3, 12) {
        let (ty, bytes) = if lines.rng.one_in(3) { lines.rng.pick(&TYPES) } else { usual };
        let (base, offset) =
            (if lines.rng.one_in(6) { &other } else { &root }, lines.rng.below(6 * usual.1) / bytes * bytes);
        let offset = lines.constant(bits, spread * i64::from(offset));
        let address = lines.value(&pointer, &format!("G_PTR_ADD {base}, {offset}"));
        if lines.rng.below(4) < stores {
            let pattern = lines.rng.word() as i64 >> (64 - 8 * bytes);
            let mut value = lines.constant(8 * bytes, pattern);
            if !ty.starts_with('s') {
                value = lines.value(ty, &format!("{} {value}", if ty == "p1" { "G_INTTOPTR" } else { "G_BITCAST" }));
            }
            lines.line(&format!("G_STORE {value}, {address} :: (store ({ty}), addrspace {space})"));
        } else {
            let loaded = lines.value(ty, &format!("G_LOAD {address} :: (load ({ty}), addrspace {space})"));
            lines.show(access, ty, &loaded);
        }
    }
    function(&lines.text)
}

/// Returns how many of the programs had a defined run, and came out with fewer of `opcodes`.
fn count_improved(pipeline: Pipeline, program: fn(u64) -> String, opcodes: &[&str], seeds: u64) -> usize {
    let (pipeline, checker) = (pipeline.verify_each(true), Checker::new().with_effort(30));
    let count = |text: &str| opcodes.iter().map(|opcode| text.matches(opcode).count()).sum::<usize>();
    let is_improved = |&seed: &u64| {
        let (target, before) = (Target::new(GPUS[seed as usize % GPUS.len()]).unwrap(), program(seed));
        let after = compile(&target, &pipeline, &before);
        match sides(&target, [&before, &after], |[old, new]| checker.compare(&target, old, new)).unwrap().verdict {
            Verdict::Agree => count(&after) < count(&before),
            Verdict::Differ(report) => panic!("seed {seed}: {report}\n{before}\n{after}"),
            Verdict::Unknown(_) => false,
        }
    };
    (0..seeds).filter(is_improved).count()
}

#[test]
fn addresses_stay_the_same_where_indices_wrap_around() {
    let improved = count_improved(Pipeline::of([ADDRESSES]).unwrap(), alike_addresses, &["G_SHL", "G_MUL"], 1500);
    assert!(improved > 300, "{improved}");
}

#[test]
fn joined_accesses_see_and_leave_the_same_bytes() {
    let improved = count_improved(Pipeline::of([VECTORIZER]).unwrap(), crowded_accesses, &["G_LOAD", "G_STORE"], 600);
    assert!(improved > 300, "{improved}");
}

#[test]
fn paired_accesses_and_far_offsets_reach_the_same_bytes() {
    let pipeline = Pipeline::complete().stop_after("machine-cleanup").unwrap();
    let improved = count_improved(pipeline, scattered_accesses, &[":: ("], 600);
    assert!(improved > 100, "{improved}");
}

/// Each block of a random graph loads from one of three buffers, and then may store to one.
#[test]
fn a_load_is_unclobbered_just_if_no_path_leads_to_it_from_a_store_to_its_buffer() {
    const BLOCKS: usize = 7;
    let (target, pipeline) = (Target::new("gfx950").unwrap(), Pipeline::of(["amdgpu-annotate-uniform"]).unwrap());
    for seed in 0..300 {
        let mut rng = Rng::new(seed);
        let mut text =
            "--- |\n  define amdgpu_kernel void @f(ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b, \
            ptr addrspace(1) %c) { ret void }\n...\n---\nname: f\nbody: |\n  bb.0:\n    successors: %bb.1\n    \
            %k:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)\n    %if:_(s1) = G_IMPLICIT_DEF\n"
                .to_owned();
        for buffer in 0..3 {
            writeln!(text, "    %o{buffer}:_(s64) = G_CONSTANT i64 {}", 8 * buffer).unwrap();
            writeln!(text, "    %k{buffer}:_(p4) = G_PTR_ADD %k, %o{buffer}").unwrap();
            writeln!(text, "    %p{buffer}:_(p1) = G_LOAD %k{buffer} :: (invariant load (p1), addrspace 4)").unwrap();
        }
        let blocks = [(); BLOCKS].map(|()| (rng.below(3), rng.below(8), rng.between(1, BLOCKS as u32 + 3) as usize));
        let mut leads = [[false; BLOCKS + 2]; BLOCKS + 2];
        for (block, &(load, store, jump)) in (1..).zip(&blocks) {
            let jump = jump.min(BLOCKS + 1);
            let next = if jump == block + 1 { String::new() } else { format!(", %bb.{}", block + 1) };
            writeln!(text, "  bb.{block}:\n    successors: %bb.{jump}{next}").unwrap();
            writeln!(text, "    %x{block}:_(s32) = G_LOAD %p{load} :: (load (s32), addrspace 1)").unwrap();
            if store < 3 {
                writeln!(text, "    G_STORE %x{block}, %p{store} :: (store (s32), addrspace 1)").unwrap();
            }
            writeln!(text, "    G_BRCOND %if, %bb.{jump}").unwrap();
            (leads[block][jump], leads[block][block + 1]) = (true, true);
        }
        let after = compile(&target, &pipeline, &format!("{text}  bb.{}:\n    S_ENDPGM 0\n", BLOCKS + 1));
        for via in 1..=BLOCKS {
            let onwards = leads[via];
            for row in leads.iter_mut().filter(|row| row[via]) {
                row.iter_mut().zip(onwards).for_each(|(leads, further)| *leads |= further);
            }
        }
        for (block, &(load, ..)) in (1..).zip(&blocks) {
            let is_clobbered = (1..).zip(&blocks).any(|(from, &(_, store, _))| store == load && leads[from][block]);
            let line = after.lines().find(|line| line.contains(&format!("%x{block}:"))).unwrap();
            assert_eq!(line.contains("noclobber"), !is_clobbered, "seed {seed}, block {block}:\n{after}");
        }
    }
}
