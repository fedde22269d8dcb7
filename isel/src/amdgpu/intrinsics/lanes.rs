//! Moving values between lanes, and running in more lanes than are active.

// Opcodes have these names too.
use gmir_amdgpu::Role;
use gmir_amdgpu::field::modifier;
use gmir_amdgpu::intrinsic::{DS_BPERMUTE_FI_B32, STRICT_WQM, STRICT_WWM, WQM};

use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "mbcnt-lo" MBCNT_LO(a, b) => V32: V_MBCNT_LO_U32_B32_e64;
    "mbcnt-hi" MBCNT_HI(a, b) => V32: V_MBCNT_HI_U32_B32_e64;
    "read-lane-of-scalar" READLANE | READFIRSTLANE => ANY: by(read_scalar);
    "readfirstlane" READFIRSTLANE(a) => WORD: V_READFIRSTLANE_B32;
    "readlane" READLANE(a, b) => WORD: V_READLANE_B32;
    "writelane" WRITELANE => VWORD: by(write_lane);

    "dpp" MOV_DPP | UPDATE_DPP => VWORD | VPAIR: by(dpp);
    "dpp8" MOV_DPP8 => VWORD: by(dpp8);
    "permlane16" PERMLANE16 | PERMLANEX16 => VWORD: by(permute_16);
    "permlane16-by-lane" PERMLANE16_VAR | PERMLANEX16_VAR => V32: by(permute_16_by_lane);
    "permlane64" PERMLANE64(a) => VWORD: V_PERMLANE64_B32;
    "permlane-swap" PERMLANE16_SWAP | PERMLANE32_SWAP => V32: by(swap);
    "ds-swizzle" DS_SWIZZLE(a, b) => V32: DS_SWIZZLE_B32;
    "ds-permute" DS_PERMUTE | DS_BPERMUTE | DS_BPERMUTE_FI_B32 => V32: by(permute_through_lds);
    "wave-shuffle" WAVE_SHUFFLE => VWORD: by(shuffle);

    "wave-reduce-add" WAVE_REDUCE_ADD(a, b) => B32: WAVE_REDUCE_ADD_PSEUDO_I32, B64: WAVE_REDUCE_ADD_PSEUDO_U64;
    "wave-reduce-sub" WAVE_REDUCE_SUB(a, b) => B32: WAVE_REDUCE_SUB_PSEUDO_I32, B64: WAVE_REDUCE_SUB_PSEUDO_U64;
    "wave-reduce-min" WAVE_REDUCE_MIN(a, b) => B32: WAVE_REDUCE_MIN_PSEUDO_I32, B64: WAVE_REDUCE_MIN_PSEUDO_I64;
    "wave-reduce-max" WAVE_REDUCE_MAX(a, b) => B32: WAVE_REDUCE_MAX_PSEUDO_I32, B64: WAVE_REDUCE_MAX_PSEUDO_I64;
    "wave-reduce-umin" WAVE_REDUCE_UMIN(a, b) => B32: WAVE_REDUCE_UMIN_PSEUDO_U32, B64: WAVE_REDUCE_UMIN_PSEUDO_U64;
    "wave-reduce-umax" WAVE_REDUCE_UMAX(a, b) => B32: WAVE_REDUCE_UMAX_PSEUDO_U32, B64: WAVE_REDUCE_UMAX_PSEUDO_U64;
    "wave-reduce-and" WAVE_REDUCE_AND(a, b) => B32: WAVE_REDUCE_AND_PSEUDO_B32, B64: WAVE_REDUCE_AND_PSEUDO_B64;
    "wave-reduce-or" WAVE_REDUCE_OR(a, b) => B32: WAVE_REDUCE_OR_PSEUDO_B32, B64: WAVE_REDUCE_OR_PSEUDO_B64;
    "wave-reduce-xor" WAVE_REDUCE_XOR(a, b) => B32: WAVE_REDUCE_XOR_PSEUDO_B32, B64: WAVE_REDUCE_XOR_PSEUDO_B64;
    "wave-reduce-fadd" WAVE_REDUCE_FADD(a, b) => B32: WAVE_REDUCE_FADD_PSEUDO_F32;
    "wave-reduce-fsub" WAVE_REDUCE_FSUB(a, b) => B32: WAVE_REDUCE_FSUB_PSEUDO_F32;
    "wave-reduce-fmin" WAVE_REDUCE_FMIN(a, b) => B32: WAVE_REDUCE_FMIN_PSEUDO_F32;
    "wave-reduce-fmax" WAVE_REDUCE_FMAX(a, b) => B32: WAVE_REDUCE_FMAX_PSEUDO_F32;

    "bit-replicate" S_BITREPLICATE(a) => S64: S_BITREPLICATE_B64_B32;
    "quad-mask" S_QUADMASK(a) => S32: S_QUADMASK_B32, S64: S_QUADMASK_B64;
    "whole-quad-mask" S_WQM | WQM_VOTE(a) => S32 | MASK32: S_WQM_B32, S64 | MASK64: S_WQM_B64;
    "set-inactive" SET_INACTIVE | SET_INACTIVE_CHAIN_ARG => VWORD: by(set_inactive);
    "more-lanes" WQM | SOFTWQM | STRICT_WQM | WWM | STRICT_WWM => SCALAR | VECTOR: by(in_more_lanes);
};

