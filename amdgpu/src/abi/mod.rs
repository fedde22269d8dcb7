//! How a function is called, and what it finds in its registers.
//!
//! A function carries a [`FunctionInfo`]. The reader fills it from `machineFunctionInfo`. Whoever makes a function lays
//! it out with [`Abi::of_kernel`] or [`Abi::of_function`].

mod convention;
mod info;
mod inputs;
mod layout;
mod mode;
mod preloaded;
pub mod preserved;
mod text;

pub use convention::CallingConvention;
pub use info::{Abi, FunctionInfo, SharedMemory, Stated};
pub use inputs::Inputs;
pub use layout::{ARCHITECTED_GROUP_IDS, Segment, VectorWords, WAVE_ID};
pub use mode::{Denormals, FloatMode};
pub use preloaded::{Argument, Location, Preloaded};
pub use text::ModeSwitch;
pub(crate) use text::read_info;

/// The registers with the address that a function returns to.
pub const RETURN_ADDRESS: gmir::PhysReg = crate::reg::sgpr(30, 2);

pub const STACK_POINTER: gmir::PhysReg = crate::reg::sgpr(32, 1);
pub const FRAME_POINTER: gmir::PhysReg = crate::reg::sgpr(33, 1);
/// Where there is one, the buffer resource for the stack.
pub const SCRATCH_RESOURCE: gmir::PhysReg = crate::reg::sgpr(0, 4);

/// The attribute of a kernel that has the queue among its hidden arguments, but not in registers.
pub const LISTS_QUEUE: &str = "gmir-lists-queue-ptr";

/// Offsets from the implicit-argument pointer, in code object version 5 and later.
pub mod implicit_argument {
    /// The number of whole groups along each axis, in 32 bits each.
    pub const GROUP_COUNTS: i64 = 0;
    /// The size of a group along each axis, in 16 bits each.
    pub const GROUP_SIZES: i64 = 12;
    pub const PRIVATE_BASE: i64 = 192;
    pub const SHARED_BASE: i64 = 196;
    pub const QUEUE_PTR: i64 = 200;
}
