//! All that the machine knows of a target.

use gmir::{Block, Function, GlobalId, Inst, IrModule, PhysReg, Reg};
use hashbrown::HashSet;
use index_vec::IndexVec;

use super::{Address, Context, Fault, Space, Symbols};
use crate::float::FloatMode;

/// How a register holds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One value for each lane. A write leaves the inactive lanes alone.
    PerLane,
    /// One value for the wave. What is written from lanes that disagree is undefined.
    Uniform,
    /// One bit for each lane. A generic instruction sees its lane's bit, and a machine instruction all of them.
    Mask,
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(Block),
    /// These active lanes jump, and the others go on. The machine brings them together again.
    Branch(u64, Block),
    /// To the function at this address.
    Call(u64),
    TailCall(u64),
    /// The active lanes leave the function.
    Return,
    /// They leave all functions.
    End,
    /// Waits for the other waves of the work-group.
    Barrier,
}

/// Where a frame begins whose objects have become offsets.
#[derive(Clone, Copy)]
pub enum FrameStart {
    Zero,
    StackPointer,
}

/// A target as one function sees it.
pub trait Processor {
    /// One of the target's instructions, with all that does not depend on values worked out.
    type Op;

    /// At most 64.
    fn wave_size(&self) -> u32;

    /// The layout of a physical register, and its offset in bits among all of that layout. The first 64 uniform bits
    /// are the mask of active lanes.
    fn locate(reg: PhysReg) -> (Layout, u32);

    fn layouts(&self, func: &Function) -> IndexVec<Reg, Layout>;

    fn float_mode(&self) -> FloatMode;

    /// The register that holds the top of the stack, and by how many bits the address in it is shifted left.
    fn stack_pointer(&self) -> Option<(PhysReg, u32)> {
        None
    }

    fn frame_start(&self) -> Option<FrameStart> {
        None
    }

    /// Whether it runs machine code, which no longer says which accesses are atomic. Then the waves of a group take short
    /// turns, where otherwise each runs to the next barrier and races are reported.
    fn is_bare_metal(&self) -> bool {
        false
    }

    /// The memory that a variable of this address space lives in.
    fn home_of(address_space: u32) -> Space;

    /// Where the function's variables in shared memory start, if they have no fixed address. `None` if it cannot
    /// have such variables, and traps where it names one.
    fn first_free_shared(&self) -> Option<u64> {
        Some(0)
    }

    /// Whether it is the linker that places this variable in shared memory, after those of the compiler.
    fn is_linked(&self, _module: &IrModule, _id: GlobalId) -> bool {
        false
    }

    /// What a pointer points to. `None` if the machine has no such memory.
    fn resolve(&self, address_space: u32, pointer: u64) -> Option<Address>;

    /// The pointer of one address space that stands for one of another.
    fn cast(&self, _from: u32, _to: u32, pointer: u64) -> u64 {
        pointer
    }

    /// The value of an operand that names a global.
    fn global_operand(&self, symbols: &Symbols<'_>, id: GlobalId, offset: i64, _target_flags: u8) -> u64 {
        symbols.address(id).wrapping_add_signed(offset)
    }

    /// It is asked about every instruction but phis. `None` leaves one to its generic meaning.
    fn decode(&self, func: &Function, inst: Inst) -> Option<Self::Op>;

    /// What the instruction does on entry to its block, before the others run.
    fn decode_prologue(&self, _func: &Function, _inst: Inst) -> Option<Self::Op> {
        None
    }

    /// Whether the instruction is a fence, with its ordering as the first operand.
    fn is_fence(func: &Function, inst: Inst) -> bool {
        func.opcode(inst) == gmir::op::G_FENCE
    }

    /// The instructions that run in all lanes of the wave, active or not.
    fn whole_wave_insts(&self, _func: &Function) -> HashSet<Inst> {
        HashSet::new()
    }

    /// Whether it may touch the registers of lanes that were never started.
    fn reaches_idle_lanes(_op: &Self::Op) -> bool {
        false
    }

    fn execute(&self, op: &Self::Op, context: &mut Context<'_>) -> Result<Flow, Fault>;
}
