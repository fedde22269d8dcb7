//! Bank selection, which has one bank to choose from.

use gmir::pass::RuleInfo;
use gmir::{Constraint, Function, Pass, PassContext, Result};

use crate::Gpu;
use crate::isa::GPR;

/// The pass `amdgpu-regbankselect`.
#[derive(Default)]
pub struct BankSelect;

impl Pass<Gpu> for BankSelect {
    fn run(&mut self, func: &mut Function, _: &mut PassContext<'_, Gpu>) -> Result<()> {
        for register in func.regs.iter_mut().filter(|register| register.constraint == Constraint::None) {
            if !register.ty.is_none() {
                register.constraint = Constraint::Bank(GPR);
            }
        }
        func.stage.banks_selected = true;
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}
