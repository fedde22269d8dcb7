//! Waits for the results of memory accesses, as late as possible and for no more requests than must be.

use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Error, Function, InsertPoint, Inst, Operand, Pass, PassContext, PhysReg, Props, Result};
use gmir_amdgpu::code::{Counters, Family, Hazard, Unit};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Gpu, Mark, Role, Subtarget, reg};

use super::counters::{Limits, WAITED};
use super::view::{View, whole_words};

const RULE: &str = "wait";

/// A register that a request will fill.
#[derive(Clone, Copy)]
struct Promise {
    register: PhysReg,
    /// In [`WAITED`].
    counter: usize,
    /// The fewest requests that have raised the counter since, on any path.
    later: u8,
}

/// What may be under way at a point.
#[derive(Clone)]
struct Open {
    promises: Vec<Promise>,
    raised: Counters,
    /// Those whose requests may end in any order, so that only a wait for zero says anything.
    disordered: Counters,
}

impl Open {
    const NOTHING: Open = Open { promises: Vec::new(), raised: Counters::empty(), disordered: Counters::empty() };

    /// Adds what another path leaves open, and tells whether that is news.
    fn join(&mut self, other: &Open) -> bool {
        let mut grew = !self.raised.contains(other.raised) || !self.disordered.contains(other.disordered);
        (self.raised, self.disordered) = (self.raised | other.raised, self.disordered | other.disordered);
        for new in &other.promises {
            match self.promises.iter_mut().find(|old| (old.register, old.counter) == (new.register, new.counter)) {
                Some(old) if old.later <= new.later => continue,
                Some(old) => *old = *new,
                None => self.promises.push(*new),
            }
            grew = true;
        }
        grew
    }

    /// The wait that must come before an instruction.
    fn needed_by(&self, gpu: &Gpu, view: &View<'_>) -> Limits {
        // Older GPUs cannot back off from a barrier to serve a fault.
        let is_hard_barrier = view.opcode == S_BARRIER && !gpu.has(Feature::Gfx90a) && !gpu.has(Feature::Gfx10);
        if is_hard_barrier || view.opcode == S_SETPC_B64_return {
            return Limits::draining(self.raised);
        }
        let mut limits = Limits::NONE;
        for &Promise { register, counter, later } in &self.promises {
            if view.registers().any(|named| reg::overlap(named, register)) {
                limits.0[counter] =
                    limits.0[counter].min(if self.disordered.contains(WAITED[counter]) { 0 } else { later });
            }
        }
        limits
    }

    fn wait(&mut self, Limits(limits): Limits) {
        let is_kept = |it: &Promise| {
            limits[it.counter] > 0 && (it.later < limits[it.counter] || self.disordered.contains(WAITED[it.counter]))
        };
        self.promises.retain(is_kept);
        let drained = Counters::from_iter(WAITED.into_iter().zip(limits).filter(|it| it.1 == 0).map(|it| it.0));
        (self.raised, self.disordered) = (self.raised - drained, self.disordered - drained);
    }

    fn issue(&mut self, view: &View<'_>, counters: Counters) {
        self.raised |= counters;
        if view.code.unit == Unit::ScalarMemory || view.code.hazard == Hazard::Flat {
            self.disordered |= counters;
        }
        // To count too few requests only makes a wait stricter, so cache operations are left out.
        let counts = view.may(Props::LOAD | Props::STORE) || view.written().next().is_some();
        for counter in (0..WAITED.len()).filter(|&counter| counts && counters.contains(WAITED[counter])) {
            let earlier = self.promises.iter_mut().filter(|it| it.counter == counter);
            earlier.for_each(|it| it.later = (it.later + 1).min(MOST_COUNTED));
            self.promises.extend(view.written().map(|register| Promise {
                register: whole_words(register),
                counter,
                later: 0,
            }));
        }
    }

