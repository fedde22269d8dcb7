//! Float operations in terms of simpler ones.

use gmir::FloatPredicate::*;
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, WORD, value, values};

/// The masks of `G_IS_FPCLASS`.
pub mod class {
    pub const NEGATIVE_NUMBER: i64 = 0x18;
    pub const ZERO: i64 = 0x60;
    pub const POSITIVE_INFINITY: i64 = 0x200;
    pub const INFINITY: i64 = 0x204;
}

pub const SUBTRACT: Lowering = lowering("fsub-by-fneg", "adds the negation", |cx| {
    let ([a, b], add) = (cx.args(), if cx.opcode == G_FSUB { G_FADD } else { G_STRICT_FADD });
    let negated = cx.unary(G_FNEG, b);
    cx.keep_float_flags();
    value(cx.binary(add, a, negated))
});

pub const MULTIPLY_ADD: Lowering = lowering("fmad-in-two", "multiplies and then adds", |cx| {
    let [a, b, c] = cx.args();
    cx.keep_float_flags();
    let product = cx.fmul(a, b);
    value(cx.fadd(product, c))
});

pub const CONSTANT_COMPARE: Lowering = lowering("fcmp-constant", "gives the answer of `true` or `false`", |cx| {
    let (ty, answer) = (cx.result_ty(), cx.input(0) == True.into());
    value(cx.constant(ty, -i64::from(answer)))
});

pub const COPY_SIGN: Lowering = lowering("copysign-by-masks", "joins the two with and and or", |cx| {
    let ([magnitude, sign], ty) = (cx.args(), cx.result_ty());
    if ty.is_vector() {
        return value(with_sign(cx, magnitude, sign));
    }
    let part = Ty::scalar(ty.bits().min(WORD));
    let [top, sign] = [magnitude, sign].map(|float| match cx.width(float).checked_sub(part.bits()) {
        Some(offset) => cx.field(float, offset, part),
        None => {
            let (missing, wide) = (part.bits() - cx.width(float), cx.anyext(part, float));
            cx.shift(G_SHL, wide, missing)
        }
    });
    let top = with_sign(cx, top, sign);
    if part == ty {
        return value(top);
    }
    let rest = cx.field(magnitude, 0, Ty::scalar(ty.bits() - WORD));
    value(cx.join(ty, &[rest, top]))
});

fn with_sign(cx: &mut Cx<'_>, magnitude: Reg, sign: Reg) -> Reg {
    let sign_bit = 1 << (cx.ty(sign).element_bits() - 1);
    let (magnitude, sign) = (cx.binary_imm(G_AND, magnitude, sign_bit - 1), cx.binary_imm(G_AND, sign, sign_bit));
    cx.or(magnitude, sign)
}

