//! Instructions as text, in the syntax of LLVM's assembler. One description of each opcode serves both ways.

mod cursor;
mod notation;
mod parse;
mod print;
mod syntax;

pub use parse::Assembler;
pub use print::{print, write_register};
