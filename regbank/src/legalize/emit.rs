//! Building instructions whose operands are in the right banks.

use gmir::analysis::SparseRegMap;
use gmir::analysis::{BitsCache, KnownBits};
use gmir::builder::Parts;
use gmir::{
    Bank, Builder, Constraint, Function, InsertPoint, Inst, IntPredicate, Opcode, Operand, Packed, Reg, Ty, op,
    operands,
};
use smallvec::SmallVec;

use super::BankRules;
use super::constants::takes_scalar_constants;
use super::rule::{Banks, Form, Want};
use crate::after_definition;

/// What the pass has learnt of a register.
#[derive(Clone, Copy, Default)]
struct Note {
    /// The same value in the other bank.
    moved: Packed<Reg>,
    /// The [`Notes::stretch`] in which `moved` may be used, or [`EVERYWHERE`].
    moved_in: u32,
    /// It is a word that holds a uniform boolean, as exactly 0 or 1.
    is_boolean: bool,
    /// It is uniform although it is in a vector register or a lane mask.
    is_uniform: bool,
}

const EVERYWHERE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Notes {
    regs: SparseRegMap<Note>,
    /// Counts the stretches of straight code in which no lane wakes up.
    stretch: u32,
    /// Instructions, each with the indices of the divergent inputs that it needs as scalars.
    pub waterfalls: Vec<(Inst, SmallVec<[usize; 2]>)>,
}

impl Notes {
    pub fn reset(&mut self) {
        self.regs.clear();
        self.waterfalls.clear();
        self.stretch = 0;
    }

    /// Whether `inst`, on the vector unit, can read `reg` where it is.
    #[inline(always)]
    pub fn suits_lanes<T: BankRules>(&self, func: &Function, inst: Inst, reg: Reg) -> bool {
        matches!(func.constraint(reg), Constraint::Bank(bank) if bank == T::VECTOR || bank == T::MASK)
            || self.may_stay_scalar(func, inst, reg)
    }

    /// Whether `reg` is a constant that `inst` may read from the scalar bank although it runs on the vector unit.
    #[inline(always)]
    fn may_stay_scalar(&self, func: &Function, inst: Inst, reg: Reg) -> bool {
        let is_number = match func.likely_def(reg) {
            op::G_FCONSTANT => true,
            op::G_CONSTANT => !self.get(reg).is_boolean,
            _ => false,
        };
        is_number && takes_scalar_constants(func, inst)
    }

    pub fn begin_stretch(&mut self) {
        self.stretch += 1;
    }

    #[inline]
    fn get(&self, reg: Reg) -> Note {
        self.regs.get(reg).copied().unwrap_or_default()
    }

    #[inline]
    fn of(&mut self, reg: Reg) -> &mut Note {
        self.regs.get_or_default(reg)
    }
}

/// A builder for the unit that a rule has chosen. It takes inputs in any bank, and moves them as needed.
///
/// Since every user does that, a lowering may leave its results in whichever bank suits it.
pub struct Emitter<'a, T> {
    pub builder: Builder<'a>,
    pub target: &'a T,
    pub(super) bits: &'a mut BitsCache,
    pub(super) notes: &'a mut Notes,
    pub(super) banks: Banks,
}

