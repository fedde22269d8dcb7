//! The shapes of images.

use self::Dim::*;

/// The shape of an image, numbered as the `dim` operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2ArrayMsaa,
}

impl Dim {
    pub fn numbered(number: i64) -> Option<Dim> {
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2ArrayMsaa].get(usize::try_from(number).ok()?).copied()
    }

    pub const fn coordinates(self) -> usize {
        match self {
            D1 => 1,
            D2 | D1Array => 2,
            D3 | Cube | D2Array | D2Msaa => 3,
            D2ArrayMsaa => 4,
        }
    }

    pub const fn gradients(self) -> usize {
        match self {
            D1 | D1Array => 2,
            D3 => 6,
            _ => 4,
        }
    }

    /// The `da` operand of the GPUs that have no `dim`.
    pub const fn is_array(self) -> bool {
        matches!(self, Cube | D1Array | D2Array | D2ArrayMsaa)
    }
}
