//! Stack frames.
//!
//! A kernel's starts at address 0, and a function's at the stack pointer as it finds that. First come the arguments on
//! the stack, then the objects, then the spills. A function that calls or allocates keeps that start in the frame
//! pointer, and moves the stack pointer past its frame.

mod entry;
mod layout;
mod prologue;
mod resource;
mod saves;
mod spills;
mod survey;
mod switches;

use gmir::{Align, Error, ErrorKind, Function, PhysReg};
use gmir_amdgpu::abi::{FRAME_POINTER, STACK_POINTER};
use gmir_amdgpu::{Feature, Subtarget};
pub use layout::FrameLayout;
pub use prologue::Prologue;

const BUFFER_OFFSETS: std::ops::Range<i64> = 0..4096;
/// What a caller promises of the stack pointer.
const STACK_ALIGN: Align = Align::of(16);

fn no_stack() -> Error {
    Error::new(ErrorKind::Unsupported, "the function needs a stack, and is given no registers for one")
}

fn grows(func: &Function) -> bool {
    func.frame.has_calls || func.frame.is_dynamic
}

/// The register with the start of the frame, unless that is 0.
fn base(func: &Function, target: &Subtarget) -> Option<PhysReg> {
    (!target.abi.convention.is_entry()).then_some(if grows(func) { FRAME_POINTER } else { STACK_POINTER })
}

/// With a buffer, those registers count the bytes of all lanes.
fn pointer_shift(target: &Subtarget) -> u32 {
    if target.has(Feature::FlatScratch) { 0 } else { target.wave_size().ilog2() }
}
