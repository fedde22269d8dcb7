//! The contents of a code object, in sections that have no addresses yet.

use gmir::{Error, ErrorKind, Global, GlobalId, GlobalKind, IrModule, IrVariable, Result};
use gmir_amdgpu::{Feature, Gpu, space};
use object::elf;

use super::metadata::Kernel;
use super::{Routine, descriptor, unsupported};

/// In the order of their addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Constants,
    Code,
    Data,
    Zeros,
}

impl Home {
    pub const ALL: [Home; 4] = [Home::Constants, Home::Code, Home::Data, Home::Zeros];
}

#[derive(Default)]
pub(super) struct Section {
    /// Empty for [`Home::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub fixups: Vec<Fixup>,
}

pub(super) struct Symbol {
    pub name: String,
    pub home: Home,
    pub offset: u64,
    pub size: u64,
    pub binding: u8,
    pub visibility: u8,
}

/// A place that holds the distance from itself to a symbol.
pub(super) struct Fixup {
    pub at: u64,
    pub symbol: usize,
    pub addend: i64,
    pub kind: FixupKind,
}

/// With the numbers of their relocations.
#[derive(Clone, Copy)]
pub(super) enum FixupKind {
    Whole = 5,
    LowWord = 10,
    HighWord = 11,
}

#[derive(Default)]
pub(super) struct Image {
    pub sections: [Section; 4],
    pub symbols: Vec<Symbol>,
}

const KERNEL_ALIGN: u64 = 256;
/// For the variables of a module that have contents, and for the alignment of any.
const MOST_BYTES: u64 = 1 << 30;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

impl Image {
    pub fn of(gpu: &Gpu, module: &IrModule, routines: &[Routine]) -> Result<Image> {
        let (mut image, mut symbols) = (Image::default(), vec![None; module.globals().len()]);
        let mut starts = Vec::new();
        for routine in routines {
            let id = module.find(&routine.name).expect("the metadata has found its declaration");
            let symbol = image
                .add_routine(module, &module.globals()[id], routine)
                .map_err(|error| error.in_function(&routine.name))?;
            symbols[id.index()] = Some(symbol);
            starts.push(image.symbols[symbol].offset);
        }
        image.pad_code(gpu);
        for (id, global) in module.globals().iter_enumerated().filter(|(_, global)| !global.is_declaration) {
            let is_note =
                matches!(&*global.name, "llvm.used" | "llvm.compiler.used") || global.linkage == "available_externally";
            match &global.kind {
                _ if is_note
                    || symbols[id.index()].is_some()
                    || matches!(global.address_space, space::LOCAL | space::REGION) => {}
                GlobalKind::Variable(variable) if global.linkage != "appending" => {
                    symbols[id.index()] = Some(image.add_variable(module, id, variable)?)
                }
                _ => {
                    return Err(unsupported(format!(
                        "'@{}' is an alias, a list for the linker, or a function without MIR",
                        global.name
                    )));
                }
            }
        }
        for (routine, start) in routines.iter().zip(starts) {
            for reference in &routine.references {
                let name = &module.globals()[reference.global].name;
                let symbol = symbols[reference.global.index()]
                    .ok_or_else(|| unsupported(format!("'@{name}' is not defined in this module")))?;
                let kind = if reference.is_high { FixupKind::HighWord } else { FixupKind::LowWord };
                image.sections[Home::Code as usize].fixups.push(Fixup {
                    at: start + reference.at,
                    symbol,
                    addend: reference.addend,
                    kind,
                });
            }
        }
        Ok(image)
    }

