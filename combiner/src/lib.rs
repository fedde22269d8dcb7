//! The combiners of gmir: one engine, run before the legalizer, after it, and after RegBankLegalize.
//!
//! A [`Rule`] looks at one instruction through a [`Combine`] and offers a cheaper way to its value. The [`Engine`]
//! makes one sweep, in which it also visits what the rules build, so rules stay small and feed each other.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
mod batch;
mod combine;
mod common_values;
mod demanded;
mod engine;
mod passes;
mod rules;
mod table;
mod why_not;

pub use batch::{Batch, BatchRule};
pub use combine::{Combine, CombineTarget};
pub use engine::Engine;
pub use table::{Clues, Phases, Rule, Table};
