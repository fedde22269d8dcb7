//! Barriers, hints, counters and the state of the wave.

use gmir::Intrinsic;
// Opcodes have these names too.
use gmir_amdgpu::intrinsic::{S_BARRIER, S_SENDMSG, S_SENDMSGHALT, S_SLEEP_VAR, S_TTRACEDATA};
use gmir_amdgpu::op::{S_MEMREALTIME, S_MEMTIME, S_SLEEP_VAR as SLEEP_FOR};
use gmir_amdgpu::{intrinsic, op};

use crate::amdgpu::prelude::*;
use crate::rule::{Key, Rule};

/// The intrinsics that are one instruction with the same immediates.
const VERBATIM: [(Intrinsic, Opcode); 41] = [
    (intrinsic::S_BARRIER, op::S_BARRIER),
    (intrinsic::S_BARRIER_WAIT, op::S_BARRIER_WAIT),
    (intrinsic::S_WAIT_LOADCNT, op::S_WAIT_LOADCNT),
    (intrinsic::S_WAIT_DSCNT, op::S_WAIT_DSCNT),
    (intrinsic::S_WAIT_EXPCNT, op::S_WAIT_EXPCNT),
    (intrinsic::S_WAIT_STORECNT, op::S_WAIT_STORECNT),
    (intrinsic::S_WAIT_KMCNT, op::S_WAIT_KMCNT),
    (intrinsic::S_WAIT_SAMPLECNT, op::S_WAIT_SAMPLECNT),
    (intrinsic::S_WAIT_BVHCNT, op::S_WAIT_BVHCNT),
    (intrinsic::WAVE_BARRIER, op::WAVE_BARRIER),
    (intrinsic::ASYNCMARK, op::ASYNCMARK),
    (intrinsic::WAIT_ASYNCMARK, op::WAIT_ASYNCMARK),
    (intrinsic::SCHED_BARRIER, op::SCHED_BARRIER),
    (intrinsic::SCHED_GROUP_BARRIER, op::SCHED_GROUP_BARRIER),
    (intrinsic::IGLP_OPT, op::IGLP_OPT),
    (intrinsic::S_NOP, op::S_NOP),
    (intrinsic::S_SLEEP, op::S_SLEEP),
    (intrinsic::S_SETHALT, op::S_SETHALT),
    (intrinsic::S_SETPRIO, op::S_SETPRIO),
    (intrinsic::S_WAITCNT, op::S_WAITCNT),
    (intrinsic::S_INCPERFLEVEL, op::S_INCPERFLEVEL),
    (intrinsic::S_DECPERFLEVEL, op::S_DECPERFLEVEL),
    (intrinsic::S_TTRACEDATA_IMM, op::S_TTRACEDATA_IMM),
    (intrinsic::S_WAIT_EVENT_EXPORT_READY, op::S_WAIT_EVENT),
    (intrinsic::S_DCACHE_INV, op::S_DCACHE_INV),
    (intrinsic::S_DCACHE_INV_VOL, op::S_DCACHE_INV_VOL),
    (intrinsic::S_DCACHE_WB, op::S_DCACHE_WB),
    (intrinsic::S_DCACHE_WB_VOL, op::S_DCACHE_WB_VOL),
    (intrinsic::BUFFER_WBINVL1, op::BUFFER_WBINVL1),
    (intrinsic::BUFFER_WBINVL1_VOL, op::BUFFER_WBINVL1_VOL),
    (intrinsic::S_MEMTIME, op::S_MEMTIME),
    (intrinsic::S_MEMREALTIME, op::S_MEMREALTIME),
    (intrinsic::S_GETREG, op::S_GETREG_B32),
    (intrinsic::S_GETPC, op::S_GETPC_B64_pseudo),
    (intrinsic::S_GET_WAVEID_IN_WORKGROUP, op::S_GET_WAVEID_IN_WORKGROUP),
    (intrinsic::INIT_EXEC, op::SI_INIT_EXEC),
    (intrinsic::INIT_WHOLE_WAVE, op::SI_INIT_WHOLE_WAVE),
    (intrinsic::PS_LIVE, op::SI_PS_LIVE),
    (intrinsic::LIVE_MASK, op::SI_LIVE_MASK),
    (intrinsic::UNREACHABLE, op::SI_MASKED_UNREACHABLE),
    (intrinsic::ENDPGM, op::S_ENDPGM),
];

const VERBATIM_KEYS: [Key; VERBATIM.len()] = {
    let (mut keys, mut index) = ([Key::Opcode(COPY); VERBATIM.len()], 0);
    while index < keys.len() {
        keys[index] = Key::Intrinsic(VERBATIM[index].0);
        index += 1;
    }
    keys
};

