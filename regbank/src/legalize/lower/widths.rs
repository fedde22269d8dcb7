//! Operations at a width that their unit lacks.

use gmir::builder::Parts;
use gmir::{Inst, Opcode, Operand, Reg, Ty, op, operands};
use smallvec::SmallVec;

use crate::legalize::{BankRules, Emitter};

/// A 16-bit operation, in a word. No flag survives, since the high half is junk.
pub fn widen_to_word<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (opcode, ty) = (e.func().opcode(inst), e.ty(e.func().result(inst, 0)));
    let mut inputs = SmallVec::<[Operand; 3]>::from_slice(e.func().inputs(inst));
    let extension = match (opcode, inputs[0]) {
        (op::G_ICMP, Operand::IntPredicate(predicate)) if predicate.is_signed() => op::G_SEXT,
        (op::G_ASHR | op::G_SMIN | op::G_SMAX | op::G_ABS, _) => op::G_SEXT,
        (op::G_ICMP | op::G_LSHR | op::G_UMIN | op::G_UMAX, _) => op::G_ZEXT,
        _ => op::G_ANYEXT,
    };
    let is_shift = matches!(opcode, op::G_SHL | op::G_LSHR | op::G_ASHR);
    for (index, input) in inputs.iter_mut().enumerate() {
        if let Some(reg) = input.reg().filter(|&reg| e.ty(reg) == Ty::S16) {
            *input = e.op(if is_shift && index == 1 { op::G_ZEXT } else { extension }, Ty::S32, &operands![reg]).into();
        }
    }
    let value = if matches!(ty, Ty::S1 | Ty::S32) {
        e.emit(opcode, [ty], &inputs)[0]
    } else {
        let word = e.op(opcode, Ty::S32, &inputs);
        e.op(op::G_TRUNC, ty, &operands![word])
    };
    e.replace(inst, &[value]);
}

/// `G_AND`, `G_OR` or `G_XOR`, word by word.
pub fn split_logic<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (opcode, [a, b]) = (e.func().opcode(inst), e.func().input_regs(inst));
    let pairs = e.words(a).into_iter().zip(e.words(b));
    let words: Parts = pairs.map(|(a, b)| e.binary(opcode, a, b)).collect();
    replace_with_parts(e, inst, &words);
}

pub fn split_select<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [condition, a, b] = e.func().input_regs(inst);
    let pairs = e.words(a).into_iter().zip(e.words(b));
    let words: Parts = pairs.map(|(a, b)| e.select(condition, a, b)).collect();
    replace_with_parts(e, inst, &words);
}

/// An extension to 64 bits.
pub fn split_extension<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (opcode, source) = (e.func().opcode(inst), e.func().input(inst, 0));
    let low = if e.ty(source) == Ty::S32 { source } else { e.op(opcode, Ty::S32, &operands![source]) };
    let high = high_word(e, opcode, low);
    replace_with_parts(e, inst, &[low, high]);
}

/// The word that `extension` puts above `low`.
pub fn high_word<T: BankRules>(e: &mut Emitter<'_, T>, extension: Opcode, low: Reg) -> Reg {
    match extension {
        op::G_SEXT => e.binary_imm(op::G_ASHR, low, 31),
        op::G_ZEXT => e.constant(Ty::S32, 0),
        _ => e.emit(op::G_IMPLICIT_DEF, [Ty::S32], &[])[0],
    }
}

pub fn split_sext_inreg<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (width, [mut low, high]) = (e.func().input_imm(inst, 1), e.halves(e.func().input(inst, 0)));
    if width < 32 {
        low = e.op(op::G_SEXT_INREG, Ty::S32, &operands![low, width]);
    }
    let high = match width {
        ..=32 => high_word(e, op::G_SEXT, low),
        _ => e.op(op::G_SEXT_INREG, Ty::S32, &operands![high, width - 32]),
    };
    replace_with_parts(e, inst, &[low, high]);
}

pub fn split_count_ones<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [low, high] = e.halves(e.func().input(inst, 0)).map(|word| e.op(op::G_CTPOP, Ty::S32, &operands![word]));
    let sum = e.binary(op::G_ADD, low, high);
    e.replace(inst, &[sum]);
}

pub fn split_bit_reverse<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [low, high] = e.halves(e.func().input(inst, 0)).map(|word| e.op(op::G_BITREVERSE, Ty::S32, &operands![word]));
    replace_with_parts(e, inst, &[high, low]);
}

/// `G_ABS`, as the greater of a value and its negation.
pub fn abs_by_max<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let value = e.func().input(inst, 0);
    let (ty, zero) = (e.ty(value), e.constant(e.ty(value), 0));
    let negation = e.op(op::G_SUB, ty, &operands![zero, value]);
    let magnitude = e.op(op::G_SMAX, ty, &operands![value, negation]);
    e.replace(inst, &[magnitude]);
}

pub fn replace_with_parts<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst, parts: &[Reg]) {
    let value = e.join(e.ty(e.func().result(inst, 0)), parts);
    e.replace(inst, &[value]);
}
