//! Bit idioms that several passes recognize, each written once.

mod byte_moves;
mod bytes;
mod logic;
mod truth_table;

pub use byte_moves::ByteMoves;
pub use bytes::{Byte, ByteMap, Signs, Word};
pub use logic::{Cut, LogicMapper};
pub use truth_table::TruthTable;
