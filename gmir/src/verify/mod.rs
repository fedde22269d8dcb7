//! The invariants of each stage.

use crate::analysis::Analyses;
use crate::{Error, Function, Result, Target};

/// Checks functions. It holds only buffers, so a thread keeps one.
#[derive(Default)]
pub struct Verifier {}

impl Verifier {
    pub fn verify(&mut self, func: &Function, target: &impl Target, _analyses: &mut Analyses) -> Result<()> {
        func.all_insts().try_for_each(|inst| target.verify(func, inst).map_err(|why| Error::invalid(func, inst, why)))
    }
}
