//! All that the engine knows of a target.

use gmir::{Constraint, Function, Inst, Opcode, Operand, Reg, RegClass, Target, Ty};

use crate::Selection;
use crate::rule::{Modifiers, Shapes};
use crate::table::Table;

/// A target that instructions can be selected for.
pub trait Machine: Target + Sized + 'static {
    /// The conditions that a rule may state. They are a closed set of data, so that a rule can be read and listed.
    type Predicate: Copy + Sync;
    /// What the target's hand-written rules keep during one function.
    type Scratch: Default + Send;
    /// What they work out once, and share between functions.
    type Memo: Default + Send;
    /// All that the memo, [`has`](Self::has) and [`never_holds`](Self::never_holds) depend on.
    type Circumstances: PartialEq + Send;

    fn table() -> Table<Self>;

    fn circumstances(&self, func: &Function) -> Self::Circumstances;

    /// The shape of a register: the target's summary of its bank and type.
    fn shape(&self, func: &Function, reg: Reg) -> Shapes;

    /// The class of a register that no instruction restricts further, if its bank has one of that size.
    fn class(&self, ty: Ty, constraint: Constraint) -> Option<RegClass>;

    /// Whether the processor has the instruction. A rule applies only where it has all that the rule emits.
    fn has(&self, opcode: Opcode) -> bool;

    /// Readies the scratch for another function.
    fn begin(_selection: &mut Selection<'_, Self>) {}

    /// Does what needs the whole function selected. Registers still have their types.
    fn finish(_selection: &mut Selection<'_, Self>) {}

    /// Refuses a selected function for what only the finished instructions show.
    fn audit(&self, _func: &Function, _scratch: &Self::Scratch) -> gmir::Result<()> {
        Ok(())
    }

    /// Whether the predicate fails throughout the function, so that no pattern need be matched.
    fn never_holds(_selection: &Selection<'_, Self>, _predicate: Self::Predicate) -> bool {
        false
    }

    /// Whether the predicate holds for what the pattern has just matched.
    fn holds(selection: &mut Selection<'_, Self>, predicate: Self::Predicate) -> bool;

    /// What a predicate needs, where its name does not tell.
    fn meaning(_predicate: Self::Predicate) -> Option<&'static str> {
        None
    }

    /// A register for the result of an inner instruction of what a rule emits.
    fn new_result(selection: &mut Selection<'_, Self>, _opcode: Opcode) -> Reg {
        selection.new_reg_like(selection.result())
    }

    /// Emits an instruction of a rule. A rule names only the values; the target adds what else the encoding has.
    fn emit(selection: &mut Selection<'_, Self>, opcode: Opcode, modifiers: Modifiers, results: &[Reg], args: &[Arg]);

    /// [`emit`](Self::emit) into the one result of the current instruction.
    #[inline]
    fn emit_as_current(selection: &mut Selection<'_, Self>, opcode: Opcode, args: &[Arg]) {
        Self::emit(selection, opcode, Modifiers::NONE, &[selection.result()], args);
    }

    /// Gives the registers of an instruction that was already a machine instruction the classes that it needs.
    fn adopt(selection: &mut Selection<'_, Self>, inst: Inst);
}

/// A value that an emitted instruction reads.
#[derive(Clone, Copy, Debug)]
pub struct Arg {
    pub operand: Operand,
    pub modifiers: Modifiers,
}

impl Arg {
    pub const fn with(self, modifiers: Modifiers) -> Arg {
        Arg { modifiers: self.modifiers.union(modifiers), ..self }
    }
}

impl<T: Into<Operand>> From<T> for Arg {
    #[inline]
    fn from(operand: T) -> Arg {
        Arg { operand: operand.into(), modifiers: Modifiers::NONE }
    }
}

/// An array of [`Arg`]s from anything that converts to one: `args![reg, 16]`.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => { [$($crate::Arg::from($arg)),*] };
}
