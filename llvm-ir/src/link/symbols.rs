//! Decides which global each name stands for.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::references::parts;
use crate::*;

/// Globals by name, without a copy of the names.
#[derive(Debug, Default)]
pub(super) struct Names {
    table: HashTable<GlobalId>,
    hasher: DefaultHashBuilder,
}

impl Names {
    fn with_capacity(capacity: usize) -> Names {
        Names { table: HashTable::with_capacity(capacity), hasher: DefaultHashBuilder::default() }
    }

    pub(super) fn find(&self, module: &Module, name: &str) -> Option<GlobalId> {
        self.table.find(self.hasher.hash_one(name), |&id| module.globals[id].name == name).copied()
    }

    /// The holder of this global's name. If there was none, it is the global itself.
    fn claim(&mut self, module: &Module, id: GlobalId) -> &mut GlobalId {
        let name = |id: GlobalId| module.globals[id].name.as_str();
        let hash = |&id: &GlobalId| self.hasher.hash_one(name(id));
        self.table.entry(hash(&id), |&other| name(other) == name(id), hash).or_insert(id).into_mut()
    }
}

/// The names that files share.
pub(super) struct Symbols(Names);

impl Symbols {
    pub(super) fn resolve(module: &mut Module, is_library: &[bool]) -> Result<Symbols> {
        let mut names = Names::with_capacity(module.globals.len());
        let ids = module.globals.indices();
        let from_library = |module: &Module, id: GlobalId| is_library[module.globals[id].file as usize];
        // The first holder of a name leads to the last, so that no name is looked up twice.
        let mut firsts: Vec<GlobalId> = ids.clone().collect();
        let mut winners = firsts.clone();
        for libraries in [false, true] {
            for id in ids.clone().filter(|&id| from_library(module, id) == libraries && is_shared(&module.globals[id]))
            {
                let first = *names.claim(module, id);
                firsts[id.index()] = first;
                let winner = &mut winners[first.index()];
                if *winner != id && replaces(module, id, *winner, libraries)? {
                    *winner = id;
                }
            }
        }
        module.resolutions = firsts.iter().map(|first| winners[first.index()]).collect();
        for id in ids {
            if !from_library(module, id) {
                bind(module, id)?;
            }
        }
        Ok(Symbols(names))
    }

    /// Resolves what the reading of a body has declared.
    pub(super) fn add_declarations(&mut self, module: &mut Module) {
        for id in (module.resolutions.len()..module.globals.len()).map(GlobalId::new) {
            let resolved = module.resolve(*self.0.claim(module, id));
            module.resolutions.push(resolved);
        }
    }

    pub(super) fn definition(&self, module: &Module, name: &str) -> Option<GlobalId> {
        self.0.find(module, name).map(|id| module.resolve(id)).filter(|&id| module.globals[id].is_defined())
    }
}

fn is_shared(global: &Global) -> bool {
    !global.linkage.is_local() && global.linkage != Linkage::Appending && !global.name.is_empty()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Available,
    LinkOnce,
    Weak,
    Common { size: u64 },
    Strong,
}

fn strength(module: &Module, global: &Global) -> Strength {
    match global.linkage {
        _ if !global.is_defined() => Strength::Declared,
        Linkage::AvailableExternally => Strength::Available,
        Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::LinkOnce,
        Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
        Linkage::Common => Strength::Common { size: module.types[global.ty].size },
        _ => Strength::Strong,
    }
}

fn replaces(module: &Module, new: GlobalId, old: GlobalId, is_library: bool) -> Result<bool> {
    let (new, old) = (&module.globals[new], &module.globals[old]);
    match (strength(module, new), strength(module, old)) {
        _ if is_library => Ok(new.is_defined() && !old.is_defined()),
        (Strength::Strong, Strength::Strong) => Err(fault(new, ErrorKind::Invalid, "is defined twice")),
        (new, old) => Ok(new > old),
    }
}

/// Resolves a global that matters, and merges what it says of the symbol into the one that takes its place.
pub(super) fn bind(module: &mut Module, id: GlobalId) -> Result<GlobalId> {
    let resolved = module.resolve(id);
    if let GlobalKind::Alias(target) = module.globals[resolved].kind {
        check_alias(module, &module.globals[resolved], target)?;
    }
    if resolved == id {
        return Ok(id);
    }
    let (loser, winner) = (&module.globals[id], &module.globals[resolved]);
    if let (GlobalKind::Function { .. }, GlobalKind::Variable { .. })
    | (GlobalKind::Variable { .. }, GlobalKind::Function { .. }) = (loser.kind, winner.kind)
    {
        return Err(fault(loser, ErrorKind::Invalid, "is a function in one file and a variable in another"));
    }
    if loser.address_space != winner.address_space {
        let (here, there) = (loser.address_space, winner.address_space);
        let what = format!("is in address space {here} in one file and in {there} in another");
        return Err(fault(loser, ErrorKind::Invalid, &what));
    }
    let align = |global: &Global| global.align_log2.unwrap_or(module.types[global.ty].align.ilog2() as u8);
    let needs_more_alignment = matches!(winner.kind, GlobalKind::Variable { .. })
        && (!winner.is_defined() || winner.linkage == Linkage::Common)
        && align(loser) > align(winner);
    let align_log2 = if needs_more_alignment { Some(align(loser)) } else { winner.align_log2 };
    let Global { linkage, visibility, .. } = *loser;

    let winner = &mut module.globals[resolved];
    winner.align_log2 = align_log2;
    if winner.linkage == Linkage::ExternWeak {
        winner.linkage = linkage;
    }
    if visibility != Visibility::Default && winner.visibility != Visibility::Hidden {
        (winner.visibility, winner.is_dso_local) = (visibility, true);
    }
    Ok(resolved)
}

/// An alias stays with the definition in its own file, which is gone if another has replaced it.
fn check_alias(module: &Module, alias: &Global, mut target: ConstId) -> Result<()> {
    while let Some(&base) = parts(&module.constants[target].kind).first() {
        target = base;
    }
    let ConstantKind::Global(target) = module.constants[target].kind else { return Ok(()) };
    let resolved = module.resolve(target);
    let is_equivalent = matches!(module.globals[target].linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
        && !matches!(module.globals[resolved].kind, GlobalKind::Alias(_));
    if resolved == target || is_equivalent {
        return Ok(());
    }
    Err(fault(alias, ErrorKind::Unsupported, "is an alias of a definition that another file replaces"))
}

fn fault(global: &Global, kind: ErrorKind, what: &str) -> Error {
    Error::new(kind, format!("'@{}' {what}", global.name)).at(global.offset).in_file(global.file)
}

/// Names those that have no name, and renames local ones whose name another has.
pub(super) fn name_uniquely(module: &mut Module, used: &[GlobalId]) -> Names {
    let mut names = Names::with_capacity(used.len());
    let mut nameless = Vec::new();
    for locals in [false, true] {
        for &id in used.iter().filter(|&&id| module.globals[id].linkage.is_local() == locals) {
            if module.globals[id].name.is_empty() || *names.claim(module, id) != id && locals {
                nameless.push(id);
            }
        }
    }
    let mut number = 0_u64;
    for id in nameless {
        let name = std::mem::take(&mut module.globals[id].name);
        loop {
            number += 1;
            module.globals[id].name =
                if name.is_empty() { format!("__unnamed_{number}") } else { format!("{name}.{number}") };
            if *names.claim(module, id) == id {
                break;
            }
        }
    }
    names
}
