//! The C interface. `include/gmir.h` is its documentation, and says what each pointer must be.

mod binary;
mod builder;
mod compiler;
mod error;
mod raw;
mod simulate;
