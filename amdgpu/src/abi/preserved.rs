//! The sets of registers that a call leaves as they were.

use gmir::RegMask;

use crate::reg::File;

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

/// Whether a call leaves this word as it was. The registers come in stripes of eight, so that a function of any size has
/// some of each kind. `None` for a set that the target does not name.
pub fn holds(mask: RegMask, file: File, index: u32) -> Option<bool> {
    let is_graphics = match mask {
        ORDINARY | ORDINARY_WITH_AGPRS => false,
        GRAPHICS | GRAPHICS_WITH_AGPRS => true,
        NONE => return Some(false),
        ALL_VGPRS => return Some(file == File::Vgpr),
        _ => return None,
    };
    Some(match file {
        File::Sgpr if is_graphics => (4..32).contains(&index) || index >= 64,
        File::Sgpr => index >= 30 && (!(32..96).contains(&index) || index % 16 < 8),
        File::Vgpr => index >= 40 && index % 16 >= 8,
        File::Agpr => index >= 32 && matches!(mask, ORDINARY_WITH_AGPRS | GRAPHICS_WITH_AGPRS),
        _ => false,
    })
}

impl crate::Subtarget {
    /// What the function itself must leave as it was.
    pub fn preserved(&self) -> RegMask {
        match (self.abi.convention, self.has(crate::Feature::Gfx90a)) {
            (super::CallingConvention::Ordinary, false) => ORDINARY,
            (super::CallingConvention::Ordinary, true) => ORDINARY_WITH_AGPRS,
            (super::CallingConvention::Graphics, false) => GRAPHICS,
            (super::CallingConvention::Graphics, true) => GRAPHICS_WITH_AGPRS,
            _ => NONE,
        }
    }
}
