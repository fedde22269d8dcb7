//! The sizes past which input is refused. Both readers keep to them, so whoever walks a type or a constant may recurse.

use crate::{Error, ErrorKind};

/// Of a file. Offsets into it have 32 bits.
pub const FILE_BYTES: usize = 512 << 20;
/// Of types, of constants and of metadata that is spelled out in place.
pub const NESTING: u32 = 200;
pub const INTEGER_BITS: u32 = 1 << 16;
pub const VECTOR_LANES: u32 = 0xffff;
/// Of a vector as a whole.
pub const VECTOR_BITS: u64 = 1 << 20;
/// Of any type in memory.
pub const TYPE_BYTES: u64 = 1 << 48;
pub const ADDRESS_SPACE: u32 = 0xfffe;
/// Of one `!range`, which any number of instructions may share.
pub const RANGES: usize = 256;
/// Of the spelling of one float.
pub const FLOAT_LITERAL_BYTES: usize = 2000;
/// Of what a text spells shortly and memory holds in full: wide integers, and a group of attributes for each use.
pub const EXPANSION_BYTES: usize = 256 << 20;

#[cold]
pub fn exceeded(what: &str, limit: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("{what} is past the limit of {limit}"))
}
