//! The passes for AMD GPUs, in their order.

#![allow(non_upper_case_globals)]

mod cleanup;
mod exec;
mod frame;
mod modes;
mod pseudos;

pub use cleanup::Cleanup;
pub use exec::ExecLowering;
pub use frame::{FrameLayout, Prologue};
use gmir::{Block, Error, Function, InsertPoint, Inst, Result};
use gmir_amdgpu::op::SI_ELSE;
pub use modes::LaneModes;
pub use pseudos::Finalization;

/// Moves an instruction and all after it to a new block. Gives the old block and the new one, with no edge between.
fn split_before(func: &mut Function, inst: Inst) -> Result<[Block; 2]> {
    let head = func.block_of(inst);
    let is_between_arms = func.terminators(head).any(|last| func.opcode(last) == SI_ELSE);
    match is_between_arms {
        true => Err(Error::unsupported(func, inst, "this cannot stand in the block between two arms")),
        false => Ok([head, func.split_block(InsertPoint::Before(inst))]),
    }
}

/// A block at the end of the function, to which `from` may branch and which leads nowhere.
fn add_exit(func: &mut Function, from: Block) -> Block {
    let exit = func.new_block(None);
    func.append_block(exit);
    func.add_edge(from, exit, None);
    exit
}
