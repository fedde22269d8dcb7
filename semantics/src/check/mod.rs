//! Compares a function before and after a pass, by running both.
