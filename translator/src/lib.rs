//! From LLVM IR to the generic MIR that the combiner and the legalizer take.
