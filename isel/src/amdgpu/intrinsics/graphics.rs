//! What pixel shaders use: interpolation, exports, and discarding lanes.

use gmir_amdgpu::field::modifier;
// Opcodes have these names too.
use gmir_amdgpu::intrinsic::{EXP, EXP_ROW, KILL, LDS_DIRECT_LOAD, LDS_PARAM_LOAD};
use gmir_amdgpu::{Role, op};

use crate::amdgpu::memory::Fields;
use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "kill" KILL(a) => ANY: SI_KILL_I1_PSEUDO(a, 0);
    "demote" WQM_DEMOTE(a) => ANY: SI_DEMOTE_I1(a, 0);
    "export" EXP | EXP_ROW => ANY: by(export);
    "export-halves" EXP_COMPR if Lacks(Gfx11) => ANY: by(export_halves);
    "interpolate-in-two-reads" INTERP_P1_F16 if Has(SixteenLdsBanks) => VWORD: by(interpolate_in_two_reads);
    "interpolate"
        INTERP_P1 | INTERP_P2 | INTERP_MOV | INTERP_P1_F16 | INTERP_P2_F16 | LDS_PARAM_LOAD | LDS_DIRECT_LOAD
        => VWORD: by(interpolate);
    "interpolate-in-registers"
        INTERP_INREG_P10 | INTERP_INREG_P2 | INTERP_INREG_P10_F16 | INTERP_INREG_P2_F16 | INTERP_P10_RTZ_F16
        | INTERP_P2_RTZ_F16 => VWORD: by(interpolate_in_registers);
};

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
        (LDS_PARAM_LOAD, &[channel, attribute]) if cx.has(Gfx12) => {
            (DS_PARAM_LOAD, &operands![attribute, channel, 0, 0])
        }
        (LDS_DIRECT_LOAD, []) if cx.has(Gfx12) => (DS_DIRECT_LOAD, &operands![0, 0]),
        (LDS_PARAM_LOAD, &[channel, attribute]) => (op::LDS_PARAM_LOAD, &operands![attribute, channel, 0]),
        (LDS_DIRECT_LOAD, []) => (op::LDS_DIRECT_LOAD, &operands![0]),
        _ => return None,
    };
    cx.copy_to_phys(reg::M0, place.reg()?);
    cx.select_exactly(opcode, inputs)
}

/// With sixteen banks, an instruction cannot also read the attribute's value at the first vertex.
fn interpolate_in_two_reads(cx: &mut Cx, inst: Inst) -> Selected {
    const FIRST_VERTEX: i64 = 2;
    let &[i, channel, attribute, _, place] = cx.arguments(inst) else { return None };
    let (is_high, start) = (cx.bits_if(3, 1)?, cx.new_vgpr(32));
    cx.copy_to_phys(reg::M0, place.reg()?);
    cx.emit(V_INTERP_MOV_F32, &[start], &operands![FIRST_VERTEX, attribute, channel]);
    cx.select_exactly(V_INTERP_P1LV_F16, &operands![0, i, attribute, channel, 0, start, is_high, 0, 0])
}

/// The forms for halves have a last argument, which says in which half of their words the attributes are.
fn interpolate_in_registers(cx: &mut Cx, inst: Inst) -> Selected {
    /// The instruction waits for no export.
    const ANY_EXPORTS: i64 = 7;
    let (opcode, halves): (Opcode, &[usize]) = match cx.func.intrinsic(inst)? {
        INTERP_INREG_P10 => (V_INTERP_P10_F32_inreg, &[]),
        INTERP_INREG_P2 => (V_INTERP_P2_F32_inreg, &[]),
        INTERP_INREG_P10_F16 => (V_INTERP_P10_F16_F32_inreg_t16, &[0, 2]),
        INTERP_P10_RTZ_F16 => (V_INTERP_P10_RTZ_F16_F32_inreg_t16, &[0, 2]),
        INTERP_INREG_P2_F16 => (V_INTERP_P2_F16_F32_inreg_t16, &[0]),
        _ => (V_INTERP_P2_RTZ_F16_F32_inreg_t16, &[0]),
    };
    let (opcode, mut fields) = (cx.target.spelling(opcode)?, Fields::default().with(Role::Wait, ANY_EXPORTS));
    let roles =
        [(Role::Src0, Role::Src0Modifiers), (Role::Src1, Role::Src1Modifiers), (Role::Src2, Role::Src2Modifiers)];
    for (index, (source, modifiers)) in roles.into_iter().enumerate() {
        let mut value = cx.in_bank(cx.argument(index)?, bank::VGPR);
        if halves.contains(&index) && cx.has(RealTrue16) {
            value = cx.part(value, cx.bits_if(3, 16)? as u32, 16);
        } else if halves.contains(&index) {
            fields.add(modifiers, cx.bits_if(3, modifier::OP_SEL_0)?);
        }
        fields.add(source, value);
    }
    cx.emit_fields(opcode, &[cx.result()], fields);
    Some(())
}
