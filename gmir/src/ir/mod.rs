//! The data structures of the IR.

mod block;
mod edit;
mod facts;
mod flags;
mod float;
mod frame;
mod function;
mod header;
mod ids;
mod inst;
mod layout;
mod memory;
mod module;
mod named;
pub mod op;
mod opcode;
mod operand;
mod predicate;
mod replace;
mod ty;
mod vreg;

pub use block::{BlockData, Successor};
pub use edit::Draft;
pub use facts::{AccessFacts, Node, Scopes};
pub use flags::InstFlags;
pub use float::{FloatFormat, Rounding};
pub use frame::{Frame, StackObject};
pub use function::{Function, LiveIn, Origin, SourcePosition, Stage};
pub use header::{CloneInfo, Header, TargetInfo};
pub use ids::*;
pub use inst::Plain;
pub use layout::InsertPoint;
pub use memory::{Align, AtomicOrdering, MemBase, MemFlags, MemOperand, SharedArray};
pub use module::*;
pub use named::{RegMask, SyncScope};
pub use opcode::{Opcode, OpcodeInfo, OperandInfo, Props};
pub use operand::{Operand, RegFlags, RegUse};
pub use predicate::{FloatPredicate, IntPredicate};
pub use ty::Ty;
pub use vreg::{Constraint, RegData};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_types_keep_their_size() {
        assert_eq!(size_of::<Ty>(), 8);
        assert_eq!(size_of::<Operand>(), 16);
        assert_eq!(size_of::<RegData>(), 24);
        assert_eq!(size_of::<inst::InstData>(), 64);
    }
}
