//! What R600's instructions compute, for the simulator, the checker and the prover.

mod alu;
mod processor;
mod simulator;

use gmir_semantics::float::{Denormals, FloatMode};

pub use simulator::{Side, Simulator};

/// The hardware has no denormals.
const FLOAT_MODE: FloatMode =
    FloatMode { ieee: false, dx10_clamp: true, single: Denormals::FLUSH, other: Denormals::FLUSH, saturates: false };
