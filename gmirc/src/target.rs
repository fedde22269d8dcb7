//! The GPU that code is compiled for.

use gmir::{Error, ErrorKind, Function, IrModule, Isa, Result};
use gmir_amdgpu::{Os, Subtarget};
use gmir_emit::amdgpu::object::{Binary, Routine};

use crate::Context;
use crate::build::provenance;

/// A GPU with its options. A function's own `target-cpu` and `target-features` attributes apply on top of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) gpu: Gpu,
    /// Those that were asked for and have an effect, as an attribute of the IR lists them.
    pub(crate) features: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gpu {
    Amdgcn(gmir_amdgpu::Gpu),
    R600(gmir_r600::Gpu),
}

impl Target {
    /// The GPU with this name, such as `gfx950` or `fiji`, under the amdhsa ABI. `cypress` and `cayman` are of the
    /// older family R600, for which only straight-line code is supported.
    pub fn new(gpu: &str) -> Result<Target> {
        let gpu = match gmir_r600::Gpu::find(gpu) {
            Some(gpu) => Gpu::R600(gpu),
            None => Gpu::Amdgcn(gmir_amdgpu::Gpu::new(gpu, "")?),
        };
        Ok(Target { gpu, features: String::new() })
    }

    /// Every GPU that [`Target::new`] takes.
    pub fn gpus() -> impl Iterator<Item = &'static str> {
        gmir_amdgpu::Gpu::names().chain(gmir_r600::Gpu::ALL.map(gmir_r600::Gpu::name))
    }

    /// Takes the ABI from a triple such as `amdgcn-amd-amdpal`.
    pub fn with_triple(self, triple: &str) -> Result<Target> {
        match (self.gpu, is_r600_triple(triple)) {
            (Gpu::Amdgcn(gpu), false) => Ok(Target { gpu: Gpu::Amdgcn(gpu.with_triple(triple)?), ..self }),
            (Gpu::R600(_), true) => Ok(self),
            _ => Err(Error::new(ErrorKind::Invalid, format!("{} is no GPU of the triple '{triple}'", self.name()))),
        }
    }

    /// Switches features on and off with a list such as `+wavefrontsize64,-real-true16`. LLVM has many that play no
    /// part before register allocation, so a name that is not known has no effect. None has an effect on R600.
    pub fn with_features(self, features: &str) -> Result<Target> {
        let Gpu::Amdgcn(gpu) = self.gpu else { return Ok(self) };
        let is_known = |item: &&str| gmir_amdgpu::Gpu::unknown_attributes(item).next().is_none();
        let asked = features.split(',').map(str::trim).filter(is_known);
        let items = self.features.split(',').chain(asked).filter(|item| !item.is_empty());
        let signed = items.map(|item| if item.starts_with(['+', '-']) { item.to_owned() } else { format!("+{item}") });
        let gpu = Gpu::Amdgcn(gpu.with_attributes(features)?);
        Ok(Target { gpu, features: signed.collect::<Vec<_>>().join(",") })
    }

    /// The name of the GPU.
    pub fn name(&self) -> &str {
        match &self.gpu {
            Gpu::Amdgcn(gpu) => gpu.name(),
            Gpu::R600(gpu) => gpu.name(),
        }
    }

    /// The number of lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        match self.gpu {
            Gpu::Amdgcn(gpu) => gpu.wave_size(),
            Gpu::R600(_) => gmir_r600::Gpu::WAVE_SIZE,
        }
    }

    pub(crate) fn triple(&self) -> &'static str {
        let Gpu::Amdgcn(gpu) = self.gpu else { return "r600" };
        match gpu.os() {
            Os::AmdHsa => "amdgcn-amd-amdhsa",
            Os::AmdPal => "amdgcn-amd-amdpal",
            Os::Mesa3d => "amdgcn-mesa-mesa3d",
            _ => "amdgcn--",
        }
    }

    /// Refuses IR that a front end has made for another architecture.
    pub(crate) fn check_takes(&self, triple: &str) -> Result<()> {
        match triple.starts_with("amdgcn") || triple.starts_with("amdgpu") {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Invalid, format!("{} is no GPU of the triple '{triple}'", self.name()))),
        }
    }

    pub(crate) fn isa(&self) -> &'static Isa {
        match self.gpu {
            Gpu::Amdgcn(_) => &gmir_amdgpu::ISA,
            Gpu::R600(_) => &gmir_r600::isa::ISA,
        }
    }

    /// Refuses a function that was read for another family, or built for another ABI.
    pub(crate) fn check_owns(&self, module: &IrModule, function: &Function) -> Result<()> {
        self.check_family(function)?;
        provenance::check_target(self, module, function)
    }

    /// Opcodes and registers are numbers, which mean something else to the other family.
    fn check_family(&self, function: &Function) -> Result<()> {
        if std::ptr::eq(function.isa, self.isa()) {
            return Ok(());
        }
        let message = format!("the code is for the family {}, and {} is not of it", function.isa.name, self.name());
        Err(Error::new(ErrorKind::Invalid, message).in_function(&function.name))
    }

    pub(crate) fn assemble(&self, module: &IrModule, function: &Function, context: &mut Context) -> Result<Routine> {
        Routine::assemble(&self.subtarget(module, function)?, module, function, &mut context.encoder)
            .map_err(|error| error.in_function(&function.name))
    }

    pub(crate) fn join(&self, module: &IrModule, routines: &[Routine]) -> Result<Binary> {
        match &self.gpu {
            Gpu::Amdgcn(gpu) => Binary::of(gpu, module, routines),
            Gpu::R600(_) => Err(Error::new(ErrorKind::Unsupported, "there are no code objects for R600")),
        }
    }

    /// The target as one function sees it, for what only the family amdgcn has.
    pub(crate) fn subtarget(&self, module: &IrModule, function: &Function) -> Result<Subtarget> {
        let Gpu::Amdgcn(gpu) = &self.gpu else {
            return Err(Error::new(ErrorKind::Unsupported, "this is not supported for R600"));
        };
        self.check_family(function)?;
        Subtarget::new(gpu, function, module).map_err(|error| error.in_function(&function.name))
    }
}

pub(crate) fn is_r600_triple(triple: &str) -> bool {
    triple.split('-').next() == Some("r600")
}
