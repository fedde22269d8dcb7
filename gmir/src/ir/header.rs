//! What a function has beside its body.

use std::ops::Range;

use index_vec::IndexVec;
use serde_yaml::{Mapping, Value};

use super::{Align, StackSlot};
use crate::text::{Spellings, yaml};

/// The header fields of a `.mir` function, as YAML in the form that llc prints, and an index of them.
///
/// The fields that the IR holds itself (the name, the stage, registers, live-ins and stack objects) only keep their
/// place here; the printer takes their values from the [`Function`](crate::Function).
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// No pass has run since the function was read. It is then printed just as it came, unused registers and the
    /// spellings that llc writes but cannot read included. Whoever runs a pass clears this.
    pub as_read: bool,
    pub(crate) spellings: Spellings,
    text: String,
    /// Each mapping's field comes just before those inside it.
    fields: Vec<Field>,
}

#[derive(Clone, Debug)]
struct Field {
    key: Range<usize>,
    value: Range<usize>,
    /// The index of the first field that is not inside this one.
    end: usize,
}

/// The fields of one mapping of a [`Header`].
#[derive(Clone)]
pub struct Fields<'a> {
    header: &'a Header,
    range: Range<usize>,
}

impl<'a> Fields<'a> {
    /// A scalar without its quotes.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let field = &self.header.fields[self.header.position(&self.header.text, self.range.clone(), key)?];
        Some(yaml::without_quotes(&self.header.text[field.value.clone()]))
    }

    /// Those inside a field. There are none in one that is missing.
    pub fn within(&self, key: &str) -> Fields<'a> {
        let position = self.header.position(&self.header.text, self.range.clone(), key);
        Fields { range: position.map_or(0..0, |index| index + 1..self.header.fields[index].end), ..*self }
    }
}

/// llc's deepest field is at level 4.
const MAX_DEPTH: usize = 16;

impl Header {
    /// A scalar without its quotes, by its keys: `["machineFunctionInfo", "mode", "ieee"]`. For a field that holds a
    /// mapping the text is of no use, but tells that the field is there.
    pub fn field(&self, path: &[&str]) -> Option<&str> {
        self.raw_field(path).map(yaml::without_quotes)
    }

    /// The top-level fields, from which to find many that lie in one mapping.
    pub fn fields(&self) -> Fields<'_> {
        Fields { header: self, range: 0..self.fields.len() }
    }

    pub(crate) fn raw_field(&self, path: &[&str]) -> Option<&str> {
        Some(&self.text[self.find_in(&self.text, path)?.value.clone()])
    }

    /// A [`field`](Self::field) in any of YAML's spellings of a boolean.
    pub fn flag(&self, path: &[&str]) -> Option<bool> {
        yaml::boolean(self.field(path)?)
    }

    /// A [`field`](Self::field) that is a decimal or hexadecimal number.
    pub fn number(&self, path: &[&str]) -> Option<u64> {
        yaml::number(self.field(path)?)
    }

    /// Sets a scalar, given without quotes, and adds the mappings that lead to it.
    pub fn set_field(&mut self, path: &[&str], value: &str) {
        if self.field(path) == Some(value) {
            return;
        }
        let mut text = std::mem::take(&mut self.text);
        let scalar = self.find_in(&text, path).map(|field| field.value.clone());
        match scalar.filter(|old| !old.is_empty() && !text[old.clone()].starts_with(['{', '[', '\n'])) {
            Some(old) => text.replace_range(old, &yaml::quoted(value)),
            None => text = with_new_field(&text, path, value),
        }
        self.fields.clear();
        let is_indexed = self.append(&text);
        debug_assert!(is_indexed);
    }

    /// Empties the header and keeps its memory.
    pub(crate) fn clear(&mut self) {
        (self.as_read, self.spellings) = (false, Spellings::default());
        self.text.clear();
        self.fields.clear();
    }

    /// The top-level keys, each with all its lines.
    pub(crate) fn sections(&self) -> impl Iterator<Item = (&str, &str)> {
        std::iter::successors(self.fields.first(), |field| self.fields.get(field.end)).map(|field| {
            let end = self.fields.get(field.end).map_or(self.text.len(), |next| next.key.start);
            (&self.text[field.key.clone()], &self.text[field.key.start..end])
        })
    }

    /// Keeps the place of a list that the IR holds.
    pub(crate) fn append_place(&mut self, key: &str) {
        let start = self.text.len();
        self.text.extend([key, ":\n"]);
        let end = start + key.len();
        self.fields.push(Field { key: start..end, value: end + 1..end + 1, end: self.fields.len() + 1 });
    }

    fn find_in(&self, text: &str, path: &[&str]) -> Option<&Field> {
        let (mut range, mut found) = (0..self.fields.len(), None);
        for key in path {
            let index = self.position(text, range, key)?;
            (range, found) = (index + 1..self.fields[index].end, Some(&self.fields[index]));
        }
        found
    }

    fn position(&self, text: &str, mapping: Range<usize>, key: &str) -> Option<usize> {
        let (fields, mut index) = (&self.fields[..mapping.end], mapping.start);
        loop {
            let Field { key: place, end, .. } = fields.get(index)?;
            if place.end - place.start == key.len() && text.as_bytes()[place.clone()] == *key.as_bytes() {
                return Some(index);
            }
            index = *end;
        }
    }

    /// Appends top-level fields, without their comments. If they are not in the form that llc prints, it changes
    /// nothing and returns false.
    pub fn append(&mut self, section: &str) -> bool {
        let (text_len, num_fields) = (self.text.len(), self.fields.len());
        let mut lines = yaml::content_lines(section).peekable();
        let is_indexed = self.append_mapping(&mut lines, 0, 0).is_some() && lines.peek().is_none();
        if !is_indexed {
            self.text.truncate(text_len);
            self.fields.truncate(num_fields);
        }
        is_indexed
    }

    fn append_mapping<'a>(
        &mut self,
        lines: &mut std::iter::Peekable<impl Iterator<Item = (usize, &'a str)>>,
        indent: usize,
        depth: usize,
    ) -> Option<()> {
        while let Some((_, line)) = lines.next_if(|&(own, _)| own == indent && depth < MAX_DEPTH) {
            let line = line.trim_ascii_end();
            let (key, value) = yaml::split_key(&line[indent..])?;
            let (index, start) = (self.fields.len(), self.text.len());
            let key = start + indent..start + indent + key.len();
            self.fields.push(Field { key, value: start + line.len() - value.len()..start + line.len(), end: 0 });
            self.text.push_str(line);
            self.text.push('\n');
            let is_item = |&(own, line): &(usize, &str)| own >= indent && line[own..].starts_with('-');
            if !value.is_empty() {
                self.index_inline(value, start + line.len() - value.len(), depth)?;
            } else if lines.peek().is_some_and(is_item) {
                while let Some((_, line)) = lines.next_if(|next| next.0 > indent || is_item(next)) {
                    self.text.push_str(line);
                    self.text.push('\n');
                }
                self.fields[index].value.end = self.text.len();
            } else if let Some(&(inner, _)) = lines.peek().filter(|next| next.0 > indent) {
                self.append_mapping(lines, inner, depth + 1)?;
            }
            self.fields[index].end = self.fields.len();
        }
        Some(())
    }

    /// Checks a value that ends on its own line and stands at `start`, and indexes the fields inside it.
    fn index_inline(&mut self, value: &str, start: usize, depth: usize) -> Option<()> {
        if !value.starts_with('{') {
            return yaml::is_inline_value(value).then_some(());
        }
        for entry in yaml::FlowEntries::new(value).filter(|_| depth < MAX_DEPTH)? {
            let (key, inner) = entry?;
            let place = |part: &str| {
                let from = start + (part.as_ptr().addr() - value.as_ptr().addr());
                from..from + part.len()
            };
            let index = self.fields.len();
            self.fields.push(Field { key: place(key), value: place(inner), end: 0 });
            self.index_inline(inner, place(inner).start, depth + 1)?;
            self.fields[index].end = self.fields.len();
        }
        Some(())
    }
}

