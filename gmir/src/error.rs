//! Why a function could not be compiled.

use std::fmt;

use crate::{Constraint, Function, Inst, Operand};

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a host can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks a rule of the text form or of the IR.
    Invalid,
    /// The input is valid, but there is no rule for it. Another back end may take it.
    Unsupported,
    /// The input is past a stated limit.
    LimitExceeded,
    /// A pass is at fault, and not its input.
    Internal,
}

/// Why a function could not be read, compiled or run. It is displayed with its pass, instruction and function.
// It is boxed so that a `Result` on the hot path stays one word. What is hidden is not for the users of `gmirc`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    pass: Option<&'static str>,
    function: Option<String>,
    instruction: Option<String>,
    offset: Option<usize>,
}

impl Error {
    /// An error that says no more than this.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details { kind, message, pass: None, function: None, instruction: None, offset: None }))
    }

    #[cold]
    #[doc(hidden)]
    pub fn invalid(func: &Function, inst: Inst, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message).at_inst(func, inst)
    }

    #[cold]
    #[doc(hidden)]
    pub fn unsupported(func: &Function, inst: Inst, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message).at_inst(func, inst)
    }

    /// Names the function and the instruction, with the type and bank of every register.
    #[cold]
    #[doc(hidden)]
    pub fn at_inst(mut self, func: &Function, inst: Inst) -> Error {
        let offset = func.origins[func.origin(inst)].offset as usize;
        self.0.offset = (offset != 0).then_some(offset);
        self.0.instruction = Some(describe(func, inst));
        self.in_function(&func.name)
    }

    #[doc(hidden)]
    pub fn in_function(mut self, name: &str) -> Error {
        self.0.function = Some(name.to_owned());
        self
    }

    /// Blames a pass for what the verifier has found in its output.
    #[doc(hidden)]
    pub fn made_by(mut self, pass: &'static str) -> Error {
        self.0.kind = ErrorKind::Internal;
        self.0.message.insert_str(0, "internal error: invalid output: ");
        self.in_pass(pass)
    }

    #[doc(hidden)]
    pub fn in_pass(mut self, pass: &'static str) -> Error {
        self.0.pass = Some(pass);
        self
    }

    #[doc(hidden)]
    pub fn at_offset(mut self, offset: usize) -> Error {
        self.0.offset = Some(offset);
        self
    }

    #[doc(hidden)]
    pub fn prefixed(mut self, prefix: &str) -> Error {
        self.0.message.insert_str(0, prefix);
        self
    }

    /// What a host can do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without where. The wording may change from one version to the next.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The pass that failed.
    pub fn pass(&self) -> Option<&'static str> {
        self.0.pass
    }

    /// The name of the function that it is about.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// The byte offset, in the input text, of the fault or of the instruction from which it descends.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }
}

/// One line that shows an instruction by itself, with the bank and type of each register.
pub fn describe(func: &Function, inst: Inst) -> String {
    describe_with(func, inst, |reg| format!("{reg:?}"))
}

pub(crate) fn describe_with(func: &Function, inst: Inst, name_of: impl Fn(crate::Reg) -> String) -> String {
    let isa = func.isa;
    let show = |operand: &Operand| match *operand {
        Operand::Reg(reg, _) => {
            let home = match func.constraint(reg) {
                Constraint::None => "_",
                Constraint::Bank(bank) => isa.banks[bank.index()],
                Constraint::Class(class) => isa.classes[class.index()].name,
            };
            let (name, ty) = (name_of(reg), func.ty(reg));
            if ty.is_none() { format!("{name}:{home}") } else { format!("{name}:{home}({ty})") }
        }
        Operand::Phys(reg, _) => isa.phys_reg_name(reg),
        Operand::Imm(value) => value.to_string(),
        Operand::Float(format, bits) => format!("{:?}", format.decode(bits)),
        Operand::IntPredicate(predicate) => format!("intpred({})", predicate.name()),
        Operand::FloatPredicate(predicate) => format!("floatpred({})", predicate.name()),
        Operand::Block(block) => format!("%bb.{}", func.blocks[block].number),
        Operand::Intrinsic(intrinsic) => format!("intrinsic(@{})", isa.intrinsics[intrinsic.index()].name),
        Operand::SubReg(sub) => format!("%subreg.{}", isa.sub_regs[sub.index()].name),
        _ => "…".to_owned(),
    };
    let list = |operands: &[Operand]| operands.iter().map(show).collect::<Vec<_>>().join(", ");
    let assignment = if func.num_results(inst) == 0 { "" } else { " = " };
    let mut line =
        format!("{}{assignment}{} {}", list(func.results(inst)), func.opcode_name(inst), list(func.inputs(inst)));
    if let Some(memory) = func.memory(inst) {
        line += &format!(" :: ({}, align {}, addrspace {})", memory.ty, memory.align().bytes(), memory.address_space);
    }
    line.trim_end().to_owned()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &self.0;
        if let Some(pass) = details.pass {
            write!(f, "{pass}: ")?;
        }
        f.write_str(&details.message)?;
        if let Some(instruction) = &details.instruction {
            write!(f, ": {instruction}")?;
        }
        details.function.iter().try_for_each(|name| write!(f, " (in function '{name}')"))
    }
}

impl std::error::Error for Error {}
