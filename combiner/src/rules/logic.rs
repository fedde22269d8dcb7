//! `and`, `or` and `xor`.

use gmir::analysis::KnownBits;
use gmir::idioms::{Cut, TruthTable};
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Opcode, Reg, bits};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const LOGIC: &[Rule<T>] = rules! {
        /// An input that changes no demanded bit of the other goes.
        "idle-mask" GENERIC | LEGAL | BANKED [G_AND, G_OR, G_XOR]
            of [G_CONSTANT, G_FCONSTANT, COPY] if PARTLY_READ | NO_WORD => idle_mask;
        /// A network whose truth table is a constant, a copy or one operation becomes that.
        "simple-truth-table" GENERIC | LEGAL [G_AND, G_OR, G_XOR] of [G_AND, G_OR, G_XOR] => simple_truth_table;
        /// (x op z) logic (y op z) → (x logic y) op z, for a shift or an extension.
        "logic-of-twins" GENERIC | LEGAL [G_AND, G_OR, G_XOR]
            of [G_SHL, G_LSHR, G_ASHR, G_ZEXT, G_SEXT] => logic_of_twins;
        /// A sum or difference without carries is logic, and joins the network that reads it.
        "carry-free-input" GENERIC | LEGAL [G_AND, G_OR, G_XOR] of [G_ADD, G_SUB] => carry_free_input;
        /// (x & c) | (y & !c) → ((x ^ y) & c) ^ y, which has three inputs and not four.
        "merge-under-mask" LEGAL [G_OR] of [G_AND] => merge_under_mask;
    };
}

fn idle_mask<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    c.width()?;
    let demanded = c.demanded();
    // Between two unknown values that are read in full, there is next to never anything to find.
    (c.func.constant(c.input(1)).is_some() || !c.is_wholly_read(c.result) || c.ty.bits() == 1)
        .needs("a constant as the second input, or a result of which some bits are unread")?;
    let [a, b] = c.inputs();
    let (known_a, known_b) = (c.known(a), c.known(b));
    let is_idle = |value: KnownBits, mask: KnownBits| {
        let unchanged = match c.opcode {
            G_AND => value.zeros | mask.ones,
            G_OR => value.ones | mask.zeros,
            _ => mask.zeros,
        };
        demanded & !unchanged == 0
    };
    is_idle(known_a, known_b)
        .then_some(a)
        .or_else(|| is_idle(known_b, known_a).then_some(b))
        .needs("an input that is known to change no bit that is read")
}

/// Three levels reach the usual ways of writing a selection or a majority.
const CONE_DEPTH: u32 = 3;

fn simple_truth_table<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let is_logic = |reg| matches!(c.opcode_of(reg), Some(G_AND | G_OR | G_XOR));
    c.inputs::<2>().into_iter().find(|&input| is_logic(input)).needs("logic at an input")?;
    let cut = Cut::of_private_cone(c.func, c.inst, CONE_DEPTH)
        .filter(|cut| cut.size > 1)
        .needs("inner gates without other uses, on at most three values")?;
    let ty = c.ty;
    match *cut.leaves() {
        [] => c.require(G_CONSTANT).map(|()| c.constant(ty, -i64::from(cut.table == TruthTable::TRUE))),
        [leaf] if cut.table == TruthTable::A => Some(leaf),
        [leaf] => c.require(G_CONSTANT).map(|()| c.not(leaf)),
        [a, b] => {
            let (opcode, inverted) = as_one_operation(cut.table).needs("a truth table that is one operation")?;
            if inverted.iter().filter(|&&is| is).count() + 1 >= cut.size as usize
                || ty.is_vector() && inverted != [false; 3]
            {
                return lacks(|| "the new form to take fewer operations");
            }
            let mut invert = |value, index: usize| if inverted[index] { c.not(value) } else { value };
            let (a, b) = (invert(a, 0), invert(b, 1));
            let value = c.binary(opcode, a, b);
            Some(if inverted[2] { c.not(value) } else { value })
        }
        _ => lacks(|| "a truth table of at most two inputs"),
    }
}

/// The operation that computes a table of two inputs, and which of its inputs and its result must be inverted.
fn as_one_operation(table: TruthTable) -> Option<(Opcode, [bool; 3])> {
    let invert = |table: TruthTable, inverted: bool| if inverted { !table } else { table };
    let inversions = [[false; 3], [true, false, false], [false, true, false], [false, false, true]];
    inversions.into_iter().flat_map(|inverted| [G_AND, G_OR, G_XOR].map(|opcode| (opcode, inverted))).find(
        |&(opcode, [a, b, result])| {
            TruthTable::of_opcode(opcode, invert(TruthTable::A, a), invert(TruthTable::B, b))
                == Some(invert(table, result))
        },
    )
}

fn logic_of_twins<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([left, right], logic, ty) = (c.inputs(), c.opcode, c.ty);
    let inner = c.opcode_of(left)?;
    match inner {
        G_SHL | G_LSHR | G_ASHR => {
            let ([x, amount], [y, same]) = (c.matches_once(left, inner)?, c.matches_once(right, inner)?);
            let joined =
                (amount == same).needs("both shifts to have the same amount").map(|()| c.binary(logic, x, y))?;
            Some(c.binary(inner, joined, amount))
        }
        G_ZEXT | G_SEXT => {
            let ([x], [y]) = (c.matches_once(left, inner)?, c.matches_once(right, inner)?);
            let narrow = c.ty(x);
            let joined = (narrow == c.ty(y) && matches!(narrow.bits(), 1 | 32))
                .needs("both to extend a boolean, or both a word")
                .map(|()| c.binary(logic, x, y))?;
            Some(c.cast(inner, ty, joined))
        }
        _ => lacks(|| "a shift or an extension as the first input"),
    }
}

fn carry_free_input<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (sum, other, opcode) = c.commuted().into_iter().find_map(|[sum, other]| {
        let opcode = c.opcode_of(sum).filter(|&opcode| matches!(opcode, G_ADD | G_SUB))?;
        let [a, b] = c.width().and(c.matches_once(sum, opcode))?.map(|term| c.known(term));
        let is_logic = if opcode == G_ADD { a.is_disjoint_from(b) } else { b.max() & !a.ones == 0 };
        is_logic.needs("known bits that rule out a carry").map(|()| (sum, other, opcode))
    })?;
    let ([a, b], outer) = (c.matches(sum, opcode)?, c.opcode);
    let inner = if opcode == G_ADD { c.or(a, b) } else { c.xor(b, a) };
    Some(c.binary(outer, inner, other))
}

fn merge_under_mask<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [left, right] = c.inputs().map(|input| c.matches_once::<2>(input, G_AND));
    let ([x, mask], [y, rest]) = (left?, right?);
    let (mask_bits, rest_bits) =
        c.func.splat_constant(mask).zip(c.func.splat_constant(rest)).needs("two constant masks")?;
    // Whole bytes are the byte provider's, which sees through shifts too.
    let is_bytewise =
        (mask_bits as u64 & bits::mask(c.ty.element_bits())).to_le_bytes().iter().all(|it| matches!(it, 0 | 0xff));
    (mask_bits == !rest_bits && !is_bytewise).needs("complementary masks that are not whole bytes")?;
    let difference = c.xor(x, y);
    let taken = c.and(difference, mask);
    Some(c.xor(taken, y))
}
