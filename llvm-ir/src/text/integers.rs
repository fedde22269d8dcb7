//! Integer literals. As in LLVM, one that is too large for its type loses its high bits.

use super::Parser;
use super::cursor::Cursor;
use crate::Result;

impl Cursor<'_> {
    /// Takes an integer of up to 64 bits, if one comes next.
    #[inline(always)]
    pub fn integer(&mut self, bits: u32) -> Option<u64> {
        let is_negative = self.peek() == b'-';
        let (magnitude, end) = self.peek_digits(usize::from(is_negative));
        if end == usize::from(is_negative) || !self.word_ends_at(end) || self.peek_at(end) == b'.' {
            return self.rare_integer(bits);
        }
        self.advance(end);
        Some(if is_negative { magnitude.wrapping_neg() } else { magnitude } & u64::MAX >> (64 - bits))
    }

    #[inline(never)]
    fn rare_integer(&mut self, bits: u32) -> Option<u64> {
        self.keyword(|word| match word {
            b"true" if bits == 1 => Some(1),
            b"false" if bits == 1 => Some(0),
            [b's' | b'u', b'0', b'x', ..] => Some(words(word, bits)?[0]),
            _ => None,
        })
    }
}

impl Parser<'_, '_> {
    /// Takes an integer of any width, if one comes next.
    pub(super) fn wide_integer(&mut self, bits: u32) -> Result<Option<Box<[u64]>>> {
        let literal = self.input.peek_name();
        let Some(words) = words(literal, bits) else { return Ok(None) };
        self.expand(size_of_val(&*words))?;
        self.input.advance(literal.len());
        Ok(Some(words))
    }
}

fn words(literal: &[u8], bits: u32) -> Option<Box<[u64]>> {
    let (radix, digits) = match literal {
        [b's' | b'u', b'0', b'x', digits @ ..] => (16, digits),
        [b'-', digits @ ..] | digits => (10, digits),
    };
    if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
        return None;
    }
    const DIGITS_IN_WORD: usize = 15;
    let mut words: Box<[u64]> = vec![0; bits.div_ceil(64) as usize].into();
    for chunk in digits.chunks(DIGITS_IN_WORD) {
        let value = u64::from_str_radix(str::from_utf8(chunk).ok()?, radix).ok()?;
        multiply_add(&mut words, u64::from(radix).pow(chunk.len() as u32), value);
    }
    match literal[0] {
        b'-' => {
            words.iter_mut().for_each(|word| *word = !*word);
            multiply_add(&mut words, 1, 1);
        }
        b's' => extend_highest_one(&mut words, digits),
        _ => {}
    }
    *words.last_mut()? &= u64::MAX >> (bits.wrapping_neg() % 64);
    Some(words)
}

fn multiply_add(words: &mut [u64], factor: u64, mut carry: u64) {
    for word in words {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
}

/// The sign of an `s0x` literal is its highest bit that is set.
fn extend_highest_one(words: &mut [u64], digits: &[u8]) {
    let Some(first) = digits.iter().position(|&digit| digit != b'0') else { return };
    let in_first = char::from(digits[first]).to_digit(16).map_or(0, u32::ilog2) as usize;
    let sign = (digits.len() - first - 1) * 4 + in_first;
    for (index, word) in words.iter_mut().enumerate().skip(sign / 64) {
        *word |= u64::MAX << sign.saturating_sub(index * 64);
    }
}
