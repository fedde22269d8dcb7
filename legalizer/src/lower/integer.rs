//! Integer operations in terms of simpler ones, at any width.

use gmir::IntPredicate::*;
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, value, values};

pub const BOOLEAN: Lowering = lowering("boolean-logic", "computes on single bits with and, or and xor", |cx| {
    let [a, b] = cx.args();
    value(match cx.opcode {
        G_ADD | G_SUB => cx.xor(a, b),
        G_MUL | G_UMIN | G_SMAX => cx.and(a, b),
        G_UMAX | G_SMIN => cx.or(a, b),
        G_SELECT => {
            let [condition, if_true, if_false] = cx.args();
            select_boolean(cx, condition, if_true, if_false)
        }
        _ => {
            let predicate = cx.int_predicate()?;
            compare_booleans(cx, predicate, a, b)
        }
    })
});

fn select_boolean(cx: &mut Cx<'_>, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
    let [taken, passed] = [if_true, if_false].map(|arm| cx.unsigned_constant(arm));
    if passed == Some(1) {
        let opposite = cx.not(condition);
        return cx.or(opposite, if_true);
    }
    if taken == Some(1) {
        return cx.or(condition, if_false);
    }
    let opposite = cx.not(condition);
    let [first, second] = [cx.and(condition, if_true), cx.and(opposite, if_false)];
    cx.or(first, second)
}

fn compare_booleans(cx: &mut Cx<'_>, predicate: IntPredicate, a: Reg, b: Reg) -> Reg {
    // As a signed number, true is the lesser.
    let (opcode, inverted, other) = match predicate {
        Ne => return cx.xor(a, b),
        Eq => (G_XOR, b, a),
        Ult | Sgt => (G_AND, a, b),
        Ugt | Slt => (G_AND, b, a),
        Ule | Sge => (G_OR, a, b),
        Uge | Sle => (G_OR, b, a),
    };
    let inverted = cx.not(inverted);
    cx.binary(opcode, other, inverted)
}

pub const MIN_MAX: Lowering = lowering("min-max-by-select", "compares and selects", |cx| {
    let [a, b] = cx.args();
    let predicate = match cx.opcode {
        G_SMIN => Slt,
        G_SMAX => Sgt,
        G_UMIN => Ult,
        _ => Ugt,
    };
    let keeps_first = cx.icmp(predicate, a, b);
    value(cx.select(keeps_first, a, b))
});

pub const ABS: Lowering = lowering("abs-by-sign", "negates under the mask of the sign", |cx| {
    let [source] = cx.args();
    let sign = cx.sign_mask(source);
    value(negate_if(cx, source, sign))
});

pub const ABS_BY_MAX: Lowering = lowering("abs-by-max", "takes the greater of a value and its negation", |cx| {
    let [source] = cx.args();
    let negated = cx.neg(source);
    value(cx.binary(G_SMAX, source, negated))
});

pub const DISTANCE: Lowering = lowering("absolute-difference", "subtracts the lesser from the greater", |cx| {
    let [a, b] = cx.args();
    let extremes = if cx.opcode == G_ABDS { [G_SMAX, G_SMIN] } else { [G_UMAX, G_UMIN] };
    let [greater, lesser] = extremes.map(|opcode| cx.binary(opcode, a, b));
    value(cx.sub(greater, lesser))
});

pub const AVERAGE: Lowering = lowering("average", "adds the common bits to half of those that differ", |cx| {
    let ([a, b], opcode) = (cx.args(), cx.opcode);
    let different = cx.xor(a, b);
    let half = cx.shift_right(different, 1, matches!(opcode, G_SAVGFLOOR | G_SAVGCEIL));
    let (base, step) = if matches!(opcode, G_UAVGFLOOR | G_SAVGFLOOR) { (G_AND, G_ADD) } else { (G_OR, G_SUB) };
    let base = cx.binary(base, a, b);
    value(cx.binary(step, base, half))
});

pub const THREE_WAY: Lowering = lowering("three-way-compare", "selects -1, 0 or 1 by two compares", |cx| {
    let ([a, b], ty) = (cx.args(), cx.result_ty());
    let predicates = if cx.opcode == G_SCMP { [Slt, Sgt] } else { [Ult, Ugt] };
    let [less, greater] = predicates.map(|predicate| cx.icmp(predicate, a, b));
    let [minus_one, rest] = [cx.constant(ty, -1), cx.zext(ty, greater)];
    value(cx.select(less, minus_one, rest))
});

/// The wrapped result of an addition or subtraction with a flag, and its carry in.
fn wrapped(cx: &mut Cx<'_>, step: Opcode) -> (Reg, Option<Reg>) {
    let [a, b] = cx.args();
    let result = cx.binary(step, a, b);
    let Some(carry) = cx.func.used_regs(cx.subject).nth(2) else { return (result, None) };
    let ty = cx.ty(a);
    let extended = cx.zext(ty, carry);
    (cx.binary(step, result, extended), Some(carry))
}

