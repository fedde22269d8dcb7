//! The values of immediate operands and flags.

/// The bits of a source's modifiers.
pub mod modifier {
    pub const NEG: i64 = 1 << 0;
    pub const ABS: i64 = 1 << 1;
    /// In a packed instruction: negate the upper element. `NEG` then negates only the lower.
    pub const NEG_HI: i64 = ABS;
    /// Read the upper half, for a 16-bit source or for the lower element of a packed one.
    pub const OP_SEL_0: i64 = 1 << 2;
    /// In a packed instruction: read the upper half for the upper element, as is usual.
    pub const OP_SEL_1: i64 = 1 << 3;
    /// On the first source of a 16-bit instruction: write the upper half of the result.
    pub const DST_OP_SEL: i64 = OP_SEL_1;
    /// In an SDWA instruction: sign-extend the selected part.
    pub const SEXT: i64 = 1 << 4;
}

/// The bits of a cache policy.
pub mod cpol {
    /// On an atomic: return the old value.
    pub const GLC: i64 = 1 << 0;
    pub const SLC: i64 = 1 << 1;
    pub const DLC: i64 = 1 << 2;
    pub const SCC: i64 = 1 << 4;
    pub const ALL: i64 = GLC | SLC | DLC | SCC;

    /// Since gfx12 the low bits are a hint for the caches, whose lowest is still [`GLC`] on an atomic.
    pub const HINT: i64 = 0b111;
    pub const NON_TEMPORAL: i64 = 1;
    pub const LAST_USE: i64 = 3;
    /// The next two say among whom the access is coherent: a compute unit, a shader engine, the device or the system.
    pub const SCOPE: i64 = 0b11 << 3;
    pub const SCOPE_ENGINE: i64 = 1 << 3;
    pub const SCOPE_DEVICE: i64 = 2 << 3;
    pub const SCOPE_SYSTEM: i64 = 3 << 3;

    /// Only in the policy of a buffer intrinsic.
    pub const SWIZZLED: i64 = 1 << 3;
    pub const SWIZZLED_SINCE_GFX12: i64 = 1 << 6;
    /// Only in the policy of an intrinsic.
    pub const VOLATILE: i64 = 1 << 31;
}

/// The `target_flags` of a symbol.
pub mod relocation {
    pub const GOTPREL: u8 = 1;
    pub const GOTPREL32_LO: u8 = 2;
    pub const GOTPREL32_HI: u8 = 3;
    pub const REL32_LO: u8 = 4;
    pub const REL32_HI: u8 = 5;
    pub const ABS32_LO: u8 = 6;
    pub const ABS32_HI: u8 = 7;

    pub(crate) const NAMES: &[&str] = &[
        "",
        "amdgpu-gotprel",
        "amdgpu-gotprel32-lo",
        "amdgpu-gotprel32-hi",
        "amdgpu-rel32-lo",
        "amdgpu-rel32-hi",
        "amdgpu-abs32-lo",
        "amdgpu-abs32-hi",
    ];
}

/// The target's flags on a memory operand.
pub mod memory {
    use gmir::MemFlags;

    /// Nothing in the kernel writes the location before the load, so the scalar cache may serve it.
    pub const NO_CLOBBER: MemFlags = MemFlags::TARGET_0;
    pub const LAST_USE: MemFlags = MemFlags::TARGET_1;

    pub(crate) const NAMES: &[&str] = &["amdgpu-noclobber", "amdgpu-last-use"];
}
