//! Conversions between floats and integers of any width, in terms of those of one word.

use gmir::FloatPredicate::*;
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use super::float::format_of;
use crate::rule::{Lowering, lowering};
use crate::{Cx, WORD, value};

pub const THROUGH_SINGLE: Lowering = lowering("convert-through-float", "goes by way of a 32-bit float", |cx| {
    let ([source], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    // An integer that a float has to round is infinite as a half, so two steps round only once.
    let (first, second) = if opcode == G_FPEXT { (opcode, opcode) } else { (opcode, G_FPTRUNC) };
    let single = cx.cast(first, Ty::S32, source);
    value(cx.cast(second, ty, single))
});

pub const DOUBLE_TO_HALF: Lowering = lowering("fptrunc-round-to-odd", "rounds to an odd float, then to a half", |cx| {
    let ([x], ty) = (cx.args(), cx.result_ty());
    // The set last bit remembers that something was lost, so the second rounding cannot take it for a tie.
    let (toward_zero, is_inexact) = truncate_toward_zero(cx, Ty::S32, x);
    let sticky = cx.zext(Ty::S32, is_inexact);
    let odd = cx.or(toward_zero, sticky);
    value(cx.cast(G_FPTRUNC, ty, odd))
});

/// The bits of the narrower float, and whether it differs from `x`.
fn truncate_toward_zero(cx: &mut Cx<'_>, ty: Ty, x: Reg) -> (Reg, Reg) {
    let (wide, nearest) = (cx.ty(x), cx.cast(G_FPTRUNC, ty, x));
    let back = cx.cast(G_FPEXT, wide, nearest);
    let [rounded, exact] = [back, x].map(|float| cx.unary(G_FABS, float));
    let has_grown = cx.fcmp(Ogt, rounded, exact);
    let step = cx.zext(ty, has_grown);
    (cx.sub(nearest, step), cx.fcmp(One, back, x))
}

pub const DIRECTED: Lowering = lowering("fptrunc-directed", "rounds toward zero, and steps away if it must", |cx| {
    let ([x], ty) = (cx.args(), cx.result_ty());
    let away_if = match cx.immediate() {
        0 => False,
        1 => return value(cx.cast(G_FPTRUNC, ty, x)),
        2 => Ogt,
        3 => Olt,
        _ => return Err(cx.unsupported("no rule for this rounding mode")),
    };
    let (toward_zero, is_inexact) = truncate_toward_zero(cx, ty, x);
    let is_on_that_side = cx.fcmp_float(away_if, x, 0.0);
    let steps = cx.and(is_inexact, is_on_that_side);
    let step = cx.zext(ty, steps);
    value(cx.add(toward_zero, step))
});

pub const FROM_BOOLEAN: Lowering = lowering("boolean-to-float", "selects one of two constants", |cx| {
    let ([condition], result) = (cx.args(), cx.func.result(cx.subject, 0));
    value(cx.select_float(condition, result, if cx.opcode == G_SITOFP { -1.0 } else { 1.0 }, 0.0))
});

pub const FROM_WHOLE_WORDS: Lowering = lowering("itofp-of-words", "extends the integer to whole words", |cx| {
    let ([integer], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let wide = Ty::scalar(cx.width(integer).next_multiple_of(WORD));
    let extended = cx.extend(wide, integer, opcode == G_SITOFP);
    value(cx.op(opcode, ty, &operands![extended]))
});

pub const TWO_WORDS_TO_DOUBLE: Lowering = lowering("itofp-by-halves", "converts each word exactly, and adds", |cx| {
    let ([integer], opcode) = (cx.args(), cx.opcode);
    let [low, high] = cx.word_pair(integer);
    let (low, high) = (cx.cast(G_UITOFP, Ty::S64, low), cx.cast(opcode, Ty::S64, high));
    value(cx.fma_float(high, 2f64.powi(32), low))
});

pub const FROM_WIDE: Lowering = lowering("itofp-normalized", "converts the leading bits, and scales", |cx| {
    let ([integer], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    // An integer of the float's own size has enough bits to spare for rounding.
    let dropped = Ty::scalar(cx.width(integer) - ty.bits());
    let mut leading = cx.field(integer, ty.bits(), dropped);
    if opcode == G_SITOFP {
        let next = cx.field(integer, ty.bits() - 1, dropped);
        leading = cx.xor(leading, next);
    }
    let spare = cx.op(G_CTLZ, Ty::S32, &operands![leading]);
    let normalized = cx.shl(integer, spare);
    let (top, rest) = (cx.field(normalized, dropped.bits(), ty), cx.field(normalized, 0, dropped));
    let sticky = cx.binary_imm(G_UMIN, rest, 1);
    let sticky = cx.resize(G_ZEXT, ty, sticky);
    let odd = cx.or(top, sticky);
    let (float, all) = (cx.op(opcode, ty, &operands![odd]), cx.word(dropped.bits()));
    let power = cx.sub(all, spare);
    value(cx.binary(G_FLDEXP, float, power))
});

pub const TO_ONE_WORD: Lowering = lowering("fptoi-of-a-word", "converts to a word, which holds every result", |cx| {
    let ([x], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let word = cx.op(opcode, Ty::S32, &operands![x]);
    value(cx.resize(if opcode == G_FPTOSI { G_SEXT } else { G_ZEXT }, ty, word))
});

pub const TO_WIDE: Lowering = lowering("fptoi-by-words", "takes off one word after another, highest first", |cx| {
    let ([x], ty, signed) = (cx.args(), cx.result_ty(), cx.opcode == G_FPTOSI);
    let format = format_of(cx, x)?;
    let count = ty.bits().min(1 << (format.bits() - 2 - format.fraction_bits())).div_ceil(WORD);
    // What is left of a negative number fills its words, and only a double holds one of them exactly.
    let keeps_sign = signed && format == FloatFormat::Double && ty.bits() <= 2 * WORD;
    let mut rest = cx.unary(G_INTRINSIC_TRUNC, x);
    if signed && !keeps_sign {
        rest = cx.unary(G_FABS, rest);
    }
    let mut words = Parts::new();
    for index in (1..count).rev() {
        let weight = 2f64.powi((index * WORD) as i32);
        let scaled = cx.binary_float(G_FMUL, rest, weight.recip());
        let word = cx.unary(G_FFLOOR, scaled);
        words.push(cx.op(if keeps_sign { G_FPTOSI } else { G_FPTOUI }, Ty::S32, &operands![word]));
        rest = cx.fma_float(word, -weight, rest);
    }
    words.push(cx.op(G_FPTOUI, Ty::S32, &operands![rest]));
    words.reverse();
    let joined = cx.join(Ty::scalar(count * WORD), &words);
    let integer = cx.resize(G_ZEXT, ty, joined);
    if !signed || keeps_sign {
        return value(integer);
    }
    let top = cx.field(x, format.bits() - WORD, Ty::S32);
    let sign = cx.sign_mask(top);
    let signs = cx
        .join(Ty::scalar(ty.bits().next_multiple_of(WORD)), &Parts::from_elem(sign, ty.bits().div_ceil(WORD) as usize));
    let signs = cx.trunc(ty, signs);
    let flipped = cx.xor(integer, signs);
    value(cx.sub(flipped, signs))
});

pub const SATURATING: Lowering = lowering("fptoi-saturating", "converts, and selects the bounds outside them", |cx| {
    let ([mut x], ty, signed) = (cx.args(), cx.result_ty(), cx.opcode == G_FPTOSI_SAT);
    if cx.width(x) < WORD {
        x = cx.cast(G_FPEXT, Ty::S32, x);
    }
    let (convert, limit) = (if signed { G_FPTOSI } else { G_FPTOUI }, 2f64.powi(ty.bits() as i32 - i32::from(signed)));
    let most = if signed { cx.signed_max(ty) } else { cx.constant(ty, -1) };
    let (least, inside) = (cx.not(most), cx.op(convert, ty, &operands![x]));
    // A NaN counts as below, which for an unsigned result is the 0 that it must give.
    let is_below = cx.fcmp_float(Ule, x, if signed { -limit } else { 0.0 });
    let is_above = cx.fcmp_float(Oge, x, limit);
    let bounded = cx.select(is_below, least, inside);
    let bounded = cx.select(is_above, most, bounded);
    if !signed {
        return value(bounded);
    }
    let (is_nan, zero) = (cx.fcmp(Uno, x, x), cx.constant(ty, 0));
    value(cx.select(is_nan, zero, bounded))
});

pub const ROUNDED: Lowering = lowering("round-then-convert", "rounds as a float, and converts", |cx| {
    let ([x], ty) = (cx.args(), cx.result_ty());
    let round = if matches!(cx.opcode, G_LROUND | G_LLROUND) { G_INTRINSIC_ROUND } else { G_INTRINSIC_ROUNDEVEN };
    let whole = cx.unary(round, x);
    value(cx.op(G_FPTOSI, ty, &operands![whole]))
});
