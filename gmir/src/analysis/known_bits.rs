//! What is known of each bit of a value.

/// Bits that are known to be zero or one. For a vector, what holds in every lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}
