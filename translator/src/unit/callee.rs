//! What a name that starts with `llvm.` stands for.

use gmir::{Intrinsic, Isa};
use gmir_llvm_ir::GlobalId;

use crate::function::Builtin;

#[derive(Clone, Copy)]
pub enum Callee {
    /// No intrinsic.
    Function,
    /// One that means the same on every target.
    Builtin(&'static Builtin),
    Intrinsic(Intrinsic),
    /// This function computes it, lane by lane.
    StandIn(GlobalId),
    /// The target may know it as an old name.
    Unknown,
}

impl Callee {
    pub(super) fn named(name: &str, isa: &Isa) -> Callee {
        let known = |name: &str| {
            let builtin = Builtin::find(name.strip_prefix("llvm.")?).map(Callee::Builtin);
            builtin.or_else(|| (isa.find_intrinsic)(name).map(Callee::Intrinsic))
        };
        without_types(name).find_map(known).unwrap_or(Callee::Unknown)
    }
}

/// The name, and then what is left of it as each type is taken from its end. Some names end in what looks like one.
fn without_types(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| name.rsplit_once('.').filter(|(_, last)| is_type(last)).map(|it| it.0))
}

/// The name without any types.
pub fn base_name(name: &str) -> &str {
    without_types(name).last().unwrap_or(name)
}

/// Such as `i32`, `v4bf16`, `p1`, `p1i8` or `sl_f32i32s`. LLVM takes any suffix, and tinygrad writes `float`.
fn is_type(word: &str) -> bool {
    let number = ["bf", "i", "f", "v", "p", "a"].iter().find_map(|kind| word.strip_prefix(kind));
    number.is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        || word.starts_with("sl_")
        || ["half", "bfloat", "float", "double"].contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_types_are_taken_from_a_name() {
        assert_eq!(base_name("llvm.memcpy.p1i8.p0.i64"), "llvm.memcpy");
        assert_eq!(base_name("llvm.amdgcn.image.load.2d.sl_v4f32i32s.i32"), "llvm.amdgcn.image.load.2d");
        assert_eq!(base_name("llvm.amdgcn.s.barrier.init"), "llvm.amdgcn.s.barrier.init");
        assert_eq!(base_name("llvm.amdgcn.cvt.f32.fp8"), "llvm.amdgcn.cvt.f32.fp8");
    }
}
