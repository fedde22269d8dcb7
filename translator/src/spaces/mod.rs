//! Flat pointers that can lie in only one address space are used as pointers of that space.

#[cfg(feature = "amdgpu")]
mod amdgpu;
mod infer;
mod rewrite;

use gmir::pass::RuleInfo;
use gmir::{Function, Inst, Opcode, Pass, PassContext, Result, Target};

use self::infer::Inference;
use self::rewrite::Rewriter;

/// What the pass must know of a target.
pub trait Machine: Target {
    const FLAT_SPACE: u32;

    /// Whether flat pointers reach the space: unchanged if its pointers are as wide, or else in their low bits.
    fn is_part_of_flat(space: u32) -> bool;

    /// A space other than the flat one that holds both of two different ones.
    fn common_space(first: u32, second: u32) -> Option<u32>;

    /// The bits of the null pointer.
    fn null(space: u32) -> i64;

    /// Where a flat pointer must lie that has been loaded from memory of this space.
    fn space_of_loaded(from: u32) -> Option<u32>;

    /// Whether an access that has a flat address can have one of this space.
    fn can_access(space: u32, opcode: Opcode, memory: &gmir::MemOperand) -> bool;

    /// Whether no other lane sees its memory, so that an access need not be atomic.
    fn is_unshared(space: u32) -> bool;

    /// Which input of a cast between spaces is the pointer. A cast that is an intrinsic promises that it is not null.
    fn cast_input(func: &Function, inst: Inst) -> Option<usize>;

    /// The space, if the instruction asks whether its input 1 lies in one.
    fn tested_space(func: &Function, inst: Inst) -> Option<u32>;
}

const ACCESS: &str = "access-in-space";
const COMPARE: &str = "compare-in-space";
const CAST_BACK: &str = "cast-back";
const TEST: &str = "known-space";
const LOADED: &str = "loaded-pointer";

/// The pass `infer-address-spaces`.
#[derive(Default)]
pub struct AddressSpaces {
    inference: Inference,
    rewriter: Rewriter,
}

impl<T: Machine> Pass<T> for AddressSpaces {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        if self.inference.run(func, context) {
            self.rewriter.run::<T>(func, &self.inference);
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([
            (ACCESS, "gives a flat access an address of the one space that it can lie in"),
            (COMPARE, "compares flat pointers of one space in that space"),
            (CAST_BACK, "takes the pointer that a flat one was made from, in place of a cast"),
            (TEST, "answers whether a flat pointer lies in a space"),
            (LOADED, "knows the space of a flat pointer from the memory that held it"),
        ])
    }
}
