//! Branches, the pseudo instructions of divergent control flow, and calls.

use super::prelude::*;

pub const RULES: Rules = rules! {
    "branch" G_BR(a) => ANY: by(branch);
    "conditional-branch" G_BRCOND(a, b) => ANY from SWORD | MASK: by(conditional_branch);
    "if-break" IF_BREAK(a, b) => ANY: SI_IF_BREAK;
    "call" G_SI_CALL => ANY: by(call);
    "whole-wave-entry" G_AMDGPU_WHOLE_WAVE_FUNC_SETUP => ANY: SI_WHOLE_WAVE_FUNC_SETUP;
    "whole-wave-return" G_AMDGPU_WHOLE_WAVE_FUNC_RETURN => ANY: by(whole_wave_return);
};

fn branch(cx: &mut Cx, _: Inst) -> Selected {
    cx.keep_as(S_BRANCH)
}

fn conditional_branch(cx: &mut Cx, inst: Inst) -> Selected {
    let (condition, target) = (cx.func.input(inst, 0), cx.func.inputs(inst)[1]);
    // What sets the flag is no terminator, so it goes before all of them.
    let first_terminator = cx.func.terminators(cx.func.block_of(inst)).last()?;
    cx.inst = first_terminator;
    let mask = cx.local_def(condition).filter(|&def| cx.func.opcode(def) == G_AMDGPU_COPY_SCC_VCC);
    let condition = mask.map_or(condition, |def| cx.func.input(def, 0));
    let opcode = if cx.is(condition, MASK) {
        let lanes = cx.active_lanes(condition);
        cx.copy_to_phys(cx.vcc(), lanes);
        S_CBRANCH_VCCNZ
    } else if cx.set_scc(condition) {
        S_CBRANCH_SCC1
    } else {
        S_CBRANCH_SCC0
    };
    cx.inst = inst;
    cx.emit(opcode, &[], &[target]);
    Some(())
}

fn whole_wave_return(cx: &mut Cx, inst: Inst) -> Selected {
    cx.keep_as(SI_WHOLE_WAVE_FUNC_RETURN)?;
    cx.fit_operands(inst);
    Some(())
}

fn call(cx: &mut Cx, inst: Inst) -> Selected {
    // Without this, the function would get no frame, and the callee would write over what it keeps on the stack.
    cx.func.frame.has_calls = true;
    cx.keep_as(SI_CALL)?;
    cx.scratch.to_audit.push(inst);
    cx.fit_operands(inst);
    Some(())
}
