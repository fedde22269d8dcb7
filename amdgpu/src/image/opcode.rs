//! The fields of an image opcode: how they are packed into its number, and spelled in its name.

use std::fmt;

use gmir::Opcode;

use self::ImageLayout::*;
use super::base::Layouts;
use super::{Base, ImageOp};
use crate::{Feature, Gpu, Needs, desc};

/// The order and meaning of an instruction's operands. With `Nsa`, its address is in separate registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageLayout {
    Gfx8,
    Gfx90a,
    Gfx10,
    Gfx10Nsa,
    Gfx11,
    Gfx11Nsa,
    /// Every address is in separate registers.
    Gfx12,
}

const LAYOUTS: [ImageLayout; 7] = [Gfx8, Gfx90a, Gfx10, Gfx10Nsa, Gfx11, Gfx11Nsa, Gfx12];

impl ImageLayout {
    pub fn of(gpu: &Gpu, is_scattered: bool) -> Option<ImageLayout> {
        LAYOUTS.into_iter().find(|layout| {
            (layout.is_scattered() == is_scattered || *layout == Gfx12) && layout.needs().met_by(gpu.features())
        })
    }

    pub const fn is_scattered(self) -> bool {
        matches!(self, Gfx10Nsa | Gfx11Nsa)
    }

    pub(super) const fn is_rdna(self) -> bool {
        !matches!(self, Gfx8 | Gfx90a)
    }

    pub(super) const fn needs(self) -> Needs {
        match self {
            Gfx8 => Needs::new(&[Feature::Images], &[Feature::Gfx90a, Feature::Gfx10]),
            Gfx90a => Needs::new(&[Feature::Images, Feature::Gfx90a], &[]),
            Gfx10 | Gfx10Nsa => Needs::new(&[Feature::Images, Feature::Gfx10], &[Feature::Gfx11]),
            Gfx11 | Gfx11Nsa => Needs::new(&[Feature::Images, Feature::Gfx11], &[Feature::Gfx12]),
            Gfx12 => Needs::new(&[Feature::Images, Feature::Gfx12], &[]),
        }
    }

    const fn column(self) -> Layouts {
        match self {
            Gfx8 => Layouts::GFX8,
            Gfx90a => Layouts::GFX90A,
            Gfx10 | Gfx10Nsa => Layouts::GFX10,
            Gfx11 | Gfx11Nsa => Layouts::GFX11,
            Gfx12 => Layouts::GFX12,
        }
    }

    fn suffix(self, op: ImageOp) -> &'static str {
        match self {
            Gfx8 if matches!(op, ImageOp::Atomic(_)) => "_vi",
            Gfx8 => "",
            Gfx90a => "_gfx90a",
            Gfx10 => "_gfx10",
            Gfx10Nsa => "_nsa_gfx10",
            Gfx11 => "_gfx11",
            Gfx11Nsa => "_nsa_gfx11",
            Gfx12 => "_gfx12",
        }
    }
}

/// A base with its fields. It is displayed under LLVM's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageOpcode {
    pub base: Base,
    pub layout: ImageLayout,
    /// Without a result, a sample only warms the cache, and has no data.
    pub returns: bool,
    pub data_words: usize,
    pub address_words: usize,
}

/// The most kinds of data, and sizes of address, that a base has.
const DATA_FORMS: usize = 6;
const ADDRESS_SIZES: usize = 9;

/// How many numbers each base takes. Those of the first follow the opcodes of the table.
pub(super) const STRIDE: usize = LAYOUTS.len() * DATA_FORMS * ADDRESS_SIZES;
const FIRST: usize = Opcode::FIRST_TARGET as usize + desc::COUNT;
const _: () = assert!(FIRST + Base::COUNT * STRIDE <= u16::MAX as usize);

/// Whether there is a result, and the words of data, for each form of a base.
fn data_forms(base: Base) -> impl Iterator<Item = (bool, usize)> {
    let (op, sizes) = (base.op(), base.info().data_words.iter().map(|&words| usize::from(words)));
    let with_result = sizes.clone().filter(move |_| op != ImageOp::Store).map(|words| (true, words));
    let without = sizes.filter(move |_| matches!(op, ImageOp::Store | ImageOp::Atomic(_))).map(|words| (false, words));
    with_result.chain(without).chain((op == ImageOp::Sample).then_some((false, 0)))
}

