//! Float literals, in the spellings of LLVM 22 and of later versions.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::cursor::Cursor;
use super::unsupported;
use crate::{Error, FloatKind, Result, limits};

impl<'s> Cursor<'s> {
    /// Takes a float, if one comes next, and gives its bits.
    pub fn float(&mut self, kind: FloatKind) -> Result<Option<u128>> {
        if !matches!(self.rest(), [b'0'..=b'9' | b'+' | b'-', ..] | [b'f', b'0', b'x', ..]) {
            return Ok(None);
        }
        let literal = self.peek_float();
        if literal.len() > limits::FLOAT_LITERAL_BYTES {
            return Err(limits::exceeded("the length of the float", limits::FLOAT_LITERAL_BYTES));
        }
        let bits = match (bit_pattern(literal, kind), kind) {
            (Some(bits), _) => Some(bits),
            (_, FloatKind::Half) => number::<Half>(literal),
            (_, FloatKind::BFloat) => number::<BFloat>(literal),
            (_, FloatKind::Float) => common_single(literal).or_else(|| number::<Single>(literal)),
            (_, FloatKind::Double) => common_double(literal).or_else(|| number::<Double>(literal)),
            (_, FloatKind::Fp128) => number::<Quad>(literal),
            _ => return Err(unsupported(format_args!("a value of '{}' that is not given by its bits", kind.name()))),
        };
        let bits =
            bits.ok_or_else(|| Error::invalid(format!("'{literal}' is no value of the type '{}'", kind.name())))?;
        self.advance(literal.len());
        Ok(Some(bits))
    }

    fn peek_float(&self) -> &'s str {
        let rest = self.rest();
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let mut len = rest.iter().take_while(is_part).count();
        if rest[..len].ends_with(b"nan") && self.peek_at(len) == b'(' {
            len += 1 + rest[len + 1..].iter().take_while(is_part).count();
            len += usize::from(self.peek_at(len) == b')');
        }
        self.peek_text(len)
    }
}

fn hex(digits: &str) -> Option<u128> {
    match digits.as_bytes() {
        [b'+', ..] => None,
        short if short.len() <= 16 => u64::from_str_radix(digits, 16).ok().map(u128::from),
        _ => u128::from_str_radix(digits, 16).ok(),
    }
}

/// A literal that spells the bits of this very type.
fn bit_pattern(literal: &str, kind: FloatKind) -> Option<u128> {
    let old_prefix = ["0xH", "0xR", "f0x", "0x", "0xK", "0xL", "0xM"][kind as usize];
    let (digits, is_old) = match literal.strip_prefix("f0x") {
        Some(digits) => (digits, false),
        None => (literal.strip_prefix(old_prefix)?, true),
    };
    let bits = hex(digits).filter(|bits| 128 - bits.leading_zeros() <= kind.bits())?;
    match kind.bits() {
        // The old spelling has the low word first.
        128 if is_old => (digits.len() == 32).then_some(bits.rotate_left(64)),
        _ => Some(bits),
    }
}

/// The old spelling of any narrower float is the bits of the equal double.
fn double_bits(literal: &str) -> Option<u64> {
    hex(literal.strip_prefix("0x")?)?.try_into().ok()
}

/// Digits, and a point or an exponent.
fn is_decimal(literal: &str) -> bool {
    let rest = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    after_digits.len() < rest.len() && after_digits.starts_with(['.', 'e', 'E'])
}

fn common_single(literal: &str) -> Option<u128> {
    let value = match double_bits(literal).map(f64::from_bits) {
        Some(double) => Some(double as f32).filter(|&single| f64::from(single) == double),
        None => literal.parse().ok().filter(|single: &f32| single.is_finite() && is_decimal(literal)),
    };
    value.map(|single| single.to_bits().into())
}

fn common_double(literal: &str) -> Option<u128> {
    literal.parse().ok().filter(|_| is_decimal(literal)).map(|double: f64| double.to_bits().into())
}

fn number<F: Float>(literal: &str) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    if let Some(double) = double_bits(literal) {
        return from_double::<F>(double);
    }
    let unsigned = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    if is_decimal(literal) && literal.parse::<f64>().is_ok() || is_hexadecimal(unsigned) {
        return literal.parse().ok().filter(|value: &F| value.is_finite()).map(F::to_bits);
    }
    let quiet = 1 << (F::PRECISION - 2);
    let payload = |prefix: &str| hex(unsigned.strip_prefix(prefix)?.strip_suffix(')')?).filter(|&bits| bits < quiet);
    let fraction = match unsigned {
        "inf" => 0,
        "qnan" => quiet,
        _ => payload("nan(0x").map(|bits| bits | quiet).or(payload("snan(0x").filter(|&bits| bits != 0))?,
    };
    Some(infinity::<F>(literal.starts_with('-')) | fraction)
}

/// As in C, such as `0x1.8p-3`.
fn is_hexadecimal(literal: &str) -> bool {
    let parts = literal.strip_prefix("0x").and_then(|rest| rest.split_once(['p', 'P']));
    parts.is_some_and(|(digits, exponent)| {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_hex = |part: &str| part.bytes().all(|digit| digit.is_ascii_hexdigit());
        !whole.is_empty() && is_hex(whole) && is_hex(fraction) && exponent.parse::<i16>().is_ok()
    })
}

fn infinity<F: Float>(is_negative: bool) -> u128 {
    F::INFINITY.to_bits() | u128::from(is_negative) << (F::BITS - 1)
}

/// `None` unless it is exact.
fn from_double<F: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    if double.is_nan() {
        // A conversion would make a signalling NaN quiet.
        let dropped = Double::PRECISION.checked_sub(F::PRECISION)?;
        let fraction = bits & ((1 << (Double::PRECISION - 1)) - 1);
        let is_exact = fraction.trailing_zeros() as usize >= dropped;
        return is_exact.then(|| infinity::<F>(double.is_negative()) | u128::from(fraction >> dropped));
    }
    let mut is_inexact = false;
    let value: F = double.convert(&mut is_inexact).value;
    (!is_inexact).then(|| value.to_bits())
}
