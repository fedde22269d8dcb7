//! Buffer intrinsics. Each becomes a target opcode whose data is whole words, and whose offset is a register and an
//! immediate.

use gmir_amdgpu::intrinsic::{AtomicOp, Buffer, BufferOp};
use smallvec::SmallVec;

use super::prelude::*;

pub(super) const RULES: Chapter = Chapter {
    intrinsics: &[
        (&[intrinsic::S_BUFFER_LOAD], &[otherwise(Custom(&SCALAR_LOAD))]),
        (
            &[
                intrinsic::RAW_ATOMIC_BUFFER_LOAD,
                intrinsic::RAW_PTR_ATOMIC_BUFFER_LOAD,
                intrinsic::STRUCT_ATOMIC_BUFFER_LOAD,
                intrinsic::STRUCT_PTR_ATOMIC_BUFFER_LOAD,
            ],
            &[otherwise(Custom(&LOAD))],
        ),
    ],
    intrinsic_ranges: &[
        ([intrinsic::RAW_BUFFER_LOAD, intrinsic::STRUCT_PTR_TBUFFER_LOAD], &[otherwise(Custom(&LOAD))]),
        ([intrinsic::RAW_BUFFER_STORE, intrinsic::STRUCT_PTR_TBUFFER_STORE], &[otherwise(Custom(&STORE))]),
        (
            [intrinsic::RAW_BUFFER_ATOMIC_SWAP, intrinsic::STRUCT_PTR_BUFFER_ATOMIC_SUB_CLAMP_U32],
            &[rule(&[Held(0)], Custom(&ATOMIC))],
        ),
    ],
    ..Chapter::EMPTY
};

const LOAD: GpuLowering = custom("buffer-load", "loads whole words from a buffer, and takes the value out", load);
const STORE: GpuLowering = custom("buffer-store", "stores a value to a buffer from whole words", store);
const ATOMIC: GpuLowering = custom("buffer-atomic", "gives an atomic on a buffer its opcode and offsets", atomic);
const SCALAR_LOAD: GpuLowering =
    custom("scalar-buffer-load", "loads a power of two of words from a constant buffer", scalar_load);

pub(super) const fn words_ty(count: u32) -> Ty {
    Ty::vector(count, S32)
}

/// How the elements of a formatted access lie in registers.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    pub count: u32,
    /// They have 16 bits.
    pub is_d16: bool,
    /// Two of them share a word.
    pub is_packed: bool,
}

impl Elements {
    pub fn new(gpu: &Subtarget, ty: Ty, count: u32) -> Elements {
        let is_d16 = ty.element_bits() == 16;
        Elements { count, is_d16, is_packed: is_d16 && !gpu.has(Feature::UnpackedD16) }
    }

    pub fn words(self) -> u32 {
        if self.is_packed { self.count.div_ceil(2) } else { self.count }
    }

    /// The registers' type. That of a packed vector keeps its lanes, by which the selector tells it from one element.
    pub fn ty(self) -> Ty {
        if self.is_packed && self.count > 1 { Ty::vector(2 * self.words(), S16) } else { words_ty(self.words()) }
    }

    /// Lays out the first lanes of `data`.
    pub fn spread(self, cx: &mut Cx<'_>, data: Reg) -> Reg {
        if self.is_packed || !self.is_d16 {
            return fit(cx, self.ty(), data);
        }
        let words: Parts = cx.lanes(data).into_iter().map(|lane| cx.anyext(S32, lane)).collect();
        let all = cx.join(words_ty(words.len() as u32), &words);
        fit(cx, self.ty(), all)
    }

    /// A value of type `ty` from the first words of `loaded`. Lanes that were not loaded are undefined.
    pub fn gather(self, cx: &mut Cx<'_>, ty: Ty, loaded: Reg) -> Reg {
        if self.is_packed || !self.is_d16 {
            let data = cx.field(loaded, 0, self.ty());
            return fit(cx, ty, data);
        }
        let lanes: Parts = (0..self.count).map(|index| cx.field(loaded, index * WORD, S16)).collect();
        let all = cx.join(Ty::vector(self.count, S16), &lanes);
        fit(cx, ty, all)
    }
}

/// The bits of `source` as type `ty`: cut short, or with undefined ones above them.
fn fit(cx: &mut Cx<'_>, ty: Ty, source: Reg) -> Reg {
    if ty.bits() <= cx.width(source) { cx.field(source, 0, ty) } else { cx.pad(ty, source) }
}

/// The operands of a buffer intrinsic.
struct Access {
    kind: Buffer,
    data: SmallVec<[Reg; 2]>,
    resource: Reg,
    index: Reg,
    /// The offset of each lane, without its constant part.
    lane_offset: Option<Reg>,
    constant_offset: u32,
    wave_offset: Reg,
    /// The most that an instruction holds of the constant part.
    most_offset: u32,
    /// Any format, and the cache policy.
    controls: SmallVec<[Operand; 2]>,
}

