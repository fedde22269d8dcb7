//! Compiles generic machine IR to selected instructions for AMD GPUs, as LLVM's GlobalISel does.
//!
//! A [`Target`] and a [`Pipeline`] are immutable, and all threads can share them. Each thread keeps one [`Context`],
//! whose buffers serve function after function. The library neither prints nor exits, and bad input is an [`Error`].
//!
//! A [`Program`] comes from `.mir` text, as below, or from the typed builder in [`build`]. The module `simulate` runs
//! it without a GPU, and [`ir`] reads the result.
//!
//! ```
//! use gmirc::{Context, Pipeline, Program, Target};
//!
//! let text = "
//! ---
//! name: add
//! body: |
//!   bb.0:
//!     %0:_(s32) = COPY $vgpr0
//!     %1:_(s32) = COPY $vgpr1
//!     %2:_(s32) = G_ADD %0, %1
//!     $vgpr0 = COPY %2
//! ";
//! let target = Target::new("gfx950")?;
//! let pipeline = Pipeline::standard();
//! let mut context = Context::new();
//!
//! let mut program = Program::parse(text, &target)?;
//! for function in &mut program.functions {
//!     pipeline.run(&target, &program.module, function, &mut context)?;
//! }
//! assert!(program.to_string().contains("V_ADD_U32"));
//! # Ok::<(), gmirc::Error>(())
//! ```

#![warn(missing_docs)]

pub mod build;
#[cfg(feature = "simulate")]
pub mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod context;
mod family;
mod handover;
mod pipeline;
mod program;
#[cfg(feature = "simulate")]
pub mod simulate;
mod target;
mod unused;

pub use context::{Context, Observer};
pub use gmir::{Error, ErrorKind, Function, IrModule, Result};
pub use pipeline::Pipeline;
pub use program::Program;
pub use target::Target;

/// The parts of a [`Function`], for reading the result or writing a pass.
///
/// ```
/// # let target = gmirc::Target::new("gfx900")?;
/// # let mut builder = gmirc::build::ProgramBuilder::new(&target);
/// # builder.function("next", |f| f.argument::<u32>("x") + 1)?;
/// # let mut program = builder.finish()?;
/// # gmirc::Pipeline::standard().compile(&target, &mut program)?;
/// use gmirc::ir::{Constraint, Operand};
///
/// let function = &program.functions[0];
/// for block in function.layout() {
///     for inst in function.insts(block) {
///         println!("{}", function.info(inst).name);
///         for operand in function.operands(inst) {
///             if let Operand::Reg(reg, how) = *operand {
///                 let Constraint::Class(class) = function.constraint(reg) else { panic!("not selected") };
///                 let class = function.isa.classes[class.index()].name;
///                 println!("  {reg:?} in {class}: written {}, tied to {:?}", how.is_def(), how.tied_to);
///             }
///         }
///     }
/// }
/// # Ok::<(), gmirc::Error>(())
/// ```
pub mod ir {
    pub use gmir::{
        Align, AtomicOrdering, Bank, Block, Constraint, FloatPredicate, Inst, InstFlags, IntPredicate, Isa, MemFlags,
        MemOperand, Opcode, OpcodeInfo, Operand, PhysReg, Props, Reg, RegClass, RegFlags, RegUse, Stage, SubReg, Ty,
    };
    pub use gmir_amdgpu::{bank, class, intrinsic, op, reg};
}

/// What it takes to write a pass of your own, for [`Pipeline::insert`]. The example `custom_pass` has one.
pub mod pass {
    pub use gmir::pass::{Pass, PassContext, RULE_EVENTS, RuleInfo, fired};
    pub use gmir::{Builder, Sweep};
    pub use gmir_amdgpu::Subtarget;
}
