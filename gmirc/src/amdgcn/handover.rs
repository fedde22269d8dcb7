//! What a function needs in its header for llc to finish it rightly.

use gmir::Function;
use gmir_amdgpu::abi::{Argument, CallingConvention, FunctionInfo, Preloaded, Stated};
use gmir_amdgpu::{Feature, Subtarget, reg};

/// Where the header does not name the registers of the stack, llc reserves none, and refuses code that reads them.
pub(super) fn name_stack_registers(function: &mut Function, Subtarget { abi, .. }: &Subtarget) {
    if abi.convention.is_entry() || FunctionInfo::of(function).stated.contains(Stated::STACK_REGISTERS) {
        return;
    }
    let reads_resource = |inst| function.inputs(inst).iter().any(|input| input.phys() == Some(abi.scratch_resource));
    if !function.frame.objects.is_empty() || function.all_insts().any(reads_resource) {
        FunctionInfo::of_mut(function).stated |= Stated::STACK_REGISTERS;
    }
}

/// llc does not take the mode from the attributes.
pub(super) fn state_float_mode(function: &mut Function) {
    let unstated = FunctionInfo::of(function).unstated_switches();
    if !unstated.is_empty() {
        FunctionInfo::of_mut(function).stated |= unstated;
    }
}

/// On gfx1100, unused user SGPRs stand before the work-group ids of a wave32 kernel. The text form does not count them,
/// so llc would tell the hardware to put the ids elsewhere. It does count preloaded arguments, which that GPU does not
/// have and llc otherwise ignores there.
pub(super) fn keep_user_sgpr_padding(function: &mut Function, target: &Subtarget) {
    let is_padded = target.has(Feature::UserSgprInit16Bug) && target.abi.convention == CallingConvention::Kernel;
    if !is_padded || target.argument(Preloaded::FirstKernelArgument).is_some() {
        return;
    }
    let (used, loaded) = (target.abi.user_sgprs_in_use(), target.abi.user_sgprs());
    if loaded > used {
        let abi = &mut FunctionInfo::of_mut(function).abi;
        abi.set_argument(Preloaded::FirstKernelArgument, Argument::whole(reg::sgpr(used, 1)));
        abi.kernel_argument_sgprs = loaded - used;
    }
}
