//! One run of one side: the host that feeds it its inputs and notes what it does.

use gmir::{Block, Inst, Operand, PhysReg, Props, Reg};
use smallvec::SmallVec;

use super::effects::{Effects, Place};
use super::inputs::{PRIVATE_BYTES, SHARED_BYTES, Trial};
use super::latitude::Nudge;
use super::trace::Trace;
use super::{Pair, Rng, Subject, budget};
use crate::interface::{is_truth_value, outlets};
use crate::machine::{Access, Address, Dispatch, Fault, FaultKind, Host, Memory, Running, Space, Wave, lanes};
use crate::{Lane, Value, Word};

/// A store takes about as long as so many other steps.
const STORE_WORK: u64 = 8;
/// A report lists no more loads than this.
const NOTED_LOADS: usize = 4096;

/// The memory that has been made up for a trial. All its runs share it.
#[derive(Default)]
pub(super) struct Filled {
    pub memory: Memory,
    /// The first loads that asked for it, each with its lane, address and size.
    pub loads: Vec<(Inst, u32, Address, u64)>,
}

#[derive(Default)]
pub(super) struct Run {
    pub fault: Option<Fault>,
    pub effects: Effects,
    pub trace: Trace,
    pub steps: u64,
    /// The fault is that the comparison has run out of time or memory, and tells nothing of this side.
    pub is_over_budget: bool,
    /// The words of each input register at the start, with the lane unless it is uniform.
    pub inputs: Vec<(Option<u32>, PhysReg, SmallVec<[u32; 4]>)>,
}

impl Run {
    pub fn first(pair: &Pair<'_>, trial: &Trial, filled: &mut Filled, nudge: Option<Nudge>) -> Run {
        let mut host = Recorder::new(pair, trial, filled, true);
        host.nudge = nudge;
        host.run.trace = Trace::new(pair.before.function());
        host.carry_out(pair.before, trial.dispatch.max_steps)
    }

    pub fn second(pair: &Pair<'_>, trial: &Trial, filled: &mut Filled, max_steps: u64) -> Run {
        Recorder::new(pair, trial, filled, false).carry_out(pair.after, max_steps)
    }
}

struct Recorder<'a> {
    pair: &'a Pair<'a>,
    trial: &'a Trial,
    filled: &'a mut Filled,
    is_first: bool,
    nudge: Option<Nudge>,
    /// For each lane, how many instructions have handed values on.
    events: [u32; 64],
    /// As of the last instruction.
    steps_left: u64,
    run: Run,
}

impl<'a> Recorder<'a> {
    fn new(pair: &'a Pair<'a>, trial: &'a Trial, filled: &'a mut Filled, is_first: bool) -> Self {
        Recorder { pair, trial, filled, is_first, nudge: None, events: [0; 64], steps_left: 0, run: Run::default() }
    }

    fn carry_out(mut self, side: &dyn Subject, max_steps: u64) -> Run {
        let budget = &self.pair.budget;
        let granted = max_steps.min(budget.left());
        self.steps_left = granted;
        let outcome = side.run(&Dispatch { max_steps: granted, ..self.trial.dispatch }, &mut self);
        self.run.steps = granted - self.steps_left;
        budget.spend(self.pair.size / 8);
        self.run.is_over_budget |= outcome.as_ref().is_err_and(|fault| fault.kind == FaultKind::Capacity);
        if outcome.as_ref().is_err_and(|fault| fault.kind == FaultKind::Limit) {
            self.run.is_over_budget |= granted < max_steps;
            self.run.effects = Effects::default();
            // A loop of nothing but phis is seen by no host.
            budget.spend(if self.run.is_over_budget { 0 } else { self.steps_left });
        }
        // With more stack objects on one side, or a frame that is laid out, the two have their stacks in other places.
        let frames = [self.pair.before, self.pair.after].map(|side| &side.function().frame);
        let [before, after] = frames.map(|frame| (frame.objects.len(), frame.size));
        match outcome {
            Ok(memory) => self.run.effects.gather_stores(&memory, before == after),
            Err(fault) => self.run.fault = Some(fault),
        }
        self.run
    }

