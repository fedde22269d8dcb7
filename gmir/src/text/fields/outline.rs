//! The fields of a function as they were read.

use std::ops::Range;

use crate::text::cursor::{Cursor, is_key_byte};
use crate::text::yaml::{self, BLOCK_DEPTH, INDENT};

/// The fields of a function in llc's layout, without comments, and an index of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub(super) text: String,
    /// Each mapping's field comes just before those inside it.
    pub(super) fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// Where its first line starts.
    pub start: usize,
    pub key: Range<usize>,
    /// What follows the key on its line, or the lines of a list.
    pub value: Range<usize>,
    /// The index of the first field that is not inside this one.
    pub end: usize,
    /// Its offset in the file, for errors.
    pub at: usize,
    /// Its value has become typed data, so its text is not printed again.
    pub is_taken: bool,
}

/// The fields of one mapping. Keys are mostly asked for in the order in which they stand, so a search starts where the
/// last one ended.
#[derive(Clone, Copy, Default)]
pub(super) struct Siblings {
    pub first: usize,
    pub next: usize,
    pub end: usize,
}

impl Siblings {
    pub fn top_level(fields: &[Field]) -> Siblings {
        Siblings { first: 0, next: 0, end: fields.len() }
    }

    pub fn inside(fields: &[Field], parent: usize) -> Siblings {
        Siblings { first: parent + 1, next: parent + 1, end: fields[parent].end }
    }

    pub fn find(self, text: &str, fields: &[Field], key: &str) -> Option<usize> {
        let search = |mut index: usize, fields: &[Field]| loop {
            let Field { key: place, end, .. } = fields.get(index)?;
            if place.end - place.start == key.len() && text.as_bytes()[place.clone()] == *key.as_bytes() {
                return Some(index);
            }
            index = *end;
        };
        search(self.next, &fields[..self.end]).or_else(|| search(self.first, &fields[..self.next]))
    }
}

impl Outline {
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.fields.clear();
    }

    /// `clone_from`, with the memory that it has.
    pub(in crate::text) fn copy_from(&mut self, other: &Outline) {
        self.text.clone_from(&other.text);
        self.fields.clone_from(&other.fields);
    }

    /// The lines of these fields.
    pub(super) fn lines(&self, fields: Range<usize>) -> &[u8] {
        let end = self.fields.get(fields.end).map_or(self.text.len(), |next| next.start);
        &self.text.as_bytes()[self.fields[fields.start].start..end]
    }

    /// Notes the place of a list that the IR holds.
    pub(in crate::text) fn append_place(&mut self, key: &str, at: usize) {
        let start = self.text.len();
        self.text.push_str(key);
        let (key, end) = (start..self.text.len(), self.fields.len() + 1);
        self.fields.push(Field { start, key, value: start..start, end, at, is_taken: true });
    }

    /// Appends the top-level field at the cursor, and moves to the line after it. If it is not in llc's layout, this
    /// changes nothing and returns false.
    pub(in crate::text) fn append(&mut self, cursor: &mut Cursor<'_>, model: &Outline) -> bool {
        let (text_len, num_fields, start) = (self.text.len(), self.fields.len(), *cursor);
        let is_appended = self.append_field(cursor, 0, model) == Some(0);
        if !is_appended {
            self.text.truncate(text_len);
            self.fields.truncate(num_fields);
            *cursor = start;
        }
        is_appended
    }

    /// Appends top-level fields that have been brought into llc's layout, and stood at `at` in the file.
    pub(in crate::text) fn append_rewritten(&mut self, text: &str, at: usize) -> bool {
        let (mut cursor, first) = (Cursor::new(text, 0), self.fields.len());
        while !cursor.is_at_end() && self.append(&mut cursor, &Outline::default()) {}
        self.fields[first..].iter_mut().for_each(|field| field.at = at);
        cursor.is_at_end()
    }

    /// Appends the field at the cursor if `model` has the very same in this place, and gives the indentation of the line
    /// that follows. The functions of a file agree in most of their fields, and comparing is quicker than reading.
    pub(in crate::text) fn repeat(&mut self, cursor: &mut Cursor<'_>, indent: usize, model: &Outline) -> Option<usize> {
        let (index, at, start) = (self.fields.len(), cursor.at, self.text.len());
        let known = model.fields.get(index).filter(|known| known.key.start - known.start == indent)?;
        let lines = Some(model.lines(index..known.end))
            .filter(|&lines| lines.ends_with(b"\n") && cursor.rest().starts_with(lines))?;
        let mut after = *cursor;
        after.at += lines.len() - 1;
        let next = Some(next_line(&mut after)).filter(|&next| ends_field(&after, next, indent))?;
        *cursor = after;

        self.text.push_str(&model.text[known.start..][..lines.len()]);
        let moved = |place: usize| place - known.start + start;
        self.fields.extend(model.fields[index..known.end].iter().map(|field| Field {
            start: moved(field.start),
            key: moved(field.key.start)..moved(field.key.end),
            value: moved(field.value.start)..moved(field.value.end),
            end: field.end,
            at: field.key.start - known.start + at,
            is_taken: false,
        }));
        Some(next)
    }

    /// Gives the indentation of the line that follows the field.
    fn append_field(&mut self, cursor: &mut Cursor<'_>, depth: usize, model: &Outline) -> Option<usize> {
        let (at, indent, start, index) = (cursor.at, depth * INDENT, self.text.len(), self.fields.len());
        let here = |cursor: &Cursor<'_>| start + (cursor.at - at);
        cursor.at += indent;
        let key_start = here(cursor);
        (cursor.peek() != b'-' && !cursor.key().is_empty()).then_some(())?;
        let key = key_start..here(cursor);
        (cursor.eat(b':') && cursor.peek().is_ascii_whitespace()).then_some(())?;
        cursor.skip_blanks();
        let value_start = here(cursor);
        let has_value = cursor.peek() != b'\n';
        if has_value {
            inline_value(cursor, depth)?;
        }
        let value = if has_value { value_start..here(cursor) } else { key.end..key.end };
        self.push_line(cursor.since(at).trim_ascii_end());
        self.fields.push(Field { start, key, value, end: 0, at: at + indent, is_taken: false });
        cursor.skip_blanks();
        (cursor.peek() == b'\n').then_some(())?;

        let mut next = next_line(cursor);
        let is_item = |cursor: &Cursor<'_>, own| own >= indent && cursor.peek_ahead(own) == b'-';
        if !has_value && is_item(cursor, next) {
            let first = self.text.len();
            while next > indent || is_item(cursor, next) {
                // Where llc breaks an item, the line ends in a space.
                self.push_line(cursor.rest_of_line().trim_end_matches('\r'));
                next = next_line(cursor);
            }
            self.fields[index].value = first..self.text.len();
        } else if !has_value && depth < BLOCK_DEPTH {
            while next == indent + INDENT {
                next = self.repeat(cursor, next, model).or_else(|| self.append_field(cursor, depth + 1, model))?;
            }
        }
        self.fields[index].end = self.fields.len();
        ends_field(cursor, next, indent).then_some(next)
    }

    fn push_line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }
}

