//! The hardware registers that hold the float mode and the raised exceptions.

use crate::amdgpu::prelude::*;

const MODE: i64 = 1;
const TRAP_STATUS: i64 = 3;

/// Some bits of a hardware register, as `S_GETREG` and `S_SETREG` name them.
const fn field(register: i64, offset: i64, width: i64) -> i64 {
    register | offset << 6 | (width - 1) << 11
}

/// The words of an environment.
const ENVIRONMENT: [i64; 2] = [field(MODE, 0, 23), field(TRAP_STATUS, 0, 5)];

pub const READ: GpuLowering = custom("read-float-state", "reads the mode and status registers", |cx, _| {
    let words = ENVIRONMENT.map(|field| cx.intrinsic(intrinsic::S_GETREG, S32, &operands![field]));
    value(cx.join(S64, &words))
});

pub const WRITE: GpuLowering = custom("write-float-state", "writes the mode and status registers", |cx, _| {
    let [state] = cx.args();
    for (word, field) in cx.words(state, G_ANYEXT).into_iter().zip(ENVIRONMENT) {
        cx.call_intrinsic(intrinsic::S_SETREG, &[], &operands![field, word]);
    }
    Ok(Outcome::Gone)
});

/// The field of the mode that holds all that is about floats, and those bits of it: rounding, denormals, clamping, IEEE,
/// traps, and since gfx9 the overflow of halves.
fn float_mode(gpu: &Subtarget) -> (i64, i64) {
    if gpu.has(Feature::Gfx9) { (field(MODE, 0, 24), 0x87_f3ff) } else { (field(MODE, 0, 19), 0x7_f3ff) }
}

pub const READ_MODE: GpuLowering =
    custom("read-float-mode", "reads the mode's bits that are about floats", |cx, gpu| {
        let (field, bits) = float_mode(gpu);
        let mode = cx.intrinsic(intrinsic::S_GETREG, S32, &operands![field]);
        value(cx.binary_imm(G_AND, mode, bits))
    });

pub const WRITE_MODE: GpuLowering = custom("write-float-mode", "writes those bits, and keeps the others", |cx, gpu| {
    let (field, bits) = float_mode(gpu);
    let ([new], old) = (cx.args(), cx.intrinsic(intrinsic::S_GETREG, S32, &operands![field]));
    let (written, kept) = (cx.binary_imm(G_AND, new, bits), cx.binary_imm(G_AND, old, !bits));
    let mode = cx.or(written, kept);
    cx.call_intrinsic(intrinsic::S_SETREG, &[], &operands![field, mode]);
    Ok(Outcome::Gone)
});

/// Two bits for floats, and above them two for halves and doubles.
const ROUNDING: i64 = field(MODE, 0, 4);

/// `FLT_ROUNDS` skips from 4 to 8, where the numbers of a target's own begin. Without that gap, all fit in four bits.
const GAP: i64 = 4;

/// `FLT_ROUNDS` for a value of [`ROUNDING`], with the gap closed.
const fn rounding_number(bits: u64) -> u64 {
    let (single, double) = (bits & 3, bits >> 2);
    if single == double { (single + 1) % 4 } else { 4 + 3 * single + double - (double > single) as u64 }
}

/// The four bits of `table` at this index.
fn nibble(cx: &mut Cx<'_>, table: u64, index: Reg) -> Reg {
    let (table, offset) = (cx.constant(S64, table as i64), cx.shift(G_SHL, index, 2));
    let shifted = cx.binary(G_LSHR, table, offset);
    let word = cx.cast(G_TRUNC, S32, shifted);
    cx.zext_in_reg(word, 4)
}

pub const READ_ROUNDING: GpuLowering = custom("read-rounding", "looks the mode's bits up in a constant", |cx, _| {
    let bits = cx.intrinsic(intrinsic::S_GETREG, S32, &operands![ROUNDING]);
    let number = nibble(cx, (0..16).map(|bits| rounding_number(bits) << (4 * bits)).sum(), bits);
    let (is_standard, own) = (cx.icmp_imm(IntPredicate::Ult, number, GAP), cx.binary_imm(G_ADD, number, GAP));
    value(cx.select(is_standard, number, own))
});

pub const WRITE_ROUNDING: GpuLowering = custom("write-rounding", "looks the mode's bits up in a constant", |cx, _| {
    let [number] = cx.args();
    let own = cx.binary_imm(G_ADD, number, -GAP);
    let index = cx.binary(G_UMIN, number, own);
    let bits = nibble(cx, (0..16).map(|bits| bits << (4 * rounding_number(bits))).sum(), index);
    cx.call_intrinsic(intrinsic::S_SETREG, &[], &operands![ROUNDING, bits]);
    Ok(Outcome::Gone)
});

const SINGLE_DENORMALS: i64 = field(MODE, 4, 2);

/// Builds code for floats of type `ty` that must keep denormals, whatever the function's mode.
pub fn with_denormals<R>(cx: &mut Cx<'_>, gpu: &Subtarget, ty: Ty, build: impl FnOnce(&mut Cx<'_>) -> R) -> R {
    const KEEP: u32 = 0b11;
    let own = gpu.mode.f32_denormals;
    if ty != S32 || own.are_kept() {
        return build(cx);
    }
    let saved = own.is_dynamic.then(|| cx.intrinsic(intrinsic::S_GETREG, S32, &operands![SINGLE_DENORMALS]));
    set_single_denormals(cx, gpu, KEEP);
    let built = build(cx);
    match saved {
        Some(bits) => _ = cx.call_intrinsic(intrinsic::S_SETREG, &[], &operands![SINGLE_DENORMALS, bits]),
        None => set_single_denormals(cx, gpu, own.bits()),
    }
    built
}

fn set_single_denormals(cx: &mut Cx<'_>, gpu: &Subtarget, bits: u32) {
    let others = gpu.mode.f64_f16_denormals;
    // The quicker instruction writes the bits of the other types too.
    if gpu.has(Feature::Gfx10) && !others.is_dynamic {
        cx.machine_inst(S_DENORM_MODE, &[], &operands![i64::from(bits | others.bits() << 2)]);
    } else {
        cx.machine_inst(S_SETREG_IMM32_B32, &[], &operands![i64::from(bits), SINGLE_DENORMALS]);
    }
}

/// Whether the function may run with a rounding other than to nearest.
pub fn may_round_otherwise(gpu: &Subtarget, func: &Function, _: Inst) -> bool {
    gpu.mode.is_strict || [G_SET_ROUNDING, G_SET_FPMODE, G_SET_FPENV].into_iter().any(|write| func.may_contain(write))
}
