//! From the bytes of an ELF file to a [`CodeObject`].

use gmir::{Error, ErrorKind, Result};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::{CodeObject, Contents, Fixup, FixupKind, Identity, METADATA_NOTE, RELATIVE_ADDRESS, Section, Symbol};

type Header = elf::FileHeader64<LE>;

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("the code object is damaged: {cause}"))
}

impl CodeObject {
    /// Takes one that is linked, or one that is not.
    pub fn read(bytes: &[u8]) -> Result<CodeObject> {
        let header = Header::parse(bytes).ok().filter(|header| header.e_machine(LE) == elf::EM_AMDGPU);
        let header =
            header.ok_or_else(|| Error::new(ErrorKind::Invalid, "the file is no code object for an AMD GPU"))?;
        let identity = Identity::read(header.e_ident.os_abi, header.e_ident.abi_version, header.e_flags(LE))?;
        let mut reader = Reader {
            bytes,
            table: header.sections(LE, bytes).map_err(damaged)?,
            is_linked: header.e_type(LE) != elf::ET_REL,
            numbers: Vec::new(),
            object: CodeObject { identity, sections: Vec::new(), symbols: Vec::new(), metadata: None },
        };
        reader.sections()?;
        reader.symbols_and_fixups()?;
        let mut object = reader.object;
        if object.kernels().iter().any(|kernel| kernel[".wavefront_size"].as_u64() == Some(64)) {
            object.identity.gpu = identity.gpu.with_attributes("+wavefrontsize64")?;
        }
        Ok(object)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    is_linked: bool,
    /// By its number in the file, that of each section that is loaded.
    numbers: Vec<Option<usize>>,
    object: CodeObject,
}

impl Reader<'_> {
    fn sections(&mut self) -> Result<()> {
        for header in self.table.iter() {
            let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
            let contents = match header.sh_type(LE) {
                elf::SHT_NOBITS => Some(Contents::Zeros),
                elf::SHT_PROGBITS if has(elf::SHF_EXECINSTR) => Some(Contents::Code),
                elf::SHT_PROGBITS => Some(if has(elf::SHF_WRITE) { Contents::Data } else { Contents::Constants }),
                _ => None,
            };
            let contents = contents.filter(|_| has(elf::SHF_ALLOC));
            self.numbers.push(contents.map(|_| self.object.sections.len()));
            if let Some(contents) = contents {
                self.object.sections.push(Section {
                    address: header.sh_addr(LE),
                    bytes: header.data(LE, self.bytes).map_err(damaged)?.to_vec(),
                    size: header.sh_size(LE),
                    align: header.sh_addralign(LE).max(1),
                    ..Section::new(contents)
                });
            }
            let mut notes = header.notes(LE, self.bytes).map_err(damaged)?;
            while let Some(note) = notes.as_mut().map_or(Ok(None), |notes| notes.next()).map_err(damaged)? {
                if note.name() == b"AMDGPU" && note.n_type(LE) == METADATA_NOTE {
                    self.add_metadata(rmpv::decode::read_value_with_max_depth(&mut note.desc(), 32).map_err(damaged)?);
                }
            }
        }
        Ok(())
    }

    /// A linker leaves the note of each of its inputs.
    fn add_metadata(&mut self, note: rmpv::Value) {
        let Some(rmpv::Value::Map(first)) = &mut self.object.metadata else { return self.object.metadata = Some(note) };
        if let Some((key, rmpv::Value::Array(kernels))) =
            first.iter_mut().find(|it| it.0.as_str() == Some("amdhsa.kernels"))
        {
            kernels.extend(key.as_str().and_then(|key| note[key].as_array()).into_iter().flatten().cloned());
        }
    }

    fn number_of(&self, section: SectionIndex) -> Option<usize> {
        *self.numbers.get(section.0)?
    }

    /// The loader has a table of its own, with some of the same symbols.
    fn symbols_and_fixups(&mut self) -> Result<()> {
        let mut known = hashbrown::HashMap::new();
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let table = self.table.symbols(LE, self.bytes, kind).map_err(damaged)?;
            let mut numbers = Vec::new();
            for entry in table.iter() {
                let name = String::from_utf8_lossy(entry.name(LE, table.strings()).map_err(damaged)?).into_owned();
                let section = self.number_of(SectionIndex(entry.st_shndx(LE).into()));
                let offset = entry.st_value(LE).wrapping_sub(section.map_or(0, |it| self.object.sections[it].address));
                let (size, binding, visibility) = (entry.st_size(LE), entry.st_bind(), entry.st_visibility());
                let symbols = &mut self.object.symbols;
                let is_wanted = section.is_some() || entry.is_undefined(LE) && !name.is_empty();
                numbers.push(is_wanted.then(|| {
                    *known.entry((name.clone(), section, offset)).or_insert_with(|| {
                        symbols.push(Symbol { name, section, offset, size, binding, visibility });
                        symbols.len() - 1
                    })
                }));
            }
            self.fixups(table.section(), &numbers)?;
        }
        Ok(())
    }

    /// Those that name the symbols of one table.
    fn fixups(&mut self, table: SectionIndex, symbols: &[Option<usize>]) -> Result<()> {
        for header in self.table.iter().filter(|header| header.link(LE) == table) {
            for entry in header.rela(LE, self.bytes).map_err(damaged)?.map_or(&[][..], |(entries, _)| entries) {
                let (number, place) = (entry.r_type(LE, false), entry.r_offset(LE));
                let kind = FixupKind::ALL.into_iter().find(|&kind| kind as u32 == number);
                let kind = kind.or((number == RELATIVE_ADDRESS).then_some(FixupKind::Address));
                let holds = |section: &Section| place.wrapping_sub(section.address) < section.size;
                let home = match self.is_linked {
                    true => self.object.sections.iter().position(holds),
                    false => self.number_of(header.info_link(LE)),
                };
                let Some(section) = home.map(|home| &mut self.object.sections[home]) else { continue };
                let unknown =
                    || Error::new(ErrorKind::Unsupported, format!("relocations of type {number} are not read"));
                section.fixups.push(Fixup {
                    at: place.wrapping_sub(section.address),
                    symbol: symbols.get(entry.r_sym(LE, false) as usize).copied().flatten(),
                    addend: entry.r_addend(LE),
                    kind: kind.ok_or_else(unknown)?,
                });
            }
        }
        Ok(())
    }
}
