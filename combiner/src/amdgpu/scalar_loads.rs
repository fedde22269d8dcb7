//! Merging scalar loads that lie close together, such as those of a kernel's arguments.
//!
//! The scalar unit reads only memory that the kernel does not change, so its loads may move up. Reading the gap
//! between two of them is safe, since a gap is far smaller than a page.

use std::ops::Range;

use gmir::op::*;
use gmir::{Align, Builder, Function, InsertPoint, Inst, MemFlags, MemOperand, Reg, Ty, operands};
use gmir_amdgpu::op::G_SI_CALL;
use gmir_amdgpu::{Subtarget, bank};

use crate::{Batch, BatchRule, Phases};

pub const MERGE: BatchRule<Subtarget> = BatchRule {
    name: "merge-scalar-loads",
    summary: "Scalar loads near each other become one load of up to 16 words.",
    phases: Phases::BANKED,
    opcodes: &[G_LOAD, G_SI_CALL],
    apply: merge_loads,
};

const WIDEST: i64 = 64;
/// A load moves up past at most this many bytes of other loads, which bounds the registers that it keeps busy.
const RUN_BYTES: i64 = 192;
/// The arguments of a kernel are merged across blocks if they take at most this many bytes.
const HOISTED_BYTES: i64 = 128;
/// A merged load reads at most this many times the bytes that are wanted.
const MOST_WASTE: i64 = 4;

#[derive(Clone, Copy)]
struct Load {
    inst: Inst,
    /// Its place in the sweep.
    rank: usize,
    base: Reg,
    offset: i64,
    memory: MemOperand,
}

impl Load {
    fn of(func: &Function, inst: Inst, rank: usize) -> Option<Load> {
        let (result, pointer, memory) = (func.result(inst, 0), func.input(inst, 0), *func.memory(inst)?);
        let ty = func.ty(result);
        let is_plain = memory.is_simple() && memory.ty.bits() == ty.bits() && ty.bits().is_multiple_of(32);
        (is_plain && func.bank(result) == Some(bank::SGPR) && func.ty(pointer).bits() == 64).then_some(())?;
        let displaced = func.def_with(pointer, G_PTR_ADD).and_then(|sum| {
            let offset = i32::try_from(func.constant(func.input(sum, 1))?).ok()?;
            Some((func.input(sum, 0), offset.into()))
        });
        let (base, offset) = displaced.unwrap_or((pointer, 0));
        (offset % 4 == 0).then_some(Load { inst, rank, base, offset, memory })
    }

    /// Whether it may be done in the entry block, as the load of a kernel's argument may.
    fn is_argument(&self, func: &Function) -> bool {
        let in_entry = |inst| Some(func.block_of(inst)) == func.entry();
        let live_in = func.def_with(self.base, COPY).filter(|&copy| func.inputs(copy)[0].phys().is_some());
        let is_always_valid = self.memory.flags.contains(MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT);
        live_in.is_some_and(in_entry) && (is_always_valid || in_entry(self.inst))
    }

    fn bytes(&self) -> i64 {
        self.memory.ty.bytes().into()
    }

    fn end(&self) -> i64 {
        self.offset + self.bytes()
    }

    /// The end of the aligned block in which the load ends. All of it is in one page.
    fn safe_end(&self) -> i64 {
        let align = self.memory.align().bytes().min(16);
        self.offset + (self.bytes() as u64).next_multiple_of(align) as i64
    }

    /// Whether the load's value would be a properly aligned part of the registers of `window`.
    fn lies_in(&self, window: &Range<i64>) -> bool {
        let align = if self.memory.ty.element_bits() == 64 { 8 } else { self.bytes().min(16) };
        window.start <= self.offset && self.end() <= window.end && (self.offset - window.start) % align == 0
    }
}