pub const SIGN_IN_TOP_WORD: Lowering = lowering("sign-in-top-word", "changes the top word as a float", |cx| {
    let ([x], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let mut words = cx.words(x, G_ANYEXT);
    if let Some(top) = words.last_mut() {
        *top = cx.unary(opcode, *top);
    }
    value(cx.join(ty, &words))
});

pub const CLASS_OF_QUAD: Lowering = lowering("class-of-quad", "classifies a double of the same class", |cx| {
    const ALL_ONES: i64 = 0x7fff;
    let ([x], classes) = (cx.args(), cx.immediate());
    let [top, below] = [3, 2].map(|index| cx.field(x, index * WORD, Ty::S32));
    let [first, second] = [0, 1].map(|index| cx.field(x, index * WORD, Ty::S32));
    // The top word has the sign, 15 bits of exponent and 16 of fraction. A double's has room for four more of these.
    let lowered = cx.shift(G_LSHR, top, 16);
    let exponent = cx.binary_imm(G_AND, lowered, ALL_ONES);
    let [is_least, is_greatest] = [0, ALL_ONES].map(|end| cx.icmp_imm(IntPredicate::Eq, exponent, end));
    let finite = cx.select_imm(is_least, Ty::S32, 0, 1 << 20);
    let infinite = cx.word(0x7ff << 20);
    let exponent = cx.select(is_greatest, infinite, finite);
    let (sign, fraction) = (cx.binary_imm(G_AND, top, 1 << 31), cx.zext_in_reg(top, 16));
    let fraction = cx.shift(G_SHL, fraction, 4);
    let words = [[first, second, below], [sign, exponent, fraction]].map(|[a, b, c]| {
        let both = cx.or(a, b);
        cx.or(both, c)
    });
    let double = cx.join(Ty::S64, &words);
    value(cx.is_class(double, classes))
});

/// For `G_STRICT_FDIV` and `G_STRICT_FSQRT`.
pub const RELAXED: Lowering =
    lowering("strict-as-ordinary", "takes the operation that assumes the default mode", |cx| {
        let (ty, opcode) = (cx.result_ty(), if cx.opcode == G_STRICT_FDIV { G_FDIV } else { G_FSQRT });
        let inputs: builder::Parts = cx.func.used_regs(cx.subject).collect();
        cx.keep_float_flags();
        value(cx.op_regs(opcode, ty, &inputs))
    });

pub const ROUND_TO_EVEN: Lowering = lowering("rint-to-even", "rounds in the default mode", |cx| {
    let [x] = cx.args();
    cx.keep_float_flags();
    value(cx.unary(G_INTRINSIC_ROUNDEVEN, x))
});

pub const ROUND_AWAY: Lowering =
    lowering("round-half-away", "truncates, and steps away from 0 at half or more", |cx| {
        let [x] = cx.args();
        let whole = cx.unary(G_INTRINSIC_TRUNC, x);
        let fraction = cx.fsub(x, whole);
        let distance = cx.unary(G_FABS, fraction);
        let steps = cx.fcmp_float(Oge, distance, 0.5);
        let step = cx.select_float(steps, x, 1.0, 0.0);
        let step = cx.binary(G_FCOPYSIGN, step, x);
        value(cx.fadd(whole, step))
    });

pub const SPLIT: Lowering = lowering("modf-by-trunc", "subtracts the whole part", |cx| {
    let [x] = cx.args();
    let whole = cx.unary(G_INTRINSIC_TRUNC, x);
    let (fraction, is_infinite, zero) = (cx.fsub(x, whole), cx.is_class(x, class::INFINITY), cx.float_like(x, 0.0));
    let fraction = cx.select(is_infinite, zero, fraction);
    values(&[cx.binary(G_FCOPYSIGN, fraction, x), whole])
});

pub const SINE_AND_COSINE: Lowering = lowering("sincos-apart", "computes each by itself", |cx| {
    let [x] = cx.args();
    cx.keep_float_flags();
    values(&[cx.unary(G_FSIN, x), cx.unary(G_FCOS, x)])
});

pub const INTEGER_POWER: Lowering = lowering("powi-by-squaring", "multiplies the squares that the bits choose", |cx| {
    let [mut square, power] = cx.args();
    let (one, count) = (cx.float_like(square, 1.0), cx.unary(G_ABS, power));
    let mut product = None;
    for bit in 0..cx.known(count).unsigned_width() {
        let masked = cx.binary_imm(G_AND, count, 1 << bit.min(63));
        let is_set = cx.icmp_imm(IntPredicate::Ne, masked, 0);
        let factor = cx.select(is_set, square, one);
        if factor != one {
            product = Some(product.map_or(factor, |product| cx.fmul(product, factor)));
        }
        square = cx.fmul(square, square);
    }
    let (product, is_negative) = (product.unwrap_or(one), cx.icmp_imm(IntPredicate::Slt, power, 0));
    cx.keep_float_flags();
    let reciprocal = cx.binary(G_FDIV, one, product);
    value(cx.select(is_negative, reciprocal, product))
});

pub const REMAINDER: Lowering = lowering("frem-by-long-division", "takes away multiples, largest first", |cx| {
    let [x, y] = cx.args();
    if cx.has_flag(InstFlags::AFN) {
        cx.keep_float_flags();
        return value(take_multiples(cx, x, y));
    }
    let format = format_of(cx, x)?;
    // The quotient of one step must be an integer that the format holds exactly.
    let bits_per_step = format.fraction_bits() - 1;
    let exponents = (1 << (format.bits() - 1 - format.fraction_bits())) + format.fraction_bits();
    let (dividend, divisor) = (cx.unary(G_FABS, x), cx.unary(G_FABS, y));
    let divisor_exponent = exponent(cx, divisor);
    let reach = cx.binary_imm(G_ADD, divisor_exponent, bits_per_step.into());
    let mut rest = dividend;
    for _ in 0..exponents.div_ceil(bits_per_step) {
        let rest_exponent = exponent(cx, rest);
        let excess = cx.sub(rest_exponent, reach);
        let scale = cx.binary_imm(G_SMAX, excess, 0);
        let scaled = cx.binary(G_FLDEXP, divisor, scale);
        // The quotient may have been rounded up to the next integer.
        let left = take_multiples(cx, rest, scaled);
        let (overshot, restored) = (cx.fcmp_float(Olt, left, 0.0), cx.fadd(left, scaled));
        rest = cx.select(overshot, restored, left);
    }
    let (is_smaller, signed) = (cx.fcmp(Olt, dividend, divisor), cx.binary(G_FCOPYSIGN, rest, x));
    value(cx.select(is_smaller, x, signed))
});

fn take_multiples(cx: &mut Cx<'_>, x: Reg, y: Reg) -> Reg {
    let quotient = cx.binary(G_FDIV, x, y);
    let whole = cx.unary(G_INTRINSIC_TRUNC, quotient);
    cx.fnma(whole, y, x)
}

fn exponent(cx: &mut Cx<'_>, x: Reg) -> Reg {
    let ty = cx.ty(x);
    cx.emit_many(G_FFREXP, [ty, Ty::S32], &operands![x])[1]
}

pub(super) fn format_of(cx: &Cx<'_>, float: Reg) -> Result<FloatFormat> {
    FloatFormat::of_width(cx.width(float)).ok_or_else(|| cx.unsupported("no float has this width"))
}

impl Cx<'_> {
    /// One of two float constants of the type of `like`.
    pub fn select_float(&mut self, condition: Reg, like: Reg, if_true: f64, if_false: f64) -> Reg {
        let (if_true, if_false) = (self.float_like(like, if_true), self.float_like(like, if_false));
        self.select(condition, if_true, if_false)
    }

    /// `x * 2^power` where the condition holds, and else `x`.
    pub fn scale_if(&mut self, condition: Reg, x: Reg, power: i64) -> Reg {
        let power = self.select_imm(condition, Ty::S32, power, 0);
        self.binary(G_FLDEXP, x, power)
    }

    /// `x * factor + addend`, rounded once.
    pub fn fma_float(&mut self, x: Reg, factor: f64, addend: Reg) -> Reg {
        let factor = self.float_like(x, factor);
        self.fma(x, factor, addend)
    }

    /// A polynomial in `x` by Horner's rule, from its coefficients, highest first.
    pub fn polynomial(&mut self, x: Reg, coefficients: impl IntoIterator<Item = f64>) -> Reg {
        let mut sum = None;
        for coefficient in coefficients {
            let coefficient = self.float_like(x, coefficient);
            sum = Some(sum.map_or(coefficient, |sum| self.fma(sum, x, coefficient)));
        }
        sum.unwrap_or_else(|| self.float_like(x, 0.0))
    }
}
