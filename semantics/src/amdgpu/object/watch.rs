//! What a GPU lets pass without a word, and gets right only by luck: a register that the wave does not have, and a
//! result that has not been waited for.

use std::collections::VecDeque;

use gmir::{Function, Inst, Operand, PhysReg};
use gmir_amdgpu::code::{Counters, Family, Hazard, Limits, WAITED};
use gmir_amdgpu::meaning::{Access, Half, Meaning};
use gmir_amdgpu::{Feature, Gpu, Mark, Role, View, reg};

use crate::Word;
use crate::amdgpu::SHARED_APERTURE;
use crate::machine::{Address, Fault, FaultKind, Wave, lanes};

#[derive(Default)]
pub(in crate::amdgpu) struct Watch {
    /// How many SGPRs, VGPRs and AGPRs the descriptor gives.
    pub registers: [u32; 3],
    results: Vec<Outstanding>,
    /// The stores of each load into LDS that has not been waited for, from the oldest on.
    pub under_way: VecDeque<Vec<(u32, Address, Word)>>,
}

/// Among the results, it stands for what a load puts into LDS.
const LDS: PhysReg = reg::LDS_DIRECT;

struct Outstanding {
    register: PhysReg,
    /// In [`WAITED`].
    counter: usize,
    /// How many requests must end after it. `None` if it may be overtaken by any.
    later: Option<u8>,
}

impl Watch {
    /// Comes before the instruction runs.
    pub fn step(wave: &mut Wave, gpu: &Gpu, func: &Function, inst: Inst) -> Result<(), Fault> {
        let Some(view) = View::of(func, inst) else { return Ok(()) };
        let counters = counters(wave, gpu, &view);
        wave.own::<Watch>().note(gpu, func, inst, view, counters)
    }

    pub fn take_arrived(&mut self) -> Option<Vec<(u32, Address, Word)>> {
        let awaited = || self.results.iter().filter(|it| it.register == LDS).count();
        if !self.under_way.is_empty() && self.under_way.len() > awaited() { self.under_way.pop_front() } else { None }
    }

    fn note(
        &mut self,
        gpu: &Gpu,
        func: &Function,
        inst: Inst,
        view: View<'_>,
        counters: Counters,
    ) -> Result<(), Fault> {
        let is_in_order = matches!(view.code.hazard, Hazard::VectorMemory | Hazard::Lds | Hazard::Flat);
        // Since gfx12 loads from memory are only counted in order, and may write their registers in any.
        let fills_in_turn = is_in_order && (view.code.hazard == Hazard::Lds || !gpu.has(Feature::Gfx12));
        for (position, operand) in view.operands.iter().enumerate() {
            let Operand::Phys(register, how) = *operand else { continue };
            let reg::Place { file, index, bits, .. } = reg::decode(register);
            let refuse =
                |cause| Err(Fault::new(FaultKind::Undefined, format!("{} {cause}", func.isa.phys_reg_name(register))));
            if self.registers.get(file as usize).is_some_and(|&count| index + bits.div_ceil(32) > count) {
                return refuse("is past the registers that the descriptor asks for");
            }
            // One load may follow another of its queue into a register.
            let only_writes = how.is_def() || view.desc.position(Role::VdstIn) == Some(position);
            let follows = |it: &Outstanding| {
                only_writes && fills_in_turn && it.later.is_some() && counters.contains(WAITED[it.counter])
            };
            let touched = if only_writes && is_in_order { filled(&view, register) } else { register };
            if self.results.iter().any(|it| reg::overlap(it.register, touched) && !follows(it)) {
                return refuse("is still being loaded: no wait protects it");
            }
        }
        if Limits::are_named_by(view.opcode) {
            let Limits(limits) = Limits::of_wait(gpu, view.opcode, view.immediate(Role::Imm));
            self.results.retain(|it| limits[it.counter] > it.later.unwrap_or(0));
        }
        for counter in (0..WAITED.len()).filter(|&counter| counters.contains(WAITED[counter])) {
            let earlier = self
                .results
                .iter_mut()
                .filter(|it| is_in_order && it.counter == counter)
                .filter_map(|it| it.later.as_mut());
            earlier.for_each(|later| *later = (*later + 1).min(Limits::UNLIMITED - 1));
            // A counter cannot hold more, so the wave stalls until the oldest has come.
            self.results.retain(|it| it.later.is_none_or(|later| later < Limits::largest(gpu)[it.counter]));
            let results = func.results(inst).iter().filter_map(|it| it.phys()).map(|it| filled(&view, it));
            let results = results.chain(view.desc.has(Mark::TO_LDS).then_some(LDS));
            self.results.extend(results.map(|register| Outstanding {
                register,
                counter,
                later: is_in_order.then_some(0),
            }));
        }
        Ok(())
    }
}

/// A flat access raises two counters. That of a memory which none of its lanes goes to falls at once.
fn counters(wave: &Wave, gpu: &Gpu, view: &View<'_>) -> Counters {
    let all = view.code.counters(Family::of(gpu));
    let is_flat = view.code.hazard == Hazard::Flat && all.contains(Counters::LGKM);
    let Some(address) = view.register(Role::Vaddr).filter(|_| is_flat && wave.active() != 0) else { return all };
    let reached = |lane| match wave.read(address, lane, 32, 32).known() == Some(SHARED_APERTURE >> 32) {
        true => Counters::LGKM,
        false => all - Counters::LGKM,
    };
    lanes(wave.active()).map(reached).collect()
}

/// The part of its result that a load writes.
fn filled(view: &View<'_>, result: PhysReg) -> PhysReg {
    match Meaning::of(view.opcode) {
        Some(Meaning::Access(Access::Plain(_, Some(Half::Lower)))) => reg::lo16(result),
        Some(Meaning::Access(Access::Plain(_, Some(Half::Upper)))) => reg::hi16(result),
        _ => result,
    }
}
