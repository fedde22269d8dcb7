//! Flags of an instruction.

bitflags::bitflags! {
    /// In the order in which the text form lists them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u32 {
        const FRAME_SETUP = 1 << 0;
        const FRAME_DESTROY = 1 << 1;
        const NNAN = 1 << 2;
        const NINF = 1 << 3;
        const NSZ = 1 << 4;
        const ARCP = 1 << 5;
        const CONTRACT = 1 << 6;
        const AFN = 1 << 7;
        const REASSOC = 1 << 8;
        const NUW = 1 << 9;
        const NSW = 1 << 10;
        const EXACT = 1 << 11;
        const NOFPEXCEPT = 1 << 12;
        const NOMERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NOCONVERGENT = 1 << 15;
        const NNEG = 1 << 16;
        const DISJOINT = 1 << 17;
        const NUSW = 1 << 18;
        const SAMESIGN = 1 << 19;
        const INBOUNDS = 1 << 20;
        const NONNULL = 1 << 21;
    }
}

impl InstFlags {
    pub const FAST_MATH: InstFlags = Self::NNAN
        .union(Self::NINF)
        .union(Self::NSZ)
        .union(Self::ARCP)
        .union(Self::CONTRACT)
        .union(Self::AFN)
        .union(Self::REASSOC);

    /// Promises about integers of one width, which survive neither widening nor reassociation.
    pub const INTEGER_PROMISES: InstFlags = Self::NUW
        .union(Self::NSW)
        .union(Self::EXACT)
        .union(Self::NNEG)
        .union(Self::DISJOINT)
        .union(Self::NUSW)
        .union(Self::SAMESIGN)
        .union(Self::INBOUNDS)
        .union(Self::NONNULL);
}
