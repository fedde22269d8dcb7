//! The family of image intrinsics.

use std::ops::Range;

use gmir::Intrinsic;

use super::{AtomicOp, FAMILIES, Family};
use crate::image::{Base, Dim, ImageOp, Options};

/// An image intrinsic. Positions count among the inputs of the instruction, where the intrinsic itself is input 0 and
/// any data comes next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    pub base: Base,
    pub op: ImageOp,
    pub dim: Dim,
    /// A store has no result, nor has a sample that only warms the cache.
    pub returns: bool,
    /// The number of data operands.
    pub num_data: usize,
    /// An atomic has none.
    pub dmask: Option<usize>,
    /// The whole address: a texel offset, a bias and a depth to compare, where it has them; gradients; coordinates.
    pub address: Range<usize>,
    pub gradients: Range<usize>,
    /// They end with the level of detail, the clamp or the mip level, if there is one.
    pub coordinates: Range<usize>,
    pub resource: usize,
    /// `unorm` follows it.
    pub sampler: Option<usize>,
    /// Bit 0 is `tfe` and bit 1 is `lwe`.
    pub fail_control: usize,
    pub cache_policy: usize,
}

impl Image {
    pub fn of(intrinsic: Intrinsic) -> Option<Image> {
        let Family::Image { base, dim, returns } = FAMILIES[intrinsic.index()] else { return None };
        let op = base.op();
        let num_data = match op {
            ImageOp::Atomic(AtomicOp::CmpSwap) => 2,
            ImageOp::Atomic(_) | ImageOp::Store => 1,
            _ => 0,
        };
        let dmask = (!matches!(op, ImageOp::Atomic(_))).then_some(1 + num_data);
        let start = 1 + num_data + usize::from(dmask.is_some());
        let first_gradient = start + base.leading_words();
        let first_coordinate = first_gradient + base.count(Options::GRADIENTS) * dim.gradients();
        let resource = first_coordinate + base.coordinates(dim);
        let sampler = op.has_sampler().then_some(resource + 1);
        let fail_control = sampler.map_or(resource + 1, |sampler| sampler + 2);
        Some(Image {
            base,
            op,
            dim,
            returns,
            num_data,
            dmask,
            address: start..resource,
            gradients: first_gradient..first_coordinate,
            coordinates: first_coordinate..resource,
            resource,
            sampler,
            fail_control,
            cache_policy: fail_control + 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::intrinsic;

    #[test]
    fn the_operands_of_a_sample_are_placed() {
        let image = Image::of(intrinsic::IMAGE_SAMPLE_C_D_CL_O_CUBE).unwrap();
        assert_eq!((image.dmask, image.gradients, image.coordinates), (Some(1), 4..8, 8..12));
        assert_eq!((image.resource, image.sampler, image.cache_policy), (12, Some(13), 16));
    }
}
