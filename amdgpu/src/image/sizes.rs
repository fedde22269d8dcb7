//! How many words of data and address the fields of an image instruction ask for. `field` gives each immediate.

use super::{Dim, ImageOp, ImageOpcode, Options};
use crate::field::cpol;
use crate::{Feature, Features, Role};

impl ImageOpcode {
    pub(crate) fn data_words_used(&self, features: Features, field: impl Fn(Role) -> i64) -> usize {
        let channels = if self.base.op().gathers() { 4 } else { field(Role::Dmask).count_ones() as usize };
        let is_packed = field(Role::D16) != 0 && !features.has(Feature::UnpackedD16);
        let has_status = field(Role::Tfe) != 0 || field(Role::Lwe) != 0;
        channels.div_ceil(if is_packed { 2 } else { 1 }) + usize::from(has_status)
    }

    /// `None` before gfx10, where only the resource knows the shape of the image.
    pub(crate) fn address_words_used(&self, features: Features, field: impl Fn(Role) -> i64) -> Option<usize> {
        let (base, dim) = (self.base, Dim::numbered(field(Role::Dim)).filter(|_| self.layout.is_rdna())?);
        let (is_a16, has_g16) = (field(Role::A16) != 0, features.has(Feature::G16));
        // The gradients along each of the screen's two axes start a new word.
        let per_word = if base.options().contains(Options::HALF_GRADIENTS) || is_a16 && !has_g16 { 2 } else { 1 };
        let gradients = base.count(Options::GRADIENTS) * 2 * (dim.gradients() / 2).div_ceil(per_word);
        Some(base.leading_words() + gradients + base.coordinates(dim).div_ceil(if is_a16 { 2 } else { 1 }))
    }

    /// Whether it has the very registers that the hardware uses, as far as the instruction tells.
    pub fn is_sized_for(&self, features: Features, field: impl Fn(Role) -> i64) -> bool {
        let is_atomic = matches!(self.base.op(), ImageOp::Atomic(_));
        let has_data = self.base.op() != ImageOp::Sample || field(Role::Dmask) != 0;
        self.data_words == if has_data { self.data_words_used(features, &field).max(1) } else { 0 }
            && self.address_words_used(features, &field).is_none_or(|words| words == self.address_words)
            && (!is_atomic || self.returns == (field(Role::Cpol) & cpol::GLC != 0))
    }
}