fn read_scalar(cx: &mut Cx, _: Inst) -> Selected {
    let origin = cx.trace(cx.argument(0)?).reg;
    cx.is(origin, SCALAR).then(|| cx.copy_part(cx.result(), origin, 0))
}

/// Where the bus has room for only one scalar, the lane can still come from `$m0`.
fn write_lane(cx: &mut Cx, _: Inst) -> Selected {
    let (value, lane, old) = (cx.argument(0)?, cx.argument(1)?, cx.argument(2)?);
    let (value, lane) = (cx.trace(value), cx.trace(lane));
    let inline_value = value.constant.filter(|&constant| inline::is_b32(constant));
    let lane = match lane.constant {
        Some(lane) => Operand::Imm(lane & i64::from(cx.target.wave_size() - 1)),
        None if inline_value.is_some() || cx.has(Gfx10) => lane.reg.into(),
        None => {
            cx.copy_to_phys(reg::M0, lane.reg);
            reg::M0.into()
        }
    };
    cx.select_exactly(V_WRITELANE_B32, &operands![inline_value.map_or(value.reg.into(), Operand::Imm), lane, old])
}

/// Lanes that get no value keep the first argument, which `mov.dpp` also reads from.
fn dpp(cx: &mut Cx, inst: Inst) -> Selected {
    let &[old, .., control, rows, banks, bound] = cx.arguments(inst) else { return None };
    if !cx.target.has_dpp_control(control.imm()?) {
        return cx.object("the GPU lacks this pattern of lanes");
    }
    let source = cx.arguments(inst)[usize::from(cx.func.intrinsic(inst)? == UPDATE_DPP)];
    let opcode = if cx.is(cx.result(), VWORD) { V_MOV_B32_dpp } else { V_MOV_B64_DPP_PSEUDO };
    cx.select_exactly(opcode, &operands![old, source, control, rows, banks, i64::from(bound != Operand::Imm(0))])
}

fn dpp8(cx: &mut Cx, _: Inst) -> Selected {
    /// The encoding in which inactive lanes are not read.
    const ONLY_ACTIVE: i64 = 0xe9;
    let source = cx.argument(0)?;
    cx.select_exactly(V_MOV_B32_dpp8_gfx10, &operands![source, source, cx.immediate(1)?, ONLY_ACTIVE])
}

