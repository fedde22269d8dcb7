//! Arrays in global and shared memory.

use std::marker::PhantomData;

use gmir::{ErrorKind, Function, MemBase, MemOperand, SharedArray};

use super::scalar::ty;
use super::{Body, Integer, IntoVal, Numeric, Val};
use crate::frontend::{Atomic, Builder, Ordering, Scope, Type, Value};

/// What one work-group can address on every GPU.
const SHARED_BYTES: u64 = 1 << 16;

/// The start of an array. An access out of its bounds is undefined.
pub struct Ptr<'b, T> {
    body: Body<'b>,
    start: Value,
    /// The shared array that it lies in.
    array: Option<SharedArray>,
    element: PhantomData<T>,
}

impl<T> Clone for Ptr<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<'_, T> {}

impl<'b, T: Numeric> Ptr<'b, T> {
    pub(super) fn new(body: Body<'b>, start: Value, array: Option<SharedArray>) -> Self {
        Ptr { body, start, array, element: PhantomData }
    }

    /// The array that starts at this element. An index of any integer type will do, and a signed one may be negative.
    pub fn offset<I: Integer>(self, index: Val<'b, I>) -> Self {
        let index = index.cast::<i64>().value;
        Ptr { start: self.body.draft().builder.offset_anywhere(self.start, ty::<T>(), index), ..self }
    }

    /// Reads an element.
    pub fn load(self, index: impl IntoVal<'b, u32>) -> Val<'b, T> {
        Val::new(self.body, self.access(index, |b, place| b.load(ty::<T>(), place, T::BYTES)))
    }

    /// Writes an element.
    pub fn store(self, index: impl IntoVal<'b, u32>, value: impl IntoVal<'b, T>) {
        let value = value.into_val(self.body).value;
        self.access(index, |b, place| b.store(place, value, T::BYTES));
    }

    fn access<R>(self, index: impl IntoVal<'b, u32>, make: impl FnOnce(&mut Builder, Value) -> R) -> R {
        let place = self.offset(index.into_val(self.body)).start;
        let draft = &mut *self.body.draft();
        let result = make(&mut draft.builder, place);
        draft.shared_accesses.extend(self.array.map(|array| (draft.builder.latest_call(), array)));
        result
    }
}

/// Has each access to a shared array name it, so that the simulator can tell one that lands in the next.
pub(super) fn name_arrays(function: &mut Function, accesses: &[(u32, SharedArray)]) {
    for inst in Vec::from_iter(function.all_insts().filter(|_| !accesses.is_empty())) {
        let found = accesses.binary_search_by_key(&function.origins[function.origin(inst)].offset, |access| access.0);
        if let (Ok(index), Some(&memory)) = (found, function.memory(inst)) {
            function.set_memory(inst, &[MemOperand { base: MemBase::Array(accesses[index].1), ..memory }]);
        }
    }
}

impl<'b, T: Integer> Ptr<'b, T> {
    /// Adds to an element of 32 or 64 bits in one step, and gives what it held. It orders no other access.
    pub fn atomic_add(self, index: impl IntoVal<'b, u32>, value: impl IntoVal<'b, T>) -> Val<'b, T> {
        const { assert!(T::BITS >= 32, "atomic operations take 32 or 64 bits") };
        let value = value.into_val(self.body).value;
        Val::new(
            self.body,
            self.access(index, |b, place| b.atomic(Atomic::Add, place, value, Ordering::Relaxed, Scope::System)),
        )
    }
}

impl<'b> Body<'b> {
    /// An array that the work-items of a group share, with undefined contents. A kernel has 64 KiB for them.
    pub fn shared<T: Numeric>(self, len: u32) -> Ptr<'b, T> {
        let draft = &mut *self.draft();
        draft.require_amdgcn("shared arrays");
        // As the kernel's only variable there, the whole starts at address 0.
        let (all, end) = draft.own.shared.get_or_insert_with(|| (draft.builder.shared_array(Type::I8, 1), 0));
        let (all, start) = (*all, end.next_multiple_of(T::BYTES.into()));
        *end = start + u64::from(len) * u64::from(T::BYTES);
        let array = SharedArray::at(start..*end).filter(|_| *end <= SHARED_BYTES);
        if !draft.own.is_kernel {
            draft.fail(ErrorKind::Invalid, "only a kernel has shared arrays");
        } else if array.is_none() {
            draft.fail(ErrorKind::LimitExceeded, format!("the shared arrays take more than {SHARED_BYTES} bytes"));
        }
        Ptr::new(self, draft.builder.constant_offset(all, start), array)
    }

    /// Waits for the whole group, and makes what it has stored visible. Every work-item must come here.
    pub fn barrier(self) {
        let mut draft = self.draft();
        draft.require_amdgcn("barriers");
        draft.builder.barrier();
    }
}
