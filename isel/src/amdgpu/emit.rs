//! Placing a machine instruction: its implicit registers, and the classes that its operands need.

use gmir::{Bank, Constraint, OpcodeInfo, RegClass, RegFlags};
use gmir_amdgpu::{Desc, Encoding, OperandDesc};

use super::prelude::*;

/// What the GPU has.
impl Cx<'_> {
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    /// Whether the GPU has the opcode, in any spelling.
    #[inline]
    pub fn can_select(&self, opcode: Opcode) -> bool {
        self.target.spelling(opcode).is_some()
    }

    pub fn first_available(&self, opcodes: &[Opcode]) -> Option<Opcode> {
        opcodes.iter().find_map(|&opcode| self.target.spelling(opcode))
    }

    /// The GPU's spelling of the opcode. Selection fails if there is none.
    #[inline]
    pub(super) fn spelled(&mut self, opcode: Opcode) -> Opcode {
        self.target.spelling(opcode).unwrap_or_else(|| {
            self.fail("the GPU lacks the instruction for this operation");
            opcode
        })
    }
}

/// The explicit operands of an opcode, results first. An opcode that all targets share describes none.
#[inline]
pub(super) fn slots(opcode: Opcode) -> &'static [OperandDesc] {
    Desc::of(opcode).map_or(&[], Desc::operands)
}

/// A zero for each of so many explicit operands, and for each implicit one.
#[inline(always)]
fn blank_operands(info: &OpcodeInfo, explicit: usize) -> SmallVec<[Operand; 12]> {
    match explicit + info.implicit_defs.len() + info.implicit_uses.len() {
        len @ ..=12 => SmallVec::from_buf_and_len([Operand::Imm(0); 12], len),
        len => SmallVec::from_elem(Operand::Imm(0), len),
    }
}

/// Whether the opcode has fields that the input fills in, and which no rule has made to fit.
#[inline]
pub(super) fn has_fields(opcode: Opcode, info: &OpcodeInfo) -> bool {
    Desc::of(opcode).is_some_and(|desc| match desc.encoding {
        Encoding::Salu | Encoding::Vop | Encoding::Vop3 | Encoding::Vop3p => {
            info.has(Props::SIDE_EFFECTS | Props::CONVERGENT) || info.implicit_uses.contains(&reg::M0)
        }
        _ => opcode != SI_END_CF,
    })
}

/// Where to put a value that an operand of this class cannot take as it is.
fn preferred_bank(class: RegClass) -> Bank {
    [bank::VGPR, bank::AGPR].into_iter().find(|&bank| class::has_bank(class, bank)).unwrap_or(bank::SGPR)
}

