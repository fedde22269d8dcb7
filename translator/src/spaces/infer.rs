//! Where each flat pointer may lie.

use gmir::analysis::{Lists, SparseRegMap};
use gmir::op::*;
use gmir::*;

use super::Machine;

/// How far to look for the object that a pointer lies in.
const MOST_STEPS: usize = 8;

/// What is known of a flat pointer. Each field only ever moves one way, towards knowing less.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Fact {
    /// None while nothing has reached it.
    pub space: Option<u32>,
    pub may_be_null: bool,
    /// A mask or an offset lies on the way, which makes different addresses of different nulls.
    pub spoils_null: bool,
}

/// How a flat pointer comes about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Its space is given, if only as the flat one.
    Source,
    /// It is null or undefined, which every space has a pointer for.
    Neutral,
    /// It is computed from other flat pointers.
    Derived,
}

pub(super) struct Node {
    pub pointer: Reg,
    pub role: Role,
    pub fact: Fact,
    /// The space is none with narrower pointers, since a mask would change the bits that those lack.
    needs_all_bits: bool,
}

#[derive(Default)]
pub(super) struct Inference {
    /// The flat pointers.
    pub nodes: Vec<Node>,
    numbers: SparseRegMap<usize>,
    derived: Lists<usize>,
    pending: Vec<usize>,
}

impl Inference {
    /// Its place in `nodes`, if it is a flat pointer.
    pub fn number(&self, pointer: Reg) -> Option<usize> {
        self.numbers.get(pointer).copied()
    }

    /// Returns whether any flat pointer is known to lie in another space.
    pub fn run<T: Machine>(&mut self, func: &Function, context: &mut PassContext<'_, T>) -> bool {
        let flat = func.isa.pointer(T::FLAT_SPACE);
        self.nodes.clear();
        self.numbers.clear();
        for (pointer, _) in func.regs.iter_enumerated().filter(|(_, reg)| reg.ty == flat) {
            self.numbers.insert(pointer, self.nodes.len());
            self.nodes.push(classify(func, context, pointer));
        }
        if self.nodes.iter().all(|node| node.fact.space.is_none_or(|space| space == T::FLAT_SPACE)) {
            return false;
        }
        self.derived.reset(self.nodes.len());
        for (number, node) in self.nodes.iter().enumerate() {
            match func.def(node.pointer).filter(|_| node.role == Role::Derived) {
                Some(def) => {
                    let inputs = func.used_regs(def).filter_map(|input| self.numbers.get(input));
                    inputs.for_each(|&input| self.derived.push(input, number));
                }
                None => self.pending.push(number),
            }
        }
        self.propagate::<T>(func);
        // What is computed from null alone may be any address.
        for (number, node) in self.nodes.iter_mut().enumerate() {
            if node.role == Role::Derived && node.fact.space.is_none() {
                node.fact.space = Some(T::FLAT_SPACE);
                self.pending.push(number);
            }
        }
        self.propagate::<T>(func);
        true
    }

    fn propagate<T: Machine>(&mut self, func: &Function) {
        while let Some(number) = self.pending.pop() {
            let given = self.nodes[number].fact;
            for user in self.derived.get(number) {
                let Node { fact: old, needs_all_bits, .. } = self.nodes[user];
                let common = |a, b| if a == b { a } else { T::common_space(a, b).unwrap_or(T::FLAT_SPACE) };
                let space = old.space.into_iter().chain(given.space).reduce(common);
                let space = space.map(|it| if needs_all_bits && is_narrow::<T>(func, it) { T::FLAT_SPACE } else { it });
                let (may_be_null, spoils_null) =
                    (old.may_be_null | given.may_be_null, old.spoils_null | given.spoils_null);
                self.nodes[user].fact = Fact { space, may_be_null, spoils_null };
                self.pending.extend((self.nodes[user].fact != old).then_some(user));
            }
        }
    }
}

/// Whether pointers of the space have fewer bits than flat ones.
pub(super) fn is_narrow<T: Machine>(func: &Function, space: u32) -> bool {
    (func.isa.pointer_bits)(space) < (func.isa.pointer_bits)(T::FLAT_SPACE)
}

fn classify<T: Machine>(func: &Function, context: &mut PassContext<'_, T>, pointer: Reg) -> Node {
    let node = |role, fact| Node { pointer, role, fact, needs_all_bits: false };
    let source = |space: Option<u32>, may_be_null| {
        node(Role::Source, Fact { space: space.or(Some(T::FLAT_SPACE)), may_be_null, spoils_null: false })
    };
    let Some(def) = func.def(pointer).filter(|_| func.constraint(pointer) == Constraint::None) else {
        return source(None, true);
    };
    let null = Some(T::null(T::FLAT_SPACE));
    match func.opcode(def) {
        opcode if let Some(index) = T::cast_input(func, def) => {
            let input = func.input(def, index);
            let may_be_null = opcode == G_ADDRSPACE_CAST && !is_object::<T>(func, input);
            source(func.ty(input).address_space().filter(|&it| T::is_part_of_flat(it)), may_be_null)
        }
        G_LOAD => source(func.ty(func.input(def, 0)).address_space().and_then(T::space_of_loaded), true),
        G_IMPLICIT_DEF => node(Role::Neutral, Fact::default()),
        G_CONSTANT if func.constant(pointer) == null => {
            node(Role::Neutral, Fact { may_be_null: true, ..Fact::default() })
        }
        G_INTTOPTR if func.constant(func.input(def, 0)) == null => {
            node(Role::Neutral, Fact { may_be_null: true, ..Fact::default() })
        }
        G_PTR_ADD if !func.flags(def).contains(InstFlags::INBOUNDS) => {
            node(Role::Derived, Fact { spoils_null: true, ..Fact::default() })
        }
        G_PTR_ADD | G_SELECT | G_PHI | G_FREEZE | G_ASSERT_ALIGN => node(Role::Derived, Fact::default()),
        COPY if func.copied_from(pointer).is_some() => node(Role::Derived, Fact::default()),
        G_PTRMASK if func.ty(func.input(def, 1)) == func.ty(pointer).as_scalar() => {
            let mask = context.bits.known(func, context.target, func.input(def, 1));
            let needs_all_bits = mask.ones | u64::from(u32::MAX) != u64::MAX;
            Node { needs_all_bits, ..node(Role::Derived, Fact { spoils_null: true, ..Fact::default() }) }
        }
        _ => source(None, true),
    }
}

/// Whether the pointer is the address of a variable, or lies within one.
fn is_object<T: Machine>(func: &Function, pointer: Reg) -> bool {
    let inside = |&pointer: &Reg| {
        let add = func.def_with(pointer, G_PTR_ADD).filter(|&add| func.flags(add).contains(InstFlags::INBOUNDS));
        add.map(|add| func.input(add, 0))
    };
    let base = std::iter::successors(Some(pointer), inside).take(MOST_STEPS).last().unwrap_or(pointer);
    let null = func.ty(base).address_space().map(T::null);
    // A global of a wide space may be weak, and missing.
    let is_variable = |def| func.opcode(def) == G_FRAME_INDEX || func.opcode(def) == G_GLOBAL_VALUE && null != Some(0);
    func.def(base).is_some_and(is_variable) || func.constant(base).is_some_and(|address| Some(address) != null)
}
