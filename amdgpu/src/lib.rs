//! The AMDGPU target of gmir: GPUs, registers, instructions and the kernel ABI.
