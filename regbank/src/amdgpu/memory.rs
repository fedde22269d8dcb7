//! Loads that must change shape for their unit, and allocation on the stack.

use gmir::builder::Parts;
use gmir::{Align, Function, Inst, MemFlags, MemOperand, Reg, Ty, operands};
use gmir_amdgpu::field::memory::NO_CLOBBER;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Gpu, bank, intrinsic, space};

use super::Emitter;
use crate::legalize::lower::replace_with_parts;
use crate::legalize::{banks, word_type};

const MOST_SCALAR_WORDS: u32 = 16;
const MOST_VECTOR_WORDS: u32 = 4;
const STACK_ALIGN: i64 = 16;

/// The scalar cache sees no store of the running kernel, and before gfx12 reads only whole words.
pub(super) fn is_scalar_load(gpu: &Gpu, func: &Function, load: Inst) -> bool {
    let (Some(memory), Some(space)) = (func.memory(load), func.ty(func.input(load, 0)).address_space()) else {
        return false;
    };
    let is_unchanging = memory.flags.intersects(MemFlags::INVARIANT | NO_CLOBBER) && memory.is_simple();
    (space::is_constant(space) || (space::is_global(space) && is_unchanging))
        && !memory.is_atomic()
        && memory.align().bytes() >= if gpu.has(Feature::Gfx12) { memory.ty.bytes().min(4).into() } else { 4 }
        && (matches!(memory.ty.bits(), 8 | 16) || memory.ty.bits() == func.ty(func.result(load, 0)).bits())
}

fn memory_of(e: &Emitter<'_>, load: Inst) -> MemOperand {
    *e.func().memory(load).expect("the verifier checks that a load has a memory operand")
}

/// Loads a byte or a half into a word. Before gfx12 it reads the whole word around it, which its alignment makes safe.
pub(super) fn widen_scalar_load(e: &mut Emitter<'_>, inst: Inst) {
    let (memory, ty) = (memory_of(e, inst), e.ty(e.func().result(inst, 0)));
    let (pointer, bits) = (e.scalar(e.func().input(inst, 0)), memory.ty.bits());
    let (opcode, is_exact) = (e.func().opcode(inst), e.target.has(Feature::Gfx12));
    let mut builder = e.builder.in_bank(bank::SGPR);
    let word = if is_exact {
        builder.load(if opcode == G_LOAD { G_ZEXTLOAD } else { opcode }, Ty::S32, pointer, memory)
    } else {
        let word = builder.load(G_LOAD, Ty::S32, pointer, memory.part(0, Ty::S32));
        match opcode {
            G_ZEXTLOAD => builder.zext_in_reg(word, bits),
            G_SEXTLOAD => builder.sext_in_reg(word, bits),
            _ => word,
        }
    };
    let value = builder.trunc(ty, word);
    e.replace(inst, &[value]);
}

/// The type of `count` words of a value.
fn piece_type(ty: Ty, count: u32) -> Ty {
    let word = word_type(ty);
    word.with_lanes(word.lanes() * count)
}

/// Loads in pieces that the unit has. Before gfx12 the scalar unit lacks three words, but may read a fourth that is aligned with them.
pub(super) fn split_load(e: &mut Emitter<'_>, inst: Inst) {
    let (memory, ty, pointer) = (memory_of(e, inst), e.ty(e.func().result(inst, 0)), e.func().input(inst, 0));
    let (total, mut words) = (ty.bits() / 32, Parts::new());
    while let left @ 1.. = total.saturating_sub(words.len() as u32) {
        let offset = 4 * words.len() as i64;
        let count = match left {
            _ if !e.is_on_scalar_unit() => left.min(MOST_VECTOR_WORDS),
            3 if e.target.has(Feature::Gfx12) => 3,
            3 if memory.align().at_offset(offset) >= Align::of(16) => 4,
            _ => 1 << left.min(MOST_SCALAR_WORDS).ilog2(),
        };
        let step = e.constant(e.ty(pointer).as_scalar(), offset);
        let address = e.binary(G_PTR_ADD, pointer, step);
        let (address, piece) = (e.on_unit(address), e.new_result(piece_type(ty, count)));
        let (load, part) = (e.builder.inst(G_LOAD, &[piece], &operands![address]), memory.part(offset, e.ty(piece)));
        e.builder.func.set_memory(load, &[part]);
        words.extend(e.words(piece));
    }
    replace_with_parts(e, inst, &words[..total as usize]);
}

