//! Where spilled words wait: scalars in the lanes of VGPRs, and vectors in idle AGPRs or else in the frame.

use gmir::pass::fired;
use gmir::{Align, Function, InsertPoint, Inst, MemFlags, MemOperand, Operand, PhysReg, RegUse, Result, Ty, operands};
use gmir_amdgpu::abi::FunctionInfo;
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg::{self, File};
use gmir_amdgpu::{Feature, space};

use super::prologue::{Frame, Spare};
use super::survey::Usage;
use super::{BUFFER_OFFSETS, pointer_shift};
use crate::amdgpu::modes::mode_of;

const TO_LANE: &str = "spill-to-lane";
const TO_ACCUMULATOR: &str = "spill-to-accumulator";
const TO_MEMORY: &str = "spill-to-memory";
const THROUGH_VGPR: &str = "copy-through-vgpr";
pub(super) const RULES: [(&str, &str); 4] = [
    (TO_LANE, "keeps a scalar in one lane of a VGPR"),
    (TO_ACCUMULATOR, "keeps a vector in an AGPR that nothing else needs"),
    (TO_MEMORY, "keeps a vector in the stack frame"),
    (THROUGH_VGPR, "brings a value to an AGPR of gfx908, which takes it only from a VGPR"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Out,
    Back,
}

/// The allocator numbers the slots of each by themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pool {
    Scalar,
    Vector,
    Accumulator,
    WholeWave,
}

fn slot_of(func: &Function, inst: Inst) -> (PhysReg, Pool, u32) {
    let &[Operand::Phys(register, _), Operand::Imm(slot), ..] = func.operands(inst) else {
        unreachable!("the survey has seen no virtual register")
    };
    let pool = match reg::file(register) {
        _ if mode_of(func, inst).is_some() => Pool::WholeWave,
        File::Vgpr => Pool::Vector,
        File::Agpr => Pool::Accumulator,
        _ => Pool::Scalar,
    };
    (register, pool, slot as u16 as u32)
}

