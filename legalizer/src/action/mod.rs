//! The actions that keep an operation and change its types.

mod narrow;
mod widen;

use gmir::builder::Parts;
use gmir::*;
use smallvec::SmallVec;

use crate::rule::TypeIndex;
use crate::{Cx, Lowered, Outcome};

pub(crate) use narrow::narrow;
pub(crate) use widen::widen;

/// How the operands of an operation map to those of the `count` operations that replace it.
struct Recipe<Shape, Take, Give> {
    count: u32,
    /// The type of an operand in one of the new operations; `None` passes it on as it is.
    shape: Shape,
    /// Makes a piece of that type from an input.
    take: Take,
    /// Makes a result from its pieces.
    give: Give,
}

/// The type index of each operand, results first.
fn type_indices(cx: &Cx<'_>) -> impl Iterator<Item = TypeIndex> + use<> {
    let signature = if cx.opcode.is_phi() { "" } else { cx.func.info(cx.subject).signature };
    let letters = signature.bytes().filter(|&letter| letter != b'=');
    letters.map(|letter| letter.wrapping_sub(b'0').into()).chain(std::iter::repeat(0))
}

fn rebuild<Shape, Take, Give>(cx: &mut Cx<'_>, flags: InstFlags, recipe: Recipe<Shape, Take, Give>) -> Lowered
where
    Shape: Fn(TypeIndex, Ty, u32) -> Option<Ty>,
    Take: Fn(&mut Cx<'_>, Reg, Ty, u32) -> Reg,
    Give: Fn(&mut Cx<'_>, Ty, &[Reg]) -> Reg,
{
    let (subject, opcode, num_results) = (cx.subject, cx.opcode, cx.func.num_results(cx.subject));
    let operands: SmallVec<[(Operand, TypeIndex); 6]> =
        cx.func.operands(subject).iter().copied().zip(type_indices(cx)).collect();
    let (results, inputs) = operands.split_at(num_results);

    // All inputs come first, so that those of a phi can be set aside as one range.
    let mut taken = SmallVec::<[Operand; 48]>::new();
    for piece in 0..recipe.count {
        for (position, &(operand, index)) in inputs.iter().enumerate() {
            let shaped = operand.reg().and_then(|reg| Some((reg, (recipe.shape)(index, cx.ty(reg), piece)?)));
            taken.push(shaped.map_or(operand, |(reg, ty)| {
                let take = |cx: &mut Cx<'_>| (recipe.take)(cx, reg, ty, piece).into();
                match opcode.is_phi().then(|| inputs[position + 1].0.block()).flatten() {
                    Some(predecessor) => cx.elsewhere(cx.func.before_terminators(predecessor), take),
                    None => take(cx),
                }
            }));
        }
    }
    if opcode.is_phi() {
        let end = cx.func.num_inst_ids();
        cx.scratch.on_edges.push(std::mem::replace(&mut cx.first_new, end)..end);
    }

    let inputs_of = |piece: u32| &taken[piece as usize * inputs.len()..][..inputs.len()];
    let shape = |cx: &Cx<'_>, &(result, index): &(Operand, TypeIndex), piece| {
        let ty = result.reg().map_or(Ty::NONE, |reg| cx.ty(reg));
        (recipe.shape)(index, ty, piece).unwrap_or(ty)
    };
    let build = |cx: &mut Cx<'_>, regs: &[Reg], piece| {
        let inst = cx.inst(opcode, regs, inputs_of(piece));
        cx.func.set_flags(inst, flags);
        cx.func.share_memory(inst, subject);
    };
    // The results of each piece lie side by side.
    let mut made = SmallVec::<[Reg; 16]>::new();
    for piece in 0..recipe.count {
        if let [result] = results {
            let ty = shape(cx, result, piece);
            made.push(cx.fold(opcode, ty, inputs_of(piece)).unwrap_or_else(|| {
                let reg = cx.new_reg(ty);
                build(cx, &[reg], piece);
                reg
            }));
        } else {
            for result in results {
                let ty = shape(cx, result, piece);
                made.push(cx.new_reg(ty));
            }
            build(cx, &made[made.len() - num_results..], piece);
        }
    }

    if opcode.is_phi() {
        cx.at = cx.func.after(subject);
    }
    let mut give = |index: usize, pieces: &[Reg]| match cx.ty(cx.func.result(subject, index)) {
        ty if ty == cx.ty(pieces[0]) => pieces[0],
        ty => (recipe.give)(cx, ty, pieces),
    };
    if num_results == 1 {
        return Ok(Outcome::Value(give(0, &made)));
    }
    let pieces_of = |index| Parts::from_iter(made.iter().copied().skip(index).step_by(num_results));
    Ok(Outcome::Values((0..num_results).map(|index| give(index, &pieces_of(index))).collect()))
}

fn join(cx: &mut Cx<'_>, ty: Ty, pieces: &[Reg]) -> Reg {
    cx.join(ty, pieces)
}

/// The number of lanes that the subject works on.
fn lanes(cx: &Cx<'_>) -> Result<u32> {
    if !cx.func.info(cx.subject).has(Props::LANEWISE) && !cx.opcode.is_phi() {
        return Err(cx.unsupported("this operation does not work lane by lane"));
    }
    Ok(cx.result_ty().lanes())
}

pub(crate) fn fewer_elements(cx: &mut Cx<'_>, most: u32) -> Lowered {
    let lanes = lanes(cx)?;
    let recipe = Recipe {
        count: lanes.div_ceil(most),
        shape: |_, ty: Ty, piece: u32| ty.is_vector().then(|| ty.with_lanes(most.min(lanes - piece * most))),
        take: |cx: &mut Cx<'_>, reg, ty: Ty, piece: u32| cx.field(reg, piece * most * ty.element_bits(), ty),
        give: join,
    };
    rebuild(cx, cx.flags(), recipe)
}

pub(crate) fn more_elements(cx: &mut Cx<'_>, unit: u32) -> Lowered {
    let lanes = lanes(cx)?.next_multiple_of(unit);
    let recipe = Recipe {
        count: 1,
        shape: |_, ty: Ty, _| ty.is_vector().then(|| ty.with_lanes(lanes)),
        take: |cx: &mut Cx<'_>, reg, ty, _| cx.pad(ty, reg),
        give: join,
    };
    rebuild(cx, InstFlags::empty(), recipe)
}

pub(crate) fn bitcast(cx: &mut Cx<'_>, changed: TypeIndex) -> Lowered {
    let recipe = Recipe {
        count: 1,
        shape: |index, ty: Ty, _| (index == changed).then(|| ty.as_scalar()),
        take: |cx: &mut Cx<'_>, reg, ty, _| cx.recast(ty, reg),
        give: join,
    };
    rebuild(cx, InstFlags::empty(), recipe)
}
