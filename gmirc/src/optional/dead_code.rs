//! `dead-mi-elimination`: erases what has no effect and whose results nothing reads.
//!
//! Every pass drops such code, but takes a physical register that is written for a result. This one also sees where a
//! condition flag is not read, which most scalar instructions write.

use gmir::analysis::Analyses;
use gmir::{Block, Function, Inst, Operand, RegFlags, RegUse, op};

use crate::family::Family;

pub(super) fn eliminate<T: Family>(function: &mut Function, analyses: &mut Analyses) {
    // Hand-written blocks seldom list their live-ins, so a flag that any block expects is live at the end of each.
    let expected_by =
        |block: Block| function.insts_reversed(block).fold(0, |live, inst| live_before::<T>(function, inst, live));
    let live_out = function.layout().fold(0, |all, block| all | expected_by(block));
    let mut marked = Vec::new();
    for &block in analyses.cfg(function).order().iter().rev() {
        let (mut live, mut cursor) = (live_out, function.last_inst(block));
        while let Some(inst) = cursor {
            cursor = function.previous_inst(inst);
            mark_unread_flags::<T>(function, inst, live, &mut marked);
            if function.is_dead(inst) {
                function.erase(inst);
            } else {
                live = live_before::<T>(function, inst, live);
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

fn live_before<T: Family>(function: &Function, inst: Inst, live_after: u8) -> u8 {
    let flags = |is_def: bool| {
        function.operands(inst).iter().fold(0, |all, operand| match *operand {
            Operand::Phys(reg, how) if how.is_def() == is_def => all | T::condition_flags(reg),
            _ => all,
        })
    };
    live_after & !flags(true) | flags(false)
}

/// Marks them `dead`, and notes each operand as it was. A copy stays, as that is how a fixture returns a value.
fn mark_unread_flags<T: Family>(
    function: &mut Function,
    inst: Inst,
    live: u8,
    marked: &mut Vec<(Inst, usize, Operand)>,
) {
    for position in 0..function.operands(inst).len() {
        if let operand @ Operand::Phys(reg, how) = function.operands(inst)[position]
            && how.is_def()
            && function.opcode(inst) != op::COPY
            && T::condition_flags(reg) != 0
            && T::condition_flags(reg) & live == 0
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
