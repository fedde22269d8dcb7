//! Whether each operand is of the kind and the class that its place asks for.

use gmir::{Constraint, Function, Inst, Operand, PhysReg, Props, RegFlags, RegUse, SubReg, op};

use super::{Subject, Verdict, require};
use crate::class::{self, Members};
use crate::{Encoding, Feature, Mark, OperandDesc, Role, reg, sub};

/// The registers that an operand may stand for. `None` for what is no register, or has no class yet.
pub(super) fn members(func: &Function, operand: Operand) -> Option<Members> {
    match operand {
        Operand::Reg(reg, how) => match func.constraint(reg) {
            Constraint::Class(own) => Members::of_class(own).part(how.sub),
            _ => None,
        },
        Operand::Phys(reg, _) => Some(Members::of_register(reg)),
        _ => None,
    }
}

/// What holds for a register in any place.
fn check_use(func: &Function, operand: Operand) -> Verdict {
    let Some(how) = operand.reg_use() else { return Ok(()) };
    let (misplaced, place) = match how.is_def() {
        true if operand.reg().is_some() => (RegFlags::KILLED | RegFlags::UNDEF, "definition"),
        true => (RegFlags::KILLED, "definition"),
        false => (RegFlags::DEAD | RegFlags::EARLY_CLOBBER, "use"),
    };
    require!(!how.flags.intersects(misplaced), "a register has a flag that means nothing for a {place}");
    let Some(reg) = operand.reg() else {
        require!(how.sub == SubReg::WHOLE, "a part of a physical register has its own name");
        return Ok(());
    };
    if how.sub != SubReg::WHOLE {
        require!(!how.is_def(), "{} must be defined whole", func.reg_name(reg));
        let has_class = matches!(func.constraint(reg), Constraint::Class(_));
        require!(!has_class || members(func, operand).is_some(), "{} has no such part", func.reg_name(reg));
    }
    // Until then, a register that the function receives needs no copy.
    let is_defined = func.def(reg).is_some() || how.flags.contains(RegFlags::UNDEF) || !func.stage.selected;
    require!(is_defined, "{} is never defined", func.reg_name(reg));
    Ok(())
}

/// For `COPY`, `REG_SEQUENCE` and the other instructions that all targets share.
pub(super) fn check_shared(func: &Function, inst: Inst) -> Verdict {
    func.operands(inst).iter().try_for_each(|&operand| check_use(func, operand))?;
    require!(func.results(inst).iter().all(|result| !result.is_implicit()), "a result is marked as implicit");
    let is_use = |input: &Operand| input.reg_use().is_none_or(|how| !how.is_def() || how.is_implicit());
    require!(
        func.opcode(inst) == op::INLINEASM || func.inputs(inst).iter().all(is_use),
        "an input is marked as a definition"
    );
    let whole = func.results(inst).first().and_then(|&result| members(func, result));
    let check_place = |value: Operand, place: Operand| {
        require!(!value.is_implicit(), "a value is marked as implicit");
        let Operand::SubReg(place) = place else { return Err("a part must be named as `%subreg.…`".to_owned()) };
        let bits = sub::bits(place);
        require!(whole.is_none_or(|it| sub::offset(place) + bits <= it.bits), "the result has no such part");
        // A scalar half has a whole register.
        let fits = |it: Members| it.bits == bits || bits == 16 && it.bits == 32;
        require!(members(func, value).is_none_or(fits), "a value has not the {bits} bits of its part");
        Ok(())
    };
    match (func.opcode(inst), func.inputs(inst)) {
        (op::PHI, inputs) => {
            let misplaced = RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER;
            let is_plain = |it: &Operand| !matches!(it, Operand::Reg(_, how) if how.flags.intersects(misplaced));
            require!(func.results(inst).iter().chain(inputs).all(is_plain), "a phi's registers take no such flag");
            Ok(())
        }
        (op::REG_SEQUENCE, pairs) => pairs.chunks(2).try_for_each(|pair| match pair[1] {
            // Older fixtures give the number that LLVM has for the part.
            Operand::Imm(1..256) => Ok(()),
            place => check_place(pair[0], place),
        }),
        (op::INSERT_SUBREG, &[old, value, place, ..]) => {
            require!(old.reg_use().is_some() && value.reg_use().is_some(), "the values must be registers");
            check_place(value, place)
        }
        (op::LIFETIME_START | op::LIFETIME_END, inputs) => {
            require!(matches!(inputs, [Operand::Stack(_)]), "it takes a stack object");
            Ok(())
        }
        _ => Ok(()),
    }
}

