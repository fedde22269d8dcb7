//! Tokens, read straight from the bytes.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memmem};

use crate::{Error, Result};

/// It always rests on the first byte of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'s> {
    text: &'s str,
    at: usize,
}

/// White space, or what may start a comment.
const BLANK: u8 = 1;
const WORD: u8 = 2;
const NAME: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => BLANK,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            _ => 0u8,
        };
        byte += 1u8;
    }
    classes
};

#[inline(always)]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

#[inline(never)]
fn long_run(class: u8, bytes: &[u8]) -> usize {
    let end = |bytes: &[u8]| bytes.iter().position(|&byte| !is(class, byte));
    let (chunks, tail) = bytes.as_chunks::<16>();
    let in_chunks = chunks.iter().enumerate().find_map(|(index, chunk)| Some(index * chunk.len() + end(chunk)?));
    in_chunks.unwrap_or_else(|| bytes.len() - tail.len() + end(tail).unwrap_or(tail.len()))
}

impl<'s> Cursor<'s> {
    pub fn new(text: &'s str, at: usize) -> Cursor<'s> {
        let mut cursor = Cursor { text, at };
        cursor.advance(0);
        cursor
    }

    #[inline(always)]
    pub fn offset(&self) -> u32 {
        self.at as u32
    }

    /// Goes to a token that has been seen before.
    #[inline(always)]
    pub fn seek(&mut self, offset: u32) {
        self.at = offset as usize;
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline(always)]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'s [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Passes a token of this length, and the blanks after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        let bytes = self.text.as_bytes();
        let mut at = self.at + len;
        at += usize::from(bytes.get(at) == Some(&b' '));
        self.at = at;
        if bytes.get(at).is_some_and(|&byte| is(BLANK, byte)) {
            self.skip_blanks();
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        // As LLVM starts the line of an instruction.
        if let [b'\n', b' ', b' ', next, ..] = *self.rest()
            && !is(BLANK, next)
        {
            self.at += 3;
        } else {
            self.skip_any_blanks();
        }
    }

    #[inline(never)]
    fn skip_any_blanks(&mut self) {
        let mut at = self.at;
        while let Some(byte) = self.text.as_bytes().get(at) {
            match byte {
                b' ' | b'\n' | b'\t' | b'\r' => at += 1,
                b';' | b'/' if let Some(end) = self.comment_end(at) => at = end,
                _ => break,
            }
        }
        self.at = at;
    }

    /// `None` if no whole comment starts there.
    #[inline(never)]
    fn comment_end(&self, start: usize) -> Option<usize> {
        match &self.text.as_bytes()[start..] {
            rest @ [b';', ..] => Some(start + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
            [b'/', b'*', rest @ ..] => Some(start + memmem::find(rest, b"*/")? + "/**/".len()),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        if is_next {
            self.advance(1);
        }
        is_next
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected(&format!("'{}'", char::from(byte)))
    }

    #[inline(always)]
    fn run(&self, class: u8) -> &'s [u8] {
        let rest = self.rest();
        // A chunk of fixed length is searched without a test for its end at each byte.
        let short = rest.first_chunk::<8>().and_then(|chunk| chunk.iter().position(|&byte| !is(class, byte)));
        &rest[..short.unwrap_or_else(|| long_run(class, rest))]
    }

    /// The keyword that comes next, which may be empty.
    #[inline(always)]
    pub fn peek_word(&self) -> &'s [u8] {
        self.run(WORD)
    }

    /// The same for a name without quotes.
    #[inline(always)]
    pub fn peek_name(&self) -> &'s [u8] {
        self.run(NAME)
    }

