//! Lowerings that name only generic opcodes, for any target's table.

mod booleans;
mod indexing;
mod moves;
mod multiply;
mod widths;

pub use booleans::*;
pub use indexing::*;
pub use moves::*;
pub use multiply::*;
pub use widths::*;
