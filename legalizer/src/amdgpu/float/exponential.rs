//! Logarithms, exponentials and powers. The hardware has them to base 2 for floats, and flushes denormals in them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_10, LOG2_E, LOG10_2};

use FloatPredicate::*;

use crate::amdgpu::prelude::*;
use crate::lower::float::class;

/// A constant to twice the precision of a double.
#[derive(Clone, Copy)]
struct Precise(f64, f64);

impl Precise {
    /// The sum of two floats of type `ty`. For a float both have one sign, so that an infinite factor gives no NaN.
    fn in_two(self, ty: Ty) -> (f64, f64) {
        if ty == S64 {
            return (self.0, self.1);
        }
        let high = f64::from_bits(self.0.to_bits() & !bits::mask(52 - 23));
        (high, self.0 - high)
    }
}

/// The factor between the subject's base and base 2.
fn base_factor(opcode: Opcode) -> Precise {
    match opcode {
        G_FEXP => Precise(LOG2_E, 2.035_527_374_093_103_3e-17),
        G_FEXP10 => Precise(LOG2_10, 1.661_617_516_973_592e-16),
        G_FLOG => Precise(LN_2, 2.319_046_813_846_299_6e-17),
        G_FLOG10 => Precise(LOG10_2, -2.803_728_127_785_170_4e-18),
        _ => Precise(1.0, 0.0),
    }
}

