//! Arrays in global and shared memory.

use std::marker::PhantomData;

use gmir::{Align, AtomicOrdering, ErrorKind, MemBase, MemFlags, MemOperand, Reg, SharedArray, op, operands};
use gmir_amdgpu::{intrinsic, space};

use super::scalar::{Kind, ty};
use super::{Body, Integer, IntoVal, Numeric, Val};

/// What one work-group can address on every GPU.
const SHARED_BYTES: u64 = 1 << 16;
/// LLVM numbers the scopes that it does not know in the order in which the IR module names them, and
/// [that of a built program](super::write_module) names only this one.
const WORK_GROUP_SCOPE: i64 = 2;

/// The start of an array. An access out of its bounds is undefined.
pub struct Ptr<'b, T> {
    body: Body<'b>,
    reg: Reg,
    space: u32,
    /// Names the array in each access.
    base: MemBase,
    element: PhantomData<T>,
}

impl<T> Clone for Ptr<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<'_, T> {}

impl<'b, T: Numeric> Ptr<'b, T> {
    pub(super) fn new(body: Body<'b>, reg: Reg, space: u32, base: MemBase) -> Self {
        Ptr { body, reg, space, base, element: PhantomData }
    }

    /// The array that starts at this element. An index of any integer type will do, and a signed one may be negative.
    pub fn offset<I: Integer>(self, index: Val<'b, I>) -> Self {
        let extension = if I::KIND == Kind::Signed { op::G_SEXT } else { op::G_ZEXT };
        let start: Val<u64> = self.body.emit(|b| {
            let index = b.resize(extension, b.ty(self.reg).as_scalar(), index.reg);
            let bytes = b.shift(op::G_SHL, index, T::BYTES.ilog2());
            b.ptr_add(self.reg, bytes)
        });
        Ptr { reg: start.reg, ..self }
    }

    /// Reads an element.
    pub fn load(self, index: impl IntoVal<'b, u32>) -> Val<'b, T> {
        let address = self.element(index);
        self.body.emit(|b| b.load(op::G_LOAD, ty::<T>(), address, self.access(MemFlags::LOAD)))
    }

    /// Writes an element.
    pub fn store(self, index: impl IntoVal<'b, u32>, value: impl IntoVal<'b, T>) {
        let (address, value) = (self.element(index), value.into_val(self.body));
        self.body.draft().builder().store(value.reg, address, self.access(MemFlags::STORE));
    }

    fn element(self, index: impl IntoVal<'b, u32>) -> Reg {
        self.offset(index.into_val(self.body)).reg
    }

    fn access(self, flags: MemFlags) -> MemOperand {
        MemOperand { base: self.base, ..MemOperand::new(flags, ty::<T>(), self.space, Align::of(T::BYTES.into())) }
    }
}

impl<'b, T: Integer> Ptr<'b, T> {
    /// Adds to an element of 32 or 64 bits in one step, and gives what it held. It orders no other access.
    pub fn atomic_add(self, index: impl IntoVal<'b, u32>, value: impl IntoVal<'b, T>) -> Val<'b, T> {
        const { assert!(T::BITS >= 32, "atomic operations take 32 or 64 bits") };
        let (address, value) = (self.element(index), value.into_val(self.body));
        let access =
            MemOperand { ordering: AtomicOrdering::Monotonic, ..self.access(MemFlags::LOAD | MemFlags::STORE) };
        self.body.emit(|b| {
            let old = b.new_reg(ty::<T>());
            let inst = b.inst(op::G_ATOMICRMW_ADD, &[old], &operands![address, value.reg]);
            b.func.set_memory(inst, &[access]);
            old
        })
    }
}

impl<'b> Body<'b> {
    /// An array that the work-items of a group share, with undefined contents. A kernel has 64 KiB for them.
    pub fn shared<T: Numeric>(self, len: u32) -> Ptr<'b, T> {
        let mut draft = self.draft();
        draft.require_amdgcn("shared arrays");
        let shared = &mut draft.signature.shared;
        let start = shared.place(space::LOCAL, u64::from(len) * u64::from(T::BYTES), Align::of(T::BYTES.into()));
        let array = SharedArray::at(start..shared.lds_size).filter(|_| shared.lds_size <= SHARED_BYTES);
        if !draft.signature.is_kernel {
            draft.fail(ErrorKind::Invalid, "only a kernel has shared arrays");
        } else if array.is_none() {
            draft.fail(ErrorKind::LimitExceeded, format!("the shared arrays take more than {SHARED_BYTES} bytes"));
        }
        let mut b = draft.entry_builder();
        let address = b.constant(space::P3.as_scalar(), start as i64);
        Ptr::new(
            self,
            b.cast(op::G_INTTOPTR, space::P3, address),
            space::LOCAL,
            array.map_or(MemBase::Unknown, MemBase::Array),
        )
    }

    /// Waits for the whole group, and makes what it has stored visible. Every work-item must come here.
    pub fn barrier(self) {
        let mut draft = self.draft();
        if draft.is_r600 {
            return draft.require_amdgcn("barriers");
        }
        let mut b = draft.builder();
        b.inst(op::G_FENCE, &[], &operands![AtomicOrdering::Release as i64, WORK_GROUP_SCOPE]);
        b.call_intrinsic(intrinsic::S_BARRIER, &[], &[]);
        b.inst(op::G_FENCE, &[], &operands![AtomicOrdering::Acquire as i64, WORK_GROUP_SCOPE]);
    }
}
