//! Taking typed values from the fields of a function.

use super::FieldValue;
use super::outline::{Field, Outline, Siblings};
use crate::text::cursor::error_at;
use crate::text::{Spellings, yaml};
use crate::{Error, Isa, Result};

/// One mapping of a function's header. A field that is not asked for stays text, and is printed as it came.
pub struct FieldReader<'a> {
    pub(super) isa: &'static Isa,
    pub(super) spellings: &'a mut Spellings,
    text: &'a str,
    fields: &'a mut [Field],
    siblings: Siblings,
    is_stated: bool,
}

impl<'a> FieldReader<'a> {
    pub(in crate::text) fn top_level(
        isa: &'static Isa,
        outline: &'a mut Outline,
        spellings: &'a mut Spellings,
    ) -> Self {
        let Outline { text, fields } = outline;
        FieldReader { isa, spellings, text, siblings: Siblings::top_level(fields), fields, is_stated: true }
    }

    /// Whether the text has this mapping at all.
    pub fn is_stated(&self) -> bool {
        self.is_stated
    }

    /// The value of a field, if the text has it. From now on it is for the caller to [put](super::FieldWriter::put).
    pub fn take<T: FieldValue>(&mut self, key: &str) -> Result<Option<T>> {
        self.take_if(key, |_| true)
    }

    /// Like [`take`](Self::take), where only some values of the type are valid.
    pub fn take_if<T: FieldValue>(&mut self, key: &str, is_valid: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        let Some(index) = self.claim(key) else { return Ok(None) };
        let value = T::read(self.value(index), self).filter(is_valid);
        value.map(Some).ok_or_else(|| self.invalid(index, T::EXPECTED))
    }

    /// The mapping inside a field. One that the text lacks is empty.
    pub fn within(&mut self, key: &str) -> Result<FieldReader<'_>> {
        let index = self.claim(key);
        let has_other_value = |&index: &usize| {
            let value = self.value(index);
            !value.is_empty() && yaml::FlowEntries::new(value).is_none_or(|mut entries| entries.next().is_some())
        };
        if let Some(index) = index.filter(has_other_value) {
            return Err(self.invalid(index, "a mapping"));
        }
        let siblings = index.map_or_else(Siblings::default, |index| Siblings::inside(self.fields, index));
        let FieldReader { isa, text, .. } = *self;
        Ok(FieldReader {
            isa,
            spellings: self.spellings,
            text,
            fields: self.fields,
            siblings,
            is_stated: index.is_some(),
        })
    }

    pub(in crate::text) fn has(&self, key: &str) -> bool {
        self.siblings.find(self.text, self.fields, key).is_some()
    }

    /// Takes a field as it is spelled.
    pub(in crate::text) fn take_text(&mut self, key: &str) -> Option<&'a str> {
        self.claim(key).map(|index| self.value(index))
    }

    fn claim(&mut self, key: &str) -> Option<usize> {
        let index = self.siblings.find(self.text, self.fields, key)?;
        self.fields[index].is_taken = true;
        self.siblings.next = self.fields[index].end;
        Some(index)
    }

    fn value(&self, index: usize) -> &'a str {
        &self.text[self.fields[index].value.clone()]
    }

    #[cold]
    fn invalid(&self, index: usize, expected: &str) -> Error {
        let Field { key, at, .. } = &self.fields[index];
        let found = yaml::without_quotes(self.value(index).lines().next().unwrap_or_default().trim_ascii());
        error_at(*at, format!("expected {expected} for '{}', found '{found}'", &self.text[key.clone()]))
    }
}
