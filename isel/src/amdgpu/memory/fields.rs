//! Operands by role. The many forms of a memory instruction differ in which operands they have, and in their order.

use gmir_amdgpu::Role;

use crate::amdgpu::emit::slots;
use crate::amdgpu::prelude::*;

/// The inputs of an instruction. An immediate that is left out is zero, and one that the opcode lacks is dropped.
#[derive(Default)]
pub struct Fields(SmallVec<[(Role, Operand); 8]>);

impl Fields {
    /// Where an opcode has a role several times, as in an image address, it is given as often.
    #[inline]
    pub fn add(&mut self, role: Role, operand: impl Into<Operand>) {
        self.0.push((role, operand.into()));
    }

    #[inline]
    pub fn with(mut self, role: Role, operand: impl Into<Operand>) -> Fields {
        self.add(role, operand);
        self
    }

    #[inline]
    pub fn take(&mut self, role: Role) -> Operand {
        self.0.iter().position(|field| field.0 == role).map_or(Operand::Imm(0), |index| self.0.remove(index).1)
    }
}

impl Cx<'_> {
    /// [`emit`](Self::emit), for an opcode in the GPU's spelling.
    pub fn emit_fields(&mut self, opcode: Opcode, results: &[Reg], mut fields: Fields) -> Inst {
        let slots = &slots(opcode)[self.func.isa.opcode(opcode).num_defs.into()..];
        let inputs: SmallVec<[Operand; 16]> = slots.iter().map(|slot| fields.take(slot.role)).collect();
        self.emit(opcode, results, &inputs)
    }

    /// Since gfx90a some one-word operands must be even registers, which only the class of a pair can say.
    pub fn align_operand(&mut self, inst: Inst, role: Role) {
        let position = slots(self.func.opcode(inst)).iter().position(|slot| slot.role == role);
        let Some((position, word)) = position.and_then(|at| Some((at, self.func.operands(inst)[at].reg()?))) else {
            return;
        };
        if self.has(AlignedVgprs) && self.size(word) == 32 {
            let current = std::mem::replace(&mut self.inst, inst);
            let pair = self.widened(word, 64);
            self.inst = current;
            self.func.set_operand(inst, position, Operand::part(pair, sub::SUB0));
            self.func.push_input(inst, Operand::Reg(pair, RegUse::IMPLICIT));
        }
    }
}
