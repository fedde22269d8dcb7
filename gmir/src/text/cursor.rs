//! A position in the text, and the small steps that all readers take.

use crate::{Error, ErrorKind, Result};

const WORD: u8 = 1;
const NAME: u8 = 2;
const IDENTIFIER: u8 = 4;
const KEY: u8 = 8;

/// For each byte, the kinds of run that it may be part of.
const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | KEY | NAME | IDENTIFIER,
            b'-' => KEY | NAME | IDENTIFIER,
            b'$' => NAME | IDENTIFIER,
            b'.' => IDENTIFIER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether it may be part of a plain key in YAML.
pub(super) fn is_key_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & KEY != 0
}

pub(super) fn is_identifier_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & IDENTIFIER != 0
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// The file from its start, so that positions are the offsets that errors give, to the end of what is being read.
    text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Cursor { text, at }
    }

    /// The next byte. The end of the text reads as the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_ahead(0)
    }

    #[inline]
    pub fn peek_ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        self.at += usize::from(is_there);
        is_there
    }

    #[inline(always)]
    pub fn eat_text(&mut self, text: &str) -> bool {
        let is_there = self.rest().starts_with(text.as_bytes());
        self.at += if is_there { text.len() } else { 0 };
        is_there
    }

    /// Takes a whole word and the spaces after it.
    #[inline(always)]
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let is_there =
            self.rest().starts_with(keyword.as_bytes()) && !is_identifier_byte(self.peek_ahead(keyword.len()));
        if is_there {
            self.at += keyword.len();
            self.skip_spaces();
        }
        is_there
    }

    /// Takes a punctuation mark and the spaces around it.
    #[inline]
    pub fn eat_mark(&mut self, mark: u8) -> bool {
        if self.peek() != mark {
            self.skip_spaces();
        }
        let is_there = self.eat(mark);
        if is_there {
            self.skip_spaces();
        }
        is_there
    }

    #[inline]
    pub fn expect_mark(&mut self, mark: u8) -> Result<()> {
        if self.eat_mark(mark) { Ok(()) } else { Err(self.expected(&format!("'{}'", mark as char))) }
    }

    /// Skips spaces and `/* */` comments within the line.
    #[inline]
    pub fn skip_spaces(&mut self) {
        while self.peek() == b' ' {
            self.at += 1;
        }
        if matches!(self.peek(), b'\t' | b'\r' | b'/') {
            self.skip_rare_spaces();
        }
    }

    #[cold]
    fn skip_rare_spaces(&mut self) {
        loop {
            self.skip_blanks();
            if self.block_comment().is_none() {
                return;
            }
        }
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t' | b'\r') {
            self.at += 1;
        }
    }

    /// Takes a `/* */` comment, which has to close before the end of its line.
    pub fn block_comment(&mut self) -> Option<&'a str> {
        let (start, inside) = (self.at, self.rest().strip_prefix(b"/*")?);
        let len = inside.windows(2).take_while(|pair| pair[0] != b'\n').position(|pair| pair == b"*/")?;
        self.at += len + "/**/".len();
        Some(self.since(start))
    }

    /// Moves to the end of the line, and gives what it passed.
    pub fn rest_of_line(&mut self) -> &'a str {
        let start = self.at;
        self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        self.since(start)
    }

    /// Moves to the start of the next line.
    pub fn skip_line(&mut self) {
        self.rest_of_line();
        self.at = self.text.len().min(self.at + 1);
    }

    #[inline]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    #[inline]
    fn run(&mut self, class: u8) -> &'a [u8] {
        let rest = self.rest();
        let len = rest.iter().position(|&byte| CLASSES[byte as usize] & class == 0).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// Letters, digits and `_`.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.run(WORD)
    }

    /// A [`word`](Self::word) that may also have `-`: a plain key in YAML.
    #[inline]
    pub fn key(&mut self) -> &'a [u8] {
        self.run(KEY)
    }

    /// A [`word`](Self::word) that may also have `-` and `$`.
    #[inline]
    pub fn name(&mut self) -> &'a str {
        let start = self.at;
        self.run(NAME);
        self.since(start)
    }

    /// A [`name`](Self::name) that may also have dots.
    #[inline]
    pub fn identifier(&mut self) -> &'a str {
        let start = self.at;
        self.run(IDENTIFIER);
        self.since(start)
    }

    /// A decimal number.
    #[inline(always)]
    pub fn unsigned(&mut self) -> Result<u64> {
        self.short_number().map_or_else(|| self.any_number(), |value| Ok(value.into()))
    }

    /// Takes a number of up to seven digits, all in one word, so that their count costs no branch.
    #[inline(always)]
    pub fn short_number(&mut self) -> Option<u32> {
        const EACH_BYTE: u64 = u64::MAX / 0xff;
        let bytes = u64::from_le_bytes(*self.rest().first_chunk()?) ^ (EACH_BYTE * u64::from(b'0'));
        let above_nine = (bytes.wrapping_add(EACH_BYTE * (0x80 - 10)) | bytes) & (EACH_BYTE * 0x80);
        let len = Some(above_nine.trailing_zeros() / 8).filter(|len| (1..8).contains(len))?;
        self.at += len as usize;
        let digits = bytes << (64 - 8 * len);
        let twos = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos.wrapping_mul(100) + (twos >> 16)) & 0x0000_ffff_0000_ffff;
        Some((fours.wrapping_mul(10_000) + (fours >> 32)) as u32)
    }

    #[inline(never)]
    fn any_number(&mut self) -> Result<u64> {
        let (rest, mut value, mut len) = (self.rest(), 0u64, 0);
        while let Some(&digit @ b'0'..=b'9') = rest.get(len) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            len += 1;
        }
        self.at += len;
        if (1..20).contains(&len) { Ok(value) } else { self.reread_long_number(len) }
    }

    #[cold]
    fn reread_long_number(&self, len: usize) -> Result<u64> {
        let start = self.at - len;
        self.since(start).parse().map_err(|_| match len {
            0 => self.expected("a number"),
            _ => error_at(start, "the number does not fit in 64 bits"),
        })
    }

    /// A decimal or hexadecimal number with an optional minus sign, as 64 bits of either signedness.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        let (start, is_negative) = (self.at, self.eat(b'-'));
        let magnitude = if self.eat_text("0x") { self.hexadecimal()? } else { self.unsigned()? };
        match is_negative {
            true => 0i64.checked_sub_unsigned(magnitude).ok_or_else(|| error_at(start, "the number is below -2^63")),
            false => Ok(magnitude as i64),
        }
    }

    pub fn hexadecimal(&mut self) -> Result<u64> {
        let start = self.at;
        self.word();
        u64::from_str_radix(self.since(start), 16).map_err(|_| error_at(start, "expected up to 16 hexadecimal digits"))
    }

    /// A string without its double quotes. Escapes stay; none of them has a quote in it.
    pub fn string(&mut self) -> Result<&'a str> {
        self.delimited(b'"')
    }

    /// What stands between two of `quote` on one line.
    pub fn delimited(&mut self, quote: u8) -> Result<&'a str> {
        if !self.eat(quote) {
            return Err(self.expected(&format!("'{}'", quote as char)));
        }
        let start = self.at;
        self.at += memchr::memchr2(quote, b'\n', self.rest()).unwrap_or(self.rest().len());
        let inside = self.since(start);
        if self.eat(quote) { Ok(inside) } else { Err(error_at(start - 1, "the quote is not closed")) }
    }

    /// Takes everything up to a comma, a closing bracket, a `::` or the end of the line, outside brackets and strings.
    pub fn balanced(&mut self) -> Result<&'a str> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            match self.peek() {
                b'\n' | b';' if depth > 0 => return Err(error_at(start, "a bracket is not closed")),
                b'\n' | b';' | b',' | b')' | b']' | b'}' if depth == 0 => break,
                b':' if depth == 0 && self.peek_ahead(1) == b':' => break,
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                b'"' => {
                    self.string()?;
                    continue;
                }
                _ => {}
            }
            self.at += 1;
        }
        Ok(self.since(start).trim_ascii_end())
    }

    /// Says what should have come here, and what did.
    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let rest = self.text.get(self.at..).unwrap_or_default();
        let found: String = rest.chars().take_while(|c| !c.is_ascii_whitespace()).take(24).collect();
        let found = match self.peek() {
            b'\n' | b'\r' => "the end of the line".to_owned(),
            _ if found.is_empty() => "a space".to_owned(),
            _ => format!("'{}'", found.escape_debug()),
        };
        error_at(self.at, format!("expected {what}, found {found}"))
    }
}

#[cold]
pub(super) fn error_at(offset: usize, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message).at_offset(offset)
}

#[cold]
pub(super) fn unsupported_at(offset: usize, what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} are not supported")).at_offset(offset)
}

#[cold]
pub(super) fn past_limit(offset: usize, what: &str, limit: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("{what} is past the limit of {limit}")).at_offset(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_length_ends_at_the_first_byte_that_is_no_digit() {
        for len in 1..=12 {
            let digits = &"908172635445"[..len];
            for after in ["", ",       ", "/0000000", ":0000000", "é0000000"] {
                let text = format!("{digits}{after}");
                let mut cursor = Cursor::new(&text, 0);
                assert_eq!((cursor.unsigned().ok(), cursor.at), (digits.parse().ok(), len), "{text}");
            }
        }
    }
}