/// The modifiers of the first two sources hold whether inactive lanes are read, and the bound control.
fn permute_16(cx: &mut Cx, inst: Inst) -> Selected {
    let &[old, source, low, high, ..] = cx.arguments(inst) else { return None };
    let opcode = if cx.func.intrinsic(inst)? == PERMLANE16 { V_PERMLANE16_B32_e64 } else { V_PERMLANEX16_B32_e64 };
    let (inactive, bound) = (cx.bits_if(4, modifier::OP_SEL_0)?, cx.bits_if(5, modifier::OP_SEL_0)?);
    let permute = cx.alu(opcode, &[cx.result()], &args![source, low, high, old]);
    cx.set_bits(permute, Role::Src0Modifiers, inactive)?;
    cx.set_bits(permute, Role::Src1Modifiers, bound)
}

fn permute_16_by_lane(cx: &mut Cx, inst: Inst) -> Selected {
    let &[old, source, choice, ..] = cx.arguments(inst) else { return None };
    let opcode =
        if cx.func.intrinsic(inst)? == PERMLANE16_VAR { V_PERMLANE16_VAR_B32_e64 } else { V_PERMLANEX16_VAR_B32_e64 };
    let (inactive, bound) = (cx.bits_if(3, modifier::OP_SEL_0)?, cx.bits_if(4, modifier::OP_SEL_0)?);
    cx.select_exactly(opcode, &operands![inactive, source, bound, choice, old, 0])
}

fn swap(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode =
        if cx.func.intrinsic(inst)? == PERMLANE16_SWAP { V_PERMLANE16_SWAP_B32_e64 } else { V_PERMLANE32_SWAP_B32_e64 };
    cx.select_exactly(opcode, &operands![cx.argument(0)?, cx.argument(1)?, cx.bits_if(2, 1)?, cx.bits_if(3, 1)?])
}

fn permute_through_lds(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = match cx.func.intrinsic(inst)? {
        DS_PERMUTE => DS_PERMUTE_B32,
        DS_BPERMUTE => DS_BPERMUTE_B32,
        _ => gmir_amdgpu::op::DS_BPERMUTE_FI_B32,
    };
    let (address, value) = (cx.argument(0)?, cx.argument(1)?);
    let (base, offset) = cx.lds_address(address, 0..1 << 16, 1);
    cx.select_exactly(opcode, &operands![base, value, offset])
}

fn shuffle(cx: &mut Cx, _: Inst) -> Selected {
    if cx.target.permuted_lanes() < cx.target.wave_size() {
        return cx.object("on this GPU a shuffle reaches only half of a wave of 64");
    }
    let (value, lane) = (cx.argument(0)?, cx.argument(1)?);
    let address = cx.compute(V_LSHLREV_B32_e64, &args![2, lane]);
    cx.select_exactly(DS_BPERMUTE_B32, &operands![address, value, 0])
}

/// The mask is filled in by the pass that switches all lanes on.
fn set_inactive(cx: &mut Cx, _: Inst) -> Selected {
    let (active, inactive) = (cx.argument(0)?, cx.argument(1)?);
    let inline = cx.trace(inactive).constant.filter(|&constant| inline::is_b32(constant));
    let (active, mask) = (cx.in_bank(active, bank::VGPR), cx.undefined(bank::VCC, 1));
    let inactive = inline.map_or_else(|| cx.in_bank(inactive, bank::VGPR).into(), Operand::Imm);
    cx.select_exactly(V_SET_INACTIVE_B32, &operands![0, active, 0, inactive, mask])
}

fn in_more_lanes(cx: &mut Cx, inst: Inst) -> Selected {
    use gmir_amdgpu::op;
    let opcode = match cx.func.intrinsic(inst)? {
        WQM => op::WQM,
        SOFTWQM => SOFT_WQM,
        STRICT_WQM => op::STRICT_WQM,
        _ => op::STRICT_WWM,
    };
    let value = cx.in_bank(cx.argument(0)?, cx.bank(cx.result()));
    cx.select_exactly(opcode, &[value.into()])
}
