//! Loads and stores.

use gmir::*;
use gmir_amdgpu::{intrinsic, space};

use super::Cx;
use crate::function::{Val, unsupported};

impl Cx<'_, '_> {
    pub(super) fn load_from(&mut self, pointer: Val, memory: MemOperand) -> Result<Reg> {
        let mut memory = checked(memory)?;
        let Some(pointer) = pointer.reg() else { return Ok(self.buffer_load(pointer, memory)) };
        if space::is_constant(memory.address_space) && memory.is_simple() {
            if let Some((base, align, offset)) = self.place_in_segment(pointer) {
                return Ok(self.load_constant(base, align, offset, memory.ty));
            }
            memory.flags |= MemFlags::INVARIANT;
        }
        Ok(self.load(op::G_LOAD, memory.ty, pointer, memory))
    }

    pub(super) fn store_to(&mut self, value: Reg, pointer: Val, memory: MemOperand) -> Result<()> {
        let memory = checked(memory)?;
        match pointer.reg() {
            Some(pointer) => _ = self.store(value, pointer, memory),
            None => self.buffer_store(value, pointer, memory),
        }
        Ok(())
    }

    /// Where a pointer lies in the hidden arguments or the dispatch packet: their address and alignment, and the offset.
    fn place_in_segment(&self, pointer: Reg) -> Option<(Reg, Align, u64)> {
        let (base, offset) = match self.func.def_with(pointer, op::G_PTR_ADD) {
            Some(add) => (self.func.input(add, 0), self.func.unsigned_constant(self.func.input(add, 1))?),
            None => (pointer, 0),
        };
        let (align, size) = match self.func.intrinsic(self.func.def(base)?)? {
            intrinsic::IMPLICITARG_PTR => (self.target.gpu.hidden_kernarg_align(), 256),
            intrinsic::DISPATCH_PTR => (Align::of(4), 64),
            _ => return None,
        };
        (offset < size && self.ty(base) == space::P4).then_some((base, align, offset))
    }
}

/// No other lane sees private memory, and the GPU has no atomic access that is split.
pub(super) fn checked(memory: MemOperand) -> Result<MemOperand> {
    match memory.address_space {
        _ if !memory.is_atomic() => Ok(memory),
        space::PRIVATE => Ok(MemOperand::new(memory.flags, memory.ty, space::PRIVATE, memory.base_align)),
        _ if memory.ty.bits() > 64 => Err(unsupported("an atomic access has at most 64 bits")),
        _ if memory.align().bytes() < memory.ty.bytes().into() => {
            Err(unsupported("an atomic access must be aligned to its size"))
        }
        _ => Ok(memory),
    }
}
