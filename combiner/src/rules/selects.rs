//! Selects.

use gmir::IntPredicate::*;
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Reg, Ty, operands};

use super::compares::{chosen_constants, compare_of};
use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const SELECTS: &[Rule<T>] = rules! {
        /// select (not c), x, y → select c, y, x
        "select-on-negation" GENERIC | LEGAL [G_SELECT] of [G_XOR] => select_on_negation;
        /// A select of booleans is mask logic.
        "select-of-booleans" GENERIC [G_SELECT] if NO_WORD => select_of_booleans;
        /// An undefined arm, or one that selects on the same condition, goes.
        "select-idle-arm" GENERIC | LEGAL [G_SELECT] of [G_IMPLICIT_DEF, G_SELECT] => select_idle_arm;
        /// select (x < y), x, y → min x, y
        "select-min-max" GENERIC | LEGAL [G_SELECT] of [G_ICMP] => select_min_max;
        /// select (x >= y), x - y, x → umin x, x - y
        "select-reduced" GENERIC | LEGAL [G_SELECT] of [G_ADD, G_SUB] => select_reduced;
        /// An operation on a constant and a choice of two constants is a choice of two constants.
        "into-constant-select" GENERIC | LEGAL
            [G_ADD, G_MUL, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR]
            of [G_ZEXT, G_SEXT, G_SELECT] => into_constant_select;
        /// x & sext c → select c, x, 0, and so for x * zext c.
        "mask-by-boolean" GENERIC | LEGAL [G_AND, G_MUL] of [G_ZEXT, G_SEXT, G_SELECT] => mask_by_boolean;
    };
}

fn select_on_negation<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    let condition = c.matches_not(condition)?;
    c.rewrite(G_SELECT, &operands![condition, if_false, if_true])
}

fn select_of_booleans<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] =
        (c.ty == Ty::S1 && c.ty(c.input(0)) == Ty::S1).needs("a select of booleans").map(|()| c.inputs())?;
    let when_true = c.and(condition, if_true);
    if c.func.constant(if_true) == Some(-1) {
        return Some(c.or(condition, if_false));
    }
    let negation = c.not(condition);
    if c.func.constant(if_false) == Some(-1) {
        return Some(c.or(negation, if_true));
    }
    let when_false = c.and(negation, if_false);
    Some(c.or(when_true, when_false))
}

fn select_idle_arm<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    if let Some(&(_, other)) = [(if_true, if_false), (if_false, if_true)].iter().find(|&&(arm, _)| c.func.is_undef(arm))
    {
        return Some(other);
    }
    let inner = |arm, index| {
        c.matches::<3>(arm, G_SELECT).filter(|inner| inner[0] == condition).map_or(arm, |inner| inner[index])
    };
    let arms = (inner(if_true, 1), inner(if_false, 2));
    (arms != (if_true, if_false))
        .needs("an arm that is undefined, or a select on the same condition")
        .map(|()| c.rewrite(G_SELECT, &operands![condition, arms.0, arms.1]))?
}

fn select_min_max<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    let predicate = match compare_of(c, condition).needs("an integer compare as the condition")? {
        (predicate, a, b) if (a, b) == (if_true, if_false) => predicate,
        (predicate, a, b) if (b, a) == (if_true, if_false) => predicate.swapped(),
        _ => return lacks(|| "the arms to be the values that are compared"),
    };
    let opcode = match predicate {
        Ult | Ule => G_UMIN,
        Ugt | Uge => G_UMAX,
        Slt | Sle => G_SMIN,
        Sgt | Sge => G_SMAX,
        Eq | Ne => return lacks(|| "a compare of order"),
    };
    (c.ty.address_space().is_none().needs("integers").is_some() && c.is_legal(opcode, c.ty))
        .then(|| c.binary(opcode, if_true, if_false))
}

fn select_reduced<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [condition, if_true, if_false] = c.inputs();
    let compare = compare_of(c, condition).needs("an integer compare as the condition")?;
    c.used_once(condition)?;
    let (x, y, reduced) = match compare {
        (Uge, x, y) if x == if_false => (x, y, if_true),
        (Ult, x, y) if x == if_true => (x, y, if_false),
        _ => return lacks(|| "uge or ult, with the compared value as the arm for the lesser case"),
    };
    let negated = c.func.constant(y).map(i64::wrapping_neg);
    let is_difference = c.matches(reduced, G_SUB) == Some([x, y])
        || negated.is_some_and(|negated| c.matches_imm(reduced, G_ADD) == Some((x, negated)));
    (is_difference && c.is_wholly_read(reduced)).needs("the other arm to be the difference, with all its bits read")?;
    c.is_legal(G_UMIN, c.ty).then_some(())?;
    // The difference is now read where it wraps.
    let difference = c.def(reduced)?;
    c.func.set_flags(difference, gmir::InstFlags::empty());
    Some(c.binary(G_UMIN, x, reduced))
}

fn into_constant_select<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([chosen, constant], opcode, ty) = (c.inputs(), c.opcode, c.ty);
    let amount = c.width().and(c.func.unsigned_constant(constant).needs("a constant as the second input"))?;
    let in_range = !matches!(opcode, G_SHL | G_LSHR | G_ASHR) || amount < ty.bits().into();
    let (condition, values) =
        chosen_constants(c, chosen).needs("a first input that a boolean chooses from two constants")?;
    in_range.needs("a shift by less than the width").and(c.used_once(chosen))?;
    c.require(G_SELECT).filter(|()| ty != Ty::S1).needs("a result that is no boolean")?;
    let [if_true, if_false] = values.map(|value| {
        let value = c.constant(ty, value);
        c.binary(opcode, value, constant)
    });
    Some(c.select(condition, if_true, if_false))
}

fn mask_by_boolean<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (neutral, ty) = (if c.opcode == G_AND { -1 } else { 1 }, c.ty);
    c.width().filter(|&width| width > 1).needs("a result that is no boolean").and(c.require(G_SELECT))?;
    let (value, condition) = c
        .commuted()
        .into_iter()
        .find_map(|[value, chosen]| {
            chosen_constants(c, chosen)
                .and_then(|(condition, values)| (values == [neutral, 0]).then_some((value, condition)))
        })
        .needs("an input that a boolean chooses from 0 and the neutral element")?;
    let zero = c.constant(ty, 0);
    Some(c.select(condition, value, zero))
}
