//! The contents of a code object, in sections that have no addresses yet.

use gmir::{Error, ErrorKind, Global, GlobalId, GlobalKind, IrModule, IrVariable, Result};
use gmir_amdgpu::object::{CodeObject, Contents, Descriptor, Fixup, FixupKind, Identity, Section, Symbol};
use gmir_amdgpu::{Feature, Os, space};
use object::elf;

use super::lines::{FunctionLines, LineTable};
use super::metadata::{self, Kernel};
use super::routine::Referent;
use super::routine::S_NOP;
use super::{Routine, Usage, descriptor, unsupported};

/// An object of ours has one of each, in this order.
pub(super) const SECTIONS: [Contents; 4] = [Contents::Constants, Contents::Code, Contents::Data, Contents::Zeros];
const ENTRY_ALIGN: u64 = 256;
/// For the variables of a module that have contents, and for the alignment of any.
const MOST_BYTES: u64 = 1 << 30;
const S_CODE_END: u32 = 0xbf9f_0000;

/// The metadata comes beside the object, as its note has it.
pub(super) fn build(
    identity: Identity,
    module: &IrModule,
    routines: &[Routine],
    usages: &[Usage],
) -> Result<(CodeObject, Option<Vec<u8>>, LineTable)> {
    let object =
        CodeObject { identity, sections: SECTIONS.map(Section::new).into(), symbols: Vec::new(), metadata: None };
    let (symbols, mut kernels) = (vec![None; module.globals().len()], Vec::new());
    let mut image = Image { object, module, symbols, references: Vec::new(), lines: Vec::new() };
    for (routine, usage) in routines.iter().zip(usages) {
        let kernel = Kernel::of(module, routine, usage).and_then(|kernel| image.add_routine(routine, usage, kernel));
        kernels.extend(kernel.map_err(|error| error.in_function(&routine.name))?);
    }
    image.pad_code();
    for (id, global) in module.globals().iter_enumerated().filter(|(_, global)| !global.is_declaration) {
        let is_note =
            matches!(&*global.name, "llvm.used" | "llvm.compiler.used") || global.linkage == "available_externally";
        match &global.kind {
            _ if is_note
                || image.symbols[id.index()].is_some()
                || matches!(global.address_space, space::LOCAL | space::REGION) => {}
            GlobalKind::Variable(variable) if global.linkage != "appending" => image.add_variable(id, variable)?,
            _ => {
                return Err(unsupported(format!(
                    "'@{}' is an alias, a list for the linker, or a function without MIR",
                    global.name
                )));
            }
        }
    }
    for (home, referent, fixup) in std::mem::take(&mut image.references) {
        let symbol = Some(match referent {
            Referent::Global(id) => image.symbol_for(id)?,
            Referent::Outside(name) => image.symbol_named(name),
        });
        image.object.sections[home as usize].fixups.push(Fixup { symbol, ..fixup });
    }
    let metadata = (identity.gpu.os() == Os::AmdHsa).then(|| metadata::of_kernels(&identity, module, &kernels));
    Ok((image.object, metadata, LineTable::new(module, image.lines)))
}

struct Image<'a> {
    object: CodeObject,
    module: &'a IrModule,
    /// By global.
    symbols: Vec<Option<usize>>,
    /// The fixups whose global may not have its symbol yet.
    references: Vec<(Contents, Referent, Fixup)>,
    lines: Vec<FunctionLines>,
}

