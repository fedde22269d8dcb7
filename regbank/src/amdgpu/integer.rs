//! Lowerings of the target's own arithmetic.

use gmir::{Inst, Ty, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{bank, intrinsic};

use super::Emitter;
use crate::legalize::lower::{multiply_add, wide_product};

pub(super) fn scalar_multiply_add(e: &mut Emitter<'_>, inst: Inst) {
    multiply_add(e, inst, e.func().opcode(inst) == G_AMDGPU_MAD_I64_I32);
}

/// A 24-bit multiply whose factors have nothing above those bits is an ordinary one.
pub(super) fn scalar_multiply_24(e: &mut Emitter<'_>, inst: Inst) {
    let (id, ty) = (e.func().intrinsic(inst), e.ty(e.func().result(inst, 0)));
    let [a, b] = [1, 2].map(|index| e.func().input(inst, index));
    let [low, high] = wide_product(e, a, b, matches!(id, Some(intrinsic::MUL_I24 | intrinsic::MULHI_I24)));
    let product = match id {
        Some(intrinsic::MULHI_U24 | intrinsic::MULHI_I24) => high,
        _ if ty == Ty::S32 => low,
        _ => e.join(ty, &[low, high]),
    };
    e.replace(inst, &[product]);
}

/// The search of a word that is zero gives all ones, which stays so when 32 is added by an `or`, and loses the minimum.
pub(super) fn split_bit_search(e: &mut Emitter<'_>, inst: Inst) {
    let [low, high] = e.halves(e.func().input(inst, 0));
    let (search, words) = match e.func().opcode(inst) {
        G_CTLZ_ZERO_UNDEF | G_AMDGPU_FFBH_U32 => (G_AMDGPU_FFBH_U32, [high, low]),
        _ => (G_AMDGPU_FFBL_B32, [low, high]),
    };
    let [near, far] = words.map(|word| e.op(search, Ty::S32, &operands![word]));
    let far = e.binary_imm(G_OR, far, 32);
    let position = e.binary(G_UMIN, near, far);
    e.replace(inst, &[position]);
}

/// Passes the addend and the sum of a matrix operation through the accumulator registers.
pub(super) fn accumulate(e: &mut Emitter<'_>, inst: Inst) {
    const ADDEND: usize = 3;
    e.keep(inst);
    let (sum, addend) = (e.func().result(inst, 0), e.func().input(inst, ADDEND));
    let (ty, after) = (e.ty(sum), e.func().after(inst));
    let mut builder = e.builder.in_bank(bank::AGPR);
    let (addend, accumulator) = (builder.copy(ty, addend), builder.new_reg(ty));
    builder.func.set_input(inst, ADDEND, addend);
    builder.func.set_result(inst, 0, accumulator);
    builder.at = after;
    builder.inst(COPY, &[sum], &operands![accumulator]);
}
