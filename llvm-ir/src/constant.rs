//! Constants. One refers only to constants with smaller ids, so there are no cycles but through globals.

use crate::{ConstId, Flags, GlobalId, NodeId, Op, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    pub ty: Type,
    pub kind: ConstantKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConstantKind {
    /// `undef` or `poison`.
    Undefined,
    /// `zeroinitializer`, `null` or `none`: all bits are clear, in every address space.
    Zero,
    /// An integer or a float of up to 64 bits, zero-extended.
    Bits(u64),
    /// A wider one, low word first, in as many words as the type needs.
    WideBits(Box<[u64]>),
    Global(GlobalId),
    /// A vector with the same in every lane.
    Splat(ConstId),
    /// Each member of a structure, an array or a vector.
    Aggregate(Box<[ConstId]>),
    /// An array or a vector of integers or floats of 8, 16, 32 or 64 bits, as it lies in memory.
    Data(Box<[u8]>),
    Expression(Box<Expression>),
    /// What a call of inline assembly has for its callee.
    Assembly(Box<Assembly>),
    /// An argument of type `metadata`.
    Node(NodeId),
}

/// An operation on constants, with the operands that the instruction would have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[ConstId]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
    pub aligns_stack: bool,
}
