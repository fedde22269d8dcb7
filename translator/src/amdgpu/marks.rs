//! The intrinsics that mark divergent branches, and the branches that need none.

use gmir::{Block, Function, IrModule};
use gmir_amdgpu::{Subtarget, intrinsic};

use crate::structurize::{MarkedTarget, Marks};

impl MarkedTarget for Subtarget {
    fn marks(&self) -> Marks {
        Marks {
            mask: self.lane_mask_ty(),
            enter: intrinsic::IF,
            swap: intrinsic::ELSE,
            leave: intrinsic::IF_BREAK,
            repeat: intrinsic::LOOP,
            rejoin: intrinsic::END_CF,
        }
    }

    /// A front end knows more of uniformity than MIR can show, and says so on the branch in its IR.
    fn is_vouched_for(&self, module: &IrModule, function: &Function, block: Block) -> bool {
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
}
