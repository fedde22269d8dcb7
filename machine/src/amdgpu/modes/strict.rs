//! `strict.wwm` and `strict.wqm`: all that computes their operand runs in lanes that are off too.
//!
//! Such an instruction gets its result in a register of a whole-wave class. The readers that run as usual take a copy.

use gmir::analysis::SparseRegMap;
use gmir::pass::fired;
use gmir::{Constraint, Error, Function, Inst, Operand, PhysReg, Props, Reg, RegUse, Result, Ty, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Subtarget, Writer, bank, class, reg};

const WHOLE_WAVE: &str = "whole-wave";
const STRICT_QUADS: &str = "strict-quads";
const SET_INACTIVE: &str = "set-inactive";
pub(super) const RULES: [(&str, &str); 3] = [
    (WHOLE_WAVE, "runs an instruction for all lanes of the wave"),
    (STRICT_QUADS, "runs an instruction for each quad that has an active lane"),
    (SET_INACTIVE, "chooses by whether a lane was active before all were switched on"),
];

/// Where `V_SET_INACTIVE_B32` has the value for the active lanes, which is an ordinary one.
const ACTIVE_VALUE: usize = 2;

pub(super) fn mark(func: &mut Function, target: &Subtarget, pseudos: &[Inst]) -> Result<()> {
    let (mut members, mut wide) = (Vec::new(), SparseRegMap::<Reg>::default());
    let mut is_member = vec![false; func.num_inst_ids()];
    // The whole wave comes first, since it serves whole quads too.
    for (mode, roots) in [(reg::WHOLE_WAVE, [STRICT_WWM, V_SET_INACTIVE_B32]), (reg::WHOLE_QUADS, [STRICT_WQM; 2])] {
        let mut pending = Vec::from_iter(pseudos.iter().copied().filter(|&inst| roots.contains(&func.opcode(inst))));
        while let Some(inst) = pending.pop() {
            if !std::mem::replace(&mut is_member[inst.index()], true) {
                members.push((inst, mode));
                let read =
                    wide_inputs(func, inst).filter_map(|position| func.def(func.operands(inst)[position].reg()?));
                pending.extend(read.filter(|&def| !func.has(def, Props::STORE | Props::TERMINATOR)));
            }
        }
    }
    for &(inst, mode) in &members {
        fired(if mode == reg::WHOLE_WAVE { WHOLE_WAVE } else { STRICT_QUADS }, func, inst);
        widen_results(func, target, inst, &mut wide)?;
    }
    for (inst, mode) in members {
        for position in Vec::from_iter(wide_inputs(func, inst)) {
            if let Operand::Reg(reg, how) = func.operands(inst)[position]
                && let Some(&twin) = wide.get(reg)
            {
                func.set_operand(
                    inst,
                    position,
                    Operand::Reg(twin, RegUse { flags: how.flags - gmir::RegFlags::KILLED, ..how }),
                );
            }
        }
        finish(func, target, inst, mode);
    }
    func.erase_dead_code();
    Ok(())
}

/// The positions of the operands that must have a value in the lanes that are off.
fn wide_inputs(func: &Function, inst: Inst) -> impl Iterator<Item = usize> {
    let end = if func.opcode(inst) == V_SET_INACTIVE_B32 { ACTIVE_VALUE + 3 } else { func.operands(inst).len() };
    let start = if func.opcode(inst) == V_SET_INACTIVE_B32 { ACTIVE_VALUE + 1 } else { func.num_results(inst) };
    (start..end).filter(move |&position| func.operands(inst)[position].used_reg().is_some())
}

fn widen_results(func: &mut Function, target: &Subtarget, inst: Inst, wide: &mut SparseRegMap<Reg>) -> Result<()> {
    for position in 0..func.operands(inst).len() {
        let Operand::Reg(result, how) = func.operands(inst)[position] else { continue };
        let class = match func.constraint(result) {
            _ if !how.is_def() || matches!(func.bank(result), Some(bank::SGPR | bank::VCC)) => continue,
            Constraint::Class(class) if class::has_bank(class, bank::VGPR) => class::whole_wave(class::bits(class)),
            _ => None,
        };
        let class =
            class.ok_or_else(|| Error::unsupported(func, inst, "only VGPRs can hold a value for the whole wave"))?;
        let twin = func.new_reg(Ty::NONE, Constraint::Class(class));
        func.set_operand(inst, position, Operand::Reg(twin, how));
        wide.insert(result, twin);
        let at = func.after(inst);
        Writer { at, ..Writer::before(func, target, inst) }.emit(COPY, &[Operand::def(result)], &[twin.into()]);
    }
    Ok(())
}

fn finish(func: &mut Function, target: &Subtarget, inst: Inst, mode: PhysReg) {
    match (func.opcode(inst), func.inputs(inst)) {
        (STRICT_WWM | STRICT_WQM | WQM | SOFT_WQM, &[source, ..]) => func.rewrite(inst, COPY, &[source]),
        (V_SET_INACTIVE_B32, &[_, active, _, inactive, ..]) => {
            fired(SET_INACTIVE, func, inst);
            let (result, mut writer) = (func.results(inst)[0], Writer::before(func, target, inst));
            // The mask takes the constant bus.
            let mut in_vgpr = |value: Operand, class| match value.imm() {
                Some(constant) if gmir_amdgpu::inline::is_b32(constant) => value,
                Some(_) => {
                    let constant = writer.compute(S_MOV_B32, class::SREG_32, &[value]);
                    writer.compute(COPY, class, &[constant])
                }
                None => writer.compute(COPY, class, &[value]),
            };
            let (active, inactive) = (in_vgpr(active, class::VGPR_32), in_vgpr(inactive, class::WAVE_32));
            let inputs = operands![0, inactive, 0, active, target.as_mask(reg::SAVED_EXEC)];
            let choice = writer.emit(V_CNDMASK_B32_e64, &[result], &inputs);
            super::mark(func, choice, mode);
            func.erase(inst);
        }
        // The allocator knows from the class how to move these.
        (COPY | PHI | REG_SEQUENCE | INSERT_SUBREG | IMPLICIT_DEF, inputs)
            if inputs.iter().all(|it| it.phys() != Some(target.exec())) => {}
        (_, inputs) if inputs.iter().any(|it| it.phys().is_some_and(|it| reg::overlap(it, reg::EXEC))) => {
            super::mark(func, inst, mode)
        }
        _ => {}
    }
}
