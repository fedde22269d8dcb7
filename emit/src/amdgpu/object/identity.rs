//! What a code object says of the GPU that it is for.

use gmir::{IrModule, Result};
use gmir_amdgpu::{Feature, Gpu, Os};

use super::unsupported;

/// The names of each GPU, and its number in the ELF header.
#[rustfmt::skip]
const MACHINES: &[(&[&str], u32)] = &[
    (&["gfx801", "carrizo"], 0x28), (&["gfx802", "iceland", "tonga"], 0x29),
    (&["gfx803", "fiji", "polaris10", "polaris11"], 0x2a), (&["gfx805", "tongapro"], 0x3c), (&["gfx810", "stoney"], 0x2b),
    (&["gfx900"], 0x2c), (&["gfx902"], 0x2d), (&["gfx904"], 0x2e), (&["gfx906"], 0x2f), (&["gfx909"], 0x31),
    (&["gfx90c"], 0x32), (&["gfx942"], 0x4c), (&["gfx950"], 0x4f),
    (&["gfx1030"], 0x36), (&["gfx1031"], 0x37), (&["gfx1032"], 0x38), (&["gfx1033"], 0x39), (&["gfx1034"], 0x3e),
    (&["gfx1035"], 0x3d), (&["gfx1036"], 0x45),
    (&["gfx1100"], 0x41), (&["gfx1101"], 0x46), (&["gfx1102"], 0x47), (&["gfx1103"], 0x44),
];

/// The modes that a GPU can be started in, each with its name and the place of its two bits in the ELF header.
const MODES: [(Feature, &str, u32); 2] = [(Feature::SramEcc, "sramecc", 10), (Feature::Xnack, "xnack", 8)];

#[derive(PartialEq, Eq)]
pub(super) struct Identity {
    /// 5 or 6.
    pub version: u8,
    pub flags: u32,
    /// Such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub target: String,
}

impl Identity {
    pub fn of(gpu: &Gpu, module: &IrModule) -> Result<Identity> {
        if gpu.os() != Os::AmdHsa {
            return Err(unsupported("code objects are written only for the triple amdgcn-amd-amdhsa"));
        }
        let version = match module.flag("amdhsa_code_object_version").unwrap_or(600) {
            version @ (500 | 600) => (version / 100) as u8,
            other => {
                return Err(unsupported(format!(
                    "the module asks for code object version {other}; 500 and 600 are written"
                )));
            }
        };
        let (name, mut flags) = machine(gpu)
            .ok_or_else(|| unsupported(format!("code objects cannot yet be written for {}", gpu.name())))?;
        let mut target = format!("amdgcn-amd-amdhsa--{name}");
        for (feature, name, place) in MODES.into_iter().filter(|mode| gpu.has_by_default(mode.0)) {
            let choice = gpu.choice(feature);
            flags |= choice.map_or(1, |is_on| 2 + u32::from(is_on)) << place;
            target.extend(choice.map(|is_on| format!(":{name}{}", if is_on { '+' } else { '-' })));
        }
        Ok(Identity { version, flags, target })
    }
}

pub(super) fn machine(gpu: &Gpu) -> Option<(&'static str, u32)> {
    MACHINES.iter().find(|(names, _)| names.contains(&gpu.name())).map(|&(names, number)| (names[0], number))
}
