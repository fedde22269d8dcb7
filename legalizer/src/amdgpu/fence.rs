//! Fences. llc prints the `mmra` note that confines one to LDS, but cannot read it back. Without it the fence would
//! also wait for global memory and flush its caches, so such a fence is spelled out here.

use super::prelude::*;

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[(&[G_FENCE], &[rule(&[Test("an mmra note", is_noted)], Custom(&FOR_LDS)), otherwise(Legal)])],
    ..Chapter::EMPTY
};

/// The scope that orders only the compiler, under the one number that it has in every module.
const SINGLE_THREAD: i64 = 0;
const ACQUIRE: i64 = 4;

fn notes(func: &Function, inst: Inst) -> &str {
    func.origins[func.origin(inst)].notes.get().map_or("", |notes| func.symbol(notes))
}

fn is_noted(_: &Subtarget, func: &Function, fence: Inst) -> bool {
    func.input_imm(fence, 1) != SINGLE_THREAD && notes(func, fence).contains("mmra")
}

const FOR_LDS: GpuLowering = custom("fence-for-lds", "waits for LDS alone, which has no cache", |cx, gpu| {
    let fence = cx.subject;
    if cx.module.fenced_spaces(notes(cx.func, fence)).is_none_or(|spaces| spaces != ["local"]) {
        return Ok(Outcome::Legal);
    }
    // `lgkmcnt(0)`, with the other counters at their greatest. llc drops a soft wait where nothing is pending.
    let counters: i64 = match (gpu.has(Feature::Gfx9), gpu.has(Feature::Gfx11)) {
        (false, _) => 0x007f,
        (true, false) => 0xc07f,
        (true, true) => 0xfc07,
    };
    cx.machine_inst(S_WAITCNT_soft, &[], &operands![counters]);
    // A transfer from memory to LDS counts with the loads from memory.
    if cx.func.input_imm(fence, 0) != ACQUIRE && gpu.has_opcode(S_WAITCNT_lds_direct) {
        cx.machine_inst(S_WAITCNT_lds_direct, &[], &[]);
    }
    cx.func.set_input(fence, 1, SINGLE_THREAD);
    Ok(Outcome::Edited)
});
