//! How many waves fit in a SIMD, and so how many registers each may have.

use gmir::{Function, IrModule};

use crate::{Feature, Gpu, Subtarget};

/// The registers that a function may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub sgprs: u32,
    pub vgprs: u32,
    /// VGPRs and AGPRs together.
    pub vectors: u32,
}

/// Before gfx10, the scalar registers of a SIMD, and in what portions they are given out.
const SGPR_FILE: u32 = 800;
const SGPR_GRANULE: u32 = 16;
const FOR_TRAP_HANDLER: u32 = 16;
/// In either file, the arguments of a call and the first registers that it preserves.
const FOR_CALLS: u32 = 48;

impl Gpu {
    pub fn most_waves(&self) -> u32 {
        match () {
            () if self.has(Feature::Gfx10_3) => 16,
            () if self.has(Feature::Gfx10) => 20,
            () if self.has(Feature::Gfx90a) => 8,
            () => 10,
        }
    }

    /// The vector registers of a SIMD, and in what portions they are given out.
    fn vector_file(&self) -> (u32, u32) {
        match () {
            () if self.has(Feature::LargeVgprFile) => self.by_wave_size((1536, 24), (768, 12)),
            () if self.has(Feature::Gfx10_3) => self.by_wave_size((1024, 16), (512, 8)),
            () if self.has(Feature::Gfx10) => self.by_wave_size((1024, 8), (512, 4)),
            () if self.has(Feature::Gfx90a) => (512, 8),
            () => (256, 4),
        }
    }

    /// The registers behind `$vcc`, and before gfx10 behind `$flat_scr` and `$xnack_mask`.
    pub fn special_sgprs(&self) -> u32 {
        if self.has(Feature::Gfx10) { 2 } else { 6 }
    }

    /// What a wave takes of the vector file. Since gfx90a the AGPRs follow the VGPRs there, and before they have their own.
    pub fn vectors_taken(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.has(Feature::Gfx90a) && agprs > 0 { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) }
    }

    /// The most that each of so many waves can take of the vector file.
    pub fn vectors_for(&self, waves: u32) -> u32 {
        let (total, granule) = self.vector_file();
        (total / waves / granule * granule).min(if self.has(Feature::Gfx90a) { 512 } else { 256 })
    }

    /// The most scalar registers that each of so many waves can name.
    pub fn sgprs_for(&self, waves: u32) -> u32 {
        let share = (SGPR_FILE / waves - FOR_TRAP_HANDLER) / SGPR_GRANULE * SGPR_GRANULE;
        match () {
            () if self.has(Feature::Gfx10) => 106,
            () if self.has(Feature::SgprInitBug) => 96 - self.special_sgprs(),
            () => (share - self.special_sgprs()).min(102),
        }
    }

    pub fn waves_with_vectors(&self, vectors: u32) -> u32 {
        let (total, granule) = self.vector_file();
        (total / vectors.max(1).next_multiple_of(granule)).min(self.most_waves())
    }

    /// `sgprs` counts the special ones too.
    pub fn waves_with_sgprs(&self, sgprs: u32) -> u32 {
        if self.has(Feature::Gfx10) { self.most_waves() } else { (SGPR_FILE / sgprs.max(1)).min(self.most_waves()) }
    }

    /// The bytes of LDS that one group can have.
    pub fn most_lds(&self) -> u64 {
        if self.has(Feature::Gfx950) { 160 << 10 } else { 64 << 10 }
    }

    /// Among how many SIMDs the waves of a group are shared.
    fn simds(&self) -> u32 {
        if self.has(Feature::Gfx10) && self.has(Feature::CuMode) { 2 } else { 4 }
    }
}

impl Subtarget {
    fn waves_in_group(&self) -> u32 {
        self.max_group_size.div_ceil(self.wave_size())
    }

    /// The most of the vector file that a wave can take, if the largest group is to start.
    pub fn most_vectors(&self) -> u32 {
        self.vectors_for(self.waves_in_group().div_ceil(self.simds()))
    }

    /// With groups of the largest size that take so many bytes each.
    pub fn waves_with_lds(&self, bytes: u64) -> u32 {
        let shares = if self.has(Feature::Gfx10) && !self.has(Feature::CuMode) { 2 } else { 1 };
        let groups = (shares * self.most_lds() / bytes.max(1)).clamp(1, 1 << 10) as u32;
        (groups * self.waves_in_group()).div_ceil(self.simds()).min(self.most_waves())
    }

    /// A SIMD must hold its share of the largest group, and the waves that the function's attributes ask for.
    /// Calls need some registers whatever those say.
    pub fn budget(&self, func: &Function, module: &IrModule) -> Budget {
        let source = module.function(&func.name);
        let least = if func.frame.has_calls || !self.abi.convention.is_entry() { FOR_CALLS } else { 0 };
        let asked = |name| source?.attribute(name)?.split(',').next()?.trim().parse().ok().filter(|&it: &u32| it > 0);
        let waves = asked("amdgpu-waves-per-eu").unwrap_or(1).min(self.most_waves());
        let waves = waves.max(self.waves_in_group().div_ceil(self.simds()));
        let sgprs =
            asked("amdgpu-num-sgpr").map_or(u32::MAX, |count| count.saturating_sub(self.special_sgprs()).max(least));
        let vgprs = asked("amdgpu-num-vgpr").unwrap_or(256).min(256).min(self.vectors_for(waves)).max(least);
        let vectors =
            if self.has(Feature::Gfx90a) { self.vectors_for(waves).clamp(vgprs, 2 * vgprs) } else { 2 * vgprs };
        Budget {
            sgprs: sgprs.min(self.sgprs_for(waves)),
            vgprs,
            vectors: if self.has(Feature::Mai) { vectors } else { vgprs },
        }
    }
}
