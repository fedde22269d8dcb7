//! Makes kernels and functions from typed values, with no text and no knowledge of MIR.
//!
//! Operators on a [`Val`] emit instructions, a [`Var`] holds what changes, and closures are the arms of branches and
//! the bodies of loops. It stands on the [builder for front ends](crate::frontend), which has all other types and
//! operations.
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

mod body;
mod control;
mod memory;
pub(crate) mod provenance;
mod scalar;
mod value;

use std::cell::RefCell;
use std::collections::HashSet;

pub use body::Body;
pub use control::Var;
use gmir::{Error, ErrorKind, Result};
use gmir_amdgpu::Os;
pub use memory::Ptr;
pub use scalar::{Float, Integer, Logical, Numeric, Scalar};
pub use value::{IntoVal, Val};

use self::body::Draft;
pub use crate::frontend::Axis;
use crate::frontend::Builder;
use crate::target::Gpu;
use crate::{Pipeline, Program, Target};

/// Collects the kernels and functions of one [`Program`].
pub struct ProgramBuilder<'a> {
    target: &'a Target,
    draft: RefCell<Draft>,
    names: HashSet<String>,
}

impl<'a> ProgramBuilder<'a> {
    /// Starts an empty program. It can be compiled for this target only.
    pub fn new(target: &'a Target) -> ProgramBuilder<'a> {
        ProgramBuilder { target, draft: RefCell::new(Draft::new(Builder::for_binding(target))), names: HashSet::new() }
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
            body.draft().builder.leave(None);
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
        body::check_name(name, self.names.contains(name))?;
        let function = self.draft.get_mut().begin(name, is_kernel);
        build(Body::new(&self.draft));
        self.draft.get_mut().end(function).map_err(|error| error.in_function(name))?;
        self.names.insert(name.to_owned());
        Ok(())
    }

    /// The program, in generic instructions. A value that is used after the branch that made it is an error here.
    pub fn finish(self) -> Result<Program> {
        let Draft { builder, shared_accesses, .. } = self.draft.into_inner();
        let mut program = builder.finish()?;
        program.functions.iter_mut().for_each(|function| memory::name_arrays(function, &shared_accesses));
        if let Gpu::Amdgcn(_) = self.target.gpu {
            Pipeline::of(["structurizecfg"])?.compile(self.target, &mut program)?;
        }
        Ok(program)
    }
}