impl Access {
    fn read(cx: &mut Cx<'_>, gpu: &Subtarget) -> Result<Access> {
        let kind =
            cx.func.intrinsic(cx.subject).and_then(Buffer::of).ok_or_else(|| cx.invalid("no buffer intrinsic"))?;
        let (num_data, num_results) = match kind.op {
            BufferOp::Store => (1, 0..=0),
            BufferOp::Atomic(op) => (1 + usize::from(op == AtomicOp::CmpSwap), 1..=1),
            _ => (0, 1..=2),
        };
        let regs: Parts = cx.func.used_regs(cx.subject).collect();
        let controls: SmallVec<[Operand; 2]> = cx.func.inputs(cx.subject)[1 + regs.len()..].into();
        let (data, address) = regs.split_at(num_data.min(regs.len()));
        let is_well_formed = address.len() == 3 + usize::from(kind.indexed)
            && cx.width(address[0]) == 128
            && address[1..].iter().all(|&reg| cx.ty(reg) == S32)
            && controls.len() == 1 + usize::from(kind.typed)
            && controls.iter().all(|control| control.imm().is_some())
            && num_results.contains(&cx.func.num_results(cx.subject));
        let (true, &[resource, .., offset, wave_offset]) = (is_well_formed, address) else {
            return Err(cx.invalid("these are not the operands of this buffer intrinsic"));
        };
        let (lane_offset, constant_offset) = split_offset(cx, offset);
        let index = if kind.indexed { address[1] } else { cx.word(0) };
        let resource = cx.recast(Ty::V4S32, resource);
        let most_offset = gpu.buffer_offsets().end as u32 - 1;
        Ok(Access {
            kind,
            data: data.into(),
            resource,
            index,
            lane_offset,
            constant_offset,
            wave_offset,
            most_offset,
            controls,
        })
    }

    /// Makes the access, `bytes` past its address.
    fn emit(&self, cx: &mut Cx<'_>, opcode: Opcode, results: &[Ty], data: &[Reg], bytes: u32) -> Parts {
        let constant = self.constant_offset.wrapping_add(bytes);
        // The register must not be negative, even where the immediate would make up for it.
        let immediate = if (constant as i32) < 0 { 0 } else { constant & self.most_offset };
        let rest = cx.word(constant - immediate);
        let lane_offset = self.lane_offset.map_or(rest, |base| cx.add(base, rest));
        let mut inputs: SmallVec<[Operand; 10]> = data.iter().map(|&reg| reg.into()).collect();
        inputs.extend(operands![self.resource, self.index, lane_offset, self.wave_offset, i64::from(immediate)]);
        inputs.extend_from_slice(&self.controls);
        inputs.push(Operand::Imm(-i64::from(self.kind.indexed)));
        cx.like_subject(opcode, results, &inputs)
    }

    /// Makes an access to one piece of an unformatted value.
    fn emit_piece(&self, cx: &mut Cx<'_>, opcode: Opcode, results: &[Ty], data: &[Reg], piece: Piece) -> Result<Parts> {
        let (memory, regs) = (cx.memory()?, self.emit(cx, opcode, results, data, piece.offset / 8));
        if memory.ty.bits() != piece.ty.bits() {
            let access = Inst::new(cx.func.num_inst_ids() - 1);
            // The operand names the resource and not the address, so an offset would set the piece apart from every
            // other access to the buffer.
            let base_align = memory.base_align.at_offset((piece.offset / 8).into());
            cx.func.set_memory(access, &[MemOperand { base_align, ..memory.part(0, piece.ty) }]);
        }
        Ok(regs)
    }

    fn elements(&self, cx: &Cx<'_>, gpu: &Subtarget, ty: Ty) -> Result<Elements> {
        if ty.lanes() > 4 || !matches!(ty.element_bits(), 16 | 32) {
            return Err(cx.unsupported("formatted data has up to four elements, of 16 or 32 bits"));
        }
        Ok(Elements::new(gpu, ty, ty.lanes()))
    }
}

fn split_offset(cx: &Cx<'_>, offset: Reg) -> (Option<Reg>, u32) {
    if let Some(constant) = cx.signed_constant(offset) {
        return (None, constant as u32);
    }
    let sum = cx.func.def_with(offset, G_ADD);
    let parts = sum.and_then(|add| Some((Some(cx.input_of(add, 0)), cx.signed_constant(cx.input_of(add, 1))? as u32)));
    parts.unwrap_or((Some(offset), 0))
}

/// What one unformatted instruction moves: a byte, a half, or up to four words. The offset is in bits.
#[derive(Clone, Copy)]
struct Piece {
    offset: u32,
    ty: Ty,
}

