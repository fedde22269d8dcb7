//! A minimum and a maximum with constant bounds, as one vector instruction.

use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{InstFlags, Opcode, Reg, Ty};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, bank, inline, intrinsic};

use super::floats::{clamp_canonicalizes, float_value, is_canonical};
use super::{Combine, Rule};
use crate::rules;

pub const RULES: &[Rule] = rules! {
    /// min (max x, low), high → med3 x, low, high
    "integer-median" BANKED [G_SMIN, G_SMAX, G_UMIN, G_UMAX] => integer_median;
    /// min (max x, low), high → med3 x, low, high, or for 0 and 1 a clamp.
    "float-median" BANKED [G_FMINNUM_IEEE, G_FMAXNUM_IEEE, G_FMINNUM, G_FMAXNUM] => float_median;
    /// med3 x, 0, 1 → clamp x
    "median-as-clamp" BANKED [G_AMDGPU_FMED3, G_INTRINSIC] => median_as_clamp;
};

struct Bounded {
    value: Reg,
    low: Reg,
    high: Reg,
    /// The flags of the operation that reads `value`.
    flags: InstFlags,
}

/// The instruction as the outer one of a pair of `min` and `max`, each with a constant.
fn bounded(c: &Combine, min: Opcode, max: Opcode) -> Option<Bounded> {
    let with_constant =
        |[a, b]: [Reg; 2]| [[a, b], [b, a]].into_iter().find(|&[_, bound]| c.func.splat_constant(bound).is_some());
    let [inner, outer_bound] = with_constant(c.inputs()).needs("a constant as the outer bound")?;
    (c.func.bank(c.result) == Some(bank::VGPR)).needs("a result in a vector register")?;
    let [value, inner_bound] = with_constant(c.matches_once(inner, if c.opcode == min { max } else { min })?)
        .needs("a constant as the inner bound")?;
    let (low, high) = if c.opcode == min { (inner_bound, outer_bound) } else { (outer_bound, inner_bound) };
    Some(Bounded { value, low, high, flags: c.func.flags(c.def(inner)?) })
}

/// A median takes one literal at most, or a move in its place, where the pair could take two.
fn median_pays(c: &Combine, bounds: &Bounded, is_inline: fn(i64) -> bool) -> Option<()> {
    (c.ty == Ty::S32 || c.ty == Ty::S16 && c.target.has(Feature::Gfx9)).needs("32 bits, or 16 from gfx9 on")?;
    [bounds.low, bounds.high]
        .into_iter()
        .any(|bound| c.func.constant(bound).is_some_and(is_inline) || !c.func.has_one_use(bound))
        .needs("a bound that is an inline constant, or has another use")
}

fn integer_median(c: &mut Combine) -> Option<Reg> {
    let signed = matches!(c.opcode, G_SMIN | G_SMAX);
    let (min, max, median) = if signed { (G_SMIN, G_SMAX, G_AMDGPU_SMED3) } else { (G_UMIN, G_UMAX, G_AMDGPU_UMED3) };
    let bounds = bounded(c, min, max)?;
    median_pays(c, &bounds, inline::is_integer)?;
    let (low, high) = (c.func.constant(bounds.low)?, c.func.constant(bounds.high)?);
    let in_order = if signed { low <= high } else { low as u64 <= high as u64 };
    in_order
        .needs("a lower bound that is not above the upper")
        .map(|()| c.ternary(median, bounds.value, bounds.low, bounds.high))
}

fn float_median(c: &mut Combine) -> Option<Reg> {
    let ieee = matches!(c.opcode, G_FMINNUM_IEEE | G_FMAXNUM_IEEE);
    let (min, max) = if ieee { (G_FMINNUM_IEEE, G_FMAXNUM_IEEE) } else { (G_FMINNUM, G_FMAXNUM) };
    let bounds = bounded(c, min, max)?;
    let (low, high) = (float_value(c, bounds.low)?, float_value(c, bounds.high)?);
    // A median gives `low` for a quiet NaN. So does the pair only if its maximum comes first.
    let never_nan = bounds.flags.contains(InstFlags::NNAN);
    let agrees_on_nan = never_nan || c.opcode == min && (!ieee || is_canonical(c, bounds.value));
    (low < high).needs("a lower bound below the upper")?;
    agrees_on_nan.needs("the flag nnan, or the maximum first and an input that is no signalling NaN")?;
    if (never_nan || c.target.mode.dx10_clamp) && are_unit_bounds(c, bounds.low, bounds.high) {
        return Some(clamp(c, bounds.value));
    }
    let is_inline = if c.ty == Ty::S16 { inline::is_f16 } else { inline::is_b32 };
    median_pays(c, &bounds, is_inline).map(|()| c.ternary(G_AMDGPU_FMED3, bounds.value, bounds.low, bounds.high))
}

fn median_as_clamp(c: &mut Combine) -> Option<Reg> {
    let first = usize::from(c.opcode == G_INTRINSIC);
    (first == 0 || c.func.intrinsic(c.inst) == Some(intrinsic::FMED3)).needs("a median")?;
    let [value, low, high] = [0, 1, 2].map(|index| c.input(first + index));
    let agrees_on_nan = c.flags().contains(InstFlags::NNAN) || c.target.mode.dx10_clamp && is_canonical(c, value);
    are_unit_bounds(c, low, high).needs("0 and 1 as the bounds")?;
    agrees_on_nan.needs("the flag nnan, or dx10-clamp and a canonical input")?;
    (c.func.bank(c.result) == Some(bank::VGPR)).needs("a result in a vector register").map(|()| clamp(c, value))
}

fn are_unit_bounds(c: &Combine, low: Reg, high: Reg) -> bool {
    c.func.splat_constant(low) == Some(0) && float_value(c, high) == Some(1.0)
}

fn clamp(c: &mut Combine, value: Reg) -> Reg {
    let bare = c.matches(value, G_FCANONICALIZE).filter(|_| clamp_canonicalizes(c, c.ty)).map_or(value, |[bare]| bare);
    let bare = c.in_result_bank(bare);
    c.unary(G_AMDGPU_CLAMP, bare)
}
