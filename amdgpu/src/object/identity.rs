//! What a code object says of the GPU that it is for.

use gmir::{Error, ErrorKind, IrModule, Result};

use crate::{Feature, Gpu, Os};

/// The names of each GPU, and its number in the ELF header.
#[rustfmt::skip]
const MACHINES: &[(&[&str], u32)] = &[
    (&["gfx801", "carrizo"], 0x28), (&["gfx802", "iceland", "tonga"], 0x29),
    (&["gfx803", "fiji", "polaris10", "polaris11"], 0x2a), (&["gfx805", "tongapro"], 0x3c), (&["gfx810", "stoney"], 0x2b),
    (&["gfx900"], 0x2c), (&["gfx902"], 0x2d), (&["gfx904"], 0x2e), (&["gfx906"], 0x2f), (&["gfx908"], 0x30),
    (&["gfx909"], 0x31), (&["gfx90a"], 0x3f), (&["gfx90c"], 0x32), (&["gfx942"], 0x4c), (&["gfx950"], 0x4f),
    (&["gfx1010"], 0x33), (&["gfx1011"], 0x34), (&["gfx1012"], 0x35), (&["gfx1013"], 0x42),
    (&["gfx1030"], 0x36), (&["gfx1031"], 0x37), (&["gfx1032"], 0x38), (&["gfx1033"], 0x39), (&["gfx1034"], 0x3e),
    (&["gfx1035"], 0x3d), (&["gfx1036"], 0x45),
    (&["gfx1100"], 0x41), (&["gfx1101"], 0x46), (&["gfx1102"], 0x47), (&["gfx1103"], 0x44),
    (&["gfx1150"], 0x43), (&["gfx1151"], 0x4a), (&["gfx1152"], 0x55), (&["gfx1153"], 0x58),
    (&["gfx1200"], 0x48), (&["gfx1201"], 0x4e),
    (&["gfx9-generic"], 0x51), (&["gfx9-4-generic"], 0x5f), (&["gfx10-1-generic"], 0x52), (&["gfx10-3-generic"], 0x53),
    (&["gfx11-generic"], 0x54), (&["gfx12-generic"], 0x59),
];

/// The modes that a GPU can be started in, each with its name, the place of its two bits in the flags of amdhsa, and
/// that of its one bit elsewhere.
const MODES: [(Feature, &str, u32, u32); 2] = [(Feature::SramEcc, "sramecc", 10, 9), (Feature::Xnack, "xnack", 8, 8)];

const SYSTEMS: [(Os, u8, &str); 4] = [
    (Os::AmdHsa, 64, "amdgcn-amd-amdhsa"),
    (Os::AmdPal, 65, "amdgcn-amd-amdpal"),
    (Os::Mesa3d, 66, "amdgcn-mesa-mesa3d"),
    (Os::Unknown, 0, "amdgcn-unknown-unknown"),
];

/// The first version of a generic GPU, in the flags.
const GENERIC_VERSION: u32 = 1 << 24;

#[derive(Clone, Copy)]
pub struct Identity {
    pub gpu: Gpu,
    /// That of the code object, under amdhsa.
    pub version: u8,
}

impl Identity {
    pub fn of(gpu: &Gpu, module: &IrModule) -> Result<Identity> {
        let refuse = |message| Err(Error::new(ErrorKind::Unsupported, message));
        match module.flag("amdhsa_code_object_version").unwrap_or(600) {
            500 if is_generic(gpu) => refuse(format!("{} needs code object version 6", gpu.name())),
            version @ (500 | 600) => Ok(Identity { gpu: *gpu, version: (version / 100) as u8 }),
            other => refuse(format!("the module asks for code object version {other}; 500 and 600 are written")),
        }
    }

    /// From the fields of an ELF header. It does not tell the size of a wave.
    pub(super) fn read(os_abi: u8, abi_version: u8, flags: u32) -> Result<Identity> {
        let unknown = || Error::new(ErrorKind::Unsupported, format!("the GPU number {:#x} is not known", flags & 0xff));
        let (names, _) = MACHINES.iter().find(|machine| machine.1 == flags & 0xff).ok_or_else(unknown)?;
        let (os, _, triple) = *SYSTEMS.iter().find(|system| system.1 == os_abi).unwrap_or(&SYSTEMS[3]);
        let choice = |(_, name, place, _): (_, &str, u32, _)| match flags >> place & 3 {
            state @ (2 | 3) if os == Os::AmdHsa => format!("{}{name},", if state == 3 { '+' } else { '-' }),
            _ => String::new(),
        };
        let gpu = Gpu::new(names[0], &MODES.map(choice).concat())?.with_triple(triple)?;
        Ok(Identity { gpu, version: abi_version.saturating_add(2) })
    }

    pub fn machine(&self) -> (&'static str, u32) {
        let (names, number) =
            MACHINES.iter().find(|it| it.0.contains(&self.gpu.name())).expect("each GPU has a number");
        (names[0], *number)
    }

    fn system(&self) -> (Os, u8, &'static str) {
        SYSTEMS.into_iter().find(|system| system.0 == self.gpu.os()).unwrap_or(SYSTEMS[3])
    }

    /// The operating system and the version of its ABI, as an ELF header numbers them.
    pub fn abi(&self) -> [u8; 2] {
        [self.system().1, if self.gpu.os() == Os::AmdHsa { self.version - 2 } else { 0 }]
    }

    /// Those of the ELF header.
    pub fn flags(&self) -> u32 {
        let modes = MODES.into_iter().filter(|mode| self.gpu.has_by_default(mode.0));
        let bits = modes.map(|(feature, _, two_bits, one_bit)| match (self.gpu.os(), self.gpu.choice(feature)) {
            (Os::AmdHsa, choice) => choice.map_or(1, |is_on| 2 + u32::from(is_on)) << two_bits,
            (_, choice) => u32::from(choice != Some(false)) << one_bit,
        });
        self.machine().1 | bits.sum::<u32>() | if is_generic(&self.gpu) { GENERIC_VERSION } else { 0 }
    }

    /// Such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub fn target(&self) -> String {
        let modes = MODES.into_iter().filter(|mode| self.gpu.has_by_default(mode.0));
        let chosen = modes.filter_map(|(feature, name, ..)| {
            self.gpu.choice(feature).map(|is_on| format!(":{name}{}", if is_on { '+' } else { '-' }))
        });
        format!("{}--{}{}", self.system().2, self.machine().0, String::from_iter(chosen))
    }
}

fn is_generic(gpu: &Gpu) -> bool {
    gpu.name().ends_with("-generic")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gpu_is_read_back_from_its_header() {
        let names = Gpu::names().filter(|name| Gpu::new(name, "").unwrap().require_machine_code().is_ok());
        for (name, modes) in names.flat_map(|name| ["", "+xnack,-sramecc"].map(|modes| (name, modes))) {
            let written = Identity::of(&Gpu::new(name, modes).unwrap(), &IrModule::default()).unwrap();
            let read = Identity::read(written.abi()[0], written.abi()[1], written.flags()).unwrap();
            assert_eq!((read.target(), read.version), (written.target(), 6));
        }
    }
}
