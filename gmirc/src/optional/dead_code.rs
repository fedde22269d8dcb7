//! `dead-mi-elimination`: erases what has no effect and whose results nothing reads.
//!
//! Every pass drops such code, but takes a physical register that is written for a result. This one also sees where a
//! condition flag is not read, which most scalar instructions write.

use gmir::analysis::Analyses;
use gmir::{Block, Function, Inst, Operand, PhysReg, RegFlags, RegUse, op};

/// [`Backend::condition_flags`](gmir::backend::Backend::condition_flags).
type FlagsIn = fn(PhysReg) -> u8;

pub(super) fn eliminate(function: &mut Function, analyses: &mut Analyses, flags_in: FlagsIn) {
    // Hand-written blocks seldom list their live-ins, so a flag that any block expects is live at the end of each.
    let expected_by =
        |block: Block| function.insts_reversed(block).fold(0, |live, inst| live_before(function, flags_in, inst, live));
    let live_out = function.layout().fold(0, |all, block| all | expected_by(block));
    let mut marked = Vec::new();
    for &block in analyses.cfg(function).order().iter().rev() {
        let (mut live, mut cursor) = (live_out, function.last_inst(block));
        while let Some(inst) = cursor {
            cursor = function.previous_inst(inst);
            mark_unread_flags(function, flags_in, inst, live, &mut marked);
            if function.is_dead(inst) {
                function.erase(inst);
            } else {
                live = live_before(function, flags_in, inst, live);
            }
        }
    }
    // What only fed a dead phi round a loop is left.
    function.erase_dead_code();
    for (inst, position, operand) in marked {
        if function.is_placed(inst) {
            function.set_operand(inst, position, operand);
        }
    }
}

fn live_before(function: &Function, flags_in: FlagsIn, inst: Inst, live_after: u8) -> u8 {
    let flags = |is_def: bool| {
        function.operands(inst).iter().fold(0, |all, operand| match *operand {
            Operand::Phys(reg, how) if how.is_def() == is_def => all | flags_in(reg),
            _ => all,
        })
    };
    live_after & !flags(true) | flags(false)
}

/// Marks them `dead`, and notes each operand as it was. A copy stays, as that is how a fixture returns a value.
fn mark_unread_flags(
    function: &mut Function,
    flags_in: FlagsIn,
    inst: Inst,
    live: u8,
    marked: &mut Vec<(Inst, usize, Operand)>,
) {
    for position in 0..function.operands(inst).len() {
        if let operand @ Operand::Phys(reg, how) = function.operands(inst)[position]
            && how.is_def()
            && function.opcode(inst) != op::COPY
            && flags_in(reg) != 0
            && flags_in(reg) & live == 0
        {
            function.set_operand(
                inst,
                position,
                Operand::Phys(reg, RegUse { flags: how.flags | RegFlags::DEAD, ..how }),
            );
            marked.push((inst, position, operand));
        }
    }
}
