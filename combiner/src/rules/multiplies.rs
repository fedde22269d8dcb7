//! Multiplies, and part 4 of the idioms: those of 24 bits.
//!
//! A 64-bit product of small factors is cut into its two words before the legalizer can take it apart. Which of the
//! words then become 24-bit multiplies is decided later, when it is known on which unit they run.

use gmir::bits::mask;
use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{Reg, Ty};

use super::halves::half;
use crate::{Combine, CombineTarget, Rule, rules};

const FACTOR_BITS: u32 = 24;

impl<T: CombineTarget> Rule<T> {
    pub const MULTIPLIES: &[Rule<T>] = rules! {
        /// A multiply by a power of two is a shift, and by -1 a negation.
        "multiply-by-power-of-two" GENERIC | LEGAL [G_MUL] => multiply_by_power_of_two;
        /// A 64-bit product of 24-bit factors is a low and a high multiply of words.
        "wide-mul24" GENERIC [G_MUL] if WIDE => wide_mul24;
        /// A multiply of 24-bit factors uses the short multiplier, which needs no masks.
        "mul24" BANKED [G_MUL, G_UMULH, G_SMULH] => mul24;
    };
}

fn multiply_by_power_of_two<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [value, factor] = c.inputs();
    match c.func.splat_constant(factor).needs("a constant as the second factor")? {
        -1 => c.require(G_SUB).map(|()| c.neg(value)),
        factor if factor > 0 && factor.count_ones() == 1 => {
            c.require(G_SHL).map(|()| c.shift(G_SHL, value, factor.ilog2()))
        }
        _ => lacks(|| "a factor that is -1 or a power of two"),
    }
}

/// Whether both factors fit 24 bits.
fn are_small<T: CombineTarget>(c: &mut Combine<T>, signed: bool) -> bool {
    c.inputs::<2>().into_iter().all(|factor| {
        let known = c.known(factor);
        (if signed { known.signed_width() } else { known.unsigned_width() }) <= FACTOR_BITS
    })
}

fn wide_mul24<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ty = c.ty;
    (c.width()? > 32).needs("a result of more than 32 bits")?;
    let signed = [false, true]
        .into_iter()
        .find(|&signed| are_small(c, signed))
        .needs("both factors to be known to fit 24 bits")?;
    let [a, b] = c.inputs().map(|factor| half(c, factor, 0));
    let words = [c.mul(a, b), c.binary(if signed { G_SMULH } else { G_UMULH }, a, b)];
    let product = c.merge(Ty::S64, &words);
    Some(c.trunc(ty, product))
}

fn mul24<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let high = (c.ty == Ty::S32).needs("a result of 32 bits").map(|()| c.opcode != G_MUL)?;
    let signed = [false, true].into_iter().find(|&signed| {
        c.target
            .prefers_mul24(c.func, c.result, signed, high)
            .needs("a product on a unit that has the short multiplier")
            .is_some()
            && match c.opcode {
                G_MUL => c.demanded() >> FACTOR_BITS == 0 || are_small(c, signed),
                // Factors that fit 24 unsigned bits are positive words, so their signed product is the same.
                G_SMULH => are_small(c, signed),
                _ => !signed && are_small(c, false),
            }
            .needs("both factors to be known to fit 24 bits")
            .is_some()
    })?;
    let factors = c.inputs().map(|factor| {
        let bare = without_top_byte_work(c, factor);
        c.in_result_bank(bare)
    });
    Some(c.target.build_mul24(&mut c.builder, factors, signed, high))
}

/// The earliest value that has the low 24 bits of `factor`.
fn without_top_byte_work<T: CombineTarget>(c: &Combine<T>, factor: Reg) -> Reg {
    let mut bare = factor;
    loop {
        let value = c.def(bare).and_then(|_| c.func.copied_from(bare)).unwrap_or(bare);
        let Some(def) = c.def(value) else { return bare };
        let constant = |index| c.func.unsigned_constant(c.func.input(def, index));
        let keeps_factor = match c.func.opcode(def) {
            G_AND => constant(1).is_some_and(|bits| !bits & mask(FACTOR_BITS) == 0),
            G_SEXT_INREG => c.func.input_imm(def, 1) >= FACTOR_BITS.into(),
            G_UBFX | G_SBFX => constant(1) == Some(0) && constant(2) >= Some(FACTOR_BITS.into()),
            _ => false,
        };
        if !keeps_factor {
            return bare;
        }
        bare = c.func.input(def, 0);
    }
}
