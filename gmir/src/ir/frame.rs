//! The stack frame.

use index_vec::IndexVec;

use super::{Align, StackSlot};

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub objects: IndexVec<StackSlot, StackObject>,
    /// In bytes, once the objects have their offsets.
    pub size: u64,
    pub has_calls: bool,
    pub adjusts_stack: bool,
    /// The stack grows as the function runs.
    pub is_dynamic: bool,
    /// The code reads its return address as a value.
    pub takes_return_address: bool,
}

#[derive(Clone, Debug, Default)]
pub struct StackObject {
    /// It has a fixed place in the caller's frame: `%fixed-stack.N`, not `%stack.N`.
    pub fixed: bool,
    /// The `N`; fixed objects and the others are numbered apart.
    pub number: u32,
    pub offset: i64,
    pub size: u64,
    pub align: Align,
    /// The name of its `alloca`, or empty.
    pub name: String,
    /// The flow mapping that it was read from, for the keys that are not interpreted; empty for a new object.
    pub(crate) spelling: String,
}

impl Frame {
    /// Adds an argument on the stack. Those come before all other objects.
    pub fn add_fixed_object(&mut self, offset: i64, size: u64, align: Align) -> StackSlot {
        let number = self.objects.len() as u32;
        self.objects.push(StackObject { fixed: true, number, offset, size, align, ..StackObject::default() })
    }

    /// Adds an object that a pass needs for itself.
    pub fn add_object(&mut self, size: u64, align: Align) -> StackSlot {
        let number = self.objects.iter().rev().find(|object| !object.fixed).map_or(0, |last| last.number + 1);
        self.objects.push(StackObject { number, size, align, ..StackObject::default() })
    }
}
