//! Random programs with stack slots and flat pointers, in any control flow.

use std::fmt::Write;

use gmir_semantics::check::Rng;
use gmirc::{Pipeline, Target};

use crate::{compile, difference_in_runs};

/// A type in a register, that in memory, and its bytes there.
const TYPES: [(&str, &str, u32); 14] = [
    ("s32", "s32", 4),
    ("s32", "s32", 4),
    ("s32", "s8", 1),
    ("s32", "s16", 2),
    ("s1", "s1", 1),
    ("s8", "s8", 1),
    ("s16", "s16", 2),
    ("s24", "s24", 3),
    ("s64", "s64", 8),
    ("p1", "p1", 8),
    ("<2 x s16>", "<2 x s16>", 4),
    ("<4 x s8>", "<4 x s8>", 4),
    ("<3 x s32>", "<3 x s32>", 12),
    ("<4 x s32>", "<4 x s32>", 16),
];

/// Slots 0 to 2 hold what lives from block to block: a sum of all that was loaded, the steps left, and an address.
const FIRST_ARRAY: u32 = 3;

struct Writer {
    rng: Rng,
    text: String,
    next: u32,
    sizes: Vec<u32>,
    /// Whether branches and indices may differ between lanes.
    diverges: bool,
    /// Whether an access may be such that its slot must stay.
    pins: bool,
}

macro_rules! value {
    ($writer:expr, $ty:expr, $($format:tt)*) => {{
        let definition = format!($($format)*);
        $writer.define($ty, &definition)
    }};
}

impl Writer {
    fn line(&mut self, line: &str) {
        writeln!(self.text, "    {line}").unwrap();
    }

    fn define(&mut self, ty: &str, definition: &str) -> String {
        self.next += 1;
        self.line(&format!("%v{}:_({ty}) = {definition}", self.next));
        format!("%v{}", self.next)
    }

    fn word(&mut self, value: u32) -> String {
        value!(self, "s32", "G_CONSTANT i32 {}", value as i32)
    }

    fn with(&mut self, opcode: &str, value: &str, constant: u32) -> String {
        let constant = self.word(constant);
        value!(self, "s32", "{opcode} {value}, {constant}")
    }

    fn get(&mut self, slot: u32) -> String {
        value!(self, "s32", "G_LOAD %slot{slot} :: (load (s32), addrspace 5)")
    }

    fn set(&mut self, slot: u32, value: &str) {
        self.line(&format!("G_STORE {value}, %slot{slot} :: (store (s32), addrspace 5)"));
    }

    fn noise(&mut self, may_diverge: bool) -> String {
        let (seed, factor) = (if may_diverge { self.get(0) } else { self.get(1) }, self.rng.word() as u32 | 1);
        let mixed = value!(self, "s32", "G_ADD {seed}, %uniform");
        self.with("G_MUL", &mixed, factor)
    }

    fn below(&mut self, bound: u32) -> String {
        let may_diverge = self.rng.one_in(2);
        let noise = self.noise(may_diverge);
        let high = self.with("G_LSHR", &noise, 20);
        self.with(if bound.is_power_of_two() { "G_AND" } else { "G_UMIN" }, &high, bound - 1)
    }

    fn array(&mut self) -> u32 {
        self.rng.between(FIRST_ARRAY, self.sizes.len() as u32 - 1)
    }

    /// A private pointer to so many bytes of a slot, aligned so.
    fn place(&mut self, slot: u32, bytes: u32, align: u32) -> String {
        let places = (self.sizes[slot as usize] - bytes) / align + 1;
        // Only every other slot is indexed.
        let reach = if slot % 2 == 1 && self.rng.one_in(2) { self.rng.between(1, places) } else { 1 };
        let constant = self.rng.below(places - reach + 1) * align;
        let constant = self.word(constant);
        let pointer = value!(self, "p5", "G_PTR_ADD %slot{slot}, {constant}");
        if reach == 1 {
            return pointer;
        }
        let index = self.below(reach);
        let (opcode, by) = self.rng.pick(&[("G_MUL", align), ("G_SHL", align.ilog2())]);
        let offset = self.with(opcode, &index, by);
        value!(self, "p5", "G_PTR_ADD {pointer}, {offset}")
    }

