//! Memory operands: what is known of the memory that an instruction touches.

use std::ops::Range;

use super::{Function, GlobalId, Packed, StackSlot, Symbol, Ty};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// The largest power of two that divides `bytes`.
    pub const fn of(bytes: u64) -> Align {
        Align((bytes | 1 << 32).trailing_zeros() as u8)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// The alignment of an address `offset` bytes after one with this alignment.
    pub fn at_offset(self, offset: i64) -> Align {
        self.min(Align::of(offset as u64))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemFlags: u16 {
        const LOAD = 1 << 0;
        const STORE = 1 << 1;
        const VOLATILE = 1 << 2;
        const NON_TEMPORAL = 1 << 3;
        const DEREFERENCEABLE = 1 << 4;
        const INVARIANT = 1 << 5;
        /// The target flags are named by [`Isa::memory_flags`](crate::Isa).
        const TARGET_0 = 1 << 6;
        const TARGET_1 = 1 << 7;
        const TARGET_2 = 1 << 8;
        const TARGET_3 = 1 << 9;
    }
}

/// Numbered as the first operand of `G_FENCE` is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AtomicOrdering {
    #[default]
    NotAtomic = 0,
    Unordered = 1,
    Monotonic = 2,
    Acquire = 4,
    Release = 5,
    AcqRel = 6,
    SeqCst = 7,
}

/// What the offset of a memory operand counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemBase {
    #[default]
    Unknown,
    /// A value of the IR function, as the text form spells it: `%ir.p`, or a constant in backquotes.
    Value(Symbol),
    Global(GlobalId),
    Slot(StackSlot),
    /// The outgoing arguments of a call.
    Stack,
    /// The global offset table.
    Got,
    ConstantPool,
    /// Any other source, as the text form spells it.
    Other(Symbol),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemOperand {
    pub flags: MemFlags,
    /// The type in memory; [`Ty::NONE`] where the size is unknown.
    pub ty: Ty,
    pub address_space: u32,
    pub base: MemBase,
    pub offset: i64,
    /// The alignment of the base; see [`MemOperand::align`].
    pub base_align: Align,
    pub ordering: AtomicOrdering,
    /// The ordering of a compare-and-exchange that fails.
    pub failure_ordering: AtomicOrdering,
    /// None is the whole system.
    pub sync_scope: Packed<Symbol>,
    /// The alias metadata, as the text form spells it: `!tbaa !4, !noalias !7`.
    pub alias_info: Packed<Symbol>,
    /// The node after `!range`, which describes the whole loaded value.
    pub range: Packed<Symbol>,
}

const SHARED_ARRAY: &str = "gmir.shared.";

impl MemOperand {
    /// A plain access about whose address nothing else is known.
    pub fn new(flags: MemFlags, ty: Ty, address_space: u32, align: Align) -> MemOperand {
        MemOperand { flags, ty, address_space, base_align: align, ..MemOperand::default() }
    }

    /// The alignment of the access itself.
    pub fn align(&self) -> Align {
        self.base_align.at_offset(self.offset)
    }

    pub fn is_atomic(&self) -> bool {
        self.ordering != AtomicOrdering::NotAtomic
    }

    /// Neither volatile nor atomic: it may be split, merged or dropped.
    pub fn is_simple(&self) -> bool {
        !self.is_atomic() && !self.flags.contains(MemFlags::VOLATILE)
    }

    /// The name of the IR value that stands for an array at these addresses of shared memory. As the [`MemBase`] of an
    /// access it goes through every pass and through the text form, so the array is known where the address is a
    /// plain sum.
    pub fn shared_array_name(Range { start, end }: Range<u32>) -> String {
        format!("{SHARED_ARRAY}{start}.{end}")
    }

    /// The addresses of the array that the base [names](Self::shared_array_name).
    pub fn shared_array(&self, func: &Function) -> Option<Range<u32>> {
        let MemBase::Value(name) = self.base else { return None };
        let (start, end) = func.symbol(name).strip_prefix("%ir.")?.strip_prefix(SHARED_ARRAY)?.split_once('.')?;
        Some(start.parse().ok()?..end.parse().ok()?)
    }

    /// The access of type `ty` that starts `offset` bytes into this one.
    pub fn part(&self, offset: i64, ty: Ty) -> MemOperand {
        MemOperand { ty, offset: self.offset.wrapping_add(offset), range: Packed::NONE, ..*self }
    }
}
