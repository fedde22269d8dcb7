//! Byte shuffles on the scalar unit, which has no instruction for them.

use gmir::idioms::{ByteMap, ByteMoves, Signs, Word};
use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Builder, Reg, Ty};
use gmir_amdgpu::bank;

use super::{Combine, Rule};
use crate::rules;

pub const RULES: &[Rule] = rules! {
    /// A uniform word that is put together from bytes is made again, if that takes fewer shifts and masks.
    "scalar-bytes" BANKED [G_OR] => scalar_bytes;
};

fn scalar_bytes(c: &mut Combine) -> Option<Reg> {
    (c.ty == Ty::S32 && c.func.bank(c.result) == Some(bank::SGPR)).needs("a word in a scalar register")?;
    let [left, right] = c.inputs().map(|input| c.known(input));
    let (func, bits) = (&*c.builder.func, &mut *c.bits);
    let map = left
        .is_disjoint_from(right)
        .then(|| ByteMap::of(func, c.result, Signs::Stop, c.target, bits))
        .flatten()
        .needs("inputs that are disjoint, and made of whole bytes of other values")?;
    let is_scalar =
        |Word { reg, .. }| func.bank(reg) == Some(bank::SGPR) && matches!(func.ty(reg).bits(), 16 | 32 | 64);
    let mut sources = map.bytes().iter().filter_map(|byte| byte.place());
    let plan = ByteMoves::of(&map, false)
        .filter(|plan| plan.cost() < map.replaced)
        .needs("the new form to take fewer operations")?;
    sources
        .all(|(word, _)| is_scalar(word) && func.ty(word.reg).is_scalar())
        .needs("all bytes to come from scalar registers")
        .map(|()| plan.build(c, word_of))
}

fn word_of(builder: &mut Builder<'_>, Word { reg, index }: Word) -> Reg {
    match builder.ty(reg) {
        Ty::S64 => builder.halves(reg)[usize::from(index)],
        // A shift by zero of a register with a class would not fold, and the plan would cost more than it said.
        Ty::S32 if builder.func.constraint(reg) != builder.constraint => builder.copy(Ty::S32, reg),
        _ => builder.anyext(Ty::S32, reg),
    }
}
