//! A plain `G_BRCOND` takes the whole wave one way, so it must not be selected where the lanes can differ.

use gmir::analysis::Analyses;
use gmir::backend::Suspects;
use gmir::{Error, Function, Inst, IrModule, Result};
use gmir_amdgpu::{Subtarget, bank, op};
use gmir_translator::structurize::{MarkedTarget, is_divergent};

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
    let facts = analyses.uniformity(function, target);
    let unmarked = branches.find(|&branch| {
        is_divergent(function, &facts, branch) && !target.is_vouched_for(module, function, function.block_of(branch))
    });
    unmarked.map_or(Ok(()), |branch| Err(Error::unsupported(function, branch, ADVICE)))
}
