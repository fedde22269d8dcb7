//! Compiles generic machine IR to selected instructions for AMD GPUs, as LLVM's GlobalISel does, and on to code objects.
//!
//! This program builds a kernel, compiles it, runs it on the simulator, and prints it as `llc` takes it:
//!
//! ```
//! use gmirc::build::{Axis, ProgramBuilder};
//! use gmirc::simulate::Launch;
//! use gmirc::{Pipeline, Target};
//!
//! fn main() -> gmirc::Result<()> {
//!     let target = Target::new("gfx950")?;
//!     let mut builder = ProgramBuilder::new(&target);
//!     builder.kernel("squares", |k| {
//!         let i = k.global_id(Axis::X);
//!         k.buffer::<u32>("out").store(i, i * i);
//!     })?;
//!     let mut program = builder.finish()?;
//!     Pipeline::standard().compile(&target, &mut program)?;
//!
//!     let mut out = [0u32; 4];
//!     Launch::new("squares", [4, 1, 1], [4, 1, 1]).buffer(&mut out).run(&target, &program)?;
//!     assert_eq!(out, [0, 1, 4, 9]);
//!     print!("{program}");
//!     Ok(())
//! }
//! ```
//!
//! A [`Program`] comes from the typed builder in [`build`], or from `.mir` text. A [`Pipeline`] compiles it for a
//! [`Target`], with any passes of your own from [`pass`], and [`ir`] reads the result. [`Program::to_binary`] gives machine code. With the feature `simulate`,
//! the modules `simulate` and `check` test it without a GPU.
//!
//! All threads can share a target and a pipeline. Each keeps one [`Context`], whose buffers serve function after
//! function. The library neither prints nor exits, and bad input is an [`Error`].
//!
//! # Tracing
//!
//! | Target | Level | What | Fields |
//! |---|---|---|---|
//! | `gmir::pass` | debug | a span around each pass | `name`, `function` |
//! | `gmir::rule` | trace | an event for each rule that fires | `rule` |
//! | `gmir::print` | info | an event for each function that a printing pass sees | `text` |

#![warn(missing_docs)]
#![allow(clippy::needless_doctest_main, reason = "the first example is a whole program, to be copied")]

mod amdgcn;
pub mod build;
#[cfg(feature = "simulate")]
pub mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod code;
mod context;
pub mod ir;
mod optional;
pub mod pass;
mod pipeline;
mod program;
#[cfg(feature = "simulate")]
pub mod simulate;
mod target;
mod unused;

pub use context::Context;
#[doc(hidden)]
pub use context::Observer;
pub use gmir::{Error, ErrorKind, Result};
pub use gmir_emit::amdgpu::object::{Binary, FileType, Usage};
pub use pipeline::Pipeline;
pub use program::{FunctionMut, Program};
pub use target::Target;
