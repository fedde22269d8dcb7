//! What one instruction does to memory, and where.

use gmir::bits::sign_extend;
use gmir::op::*;
use gmir::{Function, Inst, InstFlags, MemOperand, Opcode, Props, Reg};

use super::{Effect, Memories, MemoryTarget};
use crate::access::address_inputs;

/// An instruction without any of these has nothing to do with memory.
pub const TOUCHES_MEMORY: Props = Props::LOAD.union(Props::STORE).union(Props::SIDE_EFFECTS).union(Props::CALL);

/// How many additions of constants are looked through.
const LONGEST_CHAIN: usize = 8;

/// A load, a store or an atomic operation.
#[derive(Clone, Copy)]
pub struct Access {
    /// Which input the pointer is.
    pub position: usize,
    pub pointer: Reg,
    pub space: u32,
    pub memory: MemOperand,
}

impl Access {
    #[inline]
    pub fn of(func: &Function, inst: Inst) -> Option<Access> {
        let opcode = Some(func.opcode(inst)).filter(|opcode| (G_LOAD..G_FENCE).contains(opcode))?;
        let position = address_inputs(opcode).start;
        let pointer = func.input(inst, position);
        Some(Access { position, pointer, space: func.ty(pointer).address_space()?, memory: *func.memory(inst)? })
    }
}

/// Whether it copies or fills a block, to which its first input points.
pub fn is_transfer(opcode: Opcode) -> bool {
    (G_MEMCPY..=G_BZERO).contains(&opcode)
}

/// The effect of an instruction that [touches memory](TOUCHES_MEMORY) and is no [`Access`].
pub fn effect<T: MemoryTarget>(func: &Function, inst: Inst) -> Effect {
    match func.opcode(inst) {
        G_FENCE => Effect::Synchronizes,
        opcode if is_transfer(opcode) && func.memory_operands(inst).iter().all(MemOperand::is_simple) => {
            let pointers = func.used_regs(inst).filter_map(|reg| func.ty(reg).address_space());
            Effect::Writes(Memories(pointers.fold(0, |all, space| all | T::memories(space).0)))
        }
        _ if func.has(inst, Props::TERMINATOR) && !func.has(inst, Props::CALL) => Effect::Pins,
        LIFETIME_START | LIFETIME_END | FAKE_USE | G_PREFETCH => Effect::Pins,
        opcode if (G_STRICT_FADD..=G_STRICT_FLDEXP).contains(&opcode) => Effect::Pins,
        opcode if (G_DYN_STACKALLOC..=G_UBSANTRAP).contains(&opcode) => Effect::Pins,
        _ => func.intrinsic(inst).map_or(Effect::Anything, T::effect),
    }
}

/// A pointer as another, plus a constant.
#[derive(Clone, Copy)]
pub struct Displaced {
    pub base: Reg,
    pub offset: i64,
    /// The number of additions between the two.
    pub steps: usize,
    /// Those that hold for adding the whole offset at once.
    pub flags: InstFlags,
}

impl Displaced {
    pub const IN_OBJECT: InstFlags = InstFlags::INBOUNDS.union(InstFlags::NUSW);

    pub fn of(func: &Function, pointer: Reg) -> Displaced {
        let (bits, flags) = (func.ty(pointer).bits(), Displaced::IN_OBJECT | InstFlags::NUW);
        let mut displaced = Displaced { base: pointer, offset: 0, steps: 0, flags };
        while displaced.steps < LONGEST_CHAIN
            && let Some(sum) = func.def_with(displaced.base, G_PTR_ADD)
            && let [base, index] = func.input_regs(sum)
            && let Some(step) = func.constant(index).filter(|_| func.ty(index).bits() == bits && bits <= 64)
        {
            let offset = sign_extend(displaced.offset.wrapping_add(step) as u64, bits);
            let mut flags = displaced.flags & func.flags(sum);
            if displaced.offset.checked_add(step) != Some(offset) {
                flags = InstFlags::empty();
            }
            displaced = Displaced { base, offset, steps: displaced.steps + 1, flags };
        }
        displaced
    }
}
