//! The sizes and alignments that a target gives to types.

/// As in llc, the target's layout holds, whatever a file says. Memory is little-endian.
#[derive(Clone, Copy, Debug)]
pub struct DataLayout {
    /// By address space. Any further space is like the first.
    pub pointers: &'static [PointerLayout],
    /// In bytes. A narrower integer is aligned to its size, rounded up to a power of two, as is every float and vector.
    pub widest_integer_align: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct PointerLayout {
    pub bits: u32,
    /// In bytes.
    pub align: u64,
    /// Of the offsets that `getelementptr` adds.
    pub index_bits: u32,
}

impl DataLayout {
    /// Every pointer has 64 bits.
    pub const PLAIN: DataLayout =
        DataLayout { pointers: &[PointerLayout { bits: 64, align: 8, index_bits: 64 }], widest_integer_align: 8 };

    pub fn pointer(&self, address_space: u32) -> PointerLayout {
        *self.pointers.get(address_space as usize).unwrap_or(&self.pointers[0])
    }
}
