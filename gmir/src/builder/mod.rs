//! Making instructions, and not making those whose value is there already.

mod artifacts;
mod fold;
mod shorthands;

use smallvec::SmallVec;

use crate::bits::sign_extend;
use crate::*;

/// The parts of a value, lowest first.
pub type Parts = SmallVec<[Reg; 8]>;

/// Inserts instructions at one place.
///
/// [`op`](Self::op) and the shorthands fold as they build: they may return an existing register or a constant, and
/// they cancel casts and merges against each other. [`emit`](Self::emit) and [`inst`](Self::inst) make exactly what
/// they are told to.
pub struct Builder<'f> {
    pub func: &'f mut Function,
    pub at: InsertPoint,
    pub origin: OriginId,
    /// The bank or class of new registers. A fold returns only a register that has this very one.
    pub constraint: Constraint,
    /// The flags of new float instructions, compares and intrinsics.
    pub float_flags: InstFlags,
}

impl<'f> Builder<'f> {
    #[inline]
    pub fn at(func: &'f mut Function, at: InsertPoint, origin: OriginId) -> Builder<'f> {
        Builder { func, at, origin, constraint: Constraint::None, float_flags: InstFlags::empty() }
    }

    /// Builds just before `inst`, as its descendants.
    #[inline]
    pub fn before(func: &'f mut Function, inst: Inst) -> Builder<'f> {
        let origin = func.origin(inst);
        Builder::at(func, InsertPoint::Before(inst), origin)
    }

    /// Builds just after `inst`, as its descendants.
    pub fn after(func: &'f mut Function, inst: Inst) -> Builder<'f> {
        let (at, origin) = (func.after(inst), func.origin(inst));
        Builder::at(func, at, origin)
    }

    /// The same builder, for registers of this bank.
    #[inline]
    pub fn in_bank(&mut self, bank: Bank) -> Builder<'_> {
        Builder { func: self.func, constraint: Constraint::Bank(bank), ..*self }
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Ty {
        self.func.ty(reg)
    }

    #[inline]
    pub fn new_reg(&mut self, ty: Ty) -> Reg {
        self.func.new_reg(ty, self.constraint)
    }

    /// Makes an instruction that defines the given registers.
    #[inline]
    pub fn inst(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Inst {
        let inst = match *results {
            [result] => self.func.define(self.at, opcode, result, inputs, self.origin),
            _ => self.insert_with_results(opcode, results, inputs),
        };
        if !self.float_flags.is_empty() && takes_float_flags(opcode) {
            self.func.set_flags(inst, self.float_flags);
        }
        inst
    }

    fn insert_with_results(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Inst {
        let mut defs = SmallVec::<[Operand; 8]>::new();
        results.iter().for_each(|&reg| defs.push(Operand::def(reg)));
        self.func.insert(self.at, opcode, &defs, inputs, self.origin)
    }

    /// Makes an instruction with one new result.
    pub fn emit(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Reg {
        let result = self.new_reg(ty);
        self.inst(opcode, &[result], inputs);
        result
    }

    /// Makes an instruction with `N` new results.
    pub fn emit_many<const N: usize>(&mut self, opcode: Opcode, types: [Ty; N], inputs: &[Operand]) -> [Reg; N] {
        let results = types.map(|ty| self.new_reg(ty));
        self.inst(opcode, &results, inputs);
        results
    }

    /// The value of an operation with one result.
    #[inline]
    pub fn op(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Reg {
        self.fold(opcode, ty, inputs).unwrap_or_else(|| self.emit(opcode, ty, inputs))
    }

    /// [`op`](Self::op) for inputs that are all registers.
    pub fn op_regs(&mut self, opcode: Opcode, ty: Ty, inputs: &[Reg]) -> Reg {
        match *inputs {
            [a, b] => self.op(opcode, ty, &operands![a, b]),
            _ => self.op(opcode, ty, &inputs.iter().map(|&reg| reg.into()).collect::<SmallVec<[Operand; 16]>>()),
        }
    }

    /// A simpler way to the value of an operation, if there is one. It builds nothing when it returns `None`.
    #[inline]
    pub fn fold(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Option<Reg> {
        if artifacts::is_artifact(opcode) {
            self.fold_artifact(opcode, ty, inputs)
        } else if fold::is_arithmetic(opcode) {
            self.fold_arithmetic(opcode, ty, inputs)
        } else {
            None
        }
    }

    /// Folds an existing instruction, before which the builder stands. If it returns true, the instruction is gone.
    pub fn refold(&mut self, inst: Inst) -> bool {
        let opcode = self.func.opcode(inst);
        let &[Operand::Reg(result, _), ..] = self.func.results(inst) else { return false };
        if opcode == op::G_UNMERGE_VALUES {
            let parts = self.fold_unmerge(self.ty(result), self.func.input(inst, 0));
            return parts.map(|parts| self.replace(inst, &parts)).is_some();
        }
        if self.func.num_results(inst) != 1 {
            return false;
        }
        let ty = self.ty(result);
        let folded = match *self.func.inputs(inst) {
            [a] => self.fold(opcode, ty, &[a]),
            [a, b] => self.fold(opcode, ty, &[a, b]),
            ref inputs => self.fold(opcode, ty, &SmallVec::<[Operand; 8]>::from_slice(inputs)),
        };
        folded.map(|value| self.replace(inst, &[value])).is_some()
    }

    /// Erases `inst`, whose results take these values. A builder that stood before it stays at that place.
    pub fn replace(&mut self, inst: Inst, values: &[Reg]) {
        debug_assert_eq!(values.len(), self.func.num_results(inst));
        for (index, &value) in values.iter().enumerate() {
            self.assign(self.func.result(inst, index), value);
        }
        self.erase(inst);
    }

    /// Erases `inst`. A builder that stood before it stays at that place.
    pub fn erase(&mut self, inst: Inst) {
        if self.at == InsertPoint::Before(inst) {
            let end = InsertPoint::End(self.func.block_of(inst));
            self.at = self.func.next_inst(inst).map_or(end, InsertPoint::Before);
        }
        self.func.erase(inst);
    }

    /// Gives `result`, whose old definition is about to go, a value: by renaming, or across banks with a copy.
    pub fn assign(&mut self, result: Reg, value: Reg) {
        debug_assert_eq!(self.ty(result), self.ty(value));
        if self.func.constraint(result) == self.func.constraint(value) {
            self.func.replace_reg(result, value);
        } else {
            self.inst(op::COPY, &[result], &[value.into()]);
        }
    }

    /// `value`, truncated or sign-extended to the type; for a vector, in every lane.
    pub fn constant(&mut self, ty: Ty, value: i64) -> Reg {
        let value = sign_extend(value as u64, ty.element_bits());
        let element = self.emit(op::G_CONSTANT, ty.element(), &[value.into()]);
        self.splat(ty, element)
    }

    /// A constant of any width from its words, lowest first; words that are missing are zero.
    pub fn wide_constant(&mut self, ty: Ty, words: &[u64]) -> Reg {
        let width = ty.element_bits();
        let mut words = SmallVec::<[u64; 4]>::from_slice(words);
        let last = width.div_ceil(64) as usize - 1;
        words.resize(last + 1, 0);
        words[last] = sign_extend(words[last], width - 64 * last as u32) as u64;
        let sign = (words[0] as i64 >> 63) as u64;
        if words[1..].iter().all(|&word| word == sign) {
            return self.constant(ty, words[0] as i64);
        }
        let value = Operand::WideImm(self.func.add_words(&words));
        let element = self.emit(op::G_CONSTANT, ty.element(), &[value]);
        self.splat(ty, element)
    }

    /// The IEEE float of the type's width that is nearest to `value`; for a vector, in every lane.
    pub fn float_constant(&mut self, ty: Ty, value: f64) -> Reg {
        let format = FloatFormat::of_width(ty.element_bits()).expect("floats have 16, 32 or 64 bits");
        let element = self.emit(op::G_FCONSTANT, ty.element(), &[Operand::Float(format, format.encode(value))]);
        self.splat(ty, element)
    }

    pub fn undef(&mut self, ty: Ty) -> Reg {
        self.emit(op::G_IMPLICIT_DEF, ty, &[])
    }

    /// `element` in every lane of `ty`.
    pub fn splat(&mut self, ty: Ty, element: Reg) -> Reg {
        if !ty.is_vector() {
            return element;
        }
        let lanes: SmallVec<[Operand; 8]> = smallvec::smallvec![element.into(); ty.lanes() as usize];
        self.emit(op::G_BUILD_VECTOR, ty, &lanes)
    }

    /// `reg`, if a fold may return it.
    #[inline]
    fn reuse(&self, reg: Reg) -> Option<Reg> {
        (self.func.constraint(reg) == self.constraint).then_some(reg)
    }
}

/// Whether [`Builder::refold`] can ever fold an instruction of this opcode.
pub const fn is_foldable(opcode: Opcode) -> bool {
    fold::is_arithmetic(opcode) || artifacts::is_artifact(opcode) || matches!(opcode, op::G_UNMERGE_VALUES)
}

/// Whether it has a chance with this instruction, whose opcode [is foldable](is_foldable).
#[inline(always)]
pub fn may_fold(func: &Function, inst: Inst) -> bool {
    match fold::is_arithmetic(func.opcode(inst)) {
        true => func.plain(inst).is_some_and(|plain| fold::has_chance(func, func.opcode(inst), plain)),
        false => artifacts::has_chance(func, inst),
    }
}

fn takes_float_flags(opcode: Opcode) -> bool {
    (op::G_FCMP == opcode || (op::G_FADD..=op::G_STRICT_FLDEXP).contains(&opcode)) || opcode.is_intrinsic()
}
