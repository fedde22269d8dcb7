//! The passes that prepare loads and stores for a target's addressing modes, wide accesses and caches.

mod access;
mod addresses;
#[cfg(feature = "amdgpu")]
mod amdgpu;
mod annotation;
mod objects;
mod vectorizer;

use std::hash::Hash;
use std::ops::Range;

pub use addresses::Addresses;
pub use annotation::Annotation;
use gmir::pass::fired;
use gmir::{Function, Inst, Intrinsic, MemFlags, MemOperand, PassContext, Reg, Target};
use hashbrown::HashMap;
pub use vectorizer::Vectorizer;

/// What the passes ask of a target.
pub trait MemoryTarget: Target {
    /// The address space in which a load gains by [`UNCLOBBERED`](Self::UNCLOBBERED).
    const DEVICE_SPACE: u32;
    /// The flag of a load whose memory nothing in the kernel has written before.
    const UNCLOBBERED: MemFlags;

    /// Where a pointer of the address space may point. It is nowhere for memory that never changes.
    fn memories(space: u32) -> Memories;

    /// What an intrinsic with side effects does to memory.
    fn effect(intrinsic: Intrinsic) -> Effect;

    /// Whether an intrinsic without arguments has one value throughout a function.
    fn is_fixed_input(intrinsic: Intrinsic) -> bool;

    /// Whether nothing runs before the function.
    fn is_entry(&self) -> bool;

    /// If `base` points to the kernel's arguments, the offset of the first.
    fn arguments_behind(&self, func: &Function, base: Reg) -> Option<u64>;

    fn offset_field(&self, space: u32) -> OffsetField;

    /// Whether one instruction makes the access, and no slower than several would.
    fn is_fast(&self, memory: &MemOperand) -> bool;
}

/// A set of kinds of memory that have no byte in common. The bits are the target's to give out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memories(pub u8);

impl Memories {
    pub const NONE: Memories = Memories(0);
    pub const ALL: Memories = Memories(!0);

    fn meets(self, other: Memories) -> bool {
        self.0 & other.0 != 0
    }
}

/// What an instruction does to memory at addresses that are not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads(Memories),
    /// It may read them too.
    Writes(Memories),
    /// It touches no memory, but no access may move past it.
    Pins,
    /// That, and it may order the accesses of different threads.
    Synchronizes,
    Anything,
}

/// The constant that an access adds to its address at no cost.
#[derive(Clone, Debug)]
pub struct OffsetField {
    pub range: Range<i64>,
    /// It serves only where the base points into the same object.
    pub needs_base_in_object: bool,
}

/// Emptying a table takes as long as it is large, so one that has grown large does not stay so.
fn empty<K: Hash + Eq, V>(table: &mut HashMap<K, V>) {
    table.clear();
    table.shrink_to(512);
}

/// The rules that the user has switched off.
#[derive(Clone, Copy)]
struct Switches<'a>(&'a [String]);

impl<'a> Switches<'a> {
    fn of<T>(context: &PassContext<'a, T>) -> Switches<'a> {
        Switches(context.disabled_rules)
    }

    fn is_on(self, rule: &str) -> bool {
        !self.0.iter().any(|name| name == rule)
    }

    /// Whether the rule may apply, in which case it counts as fired.
    fn fire(self, rule: &'static str, func: &Function, inst: Inst) -> bool {
        self.is_on(rule).then(|| fired(rule, func, inst)).is_some()
    }
}
