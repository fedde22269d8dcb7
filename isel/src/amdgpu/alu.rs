//! Emitting an ALU instruction, for which a rule names only the values.

use gmir_amdgpu::Role;

use self::marks::*;
use super::bus::Bus;
use super::prelude::*;
use super::source::is_computed;
use super::templates::{Port, Takes, Template};
use crate::rule::Modifiers;

/// What a rule can say of an instruction that it emits, or of an input.
pub mod marks {
    use crate::rule::Modifiers;

    /// The input, negated.
    pub const NEG: Modifiers = Modifiers(1 << 0);
    /// The input is a shift amount or the like, of which the instruction reads only the low bits.
    pub const AMOUNT: Modifiers = Modifiers(1 << 1);
    /// The instruction saturates its result.
    pub const CLAMP: Modifiers = Modifiers(1 << 2);
    /// The instruction reads only the low 24 bits of the input.
    pub const LOW_24: Modifiers = Modifiers(1 << 3);
    /// The input is a float, or a half that has been extended to one. For the mixed-precision instructions.
    pub const MIXED: Modifiers = Modifiers(1 << 4);
}

impl Cx<'_> {
    /// Emits an instruction from its values: one for each source, and for each immediate that is not a modifier. An
    /// immediate that is left over when the clamp bit is reached sets that.
    #[inline]
    pub fn alu(&mut self, opcode: Opcode, results: &[Reg], args: &[Arg]) -> Inst {
        self.marked_alu(opcode, Modifiers::NONE, results, args)
    }

    /// [`alu`](Self::alu) into a new register.
    pub fn compute(&mut self, opcode: Opcode, args: &[Arg]) -> Reg {
        let result = self.new_result_of(opcode);
        self.alu(opcode, &[result], args);
        result
    }

    pub fn marked_alu(&mut self, opcode: Opcode, marks: Modifiers, results: &[Reg], args: &[Arg]) -> Inst {
        let Some(template) = self.memo.of(self.target, opcode) else {
            return self.emit(opcode, results, &args.iter().map(|arg| arg.operand).collect::<SmallVec<[_; 4]>>());
        };
        let mut operands = SmallVec::<[Operand; 12]>::from_slice(&template.blank);
        if let Some(clamp) = template.desc.position(Role::Clamp) {
            operands[clamp] = Operand::Imm(marks.intersects(CLAMP).into());
        }
        self.place_values(template, args, |_, position, operand| operands[usize::from(position)] = operand);
        let inst = self.complete(template.opcode, template.desc.info(), results, &mut operands);
        if template.is_float {
            self.func.set_flags(inst, self.float_flags());
        }
        inst
    }

    /// [`alu`](Self::alu) into the first result of the current instruction, which as a rule becomes the new one.
    #[inline(never)]
    pub fn select_as(&mut self, opcode: Opcode, args: &[Arg]) -> Selected {
        let inst = self.inst;
        if let Some(template) = self.memo.of(self.target, opcode)
            && let (Some(class), Some(&Plain { result, .. })) = (template.in_place, self.func.plain(inst))
            && (self.func.kind(result) == template.usual_result || self.narrow_any(result, class))
        {
            let flags = if template.is_float { self.float_flags() } else { InstFlags::empty() };
            let draft = self.func.draft(&template.blank);
            self.place_values(
                template,
                args,
                #[inline(always)]
                |func, position, operand| func.fill(draft, position, operand),
            );
            self.func.reform(inst, template.opcode, template.props, flags, draft);
            self.is_kept = true;
        } else {
            self.alu(opcode, &[self.result()], args);
        }
        Some(())
    }

    /// What a float instruction inherits from the current one.
    #[inline]
    fn float_flags(&self) -> InstFlags {
        let flags = self.func.flags(self.inst) & (InstFlags::FAST_MATH | InstFlags::NOFPEXCEPT);
        if self.func.has(self.inst, Props::SIDE_EFFECTS) { flags } else { flags | InstFlags::NOFPEXCEPT }
    }

    /// Gives `put` the operand for each value, and its modifiers if it has any.
    #[inline(always)]
    fn place_values(&mut self, template: &Template, args: &[Arg], mut put: impl FnMut(&mut Function, u8, Operand)) {
        let (mut bus, mut rest) = (Bus::new(template, args), args);
        for port in &template.ports {
            let [arg, later @ ..] = rest else { break };
            // Each arm puts for itself, since an operand that comes through memory has to wait for its fields.
            if let Some(reg) = self.as_it_is(port, arg) {
                put(self.func, port.position, reg.into());
            } else if port.slot.class.is_some() {
                let (operand, modifiers) = self.operand_for(template, port, arg, &mut bus);
                put(self.func, port.position, operand);
                if modifiers != 0 && port.takes.contains(Takes::MODIFIERS) {
                    put(self.func, port.position - 1, modifiers.into());
                }
            } else if port.slot.role != Role::Clamp {
                let value = self.operand_constant(arg.operand).map_or(arg.operand, Operand::Imm);
                put(self.func, port.position, value);
            } else if let (Operand::Imm(clamps), []) = (arg.operand, later) {
                put(self.func, port.position, i64::from(clamps != 0).into());
            } else {
                continue;
            }
            rest = later;
        }
    }

    /// The commonest value: it has been computed in the right bank, so there is nothing to fold or to move.
    #[inline(always)]
    fn as_it_is(&self, port: &Port, arg: &Arg) -> Option<Reg> {
        let Operand::Reg(reg, how) = arg.operand else { return None };
        let is_bare = how.sub == gmir::SubReg::WHOLE && arg.modifiers == Modifiers::NONE;
        ((self.func.kind(reg) == port.usual) & is_computed(self.func, reg) & is_bare).then_some(reg)
    }
}
