//! The family of buffer intrinsics.

use gmir::Intrinsic;

/// The operation of a buffer or image atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum AtomicOp { Swap, CmpSwap, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, Inc, Dec, FAdd, FMin, FMax, SubClamp }

impl AtomicOp {
    pub(super) fn named(name: &str) -> Option<AtomicOp> {
        use AtomicOp::*;
        Some(match name {
            "swap" => Swap,
            "cmpswap" => CmpSwap,
            "add" => Add,
            "sub" => Sub,
            "smin" => SMin,
            "umin" => UMin,
            "smax" => SMax,
            "umax" => UMax,
            "and" => And,
            "or" => Or,
            "xor" => Xor,
            "inc" => Inc,
            "dec" => Dec,
            "fadd" => FAdd,
            "fmin" => FMin,
            "fmax" => FMax,
            "sub.clamp.u32" => SubClamp,
            _ => return None,
        })
    }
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
        let (kind, rest) = super::name(intrinsic).strip_prefix("llvm.amdgcn.")?.split_once('.')?;
        if !matches!(kind, "raw" | "struct") {
            return None;
        }
        let rest = rest.trim_start_matches("ptr.");
        let op = match rest.trim_start_matches("atomic.").split_once("buffer.")?.1 {
            "load" | "load.format" => BufferOp::Load,
            "store" | "store.format" => BufferOp::Store,
            "load.lds" => BufferOp::LoadToLds,
            atomic => BufferOp::Atomic(AtomicOp::named(atomic.strip_prefix("atomic.")?)?),
        };
        let typed = rest.starts_with("tbuffer");
        Some(Buffer { op, indexed: kind == "struct", formatted: typed || rest.ends_with("format"), typed })
    }
}
