//! Products of two words.

use gmir::{Inst, Reg, Ty, op, operands};

use crate::legalize::{BankRules, Emitter};

/// The low and the high word of a product.
pub fn wide_product<T: BankRules>(e: &mut Emitter<'_, T>, a: Reg, b: Reg, is_signed: bool) -> [Reg; 2] {
    [op::G_MUL, if is_signed { op::G_SMULH } else { op::G_UMULH }].map(|opcode| e.binary(opcode, a, b))
}

/// `sum, carry = a * b + addend`, with a sum and an addend of two words. The carry is that of an unsigned sum.
pub fn multiply_add<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst, is_signed: bool) {
    let [a, b, addend] = e.func().input_regs(inst);
    let ([low, high], [add_low, add_high]) = (wide_product(e, a, b, is_signed), e.halves(addend));
    let is_zero = |e: &Emitter<'_, T>, word| e.func().constant(word) == Some(0);
    let carry_is_read = e.func().use_count(e.func().result(inst, 1)) > 0;
    let (words, carry) = if is_zero(e, add_low) && (is_zero(e, add_high) || !carry_is_read) {
        ([low, e.binary(op::G_ADD, high, add_high)], e.boolean(false))
    } else {
        let [low, carry] = e.emit(op::G_UADDO, [Ty::S32, Ty::S1], &operands![low, add_low]);
        let [high, carry] = e.emit(op::G_UADDE, [Ty::S32, Ty::S1], &operands![high, add_high, carry]);
        ([low, high], carry)
    };
    let sum = e.join(Ty::S64, &words);
    e.replace(inst, &[sum, carry]);
}
