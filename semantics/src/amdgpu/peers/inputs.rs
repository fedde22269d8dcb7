//! Launches for a kernel of which only the metadata is known.

use gmir::FloatFormat;

use super::Launch;
use crate::amdgpu::Argument;
use crate::amdgpu::object::{Holds, Kernel};
use crate::check::Rng;
use crate::machine::Dispatch;

const FIRST_BUFFER_BYTES: usize = 64 << 10;
const MOST_BUFFER_BYTES: usize = 32 << 20;
/// For each argument in LDS, and again for the variables without a size.
const SHARED_BYTES: u32 = 160 << 10;
/// A kernel that allows this many work-items has mostly just not said how many it wants.
const UNLIMITED_GROUP: u32 = 1024;

pub(super) struct Inputs<'a> {
    kernel: &'a Kernel,
    seed: u64,
    buffer_bytes: usize,
}

impl<'a> Inputs<'a> {
    pub fn new(kernel: &'a Kernel, seed: u64) -> Inputs<'a> {
        Inputs { kernel, seed, buffer_bytes: FIRST_BUFFER_BYTES }
    }

    /// Whether the buffers that are made from now on are larger.
    pub fn enlarge(&mut self, model: Option<&Launch>) -> bool {
        let may_grow = self.buffer_bytes < MOST_BUFFER_BYTES && model.is_none_or(|it| it.arguments.is_empty());
        self.buffer_bytes *= if may_grow { 8 } else { 1 };
        may_grow
    }

    /// Of a `model`, all is kept but the contents of the buffers.
    pub fn make(&self, number: u32, model: Option<&Launch>) -> (Dispatch, Vec<Argument>) {
        let rng = &mut Rng::keyed(&[self.seed, number.into()]);
        let dispatch = model.map_or_else(|| self.dispatch(number, rng), |launch| launch.dispatch);
        // Sizes and strides fit each other if they are all the same.
        let size = [64, 256, 16, 128][number as usize / 2 % 4];
        let argument = |(position, holds): (usize, &Holds)| {
            let bytes = (self.kernel.parameters[position].size as usize).min(FIRST_BUFFER_BYTES);
            match (model.and_then(|launch| launch.arguments.get(position)), *holds) {
                (Some(Argument::Buffer(given)), _) => Argument::Buffer(contents(number, given.len(), rng)),
                (Some(given), _) => given.clone(),
                (None, Holds::Buffer) => Argument::Buffer(contents(number, self.buffer_bytes, rng)),
                (None, Holds::Shared) => Argument::Local(SHARED_BYTES),
                (None, Holds::Float(format)) => Argument::Value(filled(bytes, bytes, || float(format, rng))),
                (None, Holds::Other) => Argument::Value(filled(bytes, if bytes == 8 { 8 } else { 4 }, || {
                    if number.is_multiple_of(2) { size } else { rng.between(1, 70).into() }
                })),
            }
        };
        (dispatch, self.kernel.holds.iter().enumerate().map(argument).collect())
    }

    /// A group is as large as it may be, and shared out among the axes that the kernel asks for.
    fn dispatch(&self, number: u32, rng: &mut Rng) -> Dispatch {
        let most = self.kernel.max_group_size.min(UNLIMITED_GROUP);
        let (mut group, mut left) = ([1; 3], if most == UNLIMITED_GROUP && number % 4 != 3 { 128 } else { most });
        for size in group[..self.kernel.axes()].iter_mut().skip(1) {
            let divisors = Vec::from_iter((1..=left).filter(|&it| left.is_multiple_of(it) && (it < left || it == 1)));
            *size = rng.pick(&divisors);
            left /= *size;
        }
        let group = self.kernel.required_group_size.unwrap_or([left, group[1], group[2]]);
        let groups = [[1, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2]][if number < 8 { number as usize / 2 } else { 0 }];
        let grid = [0, 1, 2].map(|axis| group[axis].saturating_mul(groups[axis]));
        Dispatch { added_shared_bytes: SHARED_BYTES, ..Dispatch::new(grid, group) }
    }
}

fn float(format: FloatFormat, rng: &mut Rng) -> u64 {
    format.encode(f64::from(rng.word() as i32) / f64::from(1 << 30))
}

/// Nothing says what a buffer holds, so one launch after another fills it with something else.
fn contents(launch: u32, bytes: usize, rng: &mut Rng) -> Vec<u8> {
    match launch % 6 {
        // Such bits are a number below 2 as a float of any size, down to 8 bits.
        0 | 3 => filled(bytes, 8, || rng.word() & 0xbfbf_bfbf_bfbf_bfbf | 0x3c01_3c01_3c01_3c01),
        1 => filled(bytes, 4, || rng.below(64).into()),
        2 => filled(bytes, 4, || float(FloatFormat::Single, rng)),
        4 => filled(bytes, 8, || rng.below(64).into()),
        _ => filled(bytes, 8, || rng.word()),
    }
}

fn filled(bytes: usize, width: usize, mut element: impl FnMut() -> u64) -> Vec<u8> {
    let mut all = Vec::with_capacity(bytes + 8);
    while all.len() < bytes {
        all.extend_from_slice(&element().to_le_bytes()[..width]);
    }
    all.truncate(bytes);
    all
}
