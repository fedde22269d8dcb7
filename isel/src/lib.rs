//! The instruction selector of gmir.
