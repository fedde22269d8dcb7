//! Loads, stores, block copies and atomics.

use space::{CONSTANT_32BIT, FLAT, LOCAL, PRIVATE, REGION};

use super::address;
use super::control::while_any_lane;
use super::prelude::*;
use crate::Machine;
use crate::lower::memory::{self, Accesses, MAX_UNROLLED_BYTES, Source, Transfer};

const BUFFER_SPACES: &[u32] = &[space::BUFFER_FAT_POINTER, space::BUFFER_RESOURCE, space::BUFFER_STRIDED_POINTER];
const NO_BUFFERS: Rule = rule(&[Space(1, BUFFER_SPACES)], Refuse("buffers are reached through intrinsics"));

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (
            &[G_LOAD, G_ZEXTLOAD, G_SEXTLOAD],
            &[
                rule(&[Space(1, &[CONSTANT_32BIT])], Custom(&FULL_ADDRESS)),
                NO_BUFFERS,
                rule(&[Test("a size and an alignment that one instruction takes", is_one_instruction)], Legal),
                otherwise(Custom(&LOAD)),
            ],
        ),
        (
            &[G_STORE],
            &[
                NO_BUFFERS,
                rule(&[Test("a size and an alignment that one instruction takes", is_one_instruction)], Legal),
                otherwise(Custom(&STORE)),
            ],
        ),
        (
            &[G_MEMCPY, G_MEMCPY_INLINE, G_MEMMOVE, G_MEMSET, G_BZERO],
            &[
                rule(&[Test("a short constant length", is_short)], Custom(&UNROLLED_TRANSFER)),
                otherwise(Custom(&TRANSFER_IN_LOOPS)),
            ],
        ),
        (&[G_ATOMIC_CMPXCHG_WITH_SUCCESS], &[otherwise(Lower(&memory::WITH_SUCCESS))]),
        (
            &[G_ATOMIC_CMPXCHG],
            &[
                NO_BUFFERS,
                NO_SCRATCH_ATOMICS,
                rule(&[Pointer(0)], Bitcast(0)),
                rule(&[Is(0, &[S32, S64]), Space(1, &[LOCAL, REGION])], Legal),
                rule(&[Is(0, &[S32, S64])], Custom(&COMPARE_AND_SWAP)),
            ],
        ),
        (
            &[
                G_ATOMICRMW_XCHG,
                G_ATOMICRMW_ADD,
                G_ATOMICRMW_SUB,
                G_ATOMICRMW_AND,
                G_ATOMICRMW_OR,
                G_ATOMICRMW_XOR,
                G_ATOMICRMW_MAX,
                G_ATOMICRMW_MIN,
                G_ATOMICRMW_UMAX,
                G_ATOMICRMW_UMIN,
                G_ATOMICRMW_UINC_WRAP,
                G_ATOMICRMW_UDEC_WRAP,
                G_ATOMICRMW_USUB_COND,
                G_ATOMICRMW_USUB_SAT,
                G_ATOMICRMW_FMIN,
                G_ATOMICRMW_FMAX,
            ],
            &[NO_BUFFERS, NO_SCRATCH_ATOMICS, rule(&[Is(0, &[S32, S64])], Legal), rule(&[Pointer(0)], Bitcast(0))],
        ),
        (&[G_ATOMICRMW_FADD], &[NO_BUFFERS, NO_SCRATCH_ATOMICS, rule(&[Is(0, &[S32, S64, V2S16])], Legal)]),
        (&[G_PREFETCH], &[otherwise(Custom(&NO_PREFETCH))]),
    ],
    intrinsic_ranges: &[(
        [intrinsic::GLOBAL_ATOMIC_FMIN_NUM, intrinsic::FLAT_ATOMIC_FMAX_NUM],
        &[rule(&[Pointer(1), Is(0, &[S32, S64])], Custom(&ATOMIC_EXTREME))],
    )],
    ..Chapter::EMPTY
};

const NO_SCRATCH_ATOMICS: Rule = rule(&[Space(1, &[PRIVATE])], Refuse("private memory has no atomic operations"));

impl Accesses for Subtarget {
    const SIZES: &'static [u32] = &[64, 32, 16, 12, 8, 4, 2, 1];

    #[inline]
    fn can_access(&self, memory: &MemOperand, bytes: u32) -> bool {
        use Feature::*;
        let natural = bytes.next_power_of_two();
        // The most bytes, the alignment that they need, and the feature that lifts that need.
        let (most, needed, unaligned) = match memory.address_space {
            // Two halves can be moved as a pair, with one instruction.
            LOCAL | REGION => {
                let in_halves = matches!(bytes, 8 | 16) && !memory.is_atomic();
                (if self.has(Ds128) { 16 } else { 8 }, if in_halves { bytes / 2 } else { natural }, UnalignedDsAccess)
            }
            PRIVATE => (if self.has(FlatScratch) { 16 } else { 4 }, natural.min(4), UnalignedScratchAccess),
            // It may be private memory, whose words lie apart before gfx9.
            FLAT => (if self.has(Gfx9) || memory.is_atomic() { 16 } else { 4 }, natural.min(4), UnalignedScratchAccess),
            // The widest loads are the scalar unit's. RegBankLegalize splits those that turn out divergent.
            _ => (if memory.flags.contains(MemFlags::STORE) { 16 } else { 64 }, natural.min(4), UnalignedBufferAccess),
        };
        let align = memory.align().bytes();
        // A flat pointer may point into LDS.
        let is_faulty = self.has(LdsMisalignedBug)
            && !self.has(CuMode)
            && matches!(memory.address_space, LOCAL | REGION | FLAT)
            && bytes > 4
            && align < natural.into();
        bytes <= most
            && (bytes != 12 || self.has(Gfx7))
            && !is_faulty
            && (align >= needed.into() || self.has(unaligned) && self.has(UnalignedAccessMode))
    }
}

