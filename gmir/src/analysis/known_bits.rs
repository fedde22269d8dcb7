//! What is known of each bit of a value, and how arithmetic carries that along.

use crate::bits::{mask, sign_extend};

/// The bits that are known to be zero or one, and how many top bits are known to be equal.
///
/// For a vector it says what holds in every lane. Of a value wider than 64 bits nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
    width: u32,
    /// At least 1. Equal bits need not be known: they can all be zero or all be one.
    sign_bits: u32,
}

impl KnownBits {
    #[inline]
    pub fn new(width: u32, zeros: u64, ones: u64) -> KnownBits {
        if width > 64 || width == 0 {
            return KnownBits::unknown(width);
        }
        let (zeros, ones) = (zeros & mask(width), ones & mask(width));
        let top_is = |bits: u64| bits >> (width - 1) != 0;
        let sign = if top_is(zeros) { zeros } else { ones };
        let sign_bits = if top_is(sign) { (sign << (64 - width)).leading_ones() } else { 1 };
        KnownBits { zeros, ones, width, sign_bits }
    }

    #[inline]
    pub const fn unknown(width: u32) -> KnownBits {
        KnownBits { zeros: 0, ones: 0, width, sign_bits: 1 }
    }

    #[inline]
    pub fn constant(width: u32, value: u64) -> KnownBits {
        KnownBits::new(width, !value, value)
    }

    /// An unsigned value of at most `max`.
    pub fn at_most(width: u32, max: u64) -> KnownBits {
        KnownBits::new(width, !mask(64 - max.leading_zeros()), 0)
    }

    /// A multiple of `2^log2`.
    pub fn aligned(width: u32, log2: u32) -> KnownBits {
        KnownBits::new(width, mask(log2), 0)
    }

    /// Adds the fact that the top `count` bits are equal.
    #[inline]
    pub fn with_sign_bits(self, count: u32) -> KnownBits {
        if count <= self.sign_bits || self.width > 64 {
            return self;
        }
        let sign_bits = count.min(self.width);
        let top = mask(self.width) & !mask(self.width - sign_bits);
        let spread = |bits: u64| if bits & top == 0 { bits } else { bits | top };
        KnownBits { zeros: spread(self.zeros), ones: spread(self.ones), sign_bits, ..self }
    }

    pub const fn width(self) -> u32 {
        self.width
    }

    pub const fn sign_bits(self) -> u32 {
        self.sign_bits
    }

    /// The value, zero-extended, if every bit is known.
    pub fn value(self) -> Option<u64> {
        (self.width <= 64 && self.zeros | self.ones == mask(self.width)).then_some(self.ones)
    }

    /// The bits that may be one, which is also the greatest unsigned value.
    pub const fn max(self) -> u64 {
        !self.zeros & mask(self.width)
    }

    /// The width of the narrowest unsigned type that holds the value.
    pub const fn unsigned_width(self) -> u32 {
        if self.width > 64 { self.width } else { 64 - self.max().leading_zeros() }
    }

    /// The width of the narrowest signed type that holds the value.
    pub const fn signed_width(self) -> u32 {
        self.width + 1 - self.sign_bits
    }

    pub const fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub const fn is_non_negative(self) -> bool {
        self.unsigned_width() < self.width
    }

    /// No bit can be one in both, so that their sum is their `or`.
    pub const fn is_disjoint_from(self, other: KnownBits) -> bool {
        self.width <= 64 && self.max() & other.max() == 0
    }

    /// What holds for a value that is this one or the other.
    pub fn either(self, other: KnownBits) -> KnownBits {
        self.bitwise(other, self.zeros & other.zeros, self.ones & other.ones)
    }

    /// What holds for a value that both describe.
    pub fn both(self, other: KnownBits) -> KnownBits {
        KnownBits::new(self.width, self.zeros | other.zeros, self.ones | other.ones)
            .with_sign_bits(self.sign_bits.max(other.sign_bits))
    }

    /// The result of a bitwise operation, which keeps the equal top bits of both inputs equal.
    fn bitwise(self, other: KnownBits, zeros: u64, ones: u64) -> KnownBits {
        KnownBits::new(self.width, zeros, ones).with_sign_bits(self.sign_bits.min(other.sign_bits))
    }