impl Frame<'_> {
    /// The first `saved` lanes are for the registers of the caller.
    pub(super) fn lower_spills(&mut self, saved: u32) -> Result<()> {
        let (spills, mut counts) = (std::mem::take(&mut self.survey.spills), [0; 4]);
        for &inst in &spills {
            let (_, pool, slot) = slot_of(self.writer.func, inst);
            counts[pool as usize] = counts[pool as usize].max(slot + 1);
        }
        for _ in 0..(saved + counts[Pool::Scalar as usize]).div_ceil(self.writer.target.wave_size()) {
            let holder = self.survey.claim(File::Vgpr, 1, true)?;
            self.survey.note(holder, Usage::WIDE);
            self.lanes.push(holder);
        }
        self.copy_through_vgpr()?;
        if spills.is_empty() {
            return Ok(());
        }
        FunctionInfo::of_mut(self.writer.func).spills = [counts[0], counts[1..].iter().sum()];
        let mut idle = self.survey.idle_accumulators(self.writer.target);
        idle.truncate(counts[Pool::Vector as usize] as usize);
        let in_registers = [counts[0], idle.len() as u32, 0, 0];
        let starts: [i64; 4] = std::array::from_fn(|pool| {
            self.allot(counts[pool] - in_registers[pool]) - 4 * i64::from(in_registers[pool])
        });
        for inst in spills {
            let (register, pool, slot) = slot_of(self.writer.func, inst);
            let way = if self.writer.func.opcode(inst) == SI_SPILL_WORD { Way::Out } else { Way::Back };
            (self.writer.at, self.writer.origin) = (InsertPoint::Before(inst), self.writer.func.origin(inst));
            let rule = match (pool, idle.get(slot as usize)) {
                (Pool::Scalar, _) => {
                    self.exchange_with_lane(way, register, saved + slot);
                    TO_LANE
                }
                (Pool::Vector, Some(&holder)) => {
                    let [to, from] = if way == Way::Out { [holder, register] } else { [register, holder] };
                    self.writer.set(COPY, to, &[from.into()]);
                    TO_ACCUMULATOR
                }
                _ => {
                    let base = super::base(self.writer.func, self.writer.target);
                    self.exchange_with_memory(way, register, base, starts[pool as usize] + 4 * i64::from(slot))?;
                    TO_MEMORY
                }
            };
            fired(rule, self.writer.func, inst);
            self.writer.func.erase(inst);
        }
        Ok(())
    }

    fn copy_through_vgpr(&mut self) -> Result<()> {
        for copy in std::mem::take(&mut self.survey.accumulator_copies) {
            let source = self.writer.func.inputs(copy)[0];
            if !self.writer.target.has(Feature::Gfx90a) && source.phys().is_some_and(|it| reg::file(it) != File::Vgpr) {
                fired(THROUGH_VGPR, self.writer.func, copy);
                let middle = self.spare(Spare::Vector)?;
                (self.writer.at, self.writer.origin) = (InsertPoint::Before(copy), self.writer.func.origin(copy));
                self.writer.set(COPY, middle, &[source]);
                self.writer.func.set_input(copy, 0, middle);
            }
        }
        Ok(())
    }

    pub(super) fn exchange_with_lane(&mut self, way: Way, scalar: PhysReg, number: u32) {
        let size = self.writer.target.wave_size();
        let (holder, lane) = (self.lanes[(number / size) as usize], i64::from(number % size));
        match way {
            Way::Out => self.writer.set(V_WRITELANE_B32, holder, &operands![scalar, lane, holder]),
            Way::Back => self.writer.set(V_READLANE_B32, scalar, &operands![holder, lane]),
        };
    }

    pub(super) fn exchange_with_memory(
        &mut self,
        way: Way,
        vector: PhysReg,
        base: Option<PhysReg>,
        offset: i64,
    ) -> Result<()> {
        let target = self.writer.target;
        let needs_middle = reg::file(vector) == File::Agpr && !target.has(Feature::Gfx90a);
        let data = if needs_middle { self.spare(Spare::Vector)? } else { vector };
        if needs_middle && way == Way::Out {
            self.writer.set(COPY, data, &[vector.into()]);
        }
        let (base, offset) = self.within_reach(base, offset)?;
        let ([store, load], address) = match base {
            _ if !target.has(Feature::FlatScratch) => {
                let wave_offset = base.map_or(Operand::Imm(0), Operand::from);
                (
                    [BUFFER_STORE_DWORD_OFFSET, BUFFER_LOAD_DWORD_OFFSET],
                    operands![self.resource, wave_offset, offset, 0, 0].to_vec(),
                )
            }
            Some(base) => ([SCRATCH_STORE_DWORD_SADDR, SCRATCH_LOAD_DWORD_SADDR], operands![base, offset, 0].to_vec()),
            None => ([SCRATCH_STORE_DWORD_ST, SCRATCH_LOAD_DWORD_ST], operands![offset, 0].to_vec()),
        };
        let (access, flags) = match way {
            Way::Out => (
                self.writer.run(store, &[&[Operand::Phys(data, RegUse::READ)], &address[..]].concat()),
                MemFlags::STORE,
            ),
            Way::Back => (self.writer.set(load, data, &address), MemFlags::LOAD),
        };
        self.writer.func.set_memory(access, &[MemOperand::new(flags, Ty::S32, space::PRIVATE, Align::of(4))]);
        if needs_middle && way == Way::Back {
            self.writer.set(COPY, vector, &[data.into()]);
        }
        Ok(())
    }

    /// The same address with an offset that an instruction can hold.
    fn within_reach(&mut self, base: Option<PhysReg>, offset: i64) -> Result<(Option<PhysReg>, i64)> {
        let (target, is_flat) = (self.writer.target, self.writer.target.has(Feature::FlatScratch));
        let needs_base = is_flat && !target.has(Feature::ScratchSt);
        if offset < if is_flat { target.flat_offsets().end } else { BUFFER_OFFSETS.end }
            && (base.is_some() || !needs_base)
        {
            return Ok((base, offset));
        }
        let (sum, distance) = (reg::word(self.spare(Spare::Scalars)?, 0), offset << pointer_shift(target));
        match base {
            Some(base) => self.keeping_scc(|writer| _ = writer.set(S_ADD_I32, sum, &operands![base, distance]))?,
            None => _ = self.writer.set(S_MOV_B32, sum, &operands![distance]),
        }
        Ok((Some(sum), 0))
    }
}
