//! Minimum and maximum. The hardware's own orders -0 below +0 and ignores a quiet NaN.

use crate::amdgpu::prelude::*;

pub const OF_NUMBERS: GpuLowering =
    custom("minnum-of-quiet", "quiets signalling NaNs, so that they lose too", |cx, gpu| {
        let may_signal = gpu.minds_signaling_nans() && !cx.has_flag(InstFlags::NNAN);
        let [a, b] = cx.args().map(|x| if may_signal { cx.unary(G_FCANONICALIZE, x) } else { x });
        let opcode = native(gpu, matches!(cx.opcode, G_FMINNUM | G_FMINIMUMNUM));
        cx.keep_float_flags();
        value(cx.binary(opcode, a, b))
    });

pub const WITH_NANS: GpuLowering = custom("minimum-by-select", "selects a NaN where an input is one", |cx, gpu| {
    let ([a, b], opcode) = (cx.args(), native(gpu, cx.opcode == G_FMINIMUM));
    let extreme = cx.binary(opcode, a, b);
    if cx.has_flag(InstFlags::NNAN) {
        return value(extreme);
    }
    let (is_nan, nan) = (cx.fcmp(FloatPredicate::Uno, a, b), cx.float_like(a, f64::NAN));
    value(cx.select(is_nan, nan, extreme))
});

/// The opcode that means what the instruction does in the function's mode.
pub fn native(gpu: &Subtarget, minimum: bool) -> Opcode {
    match (gpu.minds_signaling_nans(), minimum) {
        (true, true) => G_FMINNUM_IEEE,
        (true, false) => G_FMAXNUM_IEEE,
        (false, true) => G_FMINNUM,
        (false, false) => G_FMAXNUM,
    }
}
