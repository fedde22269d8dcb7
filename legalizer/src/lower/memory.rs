//! Loads, stores and block copies, in the pieces that a machine can move.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;
use smallvec::SmallVec;

use super::vector::repeat_in_word;
use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, Outcome, WORD, value, values};

/// Which accesses a machine has.
pub trait Accesses {
    /// The sizes in bytes that some access has, largest first. The last is 1.
    const SIZES: &'static [u32];

    /// Whether one instruction moves `bytes` at an address like that of `memory`. It must for one byte.
    fn can_access(&self, memory: &MemOperand, bytes: u32) -> bool;
}

/// The most that a load reads beyond its value, or that one step of a block copy moves.
const QUAD_BYTES: u32 = 16;

/// The most bytes that a block copy or fill moves without a loop.
pub const MAX_UNROLLED_BYTES: u64 = 1 << 12;

/// The offsets and sizes in which `total` bytes are moved, to or from each of `places`.
fn pieces<A: Accesses>(machine: &A, places: &[MemOperand], total: u32, widens: bool) -> SmallVec<[(u32, u32); 8]> {
    let (mut pieces, mut offset) = (SmallVec::new(), 0);
    while offset < total {
        let (rest, here) = (total - offset, |place: &MemOperand| place.part(offset.into(), Ty::NONE));
        let can_move = |bytes| places.iter().all(|place| machine.can_access(&here(place), bytes));
        let mut sizes = A::SIZES.iter().copied();
        let exact = sizes.clone().find(|&bytes| bytes <= rest && can_move(bytes)).unwrap_or(1);
        // Memory is mapped in aligned blocks, so the rest of an aligned one can be read too.
        let reaches = u64::from(rest.next_power_of_two()) <= here(&places[0]).align().bytes();
        let is_wider =
            |&bytes: &u32| rest < bytes && bytes <= rest.next_power_of_two().min(QUAD_BYTES) && can_move(bytes);
        let wider = if widens && exact < rest && reaches { sizes.rfind(is_wider) } else { None };
        pieces.push((offset, wider.unwrap_or(exact)));
        offset += wider.unwrap_or(exact);
    }
    pieces
}

/// Whether a register of this type can be loaded and stored as it is. Others go as vectors of words.
pub fn is_moved_whole(ty: Ty) -> bool {
    ty.bits() <= 2 * WORD || ty.is_vector() && ty.element_bits() >= WORD
}

/// The type in memory of `bytes` bytes from `offset` on of a value of type `whole`.
fn piece_ty(cx: &Cx<'_>, whole: Ty, offset: u32, bytes: u32) -> Ty {
    let (bits, element) = (8 * bytes, whole.element_bits());
    if bits < WORD {
        return Ty::scalar(bits);
    }
    let in_lanes = (bits.is_multiple_of(element) && (8 * offset).is_multiple_of(element))
        .then(|| whole.with_lanes(bits / element));
    in_lanes.filter(|&ty| cx.holds(ty) && is_moved_whole(ty)).unwrap_or(Ty::vector(bits / WORD, Ty::S32))
}

/// The whole access lies within one object, which lets an instruction take the offset.
fn address_of_piece(cx: &mut Cx<'_>, pointer: Reg, offset: u32) -> Reg {
    let address = cx.offset_pointer(pointer, offset.into());
    if let Some(sum) = cx.func.def_with(address, G_PTR_ADD).filter(|_| address != pointer) {
        cx.func.set_flags(sum, InstFlags::NUW | InstFlags::INBOUNDS);
    }
    address
}

fn load_piece(cx: &mut Cx<'_>, narrow_opcode: Opcode, pointer: Reg, offset: u32, memory: MemOperand) -> Reg {
    let address = address_of_piece(cx, pointer, offset);
    if memory.ty.bits() >= WORD {
        return cx.load(G_LOAD, memory.ty, address, memory);
    }
    let word = cx.load(narrow_opcode, Ty::S32, address, memory);
    cx.trunc(memory.ty, word)
}

