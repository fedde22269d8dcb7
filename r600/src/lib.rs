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

use gmir::backend::{Backend, Slot, make};
pub use gpu::Gpu;

/// The lanes of a wave never part ways, so there is no divergence to lower, and one bank needs no legalizing.
pub static BACKEND: Backend<Gpu> = Backend::new(
    &[
        (Slot::PreLegalizerCombiner, make::<_, combine::PreLegalizerCombiner>),
        (Slot::Legalizer, make::<_, legalize::Legalizer>),
        (Slot::PostLegalizerCombiner, make::<_, combine::PostLegalizerCombiner>),
        (Slot::BankSelect, make::<_, banks::BankSelect>),
        (Slot::BankCombiner, make::<_, combine::BankCombiner>),
        (Slot::Selector, make::<_, gmir_isel::Selector<Gpu>>),
    ],
    gmir_legalizer::is_legal,
    gmir::op::FAKE_USE,
);
