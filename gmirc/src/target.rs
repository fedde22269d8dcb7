//! The GPU that code is compiled for.

use gmir::{Function, IrModule, Isa, Result};
use gmir_amdgpu::{Gpu, Subtarget};

/// A GPU with its options. A function's own `target-cpu` and `target-features` attributes apply on top of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) gpu: Gpu,
}

impl Target {
    /// The GPU with this name, such as `gfx950` or `fiji`, under the amdhsa ABI.
    pub fn new(gpu: &str) -> Result<Target> {
        Ok(Target { gpu: Gpu::new(gpu, "")? })
    }

    /// Every name that [`Target::new`] takes.
    pub fn gpus() -> impl Iterator<Item = &'static str> {
        Gpu::names()
    }

    /// Takes the ABI from a triple such as `amdgcn-amd-amdpal`.
    pub fn with_triple(self, triple: &str) -> Result<Target> {
        Ok(Target { gpu: self.gpu.with_triple(triple)? })
    }

    /// Switches features on and off with a list such as `+wavefrontsize64,-real-true16`.
    pub fn with_features(self, features: &str) -> Result<Target> {
        Ok(Target { gpu: self.gpu.with_attributes(features)? })
    }

    /// The name of the GPU.
    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    pub(crate) fn isa(&self) -> &'static Isa {
        &gmir_amdgpu::ISA
    }

    /// The target as one function sees it.
    pub(crate) fn subtarget(&self, module: &IrModule, function: &Function) -> Result<Subtarget> {
        Subtarget::new(&self.gpu, function, module).map_err(|error| error.in_function(&function.name))
    }
}
