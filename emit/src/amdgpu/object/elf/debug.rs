//! The sections that are not loaded. They follow the others, and take the same steps through the writer.

use gimli::SectionId;
use gimli::write::{Relocation, RelocationTarget};
use object::elf;
use object::write::StringId;
use object::write::elf::{Rel, SectionHeader, SectionIndex, Sym, Writer};

use super::dwarf::{Dwarf, Written};

/// The types of relocation for an offset in a section, and for an address.
const ABSOLUTE_32: u32 = 6;
const ABSOLUTE_64: u32 = 3;

#[derive(Default)]
pub(super) struct DebugSections {
    sections: Vec<DebugSection>,
    /// In an object for a linker, the sections that have a symbol: the code, and then these.
    anchors: Vec<SectionIndex>,
}

struct DebugSection {
    id: SectionId,
    contents: Written,
    index: SectionIndex,
    /// Its name and offset, and those of its relocations if the file has them.
    own: (StringId, usize),
    relocations: Option<(StringId, usize)>,
}

impl DebugSections {
    pub fn number(writer: &mut Writer<'_>, written: Dwarf, is_loadable: bool) -> DebugSections {
        let number = |(id, contents): (SectionId, Written)| {
            let (index, own) = (writer.reserve_section_index(), (writer.add_section_name(id.name().as_bytes()), 0));
            let relocations = (!is_loadable && !contents.relocations.is_empty()).then(|| {
                let name = if id == SectionId::DebugLine { ".rela.debug_line" } else { ".rela.debug_info" };
                writer.reserve_section_index();
                (writer.add_section_name(name.as_bytes()), 0)
            });
            DebugSection { id, contents, index, own, relocations }
        };
        DebugSections { sections: written.into_iter().map(number).collect(), anchors: Vec::new() }
    }

    /// They must be the first after the null symbol. That of a weak function would not do, as it may be replaced.
    pub fn number_symbols(&mut self, writer: &mut Writer<'_>, code: SectionIndex) {
        if self.sections.iter().any(|section| section.relocations.is_some()) {
            self.anchors.extend(std::iter::once(code).chain(self.sections.iter().map(|section| section.index)));
            self.anchors.iter().for_each(|&index| _ = writer.reserve_symbol_index(Some(index)));
        }
    }

    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Sym> {
        self.anchors.iter().map(|&index| Sym {
            name: None,
            section: Some(index),
            st_info: elf::STB_LOCAL << 4 | elf::STT_SECTION,
            st_other: 0,
            st_shndx: 0,
            st_value: 0,
            st_size: 0,
        })
    }

    pub fn give_out_offsets(&mut self, writer: &mut Writer<'_>) {
        for DebugSection { contents, own, relocations, .. } in &mut self.sections {
            own.1 = writer.reserve(contents.bytes.slice().len(), 1);
            relocations.iter_mut().for_each(|it| it.1 = writer.reserve_relocations(contents.relocations.len(), true));
        }
    }

    pub fn write_contents(&self, writer: &mut Writer<'_>, code_address: u64) {
        for DebugSection { contents, relocations, .. } in &self.sections {
            let mut bytes = contents.bytes.slice().to_vec();
            if relocations.is_some() {
                writer.write(&bytes);
                writer.write_align_relocation();
                contents.relocations.iter().for_each(|it| writer.write_relocation(true, &self.entry(it)));
                continue;
            }
            for &Relocation { offset, size, target, addend, .. } in &contents.relocations {
                let base = if let RelocationTarget::Symbol(_) = target { code_address } else { 0 };
                let value = base.wrapping_add_signed(addend).to_le_bytes();
                bytes[offset..][..size.into()].copy_from_slice(&value[..size.into()]);
            }
            writer.write(&bytes);
        }
    }

    fn entry(&self, relocation: &Relocation) -> Rel {
        let named = self.sections.iter().position(|it| relocation.target == RelocationTarget::Section(it.id));
        Rel {
            r_offset: relocation.offset as u64,
            r_sym: named.map_or(1, |position| 2 + position as u32),
            r_type: if relocation.size == 4 { ABSOLUTE_32 } else { ABSOLUTE_64 },
            r_addend: relocation.addend,
        }
    }

    pub fn write_headers(&self, writer: &mut Writer<'_>, symbols: SectionIndex) {
        for DebugSection { contents, index, own, relocations, .. } in &self.sections {
            writer.write_section_header(&SectionHeader {
                name: Some(own.0),
                sh_type: elf::SHT_PROGBITS,
                sh_flags: 0,
                sh_addr: 0,
                sh_offset: own.1 as u64,
                sh_size: contents.bytes.slice().len() as u64,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: 1,
                sh_entsize: 0,
            });
            if let &Some((name, at)) = relocations {
                writer.write_relocation_section_header(name, *index, symbols, at, contents.relocations.len(), true);
            }
        }
    }
}