fn is_one_instruction(gpu: &Subtarget, func: &Function, inst: Inst) -> bool {
    let (ty, Some(&memory)) = (func.type_at_index(inst, 0), func.memory(inst)) else { return false };
    let (bytes, address_space) = (memory.ty.bytes(), func.type_at_index(inst, 1).address_space().unwrap_or(FLAT));
    let fits_register = if memory.ty.bits() < WORD {
        ty == S32 && (memory.ty == Ty::S8 || memory.ty == S16)
    } else {
        memory.ty.bits() == ty.bits()
            && Subtarget::holds(ty)
            && memory::is_moved_whole(ty)
            && Subtarget::SIZES.contains(&bytes)
    };
    fits_register && gpu.can_access(&MemOperand { address_space, ..memory }, bytes)
}

const LOAD: GpuLowering = custom("load-in-pieces", "loads what size and alignment allow, and joins it", memory::load);
const STORE: GpuLowering = custom("store-in-pieces", "stores what size and alignment allow", memory::store);

const FULL_ADDRESS: GpuLowering = custom("load-by-full-address", "completes a 32-bit constant address", |cx, gpu| {
    let ([pointer], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let full = address::complete_constant(cx, gpu, space::P4, pointer);
    value(cx.like_subject(opcode, &[ty], &operands![full])[0])
});

fn is_short(_: &Subtarget, func: &Function, inst: Inst) -> bool {
    let length = func.used_regs(inst).next_back().and_then(|length| func.unsigned_constant(length));
    length.is_some_and(|length| length <= MAX_UNROLLED_BYTES)
}

const UNROLLED_TRANSFER: GpuLowering =
    custom("transfer-unrolled", "copies or fills with loads and stores", |cx, gpu| {
        let (transfer, length) = Transfer::of_subject(cx)?;
        transfer.unroll(cx, gpu, cx.unsigned_constant(length).unwrap_or_default() as u32);
        Ok(Outcome::Gone)
    });

const TRANSFER_IN_LOOPS: GpuLowering =
    custom("transfer-in-loops", "moves 16 bytes at a time, then single ones", |cx, gpu| {
        const STEP: u32 = 16;
        let (transfer, length) = Transfer::of_subject(cx)?;
        let downwards = match transfer.source {
            Source::Memory(source, _) if transfer.overlaps => address::is_below(cx, gpu, source, transfer.target.0)?,
            _ => cx.constant(S1, 0),
        };
        let mut start = cx.constant_like(length, 0);
        for step in [STEP, 1] {
            let end = cx.binary_imm(G_AND, length, -i64::from(step));
            while_any_lane(cx, gpu, start, end, step, |cx, done| {
                // A move to higher addresses starts at the far end, where offsets need not be aligned.
                let left = cx.sub(length, done);
                let from_end = cx.binary_imm(G_SUB, left, step.into());
                let offset = cx.select(downwards, from_end, done);
                transfer.moved_by(cx, offset, if transfer.overlaps { 1 } else { step }).unroll(cx, gpu, step);
            });
            start = end;
        }
        Ok(Outcome::Gone)
    });

const COMPARE_AND_SWAP: GpuLowering = custom("compare-and-swap", "pairs the new and the expected value", |cx, _| {
    let ([pointer, expected, new], ty) = (cx.args(), cx.result_ty());
    let both = cx.merge(ty.with_lanes(2), &[new, expected]);
    value(cx.like_subject(G_AMDGPU_ATOMIC_CMPXCHG, &[ty], &operands![pointer, both])[0])
});

const ATOMIC_EXTREME: GpuLowering =
    custom("atomic-extreme", "takes the opcode of an atomic minimum or maximum", |cx, _| {
        let ([pointer, data], ty, memory) = (cx.args(), cx.result_ty(), cx.memory()?);
        if cx.ty(data) != ty {
            return Err(cx.invalid("an atomic takes and gives one type"));
        }
        let is_minimum = matches!(cx.callee()?, intrinsic::GLOBAL_ATOMIC_FMIN_NUM | intrinsic::FLAT_ATOMIC_FMIN_NUM);
        let result = cx.new_reg(ty);
        let atomic =
            cx.inst(if is_minimum { G_ATOMICRMW_FMIN } else { G_ATOMICRMW_FMAX }, &[result], &operands![pointer, data]);
        cx.func.set_memory(atomic, &[memory]);
        value(result)
    });

const NO_PREFETCH: GpuLowering =
    custom("drop-prefetch", "drops a hint that these GPUs cannot take", |_, _| Ok(Outcome::Gone));
