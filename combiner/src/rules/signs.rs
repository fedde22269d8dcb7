//! Work that depends only on the sign of a value.

use gmir::IntPredicate::*;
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
        let (value, _) = c.matches_shift(sign, G_ASHR).filter(|&(_, amount)| amount + 1 == c.ty.bits())?;
        let [a, b] = c.matches_once(moved, inner)?;
        ([a, b] == [value, sign] || [b, a] == [value, sign]).then_some(value)
    })?;
    c.target.is_legal(G_ABS, c.ty).then(|| c.unary(G_ABS, value))
}

/// The value whose sign a compare tests, and whether the compare holds for a negative one.
fn tested_sign<T: CombineTarget>(c: &Combine<T>, condition: Reg) -> Option<(Reg, bool)> {
    let (predicate, value, bound) = compare_of(c, condition).filter(|_| c.func.has_one_use(condition))?;
    match (predicate, c.func.splat_constant(bound)?) {
        _ if c.ty(value).address_space().is_some() => None,
        (Slt, 0) | (Sle, -1) => Some((value, true)),
        (Sge, 0) | (Sgt, -1) => Some((value, false)),
        _ => None,
    }
}

fn extended_sign<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (value, _) = tested_sign(c, c.input(0)).filter(|&(value, if_negative)| if_negative && c.ty(value) == c.ty)?;
    let (shift, top) = (if c.opcode == G_SEXT { G_ASHR } else { G_LSHR }, c.ty.element_bits() - 1);
    (top >= 7).then(|| c.shift(shift, value, top))
}

fn select_by_signs<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    let is_packed = c.ty.is_vector() && c.ty.element() == Ty::S16 && c.target.is_legal(G_ASHR, Ty::V2S16);
    let (value, if_negative) = tested_sign(c, condition).filter(|&(value, _)| is_packed && c.ty(value) == c.ty)?;
    let [negative, positive] = if if_negative { [if_true, if_false] } else { [if_false, if_true] };
    // Where an arm is not chosen it may be poison, which logic would pass on.
    let [negative, positive] = [negative, positive].map(|arm| c.frozen(arm));
    let mask = c.shift(G_ASHR, value, 15);
    let difference = c.xor(negative, positive);
    let taken = c.and(difference, mask);
    Some(c.xor(taken, positive))
}
