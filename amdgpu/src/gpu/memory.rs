//! Where a GPU and its operating system put things in memory.

use gmir::{Align, GlobalId, IrModule};

use crate::{Feature, Gpu, Os};

impl Gpu {
    /// The offset of a kernel's first argument from the kernarg pointer.
    pub fn explicit_kernarg_offset(&self) -> u64 {
        if self.os() == Os::Unknown { 36 } else { 0 }
    }

    /// The alignment of a kernel's hidden arguments, counted from its first.
    pub fn hidden_kernarg_align(&self) -> Align {
        Align::of(if self.os() == Os::AmdHsa { 8 } else { 4 })
    }

    /// How many bits the private address of one lane can have.
    pub fn private_address_bits(&self) -> u32 {
        (if self.has(Feature::Gfx12) { 26 } else { 23 }) - self.wave_size().ilog2()
    }

    /// Whether it is the linker that gives a variable its place in LDS.
    pub fn is_placed_by_linker(&self, module: &IrModule, id: GlobalId) -> bool {
        !self.os().knows_lds_layout() && module.globals()[id].linkage.is_empty()
    }
}
