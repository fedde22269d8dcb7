//! Matrix products, and conversions of the small floats that they take.

use super::Number;

/// The product of two matrices, added to a third. Their elements are spread over the lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// The rows of the sum, and its columns.
    pub size: u32,
    /// The columns of the left factor, with the zeros of a sparse one.
    pub depth: u32,
    /// How many such products it makes side by side.
    pub blocks: u32,
    pub sum: Number,
    /// The instruction says whether those that are unsigned here have a sign.
    pub factors: [Number; 2],
    pub variety: Variety,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Variety: u8 {
        /// The left factor holds two of every four elements of a row, and another operand says which.
        const SPARSE = 1 << 0;
        /// The instruction names the type of each factor.
        const ANY_FORMAT = 1 << 1;
        /// Every 32 elements of a factor's row or column share a power of two.
        const SCALED = 1 << 2;
        /// Where the sum takes half of each word, the other half comes from the addend.
        const KEEPS_OTHER_HALF = 1 << 3;
    }
}

/// Sources of less than a word are a part of one, and so are such results, which leave the rest of it as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recoding {
    pub count: u32,
    pub result: Number,
    pub source: Number,
    pub method: Method,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Method: u8 {
        /// The elements come from two operands in turn.
        const INTERLEAVED = 1 << 0;
        /// The next operand has random bits, which are added below the last place that is kept.
        const STOCHASTIC = 1 << 1;
        /// The last operand is a float, whose power of two the smaller type counts in.
        const SCALED = 1 << 2;
    }
}
