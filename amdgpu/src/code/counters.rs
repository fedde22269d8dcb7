//! The instructions that wait for counters, and their operands.

#![allow(non_upper_case_globals)]

use gmir::{Opcode, Operand, RegFlags, RegUse};

use super::Counters;
use crate::op::*;
use crate::{Feature, Generation, Gpu, reg};

/// All counters. `S_WAITCNT` names the first three.
pub const WAITED: [Counters; 7] = [
    Counters::VECTOR_MEMORY,
    Counters::LGKM,
    Counters::EXPORTS,
    Counters::STORES,
    Counters::SCALAR,
    Counters::SAMPLES,
    Counters::RAYS,
];

/// The places of some in [`WAITED`].
const LOADS: usize = 0;
const LDS: usize = 1;
const STORES: usize = 3;

/// Since gfx12, for each of [`WAITED`]: the instruction that waits for it, its twin that may be dropped if nothing is
/// open, and the greatest number that it holds.
const SPLIT: [(Opcode, Opcode, u8); WAITED.len()] = [
    (S_WAIT_LOADCNT, S_WAIT_LOADCNT_soft, 63),
    (S_WAIT_DSCNT, S_WAIT_DSCNT_soft, 63),
    (S_WAIT_EXPCNT, S_WAIT_EXPCNT, 7),
    (S_WAIT_STORECNT, S_WAIT_STORECNT_soft, 63),
    (S_WAIT_KMCNT, S_WAIT_KMCNT_soft, 31),
    (S_WAIT_SAMPLECNT, S_WAIT_SAMPLECNT_soft, 63),
    (S_WAIT_BVHCNT, S_WAIT_BVHCNT_soft, 7),
];
/// These wait for LDS by their low byte, and for one more counter by the next.
const WITH_LDS: [(Opcode, usize); 2] = [(S_WAIT_LOADCNT_DSCNT, LOADS), (S_WAIT_STORECNT_DSCNT, STORES)];

/// For each of [`WAITED`], how many requests may stay open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limits(pub [u8; WAITED.len()]);

/// For each counter of `S_WAITCNT`, the bits that hold it. A full field waits for nothing.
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
    pub const NONE: Limits = Limits([Limits::UNLIMITED; _]);

    pub fn draining(counters: Counters) -> Limits {
        Limits(WAITED.map(|counter| if counters.contains(counter) { 0 } else { Limits::UNLIMITED }))
    }

    pub fn and(self, other: Limits) -> Limits {
        Limits(std::array::from_fn(|counter| self.0[counter].min(other.0[counter])))
    }

    /// Without the limits of other counters than these.
    pub fn only(self, counters: Counters) -> Limits {
        Limits(std::array::from_fn(|it| if counters.contains(WAITED[it]) { self.0[it] } else { Limits::UNLIMITED }))
    }

    /// From the operand of `S_WAITCNT`.
    pub fn decode(gpu: &Gpu, operand: i64) -> Limits {
        let mut limits = Limits::NONE;
        for (limit, field) in limits.0.iter_mut().zip(fields(gpu)).filter(|&(_, field)| operand as u16 & field != field)
        {
            *limit = places(field).map(|(bit, place)| (operand >> place & 1) << bit).sum::<i64>() as u8;
        }
        limits
    }

    /// Whether an instruction waits for counters that its only operand names.
    #[inline]
    pub fn are_named_by(opcode: Opcode) -> bool {
        matches!(opcode, S_WAITCNT | S_WAITCNT_soft) || (S_WAIT_LOADCNT.0..=S_WAIT_BVHCNT_soft.0).contains(&opcode.0)
    }

    /// What such an instruction waits for. Since gfx12 nothing relies on `S_WAITCNT`.
    pub fn of_wait(gpu: &Gpu, opcode: Opcode, operand: i64) -> Limits {
        let mut limits = Limits::NONE;
        let mut set = |counter: usize, field: i64| {
            let (largest, limit) = (SPLIT[counter].2, field as u8 & SPLIT[counter].2);
            limits.0[counter] = if limit == largest { Limits::UNLIMITED } else { limit };
        };
        if !gpu.has(Feature::Gfx12) {
            return Limits::decode(gpu, operand);
        } else if let Some(counter) = SPLIT.iter().position(|row| row.0 == opcode || row.1 == opcode) {
            set(counter, operand);
        } else if let Some(&(_, counter)) = WITH_LDS.iter().find(|row| row.0 == opcode) {
            set(LDS, operand);
            set(counter, operand >> 8);
        }
        limits
    }

    /// Gives the instructions that wait so, with their inputs. The pass that places waits drops a soft one that is idle.
    pub fn write(self, gpu: &Gpu, is_soft: bool, mut emit: impl FnMut(Opcode, &[Operand])) {
        if !gpu.has(Feature::Gfx12) {
            if self.0[..STORES] != Limits::NONE.0[..STORES] {
                emit(if is_soft { S_WAITCNT_soft } else { S_WAITCNT }, &[self.encode(gpu).into()]);
            }
            if self.0[STORES] != Limits::UNLIMITED && gpu.has(Feature::Gfx10) {
                emit(
                    S_WAITCNT_VSCNT,
                    &[Operand::Phys(reg::SGPR_NULL, RegUse::with(RegFlags::UNDEF)), i64::from(self.0[STORES]).into()],
                );
            }
            return;
        }
        let field = |it: usize| (self.0[it] != Limits::UNLIMITED).then(|| i64::from(self.0[it].min(SPLIT[it].2 - 1)));
        let mut fields: [_; WAITED.len()] = std::array::from_fn(field);
        for (opcode, counter) in WITH_LDS.into_iter().filter(|_| !is_soft) {
            if let Some((lds, other)) = fields[LDS].zip(fields[counter]) {
                emit(opcode, &[(other << 8 | lds).into()]);
                (fields[LDS], fields[counter]) = (None, None);
            }
        }
        for (field, (firm, soft, _)) in fields.into_iter().zip(SPLIT) {
            field.inspect(|&field| emit(if is_soft { soft } else { firm }, &[field.into()]));
        }
    }

    /// For each of [`WAITED`], the greatest number that its field holds.
    pub fn largest(gpu: &Gpu) -> [u8; WAITED.len()] {
        let mut largest = SPLIT.map(|row| row.2);
        if !gpu.has(Feature::Gfx12) {
            largest[..STORES].copy_from_slice(&fields(gpu).map(|field| (1 << field.count_ones()) - 1));
        }
        largest
    }

    /// As the operand of `S_WAITCNT`.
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
