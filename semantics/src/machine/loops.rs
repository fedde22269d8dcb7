//! The order of blocks and the depth of loops, found apart from the passes' analyses so as not to share their faults.

use gmir::{Block, Function};
use index_vec::IndexVec;

/// The search takes the last of a block's `successors` first.
pub(super) fn post_order(func: &Function, successors: impl Fn(Block) -> Vec<Block>) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), index_vec::index_vec![false; func.blocks.len()]);
    let mut stack: Vec<_> = func.entry().map(|entry| (entry, successors(entry))).into_iter().collect();
    while let Some((block, rest)) = stack.last_mut() {
        seen[*block] = true;
        match rest.pop() {
            Some(next) if !seen[next] => stack.push((next, successors(next))),
            Some(_) => {}
            None => order.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    order
}

/// How many loops each block is in. Inner loops are found first, and a walk then crosses each in one step.
pub(crate) fn loop_depths(func: &Function) -> IndexVec<Block, u32> {
    let order = post_order(func, |block| func.successors(block).collect());
    let mut finish = index_vec::index_vec![usize::MAX; func.blocks.len()];
    order.iter().enumerate().for_each(|(index, &block)| finish[block] = index);
    let mut depths = index_vec::index_vec![0; func.blocks.len()];
    // The header of the nearest other loop around a block, and a shortcut towards that of the outermost so far.
    let mut around: IndexVec<Block, Option<Block>> = index_vec::index_vec![None; func.blocks.len()];
    let mut shortcuts: IndexVec<Block, Block> = func.blocks.indices().collect();
    for &header in &order {
        let inside = |block| func.predecessors(block).iter().copied().filter(|&from| finish[from] <= finish[header]);
        let mut pending: Vec<Block> = inside(header).collect();
        depths[header] = u32::from(!pending.is_empty());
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
    for &block in order.iter().rev() {
        depths[block] += around[block].map_or(0, |header| depths[header]);
    }
    depths
}
