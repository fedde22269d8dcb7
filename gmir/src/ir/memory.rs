//! Memory operands: what is known of the memory that an instruction touches.

use std::ops::Range;

use super::{FactsId, GlobalId, Packed, StackSlot, Symbol, SyncScope, Ty};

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

/// A range of addresses in shared memory. Each end takes three bytes, so that a [`MemBase`] takes eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SharedArray([[u8; 3]; 2]);

impl SharedArray {
    /// `None` beyond 16 MiB.
    pub fn at(addresses: Range<u64>) -> Option<SharedArray> {
        let pack = |address: u64| if let [0, 0, 0, 0, 0, low @ ..] = address.to_be_bytes() { Some(low) } else { None };
        Some(SharedArray([pack(addresses.start)?, pack(addresses.end)?]))
    }

    pub fn addresses(self) -> Range<u32> {
        let [start, end] = self.0.map(|[high, middle, low]| u32::from_be_bytes([0, high, middle, low]));
        start..end
    }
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
    /// An array that no variable stands for. It is known by this where the address has become a plain sum.
    Array(SharedArray),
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
    pub sync_scope: SyncScope,
    /// For [`Function::facts`](crate::Function::facts).
    pub facts: Packed<FactsId>,
    /// It is only a piece of the access that the facts describe.
    pub is_part: bool,
}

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

    /// The addresses of the array, where the base is one.
    pub fn shared_array(&self) -> Option<Range<u32>> {
        if let MemBase::Array(array) = self.base { Some(array.addresses()) } else { None }
    }

    /// The access of type `ty` that starts `offset` bytes into this one.
    pub fn part(&self, offset: i64, ty: Ty) -> MemOperand {
        MemOperand { ty, offset: self.offset.wrapping_add(offset), is_part: true, ..*self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memory_operand_keeps_its_size() {
        assert!(size_of::<MemOperand>() <= 40);
    }

    #[test]
    fn an_array_keeps_its_addresses_or_is_refused() {
        assert_eq!(SharedArray::at(0x01_0203..0xff_ffff).map(SharedArray::addresses), Some(0x01_0203..0xff_ffff));
        assert_eq!(SharedArray::at(0..1 << 24), None);
    }
}
