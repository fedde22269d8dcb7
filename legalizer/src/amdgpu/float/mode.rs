//! The hardware registers that hold the float mode and the raised exceptions.

use crate::amdgpu::prelude::*;

const MODE: i64 = 1;
const TRAP_STATUS: i64 = 3;

/// Some bits of a hardware register, as `S_GETREG` and `S_SETREG` name them.
const fn field(register: i64, offset: i64, width: i64) -> i64 {
    register | offset << 6 | (width - 1) << 11
}

/// The words of an environment. A mode is the first of them.
const ENVIRONMENT: [i64; 2] = [field(MODE, 0, 23), field(TRAP_STATUS, 0, 5)];

pub const READ: GpuLowering = custom("read-float-state", "reads the mode and status registers", |cx, _| {
    let ty = cx.result_ty();
    let fields = &ENVIRONMENT[..(ty.bits() / WORD) as usize];
    let words: Parts = fields.iter().map(|&field| cx.intrinsic(intrinsic::S_GETREG, S32, &operands![field])).collect();
    value(cx.join(ty, &words))
});

pub const WRITE: GpuLowering = custom("write-float-state", "writes the mode and status registers", |cx, _| {
    let [state] = cx.args();
    for (word, field) in cx.words(state, G_ANYEXT).into_iter().zip(ENVIRONMENT) {
        cx.call_intrinsic(intrinsic::S_SETREG, &[], &operands![field, word]);
    }
    Ok(Outcome::Gone)
});

/// Builds code for floats of type `ty` that must keep denormals, whatever the function's mode.
pub fn with_denormals<R>(cx: &mut Cx<'_>, gpu: &Subtarget, ty: Ty, build: impl FnOnce(&mut Cx<'_>) -> R) -> R {
    const KEEP: u32 = 0b11;
    let own = gpu.mode.f32_denormals.bits();
    if ty != S32 || own == KEEP {
        return build(cx);
    }
    set_single_denormals(cx, gpu, KEEP);
    let built = build(cx);
    set_single_denormals(cx, gpu, own);
    built
}

fn set_single_denormals(cx: &mut Cx<'_>, gpu: &Subtarget, bits: u32) {
    let inst = if gpu.has(Feature::Gfx10) {
        cx.inst(S_DENORM_MODE, &[], &operands![i64::from(bits | gpu.mode.f64_f16_denormals.bits() << 2)])
    } else {
        cx.inst(S_SETREG_IMM32_B32, &[], &operands![i64::from(bits), field(MODE, 4, 2)])
    };
    for how in [RegUse::IMPLICIT_DEF, RegUse::IMPLICIT] {
        cx.func.push_input(inst, Operand::Phys(gmir_amdgpu::reg::MODE, how));
    }
}
