//! Instructions that run for other lanes than their block: for the whole wave, for whole quads, or without the helper
//! lanes of a pixel shader.
//!
//! This pass only marks them. Lanes are switched after allocation, so that no copy or spill lands in the wrong mode.

mod shader;
mod strict;

use gmir::pass::RuleInfo;
use gmir::{Function, Inst, Operand, Pass, PassContext, PhysReg, RegUse, Result};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::abi::CallingConvention;
use gmir_amdgpu::op::*;

/// The pass `si-wqm`.
#[derive(Default)]
pub struct LaneModes;

impl Pass<Subtarget> for LaneModes {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let is_strict = |opcode| matches!(opcode, STRICT_WWM | STRICT_WQM | V_SET_INACTIVE_B32);
        let concerns = |&inst: &Inst| is_strict(func.opcode(inst)) || shader::concerns(func.opcode(inst));
        let (strict, others): (Vec<_>, Vec<_>) =
            func.all_insts().filter(concerns).partition(|&it| is_strict(func.opcode(it)));
        if !strict.is_empty() {
            strict::mark(func, context.target, &strict)?;
        }
        if !others.is_empty() || context.target.abi.convention == CallingConvention::PixelShader {
            shader::lower(func, context.target, context.module, &others)?;
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(strict::RULES.into_iter().chain(shader::RULES))
    }
}

fn mark(func: &mut Function, inst: Inst, mode: PhysReg) {
    func.push_input(inst, Operand::Phys(mode, RegUse::IMPLICIT));
}

/// The marker of an instruction, if it has one.
#[inline]
pub(super) fn mode_of(func: &Function, inst: Inst) -> Option<PhysReg> {
    use gmir_amdgpu::reg::{LIVE_LANES, WHOLE_QUADS, WHOLE_WAVE};
    func.operands(inst).last()?.phys().filter(|&last| matches!(last, WHOLE_WAVE | WHOLE_QUADS | LIVE_LANES))
}