    /// The next bytes, which must be ASCII.
    pub fn peek_text(&self, len: usize) -> &'s str {
        &self.text[self.at..self.at + len]
    }

    #[inline(always)]
    pub fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && self.word_ends_at(word.len())
    }

    #[inline(always)]
    pub fn word_ends_at(&self, len: usize) -> bool {
        !is(WORD, self.peek_at(len))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.is_word(word);
        if is_next {
            self.advance(word.len());
        }
        is_next
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    /// Takes the next keyword if `meaning` knows it.
    #[inline(always)]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    #[inline(always)]
    pub fn expect_keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.keyword(meaning).ok_or_else(|| self.expected(what))
    }

    /// The value, modulo 2^64, of the digits that start so far ahead, and how far ahead they end.
    #[inline(always)]
    pub fn peek_digits(&self, mut ahead: usize) -> (u64, usize) {
        let mut value = 0u64;
        while let digit @ ..10 = self.peek_at(ahead).wrapping_sub(b'0') {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
            ahead += 1;
        }
        (value, ahead)
    }

    /// A number without a sign.
    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number_after(0)
    }

    /// A number after a prefix of this length, such as `%`.
    #[inline(always)]
    pub fn number_after<T: TryFrom<u64>>(&mut self, prefix: usize) -> Result<T> {
        const SAFE_DIGITS: usize = 19;
        let (mut value, end) = self.peek_digits(prefix);
        if !(1..=SAFE_DIGITS).contains(&(end - prefix)) {
            value = self.long_number(prefix, end)?;
        }
        let value = T::try_from(value).map_err(|_| self.expected("a smaller number"))?;
        self.advance(end);
        Ok(value)
    }

    #[cold]
    fn long_number(&self, start: usize, end: usize) -> Result<u64> {
        let what = if start == end { "a number" } else { "a smaller number" };
        self.peek_text(end)[start..].parse().map_err(|_| self.expected(what))
    }

    /// What is between two quotes, with its escapes.
    pub fn quoted(&mut self) -> Result<&'s [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr(b'"', rest).ok_or_else(|| self.invalid("the string has no end"))?;
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    pub fn bytes(&mut self) -> Result<Cow<'s, [u8]>> {
        self.quoted().map(unescape)
    }

    /// One that is only shown or compared, so that bytes that are not UTF-8 may be replaced.
    pub fn string(&mut self) -> Result<String> {
        let start = self.at + 1;
        Ok(match self.bytes()? {
            Cow::Borrowed(plain) => self.text[start..start + plain.len()].to_owned(),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        })
    }

    /// Passes the bracket that comes next, and all up to its partner.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        if self.peek() != open {
            return Err(self.expected_byte(open));
        }
        let end = self.group_end(open, close);
        self.at = end.ok_or_else(|| self.invalid(format!("this '{}' is never closed", char::from(open))))?;
        self.advance(0);
        Ok(())
    }

    fn group_end(&self, open: u8, close: u8) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let (mut at, mut depth) = (self.at + 1, 1u32);
        while depth > 0 {
            let next = at + memchr3(open, close, b'"', &bytes[at..])?;
            while let Some(comment) = bytes.get(at..next).and_then(|between| memchr2(b';', b'/', between)) {
                at = self.comment_end(at + comment)?;
            }
            if at <= next {
                at = next + 1;
                match bytes[next] {
                    b'"' => at += memchr(b'"', &bytes[at..])? + 1,
                    bracket if bracket == open => depth += 1,
                    _ => depth -= 1,
                }
            }
        }
        Some(at)
    }

    /// Passes a string, a name or a sign.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            b'"' => drop(self.quoted()?),
            0 | b'/' | 0x80.. => return Err(self.expected("a token")),
            _ => self.advance(self.peek_name().len().max(1)),
        }
        Ok(())
    }

    #[cold]
    pub fn invalid(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.offset())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        const SHOWN: usize = 40;
        let mut rest = self.text[self.at..].chars();
        let Some(first) = rest.next() else {
            return self.invalid(format!("expected {what}, found the end of the file"));
        };
        let is_name = |c: char| c.is_ascii() && is(NAME, c as u8);
        let shown = if is_name(first) || "%@!#".contains(first) { SHOWN } else { 0 };
        let rest: String = rest.take(shown).take_while(|&c| is_name(c)).collect();
        let first = if first.is_ascii_graphic() { first.to_string() } else { first.escape_default().to_string() };
        self.invalid(format!("expected {what}, found '{first}{rest}'"))
    }
}

/// A backslash that starts no escape stands for itself.
pub(super) fn unescape(mut rest: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', rest).is_none() {
        return Cow::Borrowed(rest);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, len) = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}
