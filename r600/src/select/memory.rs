//! Loads, stores, and what the dispatch provides.

use gmir::{Constraint, InsertPoint, Inst, Opcode, Operand, Reg, Ty, operands};
use gmir_isel::{Machine, Selected, args, rules};

use super::emit::{self, compute};
use super::{Cx, NO_RESULT, Rules, WORD};
use crate::isa::intrinsic::{Home, Query};
use crate::isa::op::*;
use crate::isa::{CHANNELS, class, reg, space};

pub(super) const RULES: Rules = rules! {
    "load-parameter" G_LOAD => WORD: by(load_parameter);
    "fetch" G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => WORD: by(fetch);
    "store-word" G_STORE => NO_RESULT: by(store_word);
    "store-part" G_STORE => NO_RESULT: by(store_part);
    "dispatch-query"
        COUNT_X | COUNT_Y | COUNT_Z | GRID_X | GRID_Y | GRID_Z | SIZE_X | SIZE_Y | SIZE_Z
        | ITEM_X | ITEM_Y | ITEM_Z | GROUP_X | GROUP_Y | GROUP_Z => WORD: by(query);
};

macro_rules! queries {
    ($($query:ident: $x:ident $y:ident $z:ident;)*) => {$(
        const $x: gmir::Intrinsic = Query::$query.along(0);
        const $y: gmir::Intrinsic = Query::$query.along(1);
        const $z: gmir::Intrinsic = Query::$query.along(2);
    )*};
}

queries! {
    GroupCount: COUNT_X COUNT_Y COUNT_Z;
    GridSize: GRID_X GRID_Y GRID_Z;
    GroupSize: SIZE_X SIZE_Y SIZE_Z;
    ItemId: ITEM_X ITEM_Y ITEM_Z;
    GroupId: GROUP_X GROUP_Y GROUP_Z;
}

/// Where a value lies among the parameters, if it is a word of them that an ALU instruction can read by itself.
pub(super) fn parameter_offset(cx: &Cx, value: Reg) -> Option<u32> {
    let def = cx.func.def(value)?;
    if let Some(Home::Parameter(offset)) = Query::of(cx.func, def).map(|(query, axis)| query.home(axis)) {
        return Some(offset);
    }
    let memory = cx.func.memory(def).filter(|_| cx.func.opcode(def) == G_LOAD)?;
    let pointer = cx.func.input(def, 0);
    let is_word = memory.ty.bits() == 32 && memory.is_simple();
    let (None, offset) = split_address(cx, pointer) else { return None };
    let is_parameter = cx.func.ty(pointer).address_space() == Some(space::PARAMETERS);
    (is_word && is_parameter && offset % 4 == 0 && offset < space::PARAMETER_BYTES).then_some(offset)
}

/// A base, unless the address is a constant, and an offset that a fetch can add to it.
fn split_address(cx: &Cx, pointer: Reg) -> (Option<Reg>, u32) {
    let small = |reg| cx.func.unsigned_constant(reg).and_then(|offset| u16::try_from(offset).ok()).map(u32::from);
    let (base, offset) = match cx.func.def_with(pointer, G_PTR_ADD).map(|sum| cx.func.input_regs(sum)) {
        Some([base, offset]) => small(offset).map_or((pointer, 0), |offset| (base, offset)),
        None => (pointer, 0),
    };
    match small(base).map(|start| start + offset).filter(|&sum| sum <= u16::MAX.into()) {
        Some(address) => (None, address),
        None => (Some(base), offset),
    }
}

fn load_parameter(cx: &mut Cx, _: Inst) -> Selected {
    let (result, offset) = (cx.result(), parameter_offset(cx, cx.result())?);
    emit::move_parameter(cx, result, offset);
    Some(())
}

fn query(cx: &mut Cx, inst: Inst) -> Selected {
    let ((query, axis), entry) = (Query::of(cx.func, inst)?, cx.func.entry()?);
    let Home::Register(register) = query.home(axis) else { return load_parameter(cx, inst) };
    if !cx.func.blocks[entry].live_ins.contains(&register) {
        cx.func.blocks[entry].live_ins.push(register);
    }
    // At the very start, before anything can write the register.
    let at = cx.func.insts(entry).next().map_or(InsertPoint::End(entry), InsertPoint::Before);
    let (result, origin) = (Operand::def(cx.result()), cx.func.origin(inst));
    cx.func.insert(at, COPY, &[result], &[register.into()], origin);
    Some(())
}

