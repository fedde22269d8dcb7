//! Code objects for the ROCm runtime, as "ELF Code Object" in LLVM's AMDGPUUsage describes them.

mod descriptor;
mod elf;
mod image;
mod kernels;
mod lines;
mod link;
mod listing;
mod metadata;
mod packing;
mod preload;
mod routine;
mod usage;

use gmir::{Error, ErrorKind, IrModule, Result};
use gmir_amdgpu::Gpu;
use gmir_amdgpu::object::{CodeObject, Identity};
pub use kernels::{Argument, Kernel};
use lines::LineTable;
pub use listing::listing;
pub use routine::Routine;
pub use usage::Usage;

/// What a compiled program is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// Text for people, and for LLVM's assembler.
    Assembly,
    /// An object for a linker.
    Relocatable,
    /// A code object for the runtime's loader.
    Loadable,
}

/// The machine code and the data of a program.
pub struct Binary {
    object: CodeObject,
    metadata: Option<Vec<u8>>,
    lines: LineTable,
    usages: Vec<Usage>,
}

impl Binary {
    /// Joins the routines of a module with its variables. `gpu` serves where there is no routine to say it.
    #[doc(hidden)]
    pub fn of(gpu: &Gpu, module: &IrModule, routines: &[Routine]) -> Result<Binary> {
        let gpu = routines.first().map_or(gpu, |first| &first.target.gpu);
        gpu.require_machine_code()?;
        let identity = Identity::of(gpu, module)?;
        for routine in routines {
            let own = Identity::of(&routine.target, module)?;
            let refuse = |message| Err(unsupported(message).in_function(&routine.name));
            if (own.flags(), own.gpu.wave_size()) != (identity.flags(), identity.gpu.wave_size()) {
                return refuse("the functions of one code object must be for one GPU and one size of wave");
            } else if module.function(&routine.name).is_none() {
                return refuse("a code object needs the function's declaration in the IR module");
            }
        }
        let usages = usage::of_all(module, routines)?;
        let (object, metadata, lines) = image::build(identity, module, routines, &usages)?;
        Ok(Binary { object, metadata, lines, usages })
    }

    /// What each function takes, in the order of the program.
    pub fn usages(&self) -> &[Usage] {
        &self.usages
    }

    /// The kernels among them, with their arguments.
    pub fn kernels(&self) -> Vec<Kernel> {
        kernels::of(self.unpacked_metadata().as_ref(), &self.usages)
    }

    fn unpacked_metadata(&self) -> Option<rmpv::Value> {
        self.metadata.as_deref().map(|mut bytes| rmpv::decode::read_value(&mut bytes).expect("it is our own"))
    }

    /// The contents of a file of this type.
    pub fn to_bytes(&self, file_type: FileType) -> Result<Vec<u8>> {
        let (object, metadata) = (self.object.clone(), self.metadata.as_deref());
        match file_type {
            FileType::Assembly => {
                let object = CodeObject { metadata: self.unpacked_metadata(), ..object };
                Ok(listing::annotated(&object, &self.usages, &self.lines).into_bytes())
            }
            FileType::Relocatable => elf::write(object, metadata, &self.lines, false),
            FileType::Loadable => elf::write(link::resolve(object)?, metadata, &self.lines, true),
        }
    }
}

impl std::fmt::Debug for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(&self.usages).finish()
    }
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
