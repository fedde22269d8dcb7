//! Branches: those that are not needed, and how far the others go.

use gmir::pass::RuleInfo;
use gmir::{Function, Opcode, Pass, PassContext, Result};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::op::*;

const OPPOSITES: [[Opcode; 2]; 3] =
    [[S_CBRANCH_SCC0, S_CBRANCH_SCC1], [S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ], [S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ]];

fn opposite(branch: Opcode) -> Option<Opcode> {
    OPPOSITES.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|&it| it == branch)?]))
}

/// Lets a block run into the next. A branch counts as a wait state, so this comes before the hazards are looked for.
pub(super) fn fall_through(func: &mut Function) {
    for block in Vec::from_iter(func.layout()) {
        let Some(jump) = func.last_inst(block).filter(|&last| func.opcode(last) == S_BRANCH) else { continue };
        let (next, far) = (func.next_block(block), func.inputs(jump)[0]);
        let branch = func.previous_inst(jump).and_then(|branch| Some((branch, opposite(func.opcode(branch))?)));
        if far.block() == next {
            func.erase(jump);
        } else if let Some((branch, opposite)) = branch.filter(|&(branch, _)| func.inputs(branch)[0].block() == next) {
            func.set_opcode(branch, opposite);
            func.set_input(branch, 0, far);
            func.erase(jump);
        }
    }
}

/// The pass `branch-relaxation`. It makes no long branch: it refuses a function that would need one, or that cannot be
/// encoded for another reason.
#[derive(Default)]
pub struct BranchReach;

impl Pass<Subtarget> for BranchReach {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::object::Routine::assemble(context.target, func).map(drop)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}