const ANY_VERBATIM: Rules = rules! { "verbatim" HINT_OR_QUERY => ANY: by(verbatim); };
const HINT_OR_QUERY: Intrinsic = VERBATIM[0].0;
pub const FAMILY: Rules = &[Rule { roots: &VERBATIM_KEYS, ..ANY_VERBATIM[0] }];

pub const RULES: Rules = rules! {
    "barrier-of-one-wave" S_BARRIER => ANY: by(barrier_of_one_wave);
    "split-barrier" S_BARRIER if Has(Gfx12) => ANY: by(split_barrier);
    "signal-barrier" S_BARRIER_SIGNAL | S_BARRIER_SIGNAL_ISFIRST if Has(Gfx12) => ANY: by(signal_barrier);
    "wait-for-exports" S_WAIT_EVENT_EXPORT_READY if Has(Gfx12) => ANY: S_WAIT_EVENT(EXPORTS_READY);
    "sleep-for" S_SLEEP_VAR(a) => ANY: SLEEP_FOR;
    "no-operation" DONOTHING | SIDEEFFECT => ANY: by(nothing);
    "set-register" S_SETREG(a, b) => ANY: by(set_register);
    "exiting-wave" POPS_EXITING_WAVE_ID if Has(Gfx9), Lacks(Gfx11) => S32: by(exiting_wave);
    "send-message" S_SENDMSG | S_SENDMSGHALT | S_TTRACEDATA => ANY: by(send_message);
    "ask-by-message" S_SENDMSG_RTN(a) => B32: S_SENDMSG_RTN_B32, B64: S_SENDMSG_RTN_B64;
    "init-exec-from-input" INIT_EXEC_FROM_INPUT(a, b) => ANY: SI_INIT_EXEC_FROM_INPUT;
    "cycle-counter" G_READCYCLECOUNTER => B64: S_MEMTIME, B64: by(shader_cycles);
    "steady-counter" G_READSTEADYCOUNTER => B64: S_MEMREALTIME, B64: S_SENDMSG_RTN_B64(GET_REAL_TIME);
    "return-address" RETURNADDRESS => B64: by(return_address);
};

const EXPORTS_READY: crate::rule::Term = crate::rule::Term::Constant(2);
/// The number of the barrier that a work-group always has.
const GROUP_BARRIER: i64 = -1;
const GET_REAL_TIME: crate::rule::Term = crate::rule::Term::Constant(0x83);

fn verbatim(cx: &mut Cx, inst: Inst) -> Selected {
    let intrinsic = cx.func.intrinsic(inst)?;
    let &(_, opcode) = VERBATIM.iter().find(|row| row.0 == intrinsic)?;
    (!cx.has(Gfx12) || !matches!(opcode, op::S_BARRIER | S_WAIT_EVENT)).then_some(())?;
    (opcode != op::S_BARRIER || !is_one_wave(cx)).then_some(())?;
    let is_terminator = |opcode| cx.func.isa.opcode(opcode).has(gmir::Props::TERMINATOR);
    if is_terminator(opcode) && cx.func.next_inst(inst).is_some_and(|next| !is_terminator(cx.func.opcode(next))) {
        return None;
    }
    let args: SmallVec<[Arg; 3]> = cx.arguments(inst).iter().map(|&operand| operand.into()).collect();
    cx.alu(opcode, cx.func.defined_regs(inst).collect::<SmallVec<[Reg; 1]>>().as_slice(), &args);
    Some(())
}

fn is_one_wave(cx: &Cx) -> bool {
    cx.target.max_group_size <= cx.target.wave_size()
}

fn barrier_of_one_wave(cx: &mut Cx, _: Inst) -> Selected {
    is_one_wave(cx).needs("a work-group of one wave")?;
    cx.select_exactly(op::WAVE_BARRIER, &[])
}

fn split_barrier(cx: &mut Cx, _: Inst) -> Selected {
    cx.emit(S_BARRIER_SIGNAL_IMM, &[], &operands![GROUP_BARRIER]);
    cx.select_exactly(op::S_BARRIER_WAIT, &operands![GROUP_BARRIER])
}

