//! An instruction that is being decoded.

use gmir::{Function, Inst, Intrinsic, Opcode, Operand, Props, Ty};
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::{Desc, Encoding, Form, Gpu, Role, ValueType, class};

/// What an instruction is: the intrinsic that it calls, or else its opcode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Code(Opcode),
    Call(Intrinsic),
}

impl Key {
    pub fn of(func: &Function, inst: Inst) -> Key {
        let opcode = func.opcode(inst);
        func.intrinsic(inst).filter(|_| opcode.is_intrinsic()).map_or(Key::Code(opcode), Key::Call)
    }

    pub fn meaning(self) -> Option<Meaning> {
        match self {
            Key::Code(opcode) => Meaning::of(opcode),
            Key::Call(intrinsic) => Meaning::of_intrinsic(intrinsic),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub func: &'a Function,
    pub inst: Inst,
    pub key: Key,
    pub gpu: &'a Gpu,
    /// The position of the first input, not counting the name of an intrinsic.
    pub first: usize,
    pub is_of_object: bool,
}

impl Site<'_> {
    pub fn operand(&self, position: usize) -> Option<Operand> {
        self.func.operands(self.inst).get(position).copied()
    }

    pub fn imm(&self, position: usize) -> Option<i64> {
        self.operand(position)?.imm()
    }

    /// Where a machine instruction has the operand with this role.
    pub fn position(&self, role: Role) -> Option<usize> {
        Desc::of(self.func.opcode(self.inst))?.position(role)
    }

    /// The width of the register with this role.
    pub fn bits(&self, role: Role) -> Option<u32> {
        let desc = Desc::of(self.func.opcode(self.inst))?;
        desc.operands()[desc.position(role)?].class.map(class::bits)
    }

    pub fn value_type(&self, role: Role) -> Option<ValueType> {
        let desc = Desc::of(self.func.opcode(self.inst))?;
        Some(desc.operands()[desc.position(role)?].ty)
    }

    pub fn option(&self, role: Role) -> Option<i64> {
        self.imm(self.position(role)?)
    }

    pub fn ty(&self, position: usize) -> Option<Ty> {
        Some(self.func.ty(self.operand(position)?.reg()?))
    }

    pub fn num_results(&self) -> usize {
        self.func.num_results(self.inst)
    }

    pub fn num_explicit(&self) -> usize {
        self.func.operands(self.inst).iter().take_while(|operand| !operand.is_implicit()).count()
    }

    pub fn is_generic(&self) -> bool {
        self.func.has(self.inst, Props::GENERIC)
    }

    pub fn encoding(&self) -> Option<Encoding> {
        Desc::of(self.func.opcode(self.inst)).map(|desc| desc.encoding)
    }

    /// Whether it is a machine instruction in any of these forms.
    pub fn has_form(&self, any_of: Form) -> bool {
        Desc::of(self.func.opcode(self.inst)).is_some_and(|desc| desc.form.intersects(any_of))
    }
}
