//! A machine instruction beside its rows in the tables.

use gmir::{Function, Inst, Opcode, Operand, PhysReg, Props};
use gmir_amdgpu::code::{Code, Unit};
use gmir_amdgpu::{Desc, Role, reg};

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub opcode: Opcode,
    pub desc: &'static Desc,
    pub code: Code,
    pub operands: &'a [Operand],
}

impl<'a> View<'a> {
    /// `None` for what has no machine code.
    pub fn of(func: &'a Function, inst: Inst) -> Option<View<'a>> {
        let opcode = func.opcode(inst);
        Some(View { opcode, desc: Desc::of(opcode)?, code: Code::of(opcode)?, operands: func.operands(inst) })
    }

    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.operands.get(self.desc.position(role)?).copied()
    }

    pub fn immediate(&self, role: Role) -> i64 {
        self.operand(role).and_then(|operand| operand.imm()).unwrap_or(0)
    }

    pub fn is_valu(&self) -> bool {
        matches!(self.code.unit, Unit::Vector | Unit::Transcendental | Unit::Matrix)
    }

    pub fn is_vector_memory(&self) -> bool {
        self.code.unit == Unit::VectorMemory
    }

    pub fn may(&self, access: Props) -> bool {
        self.desc.info().has(access)
    }

    pub fn registers(&self) -> impl Iterator<Item = PhysReg> + Clone + use<'a> {
        self.operands.iter().filter_map(|operand| operand.phys())
    }

    pub fn written(&self) -> impl Iterator<Item = PhysReg> + Clone + use<'a> {
        self.touched(true)
    }

    pub fn read(&self) -> impl Iterator<Item = PhysReg> + Clone + use<'a> {
        self.touched(false)
    }

    pub fn writes(&self, register: PhysReg) -> bool {
        self.written().any(|written| reg::overlap(written, register))
    }

    fn touched(&self, is_written: bool) -> impl Iterator<Item = PhysReg> + Clone + use<'a> {
        self.operands.iter().filter_map(move |operand| match *operand {
            Operand::Phys(register, how) if how.is_def() == is_written => Some(whole_words(register)),
            _ => None,
        })
    }
}

/// Waits and hazards do not tell the halves of a register apart.
pub(super) fn whole_words(register: PhysReg) -> PhysReg {
    match reg::decode(register) {
        reg::Place { file: reg::File::Vgpr, bits: 16, index, .. } => reg::vgpr(index, 1),
        reg::Place { file: reg::File::Sgpr, bits: 16, index, .. } => reg::sgpr(index, 1),
        _ => register,
    }
}

pub(super) fn is_vgpr(register: PhysReg) -> bool {
    reg::file(register) == reg::File::Vgpr
}