impl Subject<'_> {
    pub(super) fn check_operands(&self) -> Verdict {
        self.operands.iter().try_for_each(|&operand| check_use(self.func, operand))?;
        for (position, (slot, &operand)) in self.desc.operands().iter().zip(self.operands).enumerate() {
            let verdict = match operand {
                Operand::Reg(_, how) | Operand::Phys(_, how) => self.check_register(position, slot, how),
                _ if slot.tied_to.is_some() => Err("must be a register, as it is tied to a result".to_owned()),
                _ => self.check_constant(slot, operand),
            };
            verdict.map_err(|fault| format!("operand {position} {fault}"))?;
        }
        self.check_implicit()
    }

    fn check_register(&self, position: usize, slot: &OperandDesc, how: RegUse) -> Verdict {
        let (operand, is_result) = (self.operands[position], position < usize::from(self.desc.info().num_defs));
        require!(!how.is_implicit(), "is marked as implicit");
        require!(how.is_def() == is_result, "must be {}", if is_result { "a definition" } else { "a use" });
        let is_padded =
            slot.role == Role::Vdata && self.desc.has(Mark::EVEN_DATA) && self.target.has(Feature::AlignedVgprs);
        let class = if is_padded { Some(class::AV_64) } else { slot.class };
        let Some(wanted) = class.map(|class| self.target.operand_class(class)) else {
            require!(self.takes_any_register(slot), "must not be a register");
            return Ok(());
        };
        let fits = members(self.func, operand).is_none_or(|own| own.lie_within(wanted));
        require!(fits, "must be of the class {}", class::name(wanted));
        require!(how.tied_to().is_none_or(|to| Some(to) == slot.tied_to), "is tied to a result that it cannot be");
        if let Some(result) = slot.tied_to.map(|result| self.operands[usize::from(result)]) {
            require!(operand.phys() == result.phys(), "must be the register of the result to which it is tied");
        }
        if let (true, Some(result)) = (slot.early_clobber, operand.phys()) {
            let inputs = self.desc.operands().iter().zip(self.operands).skip(self.desc.info().num_defs.into());
            let mut read = inputs.filter(|(slot, _)| slot.tied_to.is_none()).filter_map(|(_, input)| input.phys());
            require!(!read.any(|input| reg::overlap(input, result)), "is written before an input in it is read");
        }
        Ok(())
    }

    /// Of a slot without a class. The pseudo instructions that change the set of lanes have such registers.
    pub(super) fn takes_any_register(&self, slot: &OperandDesc) -> bool {
        self.desc.encoding == Encoding::Pseudo && matches!(slot.role, Role::Vdst | Role::Src0)
    }

    fn check_implicit(&self) -> Verdict {
        let (info, implicit) = (self.desc.info(), &self.operands[self.desc.operands().len()..]);
        let is_extra = |operand: &Operand| operand.is_implicit() || matches!(operand, Operand::RegMask(_));
        require!(self.desc.has(Mark::OPEN) || implicit.iter().all(is_extra), "its further operands must be implicit");
        // A call lists what its convention says.
        if info.has(Props::CALL) {
            return Ok(());
        }
        let names = |wanted: PhysReg, is_def: bool| {
            implicit.iter().any(|operand| {
                matches!(*operand, Operand::Phys(reg, how) if how.is_implicit() && how.is_def() == is_def
                    && (reg == wanted || wanted == reg::VCC && reg == self.target.vcc()))
            })
        };
        for (registers, is_def, word) in [(info.implicit_defs, true, "-def"), (info.implicit_uses, false, "")] {
            if let Some(&missing) = registers.iter().find(|&&wanted| !names(wanted, is_def)) {
                let name = self.func.isa.phys_reg_name(missing);
                return Err(format!("the operand `implicit{word} {name}` is missing"));
            }
        }
        Ok(())
    }
}
