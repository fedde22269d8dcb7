//! Loads through the scalar cache.

use gmir_amdgpu::{Form, Role, op};

use super::Fields;
use super::address::Displaced;
use crate::amdgpu::prelude::*;

pub fn load(cx: &mut Cx, inst: Inst) -> Selected {
    let (pointer, bytes) = (cx.func.input(inst, 0), cx.memory_bytes()?);
    let opcode = match (bytes, cx.func.opcode(inst) == G_SEXTLOAD) {
        _ if cx.size(pointer) != 64 || cx.size(cx.result()) != 8 * bytes.max(4) => return None,
        (1, false) => S_LOAD_U8_IMM,
        (1, true) => S_LOAD_I8_IMM,
        (2, false) => S_LOAD_U16_IMM,
        (2, true) => S_LOAD_I16_IMM,
        (4, _) => S_LOAD_DWORD_IMM,
        (8, _) => S_LOAD_DWORDX2_IMM,
        (12, _) => S_LOAD_DWORDX3_IMM,
        (16, _) => S_LOAD_DWORDX4_IMM,
        (32, _) => S_LOAD_DWORDX8_IMM,
        (64, _) => S_LOAD_DWORDX16_IMM,
        _ => return None,
    };
    cx.target.has_opcode(opcode).then_some(())?;
    let (form, fields) = mode(cx, pointer, bytes.min(4));
    emit(cx, opcode, form, fields)
}

/// Each term is rounded down to the `unit` before the hardware adds them, so only multiples of that can be split off.
fn mode(cx: &mut Cx, pointer: Reg, unit: u32) -> (Form, Fields) {
    let address =
        Some(cx.displaced(pointer)).filter(|it| u32::try_from(it.offset).is_ok_and(|offset| offset % unit == 0));
    let Displaced { base, offset, .. } = address.unwrap_or(Displaced::whole(pointer));
    let fields = |base: Reg| Fields::default().with(Role::Sbase, base);
    if offset >= cx.target.scalar_offsets().end {
        return (Form::SGPR, fields(base).with(Role::Soffset, cx.constant_in(bank::SGPR, 32, offset)));
    }
    if (offset == 0 || cx.has(Gfx9))
        && let Some((base, index)) = cx.base_and_word(base)
        && cx.known(index).trailing_zeros() >= unit.ilog2()
    {
        let form = if offset == 0 { Form::SGPR } else { Form::SGPR | Form::IMM };
        return (form, fields(base).with(Role::Offset, offset).with(Role::Soffset, cx.low_word(index, bank::SGPR)));
    }
    (Form::IMM, fields(base).with(Role::Offset, offset))
}

pub fn buffer_load(cx: &mut Cx, inst: Inst) -> Selected {
    let [resource, position] = cx.func.input_regs(inst);
    let (opcode, unit) = match (cx.func.opcode(inst), cx.size(cx.result())) {
        (G_AMDGPU_S_BUFFER_LOAD_UBYTE, _) => (S_BUFFER_LOAD_U8_IMM, 1),
        (G_AMDGPU_S_BUFFER_LOAD_USHORT, _) => (S_BUFFER_LOAD_U16_IMM, 2),
        (_, 32) => (S_BUFFER_LOAD_DWORD_IMM, 4),
        (_, 64) => (S_BUFFER_LOAD_DWORDX2_IMM, 4),
        (_, 96) => (S_BUFFER_LOAD_DWORDX3_IMM, 4),
        (_, 128) => (S_BUFFER_LOAD_DWORDX4_IMM, 4),
        (_, 256) => (S_BUFFER_LOAD_DWORDX8_IMM, 4),
        (_, 512) => (S_BUFFER_LOAD_DWORDX16_IMM, 4),
        _ => return None,
    };
    cx.target.has_opcode(opcode).then_some(())?;
    let policy = cx.func.input_imm(inst, 2) & cx.target.cache_policy_bits();
    let fields = Fields::default().with(Role::Sbase, resource).with(Role::Cpol, policy);
    let offsets = 0..cx.target.scalar_offsets().end;
    let fits = |offset: &i64| offsets.contains(offset) && offset % unit == 0;
    if let Some(offset) = cx.trace(position).constant.filter(fits) {
        return emit(cx, opcode, Form::IMM, fields.with(Role::Offset, offset));
    }
    // The hardware's sum does not wrap around.
    let Displaced { base, offset, stays_in_bounds, .. } = cx.displaced(position);
    if offset != 0 && fits(&offset) && cx.has(Gfx9) && (stays_in_bounds || cx.known(base).is_non_negative()) {
        return emit(cx, opcode, Form::SGPR | Form::IMM, fields.with(Role::Soffset, base).with(Role::Offset, offset));
    }
    emit(cx, opcode, Form::SGPR, fields.with(Role::Soffset, position))
}

/// The arguments are an address, or a resource and an offset, and the number of lines after the first.
pub fn prefetch(cx: &mut Cx, inst: Inst) -> Selected {
    let (opcode, base, offset, lines) = match *cx.arguments(inst) {
        [Operand::Reg(pointer, _), _] if cx.size(pointer) != 64 => return cx.has(Gfx12).then_some(()),
        [pointer, lines] => (op::S_PREFETCH_DATA, pointer, 0.into(), lines),
        [resource, offset, lines] => (op::S_BUFFER_PREFETCH_DATA, resource, offset, lines),
        _ => return None,
    };
    let (variable, constant) = match cx.trace(lines.reg()?).constant {
        Some(count) => (reg::SGPR_NULL.into(), count & 31),
        None => (lines, 0),
    };
    cx.emit(opcode, &[], &[base, offset, variable, constant.into()]);
    Some(())
}

fn emit(cx: &mut Cx, opcode: Opcode, mut form: Form, mut fields: Fields) -> Selected {
    let offset = fields.take(Role::Offset).imm()?;
    fields.add(Role::Offset, offset / cx.target.scalar_offset_unit());
    // A load that straddles two pages can be replayed after part of its result has arrived.
    let (result, align) = (cx.result(), cx.func.memory(cx.inst).map_or(4, |memory| memory.align().bytes()));
    // Since gfx12 every form has an immediate.
    form.set(Form::IMM, form.contains(Form::IMM) || cx.has(Gfx12));
    form.set(Form::EC, cx.has(Xnack) && 8 * align.max(4) < cx.size(result).into());
    let load = cx.emit_fields(cx.target.in_form(opcode, form)?, &[result], fields);
    cx.func.share_memory(load, cx.inst);
    Some(())
}
