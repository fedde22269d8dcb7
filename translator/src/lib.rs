//! From LLVM IR to the generic MIR that the combiner and the legalizer take.

mod access;
pub mod memory;
pub mod promote;
pub mod spaces;
pub mod structurize;

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
pub mod function;
pub mod unit;

pub use function::Buffers;
pub use unit::Linked;
