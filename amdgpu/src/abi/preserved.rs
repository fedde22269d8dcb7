//! The sets of registers that a call leaves as they were.

use gmir::RegMask;

macro_rules! masks {
    ($($(#[$doc:meta])* $index:literal $constant:ident $name:literal)*) => {
        $($(#[$doc])* pub const $constant: RegMask = RegMask::of_target($index);)*
        pub(crate) const NAMES: &[&str] = &[$($name,)*];
    };
}

masks! {
    0 ORDINARY "csr_amdgpu"
    /// With accumulator registers, from gfx90a on.
    1 ORDINARY_WITH_AGPRS "csr_amdgpu_gfx90ainsts"
    2 GRAPHICS "csr_amdgpu_si_gfx"
    3 GRAPHICS_WITH_AGPRS "csr_amdgpu_si_gfx_gfx90ainsts"
    4 NONE "csr_amdgpu_noregs"
    /// A chain call never returns, so it counts as leaving them all.
    5 ALL_VGPRS "amdgpu_allvgprs"
}
