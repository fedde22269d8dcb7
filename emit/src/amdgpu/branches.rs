//! Branches that go further than their 16 bits reach.
//!
//! Such a branch hops from island to island: single jumps that are put into the code between, with a jump round them.
//! That needs no register, so it cannot fail after allocation.

use std::collections::BTreeMap;

use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Error, ErrorKind, Function, InsertPoint, Inst, Operand, Pass, PassContext, Props, Result, operands};
use gmir_amdgpu::code::Encoder;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Subtarget, View, Writer, reg};

const RULE: &str = "island";
/// In words. It leaves room for the islands on the way, and for padding.
const REACH: usize = 28_000;
const STRIDE: usize = 13_000;
const MOST_ISLANDS: usize = 1_000;
/// The most words that an instruction takes.
const LONGEST: usize = 5;

/// The pass `branch-relaxation`.
#[derive(Default)]
pub struct BranchReach {
    encoder: Encoder,
}

/// A place for islands, before an instruction.
struct Station {
    position: usize,
    before: Inst,
    /// By the block that each leads to in the end.
    islands: BTreeMap<Block, Block>,
}

impl Pass<Subtarget> for BranchReach {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let target = context.target;
        super::require_allocated(func)?;
        if func.num_inst_ids() * LONGEST < REACH || far_branches(func, |_| LONGEST).0.is_empty() {
            return Ok(());
        }
        let size = |view: View<'_>| {
            self.encoder.encode(target, view.opcode, view.operands).map_or(LONGEST, |code| code.words().len())
        };
        let (branches, mut stations) = far_branches(func, size);
        for (branch, mut position, end) in branches {
            fired(RULE, func, branch);
            let (goal, mut jump) = (func.inputs(branch)[0].block().expect("it has been measured"), branch);
            while position.abs_diff(end) > REACH {
                let hop = stations
                    .iter_mut()
                    .filter(|it| it.position.abs_diff(position) <= REACH)
                    .min_by_key(|it| it.position.abs_diff(end));
                let hop = hop.filter(|it| it.position != position && it.islands.len() < MOST_ISLANDS);
                let hop = hop.ok_or_else(|| {
                    Error::new(ErrorKind::LimitExceeded, "too many branches go too far").at_inst(func, branch)
                })?;
                let known = hop.islands.get(&goal).copied();
                let island = known.unwrap_or_else(|| func.new_block(None));
                hop.islands.insert(goal, island);
                redirect(func, jump, island);
                if known.is_some() {
                    break;
                }
                func.add_edge(island, goal, None);
                (position, jump) =
                    (hop.position, Writer::at(func, target, InsertPoint::End(island)).run(S_BRANCH, &[goal.into()]));
            }
        }
        for station in stations.into_iter().rev().filter(|station| !station.islands.is_empty()) {
            let (head, tail) = (func.block_of(station.before), func.split_block(InsertPoint::Before(station.before)));
            func.add_edge(head, tail, None);
            let mut writer = Writer::at(func, target, InsertPoint::End(head));
            if super::hazards::gfx10_1(target) {
                // There a branch between accesses to LDS and to memory is a hazard.
                writer.run(S_WAITCNT_VSCNT, &operands![reg::SGPR_NULL, 0]);
            }
            writer.run(S_BRANCH, &[tail.into()]);
            station.islands.into_values().for_each(|island| func.place_block_after(island, head));
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([(RULE, "leads a long branch through jumps on its way")])
    }
}

/// The branches that may not reach, each with its own position and that of its target, and the places for islands.
fn far_branches(func: &Function, mut size: impl FnMut(View<'_>) -> usize) -> (Vec<(Inst, usize, usize)>, Vec<Station>) {
    let (mut starts, mut branches, mut stations) = (vec![0; func.blocks.len()], Vec::new(), Vec::new());
    let mut position = 0;
    for block in func.layout() {
        starts[block.index()] = position;
        for inst in func.insts(block) {
            if position >= (stations.len() + 1) * STRIDE && can_stand_before(func, inst) {
                stations.push(Station { position, before: inst, islands: BTreeMap::new() });
            }
            branches.extend(
                func.has(inst, Props::BRANCH)
                    .then(|| func.inputs(inst)[0].block())
                    .flatten()
                    .map(|to| (inst, position, to)),
            );
            position += View::of(func, inst).map_or(0, &mut size);
        }
    }
    let branches = branches.into_iter().map(|(inst, position, to)| (inst, position, starts[to.index()]));
    (branches.filter(|&(_, from, to)| from.abs_diff(to) > REACH).collect(), stations)
}

/// Not among the terminators, nor in a sum of the program counter and a distance.
fn can_stand_before(func: &Function, inst: Inst) -> bool {
    let is_relative = |inst| func.inputs(inst).iter().any(|it| matches!(it, Operand::Global { .. }));
    let is_bound =
        |earlier| func.has(earlier, Props::TERMINATOR) || func.opcode(earlier) == S_GETPC_B64 || is_relative(earlier);
    let mut earlier = std::iter::successors(func.previous_inst(inst), |&it| func.previous_inst(it)).take(4);
    let leading = earlier.find(|&it| !matches!(func.opcode(it), S_WAITCNT_DEPCTR | S_SEXT_I32_I16));
    !is_relative(inst) && !leading.is_some_and(is_bound)
}

fn redirect(func: &mut Function, branch: Inst, island: Block) {
    let (from, goal) = (func.block_of(branch), func.inputs(branch)[0]);
    func.set_input(branch, 0, island);
    let is_still_reached = func.terminators(from).any(|other| func.inputs(other).first() == Some(&goal));
    goal.block().filter(|_| !is_still_reached).into_iter().for_each(|goal| func.remove_edge(from, goal));
    if !func.successors(from).any(|next| next == island) {
        func.add_edge(from, island, None);
    }
}
