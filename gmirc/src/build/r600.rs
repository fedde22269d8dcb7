//! How a kernel for R600 gets its arguments and ids.

use gmir::{Align, Builder, MemFlags, MemOperand, Reg, Ty, op};
use gmir_r600::isa::intrinsic::Query;
use gmir_r600::isa::{ISA, space};

use super::{Axis, Body, Val};

pub(super) fn global_pointer() -> Ty {
    ISA.pointer(space::GLOBAL)
}

/// The word or words at this offset among the arguments.
pub(super) fn load_argument(b: &mut Builder<'_>, offset: u32, ty: Ty) -> Reg {
    let address = b.constant(ISA.pointer(space::PARAMETERS), (space::FIRST_ARGUMENT + offset).into());
    let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
    b.load(op::G_LOAD, ty, address, MemOperand::new(flags, ty, space::PARAMETERS, Align::of(4)))
}

impl<'b> Body<'b> {
    /// `None` unless the kernel is for R600.
    pub(super) fn ask_r600(self, query: Query, axis: Axis) -> Option<Val<'b, u32>> {
        let is_r600 = self.draft().is_r600;
        is_r600.then(|| self.emit(|b| b.intrinsic(query.along(axis as u32), Ty::S32, &[])))
    }
}
