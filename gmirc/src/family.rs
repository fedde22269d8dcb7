//! What a pipeline does differently for each of the two families of GPUs.

use std::any::TypeId;

use gmir::{Function, Opcode, Pass};
use gmir_amdgpu::Subtarget;

use crate::handover;
use crate::pipeline::Step;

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

    /// Adds what llc needs to finish a function that has just been selected.
    fn hand_over(&self, _function: &mut Function) {}
}

impl Family for Subtarget {
    const READER: Opcode = gmir_amdgpu::op::S_NOP;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        Some(&step.amdgcn)
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.amdgcn
    }

    fn hand_over(&self, function: &mut Function) {
        handover::keep_user_sgpr_padding(function, self);
    }
}

impl Family for gmir_r600::Gpu {
    const READER: Opcode = gmir::op::FAKE_USE;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        step.r600.as_ref()
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.r600
    }
}
