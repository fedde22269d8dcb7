//! The little of YAML that llc writes, read and written directly. Any other spelling goes through `serde_yaml`, which
//! is a hundred times slower, and is brought into this form.

use std::borrow::Cow;
use std::fmt::Write;

use serde_yaml::Value;

use super::cursor::is_key_byte;

/// Splits `key: rest`, where the key is one plain word.
fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = text.split_at(text.bytes().position(|byte| !is_key_byte(byte))?);
    let rest = rest.strip_prefix(':')?;
    let is_apart = rest.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace());
    (is_apart && !key.is_empty() && !key.starts_with('-')).then(|| (key, rest.trim_ascii_start()))
}

/// The length of the quoted scalar, collection or plain scalar at the start of `text`, inside a flow collection.
fn flow_value_len(text: &str) -> Option<usize> {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\'' => at += 1 + memchr::memchr(b'\'', &bytes[at + 1..])?,
            b'"' => loop {
                at += 1 + memchr::memchr2(b'"', b'\\', bytes.get(at + 1..)?)?;
                if bytes[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b'#' => return None,
            b'[' | b'{' => depth += 1,
            b',' | b']' | b'}' if depth == 0 => break,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    (depth == 0).then_some(at)
}

/// Whether `text` is one whole scalar or flow collection, with no comment, anchor or tag.
pub(crate) fn is_inline_value(text: &str) -> bool {
    match text.as_bytes() {
        [b'\'', .., b'\''] | [b'"', .., b'"'] | [b'[', .., b']'] | [b'{', .., b'}'] => {
            flow_value_len(text) == Some(text.len())
        }
        [] => false,
        bytes => bytes.iter().all(|&byte| is_key_byte(byte) || matches!(byte, b'.' | b'$' | b'+' | b'/' | b'^')),
    }
}

/// The keys and the raw values of a flow mapping. An item is `None` where the text has another form.
pub struct FlowEntries<'a>(&'a str);

impl<'a> FlowEntries<'a> {
    pub fn new(text: &'a str) -> Option<Self> {
        Some(FlowEntries(text.strip_prefix('{')?.strip_suffix('}')?.trim_ascii()))
    }

    fn entry(&mut self) -> Option<(&'a str, &'a str)> {
        let (key, rest) = split_key(std::mem::take(&mut self.0))?;
        let (value, rest) = rest.split_at(flow_value_len(rest)?);
        self.0 = if rest.is_empty() { rest } else { rest.strip_prefix(',')?.trim_ascii_start() };
        Some((key, value.trim_ascii_end()))
    }
}

impl<'a> Iterator for FlowEntries<'a> {
    type Item = Option<(&'a str, &'a str)>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.entry())
    }
}

/// The `{ … }` at the start of `text`, and what follows it.
pub(crate) fn split_flow_mapping(text: &str) -> Option<(&str, &str)> {
    let mut len = text.starts_with('{').then_some(0)?;
    while len == 0 || *text.as_bytes().get(len)? == b',' {
        len += 1 + flow_value_len(&text[len + 1..])?;
    }
    (text.as_bytes()[len] == b'}').then(|| text.split_at(len + 1))
}

/// A scalar without its quotes. Escapes stay; see [`unquoted`].
pub(crate) fn without_quotes(raw: &str) -> &str {
    match raw.as_bytes() {
        [b'\'', .., b'\''] | [b'"', .., b'"'] => &raw[1..raw.len() - 1],
        _ => raw,
    }
}

/// The string that a scalar stands for.
pub(crate) fn unquoted(raw: &str) -> Cow<'_, str> {
    let inner = without_quotes(raw);
    if inner.contains(['\'', '\\']) { serde_yaml::from_str(raw).map_or(inner.into(), Cow::Owned) } else { inner.into() }
}

/// A scalar, in quotes where it needs them. Numbers and booleans stay plain.
pub(crate) fn quoted(text: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| is_key_byte(byte) || byte == b'.' || byte == b'^';
    if text.bytes().all(is_plain) && !matches!(text, "" | "-" | "null") {
        text.into()
    } else if text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        format!("'{}'", text.replace('\'', "''")).into()
    } else {
        let escape = |c: char| match c {
            '"' | '\\' => format!("\\{c}"),
            _ if c.is_control() => format!("\\x{:02X}", c as u32),
            _ => c.to_string(),
        };
        format!("\"{}\"", text.chars().map(escape).collect::<String>()).into()
    }
}

/// Any of YAML's spellings of true and false.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "y" | "Y" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "n" | "N" => Some(false),
        _ => None,
    }
}

pub(crate) fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// The column at which llc starts the value of a short key, counted from the key.
pub(crate) const VALUE_COLUMN: usize = 17;

/// The spaces for each level of mappings.
pub(crate) const INDENT: usize = 2;

/// The level from which on llc writes a mapping on one line.
pub(crate) const BLOCK_DEPTH: usize = 2;

/// A mapping as llc lays it out. `None` if it is no mapping, or has a key that is not a word.
pub(crate) fn in_llc_form(mapping: &Value) -> Option<String> {
    let mut text = String::new();
    write_block(mapping, 0, &mut text)?;
    Some(text)
}

/// The items of a list, one flow value on each line.
pub(crate) fn sequence_in_llc_form(list: &Value) -> Option<String> {
    let items = if list.is_null() { &[][..] } else { list.as_sequence()? };
    items.iter().map(|item| Some(format!("- {}\n", flow(item)?))).collect()
}

// `serde_yaml` bounds the depth of a value, and so that of these two functions.
fn write_block(mapping: &Value, depth: usize, out: &mut String) -> Option<()> {
    for (key, value) in mapping.as_mapping()? {
        let (key, indent) = (word(key)?, " ".repeat(depth * INDENT));
        write!(out, "{indent}{key}:").ok()?;
        match value {
            Value::Null => out.push('\n'),
            Value::Mapping(inner) if depth < BLOCK_DEPTH && !inner.is_empty() => {
                out.push('\n');
                write_block(value, depth + 1, out)?;
            }
            Value::Sequence(items) if !items.is_empty() => {
                out.push('\n');
                items.iter().try_for_each(|item| writeln!(out, "{indent}  - {}", flow(item)?).ok())?;
            }
            _ => writeln!(out, " {:1$}{2}", "", VALUE_COLUMN.saturating_sub(key.len() + 2), flow(value)?).ok()?,
        }
    }
    Some(())
}

fn flow(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => "''".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text).into_owned(),
        Value::Sequence(items) if items.is_empty() => "[]".to_owned(),
        Value::Sequence(items) => format!("[ {} ]", items.iter().map(flow).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Mapping(entries) => {
            let entries = entries.iter().map(|(key, value)| Some(format!("{}: {}", word(key)?, flow(value)?)));
            format!("{{ {} }}", entries.collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Tagged(tagged) => flow(&tagged.value)?,
    })
}

fn word(key: &Value) -> Option<&str> {
    key.as_str().filter(|key| key.starts_with(|c: char| c.is_ascii_alphanumeric()) && key.bytes().all(is_key_byte))
}
