//! Loads and stores of some lanes of a vector, one lane at a time.

use gmir::builder::Parts;
use gmir::*;
use gmir_llvm_ir::{Access, Value};

use super::memory::piece;
use super::{Emitter, Lowering, Operation, Val, invalid};

impl<T: Lowering> Emitter<'_, T> {
    /// `masked.load`, `.store`, `.gather` or `.scatter`. Before LLVM 22 the alignment was an operand.
    pub(super) fn masked_access(&mut self, is_store: bool, it: &Operation<'_>) -> Result<Val> {
        let stated = self.passing(it, usize::from(is_store)).align_log2.unwrap_or(0);
        let log2 = |align: Value| align.as_constant().and_then(|align| self.source.bits(align)?.checked_ilog2());
        let (data, pointer, align_log2, mask) = match (is_store, it.operands) {
            (true, &[data, pointer, mask]) | (false, &[pointer, mask, data]) => (data, pointer, stated, mask),
            (true, &[data, pointer, align, mask]) | (false, &[pointer, align, mask, data]) => {
                (data, pointer, log2(align).unwrap_or(0).min(32) as u8, mask)
            }
            _ => return Err(invalid("these are not the operands of a masked access")),
        };
        let kind = if is_store { MemFlags::STORE } else { MemFlags::LOAD };
        let memory = self.access(kind, pointer, Access { align_log2, ..Access::default() }, it)?;
        let is_typed = is_store || self.type_of(data) == it.ty;
        let [data, pointer, mask] = [self.reg(data)?, self.reg(pointer)?, self.reg(mask)?];
        let (ty, pointers) = (self.ty(data), self.ty(pointer));
        let is_shaped = self.ty(mask) == ty.with_element(Ty::S1) && [1, ty.lanes()].contains(&pointers.lanes());
        if !is_typed || !is_shaped || pointers.address_space().is_none() || !ty.element_bits().is_multiple_of(8) {
            return Err(invalid("the data, the pointer and the mask of this access do not fit each other"));
        }
        let [values, addresses, conditions] = [data, pointer, mask].map(|reg| self.lanes(reg));
        let mut results = Parts::new();
        for (index, (&value, condition)) in values.iter().zip(conditions).enumerate() {
            let offset = if pointers.is_vector() { 0 } else { index as u64 * u64::from(ty.element().bytes()) };
            let (base, memory) = (addresses.get(index).unwrap_or(&addresses[0]), piece(memory, offset, ty.element()));
            results.push(self.either(condition, |e, is_on| {
                let address = e.offset_pointer(*base, offset as i64).into();
                match (is_on, is_store) {
                    (false, _) => Ok(value),
                    (true, true) => T::store(e, value, address, memory).map(|()| value),
                    (true, false) => T::load(e, address, memory),
                }
            })?);
        }
        Ok(if is_store { Val::NONE } else { self.merge(ty, &results).into() })
    }
}
