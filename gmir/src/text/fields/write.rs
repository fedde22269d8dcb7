//! Spelling typed values as the fields of a function.

use std::ops::Range;

use super::FieldValue;
use super::outline::{Outline, Siblings};
use crate::Function;
use crate::text::print::Append;
use crate::text::yaml::{INDENT, VALUE_COLUMN};

const COLON_AND_SPACES: [u8; VALUE_COLUMN] = *b":                ";

/// What is left to write of a mapping as it was read.
pub(in crate::text) struct Unwritten<'a> {
    outline: &'a Outline,
    siblings: Siblings,
    depth: usize,
    /// Leaves out what a reader would assume, although the input had it.
    simplifies: bool,
}

impl<'a> Unwritten<'a> {
    pub fn top_level(outline: &'a Outline, simplifies: bool) -> Self {
        Unwritten { outline, siblings: Siblings::top_level(&outline.fields), depth: 0, simplifies }
    }

    /// Copies the fields that stood before this one and are still text. Tells whether it is to be written whatever its
    /// value is.
    pub fn reach(&mut self, key: &str, out: &mut Vec<u8>) -> bool {
        self.advance_to(key, out).is_some() && !self.simplifies
    }

    /// Copies a field that was taken just as it came, after those that stood before it.
    pub fn repeat(&mut self, key: &str, out: &mut Vec<u8>) {
        if let Some(index) = self.advance_to(key, out) {
            self.copy(index..self.outline.fields[index].end, out);
        }
    }

    /// Copies the rest of the fields that are still text.
    pub fn finish(mut self, out: &mut Vec<u8>) {
        self.copy_before(self.siblings.end, out);
    }

    fn advance_to(&mut self, key: &str, out: &mut Vec<u8>) -> Option<usize> {
        let Outline { text, fields } = self.outline;
        let index = self.siblings.find(text, fields, key)?;
        if index >= self.siblings.next {
            self.copy_before(index, out);
            self.siblings.next = fields[index].end;
        }
        Some(index)
    }

    fn copy_before(&mut self, end: usize, out: &mut Vec<u8>) {
        let (Outline { text, fields }, mut run_start) = (self.outline, self.siblings.next);
        while let Some(field) = fields[..end].get(self.siblings.next) {
            if field.is_taken || (self.simplifies && matches!(&text[field.value.clone()], "false" | "[]")) {
                self.copy(run_start..self.siblings.next, out);
                run_start = field.end;
            }
            self.siblings.next = field.end;
        }
        self.copy(run_start..end, out);
    }

    #[inline]
    fn copy(&self, run: Range<usize>, out: &mut Vec<u8>) {
        if !run.is_empty() {
            out.extend_from_slice(self.outline.lines(run));
        }
    }
}

/// Writes one mapping of a function's header.
pub struct FieldWriter<'w, 'a> {
    pub(in crate::text) func: &'a Function,
    pub(in crate::text) unwritten: &'w mut Unwritten<'a>,
    pub(in crate::text) out: &'w mut Vec<u8>,
    /// A buffer for the name of a register.
    pub(in crate::text) name: &'w mut String,
}

impl<'a> FieldWriter<'_, 'a> {
    /// Writes a field if it `is_needed`, because a reader would assume another value, or if the input had it.
    pub fn put(&mut self, key: &str, value: impl FieldValue, is_needed: bool) {
        if self.unwritten.reach(key, self.out) || is_needed {
            self.key(key);
            value.write(self);
            self.out.push(b'\n');
        }
    }

    /// Writes a mapping, unless it is empty and the input lacked it.
    pub fn within(&mut self, key: &str, write: impl FnOnce(&mut FieldWriter<'_, 'a>)) {
        let index = self.unwritten.advance_to(key, self.out);
        let Unwritten { outline, depth, simplifies, .. } = *self.unwritten;
        let siblings = index.map_or_else(Siblings::default, |index| Siblings::inside(&outline.fields, index));
        let mut unwritten = Unwritten { outline, siblings, depth: depth + 1, simplifies: false };
        let start = self.out.len();
        self.indent();
        self.text(key);
        self.text(":\n");
        let first_field = self.out.len();
        write(&mut FieldWriter { func: self.func, unwritten: &mut unwritten, out: self.out, name: self.name });
        unwritten.finish(self.out);
        if self.out.len() == first_field {
            self.out.truncate(start);
            if index.is_some() && !simplifies {
                self.line(key, "{}");
            }
        }
    }

    /// Appends a piece of a [`FieldValue`].
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.text(text);
    }

    /// Writes a field whose value is spelled already.
    pub(in crate::text) fn line(&mut self, key: &str, value: &str) {
        self.key(key);
        self.text(value);
        self.out.push(b'\n');
    }

    fn key(&mut self, key: &str) {
        self.indent();
        self.text(key);
        // A store of fixed size and a step back are cheaper than a call to fill a few bytes.
        let end = self.out.len() + VALUE_COLUMN.saturating_sub(key.len()).max(": ".len());
        self.out.extend_from_slice(&COLON_AND_SPACES);
        self.out.truncate(end);
    }

    #[inline]
    fn indent(&mut self) {
        (0..self.unwritten.depth).for_each(|_| self.out.extend_from_slice(&[b' '; INDENT]));
    }
}
