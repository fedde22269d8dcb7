//! The records of instructions that deal with memory.

use super::function::Function;
use super::instructions::{Decoded, plain};
use super::operations;
use super::record::{Record, alignment, narrow, pick, refusal};
use crate::*;

fn flag_if(field: u64, flag: Flags) -> Flags {
    if field != 0 { flag } else { Flags::empty() }
}

fn refuse_elementwise(field: u64) -> Result<()> {
    if field != 0 { Err(refusal("an 'elementwise' atomic operation that is not float arithmetic")) } else { Ok(()) }
}

impl Function<'_> {
    #[inline]
    fn align_log2(&self, field: u64, ty: Type) -> Result<u8> {
        Ok(alignment(field)?.unwrap_or_else(|| self.module.types[ty].align.ilog2() as u8))
    }

    fn synchronization(&self, record: &mut Record<'_>) -> Result<(Ordering, Scope)> {
        Ok((operations::ordering(record.next()?)?, *pick(&self.tables.scopes, record.next()?, "sync scope")?))
    }

    pub fn alloca(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        const IN_ALLOCA: u64 = 1 << 5;
        const SWIFT_ERROR: u64 = 1 << 7;
        let (ty, _count_type) = (self.ty(record)?, self.ty(record)?);
        self.use_value(record.next_u32()?);
        let packed = record.next()?;
        if packed & (IN_ALLOCA | SWIFT_ERROR) != 0 {
            return Err(refusal("an 'alloca' with 'inalloca' or 'swifterror'"));
        }
        let align_log2 = self.align_log2(packed & 31 | (packed >> 8) << 5, ty)?;
        let space = if record.fields.is_empty() { self.tables.stack_space } else { narrow(record.next()?)? };
        Ok(plain(Op::Alloca { ty, align_log2 }, self.module.types.pointer(space)?))
    }

    #[inline]
    pub fn element_pointer(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        let (flags, source) = (operations::element_pointer_flags(record.next()?), self.ty(record)?);
        let mut ty = self.typed_operand(record)?;
        while !record.fields.is_empty() {
            let index = self.typed_operand(record)?;
            let types = &mut self.module.types;
            if types.lanes(index).is_some() {
                ty = types.shaped_like(index, types.scalar(ty))?;
            }
        }
        Ok((Op::ElementPointer { source }, ty, flags))
    }

    /// What a load and a store end in.
    #[inline]
    fn access(&self, record: &mut Record<'_>, ty: Type, is_atomic: bool) -> Result<(Access, Flags)> {
        let mut access = Access { align_log2: self.align_log2(record.next()?, ty)?, ..Access::default() };
        let flags = flag_if(record.next()?, Flags::VOLATILE);
        if is_atomic {
            (access.ordering, access.scope) = self.synchronization(record)?;
            refuse_elementwise(record.optional())?;
        }
        Ok((access, flags))
    }

    #[inline]
    pub fn load(&mut self, record: &mut Record<'_>, is_atomic: bool) -> Result<Decoded> {
        self.typed_operand(record)?;
        let ty = self.ty(record)?;
        let (access, flags) = self.access(record, ty, is_atomic)?;
        Ok((Op::Load(access), ty, flags))
    }

    #[inline]
    pub fn store(&mut self, record: &mut Record<'_>, is_atomic: bool) -> Result<Decoded> {
        let mut pointer = self.postpone(record)?;
        let ty = self.typed_operand(record)?;
        self.typed_operand(&mut pointer)?;
        let (access, flags) = self.access(record, ty, is_atomic)?;
        Ok((Op::Store(access), Type::VOID, flags))
    }

    pub fn modify(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        const ELEMENTWISE: u64 = 1 << 5;
        self.typed_operand(record)?;
        let ty = self.typed_operand(record)?;
        let [code, volatile] = record.padded(2)?;
        let modification = operations::modification(code & !ELEMENTWISE)?;
        // Float arithmetic on a vector works on each lane as it is.
        if self.module.types.float_kind(ty).is_none() || modification == Modification::Xchg {
            refuse_elementwise(code & ELEMENTWISE)?;
        }
        let (ordering, scope) = self.synchronization(record)?;
        let access = Access { align_log2: self.align_log2(record.next()?, ty)?, ordering, scope };
        Ok((Op::Modify(modification, access), ty, flag_if(volatile, Flags::VOLATILE)))
    }

    pub fn compare_exchange(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        self.typed_operand(record)?;
        let ty = self.typed_operand(record)?;
        self.operand(record)?;
        let volatile = record.next()?;
        let (ordering, scope) = self.synchronization(record)?;
        let [failure, weak, align] = record.padded(3)?;
        let access = Access { align_log2: self.align_log2(align, ty)?, ordering, scope };
        let result = self.module.types.intern(TypeKind::Struct { fields: [ty, Type::I1].into(), is_packed: false })?;
        let flags = flag_if(volatile, Flags::VOLATILE) | flag_if(weak, Flags::WEAK);
        Ok((Op::CompareExchange(access, operations::ordering(failure)?), result, flags))
    }

    pub fn fence(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        let (ordering, scope) = self.synchronization(record)?;
        Ok(plain(Op::Fence(ordering, scope), Type::VOID))
    }
}