    fn add_routine(&mut self, module: &IrModule, global: &Global, routine: &Routine) -> Result<usize> {
        let kernel = Kernel::of(module, routine)?;
        self.fill_code(if kernel.is_some() { KERNEL_ALIGN } else { 4 }, 0, S_NOP);
        let code =
            self.add(global, Home::Code, routine.code.len() as u64, if kernel.is_some() { KERNEL_ALIGN } else { 4 })?;
        self.contents(code).copy_from_slice(&routine.code);
        if let Some(kernel) = kernel {
            let head = self.add(global, Home::Constants, descriptor::SIZE as u64, descriptor::SIZE as u64)?;
            self.contents(head).copy_from_slice(&routine.descriptor(kernel.kernarg.size)?);
            self.symbols[head].name += ".kd";
            // The descriptor's distance to the code is fixed at link time, so nothing may take the code's place.
            if self.symbols[code].visibility == elf::STV_DEFAULT {
                self.symbols[code].visibility = elf::STV_PROTECTED;
            }
            let (at, addend) = (self.symbols[head].offset + descriptor::ENTRY_OFFSET, descriptor::ENTRY_OFFSET as i64);
            self.sections[Home::Constants as usize].fixups.push(Fixup {
                at,
                symbol: code,
                addend,
                kind: FixupKind::Whole,
            });
        }
        Ok(code)
    }

    fn add_variable(&mut self, module: &IrModule, id: GlobalId, variable: &IrVariable) -> Result<usize> {
        let (global, contents) = (&module.globals()[id], module.initializer(id)?);
        if !contents.relocations.is_empty() {
            return Err(unsupported(format!("'@{}' starts with an address, which cannot yet be written", global.name)));
        }
        let home = if variable.is_constant {
            Home::Constants
        } else if contents.runs.is_empty() {
            Home::Zeros
        } else {
            Home::Data
        };
        let symbol = self.add(global, home, variable.size, variable.align.bytes())?;
        for (offset, run) in &contents.runs {
            self.contents(symbol)[*offset as usize..][..run.len()].copy_from_slice(run);
        }
        Ok(symbol)
    }

    fn add(&mut self, global: &Global, home: Home, size: u64, align: u64) -> Result<usize> {
        let section = &mut self.sections[home as usize];
        let offset = section.size.next_multiple_of(align);
        (section.size, section.align) = (offset.saturating_add(size), section.align.max(align));
        if section.size.max(align) > MOST_BYTES {
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                format!("with '@{}' a section is larger than 1 GiB", global.name),
            ));
        }
        if home != Home::Zeros {
            section.bytes.resize(section.size as usize, 0);
        }
        let binding = match global.linkage {
            "" => elf::STB_GLOBAL,
            "private" | "internal" => elf::STB_LOCAL,
            _ => elf::STB_WEAK,
        };
        let visibility = match global.visibility {
            "hidden" => elf::STV_HIDDEN,
            "protected" => elf::STV_PROTECTED,
            _ => elf::STV_DEFAULT,
        };
        self.symbols.push(Symbol { name: global.name.clone(), home, offset, size, binding, visibility });
        Ok(self.symbols.len() - 1)
    }

    fn contents(&mut self, symbol: usize) -> &mut [u8] {
        let Symbol { home, offset, size, .. } = self.symbols[symbol];
        &mut self.sections[home as usize].bytes[offset as usize..][..size as usize]
    }

    /// Fills the code up to a boundary, and so many bytes past it.
    fn fill_code(&mut self, align: u64, bytes: u64, word: u32) {
        let code = &mut self.sections[Home::Code as usize];
        let end = code.size.next_multiple_of(align) + bytes;
        code.bytes.extend((code.size..end).step_by(4).flat_map(|_| word.to_le_bytes()));
        code.size = end;
    }

    /// The hardware fetches lines of code ahead, and must not run off the end.
    fn pad_code(&mut self, gpu: &Gpu) {
        match () {
            () if gpu.has(Feature::Gfx11) => self.fill_code(128, 3 * 128, S_CODE_END),
            () if gpu.has(Feature::Gfx10) => self.fill_code(64, 3 * 64, S_CODE_END),
            () if gpu.has(Feature::Gfx90a) => self.fill_code(64, 16 * 64, S_NOP),
            () => {}
        }
    }
}
