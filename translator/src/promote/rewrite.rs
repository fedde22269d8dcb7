//! Replacing the accesses of the chosen slots.

use gmir::analysis::Analyses;
use gmir::builder::Parts;
use gmir::pass::fired;
use gmir::*;
use index_vec::IndexVec;

use super::cells::{Cell, Cells, bytes_of};
use super::choice::Choice;
use super::indexing::Offsets;
use super::reaching::{Reaching, UNDEFINED, Version};
use super::survey::{Kind, Survey, Use};
use super::{COMPARE, INDEXED_LOAD, INDEXED_STORE, SPLIT, pieces};

/// What one access does to one cell.
#[derive(Clone, Copy)]
struct Touch {
    inst: Inst,
    cell: Cell,
    before: Version,
    /// For a store.
    after: Version,
}

#[derive(Default)]
pub(super) struct Rewriter {
    uses: Vec<Use>,
    cells: Cells,
    reaching: Reaching,
    /// In the order of `uses`.
    touches: Vec<Touch>,
    values: IndexVec<Version, Packed<Reg>>,
    offsets: Offsets,
    operands: Vec<Operand>,
}

impl Rewriter {
    /// Before a new function.
    pub fn start(&mut self) {
        self.reaching.start();
    }

    pub fn promote(&mut self, func: &mut Function, analyses: &mut Analyses, survey: &Survey, choice: &Choice) {
        self.uses.clear();
        self.uses.extend(survey.uses.iter().filter(|used| choice.promotes(used.address.slot)));
        self.cells.cut(func, choice, &self.uses);
        self.link(func, analyses, choice);

        self.offsets.clear();
        let mut touches = 0..0;
        for index in 0..self.uses.len() {
            let used = self.uses[index];
            let count = self.touches[touches.end..].iter().take_while(|touch| touch.inst == used.inst).count();
            touches = touches.end..touches.end + count;
            let b = &mut Builder::before(func, used.inst);
            match used.kind {
                Kind::Step | Kind::Index => self.offsets.follow(b, survey, &used),
                Kind::Load if count > 0 => self.load(b, survey, &used, &self.touches[touches.clone()]),
                Kind::Store => touches.clone().for_each(|touch| self.store(b, survey, &used, self.touches[touch])),
                Kind::Compare => self.compare(b, survey, used.inst),
                _ => {}
            }
        }
        self.offsets.finish_phis(func, survey);
        self.make_phis(func);
        self.uses.iter().for_each(|used| func.erase(used.inst));
    }

    /// Finds the version of each cell that each access sees.
    fn link(&mut self, func: &mut Function, analyses: &mut Analyses, choice: &Choice) {
        let reaching = &mut self.reaching;
        reaching.reset(self.cells.all.len());
        self.touches.clear();
        for used in &self.uses {
            let (inst, block) = (used.inst, func.block_of(used.inst));
            if !matches!(used.kind, Kind::Load | Kind::Store | Kind::Marker) || func.is_dead(inst) {
                continue;
            }
            for index in self.cells.touched(used, choice) {
                let (cell, bytes) = (self.cells.all[index], bytes_of(used, choice));
                let (before, after) = match used.kind {
                    Kind::Load => (reaching.read(index, block), UNDEFINED),
                    Kind::Store => {
                        let covers =
                            used.address.variable.is_none() && bytes.start <= cell.start && cell.end <= bytes.end;
                        let kept = if covers { UNDEFINED } else { reaching.current(index, block) };
                        (kept, reaching.write(index, block, kept))
                    }
                    _ => {
                        reaching.forget(index, block);
                        continue;
                    }
                };
                self.touches.push(Touch { inst, cell, before, after });
            }
        }
        (0..self.cells.all.len()).for_each(|cell| reaching.resolve(func, analyses, cell));
        self.values.clear();
        self.values.resize(reaching.num_versions(), Packed::NONE);
        for phi in &reaching.phis {
            self.values[phi.version] = Packed::some(func.new_reg(self.cells.all[phi.variable].ty(), Constraint::None));
        }
    }

    fn value_before(&self, b: &mut Builder<'_>, touch: Touch) -> Reg {
        self.values[self.reaching.origin(touch.before)].get().unwrap_or_else(|| b.undef(touch.cell.ty()))
    }

