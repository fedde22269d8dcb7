//! What a linker does to one object, short of giving out addresses.

use std::collections::HashMap;

use gmir::Result;
use gmir_amdgpu::object::{CodeObject, Contents, Fixup, FixupKind, Symbol};
use object::elf;

use super::unsupported;

/// Leaves only distances within the object, and whole addresses for the loader to fill in.
pub(super) fn resolve(mut object: CodeObject) -> Result<CodeObject> {
    let (mut fixups, mut entries) =
        (std::mem::take(&mut object.sections[Contents::Code as usize].fixups), HashMap::new());
    for fixup in &mut fixups {
        let Some(symbol) = fixup.symbol else { continue };
        let Symbol { name, section, .. } = &object.symbols[symbol];
        fixup.kind = match fixup.kind {
            FixupKind::TableLow => FixupKind::DistanceLow,
            FixupKind::TableHigh => FixupKind::DistanceHigh,
            kind if !kind.is_relative() => {
                return Err(unsupported(format!("a loader cannot put the address of '@{name}' into code")));
            }
            _ if section.is_none() => {
                return Err(unsupported(format!("'@{name}' is not defined; write an object, and link that")));
            }
            _ => continue,
        };
        fixup.symbol = Some(*entries.entry(symbol).or_insert_with(|| add_table_entry(&mut object, symbol)));
    }
    object.sections[Contents::Code as usize].fixups = fixups;
    Ok(object)
}

/// A place for the address of a symbol.
fn add_table_entry(object: &mut CodeObject, symbol: usize) -> usize {
    let data = &mut object.sections[Contents::Data as usize];
    let offset = data.size.next_multiple_of(8);
    (data.size, data.align) = (offset + 8, data.align.max(8));
    data.bytes.resize(data.size as usize, 0);
    data.fixups.push(Fixup { at: offset, symbol: Some(symbol), addend: 0, kind: FixupKind::Address });
    let (name, section) = (format!("{}.address", object.symbols[symbol].name), Some(Contents::Data as usize));
    object.symbols.push(Symbol {
        name,
        section,
        offset,
        size: 8,
        binding: elf::STB_LOCAL,
        visibility: elf::STV_DEFAULT,
    });
    object.symbols.len() - 1
}
