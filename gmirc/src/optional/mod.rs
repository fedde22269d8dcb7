//! The passes that run only where they are named. They take a function at any stage, and of any family.

mod dead_code;
mod known_bits;
mod localizer;
mod uniformity;

use gmir::backend::Backend;
use gmir::{Function, PassContext, Target};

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
    pub fn run<T: Target>(
        self,
        backend: &Backend<T>,
        function: &mut Function,
        context: &mut PassContext<'_, T>,
    ) -> Option<String> {
        match self {
            Optional::DeadCode => dead_code::eliminate(function, context.analyses, backend.condition_flags),
            Optional::Localizer => localizer::localize(function),
            Optional::PrintUniformity => return Some(uniformity::print(function, context)),
            Optional::PrintKnownBits => return Some(known_bits::print(function, context)),
        }
        None
    }
}
