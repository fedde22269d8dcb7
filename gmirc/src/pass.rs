//! Passes of your own, for [`Pipeline::insert_before`](crate::Pipeline::insert_before) and its twin.
//!
//! A pass is a closure that gets an [`Editor`]. It can read the whole function, and replace an instruction by generic
//! ones that it builds. The verifier checks what it leaves, so a mistake is an [`Error`] that names the pass.
//!
//! ```
//! use gmirc::pass::Editor;
//!
//! fn multiply_by_shifting(editor: &mut Editor<'_>) -> gmirc::Result<()> {
//!     editor.for_each_instruction(|site| {
//!         if site.instruction().opcode() != "G_MUL" {
//!             return Ok(());
//!         }
//!         let ([product], [value, factor]) = (site.results()?, site.inputs()?);
//!         if let Some(factor @ 1..) = site.function().constant(factor).filter(|factor| factor.count_ones() == 1) {
//!             let ty = site.type_of(product)?;
//!             let amount = site.constant(ty, factor.ilog2().into());
//!             let shifted = site.build("G_SHL", ty, &[value.into(), amount.into()])?;
//!             site.replace("multiply-by-shifting", &[shifted])?;
//!         }
//!         Ok(())
//!     })
//! }
//!
//! let pipeline = gmirc::Pipeline::of(["legalizer"])?.insert_before("legalizer", "shifts", multiply_by_shifting)?;
//! # let target = gmirc::Target::new("gfx900")?;
//! # let mut builder = gmirc::build::ProgramBuilder::new(&target);
//! builder.function("eightfold", |f| f.argument::<u32>("x") * 8)?;
//! let mut program = builder.finish()?;
//! pipeline.compile(&target, &mut program)?;
//! assert!(program.to_string().contains("G_SHL"));
//! # Ok::<(), gmirc::Error>(())
//! ```

use gmir::analysis::Analyses;
use gmir::{Builder, FloatPredicate, Inst, IntPredicate, IrModule, Operand, Props, Sweep, op};

use crate::ir::{Function, Instruction, Register, Type};
use crate::{Error, Result};

pub(crate) type CustomPass = dyn Fn(&mut Editor<'_>) -> Result<()> + Send + Sync;

/// The function that a pass works on.
pub struct Editor<'a> {
    pub(crate) module: &'a IrModule,
    pub(crate) body: &'a mut gmir::Function,
    pub(crate) analyses: &'a mut Analyses,
}

impl Editor<'_> {
    /// The function as it is now.
    pub fn function(&self) -> Function<'_> {
        Function::new(self.module, self.body)
    }

    /// Visits each instruction once, definitions before their users, and then erases dead code. What `visit` builds
    /// is not visited.
    pub fn for_each_instruction(&mut self, mut visit: impl FnMut(&mut Site<'_>) -> Result<()>) -> Result<()> {
        let (mut sweep, mut outcome) = (Sweep::default(), Ok(()));
        sweep.start(self.body, self.analyses);
        while let (Ok(()), Some(inst)) = (&outcome, sweep.next(self.body)) {
            let mut site = Site { module: self.module, body: self.body, inst, replacement: None };
            outcome = visit(&mut site);
            if let Some(values) = site.replacement.take() {
                site.builder().replace(inst, &values);
            }
        }
        sweep.finish(self.body);
        outcome
    }
}

/// One instruction, and the place before it where new ones go. Nothing may go before a phi.
pub struct Site<'a> {
    module: &'a IrModule,
    body: &'a mut gmir::Function,
    inst: Inst,
    /// It waits for the end of the visit, so that the instruction can be read until then.
    replacement: Option<Vec<gmir::Reg>>,
}

/// An input of an instruction that is being [built](Site::build).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A value.
    Register(Register),
    /// A number in the instruction itself, as `G_SEXT_INREG` takes one. For a value, see [`Site::constant`].
    Immediate(i64),
    /// The first input of `G_ICMP` or `G_FCMP`, such as `ult`.
    Predicate(&'a str),
    /// The first input of `G_INTRINSIC` and its like, such as `llvm.amdgcn.ubfe`.
    Intrinsic(&'a str),
}

impl From<Register> for Input<'_> {
    fn from(register: Register) -> Self {
        Input::Register(register)
    }
}

