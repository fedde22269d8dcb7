//! The legalizer: it rewrites generic instructions until a target has a form for each of them.
//!
//! A target implements [`Machine`], chiefly by giving a [`Table`] of [rules](rule). The [`Engine`] applies them. The
//! actions that only change types serve any target, and so do the lowerings in [`lower`].

mod action;
#[cfg(feature = "amdgpu")]
pub mod amdgpu;
mod context;
mod engine;
mod loops;
pub mod lower;
mod pieces;
pub mod rule;
mod table;
mod why_not;

pub use context::{Cx, Lowered, Outcome, value, values};
pub use engine::{Engine, Machine};
pub use pieces::WORD;
pub use table::{Table, is_legal};
