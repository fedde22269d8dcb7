//! The domain of numbers, with undefinedness tracked bit by bit.

use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use crate::Value;

/// A number of up to 128 bits: room for the product of two 64-bit operands.
pub type Word = Number<u128>;

/// A number with room for the product of two operands of [`Wide::MAX_OPERAND_BITS`].
pub type Wide = Number<WideStorage>;

pub type WideStorage = bnum::BUint<33>;

/// A bit is defined if it is the same for every choice of the undefined bits that it was computed from. Where that is
/// costly to decide, more bits are called undefined, never fewer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number<U> {
    /// Zero where undefined, and like `undefined`, zero from `width` on.
    ones: U,
    undefined: U,
    width: u32,
}

/// The unsigned integer that holds a [`Number`].
pub trait Storage:
    Copy + Ord + fmt::LowerHex + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    const BITS: u32;
    const ZERO: Self;
    fn from_low(bits: u64) -> Self;
    fn low(self) -> u64;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    /// Like `down`, it gives zero for an amount past the end.
    fn up(self, amount: u32) -> Self;
    fn down(self, amount: u32) -> Self;
    fn low_zeros(self) -> u32;
    fn population(self) -> u32;
    fn reversed(self) -> Self;
}

macro_rules! storage {
    ($ty:ty, $low:expr) => {
#[rustfmt::skip]
        impl Storage for $ty {
            const BITS: u32 = <$ty>::BITS;
            const ZERO: Self = <$ty>::MIN;
            #[inline] fn from_low(bits: u64) -> Self { bits.into() }
            #[inline] fn low(self) -> u64 { $low(self) }
            #[inline] fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline] fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
            #[inline] fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
            #[inline] fn over(self, other: Self) -> Self { self / other }
            #[inline] fn up(self, amount: u32) -> Self { self.checked_shl(amount).unwrap_or(Self::MIN) }
            #[inline] fn down(self, amount: u32) -> Self { self.checked_shr(amount).unwrap_or(Self::MIN) }
            #[inline] fn low_zeros(self) -> u32 { self.trailing_zeros() }
            #[inline] fn population(self) -> u32 { self.count_ones() }
            #[inline] fn reversed(self) -> Self { self.reverse_bits() }
        }
    };
}

storage!(u128, |number| number as u64);
storage!(WideStorage, |number: Self| number.digits()[0]);

#[inline]
fn mask<U: Storage>(width: u32) -> U {
    !(!U::ZERO).up(width)
}

impl<U: Storage> Number<U> {
    /// The widest operand that leaves a meaning room for a product.
    pub const MAX_OPERAND_BITS: u32 = U::BITS / 128 * 64;

    #[inline]
    fn new(width: u32, ones: U, undefined: U) -> Self {
        debug_assert!(width <= U::BITS);
        Number { ones: ones & !undefined & mask(width), undefined: undefined & mask(width), width }
    }

    /// A number whose bits are undefined where `undefined` has ones.
    #[inline]
    pub fn partial(width: u32, bits: u64, undefined: u64) -> Self {
        let mask = gmir::bits::mask(width);
        Number { ones: U::from_low(bits & !undefined & mask), undefined: U::from_low(undefined & mask), width }
    }

    /// The low 64 bits, with zero for those that are undefined.
    #[inline]
    pub fn bits(self) -> u64 {
        self.ones.low()
    }

    /// Which of the low 64 bits are undefined.
    #[inline]
    pub fn undefined_bits(self) -> u64 {
        self.undefined.low()
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        self.undefined == U::ZERO
    }

    /// The low 64 bits, if all bits are defined.
    #[inline]
    pub fn known(self) -> Option<u64> {
        self.is_defined().then(|| self.bits())
    }

    /// The most that it can be; `ones` is the least.
    #[inline]
    fn highest(self) -> U {
        self.ones | self.undefined
    }

    #[inline]
    fn truth(holds: bool, is_known: bool) -> Self {
        Self::partial(1, holds.into(), (!is_known).into())
    }

    #[inline]
    fn map(self, width: u32, move_bits: impl Fn(U) -> U) -> Self {
        Self::new(width, move_bits(self.ones), move_bits(self.undefined))
    }

    #[inline]
    fn shift(self, amount: Self, by: impl FnOnce(u32) -> Self) -> Self {
        match amount.is_defined() {
            true => by(amount.ones.min(U::from_low(self.width.into())).low() as u32),
            false if self.highest() == U::ZERO => self,
            false => Self::undefined(self.width),
        }
    }

