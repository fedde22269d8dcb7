//! Which of the values that the hardware and the runtime can supply each function needs.

use std::sync::Arc;

use gmir::{Intrinsic, IrFunction};
use gmir_amdgpu::abi::{CallingConvention, Inputs, LISTS_QUEUE};
use gmir_amdgpu::{Feature, Gpu, intrinsic, space};
use gmir_llvm_ir::GlobalId;
use index_vec::{IndexVec, index_vec};

use crate::unit::{Callee, Unit};

/// A kernel's metadata lists these. They stay as its attributes allow, so that a runtime sees what llc would show it.
const INTERFACE: Inputs = Inputs::HIDDEN_ARGUMENTS
    .union(Inputs::COMPLETION_ACTION)
    .union(Inputs::DEFAULT_QUEUE)
    .union(Inputs::HEAP_PTR)
    .union(Inputs::HOSTCALL_PTR)
    .union(Inputs::MULTIGRID_SYNC);

pub(super) fn needed(unit: &Unit, gpu: &Gpu) -> IndexVec<GlobalId, Inputs> {
    let mut needed: IndexVec<GlobalId, Inputs> = index_vec![Inputs::empty(); unit.summaries.len()];
    for group in &unit.bottom_up {
        let callees = group.iter().flat_map(|&function| &unit.summaries[function].calls).map(|call| needed[call.0]);
        let all = group.iter().map(|&function| own(unit, function, gpu)).chain(callees).collect();
        group.iter().for_each(|&function| needed[function] = all);
    }
    needed
}

/// All that the attributes of a function do not rule out.
pub(super) fn allowed(unit: &Unit, function: GlobalId) -> Inputs {
    Inputs::allowed_by(unit.attributes(function).function.iter().map(|(key, _)| key.as_str()))
}

fn own(unit: &Unit, function: GlobalId, gpu: &Gpu) -> Inputs {
    let (summary, global) = (&unit.summaries[function], unit.global(function));
    if !global.is_defined() || summary.has_indirect_calls || crate::unit::is_replaceable(global) {
        return allowed(unit, function) | read(unit, function, gpu);
    }
    read(unit, function, gpu)
}

fn read(unit: &Unit, function: GlobalId, gpu: &Gpu) -> Inputs {
    let (summary, mut inputs) = (&unit.summaries[function], Inputs::empty());
    let casts_from = |space: u32| summary.spaces_cast >> space & 1 == 1;
    let mut reads_aperture = casts_from(space::LOCAL) || casts_from(space::PRIVATE) || summary.has_flat_atomics;
    let mut traps = false;
    for &callee in &summary.intrinsics {
        let name = unit.global(callee).name.as_str();
        if let Callee::Intrinsic(intrinsic) = unit.callees[callee] {
            inputs |= of_intrinsic(intrinsic);
            reads_aperture |= matches!(intrinsic, intrinsic::IS_SHARED | intrinsic::IS_PRIVATE);
        }
        if name.starts_with("llvm.amdgcn.addrspacecast") {
            (reads_aperture, inputs) = (true, inputs | Inputs::FLAT_SCRATCH_INIT);
        }
        // A move between two spaces compares flat addresses.
        reads_aperture |= name.starts_with("llvm.memmove.") && name.contains(".p0");
        traps |= matches!(name, "llvm.trap" | "llvm.ubsantrap");
    }
    inputs.set(Inputs::FLAT_SCRATCH_INIT, inputs.contains(Inputs::FLAT_SCRATCH_INIT) || casts_from(space::PRIVATE));
    // The oldest GPUs find the apertures and the queue among the hidden arguments.
    if reads_aperture || traps {
        let gpu = gpu.for_function(unit.attributes(function).get("target-cpu"), None).unwrap_or(*gpu);
        inputs |= if gpu.has(Feature::ApertureRegs) { Inputs::empty() } else { Inputs::HIDDEN_ARGUMENTS };
    }
    inputs
}

fn of_intrinsic(intrinsic: Intrinsic) -> Inputs {
    use intrinsic::*;
    match intrinsic {
        WORKITEM_ID_X => Inputs::WORK_ITEM_ID_X,
        WORKITEM_ID_Y => Inputs::WORK_ITEM_ID_Y,
        WORKITEM_ID_Z => Inputs::WORK_ITEM_ID_Z,
        WORKGROUP_ID_X | CLUSTER_ID_X => Inputs::WORK_GROUP_ID_X,
        WORKGROUP_ID_Y | CLUSTER_ID_Y => Inputs::WORK_GROUP_ID_Y,
        WORKGROUP_ID_Z | CLUSTER_ID_Z => Inputs::WORK_GROUP_ID_Z,
        DISPATCH_PTR => Inputs::DISPATCH_PTR,
        DISPATCH_ID => Inputs::DISPATCH_ID,
        QUEUE_PTR => Inputs::QUEUE_PTR,
        IMPLICITARG_PTR => Inputs::HIDDEN_ARGUMENTS,
        KERNARG_SEGMENT_PTR => Inputs::ARGUMENTS,
        LDS_KERNEL_ID => Inputs::LDS_KERNEL_ID,
        _ => Inputs::empty(),
    }
}

/// Makes the attributes of a kernel rule out all registers that it does not need, and nothing that it needs.
pub(super) fn state(function: &mut IrFunction, needed: Inputs) {
    if CallingConvention::named(&function.calling_convention) != CallingConvention::Kernel {
        return;
    }
    let stated = Inputs::allowed_by(function.attributes.iter().map(|(key, _)| key.as_str()));
    let wanted = (stated & INTERFACE | needed) - Inputs::ARGUMENTS;
    if wanted != stated {
        let is_denial = |key: &str| Inputs::empty().denials().any(|denial| denial == key);
        let others = function.attributes.iter().filter(|(key, _)| !is_denial(key)).cloned();
        // Its place among the hidden arguments stays, but not its registers: tinygrad's loader does not fill those.
        let listed = (stated - wanted).contains(Inputs::QUEUE_PTR).then_some(LISTS_QUEUE);
        let added = wanted.denials().chain(listed).map(|key| (key.to_owned(), String::new()));
        function.attributes = Arc::from_iter(others.chain(added));
    }
}
