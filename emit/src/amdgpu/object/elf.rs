//! An image as an ELF file. A loadable one has each byte at the offset that is its address.

use gmir::{Error, ErrorKind, Result};
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

use super::Format;
use super::identity::Identity;
use super::image::{FixupKind, Home, Image, Symbol};

const OS_ABI_HSA: u8 = 64;
const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRIES: usize = 6;
const SEGMENTS: u32 = 5;

/// By [`Home`], the names of a section and of its relocations, its type and its flags.
const SECTIONS: [(&str, &str, u32, u32); 4] = [
    (".rodata", ".rela.rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
    (".text", ".rela.text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
    (".data", "", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
    (".bss", "", elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
];

/// Those that can have fixups.
const FIXED_UP: [Home; 2] = [Home::Constants, Home::Code];

impl Symbol {
    fn is_exported(&self) -> bool {
        self.binding != elf::STB_LOCAL && self.visibility != elf::STV_HIDDEN
    }
}

/// The writer wants every part reserved and then written, in the same order.
pub(super) fn write(identity: &Identity, mut image: Image, note: &[u8], format: Format) -> Result<Vec<u8>> {
    let is_loadable = format == Format::Loadable;
    let (Image { sections, symbols }, mut file) = (&mut image, Vec::new());
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    let note_name = writer.add_section_name(b".note");
    let names = SECTIONS.map(|(name, ..)| writer.add_section_name(name.as_bytes()));
    let relocation_names = Vec::from_iter(
        FIXED_UP
            .iter()
            .filter(|_| !is_loadable)
            .map(|&home| (home, writer.add_section_name(SECTIONS[home as usize].1.as_bytes()))),
    );
    writer.reserve_null_section_index();
    writer.reserve_section_index();
    if is_loadable {
        writer.reserve_dynsym_section_index();
        writer.reserve_hash_section_index();
        writer.reserve_dynstr_section_index();
    }
    let indices = Home::ALL.map(|home| {
        if is_loadable && home == Home::Data {
            writer.reserve_dynamic_section_index();
        }
        writer.reserve_section_index()
    });
    relocation_names.iter().for_each(|_| _ = writer.reserve_section_index());
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();

    // Local symbols come first.
    let mut listed = Vec::from_iter(0..symbols.len());
    listed.sort_by_key(|&symbol| symbols[symbol].binding != elf::STB_LOCAL);
    let locals = 1 + symbols.iter().filter(|symbol| symbol.binding == elf::STB_LOCAL).count() as u32;
    let mut numbers = vec![0; symbols.len()];
    if let Some(symbol) = symbols.iter().find(|symbol| symbol.name.contains('\0')) {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("the symbol {:?} has a zero byte in its name", symbol.name),
        ));
    }
    writer.reserve_null_symbol_index();
    let listed = Vec::from_iter(listed.into_iter().map(|index| {
        numbers[index] = writer.reserve_symbol_index(Some(indices[symbols[index].home as usize])).0;
        (&symbols[index], writer.add_string(symbols[index].name.as_bytes()))
    }));
    let exported = symbols.iter().filter(|symbol| is_loadable && symbol.is_exported());
    let exported = Vec::from_iter(exported.map(|symbol| (symbol, writer.add_dynamic_string(symbol.name.as_bytes()))));
    let hashed = 1 + exported.len() as u32;

    writer.reserve_file_header();
    writer.reserve_program_headers(if is_loadable { SEGMENTS } else { 0 });
    let note_at = writer.reserve(note.len(), 4) as u64;
    let [mut dynsym, mut hash, mut dynstr, mut dynamic] = [0; 4];
    if is_loadable {
        writer.require_dynstr();
        writer.reserve_null_dynamic_symbol_index();
        exported.iter().for_each(|_| _ = writer.reserve_dynamic_symbol_index());
        [dynsym, hash, dynstr] =
            [writer.reserve_dynsym(), writer.reserve_hash(hashed, hashed), writer.reserve_dynstr()].map(|at| at as u64);
    }
    let offsets = Home::ALL.map(|home| {
        // Each segment has pages of its own.
        if is_loadable && matches!(home, Home::Code | Home::Data) {
            writer.reserve(0, PAGE as usize);
        }
        if is_loadable && home == Home::Data {
            dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES) as u64;
        }
        let section = &sections[home as usize];
        writer.reserve(section.bytes.len(), section.align.max(1) as usize) as u64
    });
    let addresses = offsets.map(|offset| if is_loadable { offset } else { 0 });
    writer.reserve_symtab();
    writer.reserve_strtab();
    let relocations = Vec::from_iter(relocation_names.iter().map(|&(home, name)| {
        (home as usize, name, writer.reserve_relocations(sections[home as usize].fixups.len(), true))
    }));
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: OS_ABI_HSA,
        abi_version: identity.version - 2,
        e_type: if is_loadable { elf::ET_DYN } else { elf::ET_REL },
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: identity.flags,
    };
    writer.write_file_header(&header).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
    let end_of = |home: Home| offsets[home as usize] + sections[home as usize].size;
    if is_loadable {
        writer.write_align_program_headers();
        let (code, zeros) = (offsets[Home::Code as usize], offsets[Home::Zeros as usize]);
        let align = sections.iter().map(|section| section.align).fold(PAGE, u64::max);
        for (p_type, p_flags, start, file_end, end, p_align) in [
            (elf::PT_LOAD, elf::PF_R, 0, None, end_of(Home::Constants), align),
            (elf::PT_LOAD, elf::PF_R | elf::PF_X, code, None, end_of(Home::Code), align),
            (elf::PT_LOAD, elf::PF_R | elf::PF_W, dynamic, Some(zeros), end_of(Home::Zeros), align),
            (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic, None, dynamic + 16 * DYNAMIC_ENTRIES as u64, 8),
            (elf::PT_NOTE, elf::PF_R, note_at, None, note_at + note.len() as u64, 4),
        ] {
            let (p_filesz, p_memsz) = (file_end.unwrap_or(end) - start, end - start);
            writer.write_program_header(&ProgramHeader {
                p_type,
                p_flags,
                p_offset: start,
                p_vaddr: start,
                p_paddr: start,
                p_filesz,
                p_memsz,
                p_align,
            });
        }
    }
    writer.pad_until(note_at as usize);
    writer.write(note);
    if is_loadable {
        writer.write_null_dynamic_symbol();
        exported.iter().for_each(|&(symbol, name)| {
            writer.write_dynamic_symbol(&Sym { name: Some(name), ..entry(symbol, &indices, &addresses) })
        });
        writer.write_hash(hashed, hashed, |index| {
            Some(elf::hash(exported.get(index.checked_sub(1)? as usize)?.0.name.as_bytes()))
        });
        writer.write_dynstr();
    }
    for (home, section) in Home::ALL.into_iter().zip(sections.iter_mut()) {
        if is_loadable && home == Home::Data {
            writer.pad_until(dynamic as usize);
            let strings = writer.dynstr_len() as u64;
            let entries: [_; DYNAMIC_ENTRIES] = [
                (elf::DT_SYMTAB, dynsym),
                (elf::DT_SYMENT, 24),
                (elf::DT_STRTAB, dynstr),
                (elf::DT_STRSZ, strings),
                (elf::DT_HASH, hash),
                (elf::DT_NULL, 0),
            ];
            entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
        }
        for fixup in section.fixups.iter().filter(|_| is_loadable) {
            let target = entry(&symbols[fixup.symbol], &indices, &addresses).st_value.wrapping_add_signed(fixup.addend);
            let distance = target.wrapping_sub(addresses[home as usize] + fixup.at).to_le_bytes();
            let part = match fixup.kind {
                FixupKind::Whole => &distance[..],
                FixupKind::LowWord => &distance[..4],
                FixupKind::HighWord => &distance[4..],
            };
            section.bytes[fixup.at as usize..][..part.len()].copy_from_slice(part);
        }
        writer.pad_until(offsets[home as usize] as usize);
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    listed.iter().for_each(|&(symbol, name)| {
        writer.write_symbol(&Sym { name: Some(name), ..entry(symbol, &indices, &addresses) })
    });
    writer.write_strtab();
    for &(home, ..) in &relocations {
        writer.write_align_relocation();
        for fixup in &sections[home].fixups {
            writer.write_relocation(
                true,
                &Rel {
                    r_offset: fixup.at,
                    r_sym: numbers[fixup.symbol],
                    r_type: fixup.kind as u32,
                    r_addend: fixup.addend,
                },
            );
        }
    }
    writer.write_shstrtab();

    let describe = |name, sh_type, flags: u32, sh_offset, sh_size, sh_addralign| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: flags.into(),
        sh_addr: if is_loadable { sh_offset } else { 0 },
        sh_offset,
        sh_size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    writer.write_section_header(&describe(note_name, elf::SHT_NOTE, elf::SHF_ALLOC, note_at, note.len() as u64, 4));
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    for (home, (section, (_, _, kind, flags))) in sections.iter().zip(SECTIONS).enumerate() {
        if home == Home::Data as usize {
            writer.write_dynamic_section_header(dynamic);
        }
        writer.write_section_header(&describe(
            names[home],
            kind,
            flags,
            offsets[home],
            section.size,
            section.align.max(1),
        ));
    }
    for (home, name, at) in relocations {
        writer.write_relocation_section_header(name, indices[home], symtab, at, sections[home].fixups.len(), true);
    }
    writer.write_symtab_section_header(locals);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}

fn entry(symbol: &Symbol, indices: &[SectionIndex; 4], addresses: &[u64; 4]) -> Sym {
    let kind = if symbol.home == Home::Code { elf::STT_FUNC } else { elf::STT_OBJECT };
    Sym {
        name: None,
        section: Some(indices[symbol.home as usize]),
        st_info: symbol.binding << 4 | kind,
        st_other: symbol.visibility,
        st_shndx: 0,
        st_value: addresses[symbol.home as usize] + symbol.offset,
        st_size: symbol.size,
    }
}