    /// A count that is monotonic in the bits, so that it is known if the two extremes agree on it.
    fn count(self, count: impl Fn(U) -> u32) -> Self {
        match count(self.ones) {
            least if least == count(self.highest()) => self.like(least.into()),
            _ => Self::new(self.width, U::ZERO, mask(self.width.ilog2() + 1)),
        }
    }
}

impl<U: Storage> Value for Number<U> {
    #[inline]
    fn constant(width: u32, bits: u64) -> Self {
        Self::partial(width, bits, 0)
    }

    #[inline]
    fn undefined(width: u32) -> Self {
        Number { ones: U::ZERO, undefined: mask(width), width }
    }

    #[inline]
    fn width(self) -> u32 {
        self.width
    }

    #[inline]
    fn extract(self, offset: u32, width: u32) -> Self {
        debug_assert!(offset + width <= self.width);
        self.map(width, |bits| bits.down(offset))
    }

    #[inline]
    fn concat(self, high: Self) -> Self {
        debug_assert!(self.width + high.width <= U::BITS);
        Number {
            ones: self.ones | high.ones.up(self.width),
            undefined: self.undefined | high.undefined.up(self.width),
            width: self.width + high.width,
        }
    }

    #[inline]
    fn zext(self, width: u32) -> Self {
        self.map(width, |bits| bits)
    }

    #[inline]
    fn sext(self, width: u32) -> Self {
        let sign = U::from_low(1).up(self.width - 1);
        self.map(width, |bits| (bits ^ sign).minus(sign))
    }

    #[inline]
    fn shift_left(self, amount: Self) -> Self {
        self.shift(amount, |by| self << by)
    }

    #[inline]
    fn shift_right(self, amount: Self) -> Self {
        self.shift(amount, |by| self >> by)
    }

    #[inline]
    fn shift_right_signed(self, amount: Self) -> Self {
        self.shift(amount, |by| {
            let by = by.min(self.width - 1);
            self.extract(by, self.width - by).sext(self.width)
        })
    }

    fn div_rem(self, divisor: Self) -> (Self, Self) {
        if !self.is_defined() || !divisor.is_defined() || divisor.ones == U::ZERO {
            return (Self::undefined(self.width), Self::undefined(self.width));
        }
        let quotient = Self::new(self.width, self.ones.over(divisor.ones), U::ZERO);
        (quotient, self - quotient * divisor)
    }

    #[inline]
    fn equals(self, other: Self) -> Self {
        let difference = self ^ other;
        Self::truth(difference.ones == U::ZERO, difference.ones != U::ZERO || difference.is_defined())
    }

    #[inline]
    fn less_than(self, other: Self) -> Self {
        debug_assert_eq!(self.width, other.width);
        let surely = self.highest() < other.ones;
        Self::truth(surely, surely || self.ones >= other.highest())
    }

    #[inline]
    fn select(self, if_set: Self, if_clear: Self) -> Self {
        debug_assert_eq!((self.width, if_set.width), (1, if_clear.width));
        match self.known() {
            Some(0) => if_clear,
            Some(_) => if_set,
            None => Self::new(if_set.width, if_set.ones, (if_set ^ if_clear).highest()),
        }
    }

    #[inline]
    fn numeric<const N: usize>(width: u32, inputs: [Self; N], compute: impl FnOnce([u64; N]) -> u64) -> Self {
        match inputs.iter().all(|input| input.is_defined()) {
            true => Self::constant(width, compute(inputs.map(Self::bits))),
            false => Self::undefined(width),
        }
    }

    fn count_ones(self) -> Self {
        self.count(U::population)
    }

    fn trailing_zeros(self) -> Self {
        self.count(|bits| bits.low_zeros().min(self.width))
    }

    fn reverse_bits(self) -> Self {
        self.map(self.width, |bits| bits.reversed().down(U::BITS - self.width))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $ones_and_undefined:expr;)*) => {$(
        impl<U: Storage> $name for Number<U> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                debug_assert_eq!(self.width, other.width);
                let ($a, $b) = (self, other);
                let (ones, undefined) = $ones_and_undefined;
                Self::new(self.width, ones, undefined)
            }
        }
    )*};
}

