//! On gfx1150 and its like, a shader must run at a raised priority, and lower that for a moment after its exports.

use gmir::pass::fired;
use gmir::{Function, Inst, operands};
use gmir_amdgpu::abi::CallingConvention;
use gmir_amdgpu::code::Unit;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Subtarget, View, Writer, reg};

pub(super) const RULE: (&str, &str) = ("export-priority", "lets other waves run after an export");

const USUAL: i64 = 2;
const HIGHEST: i64 = 3;

pub(super) fn arrange(func: &mut Function, target: &Subtarget) {
    let (convention, Some(entry)) = (target.abi.convention, func.entry()) else { return };
    if matches!(convention, CallingConvention::Kernel | CallingConvention::ComputeShader) {
        return;
    }
    let is_export =
        |func: &Function, inst: Inst| View::of(func, inst).is_some_and(|view| view.code.unit == Unit::Export);
    let mut must_raise = func.frame.has_calls && convention.is_entry();
    for inst in Vec::from_iter(func.all_insts()) {
        let next = func.next_inst(inst);
        if func.opcode(inst) == S_SETPRIO && func.input_imm(inst, 0) < USUAL {
            func.set_input(inst, 0, (func.input_imm(inst, 0) + USUAL).min(HIGHEST));
        } else if is_export(func, inst) && !next.is_some_and(|next| is_export(func, next)) {
            fired(RULE.0, func, inst);
            let (goes_on, at) = (next.is_none_or(|next| func.opcode(next) != S_ENDPGM), func.after(inst));
            let mut writer = Writer { at, ..Writer::before(func, target, inst) };
            writer.run(S_SETPRIO, &operands![0]);
            goes_on.then(|| writer.run(S_WAITCNT_EXPCNT, &operands![reg::SGPR_NULL, 0]));
            (0..2).for_each(|_| _ = writer.run(S_NOP, &operands![0]));
            goes_on.then(|| writer.run(S_SETPRIO, &operands![USUAL]));
            must_raise = true;
        }
    }
    if must_raise && convention != CallingConvention::Graphics {
        let start = func.start_of(entry);
        Writer::at(func, target, start).run(S_SETPRIO, &operands![USUAL]);
    }
}
