//! Intrinsics: `UBFE` is `llvm.amdgcn.ubfe`, and `RETURNADDRESS` is `llvm.returnaddress`.

mod buffer;
mod image;

pub use buffer::{AtomicOp, Buffer, BufferOp};
use gmir::target::Divergence::{self, *};
use gmir::target::IntrinsicInfo;
use gmir::{Intrinsic, Opcode, Props};
pub use image::Image;

use self::AtomicOp::*;
use self::BufferOp::*;
use crate::image::{Base, Dim, base};
use crate::{name_hash, op};

/// What the table says of an intrinsic that is one of many alike.
#[derive(Clone, Copy)]
enum Family {
    None,
    Image { base: Base, dim: Dim, returns: bool },
    Buffer(Buffer),
    Instruction(Opcode),
}

include!(concat!(env!("OUT_DIR"), "/intrinsic.rs"));

pub fn name(intrinsic: Intrinsic) -> &'static str {
    INFO[intrinsic.index()].name
}

/// Finds an intrinsic by its full name.
pub fn find(name: &str) -> Option<Intrinsic> {
    name_hash::probe(BY_NAME, name, |number| INFO[number].name).ok().map(|number| Intrinsic(number as u16))
}

/// An opcode of the operation that it stands for: `V_MFMA_F32_4X4X1F32_e64` for `mfma.f32.4x4x1f32`.
pub fn instruction(intrinsic: Intrinsic) -> Option<Opcode> {
    if let Family::Instruction(opcode) = FAMILIES[intrinsic.index()] { Some(opcode) } else { None }
}

/// Whether it moves data from memory straight into LDS.
pub fn loads_into_lds(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, GLOBAL_LOAD_LDS | LOAD_TO_LDS) || Buffer::of(intrinsic).is_some_and(|it| it.op == LoadToLds)
}

pub(crate) fn divergence(intrinsic: Intrinsic) -> Divergence {
    DIVERGENCE[intrinsic.index()]
}

/// Whether it is a dense MFMA operation, whose third argument is the addend.
pub const fn is_mfma(intrinsic: Intrinsic) -> bool {
    MFMA_F32_32X32X1F32.0 <= intrinsic.0 && intrinsic.0 <= MFMA_SCALE_F32_32X32X64_F8F6F4.0
}

/// Whether it is an MFMA, SMFMAC or WMMA operation.
pub const fn is_matrix(intrinsic: Intrinsic) -> bool {
    MFMA_F32_32X32X1F32.0 <= intrinsic.0 && intrinsic.0 <= WMMA_I32_16X16X16_IU4.0
}

/// Whether it is one of `wave.reduce.*`.
pub const fn is_reduction(intrinsic: Intrinsic) -> bool {
    WAVE_REDUCE_ADD.0 <= intrinsic.0 && intrinsic.0 <= WAVE_REDUCE_FMAX.0
}
