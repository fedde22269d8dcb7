//! The passes for AMD GPUs.

mod exec;

pub use exec::ExecLowering;
