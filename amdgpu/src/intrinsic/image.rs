//! The family of image intrinsics.

use std::ops::Range;

use gmir::{Intrinsic, Opcode};

use super::AtomicOp;
use crate::{Desc, Feature, Generation, Gpu};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageOp {
    Load,
    /// Four samples of one component.
    MsaaLoad,
    Store,
    Atomic(AtomicOp),
    Sample,
    /// A sample without a result.
    Prefetch,
    Gather4,
    GetLod,
    GetResInfo,
}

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

/// The name of each, with its number of coordinates and of gradients.
const DIMS: [(Dim, &str, usize, usize); 8] = [
    (Dim::D1, "1d", 1, 2),
    (Dim::D2, "2d", 2, 4),
    (Dim::D3, "3d", 3, 6),
    (Dim::Cube, "cube", 3, 4),
    (Dim::D1Array, "1darray", 2, 2),
    (Dim::D2Array, "2darray", 3, 4),
    (Dim::D2Msaa, "2dmsaa", 3, 4),
    (Dim::D2ArrayMsaa, "2darraymsaa", 4, 4),
];

impl Dim {
    pub fn numbered(number: i64) -> Option<Dim> {
        Some(DIMS.get(usize::try_from(number).ok()?)?.0)
    }

    pub const fn coordinates(self) -> usize {
        DIMS[self as usize].2
    }

    pub const fn gradients(self) -> usize {
        DIMS[self as usize].3
    }

    /// The `da` operand of the GPUs that have no `dim`.
    pub const fn is_array(self) -> bool {
        matches!(self, Dim::Cube | Dim::D1Array | Dim::D2Array | Dim::D2ArrayMsaa)
    }
}

/// An image intrinsic. Positions count among the inputs of the instruction, where the intrinsic itself is input 0 and
/// any data comes next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    pub op: ImageOp,
    pub dim: Dim,
    /// The name without `image.` and the shape, such as `sample.c.lz`.
    pub operation: &'static str,
    /// The number of data operands.
    pub num_data: usize,
    /// An atomic has none.
    pub dmask: Option<usize>,
    /// The whole address: a texel offset, a bias and a depth to compare, where it has them; gradients; coordinates.
    pub address: Range<usize>,
    pub bias: Option<usize>,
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

/// What chooses among the opcodes of one image operation.
#[derive(Clone, Copy, Debug)]
pub struct ImageVariant {
    pub data_words: u32,
    pub address_words: u32,
    /// The address is in several registers.
    pub is_scattered: bool,
    /// The gradients have 16 bits, whatever the coordinates have.
    pub has_half_gradients: bool,
    pub returns: bool,
}

const NO_RESULT: &str = ".nortn";

impl Image {
    pub fn of(intrinsic: Intrinsic) -> Option<Image> {
        let name = super::name(intrinsic).strip_prefix("llvm.amdgcn.image.")?;
        let (operation, dim) = name.trim_end_matches(NO_RESULT).rsplit_once('.')?;
        let &(dim, _, coordinates, gradients) = DIMS.iter().find(|row| row.1 == dim)?;
        let (head, options) = operation.split_once('.').unwrap_or((operation, ""));
        let (op, num_data) = match head {
            "load" => (ImageOp::Load, 0),
            "msaa" if options == "load" => (ImageOp::MsaaLoad, 0),
            "msaa" => (ImageOp::Load, 0),
            "store" => (ImageOp::Store, 1),
            "atomic" => (ImageOp::Atomic(AtomicOp::named(options)?), 1 + usize::from(options == "cmpswap")),
            "sample" if name.ends_with(NO_RESULT) => (ImageOp::Prefetch, 0),
            "sample" => (ImageOp::Sample, 0),
            "gather4" => (ImageOp::Gather4, 0),
            "getlod" => (ImageOp::GetLod, 0),
            _ => (ImageOp::GetResInfo, 0),
        };
        let count = |wanted: &[&str]| options.split('.').filter(|option| wanted.contains(option)).count();
        let dmask = (head != "atomic").then_some(1 + num_data);
        let start = 1 + num_data + usize::from(dmask.is_some());
        let first_gradient = start + count(&["o", "b", "c"]);
        let first_coordinate = first_gradient + count(&["d", "cd"]) * gradients;
        let coordinates = if op == ImageOp::GetResInfo { 1 } else { coordinates + count(&["l", "cl", "mip"]) };
        let resource = first_coordinate + coordinates;
        let sampler = matches!(op, ImageOp::Sample | ImageOp::Prefetch | ImageOp::Gather4 | ImageOp::GetLod)
            .then_some(resource + 1);
        let fail_control = sampler.map_or(resource + 1, |sampler| sampler + 2);
        Some(Image {
            op,
            dim,
            operation,
            num_data,
            dmask,
            address: start..resource,
            bias: (count(&["b"]) == 1).then(|| start + count(&["o"])),
            gradients: first_gradient..first_coordinate,
            coordinates: first_coordinate..resource,
            resource,
            sampler,
            fail_control,
            cache_policy: fail_control + 1,
        })
    }

    /// The machine opcode, if the GPU has it.
    pub fn opcode(&self, gpu: &Gpu, variant: ImageVariant) -> Option<Opcode> {
        let ImageVariant { data_words, address_words, .. } = variant;
        let is_atomic = matches!(self.op, ImageOp::Atomic(_));
        let operation = self.operation.replace("get", "get_").replace('.', "_").to_ascii_uppercase();
        let g16 = if variant.has_half_gradients && !self.gradients.is_empty() { "_G16" } else { "" };
        let blind = if is_atomic && !variant.returns { "_NORTN" } else { "" };
        let nsa = if variant.is_scattered { "_nsa" } else { "" };
        let encoding = match gpu.generation() {
            Generation::Gfx11 => "_gfx11",
            Generation::Gfx10 => "_gfx10",
            _ if gpu.has(Feature::Gfx90a) => "_gfx90a",
            _ if is_atomic => "_vi",
            _ => "",
        };
        let data = if self.op == ImageOp::Prefetch { "nortn".to_owned() } else { format!("V{data_words}") };
        let name = format!("IMAGE_{operation}{g16}{blind}_{data}_V{address_words}{nsa}{encoding}");
        crate::ISA
            .opcode_named(&name)
            .filter(|&opcode| Desc::of(opcode).is_some_and(|it| it.needs().met_by(gpu.features())))
    }

    /// The intrinsic that does the same when the last coordinate, a level of detail or a mip level, is zero.
    pub fn at_level_zero(&self) -> Option<Intrinsic> {
        let words = self.operation.split('.').filter(|&word| word != "mip");
        let operation = words.map(|word| if word == "l" { "lz" } else { word }).collect::<Vec<_>>().join(".");
        let ending = if self.op == ImageOp::Prefetch { NO_RESULT } else { "" };
        let name = format!("llvm.amdgcn.image.{operation}.{}{ending}", DIMS[self.dim as usize].1);
        super::find(&name).filter(|_| operation != self.operation)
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

    #[test]
    fn a_level_of_zero_has_a_shorter_form() {
        let shorter = |intrinsic| Image::of(intrinsic).unwrap().at_level_zero();
        assert_eq!(shorter(intrinsic::IMAGE_SAMPLE_C_L_O_2D), Some(intrinsic::IMAGE_SAMPLE_C_LZ_O_2D));
        assert_eq!(shorter(intrinsic::IMAGE_STORE_MIP_3D), Some(intrinsic::IMAGE_STORE_3D));
        assert_eq!(shorter(intrinsic::IMAGE_SAMPLE_CL_1D), None);
    }
}
