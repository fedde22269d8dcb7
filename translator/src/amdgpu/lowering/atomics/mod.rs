//! Atomic operations. One that no instruction does becomes a loop around a compare-and-exchange of whole words.

mod native;

use gmir::op::*;
use gmir::*;
use gmir_amdgpu::{intrinsic, space};
use gmir_llvm_ir::{Attachment, Modification, Node, Op};

use super::memory::checked;
use super::{Amdgpu, Cx};
use crate::function::{Lowering, Operation, Val, ordering};

bitflags::bitflags! {
    /// What the IR promises of the memory.
    #[derive(Clone, Copy)]
    pub struct Promises: u8 {
        const NOT_FINE_GRAINED = 1 << 0;
        const NOT_REMOTE = 1 << 1;
        const MAY_FLUSH = 1 << 2;
        const NOT_PRIVATE = 1 << 3;
    }
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub pointer: Val,
    pub memory: MemOperand,
    pub promises: Promises,
    pub is_bfloat: bool,
}

/// Where a narrow value lies in its word.
#[derive(Clone, Copy)]
struct Field {
    ty: Ty,
    shift: Reg,
}

impl Cx<'_, '_> {
    pub(super) fn atomic_instruction(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (Op::Modify(_, access) | Op::CompareExchange(access, _)) = it.op else { unreachable!("it is an atomic") };
        let (pointer, value) = (self.value(it.operands[0])?, self.reg(it.operands[1])?);
        let memory = MemOperand {
            ty: self.ty(value),
            ..self.access(MemFlags::LOAD | MemFlags::STORE, it.operands[0], access, it)?
        };
        let mut atomic =
            Atomic { pointer, memory, promises: self.promises(it), is_bfloat: self.unit.shapes.is_bfloat(it.ty) };
        match it.op {
            Op::Modify(modification, _) => self.modify(modification, atomic, value).map(Val::from),
            Op::CompareExchange(_, failure) => {
                atomic.memory.failure_ordering = ordering(failure);
                let new = self.reg(it.operands[2])?;
                let old = self.unless_private(
                    atomic,
                    |e, atomic| e.compare_exchange(atomic, value, new),
                    |e, old| {
                        let is_expected = e.icmp(IntPredicate::Eq, old, value);
                        e.select(is_expected, new, old)
                    },
                )?;
                let is_done = self.icmp(IntPredicate::Eq, old, value);
                Ok(self.value_in(&[old, is_done]))
            }
            _ => unreachable!("it is an atomic"),
        }
    }

    fn promises(&self, it: &Operation<'_>) -> Promises {
        let module = self.source;
        let number = |node| if let Node::Constant(value) = module.nodes[node] { module.bits(value) } else { None };
        let holds_private = |pair: &[_]| {
            number(pair[0]).zip(number(pair[1])).is_some_and(|(low, end)| (low..end).contains(&space::PRIVATE.into()))
        };
        let stated = it.attachments.iter().map(|&(kind, node)| match kind {
            Attachment::NoFineGrainedMemory => Promises::NOT_FINE_GRAINED,
            Attachment::NoRemoteMemory => Promises::NOT_REMOTE,
            Attachment::IgnoreDenormalMode => Promises::MAY_FLUSH,
            Attachment::NoAliasSpaces if module.items(node).chunks_exact(2).any(holds_private) => Promises::NOT_PRIVATE,
            _ => Promises::empty(),
        });
        // Before LLVM 20, a function said this of all its atomics on floats.
        let is_unsafe = module.types.float_kind(it.ty).is_some()
            && self.target.source.attribute("amdgpu-unsafe-fp-atomics") == Some("true");
        stated.chain(is_unsafe.then_some(Promises::all() - Promises::NOT_PRIVATE)).collect()
    }

    pub(super) fn modify(&mut self, modification: Modification, atomic: Atomic, value: Reg) -> Result<Reg> {
        if self.only_reads(modification, &atomic.memory, value) {
            return Amdgpu::load(self, atomic.pointer, MemOperand { flags: MemFlags::LOAD, ..atomic.memory });
        }
        let change = |e: &mut Self, old: Reg| e.modified(modification, atomic.is_bfloat, old, value);
        let shared = |e: &mut Self, atomic: Atomic| match native::instructions(modification)
            .filter(|_| native::is_native(&e.target.gpu, modification, &atomic))
        {
            Some((opcode, in_buffer)) => Ok(e.one_instruction(opcode, in_buffer, atomic, &[value])),
            None => e.exchange_in_loop(atomic, change),
        };
        self.unless_private(atomic, shared, change)
    }

