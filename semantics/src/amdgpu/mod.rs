//! What AMDGPU's instructions and intrinsics do.

pub mod ops;