/// An `s.buffer.load` with a divergent offset or resource, as buffer loads.
pub(super) fn vector_buffer_load(e: &mut Emitter<'_>, inst: Inst) {
    const MOST_OFFSET: i64 = 4095 - 64;
    let ([resource, offset], cache_policy) = (e.func().input_regs(inst), e.func().input_imm(inst, 2));
    let (ty, zero) = (e.ty(e.func().result(inst, 0)), e.constant(Ty::S32, 0));
    // Only the shared opcodes must have a memory operand.
    let implied =
        MemOperand::new(MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE, ty, 0, Align::of(4));
    let memory = e.func().memory(inst).copied().unwrap_or(implied);
    let (base, constant) = constant_part(e.func(), offset, MOST_OFFSET);
    let (lane_offset, wave_offset) = if e.is_scalar(base) { (zero, base) } else { (base, zero) };
    let (total, mut words) = (ty.bits() / 32, Parts::new());
    e.switch_to(const { banks("v=wvvw") });
    for first in (0..total).step_by(MOST_VECTOR_WORDS as usize) {
        let (piece, bytes) =
            (e.new_result(piece_type(ty, (total - first).min(MOST_VECTOR_WORDS))), 4 * i64::from(first));
        let inputs = operands![resource, zero, lane_offset, wave_offset, constant + bytes, cache_policy, 0];
        let (opcode, part) = match e.func().opcode(inst) {
            G_AMDGPU_S_BUFFER_LOAD_UBYTE => (G_AMDGPU_BUFFER_LOAD_UBYTE, memory.part(0, Ty::S8)),
            G_AMDGPU_S_BUFFER_LOAD_USHORT => (G_AMDGPU_BUFFER_LOAD_USHORT, memory.part(0, Ty::S16)),
            _ => (G_AMDGPU_BUFFER_LOAD, memory.part(bytes, e.ty(piece))),
        };
        let load = e.builder.inst(opcode, &[piece], &inputs);
        e.builder.func.set_memory(load, &[part]);
        e.keep_new(load);
        words.extend(e.words(piece));
    }
    replace_with_parts(e, inst, &words);
}

/// An offset as a register and a constant of at most `most`.
fn constant_part(func: &Function, offset: Reg, most: i64) -> (Reg, i64) {
    let sum = func.def_with(offset, G_ADD).filter(|&add| func.flags(add).contains(gmir::InstFlags::NUW));
    let parts = sum.and_then(|add| Some((func.input(add, 0), func.constant(func.input(add, 1))?)));
    parts.filter(|(_, constant)| (0..=most).contains(constant)).unwrap_or((offset, 0))
}

/// The stack grows upwards, by the most that any lane asks for. Without flat scratch, its pointer counts the bytes of
/// the whole wave.
pub(super) fn allocate_on_stack(e: &mut Emitter<'_>, inst: Inst) {
    let (size, align, target) = (e.func().input(inst, 0), e.func().input_imm(inst, 1), e.target);
    let scale = if target.has(Feature::FlatScratch) { 0 } else { target.wave_size().ilog2() };
    let size = if e.is_uniform(size) {
        e.scalar(size)
    } else {
        e.builder.in_bank(bank::SGPR).intrinsic(intrinsic::WAVE_REDUCE_UMAX, Ty::S32, &operands![size, 0])
    };
    let mut builder = e.builder.in_bank(bank::SGPR);
    let mut start = builder.copy(Ty::S32, target.abi.stack_pointer);
    if align > STACK_ALIGN {
        let step = align.wrapping_shl(scale);
        let raised = builder.binary_imm(G_ADD, start, step.wrapping_sub(1));
        start = builder.binary_imm(G_AND, raised, step.wrapping_neg());
    }
    let size = builder.shift(G_SHL, size, scale);
    let end = builder.add(start, size);
    builder.copy_to_phys(target.abi.stack_pointer, end);
    let address = builder.shift(G_LSHR, start, scale);
    let pointer = builder.cast(G_INTTOPTR, space::P5, address);
    e.replace(inst, &[pointer]);
}
