//! How a kernel comes by the registers through which scratch memory is reached.

use gmir::{Operand, PhysReg, Reg, RegClass, RegUse};
use gmir_amdgpu::abi::Preloaded;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Encoding, Feature, Generation, class, reg, sub};

use super::Layout;

/// The operands of `S_SETREG_B32` for the two words of `$flat_scr`.
const FLAT_SCRATCH_FIELDS: [u16; 2] = [20 | 31 << 11, 21 | 31 << 11];

impl Layout<'_> {
    /// Moves the bases that the runtime gives to this wave's part of scratch memory. Gives the buffer resource, if any.
    pub(super) fn prologue(&mut self) -> Option<Option<Reg>> {
        if self.target.has(Feature::ArchitectedFlatScratch) {
            return Some(None);
        }
        let wave = self.receive(Preloaded::PrivateSegmentWaveByteOffset, class::SGPR_32)?;
        let is_flat = |inst| {
            Desc::of(self.func.opcode(inst))
                .is_some_and(|desc| matches!(desc.encoding, Encoding::Flat | Encoding::Scratch))
        };
        if self.func.all_insts().any(is_flat) && self.target.argument(Preloaded::FlatScratchInit).is_some() {
            self.set_flat_scratch(wave)?;
        }
        if self.target.has(Feature::FlatScratch) {
            return Some(None);
        }
        let given = self.receive(Preloaded::PrivateSegmentBuffer, class::SGPR_128)?;
        let [low, high] = self.add_to_pair(given, wave);
        let parts = [
            (low.into(), sub::SUB0),
            (high.into(), sub::SUB1),
            (Operand::part(given, sub::SUB2), sub::SUB2),
            (Operand::part(given, sub::SUB3), sub::SUB3),
        ];
        let inputs = Vec::from_iter(parts.into_iter().flat_map(|(value, place)| [value, Operand::SubReg(place)]));
        Some(Some(self.compute(REG_SEQUENCE, class::SGPR_128, &inputs)))
    }

    fn set_flat_scratch(&mut self, wave: Reg) -> Option<()> {
        let given = self.receive(Preloaded::FlatScratchInit, class::SGPR_64)?;
        let words = match self.target.generation() {
            // There it is a size and an offset in units of 256 bytes.
            Generation::Gfx8 => {
                let offset = self.compute(S_ADD_I32, class::SGPR_32, &[Operand::part(given, sub::SUB0), wave.into()]);
                [
                    Operand::part(given, sub::SUB1),
                    self.compute(S_LSHR_B32, class::SGPR_32, &[offset.into(), Operand::Imm(8)]).into(),
                ]
            }
            _ => self.add_to_pair(given, wave).map(Operand::from),
        };
        for ((word, register), field) in
            words.into_iter().zip([reg::FLAT_SCR_LO, reg::FLAT_SCR_HI]).zip(FLAT_SCRATCH_FIELDS)
        {
            match self.target.has(Feature::Gfx10) {
                true => self.emit(S_SETREG_B32, &[], &[word, Operand::Imm((field as i16).into())]),
                false => self.emit(S_MOV_B32, &[Operand::Phys(register, RegUse::DEF)], &[word]),
            }
        }
        Some(())
    }

    fn add_to_pair(&mut self, base: Reg, offset: Reg) -> [Reg; 2] {
        let low = self.compute(S_ADD_U32, class::SGPR_32, &[Operand::part(base, sub::SUB0), offset.into()]);
        [low, self.compute(S_ADDC_U32, class::SGPR_32, &[Operand::part(base, sub::SUB1), Operand::Imm(0)])]
    }

    fn receive(&mut self, input: Preloaded, class: RegClass) -> Option<Reg> {
        let (register, entry): (PhysReg, _) = (self.target.argument(input)?.register()?, self.func.entry()?);
        if !self.func.blocks[entry].live_ins.contains(&register) {
            self.func.blocks[entry].live_ins.push(register);
        }
        Some(self.compute(COPY, class, &[register.into()]))
    }
}
