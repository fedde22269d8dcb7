//! What AMDGPU asks of a function beyond the rules of the IR.

mod generic;
mod image;
mod immediates;
mod liveness;
mod operands;
mod rules;

pub(crate) use generic::can_hold;
use gmir::verify::Verdict;
use gmir::{Error, Function, Inst, Operand, Props, Result, require};

use crate::{Desc, Encoding, Role, Subtarget, op};

/// A machine instruction, with its row of the table.
struct Subject<'a> {
    target: &'a Subtarget,
    func: &'a Function,
    inst: Inst,
    desc: &'static Desc,
    operands: &'a [Operand],
}

impl Subject<'_> {
    fn operand(&self, role: Role) -> Option<Operand> {
        self.desc.position(role).map(|position| self.operands[position])
    }

    /// An immediate that the opcode lacks is 0.
    fn field(&self, role: Role) -> i64 {
        self.operand(role).and_then(Operand::imm).unwrap_or(0)
    }
}

impl Subtarget {
    /// Holds a machine instruction against the instruction table.
    pub fn check_instruction(&self, func: &Function, inst: Inst) -> Verdict {
        match Desc::of(func.opcode(inst)) {
            Some(desc) if desc.encoding != Encoding::Generic => {
                let subject = Subject { target: self, func, inst, desc, operands: func.operands(inst) };
                subject.check_operands().and_then(|()| subject.check_rules())
            }
            None if !func.has(inst, Props::GENERIC | Props::DEBUG) => operands::check_shared(func, inst),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_machine_code(&self, func: &Function) -> Result<()> {
        for inst in func.all_insts() {
            self.check_instruction(func, inst).map_err(|message| Error::invalid(func, inst, message))?;
        }
        check_call_frames(func)?;
        liveness::check(self, func)
    }
}

/// Each call gives back as much of the stack as it took.
fn check_call_frames(func: &Function) -> Result<()> {
    let mut taken = None;
    for inst in func.all_insts() {
        let amount = |index| func.input_imm(inst, index);
        let is_paired = match func.opcode(inst) {
            op::ADJCALLSTACKUP => taken.replace(amount(0).wrapping_add(amount(1))).is_none(),
            op::ADJCALLSTACKDOWN => taken.take() == Some(amount(0)),
            _ => true,
        };
        if !is_paired {
            return Err(Error::invalid(func, inst, "the two adjustments of the stack around a call must agree"));
        }
    }
    Ok(())
}
