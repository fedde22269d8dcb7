//! How far rounding can move the results of a kernel.
//!
//! Neither an object nor a buffer says which roundings were free, or which bytes are floats. So the kernel runs again
//! with each rounded result a little off. What does not move then must be exact.

use gmir::bits::mask;
use gmir::{FloatFormat, Inst};
use gmir_amdgpu::{Desc, op};
use hashbrown::HashMap;

use crate::amdgpu::Loaded;
use crate::amdgpu::ops::{Op, Rounded};
use crate::check::Rng;
use crate::float::{Denormals, Float};
use crate::machine::Running;
use crate::{Lane, Value, Word};

/// A value may be off by so many times the furthest that it has moved.
const MARGIN: u64 = 2;
/// An approximation is so many times as far off as a rounding.
const APPROXIMATION: u64 = 2;

pub(super) struct Nudger<'a> {
    object: &'a Loaded,
    number: u64,
    tolerance: u64,
    results: HashMap<Inst, Option<Rounded>>,
}

impl<'a> Nudger<'a> {
    /// Each odd `number` nudges the other way than the one before it.
    pub fn new(object: &'a Loaded, number: u64, tolerance: u32) -> Nudger<'a> {
        Nudger { object, number, tolerance: tolerance.into(), results: HashMap::new() }
    }

    pub fn apply(&mut self, running: &mut Running<'_>) {
        let (func, inst) = (running.func, running.inst);
        // The division of integers counts on how that reciprocal is rounded.
        let is_for_integers =
            || Desc::of(op::V_RCP_IFLAG_F32_e32).is_some_and(|it| it.siblings().any(|it| it.0 == func.opcode(inst)));
        let decode = || Op::decode(&self.object.subtarget, func, inst).filter(|_| !is_for_integers())?.rounded();
        let Some(Rounded { format, offset, count, is_approximate }) = *self.results.entry(inst).or_insert_with(decode)
        else {
            return;
        };
        let (float, width) = (Float::new(format, Denormals::KEEP), format.bits());
        let distance = self.tolerance * if is_approximate { APPROXIMATION } else { 1 };
        for (lane, at) in running.turns().flat_map(|lane| (0..count).map(move |index| (lane, offset + index * width))) {
            let mut view = running.lane_or_scalar(lane);
            let Some(bits) = view.read_part(0, at, width).known() else { continue };
            let (value, magnitude) = (float.value(bits), bits & !float.sign_mask());
            // A whole number has mostly not been rounded, and may be on its way to an index or a quotient.
            if !value.is_finite() || value == 0.0 || value.fract() == 0.0 && format != FloatFormat::Half {
                continue;
            }
            // Keyed by values, so that what is equal stays equal.
            let is_up = Rng::keyed(&[self.number / 2, magnitude]).one_in(2) == self.number.is_multiple_of(2);
            let moved =
                if is_up { (magnitude + distance).min(float.infinity()) } else { magnitude.saturating_sub(distance) };
            view.write_part(0, at, Word::constant(width, bits & float.sign_mask() | moved));
        }
    }
}

/// A buffer that the two objects leave differently, and what the nudged runs have left there.
pub(super) struct Movement<'a> {
    position: usize,
    before: &'a [u8],
    after: &'a [u8],
    /// The offsets of the aligned eight bytes in which those differ, each with what every nudged run has left there.
    samples: Vec<(usize, Vec<u64>)>,
    /// How often each of eight aligned bytes has moved, anywhere in the buffer.
    counts: [u64; 8],
}

impl<'a> Movement<'a> {
    pub fn new(position: usize, before: &'a [u8], after: &'a [u8]) -> Movement<'a> {
        let differing = (0..before.len()).step_by(8).filter(|&at| eight(before, at) != eight(after, at));
        Movement { position, before, after, samples: differing.map(|at| (at, Vec::new())).collect(), counts: [0; 8] }
    }

    pub fn note(&mut self, buffers: &[Option<Vec<u8>>]) {
        let Some(moved) = &buffers[self.position] else { return };
        self.samples.iter_mut().for_each(|(at, samples)| samples.push(eight(moved, *at)));
        for (at, (before, moved)) in self.before.iter().zip(moved).enumerate() {
            self.counts[at % 8] += u64::from(before != moved);
        }
    }

    /// The width of an element. The upper half of a float moves far more rarely than the lower.
    fn width(&self) -> u32 {
        let moves = |bytes: usize, first: usize| self.counts.iter().skip(first).step_by(bytes).sum::<u64>();
        let is_element = |&bytes: &usize| 2 * moves(bytes, bytes / 2) < moves(bytes, 0);
        match self.counts {
            [0, 0, 0, 0, 0, 0, 0, 0] => 32,
            _ => 8 * [8, 4, 2].into_iter().find(is_element).unwrap_or(1) as u32,
        }
    }

    /// Each element that differs: its offset, its two values, and how far it has moved.
    fn differences(&self) -> impl Iterator<Item = (usize, [u64; 2], u64)> {
        let width = self.width();
        let elements = self.samples.iter().flat_map(move |(at, samples)| {
            (0..64).step_by(width as usize).map(move |shift| {
                let element = |bits: u64| bits >> shift & mask(width);
                let values = [self.before, self.after].map(|bytes| element(eight(bytes, *at)));
                let furthest = samples.iter().map(|&moved| distance(width, [values[0], element(moved)])).max();
                (at + shift / 8, values, furthest.unwrap_or(0))
            })
        });
        elements.filter(|(_, [before, after], _)| before != after)
    }

    pub fn count(&self) -> u64 {
        self.differences().count() as u64
    }

    /// The first difference that rounding has not been seen to cause.
    pub fn unexplained(&self) -> Option<String> {
        let (width, holds_floats) = (self.width(), self.counts != [0; 8]);
        let is_explained = |&(_, values, moved): &(usize, [u64; 2], u64)| {
            holds_floats && (distance(width, values) <= moved.saturating_mul(MARGIN) || are_nans(width, values))
        };
        let mut wrong = self.differences().filter(|it| !is_explained(it));
        let (at, values, moved) = wrong.next()?;
        let [before, after] = values.map(|bits| Word::constant(width, bits));
        let allowed = match moved.saturating_mul(MARGIN) {
            0 => String::new(),
            units => format!("\n  rounding explains {units} units in the last place"),
        };
        Some(format!(
            "argument {} differs at byte {at}\n  before: {before}\n  after:  {after}{allowed}\n{} of its values differ",
            self.position,
            1 + wrong.count()
        ))
    }
}

/// Past the end are zeros.
fn eight(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].iter().take(8).rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// In units of the last place of any float of this width. The two zeros are one.
fn distance(width: u32, values: [u64; 2]) -> u64 {
    let [a, b] = values.map(|bits| bits & mask(width - 1));
    if (values[0] ^ values[1]) >> (width - 1) == 0 { a.abs_diff(b) } else { a + b }
}

/// A bfloat that is a NaN is one as a half too, so only the sign of a short NaN may differ.
fn are_nans(width: u32, [a, b]: [u64; 2]) -> bool {
    let float = FloatFormat::of_width(width).map(|format| Float::new(format, Denormals::KEEP));
    float.is_some_and(|float| float.is_nan(a) && float.is_nan(b) && (width > 16 || a ^ b == float.sign_mask()))
}
