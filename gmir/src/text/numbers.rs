//! Float constants, and integers wider than a word.

use std::io::Write;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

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
    let written = match format {
        FloatFormat::Half => write!(out, "{name} 0xH{bits:04X}"),
        FloatFormat::BFloat => write!(out, "{name} 0xR{bits:04X}"),
        _ => match in_six_digits(value) {
            Some(decimal) => write!(out, "{name} {decimal}"),
            None => write!(out, "{name} 0x{:X}", value.to_bits()),
        },
    };
    written.expect("writing to memory cannot fail");
}

/// llc writes a value in decimal if that reads back as the same. The library rounds the digits just as llc does, which
/// is not always to the nearest.
fn in_six_digits(value: f64) -> Option<String> {
    let decimal = value.is_finite().then(|| format!("{:#1$.6}", Double::from_bits(value.to_bits().into()), 0))?;
    (decimal.parse() == Ok(value)).then_some(decimal)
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
