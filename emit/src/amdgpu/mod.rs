//! The last passes for AMD GPUs, in their order, and the writer of code objects.

#![allow(non_upper_case_globals)]

mod branches;
mod counters;
mod expand;
mod hazards;
mod memory_model;
pub mod object;
mod shorten;
mod view;
mod waits;

pub use branches::BranchReach;
pub use expand::Expansion;
use gmir::{Error, ErrorKind, Function, Result};
use gmir_amdgpu::{Feature, Gpu};
pub use hazards::Hazards;
pub use memory_model::MemoryModel;
pub use shorten::Shortening;
pub use waits::Waits;

/// What every pass here relies on. The GPUs that it refuses have hazards for which the table has no rows.
fn require_allocated(gpu: &Gpu, func: &Function) -> Result<()> {
    use Feature::*;
    if func.regs.indices().any(|reg| func.def(reg).is_some()) {
        return Err(Error::new(ErrorKind::Invalid, "the function still has virtual registers"));
    }
    let unknown = match () {
        () if gpu.has(Gfx11) && gpu.has(Wave64) => " in wave64",
        () if gpu.has(Gfx10) && !gpu.has(Gfx10_3) || gpu.has(Mai) && !gpu.has(Gfx940) || gpu.has(SaluFloat) => "",
        () => return Ok(()),
    };
    Err(Error::new(ErrorKind::Unsupported, format!("machine code cannot yet be made for {}{unknown}", gpu.name())))
}
