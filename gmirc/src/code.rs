//! Input of either kind as a module, and functions that any thread can read.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use gmir::text::{MirFile, Parser, write_module};
use gmir::{Error, ErrorKind, Function, IrModule, Result};
use gmir_llvm_ir::Input;
use gmir_translator::amdgpu::Translator;
use gmir_translator::{Buffers, Linked};

use crate::Target;
use crate::context::internal_error;
use crate::target::Gpu;

/// The version of code objects, times 100, for a program that names none.
pub(crate) const CODE_OBJECT_VERSION: i64 = 600;

pub(crate) enum Code<'t> {
    Mir(MirFile<'t>, Box<IrModule>),
    Ir(Box<Translator>),
}

/// What a thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Reader {
    parser: Parser,
    buffers: Buffers,
}

pub(crate) fn link(inputs: &[Input<'_>]) -> Result<Linked> {
    contained(|| gmir_translator::amdgpu::link(inputs))
}

impl Code<'_> {
    pub fn of_ir(linked: Linked, target: &Target, version: i64) -> Result<Code<'static>> {
        let Gpu::Amdgcn(gpu) = &target.gpu else {
            return Err(Error::new(ErrorKind::Unsupported, "LLVM IR is not translated for R600"));
        };
        contained(|| Translator::new(linked, gpu, target.triple(), version)).map(|it| Code::Ir(Box::new(it)))
    }

    pub fn module(&self) -> &IrModule {
        match self {
            Code::Mir(_, module) => module,
            Code::Ir(translator) => translator.module(),
        }
    }

    pub fn into_module(self) -> IrModule {
        match self {
            Code::Mir(_, module) => *module,
            Code::Ir(translator) => translator.into_module(),
        }
    }

    /// For each function, about the bytes that it has as generic MIR.
    pub fn sizes(&self) -> Vec<usize> {
        const BYTES_FOR_INSTRUCTION: usize = 120;
        match self {
            Code::Mir(file, _) => (0..file.num_functions()).map(|index| file.function_range(index).len()).collect(),
            Code::Ir(translator) => translator.sizes().map(|size| size * BYTES_FOR_INSTRUCTION).collect(),
        }
    }

    pub fn read(&self, index: usize, reader: &mut Reader, function: &mut Function) -> Result<()> {
        match self {
            Code::Mir(file, module) => reader.parser.parse(file, index, module, function),
            Code::Ir(translator) => contained(|| translator.translate(index, function, &mut reader.buffers)),
        }
    }

    /// Writes the first document of a `.mir` file.
    pub fn write_module(&self, target: &Target, out: &mut dyn fmt::Write) -> fmt::Result {
        match self {
            Code::Mir(file, _) => file.module_text().iter().try_for_each(|piece| out.write_str(piece)),
            Code::Ir(translator) => write_module(target.isa(), translator.module(), &[], out),
        }
    }

    /// Takes the names of the first functions, in their order.
    pub fn check_names<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let (Code::Mir(file, _), mut seen) = (self, std::collections::HashSet::new()) else { return Ok(()) };
        names.enumerate().find(|&(_, name)| !seen.insert(name)).map_or(Ok(()), |(index, name)| {
            let error = Error::new(ErrorKind::Invalid, format!("the function '{name}' is defined twice"));
            Err(error.at_offset(file.function_range(index).start))
        })
    }
}

/// A fault of ours must not take the host down.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(internal_error(&*payload)))
}
