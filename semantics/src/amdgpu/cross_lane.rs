//! Instructions through which lanes see each other's values.

use std::cmp::Ordering::{Greater, Less};

use gmir::FloatFormat::Single;
use gmir::{FloatFormat, FloatPredicate, IntPredicate, Props};
use gmir_amdgpu::intrinsic::{self, AtomicOp};
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::op;

use super::pattern::{Pattern, Source};
use super::site::Key::{Call, Code};
use super::site::Site;
use crate::float::FloatMode;
use crate::machine::{Context, lanes};
use crate::{Lane, Value, Word};

/// Unless they are given, the inputs are the first ones, in the order of the intrinsic.
pub(super) enum CrossLane {
    ReadFirstLane,
    /// Undefined unless the active lanes agree.
    ReadAnyLane,
    ReadLane,
    WriteLane,
    Ballot,
    InverseBallot,
    IntCompare(IntPredicate),
    FloatCompare(FloatPredicate, FloatFormat),
    /// Whether any active lane's bit is set.
    Any,
    /// A mask of all lanes or none.
    Spread,
    Reduce(fn(Word, Word) -> Word),
    /// Zero less the sum.
    ReduceBySubtracting,
    /// A step, and the bits that it starts from. The order is left open, and is here that of the lanes.
    ReduceFloats(fn(FloatMode, u64, u64) -> u64, u32),
    /// Whether the bit of any lane in the same four is set.
    AnyInQuad,
    /// The odd groups of this many lanes of the first input change places with the even ones of the second.
    Swap(u32),
    /// Each lane takes the operand `source` from another. Where that fails, it takes its own `old`, or else zero.
    Gather {
        pattern: Pattern,
        source: usize,
        old: Option<usize>,
        reads_inactive: bool,
    },
    /// `ds.permute`: each lane sends its value to another.
    Scatter {
        offset: u32,
        span: u32,
    },
}

