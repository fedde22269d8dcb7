//! The tests of gmir as a whole: its fixtures, and random programs.

pub mod random;