operators! {
    BitAnd bitand |a, b| (a.ones & b.ones, (a.highest() & b.highest()) ^ (a.ones & b.ones));
    BitOr bitor |a, b| (a.ones | b.ones, (a.undefined | b.undefined) & !(a.ones | b.ones));
    BitXor bitxor |a, b| (a.ones ^ b.ones, a.undefined | b.undefined);
    // A carry is known where the least and the greatest sum agree on it.
    Add add |a, b| {
        let least = a.ones.plus(b.ones);
        (least, (least ^ a.highest().plus(b.highest())) | a.undefined | b.undefined)
    };
    Sub sub |a, b| {
        let least = a.ones.minus(b.highest());
        (least, (least ^ a.highest().minus(b.ones)) | a.undefined | b.undefined)
    };
    Mul mul |a, b| {
        let first_spoiled = |a: Self, b: Self| a.undefined.low_zeros() + b.highest().low_zeros();
        (a.ones.times(b.ones), (!U::ZERO).up(first_spoiled(a, b).min(first_spoiled(b, a))))
    };
}

impl<U: Storage> Not for Number<U> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self::new(self.width, !self.ones, self.undefined)
    }
}

impl<U: Storage> Neg for Number<U> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl<U: Storage> Shl<u32> for Number<U> {
    type Output = Self;

    #[inline]
    fn shl(self, amount: u32) -> Self {
        self.map(self.width, |bits| bits.up(amount))
    }
}

impl<U: Storage> Shr<u32> for Number<U> {
    type Output = Self;

    #[inline]
    fn shr(self, amount: u32) -> Self {
        self.map(self.width, |bits| bits.down(amount))
    }
}

/// Hexadecimal, with `?` for a digit that has an undefined bit.
impl<U: Storage> fmt::Display for Number<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0x")?;
        (0..self.width.div_ceil(4)).rev().try_for_each(|digit| match self.undefined.down(4 * digit).low() & 15 {
            0 => write!(f, "{:x}", self.ones.down(4 * digit).low() & 15),
            _ => f.write_str("?"),
        })
    }
}

impl<U: Storage> fmt::Debug for Number<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every number of three bits, each of which is 0, 1 or undefined.
    fn all() -> impl Iterator<Item = Word> + Clone {
        (0..64).filter(|n| n & n >> 3 == 0).map(|n| Word::partial(3, n & 7, n >> 3))
    }

    fn choices(number: Word) -> impl Iterator<Item = Word> + Clone {
        (0..8).filter(move |n| n & !number.undefined_bits() == number.bits()).map(|n| Word::constant(3, n))
    }

    #[test]
    fn a_defined_bit_holds_for_every_choice_of_the_undefined_ones() {
        let operations: [fn(Word, Word) -> Word; 14] = [
            Add::add,
            Sub::sub,
            Mul::mul,
            BitAnd::bitand,
            BitOr::bitor,
            BitXor::bitxor,
            Word::equals,
            Word::less_than,
            Word::shift_left,
            Word::shift_right_signed,
            |a, b| a.sign().select(a, b),
            |a, _| a.count_ones(),
            |a, _| a.leading_zeros(),
            |a, _| a.sext(5),
        ];
        for (index, operation) in operations.iter().enumerate() {
            for (a, b) in all().flat_map(|a| all().map(move |b| (a, b))) {
                let claimed = operation(a, b);
                for (x, y) in choices(a).flat_map(|x| choices(b).map(move |y| (x, y))) {
                    let actual = operation(x, y).known().expect("defined inputs");
                    assert_eq!(actual & !claimed.undefined_bits(), claimed.bits(), "operation {index} on {a}, {b}");
                }
            }
        }
    }

    #[test]
    fn garbage_above_a_narrow_value_stays_above_it() {
        let (a, b) = (Word::constant(8, 200).anyext(32), Word::constant(8, 77).anyext(32));
        assert_eq!(((a * b + a - b) & a.like(0xff)).known(), Some((200 * 77 + 200 - 77) & 0xff));
        assert_eq!((a << 24).known(), Some(200 << 24));
        assert_eq!((a >> 4).to_string(), "0x0??????c");
    }

    #[test]
    fn wide_numbers_hold_a_whole_product() {
        let most = (!Wide::constant(1024, 0)).zext(2048);
        assert_eq!((most * most).extract(1024, 64).known(), Some(u64::MAX - 1));
        assert_eq!((most * most).div_rem(most), (most, most.like(0)));
    }
}
