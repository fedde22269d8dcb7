//! Runs programs without a GPU, at any stage from generic instructions to a code object.
//!
//! The simulator models waves, work-groups and memory bit for bit. An access out of bounds, undefined bits that
//! reach memory or a branch, a race in shared memory, and a barrier that only some work-items reach are each an
//! [`Error`] that names the instruction. So is an argument or a result of another type than the function has.
//!
//! ```
//! use gmirc::build::{Axis, ProgramBuilder};
//! use gmirc::simulate::Launch;
//!
//! let target = gmirc::Target::new("gfx1100")?;
//! let mut builder = ProgramBuilder::new(&target);
//! builder.kernel("squares", |k| {
//!     let i = k.global_id(Axis::X);
//!     k.buffer::<u32>("out").store(i, i * i);
//! })?;
//! let program = builder.finish()?;
//!
//! let mut out = [0u32; 4];
//! Launch::new("squares", [4, 1, 1], [2, 1, 1]).buffer(&mut out).run(&target, &program)?;
//! assert_eq!(out, [0, 1, 4, 9]);
//! # Ok::<(), gmirc::Error>(())
//! ```

mod signature;

use gmir::{Error, ErrorKind, Result};
use gmir_amdgpu::object::CodeObject;
use gmir_amdgpu::{Subtarget, reg};
use gmir_semantics::Word;
use gmir_semantics::amdgpu::{Argument, Loaded, Simulator};
use gmir_semantics::machine::{Dispatch, Fault, Options};

use self::signature::Type;
use crate::build::Scalar;
use crate::target::Gpu;
use crate::{Program, Target};

type WriteBack<'a> = Box<dyn FnOnce(&[u8]) + 'a>;

/// One run of a kernel. Give the arguments in the kernel's order.
#[must_use]
pub struct Launch<'a> {
    kernel: &'a str,
    dispatch: Dispatch,
    arguments: Vec<Argument>,
    types: Vec<Type<'static>>,
    /// One for each buffer.
    write_backs: Vec<WriteBack<'a>>,
}

