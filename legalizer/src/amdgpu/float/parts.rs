//! Operations that the hardware has, but with operands in another form.

use crate::amdgpu::prelude::*;

/// The integer type in which the hardware has the exponent of a float.
fn exponent_ty(float: Ty) -> Ty {
    if float == S16 { S16 } else { S32 }
}

pub const SPLIT: GpuLowering =
    custom("frexp-apart", "reads the mantissa and the exponent each by itself", |cx, gpu| {
        let ([x], ty, wanted) = (cx.args(), cx.result_ty(), cx.func.type_at_index(cx.subject, 1));
        let mantissa = cx.unary_intrinsic(intrinsic::FREXP_MANT, x);
        let exponent = cx.intrinsic(intrinsic::FREXP_EXP, exponent_ty(ty), &operands![x]);
        let [mantissa, exponent] = if gpu.has(Feature::Gfx7) {
            [mantissa, exponent]
        } else {
            super::oldest::parts_if_finite(cx, x, [mantissa, exponent])
        };
        values(&[mantissa, cx.resize(G_SEXT, wanted, exponent)])
    });

pub const SCALE: GpuLowering =
    custom("ldexp-power", "saturates or extends the power to the hardware's width", |cx, _| {
        let ([x, mut power], ty, opcode) = (cx.args(), exponent_ty(cx.result_ty()), cx.opcode);
        if cx.known(power).signed_width() > ty.bits() {
            let limit = 1 << (ty.bits() - 1);
            power = cx.binary_imm(G_SMAX, power, -limit);
            power = cx.binary_imm(G_SMIN, power, limit - 1);
        }
        let power = cx.resize(G_SEXT, ty, power);
        cx.keep_float_flags();
        value(cx.binary(opcode, x, power))
    });

pub const TURNS: GpuLowering = custom("sine-of-turns", "gives the angle in whole turns", |cx, gpu| {
    let ([angle], function) = (cx.args(), if cx.opcode == G_FSIN { intrinsic::SIN } else { intrinsic::COS });
    let mut turns = cx.binary_float(G_FMUL, angle, std::f64::consts::TAU.recip());
    if gpu.has(Feature::TrigReducedRange) {
        turns = cx.unary_intrinsic(intrinsic::FRACT, turns);
    }
    cx.keep_float_flags();
    value(cx.unary_intrinsic(function, turns))
});
