//! Square roots.

use FloatPredicate::*;

use crate::amdgpu::prelude::*;
use crate::lower::float::class;

pub const SINGLE: GpuLowering = custom("fsqrt-float", "corrects the hardware's root by its last place", |cx, _| {
    let [x] = cx.args();
    if cx.has_flag(InstFlags::AFN) {
        cx.keep_float_flags();
        return value(cx.unary_intrinsic(intrinsic::SQRT, x));
    }
    // Scaled, neither the operand nor a residual is lost to flushing.
    let is_small = cx.fcmp_float(Olt, x, 2f64.powi(-64));
    let x = cx.scale_if(is_small, x, 64);
    let estimate = cx.unary_intrinsic(intrinsic::SQRT, x);
    let mut root = estimate;
    // For a zero or an infinity each residual is a NaN or zero, and fails its test.
    for (step, is_closer) in [(-1, Ole), (1, Ogt)] {
        let neighbour = cx.binary_imm(G_ADD, estimate, step);
        let residual = cx.fnma(neighbour, estimate, x);
        let takes_it = cx.fcmp_float(is_closer, residual, 0.0);
        root = cx.select(takes_it, neighbour, root);
    }
    value(cx.scale_if(is_small, root, -32))
});

pub const DOUBLE: GpuLowering = custom("fsqrt-double", "refines the reciprocal root and the root together", |cx, _| {
    let [x] = cx.args();
    let is_small = cx.fcmp_float(Olt, x, 2f64.powi(-767));
    let x = cx.scale_if(is_small, x, 256);
    let (inverse, half) = (cx.unary_intrinsic(intrinsic::RSQ, x), cx.float_like(x, 0.5));
    let (root, half_inverse) = (cx.fmul(x, inverse), cx.fmul(inverse, half));
    let error = cx.fnma(half_inverse, root, half);
    let [mut root, half_inverse] = [root, half_inverse].map(|estimate| cx.fma(estimate, error, estimate));
    for _ in 0..2 {
        let residual = cx.fnma(root, root, x);
        root = cx.fma(residual, half_inverse, root);
    }
    let root = cx.scale_if(is_small, root, -128);
    let is_own_root = cx.is_class(x, class::ZERO | class::POSITIVE_INFINITY);
    value(cx.select(is_own_root, x, root))
});

pub const CLAMPED_RECIPROCAL: GpuLowering =
    custom("rsq-clamp", "bounds the reciprocal root to finite values", |cx, gpu| {
        let [x] = cx.args();
        let largest = match cx.ty(x) {
            S16 => 65504.0,
            S32 => f32::MAX.into(),
            _ => f64::MAX,
        };
        let (min, max) = (super::extremes::native(gpu, true), super::extremes::native(gpu, false));
        let inverse = cx.unary_intrinsic(intrinsic::RSQ, x);
        let below = cx.binary_float(min, inverse, largest);
        value(cx.binary_float(max, below, -largest))
    });
