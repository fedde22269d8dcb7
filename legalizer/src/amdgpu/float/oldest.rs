//! What gfx6 and gfx7 lack, or get wrong.

use FloatPredicate::{Oge, Ogt, Olt};

use crate::amdgpu::prelude::*;

/// From here on every double is an integer, and a sum with it rounds a smaller one to an integer.
const WHOLE: f64 = (1u64 << 52) as f64;

pub const ROUND: GpuLowering =
    custom("round-double-by-sum", "rounds by a sum with 2^52, and steps back if that went the wrong way", |cx, _| {
        let ([x], opcode) = (cx.args(), cx.opcode);
        let magnitude = cx.unary(G_FABS, x);
        let raised = cx.binary_float(G_FADD, magnitude, WHOLE);
        let nearest = cx.binary_float(G_FADD, raised, -WHOLE);
        let is_whole = cx.fcmp_float(Oge, magnitude, WHOLE);
        let nearest = cx.select(is_whole, magnitude, nearest);
        let mut rounded = cx.binary(G_FCOPYSIGN, nearest, x);
        if opcode != G_INTRINSIC_ROUNDEVEN {
            let (own, given) = if opcode == G_INTRINSIC_TRUNC { (nearest, magnitude) } else { (rounded, x) };
            let (overshoots, step) = if opcode == G_FCEIL { (Olt, 1.0) } else { (Ogt, -1.0) };
            let (is_off, stepped) = (cx.fcmp(overshoots, own, given), cx.binary_float(G_FADD, own, step));
            let mended = cx.select(is_off, stepped, own);
            rounded = cx.binary(G_FCOPYSIGN, mended, x);
        }
        value(rounded)
    });

pub const CLASS_OF_HALF: GpuLowering = custom("class-of-half", "classifies a float of the same class", |cx, _| {
    const EXPONENT: i64 = 0x7c00;
    let ([x], classes) = (cx.args(), cx.immediate());
    let bits = cx.extend(S32, x, true);
    let exponent = cx.binary_imm(G_AND, bits, EXPONENT);
    let is_greatest = cx.icmp_imm(IntPredicate::Eq, exponent, EXPONENT);
    // The exponent of a float has three more bits, which copy the sign until they are replaced.
    let aligned = cx.shift(G_SHL, bits, 13);
    let (cleared, more) = (cx.binary_imm(G_AND, aligned, !(7 << 28)), cx.select_imm(is_greatest, S32, 7 << 28, 0));
    let float = cx.or(cleared, more);
    value(cx.is_class(float, classes))
});

/// On gfx6 the flag of `V_DIV_SCALE_F64` is of no use. The quotient needs scaling if just one operand has had any.
pub fn is_one_scaled(cx: &mut Cx<'_>, pairs: [[Reg; 2]; 2]) -> Reg {
    let [a, b] = pairs.map(|pair| {
        let [given, scaled] = pair.map(|it| cx.field(it, WORD, S32));
        cx.icmp(IntPredicate::Eq, given, scaled)
    });
    cx.binary(G_XOR, a, b)
}

/// On gfx6 the parts of an infinity or a NaN are wrong.
pub fn parts_if_finite(cx: &mut Cx<'_>, x: Reg, [mantissa, exponent]: [Reg; 2]) -> [Reg; 2] {
    let magnitude = cx.unary(G_FABS, x);
    let (is_finite, zero) = (cx.fcmp_float(Olt, magnitude, f64::INFINITY), cx.constant_like(exponent, 0));
    [cx.select(is_finite, mantissa, x), cx.select(is_finite, exponent, zero)]
}
