//! What a rule sees of the function, and how it adds to it.

use gmir::analysis::{BitsCache, KnownBits};
use gmir::{Constraint, Function, InsertPoint, Inst, IrModule, Opcode, Operand, Reg, RegClass, Ty};

use crate::Machine;
use crate::rule::{Key, Shapes, Variable};

/// The answer of a hand-written rule. `None` passes the instruction on to the next rule, so `?` declines.
pub type Selected = Option<()>;

/// The state of the selector at one instruction.
///
/// Every user of the instruction has been selected, and every instruction that it depends on is still generic.
/// Registers keep their types and banks until the whole function is done.
pub struct Selection<'a, M: Machine> {
    pub func: &'a mut Function,
    pub target: &'a M,
    pub module: &'a IrModule,
    pub scratch: &'a mut M::Scratch,
    pub memo: &'a M::Memo,
    /// The instruction that is being selected. New ones go before it, and it is erased unless it is [kept](Self::keep_as).
    pub inst: Inst,
    pub(crate) bits: &'a mut BitsCache,
    pub(crate) bound: [Operand; Variable::COUNT],
    pub(crate) num_bound: usize,
    pub(crate) is_kept: bool,
    pub(crate) objection: Option<&'static str>,
    pub(crate) failure: Option<&'static str>,
}

/// Looking.
impl<M: Machine> Selection<'_, M> {
    /// The first result of the current instruction.
    #[inline]
    pub fn result(&self) -> Reg {
        self.func.result(self.inst, 0)
    }

    #[inline]
    pub fn shape(&self, reg: Reg) -> Shapes {
        self.target.shape(self.func, reg)
    }

    /// The class that the register has, or will have unless an instruction restricts it.
    #[inline]
    pub fn class(&self, reg: Reg) -> Option<RegClass> {
        self.target.class(self.func.ty(reg), self.func.constraint(reg))
    }

    /// Whether the register has one of the shapes.
    #[inline]
    pub fn is(&self, reg: Reg, shapes: Shapes) -> bool {
        self.shape(reg).intersects(shapes)
    }

    /// What rules know the instruction by. To them a `G_PTR_ADD` is a `G_ADD`.
    #[inline]
    pub fn key(&self, inst: Inst) -> Key {
        let opcode = self.func.opcode(inst);
        match opcode.is_intrinsic().then(|| self.func.intrinsic(inst)).flatten() {
            Some(intrinsic) => Key::Intrinsic(intrinsic),
            None if opcode == gmir::op::G_PTR_ADD => Key::Opcode(gmir::op::G_ADD),
            None => Key::Opcode(opcode),
        }
    }

    /// The inputs, without the name of an intrinsic.
    #[inline]
    pub fn arguments(&self, inst: Inst) -> &[Operand] {
        &self.func.inputs(inst)[usize::from(self.func.opcode(inst).is_intrinsic())..]
    }

    /// What the pattern has bound to its variables, in their order.
    pub fn bound(&self) -> &[Operand] {
        &self.bound[..self.num_bound]
    }

    pub fn operand(&self, variable: Variable) -> Operand {
        self.bound[variable.index()]
    }

    /// The first `N` variables, which the pattern has bound to registers.
    pub fn bound_regs<const N: usize>(&self) -> [Reg; N] {
        std::array::from_fn(|index| self.bound[index].reg().expect("the verifier checks the kinds of operands"))
    }

    /// The value of an immediate, a constant, or a vector with one constant in every lane.
    pub fn operand_constant(&self, operand: Operand) -> Option<i64> {
        operand.imm().or_else(|| self.func.splat_constant(operand.reg()?))
    }

    /// The source of a copy that leaves the bits as they are. A boolean changes its form between banks.
    #[inline(always)]
    pub fn copied_from(&self, reg: Reg) -> Option<Reg> {
        let source = self.func.copied_from(reg)?;
        (self.func.ty(reg) != Ty::S1 || self.func.bank(reg) == self.func.bank(source)).then_some(source)
    }

    #[inline]
    pub fn through_copies(&self, mut reg: Reg) -> Reg {
        while let Some(source) = self.copied_from(reg) {
            reg = source;
        }
        reg
    }

    /// The instruction whose first result this is, through copies, if it is in the current block.
    ///
    /// Only such an instruction is always safe to fold: after a loop that lanes leave at different times, a scalar
    /// input of an instruction in the loop no longer has the value that a lane saw.
    #[inline]
    pub fn local_def(&self, reg: Reg) -> Option<Inst> {
        let reg = self.through_copies(reg);
        let def = self.func.def(reg)?;
        let is_first = self.func.operands(def)[0].reg() == Some(reg);
        (is_first && self.func.block_of(def) == self.func.block_of(self.inst)).then_some(def)
    }

    /// Like [`local_def`](Self::local_def), where the value has no other user, so that folding it removes it.
    #[inline]
    pub fn sole_def(&self, reg: Reg) -> Option<Inst> {
        self.has_one_use(reg).then(|| self.local_def(reg))?
    }

    /// Whether the register has one user, and so has each register that it is a copy of.
    #[inline]
    pub fn has_one_use(&self, reg: Reg) -> bool {
        std::iter::successors(Some(reg), |&reg| self.copied_from(reg)).all(|reg| self.func.has_one_use(reg))
    }

    pub fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.func, self.target, reg)
    }
}

/// Changing.
impl<M: Machine> Selection<'_, M> {
    /// A new register with the type and the bank of `model`.
    pub fn new_reg_like(&mut self, model: Reg) -> Reg {
        let constraint = self.func.bank(model).map_or(Constraint::None, Constraint::Bank);
        self.func.new_reg(self.func.ty(model), constraint)
    }

    /// Places an instruction before the current one, exactly as it is given.
    #[inline]
    pub fn insert(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Inst {
        let origin = self.func.origin(self.inst);
        self.func.insert(InsertPoint::Before(self.inst), opcode, results, inputs, origin)
    }

    /// Selects the current instruction by giving it another opcode.
    #[inline]
    pub fn keep_as(&mut self, opcode: Opcode) -> Selected {
        self.func.set_opcode(self.inst, opcode);
        self.is_kept = true;
        Some(())
    }

    /// Gives up on the function when the current rule is done, for a reason that no other rule could mend.
    #[cold]
    pub fn fail(&mut self, reason: &'static str) {
        self.failure.get_or_insert(reason);
    }

    /// Declines, with the reason that the user is given if no later rule applies.
    #[cold]
    pub fn object<T>(&mut self, reason: &'static str) -> Option<T> {
        self.objection = Some(reason);
        None
    }
}
