//! Lanes by index, shuffles and reductions.

use gmir::IntPredicate::{Eq, Ne};
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, WORD, value};

/// The vector, the inserted value if there is one, and the index of a `G_EXTRACT_VECTOR_ELT` or `G_INSERT_VECTOR_ELT`.
fn indexed(cx: &Cx<'_>) -> (Reg, Option<Reg>, Reg) {
    let [vector, second] = cx.args();
    if cx.opcode == G_EXTRACT_VECTOR_ELT { (vector, None, second) } else { (vector, Some(second), cx.args::<3>()[2]) }
}

pub const CONSTANT_INDEX: Lowering = lowering("constant-index", "takes or replaces a lane that is known", |cx| {
    let ((vector, inserted, index), ty) = (indexed(cx), cx.result_ty());
    let lanes = cx.ty(vector).lanes();
    let Some(index) = cx.unsigned_constant(index).filter(|&index| index < lanes.into()) else {
        return value(cx.undef(ty));
    };
    let Some(inserted) = inserted else { return value(cx.lane(vector, index as u32)) };
    let lane = |at| if u64::from(at) == index { inserted } else { cx.lane(vector, at) };
    let lanes: Parts = (0..lanes).map(lane).collect();
    value(cx.join(ty, &lanes))
});

pub const INDEX_IN_LONGER: Lowering = lowering("index-in-longer", "indexes a vector of a power of two lanes", |cx| {
    let ((vector, inserted, index), ty) = (indexed(cx), cx.result_ty());
    let (own, mut lanes) = (cx.ty(vector), cx.lanes(vector));
    lanes.resize(lanes.len().next_power_of_two(), cx.undef(own.element()));
    let longer = cx.join(own.with_lanes(lanes.len() as u32), &lanes);
    let Some(inserted) = inserted else { return value(cx.emit(G_EXTRACT_VECTOR_ELT, ty, &operands![longer, index])) };
    let updated = cx.ternary(G_INSERT_VECTOR_ELT, longer, inserted, index);
    let lanes: Parts = (0..ty.lanes()).map(|lane| cx.lane(updated, lane)).collect();
    value(cx.join(ty, &lanes))
});

pub const INDEX_BY_SELECTS: Lowering = lowering("index-by-selects", "tests the index against each lane", |cx| {
    let ((vector, inserted, index), ty) = (indexed(cx), cx.result_ty());
    let (mut lanes, index) = (cx.lanes(vector), cx.resize(G_ZEXT, Ty::S32, index));
    let Some(inserted) = inserted else { return value(choose(cx, lanes, index)) };
    for (at, lane) in (0..).zip(&mut lanes) {
        let is_here = cx.icmp_imm(Eq, index, at);
        *lane = cx.select(is_here, inserted, *lane);
    }
    value(cx.join(ty, &lanes))
});

