//! From instructions with physical registers to the bytes of a code object.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
