//! Says which of the conditions in its row keeps a rule from being tried, for an [inquiry]. Those in its code name
//! themselves, by [`Needs`](inquiry::Needs).

use gmir::inquiry::{self, PREEMPTED};
use gmir::{Constraint, Function, Inst, op};

use crate::{Clues, Table};

#[cold]
pub(crate) fn answer_inquiry<T>(table: &Table<T>, func: &Function, inst: Inst, clues: Clues) {
    let Some(rule) = table.rules_for(func.opcode(inst), Clues::ALL).find(|rule| inquiry::is_about(rule.name)) else {
        return;
    };
    let Some(result) = func.operands(inst).first().and_then(|operand| operand.reg()) else { return };
    let has_input =
        func.used_regs(inst).filter_map(|reg| func.def(reg)).any(|def| rule.inputs.contains(&func.opcode(def)));
    let lacks = |clue| rule.clues == clue && !clues.intersects(clue);
    let changes_bank = func.opcode(inst) == op::COPY
        && func.used_regs(inst).any(|source| func.constraint(source) != func.constraint(result));
    let needed = match () {
        () if !rule.inputs.is_empty() && !has_input && !rule.clues.intersects(clues) => {
            let opcodes = Vec::from_iter(rule.inputs.iter().map(|&opcode| func.isa.opcode_name(opcode)));
            &format!("an input that comes from {}", opcodes.join(" or "))
        }
        () if lacks(Clues::WIDE) => "a result or an input of more than 32 bits",
        () if lacks(Clues::NO_WORD) => "a result other than an s32",
        () if lacks(Clues::CONSTANT_FIRST) => "a constant as the first input",
        () if lacks(Clues::REPEATS) => "the same value in all inputs",
        () if changes_bank => "the source and the result in one bank",
        () if matches!(func.constraint(result), Constraint::Class(_)) => "a result that has no register class yet",
        () => return inquiry::missed(func, inst, PREEMPTED),
    };
    inquiry::missed(func, inst, format!("it needs {needed}"));
}