    /// Likewise, with the tail of its memory operand. It may be flat, one of two, or have been through memory.
    fn pointer(&mut self, bytes: u32) -> (String, String) {
        let (slot, align) =
            (self.array(), self.rng.pick(&[1, 2, 4, 4, 8, 16]).max(bytes.next_power_of_two() / 8).min(16));
        let mut pointer = self.place(slot, bytes, align);
        if slot % 2 == 1 && self.rng.one_in(6) {
            let other = if self.pins { self.array() } else { slot };
            let (other, condition) = (self.place(other, bytes, align), self.condition());
            pointer = value!(self, "p5", "G_SELECT {condition}, {pointer}, {other}");
        }
        if self.rng.one_in(6) {
            self.line(&format!("G_STORE {pointer}, %slot2 :: (store (p5), addrspace 5)"));
            pointer = value!(self, "p5", "G_LOAD %slot2 :: (load (p5), addrspace 5)");
        }
        if self.rng.one_in(3) {
            let (flat, step) = (value!(self, "p0", "G_ADDRSPACE_CAST {pointer}"), self.rng.below(3) * 4);
            let [on, back] = [i64::from(step), -i64::from(step)].map(|by| value!(self, "s64", "G_CONSTANT i64 {by}"));
            let moved = value!(self, "p0", "G_PTR_ADD {flat}, {on}");
            return (value!(self, "p0", "G_PTR_ADD {moved}, {back}"), format!("align {align}"));
        }
        (pointer, format!("align {align}, addrspace 5"))
    }

    fn condition(&mut self) -> String {
        let (noise, zero) = (self.noise(self.diverges), self.word(0));
        value!(self, "s1", "G_ICMP intpred(slt), {noise}, {zero}")
    }

