//! Keeps values that nothing reads.
//!
//! Our passes erase dead code as they go. LLVM's bank passes do not, so the fixtures written for them mostly leave
//! their results unused.

use gmir::{Builder, Function, Opcode, Operand, Origin, OriginId, RegUse};

/// The readers that [`keep`] has added.
pub(crate) struct Readers(OriginId, Opcode);

/// Gives each result of a dead instruction a reader. `None` if there is no such instruction.
pub(crate) fn keep(function: &mut Function, reader: Opcode) -> Option<Readers> {
    let dead: Vec<_> =
        function.all_insts().filter(|&inst| function.num_results(inst) > 0 && function.is_dead(inst)).collect();
    let origin = (!dead.is_empty()).then(|| function.origins.push(Origin::default()))?;
    for inst in dead {
        let reads = function.defined_regs(inst).map(|reg| Operand::Reg(reg, RegUse::IMPLICIT));
        let inputs: Vec<_> = std::iter::once(Operand::Imm(0)).chain(reads).collect();
        Builder::at(function, function.after(inst), origin).inst(reader, &[], &inputs);
    }
    Some(Readers(origin, reader))
}

impl Readers {
    /// Takes the readers out again, and leaves the values.
    pub fn remove(self, function: &mut Function) {
        let is_reader = |&inst: &_| function.origin(inst) == self.0 && function.opcode(inst) == self.1;
        function.all_insts().filter(is_reader).collect::<Vec<_>>().into_iter().for_each(|inst| function.erase(inst));
    }
}
