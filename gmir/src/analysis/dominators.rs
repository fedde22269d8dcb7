//! The dominator tree.

use index_vec::IndexVec;

use super::Cfg;
use crate::{Block, Function, Packed};

/// Which blocks lie on every path to which. An unreachable block dominates, and is dominated by, itself alone.
#[derive(Default)]
pub struct Dominators {
    nodes: IndexVec<Block, Node>,
    /// By number in the pre-order of the search.
    vertices: Vec<Vertex>,
    numbers: IndexVec<Block, u32>,
    path: Vec<u32>,
}

const NONE: u32 = u32::MAX;

/// A block in the algorithm of Lengauer and Tarjan, with other blocks named by their numbers.
#[derive(Clone, Copy)]
struct Vertex {
    semidominator: u32,
    dominator: u32,
    /// A shortcut up the tree of the search, and the vertex with the least semidominator that it passes.
    ancestor: u32,
    least: u32,
    /// The list of those whose semidominator this is.
    first_waiting: u32,
    next_waiting: u32,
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
        self.find_parents(func, cfg.preorder());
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

    /// The simpler iterative algorithm climbs the tree for each edge, which is quadratic in a deep nest of loops.
    fn find_parents(&mut self, func: &Function, preorder: &[(Block, Block)]) {
        self.numbers.clear();
        self.numbers.resize(func.blocks.len(), NONE);
        self.vertices.clear();
        for (number, &(block, from)) in (0..).zip(preorder) {
            self.numbers[block] = number;
            let (ancestor, first_waiting, next_waiting) = (self.numbers[from], NONE, NONE);
            let (semidominator, dominator, least) = (number, ancestor, number);
            self.vertices.push(Vertex { semidominator, dominator, ancestor, least, first_waiting, next_waiting });
        }
        for (index, &(block, _)) in preorder.iter().enumerate().rev() {
            let number = index as u32;
            let mut waiting = self.vertices[index].first_waiting;
            while waiting != NONE {
                let least = self.least_above(waiting, number);
                let is_final = self.vertices[least as usize].semidominator == number;
                self.vertices[waiting as usize].dominator = if is_final { number } else { least };
                waiting = self.vertices[waiting as usize].next_waiting;
            }
            let mut semidominator = self.vertices[index].ancestor;
            for &predecessor in func.predecessors(block) {
                let candidate = match self.numbers[predecessor] {
                    earlier if earlier <= number || earlier == NONE => earlier,
                    later => {
                        let least = self.least_above(later, number);
                        self.vertices[least as usize].semidominator
                    }
                };
                semidominator = semidominator.min(candidate);
            }
            let next_waiting = std::mem::replace(&mut self.vertices[semidominator as usize].first_waiting, number);
            self.vertices[index] = Vertex { semidominator, next_waiting, ..self.vertices[index] };
        }
        for (index, &(block, _)) in preorder.iter().enumerate().skip(1) {
            let Vertex { semidominator, mut dominator, .. } = self.vertices[index];
            if dominator != semidominator {
                dominator = self.vertices[dominator as usize].dominator;
                self.vertices[index].dominator = dominator;
            }
            self.nodes[block].parent = Packed::some(preorder[dominator as usize].0);
        }
    }

    /// Of a vertex and its ancestors that come after `floor`, the one with the least semidominator.
    fn least_above(&mut self, mut vertex: u32, floor: u32) -> u32 {
        while self.vertices[vertex as usize].ancestor > floor {
            self.path.push(vertex);
            vertex = self.vertices[vertex as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[vertex as usize];
        while let Some(below) = self.path.pop() {
            let own = self.vertices[below as usize].least;
            if self.vertices[own as usize].semidominator <= self.vertices[least as usize].semidominator {
                least = own;
            }
            self.vertices[below as usize] = Vertex { ancestor, least, ..self.vertices[below as usize] };
        }
        least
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
