//! What a function needs for llc to finish it rightly, and well.

use gmir::{Function, Inst};
use gmir_amdgpu::abi::{Argument, CallingConvention, FunctionInfo, Preloaded, Stated};
use gmir_amdgpu::{Feature, Subtarget, bank, op, reg};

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

/// Turns the copies from argument registers round, in a function that returns many. Results tend to lie above the
/// arguments that they are made from, so llc's allocator then frees each register before it is needed.
pub(super) fn order_argument_copies(function: &mut Function) {
    let returns_many = |inst| function.opcode(inst) == op::SI_RETURN && function.inputs(inst).len() >= 4;
    let is_argument = |&inst: &Inst| {
        function.opcode(inst) == op::COPY
            && function.results(inst)[0].reg().is_some()
            && function.inputs(inst)[0].phys().is_some_and(|it| reg::bank(it) == bank::VGPR)
    };
    let Some(entry) = function.entry() else { return };
    if function.layout().filter_map(|block| function.last_inst(block)).any(returns_many) {
        for copy in Vec::from_iter(function.insts(entry).take_while(is_argument)) {
            function.move_inst(copy, function.start_of(entry));
        }
    }
}