/// Moving values between banks.
impl<T: BankRules> Emitter<'_, T> {
    #[inline]
    pub fn func(&self) -> &Function {
        self.builder.func
    }

    pub fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.builder.func, self.target, reg)
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Ty {
        self.builder.ty(reg)
    }

    #[inline]
    pub fn is_scalar(&self, reg: Reg) -> bool {
        self.func().bank(reg) == Some(T::SCALAR)
    }

    pub fn is_uniform(&self, reg: Reg) -> bool {
        self.is_scalar(reg) || self.notes.get(reg).is_uniform
    }

    pub fn is_on_scalar_unit(&self) -> bool {
        self.banks.results() == Want::Scalar
    }

    /// The value in a vector register, or a boolean as a lane mask.
    #[inline(always)]
    pub fn vector(&mut self, reg: Reg) -> Reg {
        let bank = self.func().bank(reg);
        if bank == Some(T::VECTOR) || bank == Some(T::MASK) { reg } else { self.move_to_vector(reg) }
    }

    fn move_to_vector(&mut self, reg: Reg) -> Reg {
        let note = self.notes.get(reg);
        if let Some(moved) = self.already_moved(note) {
            return moved;
        }
        let (ty, stretch) = (self.ty(reg), self.notes.stretch);
        let (moved, moved_in) = if !note.is_boolean {
            let is_undef = self.func().def_with(reg, op::G_IMPLICIT_DEF).is_some();
            let mut builder = self.builder.in_bank(T::VECTOR);
            (if is_undef { builder.undef(ty) } else { builder.copy(ty, reg) }, stretch)
        } else if let Some(value) = self.func().constant(reg) {
            (self.builder.in_bank(T::MASK).constant(Ty::S1, value), stretch)
        } else {
            // At the definition, the scalar condition is still at hand, and a loop around the user is not yet entered.
            (self.after_def(reg, T::MASK).emit(T::BOOLEAN_TO_MASK, Ty::S1, &operands![reg]), EVERYWHERE)
        };
        *self.notes.of(reg) = Note { moved: Packed::some(moved), moved_in, ..note };
        moved
    }

    /// The value in a scalar register; for a divergent one, that of some active lane.
    #[inline]
    pub fn scalar(&mut self, reg: Reg) -> Reg {
        if self.is_scalar(reg) { reg } else { self.move_to_scalar(reg) }
    }

    fn move_to_scalar(&mut self, reg: Reg) -> Reg {
        let note = self.notes.get(reg);
        let is_vector = self.func().bank(reg) == Some(T::VECTOR);
        if let Some(moved) = self.already_moved(note).filter(|&moved| self.is_scalar(moved)) {
            return moved;
        }
        let is_mask = !is_vector && self.ty(reg) == Ty::S1;
        let source = self.vector(reg);
        let def = self.func().def(source);
        let is_compare = def.is_some_and(|def| matches!(self.func().opcode(def), op::G_ICMP | op::G_FCMP));
        let def = def.filter(|_| note.is_uniform);
        let mut builder = match def {
            Some(_) => self.after_def(source, T::SCALAR),
            None => self.builder.in_bank(T::SCALAR),
        };
        let read =
            |builder: &mut Builder<'_>, word: Reg| builder.emit(T::READ_ANY_LANE, builder.ty(word), &operands![word]);
        let moved = match (is_mask, is_compare) {
            (false, _) => map_words::<T>(&mut builder, source, read),
            (true, true) => builder.emit(T::MASK_TO_BOOLEAN, Ty::S32, &operands![source]),
            // Only a compare is sure to have cleared the bits of the inactive lanes.
            (true, false) => {
                let mut lanes = builder.in_bank(T::VECTOR);
                let [one, zero] = [1, 0].map(|value| lanes.constant(Ty::S32, value));
                let word = lanes.emit(op::G_SELECT, Ty::S32, &operands![source, one, zero]);
                read(&mut builder, word)
            }
        };
        self.notes.of(moved).is_boolean = is_mask;
        if def.is_some() && (is_vector || is_mask) {
            *self.notes.of(reg) = Note { moved: Packed::some(moved), moved_in: EVERYWHERE, ..note };
        }
        moved
    }

    #[inline]
    fn already_moved(&self, note: Note) -> Option<Reg> {
        note.moved.get().filter(|_| note.moved_in == EVERYWHERE || note.moved_in == self.notes.stretch)
    }

    fn after_def(&mut self, reg: Reg, bank: Bank) -> Builder<'_> {
        let at = self.func().def(reg).map_or(self.builder.at, |def| after_definition::<T>(self.func(), def));
        Builder { at, ..self.builder.in_bank(bank) }
    }

    /// The value in the bank of the rule's unit.
    #[inline]
    pub fn on_unit(&mut self, reg: Reg) -> Reg {
        if self.is_on_scalar_unit() { self.scalar(reg) } else { self.vector(reg) }
    }
}

