//! LLVM 22's `.mir` text form, in and out.
