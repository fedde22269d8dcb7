//! What pixel shaders use: interpolation, exports, and discarding lanes.

// Opcodes have these names too.
use gmir_amdgpu::intrinsic::{EXP, EXP_ROW, KILL, LDS_DIRECT_LOAD, LDS_PARAM_LOAD};
use gmir_amdgpu::op;

use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "kill" KILL(a) => ANY: SI_KILL_I1_PSEUDO(a, 0);
    "demote" WQM_DEMOTE(a) => ANY: SI_DEMOTE_I1(a, 0);
    "export" EXP | EXP_ROW => ANY: by(export);
    "export-halves" EXP_COMPR if Lacks(Gfx11) => ANY: by(export_halves);
    "interpolate"
        INTERP_P1 | INTERP_P2 | INTERP_MOV | INTERP_P1_F16 | INTERP_P2_F16 | LDS_PARAM_LOAD | LDS_DIRECT_LOAD
        => VWORD: by(interpolate);
    "interpolate-p10" INTERP_INREG_P10(a, b, c) => V32: V_INTERP_P10_F32_inreg(a, b, c, ANY_EXPORTS);
    "interpolate-p2" INTERP_INREG_P2(a, b, c) => V32: V_INTERP_P2_F32_inreg(a, b, c, ANY_EXPORTS);
};

/// The instruction waits for no export.
const ANY_EXPORTS: crate::rule::Term = crate::rule::Term::Constant(7);

/// The last argument is the row, or else whether `$exec` tells which pixels are valid.
fn export(cx: &mut Cx, inst: Inst) -> Selected {
    let &[target, enabled, x, y, z, w, _, last] = cx.arguments(inst) else { return None };
    let is_done = cx.immediate(6)? != 0;
    let (opcode, is_valid_mask) = match last.reg() {
        Some(row) => {
            cx.copy_to_phys(reg::M0, row);
            (if is_done { EXP_ROW_DONE } else { op::EXP_ROW }, 0)
        }
        None => (if is_done { EXP_DONE } else { op::EXP }, cx.bits_if(7, -1)?),
    };
    cx.select_exactly(opcode, &operands![target, x, y, z, w, is_valid_mask, 0, enabled])
}

fn export_halves(cx: &mut Cx, inst: Inst) -> Selected {
    let &[target, enabled, xy, zw, ..] = cx.arguments(inst) else { return None };
    let (opcode, is_valid_mask) = (if cx.immediate(4)? != 0 { EXP_DONE } else { op::EXP }, cx.bits_if(5, -1)?);
    let unused = cx.undefined(bank::VGPR, 32);
    cx.select_exactly(opcode, &operands![target, xy, zw, unused, unused, is_valid_mask, -1, enabled])
}

/// The last argument goes in `$m0`, and says where in LDS the attributes are.
fn interpolate(cx: &mut Cx, inst: Inst) -> Selected {
    let (place, arguments) = cx.arguments(inst).split_last()?;
    let high = |flag: Operand| i64::from(flag != Operand::Imm(0));
    let (opcode, inputs): (Opcode, &[Operand]) = match (cx.func.intrinsic(inst)?, arguments) {
        (INTERP_P1, &[i, channel, attribute]) => (V_INTERP_P1_F32, &[i, attribute, channel]),
        (INTERP_P2, &[partial, j, channel, attribute]) => (V_INTERP_P2_F32, &[partial, j, attribute, channel]),
        (INTERP_MOV, &[vertex, channel, attribute]) => (V_INTERP_MOV_F32, &[vertex, attribute, channel]),
        (INTERP_P1_F16, &[i, channel, attribute, is_high]) => {
            (V_INTERP_P1LL_F16, &operands![0, i, attribute, channel, high(is_high), 0, 0])
        }
        (INTERP_P2_F16, &[partial, j, channel, attribute, is_high]) => {
            (V_INTERP_P2_F16, &operands![0, j, attribute, channel, 0, partial, high(is_high), 0])
        }
        (LDS_PARAM_LOAD, &[channel, attribute]) => (op::LDS_PARAM_LOAD, &operands![attribute, channel, 0]),
        (LDS_DIRECT_LOAD, []) => (op::LDS_DIRECT_LOAD, &operands![0]),
        _ => return None,
    };
    cx.copy_to_phys(reg::M0, place.reg()?);
    cx.select_exactly(opcode, inputs)
}
