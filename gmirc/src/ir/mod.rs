//! Reads a function at any stage: enough for a register allocator, a scheduler or an encoder of your own.
//!
//! A [`Function`], a [`Block`] and an [`Instruction`] are small views into a [`Program`](crate::Program), and copy
//! nothing. Opcodes, classes, banks and physical registers go by the names of LLVM 22.
//!
//! ```
//! # let target = gmirc::Target::new("gfx900")?;
//! # let mut builder = gmirc::build::ProgramBuilder::new(&target);
//! # builder.function("next", |f| f.argument::<u32>("x") + 1)?;
//! # let mut program = builder.finish()?;
//! # gmirc::Pipeline::standard().compile(&target, &mut program)?;
//! use gmirc::ir::Operand;
//!
//! let function = program.function("next").unwrap();
//! let add = function.instructions().find(|inst| inst.opcode() == "V_ADD_U32_e64").unwrap();
//! for operand in add.operands() {
//!     match operand {
//!         Operand::Virtual(register, _) => assert_eq!(function.class(register).unwrap().name, "vgpr_32"),
//!         Operand::Physical(register, access) => assert!(register.to_string() == "exec" && access.is_implicit()),
//!         Operand::Immediate(value) => println!("{value}"),
//!         _ => {}
//!     }
//! }
//! # Ok::<(), gmirc::Error>(())
//! ```

mod instruction;
mod operand;

use std::fmt;

use gmir::text::Printer;
use gmir::{Constraint, IrModule};
pub use instruction::{Instruction, MemoryAccess};
pub use operand::{Access, Class, Operand, PhysicalRegister, Register, StackObject, SubRegister, Type};

/// How far a function has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// It may have any type and any generic opcode.
    Generic,
    /// It has only what the GPU can do.
    Legalized,
    /// Each register has a bank.
    Banked,
    /// It has machine instructions, and each register has a class.
    Selected,
}

impl Stage {
    pub(crate) fn of(function: &gmir::Function) -> Stage {
        match function.stage {
            gmir::Stage { selected: true, .. } => Stage::Selected,
            gmir::Stage { banks_selected: true, .. } => Stage::Banked,
            gmir::Stage { legalized: true, .. } => Stage::Legalized,
            _ => Stage::Generic,
        }
    }
}

/// A function in SSA form. It is displayed as one document of a `.mir` file.
///
/// The methods that take a [`Register`] may panic on one of another function.
#[derive(Clone, Copy)]
pub struct Function<'p> {
    pub(crate) module: &'p IrModule,
    pub(crate) body: &'p gmir::Function,
}

impl<'p> Function<'p> {
    #[doc(hidden)]
    pub fn new(module: &'p IrModule, body: &'p gmir::Function) -> Function<'p> {
        Function { module, body }
    }

    /// Its name, without an `@`.
    pub fn name(self) -> &'p str {
        &self.body.name
    }

    /// How far it has come.
    pub fn stage(self) -> Stage {
        Stage::of(self.body)
    }

    /// Whether it is marked `failedISel`, so that pipelines leave it alone.
    pub fn has_failed(self) -> bool {
        self.body.stage.failed
    }

    /// Its blocks as they are laid out, the entry first.
    pub fn blocks(self) -> impl Iterator<Item = Block<'p>> + Clone {
        self.body.layout().map(move |id| Block { function: self, id })
    }

    /// The instructions of all blocks, in that order.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'p>> + Clone {
        self.body.all_insts().map(move |id| Instruction { function: self, id })
    }

    /// The physical registers that it receives by the ABI, each with the virtual register that stands for it.
    pub fn live_ins(self) -> impl Iterator<Item = (PhysicalRegister, Option<Register>)> + Clone {
        self.body.live_ins.iter().map(move |input| (self.physical(input.phys), input.reg.map(Register)))
    }

    /// The objects of its stack frame.
    pub fn stack_objects(self) -> impl Iterator<Item = StackObject> + Clone {
        self.body.frame.objects.indices().map(move |slot| StackObject::new(self.body, slot))
    }

    /// More than any [`Register::index`], to size a table by.
    pub fn register_limit(self) -> usize {
        self.body.regs.len()
    }

    /// More than any [`Instruction::index`].
    pub fn instruction_limit(self) -> usize {
        self.body.num_inst_ids()
    }

    /// More than any [`Block::index`].
    pub fn block_limit(self) -> usize {
        self.body.blocks.len()
    }

    /// The type of a register. A selected one need not have any.
    pub fn type_of(self, register: Register) -> Option<Type> {
        Type::new(self.body.ty(register.0))
    }

    /// The bank of a register, or of its class: `sgpr`, `vgpr`, `agpr`, or `vcc` for a mask of lanes.
    pub fn bank(self, register: Register) -> Option<&'static str> {
        self.body.bank(register.0).map(|bank| self.body.isa.banks[bank.index()])
    }

    /// The class of a register. All have one after selection.
    pub fn class(self, register: Register) -> Option<Class> {
        let Constraint::Class(class) = self.body.constraint(register.0) else { return None };
        let info = &self.body.isa.classes[class.index()];
        Some(Class { name: info.name, bits: info.bits })
    }

    /// The instruction that writes a register.
    pub fn definition(self, register: Register) -> Option<Instruction<'p>> {
        self.body.def(register.0).map(|id| Instruction { function: self, id })
    }

    /// How many operands read a register, not counting those of debug instructions.
    pub fn use_count(self, register: Register) -> usize {
        self.body.use_count(register.0) as usize
    }

    /// The bits of a generic constant, sign-extended from its width, if they fit.
    pub fn constant(self, register: Register) -> Option<i64> {
        self.body.constant(register.0)
    }

    fn physical(self, id: gmir::PhysReg) -> PhysicalRegister {
        PhysicalRegister { isa: self.body.isa, id }
    }
}

impl fmt::Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        Printer::default().print(self.body, self.module, &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.name())
    }
}

/// A basic block. One that does not end in a jump falls through to the next.
#[derive(Clone, Copy)]
pub struct Block<'p> {
    function: Function<'p>,
    id: gmir::Block,
}

impl<'p> Block<'p> {
    /// Tells it from the other blocks of its function. It need not be the number that the text shows.
    pub fn index(self) -> usize {
        self.id.index()
    }

    /// Its instructions: phis first, and terminators last.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'p>> + Clone {
        self.function.body.insts(self.id).map(move |id| Instruction { function: self.function, id })
    }

    /// The blocks to which it leads.
    pub fn successors(self) -> impl Iterator<Item = Block<'p>> + Clone {
        self.function.body.successors(self.id).map(move |id| Block { id, ..self })
    }

    /// The blocks that lead to it.
    pub fn predecessors(self) -> impl Iterator<Item = Block<'p>> + Clone {
        self.function.body.predecessors(self.id).iter().map(move |&id| Block { id, ..self })
    }

    /// The physical registers that are live at its start.
    pub fn live_ins(self) -> impl Iterator<Item = PhysicalRegister> + Clone {
        self.function.body.blocks[self.id].live_ins.iter().map(move |&id| self.function.physical(id))
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%bb.{}", self.function.body.blocks[self.id].number)
    }
}
