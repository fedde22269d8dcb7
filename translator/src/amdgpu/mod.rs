//! The front of the pipeline for AMD GPUs.

mod inputs;
mod lds;
mod libraries;
mod lowering;
mod marks;
mod translator;

pub use translator::{LAYOUT, Translator, link};
