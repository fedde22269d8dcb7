//! Work that depends only on the sign of a value.

use gmir::IntPredicate::*;
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Reg, Ty};

use super::compares::compare_of;
use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const SIGNS: &[Rule<T>] = rules! {
        /// (x + sign) ^ sign → abs x, and so for (x ^ sign) - sign.
        "absolute-value" GENERIC | LEGAL [G_XOR, G_SUB] of [G_ASHR] => absolute_value;
        /// The extension of x < 0 is a shift of x.
        "extended-sign" GENERIC [G_SEXT, G_ZEXT] of [G_ICMP] => extended_sign;
        /// A choice between packed lanes by their signs takes a mask, and no compare for each lane.
        "select-by-signs" GENERIC [G_SELECT] if NO_WORD => select_by_signs;
    };
}

fn absolute_value<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (inner, orders) = if c.opcode == G_XOR { (G_ADD, 2) } else { (G_XOR, 1) };
    let value = c.commuted()[..orders].iter().find_map(|&[moved, sign]| {
        let (value, _) = c
            .matches_shift(sign, G_ASHR)
            .filter(|&(_, amount)| amount + 1 == c.ty.bits())
            .needs("an arithmetic shift by the width less 1")?;
        let [a, b] = c.matches_once(moved, inner)?;
        ([a, b] == [value, sign] || [b, a] == [value, sign])
            .needs("the inner operation to read the value and its sign")
            .map(|()| value)
    })?;
    c.is_legal(G_ABS, c.ty).then(|| c.unary(G_ABS, value))
}

/// The value whose sign a compare tests, and whether the compare holds for a negative one.
fn tested_sign<T: CombineTarget>(c: &Combine<T>, condition: Reg) -> Option<(Reg, bool)> {
    let (predicate, value, bound) = compare_of(c, condition).needs("an integer compare")?;
    c.used_once(condition)?;
    match (predicate, c.func.splat_constant(bound).or_else(|| c.lacks_constant(bound))?) {
        _ if c.ty(value).address_space().is_some() => lacks(|| "a compare of integers"),
        (Slt, 0) | (Sle, -1) => Some((value, true)),
        (Sge, 0) | (Sgt, -1) => Some((value, false)),
        _ => lacks(|| "a compare that tests only the sign"),
    }
}

fn extended_sign<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (value, if_negative) = tested_sign(c, c.input(0))?;
    (if_negative && c.ty(value) == c.ty).needs("a test for a negative value of the type of the result")?;
    let (shift, top) = (if c.opcode == G_SEXT { G_ASHR } else { G_LSHR }, c.ty.element_bits() - 1);
    (top >= 7).needs("at least 8 bits").map(|()| c.shift(shift, value, top))
}

fn select_by_signs<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    let is_packed = c.ty.is_vector() && c.ty.element() == Ty::S16 && c.is_legal(G_ASHR, Ty::V2S16);
    let (value, if_negative) = tested_sign(c, condition)?;
    (is_packed && c.ty(value) == c.ty)
        .needs("16-bit lanes in the compare and the select, on a GPU with packed arithmetic")?;
    let [negative, positive] = if if_negative { [if_true, if_false] } else { [if_false, if_true] };
    // Where an arm is not chosen it may be poison, which logic would pass on.
    let [negative, positive] = [negative, positive].map(|arm| c.frozen(arm));
    let mask = c.shift(G_ASHR, value, 15);
    let difference = c.xor(negative, positive);
    let taken = c.and(difference, mask);
    Some(c.xor(taken, positive))
}
