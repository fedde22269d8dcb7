//! The checker: whether each instruction of an allocated function reads the values that it read before.
//!
//! It gives every 16 bits that the function receives or computes a name, and finds for each point which registers and
//! slots hold which names on every path to it. A move copies names, any other write replaces them, and on an edge a phi
//! adds its name wherever that of its input is. What holds on every path through the graph holds for every lane, provided
//! that each vector move runs for all lanes of its block and that what runs for all lanes has registers of its own.

mod meaning;
mod order;

use std::collections::{BTreeMap, BTreeSet};

use gmir::analysis::Cfg;
use gmir::op::COPY;
use gmir::{Block, Error, ErrorKind, Function, Inst, PhysReg, Props, RegFlags, Result};
use meaning::Meaning;

use crate::{File, Files, Half, RegSet, RegisterTarget, enclosing};

/// Half a register or, from [`FIRST_SLOT`] on, half a slot.
type Cell = (File, u32);
/// Those below [`FIRST_COMPUTED`] stand for their own number.
type Name = u32;
/// `None` is undefined, so that anything will do.
type Value = Vec<Option<Name>>;

const FIRST_SLOT: u32 = 2 * File::SIZE;
const FIRST_COMPUTED: Name = 1 << 16;

/// Pairs of a name and a cell that holds it. A name without a cell has no defined value, so every cell holds it.
type Facts = BTreeSet<(Name, Option<Cell>)>;

/// Instructions must have kept their ids. `managed` says which physical registers were the allocator's to move.
pub fn check<T: RegisterTarget>(before: &Function, after: &Function, target: &T, managed: Files<RegSet>) -> Result<()> {
    let cells = |register| cells_of::<T>(register, &managed);
    let (meaning, mut cfg) = (Meaning::of::<T>(before, &cells), Cfg::default());
    cfg.compute(after);
    let checker = Checker { before, after, target, meaning: &meaning, cells: &cells };
    checker.check_whole_waves()?;
    let mut entries: BTreeMap<Block, Facts> =
        after.entry().map(|entry| (entry, meaning.received.clone())).into_iter().collect();
    let mut is_stable = false;
    while !std::mem::replace(&mut is_stable, true) {
        for &block in cfg.reachable() {
            let mut facts = entries[&block].clone();
            after.insts(block).for_each(|inst| checker.execute(inst, &mut facts));
            for next in after.successors(block) {
                let arriving = checker.cross(block, next, &facts);
                let met = entries.get(&next).map_or_else(|| arriving.clone(), |known| meet(known, &arriving));
                is_stable &= entries.insert(next, met.clone()) == Some(met);
            }
        }
    }
    for &block in cfg.reachable() {
        let mut facts = entries[&block].clone();
        checker.check_order(block)?;
        for inst in after.insts(block) {
            checker.check_reads(inst, &facts)?;
            checker.execute(inst, &mut facts);
        }
    }
    Ok(())
}

fn cells_of<T: RegisterTarget>(register: PhysReg, managed: &Files<RegSet>) -> Option<Vec<Cell>> {
    let span = T::span_of(register).filter(|span| span.is_among(managed))?;
    let first = 2 * span.first + u32::from(span.half == Some(Half::High));
    Some((first..first + if span.half.is_some() { 1 } else { 2 * span.words }).map(|half| (span.file, half)).collect())
}

fn holds(facts: &Facts, name: Name, cell: Option<Cell>) -> bool {
    facts.contains(&(name, cell)) || facts.contains(&(name, None))
}

fn meet(a: &Facts, b: &Facts) -> Facts {
    a.union(b).copied().filter(|&(name, cell)| holds(a, name, cell) && holds(b, name, cell)).collect()
}

type Cells<'a> = &'a dyn Fn(PhysReg) -> Option<Vec<Cell>>;

struct Checker<'a, T> {
    before: &'a Function,
    after: &'a Function,
    target: &'a T,
    meaning: &'a Meaning,
    cells: Cells<'a>,
}

