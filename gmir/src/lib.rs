//! Generic machine IR in the style of LLVM's GlobalISel, and all that its passes share.
//!
//! A [`Function`] holds instructions in SSA form. A pass walks it with a [`Sweep`], asks the [`analysis`] module
//! about values, and makes new instructions with a [`Builder`]. The crate knows a target only through [`Target`].

pub mod analysis;
pub mod backend;
pub mod bits;
pub mod builder;
pub mod convergence;
mod error;
pub mod idioms;
pub mod inquiry;
mod ir;
pub mod pass;
mod sweep;
pub mod target;
#[cfg(test)]
mod testing;
pub mod text;
pub mod verify;

pub use builder::Builder;
pub use error::{Error, ErrorKind, Result, describe};
pub use ir::*;
pub use pass::{Pass, PassContext};
pub use sweep::Sweep;
pub use target::{Isa, Target};
