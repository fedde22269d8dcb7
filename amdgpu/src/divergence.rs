//! Which results differ between lanes, whatever their inputs are.

use gmir::target::Divergence::{self, *};
use gmir::{Function, Inst, Operand, Props, Reg, Ty};

use crate::{Subtarget, bank, intrinsic, op, reg, space};

#[inline(always)]
pub(crate) fn of_result(target: &Subtarget, func: &Function, inst: Inst, result: Reg) -> Divergence {
    let is_arithmetic = (op::G_IMPLICIT_DEF..op::G_LOAD).contains(&func.opcode(inst));
    if is_arithmetic { OfInputs } else { of_any_result(target, func, inst, result) }
}

fn of_any_result(target: &Subtarget, func: &Function, inst: Inst, result: Reg) -> Divergence {
    let (opcode, info) = (func.opcode(inst), func.info(inst));
    match opcode {
        op::COPY => match func.inputs(inst).first() {
            Some(&Operand::Phys(source, _)) => {
                let is_lane_mask = func.ty(result) == Ty::S1 && source != reg::SCC;
                always(reg::bank(source) == bank::SGPR && !is_lane_mask)
            }
            // A copy that reads `$exec` is there so that each lane keeps its own value.
            _ if func.inputs(inst).len() > 1 => AlwaysDivergent,
            _ => OfInputs,
        },
        op::SI_IF | op::SI_ELSE | op::SI_IF_BREAK => OfWave,
        op::G_AMDGPU_WHOLE_WAVE_FUNC_SETUP => AlwaysDivergent,
        op::G_AMDGPU_READANYLANE | op::G_AMDGPU_COPY_SCC_VCC | op::G_AMDGPU_WAVE_ADDRESS => AlwaysUniform,
        // The largest size that any lane asks for is taken, so all get the same address.
        op::G_DYN_STACKALLOC => AlwaysUniform,
        op::G_LOAD | op::G_SEXTLOAD | op::G_ZEXTLOAD => {
            // One private address is a different place in each lane, and a flat address may be private.
            let space = func.ty(func.input(inst, 0)).address_space();
            if matches!(space, Some(space::PRIVATE | space::FLAT)) { AlwaysDivergent } else { OfInputs }
        }
        _ if info.has(Props::GENERIC) => match func.intrinsic(inst) {
            // The second result is the mask of the lanes that wait.
            Some(intrinsic::IF | intrinsic::ELSE) if func.result_index(result) == Some(1) => OfWave,
            Some(intrinsic::IF_BREAK) => OfWave,
            Some(intrinsic::WORKITEM_ID_X) => always(target.max_work_item_id(0) == 0),
            Some(intrinsic::WORKITEM_ID_Y) => always(target.max_work_item_id(1) == 0),
            Some(intrinsic::WORKITEM_ID_Z) => always(target.max_work_item_id(2) == 0),
            Some(other) => intrinsic::divergence(other),
            // The lanes take turns at an atomic, so each sees another value.
            None if info.props.contains(Props::LOAD | Props::STORE) => AlwaysDivergent,
            None => OfInputs,
        },
        // What is already selected, and inline assembly, tells by the class of its result.
        _ if opcode.is_target() || opcode == op::INLINEASM => always(func.bank(result) == Some(bank::SGPR)),
        _ if func.inputs(inst).iter().any(reads_vector_register) => AlwaysDivergent,
        _ => OfInputs,
    }
}

fn reads_vector_register(input: &Operand) -> bool {
    input.phys().is_some_and(|source| reg::bank(source) != bank::SGPR)
}

fn always(uniform: bool) -> Divergence {
    if uniform { AlwaysUniform } else { AlwaysDivergent }
}
