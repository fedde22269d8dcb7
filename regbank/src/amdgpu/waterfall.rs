//! Waterfall loops: running an instruction that needs a scalar once for each value that the lanes have.
//!
//! ```text
//! head:     saved = exec
//! top:      scalar = readfirstlane(value)
//!           remaining = exec;  exec &= (value == scalar)
//! body:     the instruction, on scalar
//!           exec ^= remaining;  repeat while any lane is left
//! restore:  exec = saved
//! tail:
//! ```
//!
//! Each lane runs the body once, and a vector register keeps what the other lanes have written, so there is no phi.

use gmir::builder::Parts;
use gmir::{
    Builder, Constraint, Error, Function, InsertPoint, Inst, IntPredicate, Operand, Reg, RegUse, Result, Ty, operands,
};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Subtarget, bank, intrinsic, reg};

use super::CLOBBERS_SCC;
use crate::legalize::map_words;

/// Makes the inputs of `inst` with these indices scalar.
pub(super) fn enclose(target: &Subtarget, func: &mut Function, inst: Inst, inputs: &[usize]) -> Result<()> {
    let (first, last) = if func.opcode(inst) == G_SI_CALL { call_sequence(func, inst)? } else { (inst, inst) };
    let (head, origin) = (func.block_of(inst), func.origin(inst));
    let tail = func.split_block(func.after(last));
    let body = func.split_block(InsertPoint::Before(first));
    let (top, restore) = (func.new_block_after(head), func.new_block_after(body));
    for (from, to) in [(head, top), (top, body), (body, restore), (body, top), (restore, tail)] {
        func.add_edge(from, to, None);
    }

    let [copy, and_save, xor, copy_back] = target.by_wave_size(
        [S_MOV_B32, S_AND_SAVEEXEC_B32, S_XOR_B32_term, S_MOV_B32_term],
        [S_MOV_B64, S_AND_SAVEEXEC_B64, S_XOR_B64_term, S_MOV_B64_term],
    );
    let (exec, reads_exec) = (target.exec(), Operand::Phys(reg::EXEC, RegUse::IMPLICIT));
    let constraint = Constraint::Class(target.lane_mask_class());
    let mut builder = Builder { constraint, ..Builder::at(func, InsertPoint::End(head), origin) };
    let saved = builder.emit(copy, Ty::NONE, &operands![exec]);

    builder.at = InsertPoint::End(top);
    let matching = read_first_lanes(&mut builder, inst, inputs);
    let matching = builder.intrinsic(intrinsic::BALLOT, target.lane_mask_ty(), &operands![matching]);
    let writes_exec = Operand::Phys(reg::EXEC, RegUse::IMPLICIT_DEF);
    let remaining = builder.emit(and_save, Ty::NONE, &[matching.into(), writes_exec, CLOBBERS_SCC, reads_exec]);

    let new_exec = [Operand::Phys(exec, RegUse::DEF)];
    func.insert(InsertPoint::End(body), xor, &new_exec, &operands![exec, remaining, CLOBBERS_SCC], origin);
    func.insert(InsertPoint::End(body), SI_WATERFALL_LOOP, &[], &[top.into(), reads_exec], origin);
    func.insert(InsertPoint::End(restore), copy_back, &new_exec, &operands![saved], origin);
    Ok(())
}

/// Gives the inputs the values of the first active lane, and returns the mask of the lanes that have the same.
fn read_first_lanes(builder: &mut Builder<'_>, inst: Inst, inputs: &[usize]) -> Reg {
    let mut compares = Parts::new();
    for &index in inputs {
        let value = builder.func.input(inst, index);
        let (mut own, mut first) = (Parts::new(), Parts::new());
        let scalar = map_words::<Subtarget>(&mut builder.in_bank(bank::SGPR), value, |builder, word| {
            let read = builder.intrinsic(intrinsic::READFIRSTLANE, builder.ty(word), &operands![word]);
            own.push(word);
            first.push(read);
            read
        });
        builder.func.set_input(inst, index, scalar);
        // One compare takes two words.
        for (own, first) in own.chunks(2).zip(first.chunks(2)) {
            let ty = Ty::scalar(32 * own.len() as u32);
            let (own, first) =
                (builder.in_bank(bank::VGPR).merge(ty, own), builder.in_bank(bank::SGPR).merge(ty, first));
            let first = builder.in_bank(bank::VGPR).copy(ty, first);
            compares.push(builder.in_bank(bank::VCC).icmp(IntPredicate::Eq, first, own));
        }
    }
    compares.into_iter().reduce(|a, b| builder.in_bank(bank::VCC).and(a, b)).expect("a waterfall has an input")
}

/// The first and the last instruction that go round with a call: all that passes its arguments and takes its results.
///
/// What is computed from the results moves out, since a lane mask would keep only the lanes of the last round.
fn call_sequence(func: &mut Function, call: Inst) -> Result<(Inst, Inst)> {
    let callee = func.def(func.input(call, 0));
    let before = std::iter::successors(Some(call), |&inst| func.previous_inst(inst));
    let first = before.take_while(|&inst| Some(inst) != callee).find(|&inst| func.opcode(inst) == ADJCALLSTACKUP);
    let after = std::iter::successors(func.next_inst(call), |&inst| func.next_inst(inst));
    let last = after.clone().find(|&inst| func.opcode(inst) == ADJCALLSTACKDOWN);
    let Some((first, last)) = first.zip(last) else {
        return Err(Error::unsupported(func, call, "a divergent callee must be known before its call frame is set up"));
    };
    let takes_result = |&inst: &Inst| func.inputs(inst).first().is_some_and(|input| input.phys().is_some());
    let computed: Vec<Inst> = after.take_while(|&inst| inst != last).filter(|inst| !takes_result(inst)).collect();
    let outside = func.after(last);
    computed.into_iter().for_each(|inst| func.move_inst(inst, outside));
    Ok((first, last))
}
