//! Vectors of a length that the target cannot index are carried round loops in longer ones.
//!
//! The legalizer pads such a vector at each access, and would split its phis: two copies of all of it for each insertion.
//! A divergent index takes a select for each element instead, so padding only pays where there is none.

use gmir::op::*;
use gmir::pass::fired;
use gmir::*;
use smallvec::SmallVec;

use super::{Machine, PAD};

pub(super) fn pad_phis<T: Machine>(func: &mut Function, context: &mut PassContext<'_, T>) {
    if !func.may_contain(G_INSERT_VECTOR_ELT) {
        return;
    }
    let definitions = |func: &Function, opcode| {
        let regs = func.regs.iter_enumerated().filter(|(_, reg)| reg.ty.is_vector() && padded::<T>(reg.ty) != reg.ty);
        Vec::from_iter(regs.filter_map(|(reg, _)| Some((reg, func.def_with(reg, opcode)?))))
    };
    let mut insertions = definitions(func, G_INSERT_VECTOR_ELT);
    insertions.retain(|&(_, inst)| func.constant(func.input(inst, 2)).is_none());
    if insertions.is_empty() {
        return;
    }
    // Vectors of one size are taken for one array, whatever casts lie between them.
    let mut is_uniform = SmallVec::<[Option<bool>; 32]>::from_elem(None, T::MOST_INDEXED_WORDS as usize);
    let uniformity = context.analyses.uniformity(func, context.target).uniformity;
    let words = |func: &Function, vector| (func.ty(vector).bits() / 32) as usize;
    for (vector, inst) in insertions {
        *is_uniform[words(func, vector)].get_or_insert(true) &= !uniformity.is_divergent(func.input(inst, 2));
    }
    for (vector, phi) in definitions(func, G_PHI) {
        if is_uniform[words(func, vector)] == Some(true) {
            fired(PAD, func, phi);
            pad(func, phi, padded::<T>(func.ty(vector)));
        }
    }
}

fn padded<T: Machine>(ty: Ty) -> Ty {
    let is_array =
        ty.element().is_scalar() && matches!(ty.element_bits(), 32 | 64) && ty.bits() < 32 * T::MOST_INDEXED_WORDS;
    if is_array { ty.with_lanes(32 * T::indexable_words(ty.bits() / 32) / ty.element_bits()) } else { ty }
}

fn pad(func: &mut Function, phi: Inst, longer: Ty) {
    let (result, origin) = (func.result(phi, 0), func.origin(phi));
    for index in (0..func.inputs(phi).len()).step_by(2) {
        let (vector, at) = (func.input(phi, index), func.place_of_read(phi, index));
        let mut b = Builder::at(func, at, origin);
        let mut lanes = b.unmerge(longer.element(), vector);
        lanes.resize(longer.lanes() as usize, b.undef(longer.element()));
        let vector = b.merge(longer, &lanes);
        func.set_input(phi, index, vector);
    }
    let mut b = Builder::after(func, phi);
    let whole = b.new_reg(longer);
    b.func.set_result(phi, 0, whole);
    let lanes = b.unmerge(longer.element(), whole);
    let kept = Vec::from_iter(lanes[..b.ty(result).lanes() as usize].iter().map(|&lane| Operand::from(lane)));
    b.inst(G_BUILD_VECTOR, &[result], &kept);
}