fn pieces(cx: &Cx<'_>, ty: Ty) -> Result<SmallVec<[Piece; 2]>> {
    if !ty.bits().is_multiple_of(8) {
        return Err(cx.unsupported("a buffer holds whole bytes"));
    }
    let piece_at = |offset: u32| {
        let ty = match ty.bits() - offset {
            0 => return None,
            8 => Ty::S8,
            16 | 24 => S16,
            left => words_ty((left / WORD).min(4)),
        };
        Some(Piece { offset, ty })
    };
    Ok(std::iter::successors(piece_at(0), |piece| piece_at(piece.offset + piece.ty.bits())).collect())
}

/// A second result is the status of the access, which comes in one more word.
fn load(cx: &mut Cx<'_>, gpu: &Subtarget) -> Lowered {
    let (access, ty) = (Access::read(cx, gpu)?, cx.result_ty());
    let has_status = cx.func.num_results(cx.subject) == 2;
    let with_status = |data: Ty| if has_status { words_ty(data.bits().div_ceil(WORD) + 1) } else { data };
    let (result, last) = if access.kind.formatted {
        let elements = access.elements(cx, gpu, ty)?;
        let opcode = match (access.kind.typed, elements.is_d16, has_status) {
            (false, false, false) => G_AMDGPU_BUFFER_LOAD_FORMAT,
            (false, false, true) => G_AMDGPU_BUFFER_LOAD_FORMAT_TFE,
            (false, true, false) => G_AMDGPU_BUFFER_LOAD_FORMAT_D16,
            (true, false, false) => G_AMDGPU_TBUFFER_LOAD_FORMAT,
            (true, true, false) => G_AMDGPU_TBUFFER_LOAD_FORMAT_D16,
            _ => return Err(cx.unsupported("a typed or 16-bit formatted load has no status")),
        };
        let loaded = access.emit(cx, opcode, &[with_status(elements.ty())], &[], 0)[0];
        (elements.gather(cx, ty, loaded), loaded)
    } else {
        let (pieces, mut parts, mut loaded) = (pieces(cx, ty)?, Parts::new(), access.index);
        if has_status && pieces.len() > 1 {
            return Err(cx.unsupported("a load with a status must be one instruction"));
        }
        for piece in pieces {
            let opcodes = match piece.ty.bits() {
                8 => [G_AMDGPU_BUFFER_LOAD_UBYTE, G_AMDGPU_BUFFER_LOAD_UBYTE_TFE],
                16 => [G_AMDGPU_BUFFER_LOAD_USHORT, G_AMDGPU_BUFFER_LOAD_USHORT_TFE],
                _ => [G_AMDGPU_BUFFER_LOAD, G_AMDGPU_BUFFER_LOAD_TFE],
            };
            let words = with_status(words_ty(piece.ty.bits().div_ceil(WORD)));
            loaded = access.emit_piece(cx, opcodes[usize::from(has_status)], &[words], &[], piece)?[0];
            parts.push(cx.field(loaded, 0, piece.ty));
        }
        (cx.join(ty, &parts), loaded)
    };
    if has_status { values(&[result, last_word(cx, last)]) } else { value(result) }
}

fn last_word(cx: &mut Cx<'_>, loaded: Reg) -> Reg {
    cx.field(loaded, cx.width(loaded) - WORD, S32)
}

fn store(cx: &mut Cx<'_>, gpu: &Subtarget) -> Lowered {
    let access = Access::read(cx, gpu)?;
    let (data, ty) = (access.data[0], cx.ty(access.data[0]));
    if access.kind.formatted {
        let elements = access.elements(cx, gpu, ty)?;
        let opcode = match (access.kind.typed, elements.is_d16) {
            (false, false) => G_AMDGPU_BUFFER_STORE_FORMAT,
            (false, true) => G_AMDGPU_BUFFER_STORE_FORMAT_D16,
            (true, false) => G_AMDGPU_TBUFFER_STORE_FORMAT,
            (true, true) => G_AMDGPU_TBUFFER_STORE_FORMAT_D16,
        };
        let words = elements.spread(cx, data);
        access.emit(cx, opcode, &[], &[words], 0);
        return Ok(Outcome::Gone);
    }
    for piece in pieces(cx, ty)? {
        let opcode = match piece.ty.bits() {
            8 => G_AMDGPU_BUFFER_STORE_BYTE,
            16 => G_AMDGPU_BUFFER_STORE_SHORT,
            _ => G_AMDGPU_BUFFER_STORE,
        };
        let part = cx.field(data, piece.offset, piece.ty);
        let words = fit(cx, words_ty(piece.ty.bits().div_ceil(WORD)), part);
        access.emit_piece(cx, opcode, &[], &[words], piece)?;
    }
    Ok(Outcome::Gone)
}