impl<'a> Launch<'a> {
    /// The `grid` and the `group` both count work-items.
    pub fn new(kernel: &'a str, grid: [u32; 3], group: [u32; 3]) -> Launch<'a> {
        Launch {
            kernel,
            dispatch: Dispatch::new(grid, group),
            arguments: Vec::new(),
            types: Vec::new(),
            write_backs: Vec::new(),
        }
    }

    /// Passes a value.
    pub fn argument<T: Scalar>(mut self, value: T) -> Self {
        self.arguments.push(Argument::Value(bytes_of(value).collect()));
        self.types.push(Type::Scalar(T::IR_NAME));
        self
    }

    /// Passes an array in global memory. A run that succeeds leaves its new contents there.
    pub fn buffer<T: Scalar>(mut self, elements: &'a mut [T]) -> Self {
        self.arguments.push(Argument::Buffer(elements.iter().copied().flat_map(bytes_of).collect()));
        self.types.push(Type::Buffer(Some(T::IR_NAME)));
        self.write_backs.push(Box::new(|bytes| {
            for (element, bytes) in elements.iter_mut().zip(bytes.chunks_exact(T::BYTES as usize)) {
                *element = T::from_word(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
            }
        }));
        self
    }

    /// Passes a pointer to so many bytes of shared memory, as OpenCL does for a `local` argument.
    pub fn shared(mut self, bytes: u32) -> Self {
        self.arguments.push(Argument::Local(bytes));
        self.types.push(Type::Shared);
        self
    }

    /// Passes a value of any type, such as a half, a vector or a structure, as it lies in memory.
    pub fn bytes(mut self, value: &[u8]) -> Self {
        self.arguments.push(Argument::Value(value.to_vec()));
        self.types.push(Type::Bytes);
        self
    }

    /// Adds so many bytes to the kernel's own shared memory, as HIP's `sharedMemBytes` does.
    pub fn dynamic_shared(mut self, bytes: u32) -> Self {
        self.dispatch.added_shared_bytes = bytes;
        self
    }

    /// Runs the kernel to its end.
    pub fn run(self, target: &Target, program: &Program) -> Result<()> {
        let Launch { kernel, dispatch, arguments, .. } = &self;
        check_target(target, program)?;
        signature::check_launch(&program.module, kernel, &self.types)?;
        let buffers = match target.gpu {
            Gpu::Amdgcn(_) => simulator(program, &subtargets(target, program)?).launch(kernel, dispatch, arguments),
            Gpu::R600(gpu) => {
                gmir_r600::semantics::Simulator::new(gpu, &program.module, &program.functions, Options::default())
                    .launch(kernel, dispatch, arguments)
            }
        };
        self.write_back(buffers)
    }

    /// Runs the kernel of a loadable code object, from any compiler. Only the sizes of the arguments are checked.
    ///
    /// It is also an error to use a result that has not been waited for, or more registers or memory than the kernel's
    /// descriptor asks for.
    pub fn run_object(self, object: &[u8]) -> Result<()> {
        let buffers = Simulator::of_object(&load(object)?, Options::default()).launch(
            self.kernel,
            &self.dispatch,
            &self.arguments,
        );
        self.write_back(buffers)
    }

    fn write_back(self, buffers: std::result::Result<Vec<Option<Vec<u8>>>, Fault>) -> Result<()> {
        let buffers = buffers.map_err(|fault| fault.error)?.into_iter().flatten();
        self.write_backs.into_iter().zip(buffers).for_each(|(write_back, bytes)| write_back(&bytes));
        Ok(())
    }
}

/// One call of a function under the ordinary calling convention, by one work-item.
///
/// ```
/// # let target = gmirc::Target::new("gfx900")?;
/// # let mut builder = gmirc::build::ProgramBuilder::new(&target);
/// builder.function("half", |f| f.argument::<i64>("x").cast::<f32>() * 0.5)?;
/// let half: f32 = gmirc::simulate::Call::new("half").argument(-3i64).run(&target, &builder.finish()?)?;
/// assert_eq!(half, -1.5);
/// # Ok::<(), gmirc::Error>(())
/// ```
#[must_use]
pub struct Call<'a> {
    function: &'a str,
    words: Vec<u32>,
    types: Vec<Type<'static>>,
}

impl<'a> Call<'a> {
    /// A call with no arguments yet.
    pub fn new(function: &'a str) -> Call<'a> {
        Call { function, words: Vec::new(), types: Vec::new() }
    }

    /// Passes a value.
    pub fn argument<T: Scalar>(mut self, value: T) -> Self {
        self.words.extend((0..T::BITS).step_by(32).map(|shift| (value.into_word() >> shift) as u32));
        self.types.push(Type::Scalar(T::IR_NAME));
        self
    }

    /// Runs the function, and gives its result.
    pub fn run<T: Scalar>(self, target: &Target, program: &Program) -> Result<T> {
        const ARGUMENT_REGISTERS: usize = 31;
        let refuse = |kind, cause: String| Error::new(kind, cause).in_function(self.function);
        check_target(target, program)?;
        signature::check_call(&program.module, self.function, &self.types, T::IR_NAME)?;
        if self.words.len() > ARGUMENT_REGISTERS {
            return Err(refuse(
                ErrorKind::Unsupported,
                format!("the arguments take more than {ARGUMENT_REGISTERS} registers"),
            ));
        }
        let in_register = |(index, &word): (u32, &u32)| (reg::vgpr(index, 1), vec![Word::partial(32, word.into(), 0)]);
        let inputs: Vec<_> = (0..).zip(&self.words).map(in_register).collect();
        let subtargets = subtargets(target, program)?;
        let results = simulator(program, &subtargets).call(self.function, 1, &inputs).map_err(|fault| fault.error)?;
        let (mut bits, mut defined) = (0, 0);
        for (shift, word) in [0, 32].into_iter().zip(results.iter().filter_map(|(_, lanes)| lanes.first())) {
            bits |= word.bits() << shift;
            defined |= u64::from(!word.undefined_bits() as u32) << shift;
        }
        match defined.trailing_ones() >= T::BITS {
            true => Ok(T::from_word(bits)),
            false => Err(refuse(ErrorKind::Invalid, format!("the result does not have {} defined bits", T::BITS))),
        }
    }
}

fn bytes_of<T: Scalar>(value: T) -> impl Iterator<Item = u8> {
    value.into_word().to_le_bytes().into_iter().take(T::BYTES as usize)
}

fn check_target(target: &Target, program: &Program) -> Result<()> {
    program.functions.iter().try_for_each(|function| target.check_owns(&program.module, function))
}

pub(crate) fn load(object: &[u8]) -> Result<Loaded> {
    Loaded::new(&CodeObject::read(object)?)
}

pub(crate) fn subtargets(target: &Target, program: &Program) -> Result<Vec<Subtarget>> {
    program.functions.iter().map(|function| target.subtarget(&program.module, function)).collect()
}

fn simulator<'a>(program: &'a Program, subtargets: &'a [Subtarget]) -> Simulator<'a> {
    Simulator::new(&program.module, program.functions.iter().zip(subtargets), Options::default())
}