impl CrossLane {
    pub fn decode(site: &Site<'_>) -> Option<CrossLane> {
        let first = site.first;
        let imm = |position| site.imm(position).map(|value| value as u32);
        let gather = |pattern, source| CrossLane::Gather { pattern, source, old: None, reads_inactive: false };
        let span = site.gpu.permuted_lanes();
        let ds_offset = || if site.func.info(site.inst).has(Props::GENERIC) { Some(0) } else { imm(3) };
        let dpp = |kept: usize, source: usize| {
            let [control, rows, banks, zeroes] = [1, 2, 3, 4].map(|after| imm(source + after));
            let pattern = Pattern::Dpp { control: control?, rows: rows?, banks: banks?, kept };
            let (old, reads_inactive) =
                ((zeroes? == 0).then_some(kept), imm(source + 5).is_some_and(|fetch| fetch != 0));
            Some(CrossLane::Gather { pattern, source, old, reads_inactive })
        };
        let cross = matches!(
            site.key,
            Call(intrinsic::PERMLANEX16 | intrinsic::PERMLANEX16_VAR)
                | Code(op::V_PERMLANEX16_B32_e64 | op::V_PERMLANEX16_VAR_B32_e64)
        );
        let (shared, own) =
            (|selectors| Pattern::Permlane16 { selectors, cross }, |selector| Pattern::WithinRow { selector, cross });
        let permlane = |old, source, pattern, [fetches, zeroes]: [usize; 2]| {
            let (old, reads_inactive) = ((imm(zeroes)? == 0).then_some(old), imm(fetches)? != 0);
            Some(CrossLane::Gather { pattern, source, old, reads_inactive })
        };
        let floats = |step, start: f32| {
            (!site.is_generic() || site.ty(0)?.bits() == 32).then_some(CrossLane::ReduceFloats(step, start.to_bits()))
        };
        Some(match site.key {
            Call(intrinsic::READFIRSTLANE) | Code(op::V_READFIRSTLANE_B32) => CrossLane::ReadFirstLane,
            Code(op::G_AMDGPU_READANYLANE) => CrossLane::ReadAnyLane,
            Call(intrinsic::READLANE) | Code(op::V_READLANE_B32) => CrossLane::ReadLane,
            Call(intrinsic::WRITELANE) | Code(op::V_WRITELANE_B32) => CrossLane::WriteLane,
            Call(intrinsic::BALLOT) => CrossLane::Ballot,
            Call(intrinsic::INVERSE_BALLOT) | Code(op::S_INVERSE_BALLOT_U32 | op::S_INVERSE_BALLOT_U64) => {
                CrossLane::InverseBallot
            }
            Call(intrinsic::ICMP) => CrossLane::IntCompare(*IntPredicate::ALL.get(imm(4)?.checked_sub(32)? as usize)?),
            Call(intrinsic::FCMP) => CrossLane::FloatCompare(
                *FloatPredicate::ALL.get(imm(4)? as usize)?,
                FloatFormat::of_width(site.ty(first)?.bits())?,
            ),
            Call(intrinsic::WQM_VOTE) => CrossLane::AnyInQuad,
            Call(intrinsic::PERMLANE16_SWAP) | Code(op::V_PERMLANE16_SWAP_B32_e32 | op::V_PERMLANE16_SWAP_B32_e64) => {
                CrossLane::Swap(16)
            }
            Call(intrinsic::PERMLANE32_SWAP) | Code(op::V_PERMLANE32_SWAP_B32_e32 | op::V_PERMLANE32_SWAP_B32_e64) => {
                CrossLane::Swap(32)
            }
            Call(intrinsic::WAVE_SHUFFLE) => gather(Pattern::Named, first),
            Code(op::G_AMDGPU_COPY_SCC_VCC) => CrossLane::Any,
            Code(op::G_AMDGPU_COPY_VCC_SCC) => CrossLane::Spread,
            Call(intrinsic::DS_BPERMUTE) | Code(op::DS_BPERMUTE_B32) => {
                gather(Pattern::Addressed { offset: ds_offset()?, span }, first + 1)
            }
            Call(intrinsic::DS_BPERMUTE_FI_B32) | Code(op::DS_BPERMUTE_FI_B32) => CrossLane::Gather {
                pattern: Pattern::Addressed { offset: ds_offset()?, span },
                source: first + 1,
                old: None,
                reads_inactive: true,
            },
            Call(intrinsic::DS_PERMUTE) | Code(op::DS_PERMUTE_B32) => CrossLane::Scatter { offset: ds_offset()?, span },
            Call(intrinsic::DS_SWIZZLE) | Code(op::DS_SWIZZLE_B32) => {
                gather(Pattern::Swizzle(imm(first + 1)? & 0xffff), first)
            }
            Call(intrinsic::UPDATE_DPP) | Code(op::V_MOV_B32_dpp | op::V_MOV_B64_DPP_PSEUDO | op::V_MOV_B64_dpp) => {
                dpp(first, first + 1)?
            }
            Call(intrinsic::MOV_DPP) => dpp(first, first)?,
            Call(intrinsic::MOV_DPP8) => gather(Pattern::Dpp8(imm(first + 1)?), first),
            Call(intrinsic::PERMLANE16 | intrinsic::PERMLANEX16) => permlane(2, 3, shared([4, 5]), [6, 7])?,
            Call(intrinsic::PERMLANE16_VAR | intrinsic::PERMLANEX16_VAR) => permlane(2, 3, own(4), [5, 6])?,
            Code(op::V_PERMLANE16_B32_e64 | op::V_PERMLANEX16_B32_e64) => permlane(7, 2, shared([4, 6]), [1, 3])?,
            Code(op::V_PERMLANE16_VAR_B32_e64 | op::V_PERMLANEX16_VAR_B32_e64) => permlane(5, 2, own(4), [1, 3])?,
            Call(intrinsic::PERMLANE64) | Code(op::V_PERMLANE64_B32) => {
                CrossLane::Gather { pattern: Pattern::OtherHalf, source: first, old: None, reads_inactive: true }
            }
            Code(op::V_MOV_B32_dpp8_gfx10 | op::V_MOV_B32_dpp8_gfx11 | op::V_MOV_B32_dpp8_gfx12) => {
                gather(Pattern::Dpp8(imm(3)?), 2)
            }
            Call(intrinsic::WAVE_REDUCE_FADD) | Code(op::WAVE_REDUCE_FADD_PSEUDO_F32) => {
                floats(|mode, a, b| mode.of(Single).add(a, b), -0.0)?
            }
            Call(intrinsic::WAVE_REDUCE_FSUB) | Code(op::WAVE_REDUCE_FSUB_PSEUDO_F32) => {
                floats(|mode, a, b| mode.of(Single).map([a, b], |[a, b]| a - b), 0.0)?
            }
            Call(intrinsic::WAVE_REDUCE_FMIN) | Code(op::WAVE_REDUCE_FMIN_PSEUDO_F32) => {
                floats(|mode, a, b| mode.of(Single).extreme_number(Less, mode.ieee, a, b), f32::NAN)?
            }
            Call(intrinsic::WAVE_REDUCE_FMAX) | Code(op::WAVE_REDUCE_FMAX_PSEUDO_F32) => {
                floats(|mode, a, b| mode.of(Single).extreme_number(Greater, mode.ieee, a, b), f32::NAN)?
            }
            key => match key.meaning()? {
                Meaning::Reduce(AtomicOp::Sub) => CrossLane::ReduceBySubtracting,
                Meaning::Reduce(operation) => CrossLane::Reduce(reducer(operation)?),
                _ => return None,
            },
        })
    }

