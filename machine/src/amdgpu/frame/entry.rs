//! How a kernel comes by its stack. "Kernel Prolog" in LLVM's AMDGPUUsage describes it.

use gmir::pass::fired;
use gmir::{Block, Inst, IrModule, Operand, OriginId, PhysReg, Result, operands};
use gmir_amdgpu::abi::{Preloaded, SCRATCH_RESOURCE, STACK_POINTER};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Encoding, Feature, Generation, Writer, reg};

use super::prologue::Frame;
use super::{grows, resource};

const SET_UP: &str = "own-scratch";
pub(super) const RULES: [(&str, &str); 1] =
    [(SET_UP, "moves a base that the runtime gives to this wave's part of scratch memory")];

/// The operands of `S_SETREG_B32` for the two words of `$flat_scr`.
const FLAT_SCRATCH_FIELDS: [u16; 2] = [20 | 31 << 11, 21 | 31 << 11];

impl Frame<'_> {
    pub(super) fn set_up_stack(&mut self, entry: Block, module: &IrModule) -> Result<()> {
        (self.writer.at, self.writer.origin) = (self.writer.func.start_of(entry), OriginId::NONE);
        let needs_scratch = self.writer.func.frame.size > 0 || grows(self.writer.func) || self.survey.reads_resource;
        if needs_scratch && !self.writer.target.has(Feature::ArchitectedFlatScratch) {
            let last = match resource::is_made_by_shader(self.writer.target) {
                true => self.shader_scratch(module),
                false => own_scratch(&mut self.writer),
            };
            let last = last.ok_or_else(super::no_stack)?;
            fired(SET_UP, self.writer.func, last);
        }
        if grows(self.writer.func) {
            let size = self.round_off();
            self.writer.set(S_MOV_B32, STACK_POINTER, &operands![size]);
        }
        Ok(())
    }

    fn shader_scratch(&mut self, module: &IrModule) -> Option<Inst> {
        let wave = self.writer.target.argument(Preloaded::PrivateSegmentWaveByteOffset)?.register()?;
        // The stack pointer must not take the place of an input.
        let is_taken = self.writer.func.live_ins.iter().any(|input| reg::overlap(input.phys, STACK_POINTER));
        (!(is_taken && grows(self.writer.func))).then(|| self.make_resource(module))?;
        Some(add_to_pair(&mut self.writer, self.resource, self.resource, wave))
    }
}

/// Gives the last instruction that it writes.
fn own_scratch(writer: &mut Writer<'_>) -> Option<Inst> {
    let (target, func) = (writer.target, &*writer.func);
    let given = |value| target.argument(value)?.register();
    let wave = given(Preloaded::PrivateSegmentWaveByteOffset)?;
    if target.has(Feature::FlatScratch) {
        return Some(set_flat_scratch(writer, given(Preloaded::FlatScratchInit)?, wave));
    }
    let is_flat = |inst| Desc::of(func.opcode(inst)).is_some_and(|desc| desc.encoding == Encoding::Flat);
    if let Some(base) =
        given(Preloaded::FlatScratchInit).filter(|_| func.frame.has_calls || func.all_insts().any(is_flat))
    {
        set_flat_scratch(writer, base, wave);
    }
    let resource = given(Preloaded::PrivateSegmentBuffer).filter(|&it| it == SCRATCH_RESOURCE)?;
    Some(add_to_pair(writer, resource, resource, wave))
}

fn set_flat_scratch(writer: &mut Writer<'_>, base: PhysReg, wave: PhysReg) -> Inst {
    let [low, high] = [0, 1].map(|index| reg::word(base, index));
    match writer.target.generation() {
        // There it is a size, and an offset in units of 256 bytes.
        Generation::Gfx8 => {
            writer.set(S_MOV_B32, reg::FLAT_SCR_LO, &[high.into()]);
            writer.set(S_ADD_I32, low, &operands![low, wave]);
            writer.set(S_LSHR_B32, reg::FLAT_SCR_HI, &operands![low, 8])
        }
        Generation::Gfx9 => add_to_pair(writer, reg::FLAT_SCR, base, wave),
        _ => {
            add_to_pair(writer, base, base, wave);
            let [first, second] = FLAT_SCRATCH_FIELDS.map(|field| Operand::Imm((field as i16).into()));
            writer.run(S_SETREG_B32, &[low.into(), first]);
            writer.run(S_SETREG_B32, &[high.into(), second])
        }
    }
}

fn add_to_pair(writer: &mut Writer<'_>, sum: PhysReg, base: PhysReg, offset: PhysReg) -> Inst {
    writer.set(S_ADD_U32, reg::word(sum, 0), &operands![reg::word(base, 0), offset]);
    writer.set(S_ADDC_U32, reg::word(sum, 1), &operands![reg::word(base, 1), 0])
}
