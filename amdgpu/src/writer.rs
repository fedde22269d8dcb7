//! Adding machine instructions to selected code.

use gmir::{Constraint, Function, InsertPoint, Inst, Opcode, Operand, OriginId, PhysReg, Reg, RegClass, RegUse, Ty};

use crate::Subtarget;

/// A place in a function. Each instruction that it writes there gets the implicit operands of its opcode.
pub struct Writer<'a> {
    pub func: &'a mut Function,
    pub target: &'a Subtarget,
    pub at: InsertPoint,
    pub origin: OriginId,
}

impl<'a> Writer<'a> {
    pub fn at(func: &'a mut Function, target: &'a Subtarget, at: InsertPoint) -> Writer<'a> {
        Writer { func, target, at, origin: OriginId::NONE }
    }

    /// For what stands in for an instruction, or serves it.
    pub fn before(func: &'a mut Function, target: &'a Subtarget, inst: Inst) -> Writer<'a> {
        Writer { origin: func.origin(inst), func, target, at: InsertPoint::Before(inst) }
    }

    pub fn emit(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Inst {
        self.func.insert_machine(self.at, opcode, results, inputs, self.origin)
    }

    /// An instruction without results.
    pub fn run(&mut self, opcode: Opcode, inputs: &[Operand]) -> Inst {
        self.emit(opcode, &[], inputs)
    }

    pub fn set(&mut self, opcode: Opcode, result: PhysReg, inputs: &[Operand]) -> Inst {
        self.emit(opcode, &[Operand::Phys(result, RegUse::DEF)], inputs)
    }

    pub fn new_reg(&mut self, class: RegClass) -> Reg {
        self.func.new_reg(Ty::NONE, Constraint::Class(self.target.operand_class(class)))
    }

    /// An instruction whose result is a new virtual register.
    pub fn compute(&mut self, opcode: Opcode, class: RegClass, inputs: &[Operand]) -> Operand {
        let result = self.new_reg(class);
        self.emit(opcode, &[Operand::def(result)], inputs);
        result.into()
    }

    pub fn compute_mask(&mut self, opcodes: [Opcode; 2], inputs: &[Operand]) -> Operand {
        self.compute(self.for_masks(opcodes), self.target.lane_mask_class(), inputs)
    }

    /// Of an opcode for wave32 and one for wave64, the one that serves.
    pub fn for_masks(&self, [narrow, wide]: [Opcode; 2]) -> Opcode {
        self.target.by_wave_size(narrow, wide)
    }

    pub fn exec(&self) -> Operand {
        self.target.exec().into()
    }

    pub fn set_exec(&mut self, opcodes: [Opcode; 2], inputs: &[Operand]) -> Inst {
        self.set(self.for_masks(opcodes), self.target.exec(), inputs)
    }

    /// Combines the active lanes with a mask.
    pub fn change_exec(&mut self, opcodes: [Opcode; 2], mask: Operand) -> Inst {
        self.set_exec(opcodes, &[self.exec(), mask])
    }
}
