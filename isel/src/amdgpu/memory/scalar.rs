//! Loads through the scalar cache.

use std::ops::Range;

use gmir_amdgpu::field::cpol;
use gmir_amdgpu::{Form, Role};

use super::Fields;
use super::address::Displaced;
use crate::amdgpu::prelude::*;

const OFFSETS: Range<i64> = 0..1 << 20;

pub fn load(cx: &mut Cx, inst: Inst) -> Selected {
    let (pointer, bytes) = (cx.func.input(inst, 0), cx.memory_bytes()?);
    let opcode = match bytes {
        _ if cx.size(pointer) != 64 || cx.size(cx.result()) != 8 * bytes => return None,
        4 => S_LOAD_DWORD_IMM,
        8 => S_LOAD_DWORDX2_IMM,
        16 => S_LOAD_DWORDX4_IMM,
        32 => S_LOAD_DWORDX8_IMM,
        64 => S_LOAD_DWORDX16_IMM,
        _ => return None,
    };
    let (form, fields) = mode(cx, pointer);
    emit(cx, opcode, form, fields)
}

/// Each term loses its two low bits before the hardware adds them, so only multiples of 4 can be split off.
fn mode(cx: &mut Cx, pointer: Reg) -> (Form, Fields) {
    let address = Some(cx.displaced(pointer)).filter(|it| it.offset % 4 == 0 && u32::try_from(it.offset).is_ok());
    let Displaced { base, offset, .. } = address.unwrap_or(Displaced::whole(pointer));
    let fields = |base: Reg| Fields::default().with(Role::Sbase, base).with(Role::Offset, offset);
    if !OFFSETS.contains(&offset) {
        return (Form::SGPR, fields(base).with(Role::Soffset, cx.constant_in(bank::SGPR, 32, offset)));
    }
    if (offset == 0 || cx.has(Gfx9))
        && let Some((base, index)) = cx.base_and_word(base)
        && cx.known(index).trailing_zeros() >= 2
    {
        let form = if offset == 0 { Form::SGPR } else { Form::SGPR | Form::IMM };
        return (form, fields(base).with(Role::Soffset, cx.low_word(index, bank::SGPR)));
    }
    (Form::IMM, fields(base))
}

pub fn buffer_load(cx: &mut Cx, inst: Inst) -> Selected {
    let [resource, position] = cx.func.input_regs(inst);
    let opcode = match cx.size(cx.result()) {
        32 => S_BUFFER_LOAD_DWORD_IMM,
        64 => S_BUFFER_LOAD_DWORDX2_IMM,
        128 => S_BUFFER_LOAD_DWORDX4_IMM,
        256 => S_BUFFER_LOAD_DWORDX8_IMM,
        512 => S_BUFFER_LOAD_DWORDX16_IMM,
        _ => return None,
    };
    let policy = cx.func.input_imm(inst, 2) & cpol::ALL;
    let fields = Fields::default().with(Role::Sbase, resource).with(Role::Cpol, policy);
    let fits = |offset: &i64| OFFSETS.contains(offset) && offset % 4 == 0;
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

fn emit(cx: &mut Cx, opcode: Opcode, mut form: Form, fields: Fields) -> Selected {
    // A load that straddles two pages can be replayed after part of its result has arrived.
    let (result, align) = (cx.result(), cx.func.memory(cx.inst).map_or(4, |memory| memory.align().bytes()));
    form.set(Form::EC, cx.has(Xnack) && 8 * align.max(4) < cx.size(result).into());
    let load = cx.emit_fields(cx.target.in_form(opcode, form)?, &[result], fields);
    cx.func.share_memory(load, cx.inst);
    Some(())
}
