//! From LLVM IR to the generic MIR that the combiner and the legalizer take.

mod access;
pub mod promote;
pub mod spaces;
