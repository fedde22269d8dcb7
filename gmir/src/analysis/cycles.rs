//! Cycles of the control-flow graph: loops, and their irreducible kin.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use index_vec::IndexVec;

use super::Cfg;
use crate::{Block, Function, Packed};

index_vec::define_index_type! {
    /// A cycle. An inner one has a lower id than those around it.
    pub struct Cycle = u32;
    DEBUG_FORMAT = "cycle{}";
    DISABLE_MAX_INDEX_CHECK = true;
}

/// The nesting forest of cycles.
///
/// An outermost cycle is a strongly connected set of blocks. Its header is the block that a depth-first search finds
/// first, and its children are the cycles that remain without the header.
#[derive(Default)]
pub struct Cycles {
    cycles: IndexVec<Cycle, CycleData>,
    blocks: IndexVec<Block, BlockFacts>,
    order: Vec<Block>,
    preorder: Vec<Block>,
    search: Vec<(Block, usize)>,
    pending: Vec<Block>,
}

/// The sources of the edges that enter a cycle beside its header, by their numbers in the search, nearest first. Each
/// cycle around it takes them over, and looks only at those that have come within its reach.
#[derive(Default)]
struct SideEdges {
    earlier: BinaryHeap<u32>,
    later: BinaryHeap<Reverse<u32>>,
}

impl SideEdges {
    fn pop_within(&mut self, numbers: &Range<u32>) -> Option<u32> {
        match (self.earlier.peek(), self.later.peek()) {
            (Some(number), _) if numbers.contains(number) => self.earlier.pop(),
            (_, Some(Reverse(number))) if numbers.contains(number) => self.later.pop().map(|later| later.0),
            _ => None,
        }
    }
}

struct CycleData {
    header: Block,
    parent: Packed<Cycle>,
    /// A shortcut towards the outermost cycle found so far.
    ancestor: Cycle,
    side_edges: SideEdges,
    is_reducible: bool,
    /// Its blocks in [`Cycles::order`].
    positions: Range<u32>,
    size: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    cycle: Packed<Cycle>,
    position: u32,
    /// The subtree of the search has the numbers `first..end`. An unreachable block has `0..0`.
    first: u32,
    end: u32,
}

impl Cycles {
    pub fn compute(&mut self, func: &Function, cfg: &Cfg) {
        self.cycles.clear();
        self.blocks.clear();
        self.blocks.resize(func.blocks.len(), BlockFacts::default());
        let goes_back = |&block: &Block| func.successors(block).any(|next| cfg.position(next) <= cfg.position(block));
        if cfg.reachable().iter().any(goes_back) {
            self.number_blocks(func);
            for index in (0..self.preorder.len()).rev() {
                self.gather_cycle(func, self.preorder[index]);
            }
        }
        self.order_blocks(cfg);
    }

    /// The same search as that of [`Cfg`], so that a header comes first of its cycle in both orders.
    fn number_blocks(&mut self, func: &Function) {
        self.preorder.clear();
        let mut found = func.entry();
        loop {
            if let Some(block) = found.take().filter(|&block| self.blocks[block].first == 0) {
                self.preorder.push(block);
                self.blocks[block].first = self.preorder.len() as u32;
                self.search.push((block, 0));
            }
            let Some((block, edges_taken)) = self.search.last_mut() else { return };
            found = func.edges(*block).get(*edges_taken).map(|edge| edge.block);
            *edges_taken += 1;
            if found.is_none() {
                self.blocks[*block].end = self.preorder.len() as u32 + 1;
                self.search.pop();
            }
        }
    }

