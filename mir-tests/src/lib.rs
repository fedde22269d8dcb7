//! The tests of gmir as a whole: its fixtures, random programs and mutated inputs.

pub mod mutate;
pub mod random;
