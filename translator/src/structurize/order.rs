//! The order in which a wave visits the blocks.
//!
//! It walks the dominator tree, in which a whole cycle counts as one node. So all that a block dominates follows it in
//! one piece, which lanes enter only at its start, and every edge leads forward but those that repeat a cycle.

use gmir::analysis::{Analyses, Cycle, Cycles, Dominators, Lists};
use gmir::{Block, Function};
use index_vec::{IndexVec, index_vec};

use super::graph::{Graph, return_of};

/// A place in the order.
pub(super) type Position = u32;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Block(Block),
    /// The start of a cycle, which its header follows.
    Enter(Block, Entries),
    /// The end of an iteration, where the edges back to this header lead.
    Repeat(Block),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entries {
    One,
    /// The cycle is irreducible, but no branch in it parts the lanes.
    SeveralUniform,
    Several,
}

/// Where a node goes among those that have the same parent. Within a rank they keep the order of the analysis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Header,
    /// Only its parent leads to it, and no lane comes back. Taken first, it leaves the rest outside any arm.
    DeadEnd,
    /// Only its parent leads to it, if the condition holds. Taken first, it needs no inverse of that.
    Taken,
    Other,
    Repeat,
}

struct TreeNode {
    step: Step,
    parent: usize,
    /// Its parent is a cycle that it is no part of.
    is_outside: bool,
    rank: Rank,
}

/// The parent of the entry block and of the returns, which so come last and outside any arm if they can.
const ROOT: usize = usize::MAX;

#[derive(Default)]
pub(super) struct Order {
    pub steps: Vec<Step>,
    /// For each step, the position after all that it dominates.
    pub ends: Vec<Position>,
    pub positions: IndexVec<Block, Position>,
    /// For a header, the position of its [`Step::Repeat`].
    pub repeats: IndexVec<Block, Position>,
    tree: Vec<TreeNode>,
    children: Lists<usize>,
}

impl Order {
    /// The function must have the edges of the graph.
    pub fn compute(&mut self, func: &Function, graph: &Graph, analyses: &mut Analyses) {
        let (_, dominators, cycles) = analyses.nesting(func);
        self.grow_tree(func, graph, dominators, cycles);
        let mut ranked = Vec::from_iter(0..self.tree.len());
        ranked.sort_by_key(|&node| (self.tree[node].is_outside, self.tree[node].rank));
        self.children.reset(self.tree.len() + 1);
        ranked.into_iter().for_each(|node| self.children.push(self.tree[node].parent.min(self.tree.len()), node));
        self.walk(func.blocks.len());
    }

    /// Where the edge leads.
    pub fn goal(&self, from: Block, to: Block) -> Position {
        if self.positions[to] <= self.positions[from] { self.repeats[to] } else { self.positions[to] }
    }

    /// The block whose phis the lanes come to that are bound for this position.
    pub fn block_at(&self, position: Position) -> Block {
        let (Step::Block(block) | Step::Enter(block, _) | Step::Repeat(block)) = self.steps[position as usize];
        block
    }

    fn grow_tree(&mut self, func: &Function, graph: &Graph, dominators: &Dominators, cycles: &Cycles) {
        let can_return = blocks_that_return(func, graph);
        let mut nodes = index_vec![ROOT; func.blocks.len()];
        self.tree.clear();
        for &block in cycles.order() {
            // A cycle's node lies just before that of its header.
            let node_of = |cycle: Cycle| nodes[cycles.header(cycle)] - 1;
            let headed = cycles.innermost(block).filter(|&cycle| cycles.header(cycle) == block);
            let region = headed.map_or(cycles.innermost(block), |cycle| cycles.parent(cycle));
            let dominator = dominators.parent(block).filter(|_| return_of(func, block).is_none());
            let (parent, is_outside) = match (dominator, region) {
                (None, _) => (ROOT, false),
                (Some(above), Some(region)) if !cycles.contains(region, above) => (node_of(region), false),
                (Some(above), _) => {
                    cycles.left_between(above, block).last().map_or((nodes[above], false), |it| (node_of(it), true))
                }
            };
            let is_from_outside = |&&from: &&Block| headed.is_none_or(|cycle| !cycles.contains(cycle, from));
            let is_arm = func.predecessors(block).iter().filter(is_from_outside).count() == 1
                && headed.is_none_or(|cycle| cycles.is_reducible(cycle));
            let rank = match dominator.filter(|_| is_arm) {
                Some(_) if !can_return[block] => Rank::DeadEnd,
                Some(above) if graph.nodes[above].edges[0].to == block => Rank::Taken,
                _ => Rank::Other,
            };
            let mut node = TreeNode { step: Step::Block(block), parent, is_outside, rank };
            let Some(cycle) = headed else {
                nodes[block] = self.tree.len();
                self.tree.push(node);
                continue;
            };
            let (parent, is_outside) = (self.tree.len(), false);
            nodes[block] = parent + 1;
            node.step = Step::Enter(block, entries(graph, cycles, cycle));
            let header = TreeNode { step: Step::Block(block), parent, is_outside, rank: Rank::Header };
            let repeat = TreeNode { step: Step::Repeat(block), parent, is_outside, rank: Rank::Repeat };
            self.tree.extend([node, header, repeat]);
        }
    }

    fn walk(&mut self, num_blocks: usize) {
        enum Visit {
            Node(usize),
            EndOf(Position),
        }
        self.steps.clear();
        self.ends.resize(self.tree.len(), 0);
        self.positions.resize(num_blocks, 0);
        self.repeats.resize(num_blocks, 0);
        let mut pending = Vec::from_iter(self.children.get(self.tree.len()).map(Visit::Node));
        while let Some(visit) = pending.pop() {
            let position = self.steps.len() as Position;
            match visit {
                Visit::EndOf(start) => self.ends[start as usize] = position,
                Visit::Node(node) => {
                    match self.tree[node].step {
                        Step::Block(block) => self.positions[block] = position,
                        Step::Repeat(header) => self.repeats[header] = position,
                        Step::Enter(..) => {}
                    }
                    self.steps.push(self.tree[node].step);
                    pending.push(Visit::EndOf(position));
                    pending.extend(self.children.get(node).map(Visit::Node));
                }
            }
        }
    }
}

fn entries(graph: &Graph, cycles: &Cycles, cycle: Cycle) -> Entries {
    match cycles.is_reducible(cycle) {
        true => Entries::One,
        false if cycles.blocks(cycle).iter().any(|&block| graph.nodes[block].is_divergent) => Entries::Several,
        false => Entries::SeveralUniform,
    }
}

fn blocks_that_return(func: &Function, graph: &Graph) -> IndexVec<Block, bool> {
    let mut can_return = index_vec![false; func.blocks.len()];
    let mut pending = Vec::from_iter(graph.layout.iter().copied().filter(|&block| return_of(func, block).is_some()));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut can_return[block], true) {
            pending.extend(func.predecessors(block));
        }
    }
    can_return
}