    /// Walks backwards from the edges that return to `header`, stepping over the inner cycles.
    fn gather_cycle(&mut self, func: &Function, header: Block) {
        let subtree = self.blocks[header].first..self.blocks[header].end;
        self.pending.extend(func.predecessors(header).iter().filter(|&&p| subtree.contains(&self.blocks[p].first)));
        if self.pending.is_empty() {
            return;
        }
        let cycle = self.cycles.push(CycleData {
            header,
            parent: Packed::NONE,
            ancestor: self.cycles.next_idx(),
            side_edges: SideEdges::default(),
            is_reducible: true,
            positions: 0..0,
            size: 1,
        });
        self.blocks[header].cycle = Packed::some(cycle);
        while let Some(block) = self.pending.pop() {
            let first = self.blocks[block].first;
            if !subtree.contains(&first) {
                match first {
                    0 => {}
                    _ if first < subtree.start => self.cycles[cycle].side_edges.earlier.push(first),
                    _ => self.cycles[cycle].side_edges.later.push(Reverse(first)),
                }
                continue;
            }
            match self.innermost(block).map(|inner| self.outermost_so_far(inner)) {
                None => {
                    self.blocks[block].cycle = Packed::some(cycle);
                    self.cycles[cycle].size += 1;
                    self.pending.extend(func.predecessors(block));
                }
                Some(child) if child != cycle => self.adopt(func, cycle, child, &subtree),
                Some(_) => {}
            }
        }
        let data = &mut self.cycles[cycle];
        data.is_reducible = data.side_edges.earlier.is_empty() && data.side_edges.later.is_empty();
    }

    fn adopt(&mut self, func: &Function, parent: Cycle, child: Cycle, subtree: &Range<u32>) {
        self.cycles[parent].size += self.cycles[child].size;
        let data = &mut self.cycles[child];
        (data.parent, data.ancestor) = (Packed::some(parent), parent);
        self.pending.extend(func.predecessors(data.header));
        let mut side_edges = std::mem::take(&mut data.side_edges);
        while let Some(number) = side_edges.pop_within(subtree) {
            self.pending.push(self.preorder[number as usize - 1]);
        }
        self.cycles[parent].side_edges.earlier.append(&mut side_edges.earlier);
        self.cycles[parent].side_edges.later.append(&mut side_edges.later);
    }

    fn outermost_so_far(&mut self, mut cycle: Cycle) -> Cycle {
        while self.cycles[cycle].ancestor != cycle {
            let skip = self.cycles[self.cycles[cycle].ancestor].ancestor;
            self.cycles[cycle].ancestor = skip;
            cycle = skip;
        }
        cycle
    }

    /// Goes through the reverse post-order, and sets room aside for a whole cycle on meeting its header.
    fn order_blocks(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.extend_from_slice(cfg.order());
        let mut outside = 0;
        let mut take = |cycles: &mut IndexVec<Cycle, CycleData>, within: Option<Cycle>, count: u32| {
            let next = within.map_or(&mut outside, |cycle| &mut cycles[cycle].positions.end);
            std::mem::replace(next, *next + count)
        };
        for &block in cfg.order() {
            let innermost = self.innermost(block);
            if let Some(cycle) = innermost.filter(|&cycle| self.header(cycle) == block) {
                let (parent, size) = (self.parent(cycle), self.cycles[cycle].size);
                let start = take(&mut self.cycles, parent, size);
                self.cycles[cycle].positions = start..start;
            }
            let position = take(&mut self.cycles, innermost, 1);
            self.blocks[block].position = position;
            self.order[position as usize] = block;
        }
    }

    pub fn len(&self) -> usize {
        self.cycles.len()
    }

    pub fn is_empty(&self) -> bool {
        self.cycles.is_empty()
    }

    /// All blocks. Those of a cycle stand together, header first, and an edge that goes back stays within a cycle.
    /// Unreachable blocks come last and belong to no cycle.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        self.blocks[block].cycle.get()
    }

    #[inline]
    pub fn parent(&self, cycle: Cycle) -> Option<Cycle> {
        self.cycles[cycle].parent.get()
    }

    #[inline]
    pub fn header(&self, cycle: Cycle) -> Block {
        self.cycles[cycle].header
    }

    /// Whether the header is the only way in.
    pub fn is_reducible(&self, cycle: Cycle) -> bool {
        self.cycles[cycle].is_reducible
    }

    /// Its blocks, with those of inner cycles.
    pub fn blocks(&self, cycle: Cycle) -> &[Block] {
        let Range { start, end } = self.cycles[cycle].positions;
        &self.order[start as usize..end as usize]
    }

    #[inline]
    pub fn contains(&self, cycle: Cycle, block: Block) -> bool {
        self.cycles[cycle].positions.contains(&self.blocks[block].position)
    }

    /// The cycles that hold `from` but not `to`, innermost first.
    #[inline]
    pub fn left_between(&self, from: Block, to: Block) -> impl Iterator<Item = Cycle> + Clone {
        std::iter::successors(self.innermost(from), |&cycle| self.parent(cycle))
            .take_while(move |&cycle| !self.contains(cycle, to))
    }
}