    fn volatile(&mut self) -> &'static str {
        if self.pins && self.rng.one_in(12) { "volatile " } else { "" }
    }

    fn store(&mut self) {
        let (ty, in_memory, bytes) = self.rng.pick(&TYPES);
        let words = [(); 5].map(|()| self.noise(true)).join(", ");
        let wide = value!(self, "s160", "G_MERGE_VALUES {words}");
        let scalar = scalar_of(ty, bytes);
        let mut value = value!(self, &scalar, "G_TRUNC {wide}");
        if scalar != ty {
            value = value!(self, ty, "{} {value}", if ty == "p1" { "G_INTTOPTR" } else { "G_BITCAST" });
        }
        // A boolean must be read as one, so it leaves a whole byte behind.
        let ((pointer, tail), volatile) = (self.pointer(bytes), self.volatile());
        self.line(&format!("G_STORE {value}, {pointer} :: ({volatile}store ({in_memory}), {tail})"));
        if ty == "s1" {
            self.load_from((ty, in_memory, bytes), (&pointer, &tail));
            self.line(&format!("G_STORE %uniform, {pointer} :: (store (s8), {tail})"));
        }
    }

    fn load(&mut self) {
        let kind = Some(self.rng.pick(&TYPES)).filter(|kind| kind.0 != "s1").unwrap_or(TYPES[0]);
        let (pointer, tail) = self.pointer(kind.2);
        self.load_from(kind, (&pointer, &tail));
    }

    fn load_from(&mut self, (ty, in_memory, bytes): (&str, &str, u32), (pointer, tail): (&str, &str)) {
        let opcode = if ty == in_memory { "G_LOAD" } else { self.rng.pick(&["G_SEXTLOAD", "G_ZEXTLOAD"]) };
        let (scalar, volatile) = (scalar_of(ty, bytes), self.volatile());
        let mut value = value!(self, ty, "{opcode} {pointer} :: ({volatile}load ({in_memory}), {tail})");
        if scalar != ty {
            value = value!(self, &scalar, "{} {value}", if ty == "p1" { "G_PTRTOINT" } else { "G_BITCAST" });
        }
        let wide = value!(self, "s160", "G_ZEXT {value}");
        for word in 0..bytes.div_ceil(4) {
            let (part, sum) = (value!(self, "s32", "G_EXTRACT {wide}, {}", 32 * word), self.get(0));
            let sum = self.with("G_MUL", &sum, 33);
            let sum = value!(self, "s32", "G_ADD {sum}, {part}");
            self.set(0, &sum);
        }
    }

    fn fill(&mut self, pointer: &str, bytes: u32, tail: &str) {
        let (noise, length) = (self.noise(true), self.word(bytes));
        let byte = value!(self, "s8", "G_TRUNC {noise}");
        self.line(&format!("G_MEMSET {pointer}, {byte}, {length}, 0 :: (store (s8), {tail})"));
    }

    fn statement(&mut self) {
        let bytes = self.rng.between(1, 16);
        match self.rng.below(12) {
            0 => {
                let (pointer, tail) = self.pointer(bytes);
                self.fill(&pointer, bytes, &tail);
            }
            1 => {
                let ([(to, to_tail), (from, tail)], length) = ([(); 2].map(|()| self.pointer(bytes)), self.word(bytes));
                self.line(&format!(
                    "G_MEMMOVE {to}, {from}, {length}, 0 :: (store (s8), {to_tail}), (load (s8), {tail})"
                ));
            }
            2 => {
                let slot = self.array();
                self.line(&format!("LIFETIME_END %stack.{slot}"));
                self.begin(slot);
            }
            3..7 => self.store(),
            _ => self.load(),
        }
    }

    fn begin(&mut self, slot: u32) {
        self.line(&format!("LIFETIME_START %stack.{slot}"));
        self.fill(&format!("%slot{slot}"), self.sizes[slot as usize], "align 16, addrspace 5");
    }

    fn flat_variable(&mut self) -> String {
        let slot = self.array();
        value!(self, "p0", "G_LOAD %slot{slot} :: (load (p0), addrspace 5)")
    }

    /// Mostly in the one space that the program prefers.
    fn flat_object(&mut self) -> String {
        let object = match if self.rng.one_in(12) { self.rng.below(3) } else { self.sizes.len() as u32 % 3 } {
            0 => value!(self, "p1", "COPY %global"),
            1 => value!(self, "p4", "G_ADDRSPACE_CAST %global"),
            _ => value!(self, "p3", "G_CONSTANT i32 {}", 4096 + 4 * self.rng.below(4)),
        };
        value!(self, "p0", "G_ADDRSPACE_CAST {object}")
    }

    fn point(&mut self, slot: u32) {
        let pointer = if self.rng.one_in(5) { value!(self, "p0", "G_CONSTANT i64 0") } else { self.flat_object() };
        self.line(&format!("G_STORE {pointer}, %slot{slot} :: (store (p0), addrspace 5)"));
    }

    /// The slots hold flat pointers, so that promotion makes phis of them.
    fn flat_statement(&mut self) {
        let ([first, second], slot) = ([(); 2].map(|()| self.flat_variable()), self.array());
        let (null, object) = (value!(self, "p0", "G_CONSTANT i64 0"), self.flat_object());
        let is_null = value!(self, "s1", "G_ICMP intpred(eq), {first}, {null}");
        let valid = value!(self, "p0", "G_SELECT {is_null}, {object}, {first}");
        let predicate = self.rng.pick(&["eq", "ne", "ult", "uge"]);
        let truth = match self.rng.below(8) {
            0 => return self.point(slot),
            1 => return self.load_from(TYPES[0], (&valid, "align 4")),
            2 => value!(self, "s1", "G_ICMP intpred({predicate}), {first}, {second}"),
            3 => value!(self, "s1", "G_INTRINSIC intrinsic(@llvm.amdgcn.is.shared), {first}"),
            kind => {
                let by = value!(self, "s64", "G_CONSTANT i64 {}", self.rng.pick(&[-4, -8, -16]));
                let definition = match kind {
                    4 => format!("G_PTRMASK {first}, {by}"),
                    5 => format!("G_SELECT {}, {first}, {second}", self.condition()),
                    _ => format!("{}G_PTR_ADD {valid}, {by}", self.rng.pick(&["", "inbounds "])),
                };
                let pointer = self.define("p0", &definition);
                return self.line(&format!("G_STORE {pointer}, %slot{slot} :: (store (p0), addrspace 5)"));
            }
        };
        let (bit, sum) = (value!(self, "s32", "G_ZEXT {truth}"), self.get(0));
        let sum = value!(self, "s32", "G_ADD {sum}, {bit}");
        let sum = self.with("G_MUL", &sum, 33);
        self.set(0, &sum);
    }

    /// Each block leads to any two, for as long as steps are left.
    fn program(mut self, begin: fn(&mut Writer, u32), statement: fn(&mut Writer)) -> String {
        self.text += "---\nname: f\nstack:\n";
        for (slot, size) in self.sizes.iter().enumerate() {
            writeln!(self.text, "  - {{ id: {slot}, size: {size}, alignment: 16 }}").unwrap();
        }
        self.text += "body: |\n  bb.0:\n    %varying:_(s32) = COPY $vgpr0\n    %uniform:_(s32) = COPY $sgpr4\n";
        self.line("%global:_(p1) = COPY $sgpr6_sgpr7");
        (0..self.sizes.len()).for_each(|slot| self.line(&format!("%slot{slot}:_(p5) = G_FRAME_INDEX %stack.{slot}")));
        let (blocks, steps) = (self.rng.between(1, 7), self.word(12));
        self.set(0, "%varying");
        self.set(1, &steps);
        (FIRST_ARRAY..self.sizes.len() as u32).for_each(|slot| begin(&mut self, slot));
        for block in 0..blocks {
            writeln!(self.text, "  bb.{}:", 2 * block + 1).unwrap();
            (0..self.rng.below(5)).for_each(|_| statement(&mut self));
            let (left, zero) = (self.get(1), self.word(0));
            let left = self.with("G_SUB", &left, 1);
            self.set(1, &left);
            let is_done = value!(self, "s1", "G_ICMP intpred(eq), {left}, {zero}");
            self.line(&format!("G_BRCOND {is_done}, %bb.{}\n    G_BR %bb.{}", 2 * blocks + 1, 2 * block + 2));
            writeln!(self.text, "  bb.{}:", 2 * block + 2).unwrap();
            let (condition, other) = (self.condition(), 2 * self.rng.below(blocks) + 1);
            self.line(&format!("G_BRCOND {condition}, %bb.{other}\n    G_BR %bb.{}", 2 * block + 3));
        }
        writeln!(self.text, "  bb.{}:", 2 * blocks + 1).unwrap();
        (0..8).for_each(|_| statement(&mut self));
        let sum = self.get(0);
        self.line(&format!("$vgpr0 = COPY {sum}\n    SI_RETURN implicit $vgpr0"));
        self.text
    }
}

