//! Lowerings in generic opcodes, for any target's table. One module has one family of operations.

pub mod artifact;
pub mod bytes;
pub mod convert;
pub mod divide;
pub mod float;
pub mod integer;
pub mod lane_masks;
pub mod memory;
pub mod multiply;
pub mod shift;
pub mod vector;
