//! Edges, phis, and that each value is defined before its uses.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::dominators::{Dominators, Predecessors};
use super::require;
use crate::*;

pub(super) struct Flow<'b> {
    body: &'b Body,
    predecessors: Predecessors,
    dominators: Dominators,
    blocks: IndexVec<InstId, BlockId>,
    /// The block that is being checked.
    block: BlockId,
    start: InstId,
    /// For the phi that is being checked, the edges from each block that it has not named yet, and the value for them.
    edges: IndexVec<BlockId, (u32, Option<Value>)>,
}

impl<'b> Flow<'b> {
    pub fn new(body: &'b Body) -> Result<Self> {
        let entry = BlockId::new(0);
        let predecessors = Predecessors::new(body);
        if let Some(&from) = predecessors.of(entry).first() {
            return Err(
                Error::invalid("no branch can lead to the entry block").at(body.insts[body.terminator(from)].offset)
            );
        }
        let mut blocks = IndexVec::with_capacity(body.insts.len());
        body.block_ends.iter_enumerated().for_each(|(block, end)| blocks.resize(end.index(), block));
        let (dominators, edges) = (Dominators::new(body, &predecessors), index_vec![(0, None); body.block_ends.len()]);
        Ok(Flow { body, predecessors, dominators, blocks, block: entry, start: InstId::new(0), edges })
    }

    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
        self.start = self.body.insts_of(block).next().unwrap_or(self.start);
    }

    #[inline]
    pub fn check_use(&self, definition: InstId, user: InstId) -> Result<()> {
        let is_defined = Range::contains(&(self.start..user), &definition)
            || self.blocks[definition] != self.block && self.dominators.dominates(self.blocks[definition], self.block)
            || !self.dominators.is_reachable(self.block);
        require!(is_defined, "an operand is not defined on every path to this instruction");
        Ok(())
    }

    /// Its operands are known to be pairs of a value and a block.
    pub fn check_phi(&mut self, module: &Module, phi: InstId) -> Result<()> {
        require!(
            phi == self.start || self.body.insts[phi - 1].op == Op::Phi,
            "a phi must come before the other instructions of its block"
        );
        if self.block.index() == 0 {
            return Err(Error::invalid("the entry block cannot have a phi"));
        }
        let (entries, predecessors) = (self.body.operands_of(phi).as_chunks().0, self.predecessors.of(self.block));
        require!(
            entries.len() == predecessors.len(),
            "the phi has {} values, and its block has {} incoming edges",
            entries.len(),
            predecessors.len()
        );
        predecessors.iter().for_each(|&from| self.edges[from] = (self.edges[from].0 + 1, None));
        for &[value, from] in entries {
            let Some(from) = from.as_block().filter(|&from| self.edges[from].0 > 0) else {
                return Err(Error::invalid("the blocks of the phi are not those that branch to it"));
            };
            let (unnamed, first) = &mut self.edges[from];
            *unnamed -= 1;
            require!(!differ(module, *first.get_or_insert(value), value), "the phi has two values for the same block");
            require!(
                value.as_result().is_none_or(|definition| self.dominators.dominates(self.blocks[definition], from))
                    || !self.dominators.is_reachable(from),
                "a value of the phi is not defined on every path to its edge"
            );
        }
        Ok(())
    }
}

/// Equal constants may have different ids and different forms. Those with parts get the benefit of the doubt.
#[inline]
fn differ(module: &Module, a: Value, b: Value) -> bool {
    use ConstantKind::*;
    a != b
        && a.as_constant().zip(b.as_constant()).is_none_or(|(a, b)| {
            match (&module.constants[a].kind, &module.constants[b].kind) {
                (a @ Global(_), b @ Global(_)) | (a @ Data(_), b @ Data(_)) | (a @ WideBits(_), b @ WideBits(_)) => {
                    a != b
                }
                _ => module.bits(a) != module.bits(b),
            }
        })
}