pub const CARRY: Lowering = lowering("carry-by-compare", "finds the carry or borrow by comparing", |cx| {
    let ([a, b], adds) = (cx.args(), matches!(cx.opcode, G_UADDO | G_UADDE));
    let (result, carry_in) = wrapped(cx, if adds { G_ADD } else { G_SUB });
    let (left, right) = if adds { (result, a) } else { (a, b) };
    let mut carry = cx.icmp(Ult, left, right);
    if let Some(carry_in) = carry_in {
        let level = cx.icmp(Eq, left, right);
        let passed_on = cx.and(level, carry_in);
        carry = cx.or(carry, passed_on);
    }
    values(&[result, carry])
});

pub const OVERFLOW: Lowering = lowering("signed-overflow", "finds that a sum has moved the wrong way", |cx| {
    let ([a, b], adds) = (cx.args(), matches!(cx.opcode, G_SADDO | G_SADDE));
    let (result, carry_in) = wrapped(cx, if adds { G_ADD } else { G_SUB });
    let overflow = if carry_in.is_some() {
        // A sum has another sign than both inputs; a difference, like the subtrahend, than the minuend.
        let [first, second] = [cx.xor(result, a), cx.xor(if adds { result } else { a }, b)];
        let both = cx.and(first, second);
        cx.icmp_imm(Slt, both, 0)
    } else {
        let [fell, should_fall] = [cx.icmp(Slt, result, a), cx.icmp_imm(if adds { Slt } else { Sgt }, b, 0)];
        cx.xor(fell, should_fall)
    };
    values(&[result, overflow])
});

pub const SATURATE: Lowering = lowering("saturate-on-overflow", "selects the bound where a sum overflows", |cx| {
    let ([a, b], opcode) = (cx.args(), cx.opcode);
    let checked = match opcode {
        G_UADDSAT => G_UADDO,
        G_USUBSAT => G_USUBO,
        G_SADDSAT => G_SADDO,
        _ => G_SSUBO,
    };
    let [result, overflow] = cx.with_carry(checked, &operands![a, b]);
    let bound = match opcode {
        G_UADDSAT => cx.constant_like(a, -1),
        G_USUBSAT => cx.constant_like(a, 0),
        // A result that has overflowed has the wrong sign. Of this bound, all words but the highest are the mask itself.
        _ => {
            let [sign, greatest] = [cx.sign_mask(result), cx.signed_max(cx.ty(a))];
            let least = cx.not(greatest);
            cx.xor(sign, least)
        }
    };
    value(cx.select(overflow, bound, result))
});

pub const SATURATE_SHIFT: Lowering = lowering("saturate-shift", "selects the bound where a shift loses bits", |cx| {
    let ([source, amount], signed) = (cx.args(), cx.opcode == G_SSHLSAT);
    let shifted = cx.shl(source, amount);
    let restored = cx.binary(if signed { G_ASHR } else { G_LSHR }, shifted, amount);
    let overflow = cx.icmp(Ne, source, restored);
    let bound = if signed { signed_bound(cx, source) } else { cx.constant_like(source, -1) };
    value(cx.select(overflow, bound, shifted))
});

pub const SATURATE_TRUNC: Lowering = lowering("saturate-trunc", "clamps and then truncates", |cx| {
    let ([mut source], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    if opcode == G_TRUNC_SSAT_U {
        source = cx.binary_imm(G_SMAX, source, 0);
    }
    let clamped = clamp_to_width(cx, source, ty.element_bits(), opcode == G_TRUNC_SSAT_S);
    value(cx.trunc(ty, clamped))
});

/// The least or the greatest signed value, whichever has the sign of `like`.
fn signed_bound(cx: &mut Cx<'_>, like: Reg) -> Reg {
    let ty = cx.ty(like);
    let [sign, greatest] = [cx.sign_mask(like), cx.signed_max(ty)];
    cx.xor(sign, greatest)
}

/// The negation of `source` where `mask` is all ones, and itself where it is zero.
pub fn negate_if(cx: &mut Cx<'_>, source: Reg, mask: Reg) -> Reg {
    let flipped = cx.xor(source, mask);
    cx.sub(flipped, mask)
}

/// The nearest value that fewer bits can hold.
pub fn clamp_to_width(cx: &mut Cx<'_>, source: Reg, bits: u32, signed: bool) -> Reg {
    let ones = cx.constant_like(source, -1);
    let greatest = cx.zext_in_reg(ones, bits - u32::from(signed));
    if !signed {
        return cx.binary(G_UMIN, source, greatest);
    }
    let least = cx.not(greatest);
    let raised = cx.binary(G_SMAX, source, least);
    cx.binary(G_SMIN, raised, greatest)
}
