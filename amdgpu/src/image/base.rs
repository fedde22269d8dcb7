//! The operations on images: `SAMPLE_C_LZ` is the base of `IMAGE_SAMPLE_C_LZ_V4_V3_nsa_gfx10`.

use std::ops::RangeInclusive;

use self::ImageOp::*;
use crate::intrinsic::AtomicOp::{self, *};
use crate::{Feature, Needs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageOp {
    Load,
    /// Four samples of one component.
    MsaaLoad,
    Store,
    Atomic(AtomicOp),
    Sample,
    Gather4,
    GetLod,
    GetResInfo,
}

impl ImageOp {
    pub const fn has_sampler(self) -> bool {
        matches!(self, Sample | Gather4 | GetLod)
    }

    /// Whether it goes through the sampler's unit, which since gfx12 has a format and a counter of its own.
    pub const fn samples(self) -> bool {
        self.has_sampler() || matches!(self, MsaaLoad)
    }

    /// Whether it gives four values, whatever its mask names.
    pub const fn gathers(self) -> bool {
        matches!(self, Gather4 | MsaaLoad)
    }
}

bitflags::bitflags! {
    /// What sets the bases of one [`ImageOp`] apart. Most add to the address.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Options: u16 {
        const OFFSET = 1 << 0;
        const BIAS = 1 << 1;
        const COMPARE = 1 << 2;
        const GRADIENTS = 1 << 3;
        /// One set of gradients serves a whole quad.
        const COARSE = 1 << 4;
        /// The gradients have 16 bits, whatever the coordinates have.
        const HALF_GRADIENTS = 1 << 5;
        /// A level of detail or a mip level follows the coordinates.
        const LEVEL = 1 << 6;
        /// A bound on the level of detail follows them.
        const CLAMP = 1 << 7;
        const LEVEL_ZERO = 1 << 8;
        /// It loads the samples of one component.
        const ONE_COMPONENT = 1 << 9;
        /// An atomic on pairs of halves or of bfloats.
        const PAIRS = 1 << 10;
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(super) struct Layouts: u8 {
        const GFX8 = 1 << 0;
        const GFX90A = 1 << 1;
        const GFX10 = 1 << 2;
        const GFX11 = 1 << 3;
        const GFX12 = 1 << 4;
    }
}

pub(super) struct BaseInfo {
    name: &'static str,
    op: ImageOp,
    options: Options,
    pub data_words: &'static [u8],
    /// The least and the most, without the leading words.
    address_words: [u8; 2],
    pub layouts: Layouts,
    pub needs: Needs,
}

/// An image instruction, apart from its sizes and layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Base(u8);

impl Base {
    pub(super) const COUNT: usize = COUNT;

    pub fn all() -> impl Iterator<Item = Base> {
        (0..COUNT as u8).map(Base)
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn numbered(index: usize) -> Option<Base> {
        (index < COUNT).then_some(Base(index as u8))
    }

    pub(super) fn info(self) -> &'static BaseInfo {
        &BASES[self.index()]
    }

    /// Without `IMAGE_`.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn op(self) -> ImageOp {
        self.info().op
    }

    pub fn options(self) -> Options {
        self.info().options
    }

    /// The same operation with other options.
    pub fn with_options(self, options: Options) -> Option<Base> {
        Base::all().find(|other| other.op() == self.op() && other.options() == options)
    }

    /// How many of these options it has.
    pub fn count(self, options: Options) -> usize {
        (self.options() & options).bits().count_ones() as usize
    }

    /// The words of the address before the gradients and coordinates.
    pub fn leading_words(self) -> usize {
        self.count(Options::OFFSET | Options::BIAS | Options::COMPARE)
    }

    /// The values at the end of the address, for an image of this shape.
    pub fn coordinates(self, dim: super::Dim) -> usize {
        if self.op() == GetResInfo { 1 } else { dim.coordinates() + self.count(Options::LEVEL | Options::CLAMP) }
    }

    pub(super) fn address_words(self) -> RangeInclusive<usize> {
        let [least, most] = self.info().address_words.map(|words| usize::from(words) + self.leading_words());
        least..=most
    }
}

include!(concat!(env!("OUT_DIR"), "/image.rs"));
