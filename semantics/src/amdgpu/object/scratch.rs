//! Scratch memory as a code object reaches it. Each wave has a part of its own, and the kernel must add the offset of
//! that to the bases which it is given.

use gmir_amdgpu::abi::Preloaded;
use gmir_amdgpu::{Feature, Gpu, reg};

use crate::machine::Wave;

/// A sum with the offset of any wave carries.
const BASE: u64 = 0x5100_ff00_0000;
const WAVE_BYTES: u64 = 1 << 24;
/// The bit of a buffer resource that interleaves the lanes.
const SWIZZLED: u64 = 1 << 63;
/// On gfx8, flat scratch is an offset in units of 256 bytes.
const GFX8_OFFSET: u64 = 0x1000;

pub(in crate::amdgpu) fn wave_offset(wave: &Wave) -> u64 {
    WAVE_BYTES * u64::from(1 + wave.first_item / wave.size)
}

/// Up to 128 bits.
pub(super) fn input(gpu: &Gpu, wave: &Wave, input: Preloaded) -> Option<[u64; 2]> {
    Some(match input {
        Preloaded::PrivateSegmentBuffer => [BASE | SWIZZLED, u32::MAX.into()],
        Preloaded::PrivateSegmentWaveByteOffset => [wave_offset(wave), 0],
        Preloaded::FlatScratchInit if gpu.has(Feature::Gfx9) => [BASE, 0],
        Preloaded::FlatScratchInit => [GFX8_OFFSET | WAVE_BYTES << 32, 0],
        _ => return None,
    })
}

/// If the first half of a buffer resource is that for the stack: how far its base lies after the start of all scratch.
pub(in crate::amdgpu) fn offset_of_resource(first_half: u64) -> Option<u64> {
    (first_half & SWIZZLED != 0).then(|| (first_half & gmir::bits::mask(48)).wrapping_sub(BASE))
}

pub(in crate::amdgpu) fn has_flat_base(gpu: &Gpu, wave: &Wave) -> bool {
    let holds = |register, value| wave.read(register, 0, 0, reg::bits(register)).known() == Some(value);
    match gpu.has(Feature::Gfx9) {
        true => gpu.has(Feature::ArchitectedFlatScratch) || holds(reg::FLAT_SCR, BASE + wave_offset(wave)),
        false => holds(reg::FLAT_SCR_HI, (GFX8_OFFSET + wave_offset(wave)) >> 8),
    }
}
