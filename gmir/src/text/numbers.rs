//! Float constants, and integers wider than a word.

use std::io::Write;

use super::cursor::{Cursor, error_at};
use crate::{FloatFormat, Result};

pub(super) const FLOAT_TYPES: [(&str, FloatFormat); 4] = [
    ("half", FloatFormat::Half),
    ("bfloat", FloatFormat::BFloat),
    ("float", FloatFormat::Single),
    ("double", FloatFormat::Double),
];

pub(super) fn float_format(name: &str) -> Option<FloatFormat> {
    FLOAT_TYPES.iter().find(|&&(known, _)| known == name).map(|&(_, format)| format)
}

/// The bits of the literal that follows a float type.
pub(super) fn read_float(cursor: &mut Cursor<'_>, format: FloatFormat) -> Result<u64> {
    let start = cursor.at;
    let own_prefix = if format == FloatFormat::BFloat { "0xR" } else { "0xH" };
    if (format.bits() == 16 && cursor.eat_text(own_prefix)) || cursor.eat_text("f0x") {
        let bits = cursor.hexadecimal()?;
        let fits = bits & !crate::bits::mask(format.bits()) == 0;
        return if fits { Ok(bits) } else { Err(error_at(start, "the literal has more bits than its type")) };
    }
    if cursor.eat_text("0x") {
        return Ok(format.encode(f64::from_bits(cursor.hexadecimal()?)));
    }
    while cursor.eat(b'+') || !cursor.identifier().is_empty() {}
    let value = match cursor.since(start) {
        "+qnan" => f64::from_bits(0x7ff8 << 48),
        "-qnan" => f64::from_bits(0xfff8 << 48),
        literal => literal.parse().map_err(|_| error_at(start, "expected a float literal"))?,
    };
    Ok(format.encode(value))
}

/// Writes the type and the literal.
pub(super) fn write_float(format: FloatFormat, bits: u64, out: &mut Vec<u8>) {
    let (name, value) = (FLOAT_TYPES[format as usize].0, format.decode(bits));
    let written = match (format, six_digits(value.abs())) {
        (FloatFormat::Half, _) => write!(out, "{name} 0xH{bits:04X}"),
        (FloatFormat::BFloat, _) => write!(out, "{name} 0xR{bits:04X}"),
        (_, None) => write!(out, "{name} 0x{:X}", value.to_bits()),
        (_, Some((digits, exponent))) => {
            let sign = if value.is_sign_negative() { "-" } else { "" };
            write!(out, "{name} {sign}{}.{:05}0e{exponent:+03}", digits / 100_000, digits % 100_000)
        }
    };
    written.expect("writing to memory cannot fail");
}

/// The six significant digits and the exponent with which llc writes a value, if it writes it in decimal.
fn six_digits(value: f64) -> Option<(u32, i32)> {
    if value == 0.0 {
        return Some((0, 0));
    }
    let shortest = leading_digits(format_args!("{value:e}"), 6)?;
    // A denormal has so few bits that its shortest spelling, padded with zeros, is not its nearest of six digits.
    let (digits, exponent) =
        if value.is_subnormal() { leading_digits(format_args!("{value:.5e}"), 6)? } else { shortest };
    let is_exact = value < 1e15 && (value * 256.0).fract() == 0.0;
    (is_exact || !is_cut_short(value, digits)).then_some((digits, exponent))
}

/// The digits of a number in scientific notation, padded to six, and its exponent; `None` if it has over `most`.
fn leading_digits(number: std::fmt::Arguments<'_>, most: usize) -> Option<(u32, i32)> {
    let mut text = smallvec::SmallVec::<[u8; 48]>::from_elem(0, 48);
    let mut free = &mut text[..];
    free.write_fmt(number).ok()?;
    let len = 48 - free.len();
    let (mantissa, exponent) = str::from_utf8(&text[..len]).ok()?.split_once('e')?;
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).map(|digit| u32::from(digit - b'0'));
    let six = digits.clone().chain([0; 5]).take(6).fold(0, |value, digit| value * 10 + digit);
    (digits.count() <= most).then_some((six, exponent.parse().ok()?))
}

/// llc cuts the exact decimal expansion down to about 20 bits before it rounds. Where that leaves only six digits, a
/// value just under its short spelling, such as 0.7, comes out one too low, and is then written in hexadecimal.
fn is_cut_short(value: f64, digits: u32) -> bool {
    let Some((cut, exponent)) = leading_digits(format_args!("{value:.30e}"), usize::MAX) else { return true };
    let biased = (value.to_bits() >> 52) as i32;
    let significand = value.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
    let fraction_digits = (1075 - biased.max(1) - significand.trailing_zeros() as i32).max(0);
    let expansion_bits = (value.log2() + f64::from(fraction_digits) * std::f64::consts::LOG2_10) as i32 + 1;
    let digits_left = exponent + 1 + fraction_digits - (expansion_bits - 20).max(0) * 59 / 196;
    cut != digits && digits_left <= 6
}

/// Reads an integer literal as `width` bits, low word first, sign-extended to fill the last word.
pub(super) fn read_wide(cursor: &mut Cursor<'_>, width: u32, words: &mut Vec<u64>) -> Result<()> {
    words.clear();
    words.resize(width.div_ceil(64) as usize, 0);
    let (start, is_negative) = (cursor.at, cursor.eat(b'-'));
    let radix = if cursor.eat_text("0x") || cursor.eat_text("u0x") { 16 } else { 10 };
    let literal = match cursor.word() {
        b"true" => b"1",
        b"false" => b"0",
        b"" => return Err(cursor.expected("an integer")),
        literal => literal,
    };
    // The words in use grow with the value, so that a small constant of a wide type costs little.
    let mut used = 1;
    for &digit in literal {
        let digit = (digit as char).to_digit(radix).ok_or_else(|| error_at(start, "expected an integer"))?;
        let mut carry = u64::from(digit);
        for word in &mut words[..used] {
            (*word, carry) = word.carrying_mul(radix.into(), carry);
        }
        if carry != 0 {
            *words.get_mut(used).ok_or_else(|| error_at(start, format!("the number does not fit in i{width}")))? =
                carry;
            used += 1;
        }
    }
    if is_negative {
        negate(words);
    }
    let last = words.len() - 1;
    words[last] = crate::bits::sign_extend(words[last], (width - 1) % 64 + 1) as u64;
    Ok(())
}

/// Writes a signed integer in decimal.
pub(super) fn write_wide(words: &[u64], out: &mut Vec<u8>) {
    const GROUP: u128 = 10u128.pow(19);
    let mut magnitude = words.to_vec();
    if words.last().is_some_and(|&top| (top as i64) < 0) {
        out.push(b'-');
        negate(&mut magnitude);
    }
    let mut groups = Vec::new();
    while groups.is_empty() || magnitude.iter().any(|&word| word != 0) {
        groups.push(magnitude.iter_mut().rev().fold(0, |remainder, word| {
            let dividend = remainder << 64 | u128::from(*word);
            *word = (dividend / GROUP) as u64;
            dividend % GROUP
        }));
    }
    for (index, group) in groups.iter().rev().enumerate() {
        out.extend(format!("{group:0digits$}", digits = if index == 0 { 1 } else { 19 }).bytes());
    }
}

fn negate(words: &mut [u64]) {
    let mut borrow = false;
    for word in words {
        (*word, borrow) = 0u64.borrowing_sub(*word, borrow);
    }
}