    /// OpenCL 1 has no atomic load, so programs change nothing in its place. A release needs its write.
    fn only_reads(&self, modification: Modification, memory: &MemOperand, value: Reg) -> bool {
        use Modification::*;
        let changes_nothing =
            matches!((modification, self.func.constant(value)), (Add | Sub | Or | Xor, Some(0)) | (And, Some(-1)));
        changes_nothing
            && matches!(memory.ordering, AtomicOrdering::Monotonic | AtomicOrdering::Acquire)
            && !memory.flags.contains(MemFlags::VOLATILE)
    }

    /// Private memory has no atomics and needs none. Through a flat pointer it drops those of 64 bits.
    fn unless_private(
        &mut self,
        atomic @ Atomic { pointer, memory, promises, .. }: Atomic,
        shared: impl Fn(&mut Self, Atomic) -> Result<Reg>,
        change: impl Fn(&mut Self, Reg) -> Reg,
    ) -> Result<Reg> {
        let plain = |e: &mut Self, pointer: Val| {
            let access = |kind| {
                MemOperand::new(kind | memory.flags & MemFlags::VOLATILE, memory.ty, space::PRIVATE, memory.align())
            };
            let old = Amdgpu::load(e, pointer, access(MemFlags::LOAD))?;
            let new = change(e, old);
            Amdgpu::store(e, new, pointer, access(MemFlags::STORE)).map(|()| old)
        };
        match (checked(memory)?.address_space, pointer.reg()) {
            (space::PRIVATE, _) => plain(self, pointer),
            (space::FLAT, Some(flat)) if memory.ty.bits() == 64 && !promises.contains(Promises::NOT_PRIVATE) => {
                let is_private = self.intrinsic(intrinsic::IS_PRIVATE, Ty::S1, &operands![flat]);
                self.either(is_private, |e, is_private| match is_private {
                    true => {
                        let private = e.cast(G_ADDRSPACE_CAST, space::P5, flat);
                        plain(e, private.into())
                    }
                    false => shared(e, atomic),
                })
            }
            _ => shared(self, atomic),
        }
    }

    fn one_instruction(
        &mut self,
        opcode: Opcode,
        in_buffer: Intrinsic,
        Atomic { pointer, memory, .. }: Atomic,
        data: &[Reg],
    ) -> Reg {
        let old = self.new_reg(memory.ty);
        if let Some(pointer) = pointer.reg() {
            let inputs = Vec::from_iter([pointer].iter().chain(data).map(|&reg| Operand::from(reg)));
            let inst = self.inst(opcode, &[old], &inputs);
            self.func.set_memory(inst, &[memory]);
        } else {
            // A buffer takes the new value first.
            self.buffer_access(in_buffer, &[old], &Vec::from_iter(data.iter().rev().copied()), pointer, memory);
        }
        old
    }

    fn swap_if(&mut self, atomic: Atomic, expected: Reg, new: Reg) -> Reg {
        self.one_instruction(G_ATOMIC_CMPXCHG, intrinsic::RAW_PTR_BUFFER_ATOMIC_CMPSWAP, atomic, &[expected, new])
    }

    fn compare_exchange(&mut self, atomic: Atomic, expected: Reg, new: Reg) -> Result<Reg> {
        if atomic.memory.ty.bits() >= 32 {
            return Ok(self.swap_if(atomic, expected, new));
        }
        // The word is swapped for itself where the field differs, so that the value read is ordered all the same.
        self.exchange_in_loop(atomic, |e, old| {
            let is_expected = e.icmp(IntPredicate::Eq, old, expected);
            e.select(is_expected, new, old)
        })
    }

    fn exchange_in_loop(&mut self, atomic: Atomic, change: impl Fn(&mut Self, Reg) -> Reg) -> Result<Reg> {
        let (mut whole, field) = self.containing_word(atomic);
        whole.memory.failure_ordering = match whole.memory.ordering {
            _ if whole.memory.failure_ordering != AtomicOrdering::NotAtomic => whole.memory.failure_ordering,
            AtomicOrdering::Release => AtomicOrdering::Monotonic,
            AtomicOrdering::AcqRel => AtomicOrdering::Acquire,
            ordering => ordering,
        };
        // A stale guess only costs a round.
        let MemOperand { ty, address_space, base_align, .. } = whole.memory;
        let guess = Amdgpu::load(self, whole.pointer, MemOperand::new(MemFlags::LOAD, ty, address_space, base_align))?;
        let guess = self.emit(G_FREEZE, ty, &operands![guess]);
        let last = self.repeat(guess, |e, expected| {
            let old = e.field_of(expected, field);
            let new = change(e, old);
            let new = e.with_field(expected, field, new);
            let found = e.swap_if(whole, expected, new);
            Ok((found, e.icmp(IntPredicate::Eq, found, expected)))
        })?;
        Ok(self.field_of(last, field))
    }

