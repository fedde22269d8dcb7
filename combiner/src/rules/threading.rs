//! Jump threading.
//!
//! Where control flow has been made structured, a uniform `if` and `else` comes as two `if`s. The first sets a flag,
//! and a block of phis between the two tests it. A predecessor that knows the flag can go straight to where it leads.

use gmir::analysis::{Cfg, Dominators, Users};
use gmir::op::*;
use gmir::{Block, Builder, Function, InsertPoint, Inst, Operand, Props, Reg, Successor};
use smallvec::SmallVec;

use crate::{Batch, BatchRule, Phases};

impl<T> BatchRule<T> {
    pub const THREAD_JUMPS: BatchRule<T> = BatchRule {
        name: "thread-jump",
        summary: "A block that only tests a flag of its predecessors is bypassed.",
        phases: Phases::GENERIC,
        opcodes: &[G_BRCOND],
        apply: thread_jumps,
    };
}

/// A block of nothing but phis, constants and a branch on one of the phis.
struct Fork {
    block: Block,
    /// The successor that only this block leads to.
    arm: Block,
    /// The other successor.
    join: Block,
    /// The predecessors whose flag leads to `join`.
    bypassing: SmallVec<[Block; 2]>,
    /// The flags of all the others lead to `arm`.
    is_decided: bool,
}

fn thread_jumps<T>(batch: &mut Batch<'_, T>) {
    batch.state_needs(|func, branch| match (flag_of(func, branch), Fork::of(func, branch)) {
        (None, _) => "a condition that is a phi of the same block",
        (_, None) => "a block of only phis and constants, whose flag is a constant in some predecessor",
        _ => "no edge back into the fork, and every reader of its phis after the arm or the join",
    });
    if !batch.insts.iter().any(|&branch| flag_of(batch.func, branch).is_some()) {
        return;
    }
    batch.func.apply_replacements();
    let mut users = Users::default();
    users.compute(batch.func);
    // One fork leaves the arm and the join of every later one with the blocks that they dominated.
    let (cfg, dominators) = batch.analyses.dominators(batch.func);
    let facts = Facts { cfg, dominators, users, num_regs: batch.func.regs.len() };
    for &branch in batch.insts {
        if let Some(fork) = Fork::of(batch.func, branch).filter(|fork| facts.allow(batch.func, fork)) {
            gmir::pass::fired(batch.name, batch.func, branch);
            fork.bypass(batch.func, &facts);
        }
    }
}

/// The function as it was before the first change.
struct Facts<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    users: Users,
    num_regs: usize,
}

impl Facts<'_> {
    /// Whether every reader of the fork's phis comes after either the arm or the join, so that one new phi at the join
    /// is all that a value can need.
    fn allow(&self, func: &Function, fork: &Fork) -> bool {
        let comes_before = |early, late| self.cfg.position(early) < self.cfg.position(late);
        let after_arm = |block| block == fork.block || self.dominators.dominates(fork.arm, block);
        let is_readable = |phi| {
            let value = func.result(phi, 0);
            value.index() < self.num_regs
                && self.users.of(value).iter().filter(|&&user| func.is_placed(user)).all(|&user| {
                    reads(func, user, value).all(|(_, at)| after_arm(at) || self.dominators.dominates(fork.join, at))
                })
        };
        self.cfg.is_reachable(fork.block)
            && func.predecessors(fork.block).iter().all(|&from| comes_before(from, fork.block))
            && func.predecessors(fork.join).iter().all(|&from| after_arm(from) && comes_before(from, fork.join))
            && func.phis(fork.block).all(is_readable)
    }
}

/// The inputs of `user` that are `value`, each with the block in which it is read.
fn reads(func: &Function, user: Inst, value: Reg) -> impl Iterator<Item = (usize, Block)> {
    let inputs = func.inputs(user);
    (0..inputs.len()).filter(move |&index| inputs[index].reg() == Some(value)).map(move |index| {
        let edge = func.opcode(user).is_phi().then(|| inputs[index + 1].block()).flatten();
        (index, edge.unwrap_or(func.block_of(user)))
    })
}

/// The phi of its own block that a branch tests, and whether it tests the negation.
fn flag_of(func: &Function, branch: Inst) -> Option<(Inst, bool)> {
    let condition = func.input(branch, 0);
    let negation = func.def_with(condition, G_XOR).filter(|&xor| func.constant(func.input(xor, 1)) == Some(-1));
    let phi = func.def_with(negation.map_or(condition, |xor| func.input(xor, 0)), G_PHI)?;
    (func.block_of(phi) == func.block_of(branch)).then_some((phi, negation.is_some()))
}

impl Fork {
    fn of(func: &Function, branch: Inst) -> Option<Fork> {
        let (block, condition, (flag, negated)) =
            (func.block_of(branch), func.input(branch, 0), flag_of(func, branch)?);
        let is_idle = |inst| match func.opcode(inst) {
            G_XOR => func.result(inst, 0) == condition && func.has_one_use(condition),
            opcode => matches!(opcode, G_PHI | G_CONSTANT | G_FCONSTANT | G_BR) || inst == branch,
        };
        let taken = func.inputs(branch)[1].block().filter(|_| func.insts(block).all(is_idle))?;
        let other = func.successors(block).find(|&other| other != taken)?;
        let (arm, join) = if func.predecessors(taken) == [block] { (taken, other) } else { (other, taken) };
        let leads_to_join = |value| Some((func.constant(value)? != 0) ^ negated == (join == taken));
        let bypassing: SmallVec<[Block; 2]> = func
            .incoming(flag)
            .filter(|&(value, _)| leads_to_join(value) == Some(true))
            .map(|(_, from)| from)
            .collect();
        let is_decided = func.incoming(flag).all(|(value, _)| leads_to_join(value).is_some());
        let has_both = (1..func.predecessors(block).len()).contains(&bypassing.len());
        (has_both && func.predecessors(arm) == [block]).then_some(Fork { block, arm, join, bypassing, is_decided })
    }

