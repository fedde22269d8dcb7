//! Compiles generic machine IR to selected instructions for AMD GPUs, as LLVM's GlobalISel does.
//!
//! A [`Target`] and a [`Pipeline`] are immutable, and all threads can share them. Each thread keeps one [`Context`],
//! whose buffers serve function after function. The library neither prints nor exits, and bad input is an [`Error`].
//!
//! ```
//! use gmirc::{Context, Pipeline, Program, Target};
//!
//! let text = "
//! ---
//! name: add
//! body: |
//!   bb.0:
//!     %0:_(s32) = COPY $vgpr0
//!     %1:_(s32) = COPY $vgpr1
//!     %2:_(s32) = G_ADD %0, %1
//!     $vgpr0 = COPY %2
//! ";
//! let target = Target::new("gfx950")?;
//! let pipeline = Pipeline::standard();
//! let mut context = Context::new();
//!
//! let mut program = Program::parse(text, &target)?;
//! for function in &mut program.functions {
//!     pipeline.run(&target, &program.module, function, &mut context)?;
//! }
//! assert!(program.to_string().contains("V_ADD_U32"));
//! # Ok::<(), gmirc::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod context;
mod pipeline;
mod program;
mod target;

pub use context::{Context, Observer};
pub use gmir::{Error, ErrorKind, Function, IrModule, Result};
pub use pipeline::Pipeline;
pub use program::Program;
pub use target::Target;

/// What it takes to write a pass of your own, for [`Pipeline::insert`].
pub mod pass {
    pub use gmir::pass::{Pass, PassContext, RuleInfo, fired};
    pub use gmir_amdgpu::Subtarget;
}
