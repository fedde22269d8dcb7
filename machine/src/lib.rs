//! The passes that work on selected code while it is still in SSA form.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
