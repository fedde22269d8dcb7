//! Empty blocks and straight chains, which inlining and folding leave and which would each cost a join.

use gmir::pass::fired;
use gmir::{Block, Function, InsertPoint, Props};
use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::graph::{Graph, choose};
use super::rule;

pub(super) fn run(func: &mut Function, graph: &mut Graph) {
    bypass_empty_blocks(func, graph);
    let mut entries = index_vec![0u32; graph.nodes.len()];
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
}

/// The header of a cycle stays, since it is where the lanes of one iteration meet.
fn bypass_empty_blocks(func: &mut Function, graph: &mut Graph) {
    let is_header = find_headers(graph);
    let mut is_passable = index_vec![false; graph.nodes.len()];
    for position in (0..graph.layout.len()).rev() {
        let block = graph.layout[position];
        for side in 0..graph.nodes[block].edges.len() {
            let next = graph.nodes[block].edges[side].to;
            if is_passable[next] {
                func.last_inst(block).into_iter().for_each(|last| fired(rule::BYPASS, func, last));
                graph.nodes[block].edges[side] = graph.nodes[next].edges[0];
            }
        }
        fold_idle_branch(func, graph, block);
        let is_empty = func.insts(block).all(|inst| func.has(inst, Props::DEBUG));
        is_passable[block] = is_empty && !is_header[block] && graph.nodes[block].edges.len() == 1;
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
    let (&[taken, other], Some(condition)) = (&graph.nodes[block].edges[..], graph.nodes[block].condition) else {
        return;
    };
    if taken.to == other.to {
        func.def(condition).into_iter().for_each(|test| fired(rule::SELECT, func, test));
        let (pairs, mut builder) =
            (graph.values(taken.values).iter().zip(graph.values(other.values)), graph.at_end(func, block));
        let chosen = SmallVec::<[_; 8]>::from_iter(pairs.map(|(&a, &b)| choose(&mut builder, condition, [a, b])));
        let (values, node) = (graph.add_values(chosen), &mut graph.nodes[block]);
        node.edges.truncate(1);
        (node.edges[0].values, node.condition) = (values, None);
    }
}
