//! Pointers of address space 7: a buffer resource and an offset of 32 bits.

use gmir::*;
use gmir_amdgpu::{intrinsic, space};
use gmir_llvm_ir::{Cast, Op, Type};
use smallvec::SmallVec;

use super::Cx;
use super::convention::WORD;
use crate::function::{Operation, Val, unsupported};

const WHOLE: Ty = Ty::scalar(160);

impl Cx<'_, '_> {
    /// `None` unless the cast or the compare has to do with such pointers.
    #[inline]
    pub(super) fn on_buffer_pointers(&mut self, it: &Operation<'_>) -> Result<Option<Val>> {
        let types = [it.ty, self.type_of(it.operands[0])];
        let is_buffer = |ty: Type| self.unit.shapes.count(ty) == 2;
        if types.into_iter().any(is_buffer) {
            self.buffer_operation(it, types.map(is_buffer)).map(Some)
        } else {
            Ok(None)
        }
    }

    #[cold]
    fn buffer_operation(&mut self, it: &Operation<'_>, [gives_pointer, takes_pointer]: [bool; 2]) -> Result<Val> {
        let from = self.value(it.operands[0])?;
        let [first, last] = [0, usize::from(takes_pointer)].map(|part| self.leaf(from, part));
        let shape = self.ty(first);
        let [resource, offset, whole] = [space::P8, Ty::S32, WHOLE].map(|element| shape.with_element(element));
        let parts = match it.op {
            Op::Cast(Cast::BitCast) if gives_pointer && takes_pointer => return Ok(from),
            Op::Cast(Cast::AddrSpace) if shape == resource && gives_pointer => [first, self.integer(offset, 0)],
            Op::Cast(Cast::AddrSpace) if gives_pointer && self.func.splat_constant(first) == Some(0) => {
                [self.integer(resource, 0), self.integer(offset, 0)]
            }
            Op::Cast(Cast::IntToPtr) => {
                let number = self.resize(op::G_ZEXT, whole, first);
                let upper = self.shift(op::G_LSHR, number, WORD);
                let upper = self.trunc(shape.with_element(Ty::S128), upper);
                [self.cast(op::G_INTTOPTR, resource, upper), self.trunc(offset, number)]
            }
            Op::Cast(cast @ (Cast::PtrToInt | Cast::PtrToAddr)) => {
                let (number, ty) =
                    (if cast == Cast::PtrToInt { self.as_number(from) } else { last }, self.ty_for(it.ty)?);
                return Ok(self.resize(op::G_ZEXT, ty, number).into());
            }
            Op::ICmp(predicate) => {
                let other = self.value(it.operands[1])?;
                let (a, b) = (self.as_number(from), self.as_number(other));
                return Ok(self.icmp(IntPredicate::ALL[predicate as usize], a, b).into());
            }
            _ => return Err(unsupported("a pointer into a buffer is cast only from its resource")),
        };
        Ok(self.value_in(&parts))
    }

    fn as_number(&mut self, pointer: Val) -> Reg {
        let [resource, offset] = [0, 1].map(|part| self.leaf(pointer, part));
        let (whole, upper) = (self.ty(offset).with_element(WHOLE), self.ty(offset).with_element(Ty::S128));
        let upper = self.cast(op::G_PTRTOINT, upper, resource);
        let [upper, lower] = [upper, offset].map(|part| self.zext(whole, part));
        let upper = self.shift(op::G_SHL, upper, WORD);
        self.or(upper, lower)
    }

    pub(super) fn buffer_load(&mut self, pointer: Val, memory: MemOperand) -> Reg {
        let bits = self.new_reg(in_bytes(memory.ty));
        let load =
            if memory.is_atomic() { intrinsic::RAW_PTR_ATOMIC_BUFFER_LOAD } else { intrinsic::RAW_PTR_BUFFER_LOAD };
        self.buffer_access(load, &[bits], &[], pointer, memory);
        let own = if self.ty(bits) == memory.ty { bits } else { self.trunc(memory.ty.as_scalar(), bits) };
        self.reinterpret(memory.ty, own)
    }

    pub(super) fn buffer_store(&mut self, mut value: Reg, pointer: Val, memory: MemOperand) {
        if in_bytes(memory.ty) != memory.ty {
            value = self.reinterpret(memory.ty.as_scalar(), value);
            value = self.zext(in_bytes(memory.ty), value);
        }
        self.buffer_access(intrinsic::RAW_PTR_BUFFER_STORE, &[], &[value], pointer, memory);
    }

    /// The memory model goes by the memory operand, as for any other access.
    pub(super) fn buffer_access(
        &mut self,
        access: Intrinsic,
        results: &[Reg],
        data: &[Reg],
        pointer: Val,
        memory: MemOperand,
    ) {
        let address = [self.leaf(pointer, 0), self.leaf(pointer, 1), self.integer(Ty::S32, 0)];
        let inputs = data.iter().chain(&address).map(|&reg| reg.into()).chain([Operand::Imm(0)]);
        let inst = self.call_intrinsic(access, results, &SmallVec::<[Operand; 6]>::from_iter(inputs));
        self.func.set_memory(
            inst,
            &[MemOperand { ty: in_bytes(memory.ty), address_space: space::BUFFER_RESOURCE, ..memory }],
        );
    }
}

/// The type itself if its lanes are whole bytes, and else a scalar that takes as many.
fn in_bytes(ty: Ty) -> Ty {
    if ty.element_bits().is_multiple_of(8) { ty } else { Ty::scalar(8 * ty.bytes()) }
}
