//! Copies and fills of a slot, as loads and stores.

use gmir::analysis::KnownBits;
use gmir::op::*;
use gmir::pass::fired;
use gmir::*;

use super::TRANSFER;
use super::choice::Choice;
use super::survey::{Kind, Survey};

/// A longer one stays a loop, and keeps its slot.
const MOST_BYTES: u64 = 1024;
const PIECE_BYTES: u32 = 16;

/// The length of a copy or a fill that can be expanded.
pub(super) fn length(func: &Function, inst: Inst, known: impl FnOnce(Reg) -> KnownBits) -> Option<u32> {
    let is_transfer = matches!(func.opcode(inst), G_MEMCPY | G_MEMMOVE | G_MEMCPY_INLINE | G_MEMSET);
    let [_, source, length] = is_transfer.then(|| func.input_regs(inst))?;
    let is_usual = func.ty(length).bits() <= 64 && (func.opcode(inst) != G_MEMSET || func.ty(source).is_scalar());
    let length = is_usual.then(|| known(length).value())??;
    (length <= MOST_BYTES).then_some(length as u32)
}

pub(super) fn expand(func: &mut Function, survey: &Survey, choice: &Choice) {
    for used in survey.uses.iter().filter(|used| used.kind == Kind::Transfer && choice.prepares(used.address.slot)) {
        // It is listed twice if it copies between slots.
        if func.is_placed(used.inst) {
            fired(TRANSFER, func, used.inst);
            expand_one(&mut Builder::before(func, used.inst), used.inst, used.bytes);
            func.erase(used.inst);
        }
    }
}

fn expand_one(b: &mut Builder<'_>, inst: Inst, length: u32) {
    let ([target, source], opcode) = (b.func.input_regs(inst), b.func.opcode(inst));
    let mut stores = Vec::new();
    let mut offset = 0;
    while offset < length {
        let bytes = 1 << (length - offset).min(PIECE_BYTES).ilog2();
        let ty = Ty::vector(u32::div_ceil(bytes, 4), Ty::scalar(8 * bytes.min(4)));
        let piece = |b: &mut Builder<'_>, pointer, operand: usize| {
            (b.offset_pointer(pointer, offset.into()), b.func.memory_operands(inst)[operand].part(offset.into(), ty))
        };
        let value = if opcode == G_MEMSET {
            let byte = b.resize(G_ZEXT, Ty::S8, source);
            let element = b.zext(ty.element(), byte);
            let element = b.binary_imm(G_MUL, element, 0x0101_0101);
            b.splat(ty, element)
        } else {
            let (pointer, memory) = piece(b, source, 1);
            b.load(G_LOAD, ty, pointer, memory)
        };
        stores.push((value, piece(b, target, 0)));
        offset += bytes;
        // Where the two may overlap, all is read before anything is written.
        if opcode != G_MEMMOVE || offset == length {
            stores.drain(..).for_each(|(value, (pointer, memory))| _ = b.store(value, pointer, memory));
        }
    }
}