    /// Steps over an instruction, and gives the wait to put before it and whether it stays.
    fn pass(&mut self, gpu: &Gpu, func: &Function, inst: Inst) -> (Limits, bool) {
        let (limits, stays) = match func.opcode(inst) {
            S_WAITCNT => {
                self.wait(Limits::decode(gpu, func.input_imm(inst, 0)));
                return (Limits::NONE, true);
            }
            S_WAITCNT_VSCNT if func.inputs(inst)[0].phys() == Some(reg::SGPR_NULL) && func.input_imm(inst, 1) == 0 => {
                let stays = self.raised.contains(Counters::STORES);
                self.raised -= Counters::STORES;
                return (Limits::NONE, stays);
            }
            S_WAITCNT_soft => {
                let Limits(asked) = Limits::decode(gpu, func.input_imm(inst, 0));
                (
                    Limits(
                        [0, 1, 2]
                            .map(|it| if self.raised.contains(WAITED[it]) { asked[it] } else { Limits::UNLIMITED }),
                    ),
                    false,
                )
            }
            _ => (View::of(func, inst).map_or(Limits::NONE, |view| self.needed_by(gpu, &view)), true),
        };
        if limits != Limits::NONE {
            self.wait(limits);
        }
        if let Some(view) = View::of(func, inst) {
            self.issue(&view, view.code.counters(Family::of(gpu)));
        }
        (limits, stays)
    }
}

/// No counter tells more requests apart.
const MOST_COUNTED: u8 = 63;

/// The pass `si-insert-waitcnts`.
#[derive(Default)]
pub struct Waits;

impl Pass<Subtarget> for Waits {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let (gpu, order) = (&context.target.gpu, context.analyses.cfg(func).order());
        super::require_allocated(gpu, func)?;
        if let Some(inst) = func.all_insts().find(|&inst| View::of(func, inst).is_some_and(|view| is_untracked(&view)))
        {
            return Err(Error::unsupported(func, inst, "the waits for this instruction are not yet known"));
        }
        let mut entries = vec![Open::NOTHING; func.blocks.len()];
        if let Some(entry) = func.entry().filter(|_| !context.target.abi.convention.is_entry()) {
            // A caller waits for nothing, not even for the arguments.
            func.insert_machine(func.start_of(entry), S_WAITCNT, &[], &[Operand::Imm(0)], gmir::OriginId::NONE);
            entries[entry.index()].raised = Counters::STORES;
        }
        settle(gpu, func, order, &mut entries);
        order.iter().for_each(|&block| insert_waits(gpu, func, block, &mut entries[block.index()]));
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        vec![RuleInfo::new(RULE, "waits for a register that is still to be filled, or as an ordering asks")]
    }
}

/// These read registers or write LDS after they are issued, or answer out of order.
fn is_untracked(view: &View<'_>) -> bool {
    let is_special = matches!(view.code.hazard, Hazard::Export | Hazard::LdsDirect | Hazard::Message);
    is_special || view.desc.has(Mark::GDS | Mark::TO_LDS) || view.immediate(Role::Gds) != 0 || view.may(Props::CALL)
}

/// Finds what may be open as each block begins. That only grows, so the rounds end.
fn settle(gpu: &Gpu, func: &Function, order: &[Block], entries: &mut [Open]) {
    let mut is_due = vec![true; entries.len()];
    while order.iter().any(|block| is_due[block.index()]) {
        for &block in order {
            if std::mem::take(&mut is_due[block.index()]) && func.successors(block).len() > 0 {
                let mut open = entries[block.index()].clone();
                func.insts(block).for_each(|inst| _ = open.pass(gpu, func, inst));
                func.successors(block).for_each(|next| is_due[next.index()] |= entries[next.index()].join(&open));
            }
        }
    }
}

fn insert_waits(gpu: &Gpu, func: &mut Function, block: Block, open: &mut Open) {
    // A soft wait joins that of the next instruction.
    let mut due = Limits::NONE;
    for inst in Vec::from_iter(func.insts(block)) {
        let (limits, stays) = open.pass(gpu, func, inst);
        due = due.and(limits);
        if due != Limits::NONE && (stays || func.next_inst(inst).is_none()) {
            fired(RULE, func, inst);
            let at = if func.has(inst, Props::TERMINATOR) {
                func.before_terminators(block)
            } else {
                InsertPoint::Before(inst)
            };
            let operand = std::mem::replace(&mut due, Limits::NONE).encode(gpu);
            func.insert_machine(at, S_WAITCNT, &[], &[Operand::Imm(operand)], func.origin(inst));
        }
        if !stays {
            func.erase(inst);
        }
    }
}
