//! Control divergence: where the lanes that part at a branch meet again, and which cycles they leave apart.
//!
//! The function and the body of each cycle are regions. In a region, each inner cycle is one node and the edges back
//! to the header go to a last node of their own, so there are no cycles left. The ways out of a divergent node get a
//! label each, the labels flow forward in topological order, and a node that two of them reach is a join. A label
//! steps from a node straight to its dominance frontier, so a nested region costs one step whatever its size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::IndexVec;

use crate::analysis::{Cfg, Cycle, Cycles, Lists};
use crate::{Block, Function};

/// What follows from a divergent branch.
#[derive(Clone, Copy)]
pub(super) enum Finding {
    /// Lanes come to the block by different edges.
    Join(Block),
    /// Lanes leave the cycle in different iterations.
    DivergentCycle(Cycle),
}

#[derive(Clone, Copy)]
enum Kind {
    Block(Block),
    /// A whole cycle, seen from the region around it.
    Cycle(Cycle),
    /// The end of an iteration.
    Repeat(Cycle),
}

const NONE: usize = usize::MAX;

/// Contrived graphs have frontiers of quadratic size. Past this many steps for each node, everything is divergent.
const STEPS_PER_NODE: usize = 256;

#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    region: Option<Cycle>,
    dominator: usize,
    /// An edge leaves the region from here.
    exits: bool,
    /// An edge leaves the region from here, or from a node that this one dominates.
    exits_below: bool,
    is_divergent: bool,
    /// The node whose labels came here last, and the label.
    labelled_by: usize,
    label: usize,
}

#[derive(Clone, Copy, Default)]
struct CycleFacts {
    node: usize,
    repeat: usize,
    is_scattered: bool,
}

#[derive(Default)]
pub(super) struct Control {
    /// In topological order within each region. Empty until the first divergent branch.
    nodes: Vec<Node>,
    block_nodes: IndexVec<Block, usize>,
    cycles: IndexVec<Cycle, CycleFacts>,
    successors: Lists<usize>,
    predecessors: Lists<usize>,
    frontiers: Lists<usize>,
    reached: BinaryHeap<Reverse<usize>>,
    pending: Vec<usize>,
    steps_left: usize,
    has_given_up: bool,
}

impl Control {
    pub fn reset(&mut self) {
        self.nodes.clear();
        self.has_given_up = false;
    }

    /// Adds to `findings` all that follows from a divergent branch at the end of `block`, which is reachable.
    pub fn diverge(&mut self, func: &Function, cfg: &Cfg, cycles: &Cycles, block: Block, findings: &mut Vec<Finding>) {
        if self.nodes.is_empty() {
            self.add_nodes(func, cfg, cycles);
            self.add_edges(func, cfg, cycles);
            self.find_frontiers();
        }
        if self.has_given_up {
            return;
        }
        self.pending.push(self.block_nodes[block]);
        while let Some(node) = self.pending.pop() {
            if std::mem::replace(&mut self.nodes[node].is_divergent, true) {
                continue;
            }
            if let Kind::Cycle(cycle) = self.nodes[node].kind {
                findings.push(Finding::DivergentCycle(cycle));
            }
            let meet_in_time = self.spread_labels(cycles, node, findings);
            if let Some(region) = self.nodes[node].region.filter(|&it| !meet_in_time && !cycles.is_reducible(it)) {
                self.scatter(cycles, region, findings);
            }
        }
        if self.steps_left == 0 {
            self.has_given_up = true;
            findings.extend(cfg.reachable().iter().map(|&block| Finding::Join(block)));
            findings.extend(self.cycles.indices().map(Finding::DivergentCycle));
        }
    }

    /// Tells whether all lanes meet again within the region, and before its iteration ends.
    fn spread_labels(&mut self, cycles: &Cycles, branch: usize, findings: &mut Vec<Finding>) -> bool {
        let (successors, frontiers) = (std::mem::take(&mut self.successors), std::mem::take(&mut self.frontiers));
        for (way, node) in successors.get(branch).enumerate() {
            self.reach(cycles, branch, node, self.nodes.len() + way, findings);
        }
        let mut some_exit = self.nodes[branch].exits;
        while let Some(Reverse(node)) = self.reached.pop().filter(|_| !self.reached.is_empty() && self.steps_left > 0) {
            some_exit |= self.nodes[node].exits_below;
            for next in frontiers.get(node) {
                self.reach(cycles, branch, next, self.nodes[node].label, findings);
            }
        }
        self.reached.clear();
        self.pending.extend(self.nodes[branch].region.filter(|_| some_exit).map(|region| self.cycles[region].node));
        (self.successors, self.frontiers) = (successors, frontiers);
        let repeat = self.nodes[branch].region.map(|region| self.cycles[region].repeat);
        !some_exit && repeat.is_none_or(|end| self.nodes[end].labelled_by != branch || self.nodes[end].label != end)
    }

