//! Where phis and terminators stand, and whether they agree with the edges.

use index_vec::IndexVec;

use super::{Verdict, require};
use crate::*;

/// Phis come first and terminators last.
#[inline]
pub(super) fn check_place(func: &Function, inst: Inst, info: &OpcodeInfo) -> Verdict {
    let Some(previous) = func.previous_inst(inst) else { return Ok(()) };
    require!(!func.opcode(inst).is_phi() || func.opcode(previous).is_phi(), "a phi follows what is no phi");
    require!(
        !func.has(previous, Props::TERMINATOR) || info.has(Props::TERMINATOR | Props::DEBUG),
        "an instruction follows a terminator"
    );
    Ok(())
}

/// Sets of blocks that are emptied in constant time, so that a join of many edges is checked in linear time.
#[derive(Default)]
pub(super) struct Edges {
    marks: IndexVec<Block, u32>,
    mark: u32,
}

impl Edges {
    pub(super) fn start(&mut self, func: &Function) {
        self.marks.clear();
        self.marks.resize(func.blocks.len(), 0);
        self.mark = 0;
    }

    fn fill(&mut self, blocks: impl Iterator<Item = Block>) {
        self.mark += 1;
        blocks.for_each(|block| self.marks[block] = self.mark);
    }

    pub(super) fn check(&mut self, func: &Function, block: Block) -> Result<()> {
        self.fill(func.successors(block));
        for branch in func.insts_reversed(block).take_while(|&inst| func.has(inst, Props::TERMINATOR)) {
            let mut targets = func.inputs(branch).iter().filter_map(|input| input.block());
            if let Some(target) = targets.find(|&target| self.marks[target] != self.mark) {
                let message = format!("bb.{} is not among the successors of the block", func.blocks[target].number);
                return Err(Error::invalid(func, branch, message));
            }
        }
        func.phis(block)
            .try_for_each(|phi| self.phi(func, block, phi).map_err(|cause| Error::invalid(func, phi, cause)))
    }

    fn phi(&mut self, func: &Function, block: Block, phi: Inst) -> Verdict {
        let number = |block: Block| func.blocks[block].number;
        self.fill(func.predecessors(block).iter().copied());
        for (_, from) in func.incoming(phi) {
            require!(self.marks[from] == self.mark, "bb.{} is no predecessor of the block", number(from));
        }
        self.fill(func.incoming(phi).map(|(_, from)| from));
        for &from in func.predecessors(block) {
            require!(self.marks[from] == self.mark, "the phi has no value for bb.{}", number(from));
        }
        Ok(())
    }
}