    fn containing_word(&mut self, atomic @ Atomic { pointer, memory, .. }: Atomic) -> (Atomic, Field) {
        let (ty, mut parts) = (Ty::scalar(memory.ty.bits().max(32)), self.regs(pointer));
        let mut shift = self.integer(Ty::S32, 0);
        if let (Some(address), ..4) = (parts.last_mut(), memory.align().bytes()) {
            let own = self.ty(*address);
            let (number, mask) = (self.reinterpret(own.as_scalar(), *address), self.integer(own.as_scalar(), !3));
            let low = self.trunc(Ty::S32, number);
            let byte = self.binary_imm(G_AND, low, 3);
            (shift, *address) = (
                self.shift(G_SHL, byte, 3),
                self.binary(if own.is_pointer() { G_PTRMASK } else { G_AND }, *address, mask),
            );
        }
        let word = MemOperand { ty, base_align: memory.align().max(Align::of(4)), ..memory };
        (Atomic { pointer: self.value_in(&parts), memory: word, ..atomic }, Field { ty: memory.ty, shift })
    }

    fn field_of(&mut self, word: Reg, Field { ty, shift }: Field) -> Reg {
        let lowered = self.lshr(word, shift);
        let bits = self.trunc(ty.as_scalar(), lowered);
        self.reinterpret(ty, bits)
    }

    fn with_field(&mut self, word: Reg, Field { ty, shift }: Field, value: Reg) -> Reg {
        let bits = self.reinterpret(ty.as_scalar(), value);
        if ty.bits() >= 32 {
            return bits;
        }
        let [bits, ones] = [self.zext(Ty::S32, bits), self.integer(Ty::S32, bits::mask(ty.bits()) as i64)];
        let [bits, ones] = [bits, ones].map(|low| self.shl(low, shift));
        let others = self.not(ones);
        let kept = self.and(word, others);
        self.or(kept, bits)
    }

    fn modified(&mut self, modification: Modification, is_bfloat: bool, old: Reg, value: Reg) -> Reg {
        let opcode = match modification {
            Modification::Xchg => return value,
            Modification::Nand => {
                let both = self.and(old, value);
                return self.not(both);
            }
            Modification::UIncWrap => {
                let [wraps, zero] = [self.icmp(IntPredicate::Uge, old, value), self.integer(self.ty(old), 0)];
                let next = self.binary_imm(G_ADD, old, 1);
                return self.select(wraps, zero, next);
            }
            // One below 0 is above any limit.
            Modification::UDecWrap => {
                let next = self.binary_imm(G_ADD, old, -1);
                return self.binary(G_UMIN, next, value);
            }
            // A difference that wraps is above what it was taken from.
            Modification::USubCond => {
                let difference = self.sub(old, value);
                return self.binary(G_UMIN, difference, old);
            }
            Modification::Add => G_ADD,
            Modification::Sub => G_SUB,
            Modification::And => G_AND,
            Modification::Or => G_OR,
            Modification::Xor => G_XOR,
            Modification::Max => G_SMAX,
            Modification::Min => G_SMIN,
            Modification::UMax => G_UMAX,
            Modification::UMin => G_UMIN,
            Modification::USubSat => G_USUBSAT,
            Modification::FAdd => G_FADD,
            Modification::FSub => G_FSUB,
            Modification::FMax => G_FMAXNUM,
            Modification::FMin => G_FMINNUM,
            Modification::FMaximum => G_FMAXIMUM,
            Modification::FMinimum => G_FMINIMUM,
            Modification::FMaximumNum => G_FMAXIMUMNUM,
            Modification::FMinimumNum => G_FMINIMUMNUM,
        };
        if !is_bfloat {
            return self.binary(opcode, old, value);
        }
        let [old, value] = [old, value].map(|narrow| self.widen_bfloat(narrow));
        let new = self.binary(opcode, old, value);
        self.round_to_bfloat(new)
    }
}
