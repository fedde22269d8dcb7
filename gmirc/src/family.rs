//! What a pipeline does differently for each of the two families of GPUs.

use std::any::TypeId;

use gmir::{Function, IrModule, Opcode, Pass, PhysReg, Result};
use gmir_amdgpu::{Subtarget, op, reg};

use crate::branches::{self, Suspects};
use crate::handover;
use crate::pipeline::{Step, Work};

pub(crate) type BoxedPass<T> = Box<dyn Pass<T> + Send>;

/// Makes a pass, and tells a context which of its passes that is.
pub(crate) struct Maker<T> {
    pub id: TypeId,
    pub create: fn() -> BoxedPass<T>,
}

impl<T> Maker<T> {
    pub fn of<P: Pass<T> + Default + Send + 'static>() -> Maker<T> {
        Maker { id: TypeId::of::<P>(), create: || Box::new(P::default()) }
    }
}

impl<T> Clone for Maker<T> {
    fn clone(&self) -> Self {
        Maker { ..*self }
    }
}

/// The passes that a context has made, with their buffers.
#[derive(Default)]
pub(crate) struct Passes {
    amdgcn: Vec<(TypeId, BoxedPass<Subtarget>)>,
    r600: Vec<(TypeId, BoxedPass<gmir_r600::Gpu>)>,
}

pub(crate) trait Family: gmir::Target + Sized + 'static {
    /// An instruction that only reads its implicit operands, after an immediate.
    const READER: Opcode;

    /// `None` where the family needs no such pass.
    fn maker(step: &Step) -> Option<&Maker<Self>>;

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)>;

    /// Refuses a branch that would be selected as if all lanes agreed, where they may not.
    fn check_branches(&self, _module: &IrModule, _function: &Function, _suspects: Suspects) -> Result<()> {
        Ok(())
    }

    /// A bit for each of the condition flags that lie in this register.
    fn condition_flags(_reg: PhysReg) -> u8 {
        0
    }

    /// Adds what llc needs to finish a function that passes have worked on.
    fn hand_over(&self, _function: &mut Function) {}
}

impl Family for Subtarget {
    const READER: Opcode = op::S_NOP;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        if let Work::Standard { amdgcn, .. } = &step.work { Some(amdgcn) } else { None }
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.amdgcn
    }

    fn check_branches(&self, module: &IrModule, function: &Function, suspects: Suspects) -> Result<()> {
        branches::check(self, module, function, suspects)
    }

    fn condition_flags(reg: PhysReg) -> u8 {
        match reg {
            reg::SCC => 0b001,
            reg::VCC_LO => 0b010,
            reg::VCC_HI => 0b100,
            reg::VCC => 0b110,
            _ => 0,
        }
    }

    fn hand_over(&self, function: &mut Function) {
        if function.stage.selected {
            handover::name_stack_registers(function, self);
        }
        handover::state_float_mode(function, self);
        handover::keep_user_sgpr_padding(function, self);
    }
}

impl Family for gmir_r600::Gpu {
    const READER: Opcode = op::FAKE_USE;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        if let Work::Standard { r600, .. } = &step.work { r600.as_ref() } else { None }
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.r600
    }
}
