//! Compares, and the booleans that they give.

use gmir::IntPredicate::{self, *};
use gmir::analysis::KnownBits;
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{InstFlags, Operand, Reg, Ty, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const COMPARES: &[Rule<T>] = rules! {
        /// A compare that known bits decide.
        "known-compare" GENERIC | LEGAL [G_ICMP] => known_compare;
        /// A compare of a value that a boolean chooses from two constants is that boolean.
        "compare-of-boolean" GENERIC | LEGAL [G_ICMP] of [G_ZEXT, G_SEXT, G_SELECT] => compare_of_boolean;
        /// x - y == 0 → x == y, and likewise through xor and added constants.
        "equal-difference" GENERIC | LEGAL [G_ICMP] of [G_ADD, G_SUB, G_XOR] => equal_difference;
        /// A 64-bit compare of values that fit 32 bits, or of a sign alone, reads one word.
        "narrow-compare" GENERIC | LEGAL [G_ICMP] if WIDE => narrow_compare;
        /// The negation of a compare is the opposite compare.
        "invert-compare" GENERIC | LEGAL [G_XOR] of [G_ICMP, G_FCMP] => invert_compare;
        /// A branch on a negation branches the other way.
        "invert-branch" LEGAL [G_BRCOND] => invert_branch;
    };
}

/// The least and the greatest value, in the signed or the unsigned order.
pub(super) fn range(known: KnownBits, signed: bool) -> (i128, i128) {
    let (least, most) = known.signed_range();
    if signed { (least.into(), most.into()) } else { (known.ones.into(), known.max().into()) }
}

/// The parts of the `G_ICMP` that defines `reg`.
pub(super) fn compare_of<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<(IntPredicate, Reg, Reg)> {
    match *c.func.inputs(c.def(reg)?) {
        [Operand::IntPredicate(predicate), Operand::Reg(a, _), Operand::Reg(b, _)] => Some((predicate, a, b)),
        _ => None,
    }
}

/// The compare that is being combined, if it is of scalars that fit a word.
fn this_compare<T: CombineTarget>(c: &Combine<T>) -> Option<(IntPredicate, Reg, Reg)> {
    compare_of(c, c.result)
        .filter(|&(_, a, _)| c.ty == Ty::S1 && c.ty(a).is_scalar() && c.ty(a).bits() <= 64)
        .needs("a compare of scalars of at most 64 bits")
}

/// The answer of a compare, if all values that the facts admit give the same.
fn decide(predicate: IntPredicate, a: KnownBits, b: KnownBits) -> Option<bool> {
    let ((a_least, a_most), (b_least, b_most)) = (range(a, predicate.is_signed()), range(b, predicate.is_signed()));
    if predicate.is_equality() {
        let differ = a.ones & b.zeros | a.zeros & b.ones != 0;
        return (differ || a.value().is_some() && b.value().is_some()).then_some(differ == (predicate == Ne));
    }
    let answer = predicate.holds_for(a_least.cmp(&b_most));
    (answer == predicate.holds_for(a_most.cmp(&b_least))).then_some(answer)
}

fn known_compare<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (predicate, a, b) = this_compare(c)?;
    let answer = if a == b {
        predicate.holds_for(std::cmp::Ordering::Equal)
    } else {
        decide(predicate, c.known(a), c.known(b)).needs("known bits that decide the compare")?
    };
    Some(c.constant(Ty::S1, answer.into()))
}

/// `reg` as a boolean, and the constants that it gives when true and when false.
pub(super) fn chosen_constants<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<(Reg, [i64; 2])> {
    let def = c.def(reg)?;
    let values = match c.func.opcode(def) {
        G_ZEXT => [1, 0],
        G_SEXT => [-1, 0],
        G_SELECT => [c.func.constant(c.func.input(def, 1))?, c.func.constant(c.func.input(def, 2))?],
        _ => return None,
    };
    Some((c.func.input(def, 0), values)).filter(|&(condition, _)| c.ty(condition) == Ty::S1)
}

