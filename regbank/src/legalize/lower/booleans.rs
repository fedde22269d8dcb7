//! Booleans: lane masks on the vector unit, and words that hold 0 or 1 on the scalar unit.

use gmir::{Inst, IntPredicate, Ty, op, operands};

use crate::legalize::{BankRules, Emitter};

/// A constant, or an undefined boolean, which must still be 0 or 1.
pub fn scalar_boolean_constant<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let value = e.func().constant(e.func().result(inst, 0)).unwrap_or(0);
    e.builder.func.rewrite(inst, op::G_CONSTANT, &operands![value & 1]);
    e.keep(inst);
}

/// A truncation of a word that is 0 or 1 already.
pub fn word_as_boolean<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    if e.is_on_scalar_unit() {
        e.builder.func.set_opcode(inst, op::COPY);
        return e.keep(inst);
    }
    let is_set = e.compare(IntPredicate::Ne, e.func().input(inst, 0), 0);
    e.replace(inst, &[is_set]);
}

/// A truncation to bit 0, above which there may be anything.
pub fn low_bit<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let source = e.func().input(inst, 0);
    let word = match e.ty(source).bits() {
        32 => source,
        ..32 => e.op(op::G_ANYEXT, Ty::S32, &operands![source]),
        _ => e.split(Ty::S32, source)[0],
    };
    let bit = e.binary_imm(op::G_AND, word, 1);
    e.builder.func.set_input(inst, 0, bit);
    word_as_boolean(e, inst);
}

pub fn extend_boolean<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (ty, boolean) = (e.ty(e.func().result(inst, 0)), e.func().input(inst, 0));
    let is_signed = e.func().opcode(inst) == op::G_SEXT;
    let word_ty = if ty.bits() == 16 && !e.is_on_scalar_unit() { ty } else { Ty::S32 };
    let word = if e.is_on_scalar_unit() && !is_signed {
        // The copy gives the number a name of its own, which no vector user will take for a boolean.
        e.emit(op::COPY, [Ty::S32], &operands![boolean])[0]
    } else {
        let [set, clear] = [if is_signed { -1 } else { 1 }, 0].map(|value| e.constant(word_ty, value));
        e.select(boolean, set, clear)
    };
    let value = match ty.bits() {
        _ if ty == word_ty => word,
        16 => e.op(op::G_TRUNC, ty, &operands![word]),
        _ => {
            let high = if is_signed { word } else { e.constant(Ty::S32, 0) };
            e.join(ty, &[word, high])
        }
    };
    e.replace(inst, &[value]);
}
