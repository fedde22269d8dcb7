//! R600, AMD's VLIW GPUs of the Evergreen and Cayman families, for straight-line code.
//!
//! This crate uses only what the engines make public, so it is also the pattern for a target of your own:
//! `docs/adding-a-target.md` goes through it in order.

mod banks;
mod combine;
mod gpu;
pub mod isa;
mod legalize;
mod select;
#[cfg(feature = "semantics")]
pub mod semantics;

pub use banks::BankSelect;
pub use combine::{BankCombiner, PostLegalizerCombiner, PreLegalizerCombiner};
pub use gpu::Gpu;
pub use legalize::Legalizer;

/// The pass `instruction-select`.
pub type Selector = gmir_isel::Selector<Gpu>;