impl Image<'_> {
    fn add_routine<'k>(
        &mut self,
        routine: &Routine,
        usage: &Usage,
        kernel: Option<Kernel<'k>>,
    ) -> Result<Option<Kernel<'k>>> {
        let id = self.module.find(&routine.name).expect("each routine has a declaration");
        let (global, align) =
            (&self.module.globals()[id], if routine.target.abi.convention.is_entry() { ENTRY_ALIGN } else { 4 });
        self.fill_code(align, 0, S_NOP);
        let (code, start) = self.add(global, Contents::Code, routine.code.len() as u64, align)?;
        self.contents(code).copy_from_slice(&routine.code);
        self.symbols[id.index()] = Some(code);
        if !routine.rows.is_empty() {
            self.lines.push(FunctionLines { symbol: code, rows: routine.rows.clone() });
        }
        for it in &routine.references {
            self.references.push((
                Contents::Code,
                it.to.clone(),
                Fixup { at: start + it.at, symbol: None, addend: it.addend, kind: it.kind },
            ));
        }
        if let Some(kernel) = &kernel {
            let (head, start) =
                self.add(global, Contents::Constants, Descriptor::SIZE as u64, Descriptor::SIZE as u64)?;
            self.contents(head).copy_from_slice(&descriptor::of(&routine.target, usage, kernel.kernarg.size as u32).0);
            self.object.symbols[head].name += ".kd";
            // The descriptor's distance to the code is fixed at link time, so nothing may take the code's place.
            if self.object.symbols[code].visibility == elf::STV_DEFAULT {
                self.object.symbols[code].visibility = elf::STV_PROTECTED;
            }
            let entry = Fixup {
                at: start + Descriptor::ENTRY as u64,
                symbol: Some(code),
                addend: Descriptor::ENTRY as i64,
                kind: FixupKind::Distance,
            };
            self.object.sections[Contents::Constants as usize].fixups.push(entry);
        }
        Ok(kernel)
    }

    fn add_variable(&mut self, id: GlobalId, variable: &IrVariable) -> Result<()> {
        let (global, contents) = (&self.module.globals()[id], self.module.initializer(id)?);
        let home = match () {
            // The loader writes the addresses.
            () if !contents.relocations.is_empty() => Contents::Data,
            () if variable.is_constant => Contents::Constants,
            () if contents.runs.is_empty() => Contents::Zeros,
            () => Contents::Data,
        };
        let (symbol, start) = self.add(global, home, variable.size, variable.align.bytes())?;
        self.symbols[id.index()] = Some(symbol);
        for (offset, run) in &contents.runs {
            self.contents(symbol)[*offset as usize..][..run.len()].copy_from_slice(run);
        }
        for it in contents.relocations {
            if it.size != 8 || matches!(self.module.globals()[it.target].address_space, space::LOCAL | space::REGION) {
                return Err(unsupported(format!(
                    "'@{}' starts with an address that is none in global memory",
                    global.name
                )));
            }
            self.references.push((
                home,
                Referent::Global(it.target),
                Fixup { at: start + it.offset, symbol: None, addend: it.addend, kind: FixupKind::Address },
            ));
        }
        Ok(())
    }

    /// Gives the symbol, and its offset.
    fn add(&mut self, global: &Global, home: Contents, size: u64, align: u64) -> Result<(usize, u64)> {
        let section = &mut self.object.sections[home as usize];
        let offset = section.size.next_multiple_of(align);
        (section.size, section.align) = (offset.saturating_add(size), section.align.max(align));
        if section.size.max(align) > MOST_BYTES {
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                format!("with '@{}' a section is larger than 1 GiB", global.name),
            ));
        }
        if home != Contents::Zeros {
            section.bytes.resize(section.size as usize, 0);
        }
        self.object.symbols.push(Symbol { section: Some(home as usize), offset, size, ..undefined(global)? });
        Ok((self.object.symbols.len() - 1, offset))
    }

    fn symbol_for(&mut self, id: GlobalId) -> Result<usize> {
        let (global, symbols) = (&self.module.globals()[id], &mut self.object.symbols);
        if matches!(global.address_space, space::LOCAL | space::REGION) {
            return Err(unsupported(format!("'@{}' is left for a linker to place in LDS", global.name)));
        } else if self.symbols[id.index()].is_none() {
            symbols.push(undefined(global)?);
        }
        Ok(*self.symbols[id.index()].get_or_insert(symbols.len() - 1))
    }

    fn symbol_named(&mut self, name: String) -> usize {
        let symbols = &mut self.object.symbols;
        symbols.iter().rposition(|known| known.name == name).unwrap_or_else(|| {
            symbols.push(Symbol {
                name,
                section: None,
                offset: 0,
                size: 0,
                binding: elf::STB_GLOBAL,
                visibility: elf::STV_DEFAULT,
            });
            symbols.len() - 1
        })
    }

    fn contents(&mut self, symbol: usize) -> &mut [u8] {
        let Symbol { section, offset, size, .. } = self.object.symbols[symbol];
        &mut self.object.sections[section.expect("it has just been placed")].bytes[offset as usize..][..size as usize]
    }

    /// Fills the code up to a boundary, and so many bytes past it.
    fn fill_code(&mut self, align: u64, bytes: u64, word: u32) {
        let code = &mut self.object.sections[Contents::Code as usize];
        let end = code.size.next_multiple_of(align) + bytes;
        code.bytes.extend((code.size..end).step_by(4).flat_map(|_| word.to_le_bytes()));
        code.size = end;
    }

    /// The hardware fetches lines of code ahead, and must not run off the end. Mesa joins its shaders itself.
    fn pad_code(&mut self) {
        let gpu = self.object.identity.gpu;
        match () {
            () if !matches!(gpu.os(), Os::AmdHsa | Os::AmdPal) => {}
            () if gpu.has(Feature::Gfx11) => self.fill_code(128, 3 * 128, S_CODE_END),
            () if gpu.has(Feature::Gfx10) => self.fill_code(64, 3 * 64, S_CODE_END),
            () if gpu.has(Feature::Gfx90a) => self.fill_code(64, 16 * 64, S_NOP),
            () => {}
        }
    }
}

fn undefined(global: &Global) -> Result<Symbol> {
    if global.name.contains('\0') {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("the symbol {:?} has a zero byte in its name", global.name),
        ));
    }
    let binding = match global.linkage {
        "" | "available_externally" => elf::STB_GLOBAL,
        "private" | "internal" => elf::STB_LOCAL,
        _ => elf::STB_WEAK,
    };
    let visibility = match global.visibility {
        "hidden" => elf::STV_HIDDEN,
        "protected" => elf::STV_PROTECTED,
        _ => elf::STV_DEFAULT,
    };
    Ok(Symbol { name: global.name.clone(), section: None, offset: 0, size: 0, binding, visibility })
}
