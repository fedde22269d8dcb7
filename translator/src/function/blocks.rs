//! Blocks and branches of MIR.

use gmir::*;
use smallvec::SmallVec;

use super::{Emitter, Lowering};

impl<T: Lowering> Emitter<'_, T> {
    pub fn current_block(&self) -> Block {
        self.func.block_at(self.at)
    }

    /// It has no place until it is [started](Self::start_block).
    pub fn new_block(&mut self) -> Block {
        self.func.new_block(None)
    }

    pub fn start_block(&mut self, block: Block) {
        self.func.append_block(block);
        self.resume(block);
    }

    /// Goes on in a block that has no terminator yet.
    pub(super) fn resume(&mut self, block: Block) {
        (self.builder.at, self.is_unreached) = (InsertPoint::End(block), false);
    }

    /// Says that control does not get past here.
    pub fn end_block(&mut self) {
        self.is_unreached = true;
    }

    pub fn jump(&mut self, to: Block) {
        let from = self.current_block();
        self.inst(op::G_BR, &[], &operands![to]);
        self.func.add_edge(from, to, None);
    }

    pub fn branch(&mut self, condition: Reg, taken: Block, other: Block) {
        let from = self.current_block();
        self.inst(op::G_BRCOND, &[], &operands![condition, taken]);
        self.func.add_edge(from, taken, None);
        self.jump(other);
    }

    /// The value that comes by one of several edges.
    pub fn phi(&mut self, incoming: &[(Reg, Block)]) -> Reg {
        let first = incoming[0].0;
        if incoming.iter().all(|&(reg, _)| reg == first) {
            return first;
        }
        let ty = self.ty(first);
        self.emit(op::G_PHI, ty, &phi_inputs(incoming))
    }

    /// Runs one of two pieces of code, and gives its value.
    pub fn either(&mut self, condition: Reg, mut arm: impl FnMut(&mut Self, bool) -> Result<Reg>) -> Result<Reg> {
        if let Some(known) = self.func.constant(condition) {
            return arm(self, known != 0);
        }
        let [taken, other, join] = [(); 3].map(|()| self.new_block());
        self.branch(condition, taken, other);
        let mut incoming = SmallVec::<[_; 2]>::new();
        for (block, holds) in [(taken, true), (other, false)] {
            self.start_block(block);
            incoming.push((arm(self, holds)?, self.current_block()));
            self.jump(join);
        }
        self.start_block(join);
        Ok(self.phi(&incoming))
    }

    /// A loop that carries one value. `step` gives the next, and whether the loop ends with that.
    pub fn repeat(&mut self, first: Reg, step: impl FnOnce(&mut Self, Reg) -> Result<(Reg, Reg)>) -> Result<Reg> {
        let (before, [header, after]) = (self.current_block(), [(); 2].map(|()| self.new_block()));
        self.jump(header);
        self.start_block(header);
        let ty = self.ty(first);
        let carried = self.new_reg(ty);
        let phi = self.inst(op::G_PHI, &[carried], &[]);
        let (next, is_done) = step(self, carried)?;
        let inputs = phi_inputs(&[(first, before), (next, self.current_block())]);
        self.func.rewrite(phi, op::G_PHI, &inputs);
        self.branch(is_done, after, header);
        self.start_block(after);
        Ok(next)
    }
}

pub(super) fn phi_inputs(incoming: &[(Reg, Block)]) -> SmallVec<[Operand; 8]> {
    incoming.iter().flat_map(|&(reg, block)| operands![reg, block]).collect()
}