impl Site<'_> {
    /// The function as it is now.
    pub fn function(&self) -> Function<'_> {
        Function::new(self.module, self.body)
    }

    /// The instruction that is being visited.
    pub fn instruction(&self) -> Instruction<'_> {
        Instruction { function: self.function(), id: self.inst }
    }

    /// The virtual registers that it writes. Another number than `N` is an error.
    pub fn results<const N: usize>(&self) -> Result<[Register; N]> {
        self.exactly(self.body.defined_regs(self.inst))
    }

    /// The virtual registers that it reads. Another number than `N` is an error.
    pub fn inputs<const N: usize>(&self) -> Result<[Register; N]> {
        self.exactly(self.body.used_regs(self.inst))
    }

    /// Like [`Function::type_of`], with an error for a register that has only a class.
    pub fn type_of(&self, register: Register) -> Result<Type> {
        self.function().type_of(register).ok_or_else(|| self.error(format!("{register:?} has no type")))
    }

    /// Builds an integer constant, truncated or sign-extended to the type. A vector has it in each lane.
    pub fn constant(&mut self, ty: Type, value: i64) -> Register {
        Register(self.builder().constant(ty.0, value))
    }

    /// Builds a generic instruction that has one result and no memory operand. After bank selection, the result has
    /// the bank of the visited instruction's.
    pub fn build(&mut self, opcode: &str, ty: Type, inputs: &[Input<'_>]) -> Result<Register> {
        let isa = self.body.isa;
        let unknown = |kind: &str, name: &str| self.error(format!("there is no {kind} '{name}'"));
        let opcode = isa
            .opcode_named(opcode)
            .filter(|&found| found == op::COPY || isa.opcode(found).has(Props::GENERIC))
            .ok_or_else(|| unknown("generic opcode", opcode))?;
        let predicate = |name: &str| match opcode {
            op::G_FCMP => FloatPredicate::ALL.into_iter().find(|known| known.name() == name).map(Operand::from),
            _ => IntPredicate::ALL.into_iter().find(|known| known.name() == name).map(Operand::from),
        };
        let operand = |input: &Input<'_>| match *input {
            Input::Register(register) => Ok(self.body.resolve(register.0).into()),
            Input::Immediate(value) => Ok(value.into()),
            Input::Predicate(name) => predicate(name).ok_or_else(|| unknown("predicate", name)),
            Input::Intrinsic(name) => {
                (isa.find_intrinsic)(name).map(Operand::from).ok_or_else(|| unknown("intrinsic", name))
            }
        };
        let operands = inputs.iter().map(operand).collect::<Result<Vec<_>>>()?;
        Ok(Register(self.builder().emit(opcode, ty.0, &operands)))
    }

    /// Erases the instruction when the visit ends, and gives its users these values, one for each result. `rule` is
    /// the name under which `tracing` reports this.
    pub fn replace(&mut self, rule: &'static str, values: &[Register]) -> Result<()> {
        let values = Vec::from_iter(values.iter().map(|value| self.body.resolve(value.0)));
        let result_types = self.body.results(self.inst).iter().map(|result| Some(self.body.ty(result.reg()?)));
        if !result_types.eq(values.iter().map(|&value| Some(self.body.ty(value)))) {
            return Err(self.error("the values have not the types of the results"));
        }
        if values.iter().any(|&value| self.body.def(value) == Some(self.inst)) {
            return Err(self.error("an instruction cannot be replaced by its own result"));
        }
        gmir::pass::fired(rule, self.body, self.inst);
        self.replacement = Some(values);
        Ok(())
    }

    fn builder(&mut self) -> Builder<'_> {
        let (body, inst) = (&mut *self.body, self.inst);
        let bank = body.defined_regs(inst).next().and_then(|result| body.bank(result));
        let constraint = bank.map_or(gmir::Constraint::None, gmir::Constraint::Bank);
        Builder { constraint, ..Builder::before(body, inst) }
    }

    fn exactly<const N: usize>(&self, registers: impl Iterator<Item = gmir::Reg>) -> Result<[Register; N]> {
        let wrong_number = |all: Vec<_>| self.error(format!("there are {} such registers, and not {N}", all.len()));
        Vec::from_iter(registers.map(Register)).try_into().map_err(wrong_number)
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.body, self.inst, message)
    }
}
