//! The passes for AMD GPUs.

mod exec;
mod frame;

pub use exec::ExecLowering;
pub use frame::FrameLayout;
