//! Which objects a pointer may point into. Arithmetic never leads from one object to another.

use gmir::analysis::SparseRegMap;
use gmir::op::*;
use gmir::{Function, GlobalKind, Inst, IrModule, Operand, Reg};

use super::MemoryTarget;
use super::access::Displaced;

/// How many values are looked at for one pointer, beyond those that have been asked about before.
const MOST_VISITED: usize = 48;

/// A set of objects. Several may share a bit, which only loses a chance to tell them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Objects(u64);

impl Objects {
    pub const NONE: Objects = Objects(0);
    pub const ANY: Objects = Objects(!0);
    /// Any variable, and all else that the host can reach but through a `noalias` argument.
    const PUBLIC: Objects = Objects(0xff_ffff << 32);

    fn restricted_argument(number: usize) -> Objects {
        Objects(1 << (number % 32))
    }

    fn variable(number: usize) -> Objects {
        Objects(1 << (32 + number % 24))
    }

    fn stack_slot(number: usize) -> Objects {
        Objects(1 << (56 + number % 8))
    }

    pub fn meets(self, other: Objects) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for Objects {
    fn bitor_assign(&mut self, other: Objects) {
        self.0 |= other.0;
    }
}

/// Finds the objects of the pointers of one function.
#[derive(Default)]
pub struct Provenance {
    known: SparseRegMap<Objects>,
    /// The pointers among a kernel's arguments, by their offset from the first argument.
    arguments: Vec<(u64, Objects)>,
    writable: Objects,
    visited: Vec<Reg>,
}

impl Provenance {
    pub fn start(&mut self, func: &Function, module: &IrModule) {
        self.known.clear();
        self.arguments.clear();
        self.writable = Objects(!0 << 32);
        let (mut end, mut restricted) = (0u64, 0);
        for argument in module.function(&func.name).iter().flat_map(|source| &source.arguments) {
            let Some(offset) = end.checked_next_multiple_of(argument.align.bytes()) else { break };
            end = offset.saturating_add(argument.size);
            if argument.address_space.is_none() || argument.is_byref {
                continue;
            }
            let objects = if argument.is_noalias { Objects::restricted_argument(restricted) } else { Objects::PUBLIC };
            restricted += usize::from(argument.is_noalias);
            if !argument.is_never_written {
                self.writable |= objects;
            }
            self.arguments.push((offset, objects));
        }
    }

    /// Whether nobody writes these while the function runs.
    pub fn are_constant(&self, objects: Objects) -> bool {
        !objects.meets(self.writable)
    }

    pub fn objects(&mut self, func: &Function, target: &impl MemoryTarget, module: &IrModule, pointer: Reg) -> Objects {
        if let Some(&objects) = self.known.get(pointer) {
            return objects;
        }
        self.visited.clear();
        self.visited.push(pointer);
        let (mut objects, mut next) = (Objects::NONE, 0);
        while let Some(&reg) = self.visited.get(next).filter(|_| objects != Objects::ANY) {
            next += 1;
            objects |= match (self.known.get(reg), func.def(reg)) {
                (Some(&known), _) => known,
                (None, Some(def)) => self.visit(func, target, module, def).unwrap_or(Objects::ANY),
                (None, None) => Objects::ANY,
            };
        }
        if objects == Objects::NONE {
            objects = Objects::ANY;
        }
        self.known.insert(pointer, objects);
        objects
    }

    /// The objects that come into sight at `def`. The pointers that it only passes on are queued.
    fn visit(&mut self, func: &Function, target: &impl MemoryTarget, module: &IrModule, def: Inst) -> Option<Objects> {
        let inputs = func.inputs(def);
        let sources = match (func.opcode(def), inputs.first()) {
            (G_PTR_ADD | G_PTRMASK | G_ADDRSPACE_CAST | G_ASSERT_ALIGN | COPY, Some(Operand::Reg(..))) => &inputs[..1],
            (G_SELECT, _) => &inputs[1..],
            (G_PHI, _) if inputs.len() <= 2 * MOST_VISITED => inputs,
            (G_IMPLICIT_DEF, _) => &[],
            (G_FRAME_INDEX, Some(&Operand::Stack(slot))) => {
                return (!func.frame.objects[slot].fixed).then(|| Objects::stack_slot(slot.index()));
            }
            (G_GLOBAL_VALUE, Some(&Operand::Global { id, .. })) => {
                // What the module only declares, or gives no size, may be another name for anything.
                let global = &module.globals()[id];
                let is_sized = matches!(&global.kind, GlobalKind::Variable(variable) if variable.size > 0);
                return Some(if is_sized && !global.is_declaration {
                    Objects::variable(id.index())
                } else {
                    Objects::PUBLIC
                });
            }
            (G_LOAD, _) => return self.argument(func, target, def),
            _ => return None,
        };
        for source in sources.iter().filter_map(|source| source.reg()) {
            if !self.visited.contains(&source) {
                (self.visited.len() < MOST_VISITED && func.ty(source).is_pointer()).then_some(())?;
                self.visited.push(source);
            }
        }
        Some(Objects::NONE)
    }

    fn argument(&self, func: &Function, target: &impl MemoryTarget, load: Inst) -> Option<Objects> {
        let Displaced { base, offset, .. } = Displaced::of(func, func.input(load, 0));
        let offset = u64::try_from(offset).ok()?.checked_sub(target.arguments_behind(func, base)?)?;
        let place = self.arguments.binary_search_by_key(&offset, |&(offset, _)| offset).ok()?;
        Some(self.arguments[place].1)
    }
}