fn store_piece(cx: &mut Cx<'_>, stored: Reg, pointer: Reg, offset: u32, memory: MemOperand) {
    let stored = if memory.ty.bits() < WORD { cx.resize(G_ANYEXT, Ty::S32, stored) } else { stored };
    let address = address_of_piece(cx, pointer, offset);
    cx.store(stored, address, memory);
}

/// The subject's memory operand, and the type of the value in memory, given that of the register.
fn access(cx: &Cx<'_>, register: Ty) -> Result<(MemOperand, Ty)> {
    let memory = cx.memory()?;
    let (bits, lanes) = (memory.ty.bits(), register.lanes());
    if bits == register.bits() || memory.ty.is_none() {
        Ok((MemOperand { ty: if memory.ty.is_none() { register } else { memory.ty }, ..memory }, register))
    } else if bits < register.bits() && bits.is_multiple_of(lanes) && register.address_space().is_none() {
        Ok((memory, Ty::vector(lanes, Ty::scalar(bits / lanes))))
    } else if memory.ty.bytes() == register.bytes() {
        Ok((memory, register))
    } else {
        Err(cx.invalid("the size in memory does not fit the register"))
    }
}

fn part(memory: &MemOperand, offset: u32, ty: Ty) -> MemOperand {
    if offset == 0 && ty == memory.ty { *memory } else { memory.part(offset.into(), ty) }
}

const TORN_ATOMIC: &str = "no one instruction makes an atomic access of this size and alignment";

/// For `G_LOAD` and the extending loads.
pub fn load(cx: &mut Cx<'_>, machine: &impl Accesses) -> Lowered {
    let ([pointer], ty) = (cx.args(), cx.result_ty());
    let (memory, loaded_ty) = access(cx, ty)?;
    let pieces = pieces(machine, &[memory], loaded_ty.bytes(), memory.is_simple());
    if memory.is_atomic() && pieces.len() > 1 {
        return Err(cx.unsupported(TORN_ATOMIC));
    }
    let narrow_opcode = if pieces.len() > 1 { G_ZEXTLOAD } else { G_LOAD };
    let load = |&(offset, bytes): &(u32, u32)| {
        let piece = part(&memory, offset, piece_ty(cx, loaded_ty, offset, bytes));
        load_piece(cx, narrow_opcode, pointer, offset, piece)
    };
    let parts: Parts = pieces.iter().map(load).collect();
    let loaded = cx.join(loaded_ty, &parts);
    let extension = match cx.opcode {
        G_ZEXTLOAD => G_ZEXT,
        G_SEXTLOAD => G_SEXT,
        _ => G_ANYEXT,
    };
    value(cx.cast(extension, ty, loaded))
}

pub fn store(cx: &mut Cx<'_>, machine: &impl Accesses) -> Lowered {
    let [source, pointer] = cx.args();
    let (memory, stored_ty) = access(cx, cx.ty(source))?;
    let mut stored = cx.trunc(stored_ty, source);
    if !stored_ty.bits().is_multiple_of(8) {
        let bits = cx.recast(stored_ty.as_scalar(), stored);
        stored = cx.zext(Ty::scalar(8 * stored_ty.bytes()), bits);
    }
    let pieces = pieces(machine, &[memory], stored_ty.bytes(), false);
    if memory.is_atomic() && pieces.len() > 1 {
        return Err(cx.unsupported(TORN_ATOMIC));
    }
    for (offset, bytes) in pieces {
        let ty = piece_ty(cx, cx.ty(stored), offset, bytes);
        let piece = cx.field(stored, 8 * offset, ty);
        store_piece(cx, piece, pointer, offset, part(&memory, offset, ty));
    }
    Ok(Outcome::Gone)
}

/// A copy or a fill, apart from its length.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub target: (Reg, MemOperand),
    pub source: Source,
    /// Whether the source and the target may overlap.
    pub overlaps: bool,
}

#[derive(Clone, Copy)]
pub enum Source {
    Memory(Reg, MemOperand),
    /// A word with the same value in each byte.
    Pattern(Reg),
}