/// Emits the first of the opcodes that the GPU has, in place of a generic access.
fn access(cx: &mut Cx, opcodes: &[Opcode], results: &[Operand], inputs: &[Operand]) -> Selected {
    let opcode = opcodes.iter().copied().find(|&opcode| cx.target.has(opcode))?;
    let count = cx.func.isa.opcode(opcode).operands.len() - results.len();
    let inst = cx.insert(opcode, results, &inputs[..count]);
    cx.func.share_memory(inst, cx.inst);
    emit::fit_classes(cx, inst);
    Some(())
}

fn fetch(cx: &mut Cx, load: Inst) -> Selected {
    let (pointer, bits) = (cx.func.input(load, 0), cx.func.memory(load)?.ty.bits());
    let buffer = match cx.func.ty(pointer).address_space()? {
        space::GLOBAL => GLOBAL_BUFFER,
        space::PARAMETERS => PARAMETER_BUFFER,
        _ => return None,
    };
    let opcodes = match bits {
        8 => [VTX_READ_8_eg, VTX_READ_8_cm],
        16 => [VTX_READ_16_eg, VTX_READ_16_cm],
        32 => [VTX_READ_32_eg, VTX_READ_32_cm],
        _ => return None,
    };
    let (base, offset) = split_address(cx, pointer);
    let base = base.unwrap_or_else(|| compute(cx, MOV, &args![0]));
    let (result, is_signed) = (cx.result(), cx.func.opcode(load) == G_SEXTLOAD);
    let loaded = if is_signed { cx.new_reg_like(result) } else { result };
    access(cx, &opcodes, &[Operand::def(loaded)], &operands![base, i64::from(offset), buffer])?;
    if is_signed {
        emit::alu(cx, BFE_INT_eg, result, &args![loaded, 0, i64::from(bits)]);
    }
    Some(())
}

/// The value and the address of a store to global memory, and its width.
fn stored(cx: &Cx, store: Inst) -> Option<(Reg, Reg, u32)> {
    let [value, pointer] = cx.func.input_regs(store);
    let is_legal = cx.is(value, WORD) && cx.func.ty(pointer).address_space() == Some(space::GLOBAL);
    Some((value, pointer, cx.func.memory(store).filter(|_| is_legal)?.ty.bits()))
}

fn store_word(cx: &mut Cx, store: Inst) -> Selected {
    let (value, pointer, 32) = stored(cx, store)? else { return None };
    let index = compute(cx, LSHR_eg, &args![pointer, 2]);
    access(cx, &[RAT_WRITE_CACHELESS_32_eg, RAT_STORE_DWORD32], &[], &operands![value, index, 0])
}

fn store_part(cx: &mut Cx, store: Inst) -> Selected {
    let (value, pointer, bits @ (8 | 16)) = stored(cx, store)? else { return None };
    // A shift heeds only five bits of its amount, which here are those of the byte's place in its word.
    let shift = compute(cx, LSHL_eg, &args![pointer, 3]);
    let mask = compute(cx, LSHL_eg, &args![(1 << bits) - 1, shift]);
    let moved = compute(cx, LSHL_eg, &args![value, shift]);
    let field = compute(cx, AND_INT, &args![moved, mask]);
    let quad = cx.func.new_reg(Ty::NONE, Constraint::Class(class::QUAD));
    let channels = operands![field, reg::ZERO, reg::ZERO, mask].into_iter().zip(CHANNELS.map(Operand::SubReg));
    let channels: Vec<_> = channels.flat_map(<[Operand; 2]>::from).collect();
    cx.insert(REG_SEQUENCE, &[Operand::def(quad)], &channels);
    let index = compute(cx, LSHR_eg, &args![pointer, 2]);
    access(cx, &[RAT_MSKOR], &[], &operands![quad, index])
}
