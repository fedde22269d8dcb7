//! The intersection of a ray with a node of a bounding volume hierarchy.

use smallvec::SmallVec;

use super::buffer::words_ty;
use super::prelude::*;

pub(super) const RULES: Chapter = Chapter {
    intrinsics: &[
        (
            &[intrinsic::IMAGE_BVH_INTERSECT_RAY],
            &[rule(&[Has(Feature::Gfx10A)], Custom(&INTERSECT)), otherwise(Refuse("this GPU cannot intersect rays"))],
        ),
        (
            &[intrinsic::IMAGE_BVH_DUAL_INTERSECT_RAY, intrinsic::IMAGE_BVH8_INTERSECT_RAY],
            &[
                rule(&[Has(Feature::Gfx12)], Custom(&INTERSECT_WIDE)),
                otherwise(Refuse("this GPU cannot intersect a ray with so many boxes")),
            ],
        ),
    ],
    ..Chapter::EMPTY
};

const INTERSECT: GpuLowering = custom("intersect-ray", "packs a node and a ray into an image address", |cx, gpu| {
    let ([node, extent, origin, direction, inverse, resource], ty) = (cx.args(), cx.result_ty());
    let has_halves = cx.ty(direction) == Ty::vector(3, S16);
    let is_well_formed = [S32, S64].contains(&cx.ty(node))
        && cx.ty(extent) == S32
        && cx.ty(origin) == words_ty(3)
        && (has_halves || cx.ty(direction) == words_ty(3));
    if !is_well_formed {
        return Err(cx.invalid("these are not the operands of this image intrinsic"));
    }
    let mut parts = Parts::from_slice(&[node, extent, origin]);
    if has_halves {
        let [forward, back] = [direction, inverse].map(|vector| cx.lanes(vector));
        // gfx11 pairs each component with its inverse.
        let halves: Parts = match gpu.has(Feature::Gfx11) {
            true => forward.into_iter().zip(back).flat_map(<[Reg; 2]>::from).collect(),
            false => forward.into_iter().chain(back).collect(),
        };
        let words: Parts = halves.chunks(2).map(|pair| cx.join(S32, pair)).collect();
        parts.push(cx.join(words_ty(3), &words));
    } else {
        parts.extend([direction, inverse]);
    }
    if !gpu.has(Feature::Gfx11) {
        parts = parts.into_iter().flat_map(|part| cx.words(part, G_ANYEXT)).collect();
        if parts.len() > gpu.max_nsa_parts() {
            parts = Parts::from_elem(cx.join(words_ty(parts.len() as u32), &parts), 1);
        }
    }
    let mut inputs = SmallVec::<[Operand; 16]>::from_elem(cx.input(0), 1);
    inputs.extend(parts.into_iter().map(Operand::from).chain(operands![resource, i64::from(has_halves)]));
    value(cx.like_subject(G_AMDGPU_BVH_INTERSECT_RAY, &[ty], &inputs)[0])
});

const INTERSECT_WIDE: GpuLowering = custom("intersect-ray-wide", "packs the extent of a ray with its mask", |cx, _| {
    let [node, extent, mask, origin, direction, offsets, resource] = cx.args();
    let is_dual = cx.callee()? == intrinsic::IMAGE_BVH_DUAL_INTERSECT_RAY;
    let is_well_formed = [cx.ty(node), cx.ty(extent)] == [S64, S32]
        && cx.ty(mask).is_scalar()
        && cx.ty(mask).bits() <= 32
        && [origin, direction].iter().all(|&it| cx.ty(it) == words_ty(3))
        && cx.ty(offsets) == if is_dual { words_ty(2) } else { S32 };
    if !is_well_formed {
        return Err(cx.invalid("these are not the operands of this image intrinsic"));
    }
    let mask = cx.anyext(S32, mask);
    let inputs =
        operands![cx.input(0), node, cx.join(words_ty(2), &[extent, mask]), origin, direction, offsets, resource];
    let opcode = if is_dual { G_AMDGPU_BVH_DUAL_INTERSECT_RAY } else { G_AMDGPU_BVH8_INTERSECT_RAY };
    let types = SmallVec::<[Ty; 3]>::from_iter(cx.func.defined_regs(cx.subject).map(|result| cx.ty(result)));
    values(&cx.like_subject(opcode, &types, &inputs))
});
