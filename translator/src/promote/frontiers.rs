//! Iterated dominance frontiers, in a time that follows their size.
//!
//! Number the blocks in pre-order of the dominator tree. An edge leads into the frontier of `x` if it starts in the
//! subtree of `x`, which is a range of numbers, and the dominator of its target has a lower number than `x`. A tree of
//! minima over the edges finds just those, so no frontier is ever stored: in a nest of loops they are quadratic in all.

use std::ops::Range;

use gmir::analysis::Analyses;
use gmir::{Block, Function};
use index_vec::IndexVec;

const TAKEN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Frontiers {
    subtrees: IndexVec<Block, Range<u32>>,
    /// The number of each edge's source, its target, and the number of that target's dominator. Sorted.
    edges: Vec<(u32, Block, u32)>,
    /// A binary heap whose leaves are the last fields of `edges`.
    minima: Vec<u32>,
    taken: Vec<usize>,
    is_found: IndexVec<Block, bool>,
    nodes: Vec<usize>,
}

impl Frontiers {
    /// All blocks must be reachable.
    pub fn compute(&mut self, func: &Function, analyses: &mut Analyses) {
        let (cfg, dominators) = analyses.dominators(func);
        let children = cfg.order().iter().filter_map(|&block| Some((block, dominators.parent(block)?)));
        self.subtrees.clear();
        self.subtrees.resize(func.blocks.len(), 0..1);
        children.clone().rev().for_each(|(block, parent)| self.subtrees[parent].end += self.subtrees[block].end);
        // Until its turn a block's range has only its length. Then it grows from its own number, child by child.
        cfg.order().iter().take(1).for_each(|&entry| self.subtrees[entry] = 0..1);
        for (block, parent) in children.clone() {
            let (first, size) = (self.subtrees[parent].end, self.subtrees[block].end);
            self.subtrees[parent].end += size;
            self.subtrees[block] = first..first + 1;
        }

        self.edges.clear();
        for (block, parent) in children {
            let sources = func.predecessors(block).iter().filter(|&&from| from != parent);
            self.edges.extend(sources.map(|&from| (self.subtrees[from].start, block, self.subtrees[parent].start)));
        }
        self.edges.sort_unstable();
        self.minima.clear();
        self.minima.resize(self.edges.len(), TAKEN);
        self.minima.extend(self.edges.iter().map(|edge| edge.2));
        for node in (1..self.edges.len()).rev() {
            self.minima[node] = self.minima[2 * node].min(self.minima[2 * node + 1]);
        }
        self.is_found.clear();
        self.is_found.resize(func.blocks.len(), false);
    }

    /// The numbers of the blocks that `block` dominates, its own first.
    pub fn subtree(&self, block: Block) -> Range<u32> {
        self.subtrees[block].clone()
    }

    /// Appends to `blocks` their iterated frontier.
    pub fn iterate(&mut self, blocks: &mut Vec<Block>) {
        let (given, mut next) = (blocks.len(), 0);
        while let Some(&block) = blocks.get(next) {
            self.take_edges(self.subtree(block), blocks);
            next += 1;
        }
        blocks[given..].iter().for_each(|&block| self.is_found[block] = false);
        while let Some(edge) = self.taken.pop() {
            self.set(edge, self.edges[edge].2);
        }
    }

    fn take_edges(&mut self, subtree: Range<u32>, found: &mut Vec<Block>) {
        let count = self.edges.len();
        let [mut low, mut high] =
            [subtree.start, subtree.end].map(|at| count + self.edges.partition_point(|it| it.0 < at));
        while low < high {
            self.nodes.extend((low % 2 == 1).then_some(low).into_iter().chain((high % 2 == 1).then(|| high - 1)));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = self.nodes.pop() {
            match node.checked_sub(count) {
                _ if self.minima[node] >= subtree.start => {}
                None => self.nodes.extend([2 * node, 2 * node + 1]),
                Some(edge) => {
                    self.set(edge, TAKEN);
                    self.taken.push(edge);
                    let target = self.edges[edge].1;
                    found.extend((!std::mem::replace(&mut self.is_found[target], true)).then_some(target));
                }
            }
        }
    }

    fn set(&mut self, edge: usize, value: u32) {
        let mut node = self.edges.len() + edge;
        self.minima[node] = value;
        while node > 1 {
            node /= 2;
            self.minima[node] = self.minima[2 * node].min(self.minima[2 * node + 1]);
        }
    }
}
