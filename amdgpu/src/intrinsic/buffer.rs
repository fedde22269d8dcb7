//! The family of buffer intrinsics.

use gmir::Intrinsic;

use super::{FAMILIES, Family};

/// The operation of an atomic. Only LDS has the last two, whose operands are the other way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum AtomicOp {
    Swap, CmpSwap, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, Inc, Dec, FAdd, FMin, FMax, SubClamp, CondSub,
    /// Of a pair of bfloats, which no generic type tells from halves.
    BrainAdd,
    ReverseSub, ReverseCmpSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferOp {
    Load,
    Store,
    Atomic(AtomicOp),
    /// From the buffer straight into LDS.
    LoadToLds,
}

/// A buffer intrinsic. It takes any data, the resource, an index if `indexed`, a vector offset, a scalar offset, a
/// format if `typed`, and a cache policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    pub op: BufferOp,
    pub indexed: bool,
    /// The elements are converted, by the format in the resource or in the instruction.
    pub formatted: bool,
    /// The format is in the instruction.
    pub typed: bool,
}

impl Buffer {
    pub fn of(intrinsic: Intrinsic) -> Option<Buffer> {
        if let Family::Buffer(buffer) = FAMILIES[intrinsic.index()] { Some(buffer) } else { None }
    }
}