pub const LOG: GpuLowering = custom("log-from-base-2", "scales a denormal up, and changes the base", |cx, gpu| {
    let ([narrow], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let (x, factor) = (cx.cast(G_FPEXT, S32, narrow), base_factor(opcode));
    let is_denormal = may_be_denormal(cx, gpu, x).then(|| cx.fcmp_float(Olt, x, f32::MIN_POSITIVE.into()));
    let scaled = is_denormal.map_or(x, |is_denormal| cx.scale_if(is_denormal, x, 32));
    let log2 = cx.unary_intrinsic(intrinsic::LOG, scaled);
    let mut rest = is_denormal.map(|is_denormal| cx.select_float(is_denormal, x, -32.0 * factor.0, 0.0));
    if opcode == G_FLOG2 {
        return value(rest.map_or(log2, |rest| cx.fadd(log2, rest)));
    }
    let mut high = factor.0;
    if ty == S32 && !cx.has_flag(InstFlags::AFN) {
        let low;
        (high, low) = factor.in_two(S32);
        rest = Some(multiply_add(cx, log2, low, rest));
    }
    let log = multiply_add(cx, log2, high, rest);
    value(cx.cast(G_FPTRUNC, ty, log))
});

fn multiply_add(cx: &mut Cx<'_>, x: Reg, factor: f64, addend: Option<Reg>) -> Reg {
    match addend {
        Some(addend) => cx.fma_float(x, factor, addend),
        None => cx.binary_float(G_FMUL, x, factor),
    }
}

fn may_be_denormal(cx: &Cx<'_>, gpu: &Subtarget, x: Reg) -> bool {
    let is_normal = cx.definition(x).is_some_and(|(opcode, def)| {
        matches!(opcode, G_FPEXT | G_SITOFP | G_UITOFP) || cx.func.intrinsic(def) == Some(intrinsic::FREXP_MANT)
    });
    gpu.mode.f32_denormals.input && !is_normal
}

pub const DOUBLE_LOG: GpuLowering =
    custom("log-by-series", "adds the exponent to a series in the mantissa", |cx, _| {
        let ([x], (high, low)) = (cx.args(), base_factor(cx.opcode).in_two(S64));
        // x = m * 2^e with m within a factor of √2 of 1, and ln m = 2 (s + s³/3 + …) for s = (m - 1) / (m + 1).
        let [mantissa, exponent] = cx.emit_many(G_FFREXP, [S64, S32], &operands![x]);
        let is_low = cx.fcmp_float(Olt, mantissa, FRAC_1_SQRT_2);
        let (mantissa, borrowed) = (cx.scale_if(is_low, mantissa, 1), cx.zext(S32, is_low));
        let exponent = cx.sub(exponent, borrowed);
        let exponent = cx.cast(G_SITOFP, S64, exponent);
        let [below, above] = [-1.0, 1.0].map(|one| cx.binary_float(G_FADD, mantissa, one));
        let s = cx.binary(G_FDIV, below, above);
        let square = cx.fmul(s, s);
        let series = cx.polynomial(square, (1..=10).rev().map(|k| 2.0 / f64::from(2 * k + 1)));
        // As 2s = (m - 1) - s (m - 1), the leading term can be the exact one.
        let correction = cx.fnma(series, square, below);
        let ln = cx.fnma(s, correction, below);
        let small = cx.binary_float(G_FMUL, exponent, low);
        let small = cx.fma_float(ln, if cx.opcode == G_FLOG { 1.0 } else { high * LOG2_E }, small);
        let mut log = cx.fma_float(exponent, high, small);
        for (predicate, bound, answer) in
            [(Oeq, f64::INFINITY, f64::INFINITY), (Olt, 0.0, f64::NAN), (Oeq, 0.0, f64::NEG_INFINITY)]
        {
            let (applies, answer) = (cx.fcmp_float(predicate, x, bound), cx.float_like(x, answer));
            log = cx.select(applies, answer, log);
        }
        value(log)
    });

pub const EXP2: GpuLowering =
    custom("exp2-scaled", "computes a denormal result larger, and scales it down", |cx, gpu| {
        let [x] = cx.args();
        if !gpu.mode.f32_denormals.output {
            return value(cx.unary_intrinsic(intrinsic::EXP2, x));
        }
        let is_denormal = cx.fcmp_float(Olt, x, -126.0);
        let raise = cx.select_float(is_denormal, x, 64.0, 0.0);
        let raised = cx.fadd(x, raise);
        let power = cx.unary_intrinsic(intrinsic::EXP2, raised);
        value(cx.scale_if(is_denormal, power, -64))
    });

pub const QUICK_EXP: GpuLowering = custom("exp-from-base-2", "changes the base with one float multiply", |cx, _| {
    let ([narrow], ty, factor) = (cx.args(), cx.result_ty(), base_factor(cx.opcode).0);
    let x = cx.cast(G_FPEXT, S32, narrow);
    let x = cx.binary_float(G_FMUL, x, factor);
    let power = if ty == S16 { cx.unary_intrinsic(intrinsic::EXP2, x) } else { cx.unary(G_FEXP2, x) };
    value(cx.cast(G_FPTRUNC, ty, power))
});

pub const EXP: GpuLowering = custom("exp-reduced", "splits the power of 2 into an integer and a fraction", |cx, _| {
    let ([x], ty, factor) = (cx.args(), cx.result_ty(), base_factor(cx.opcode));
    let (high, low) = factor.in_two(ty);
    let (format, reach) = if ty == S32 { (FloatFormat::Single, 160.0) } else { (FloatFormat::Double, 1100.0) };
    // In a sum with this, the last place is 1: it rounds to an integer, which stands in the low bits.
    let rounder = 1.5 * 2f64.powi(format.fraction_bits() as i32);
    let offset = cx.float_like(x, rounder);
    let sum = cx.fma_float(x, high, offset);
    let minus_whole = cx.fsub(offset, sum);
    let fraction = cx.fma_float(x, high, minus_whole);
    let fraction = if low == 0.0 { fraction } else { cx.fma_float(x, low, fraction) };
    let mantissa = if ty == S32 {
        cx.unary_intrinsic(intrinsic::EXP2, fraction)
    } else {
        let taylor = |degree: u8| (1..=degree).map(|k| LN_2 / f64::from(k)).product();
        cx.polynomial(fraction, (0..=13).rev().map(taylor))
    };
    let whole = cx.field(sum, 0, S32);
    let whole = cx.binary_imm(G_SUB, whole, format.encode(rounder) as i64);
    let mut power = cx.binary(G_FLDEXP, mantissa, whole);
    for (predicate, bound, answer) in [(Olt, -reach, 0.0), (Ogt, reach, f64::INFINITY)] {
        let (applies, answer) = (cx.fcmp_float(predicate, x, bound / factor.0), cx.float_like(x, answer));
        power = cx.select(applies, answer, power);
    }
    value(power)
});

pub const POWER: GpuLowering = custom("pow-by-logarithm", "takes the exponential of a multiple of the log", |cx, _| {
    let [base, power] = cx.args();
    let magnitude = cx.unary(G_FABS, base);
    let log = cx.unary(G_FLOG2, magnitude);
    // Its zero times anything is zero, which makes 1 of any power of 1 and of any power 0.
    let scaled = cx.intrinsic(intrinsic::FMUL_LEGACY, S32, &operands![log, power]);
    let unsigned = cx.unary(G_FEXP2, scaled);
    let half = cx.binary_float(G_FMUL, power, 0.5);
    let [is_fraction, is_not_even] = [power, half].map(|x| {
        let whole = cx.unary(G_INTRINSIC_TRUNC, x);
        cx.fcmp(Une, whole, x)
    });
    let (is_odd, signed) = (cx.xor(is_fraction, is_not_even), cx.binary(G_FCOPYSIGN, unsigned, base));
    let real = cx.select(is_odd, signed, unsigned);
    let (is_negative, nan) = (cx.is_class(base, class::NEGATIVE_NUMBER), cx.float_like(base, f64::NAN));
    let is_complex = cx.and(is_negative, is_fraction);
    value(cx.select(is_complex, nan, real))
});
