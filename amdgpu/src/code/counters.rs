//! The operand of `S_WAITCNT`.

use super::Counters;
use crate::{Generation, Gpu};

/// The counters that `S_WAITCNT` names.
pub const WAITED: [Counters; 3] = [Counters::VECTOR_MEMORY, Counters::LGKM, Counters::EXPORTS];

/// For each of [`WAITED`], how many requests may stay open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limits(pub [u8; 3]);

/// For each of [`WAITED`], the bits that hold it. A full field waits for nothing.
fn fields(gpu: &Gpu) -> [u16; 3] {
    match gpu.generation() {
        Generation::Gfx8 => [0x000f, 0x0f00, 0x0070],
        Generation::Gfx9 => [0xc00f, 0x0f00, 0x0070],
        Generation::Gfx10 => [0xc00f, 0x3f00, 0x0070],
        _ => [0xfc00, 0x03f0, 0x0007],
    }
}

/// The places of a field's bits, each after its place in the value.
fn places(field: u16) -> impl Iterator<Item = (usize, u32)> {
    (0..16).filter(move |place| field >> place & 1 != 0).enumerate()
}

impl Limits {
    pub const UNLIMITED: u8 = u8::MAX;
    pub const NONE: Limits = Limits([Limits::UNLIMITED; 3]);

    pub fn draining(counters: Counters) -> Limits {
        Limits(WAITED.map(|counter| if counters.contains(counter) { 0 } else { Limits::UNLIMITED }))
    }

    pub fn and(self, other: Limits) -> Limits {
        Limits([0, 1, 2].map(|counter| self.0[counter].min(other.0[counter])))
    }

    pub fn decode(gpu: &Gpu, operand: i64) -> Limits {
        Limits(fields(gpu).map(|field| match operand as u16 & field == field {
            true => Limits::UNLIMITED,
            false => places(field).map(|(bit, place)| (operand >> place & 1) << bit).sum::<i64>() as u8,
        }))
    }

    /// For each of [`WAITED`], the greatest number that its field holds.
    pub fn largest(gpu: &Gpu) -> [u8; 3] {
        fields(gpu).map(|field| (1 << field.count_ones()) - 1)
    }

    pub fn encode(self, gpu: &Gpu) -> i64 {
        let spread = |(field, limit): (u16, u8)| match limit {
            Limits::UNLIMITED => field.into(),
            _ => {
                let limit = i64::from(limit).min((1 << field.count_ones()) - 2);
                places(field).map(|(bit, place)| (limit >> bit & 1) << place).sum::<i64>()
            }
        };
        fields(gpu).into_iter().zip(self.0).map(spread).sum()
    }
}
