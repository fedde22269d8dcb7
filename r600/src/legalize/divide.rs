//! What is built from the approximate reciprocals.

use gmir::{IntPredicate, Reg, Ty};
use gmir_legalizer::lower::divide::{correct, results};
use gmir_legalizer::rule::{CustomLowering, custom};
use gmir_legalizer::{Cx, value};

use crate::Gpu;
use crate::isa::op::*;

const FRACTION_BITS: u32 = 23;
const EXPONENT_MASK: i64 = 0xff << FRACTION_BITS;
const BIAS: i64 = 127;

pub const WORDS: CustomLowering<Gpu> = custom("divide-words", "multiplies by a reciprocal and corrects", |cx, _| {
    // Two units in the last place below 2^32, so that the estimate is never too high.
    const SCALE: f64 = 4_294_966_784.0;
    let [dividend, divisor] = cx.args();
    let float = cx.unary(G_UITOFP, divisor);
    let reciprocal = cx.unary(G_R600_RCP, float);
    let scaled = cx.binary_float(G_FMUL, reciprocal, SCALE);
    let (estimate, negated) = (cx.unary(G_FPTOUI, scaled), cx.neg(divisor));
    let error = cx.mul(negated, estimate);
    let step = cx.binary(G_UMULH, estimate, error);
    let inverse = cx.add(estimate, step);
    let quotient = cx.binary(G_UMULH, dividend, inverse);
    let quotient_and_remainder = correct(cx, [dividend, divisor], quotient, 2);
    results(cx, quotient_and_remainder)
});

pub const ROUGHLY: CustomLowering<Gpu> = custom("fdiv-roughly", "multiplies by the reciprocal", |cx, _| {
    let [a, b] = cx.args();
    let reciprocal = cx.unary(G_R600_RCP, b);
    value(cx.fmul(a, reciprocal))
});

pub const ROOT: CustomLowering<Gpu> = custom("fsqrt-roughly", "inverts the reciprocal root", |cx, _| {
    let [x] = cx.args();
    let inverse = cx.unary(G_R600_RSQ, x);
    value(cx.unary(G_R600_RCP, inverse))
});

/// The steps would overflow or be flushed near the ends of the range, so they work on the significands alone.
pub const EXACTLY: CustomLowering<Gpu> = custom("fdiv-exactly", "refines the quotient of the significands", |cx, _| {
    let [(a, a_exponent, a_is_normal), (b, b_exponent, b_is_normal)] = cx.args().map(|float| take_apart(cx, float));
    let (estimate, one) = (cx.unary(G_R600_RCP, b), cx.float_like(b, 1.0));
    let error = cx.fnma(b, estimate, one);
    let reciprocal = cx.fma(error, estimate, estimate);
    let mut quotient = cx.fmul(a, reciprocal);
    for _ in 0..2 {
        let residue = cx.fnma(b, quotient, a);
        quotient = cx.fma(residue, reciprocal, quotient);
    }
    // The difference of the exponents may be past the range of one factor, but not of two.
    let exponent = cx.sub(a_exponent, b_exponent);
    let half = cx.shift(G_ASHR, exponent, 1);
    for part in [half, cx.sub(exponent, half)] {
        let biased = cx.binary_imm(G_ADD, part, BIAS);
        let power = cx.shift(G_SHL, biased, FRACTION_BITS);
        quotient = cx.fmul(quotient, power);
    }
    let (are_normal, special) = (cx.and(a_is_normal, b_is_normal), cx.fmul(a, estimate));
    value(cx.select(are_normal, quotient, special))
});

/// The signed significand, the biased exponent, and whether the float is normal. Any other is its own significand.
fn take_apart(cx: &mut Cx<'_>, float: Reg) -> (Reg, Reg, Reg) {
    let field = cx.binary_imm(G_AND, float, EXPONENT_MASK);
    let exponent = cx.shift(G_LSHR, field, FRACTION_BITS);
    let above_least = cx.binary_imm(G_ADD, exponent, -1);
    let is_normal = cx.icmp_imm(IntPredicate::Ult, above_least, 2 * BIAS);
    let (bare, one) = (cx.binary_imm(G_AND, float, !EXPONENT_MASK), cx.constant(Ty::S32, BIAS << FRACTION_BITS));
    let significand = cx.or(bare, one);
    (cx.select(is_normal, significand, float), exponent, is_normal)
}
