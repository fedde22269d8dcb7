//! The passes that bring selected code to the register allocator, and give it a frame afterwards.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
