//! Integer division through the reciprocal of the float unit, which is right to one unit in the last place.

use super::prelude::*;
use crate::lower::divide::{by_magnitudes, correct, results};

/// A dividend of this many bits, moved half a step away from zero, gives a real quotient that is at least one part in
/// 2^21 from any integer. The errors of a conversion, the reciprocal and a product add up to one part in 2^22.
const EXACT_IN_FLOATS: u32 = 20;

pub const UNSIGNED: GpuLowering = custom("divide-by-reciprocal", "multiplies by a reciprocal and corrects", |cx, _| {
    let (operands, ty) = (cx.args(), cx.result_ty());
    let [dividend_bits, divisor_bits] = operands.map(|operand| cx.known(operand).unsigned_width());
    let quotient_and_remainder = if dividend_bits.max(divisor_bits) > WORD {
        let estimate = reciprocal_of_pair(cx, operands[1]);
        by_reciprocal(cx, operands, estimate, 2)
    } else {
        let words = operands.map(|operand| cx.trunc(S32, operand));
        let narrow = if let Some(divisor @ 2..) = cx.known(words[1]).value() {
            let quotient = cx.binary_imm(G_UMULH, words[0], ((1 << WORD) / divisor) as i64);
            correct(cx, words, quotient, 1)
        } else if dividend_bits <= EXACT_IN_FLOATS {
            in_floats(cx, words, false)
        } else {
            let estimate = reciprocal_of_word(cx, words[1]);
            by_reciprocal(cx, words, estimate, 1)
        };
        narrow.map(|result| cx.zext(ty, result))
    };
    results(cx, quotient_and_remainder)
});

/// For words.
pub const SIGNED: GpuLowering = custom("divide-signed", "divides in floats, or else without the signs", |cx, _| {
    let operands: [Reg; 2] = cx.args();
    let is_small = cx.known(operands[0]).signed_width() <= EXACT_IN_FLOATS;
    let quotient_and_remainder = if is_small { in_floats(cx, operands, true) } else { by_magnitudes(cx, operands) };
    results(cx, quotient_and_remainder)
});

fn in_floats(cx: &mut Cx<'_>, operands: [Reg; 2], signed: bool) -> [Reg; 2] {
    let [dividend, divisor] =
        operands.map(|word| cx.emit(if signed { G_SITOFP } else { G_UITOFP }, S32, &operands![word]));
    let mut half = cx.float_constant(S32, 0.5);
    if signed {
        let sign = cx.binary_imm(G_AND, operands[0], i32::MIN.into());
        half = cx.or(sign, half);
    }
    let [moved, reciprocal] = [cx.fadd(dividend, half), cx.unary(G_AMDGPU_RCP_IFLAG, divisor)];
    let real = cx.fmul(moved, reciprocal);
    let quotient = cx.emit(if signed { G_FPTOSI } else { G_FPTOUI }, S32, &operands![real]);
    correct(cx, operands, quotient, 0)
}

/// A little less than `2^32 / divisor`.
fn reciprocal_of_word(cx: &mut Cx<'_>, divisor: Reg) -> Reg {
    let real = cx.emit(G_UITOFP, S32, &operands![divisor]);
    let reciprocal = cx.unary(G_AMDGPU_RCP_IFLAG, real);
    let scaled = cx.binary_float(G_FMUL, reciprocal, f32::from_bits(0x4f7f_fffe).into());
    cx.emit(G_FPTOUI, S32, &operands![scaled])
}

/// A little less than `2^64 / divisor`.
fn reciprocal_of_pair(cx: &mut Cx<'_>, divisor: Reg) -> Reg {
    const WORD_RANGE: f64 = (1u64 << WORD) as f64;
    let [low, high] = cx.word_pair(divisor).map(|word| cx.emit(G_UITOFP, S32, &operands![word]));
    let [up, down] = [WORD_RANGE, -WORD_RANGE].map(|factor| cx.float_constant(S32, factor));
    let real = cx.fma(high, up, low);
    let reciprocal = cx.unary(G_AMDGPU_RCP_IFLAG, real);
    let scaled = cx.binary_float(G_FMUL, reciprocal, f32::from_bits(0x5f7f_fffc).into());
    let high = cx.binary_float(G_FMUL, scaled, WORD_RANGE.recip());
    let high = cx.unary(G_INTRINSIC_TRUNC, high);
    let low = cx.fma(high, down, scaled);
    let words = [low, high].map(|part| cx.emit(G_FPTOUI, S32, &operands![part]));
    cx.merge(S64, &words)
}

/// Each of Newton's steps doubles the right bits of the reciprocal and stays below it. After the last, the quotient
/// is short by at most two.
fn by_reciprocal(cx: &mut Cx<'_>, [dividend, divisor]: [Reg; 2], mut reciprocal: Reg, steps: u32) -> [Reg; 2] {
    let negated = cx.neg(divisor);
    for _ in 0..steps {
        let error = cx.mul(negated, reciprocal);
        let shortfall = cx.binary(G_UMULH, reciprocal, error);
        reciprocal = cx.add(reciprocal, shortfall);
    }
    let quotient = cx.binary(G_UMULH, dividend, reciprocal);
    correct(cx, [dividend, divisor], quotient, 2)
}
