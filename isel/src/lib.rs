//! Instruction selection by tables of rules.
//!
//! A target writes [`rules!`], indexes them with [`table!`], and implements [`Machine`]. [`Selector`] then walks each
//! function once, from its last instruction to its first. It replaces each instruction by the first rule that
//! matches, and drops what the rules of later instructions have folded in.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
mod machine;
mod matcher;
mod menu;
pub mod rule;
mod selection;
mod selector;
pub mod table;
mod why_not;

pub use machine::{Arg, Machine};
pub use selection::{Selected, Selection};
pub use selector::Selector;