    fn reach(&mut self, cycles: &Cycles, branch: usize, index: usize, label: usize, findings: &mut Vec<Finding>) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let node = &mut self.nodes[index];
        if node.labelled_by != branch {
            (node.labelled_by, node.label) = (branch, label);
            self.reached.push(Reverse(index));
        } else if node.label != label && node.label != index {
            node.label = index;
            match node.kind {
                Kind::Block(block) => findings.push(Finding::Join(block)),
                Kind::Cycle(cycle) if !cycles.is_reducible(cycle) => self.scatter(cycles, cycle, findings),
                Kind::Cycle(cycle) | Kind::Repeat(cycle) => findings.push(Finding::Join(cycles.header(cycle))),
            }
        }
    }

    /// An irreducible cycle has no header at which lanes that are apart are sure to meet, so they may meet anywhere.
    fn scatter(&mut self, cycles: &Cycles, cycle: Cycle, findings: &mut Vec<Finding>) {
        if !std::mem::replace(&mut self.cycles[cycle].is_scattered, true) {
            self.steps_left = self.steps_left.saturating_sub(cycles.blocks(cycle).len());
            if self.steps_left > 0 {
                findings.extend(cycles.blocks(cycle).iter().map(|&block| Finding::Join(block)));
            }
            self.pending.push(self.cycles[cycle].node);
        }
    }

    fn add_nodes(&mut self, func: &Function, cfg: &Cfg, cycles: &Cycles) {
        self.block_nodes.resize(func.blocks.len(), NONE);
        self.nodes.reserve_exact(cfg.reachable().len() + 2 * cycles.len());
        self.cycles.clear();
        self.cycles.resize(cycles.len(), CycleFacts::default());
        let mut add = |kind, region| {
            self.nodes.push(Node {
                kind,
                region,
                dominator: NONE,
                exits: false,
                exits_below: false,
                is_divergent: false,
                labelled_by: NONE,
                label: NONE,
            });
            self.nodes.len() - 1
        };
        for &block in &cycles.order()[..cfg.reachable().len()] {
            let innermost = cycles.innermost(block);
            if let Some(cycle) = innermost.filter(|&cycle| cycles.header(cycle) == block) {
                self.cycles[cycle].node = add(Kind::Cycle(cycle), cycles.parent(cycle));
            }
            self.block_nodes[block] = add(Kind::Block(block), innermost);
        }
        for (cycle, facts) in self.cycles.iter_mut_enumerated() {
            facts.repeat = add(Kind::Repeat(cycle), Some(cycle));
        }
        self.steps_left = STEPS_PER_NODE * self.nodes.len();
    }

    fn add_edges(&mut self, func: &Function, cfg: &Cfg, cycles: &Cycles) {
        self.successors.reset(self.nodes.len());
        self.predecessors.reset(self.nodes.len());
        for &source in &cycles.order()[..cfg.reachable().len()] {
            for target in func.successors(source) {
                let mut from = self.block_nodes[source];
                if self.steps_left == 0 {
                    return;
                }
                for left in cycles.left_between(source, target) {
                    self.steps_left = self.steps_left.saturating_sub(1);
                    self.nodes[from].exits = true;
                    from = self.cycles[left].node;
                }
                let to = match self.nodes[from].region {
                    Some(region) if cycles.header(region) == target => self.cycles[region].repeat,
                    _ => match cycles.left_between(target, source).enumerate().last() {
                        Some((depth, entered)) => {
                            self.steps_left = self.steps_left.saturating_sub(depth);
                            self.cycles[entered].node
                        }
                        None => self.block_nodes[target],
                    },
                };
                self.successors.push(from, to);
                self.predecessors.push(to, from);
            }
        }
    }

    fn find_frontiers(&mut self) {
        self.frontiers.reset(self.nodes.len());
        for node in 0..self.nodes.len() {
            // Latest first: the common dominator then only climbs, which keeps a join of many edges linear.
            let dominator = self.predecessors.get(node).reduce(|a, b| self.common_dominator(a, b)).unwrap_or(NONE);
            self.nodes[node].dominator = dominator;
            for mut below in self.predecessors.get(node) {
                while below != dominator && self.frontiers.get(below).next() != Some(node) {
                    if self.steps_left == 0 {
                        return;
                    }
                    self.steps_left -= 1;
                    self.frontiers.push(below, node);
                    below = self.nodes[below].dominator;
                }
            }
        }
        for node in (0..self.nodes.len()).rev() {
            let Node { dominator, exits, exits_below, .. } = self.nodes[node];
            self.nodes[node].exits_below |= exits;
            if dominator != NONE {
                self.nodes[dominator].exits_below |= exits || exits_below;
            }
        }
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.nodes[a.max(b)].dominator);
        }
        a
    }
}
