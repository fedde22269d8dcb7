//! Products that are wider than a word, and what is built on them.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use super::integer::clamp_to_width;
use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, WORD, value, values};

/// Adds the unsigned product of two words to two words, low one first. It returns the sum and its carry.
pub type AddProduct = fn(&mut Cx<'_>, [Reg; 2], [Reg; 2]) -> ([Reg; 2], Reg);

/// The [`AddProduct`] of a machine that has no instruction for it.
pub fn add_product(cx: &mut Cx<'_>, [a, b]: [Reg; 2], addend: [Reg; 2]) -> ([Reg; 2], Reg) {
    let product = [cx.mul(a, b), cx.binary(G_UMULH, a, b)];
    if addend.iter().all(|&word| cx.func.constant(word) == Some(0)) {
        return (product, cx.constant(Ty::S1, 0));
    }
    let [low, carry] = cx.with_carry(G_UADDO, &operands![product[0], addend[0]]);
    let [high, carry] = cx.with_carry(G_UADDE, &operands![product[1], addend[1], carry]);
    ([low, high], carry)
}

/// The code for a product grows with the words of one factor times those of the other. Where both have more than
/// these, it is a loop.
const MOST_UNROLLED_WORDS: usize = 32;

/// Multiplies column by column. A column's sum has three words, of which the upper two start the next column.
pub fn in_words(cx: &mut Cx<'_>, add_product: AddProduct) -> Lowered {
    let ty = cx.result_ty();
    let [a, b] = cx.args().map(|factor| bounded_words(cx, factor));
    let length = |words: &[(Reg, u64)]| words.iter().filter(|&&(_, max)| max != 0).count();
    if length(&a).min(length(&b)) > MOST_UNROLLED_WORDS {
        let turns = b.iter().rposition(|&(_, max)| max != 0).map_or(0, |last| last + 1);
        return value(word_by_word(cx, turns as u32));
    }
    let zero = cx.word(0);
    // The greatest value of the sum tells when there can be no carry.
    let (mut product, mut sum, mut greatest) = (Parts::new(), [zero; 3], 0u128);
    for column in 0..a.len() {
        let columns_left = a.len() - column;
        for (&(x, max_x), &(y, max_y)) in a.iter().zip(b[..=column].iter().rev()) {
            if max_x == 0 || max_y == 0 {
                continue;
            }
            greatest += u128::from(max_x * max_y);
            if columns_left == 1 || greatest >> WORD == 0 {
                let low = cx.mul(x, y);
                sum[0] = cx.add(sum[0], low);
                continue;
            }
            let ([low, high], carry) = add_product(cx, [x, y], [sum[0], sum[1]]);
            (sum[0], sum[1]) = (low, high);
            if columns_left > 2 && greatest >> (2 * WORD) != 0 {
                sum[2] = add_carry(cx, sum[2], carry);
            }
        }
        product.push(sum[0]);
        (sum, greatest) = ([sum[1], sum[2], zero], greatest >> WORD);
    }
    value(cx.join(ty, &product))
}

/// Each turn adds the first factor times one word of the second. Every lane takes as many, so the loop is uniform.
fn word_by_word(cx: &mut Cx<'_>, turns: u32) -> Reg {
    let ([a, b], ty) = (cx.args(), cx.result_ty());
    let start = [cx.word(turns), a, b, cx.constant(ty, 0)];
    let [.., product] = cx.repeat(start, |cx, [turns, a, b, sum]| {
        let word = cx.field(b, 0, Ty::S32);
        let word = cx.zext(ty, word);
        let row = cx.mul(a, word);
        let next =
            [cx.binary_imm(G_ADD, turns, -1), cx.shift(G_SHL, a, WORD), cx.shift(G_LSHR, b, WORD), cx.add(sum, row)];
        (next, cx.icmp_imm(IntPredicate::Ne, next[0], 0))
    });
    product
}

/// The words of a factor, each with its greatest value.
fn bounded_words(cx: &mut Cx<'_>, factor: Reg) -> smallvec::SmallVec<[(Reg, u64); 4]> {
    let words = cx.known_words(factor);
    words.into_iter().map(|(word, known)| (word, known.max())).collect()
}

fn add_carry(cx: &mut Cx<'_>, word: Reg, carry: Reg) -> Reg {
    if cx.func.constant(word) == Some(0) {
        return cx.zext(Ty::S32, carry);
    }
    let zero = cx.word(0);
    cx.with_carry(G_UADDE, &operands![word, zero, carry])[0]
}

/// The low and the high half of the whole product.
fn whole_product(cx: &mut Cx<'_>, [a, b]: [Reg; 2], signed: bool) -> [Reg; 2] {
    let ty = cx.ty(a);
    let wide = Ty::scalar((2 * ty.bits()).next_multiple_of(WORD));
    // Words of sign would each be multiplied out, so past one word the unsigned product is mended instead.
    let mends = signed && ty.bits() > WORD;
    let [wide_a, wide_b] = [a, b].map(|factor| cx.extend(wide, factor, signed && !mends));
    let product = cx.mul(wide_a, wide_b);
    let [low, mut high] = [0, ty.bits()].map(|offset| cx.field(product, offset, ty));
    if mends {
        for (factor, other) in [(a, b), (b, a)] {
            let sign = cx.sign_mask(factor);
            let excess = cx.and(other, sign);
            high = cx.sub(high, excess);
        }
    }
    [low, high]
}

pub const HIGH: Lowering = lowering("multiply-high", "takes the upper half of the whole product", |cx| {
    let (factors, signed) = (cx.args(), cx.opcode == G_SMULH);
    value(whole_product(cx, factors, signed)[1])
});

pub const OVERFLOW: Lowering = lowering("multiply-overflow", "tests the upper half of the whole product", |cx| {
    let (factors, signed) = (cx.args(), cx.opcode == G_SMULO);
    let [low, high] = whole_product(cx, factors, signed);
    let extension = if signed { cx.sign_mask(low) } else { cx.constant_like(low, 0) };
    values(&[low, cx.icmp(IntPredicate::Ne, high, extension)])
});

pub const FIXED_POINT: Lowering = lowering("fixed-point", "multiplies or divides exactly, and then scales", |cx| {
    let (ty, opcode) = (cx.result_ty(), cx.opcode);
    let scale = u32::try_from(cx.immediate()).ok().filter(|&scale| scale <= ty.bits());
    let scale = scale.ok_or_else(|| cx.invalid("the scale exceeds the width"))?;
    let signed = matches!(opcode, G_SMULFIX | G_SMULFIXSAT | G_SDIVFIX | G_SDIVFIXSAT);
    let multiplies = matches!(opcode, G_SMULFIX | G_UMULFIX | G_SMULFIXSAT | G_UMULFIXSAT);
    let exact_bits = ty.bits() + if multiplies { ty.bits() } else { scale + 1 };
    let wide = Ty::scalar(exact_bits.next_multiple_of(WORD));
    let [a, b] = cx.args().map(|operand| cx.extend(wide, operand, signed));
    let mut result = if multiplies {
        let product = cx.mul(a, b);
        cx.shift_right(product, scale, signed)
    } else {
        let scaled = cx.shift(G_SHL, a, scale);
        if signed { floor_divide(cx, scaled, b) } else { cx.binary(G_UDIV, scaled, b) }
    };
    if matches!(opcode, G_SMULFIXSAT | G_UMULFIXSAT | G_SDIVFIXSAT | G_UDIVFIXSAT) {
        result = clamp_to_width(cx, result, ty.bits(), signed);
    }
    value(cx.trunc(ty, result))
});

fn floor_divide(cx: &mut Cx<'_>, dividend: Reg, divisor: Reg) -> Reg {
    let ty = cx.ty(dividend);
    let [quotient, remainder] = cx.emit_many(G_SDIVREM, [ty; 2], &operands![dividend, divisor]);
    let signs = cx.xor(dividend, divisor);
    let [negative, inexact] = [cx.icmp_imm(IntPredicate::Slt, signs, 0), cx.icmp_imm(IntPredicate::Ne, remainder, 0)];
    let rounded_up = cx.and(negative, inexact);
    let excess = cx.zext(ty, rounded_up);
    cx.sub(quotient, excess)
}

pub const CARRYLESS: Lowering = lowering("carryless-multiply", "adds the partial products without carries", |cx| {
    const WIDEST: u32 = 128;
    let ([a, b], ty) = (cx.args(), cx.result_ty());
    if ty.element_bits() > WIDEST {
        return Err(cx.unsupported(format!("a carryless product has at most {WIDEST} bits")));
    }
    let zero = cx.constant(ty, 0);
    value((0..ty.element_bits()).fold(zero, |sum, bit| {
        let at_top = cx.shift(G_SHL, b, ty.element_bits() - 1 - bit);
        let (is_set, shifted) = (cx.sign_mask(at_top), cx.shift(G_SHL, a, bit));
        let partial = cx.and(is_set, shifted);
        cx.xor(sum, partial)
    }))
});
