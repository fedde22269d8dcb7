//! The order in which to visit blocks.

use index_vec::IndexVec;

use crate::{Block, Function};

#[derive(Default)]
pub struct Cfg {
    order: Vec<Block>,
    positions: IndexVec<Block, u32>,
    num_reachable: usize,
    preorder: Vec<(Block, Block)>,
    stack: Vec<(Block, usize)>,
}

const UNSEEN: u32 = u32::MAX;

impl Cfg {
    pub fn compute(&mut self, func: &Function) {
        self.order.clear();
        self.preorder.clear();
        self.positions.clear();
        self.positions.resize(func.blocks.len(), UNSEEN);
        if let Some(entry) = func.entry() {
            self.positions[entry] = 0;
            self.preorder.push((entry, entry));
            self.stack.push((entry, 0));
        }
        while let Some((block, edges_taken)) = self.stack.last_mut() {
            let Some(edge) = func.edges(*block).get(*edges_taken) else {
                self.order.push(*block);
                self.stack.pop();
                continue;
            };
            *edges_taken += 1;
            if std::mem::replace(&mut self.positions[edge.block], 0) == UNSEEN {
                self.preorder.push((edge.block, *block));
                self.stack.push((edge.block, 0));
            }
        }
        self.order.reverse();
        self.num_reachable = self.order.len();
        self.order.extend(func.layout().filter(|&block| self.positions[block] == UNSEEN));
        for (position, &block) in self.order.iter().enumerate() {
            self.positions[block] = position as u32;
        }
    }

    /// All blocks: the [`reachable`](Self::reachable) ones, then the others.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// In reverse post-order, so a block comes after its dominators.
    pub fn reachable(&self) -> &[Block] {
        &self.order[..self.num_reachable]
    }

    /// The reachable blocks in the order in which the search finds them, each with the block that it comes from.
    pub(super) fn preorder(&self) -> &[(Block, Block)] {
        &self.preorder
    }

    /// The block's index in [`order`](Self::order).
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block] as usize
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) < self.num_reachable
    }
}
