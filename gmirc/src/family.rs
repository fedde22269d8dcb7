//! What a pipeline does differently for each of the two families of GPUs.

use std::any::TypeId;

use gmir::analysis::Analyses;
use gmir::{Error, Function, Inst, Opcode, Pass, Result};
use gmir_amdgpu::{Subtarget, bank, op};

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

    /// Looks at hand-written code that has got its banks and is to be selected.
    fn admit(&self, _function: &Function) -> Result<()> {
        Ok(())
    }

    /// Adds what llc needs to finish a function that has just been selected.
    fn hand_over(&self, _function: &mut Function) {}
}

impl Family for Subtarget {
    const READER: Opcode = op::S_NOP;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        step.amdgcn.as_ref()
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.amdgcn
    }

    /// A plain branch takes the whole wave one way, so it would be wrong where the lanes differ.
    fn admit(&self, function: &Function) -> Result<()> {
        const ADVICE: &str = "the lanes of a wave can differ on this branch, so it needs llvm.amdgcn.if or its like";
        let is_on_mask = |&branch: &Inst| {
            function.opcode(branch) == op::G_BRCOND && function.bank(function.input(branch, 0)) != Some(bank::SGPR)
        };
        let mut on_masks =
            function.layout().flat_map(|block| function.terminators(block)).filter(is_on_mask).peekable();
        if on_masks.peek().is_none() {
            return Ok(());
        }
        // A uniform condition is a mask too if it also feeds an llvm.amdgcn.if.
        let mut analyses = Analyses::default();
        let uniformity = analyses.uniformity(function, self).uniformity;
        let divergent = on_masks.find(|&branch| uniformity.is_divergent(function.input(branch, 0)));
        divergent.map_or(Ok(()), |branch| Err(Error::unsupported(function, branch, ADVICE)))
    }

    fn hand_over(&self, function: &mut Function) {
        handover::name_stack_registers(function, self);
        handover::keep_user_sgpr_padding(function, self);
    }
}

impl Family for gmir_r600::Gpu {
    const READER: Opcode = op::FAKE_USE;

    fn maker(step: &Step) -> Option<&Maker<Self>> {
        step.r600.as_ref()
    }

    fn made(passes: &mut Passes) -> &mut Vec<(TypeId, BoxedPass<Self>)> {
        &mut passes.r600
    }
}
