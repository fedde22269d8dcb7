//! The order of the blocks: each after all that lead to it, and each loop in one piece.
//!
//! In structured code that leaves little choice. An arm follows its branch, and what rejoins the lanes follows the arm.

use gmir::analysis::{Cfg, Cycles};
use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Function, InsertPoint, Pass, PassContext, Props, Result};
use gmir_amdgpu::op::S_BRANCH;
use gmir_amdgpu::{Subtarget, Writer};

const RULE: &str = "place-block";

/// The pass `block-placement`. It leaves a jump at the end of each block that it parts from its next.
#[derive(Default)]
pub struct Placement;

impl Pass<Subtarget> for Placement {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(func)?;
        if func.layout().nth(2).is_none() {
            return Ok(());
        }
        let (cfg, cycles) = context.analyses.cycles(func);
        let mut order = arrange(func, cfg, cycles);
        order.extend_from_slice(&cfg.order()[order.len()..]);
        for (position, &block) in order.iter().enumerate() {
            let next = func.next_block(block).filter(|&next| func.successors(block).any(|it| it == next));
            let jumps = func
                .last_inst(block)
                .is_some_and(|last| func.opcode(last) == S_BRANCH || func.has(last, Props::RETURN));
            if let Some(next) = next.filter(|next| !jumps && order.get(position + 1) != Some(next)) {
                Writer::at(func, context.target, InsertPoint::End(block)).run(S_BRANCH, &[next.into()]);
            }
        }
        for &[previous, block] in order.array_windows() {
            if func.next_block(previous) != Some(block) {
                func.first_inst(block).into_iter().for_each(|first| fired(RULE, func, first));
                func.move_block_after(block, previous);
            }
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([(RULE, "moves a block to where control can run into it")])
    }
}

/// The reachable blocks. One is ready when all its forward edges are placed, and each loop has a stack of its ready ones.
fn arrange(func: &Function, cfg: &Cfg, cycles: &Cycles) -> Vec<Block> {
    let is_forward = |from, to| cfg.position(from) < cfg.position(to);
    let mut missing = vec![0; func.blocks.len()];
    for &from in cfg.reachable() {
        func.successors(from).filter(|&to| is_forward(from, to)).for_each(|to| missing[to.index()] += 1);
    }
    let (mut order, mut open) = (Vec::new(), vec![(None, Vec::from_iter(func.entry()))]);
    while let Some((current, ready)) = open.last_mut() {
        let Some(block) = ready.pop() else {
            open.pop();
            continue;
        };
        order.push(block);
        if cycles.innermost(block) != *current {
            open.push((cycles.innermost(block), Vec::new()));
        }
        // Of two that are ready, the one that has been earlier stays so.
        let mut successors = Vec::from_iter(func.successors(block).filter(|&to| is_forward(block, to)));
        successors.sort_unstable_by_key(|&to| std::cmp::Reverse((func.next_block(block) != Some(to), to)));
        for to in successors {
            missing[to.index()] -= 1;
            let holder = open.iter_mut().rfind(|(cycle, _)| cycle.is_none_or(|cycle| cycles.contains(cycle, to)));
            holder.into_iter().filter(|_| missing[to.index()] == 0).for_each(|(_, ready)| ready.push(to));
        }
    }
    order
}