/// Whether the line at the cursor, indented by `own`, is no more part of a field that is indented by `indent`. A bracket
/// at the margin continues a collection, and a dash a list.
fn ends_field(line: &Cursor<'_>, own: usize, indent: usize) -> bool {
    own <= indent && !matches!(line.peek_ahead(own), b'-' | b']' | b'}')
}

/// Takes a value that ends on its line.
fn inline_value(cursor: &mut Cursor<'_>, depth: usize) -> Option<()> {
    let start = cursor.at;
    if is_key_byte(cursor.peek()) && !cursor.key().is_empty() && cursor.peek() == b'\n' {
        return Some(());
    }
    cursor.rest_of_line();
    let value = cursor.since(start).trim_ascii_end();
    cursor.at = start + value.len();
    let is_inline = match yaml::FlowEntries::new(value) {
        Some(mut entries) if depth < BLOCK_DEPTH => entries.next().is_none(),
        Some(mut entries) => entries.all(|entry| entry.is_some_and(|(_, inner)| yaml::is_inline_value(inner))),
        None => yaml::is_inline_value(value),
    };
    is_inline.then_some(())
}

/// Goes from the end of a line to the start of the next that is neither blank nor a comment, and gives its indentation.
#[inline]
fn next_line(cursor: &mut Cursor<'_>) -> usize {
    while cursor.rest().len() > 1 {
        cursor.at += 1;
        let mut content = *cursor;
        content.skip_blanks();
        if !matches!(content.peek(), b'\n' | b'#') {
            return content.at - cursor.at;
        }
        cursor.rest_of_line();
    }
    cursor.skip_line();
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, model: &Outline) -> Outline {
        let (mut outline, mut cursor) = (Outline::default(), Cursor::new(text, 0));
        while !cursor.is_at_end()
            && (outline.repeat(&mut cursor, 0, model).is_some() || outline.append(&mut cursor, model))
        {}
        outline
    }

    #[test]
    fn no_model_changes_what_is_read() {
        let texts = [
            "a: 1\nb:\n  c: 2\n  d:\n    e: { f: 3 }\ng: []\n",
            "a: 100\nb:\n  c: 2\n  d:\n    e: { f: 3 }\n# more\n    h: 4\ng: []\n",
            "a: 1\nb:\n  c: 2\nd:\n  - 5\n",
            "a: 1\nb:\n  c: 2\nd:\n  - 5\n  - 6\n",
            "a: 1\nb:\n- c\n",
            "a: 1\nb:\n",
            "a: 1\n  and more\n",
        ];
        for (text, model) in texts.iter().flat_map(|text| texts.map(|model| (text, read(model, &Outline::default())))) {
            assert_eq!(format!("{:?}", read(text, &model)), format!("{:?}", read(text, &Outline::default())));
        }
    }
}