    pub fn trunc(self, width: u32) -> KnownBits {
        KnownBits::new(width, self.zeros, self.ones).with_sign_bits(self.sign_bits.saturating_sub(self.width - width))
    }

    pub fn anyext(self, width: u32) -> KnownBits {
        KnownBits::new(width, self.zeros, self.ones)
    }

    pub fn zext(self, width: u32) -> KnownBits {
        KnownBits::new(width, self.zeros | !mask(self.width), self.ones)
    }

    pub fn sext(self, width: u32) -> KnownBits {
        self.anyext(width).with_sign_bits(self.sign_bits + (width - self.width))
    }

    /// This value with `high` above it.
    pub fn concat(self, high: KnownBits) -> KnownBits {
        let above = |bits: u64| bits.unbounded_shl(self.width);
        KnownBits::new(self.width + high.width, self.zeros | above(high.zeros), self.ones | above(high.ones))
            .with_sign_bits(high.sign_bits)
    }

    /// The `width` bits from `offset` on, which must lie within the value.
    pub fn field(self, offset: u32, width: u32) -> KnownBits {
        KnownBits::new(width, self.zeros.unbounded_shr(offset), self.ones.unbounded_shr(offset))
            .with_sign_bits((self.sign_bits + offset + width).saturating_sub(self.width))
    }

    /// `amount` must be less than the width.
    pub fn shifted_left(self, amount: u32) -> KnownBits {
        let up = |bits: u64| bits.unbounded_shl(amount);
        KnownBits::new(self.width, up(self.zeros) | mask(amount), up(self.ones))
            .with_sign_bits(self.sign_bits.saturating_sub(amount))
    }

    /// `amount` must be less than the width.
    pub fn shifted_right(self, amount: u32, signed: bool) -> KnownBits {
        if amount == 0 || self.width > 64 {
            return self;
        }
        let zeros_in = if signed { 0 } else { !mask(self.width - amount) };
        let shifted = KnownBits::new(self.width, self.zeros >> amount | zeros_in, self.ones >> amount);
        shifted.with_sign_bits(if signed { self.sign_bits + amount } else { 1 })
    }

    /// A shift by an amount that is less than the width, or else has no defined result.
    pub fn shift_left_by(self, amount: KnownBits) -> KnownBits {
        let (least, most) = self.shift_range(amount);
        if least == most {
            return self.shifted_left(least);
        }
        let zeros = mask(self.trailing_zeros() + least) | !mask(self.unsigned_width() + most);
        KnownBits::new(self.width, zeros, 0).with_sign_bits(self.sign_bits.saturating_sub(most))
    }

    /// A shift by an amount that is less than the width, or else has no defined result.
    pub fn shift_right_by(self, amount: KnownBits, signed: bool) -> KnownBits {
        let (least, most) = self.shift_range(amount);
        let shifted = self.shifted_right(least, signed);
        if least == most {
            return shifted;
        }
        KnownBits::at_most(self.width, shifted.max()).with_sign_bits(if signed { shifted.sign_bits } else { 1 })
    }

    fn shift_range(self, amount: KnownBits) -> (u32, u32) {
        let limit = u64::from(self.width - 1);
        // An amount that is surely too great promises nothing.
        (if amount.ones > limit { 0 } else { amount.ones as u32 }, amount.max().min(limit) as u32)
    }

