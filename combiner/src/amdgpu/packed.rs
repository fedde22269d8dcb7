//! Packed 32-bit floats, which pay only where their inputs are in neighbouring registers already.

use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Inst, Reg, Ty};
use smallvec::SmallVec;

use super::{Combine, Rule};
use crate::rules;

pub const RULES: &[Rule] = rules! {
    /// A packed operation whose inputs would have to be moved into pairs is two plain ones.
    "unpack-scattered" LEGAL [G_FADD, G_FMUL, G_FMA] of [G_BUILD_VECTOR] => unpack_scattered;
    /// A packed operation of which one lane is read is a plain one.
    "unpack-half-read" LEGAL [G_UNMERGE_VALUES] of [G_FADD, G_FMUL, G_FMA] => unpack_half_read;
};

fn unpack_scattered(c: &mut Combine) -> Option<Reg> {
    let inst = c.inst;
    (c.ty == Ty::V2S32 && c.func.used_regs(inst).any(|input| is_scattered(c, input)))
        .needs("two words, with an input whose lanes cannot lie side by side")?;
    let lanes = [0, 1].map(|lane| lane_of(c, inst, lane));
    Some(c.merge(Ty::V2S32, &lanes))
}

/// Whether a lane of the pair is a constant, or has its place in another register tuple.
fn is_scattered(c: &Combine, pair: Reg) -> bool {
    let Some(lanes) = c.matches::<2>(pair, G_BUILD_VECTOR) else { return false };
    let [low, high] = lanes.map(|lane| c.matches(lane, G_FNEG).map_or(lane, |[bare]| bare));
    let tuple = |lane| c.func.def_with(lane, G_UNMERGE_VALUES);
    let is_fixed = |lane| tuple(lane).is_some() || c.func.constant(lane).is_some() || c.func.is_undef(lane);
    let is_one_tuple = tuple(low).is_some() && tuple(low) == tuple(high);
    low != high && !is_one_tuple && (is_fixed(low) || is_fixed(high))
}

fn unpack_half_read(c: &mut Combine) -> Option<Reg> {
    let (inst, pair) = (c.inst, c.input(0));
    let packed = c
        .def(pair)
        .filter(|&def| matches!(c.func.opcode(def), G_FADD | G_FMUL | G_FMA))
        .needs("float arithmetic as the input")?;
    (c.ty == Ty::S32 && c.ty(pair) == Ty::V2S32).needs("a vector of two words").and(c.used_once(pair))?;
    let unread =
        c.func.defined_regs(inst).position(|lane| c.func.use_count(lane) == 0).needs("a lane that is unread")?;
    let value = lane_of(c, packed, 1 - unread);
    c.replace(inst, &[value, value]);
    c.changed()
}

fn lane_of(c: &mut Combine, packed: Inst, lane: usize) -> Reg {
    let pairs: SmallVec<[Reg; 3]> = c.func.used_regs(packed).collect();
    let inputs: SmallVec<[Reg; 3]> = pairs.iter().map(|&pair| c.unmerge(Ty::S32, pair)[lane]).collect();
    let opcode = c.func.opcode(packed);
    c.float_flags = c.func.flags(packed);
    c.op_regs(opcode, Ty::S32, &inputs)
}