    /// The second side gets more room, so that it can show all that the first has.
    fn check_budget(&mut self) -> Result<(), Fault> {
        let places = self.run.effects.count_places() + self.filled.memory.written_bytes() / 64;
        let excess = match places > budget::PLACES << u32::from(!self.is_first) {
            true => "touches more memory than the checker follows",
            false if self.pair.budget.is_spent() => "takes more steps than the checker has left",
            false => return Ok(()),
        };
        self.run.is_over_budget = true;
        Err(Fault::new(FaultKind::Limit, format!("the run {excess}")))
    }

    /// Gives a register a value: one at the start, and a new one after each call.
    fn fill_register(&mut self, wave: &mut Wave, active: u64, phys: PhysReg, reg: Option<Reg>) {
        let count = (self.pair.before.function().isa.phys_reg_bits)(phys).div_ceil(32);
        let is_per_lane = wave.is_per_lane(phys);
        for lane in lanes(if is_per_lane { active } else { active & active.wrapping_neg() }) {
            let (owner, events) = (is_per_lane.then_some(lane), self.events[lane as usize]);
            let key = Rng::keyed(&[phys.index() as u64, owner.unwrap_or(64).into(), events.into()]).word() << 8;
            let words = SmallVec::from_iter((0..count).map(|word| self.word(reg, word, key + u64::from(word))));
            (0..)
                .zip(&words)
                .for_each(|(word, &value)| wave.write(phys, lane, 32 * word, Word::constant(32, u64::from(value))));
            if events == 0 {
                self.run.inputs.push((owner, phys, words));
            }
        }
    }

    /// The input for a word of `reg`, a register of the first side.
    fn word(&self, reg: Option<Reg>, word: u32, place: u64) -> u32 {
        self.trial.word(self.pair, reg.map(|reg| (reg, word)), place)
    }

    /// The result of a load that runs for the first time, where a guess may want to know of it.
    fn steered_load(&self, access: &Access<'_>) -> Option<Reg> {
        let is_wanted = self.is_first && self.pair.is_steerable && !self.run.trace.has_run(access.inst);
        access.func.defined_regs(access.inst).next().filter(|_| is_wanted)
    }

    fn note_outlets(&mut self, running: &mut Running<'_>) {
        let (func, inst) = (running.func, running.inst);
        let outlets = outlets(func, inst);
        for lane in lanes(running.active).filter(|_| !outlets.is_empty()) {
            let (view, event) = (running.lane(lane), self.events[lane as usize]);
            self.events[lane as usize] += 1;
            for &(outlet, position) in &outlets {
                let (operand, width) = (func.operands(inst)[position], view.width(position));
                let place = |offset| Place::Outlet { lane, event, outlet, offset };
                if self.is_first && is_truth_value(func, operand) {
                    self.run.effects.note(
                        Place::Truth { lane, event, outlet },
                        view.read_mask_bit(position),
                        Some(inst),
                    );
                    continue;
                } else if !self.is_first {
                    // A register class does not say whether it holds a mask or one truth value, so either may match.
                    let is_plain = matches!(operand, Operand::Reg(reg, _) if func.ty(reg) != gmir::Ty::S1);
                    let other = if is_plain { view.read(position, 1) } else { view.read_mask_bit(position) };
                    self.run.effects.note(
                        Place::Truth { lane, event, outlet },
                        view.read_mask_bit(position).concat(other),
                        Some(inst),
                    );
                }
                for offset in (0..width).step_by(64) {
                    self.run.effects.note(
                        place(offset),
                        view.read_part(position, offset, (width - offset).min(64)),
                        Some(inst),
                    );
                }
            }
        }
    }
}

