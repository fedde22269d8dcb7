//! Canonical forms, and sums.

use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Operand, Reg, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    /// The forms that the other groups expect, so this one comes first.
    pub const CANONICAL: &[Rule<T>] = rules! {
        /// A copy within one bank is its source.
        "copy" GENERIC | LEGAL | BANKED [COPY] => copy;
        /// A phi of one value is that value.
        "phi-of-one-value" GENERIC | LEGAL [G_PHI] if REPEATS => phi_of_one_value;
        /// A constant becomes the second input.
        "constant-last" GENERIC | LEGAL
            [G_ADD, G_MUL, G_AND, G_OR, G_XOR, G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_UMULH, G_SMULH, G_ICMP]
            if CONSTANT_FIRST => constant_last;
        /// A value whose demanded bits are all known is a constant.
        "known-value" GENERIC | LEGAL [G_AND, G_SHL, G_LSHR, G_ASHR, G_UBFX, G_UMULH, G_UNMERGE_VALUES] => known_value;
    };

    pub const ARITHMETIC: &[Rule<T>] = rules! {
        /// x - c → x + -c
        "sub-constant" GENERIC | LEGAL [G_SUB] of [G_CONSTANT] => sub_constant;
        /// (x op c1) op c2 → x op (c1 op c2)
        "gather-constants" GENERIC | LEGAL [G_ADD, G_MUL, G_AND, G_OR, G_XOR] of [G_CONSTANT] => gather_constants;
        /// x + (0 - y) → x - y, and x - (0 - y) → x + y
        "add-negation" GENERIC | LEGAL [G_ADD, G_SUB] of [G_SUB] => add_negation;
        /// x - !y → x + y + 1
        "sub-complement" GENERIC | LEGAL [G_SUB] of [G_XOR] => sub_complement;
        /// (x + y) - y → x, and (x - y) + y → x
        "cancel-term" GENERIC | LEGAL [G_ADD, G_SUB] of [G_ADD, G_SUB] => cancel_term;
        /// (x + (y - z)) - y → x - z
        "cancel-inner-term" GENERIC | LEGAL [G_SUB] of [G_ADD] => cancel_inner_term;
        /// c - x → !(x + !c), where that sum is there already and logic can take the `not` for free.
        "complement-of-sum" GENERIC [G_SUB] of [G_CONSTANT] => complement_of_sum;
        /// A minimum or maximum of which known bits tell the winner.
        "known-min-max" GENERIC | LEGAL [G_UMIN, G_UMAX, G_SMIN, G_SMAX] => known_min_max;
    };
}

fn copy<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    c.func
        .copied_from(c.result)
        .filter(|&source| c.func.constraint(source) == c.constraint)
        .needs("a virtual register of the same type and bank as the source")
}

fn phi_of_one_value<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let mut values = c.func.used_regs(c.inst).filter(|&value| value != c.result);
    let first =
        values.next().filter(|&first| values.all(|value| value == first)).needs("the same value in all inputs")?;
    // A control-flow mask leaves its loop through a phi, and the pseudo-instructions after it expect that.
    let is_mask = c.func.def(first).is_some_and(|def| {
        c.func.opcode(def).is_phi() || c.target.divergence(c.func, def, first) == gmir::target::Divergence::OfWave
    });
    (!is_mask && c.func.constraint(first) == c.constraint)
        .needs("a value in the bank of the phi that is no mask of control flow, nor another phi")
        .map(|()| first)
}

fn constant_last<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let at = usize::from(c.opcode == G_ICMP);
    let (inst, a, b) = (c.inst, c.input(at), c.input(at + 1));
    if c.func.splat_constant(a).is_none() || c.func.splat_constant(b).is_some() {
        return lacks(|| "a constant as the first input, and none as the second");
    }
    if let Operand::IntPredicate(predicate) = c.func.inputs(inst)[0] {
        c.func.set_input(inst, 0, predicate.swapped());
    }
    c.func.set_input(inst, at, b);
    c.func.set_input(inst, at + 1, a);
    c.changed()
}

fn known_value<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    c.width().and(c.require(G_CONSTANT))?;
    if c.opcode == G_UNMERGE_VALUES {
        return known_part(c);
    }
    let (known, ty) = (c.known(c.result), c.ty);
    (c.demanded() & !(known.zeros | known.ones) == 0)
        .needs("every bit that is read to be known")
        .map(|()| c.constant(ty, known.ones as i64))
}

