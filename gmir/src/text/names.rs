//! Names as LLVM spells them: bare, or in double quotes with `\XX` escapes.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::print::Append;
use crate::{Block, Function, Node, PhysReg, Result, SharedArray};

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

pub(crate) fn unescaped(text: &str) -> Cow<'_, str> {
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
    write_quoted(name.as_bytes(), out);
}

pub(super) fn write_quoted(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'\\' => out.extend_from_slice(br"\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte),
            _ => out.extend_from_slice(format!("\\{byte:02X}").as_bytes()),
        }
    }
    out.push(b'"');
}

/// The node that `!7` names.
pub(super) fn numbered_node(text: &str) -> Option<Node> {
    text.strip_prefix('!')?.parse().ok().map(Node::Numbered)
}

const SHARED_ARRAY: &str = "gmir.shared.";

/// LLVM has no spelling for a [`SharedArray`], so an IR value of this name stands for it.
pub fn shared_array_name(array: SharedArray) -> String {
    let addresses = array.addresses();
    format!("{SHARED_ARRAY}{}.{}", addresses.start, addresses.end)
}

pub(super) fn shared_array_named(name: &str) -> Option<SharedArray> {
    let (start, end) = name.strip_prefix(SHARED_ARRAY)?.split_once('.')?;
    SharedArray::at(start.parse().ok()?..end.parse().ok()?).filter(|&array| shared_array_name(array) == name)
}

/// Whether a register is spelled by its first part and its width, as in `sgpr0_64`.
pub(super) fn is_short_tuple(name: &[u8]) -> bool {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && name[..name.len() - digits].ends_with(b"_")
}

/// Writes a physical register with its `$`, in the spelling of the function's input. `name` is a buffer.
pub(super) fn write_phys_reg(func: &Function, reg: PhysReg, name: &mut String, out: &mut Vec<u8>) {
    name.clear();
    (func.isa.write_phys_reg)(reg, name);
    out.push(b'$');
    if func.header.spellings.short_tuples
        && let Some((first, rest)) = name.split_once('_')
        && rest.starts_with(first.trim_end_matches(|c: char| c.is_ascii_digit()))
    {
        out.text(&name[..=first.len()]);
        out.number((func.isa.phys_reg_bits)(reg).into());
    } else {
        out.text(name);
    }
}

/// The label of the IR block that a block stands for, if it says so.
pub fn ir_block_name(func: &Function, block: Block) -> Option<Cow<'_, str>> {
    let data = &func.blocks[block];
    data.name.get().map(|name| func.symbol(name).into()).or_else(|| {
        let attributes = func.symbol(data.attributes.get()?);
        read(&mut Cursor::new(attributes, attributes.find("%ir-block.")? + "%ir-block.".len())).ok()
    })
}
