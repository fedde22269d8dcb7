//! Instructions.

use crate::{AttributesId, BlockId, ConstId, InstId, Type};

/// An operand, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Result(InstId),
    Argument(u32),
    Constant(ConstId),
    Block(BlockId),
}

impl Value {
    #[inline]
    pub fn result(inst: InstId) -> Value {
        Value(inst.raw() << 2)
    }

    #[inline]
    pub fn argument(index: u32) -> Value {
        Value(index << 2 | 1)
    }

    #[inline]
    pub fn constant(constant: ConstId) -> Value {
        Value(constant.raw() << 2 | 2)
    }

    #[inline]
    pub fn block(block: BlockId) -> Value {
        Value(block.raw() << 2 | 3)
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        match (self.0 & 3, self.0 >> 2) {
            (0, index) => ValueKind::Result(InstId::from_raw(index)),
            (1, index) => ValueKind::Argument(index),
            (2, index) => ValueKind::Constant(ConstId::from_raw(index)),
            (_, index) => ValueKind::Block(BlockId::from_raw(index)),
        }
    }

    #[inline]
    pub fn as_block(self) -> Option<BlockId> {
        if let ValueKind::Block(block) = self.kind() { Some(block) } else { None }
    }

    #[inline]
    pub fn as_constant(self) -> Option<ConstId> {
        if let ValueKind::Constant(constant) = self.kind() { Some(constant) } else { None }
    }

    #[inline]
    pub fn as_result(self) -> Option<InstId> {
        if let ValueKind::Result(inst) = self.kind() { Some(inst) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// Of the result.
    pub ty: Type,
    pub flags: Flags,
    /// Where its operands end in [`Body::operands`](crate::Body::operands). They start where those before it end.
    pub operands_end: u32,
    /// The same for [`Body::attachments`](crate::Body::attachments).
    pub attachments_end: u32,
    /// Its first byte in the file.
    pub offset: u32,
}

/// What an instruction does, with its operands in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The value, or none.
    Return,
    /// A block.
    Jump,
    /// A condition, the block for true, and the block for false.
    Branch,
    /// A value, the default block, and a constant and a block for each case.
    Switch,
    Unreachable,
    Binary(Binary),
    FNeg,
    Freeze,
    Cast(Cast),
    ICmp(IntPredicate),
    /// LLVM's number: 1 is set for equal, 2 for greater, 4 for less and 8 for unordered.
    FCmp(u8),
    /// A condition and two values.
    Select,
    /// A value and a block for each edge.
    Phi,
    /// A vector and an index.
    ExtractElement,
    /// A vector, an element and an index.
    InsertElement,
    /// Two vectors and a constant mask.
    ShuffleVector,
    /// An aggregate, and the indices as constants of type `i32`.
    ExtractValue,
    /// An aggregate, a member, and the indices as constants of type `i32`.
    InsertValue,
    /// The number of objects, which is never left out.
    Alloca {
        ty: Type,
        align_log2: u8,
    },
    /// A pointer and the indices.
    ElementPointer {
        source: Type,
    },
    /// A pointer.
    Load(Access),
    /// A value and a pointer.
    Store(Access),
    /// A pointer and a value.
    Modify(Modification, Access),
    /// A pointer, the expected value and the new one. The ordering is that of a failure.
    CompareExchange(Access, Ordering),
    Fence(Ordering, Scope),
    /// The callee and the arguments. A `callbr` has its blocks after them, that for the usual way first.
    Call {
        signature: Type,
        attributes: AttributesId,
    },
    /// A pointer to the list.
    VaArg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    FpTrunc,
    FpExt,
    PtrToInt,
    IntToPtr,
    BitCast,
    AddrSpace,
    PtrToAddr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// The operation of an `atomicrmw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modification {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
    FMaximum,
    FMinimum,
    FMaximumNum,
    FMinimumNum,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// An index into [`Module::scopes`](crate::Module::scopes). The default is the whole system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope(pub u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Where the file has none, the reader gives what LLVM would.
    pub align_log2: u8,
    pub ordering: Ordering,
    pub scope: Scope,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        const NNAN = 1 << 0;
        const NINF = 1 << 1;
        const NSZ = 1 << 2;
        const ARCP = 1 << 3;
        const CONTRACT = 1 << 4;
        const AFN = 1 << 5;
        const REASSOC = 1 << 6;
        const NUW = 1 << 7;
        const NSW = 1 << 8;
        const EXACT = 1 << 9;
        const NNEG = 1 << 10;
        const DISJOINT = 1 << 11;
        /// `inbounds` sets it too.
        const NUSW = 1 << 12;
        const SAMESIGN = 1 << 13;
        const INBOUNDS = 1 << 14;
        const VOLATILE = 1 << 15;
        const WEAK = 1 << 16;
        const TAIL = 1 << 17;
        const MUST_TAIL = 1 << 18;
        /// The call is a `callbr`, and ends its block.
        const BRANCHES = 1 << 19;
    }
}

impl Flags {
    pub const FAST: Flags = Flags::from_bits_retain(0x7f);
}

impl Inst {
    pub fn is_terminator(&self) -> bool {
        matches!(self.op, Op::Return | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable)
            || self.flags.contains(Flags::BRANCHES)
    }
}
