//! The intrinsics that all targets have and that llc's translator leaves as they are.

use gmir::{FloatFormat, IntPredicate, Intrinsic, Ty};
use gmir_amdgpu::intrinsic::*;

use super::site::Key::Call;
use super::site::Site;
use crate::{Lane, Value};

pub(super) struct Leftover {
    called: Intrinsic,
    result: Ty,
    /// Those of the first two arguments, or twice that of the only one.
    inputs: [Ty; 2],
    immediate: i64,
}

impl Leftover {
    pub fn decode(site: &Site<'_>) -> Option<Leftover> {
        let Call(
            called @ (CLMUL
            | VECTOR_REVERSE
            | VECTOR_SPLICE_LEFT
            | VECTOR_SPLICE_RIGHT
            | VECTOR_PARTIAL_REDUCE_ADD
            | VECTOR_PARTIAL_REDUCE_FADD
            | GET_ACTIVE_LANE_MASK
            | LOOP_DEPENDENCE_RAW_MASK
            | LOOP_DEPENDENCE_WAR_MASK
            | EXPERIMENTAL_CTTZ_ELTS
            | EXPERIMENTAL_VECTOR_MATCH),
        ) = site.key
        else {
            return None;
        };
        let (result, first) = (site.ty(0)?, site.ty(2)?);
        let (inputs, immediate) =
            ([first, site.ty(3).unwrap_or(first)], site.imm(site.num_explicit() - 1).unwrap_or(0));
        let is_float = FloatFormat::of_width(result.element_bits()).is_some();
        let fits = [result, inputs[0], inputs[1]].iter().all(|ty| ty.element_bits() <= 64);
        (fits && (is_float || called != VECTOR_PARTIAL_REDUCE_FADD)).then_some(Leftover {
            called,
            result,
            inputs,
            immediate,
        })
    }

    pub fn apply<L: Lane>(&self, lane: &mut L) {
        for index in 0..self.result.lanes() {
            lane.write_part(0, index * self.result.element_bits(), self.element(lane, index));
        }
    }

    fn element<L: Lane>(&self, lane: &L, index: u32) -> L::Value {
        let (count, width) = (self.result.lanes(), self.result.element_bits());
        let input = |which: usize, index: u32| {
            let width = self.inputs[which].element_bits();
            lane.read_part(2 + which, index * width, width)
        };
        let all = |which: usize| (0..self.inputs[which].lanes()).map(move |index| input(which, index));
        let own_share = || all(1).skip(index as usize).step_by(count as usize);
        match self.called {
            CLMUL => {
                let [a, b] = [0, 1].map(|which| input(which, index));
                (0..width).fold(a.like(0), |sum, bit| sum ^ b.bit(bit).select(a << bit, a.like(0)))
            }
            VECTOR_REVERSE => input(0, count - 1 - index),
            VECTOR_SPLICE_LEFT | VECTOR_SPLICE_RIGHT => {
                let start = match self.called {
                    VECTOR_SPLICE_LEFT => self.immediate,
                    _ => i64::from(count).saturating_sub(self.immediate),
                };
                match u32::try_from(start).ok().filter(|&start| start <= count) {
                    Some(start) => input(((start + index) / count) as usize, (start + index) % count),
                    None => L::Value::undefined(width),
                }
            }
            // The order is left open, and so is the element of the result that each is added to.
            VECTOR_PARTIAL_REDUCE_ADD => own_share().fold(input(0, index), |sum, next| sum + next.zext(width)),
            VECTOR_PARTIAL_REDUCE_FADD => own_share().fold(input(0, index), |sum, next| {
                let float = lane.float_mode().of(FloatFormat::of_width(width).expect("decoding has seen to it"));
                L::Value::numeric(width, [sum, next], |[sum, next]| float.add(sum, next))
            }),
            GET_ACTIVE_LANE_MASK => {
                let [first, bound] = [0, 1].map(|which| input(which, 0).zext(65));
                (first + first.like(index.into())).less_than(bound)
            }
            LOOP_DEPENDENCE_RAW_MASK | LOOP_DEPENDENCE_WAR_MASK => {
                let distance = input(1, 0) - input(0, 0);
                let distance =
                    if self.called == LOOP_DEPENDENCE_RAW_MASK { distance.abs() } else { distance }.sext(128);
                let reaches = |elements: u32| {
                    let bytes = L::Value::signed_constant(128, self.immediate) * distance.like(elements.into());
                    distance.compare(IntPredicate::Sge, bytes)
                };
                !reaches(1) | reaches(index + 1)
            }
            EXPERIMENTAL_CTTZ_ELTS => {
                let (none, is_poison) = (self.inputs[0].lanes(), self.immediate != 0);
                let none = if is_poison { L::Value::undefined(width) } else { L::Value::constant(width, none.into()) };
                let earlier = |later: L::Value, (at, element): (usize, L::Value)| {
                    element.is_zero().select(later, later.like(at as u64))
                };
                all(0).enumerate().rfold(none, earlier)
            }
            _ => {
                let is_found = all(1).fold(L::Value::constant(1, 0), |found, it| found | it.equals(input(0, index)));
                is_found & lane.read_part(4, index, 1)
            }
        }
    }
}
