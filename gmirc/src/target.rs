//! The GPU that code is compiled for.

use gmir::{Function, IrModule, Isa, Result};
use gmir_amdgpu::{Gpu, Os, Subtarget};

/// A GPU with its options. A function's own `target-cpu` and `target-features` attributes apply on top of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) gpu: Gpu,
    /// Those that were asked for and have an effect, as an attribute of the IR lists them.
    pub(crate) features: String,
    /// For floats of 32 bits and for the others, where a function does not say.
    pub(crate) flushes_denormals: [bool; 2],
}

impl Target {
    /// The GPU with this name, such as `gfx950` or `fiji`, under the amdhsa ABI.
    pub fn new(gpu: &str) -> Result<Target> {
        Ok(Target { gpu: Gpu::new(gpu, "")?, features: String::new(), flushes_denormals: [false; 2] })
    }

    /// Every name that [`Target::new`] takes.
    pub fn gpus() -> impl Iterator<Item = &'static str> {
        Gpu::names()
    }

    /// Takes the ABI from a triple such as `amdgcn-amd-amdpal`.
    pub fn with_triple(self, triple: &str) -> Result<Target> {
        Ok(Target { gpu: self.gpu.with_triple(triple)?, ..self })
    }

    /// Switches features on and off with a list such as `+wavefrontsize64,-real-true16`.
    pub fn with_features(self, features: &str) -> Result<Target> {
        let asked = features.split(',').map(str::trim).filter(|item| Gpu::unknown_attributes(item).next().is_none());
        let items = self.features.split(',').chain(asked).filter(|item| !item.is_empty());
        let signed = items.map(|item| if item.starts_with(['+', '-']) { item.to_owned() } else { format!("+{item}") });
        Ok(Target { gpu: self.gpu.with_attributes(features)?, features: signed.collect::<Vec<_>>().join(","), ..self })
    }

    /// The name of the GPU.
    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    /// The number of lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        self.gpu.wave_size()
    }

    pub(crate) fn triple(&self) -> &'static str {
        match self.gpu.os() {
            Os::AmdHsa => "amdgcn-amd-amdhsa",
            Os::AmdPal => "amdgcn-amd-amdpal",
            Os::Mesa3d => "amdgcn-mesa-mesa3d",
            _ => "amdgcn--",
        }
    }

    pub(crate) fn isa(&self) -> &'static Isa {
        &gmir_amdgpu::ISA
    }

    /// The target as one function sees it.
    pub(crate) fn subtarget(&self, module: &IrModule, function: &Function) -> Result<Subtarget> {
        let mut subtarget =
            Subtarget::new(&self.gpu, function, module).map_err(|error| error.in_function(&function.name))?;
        let modes = [&mut subtarget.mode.f32_denormals, &mut subtarget.mode.f64_f16_denormals];
        let attributes = [["denormal-fp-math", "denormal-fp-math-f32"].as_slice(), &["denormal-fp-math"]];
        for ((mode, attributes), _) in
            modes.into_iter().zip(attributes).zip(self.flushes_denormals).filter(|&(_, flushes)| flushes)
        {
            let has_attribute =
                |key: &&str| module.function(&function.name).is_some_and(|source| source.attribute(key).is_some());
            if function.header.field(&["machineFunctionInfo", "mode"]).is_none()
                && !attributes.iter().any(has_attribute)
            {
                (mode.input, mode.output) = (false, false);
            }
        }
        Ok(subtarget)
    }
}
