//! What a run of machine code costs, by a rough model of one wave that has its SIMD to itself.

use std::collections::VecDeque;

use gmir::{OriginId, PhysReg};
use gmir_amdgpu::code::{Family, Limits, Unit, WAITED};
use gmir_amdgpu::{Feature, Gpu, Role, View, op, reg};
use hashbrown::HashMap;

use super::{Argument, Simulator};
use crate::machine::{Dispatch, Fault, FaultKind, Running};

/// Summed over the waves of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Without those that only wait. A dual-issue pair is one.
    pub instructions: u64,
    pub cycles: u64,
}

/// Round figures, in cycles.
const SCALAR_LOAD: u64 = 100;
const LDS: u64 = 64;
const MEMORY: u64 = 320;
const RESULT_ON_RDNA: u64 = 5;

#[derive(Default)]
struct Clock {
    now: u64,
    /// For each counter, when its requests end, from the oldest on.
    requests: [VecDeque<u64>; WAITED.len()],
    /// The results of the vector unit that are not there yet.
    results: Vec<(PhysReg, u64)>,
    matrix_free: u64,
}

impl Clock {
    /// Tells whether the instruction does any work.
    fn step(&mut self, gpu: &Gpu, view: &View<'_>) -> bool {
        // Before RDNA, a wave of 64 takes four cycles on 16 lanes.
        let (family, slot) = (Family::of(gpu), if gpu.has(Feature::Gfx10) { 1 } else { 4 });
        match view.opcode {
            opcode if Limits::are_named_by(opcode) => {
                self.wait(Limits::of_wait(gpu, opcode, view.immediate(Role::Imm)))
            }
            op::S_NOP => self.now += slot * (view.immediate(Role::Imm) as u64 % 16 + 1),
            op::S_WAITCNT_VSCNT | op::S_WAITCNT_DEPCTR | op::S_DELAY_ALU | op::S_CLAUSE => {}
            _ => {
                self.work(view, family, slot);
                return true;
            }
        }
        false
    }

    fn wait(&mut self, Limits(limits): Limits) {
        for (requests, limit) in self.requests.iter_mut().zip(limits) {
            self.now = requests.drain(..requests.len().saturating_sub(limit.into())).fold(self.now, u64::max);
        }
    }

    fn work(&mut self, view: &View<'_>, family: Family, slot: u64) {
        let is_matrix = view.code.unit == Unit::Matrix;
        self.results.retain(|it| it.1 > self.now);
        // The matrix unit hands a sum on to itself.
        let inputs = self.results.iter().filter(|it| !is_matrix && view.reads(it.0)).map(|it| it.1);
        let start = inputs.chain(is_matrix.then_some(self.matrix_free)).fold(self.now, u64::max);
        self.now = start + slot * if view.code.unit == Unit::Transcendental { 4 } else { 1 };
        let end = match view.code.unit {
            Unit::Matrix => {
                self.matrix_free = start + slot * u64::from(view.code.latency.cycles(family).unwrap_or(16));
                self.matrix_free
            }
            Unit::ScalarMemory => self.now + SCALAR_LOAD,
            Unit::Lds => self.now + LDS,
            Unit::VectorMemory => self.now + MEMORY,
            _ if slot == 1 => start + RESULT_ON_RDNA,
            _ => self.now,
        };
        if view.is_valu() {
            self.results.extend(view.written().filter(|&it| reg::is_vector(it)).map(|register| (register, end)));
        }
        let raised = self.requests.iter_mut().zip(WAITED).filter(|it| view.code.counters(family).contains(it.1));
        for (requests, _) in raised {
            requests.drain(..requests.len().saturating_sub(Limits::UNLIMITED.into()));
            requests.push_back(end);
        }
    }
}

/// What a launch leaves in each argument that is a buffer.
type Buffers = Vec<Option<Vec<u8>>>;

impl Simulator<'_> {
    /// As [`launch`](Self::launch), for a code object.
    pub fn launch_counting(
        &self,
        kernel: &str,
        dispatch: &Dispatch,
        arguments: &[Argument],
    ) -> Result<(Buffers, Cost), Fault> {
        let object = self.object.ok_or_else(|| Fault::new(FaultKind::BadLaunch, "only a code object has a cost"))?;
        let (mut cost, mut clocks, mut group) = (Cost::default(), HashMap::<u32, Clock>::new(), [0; 3]);
        let mut count = |running: &mut Running<'_>| {
            if std::mem::replace(&mut group, running.wave.group_id) != running.wave.group_id {
                clocks.clear();
            }
            let (func, inst) = (running.func, running.inst);
            // The simulator adds a jump to the kernel, and takes a call in several steps.
            let is_own = func.origin(inst) != func.previous_inst(inst).map_or(OriginId::NONE, |it| func.origin(it));
            let Some(view) = View::of(func, inst).filter(|_| is_own) else { return };
            let clock = clocks.entry(running.wave.first_item).or_default();
            let before = clock.now;
            cost.instructions += u64::from(clock.step(&object.subtarget.gpu, &view));
            cost.cycles += clock.now - before;
        };
        self.launch_watching(kernel, dispatch, arguments, &mut count).map(|buffers| (buffers, cost))
    }
}