impl Host for Recorder<'_> {
    fn starting(&mut self, wave: &mut Wave) {
        for &(phys, reg) in &self.pair.interface.inputs {
            self.fill_register(wave, wave.started, phys, reg);
        }
    }

    fn allows(&mut self, access: &Access<'_>) -> bool {
        if let Some(reg) = self.steered_load(access) {
            self.run.trace.note_load(reg, access.address);
        }
        let end = access.address.offset.saturating_add(access.bytes);
        match access.address.space {
            // The second side may widen a load. Its stores are judged by what they leave.
            _ if !self.is_first => true,
            Space::Shared => {
                end & u64::from(u32::MAX) <= SHARED_BYTES && access.address.offset as u32 <= SHARED_BYTES as u32
            }
            Space::Private => access.address.offset >= self.pair.lent_stack && end <= PRIVATE_BYTES,
            _ => true,
        }
    }

    fn fill(&mut self, access: &Access<'_>, bytes: &mut [u8]) -> bool {
        let start = access.address;
        let reg = access.func.defined_regs(access.inst).next().filter(|_| self.is_first);
        let region = Rng::keyed(&[start.space as u64, start.owner.into(), start.offset % 4]).word() << 8;
        for (word, chunk) in (0..).zip(bytes.chunks_mut(4)) {
            let address = start.plus(4 * u64::from(word));
            let mut value = self.filled.memory.read(address, chunk.len() as u32);
            if !value.is_defined() {
                let fresh = self.word(reg, word, region.wrapping_add(address.offset / 4));
                value = value.like(value.bits() | u64::from(fresh) & value.undefined_bits());
                self.filled.memory.write(address, value);
                if let Some(reg) = self.steered_load(access) {
                    self.run.trace.note_origin(address, reg, word);
                }
            }
            chunk.copy_from_slice(&value.bits().to_le_bytes()[..chunk.len()]);
        }
        if self.is_first && self.nudge.is_none() && self.filled.loads.len() < NOTED_LOADS {
            self.filled.loads.push((access.inst, access.lane, start, access.bytes));
        }
        true
    }

    fn expects(&mut self, access: &Access<'_>, value: Word) {
        let is_made_up = |byte| self.filled.memory.is_present(access.address.plus(byte), 1);
        let is_open = self.is_first && !(0..access.bytes).any(is_made_up);
        if is_open && value.is_defined() && Rng::keyed(&[self.trial.seed, access.address.offset]).one_in(2) {
            self.filled.memory.write(access.address, value);
        }
    }

    fn stored(&mut self, access: &Access<'_>, value: Word) -> Result<(), Fault> {
        let &Access { func, inst, .. } = access;
        let is_atomic = func.info(inst).has(Props::LOAD) && func.memory_operands(inst).len() < 2;
        self.run.effects.note_store(access, value, is_atomic);
        self.pair.budget.spend(STORE_WORK);
        self.check_budget()
    }

    fn executed(&mut self, running: &mut Running<'_>) -> Result<(), Fault> {
        let (func, inst) = (running.func, running.inst);
        let steps = std::mem::replace(&mut self.steps_left, running.steps_left).saturating_sub(running.steps_left);
        self.pair.budget.spend(steps * u64::from(running.active.count_ones().max(1)));
        self.run.effects.end_instruction();
        self.check_budget()?;
        if running.active == 0 {
            return Ok(());
        }
        if func.inputs(inst).last().is_some_and(|last| last.is_implicit()) || func.info(inst).has(Props::CALL) {
            self.note_outlets(running);
        }
        if let Some(nudge) = self.nudge {
            nudge.apply(running, self.pair.before.precision(inst));
        } else if self.is_first {
            self.run.trace.note(running, self.pair.is_steerable);
        }
        Ok(())
    }

    fn overrule(&mut self, running: &Running<'_>, target: Block, jumping: u64) -> u64 {
        let func = running.func;
        let is_forced = |&block: &Block| self.trial.forced.contains(&func.blocks[block].number);
        let Some(forced) = func.successors(func.block_of(running.inst)).find(is_forced) else { return jumping };
        let overruled = if forced == target { running.active } else { 0 };
        self.run.trace.needed_force |= overruled != jumping;
        overruled
    }

    /// Every callee is checked by itself, so here it is any function: its results are fresh inputs.
    fn call(&mut self, running: &mut Running<'_>, _: Option<&str>) -> bool {
        for operand in running.func.inputs(running.inst) {
            if let Operand::Phys(phys, how) = *operand
                && how.is_def()
            {
                self.fill_register(running.wave, running.active, phys, None);
            }
        }
        true
    }

    fn finished(&mut self, wave: &Wave) {
        let isa = self.pair.before.function().isa;
        for lane in lanes(wave.started) {
            let events = Word::constant(32, self.events[lane as usize].into());
            self.run.effects.note(Place::Events { lane }, events, None);
            for &(phys, is_truth) in &self.pair.interface.results {
                let width = (isa.phys_reg_bits)(phys);
                let is_mask = !wave.is_per_lane(phys) && width >= wave.size;
                let (first, width) = if is_truth { (if is_mask { lane } else { 0 }, 1) } else { (0, width) };
                for offset in (0..width).step_by(64) {
                    let value = wave.read(phys, lane, first + offset, (width - offset).min(64));
                    self.run.effects.note(Place::Register { lane, phys, offset }, value, None);
                }
            }
        }
    }
}
