//! The formulas of the instructions that compute.

use std::cmp::Ordering;

use gmir::IntPredicate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    Integer(IntegerFormula),
    Float(FloatFormula),
}

/// A way to choose one of three values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// An extreme of the first two, and then an extreme of that and the third.
    Chain(Ordering, Ordering),
    Median,
}

impl Order {
    pub fn choose<T: Copy>(self, [a, b, c]: [T; 3], extreme: impl Fn(Ordering, T, T) -> T) -> T {
        use Ordering::{Greater, Less};
        match self {
            Order::Chain(first, second) => extreme(second, extreme(first, a, b), c),
            Order::Median => extreme(Greater, extreme(Less, a, b), extreme(Less, extreme(Greater, a, b), c)),
        }
    }
}

/// Whether a formula is signed is said by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerFormula {
    Move,
    /// The source that a set flag chooses.
    Select {
        if_set: u8,
    },
    Compare(IntPredicate),

    Not,
    And,
    Or,
    Xor,
    /// A fixed truth table.
    Table(u8),
    /// A truth table that the instruction gives.
    Bitop3(u8),

    Add,
    Sub,
    Add3,
    XorAdd,
    Abs,
    AbsDifference,
    Mul,
    MulHigh,
    MulAdd,
    Extreme(Ordering),
    OfThree(Order),

    ShiftLeft,
    ShiftRight,
    ShiftAdd,
    /// A shift by a fixed amount, and an addition.
    ScaleAdd(u8),
    AddShift,
    ShiftOr,
    /// A funnel shift by units of `2^unit` bits.
    Align {
        unit: u8,
    },
    BitField,
    /// The offset and the width share an operand.
    PackedBitField,
    BitMask,
    Permute,
    Reverse,
    Replicate,
    SetBit(bool),
    TestBit(bool),
    WholeQuads,
    QuadMask,
    /// One step of a linear-feedback shift register.
    NextRandom,

    /// Of the ones, or of the zeros.
    Count(bool),
    CountAndAdd,
    FirstFromBottom(bool),
    FirstFromTop,
    CountLanesBelow {
        first_lane: u8,
    },

    /// Whether it takes the high half of each source.
    Pack(bool, bool),
    PackWords,
    SaturateAndPack,
    SaturateHalves,
    ShiftAndPack,
    Average,
    SumOfDifferences {
        shift: u8,
        masked: bool,
    },
    QuadSumOfDifferences {
        masked: bool,
    },
    Dot {
        signed: [bool; 2],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormula {
    /// A bit for each outcome on which it holds: less, equal, greater, unordered.
    Compare(u8),
    Class,

    Add,
    Sub,
    Mul,
    /// Zero times anything is zero.
    LegacyMul,
    Fma,
    LegacyFma,
    /// It rounds the product, and knows no denormals.
    Mad {
        legacy: bool,
    },
    MixedMulAdd {
        fused: bool,
    },
    Dot,
    /// Of the four 8-bit floats in each of two words, which are of the kind `bf8` or else `fp8`.
    ByteDot {
        is_brain: [bool; 2],
    },
    FastDivide,
    Extreme(Ordering),
    /// A comparison and a selection, so the second operand wins against a NaN.
    LegacyExtreme(Ordering),
    OfThree(Order),
    /// A NaN gives a NaN, as in the next.
    StrictExtreme(Ordering),
    StrictOfThree(Order),

    Function(Function),
    Fract,
    Ldexp,
    Mantissa,
    Exponent,
    DivScale,
    DivFmas,
    DivFixup,
    TrigPreop,
    /// The face of a cube map, the two coordinates on it, or twice the major axis.
    Cube(u8),

    Convert,
    FromByte(u8),
    FloorToInteger {
        add_half: bool,
    },
    Sixteenths,
    InsertByte,
    ConvertPair {
        toward_zero: bool,
    },
    NormalizePair,
    Pack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Reciprocal,
    ReciprocalRoot,
    FiniteReciprocalRoot,
    Root,
    Exp2,
    Log2,
    /// Of an angle in whole turns, like the next.
    Sin,
    Cos,
}

impl FloatFormula {
    pub fn is_approximate(self) -> bool {
        use Function::*;
        match self {
            FloatFormula::Function(function) => !matches!(function, Floor | Ceil | Trunc | RoundEven),
            formula => formula == FloatFormula::FastDivide,
        }
    }
}