/// Takes a vector value apart into words, and joins the scalars that `read` makes of them. The builder is scalar.
pub fn map_words<T: BankRules>(
    builder: &mut Builder<'_>,
    value: Reg,
    mut read: impl FnMut(&mut Builder<'_>, Reg) -> Reg,
) -> Reg {
    let ty = builder.ty(value);
    if !ty.bits().is_multiple_of(32) {
        let (mut lanes, padded) = (builder.in_bank(T::VECTOR), Ty::scalar(ty.bits().next_multiple_of(32)));
        let bits = lanes.reinterpret(ty.as_scalar(), value);
        let bits = lanes.emit(op::G_ANYEXT, padded, &operands![bits]);
        let words: Parts = lanes.unmerge(Ty::S32, bits).into_iter().map(|word| read(builder, word)).collect();
        let bits = builder.merge(padded, &words);
        let bits = builder.emit(op::G_TRUNC, ty.as_scalar(), &operands![bits]);
        return builder.reinterpret(ty, bits);
    }
    let words = builder.in_bank(T::VECTOR).unmerge(word_type(ty), value);
    let words: Parts = words.into_iter().map(|word| read(builder, word)).collect();
    join(builder, ty, &words)
}

/// The type of one word of a value.
pub fn word_type(ty: Ty) -> Ty {
    match ty.element_bits() {
        16 => Ty::V2S16,
        32 => ty.element(),
        _ => Ty::S32,
    }
}

/// Joins parts of one type, which may be smaller than the elements of `ty`.
fn join(builder: &mut Builder<'_>, ty: Ty, parts: &[Reg]) -> Reg {
    let part = builder.ty(parts[0]);
    if !ty.is_vector() || part.element() == ty.element() {
        return builder.merge(ty, parts);
    }
    let per_element = (ty.element_bits() / part.bits()) as usize;
    let elements: Parts = parts.chunks(per_element).map(|chunk| builder.merge(ty.element(), chunk)).collect();
    builder.merge(ty, &elements)
}

/// Making instructions.
impl<T: BankRules> Emitter<'_, T> {
    /// A register for a result of the rule's unit.
    pub fn new_result(&mut self, ty: Ty) -> Reg {
        let reg = self.builder.func.new_reg(ty, Constraint::None);
        self.settle(reg, self.banks.results());
        reg
    }

    /// Gives a register without a class the bank, and for a boolean the type, in which a unit leaves it.
    #[inline(always)]
    fn settle(&mut self, reg: Reg, want: Want) {
        let data = &mut self.builder.func.regs[reg];
        let bank = bank_for::<T>(want, data.ty);
        let was_scalar = std::mem::replace(&mut data.constraint, Constraint::Bank(bank)) == Constraint::Bank(T::SCALAR);
        if bank == T::SCALAR && data.ty == Ty::S1 {
            data.ty = Ty::S32;
            self.notes.of(reg).is_boolean = true;
        } else if was_scalar && bank != T::SCALAR {
            self.notes.of(reg).is_uniform = true;
        }
    }

    /// An operation on the rule's unit, with `N` results. It does not fold.
    pub fn emit<const N: usize>(&mut self, opcode: Opcode, types: [Ty; N], inputs: &[Operand]) -> [Reg; N] {
        let inputs = self.all_on_unit(inputs);
        let results = types.map(|ty| self.new_result(ty));
        self.builder.inst(opcode, &results, &inputs);
        results
    }

    fn all_on_unit(&mut self, inputs: &[Operand]) -> SmallVec<[Operand; 4]> {
        inputs.iter().map(|&input| input.reg().map_or(input, |reg| self.on_unit(reg).into())).collect()
    }

    /// An operation on the rule's unit. Its result is no boolean, and it folds.
    pub fn op(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Reg {
        // Constants are scalar, and most folds give one or return an input.
        let is_constant = |input: &Operand| input.reg().is_none_or(|reg| self.func().constant(reg).is_some());
        if inputs.iter().all(is_constant)
            && let Some(value) = self.builder.in_bank(T::SCALAR).fold(opcode, ty, inputs)
        {
            return value;
        }
        let (inputs, bank) = (self.all_on_unit(inputs), bank_for::<T>(self.banks.results(), ty));
        self.builder.in_bank(bank).op(opcode, ty, &inputs)
    }

    /// An operation that both units have, with the type of its first input. It is scalar if both inputs are.
    pub fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        if self.is_scalar(a) && self.is_scalar(b) {
            self.builder.in_bank(T::SCALAR).binary(opcode, a, b)
        } else {
            self.op(opcode, self.ty(a), &operands![a, b])
        }
    }

    /// [`binary`](Self::binary) with a constant word.
    pub fn binary_imm(&mut self, opcode: Opcode, value: Reg, constant: i64) -> Reg {
        let constant = self.constant(Ty::S32, constant);
        self.binary(opcode, value, constant)
    }

    pub fn constant(&mut self, ty: Ty, value: i64) -> Reg {
        self.builder.in_bank(T::SCALAR).constant(ty, value)
    }

    /// A uniform boolean, which becomes a constant mask for a vector user.
    pub fn boolean(&mut self, value: bool) -> Reg {
        let word = self.constant(Ty::S32, value.into());
        self.notes.of(word).is_boolean = true;
        word
    }

    pub fn compare(&mut self, predicate: IntPredicate, value: Reg, constant: i64) -> Reg {
        let constant = self.constant(self.ty(value), constant);
        self.emit(op::G_ICMP, [Ty::S1], &operands![predicate, value, constant])[0]
    }

    pub fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        let same_constant = self.func().constant(if_true).is_some_and(|c| self.func().constant(if_false) == Some(c));
        if same_constant || if_true == if_false {
            return if_true;
        }
        self.op(op::G_SELECT, self.ty(if_true), &operands![condition, if_true, if_false])
    }

    /// The parts of a value, lowest first, in the bank that it has.
    pub fn split(&mut self, part: Ty, value: Reg) -> Parts {
        let value = if self.is_scalar(value) { value } else { self.vector(value) };
        let bank = if self.is_scalar(value) { T::SCALAR } else { T::VECTOR };
        let parts = self.builder.in_bank(bank).unmerge(part, value);
        if self.notes.get(value).is_uniform {
            parts.iter().for_each(|&part| self.notes.of(part).is_uniform = true);
        }
        parts
    }

    pub fn words(&mut self, value: Reg) -> Parts {
        self.split(word_type(self.ty(value)), value)
    }

    /// The low and the high word of a 64-bit integer.
    pub fn halves(&mut self, value: Reg) -> [Reg; 2] {
        let words = self.split(Ty::S32, value);
        [words[0], words[1]]
    }

    /// Joins parts of one type on the rule's unit.
    pub fn join(&mut self, ty: Ty, parts: &[Reg]) -> Reg {
        let parts: Parts = parts.iter().map(|&part| self.on_unit(part)).collect();
        join(&mut self.builder.in_bank(bank_for::<T>(self.banks.results(), ty)), ty, &parts)
    }
}

