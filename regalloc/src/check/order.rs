//! The checks that follow no values: what stands where, and for which lanes it runs.

use std::collections::{BTreeMap, BTreeSet};

use gmir::op::COPY;
use gmir::{Block, Constraint, Function, Inst, Operand, PhysReg, Props, Result};

use super::Checker;
use crate::{File, RegisterTarget};

impl<T: RegisterTarget> Checker<'_, T> {
    pub(super) fn check_order(&self, block: Block) -> Result<()> {
        if block.index() < self.before.blocks.len() {
            let kept = self.dependences(self.after, block);
            // A copy from a special register goes if nothing reads it.
            let is_dropped = |inst| !self.after.is_placed(inst) && self.before.opcode(inst) == COPY;
            let is_broken = |(inst, needed): &(Inst, Vec<Inst>)| !is_dropped(*inst) && kept.get(inst) != Some(needed);
            if let Some((lost, _)) = self.dependences(self.before, block).into_iter().find(is_broken) {
                return Err(self.fault(self.before, lost, "an instruction is missing or out of order"));
            }
        }
        let is_own = |inst: &Inst| !self.meaning.operands.contains_key(inst) && !self.runs_for_all(*inst);
        let follows_lanes = |&inst: &Inst| self.cells_at(inst, 0).is_some_and(|cells| cells[0].0.follows_lanes());
        let mut vector_move = None;
        for inst in self.after.insts(block).filter(|&inst| !self.after.has(inst, Props::TERMINATOR)) {
            vector_move = vector_move.or(Some(inst).filter(is_own).filter(follows_lanes));
            if let Some(early) = vector_move.filter(|_| self.target.changes_lanes(self.after, inst)) {
                return Err(self.fault(self.after, early, "a vector move misses lanes that are not yet on"));
            }
        }
        Ok(())
    }

    /// For each instruction that computes: the last writers of the special registers that it reads, and if it has an
    /// effect on memory, the last that had one in each of its address spaces.
    fn dependences(&self, func: &Function, block: Block) -> BTreeMap<Inst, Vec<Inst>> {
        let (mut writers, mut stores) = (BTreeMap::<PhysReg, Inst>::new(), BTreeMap::<Option<u32>, Inst>::new());
        let mut all = BTreeMap::new();
        for inst in func.insts(block).filter(|inst| self.meaning.operands.contains_key(inst)) {
            let special = |is_def| {
                self.before.operands(inst).iter().filter_map(move |it| match *it {
                    Operand::Phys(register, how) if how.is_def() == is_def && (self.cells)(register).is_none() => {
                        Some(register)
                    }
                    _ => None,
                })
            };
            let mut needed = Vec::from_iter(special(false).filter_map(|register| writers.get(&register).copied()));
            writers.extend(special(true).map(|register| (register, inst)));
            if func.has(inst, Props::STORE | Props::SIDE_EFFECTS | Props::CALL) {
                let space = func.memory(inst).map(|memory| memory.address_space);
                needed.extend(stores.get(&None).copied().into_iter().chain(stores.insert(space, inst)));
            }
            all.insert(inst, needed);
        }
        all
    }

    /// What is written for all lanes would destroy what another value keeps in the lanes that are off.
    pub(super) fn check_whole_waves(&self) -> Result<()> {
        let is_whole = |inst: Inst| {
            match self.meaning.operands.contains_key(&inst) {
            true => self.before.defined_regs(inst).any(|reg| matches!(self.before.constraint(reg), Constraint::Class(class) if T::file_of(class) == Some(File::WholeWave))),
            false => self.runs_for_all(inst),
        }
        };
        let written = |inst| {
            (0..self.after.num_results(inst)).filter_map(move |position| self.cells_at(inst, position)).flatten()
        };
        let whole = BTreeSet::from_iter(self.after.all_insts().filter(|&inst| is_whole(inst)).flat_map(written));
        let is_shared = |cell: (File, u32)| cell.0 == File::Vector && whole.contains(&cell);
        match self.after.all_insts().find(|&inst| !is_whole(inst) && written(inst).any(is_shared)) {
            Some(inst) => Err(self.fault(self.after, inst, "a register is also written for all lanes")),
            None => Ok(()),
        }
    }
}
