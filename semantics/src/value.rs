//! The domain over which opcodes are given their meaning.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use gmir::IntPredicate;

/// A vector of bits, some of which may be undefined. A truth value is one bit.
///
/// Arithmetic wraps, and both sides of an operator have the same width. `<<` and `>>` are logical shifts. A meaning
/// cannot branch on a value, since that may be a term of a solver: it [selects](Value::select).
pub trait Value:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// `bits`, truncated or zero-extended to `width`.
    fn constant(width: u32, bits: u64) -> Self;

    fn undefined(width: u32) -> Self;

    fn width(self) -> u32;

    /// `width` bits from `offset` on, all of which lie within the value.
    fn extract(self, offset: u32, width: u32) -> Self;

    /// This value with `high` above it.
    fn concat(self, high: Self) -> Self;

    /// The amount is unsigned and of any width. Shifting by the width or more leaves zero.
    fn shift_left(self, amount: Self) -> Self;

    fn shift_right(self, amount: Self) -> Self;

    /// Shifting by the width or more leaves copies of the sign.
    fn shift_right_signed(self, amount: Self) -> Self;

    /// The unsigned quotient and remainder, both undefined for a divisor of zero.
    fn div_rem(self, divisor: Self) -> (Self, Self);

    fn equals(self, other: Self) -> Self;

    /// Unsigned.
    fn less_than(self, other: Self) -> Self;

    /// `if_set` if this one bit is set, else `if_clear`. Undefined bits of the side that is not chosen do no harm.
    fn select(self, if_set: Self, if_clear: Self) -> Self;

    /// A result of `width` bits that only plain numbers can give, such as that of a [float](crate::float) operation.
    ///
    /// The inputs and the result have at most 64 bits each. The result is undefined if any bit of an input is. A domain
    /// without numbers refuses: its result, and all that is computed from it, is marked as not expressible.
    fn numeric<const N: usize>(width: u32, inputs: [Self; N], compute: impl FnOnce([u64; N]) -> u64) -> Self;

    /// `bits`, truncated or sign-extended to `width`.
    #[inline]
    fn signed_constant(width: u32, bits: i64) -> Self {
        Self::constant(64, bits as u64).sext(width)
    }

    /// A constant of this value's width.
    #[inline]
    fn like(self, bits: u64) -> Self {
        Self::constant(self.width(), bits)
    }

    /// Zero-extends or truncates.
    #[inline]
    fn zext(self, width: u32) -> Self {
        match width.saturating_sub(self.width()) {
            0 => self.extract(0, width),
            more => self.concat(Self::constant(more, 0)),
        }
    }

    /// Sign-extends or truncates.
    #[inline]
    fn sext(self, width: u32) -> Self {
        match width.saturating_sub(self.width()) {
            0 => self.extract(0, width),
            more => self.concat(self.sign().select(!Self::constant(more, 0), Self::constant(more, 0))),
        }
    }

    /// Extends with undefined bits, or truncates.
    #[inline]
    fn anyext(self, width: u32) -> Self {
        match width.saturating_sub(self.width()) {
            0 => self.extract(0, width),
            more => self.concat(Self::undefined(more)),
        }
    }

    #[inline]
    fn extend(self, signed: bool, width: u32) -> Self {
        if signed { self.sext(width) } else { self.zext(width) }
    }

    #[inline]
    fn bit(self, index: u32) -> Self {
        self.extract(index, 1)
    }

    #[inline]
    fn sign(self) -> Self {
        self.bit(self.width() - 1)
    }

    /// A constant of this value's width with only the top bit set.
    #[inline]
    fn sign_mask(self) -> Self {
        self.like(1) << (self.width() - 1)
    }

    #[inline]
    fn is_zero(self) -> Self {
        self.equals(self.like(0))
    }

    #[inline]
    fn undefined_if(self, condition: Self) -> Self {
        condition.select(Self::undefined(self.width()), self)
    }

    #[inline]
    fn compare(self, predicate: IntPredicate, other: Self) -> Self {
        let (a, b) = match predicate.is_signed() {
            true => (self ^ self.sign_mask(), other ^ self.sign_mask()),
            false => (self, other),
        };
        match predicate {
            IntPredicate::Eq => a.equals(b),
            IntPredicate::Ne => !a.equals(b),
            IntPredicate::Ult | IntPredicate::Slt => a.less_than(b),
            IntPredicate::Ugt | IntPredicate::Sgt => b.less_than(a),
            IntPredicate::Uge | IntPredicate::Sge => !a.less_than(b),
            IntPredicate::Ule | IntPredicate::Sle => !b.less_than(a),
        }
    }

    #[inline]
    fn min(self, signed: bool, other: Self) -> Self {
        self.compare(if signed { IntPredicate::Slt } else { IntPredicate::Ult }, other).select(self, other)
    }

    #[inline]
    fn max(self, signed: bool, other: Self) -> Self {
        self.compare(if signed { IntPredicate::Sgt } else { IntPredicate::Ugt }, other).select(self, other)
    }

    #[inline]
    fn abs(self) -> Self {
        self.sign().select(-self, self)
    }

    /// This signed number, clamped to the range of a signed or unsigned number of fewer bits.
    fn saturate(self, signed: bool, width: u32) -> Self {
        let highest = (self.like(1) << (width - u32::from(signed))) - self.like(1);
        let lowest = if signed { !highest } else { self.like(0) };
        self.max(true, lowest).min(true, highest).zext(width)
    }

    /// Like the next two, it has this value's width.
    fn count_ones(self) -> Self {
        (0..self.width()).fold(self.like(0), |sum, index| sum + self.bit(index).zext(self.width()))
    }

    /// The width, for zero.
    fn leading_zeros(self) -> Self {
        self.reverse_bits().trailing_zeros()
    }

    /// The width, for zero.
    fn trailing_zeros(self) -> Self {
        let none = self.like(self.width().into());
        (0..self.width()).rev().fold(none, |above, index| self.bit(index).select(self.like(index.into()), above))
    }

    fn reverse_bits(self) -> Self {
        (1..self.width()).fold(self.bit(0), |high, index| self.bit(index).concat(high))
    }
}