impl<T: RegisterTarget> Checker<'_, T> {
    fn fault(&self, func: &Function, inst: Inst, message: &str) -> Error {
        Error::new(ErrorKind::Internal, format!("the allocation is wrong: {message}")).at_inst(func, inst)
    }

    fn cells_at(&self, inst: Inst, position: usize) -> Option<Vec<Cell>> {
        (self.cells)(self.after.operands(inst).get(position)?.phys()?)
    }

    /// The cells that a move of the allocator writes and reads.
    fn as_move(&self, inst: Inst) -> Option<(Vec<Cell>, Vec<Cell>)> {
        let (opcode, first) = (self.after.opcode(inst), || self.cells_at(inst, 0));
        let slot = || {
            let file = if self.runs_for_all(inst) { File::WholeWave } else { first()?[0].0 };
            let half = FIRST_SLOT + 2 * self.after.operands(inst)[1].imm()? as u32;
            Some(vec![(file, half), (file, half + 1)])
        };
        match () {
            () if self.meaning.operands.contains_key(&inst) => None,
            () if opcode == COPY => first().zip(self.cells_at(inst, 1)),
            () if opcode == T::SPILL => slot().zip(first()),
            () if opcode == T::RELOAD => first().zip(slot()),
            () => None,
        }
    }

    fn runs_for_all(&self, inst: Inst) -> bool {
        self.after.inputs(inst).contains(&T::ALL_LANES)
    }

    fn execute(&self, inst: Inst, facts: &mut Facts) {
        if let Some((to, from)) = self.as_move(inst) {
            let copy = |&(name, cell): &(Name, Option<Cell>)| {
                Some((name, Some(*to.get(from.iter().position(|&it| Some(it) == cell)?)?)))
            };
            let copies = Vec::from_iter(facts.iter().filter_map(copy));
            facts.retain(|(_, cell)| cell.is_none_or(|cell| !to.contains(&cell)));
            return facts.extend(copies);
        }
        if self.after.has(inst, Props::CALL) {
            let preserved = self.target.preserved_by(self.after, inst).unwrap_or_default();
            facts.retain(|(_, cell)| {
                cell.is_none_or(|(file, half)| half >= FIRST_SLOT || preserved[file].contains(half / 2))
            });
        }
        let (values, constant) = (self.meaning.operands.get(&inst), T::constant(self.after, inst));
        for (position, _) in
            self.after.operands(inst).iter().enumerate().filter(|(_, it)| it.reg_use().is_some_and(|how| how.is_def()))
        {
            let cells = self.cells_at(inst, position).unwrap_or_default();
            let computed = values.and_then(|values| values.get(position)?.clone());
            let names = constant.map(|value| meaning::of_constant(value, cells.len())).or(computed).unwrap_or_default();
            // What an earlier turn of a loop has computed is no longer this value.
            let is_renewed = |name| name >= FIRST_COMPUTED && names.contains(&Some(name));
            facts.retain(|&(name, cell)| !is_renewed(name) && cell.is_none_or(|cell| !cells.contains(&cell)));
            facts.extend(names.into_iter().zip(cells).filter_map(|(name, cell)| Some((name?, Some(cell)))));
        }
    }

    /// The facts as `to` begins, for what comes from `from`.
    fn cross(&self, from: Block, to: Block, facts: &Facts) -> Facts {
        let is_old = |block: Block| block.index() < self.before.blocks.len();
        let from = if is_old(from) { from } else { self.after.predecessors(from)[0] };
        let (mut renamed, mut added) = (BTreeSet::new(), Vec::new());
        for phi in is_old(to).then(|| self.before.phis(to)).into_iter().flatten() {
            let input = self.before.inputs(phi).chunks(2).find(|pair| pair[1].block() == Some(from));
            let input = input.and_then(|pair| self.meaning.read(self.before, pair[0])).unwrap_or_default();
            for (half, &name) in self.meaning.values[&self.before.result(phi, 0)].iter().flatten().enumerate() {
                renamed.insert(name);
                match input.get(half).copied().flatten() {
                    Some(input) => {
                        added.extend(facts.range((input, None)..(input + 1, None)).map(|&(_, cell)| (name, cell)))
                    }
                    None => added.push((name, None)),
                }
            }
        }
        facts.iter().copied().filter(|(name, _)| !renamed.contains(name)).chain(added).collect()
    }

    fn check_reads(&self, inst: Inst, facts: &Facts) -> Result<()> {
        let Some(values) = self.meaning.operands.get(&inst) else { return Ok(()) };
        let (operands, info) = (self.before.operands(inst), self.before.info(inst));
        for (position, value) in
            values.iter().enumerate().filter_map(|(position, value)| Some((position, value.as_ref()?)))
        {
            let (cells, how) = (self.cells_at(inst, position).unwrap_or_default(), operands[position].reg_use());
            let (described, is_write) = (info.operands.get(position), how.is_some_and(|how| how.is_def()));
            let tie = how.and_then(|how| how.tied_to()).or(described.and_then(|it| it.tied_to)).filter(|_| !is_write);
            let is_early = how.is_some_and(|how| how.flags.contains(RegFlags::EARLY_CLOBBER))
                || described.is_some_and(|it| it.early_clobber);
            let overlaps = |other: usize| {
                self.cells_at(inst, other).is_some_and(|others| {
                    others != cells && others.iter().any(|it| cells.contains(it))
                        || others == cells && !self.is_tied(inst, other)
                })
            };
            let is_needed = |other: &usize| {
                *other != position && values[*other].as_ref().is_some_and(|it| it.iter().any(Option::is_some))
            };
            let offset = how.map_or(0, |how| self.before.isa.sub_regs[how.sub.index()].offset as usize / 16);
            let is_outside = |whole| self.cells_at(inst, whole).is_none_or(|whole| whole.get(offset) != cells.first());
            let fault = match () {
                () if cells.len() != value.len() => "an operand has a register of another size",
                () if operands[position]
                    .phys()
                    .is_some_and(|it| self.after.operands(inst)[position].phys() != Some(it)) =>
                {
                    "a fixed register has changed"
                }
                () if tie.is_some_and(|result| self.cells_at(inst, result.into()).as_ref() != Some(&cells)) => {
                    "tied operands differ"
                }
                () if enclosing(self.before, inst, operands[position]).is_some_and(is_outside) => {
                    "the base of an indexed read has left its tuple"
                }
                () if is_early && (0..values.len()).filter(is_needed).any(overlaps) => {
                    "an early result overlaps another operand"
                }
                () if !is_write
                    && !value
                        .iter()
                        .zip(&cells)
                        .all(|(name, &cell)| name.is_none_or(|name| holds(facts, name, Some(cell)))) =>
                {
                    "an input does not hold its value on every path"
                }
                () => continue,
            };
            return Err(self.fault(self.after, inst, fault));
        }
        Ok(())
    }

    fn is_tied(&self, inst: Inst, position: usize) -> bool {
        let described = self.before.info(inst).operands.get(position).and_then(|it| it.tied_to);
        self.before.operands(inst)[position].reg_use().and_then(|how| how.tied_to()).or(described).is_some()
    }
}
