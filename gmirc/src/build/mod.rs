//! Makes kernels and functions from typed values, with no text and no knowledge of MIR.
//!
//! Operators on a [`Val`] emit instructions, a [`Var`] holds what changes, and closures are the arms of branches and
//! the bodies of loops. The builder lowers the arguments, puts the code in SSA form, and marks the branches on which
//! the lanes of a wave can part.
//!
//! ```
//! use gmirc::build::{Axis, ProgramBuilder};
//! use gmirc::{Pipeline, Target};
//!
//! let target = Target::new("gfx950")?;
//! let mut builder = ProgramBuilder::new(&target);
//! builder.kernel("double", |k| {
//!     let (data, count) = (k.buffer::<u32>("data"), k.argument::<u32>("count"));
//!     let i = k.global_id(Axis::X);
//!     k.if_then(i.lt(count), || data.store(i, data.load(i) * 2));
//! })?;
//! let mut program = builder.finish()?;
//! Pipeline::standard().compile(&target, &mut program)?;
//! assert!(program.to_string().contains("GLOBAL_STORE_DWORD"));
//! # Ok::<(), gmirc::Error>(())
//! ```

mod abi;
mod body;
mod control;
mod memory;
pub(crate) mod provenance;
mod r600;
mod scalar;
mod signature;
mod value;

use std::cell::RefCell;
use std::collections::HashSet;

pub use abi::Axis;
pub use body::Body;
pub use control::Var;
use gmir::analysis::Analyses;
use gmir::verify::Verifier;
use gmir::{Error, ErrorKind, IrModule, Result};
use gmir_amdgpu::Os;
use gmir_amdgpu::abi::FunctionInfo;
pub use memory::Ptr;
pub use scalar::{Float, Integer, Logical, Numeric, Scalar};
pub use value::{IntoVal, Val};

use self::body::Draft;
use crate::code::CODE_OBJECT_VERSION;
use crate::target::Gpu;
use crate::{Program, Target};

/// Collects the kernels and functions of one [`Program`].
pub struct ProgramBuilder<'a> {
    target: &'a Target,
    drafts: Vec<Draft>,
    names: HashSet<String>,
}

impl<'a> ProgramBuilder<'a> {
    /// Starts an empty program. It can be compiled for this target only.
    pub fn new(target: &'a Target) -> ProgramBuilder<'a> {
        ProgramBuilder { target, drafts: Vec::new(), names: HashSet::new() }
    }

    /// Adds a kernel under the amdhsa ABI. Its arguments are those that `build` asks for, in that order.
    ///
    /// A kernel for R600 has that family's own ABI, and no branches, loops, shared arrays or atomics.
    pub fn kernel(&mut self, name: &str, build: impl FnOnce(Body<'_>)) -> Result<()> {
        if matches!(self.target.gpu, Gpu::Amdgcn(gpu) if gpu.os() != Os::AmdHsa) {
            return Err(Error::new(ErrorKind::Unsupported, "kernels are built for amdhsa only").in_function(name));
        }
        self.add(name, true, |body| {
            build(body);
            body.end_kernel();
        })
    }

    /// Adds a function under the ordinary calling convention, which returns what `build` does.
    ///
    /// ```
    /// # let target = gmirc::Target::new("gfx900")?;
    /// # let mut builder = gmirc::build::ProgramBuilder::new(&target);
    /// builder.function("average", |f| {
    ///     let (a, b) = (f.argument::<u32>("a"), f.argument::<u32>("b"));
    ///     (a & b) + ((a ^ b) >> 1)
    /// })?;
    /// # Ok::<(), gmirc::Error>(())
    /// ```
    pub fn function<T: Scalar>(&mut self, name: &str, build: impl FnOnce(Body<'_>) -> Val<'_, T>) -> Result<()> {
        if let Gpu::R600(_) = self.target.gpu {
            return Err(Error::new(ErrorKind::Unsupported, "R600 has only kernels").in_function(name));
        }
        self.add(name, false, |body| body.end_function(build(body)))
    }

    fn add(&mut self, name: &str, is_kernel: bool, build: impl FnOnce(Body<'_>)) -> Result<()> {
        abi::check_name(name, self.names.contains(name))?;
        let draft = RefCell::new(Draft::new(self.target, name, is_kernel));
        build(Body::new(&draft));
        let mut draft = draft.into_inner();
        if let Some(error) = draft.error.take() {
            return Err(error.in_function(name));
        }
        self.names.insert(name.to_owned());
        self.drafts.push(draft);
        Ok(())
    }

    /// The program, in generic instructions. A value that is used after the branch that made it is an error here.
    pub fn finish(self) -> Result<Program> {
        let (mut module, built_for) = (IrModule::default(), provenance::abi_of(self.target));
        module.triple = self.target.triple().to_owned();
        module.flags.push(("amdhsa_code_object_version".to_owned(), CODE_OBJECT_VERSION));
        let (mut verifier, mut analyses) = (Verifier::default(), Analyses::default());
        let mut functions = Vec::with_capacity(self.drafts.len());
        for Draft { mut function, signature, constructs, .. } in self.drafts {
            if let Gpu::Amdgcn(gpu) = &self.target.gpu {
                *FunctionInfo::of_mut(&mut function) = signature.lay_out(gpu);
            }
            module.add(signature.into_global(&function.name, self.target, &built_for));
            function.apply_replacements();
            analyses.reset();
            if let Gpu::R600(gpu) = self.target.gpu {
                verifier.verify(&function, &gpu, &mut analyses)?;
            } else {
                let subtarget = self.target.subtarget(&module, &function)?;
                verifier.verify(&function, &subtarget, &mut analyses)?;
                control::mark_divergent(&constructs, &mut function, &subtarget, &mut analyses);
            }
            functions.push(function);
        }
        Ok(Program { module, functions, isa: self.target.isa(), module_text: None })
    }
}
