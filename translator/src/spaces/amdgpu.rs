//! The address spaces of amdgcn.

use gmir::{Function, Inst, MemFlags, MemOperand, Opcode, op};
use gmir_amdgpu::space::{self, CONSTANT, GLOBAL, LOCAL, PRIVATE};
use gmir_amdgpu::{Subtarget, intrinsic};

impl super::Machine for Subtarget {
    const FLAT_SPACE: u32 = space::FLAT;

    fn is_part_of_flat(space: u32) -> bool {
        matches!(space, GLOBAL | LOCAL | CONSTANT | PRIVATE)
    }

    fn common_space(first: u32, second: u32) -> Option<u32> {
        (space::is_global(first) && space::is_global(second)).then_some(GLOBAL)
    }

    fn null(space: u32) -> i64 {
        space::null(space)
    }

    /// Only the host writes constant memory, and it has no pointers to LDS or to a stack.
    fn space_of_loaded(from: u32) -> Option<u32> {
        (from == CONSTANT).then_some(GLOBAL)
    }

    fn can_access(space: u32, opcode: Opcode, memory: &MemOperand) -> bool {
        match space {
            CONSTANT => memory.is_simple() && !memory.flags.contains(MemFlags::STORE),
            // Scratch instructions have no atomic operations.
            PRIVATE => !(op::G_ATOMIC_CMPXCHG_WITH_SUCCESS..op::G_FENCE).contains(&opcode),
            _ => true,
        }
    }

    fn is_unshared(space: u32) -> bool {
        space == PRIVATE
    }

    fn cast_input(func: &Function, inst: Inst) -> Option<usize> {
        match func.opcode(inst) {
            op::G_ADDRSPACE_CAST => Some(0),
            op::G_INTRINSIC => (func.intrinsic(inst)? == intrinsic::ADDRSPACECAST_NONNULL).then_some(1),
            _ => None,
        }
    }

    fn tested_space(func: &Function, inst: Inst) -> Option<u32> {
        match func.intrinsic(inst)? {
            intrinsic::IS_SHARED => Some(LOCAL),
            intrinsic::IS_PRIVATE => Some(PRIVATE),
            _ => None,
        }
    }
}
