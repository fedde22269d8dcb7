//! The branches that part a wave, and the merging of lane masks under `$exec`.

use gmir::{Block, Builder, Function, Operand, Reg, Ty};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::op::*;

use super::CLOBBERS_SCC;
use crate::divergence::{LaneMasks, Mask, Parting};

impl LaneMasks for Subtarget {
    fn parting(&self, func: &Function, block: Block) -> Option<Parting> {
        func.terminators(block).find_map(|branch| {
            let (mask, to) = (func.inputs(branch).first()?.reg(), func.inputs(branch).get(1)?.block()?);
            match func.opcode(branch) {
                SI_IF => Some(Parting::Skip { to, condition: mask }),
                SI_ELSE => Some(Parting::Skip { to, condition: None }),
                SI_LOOP => Some(Parting::Leave { header: to }),
                _ => None,
            }
        })
    }

    fn merge_masks(&self, builder: &mut Builder<'_>, waiting: Mask, active: Mask) -> Reg {
        let [and, and_not, or, or_not, xor] = self.by_wave_size(
            [S_AND_B32, S_ANDN2_B32, S_OR_B32, S_ORN2_B32, S_XOR_B32],
            [S_AND_B64, S_ANDN2_B64, S_OR_B64, S_ORN2_B64, S_XOR_B64],
        );
        let exec = Operand::from(self.exec());
        if (waiting, active) == (Mask::All(false), Mask::All(true)) {
            return builder.emit(self.by_wave_size(S_MOV_B32, S_MOV_B64), Ty::S1, &[exec]);
        }
        let mut logic = |opcode, a: Operand, b: Operand| builder.emit(opcode, Ty::S1, &[a, b, CLOBBERS_SCC]);
        match (waiting, active) {
            (Mask::All(_), Mask::All(_)) => logic(xor, exec, Operand::Imm(-1)),
            (Mask::All(false), Mask::In(active)) => logic(and, active.into(), exec),
            (Mask::All(true), Mask::In(active)) => logic(or_not, active.into(), exec),
            (Mask::In(waiting), Mask::All(false)) => logic(and_not, waiting.into(), exec),
            (Mask::In(waiting), Mask::All(true)) => logic(or, waiting.into(), exec),
            (Mask::In(waiting), Mask::In(active)) => {
                let (kept, new) = (logic(and_not, waiting.into(), exec), logic(and, active.into(), exec));
                logic(or, kept.into(), new.into())
            }
        }
    }
}
