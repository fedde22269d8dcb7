//! The intrinsics that are no part of ordinary arithmetic or of memory access.

pub mod arithmetic;
pub mod data_share;
pub mod graphics;
pub mod lanes;
pub mod matrix;
pub mod small_floats;
pub mod symbols;
pub mod wave;

use gmir::Intrinsic;

use super::prelude::*;
use crate::rule::Key;

/// The intrinsics that follow each other in the table, from `first` on.
const fn from<const N: usize>(first: Intrinsic) -> [Key; N] {
    let (mut keys, mut index) = ([Key::Intrinsic(first); N], 0);
    while index < N {
        keys[index] = Key::Intrinsic(Intrinsic(first.0 + index as u16));
        index += 1;
    }
    keys
}

impl Cx<'_> {
    /// An immediate argument of the current intrinsic, counted from 0.
    fn immediate(&self, index: usize) -> Option<i64> {
        self.operand_constant(*self.arguments(self.inst).get(index)?)
    }

    /// `bits` if a boolean argument is true, else 0.
    fn bits_if(&self, index: usize, bits: i64) -> Option<i64> {
        Some(if self.immediate(index)? != 0 { bits } else { 0 })
    }

    fn argument(&self, index: usize) -> Option<Reg> {
        self.arguments(self.inst).get(index)?.reg()
    }

    /// Replaces the current instruction by one with these inputs, exactly as they are given.
    fn select_exactly(&mut self, opcode: Opcode, inputs: &[Operand]) -> Selected {
        let results: SmallVec<[Reg; 2]> = self.func.defined_regs(self.inst).collect();
        let selected = self.emit(opcode, &results, inputs);
        self.func.share_memory(selected, self.inst);
        Some(())
    }

    /// Adds bits to an immediate, such as the modifiers of a source.
    fn set_bits(&mut self, inst: Inst, role: gmir_amdgpu::Role, bits: i64) -> Selected {
        let position = gmir_amdgpu::Desc::of(self.func.opcode(inst))?.position(role)?;
        let old = self.func.operands(inst)[position].imm()?;
        self.func.set_operand(inst, position, Operand::Imm(old | bits));
        Some(())
    }
}
