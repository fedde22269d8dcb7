//! The instructions and intrinsics whose results depend only on their operands in one lane.

use gmir::{Function, Inst};

use crate::Lane;

/// One such instruction, with all that does not depend on values worked out.
#[derive(Clone, Copy, Debug)]
pub enum Op {}

impl Op {
    /// `None` for any other instruction.
    pub fn decode(_subtarget: &gmir_amdgpu::Subtarget, _func: &Function, _inst: Inst) -> Option<Op> {
        None
    }

    pub fn apply<L: Lane>(&self, _lane: &mut L) {
        match *self {}
    }
}
