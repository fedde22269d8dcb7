//! What the passes that follow pointers share.

use std::ops::Range;

use gmir::op::*;
use gmir::{IntPredicate, Opcode};

/// The inputs that are addresses of memory which the instruction touches, in the order of its memory operands.
pub(crate) fn address_inputs(opcode: Opcode) -> Range<usize> {
    match opcode {
        G_STORE => 1..2,
        G_MEMCPY | G_MEMMOVE | G_MEMCPY_INLINE => 0..2,
        G_MEMSET | G_BZERO => 0..1,
        _ if (G_LOAD..G_FENCE).contains(&opcode) => 0..1,
        _ => 0..0,
    }
}

/// The order of two addresses in one object is that of their offsets as signed numbers, even just before its start.
pub(crate) fn signed(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        IntPredicate::Ult => IntPredicate::Slt,
        IntPredicate::Ule => IntPredicate::Sle,
        IntPredicate::Ugt => IntPredicate::Sgt,
        IntPredicate::Uge => IntPredicate::Sge,
        other => other,
    }
}
