//! The dominator tree.

use index_vec::IndexVec;

use super::Cfg;
use crate::{Block, Function, Packed};

/// Which blocks lie on every path to which. An unreachable block dominates, and is dominated by, itself alone.
#[derive(Default)]
pub struct Dominators {
    nodes: IndexVec<Block, Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Packed<Block>,
    /// The subtree takes the pre-order numbers `first..first + size`.
    first: u32,
    size: u32,
    /// The next number that a child may take.
    next_free: u32,
}

impl Dominators {
    pub fn compute(&mut self, func: &Function, cfg: &Cfg) {
        self.nodes.clear();
        self.nodes.resize(func.blocks.len(), Node { size: 1, ..Node::default() });
        // In reverse post-order, a reducible graph settles in one round, and a second confirms it.
        while self.refine_parents(func, cfg) {}
        for &block in cfg.reachable().iter().rev() {
            if let Some(parent) = self.parent(block) {
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        for (position, &block) in cfg.order().iter().enumerate() {
            let size = self.nodes[block].size;
            let first = self.parent(block).map_or(position as u32, |parent| {
                self.nodes[parent].next_free += size;
                self.nodes[parent].next_free - size
            });
            (self.nodes[block].first, self.nodes[block].next_free) = (first, first + 1);
        }
    }

    fn refine_parents(&mut self, func: &Function, cfg: &Cfg) -> bool {
        let mut changed = false;
        let mut seen = Vec::new();
        for &block in cfg.reachable().iter().skip(1) {
            seen.clear();
            seen.extend(func.predecessors(block).iter().filter(|&&p| cfg.position(p) == 0 || self.parent(p).is_some()));
            // Latest first: the common ancestor then only climbs, which keeps a join of many edges linear.
            seen.sort_unstable_by_key(|&predecessor| std::cmp::Reverse(cfg.position(predecessor)));
            let parent = seen.iter().copied().reduce(|a, b| self.climb_to_meet(cfg, a, b)).into();
            changed |= std::mem::replace(&mut self.nodes[block].parent, parent) != parent;
        }
        changed
    }

    fn climb_to_meet(&self, cfg: &Cfg, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if cfg.position(a) > cfg.position(b) { &mut a } else { &mut b };
            *later = self.parent(*later).expect("only the entry has no parent, and it comes first");
        }
        a
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.get()
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.nodes[below].first.wrapping_sub(self.nodes[above].first) < self.nodes[above].size
    }
}