impl Transfer {
    /// Takes apart `G_MEMCPY`, `G_MEMCPY_INLINE`, `G_MEMMOVE`, `G_MEMSET` or `G_BZERO`. The register is the length.
    pub fn of_subject(cx: &mut Cx<'_>) -> Result<(Transfer, Reg)> {
        let [target, second] = cx.args();
        let length = if cx.opcode == G_BZERO { second } else { cx.args::<3>()[2] };
        let place = |cx: &Cx<'_>, pointer: Reg, kind: MemFlags| {
            let stated = cx.func.memory_operands(cx.subject).iter().find(|memory| memory.flags.contains(kind));
            stated.map(|&memory| (pointer, memory)).ok_or_else(|| cx.invalid("a memory operand is missing"))
        };
        let source = match cx.opcode {
            G_BZERO => Source::Pattern(cx.word(0)),
            G_MEMSET => {
                let byte = cx.resize(G_ZEXT, Ty::S8, second);
                Source::Pattern(match cx.unsigned_constant(byte) {
                    Some(byte) => cx.word(u32::from_ne_bytes([byte as u8; 4])),
                    None => repeat_in_word(cx, byte),
                })
            }
            _ => place(cx, second, MemFlags::LOAD).map(|(pointer, memory)| Source::Memory(pointer, memory))?,
        };
        Ok((Transfer { target: place(cx, target, MemFlags::STORE)?, source, overlaps: cx.opcode == G_MEMMOVE }, length))
    }

    /// The transfer that starts `offset` bytes further on, which is a multiple of `step`.
    pub fn moved_by(self, cx: &mut Cx<'_>, offset: Reg, step: u32) -> Transfer {
        let mut moved = |pointer: Reg, memory: MemOperand| {
            let (ty, base_align) = (cx.ty(pointer).as_scalar(), memory.align().at_offset(step.into()));
            let offset = cx.resize(G_ZEXT, ty, offset);
            (cx.ptr_add(pointer, offset), MemOperand { base: MemBase::Unknown, offset: 0, base_align, ..memory })
        };
        let (target, mut source) = (moved(self.target.0, self.target.1), self.source);
        if let Source::Memory(pointer, memory) = &mut source {
            (*pointer, *memory) = moved(*pointer, *memory);
        }
        Transfer { target, source, ..self }
    }

    /// Moves the first `length` bytes, in straight code.
    pub fn unroll(self, cx: &mut Cx<'_>, machine: &impl Accesses, length: u32) {
        /// Loads in a row hide each other's latency, and each holds registers until its store.
        const LOADS_IN_A_ROW: usize = 8;
        let (target, written) = self.target;
        let read = if let Source::Memory(_, read) = self.source { read } else { written };
        let pieces = pieces(machine, &[written, read], length, false);
        for batch in pieces.chunks(if self.overlaps { pieces.len().max(1) } else { LOADS_IN_A_ROW }) {
            let fetch = |&(offset, bytes): &(u32, u32)| {
                let ty = piece_ty(cx, Ty::S32, 0, bytes);
                match self.source {
                    Source::Memory(pointer, _) => load_piece(cx, G_LOAD, pointer, offset, read.part(offset.into(), ty)),
                    Source::Pattern(word) => cx.splat(ty, word),
                }
            };
            let fetched: Parts = batch.iter().map(fetch).collect();
            for (&(offset, bytes), piece) in batch.iter().zip(fetched) {
                let ty = piece_ty(cx, Ty::S32, 0, bytes);
                store_piece(cx, piece, target, offset, written.part(offset.into(), ty));
            }
        }
    }
}

pub const WITH_SUCCESS: Lowering = lowering("exchange-success", "compares the old value with the expected one", |cx| {
    let ([pointer, expected, new], ty) = (cx.args(), cx.result_ty());
    let old = cx.like_subject(G_ATOMIC_CMPXCHG, &[ty], &operands![pointer, expected, new])[0];
    values(&[old, cx.icmp(IntPredicate::Eq, old, expected)])
});
