//! LLVM 22's `.mir` text form, in and out.

pub(crate) mod ir_types;
pub(crate) mod yaml;