impl Cx<'_> {
    /// Places an instruction, in the GPU's spelling, with all its explicit inputs as they are given.
    ///
    /// A register of the wrong bank or size goes through a copy, results that are left out are dead, and the implicit
    /// registers are added. `$scc` counts as dead unless there is no other result or [`keep_scc`](Self::keep_scc) follows.
    pub fn emit(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Inst {
        let opcode = self.spelled(opcode);
        let (info, slots) = (self.func.isa.opcode(opcode), slots(opcode));
        let num_defs = results.len().max(info.num_defs.into());
        let mut operands = blank_operands(info, num_defs + inputs.len());
        for ((position, operand), &input) in operands.iter_mut().enumerate().skip(num_defs).zip(inputs) {
            *operand = self.fitted(input, slots.get(position));
        }
        self.complete(opcode, info, results, &mut operands)
    }

    /// Places an instruction whose explicit inputs have been filled in.
    #[inline(always)]
    pub(super) fn complete(
        &mut self,
        opcode: Opcode,
        info: &OpcodeInfo,
        results: &[Reg],
        operands: &mut [Operand],
    ) -> Inst {
        let num_defs = results.len().max(info.num_defs.into());
        let mut is_redirected = false;
        for (position, operand) in operands[..num_defs].iter_mut().enumerate() {
            let (slot, wanted) = (info.operands.get(position), results.get(position).copied());
            let mut how = RegUse::DEF;
            how.flags.set(RegFlags::DEAD, wanted.is_none());
            how.flags.set(RegFlags::EARLY_CLOBBER, slot.is_some_and(|slot| slot.early_clobber));
            let result = match (wanted, slot.and_then(|slot| slot.class)) {
                (Some(wanted), None) => wanted,
                (Some(wanted), Some(class)) if self.narrow(wanted, class) => wanted,
                (_, class) => self.new_reg_in(class.unwrap_or(class::VGPR_32)),
            };
            is_redirected |= wanted.is_some_and(|wanted| wanted != result);
            *operand = Operand::Reg(result, how);
        }
        let (rest, reads) = operands.split_at_mut(operands.len() - info.implicit_uses.len());
        for (operand, &read) in reads.iter_mut().zip(info.implicit_uses) {
            *operand = Operand::Phys(read, RegUse::IMPLICIT);
        }
        for (operand, &written) in rest.iter_mut().rev().zip(info.implicit_defs.iter().rev()) {
            let mut how = RegUse::IMPLICIT_DEF;
            how.flags.set(RegFlags::DEAD, written == reg::SCC && num_defs > 0);
            *operand = Operand::Phys(written, how);
        }
        let inst = self.insert(opcode, &operands[..num_defs], &operands[num_defs..]);
        // The rules for plain loads and stores choose all their fields.
        if has_fields(opcode, info) && !(G_LOAD..=G_STORE).contains(&self.func.opcode(self.inst)) {
            self.scratch.to_audit.push(inst);
        }
        if is_redirected {
            for (&wanted, written) in results.iter().zip(operands.iter().filter_map(|operand| operand.reg())) {
                if wanted != written {
                    self.require_all_words(wanted, written);
                    self.copy_part(wanted, written, 0);
                }
            }
        }
        inst
    }

    /// Says that something reads the `$scc` of the last instruction that wrote it.
    pub fn keep_scc(&mut self) {
        let mut cursor = self.func.previous_inst(self.inst);
        while let Some(inst) = cursor {
            let writes_scc = |operand: &Operand| matches!(operand, Operand::Phys(reg::SCC, how) if how.is_def());
            if let Some(position) = self.func.operands(inst).iter().position(writes_scc) {
                return self.func.set_operand(inst, position, Operand::Phys(reg::SCC, RegUse::IMPLICIT_DEF));
            }
            cursor = self.func.previous_inst(inst);
        }
    }

    /// Makes the registers of the current instruction, which is a machine instruction already, suit its description.
    pub fn fit_operands(&mut self, inst: Inst) {
        for (position, slot) in slots(self.func.opcode(inst)).iter().enumerate() {
            let (Some(&operand), Some(class)) = (self.func.operands(inst).get(position), slot.class) else { continue };
            if let Some(result) = operand.defined_reg() {
                if !self.narrow(result, class) {
                    self.fail("the result is in the wrong bank for this instruction");
                }
            } else {
                let fitted = self.fitted(operand, Some(slot));
                if fitted != operand {
                    self.func.set_operand(inst, position, fitted);
                }
            }
        }
    }

    /// A new register for the first result of an opcode.
    pub(super) fn new_result_of(&mut self, opcode: Opcode) -> Reg {
        let opcode = self.spelled(opcode);
        match slots(opcode).first().and_then(|slot| slot.class) {
            Some(class) => self.new_reg_in(class),
            None => self.new_reg_like(self.result()),
        }
    }

    fn new_reg_in(&mut self, class: RegClass) -> Reg {
        if matches!(class, class::SREG_1 | class::SREG_1_XEXEC) {
            return self.new_mask();
        }
        let reg = self.new_reg(preferred_bank(class), class::bits(class));
        self.narrow(reg, class);
        reg
    }

    #[inline(always)]
    pub(super) fn fitted(&mut self, input: Operand, slot: Option<&OperandDesc>) -> Operand {
        match (input, slot.and_then(|slot| slot.class)) {
            (Operand::Reg(reg, how), Some(class)) if how.sub == gmir::SubReg::WHOLE && !self.narrow(reg, class) => {
                self.copied_into(class, reg).into()
            }
            _ => input,
        }
    }

    fn copied_into(&mut self, class: RegClass, reg: Reg) -> Reg {
        let copy = self.new_reg_in(class);
        self.require_all_words(copy, reg);
        self.require_all_words(reg, copy);
        self.copy_part(copy, reg, 0);
        copy
    }

    /// An intrinsic can be declared with types that no instruction of this GPU has.
    fn require_all_words(&mut self, to: Reg, from: Reg) {
        if self.size(to).div_ceil(32) > self.size(from).div_ceil(32) && !self.is(to, MASK) && !self.is(from, MASK) {
            self.fail("the GPU's instruction has operands of other sizes");
        }
    }

    /// Restricts a register to a class, if that leaves it in its bank.
    #[inline(always)]
    pub(super) fn narrow(&mut self, reg: Reg, class: RegClass) -> bool {
        let is_word_within = |own| self.func.ty(reg) == Ty::S32 && class::is_subclass(own, class);
        match self.func.constraint(reg) {
            Constraint::Bank(bank::VGPR) if is_word_within(class::VGPR_32) => true,
            Constraint::Bank(bank::SGPR) if class != class::SREG_1 && is_word_within(class::SREG_32) => true,
            Constraint::Bank(bank::VCC) if matches!(class, class::SREG_1 | class::SREG_1_XEXEC) => true,
            // A lane mask is narrowed by its first reader, for all the others.
            Constraint::Class(own) if own == self.target.operand_class(class) => true,
            _ => self.narrow_any(reg, class),
        }
    }

    pub(super) fn narrow_any(&mut self, reg: Reg, class: RegClass) -> bool {
        let (class, Some(own)) = (self.target.operand_class(class), self.class(reg)) else {
            return false;
        };
        // There are no halves of SGPRs; a 16-bit instruction reads a whole one.
        if class::is_subclass(own, class) || (class == class::VS_16 && class::is_subclass(own, class::SREG_32)) {
            return true;
        }
        let keeps_bank = |&common: &RegClass| Some(class::bank(common, self.func.ty(reg))) == self.func.bank(reg);
        let may_meet = class::bits(own) == class::bits(class) && class::has_bank(class, self.bank(reg));
        let common = may_meet.then(|| class::common(own, class)).flatten().filter(keeps_bank);
        common.map(|common| self.func.regs[reg].constraint = Constraint::Class(common)).is_some()
    }
}
