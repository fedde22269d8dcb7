//! The shapes of registers: `S` for scalar, `V` for vector, and then the type. A pointer is a scalar of its size.

use gmir::{Bank, Constraint, Function, Reg, Ty};
use gmir_amdgpu::{bank, class};

use crate::rule::Shapes;

/// Each of the two banks has this many shapes, in the same order.
const PER_BANK: u32 = 8;

/// A boolean in bit 0, or another scalar of less than 16 bits.
pub const S1: Shapes = Shapes(1 << 0);
pub const S16: Shapes = Shapes(1 << 1);
pub const S32: Shapes = Shapes(1 << 2);
pub const S2X16: Shapes = Shapes(1 << 3);
pub const S64: Shapes = Shapes(1 << 4);
pub const S2X32: Shapes = Shapes(1 << 5);
pub const S4X16: Shapes = Shapes(1 << 6);
/// Any other type.
const SWIDE: Shapes = Shapes(1 << 7);
/// All that takes one register.
pub const SWORD: Shapes = S1.union(S16).union(S32).union(S2X16);
/// All that takes two.
pub const SPAIR: Shapes = S64.union(S2X32).union(S4X16);
pub const SCALAR: Shapes = SWORD.union(SPAIR).union(SWIDE);

const fn in_vgprs(scalar: Shapes) -> Shapes {
    Shapes(scalar.0 << PER_BANK)
}

const fn in_either(scalar: Shapes) -> Shapes {
    scalar.union(in_vgprs(scalar))
}

pub const V16: Shapes = in_vgprs(S16);
pub const V32: Shapes = in_vgprs(S32);
pub const V2X16: Shapes = in_vgprs(S2X16);
pub const V64: Shapes = in_vgprs(S64);
pub const V2X32: Shapes = in_vgprs(S2X32);
pub const VWORD: Shapes = in_vgprs(SWORD);
pub const VPAIR: Shapes = in_vgprs(SPAIR);
pub const VECTOR: Shapes = in_vgprs(SCALAR);

pub const B16: Shapes = in_either(S16);
pub const B32: Shapes = in_either(S32);
pub const B64: Shapes = in_either(S64);
pub const WORD: Shapes = in_either(SWORD);
pub const PAIR: Shapes = in_either(SPAIR);

/// One bit for each lane, in a wave of 32 or of 64.
pub const MASK32: Shapes = Shapes(1 << (2 * PER_BANK));
pub const MASK64: Shapes = Shapes(2 << (2 * PER_BANK));
pub const MASK: Shapes = MASK32.union(MASK64);
/// Anything in accumulator registers.
pub const ACCUMULATOR: Shapes = Shapes(4 << (2 * PER_BANK));

/// Also fits an instruction without a result.
pub const ANY: Shapes = Shapes::ALL;

pub(super) fn of_register(func: &Function, reg: Reg, is_wave32: bool) -> Shapes {
    let ty = match (func.ty(reg), func.constraint(reg)) {
        (Ty::NONE, Constraint::Class(class)) => Ty::scalar(class::bits(class)),
        (ty, _) => ty,
    };
    func.bank(reg).map_or(Shapes::NONE, |bank| of(bank, ty, is_wave32))
}

#[inline]
pub(super) fn of(bank: Bank, ty: Ty, is_wave32: bool) -> Shapes {
    let scalar = match (ty.element_bits(), ty.lanes()) {
        (32, 1) => S32,
        (64, 1) => S64,
        (16, 1) => S16,
        (16, 2) => S2X16,
        (32, 2) => S2X32,
        (16, 4) => S4X16,
        (..16, 1) => S1,
        _ => SWIDE,
    };
    match bank {
        bank::VGPR => in_vgprs(scalar),
        bank::SGPR => scalar,
        bank::VCC if is_wave32 => MASK32,
        bank::VCC => MASK64,
        _ => ACCUMULATOR,
    }
}
