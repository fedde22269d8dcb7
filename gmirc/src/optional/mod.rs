//! The passes that run only where they are named. They take a function at any stage, and of any family.

mod dead_code;
mod known_bits;
mod localizer;
mod uniformity;

use gmir::{Function, PassContext};

use crate::family::Family;

#[derive(Clone, Copy)]
pub(crate) enum Optional {
    DeadCode,
    Localizer,
    PrintUniformity,
    PrintKnownBits,
}

impl Optional {
    /// Under the names that LLVM's two pass managers have for them.
    pub const NAMED: [(&str, Optional); 5] = [
        ("dead-mi-elimination", Optional::DeadCode),
        ("localizer", Optional::Localizer),
        ("print-machine-uniformity", Optional::PrintUniformity),
        ("print<machine-uniformity>", Optional::PrintUniformity),
        ("print<gisel-value-tracking>", Optional::PrintKnownBits),
    ];

    pub fn only_prints(self) -> bool {
        matches!(self, Optional::PrintUniformity | Optional::PrintKnownBits)
    }

    /// Gives what the pass prints.
    pub fn run<T: Family>(self, function: &mut Function, context: &mut PassContext<'_, T>) -> Option<String> {
        match self {
            Optional::DeadCode => dead_code::eliminate::<T>(function, context.analyses),
            Optional::Localizer => localizer::localize(function),
            Optional::PrintUniformity => return Some(uniformity::print(function, context)),
            Optional::PrintKnownBits => return Some(known_bits::print(function, context)),
        }
        None
    }
}
