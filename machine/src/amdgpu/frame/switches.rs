//! Switching lanes around the instructions that `si-wqm` and the allocator have marked.

use gmir::pass::fired;
use gmir::{Block, InsertPoint, Inst, Operand, PhysReg, Props, Result, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg;

use super::prologue::{Frame, Spare};
use crate::amdgpu::modes::mode_of;

const SWITCH: &str = "switch-lanes";
pub(super) const RULES: [(&str, &str); 1] =
    [(SWITCH, "sets the lanes for a run of marked instructions, and puts them back")];

impl Frame<'_> {
    pub(super) fn switch_lanes(&mut self) -> Result<()> {
        let unfinished = std::mem::take(&mut self.survey.unfinished);
        let mut blocks = Vec::from_iter(unfinished.iter().map(|&inst| self.writer.func.block_of(inst)));
        blocks.dedup();
        blocks.into_iter().try_for_each(|block| self.switch_within(block))?;
        unfinished.into_iter().try_for_each(|inst| self.replace_stand_ins(inst))
    }

    fn switch_within(&mut self, block: Block) -> Result<()> {
        let mut current = None;
        for inst in Vec::from_iter(self.writer.func.insts(block)) {
            let wanted = mode_of(self.writer.func, inst);
            if wanted != current && (wanted.is_some() || self.heeds_lanes(inst)) {
                (self.writer.at, self.writer.origin) = (InsertPoint::Before(inst), self.writer.func.origin(inst));
                self.switch(std::mem::replace(&mut current, wanted), wanted)?;
                wanted.into_iter().for_each(|_| fired(SWITCH, self.writer.func, inst));
            }
        }
        self.writer.at = InsertPoint::End(block);
        self.switch(current, None)
    }

    fn heeds_lanes(&self, inst: Inst) -> bool {
        let func = &*self.writer.func;
        let mut registers = func.operands(inst).iter().filter_map(|operand| operand.phys());
        func.has(inst, Props::TERMINATOR | Props::CALL)
            || func.opcode(inst) == INLINEASM
            || registers.any(|it| reg::is_vector(it) || reg::overlap(it, reg::EXEC))
    }

    fn switch(&mut self, from: Option<PhysReg>, to: Option<PhysReg>) -> Result<()> {
        if from.is_some() {
            let saved = self.spare(Spare::SavedExec)?;
            self.writer.set_exec([S_MOV_B32, S_MOV_B64], &[saved.into()]);
        }
        let Some(mode) = to else { return Ok(()) };
        let (saved, live) = (
            self.spare(Spare::SavedExec)?,
            (mode == reg::LIVE_LANES).then(|| self.spare(Spare::LiveMask)).transpose()?,
        );
        self.keeping_scc(|writer| match live {
            Some(live) => {
                _ = writer.set(writer.for_masks([S_AND_SAVEEXEC_B32, S_AND_SAVEEXEC_B64]), saved, &[live.into()])
            }
            None if mode == reg::WHOLE_WAVE => {
                _ = writer.set(writer.for_masks([S_OR_SAVEEXEC_B32, S_OR_SAVEEXEC_B64]), saved, &operands![-1])
            }
            None => {
                writer.set(writer.for_masks([S_MOV_B32, S_MOV_B64]), saved, &[writer.exec()]);
                writer.set_exec([S_WQM_B32, S_WQM_B64], &[writer.exec()]);
            }
        })
    }

    /// A spill keeps its marker, by which its slot is known.
    fn replace_stand_ins(&mut self, inst: Inst) -> Result<()> {
        for position in 0..self.writer.func.operands(inst).len() {
            let Operand::Phys(register, how) = self.writer.func.operands(inst)[position] else { continue };
            let spare = match register {
                reg::SAVED_EXEC | reg::SAVED_EXEC_LO => self.spare(Spare::SavedExec)?,
                reg::LIVE_MASK | reg::LIVE_MASK_LO => self.spare(Spare::LiveMask)?,
                _ => continue,
            };
            self.writer.func.set_operand(inst, position, Operand::Phys(spare, how));
        }
        let (opcode, func) = (self.writer.func.opcode(inst), &mut *self.writer.func);
        if mode_of(func, inst).is_some() && !matches!(opcode, SI_SPILL_WORD | SI_RELOAD_WORD) {
            let inputs = func.inputs(inst).to_vec();
            func.rewrite(inst, opcode, &inputs[..inputs.len() - 1]);
        }
        Ok(())
    }
}
