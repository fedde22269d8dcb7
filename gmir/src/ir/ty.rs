//! Low-level types.

use std::fmt;

/// A scalar, a pointer, or a vector of either. It says how many bits there are, and not what they mean.
///
/// One word: the element's width in bits 0 to 31, the lane count less one in 32 to 47, and the address space
/// plus one (0 if no pointer) in 48 to 63. Half a word would do for real code, but then widening and bitcasts could
/// overflow it, and reading the width would need a branch.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ty(u64);

const LANES_SHIFT: u32 = 32;
const LANES_MASK: u64 = 0xffff << LANES_SHIFT;
const SPACE_SHIFT: u32 = 48;

impl Ty {
    /// The type of a register that has only a class.
    pub const NONE: Ty = Ty(0);
    pub const S1: Ty = Ty::scalar(1);
    pub const S8: Ty = Ty::scalar(8);
    pub const S16: Ty = Ty::scalar(16);
    pub const S32: Ty = Ty::scalar(32);
    pub const S64: Ty = Ty::scalar(64);
    pub const S128: Ty = Ty::scalar(128);
    pub const V2S16: Ty = Ty::vector(2, Ty::S16);
    pub const V4S16: Ty = Ty::vector(4, Ty::S16);
    pub const V2S32: Ty = Ty::vector(2, Ty::S32);
    pub const V4S32: Ty = Ty::vector(4, Ty::S32);

    pub const MAX_LANES: u32 = 0xffff;
    pub const MAX_ADDRESS_SPACE: u32 = 0xfffe;

    pub const fn scalar(bits: u32) -> Ty {
        Ty(bits as u64)
    }

    pub const fn pointer(address_space: u32, bits: u32) -> Ty {
        debug_assert!(address_space <= Ty::MAX_ADDRESS_SPACE);
        Ty((address_space as u64 + 1) << SPACE_SHIFT | bits as u64)
    }

    /// A vector of `lanes` of the element type of `element`; one lane is the element itself.
    pub const fn vector(lanes: u32, element: Ty) -> Ty {
        debug_assert!(0 < lanes && lanes <= Ty::MAX_LANES);
        Ty(element.element().0 | (lanes as u64 - 1) << LANES_SHIFT)
    }

    pub const fn is_none(self) -> bool {
        self.0 == 0
    }

    /// Neither a vector nor a pointer.
    pub const fn is_scalar(self) -> bool {
        self.0 != 0 && self.0 >> LANES_SHIFT == 0
    }

    /// A single pointer, not a vector of them.
    pub const fn is_pointer(self) -> bool {
        self.0 >> SPACE_SHIFT != 0 && !self.is_vector()
    }

    pub const fn is_vector(self) -> bool {
        self.0 & LANES_MASK != 0
    }

    /// The size of the whole value.
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// `self.bits() <= bits`, in one comparison for a scalar that does.
    #[inline]
    pub const fn fits_in(self, bits: u32) -> bool {
        self.0 <= bits as u64 || self.bits() <= bits
    }

    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// 1 for what is not a vector.
    pub const fn lanes(self) -> u32 {
        ((self.0 & LANES_MASK) >> LANES_SHIFT) as u32 + 1
    }

    /// The type itself for what is not a vector.
    pub const fn element(self) -> Ty {
        Ty(self.0 & !LANES_MASK)
    }

    pub const fn element_bits(self) -> u32 {
        self.0 as u32
    }

    /// The address space of a pointer or of a vector of pointers.
    pub const fn address_space(self) -> Option<u32> {
        ((self.0 >> SPACE_SHIFT) as u32).checked_sub(1)
    }

    pub const fn with_lanes(self, lanes: u32) -> Ty {
        Ty::vector(lanes, self)
    }

    pub const fn with_element(self, element: Ty) -> Ty {
        Ty::vector(self.lanes(), element)
    }

    /// The scalar of the same size.
    pub const fn as_scalar(self) -> Ty {
        Ty::scalar(self.bits())
    }

    /// For hashing.
    pub(crate) const fn to_bits(self) -> u64 {
        self.0
    }

    /// Equality for constant tables, where `==` is not available.
    pub const fn is(self, other: Ty) -> bool {
        self.0 == other.0
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address_space() {
            _ if self.is_none() => f.write_str("untyped"),
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            Some(space) => write!(f, "p{space}"),
            None => write!(f, "s{}", self.bits()),
        }
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_of_pointers_keeps_all_three_fields() {
        let ty = Ty::vector(3, Ty::pointer(999, 64));
        assert_eq!((ty.bits(), ty.lanes(), ty.address_space()), (192, 3, Some(999)));
        assert!(ty.is_vector() && !ty.is_pointer() && !ty.is_scalar());
        assert_eq!(ty.to_string(), "<3 x p999>");
    }

    #[test]
    fn one_lane_is_the_element() {
        assert_eq!(Ty::V4S16.with_lanes(1), Ty::S16);
    }
}
