//! What a function has beside its body.

use index_vec::IndexVec;

use super::{Align, StackSlot};

/// The header fields of a `.mir` function that the IR does not interpret, kept to be printed back.
#[derive(Clone, Debug, Default)]
pub struct Header {}

#[derive(Clone, Debug, Default)]
pub struct StackObject {
    /// It has a fixed place in the caller's frame: `%fixed-stack.N`, not `%stack.N`.
    pub fixed: bool,
    /// The `N`; fixed objects and the others are numbered apart.
    pub number: u32,
    pub offset: i64,
    pub size: u64,
    pub align: Align,
}

/// The stack frame.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub objects: IndexVec<StackSlot, StackObject>,
    pub has_calls: bool,
    pub adjusts_stack: bool,
}

impl Frame {
    /// Adds an object that a pass needs for itself.
    pub fn add_object(&mut self, size: u64, align: Align) -> StackSlot {
        let number = self.objects.iter().rev().find(|object| !object.fixed).map_or(0, |last| last.number + 1);
        self.objects.push(StackObject { number, size, align, ..StackObject::default() })
    }
}