fn atomic(cx: &mut Cx<'_>, gpu: &Subtarget) -> Lowered {
    let (access, ty) = (Access::read(cx, gpu)?, cx.result_ty());
    let opcode = match access.kind.op {
        BufferOp::Atomic(AtomicOp::Swap) => G_AMDGPU_BUFFER_ATOMIC_SWAP,
        BufferOp::Atomic(AtomicOp::CmpSwap) => G_AMDGPU_BUFFER_ATOMIC_CMPSWAP,
        BufferOp::Atomic(AtomicOp::Add) => G_AMDGPU_BUFFER_ATOMIC_ADD,
        BufferOp::Atomic(AtomicOp::Sub) => G_AMDGPU_BUFFER_ATOMIC_SUB,
        BufferOp::Atomic(AtomicOp::SMin) => G_AMDGPU_BUFFER_ATOMIC_SMIN,
        BufferOp::Atomic(AtomicOp::UMin) => G_AMDGPU_BUFFER_ATOMIC_UMIN,
        BufferOp::Atomic(AtomicOp::SMax) => G_AMDGPU_BUFFER_ATOMIC_SMAX,
        BufferOp::Atomic(AtomicOp::UMax) => G_AMDGPU_BUFFER_ATOMIC_UMAX,
        BufferOp::Atomic(AtomicOp::And) => G_AMDGPU_BUFFER_ATOMIC_AND,
        BufferOp::Atomic(AtomicOp::Or) => G_AMDGPU_BUFFER_ATOMIC_OR,
        BufferOp::Atomic(AtomicOp::Xor) => G_AMDGPU_BUFFER_ATOMIC_XOR,
        BufferOp::Atomic(AtomicOp::Inc) => G_AMDGPU_BUFFER_ATOMIC_INC,
        BufferOp::Atomic(AtomicOp::Dec) => G_AMDGPU_BUFFER_ATOMIC_DEC,
        BufferOp::Atomic(AtomicOp::FAdd) => G_AMDGPU_BUFFER_ATOMIC_FADD,
        BufferOp::Atomic(AtomicOp::BrainAdd) => G_AMDGPU_BUFFER_ATOMIC_FADD_BF16,
        BufferOp::Atomic(AtomicOp::FMin) => G_AMDGPU_BUFFER_ATOMIC_FMIN,
        BufferOp::Atomic(AtomicOp::FMax) => G_AMDGPU_BUFFER_ATOMIC_FMAX,
        BufferOp::Atomic(AtomicOp::SubClamp) => G_AMDGPU_BUFFER_ATOMIC_SUB_CLAMP_U32,
        BufferOp::Atomic(AtomicOp::CondSub) => G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32,
        _ => return Err(cx.unsupported("no opcode for this atomic")),
    };
    if !matches!(ty.bits(), 32 | 64) || access.data.iter().any(|&data| cx.ty(data) != ty) {
        return Err(cx.invalid("an atomic on a buffer takes and gives one type, of 32 or 64 bits"));
    }
    value(access.emit(cx, opcode, &[ty], &access.data, 0)[0])
}

/// The intrinsic counts as reading no memory, so it comes without a memory operand.
fn scalar_load(cx: &mut Cx<'_>, gpu: &Subtarget) -> Lowered {
    let (&[result], &[_, Operand::Reg(resource, _), Operand::Reg(offset, _), cache_policy @ Operand::Imm(_)]) =
        (cx.func.results(cx.subject), cx.func.inputs(cx.subject))
    else {
        return Err(cx.invalid("these are not the operands of this buffer intrinsic"));
    };
    let ty = result.reg().map_or(Ty::NONE, |reg| cx.ty(reg));
    let (opcode, words) = match ty.bits() {
        8 if gpu.has(Feature::Gfx12) => (G_AMDGPU_S_BUFFER_LOAD_UBYTE, S32),
        16 if gpu.has(Feature::Gfx12) => (G_AMDGPU_S_BUFFER_LOAD_USHORT, S32),
        96 if gpu.has(Feature::Gfx12) => (G_AMDGPU_S_BUFFER_LOAD, words_ty(3)),
        bits @ WORD..=512 if bits.is_multiple_of(WORD) => {
            (G_AMDGPU_S_BUFFER_LOAD, words_ty((bits / WORD).next_power_of_two()))
        }
        _ => {
            return Err(
                cx.unsupported("a scalar buffer load reads one to sixteen words, or since gfx12 a byte or a half")
            );
        }
    };
    let flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
    let loaded = cx.new_reg(words);
    let load = cx.inst(opcode, &[loaded], &operands![resource, offset, cache_policy]);
    cx.func.set_memory(
        load,
        &[MemOperand::new(flags, ty.as_scalar(), 0, Align::of(ty.bytes().next_power_of_two().into()))],
    );
    value(cx.field(loaded, 0, ty))
}
