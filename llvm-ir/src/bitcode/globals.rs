//! The records of the module itself: its target, variables, functions and aliases.

use super::Tables;
use super::record::{Record, alignment, malformed, narrow, pick, refusal, unknown};
use crate::*;

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;
/// Libraries, collectors, comdats, offsets, the source's name, hashes, and the properties of assembly.
const IGNORED: [u32; 9] = [6, 11, 12, 13, 15, 16, 17, 19, 20];

pub struct Globals<'s> {
    strings: &'s [u8],
    file: u32,
    has_version: bool,
    sections: Vec<String>,
    /// With the numbers of the values that they hold or stand for, which come later in the file.
    contents: Vec<(GlobalId, u64)>,
    defined_functions: Vec<GlobalId>,
}

/// The fields that all kinds of globals have.
struct Common {
    space: u64,
    linkage: u64,
    visibility: u64,
    dso_local: u64,
    align: u64,
    section: u64,
    kind: GlobalKind,
}

impl<'s> Globals<'s> {
    pub fn new(strings: &'s [u8], module: &Module) -> Globals<'s> {
        let file = module.files.len() as u32 - 1;
        Globals { strings, file, has_version: false, sections: vec![], contents: vec![], defined_functions: vec![] }
    }

    pub fn read(&mut self, mut record: Record<'_>, tables: &mut Tables, module: &mut Module) -> Result<()> {
        match record.code {
            VERSION => match record.next()? {
                2 => self.has_version = true,
                version => return Err(unknown("a version of the format", version)),
            },
            TRIPLE => module.files[self.file as usize] = record.string()?,
            LAYOUT => {
                let layout = record.string()?;
                let space = layout.split('-').find_map(|part| part.strip_prefix('A')).map_or(Ok(0), str::parse);
                tables.stack_space = space.map_err(|_| malformed("the data layout has no number after 'A'"))?;
            }
            ASSEMBLY if record.string()?.trim().is_empty() => {}
            ASSEMBLY => return Err(refusal("assembly outside functions")),
            SECTION => self.sections.push(record.string()?),
            VARIABLE | FUNCTION | ALIAS if self.has_version => self.read_global(record, tables, module)?,
            IFUNC => return Err(refusal("'ifunc'")),
            code if IGNORED.contains(&code) => {}
            _ => return Err(record.unknown("a record of the module")),
        }
        Ok(())
    }

    fn read_global(&mut self, mut record: Record<'_>, tables: &mut Tables, module: &mut Module) -> Result<()> {
        let (start, size) = (record.next_u32()? as usize, record.next_u32()? as usize);
        let name = self.strings.get(start..).and_then(|rest| rest.get(..size));
        let name = name.ok_or_else(|| malformed("a name lies outside the table of strings"))?;
        let name = str::from_utf8(name).map_err(|_| refusal("a name that is not UTF-8"))?;
        let ty = tables.types.get(record.next()?)?;
        let id = module.globals.next_idx();
        let common = match record.code {
            VARIABLE => self.variable(id, &mut record)?,
            ALIAS => self.alias(id, &mut record)?,
            _ => {
                tables.budget.spend(parameters(&module.types, ty)?.len() * size_of::<String>())?;
                self.function(id, &mut record, tables, module)?
            }
        };
        let section =
            common.section.checked_sub(1).map(|number| pick(&self.sections, number, "section")).transpose()?;
        tables.budget.spend(name.len() + section.map_or(0, String::len))?;
        let linkage = linkage(common.linkage)?;
        let visibility = match common.visibility {
            visibility if visibility == 0 || linkage.is_local() => Visibility::Default,
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            visibility => return Err(unknown("a visibility", visibility)),
        };
        let is_bound_here = linkage.is_local() || visibility != Visibility::Default && linkage != Linkage::ExternWeak;
        let address_space = narrow(common.space)?;
        let address = Constant { ty: module.types.pointer(address_space)?, kind: ConstantKind::Global(id) };
        tables.values.push_constant(address, module);
        module.globals.push(Global {
            name: name.to_owned(),
            ty,
            address_space,
            linkage,
            visibility,
            is_dso_local: common.dso_local != 0 || is_bound_here,
            align_log2: alignment(common.align)?,
            section: section.cloned(),
            kind: common.kind,
            attachments: Vec::new(),
            file: self.file,
            offset: record.offset,
        });
        Ok(())
    }

    fn variable(&mut self, id: GlobalId, record: &mut Record<'_>) -> Result<Common> {
        const HAS_TYPE: u64 = 2;
        let [bits, initializer, linkage, align, section] = record.padded(5)?;
        let [visibility, thread_local, _unnamed, external, _dll, _comdat, _attributes, dso_local] = record.padded(0)?;
        if thread_local != 0 {
            return Err(refusal("'thread_local'"));
        }
        if bits & HAS_TYPE == 0 {
            return Err(malformed("a variable has no type"));
        }
        self.contents.extend(initializer.checked_sub(1).map(|number| (id, number)));
        let (is_constant, is_externally_initialized) = (bits & 1 != 0, external != 0);
        let kind = GlobalKind::Variable { initializer: None, is_constant, is_externally_initialized };
        Ok(Common { space: bits >> 2, linkage, visibility, dso_local, align, section, kind })
    }

    fn function(
        &mut self,
        id: GlobalId,
        record: &mut Record<'_>,
        tables: &mut Tables,
        module: &mut Module,
    ) -> Result<Common> {
        let [convention, is_declared, linkage, list, align, section, visibility] = record.padded(7)?;
        let [collector, _unnamed, prologue, _dll, _comdat, prefix, _personality, dso_local, space] =
            record.padded(0)?;
        let refused = [(collector, "'gc'"), (prologue, "'prologue'"), (prefix, "'prefix'")];
        if let Some((_, what)) = refused.iter().find(|(field, _)| *field != 0) {
            return Err(refusal(what));
        }
        let attributes = tables.attributes.get(list, convention, module, &mut tables.budget)?;
        let is_defined = is_declared == 0;
        self.defined_functions.extend(is_defined.then_some(id));
        let kind = GlobalKind::Function { attributes, is_defined };
        Ok(Common { space, linkage, visibility, dso_local, align, section, kind })
    }

    fn alias(&mut self, id: GlobalId, record: &mut Record<'_>) -> Result<Common> {
        let [space, target, linkage, visibility, _dll, thread_local, _unnamed, dso_local] = record.padded(3)?;
        if thread_local != 0 {
            return Err(refusal("'thread_local'"));
        }
        self.contents.push((id, target));
        let kind = GlobalKind::Alias(ConstId::new(0));
        Ok(Common { space, linkage, visibility, dso_local, align: 0, section: 0, kind })
    }

    /// Fills in the initializers and the targets of aliases, and gives the functions that have bodies.
    pub fn finish(self, tables: &Tables, module: &mut Module) -> Result<Vec<GlobalId>> {
        for (id, number) in self.contents {
            let global = &mut module.globals[id];
            let constant = tables.values.constant(number).map_err(|error| error.at(global.offset))?;
            match &mut global.kind {
                GlobalKind::Variable { initializer, .. } => *initializer = Some(constant),
                kind => *kind = GlobalKind::Alias(constant),
            }
        }
        Ok(self.defined_functions)
    }
}

pub fn parameters(types: &Types, signature: Type) -> Result<&[Type]> {
    match types.kind(signature) {
        TypeKind::Function { parameters, .. } => Ok(parameters),
        _ => Err(malformed("a function has a type that is no signature")),
    }
}

fn linkage(code: u64) -> Result<Linkage> {
    Ok(match code {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return Err(unknown("a linkage", code)),
    })
}