    pub fn execute(&self, cx: &mut Context<'_>) {
        let first = cx.func.num_results(cx.inst) + usize::from(cx.func.intrinsic(cx.inst).is_some());
        let (active, size, width) = (cx.active, cx.wave.size, cx.width(first).min(64));
        match *self {
            CrossLane::Ballot => {
                let mask = cx.read_mask(first) & cx.active_mask();
                cx.scalar().write(0, mask.zext(64));
            }
            CrossLane::InverseBallot => {
                let mask = cx.scalar().read(first, size);
                cx.write_mask(0, mask);
            }
            CrossLane::IntCompare(predicate) => vote(cx, width, |a, b| a.compare(predicate, b)),
            CrossLane::FloatCompare(predicate, format) => {
                let float = cx.wave.float_mode.of(format);
                vote(cx, width, |a, b| {
                    Word::numeric(1, [a, b], |[a, b]| predicate.holds_for(float.compare(a, b)).into())
                });
            }
            CrossLane::Any => {
                let any = !(cx.read_mask(1) & cx.active_mask()).is_zero();
                cx.scalar().write(0, any.zext(32));
            }
            CrossLane::Spread => {
                let is_set = !cx.scalar().read(1, width).is_zero();
                cx.write_mask(0, is_set.sext(size));
            }
            CrossLane::ReduceBySubtracting => {
                let total = lanes(active)
                    .fold(Word::constant(width, 0), |total, lane| total - cx.lane(lane).read(first, width));
                cx.scalar().write(0, total);
            }
            CrossLane::ReduceFloats(step, start) => {
                let mode = cx.wave.float_mode;
                let total = lanes(active).fold(Word::constant(32, start.into()), |total, lane| {
                    Word::numeric(32, [total, cx.lane(lane).read(first, 32)], |[a, b]| step(mode, a, b))
                });
                cx.scalar().write(0, total);
            }
            CrossLane::AnyInQuad => {
                let mask = cx.read_mask(first);
                let quads = (0..size).step_by(4).map(|lane| (!mask.extract(lane, 4).is_zero()).sext(4));
                cx.write_mask(0, quads.fold(Word::constant(0, 0), Word::concat));
            }
            CrossLane::Swap(group) => {
                for lane in lanes(active) {
                    let (is_odd, partner) = (usize::from(lane & group != 0), lane ^ group);
                    let (kept, taken) =
                        (cx.lane(lane).read(first + is_odd, 32), cx.lane(partner).read(first + is_odd, 32));
                    cx.lane(lane).write(is_odd, kept);
                    cx.lane(lane).write(1 - is_odd, taken);
                }
            }
            CrossLane::Reduce(combine) => {
                let total = lanes(active).map(|lane| cx.lane(lane).read(first, width)).reduce(combine);
                cx.scalar().write(0, total.unwrap_or(Word::undefined(width)));
            }
            _ => (0..cx.width(0)).step_by(32).for_each(|offset| self.move_word(cx, first, offset)),
        }
    }

