//! A plain `G_BRCOND` takes the whole wave one way, so it must not be selected where the lanes can differ.

use gmir::analysis::{Analyses, LaneFacts};
use gmir::backend::Suspects;
use gmir::{Block, Error, Function, Inst, IrModule, Result};
use gmir_amdgpu::{Subtarget, bank, op};

pub(super) fn check(target: &Subtarget, module: &IrModule, function: &Function, suspects: Suspects) -> Result<()> {
    const ADVICE: &str = "the lanes of a wave can differ on this branch, so it needs llvm.amdgcn.if or its like";
    let is_suspect = |&branch: &Inst| {
        function.opcode(branch) == op::G_BRCOND
            && (suspects == Suspects::All || function.bank(function.input(branch, 0)) != Some(bank::SGPR))
    };
    let branches = function.layout().flat_map(|block| function.terminators(block));
    let mut branches = branches.filter(is_suspect).peekable();
    if branches.peek().is_none() {
        return Ok(());
    }
    let mut analyses = Analyses::default();
    let LaneFacts { uniformity, cycles, .. } = analyses.uniformity(function, target);
    let is_divergent = |&branch: &Inst| {
        let (condition, block) = (function.input(branch, 0), function.block_of(branch));
        uniformity.is_divergent(condition)
            || uniformity.divergent_cycles_left(function, cycles, condition, block).next().is_some()
    };
    let unmarked =
        branches.filter(is_divergent).find(|&branch| !is_vouched_for(module, function, function.block_of(branch)));
    unmarked.map_or(Ok(()), |branch| Err(Error::unsupported(function, branch, ADVICE)))
}

/// A front end knows more of uniformity than MIR can show, and says so on the branch in its IR.
fn is_vouched_for(module: &IrModule, function: &Function, block: Block) -> bool {
    let Some(source) = module.function(&function.name) else { return false };
    let name_of = |block| gmir::text::ir_block_name(function, block);
    // Where a pass has split a block, the first part keeps the name and the last one the branch.
    if name_of(block).is_none() && function.next_block(block).is_some_and(|next| name_of(next).is_none()) {
        return false;
    }
    let mut parts = std::iter::successors(Some(block), |&part| function.previous_block(part));
    parts.find_map(|part| Some((part, name_of(part)?))).is_some_and(|(first, name)| {
        source.uniform_branches.contains(&*name)
            || function.entry() == Some(first) && source.uniform_branches.contains("")
    })
}
