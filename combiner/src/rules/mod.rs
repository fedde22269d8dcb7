//! The rules that serve any target, in groups that a target's [`Table`](crate::Table) chooses from.

mod arithmetic;
mod casts;
mod compares;
mod division;
mod floats;
mod halves;
mod logic;
mod memory;
mod multiplies;
mod selects;
mod shifts;
mod short_lanes;
mod signs;
mod threading;
