//! Basic blocks.

use smallvec::SmallVec;

use super::{Block, Inst, Packed, PhysReg, Symbol};

/// An edge out of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    pub block: Block,
    /// In parts of [`Successor::CERTAIN`], where it is known.
    pub probability: Option<u32>,
}

impl Successor {
    pub const CERTAIN: u32 = 0x8000_0000;
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The `N` of `bb.N`.
    pub number: u32,
    /// The name of the IR block: `entry` in `bb.1.entry`.
    pub name: Packed<Symbol>,
    /// What the label has in parentheses, such as `%ir-block.4` or `align 16`.
    pub attributes: Packed<Symbol>,
    /// The physical registers that are live on entry.
    pub live_ins: Vec<PhysReg>,
    pub(super) successors: SmallVec<[Successor; 2]>,
    pub(super) predecessors: SmallVec<[Block; 4]>,
    pub(super) first: Packed<Inst>,
    pub(super) last: Packed<Inst>,
    pub(super) previous: Packed<Block>,
    pub(super) next: Packed<Block>,
}
