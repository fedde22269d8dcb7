//! Branches, traps and the state of the wave.

use gmir_amdgpu::{Os, reg};

use super::abi;
use super::prelude::*;

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (&[G_BR], &[otherwise(Legal)]),
        (&[G_BRCOND], &[rule(&[Is(0, &[S1, S32])], Legal), otherwise(Narrow(0, 1))]),
        (&[G_TRAP, G_UBSANTRAP, G_DEBUGTRAP], &[otherwise(Custom(&TRAP))]),
        (&[G_READCYCLECOUNTER, G_READSTEADYCOUNTER], &[rule(&[Is(0, &[S64])], Legal)]),
    ],
    intrinsics: &[(
        &[intrinsic::IF, intrinsic::ELSE, intrinsic::LOOP],
        &[rule(&[Is(0, &[S1])], Custom(&DIVERGENT_BRANCH))],
    )],
    ..Chapter::EMPTY
};

const DIVERGENT_BRANCH: GpuLowering =
    custom("divergent-branch", "joins if, else or loop with its branch", |cx, gpu| {
        let (subject, [input]) = (cx.subject, cx.args());
        let (opcode, results) = match cx.callee()? {
            intrinsic::IF => (SI_IF, 2),
            intrinsic::ELSE => (SI_ELSE, 2),
            _ => (SI_LOOP, 1),
        };
        let masks: Parts = cx.func.defined_regs(subject).skip(1).collect();
        let branch = Branch::on(cx.func, cx.func.result(subject, 0)).filter(|_| masks.len() + 1 == results);
        let branch = branch.ok_or_else(|| cx.invalid("the result must feed only the branch that ends this block"))?;
        for &mask in masks.iter().chain([&input]) {
            cx.func.regs[mask].constraint = Constraint::Class(gpu.lane_mask_class());
        }
        // The pseudo instruction jumps when no lane is left to go on, which is when the intrinsic gives false.
        cx.elsewhere(InsertPoint::Before(branch.conditional), |cx| {
            cx.machine_inst(opcode, &masks, &operands![input, branch.if_false]);
            cx.inst(G_BR, &[], &operands![branch.if_true]);
        });
        [branch.conditional].into_iter().chain(branch.jump).for_each(|inst| cx.func.erase(inst));
        Ok(Outcome::Gone)
    });

/// The end of a block that goes one of two ways.
struct Branch {
    conditional: Inst,
    jump: Option<Inst>,
    if_true: Block,
    if_false: Block,
}

impl Branch {
    /// The branch that alone uses `condition` or its negation, in the block that defines it.
    fn on(func: &Function, condition: Reg) -> Option<Branch> {
        let block = func.block_of(func.def(condition)?);
        let conditional = func.terminators(block).find(|&inst| func.opcode(inst) == G_BRCOND)?;
        let jump = func.next_inst(conditional).filter(|&inst| func.opcode(inst) == G_BR);
        let taken = func.inputs(conditional)[1].block()?;
        let passed = jump.map_or_else(|| func.next_block(block), |jump| func.inputs(jump)[0].block())?;
        let tested = func.input(conditional, 0);
        let is_negation = func.def_with(tested, G_XOR).is_some_and(|xor| {
            func.input(xor, 0) == condition && func.constant(func.resolve(func.input(xor, 1))) == Some(-1)
        });
        let (if_true, if_false) = if is_negation { (passed, taken) } else { (taken, passed) };
        let is_only_user = func.has_one_use(condition) && func.has_one_use(tested);
        ((is_negation || tested == condition) && is_only_user).then_some(Branch {
            conditional,
            jump,
            if_true,
            if_false,
        })
    }
}

/// Builds `turn` for each count from `start` up to `end` in steps of `step`. Each lane may have its own bounds.
pub(super) fn while_any_lane(
    cx: &mut Cx<'_>,
    gpu: &Subtarget,
    start: Reg,
    end: Reg,
    step: u32,
    turn: impl FnOnce(&mut Cx<'_>, Reg),
) {
    let mask_ty = gpu.lane_mask_ty();
    let has_turns = cx.icmp(IntPredicate::Ult, start, end);
    let (enters, skipped) = (cx.new_reg(S1), cx.new_reg(mask_ty));
    cx.call_intrinsic(intrinsic::IF, &[enters, skipped], &operands![has_turns]);
    cx.only_if(enters, |cx| {
        let nobody = cx.constant(mask_ty, 0);
        let [_, finished] = cx.repeat([start, nobody], |cx, [count, finished]| {
            turn(cx, count);
            let count = cx.binary_imm(G_ADD, count, step.into());
            let is_done = cx.icmp(IntPredicate::Uge, count, end);
            let finished = cx.intrinsic(intrinsic::IF_BREAK, mask_ty, &operands![is_done, finished]);
            let all_finished = cx.intrinsic(intrinsic::LOOP, S1, &operands![finished]);
            ([count, finished], cx.not(all_finished))
        });
        cx.call_intrinsic(intrinsic::END_CF, &[], &operands![finished]);
    });
    cx.call_intrinsic(intrinsic::END_CF, &[], &operands![skipped]);
}

const TRAP: GpuLowering = custom("trap", "calls the trap handler, or else ends the wave", |cx, gpu| {
    const ABORT: i64 = 2;
    const BREAKPOINT: i64 = 3;
    let has_handler = gpu.os() == Os::AmdHsa && gpu.has(Feature::TrapHandler);
    let (opcode, inputs): (_, &[Operand]) = match (cx.opcode, has_handler) {
        (G_DEBUGTRAP, false) => return Ok(Outcome::Gone),
        (G_DEBUGTRAP, true) => (S_TRAP, &operands![BREAKPOINT]),
        (_, false) => (ENDPGM_TRAP, &[]),
        _ if gpu.has(Feature::PrivTrap2NopBug) => (SIMULATED_TRAP, &[]),
        _ if gpu.has(Feature::Gfx9) => (S_TRAP, &operands![ABORT]),
        _ => {
            // An older handler cannot find the queue by itself.
            let queue = abi::queue(cx, gpu)?;
            cx.copy_to_phys(reg::sgpr(0, 2), queue);
            (S_TRAP, &[ABORT.into(), Operand::Phys(reg::sgpr(0, 2), RegUse::IMPLICIT)])
        }
    };
    cx.machine_inst(opcode, &[], inputs);
    Ok(Outcome::Gone)
});