fn compare_of_boolean<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (predicate, a, b) = this_compare(c)?;
    let (condition, values) =
        chosen_constants(c, a).needs("a first input that a boolean chooses from two constants")?;
    let bound = c.known(b);
    let [if_true, if_false] =
        values.map(|value| decide(predicate, KnownBits::constant(bound.width(), value as u64), bound));
    Some(match if_true.zip(if_false).needs("known bits that decide the compare for both constants")? {
        (true, false) => condition,
        (false, true) => c.not(condition),
        (always, _) => c.constant(Ty::S1, always.into()),
    })
}

fn equal_difference<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (predicate, a, b) = this_compare(c)?;
    predicate.is_equality().needs("eq or ne")?;
    let (bound, opcode) = (
        c.func.constant(b).needs("a constant as the second input")?,
        c.opcode_of(a)
            .filter(|opcode| matches!(*opcode, G_ADD | G_SUB | G_XOR))
            .needs("a sum, a difference or an xor as the first input")?,
    );
    let [x, y] = c.matches_once(a, opcode)?;
    let other = match (opcode, c.func.constant(y)) {
        (G_SUB | G_XOR, _) if bound == 0 => y,
        (G_ADD, Some(_)) => c.sub(b, y),
        (G_XOR, Some(_)) => c.xor(b, y),
        _ => return lacks(|| "a compare with zero, or a constant in the sum or the xor"),
    };
    c.rewrite(G_ICMP, &operands![predicate, x, other])
}

fn narrow_compare<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (predicate, a, b) = this_compare(c).filter(|&(_, a, _)| c.ty(a) == Ty::S64).needs("inputs of 64 bits")?;
    let known = [c.known(a), c.known(b)];
    let bound = known[1].value().map(|bound| bound as u32);
    let (predicate, half) = match predicate {
        _ if known.iter().all(|known| known.unsigned_width() <= 32) => (predicate.unsigned(), 0),
        _ if known.iter().all(|known| known.signed_width() <= 32) => (predicate, 0),
        _ if bound.is_some() && known[0].trunc(32).value() == known[1].trunc(32).value() => (predicate, 1),
        // No low word can tip the balance against such a bound.
        Slt | Sge | Ult | Uge if bound == Some(0) => (predicate, 1),
        Sgt | Sle | Ugt | Ule if bound == Some(u32::MAX) => (predicate, 1),
        _ => return lacks(|| "known bits by which one word decides"),
    };
    let [a, b] = [a, b].map(|value| super::halves::half(c, value, half));
    c.rewrite(G_ICMP, &operands![predicate, a, b])
}

fn invert_compare<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let inverted = c.matches_not(c.result)?;
    (c.ty == Ty::S1).needs("a boolean").and(c.used_once(inverted))?;
    let compare = c
        .def(inverted)
        .filter(|&def| matches!(c.func.opcode(def), G_ICMP | G_FCMP))
        .needs("a compare as the first input")?;
    let predicate: Operand = match c.func.inputs(compare)[0] {
        Operand::IntPredicate(predicate) => predicate.inverse().into(),
        Operand::FloatPredicate(predicate) => predicate.inverse().into(),
        _ => return None,
    };
    let flags = c.func.flags(compare) - InstFlags::INTEGER_PROMISES;
    c.func.set_input(compare, 0, predicate);
    c.func.set_flags(compare, flags);
    c.bits.forget(inverted);
    Some(inverted)
}

fn invert_branch<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (branch, condition) = (c.inst, c.matches_not(c.input(0))?);
    let jump = c.func.next_inst(branch).filter(|&next| c.func.opcode(next) == G_BR).needs("a G_BR after the branch")?;
    let (taken, other) = (c.func.inputs(branch)[1], c.func.inputs(jump)[0]);
    c.func.set_input(jump, 0, taken);
    c.rewrite(G_BRCOND, &[condition.into(), other])
}