    /// The sum with a carry into bit 0.
    pub fn add_with_carry(self, other: KnownBits, carry: KnownBits) -> KnownBits {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry.ones & 1);
        let most = self.max().wrapping_add(other.max()).wrapping_add(carry.max() & 1);
        // Carries only grow with the inputs, so one that is the same in both extreme sums is the same in all.
        let carry_varies = (least ^ self.ones ^ other.ones) ^ (most ^ self.max() ^ other.max());
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !carry_varies;
        KnownBits::new(self.width, known & !least, known & least)
            .with_sign_bits(self.sign_bits.min(other.sign_bits) - 1)
    }

    /// The high half of the double-width product.
    pub fn mul_high(self, other: KnownBits, signed: bool) -> KnownBits {
        if signed && !(self.is_non_negative() && other.is_non_negative()) {
            let spare = 2 * self.width + 1 - (self.signed_width() + other.signed_width());
            return KnownBits::unknown(self.width).with_sign_bits(spare);
        }
        let most = (u128::from(self.max()) * u128::from(other.max())).unbounded_shr(self.width);
        KnownBits::at_most(self.width, most as u64)
    }

    /// The least and the greatest signed value. The width must be at most 64.
    pub fn signed_range(self) -> (i64, i64) {
        let sign = 1 << (self.width - 1);
        let least = sign_extend(self.ones | self.max() & sign, self.width);
        let most = sign_extend(self.max() & !sign | self.ones & sign, self.width);
        let bound = mask(self.signed_width() - 1) as i64;
        (least.max(!bound), most.min(bound))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl std::ops::$trait for KnownBits {
            type Output = KnownBits;

            #[inline]
            #[allow(clippy::suspicious_arithmetic_impl)]
            fn $method(self, $b: KnownBits) -> KnownBits {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    BitAnd bitand |a, b| a.bitwise(b, a.zeros | b.zeros, a.ones & b.ones);
    BitOr bitor |a, b| a.bitwise(b, a.zeros & b.zeros, a.ones | b.ones);
    BitXor bitxor |a, b| a.bitwise(b, a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros);
    Add add |a, b| a.add_with_carry(b, KnownBits::constant(1, 0));
    Sub sub |a, b| a.add_with_carry(!b, KnownBits::constant(1, 1));
    Mul mul |a, b| KnownBits::at_most(a.width, a.max().saturating_mul(b.max()))
        .both(KnownBits::aligned(a.width, a.trailing_zeros() + b.trailing_zeros()))
        .with_sign_bits((a.width + 1).saturating_sub(a.signed_width() + b.signed_width()));
}

impl std::ops::Not for KnownBits {
    type Output = KnownBits;

    fn not(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 4;

    fn admits(known: KnownBits, value: u64) -> bool {
        let value = value & mask(known.width);
        let fits = sign_extend(value, known.width) == sign_extend(value, known.signed_width());
        value & known.zeros == 0 && !value & known.ones == 0 && fits
    }

    /// Every fact about four bits, with each value that it admits.
    fn facts() -> Vec<(KnownBits, u64)> {
        let patterns = (0..256u64).filter(|bits| bits >> 4 & bits & 15 == 0);
        let known = patterns.flat_map(|bits| [1, 3].map(|n| KnownBits::new(WIDTH, bits >> 4, bits).with_sign_bits(n)));
        known.flat_map(|known| (0..16).filter(move |&value| admits(known, value)).map(move |v| (known, v))).collect()
    }

    #[test]
    fn every_operation_admits_its_true_result() {
        let facts = facts();
        for (&(a, x), &(b, y)) in facts.iter().flat_map(|left| facts.iter().step_by(3).map(move |right| (left, right)))
        {
            let (signed_x, signed_y) = (sign_extend(x, WIDTH), sign_extend(y, WIDTH));
            let mut cases = vec![
                (a & b, x & y),
                (a | b, x | y),
                (a ^ b, x ^ y),
                (a + b, x + y),
                (a - b, x.wrapping_sub(y)),
                (a * b, x * y),
                (a.either(b), y),
                (a.concat(b), x | y << WIDTH),
                (a.sext(7), signed_x as u64),
                (a.zext(7), x),
                (a.field(1, 2), x >> 1),
                (a.mul_high(b, false), (x * y) >> WIDTH),
                (a.mul_high(b, true), ((signed_x * signed_y) >> WIDTH) as u64),
            ];
            if y < WIDTH.into() {
                cases.push((a.shift_left_by(b), x << y));
                cases.push((a.shift_right_by(b, false), x >> y));
                cases.push((a.shift_right_by(b, true), (signed_x >> y) as u64));
            }
            for (index, (known, value)) in cases.into_iter().enumerate() {
                assert!(admits(known, value), "case {index}: {a:?} as {x} and {b:?} as {y} give {known:?}");
            }
            assert!((a.signed_range().0..=a.signed_range().1).contains(&signed_x));
        }
    }

    #[test]
    fn sums_and_products_of_small_values_stay_small() {
        let byte = KnownBits::at_most(32, 255);
        assert_eq!((byte + byte).unsigned_width(), 9);
        assert_eq!((byte * byte).unsigned_width(), 16);
        assert_eq!((byte - byte).signed_width(), 10);
    }
}
