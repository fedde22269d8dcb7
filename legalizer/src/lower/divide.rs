//! Integer division, as far as it needs nothing of the machine.

use gmir::op::*;
use gmir::*;

use super::integer::negate_if;
use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, WORD, value, values};

/// Gives the subject, a division of any kind, the results that it asks for.
pub fn results(cx: &Cx<'_>, [quotient, remainder]: [Reg; 2]) -> Lowered {
    match cx.opcode {
        G_UDIV | G_SDIV => value(quotient),
        G_UREM | G_SREM => value(remainder),
        _ => values(&[quotient, remainder]),
    }
}

pub const SIGNED: Lowering = lowering("divide-magnitudes", "divides without signs and puts them back", |cx| {
    let operands = cx.args();
    let quotient_and_remainder = by_magnitudes(cx, operands);
    results(cx, quotient_and_remainder)
});

/// The signed quotient and remainder, by way of `G_UDIVREM`.
pub fn by_magnitudes(cx: &mut Cx<'_>, operands: [Reg; 2]) -> [Reg; 2] {
    let ty = cx.ty(operands[0]);
    let [(dividend, dividend_sign), (divisor, divisor_sign)] = operands.map(|operand| {
        let known = cx.known(operand);
        if known.is_non_negative() {
            return (operand, cx.constant(ty, 0));
        }
        let sign = cx.sign_mask(operand);
        let mut magnitude = if ty == Ty::S32 { cx.unary(G_ABS, operand) } else { negate_if(cx, operand, sign) };
        if known.signed_width() < ty.bits() {
            magnitude = cx.emit(G_ASSERT_ZEXT, ty, &operands![magnitude, i64::from(known.signed_width())]);
        }
        (magnitude, sign)
    });
    let [quotient, remainder] = cx.emit_many(G_UDIVREM, [ty; 2], &operands![dividend, divisor]);
    let quotient_sign = cx.xor(dividend_sign, divisor_sign);
    [negate_if(cx, quotient, quotient_sign), negate_if(cx, remainder, dividend_sign)]
}

/// Takes a quotient that may be short by `steps` to the true quotient and remainder.
pub fn correct(cx: &mut Cx<'_>, [dividend, divisor]: [Reg; 2], mut quotient: Reg, steps: u32) -> [Reg; 2] {
    let (ty, product) = (cx.ty(dividend), cx.mul(quotient, divisor));
    let mut remainder = cx.sub(dividend, product);
    for _ in 0..steps {
        let is_short = cx.icmp(IntPredicate::Uge, remainder, divisor);
        let [one_more, reduced] = [cx.zext(ty, is_short), cx.sub(remainder, divisor)];
        (quotient, remainder) = (cx.add(quotient, one_more), cx.select(is_short, reduced, remainder));
    }
    [quotient, remainder]
}

/// For unsigned values of whole words. Every lane takes as many turns, so the loop is uniform.
pub const BIT_BY_BIT: Lowering = lowering("divide-in-loop", "finds one bit of the quotient in each turn", |cx| {
    let ([dividend, divisor], ty) = (cx.args(), cx.result_ty());
    debug_assert!(ty.bits().is_multiple_of(WORD));
    let start = [cx.word(ty.bits()), dividend, cx.constant(ty, 0)];
    // The dividend leaves `shifting` at the top as the quotient enters at the bottom.
    let [_, quotient, remainder] = cx.repeat(start, |cx, [turns, shifting, remainder]| {
        let [shifting, next_bit] = cx.with_carry(G_UADDO, &operands![shifting, shifting]);
        let [remainder, _] = cx.with_carry(G_UADDE, &operands![remainder, remainder, next_bit]);
        let [reduced, too_small] = cx.with_carry(G_USUBO, &operands![remainder, divisor]);
        let bit = cx.select_imm(too_small, Ty::S32, 0, 1);
        let bit = cx.zext(ty, bit);
        let next = [cx.binary_imm(G_ADD, turns, -1), cx.or(shifting, bit), cx.select(too_small, remainder, reduced)];
        (next, cx.icmp_imm(IntPredicate::Ne, next[0], 0))
    });
    results(cx, [quotient, remainder])
});
