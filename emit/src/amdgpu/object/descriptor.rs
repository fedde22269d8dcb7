//! The 64 bytes from which the hardware starts a kernel.

use gmir::{Error, ErrorKind, Result};
use gmir_amdgpu::Feature;
use gmir_amdgpu::abi::Preloaded;

use super::{Routine, identity, unsupported};

pub(super) const SIZE: usize = 64;
/// Where it has the distance from itself to the code.
pub(super) const ENTRY_OFFSET: u64 = 16;

/// In the order of their bits.
const USER_INPUTS: [Preloaded; 7] = {
    use Preloaded::*;
    [PrivateSegmentBuffer, DispatchPtr, QueuePtr, KernargSegmentPtr, DispatchId, FlatScratchInit, PrivateSegmentSize]
};
const SYSTEM_INPUTS: [Preloaded; 4] =
    [Preloaded::WorkGroupIdX, Preloaded::WorkGroupIdY, Preloaded::WorkGroupIdZ, Preloaded::WorkGroupInfo];

impl Routine {
    /// With those behind `$vcc`, and before gfx10 behind `$flat_scr` and `$xnack_mask`.
    pub(super) fn allotted_sgprs(&self) -> u32 {
        match identity::machine(&self.target) {
            // These start a wave rightly only with this number.
            Some(("gfx802" | "gfx805", _)) => 96,
            _ => self.sgprs + if self.target.has(Feature::Gfx10) { 2 } else { 6 },
        }
    }

    pub(super) fn descriptor(&self, kernarg_size: u64) -> Result<[u8; SIZE]> {
        let target = &self.target;
        if target.abi.kernel_argument_sgprs > 0 && target.has(Feature::Gfx90a) {
            return Err(unsupported("kernel arguments cannot yet be preloaded"));
        }
        let most_lds = if target.has(Feature::Gfx950) { 160 << 10 } else { 64 << 10 };
        let sizes = [
            ("LDS", self.lds_size, most_lds),
            ("scratch", self.scratch_size, 1 << target.private_address_bits()),
            ("arguments", kernarg_size, u32::MAX.into()),
        ];
        let mut bytes = [0; SIZE];
        let mut put = |at: usize, word: u32| bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
        for (index, (what, size, most)) in sizes.into_iter().enumerate() {
            if size > most {
                return Err(Error::new(
                    ErrorKind::LimitExceeded,
                    format!("the kernel needs {size} bytes of {what}, and may have {most}"),
                ));
            }
            put(4 * index, size as u32);
        }
        // The first AGPR lies just past the VGPRs.
        put(44, if target.has(Feature::Gfx90a) { granules(self.vgprs, 4) } else { 0 });
        put(48, self.registers_and_modes());
        put(52, self.system_inputs());
        put(56, self.bits_of(&USER_INPUTS) | u32::from(target.has(Feature::Wave32)) << 10);
        Ok(bytes)
    }

    /// `COMPUTE_PGM_RSRC1`.
    fn registers_and_modes(&self) -> u32 {
        const MEMORY_ORDERED: u32 = 1 << 30;
        const FORWARD_PROGRESS: u32 = 1 << 31;
        let (target, mode) = (&self.target, self.target.mode);
        let vgprs =
            granules(self.vgprs, if target.has(Feature::Wave32) || target.has(Feature::Gfx90a) { 8 } else { 4 });
        let floats = mode.f32_denormals.bits() << 16
            | mode.f64_f16_denormals.bits() << 18
            | u32::from(mode.dx10_clamp) << 21
            | u32::from(mode.ieee) << 23;
        let rest = match target.has(Feature::Gfx10) {
            true => u32::from(!target.has(Feature::CuMode)) << 29 | MEMORY_ORDERED | FORWARD_PROGRESS,
            false => granules(self.allotted_sgprs(), 8) << 6,
        };
        vgprs | floats | rest
    }

    /// `COMPUTE_PGM_RSRC2`.
    fn system_inputs(&self) -> u32 {
        let last_axis =
            Preloaded::WORK_ITEM_ID.iter().rposition(|&id| self.target.argument(id).is_some()).unwrap_or(0) as u32;
        u32::from(self.scratch_size > 0)
            | self.target.abi.user_sgprs() << 1
            | self.bits_of(&SYSTEM_INPUTS) << 7
            | last_axis << 11
    }

    fn bits_of(&self, inputs: &[Preloaded]) -> u32 {
        (0..).zip(inputs).map(|(bit, &input)| u32::from(self.target.argument(input).is_some()) << bit).sum()
    }
}

/// The hardware counts them from zero.
fn granules(registers: u32, granule: u32) -> u32 {
    registers.max(1).div_ceil(granule) - 1
}
