//! What a function needs in its header for llc to finish it rightly.

use gmir::Function;
use gmir_amdgpu::abi::{CallingConvention, Preloaded};
use gmir_amdgpu::{Feature, Subtarget, reg};

/// The values that count as user SGPRs.
const USER_INPUTS: [Preloaded; 8] = [
    Preloaded::PrivateSegmentBuffer,
    Preloaded::DispatchPtr,
    Preloaded::QueuePtr,
    Preloaded::KernargSegmentPtr,
    Preloaded::DispatchId,
    Preloaded::FlatScratchInit,
    Preloaded::PrivateSegmentSize,
    Preloaded::LdsKernelId,
];

/// Where the header does not name the registers of the stack, llc reserves none, and refuses code that reads them.
pub(super) fn name_stack_registers(function: &mut Function, target: &Subtarget) {
    if target.calling_convention.is_entry()
        || function.header.field(&["machineFunctionInfo", "scratchRSrcReg"]).is_some()
    {
        return;
    }
    let reads_resource = |inst| function.inputs(inst).iter().any(|input| input.phys() == Some(target.scratch_resource));
    if function.frame.objects.is_empty() && !function.all_insts().any(reads_resource) {
        return;
    }
    let registers = [
        ("scratchRSrcReg", target.scratch_resource),
        ("frameOffsetReg", target.frame_pointer),
        ("stackPtrOffsetReg", target.stack_pointer),
    ];
    for (key, register) in registers {
        function.header.set_field(&["machineFunctionInfo", key], &function.isa.phys_reg_name(register));
    }
}

/// llc takes each part of the mode that a header leaves out to be on, whatever the attributes and the convention say.
pub(crate) fn state_float_mode(function: &mut Function, Subtarget { mode, .. }: &Subtarget) {
    let parts = [
        ("ieee", mode.ieee),
        ("dx10-clamp", mode.dx10_clamp),
        ("fp32-input-denormals", mode.f32_denormals.input),
        ("fp32-output-denormals", mode.f32_denormals.output),
        ("fp64-fp16-input-denormals", mode.f64_f16_denormals.input),
        ("fp64-fp16-output-denormals", mode.f64_f16_denormals.output),
    ];
    for (key, _) in parts.into_iter().filter(|&(_, is_on)| !is_on) {
        function.header.set_field(&["machineFunctionInfo", "mode", key], "false");
    }
}

/// On gfx1100, unused user SGPRs stand before the work-group ids of a wave32 kernel. The text form does not count them,
/// so llc would tell the hardware to put the ids elsewhere. It does count preloaded arguments, which that GPU does not
/// have and llc otherwise ignores there.
pub(super) fn keep_user_sgpr_padding(function: &mut Function, target: &Subtarget) {
    const FIRST_PRELOADED: [&str; 4] = ["machineFunctionInfo", "argumentInfo", "firstKernArgPreloadReg", "reg"];
    let is_padded = target.has(Feature::UserSgprInit16Bug) && target.calling_convention == CallingConvention::Kernel;
    if !is_padded || function.header.field(&FIRST_PRELOADED).is_some() {
        return;
    }
    let place = |value: Preloaded| Some(reg::decode(target.argument(value)?.register()?));
    let used = USER_INPUTS.into_iter().filter_map(place).map(|place| place.index + place.bits / 32).max().unwrap_or(0);
    let first_id = Preloaded::WORK_GROUP_ID.into_iter().filter_map(place).map(|place| place.index).min();
    if let Some(first_id) = first_id.filter(|&first_id| first_id > used) {
        function.header.set_field(&FIRST_PRELOADED, &format!("$sgpr{used}"));
        function.header.set_field(&["machineFunctionInfo", "numKernargPreloadSGPRs"], &(first_id - used).to_string());
    }
}