    fn bypass(&self, func: &mut Function, facts: &Facts<'_>) {
        for phi in func.phis(self.join).collect::<SmallVec<[Inst; 8]>>() {
            self.split_input(func, phi);
        }
        for phi in func.phis(self.block).collect::<SmallVec<[Inst; 8]>>() {
            self.pass_to_join(func, phi, facts);
            self.keep_inputs(func, phi, |from| !self.bypassing.contains(&from));
        }
        let origin = func.origin(func.last_inst(self.block).expect("a fork has a branch"));
        let jump = |func: &mut Function, from, to: Block| {
            Builder::at(func, InsertPoint::End(from), origin).inst(G_BR, &[], &[to.into()]);
        };
        for inst in func.insts(self.block).collect::<SmallVec<[Inst; 16]>>() {
            match func.opcode(inst) {
                G_CONSTANT | G_FCONSTANT => func.move_inst(inst, func.after_phis(facts.cfg.order()[0])),
                G_BR | G_BRCOND if self.is_decided => func.erase(inst),
                _ => {}
            }
        }
        if self.is_decided {
            func.remove_edge(self.block, self.join);
            func.remove_edge(self.block, self.arm);
            func.add_edge(self.block, self.arm, Some(Successor::CERTAIN));
            jump(func, self.block, self.arm);
        }
        for &from in &self.bypassing {
            if !self.retarget(func, from) {
                jump(func, from, self.join);
            }
        }
    }

    /// Gives a phi of the join an input for each bypassing block.
    fn split_input(&self, func: &mut Function, phi: Inst) {
        let (value, _) = func.incoming(phi).find(|&(_, from)| from == self.block).expect("a phi covers every edge");
        self.keep_inputs(func, phi, |from| self.still_joins(from));
        for &from in &self.bypassing {
            func.push_input(phi, self.value_from(func, value, from).into());
            func.push_input(phi, from.into());
        }
    }

    /// Whether a predecessor of the join stays one.
    fn still_joins(&self, from: Block) -> bool {
        from != self.block || !self.is_decided
    }

    /// What a value at the end of the fork is for those who come from `from`.
    fn value_from(&self, func: &Function, value: Reg, from: Block) -> Reg {
        let phi = func.def_with(value, G_PHI).filter(|&phi| func.block_of(phi) == self.block);
        phi.and_then(|phi| func.incoming(phi).find(|&(_, block)| block == from)).map_or(value, |(input, _)| input)
    }

    fn keep_inputs(&self, func: &mut Function, phi: Inst, keeps: impl Fn(Block) -> bool) {
        let kept = func.incoming(phi).filter(|&(_, from)| keeps(from));
        let inputs: SmallVec<[Operand; 8]> = kept.flat_map(|(value, from)| [value.into(), from.into()]).collect();
        func.rewrite(phi, G_PHI, &inputs);
    }

    /// Makes those who read a phi of the fork after the join read a new phi there.
    fn pass_to_join(&self, func: &mut Function, phi: Inst, facts: &Facts<'_>) {
        let (value, mut joined) = (func.result(phi, 0), None);
        for &user in facts.users.of(value) {
            let late = reads(func, user, value).filter(|&(_, at)| facts.dominators.dominates(self.join, at));
            for (index, _) in late.filter(|_| func.is_placed(user)).collect::<SmallVec<[_; 2]>>() {
                let joined = *joined.get_or_insert_with(|| self.new_phi(func, phi));
                func.set_input(user, index, joined);
            }
        }
    }

    fn new_phi(&self, func: &mut Function, phi: Inst) -> Reg {
        let value = func.result(phi, 0);
        let through_arm = func.predecessors(self.join).iter().filter(|&&from| self.still_joins(from));
        let inputs: SmallVec<[Operand; 8]> = (through_arm.map(|&from| (value, from)))
            .chain(self.bypassing.iter().map(|&from| (self.value_from(func, value, from), from)))
            .flat_map(|(value, from)| [value.into(), from.into()])
            .collect();
        let (at, origin, ty) = (func.start_of(self.join), func.origin(phi), func.ty(value));
        Builder::at(func, at, origin).emit(G_PHI, ty, &inputs)
    }

    /// Turns an edge to the fork into one to the join. Returns false if that takes a new jump.
    fn retarget(&self, func: &mut Function, from: Block) -> bool {
        let probability = func.edges(from).iter().find(|edge| edge.block == self.block).and_then(|it| it.probability);
        func.remove_edge(from, self.block);
        func.add_edge(from, self.join, probability);
        for branch in func.terminators(from).collect::<SmallVec<[Inst; 2]>>() {
            if let Some(index) = func.inputs(branch).iter().position(|input| input.block() == Some(self.block)) {
                func.set_input(branch, index, self.join);
            }
        }
        let falls_through = func.last_inst(from).is_none_or(|last| !func.info(last).has(Props::BARRIER));
        !falls_through || func.next_block(from) != Some(self.block)
    }
}
