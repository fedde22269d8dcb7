//! 64-bit work that one or two 32-bit operations can do.

use gmir::bits::mask;
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Opcode, Reg, Ty, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const HALVES: &[Rule<T>] = rules! {
        /// An operation whose high word is unread, or known to be zero, works on the low words.
        "low-word-only" GENERIC | LEGAL [G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_SHL, G_SELECT]
            if WIDE => low_word_only;
        /// An operation on values that fit one word works on that word.
        "one-word-inputs" GENERIC | LEGAL
            [G_LSHR, G_UDIV, G_UREM, G_UMIN, G_UMAX, G_SMIN, G_SMAX, G_UITOFP, G_SITOFP] if WIDE => one_word_inputs;
        /// A shift by 32 or more moves one word.
        "shift-across-words" GENERIC | LEGAL [G_SHL, G_LSHR, G_ASHR] if WIDE => shift_across_words;
        /// A field that lies within one word is taken from that word.
        "field-in-one-word" GENERIC | LEGAL [G_LSHR, G_UBFX, G_SBFX, G_SEXT_INREG] if WIDE => field_in_one_word;
        /// Logic that leaves one word as it is, or makes it a constant, works on the other.
        "logic-on-one-word" GENERIC | LEGAL [G_AND, G_OR, G_XOR] if WIDE => logic_on_one_word;
        /// An add or subtract whose carries are unread or known needs none.
        "idle-carry" GENERIC | LEGAL [G_UADDO, G_USUBO, G_UADDE, G_USUBE] => idle_carry;
    };
}

/// The low or the high word of a 64-bit value.
pub(super) fn half<T: CombineTarget>(c: &mut Combine<T>, value: Reg, index: usize) -> Reg {
    if index == 0 { c.trunc(Ty::S32, value) } else { c.halves(value)[1] }
}

fn low_word_only<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (opcode, ty) = (c.opcode, c.ty);
    (c.width()? > 32).needs("a result of more than 32 bits")?;
    let extension = match (c.demanded() >> 32 != 0).then(|| c.known(c.result)) {
        None => G_ANYEXT,
        Some(known) if known.unsigned_width() <= 32 => G_ZEXT,
        Some(known) if known.signed_width() <= 32 && opcode == G_MUL => G_SEXT,
        _ => return lacks(|| "a high word that is unread, or known from the low one"),
    };
    let first = usize::from(opcode == G_SELECT);
    let (a, b) = (c.input(first), c.input(first + 1));
    if opcode == G_SHL && c.known(b).unsigned_width() > 5 {
        return lacks(|| "an amount that is known to be below 32");
    }
    let [a, b] = [a, b].map(|value| c.resize(G_ZEXT, Ty::S32, value));
    let condition = c.input(0);
    let low = if opcode == G_SELECT { c.select(condition, a, b) } else { c.binary(opcode, a, b) };
    Some(c.cast(extension, ty, low))
}

fn one_word_inputs<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (opcode, ty, a) = (c.opcode, c.ty, c.input(0));
    let signed = matches!(opcode, G_SMIN | G_SMAX | G_SITOFP);
    let mut fits = |reg: Reg, bits| {
        let known = c.known(reg);
        (if signed { known.signed_width() } else { known.unsigned_width() }) <= bits
    };
    if !fits(a, 32) || c.ty(a) != Ty::S64 {
        return lacks(|| "a first input of 64 bits that is known to fit 32");
    }
    if matches!(opcode, G_UITOFP | G_SITOFP) {
        let low = c.allows(opcode, Ty::S32).then(|| half(c, a, 0))?;
        return c.rewrite(opcode, &operands![low]);
    }
    let b = c.input(1);
    let known = c.known(b);
    let needed = if signed { known.signed_width() } else { known.unsigned_width() };
    (needed <= if opcode == G_LSHR { 5 } else { 32 })
        .needs("a second input that is known to fit 32 bits, or an amount below 32")?;
    if !c.allows(opcode, Ty::S32) {
        return None;
    }
    let [a, b] = [a, b].map(|value| c.resize(G_ZEXT, Ty::S32, value));
    let low = c.binary(opcode, a, b);
    Some(c.cast(if signed { G_SEXT } else { G_ZEXT }, ty, low))
}

