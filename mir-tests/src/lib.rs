//! The tests of gmir as a whole: its fixtures, random programs, mutated inputs and worst cases.

pub mod mutate;
pub mod random;
pub mod small_kernel;
pub mod worst_cases;
