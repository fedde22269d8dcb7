//! Division by a constant, as a multiplication by its reciprocal.

use gmir::bits::mask;
use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{IntPredicate, Reg, Ty};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const DIVISION: &[Rule<T>] = rules! {
        /// A division or remainder by a constant becomes shifts and a high multiply.
        "divide-by-constant" GENERIC [G_UDIV, G_UREM, G_SDIV, G_SREM, G_UDIVREM, G_SDIVREM] => divide_by_constant;
        /// A signed division of values that are not negative is unsigned.
        "unsigned-division" GENERIC [G_SDIV, G_SREM] => unsigned_division;
        /// A word is divided by the low word of a divisor, unless the high one makes the quotient 0.
        "narrow-dividend" GENERIC [G_UDIV, G_UREM] if WIDE => narrow_dividend;
    };
}

/// `floor(x / divisor) = floor(x * multiplier / 2^(width + shift))`.
#[derive(Debug, PartialEq, Eq)]
struct Reciprocal {
    /// It can have one bit more than `width`.
    multiplier: u128,
    shift: u32,
}

impl Reciprocal {
    /// The one with the least shift that is exact for all `x < 2^precision`. The divisor is no power of two.
    fn new(divisor: u64, width: u32, precision: u32) -> Reciprocal {
        let divisor = u128::from(divisor);
        let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
        let mut shift = 0;
        // Rounding the multiplier up adds `x * excess / 2^(width + shift)` to `x`, which must stay below 1.
        while divisor - remainder > 1 << (width + shift - precision).min(64) {
            (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
            shift += 1;
        }
        Reciprocal { multiplier: quotient + 1, shift }
    }
}

fn divide_by_constant<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([narrow_value, divisor], ty, inst) = (c.inputs(), c.ty, c.inst);
    let signed = matches!(c.opcode, G_SDIV | G_SREM | G_SDIVREM);
    let divisor =
        c.func.splat_constant(divisor).filter(|&divisor| divisor != 0).needs("a constant divisor other than 0")?;
    (ty.element_bits() <= 64).needs("at most 64 bits")?;
    // At a whole word, no shift amount can outgrow its type.
    let wide = ty.with_element(Ty::scalar(ty.element_bits().next_multiple_of(32)));
    let value = c.cast(if signed { G_SEXT } else { G_ZEXT }, wide, narrow_value);
    let (divisor, quotient) = if signed {
        (divisor, signed_quotient(c, value, divisor))
    } else {
        let divisor = divisor as u64 & mask(ty.element_bits());
        (divisor as i64, unsigned_quotient(c, value, divisor))
    };
    if matches!(c.opcode, G_UDIV | G_SDIV) {
        return Some(c.trunc(ty, quotient));
    }
    let remainder = if !signed && (divisor as u64).is_power_of_two() {
        c.binary_imm(G_AND, value, divisor.wrapping_sub(1))
    } else {
        let product = c.binary_imm(G_MUL, quotient, divisor);
        c.sub(value, product)
    };
    let results = [quotient, remainder].map(|wide| c.trunc(ty, wide));
    let wanted = c.func.num_results(inst);
    c.replace(inst, &results[2 - wanted..]);
    c.changed()
}

fn unsigned_quotient<T: CombineTarget>(c: &mut Combine<T>, value: Reg, divisor: u64) -> Reg {
    if divisor.is_power_of_two() {
        return c.shift(G_LSHR, value, divisor.ilog2());
    }
    let (width, precision) = (c.ty(value).element_bits(), c.known(value).unsigned_width());
    let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, width, precision);
    if multiplier >> width != 0 && divisor.is_multiple_of(2) {
        // Dividing out the twos first leaves room for a multiplier that fits.
        let halved = c.shift(G_LSHR, value, divisor.trailing_zeros());
        return unsigned_quotient(c, halved, divisor >> divisor.trailing_zeros());
    }
    let high = c.binary_imm(G_UMULH, value, multiplier as i64);
    if multiplier >> width == 0 {
        return c.shift(G_LSHR, high, shift);
    }
    // The multiplier's top bit adds `value` once more; averaging keeps that sum from overflowing.
    let difference = c.sub(value, high);
    let half = c.shift(G_LSHR, difference, 1);
    let average = c.add(half, high);
    c.shift(G_LSHR, average, shift - 1)
}

fn signed_quotient<T: CombineTarget>(c: &mut Combine<T>, value: Reg, divisor: i64) -> Reg {
    let (width, magnitude) = (c.ty(value).element_bits(), divisor.unsigned_abs());
    let quotient = if magnitude == 1 {
        value
    } else if magnitude.is_power_of_two() {
        // A shift rounds down, so a negative value first gets `magnitude - 1` added.
        let sign = c.shift(G_ASHR, value, if magnitude == 2 { 0 } else { width - 1 });
        let bias = c.shift(G_LSHR, sign, width - magnitude.ilog2());
        let biased = c.add(value, bias);
        c.shift(G_ASHR, biased, magnitude.ilog2())
    } else {
        let Reciprocal { multiplier, shift } = Reciprocal::new(magnitude, width, width - 1);
        let high = c.binary_imm(G_SMULH, value, multiplier as i64);
        // Read as signed, a multiplier with its top bit set is `2^width` too small.
        let high = if multiplier >> (width - 1) == 0 { high } else { c.add(high, value) };
        let rounded_down = c.shift(G_ASHR, high, shift);
        let is_negative = c.shift(G_LSHR, value, width - 1);
        c.add(rounded_down, is_negative)
    };
    if divisor < 0 { c.neg(quotient) } else { quotient }
}

fn unsigned_division<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([a, b], opcode) = (c.inputs(), if c.opcode == G_SDIV { G_UDIV } else { G_UREM });
    (c.known(a).is_non_negative() && c.known(b).is_non_negative())
        .needs("both sign bits to be known as zero")
        .map(|()| c.binary(opcode, a, b))
}

fn narrow_dividend<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([dividend, divisor], opcode) = (c.inputs(), c.opcode);
    (c.ty == Ty::S64 && c.known(dividend).unsigned_width() <= 32 && c.known(divisor).unsigned_width() > 32)
        .needs("64 bits, of which the dividend is known to fit 32 and the divisor is not")?;
    let (dividend, words) = (c.trunc(Ty::S32, dividend), c.unmerge(Ty::S32, divisor));
    let is_small = c.icmp_imm(IntPredicate::Eq, words[1], 0);
    let [zero, one] = [0, 1].map(|value| c.constant(Ty::S32, value));
    // The low word of a large divisor may be 0.
    let divisor = c.select(is_small, words[0], one);
    let narrow = c.binary(opcode, dividend, divisor);
    let result = c.select(is_small, narrow, if opcode == G_UDIV { zero } else { dividend });
    Some(c.zext(Ty::S64, result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_reciprocal_is_exact_and_fits_one_more_bit() {
        for divisor in (3..256u64).filter(|divisor| !divisor.is_power_of_two()) {
            for precision in 0..=8 {
                let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, 8, precision);
                assert!(multiplier >> (if precision == 8 { 9 } else { 8 }) == 0, "{divisor}");
                for value in 0..1u128 << precision {
                    assert_eq!((value * multiplier) >> (8 + shift), value / u128::from(divisor));
                }
            }
        }
    }

    #[test]
    fn a_tenth_at_64_bits() {
        assert_eq!(Reciprocal::new(10, 64, 64), Reciprocal { multiplier: 0xcccc_cccc_cccc_cccd, shift: 3 });
    }
}