fn shift_across_words<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let opcode = c.opcode;
    let (value, amount) = c.matches_shift(c.result, opcode)?;
    (c.ty == Ty::S64 && amount >= 32).needs("a shift of 64 bits by 32 or more")?;
    // Before the legalizer, a shift may be half of a rotate or of a field.
    (c.phase.contains(crate::Phases::LEGAL) || amount == 32 && opcode == G_LSHR)
        .needs("a G_LSHR by exactly 32, until the legalizer has run")?;
    let source = half(c, value, usize::from(opcode != G_SHL));
    let moved = c.shift(opcode, source, amount - 32);
    let fill = if opcode == G_ASHR { c.shift(G_ASHR, source, 31) } else { c.constant(Ty::S32, 0) };
    Some(c.merge(Ty::S64, &if opcode == G_SHL { [fill, moved] } else { [moved, fill] }))
}

fn field_in_one_word<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    (c.ty == Ty::S64).needs("a result of 64 bits")?;
    let (value, read) = (c.input(0), u64::from(64 - c.demanded().leading_zeros()));
    let constant =
        |index| c.func.unsigned_constant(c.input(index)).filter(|&bits| bits <= 64).needs("a constant offset and size");
    let (offset, size) = match c.opcode {
        G_LSHR => (constant(1)?, read),
        G_SEXT_INREG => (0, c.func.input_imm(c.inst, 1) as u64),
        _ => (constant(1)?, constant(2)?),
    };
    if size == 0 || offset >= 64 || offset % 32 + size > 32 {
        return lacks(|| "the bits that are read to lie in one word");
    }
    let (word, offset, size) = (half(c, value, offset as usize / 32), offset as u32 % 32, size as u32);
    let shifted = c.shift(G_LSHR, word, offset);
    let (extension, low) = match c.opcode {
        G_LSHR => (G_ANYEXT, shifted),
        G_UBFX => (G_ZEXT, c.zext_in_reg(shifted, size)),
        _ => (G_SEXT, c.sext_in_reg(shifted, size)),
    };
    Some(c.cast(if read <= 32 { G_ANYEXT } else { extension }, Ty::S64, low))
}

fn logic_on_one_word<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (inputs, opcode) = ((c.ty == Ty::S64).needs("a result of 64 bits").map(|()| c.inputs::<2>())?, c.opcode);
    let known = inputs.map(|input| c.known(input));
    let word = |input: usize, index: u32| known[input].field(32 * index, 32).value();
    let is_trivial = |value: u64| value == 0 || value == mask(32) && opcode != G_XOR;
    (0..4)
        .find(|&at| word(at / 2, at as u32 % 2).is_some_and(is_trivial))
        .needs("a word of an input that is known to be all zeros or all ones")?;
    let words = [0, 1].map(|index| {
        let [a, b] = [0, 1].map(|input| match word(input, index) {
            Some(value) => c.constant(Ty::S32, value as i64),
            None => half(c, inputs[input], index as usize),
        });
        c.binary(opcode, a, b)
    });
    Some(c.merge(Ty::S64, &words))
}

fn idle_carry<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (inst, [a, b], adds) = (c.inst, c.inputs(), matches!(c.opcode, G_UADDO | G_UADDE));
    let (plain, without_carry_in): (Opcode, Opcode) = if adds { (G_ADD, G_UADDO) } else { (G_SUB, G_USUBO) };
    let (width, carry_out) = (c.width()?, c.func.result(inst, 1));
    if c.opcode != without_carry_in {
        return (c.func.constant(c.input(2)) == Some(0))
            .needs("a carry in that is the constant 0")
            .map(|()| c.rewrite(without_carry_in, &operands![a, b]))?;
    }
    let (left, right) = (c.known(a), c.known(b));
    let never_carries = match adds {
        true => left.max().checked_add(right.max()).is_some_and(|most| most <= mask(width)),
        false => left.ones >= right.max(),
    };
    if !never_carries && c.func.use_count(carry_out) > 0 {
        return lacks(|| "a carry out that is unread, or known to be 0");
    }
    let flag = c.ty(carry_out);
    let results = [c.binary(plain, a, b), c.constant(flag, 0)];
    c.replace(inst, &results);
    c.changed()
}