/// Only hand-written headers lack fields, so this takes the slow and general way.
fn with_new_field(text: &str, path: &[&str], value: &str) -> String {
    let mut root: Value = serde_yaml::from_str(text).unwrap_or_default();
    let mut node = &mut root;
    for &key in path {
        if !node.is_mapping() {
            *node = Mapping::new().into();
        }
        node = &mut node[key];
    }
    *node = value.into();
    yaml::in_llc_form(&root).unwrap_or_else(|| text.to_owned())
}

#[derive(Clone, Debug, Default)]
pub struct StackObject {
    /// It has a fixed place in the caller's frame: `%fixed-stack.N`, not `%stack.N`.
    pub fixed: bool,
    /// The `N`; fixed objects and the others are numbered apart.
    pub number: u32,
    pub offset: i64,
    pub size: u64,
    pub align: Align,
    /// The name of its `alloca`, or empty.
    pub name: String,
    /// The flow mapping that it was read from, for the keys that are not interpreted; empty for a new object.
    pub(crate) spelling: String,
}

/// The stack frame.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub objects: IndexVec<StackSlot, StackObject>,
    pub has_calls: bool,
    pub adjusts_stack: bool,
}

impl Frame {
    /// Adds an object that a pass needs for itself.
    pub fn add_object(&mut self, size: u64, align: Align) -> StackSlot {
        let number = self.objects.iter().rev().find(|object| !object.fixed).map_or(0, |last| last.number + 1);
        self.objects.push(StackObject { number, size, align, ..StackObject::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(text: &str) -> Header {
        let mut header = Header::default();
        assert!(header.append(text));
        header
    }

    const INFO: &str =
        "info:\n  size:    4\n  # why\n  args:\n    x: { reg: '$v0', mask: 0x3ff }\n  regs:\n    - a\nlast: no\n";

    #[test]
    fn fields_are_found_in_block_and_flow_mappings() {
        let header = header(INFO);
        assert_eq!(header.field(&["info", "args", "x", "reg"]), Some("$v0"));
        assert_eq!(header.number(&["info", "args", "x", "mask"]), Some(1023));
        assert_eq!(header.flag(&["last"]), Some(false));
        assert_eq!(header.field(&["info", "last"]), None);
        assert_eq!(header.field(&["size"]), None);
    }

    #[test]
    fn setting_a_field_leaves_the_rest_as_it_was() {
        let mut header = header(INFO);
        header.set_field(&["info", "size"], "1024");
        assert_eq!(header.text, INFO.replace("4\n  # why", "1024"));
    }

    #[test]
    fn setting_a_missing_field_adds_its_mappings() {
        let mut header = header(INFO);
        header.set_field(&["info", "args", "y", "reg"], "$v1");
        assert_eq!(header.field(&["info", "args", "y", "reg"]), Some("$v1"));
        assert_eq!(header.number(&["info", "args", "x", "mask"]), Some(1023));
    }
}