fn merge_loads(batch: &mut Batch<'_, Subtarget>) {
    // A value that lives across a call would be saved with all the registers around it.
    let has_calls = batch.insts.iter().any(|&inst| batch.func.opcode(inst) == G_SI_CALL);
    batch.state_needs(|func, inst| match has_calls {
        true => "a function without calls",
        false if Load::of(func, inst, 0).is_none() => "a plain scalar load of whole, aligned words",
        false => "to be the first of several loads near each other from one base",
    });
    if has_calls {
        return;
    }
    let func = &*batch.func;
    let loads = batch.insts.iter().enumerate().filter_map(|(rank, &inst)| Load::of(func, inst, rank));
    let (mut arguments, mut others): (Vec<Load>, Vec<Load>) = loads.partition(|load| load.is_argument(func));
    if arguments.iter().map(Load::bytes).sum::<i64>() <= HOISTED_BYTES {
        merge_run(batch, &mut arguments);
    } else {
        others.append(&mut arguments);
        others.sort_unstable_by_key(|load| load.rank);
    }
    let mut rest = &mut others[..];
    while let Some(block) = rest.first().map(|load| batch.func.block_of(load.inst)) {
        let mut bytes = 0;
        let run = rest.iter().take_while(|load| {
            bytes += load.bytes();
            batch.func.block_of(load.inst) == block && bytes - load.bytes() <= RUN_BYTES
        });
        let (run, later) = {
            let length = run.count();
            rest.split_at_mut(length)
        };
        merge_run(batch, run);
        rest = later;
    }
}

/// Merges what it can of loads that may be reordered.
fn merge_run(batch: &mut Batch<'_, Subtarget>, run: &mut [Load]) {
    run.sort_unstable_by_key(|load| (load.base, load.offset, load.rank));
    for mut loads in run.chunk_by(|a, b| a.base == b.base) {
        let mut previous = None;
        while let [first, _, ..] = loads {
            let lowest = previous.filter(|&offset| first.offset - offset < 2 * WIDEST).unwrap_or(first.offset);
            let (window, count) = best_window(loads, lowest);
            if count > 1 {
                merge(batch, &loads[..count], window);
            }
            (previous, loads) = (Some(first.offset), &loads[count..]);
        }
    }
}

/// The narrowest load that serves the most of the first `loads`, and how many those are. It may start at `lowest`.
fn best_window(loads: &[Load], lowest: i64) -> (Range<i64>, usize) {
    let first = loads[0].offset;
    let near = loads.iter().take_while(|load| load.offset < first + 2 * WIDEST);
    let highest = near.map(Load::safe_end).max().unwrap_or(first);
    let mut best = (first..loads[0].end(), 1);
    for size in [4, 8, 16, 32, WIDEST] {
        for start in [first, first & !7, first & !15, highest - size] {
            let window = start..start + size;
            let count = loads.iter().take_while(|load| load.lies_in(&window)).count();
            let wanted: i64 = loads[..count].iter().map(Load::bytes).sum();
            let is_safe = lowest.max(first.min(0)) <= start && window.end <= highest;
            if count > best.1 && is_safe && size <= MOST_WASTE * wanted {
                best = (window, count);
            }
        }
    }
    best
}

fn merge(batch: &mut Batch<'_, Subtarget>, loads: &[Load], window: Range<i64>) {
    let earliest = loads.iter().min_by_key(|load| load.rank).expect("there are several loads");
    batch.fired(earliest.inst);
    let ty = Ty::S32.with_lanes((window.end - window.start) as u32 / 4);
    let flags = loads.iter().fold(MemFlags::all(), |flags, load| flags & load.memory.flags);
    let aligns = loads.iter().map(|load| load.memory.align().at_offset(load.offset - window.start));
    let memory = MemOperand::new(flags, ty, earliest.memory.address_space, aligns.max().unwrap_or(Align::of(4)));
    let (func, block) = (&*batch.func, batch.func.block_of(earliest.inst));
    let entry = func.entry().filter(|&entry| entry != block && loads.iter().any(|it| func.block_of(it.inst) != block));
    let at = entry.map_or(InsertPoint::Before(earliest.inst), |entry| func.before_terminators(entry));
    let origin = func.origin(earliest.inst);
    let mut builder = Builder::at(batch.func, at, origin);
    let mut builder = builder.in_bank(bank::SGPR);
    let pointer = builder.offset_pointer(earliest.base, window.start);
    let whole = builder.load(G_LOAD, ty, pointer, memory);
    for load in loads {
        batch.func.set_memory(load.inst, &[]);
        match load.bytes() == ty.bytes().into() {
            true => {
                let wanted = batch.func.ty(batch.func.result(load.inst, 0));
                let mut builder = Builder::before(batch.func, load.inst);
                let value = builder.in_bank(bank::SGPR).reinterpret(wanted, whole);
                batch.func.rewrite(load.inst, COPY, &operands![value]);
            }
            false => batch.func.rewrite(load.inst, G_EXTRACT, &operands![whole, 8 * (load.offset - window.start)]),
        }
    }
}
