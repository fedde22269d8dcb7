//! The memories of amdgcn, and the accesses that it makes well.

use gmir::{Function, Intrinsic, MemFlags, MemOperand, Props, Reg};
use gmir_amdgpu::abi::Preloaded;
use gmir_amdgpu::intrinsic::*;
use gmir_amdgpu::{Feature, ISA, Subtarget, field, op, space};

use super::{Effect, Memories, MemoryTarget, OffsetField};

const DEVICE: Memories = Memories(1);
const SHARED: Memories = Memories(2);
const STACK: Memories = Memories(4);

impl MemoryTarget for Subtarget {
    const DEVICE_SPACE: u32 = space::GLOBAL;
    const UNCLOBBERED: MemFlags = field::memory::NO_CLOBBER;

    fn memories(space: u32) -> Memories {
        match space {
            space::FLAT => Memories::ALL,
            space::LOCAL | space::REGION => SHARED,
            space::PRIVATE => STACK,
            space::CONSTANT | space::CONSTANT_32BIT => Memories::NONE,
            _ => DEVICE,
        }
    }

    fn effect(intrinsic: Intrinsic) -> Effect {
        let props = ISA.intrinsics[intrinsic.index()].props;
        let memories = match intrinsic {
            S_BARRIER | WAVE_BARRIER | S_WAITCNT | WAIT_ASYNCMARK => return Effect::Synchronizes,
            IF | ELSE | LOOP | END_CF | KILL | WQM_DEMOTE | LIVE_MASK | UNREACHABLE | ENDPGM | INIT_EXEC
            | INIT_EXEC_FROM_INPUT | INIT_WHOLE_WAVE | EXP | EXP_COMPR | EXP_ROW | SCHED_BARRIER
            | SCHED_GROUP_BARRIER | IGLP_OPT | S_NOP | S_SLEEP | S_SETPRIO | S_SETREG | S_GETREG | S_MEMTIME
            | S_MEMREALTIME | SIDEEFFECT | ASYNCMARK => {
                return Effect::Pins;
            }
            DS_APPEND | DS_CONSUME | DS_READ_TR4_B64 | DS_READ_TR6_B96 | DS_READ_TR8_B64 | DS_READ_TR16_B64 => SHARED,
            // It reads device memory too, which `Writes` would take for a clobber.
            _ if loads_into_lds(intrinsic) => return Effect::Pins,
            _ if Buffer::of(intrinsic).is_some() || Image::of(intrinsic).is_some() => DEVICE,
            _ => return Effect::Anything,
        };
        if props.contains(Props::STORE) { Effect::Writes(memories) } else { Effect::Reads(memories) }
    }

    fn is_fixed_input(intrinsic: Intrinsic) -> bool {
        matches!(
            intrinsic,
            WORKITEM_ID_X
                | WORKITEM_ID_Y
                | WORKITEM_ID_Z
                | WORKGROUP_ID_X
                | WORKGROUP_ID_Y
                | WORKGROUP_ID_Z
                | KERNARG_SEGMENT_PTR
                | IMPLICITARG_PTR
                | DISPATCH_PTR
        )
    }

    fn is_entry(&self) -> bool {
        self.abi.convention.is_entry()
    }

    fn arguments_behind(&self, func: &Function, base: Reg) -> Option<u64> {
        let def = func.def(base).filter(|_| self.is_entry() && !self.abi.convention.is_shader())?;
        let is_preloaded = || {
            let register = self.argument(Preloaded::KernargSegmentPtr).and_then(|argument| argument.register());
            let is_at_start = func.opcode(def) == op::COPY && Some(func.block_of(def)) == func.entry();
            is_at_start && register.is_some() && func.inputs(def)[0].phys() == register
        };
        (func.intrinsic(def) == Some(KERNARG_SEGMENT_PTR) || is_preloaded()).then(|| self.explicit_kernarg_offset())
    }

    fn offset_field(&self, space: u32) -> OffsetField {
        let (range, needs_base_in_object) = match space {
            space::LOCAL | space::REGION => (0..1 << 16, false),
            space::PRIVATE if !self.has(Feature::FlatScratch) => (0..1 << 12, !self.has(Feature::Gfx9)),
            space::PRIVATE | space::FLAT => (0..self.flat_offsets().end, true),
            _ => (self.flat_offsets(), false),
        };
        OffsetField { range, needs_base_in_object }
    }

    fn is_fast(&self, memory: &MemOperand) -> bool {
        use Feature::*;
        let (bytes, align) = (u64::from(memory.ty.bytes()), memory.align().bytes());
        let is_aligned = align >= bytes.next_power_of_two();
        let has_words = align >= bytes.min(4);
        let avoids_lds_fault = is_aligned || bytes <= 4 || !self.has(LdsMisalignedBug) || self.has(CuMode);
        match memory.address_space {
            space::LOCAL | space::REGION => {
                let is_pair = matches!(bytes, 8 | 16) && align >= bytes / 2;
                (bytes <= 8 || self.has(Ds128)) && (is_aligned || is_pair) && avoids_lds_fault
            }
            space::PRIVATE => has_words && (bytes <= 4 || self.has(FlatScratch)),
            space::FLAT => has_words && (bytes <= 4 || self.has(Gfx9)) && avoids_lds_fault,
            space if space::is_global(space) => {
                has_words || (self.has(UnalignedBufferAccess) && self.has(UnalignedAccessMode))
            }
            _ => false,
        }
    }
}
