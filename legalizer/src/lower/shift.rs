//! Shifts of several words, funnel shifts, rotates and bitfields.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, WORD, value};

/// A shift of whole words: first by words, and then within them.
pub(crate) fn in_words(cx: &mut Cx<'_>) -> Lowered {
    let ([source, amount], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let mut words = cx.words(source, G_ANYEXT);
    let fill = if opcode == G_ASHR { cx.sign_mask(words[words.len() - 1]) } else { cx.word(0) };
    let amount = cx.resize(G_ZEXT, Ty::S32, amount);
    let known = cx.known(amount);

    // From here on the words move towards the start, and the last of the `live` ones has only the fill beyond it.
    if opcode == G_SHL {
        words.reverse();
    }
    let (count, mut live) = (words.len(), words.len());
    for step in (0..count.next_power_of_two().ilog2()).map(|level| 1usize << level) {
        let bit = step as u64 * u64::from(WORD);
        if known.zeros & bit != 0 {
            continue;
        }
        let moves = if known.ones & bit != 0 {
            live = live.saturating_sub(step);
            cx.constant(Ty::S1, 1)
        } else {
            let masked = cx.binary_imm(G_AND, amount, bit as i64);
            cx.icmp_imm(IntPredicate::Ne, masked, 0)
        };
        for at in 0..count {
            words[at] = cx.select(moves, words.get(at + step).copied().unwrap_or(fill), words[at]);
        }
    }

    let within = cx.binary_imm(G_AND, amount, (WORD - 1).into());
    for at in 0..live {
        words[at] = match opcode {
            _ if at + 1 == live => cx.binary(opcode, words[at], within),
            G_SHL => cx.ternary(G_FSHL, words[at], words[at + 1], within),
            _ => cx.ternary(G_FSHR, words[at + 1], words[at], within),
        };
    }
    if opcode == G_SHL {
        words.reverse();
    }
    value(cx.join(ty, &words))
}

/// A funnel shift or a rotate, as the first.
struct Funnel {
    high: Reg,
    low: Reg,
    amount: Reg,
    leftwards: bool,
    bits: u32,
}

impl Funnel {
    fn of_subject(cx: &Cx<'_>) -> Funnel {
        let [high, low, amount] = match cx.opcode {
            G_FSHL | G_FSHR => cx.args(),
            _ => [0, 0, 1].map(|index| cx.func.input(cx.subject, index)),
        };
        Funnel { high, low, amount, leftwards: matches!(cx.opcode, G_FSHL | G_ROTL), bits: cx.ty(high).element_bits() }
    }

    /// Where the result starts in the two inputs side by side, if that is constant: from 0 to `bits`.
    fn offset(&self, cx: &Cx<'_>) -> Option<u32> {
        let splat =
            || Some(cx.func.splat_constant(self.amount)? as u64 & bits::mask(cx.ty(self.amount).element_bits()));
        let amount = if cx.ty(self.amount).is_vector() { splat() } else { cx.unsigned_constant(self.amount) };
        let amount = (amount? % u64::from(self.bits)) as u32;
        Some(if self.leftwards { self.bits - amount } else { amount })
    }

    /// The amount modulo the width, in a type that has room for the width.
    fn reduced_amount(&self, cx: &mut Cx<'_>, ty: Ty) -> Reg {
        if self.bits.is_power_of_two() {
            let amount = cx.resize(G_ZEXT, ty, self.amount);
            return cx.binary_imm(G_AND, amount, (self.bits - 1).into());
        }
        let wide = Ty::scalar(cx.width(self.amount).max(WORD));
        let amount = cx.zext(wide, self.amount);
        let reduced = cx.binary_imm(G_UREM, amount, self.bits.into());
        cx.resize(G_ZEXT, ty, reduced)
    }
}

/// For one word, on a machine that has `G_FSHR`.
pub const FUNNEL_RIGHT: Lowering =
    lowering("funnel-right", "turns a rotate or a left funnel shift to the right", |cx| {
        let funnel = Funnel::of_subject(cx);
        let Funnel { mut high, mut low, .. } = funnel;
        let mut amount = cx.resize(G_ZEXT, Ty::S32, funnel.amount);
        match funnel.offset(cx) {
            Some(WORD) => return value(high),
            Some(offset) => amount = cx.word(offset),
            None if !funnel.leftwards => {}
            None if high == low || cx.known(amount).ones & u64::from(WORD - 1) != 0 => amount = cx.neg(amount),
            None => {
                // An amount of 0 would become a whole word, so one bit of it is shifted beforehand.
                let one = cx.word(1);
                (high, low, amount) = (cx.lshr(high, one), cx.ternary(G_FSHR, high, low, one), cx.not(amount));
            }
        }
        value(cx.ternary(G_FSHR, high, low, amount))
    });

pub const FUNNEL: Lowering = lowering("funnel-by-shifts", "joins a left and a right shift", |cx| {
    let (funnel, ty) = (Funnel::of_subject(cx), cx.result_ty());
    let Funnel { high, low, leftwards, bits, .. } = funnel;
    let [upper, lower] = match funnel.offset(cx) {
        Some(0) => return value(low),
        Some(offset) if offset == bits => return value(high),
        Some(offset) if bits.is_multiple_of(WORD) => return value(funnel_words(cx, high, low, offset)),
        Some(offset) => [cx.shift(G_SHL, high, bits - offset), cx.shift(G_LSHR, low, offset)],
        None if 2 * ty.bits() <= WORD => return value(funnel_within_word(cx, &funnel)),
        None => {
            let amount = funnel.reduced_amount(cx, ty.with_element(Ty::scalar(bits.min(WORD))));
            let [(near, toward), (far, away)] =
                if leftwards { [(high, G_SHL), (low, G_LSHR)] } else { [(low, G_LSHR), (high, G_SHL)] };
            let (far, rest) = if high == low && bits.is_power_of_two() {
                let negated = cx.neg(amount);
                (far, cx.binary_imm(G_AND, negated, (bits - 1).into()))
            } else {
                // In two steps, since an amount of 0 would make this one the whole width.
                let last = cx.constant_like(amount, (bits - 1).into());
                (cx.shift(away, far, 1), cx.sub(last, amount))
            };
            [cx.binary(toward, near, amount), cx.binary(away, far, rest)]
        }
    };
    value(cx.or(upper, lower))
});

fn funnel_words(cx: &mut Cx<'_>, high: Reg, low: Reg, offset: u32) -> Reg {
    let (ty, mut words) = (cx.ty(low), cx.words(low, G_ANYEXT));
    words.extend(cx.words(high, G_ANYEXT));
    let within = cx.word(offset % WORD);
    let pairs = words.windows(2).skip((offset / WORD) as usize).take(words.len() / 2);
    let result: Parts = pairs.map(|pair| cx.ternary(G_FSHR, pair[1], pair[0], within)).collect();
    cx.join(ty, &result)
}

fn funnel_within_word(cx: &mut Cx<'_>, funnel: &Funnel) -> Reg {
    let (ty, both) = (cx.result_ty(), cx.pack(&[funnel.low, funnel.high]));
    let amount = funnel.reduced_amount(cx, Ty::S32);
    let (opcode, offset) = if funnel.leftwards { (G_SHL, funnel.bits) } else { (G_LSHR, 0) };
    let shifted = cx.binary(opcode, both, amount);
    cx.field(shifted, offset, ty)
}

pub const SEXT_IN_REG: Lowering = lowering("sext-by-shifts", "shifts the sign to the top and back", |cx| {
    let [source] = cx.args();
    let spare = cx.ty(source).element_bits().saturating_sub(cx.immediate() as u32);
    let raised = cx.shift(G_SHL, source, spare);
    value(cx.shift(G_ASHR, raised, spare))
});

pub const BITFIELD: Lowering = lowering("bitfield-by-shifts", "shifts a field to the top and back down", |cx| {
    let ([source, offset, width], opcode) = (cx.args(), cx.opcode);
    let size = cx.ty(source).element_bits();
    let size = cx.constant_like(width, size.into());
    let spare = cx.sub(size, width);
    let above = cx.sub(spare, offset);
    let raised = cx.shl(source, above);
    value(cx.binary(if opcode == G_SBFX { G_ASHR } else { G_LSHR }, raised, spare))
});
