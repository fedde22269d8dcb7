//! Empty blocks and straight chains, which inlining and folding leave and which would each cost a join.

use gmir::analysis::SparseRegMap;
use gmir::pass::fired;
use gmir::{Block, Function, InsertPoint, Props, Reg, op};
use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::graph::{Edge, Graph};
use super::{flatten, rule};

/// Each flattens one level of a nest of short arms.
const MOST_ROUNDS: u32 = 4;

#[derive(Default)]
pub(super) struct Tidy {
    /// For the result of a phi, how often edges and branches read it.
    graph_reads: SparseRegMap<u32>,
    /// For the result of a phi in a block that edges are led past, which of the block's phis it is.
    passed_phis: SparseRegMap<(Block, usize)>,
}

impl Tidy {
    pub fn run(&mut self, func: &mut Function, graph: &mut Graph) {
        for round in 0.. {
            self.count_reads(func, graph);
            self.bypass_empty_blocks(func, graph);
            let entries = join_chains(func, graph);
            if round == MOST_ROUNDS || !flatten::run(func, graph, &entries) {
                break;
            }
        }
    }

    fn count_reads(&mut self, func: &Function, graph: &Graph) {
        self.graph_reads.clear();
        for node in graph.layout.iter().map(|&block| &graph.nodes[block]) {
            let values = node.edges.iter().flat_map(|edge| graph.values(edge.values)).chain([&node.condition]);
            for value in values.flatten().map(|&value| func.resolve(value)) {
                if func.def_with(value, op::G_PHI).is_some() {
                    *self.graph_reads.get_or_default(value) += 1;
                }
            }
        }
    }

    /// The header of a cycle stays, since it is where the lanes of one iteration meet.
    fn bypass_empty_blocks(&mut self, func: &mut Function, graph: &mut Graph) {
        let is_header = find_headers(graph);
        let mut is_passable = index_vec![false; graph.nodes.len()];
        self.passed_phis.clear();
        for position in (0..graph.layout.len()).rev() {
            let block = graph.layout[position];
            if let [edge] = graph.nodes[block].edges[..] {
                self.discount(func, graph.values(edge.values), block);
            }
            for side in 0..graph.nodes[block].edges.len() {
                let edge = graph.nodes[block].edges[side];
                if is_passable[edge.to] {
                    func.last_inst(block).into_iter().for_each(|last| fired(rule::BYPASS, func, last));
                    graph.nodes[block].edges[side] = self.extended(func, graph, edge);
                }
            }
            fold_idle_branch(func, graph, block);
            is_passable[block] = !is_header[block] && graph.nodes[block].edges.len() == 1 && self.is_idle(func, block);
            for (index, phi) in func.phis(block).enumerate().filter(|_| is_passable[block]) {
                self.passed_phis.insert(func.result(phi, 0), (block, index));
            }
        }
    }

    /// What the only edge of a block reads of its phis does not keep the block.
    fn discount(&mut self, func: &Function, values: &[Option<Reg>], block: Block) {
        for value in values.iter().flatten().map(|&value| func.resolve(value)) {
            if func.def(value).is_some_and(|def| func.block_of(def) == block) {
                self.graph_reads.get_mut(value).into_iter().for_each(|reads| *reads -= 1);
            }
        }
    }

    fn is_idle(&self, func: &Function, block: Block) -> bool {
        let is_unread = |value| func.use_count(value) == 0 && self.graph_reads.get(value).is_none_or(|&it| it == 0);
        func.insts(block)
            .all(|inst| func.has(inst, Props::DEBUG) || func.opcode(inst).is_phi() && is_unread(func.result(inst, 0)))
    }

    /// An edge, and then the one out of the block that it leads to.
    fn extended(&self, func: &Function, graph: &mut Graph, edge: Edge) -> Edge {
        let onward = graph.nodes[edge.to].edges[0];
        if edge.values.len() == 0 {
            return onward;
        }
        let passed_on = |&value: &Option<Reg>| match self.passed_phis.get(func.resolve(value?)) {
            Some(&(block, index)) if block == edge.to => graph.values(edge.values)[index],
            _ => value,
        };
        let values = SmallVec::<[_; 8]>::from_iter(graph.values(onward.values).iter().map(passed_on));
        Edge { values: graph.add_values(values), ..onward }
    }
}

fn find_headers(graph: &Graph) -> IndexVec<Block, bool> {
    let mut is_seen = index_vec![false; graph.nodes.len()];
    let mut is_header = is_seen.clone();
    for &block in &graph.layout {
        is_seen[block] = true;
        graph.nodes[block].edges.iter().for_each(|edge| is_header[edge.to] |= is_seen[edge.to]);
    }
    is_header
}

fn fold_idle_branch(func: &mut Function, graph: &mut Graph, block: Block) {
    if let (&[taken, other], Some(condition)) = (&graph.nodes[block].edges[..], graph.nodes[block].condition)
        && taken.to == other.to
    {
        func.def(condition).into_iter().for_each(|test| fired(rule::SELECT, func, test));
        let values = graph.choose_values(func, block, condition, [taken.values, other.values]);
        let node = &mut graph.nodes[block];
        node.edges.truncate(1);
        (node.edges[0].values, node.condition, node.is_divergent) = (values, None, false);
    }
}

/// Also drops the blocks that nothing leads to any more. Gives the number of edges into each of the others.
fn join_chains(func: &mut Function, graph: &mut Graph) -> IndexVec<Block, u32> {
    let mut entries = index_vec![0; graph.nodes.len()];
    entries[graph.layout[0]] = 1;
    for &block in &graph.layout {
        if entries[block] > 0 {
            graph.nodes[block].edges.iter().for_each(|edge| entries[edge.to] += 1);
        }
    }
    let mut layout = std::mem::take(&mut graph.layout);
    layout.retain(|&block| {
        if entries[block] == 0 {
            func.erase_unreachable(&[block]);
            return false;
        }
        while let [edge] = graph.nodes[block].edges[..]
            && entries[edge.to] == 1
        {
            graph.set_phis(func, edge.to, &[(block, edge.values)]);
            func.first_inst(edge.to).into_iter().for_each(|first| fired(rule::CHAIN, func, first));
            while let Some(inst) = func.first_inst(edge.to) {
                func.move_inst(inst, InsertPoint::End(block));
            }
            graph.move_ending(block, edge.to);
            entries[edge.to] = 0;
        }
        true
    });
    graph.layout = layout;
    entries
}
