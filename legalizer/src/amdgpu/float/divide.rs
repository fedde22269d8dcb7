//! Division, from the hardware's approximate reciprocal.

use super::mode::with_denormals;
use crate::amdgpu::prelude::*;

pub const SCALED: GpuLowering = custom("fdiv-scaled", "refines a reciprocal of scaled operands, exactly", |cx, gpu| {
    let ([numerator, denominator], ty) = (cx.args(), cx.result_ty());
    let [(d, _), (n, rescales)] = [0, 1].map(|picks_numerator| {
        let results = [cx.new_reg(ty), cx.new_reg(S1)];
        cx.call_intrinsic(intrinsic::DIV_SCALE, &results, &operands![numerator, denominator, -picks_numerator]);
        (results[0], results[1])
    });
    let estimate = cx.unary_intrinsic(intrinsic::RCP, d);
    // The residuals can be denormal.
    let [residual, reciprocal, quotient] = with_denormals(cx, gpu, ty, |cx| {
        let mut reciprocal = refine_reciprocal(cx, d, estimate);
        let quotient = if ty == S64 {
            reciprocal = refine_reciprocal(cx, d, reciprocal);
            cx.fmul(n, reciprocal)
        } else {
            refined_quotient(cx, n, d, reciprocal)
        };
        [cx.fnma(d, quotient, n), reciprocal, quotient]
    });
    let rescales = match ty == S64 && !gpu.has(Feature::Gfx7) {
        true => super::oldest::is_one_scaled(cx, [[numerator, n], [denominator, d]]),
        false => rescales,
    };
    let quotient = cx.intrinsic(intrinsic::DIV_FMAS, ty, &operands![residual, reciprocal, quotient, rescales]);
    value(cx.intrinsic(intrinsic::DIV_FIXUP, ty, &operands![quotient, denominator, numerator]))
});

// A quotient of halves is a tie between two of them, or at least a float's last place away from one. So any float that
// is off by less rounds to the right half.
pub const HALF: GpuLowering = custom("fdiv-half", "divides as floats with one correction, exactly", |cx, _| {
    let [numerator, denominator] = cx.args();
    let [n, d] = [numerator, denominator].map(|half| cx.cast(G_FPEXT, S32, half));
    let reciprocal = cx.unary_intrinsic(intrinsic::RCP, d);
    let quotient = refined_quotient(cx, n, d, reciprocal);
    let quotient = cx.cast(G_FPTRUNC, S16, quotient);
    value(cx.intrinsic(intrinsic::DIV_FIXUP, S16, &operands![quotient, denominator, numerator]))
});

pub const APPROXIMATE: GpuLowering = custom("fdiv-by-reciprocal", "multiplies by the reciprocal", |cx, _| {
    let ([n, d], ty) = (cx.args(), cx.result_ty());
    if ty == S64 {
        let estimate = cx.unary_intrinsic(intrinsic::RCP, d);
        let reciprocal = refine_reciprocal(cx, d, estimate);
        let reciprocal = refine_reciprocal(cx, d, reciprocal);
        let quotient = refined_quotient(cx, n, d, reciprocal);
        return value(cx.intrinsic(intrinsic::DIV_FIXUP, ty, &operands![quotient, d, n]));
    }
    cx.keep_float_flags();
    value(match cx.float_value(n) {
        Some(1.0) => cx.unary_intrinsic(intrinsic::RCP, d),
        Some(-1.0) => {
            let negated = cx.unary(G_FNEG, d);
            cx.unary_intrinsic(intrinsic::RCP, negated)
        }
        _ => {
            let reciprocal = cx.unary_intrinsic(intrinsic::RCP, d);
            cx.fmul(n, reciprocal)
        }
    })
});

pub const FAST: GpuLowering = custom("fdiv-fast", "scales a huge divisor, whose reciprocal would flush", |cx, _| {
    let [n, d] = cx.args();
    let magnitude = cx.unary(G_FABS, d);
    let is_huge = cx.fcmp_float(FloatPredicate::Ogt, magnitude, 2f64.powi(96));
    let scale = cx.select_float(is_huge, d, 2f64.powi(-32), 1.0);
    let scaled = cx.fmul(d, scale);
    let reciprocal = cx.unary_intrinsic(intrinsic::RCP, scaled);
    let quotient = cx.fmul(n, reciprocal);
    value(cx.fmul(scale, quotient))
});

/// One Newton step, which doubles the number of right bits.
fn refine_reciprocal(cx: &mut Cx<'_>, d: Reg, reciprocal: Reg) -> Reg {
    let one = cx.float_like(d, 1.0);
    let error = cx.fnma(d, reciprocal, one);
    cx.fma(error, reciprocal, reciprocal)
}

fn refined_quotient(cx: &mut Cx<'_>, n: Reg, d: Reg, reciprocal: Reg) -> Reg {
    let quotient = cx.fmul(n, reciprocal);
    let residual = cx.fnma(d, quotient, n);
    cx.fma(residual, reciprocal, quotient)
}
