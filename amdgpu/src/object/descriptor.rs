//! The 64 bytes from which the hardware starts a kernel.

use crate::Feature::{self, ArchitectedFlatScratch, Gfx9, Gfx10, Gfx12, Gfx90a};
use crate::abi::Preloaded;
use crate::{Gpu, Needs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

#[derive(Clone, Copy)]
pub struct Field {
    /// Its directive, after `.amdhsa_`. Empty if that has another unit.
    pub name: &'static str,
    /// The byte at which its word starts, and its place there.
    word: usize,
    shift: u32,
    bits: u32,
    pub needs: Needs,
}

macro_rules! fields {
    ($($constant:ident $name:literal $word:literal $shift:literal $bits:literal $all:expr, $none:expr;)*) => {
        $(pub const $constant: Field =
            Field { name: $name, word: $word, shift: $shift, bits: $bits, needs: Needs::new(&$all, &$none) };)*
        pub const FIELDS: &[Field] = &[$($constant,)*];
    };
}

fields! {
    LDS_SIZE "group_segment_fixed_size" 0 0 32 [], [];
    SCRATCH_SIZE "private_segment_fixed_size" 4 0 32 [], [];
    KERNARG_SIZE "kernarg_size" 8 0 32 [], [];
    USER_SGPRS "user_sgpr_count" 52 1 5 [], [];
    SEGMENT_BUFFER "user_sgpr_private_segment_buffer" 56 0 1 [], [ArchitectedFlatScratch];
    DISPATCH_PTR "user_sgpr_dispatch_ptr" 56 1 1 [], [];
    QUEUE_PTR "user_sgpr_queue_ptr" 56 2 1 [], [];
    KERNARG_PTR "user_sgpr_kernarg_segment_ptr" 56 3 1 [], [];
    DISPATCH_ID "user_sgpr_dispatch_id" 56 4 1 [], [];
    FLAT_SCRATCH_INIT "user_sgpr_flat_scratch_init" 56 5 1 [], [ArchitectedFlatScratch];
    PRELOAD_LENGTH "user_sgpr_kernarg_preload_length" 56 16 7 [Gfx90a], [];
    PRELOAD_OFFSET "user_sgpr_kernarg_preload_offset" 56 23 9 [Gfx90a], [];
    SEGMENT_SIZE "user_sgpr_private_segment_size" 56 6 1 [], [];
    WAVE32 "wavefront_size32" 56 10 1 [Gfx10], [];
    DYNAMIC_STACK "uses_dynamic_stack" 56 11 1 [], [];
    SCRATCH "enable_private_segment" 52 0 1 [ArchitectedFlatScratch], [];
    WAVE_OFFSET "system_sgpr_private_segment_wavefront_offset" 52 0 1 [], [ArchitectedFlatScratch];
    GROUP_ID_X "system_sgpr_workgroup_id_x" 52 7 1 [], [];
    GROUP_ID_Y "system_sgpr_workgroup_id_y" 52 8 1 [], [];
    GROUP_ID_Z "system_sgpr_workgroup_id_z" 52 9 1 [], [];
    GROUP_INFO "system_sgpr_workgroup_info" 52 10 1 [], [];
    LAST_ITEM_ID "system_vgpr_workitem_id" 52 11 2 [], [];
    VGPR_GRANULES "" 48 0 6 [], [];
    SGPR_GRANULES "" 48 6 4 [], [Gfx10];
    FIRST_AGPR_GRANULE "" 44 0 6 [Gfx90a], [];
    F32_ROUNDING "float_round_mode_32" 48 12 2 [], [];
    F64_F16_ROUNDING "float_round_mode_16_64" 48 14 2 [], [];
    F32_DENORMALS "float_denorm_mode_32" 48 16 2 [], [];
    F64_F16_DENORMALS "float_denorm_mode_16_64" 48 18 2 [], [];
    DX10_CLAMP "dx10_clamp" 48 21 1 [], [Gfx12];
    IEEE "ieee_mode" 48 23 1 [], [Gfx12];
    F16_OVERFLOW "fp16_overflow" 48 26 1 [Gfx9], [];
    SPLIT_GROUPS "tg_split" 44 16 1 [Gfx90a], [];
    WGP_MODE "workgroup_processor_mode" 48 29 1 [Gfx10], [];
    MEMORY_ORDERED "memory_ordered" 48 30 1 [Gfx10], [];
    FORWARD_PROGRESS "forward_progress" 48 31 1 [Gfx10], [];
}

/// What the dispatch can put in the first scalar registers, in order, each with the number that it takes.
pub const USER_INPUTS: [(Preloaded, Field, u32); 7] = [
    (Preloaded::PrivateSegmentBuffer, SEGMENT_BUFFER, 4),
    (Preloaded::DispatchPtr, DISPATCH_PTR, 2),
    (Preloaded::QueuePtr, QUEUE_PTR, 2),
    (Preloaded::KernargSegmentPtr, KERNARG_PTR, 2),
    (Preloaded::DispatchId, DISPATCH_ID, 2),
    (Preloaded::FlatScratchInit, FLAT_SCRATCH_INIT, 2),
    (Preloaded::PrivateSegmentSize, SEGMENT_SIZE, 1),
];

/// What the hardware can put after those, a register each.
pub const SYSTEM_INPUTS: [(Preloaded, Field); 5] = [
    (Preloaded::WorkGroupIdX, GROUP_ID_X),
    (Preloaded::WorkGroupIdY, GROUP_ID_Y),
    (Preloaded::WorkGroupIdZ, GROUP_ID_Z),
    (Preloaded::WorkGroupInfo, GROUP_INFO),
    (Preloaded::PrivateSegmentWaveByteOffset, WAVE_OFFSET),
];

impl Descriptor {
    pub const SIZE: usize = 64;
    /// Where it has the distance from itself to the code.
    pub const ENTRY: usize = 16;
    /// Firmware that preloads a kernel's arguments starts it so many bytes on. Those bytes do the loading elsewhere.
    pub const PRELOAD_HEADER: usize = 256;

    /// A field that the GPU lacks is 0.
    pub fn get(&self, gpu: &Gpu, field: Field) -> u32 {
        let word = u32::from_le_bytes(std::array::from_fn(|byte| self.0[field.word + byte]));
        if field.needs.met_by(gpu.features()) { word >> field.shift & u32::MAX >> (32 - field.bits) } else { 0 }
    }

    /// Sets a field that is 0, unless the GPU lacks it.
    pub fn set(&mut self, gpu: &Gpu, field: Field, value: u32) {
        let bytes = if field.needs.met_by(gpu.features()) { value << field.shift } else { 0 }.to_le_bytes();
        self.0[field.word..].iter_mut().zip(bytes).for_each(|(byte, bits)| *byte |= bits);
    }

    pub fn distance_to_code(&self) -> i64 {
        i64::from_le_bytes(std::array::from_fn(|byte| self.0[Descriptor::ENTRY + byte]))
    }

    /// VGPRs and AGPRs together.
    pub fn vectors(&self, gpu: &Gpu) -> u32 {
        (self.get(gpu, VGPR_GRANULES) + 1) * vector_granule(gpu)
    }

    pub fn vgprs(&self, gpu: &Gpu) -> u32 {
        if gpu.has(Gfx90a) { (self.get(gpu, FIRST_AGPR_GRANULE) + 1) * 4 } else { self.vectors(gpu) }
    }

    pub fn agprs(&self, gpu: &Gpu) -> u32 {
        if gpu.has(Gfx90a) { self.vectors(gpu).saturating_sub(self.vgprs(gpu)) } else { self.vectors(gpu) }
    }

    /// With the special ones. Since gfx10 every wave has all.
    pub fn sgprs(&self, gpu: &Gpu) -> u32 {
        if gpu.has(Gfx10) { 128 } else { (self.get(gpu, SGPR_GRANULES) + 1) * 8 }
    }

    pub fn set_registers(&mut self, gpu: &Gpu, sgprs: u32, vgprs: u32, agprs: u32) {
        // The hardware counts from zero.
        let granules = |registers: u32, granule| registers.max(1).div_ceil(granule) - 1;
        self.set(gpu, SGPR_GRANULES, granules(sgprs, 8));
        self.set(gpu, VGPR_GRANULES, granules(gpu.vectors_taken(vgprs, agprs), vector_granule(gpu)));
        self.set(gpu, FIRST_AGPR_GRANULE, granules(vgprs, 4));
    }
}

fn vector_granule(gpu: &Gpu) -> u32 {
    if gpu.has(Feature::Wave32) || gpu.has(Gfx90a) { 8 } else { 4 }
}
