//! Names as LLVM spells them: bare, or in double quotes with `\XX` escapes.

use std::borrow::Cow;

use super::cursor::Cursor;
use crate::{Block, Function, Result};

/// The name after a `@`, `%` or `&`.
pub(super) fn read<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>> {
    if cursor.peek() == b'"' {
        return cursor.string().map(unescaped);
    }
    match cursor.identifier() {
        "" => Err(cursor.expected("a name")),
        name => Ok(name.into()),
    }
}

pub(super) fn unescaped(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { String::from_utf8_lossy(&unescaped_bytes(text)).into_owned().into() } else { text.into() }
}

pub(super) fn unescaped_bytes(text: &str) -> Vec<u8> {
    let digit = |byte: u8| (byte as char).to_digit(16).map(|digit| digit as u8);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    while let Some(&first) = rest.first() {
        let (byte, len) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(high, low)| (high << 4 | low, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes
}

/// Writes a name, in quotes if it needs them.
pub(super) fn write(name: &str, out: &mut Vec<u8>) {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
    if name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_plain) {
        return out.extend_from_slice(name.as_bytes());
    }
    out.push(b'"');
    for byte in name.bytes() {
        match byte {
            b'\\' => out.extend_from_slice(br"\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte),
            _ => out.extend_from_slice(format!("\\{byte:02X}").as_bytes()),
        }
    }
    out.push(b'"');
}

/// The label of the IR block that a block stands for, if it says so.
pub fn ir_block_name(func: &Function, block: Block) -> Option<Cow<'_, str>> {
    let data = &func.blocks[block];
    data.name.get().map(|name| func.symbol(name).into()).or_else(|| {
        let attributes = func.symbol(data.attributes.get()?);
        read(&mut Cursor::new(attributes, attributes.find("%ir-block.")? + "%ir-block.".len())).ok()
    })
}
