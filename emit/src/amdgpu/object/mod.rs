//! Code objects for the ROCm runtime, as "ELF Code Object" in LLVM's AMDGPUUsage describes them.

mod descriptor;
mod elf;
mod identity;
mod image;
mod metadata;
mod routine;

use gmir::{Error, ErrorKind, IrModule, Result};
use gmir_amdgpu::Gpu;
pub use routine::Routine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For a linker.
    Relocatable,
    /// For the runtime's loader.
    Loadable,
}

/// Writes the routines of a module with its variables. `gpu` serves where there is no routine to say it.
pub fn write(gpu: &Gpu, module: &IrModule, routines: &[Routine], format: Format) -> Result<Vec<u8>> {
    let gpu = routines.first().map_or(gpu, |first| &first.target.gpu);
    let identity = identity::Identity::of(gpu, module)?;
    for routine in routines {
        if identity::Identity::of(&routine.target, module)? != identity {
            return Err(unsupported("the functions of one code object must be for one GPU").in_function(&routine.name));
        }
    }
    let note = metadata::note(&identity, module, routines)?;
    elf::write(&identity, image::Image::of(gpu, module, routines)?, &note, format)
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
