//! The wave machine, which runs a function at any stage of the pipeline.
//!
//! A [`Program`] decodes each function once. A run gives each wave its own registers and steps it until it ends or
//! meets a barrier; the waves of a work-group take turns, and the groups run one after the other. The machine meets a
//! target through [`Processor`], and whoever runs it through [`Host`].

mod access;
mod barrier;
mod code;
mod context;
mod control;
mod fault;
mod host;
mod loops;
mod memory;
mod processor;
mod program;
mod races;
mod registers;
mod wave;

pub use access::{Extension, Transfer};
pub use context::{Context, Running};
pub use fault::{Fault, FaultKind};
pub use host::Host;
pub(crate) use loops::loop_depths;
pub use memory::{Access, Address, Memory, Space};
pub use processor::{Flow, FrameStart, Layout, Processor};
pub use program::{Argument, Dispatch, Options, Program, Symbols};
pub use registers::LaneView;
pub use wave::{Wave, lanes};