fn signal_barrier(cx: &mut Cx, inst: Inst) -> Selected {
    let barrier = cx.immediate(0).filter(|&number| inline::is_integer(number)).needs("the number of a barrier")?;
    if cx.func.intrinsic(inst)? == S_BARRIER_SIGNAL {
        return cx.select_exactly(S_BARRIER_SIGNAL_IMM, &operands![barrier]);
    }
    // Where the wave is alone in its group, the instruction leaves `$scc` as it is.
    cx.emit(S_CMP_EQ_U32, &[], &operands![0, 0]);
    cx.emit(S_BARRIER_SIGNAL_ISFIRST_IMM, &[], &operands![barrier]);
    cx.insert(COPY, &[Operand::def(cx.result())], &operands![reg::SCC]);
    Some(())
}

fn nothing(_: &mut Cx, _: Inst) -> Selected {
    Some(())
}

/// Unlike `S_GETREG`, it has its field sign-extended from 16 bits.
fn set_register(cx: &mut Cx, _: Inst) -> Selected {
    cx.alu(S_SETREG_B32, &[], &args![cx.argument(1)?, i64::from(cx.immediate(0)? as i16)]);
    Some(())
}

/// The register changes by itself, so each read counts.
fn exiting_wave(cx: &mut Cx, _: Inst) -> Selected {
    cx.select_exactly(S_MOV_B32_sideeffects, &[reg::SRC_POPS_EXITING_WAVE_ID.into()])
}

/// The last argument goes in `$m0`.
fn send_message(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = match cx.func.intrinsic(inst)? {
        S_SENDMSG => op::S_SENDMSG,
        S_SENDMSGHALT => op::S_SENDMSGHALT,
        _ => op::S_TTRACEDATA,
    };
    let (data, message) = cx.arguments(inst).split_last()?;
    let (data, message) = (data.reg()?, message.first().copied());
    cx.copy_to_phys(reg::M0, data);
    cx.select_exactly(opcode, message.as_slice())
}

/// A counter of 20 bits.
fn shader_cycles(cx: &mut Cx, _: Inst) -> Selected {
    const SHADER_CYCLES: i64 = 29 | (20 - 1) << 11;
    if !cx.has(ShaderCycles) {
        return split_cycles(cx);
    }
    let words = [cx.compute(S_GETREG_B32, &args![SHADER_CYCLES]), cx.constant_in(bank::SGPR, 32, 0)];
    cx.sequence(cx.result(), &words);
    Some(())
}

/// A counter in two registers. If the upper has changed meanwhile, the lower has just been zero.
fn split_cycles(cx: &mut Cx) -> Selected {
    const WORDS: [i64; 2] = [29 | 31 << 11, 30 | 31 << 11];
    cx.has(Gfx12).then_some(())?;
    let [before, low, high] = [1, 0, 1].map(|word| cx.compute(S_GETREG_B32, &args![WORDS[word]]));
    cx.emit(S_CMP_EQ_U32, &[], &operands![before, high]);
    let low = cx.compute(S_CSELECT_B32, &args![low, 0]);
    cx.sequence(cx.result(), &[low, high]);
    Some(())
}

/// Only a function that was called knows one, and only its own.
fn return_address(cx: &mut Cx, _: Inst) -> Selected {
    const RETURN_ADDRESS: gmir::PhysReg = gmir_amdgpu::abi::RETURN_ADDRESS;
    let result = cx.result();
    if cx.immediate(0)? != 0 || cx.target.abi.convention.is_entry() {
        cx.move_constant(result, 0);
        return Some(());
    }
    cx.func.frame.takes_return_address = true;
    let address = cx.live_in(RETURN_ADDRESS, class::SREG_64)?;
    cx.copy_part(result, address, 0);
    Some(())
}

impl Cx<'_> {
    /// A copy, made at the start of the function, of a register that the function gets from its caller.
    fn live_in(&mut self, phys: gmir::PhysReg, class: gmir::RegClass) -> Option<Reg> {
        let known = self.func.live_ins.iter().find(|live_in| live_in.phys == phys).and_then(|live_in| live_in.reg);
        if let Some(copy) = known.filter(|&copy| self.func.def(copy).is_some()) {
            return Some(copy);
        }
        let (func, inst) = (&mut *self.func, self.inst);
        let copy = func.new_reg(Ty::scalar(class::bits(class)), gmir::Constraint::Class(class));
        let entry = func.entry()?;
        func.live_ins.retain(|live_in| live_in.phys != phys);
        func.live_ins.push(gmir::LiveIn { phys, reg: Some(copy) });
        if !func.blocks[entry].live_ins.contains(&phys) {
            func.blocks[entry].live_ins.push(phys);
        }
        func.define(func.start_of(entry), COPY, copy, &[phys.into()], func.origin(inst));
        Some(copy)
    }
}