fn known_part<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [low, high] = c.func.results(c.inst) else { return lacks(|| "two results") };
    let parts = [low.reg()?, high.reg()?];
    let (part, value) = parts
        .into_iter()
        .find_map(|part| {
            let value = (c.func.use_count(part) > 0).then(|| c.known(part).value())??;
            Some((part, value))
        })
        .needs("a result that is read and whose bits are all known")?;
    let ty = c.ty;
    let constant = c.constant(ty, value as i64);
    // A register that has been replaced must not stay a result.
    let (inst, unread) = (c.inst, c.new_reg(ty));
    c.func.set_result(inst, usize::from(part == parts[1]), unread);
    c.func.replace_reg(part, constant);
    c.changed()
}

fn sub_constant<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [value, constant] = c.inputs();
    let constant = c.width().and(c.func.constant(constant).needs("a constant as the second input"))?;
    Some(c.binary_imm(G_ADD, value, constant.wrapping_neg()))
}

fn gather_constants<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([inner, second], opcode) = (c.inputs(), c.opcode);
    c.width().and(c.func.constant(second).needs("a constant as the second input"))?;
    let [value, first] = c.matches(inner, opcode)?;
    c.func.constant(first).needs("a constant in the inner operation")?;
    let both = c.binary(opcode, first, second);
    Some(c.binary(opcode, value, both))
}

fn negated<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<Reg> {
    let [zero, value] = c.matches(reg, G_SUB)?;
    (c.func.splat_constant(zero) == Some(0)).needs("a subtraction from zero").map(|()| value)
}

fn add_negation<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (orders, opposite) = if c.opcode == G_ADD { (2, G_SUB) } else { (1, G_ADD) };
    let (x, y) = c.commuted()[..orders].iter().find_map(|&[x, y]| Some((x, negated(c, y)?)))?;
    c.rewrite(opposite, &operands![x, y])
}

fn sub_complement<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [x, complement] = c.inputs();
    let y = c.width().and(c.matches_not(complement))?;
    c.used_once(complement)?;
    let sum = c.add(y, x);
    Some(c.binary_imm(G_ADD, sum, 1))
}

fn cancel_term<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    if c.opcode == G_ADD {
        return c.commuted().into_iter().find_map(|[difference, y]| {
            c.matches(difference, G_SUB).and_then(|[x, subtracted]| {
                (subtracted == y).needs("the same value to be subtracted and added").map(|()| x)
            })
        });
    }
    let [sum, y] = c.inputs();
    let [a, b] = c.matches(sum, G_ADD)?;
    (b == y).then_some(a).or((a == y).then_some(b)).needs("the same value to be added and subtracted")
}

fn cancel_inner_term<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [sum, y] = c.inputs();
    let [a, b] = c.matches_once(sum, G_ADD)?;
    let (x, opcode, z) = [[a, b], [b, a]]
        .into_iter()
        .find_map(|[x, inner]| {
            let opcode = c.opcode_of(inner).filter(|&opcode| matches!(opcode, G_ADD | G_SUB))?;
            match c.matches(inner, opcode)? {
                [first, z] if first == y => Some((x, opcode, z)),
                [z, second] if second == y && opcode == G_ADD => Some((x, opcode, z)),
                _ => None,
            }
        })
        .needs("a term of the sum that itself adds the subtracted value")?;
    Some(c.binary(opcode, x, z))
}

fn complement_of_sum<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    const LOOK_BACK: usize = 24;
    let [constant, x] = c.inputs();
    let complement = !c
        .func
        .constant(constant)
        .filter(|&value| value != 0 && c.func.use_count(x) > 1)
        .needs("a constant other than 0, minus a value that has other uses")?;
    let earlier = std::iter::successors(Some(c.inst), |&inst| c.func.previous_inst(inst)).take(LOOK_BACK);
    let mut sums = earlier.filter(|&inst| c.func.opcode(inst) == G_ADD).map(|inst| c.func.result(inst, 0));
    let sum = sums
        .find(|&sum| c.matches_imm(sum, G_ADD) == Some((x, complement)) && c.is_wholly_read(sum))
        .needs("that sum shortly before, with all its bits read")?;
    let add = c.def(sum)?;
    c.func.set_flags(add, gmir::InstFlags::empty());
    Some(c.not(sum))
}

fn known_min_max<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    c.width()?;
    let (signed, minimum) = (matches!(c.opcode, G_SMIN | G_SMAX), matches!(c.opcode, G_UMIN | G_SMIN));
    c.commuted().into_iter().find_map(|[lesser, greater]| {
        let [(_, most), (least, _)] = [lesser, greater].map(|reg| super::compares::range(c.known(reg), signed));
        (most <= least)
            .needs("known bits that put one input below the other")
            .map(|()| if minimum { lesser } else { greater })
    })
}