fn scalar_of(ty: &str, bytes: u32) -> String {
    if ty.starts_with('s') { ty.to_owned() } else { format!("s{}", 8 * bytes) }
}

/// Its indexed slots, the odd ones, fit the registers of a function together.
fn program(seed: u64, diverges: bool, pins: bool) -> String {
    let mut rng = Rng::new(seed);
    let mut sizes = vec![4; FIRST_ARRAY as usize];
    let arrays = rng.between(1, 4);
    sizes.extend((0..arrays).map(|_| rng.between(16, if arrays > 2 { 64 } else { 128 })));
    Writer { rng, text: String::new(), next: 0, sizes, diverges, pins }.program(Writer::begin, Writer::statement)
}

/// Runs the passes, holds the result against the input, and returns it.
fn run_right(seed: u64, pipeline: Pipeline, before: &str) -> String {
    let target = Target::new(["gfx900", "gfx950", "gfx1030", "gfx1101"][seed as usize % 4]).unwrap();
    let after = compile(&target, &pipeline.verify_each(true), before);
    if let Some(report) = difference_in_runs(&target, [before, &after], 5) {
        panic!("seed {seed}: {report}\n{before}\n{after}");
    }
    after
}

fn passes(names: &[&str]) -> Pipeline {
    Pipeline::of(names.iter().copied()).unwrap()
}

#[test]
fn slots_that_do_not_escape_become_registers_with_the_same_values() {
    for seed in 0..100 {
        let after = run_right(seed, passes(&["amdgpu-promote-alloca"]), &program(seed, true, false));
        assert!(!after.contains("%stack") && !after.contains("alignment: 16"), "seed {seed}:\n{after}");
    }
}

#[test]
fn slots_that_stay_keep_their_values_and_need_no_flat_access() {
    for seed in 1000..1100 {
        let pipeline = passes(&["amdgpu-promote-alloca", "infer-address-spaces"]);
        let after = run_right(seed, pipeline, &program(seed, true, true));
        assert!(!after.contains("LIFETIME") && !after.contains("(p0)"), "seed {seed}:\n{after}");
    }
}

#[test]
fn what_promotion_makes_is_selected_right() {
    for seed in 2000..2060 {
        let every_pass = passes(&Vec::from_iter(Pipeline::standard().passes()));
        run_right(seed, every_pass, &program(seed, seed % 8 < 4, seed % 3 == 0));
    }
}

#[test]
fn flat_pointers_keep_their_targets_their_order_and_their_nulls() {
    let mut accesses_in_space = 0;
    for seed in 3000..3200 {
        let sizes = vec![8; (FIRST_ARRAY + 1) as usize + seed as usize % 3];
        let writer = Writer { rng: Rng::new(seed), text: String::new(), next: 0, sizes, diverges: true, pins: false };
        let before = writer.program(Writer::point, Writer::flat_statement);
        let after = run_right(seed, passes(&["amdgpu-promote-alloca", "infer-address-spaces"]), &before);
        accesses_in_space += after.matches("addrspace ").count();
    }
    assert!(accesses_in_space > 200, "{accesses_in_space}");
}
