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
use gmir::{Block, Error, Function, InsertPoint, Inst, Operand, PhysReg, Result};
use gmir_amdgpu::op::SI_ELSE;
use gmir_amdgpu::reg::{self, File};
pub use modes::LaneModes;
pub use pseudos::Finalization;

/// Moves an instruction and all after it to a new block. Gives the old block and the new one, with no edge between.
fn split_before(func: &mut Function, inst: Inst) -> Result<[Block; 2]> {
    let head = func.block_of(inst);
    let is_between_arms = func.terminators(head).any(|last| func.opcode(last) == SI_ELSE);
    if is_between_arms {
        return Err(Error::unsupported(func, inst, "this cannot stand in the block between two arms"));
    }
    let tail = func.split_block(InsertPoint::Before(inst));
    func.blocks[tail].live_ins = registers_read_first(func, tail);
    Ok([head, tail])
}

/// The numbered registers that a block reads before it has written them.
fn registers_read_first(func: &Function, block: Block) -> Vec<PhysReg> {
    let (mut written, mut read) = (Vec::new(), Vec::new());
    for inst in func.insts(block) {
        for operand in func.operands(inst).iter().rev() {
            let Operand::Phys(register, how) = *operand else { continue };
            let is_numbered = matches!(reg::decode(register).file, File::Vgpr | File::Sgpr | File::Agpr);
            let is_known = written.iter().chain(&read).any(|&it| reg::overlap(it, register));
            if is_numbered && !is_known {
                if how.is_def() { &mut written } else { &mut read }.push(register);
            }
        }
    }
    read
}

/// A block at the end of the function, to which `from` may branch and which leads nowhere.
fn add_exit(func: &mut Function, from: Block) -> Block {
    let exit = func.new_block(None);
    func.append_block(exit);
    func.add_edge(from, exit, None);
    exit
}
