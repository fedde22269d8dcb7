//! Bit-exact floating point on plain numbers.
//!
//! Results are rounded to nearest, ties to even. An operation that computes a NaN gives the one quiet NaN with no sign
//! and no payload, since the IR leaves those open. Narrow formats are computed as doubles, which have more than twice
//! their precision, so that rounding twice does no harm.

use std::cmp::Ordering;

use gmir::FloatFormat;
pub use gmir::Rounding;

/// The state that float instructions depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    /// Minimum and maximum turn a signaling NaN into a quiet one, rather than ignore it.
    pub ieee: bool,
    /// Clamping turns a NaN into zero.
    pub dx10_clamp: bool,
    pub single: Denormals,
    /// Of doubles and halves.
    pub other: Denormals,
    /// A half or a smaller float that would overflow becomes the greatest finite one.
    pub saturates: bool,
}

impl Default for FloatMode {
    fn default() -> Self {
        FloatMode { ieee: true, dx10_clamp: true, single: Denormals::KEEP, other: Denormals::KEEP, saturates: false }
    }
}

/// Where denormals count as zeros of their sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Denormals {
    pub flush_inputs: bool,
    pub flush_outputs: bool,
}

impl Denormals {
    pub const KEEP: Denormals = Denormals { flush_inputs: false, flush_outputs: false };
    pub const FLUSH: Denormals = Denormals { flush_inputs: true, flush_outputs: true };
}

impl FloatMode {
    /// The arithmetic of one format under this mode.
    pub fn of(self, format: FloatFormat) -> Float {
        let is_single = matches!(format, FloatFormat::Single | FloatFormat::BFloat);
        let saturates = self.saturates && format == FloatFormat::Half;
        Float { format, denormals: if is_single { self.single } else { self.other }, saturates }
    }
}

/// The arithmetic of one format. Operands and results are bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub format: FloatFormat,
    pub denormals: Denormals,
    saturates: bool,
}

impl Float {
    pub const fn new(format: FloatFormat, denormals: Denormals) -> Float {
        Float { format, denormals, saturates: false }
    }

    pub const fn sign_mask(self) -> u64 {
        1 << (self.format.bits() - 1)
    }

    pub const fn infinity(self) -> u64 {
        self.format.infinity()
    }

    pub const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.format.fraction_bits() - 1)
    }

    pub const fn is_nan(self, a: u64) -> bool {
        a & !self.sign_mask() > self.infinity()
    }

    pub const fn is_signaling(self, a: u64) -> bool {
        self.is_nan(a) && a & self.nan() != self.nan()
    }

    /// The exponent field.
    pub const fn biased_exponent(self, a: u64) -> u32 {
        ((a & self.infinity()) >> self.format.fraction_bits()) as u32
    }

    /// One bit of ten: signaling NaN, quiet NaN, and then the classes from negative to positive infinity.
    pub const fn class(self, a: u64) -> u64 {
        let magnitude = a & !self.sign_mask();
        let rank = match magnitude {
            _ if self.is_nan(a) => return if self.is_signaling(a) { 1 } else { 2 },
            0 => 0,
            _ if magnitude == self.infinity() => 3,
            _ if self.biased_exponent(a) == 0 => 1,
            _ => 2,
        };
        if a == magnitude { 1 << (6 + rank) } else { 1 << (5 - rank) }
    }

    const fn flushed(self, a: u64, flush: bool) -> u64 {
        if flush && self.biased_exponent(a) == 0 { a & self.sign_mask() } else { a }
    }

    /// The exact value of an operand.
    #[inline]
    pub fn value(self, a: u64) -> f64 {
        match (self.format, self.flushed(a, self.denormals.flush_inputs)) {
            (FloatFormat::Single, a) => f32::from_bits(a as u32).into(),
            (format, a) => format.decode(a),
        }
    }

    /// The result that stands for `value`.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        let bits = if value.is_nan() { self.nan() } else { self.format.encode(value) };
        let overflows = self.saturates && value.is_finite() && bits & !self.sign_mask() == self.infinity();
        self.flushed(bits - u64::from(overflows), self.denormals.flush_outputs)
    }

    /// Like [`round`](Self::round), in any direction.
    pub fn round_toward(self, rounding: Rounding, value: f64) -> u64 {
        if rounding == Rounding::NearestTiesToEven || value.is_nan() {
            return self.round(value);
        }
        self.flushed(self.format.encode_toward(rounding, value), self.denormals.flush_outputs)
    }

    /// `compute` on the operands' values, rounded: `float.map([a, b], |[a, b]| a / b)`.
    ///
    /// That is exact for `+`, `-`, `*`, `/`, `%`, square roots and rounding to an integer, and stands for a hardware
    /// approximation with any other function.
    #[inline]
    pub fn map<const N: usize>(self, operands: [u64; N], compute: impl FnOnce([f64; N]) -> f64) -> u64 {
        self.round(compute(operands.map(|a| self.value(a))))
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        self.map([a, b], |[a, b]| a + b)
    }

    pub fn mul(self, a: u64, b: u64) -> u64 {
        self.map([a, b], |[a, b]| a * b)
    }

    /// `a * b + c`, rounded once.
    pub fn fma(self, a: u64, b: u64, c: u64) -> u64 {
        self.round_fma(self.value(a), self.value(b), self.value(c))
    }

    /// [`fma`](Self::fma) on values. Unless the format is double, they have at most single precision.
    pub fn round_fma(self, a: f64, b: f64, c: f64) -> u64 {
        if self.format == FloatFormat::Double {
            return self.round(a.mul_add(b, c));
        }
        // The product is exact. An inexact sum is moved to its odd neighbour, which can never be taken for a tie.
        let (product, sum) = (a * b, a * b + c);
        let from_c = sum - product;
        let error = (product - (sum - from_c)) + (c - from_c);
        self.round(match sum.is_finite() && sum.to_bits() & 1 == 0 {
            true if error > 0.0 => sum.next_up(),
            true if error < 0.0 => sum.next_down(),
            _ => sum,
        })
    }

    pub fn canonicalize(self, a: u64) -> u64 {
        self.round(self.value(a))
    }

    /// `None` is unordered.
    pub fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        self.value(a).partial_cmp(&self.value(b))
    }

    /// The lesser (`Ordering::Less`) or greater operand, with -0 below +0. A NaN gives a NaN.
    pub fn extreme(self, which: Ordering, a: u64, b: u64) -> u64 {
        self.map([a, b], |[a, b]| match a.total_cmp(&b) == which {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            true => a,
            false => b,
        })
    }

    /// Like [`extreme`](Self::extreme), but a NaN loses to a number, unless it signals and `ieee` is set.
    pub fn extreme_number(self, which: Ordering, ieee: bool, a: u64, b: u64) -> u64 {
        let loses = |a| self.is_nan(a) && !(ieee && self.is_signaling(a));
        self.extreme(which, if loses(a) { b } else { a }, if loses(b) { a } else { b })
    }

    /// `a * 2^exponent`.
    pub fn ldexp(self, a: u64, exponent: i64) -> u64 {
        let (fraction, own) = split(self.value(a));
        let total = exponent.saturating_add(own.into()).clamp(-2000, 2000);
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        // The first product is exact, so only the second rounds.
        self.round(fraction * power(total / 2) * power(total - total / 2))
    }

    /// A fraction in ±[0.5, 1) and a power of two. Zero, infinity and NaN are their own fraction, with exponent 0.
    pub fn frexp(self, a: u64) -> (u64, i32) {
        let (fraction, exponent) = split(self.value(a));
        (self.round(fraction), exponent)
    }

    pub fn round_integer(self, integer: i128) -> u64 {
        self.format.encode_integer(integer)
    }

    /// Rounds toward zero and saturates at the range of an integer of up to 64 bits. A NaN gives 0.
    pub fn to_integer(self, a: u64, signed: bool, width: u32) -> u64 {
        let limit = 1i128 << (width - u32::from(signed));
        (self.value(a) as i128).clamp(if signed { -limit } else { 0 }, limit - 1) as u64 & gmir::bits::mask(width)
    }
}

fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, scale) = if value.is_normal() { (value, 0) } else { (value * (1u64 << 54) as f64, 54) };
    let bits = normal.to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF: Float = Float::new(FloatFormat::Half, Denormals::KEEP);
    const SINGLE: Float = Float::new(FloatFormat::Single, Denormals::KEEP);
    const DOUBLE: Float = Float::new(FloatFormat::Double, Denormals::KEEP);

    #[test]
    fn a_fused_multiply_add_rounds_once() {
        // The product is a tie between two floats, which an addend far below a double's last place breaks.
        let factor = 1.0 + 2f32.powi(-12);
        for addend in [1e-30f32, -1e-30, 0.0] {
            let [a, c] = [factor, addend].map(|value| u64::from(value.to_bits()));
            assert_eq!(SINGLE.fma(a, a, c), u64::from(factor.mul_add(factor, addend).to_bits()));
        }
    }

    #[test]
    fn integers_round_once() {
        let integer = (1u64 << 60) + (1 << 36) + 1;
        assert_eq!(SINGLE.round_integer(integer.into()), 0x5d80_0001);
        assert_eq!(Float::new(FloatFormat::BFloat, Denormals::KEEP).round_integer((1 << 60) + (1 << 52) + 1), 0x5d81);
    }

    #[test]
    fn directed_rounding_stops_short_of_infinity() {
        assert_eq!(HALF.round_toward(Rounding::TowardZero, 1e9), 0x7bff);
        assert_eq!(HALF.round_toward(Rounding::TowardPositive, 1e-20), 1);
        assert_eq!(HALF.round_toward(Rounding::TowardNegative, -1.0001), 0xbc01);
    }

    #[test]
    fn flushing_keeps_the_sign() {
        let flushing = Float::new(FloatFormat::Single, Denormals::FLUSH);
        assert_eq!(flushing.mul(0x8080_0000, 0x3f00_0000), 0x8000_0000);
        assert_eq!(SINGLE.mul(0x8080_0000, 0x3f00_0000), 0x8040_0000);
    }

    #[test]
    fn scaling_reaches_both_ends_of_the_range() {
        assert_eq!(DOUBLE.frexp(1), (0.5f64.to_bits(), -1073));
        assert_eq!(DOUBLE.ldexp(1, 2097), 2f64.powi(1023).to_bits());
        assert_eq!(DOUBLE.ldexp(1.5f64.to_bits(), -1074), 2);
    }

    #[test]
    fn only_a_signaling_nan_beats_a_number() {
        assert_eq!(HALF.extreme_number(Ordering::Less, true, 0x7e00, 0x3c00), 0x3c00);
        assert_eq!(HALF.extreme_number(Ordering::Less, true, 0x7d00, 0x3c00), 0x7e00);
        assert_eq!(HALF.extreme_number(Ordering::Less, false, 0x7d00, 0x3c00), 0x3c00);
    }
}
