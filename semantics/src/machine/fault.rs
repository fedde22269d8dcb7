//! Why a run stopped early.

use std::fmt;

use gmir::{Error, ErrorKind, Function, Inst};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// Undefined bits decided a branch or an address, or the program broke a promise.
    Undefined,
    OutOfBounds,
    /// The program broke its promise of an alignment.
    Misaligned,
    /// The outcome depends on the order in which the waves of a group run.
    Race,
    /// The program trapped, as it is entitled to.
    Trap,
    /// The run took too many steps, or too deep a stack.
    Limit,
    /// The machine would need too much memory, which says nothing of the program.
    Capacity,
    /// An instruction or a callee has no meaning here.
    Unsupported,
    /// The launch does not fit the function.
    BadLaunch,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// The message, with the function, the instruction and its place in the text.
    pub error: Error,
    pub(crate) inst: Option<Inst>,
}

impl Fault {
    #[cold]
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        let error_kind = match kind {
            FaultKind::Limit | FaultKind::Capacity => ErrorKind::LimitExceeded,
            FaultKind::Unsupported => ErrorKind::Unsupported,
            _ => ErrorKind::Invalid,
        };
        Fault { kind, error: Error::new(error_kind, message), inst: None }
    }

    #[cold]
    pub fn undefined(what: &str, lane: u32) -> Fault {
        Fault::new(FaultKind::Undefined, format!("{what} has undefined bits in lane {lane}"))
    }

    pub(crate) fn at(self, func: &Function, inst: Inst) -> Fault {
        Fault { error: self.error.at_inst(func, inst), inst: Some(inst), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Fault {}
