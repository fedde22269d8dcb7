//! LLVM 22's `.mir` text form, in and out.
//!
//! [`MirFile`] finds the documents of a file. Its IR module is read once; after that each function can be read by a
//! [`Parser`], compiled, and written by a [`Printer`] on any thread, with no other function in memory.

mod cursor;
mod file;
pub mod limits;
pub(crate) mod module;
mod names;
mod numbers;
mod parse;
mod print;
mod spelling;
pub(crate) mod yaml;

pub use file::{Location, MirFile, locate};
pub use names::ir_block_name;
pub use parse::Parser;
pub use print::{Dump, Printer};
pub(crate) use spelling::Spellings;
pub use yaml::boolean;