    fn load(&self, b: &mut Builder<'_>, survey: &Survey, used: &Use, touches: &[Touch]) {
        let (inst, result, in_memory) =
            (used.inst, b.func.result(used.inst, 0), b.func.memory_operands(used.inst)[0].ty);
        let (ty, bits) = (b.ty(result), 8 * used.bytes);
        let whole = if ty.bits() == bits && in_memory.bits() == bits { ty } else { Ty::scalar(bits) };
        let bytes = if used.address.variable.is_some() {
            fired(INDEXED_LOAD, b.func, inst);
            let cell = self.value_before(b, touches[0]);
            self.offsets.elements(b, survey, used, b.func.input(inst, 0), touches[0].cell).load(b, cell, whole)
        } else {
            fired(SPLIT, b.func, inst);
            let part = |&touch: &Touch| {
                let (value, shared) = (self.value_before(b, touch), Overlap::of(used, touch.cell));
                let ty = [whole, b.ty(value)].into_iter().find(|ty| ty.bits() == shared.bits);
                pieces::field(b, value, shared.in_cell, ty.unwrap_or(Ty::scalar(shared.bits)))
            };
            let parts: Parts = touches.iter().map(part).collect();
            pieces::join(b, whole, &parts)
        };
        let value = pieces::loaded_value(b, b.func.opcode(inst), ty, in_memory, bytes);
        b.assign(result, value);
    }

    fn store(&mut self, b: &mut Builder<'_>, survey: &Survey, used: &Use, touch: Touch) {
        fired(if used.address.variable.is_some() { INDEXED_STORE } else { SPLIT }, b.func, used.inst);
        if !self.reaching.is_needed(touch.after) {
            return;
        }
        let [value, pointer] = b.func.input_regs(used.inst);
        let bytes = pieces::stored_bytes(b, b.func.resolve(value), b.func.memory_operands(used.inst)[0].ty);
        let value = match used.address.variable.is_none().then(|| Overlap::of(used, touch.cell)) {
            Some(shared) if shared.bits == touch.cell.ty().bits() => {
                pieces::field(b, bytes, shared.in_access, touch.cell.ty())
            }
            Some(shared) => {
                let part = pieces::field(b, bytes, shared.in_access, Ty::scalar(shared.bits));
                let cell = self.value_before(b, touch);
                pieces::with_field(b, cell, shared.in_cell, part)
            }
            None => {
                let cell = self.value_before(b, touch);
                self.offsets.elements(b, survey, used, pointer, touch.cell).store(b, cell, bytes)
            }
        };
        self.values[touch.after] = Packed::some(value);
    }

    fn compare(&self, b: &mut Builder<'_>, survey: &Survey, inst: Inst) {
        fired(COMPARE, b.func, inst);
        let Operand::IntPredicate(predicate) = b.func.inputs(inst)[0] else { return };
        let sides = [1, 2].map(|index| b.func.input(inst, index));
        let value = if sides.iter().all(|&side| survey.address(side).is_some()) {
            let [left, right] = sides.map(|side| self.offsets.in_bytes(b, survey, side));
            b.icmp(crate::access::signed(predicate), left, right)
        } else {
            b.constant(Ty::S1, (predicate == IntPredicate::Ne).into())
        };
        b.assign(b.func.result(inst, 0), value);
    }

    fn make_phis(&mut self, func: &mut Function) {
        for phi in &self.reaching.phis {
            let result = self.values[phi.version].get().expect("each phi was given a register");
            self.operands.clear();
            for (index, &version) in self.reaching.incoming[phi.inputs.clone()].iter().enumerate() {
                let from = func.predecessors(phi.block)[index];
                let value = self.values[version].get().unwrap_or_else(|| {
                    let (at, ty) = (func.before_terminators(from), func.ty(result));
                    Builder::at(func, at, OriginId::NONE).undef(ty)
                });
                self.operands.extend(operands![value, from]);
            }
            let origin = func.first_inst(phi.block).map_or(OriginId::NONE, |first| func.origin(first));
            func.define(func.start_of(phi.block), op::G_PHI, result, &self.operands, origin);
        }
    }
}

/// The bits that an access at a constant place has in common with a cell, and where they lie in each.
struct Overlap {
    bits: u32,
    in_cell: u32,
    in_access: u32,
}

impl Overlap {
    fn of(used: &Use, cell: Cell) -> Overlap {
        let access = i64::from(used.address.constant);
        let (start, end) = (access.max(cell.start), (access + i64::from(used.bytes)).min(cell.end));
        let [bits, in_cell, in_access] =
            [end - start, start - cell.start, start - access].map(|bytes| 8 * bytes as u32);
        Overlap { bits, in_cell, in_access }
    }
}
