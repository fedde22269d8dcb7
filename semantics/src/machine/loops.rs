//! The order of blocks and the depth of loops, found apart from the passes' analyses so as not to share their faults.

use std::ops::Range;

use gmir::{Block, Function};
use index_vec::{IndexVec, index_vec};

fn post_order(func: &Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), index_vec![false; func.blocks.len()]);
    let mut stack: Vec<_> = func.entry().map(|entry| (entry, func.successors(entry))).into_iter().collect();
    while let Some((block, rest)) = stack.last_mut() {
        seen[*block] = true;
        match rest.next_back() {
            Some(next) if !seen[next] => stack.push((next, func.successors(next))),
            Some(_) => {}
            None => order.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    order
}

struct Nest {
    post_order: Vec<Block>,
    is_header: IndexVec<Block, bool>,
    /// The header of the nearest loop around a block, other than its own.
    around: IndexVec<Block, Option<Block>>,
}

impl Nest {
    /// Inner loops are found first, and a walk then crosses each in one step.
    fn of(func: &Function) -> Nest {
        let order = post_order(func);
        let mut finish = index_vec![usize::MAX; func.blocks.len()];
        order.iter().enumerate().for_each(|(index, &block)| finish[block] = index);
        let (mut is_header, mut around) = (index_vec![false; func.blocks.len()], index_vec![None; func.blocks.len()]);
        // Towards the header of the outermost loop so far.
        let mut shortcuts: IndexVec<Block, Block> = func.blocks.indices().collect();
        for &header in &order {
            let inside =
                |block| func.predecessors(block).iter().copied().filter(|&from| finish[from] <= finish[header]);
            let mut pending: Vec<Block> = inside(header).collect();
            is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while shortcuts[block] != block {
                    shortcuts[block] = shortcuts[shortcuts[block]];
                    block = shortcuts[block];
                }
                if block != header {
                    (around[block], shortcuts[block]) = (Some(header), header);
                    pending.extend(inside(block));
                }
            }
        }
        Nest { post_order: order, is_header, around }
    }
}

/// How many loops each block is in.
pub(crate) fn loop_depths(func: &Function) -> IndexVec<Block, u32> {
    let Nest { post_order, is_header, around } = Nest::of(func);
    let mut depths = index_vec![0; func.blocks.len()];
    for &block in post_order.iter().rev() {
        depths[block] = u32::from(is_header[block]) + around[block].map_or(0, |header| depths[header]);
    }
    depths
}

/// The place of each block in an order in which it follows all that lead to it, but for the latches of a loop. A loop
/// is in one piece, so lanes that leave it early wait for the others. The range of its header covers it.
pub(super) fn places_in_turn(func: &Function) -> IndexVec<Block, Range<usize>> {
    let Nest { post_order, around, .. } = Nest::of(func);
    let mut sizes = index_vec![1; func.blocks.len()];
    for &block in &post_order {
        if let Some(header) = around[block] {
            sizes[header] += sizes[block];
        }
    }
    let (mut places, mut outside) = (index_vec![0..1; func.blocks.len()], 0);
    for &block in post_order.iter().rev() {
        let next = around[block].map_or(&mut outside, |header| &mut places[header].end);
        let start = std::mem::replace(next, *next + sizes[block]);
        places[block] = start..start + 1;
    }
    places
}
