//! What machine IR computes.
//!
//! The meaning of an opcode is written once, over a [`Value`] domain and as seen by one [`Lane`]. Over numbers
//! ([`Word`]) it drives the simulator and with it the checker; over the terms of a solver it drives the prover.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
pub mod check;
pub mod float;
pub mod generic;
mod interface;
mod lane;
pub mod machine;
mod number;
pub mod prove;
mod value;

pub use lane::Lane;
pub use number::{Number, Wide, Word};
pub use value::Value;