fn choose(cx: &mut Cx<'_>, mut lanes: Parts, index: Reg) -> Reg {
    /// Past this, testing each bit of the index takes fewer instructions than comparing it with each position.
    const MOST_COMPARED: usize = 6;
    if lanes.len() <= MOST_COMPARED {
        return (1..).zip(&lanes[1..]).fold(lanes[0], |chosen, (at, &lane)| {
            let is_here = cx.icmp_imm(Eq, index, at);
            cx.select(is_here, lane, chosen)
        });
    }
    for level in 0..lanes.len().next_power_of_two().ilog2() {
        let bit = cx.binary_imm(G_AND, index, 1 << level);
        let is_odd = cx.icmp_imm(Ne, bit, 0);
        lanes = lanes.chunks(2).map(|pair| cx.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
    }
    lanes[0]
}

/// For lanes that divide a word.
pub const INDEX_BY_SHIFT: Lowering = lowering("index-by-shift", "shifts to the lane within its word", |cx| {
    let ((vector, inserted, index), ty) = (indexed(cx), cx.result_ty());
    let (bits, words) = (cx.ty(vector).element_bits(), cx.words(vector, G_ANYEXT));
    let index = cx.resize(G_ZEXT, Ty::S32, index);
    let mut offset = cx.shift(G_SHL, index, bits.ilog2());

    // One shift reaches through two words. Of more, one word is picked first.
    let (count, word_index) = (words.len() as u32, cx.shift(G_LSHR, index, (WORD / bits).ilog2()));
    let all = cx.join(if count <= 2 { Ty::scalar(count * WORD) } else { Ty::vector(count, Ty::S32) }, &words);
    let mut holder = all;
    if count > 2 {
        holder = cx.emit(G_EXTRACT_VECTOR_ELT, Ty::S32, &operands![all, word_index]);
        offset = cx.binary_imm(G_AND, offset, (WORD - 1).into());
    }
    let Some(inserted) = inserted else {
        let lowered = cx.lshr(holder, offset);
        return value(cx.trunc(ty, lowered));
    };

    let (holder_ty, lane_mask) = (cx.ty(holder), cx.constant_like(holder, bits::mask(bits) as i64));
    let everywhere = repeat_in_word(cx, inserted);
    let everywhere = cx.join(holder_ty, &[everywhere; 2][..(holder_ty.bits() / WORD) as usize]);
    let mask = cx.shl(lane_mask, offset);
    let others = cx.not(mask);
    let [new, kept] = [cx.and(everywhere, mask), cx.and(holder, others)];
    let mut updated = cx.or(new, kept);
    if count > 2 {
        updated = cx.ternary(G_INSERT_VECTOR_ELT, all, updated, word_index);
    }
    value(cx.field(updated, 0, ty))
});

/// A word that is full of copies of a narrow scalar.
pub(crate) fn repeat_in_word(cx: &mut Cx<'_>, narrow: Reg) -> Reg {
    let (mut bits, mut word) = (cx.width(narrow), cx.zext(Ty::S32, narrow));
    while bits < WORD {
        let above = cx.shift(G_SHL, word, bits);
        (bits, word) = (2 * bits, cx.or(above, word));
    }
    word
}

pub const SHUFFLE: Lowering = lowering("shuffle", "takes each lane from where it was made", |cx| {
    let ([first, second], ty) = (cx.args(), cx.result_ty());
    let Operand::ShuffleMask(mask) = cx.input(2) else { return Err(cx.invalid("a shuffle mask is missing")) };
    let count = u64::from(cx.ty(first).lanes());
    if cx.func.words(mask).len() != ty.lanes() as usize {
        return Err(cx.invalid("the mask does not have one entry for each lane"));
    }
    let lane = |at| match cx.func.words(mask)[at] {
        index if index < count => cx.lane(first, index as u32),
        index if index < 2 * count => cx.lane(second, (index - count) as u32),
        _ => cx.undef(ty.element()),
    };
    let lanes: Parts = (0..ty.lanes() as usize).map(lane).collect();
    value(cx.join(ty, &lanes))
});

pub const REVERSE: Lowering = lowering("reverse-lanes", "takes the lanes from the last to the first", |cx| {
    let ([vector], ty) = (cx.args(), cx.result_ty());
    let mut lanes = cx.lanes(vector);
    lanes.reverse();
    value(cx.join(ty, &lanes))
});

pub const SPLICE_LEFT: Lowering =
    lowering("splice-left", "shifts lanes of the second vector into the first", |cx| splice(cx, cx.immediate()));

pub const SPLICE_RIGHT: Lowering = lowering("splice-right", "shifts lanes of the first vector into the second", |cx| {
    splice(cx, i64::from(cx.result_ty().lanes()).saturating_sub(cx.immediate()))
});

/// The lanes of both inputs, from `start` on.
fn splice(cx: &mut Cx<'_>, start: i64) -> Lowered {
    let (ty, inputs) = (cx.result_ty(), cx.args::<2>());
    let both: Parts = inputs.into_iter().flat_map(|input| cx.lanes(input)).collect();
    let lanes = usize::try_from(start).ok().and_then(|start| both.get(start..)?.get(..ty.lanes() as usize));
    let lanes = lanes.ok_or_else(|| cx.invalid("the offset is larger than the vectors"))?;
    value(cx.join(ty, lanes))
}

pub const STEPS: Lowering = lowering("step-vector", "builds the multiples of a step", |cx| {
    let (ty, Operand::Opaque(text)) = (cx.result_ty(), cx.input(0)) else {
        return Err(cx.invalid("a step is missing"));
    };
    let step = cx.func.symbol(text).split_whitespace().nth(1).and_then(|step| step.parse().ok());
    let step = step.ok_or_else(|| cx.invalid("the step must be an integer with its type, such as 'i32 1'"))?;
    let step = cx.constant(ty.element(), step);
    let lanes: Parts = (0..ty.lanes()).map(|at| cx.binary_imm(G_MUL, step, at.into())).collect();
    value(cx.join(ty, &lanes))
});

pub const PARTIAL_SUMS: Lowering =
    lowering("partial-sums", "adds each stretch of a vector to a shorter one", |cx| partial_sums(cx, G_ADD));

pub const PARTIAL_FLOAT_SUMS: Lowering =
    lowering("partial-float-sums", "adds each stretch of a vector to a shorter one", |cx| partial_sums(cx, G_FADD));

fn partial_sums(cx: &mut Cx<'_>, add: Opcode) -> Lowered {
    let ([start, vector], ty) = (cx.args(), cx.result_ty());
    if cx.ty(vector).element() != ty.element() || !cx.ty(vector).lanes().is_multiple_of(ty.lanes()) {
        return Err(cx.invalid("the second vector must be a multiple of the first"));
    }
    cx.keep_float_flags();
    value((0..cx.width(vector)).step_by(ty.bits() as usize).fold(start, |sums, offset| {
        let stretch = cx.field(vector, offset, ty);
        cx.binary(add, sums, stretch)
    }))
}

/// For `G_BUILD_VECTOR_TRUNC` and `G_SPLAT_VECTOR`.
pub const BUILD: Lowering = lowering("build-from-wider", "truncates each lane and builds a vector", |cx| {
    let (ty, sources): (Ty, Parts) = (cx.result_ty(), cx.func.used_regs(cx.subject).collect());
    let sources = sources.iter().cycle().take(ty.lanes() as usize);
    let lanes: Parts = sources.map(|&source| cx.trunc(ty.element(), source)).collect();
    value(cx.join(ty, &lanes))
});

pub const COMPRESS: Lowering = lowering("compress", "moves each chosen lane to the next free place", |cx| {
    let ([vector, mask, rest], ty) = (cx.args(), cx.result_ty());
    cx.require_room(2 * (ty.lanes() as usize).pow(2))?;
    let (mut lanes, mut place) = (cx.lanes(rest), cx.word(0));
    for source in 0..ty.lanes() {
        let [lane, chosen] = [cx.lane(vector, source), cx.lane(mask, source)];
        let chosen = cx.trunc(Ty::S1, chosen);
        for (at, slot) in (0..=source.into()).zip(&mut lanes) {
            let is_here = cx.icmp_imm(Eq, place, at);
            let lands = cx.and(chosen, is_here);
            *slot = cx.select(lands, lane, *slot);
        }
        let step = cx.zext(Ty::S32, chosen);
        place = cx.add(place, step);
    }
    value(cx.join(ty, &lanes))
});

/// The operation that a reduction applies.
fn reducer(reduction: Opcode) -> Opcode {
    match reduction {
        G_VECREDUCE_FADD | G_VECREDUCE_SEQ_FADD => G_FADD,
        G_VECREDUCE_FMUL | G_VECREDUCE_SEQ_FMUL => G_FMUL,
        G_VECREDUCE_FMAX => G_FMAXNUM,
        G_VECREDUCE_FMIN => G_FMINNUM,
        G_VECREDUCE_FMAXIMUM => G_FMAXIMUM,
        G_VECREDUCE_FMINIMUM => G_FMINIMUM,
        G_VECREDUCE_ADD => G_ADD,
        G_VECREDUCE_MUL => G_MUL,
        G_VECREDUCE_AND => G_AND,
        G_VECREDUCE_OR => G_OR,
        G_VECREDUCE_XOR => G_XOR,
        G_VECREDUCE_SMAX => G_SMAX,
        G_VECREDUCE_SMIN => G_SMIN,
        G_VECREDUCE_UMAX => G_UMAX,
        _ => G_UMIN,
    }
}

pub const REDUCE: Lowering = lowering("reduce-by-halves", "folds a vector onto itself until one lane is left", |cx| {
    let ([mut vector], ty, opcode) = (cx.args(), cx.result_ty(), reducer(cx.opcode));
    cx.keep_float_flags();
    let mut odd_lanes = Parts::new();
    while let whole @ 2.. = cx.ty(vector).lanes() {
        if whole % 2 == 1 {
            odd_lanes.push(cx.lane(vector, whole - 1));
        }
        let half = cx.ty(vector).with_lanes(whole / 2);
        let [low, high] = [0, half.bits()].map(|offset| cx.field(vector, offset, half));
        vector = cx.binary(opcode, low, high);
    }
    let total = odd_lanes.iter().fold(vector, |total, &lane| cx.binary(opcode, total, lane));
    value(cx.anyext(ty, total))
});

pub const REDUCE_IN_ORDER: Lowering = lowering("reduce-in-order", "takes the lanes one after another", |cx| {
    let ([start, vector], opcode) = (cx.args(), reducer(cx.opcode));
    cx.keep_float_flags();
    value(cx.lanes(vector).iter().fold(start, |total, &lane| cx.binary(opcode, total, lane)))
});
