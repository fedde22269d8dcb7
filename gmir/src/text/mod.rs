//! LLVM 22's `.mir` text form, in and out.
//!
//! [`MirFile`] finds the documents of a file. Its IR module is read once; after that each function can be read by a
//! [`Parser`], compiled, and written by a [`Printer`] on any thread, with no other function in memory.

mod cursor;
mod fields;
mod file;
pub mod limits;
pub(crate) mod module;
pub(crate) mod names;
mod numbers;
mod parse;
mod print;
mod spelling;
mod yaml;

pub(crate) use fields::Outline;
pub use fields::{FieldReader, FieldValue, FieldWriter};
pub use file::{Location, MirFile, locate};
pub use names::{ir_block_name, shared_array_name};
pub use parse::Parser;
pub use print::{Dump, Printer, write_module};
pub(crate) use spelling::Spellings;
pub use yaml::FlowEntries;
