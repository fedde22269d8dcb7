//! What the hardware asks of the address of a machine instruction, beyond that it be in bounds.
//!
//! A real GPU quietly cuts an offset short or drops the low bits of an address. Here that is an error.

use std::ops::RangeInclusive;

use gmir_amdgpu::{Feature, Generation, Gpu, Role};

use super::site::Site;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Path {
    Scalar,
    ScalarBuffer,
    Flat,
    Global,
    Scratch,
    /// A buffer instruction on the stack.
    Swizzled,
    Buffer,
    Lds,
}

/// What must hold of the parts of each address.
#[derive(Clone, Copy)]
pub(super) struct Demands {
    pub align: u64,
    /// Each register is checked by itself, so none may be negative.
    pub unsigned_terms: bool,
    /// The two low bits of the two registers are added apart from the rest.
    pub no_low_carry: bool,
    /// Why the instruction is wrong for any address.
    pub flaw: Option<&'static str>,
}

impl Demands {
    pub const NONE: Demands = Demands { align: 1, unsigned_terms: false, no_low_carry: false, flaw: None };

    /// For an access of `bytes` at an immediate offset.
    pub fn new(site: &Site<'_>, path: Path, offset: i64, bytes: u64) -> Demands {
        let gpu = site.gpu;
        let [has_vector_address, has_scalar_address] = [Role::Vaddr, Role::Saddr].map(|it| site.position(it).is_some());
        let is_spoiled = path == Path::Scratch
            && offset < 0
            && (gpu.has(Feature::NegativeScratchOffsetBug) && has_scalar_address
                || gpu.has(Feature::NegativeUnalignedScratchOffsetBug) && has_vector_address && offset % 4 != 0);
        Demands {
            align: alignment(gpu, path, bytes),
            unsigned_terms: path == Path::Scratch && !gpu.has(Feature::Gfx12)
                || path == Path::Swizzled && !gpu.has(Feature::Gfx9)
                || path == Path::Lds && !gpu.has(Feature::Gfx7),
            no_low_carry: path == Path::Scratch
                && has_vector_address
                && has_scalar_address
                && gpu.generation() == Generation::Gfx11,
            flaw: match () {
                () if !offsets(gpu, path).contains(&offset) => Some("the offset does not fit the instruction"),
                () if is_spoiled => Some("this GPU mishandles such a negative offset"),
                () => None,
            },
        }
    }
}

fn offsets(gpu: &Gpu, path: Path) -> RangeInclusive<i64> {
    let flat_limit = if gpu.has(Feature::Gfx10) && !gpu.has(Feature::Gfx11) { 1 << 11 } else { 1 << 12 };
    match path {
        Path::Scalar | Path::Flat | Path::Global | Path::Scratch if gpu.has(Feature::Gfx12) => {
            -(1 << 23)..=(1 << 23) - 1
        }
        Path::ScalarBuffer | Path::Buffer if gpu.has(Feature::Gfx12) => 0..=(1 << 23) - 1,
        Path::Scalar if gpu.has(Feature::Gfx9) => -(1 << 20)..=(1 << 20) - 1,
        Path::Scalar | Path::ScalarBuffer if !gpu.has(Feature::Gfx8) => 0..=1020,
        Path::Scalar | Path::ScalarBuffer => 0..=(1 << 20) - 1,
        Path::Flat if !gpu.has(Feature::Gfx9) => 0..=0,
        Path::Flat => 0..=flat_limit - 1,
        Path::Global | Path::Scratch => -flat_limit..=flat_limit - 1,
        Path::Swizzled | Path::Buffer => 0..=4095,
        Path::Lds => 0..=0xffff,
    }
}

fn alignment(gpu: &Gpu, path: Path, bytes: u64) -> u64 {
    let allows = |feature| gpu.has(feature) && gpu.has(Feature::UnalignedAccessMode);
    let splits_lds = gpu.has(Feature::LdsMisalignedBug) && !gpu.has(Feature::CuMode) && bytes > 4;
    match path {
        Path::Lds if splits_lds || !allows(Feature::UnalignedDsAccess) => bytes.next_power_of_two(),
        Path::Scratch | Path::Swizzled if !allows(Feature::UnalignedScratchAccess) => bytes.min(4),
        Path::Flat | Path::Global if !allows(Feature::UnalignedBufferAccess) => bytes.min(4),
        Path::Buffer if !gpu.has(Feature::Gfx7) => bytes.min(4),
        _ => 1,
    }
}