/// Finishing an instruction.
impl<T: BankRules> Emitter<'_, T> {
    /// Erases `inst`, whose results take these values.
    pub fn replace(&mut self, inst: Inst, values: &[Reg]) {
        for (index, &value) in values.iter().enumerate() {
            self.assign(self.func().result(inst, index), value);
        }
        self.builder.erase(inst);
    }

    fn assign(&mut self, result: Reg, value: Reg) {
        let is_uniform = self.is_scalar(result);
        if let Constraint::Class(_) = self.func().constraint(result) {
            let value = if is_uniform { self.scalar(value) } else { self.vector(value) };
            self.builder.inst(op::COPY, &[result], &operands![value]);
            return;
        }
        let stays = is_uniform || self.func().constant(value).is_some();
        let value = if stays { value } else { self.vector(value) };
        if is_uniform {
            self.notes.of(value).is_uniform = true;
        }
        self.builder.func.replace_reg(result, value);
    }

    /// Keeps the instruction, with its operands in the banks of the rule.
    #[inline]
    pub fn keep(&mut self, inst: Inst) {
        self.move_inputs(inst);
        self.settle_results(inst);
    }

    /// Puts the inputs of an instruction that a lowering has just made in the banks of the rule.
    pub fn keep_new(&mut self, inst: Inst) {
        let resume = std::mem::replace(&mut self.builder.at, InsertPoint::Before(inst));
        self.move_inputs(inst);
        self.builder.at = resume;
    }

    #[inline]
    fn move_inputs(&mut self, inst: Inst) {
        let (mut nth, mut divergent) = (0, SmallVec::new());
        for index in 0..self.func().inputs(inst).len() {
            let Some(reg) = self.func().inputs(inst)[index].used_reg() else { continue };
            let moved = match self.banks.input(self.func(), inst, nth) {
                Want::Vector if self.notes.may_stay_scalar(self.func(), inst, reg) => reg,
                Want::Vector => self.vector(reg),
                Want::Waterfall if !self.is_uniform(reg) => {
                    divergent.push(index);
                    self.vector(reg)
                }
                Want::Scalar | Want::Waterfall => self.scalar(reg),
                Want::AsItIs => reg,
            };
            if moved != reg {
                self.builder.func.set_input(inst, index, moved);
            }
            nth += 1;
        }
        if !divergent.is_empty() {
            self.notes.waterfalls.push((inst, divergent));
        }
    }

    #[inline]
    pub(super) fn settle_results(&mut self, inst: Inst) {
        let want = self.banks.results();
        for index in 0..self.func().num_results(inst) {
            let Some(reg) = self.func().results(inst)[index].reg().filter(|_| want != Want::AsItIs) else { continue };
            if !matches!(self.func().constraint(reg), Constraint::Class(_)) {
                self.settle(reg, want);
            } else if self.func().bank(reg) != Some(bank_for::<T>(want, self.ty(reg))) {
                let fresh = self.new_result(self.ty(reg));
                self.builder.func.set_result(inst, index, fresh);
                self.builder.at = self.func().after(inst);
                self.assign(reg, fresh);
                self.builder.at = InsertPoint::Before(inst);
            }
        }
    }

    /// Goes on with other banks than the rule's.
    pub fn switch_to(&mut self, form: Form) {
        if let Form::Fixed(banks) = form {
            self.banks = banks;
        }
    }
}

#[inline]
fn bank_for<T: BankRules>(want: Want, ty: Ty) -> Bank {
    match want {
        Want::Scalar => T::SCALAR,
        _ if ty == Ty::S1 => T::MASK,
        _ => T::VECTOR,
    }
}
