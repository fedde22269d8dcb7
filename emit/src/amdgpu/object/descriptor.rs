//! A kernel's descriptor, from its ABI and from what it takes.

use gmir_amdgpu::abi::Preloaded;
use gmir_amdgpu::object::descriptor::*;
use gmir_amdgpu::{Feature, Subtarget};

use super::{Usage, preload};

pub(super) fn of(target: &Subtarget, usage: &Usage, kernarg_size: u32) -> Descriptor {
    let (mode, has) = (target.mode, |input| u32::from(target.argument(input).is_some()));
    let has_scratch = u32::from(usage.scratch_bytes > 0 || usage.has_dynamic_stack);
    let fields = [
        (LDS_SIZE, usage.lds_bytes as u32),
        (SCRATCH_SIZE, usage.scratch_bytes as u32),
        (KERNARG_SIZE, kernarg_size),
        (USER_SGPRS, target.abi.user_sgprs()),
        (PRELOAD_LENGTH, preload::words(target)),
        (WAVE32, target.has(Feature::Wave32).into()),
        (DYNAMIC_STACK, usage.has_dynamic_stack.into()),
        (SCRATCH, has_scratch),
        (WAVE_OFFSET, has_scratch),
        (LAST_ITEM_ID, Preloaded::WORK_ITEM_ID.iter().rposition(|&id| has(id) == 1).unwrap_or(0) as u32),
        (F32_DENORMALS, mode.f32_denormals.bits()),
        (F64_F16_DENORMALS, mode.f64_f16_denormals.bits()),
        (DX10_CLAMP, mode.dx10_clamp.into()),
        (IEEE, mode.ieee.into()),
        (SPLIT_GROUPS, target.has(Feature::SplitGroups).into()),
        (WGP_MODE, (!target.has(Feature::CuMode)).into()),
        (MEMORY_ORDERED, 1),
        (FORWARD_PROGRESS, 1),
    ];
    let system = SYSTEM_INPUTS.into_iter().filter(|it| it.0 != Preloaded::PrivateSegmentWaveByteOffset);
    let inputs = USER_INPUTS
        .into_iter()
        .map(|(input, field, _)| (input, field))
        .chain(system)
        .map(|(input, field)| (field, has(input)));
    let mut descriptor = Descriptor([0; _]);
    fields.into_iter().chain(inputs).for_each(|(field, value)| descriptor.set(target, field, value));
    descriptor.set_registers(target, usage.sgprs, usage.vgprs, usage.agprs);
    descriptor
}
