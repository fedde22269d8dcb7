//! The masks with which a vectorized loop switches off lanes of its vectors.

use gmir::IntPredicate::*;
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, value};

/// The result, from a boolean for each lane.
fn mask(cx: &mut Cx<'_>, mut lane: impl FnMut(&mut Cx<'_>, u32) -> Reg) -> Lowered {
    let ty = cx.result_ty();
    if ty.element() != Ty::S1 {
        return Err(cx.invalid("a mask has a boolean in each lane"));
    }
    let lanes: Parts = (0..ty.lanes()).map(|at| lane(cx, at)).collect();
    value(cx.join(ty, &lanes))
}

pub const BELOW_BOUND: Lowering = lowering("lanes-below-bound", "keeps the lanes whose index is below a bound", |cx| {
    let [first, bound] = cx.args();
    let left = cx.binary(G_USUBSAT, bound, first);
    let most = bits::mask(cx.width(left).min(64));
    mask(cx, |cx, at| cx.icmp_imm(Ugt, left, u64::from(at).min(most) as i64))
});

pub const WRITE_AFTER_READ: Lowering =
    lowering("lanes-before-overwrite", "keeps the lanes that read nothing that an earlier one writes", |cx| {
        let distance = distance(cx);
        lanes_within(cx, distance)
    });

pub const READ_AFTER_WRITE: Lowering =
    lowering("lanes-before-overlap", "keeps the lanes in which the two accesses do not meet", |cx| {
        let distance = distance(cx);
        let distance = cx.unary(G_ABS, distance);
        lanes_within(cx, distance)
    });

/// How many bytes the second pointer lies after the first.
fn distance(cx: &mut Cx<'_>) -> Reg {
    let pointers: [Reg; 2] = cx.args();
    let integer = cx.ty(pointers[0]).as_scalar();
    let [first, second] = pointers.map(|pointer| cx.recast(integer, pointer));
    cx.sub(second, first)
}

/// The last input is the size of an element. With less than one between the pointers there is no hazard.
fn lanes_within(cx: &mut Cx<'_>, distance: Reg) -> Lowered {
    let size = cx.immediate();
    let is_free = cx.icmp_imm(Slt, distance, size);
    mask(cx, |cx, at| {
        let ends_before = cx.icmp_imm(Sge, distance, size.saturating_mul(i64::from(at) + 1));
        cx.or(is_free, ends_before)
    })
}

pub const MATCH: Lowering = lowering("lanes-that-match", "compares each lane with all of another vector", |cx| {
    let [vector, wanted, enabled] = cx.args();
    if cx.ty(vector).lanes() != cx.result_ty().lanes() || cx.ty(vector).element() != cx.ty(wanted).element() {
        return Err(cx.invalid("the vectors do not fit each other"));
    }
    let wanted = cx.lanes(wanted);
    mask(cx, |cx, at| {
        let (lane, is_enabled, never) = (cx.lane(vector, at), cx.lane(enabled, at), cx.constant(Ty::S1, 0));
        let is_found = wanted.iter().fold(never, |is_found, &other| {
            let is_equal = cx.icmp(Eq, lane, other);
            cx.or(is_found, is_equal)
        });
        cx.and(is_found, is_enabled)
    })
});

pub const FIRST_SET: Lowering = lowering("first-set-lane", "selects the index of the first lane that is not 0", |cx| {
    let ([vector], ty) = (cx.args(), cx.result_ty());
    let lanes = cx.lanes(vector);
    let none = cx.constant(ty, lanes.len() as i64);
    value(lanes.iter().enumerate().rfold(none, |later, (at, &lane)| {
        let (is_set, index) = (cx.icmp_imm(Ne, lane, 0), cx.constant(ty, at as i64));
        cx.select(is_set, index, later)
    }))
});
