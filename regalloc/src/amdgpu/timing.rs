//! How long an instruction of an AMD GPU takes, in the slots in which one wave can issue one.

use gmir::{Function, Inst, Props};
use gmir_amdgpu::code::{Code, Family, Hazard, Unit};
use gmir_amdgpu::{Desc, Feature, Form, Role, Subtarget};

use crate::Timing;

/// The masks of `llvm.amdgcn.sched.group.barrier`.
mod kind {
    pub const ALU: u16 = 1 << 0;
    pub const VECTOR: u16 = 1 << 1 | ALU;
    pub const SCALAR: u16 = 1 << 2 | ALU;
    pub const MATRIX: u16 = 1 << 3 | ALU;
    /// The two bits after each are for reading and for writing.
    pub const MEMORY: u16 = 1 << 4;
    pub const LDS: u16 = 1 << 7;
    pub const TRANSCENDENTAL: u16 = 1 << 10 | ALU;
}

/// Round figures, in clocks, for a scalar load, LDS and memory.
const LOAD_CLOCKS: [u16; 3] = [100, 64, 320];

/// With the kinds that it is of.
#[inline]
pub(super) fn of(target: &Subtarget, func: &Function, inst: Inst) -> (Timing, u16) {
    let (opcode, is_rdna) = (func.opcode(inst), target.has(Feature::Gfx10));
    // On RDNA a vector result is there five clocks later. Before, an instruction takes four, and the next can go on.
    let plain = Timing { issue: 1, latency: if is_rdna { 5 } else { 1 }, lead: 0, busy: 0 };
    let Some((code, desc)) = Code::of(opcode).zip(Desc::of(opcode)) else { return (plain, 0) };
    let load = |index: usize| Timing { latency: LOAD_CLOCKS[index] / if is_rdna { 1 } else { 4 }, ..plain };
    let access = |all: u16| all | all << if func.has(inst, Props::STORE) { 2 } else { 1 };
    // CDNA 3 does not hold an instruction back for these, so the gap would be filled with `S_NOP`.
    let is_cdna3 = target.has(Feature::Gfx940);
    match code.unit {
        Unit::Scalar => (Timing { latency: 1, ..plain }, kind::SCALAR),
        Unit::Vector if is_rdna => (plain, kind::VECTOR),
        Unit::Vector => {
            let latency =
                if is_cdna3 && desc.position(Role::Sdst).is_some() || code.hazard == Hazard::Dot { 3 } else { 1 };
            let lead =
                if desc.form.contains(Form::DPP) { 2 } else { u8::from(is_cdna3 && code.hazard == Hazard::LaneAccess) };
            (Timing { latency, lead, ..plain }, kind::VECTOR)
        }
        Unit::Transcendental => {
            (Timing { latency: if is_rdna { 10 } else { 1 + u16::from(is_cdna3) }, ..plain }, kind::TRANSCENDENTAL)
        }
        Unit::Matrix => {
            let passes = code.latency.cycles(Family::of(target)).unwrap_or(16).clamp(1, 64);
            (
                Timing { issue: 1, latency: passes + 4, lead: if is_rdna { 0 } else { 2 }, busy: passes as u8 },
                kind::MATRIX,
            )
        }
        Unit::ScalarMemory => (load(0), 0),
        Unit::Lds => (load(1), access(kind::LDS)),
        Unit::VectorMemory => (load(2), access(kind::MEMORY)),
        _ => (Timing { latency: 1, ..plain }, 0),
    }
}