impl ImageOpcode {
    /// `None` for any other opcode, and for those that intersect rays, which are rows of the table.
    pub fn of(opcode: Opcode) -> Option<ImageOpcode> {
        let (base, fields) = split(opcode)?;
        let (returns, data_words) = data_forms(base).nth(fields / ADDRESS_SIZES % DATA_FORMS)?;
        let address_words = base.address_words().start() + fields % ADDRESS_SIZES;
        let layout = LAYOUTS[fields / ADDRESS_SIZES / DATA_FORMS];
        Some(ImageOpcode { base, layout, returns, data_words, address_words }).filter(ImageOpcode::exists)
    }

    /// `None` if no GPU has the base with these fields.
    pub fn opcode(&self) -> Option<Opcode> {
        let data = data_forms(self.base).position(|form| form == (self.returns, self.data_words));
        let data = data.filter(|_| self.exists())?;
        let address = self.address_words - self.base.address_words().start();
        let fields = (self.layout as usize * DATA_FORMS + data) * ADDRESS_SIZES + address;
        Some(Opcode((FIRST + self.base.index() * STRIDE + fields) as u16))
    }

    /// Every opcode that has fields.
    pub fn all() -> impl Iterator<Item = Opcode> {
        let numbers = (FIRST..FIRST + Base::COUNT * STRIDE).map(|number| Opcode(number as u16));
        numbers.filter(|&opcode| ImageOpcode::of(opcode).is_some())
    }

    fn exists(&self) -> bool {
        self.base.info().layouts.contains(self.layout.column())
            && self.base.address_words().contains(&self.address_words)
            && (self.address_words > 1 || !self.layout.is_scattered())
            && (self.data_words > 0 || self.layout.is_rdna())
    }

    pub(crate) fn named(name: &str) -> Option<Opcode> {
        let rest = name.strip_prefix("IMAGE_")?;
        let fits = |base: &Base| rest.starts_with(base.name());
        let base = Base::all().filter(fits).max_by_key(|base| base.name().len())?;
        let address = rest.rsplit_once("_V")?.1;
        let (digits, suffix) = address.split_at(address.find('_').unwrap_or(address.len()));
        let layout = LAYOUTS.into_iter().find(|layout| layout.suffix(base.op()) == suffix)?;
        let address_words = digits.parse().ok()?;
        let with_data = |(returns, data_words)| ImageOpcode { base, layout, returns, data_words, address_words };
        data_forms(base).map(with_data).find(|it| it.to_string() == name)?.opcode()
    }
}

/// The base, and the other fields as one number.
pub(super) fn split(opcode: Opcode) -> Option<(Base, usize)> {
    let number = opcode.index().checked_sub(FIRST)?;
    Some((Base::numbered(number / STRIDE)?, number % STRIDE))
}

impl fmt::Display for ImageOpcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IMAGE_{}", self.base.name())?;
        match (self.base.op(), self.returns) {
            (ImageOp::Sample, false) => write!(f, "_nortn")?,
            (ImageOp::Atomic(_), false) => write!(f, "_NORTN_V{}", self.data_words)?,
            _ => write!(f, "_V{}", self.data_words)?,
        }
        write!(f, "_V{}{}", self.address_words, self.layout.suffix(self.base.op()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ISA;
    use crate::image::base;

    #[test]
    fn each_opcode_is_found_by_its_name_and_by_its_fields() {
        for opcode in ImageOpcode::all() {
            assert_eq!(ISA.opcode_named(ISA.opcode_name(opcode)), Some(opcode));
            assert_eq!(ImageOpcode::of(opcode).unwrap().opcode(), Some(opcode));
        }
    }

    #[test]
    fn the_fields_of_each_base_fit_its_numbers() {
        for base in Base::all() {
            assert!(data_forms(base).count() <= DATA_FORMS && base.address_words().count() <= ADDRESS_SIZES);
        }
    }

    #[test]
    fn a_name_gives_the_fields() {
        let fields = |name| ImageOpcode::of(ISA.opcode_named(name)?);
        let sample =
            ImageOpcode { base: base::SAMPLE_C_LZ, layout: Gfx10Nsa, returns: true, data_words: 4, address_words: 3 };
        assert_eq!(fields("IMAGE_SAMPLE_C_LZ_V4_V3_nsa_gfx10"), Some(sample));
        assert!(!fields("IMAGE_ATOMIC_ADD_NORTN_V1_V2_vi").unwrap().returns);
        for name in ["IMAGE_SAMPLE", "IMAGE_SAMPLE_V4_V02", "IMAGE_SAMPLE_V4_V1_nsa_gfx10", "IMAGE_SAMPLE_nortn_V1"] {
            assert_eq!(fields(name), None, "{name}");
        }
    }
}