    /// Runs an instruction that moves data, for 32 bits of it.
    fn move_word(&self, cx: &mut Context<'_>, first: usize, offset: u32) {
        let (active, size) = (cx.active, cx.wave.size);
        let read = |cx: &mut Context<'_>, operand, lane| cx.lane(lane).read_part(operand, offset, 32);
        let lane_named_by = |cx: &mut Context<'_>, turn| cx.lane_or_scalar(turn).read(first + 1, size.ilog2()).known();
        match *self {
            CrossLane::ReadFirstLane => {
                let value = read(cx, first, active.trailing_zeros() % 64);
                cx.scalar().write_part(0, offset, value);
            }
            CrossLane::ReadAnyLane => {
                let value = cx.scalar().read_part(first, offset, 32);
                cx.scalar().write_part(0, offset, value);
            }
            CrossLane::ReadLane => {
                let value = lane_named_by(cx, None).map_or(Word::undefined(32), |lane| read(cx, first, lane as u32));
                cx.scalar().write_part(0, offset, value);
            }
            CrossLane::WriteLane => {
                let (chosen, new) = (lane_named_by(cx, None), cx.scalar().read_part(first, offset, 32));
                for lane in 0..size {
                    let value = match chosen {
                        Some(chosen) if chosen == u64::from(lane) => new,
                        Some(_) => read(cx, first + 2, lane),
                        None => Word::undefined(32),
                    };
                    cx.lane(lane).write_part(0, offset, value);
                }
            }
            CrossLane::Gather { pattern, source, old, reads_inactive } => {
                let gather = |lane| {
                    let from = match pattern.source_of(cx, first, lane) {
                        Source::Lane(from) if from < size && (reads_inactive || active >> from & 1 == 1) => from,
                        Source::Lane(_) | Source::Outside => {
                            return old.map_or(Word::constant(32, 0), |old| read(cx, old, lane));
                        }
                        Source::Own(operand) => return read(cx, operand, lane),
                        Source::Undefined => return Word::undefined(32),
                    };
                    read(cx, source, from)
                };
                let values: Vec<Word> = lanes(active).map(gather).collect();
                write_each(cx, offset, lanes(active).zip(values));
            }
            CrossLane::Scatter { offset: bias, span } => {
                let mut values = vec![Word::constant(32, 0); 64];
                for lane in lanes(active) {
                    match (Pattern::Addressed { offset: bias, span }).source_of(cx, first, lane) {
                        Source::Lane(to) => values[to as usize] = read(cx, first + 1, lane),
                        _ => return write_each(cx, offset, lanes(active).map(|lane| (lane, Word::undefined(32)))),
                    }
                }
                write_each(cx, offset, lanes(active).map(|lane| (lane, values[lane as usize])));
            }
            _ => {}
        }
    }
}

fn write_each(cx: &mut Context<'_>, offset: u32, values: impl Iterator<Item = (u32, Word)>) {
    values.for_each(|(lane, value)| cx.lane(lane).write_part(0, offset, value));
}

/// Writes the mask of the active lanes whose two inputs pass a test.
fn vote(cx: &mut Context<'_>, width: u32, test: impl Fn(Word, Word) -> Word) {
    let mask = lanes(cx.active).fold(Word::constant(64, 0), |mask, lane| {
        let view = cx.lane(lane);
        mask | test(view.read(2, width), view.read(3, width)).zext(64) << lane
    });
    cx.scalar().write(0, mask);
}

fn reducer(operation: AtomicOp) -> Option<fn(Word, Word) -> Word> {
    Some(match operation {
        AtomicOp::UMin => |a, b| a.min(false, b),
        AtomicOp::UMax => |a, b| a.max(false, b),
        AtomicOp::SMin => |a, b| a.min(true, b),
        AtomicOp::SMax => |a, b| a.max(true, b),
        AtomicOp::Add => |a, b| a + b,
        AtomicOp::And => |a, b| a & b,
        AtomicOp::Or => |a, b| a | b,
        AtomicOp::Xor => |a, b| a ^ b,
        _ => return None,
    })
}
