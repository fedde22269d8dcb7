//! Where an instruction runs, how long it takes, and what must wait for it.

use super::Family;

/// The part of the GPU that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    Scalar,
    Vector,
    /// A part of the vector unit until gfx10.
    Transcendental,
    Matrix,
    ScalarMemory,
    VectorMemory,
    Lds,
    Export,
    /// Branches, waits, messages and hints.
    Control,
}

/// The kinds of instruction that the rules for hazards tell apart. DPP and SDWA show in an opcode's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hazard {
    Scalar,
    GetReg,
    SetReg,
    /// It sends `$m0` on, as a message or to the trace.
    Message,
    /// A scalar move with an index in `$m0`.
    ScalarIndexed,
    Vector,
    Transcendental,
    /// It reads or writes the lane that a scalar names.
    LaneAccess,
    Permlane,
    /// It reads `$vcc` without an interlock.
    DivFmas,
    Interpolation,
    Dot,
    /// A move to or from an AGPR.
    Accumulator,
    /// A matrix product of doubles.
    Dgemm,
    /// A matrix product of floats. Before gfx942 it counts as [`Hazard::Xdl`].
    Sgemm,
    /// A matrix product of narrower types.
    Xdl,
    Wmma,
    ScalarMemory,
    /// A buffer, image, global or scratch access.
    VectorMemory,
    /// An access that may go to LDS or to memory.
    Flat,
    Lds,
    /// A load from LDS at an address in `$m0`.
    LdsDirect,
    Export,
}

bitflags::bitflags! {
    /// The counters that `S_WAITCNT` and its like wait for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Counters: u8 {
        /// `vmcnt`, or `loadcnt`.
        const VECTOR_MEMORY = 1 << 0;
        /// `vscnt` or `storecnt`, since gfx10: writes that give no result.
        const STORES = 1 << 1;
        /// `lgkmcnt`, or `dscnt`: LDS and GDS.
        const LGKM = 1 << 2;
        /// `expcnt`. An access to GDS raises it too, until it has read its registers.
        const EXPORTS = 1 << 3;
        /// `kmcnt`, since gfx12: scalar memory and messages.
        const SCALAR = 1 << 4;
        /// `samplecnt`, since gfx12.
        const SAMPLES = 1 << 5;
        /// `bvhcnt`, since gfx12.
        const RAYS = 1 << 6;
    }
}

impl Counters {
    /// With each that the family lacks replaced by the one that counts for it.
    #[inline]
    pub fn on(self, family: Family) -> Counters {
        let fold = |all: Counters, lacking, into| if all.intersects(lacking) { (all - lacking) | into } else { all };
        let images = Counters::SAMPLES | Counters::RAYS;
        let of_memory = match family {
            Family::Gfx12 => return self,
            _ if family.is_rdna() => images,
            _ => images | Counters::STORES,
        };
        fold(fold(self, Counters::SCALAR, Counters::LGKM), of_memory, Counters::VECTOR_MEMORY)
    }
}

impl Latency {
    /// In LLVM's model, which counts four clocks as one before gfx10. For a matrix product it is the number of passes.
    pub fn cycles(self, family: Family) -> Option<u16> {
        Some(CYCLES[self as usize][family as usize]).filter(|&cycles| cycles != super::NONE)
    }
}

include!(concat!(env!("OUT_DIR"), "/latency.rs"));
