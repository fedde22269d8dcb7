//! A reduction over the wave, as a scalar loop that takes one active lane at a time.

use gmir::{InsertPoint, Inst, Opcode, Operand, Result, operands};
use gmir_amdgpu::intrinsic::AtomicOp::{self, *};
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Writer, bank, class};

use super::{in_vgpr, join, word_of};
use crate::amdgpu::split_before;

/// Each reduction of floats, its step, and the bits that it starts from.
const FLOATS: [(Opcode, Opcode, i64); 4] = [
    (WAVE_REDUCE_FADD_PSEUDO_F32, V_ADD_F32_e64, 0x8000_0000),
    (WAVE_REDUCE_FSUB_PSEUDO_F32, V_SUB_F32_e64, 0),
    (WAVE_REDUCE_FMIN_PSEUDO_F32, V_MIN_F32_e64, 0x7fc0_0000),
    (WAVE_REDUCE_FMAX_PSEUDO_F32, V_MAX_F32_e64, 0x7fc0_0000),
];

#[derive(Clone, Copy)]
enum Step {
    Word(AtomicOp),
    Pair(AtomicOp),
    Float(Opcode),
}

pub(super) fn is_reduction(opcode: Opcode) -> bool {
    step_of(opcode).is_some()
}

/// With the value that changes no other.
fn step_of(opcode: Opcode) -> Option<(Step, i64)> {
    if let Some(&(_, step, start)) = FLOATS.iter().find(|row| row.0 == opcode) {
        return Some((Step::Float(step), start));
    }
    let Meaning::Reduce(operation) = Meaning::of(opcode)? else { return None };
    let bits = class::bits(gmir_amdgpu::Desc::of(opcode)?.operands()[0].class?);
    let start = match operation {
        UMin | And => -1,
        SMin => i64::MAX >> (64 - bits),
        SMax => i64::MIN >> (64 - bits),
        _ => 0,
    };
    Some((if bits == 32 { Step::Word(operation) } else { Step::Pair(operation) }, start))
}

pub(super) fn expand(writer: &mut Writer<'_>, inst: Inst) -> Result<()> {
    let (step, start) = step_of(writer.func.opcode(inst)).expect("the rule takes only these");
    let (result, value) = (writer.func.operands(inst)[0], writer.func.operands(inst)[1]);
    let is_uniform = value.reg().is_some_and(|reg| writer.func.bank(reg) == Some(bank::SGPR));
    if is_uniform && !matches!(step, Step::Float(_) | Step::Word(Add | Sub | Xor) | Step::Pair(Add | Sub | Xor)) {
        writer.emit(COPY, &[result], &[value]);
        return Ok(());
    }
    let (words, class, constant) = match step {
        Step::Pair(_) => (vec![word_of(value, 0), word_of(value, 1)], class::SREG_64, S_MOV_B64_IMM_PSEUDO),
        _ => (vec![value], class::SREG_32, S_MOV_B32),
    };
    let words = Vec::from_iter(words.into_iter().map(|word| in_vgpr(writer, word)));
    let start = writer.compute(constant, class, &[start.into()]);
    let active = writer.compute_mask([COPY; 2], &[writer.exec()]);

    let [head, tail] = split_before(writer.func, inst)?;
    let body = writer.func.new_block_after(head);
    writer.func.blocks[body].live_ins = writer.func.blocks[tail].live_ins.clone();
    [(head, body), (body, body), (body, tail)].into_iter().for_each(|(from, to)| writer.func.add_edge(from, to, None));
    writer.at = InsertPoint::End(body);
    let (total, rest) = (writer.new_reg(class), writer.new_reg(writer.target.lane_mask_class()));
    let earlier = writer.compute(PHI, class, &operands![start, head, total, body]);
    let lanes = writer.compute_mask([PHI; 2], &operands![active, head, rest, body]);
    let lane = writer.compute(writer.for_masks([S_FF1_I32_B32, S_FF1_I32_B64]), class::SREG_32, &[lanes]);
    let read =
        Vec::from_iter(words.into_iter().map(|word| writer.compute(V_READLANE_B32, class::SREG_32_XM0, &[word, lane])));
    let combined = match step {
        Step::Word(operation) => writer.compute(word_opcode(operation), class, &[earlier, read[0]]),
        Step::Pair(operation) => {
            combine_pairs(writer, operation, [0, 1].map(|it| word_of(earlier, it)), [read[0], read[1]])
        }
        Step::Float(opcode) => {
            let own = in_vgpr(writer, read[0]);
            let combined = writer.compute(opcode, class::VGPR_32, &operands![0, earlier, 0, own, 0, 0]);
            writer.compute(V_READFIRSTLANE_B32, class::SREG_32_XM0, &[combined])
        }
    };
    writer.emit(COPY, &[Operand::def(total)], &[combined]);
    writer.emit(writer.for_masks([S_BITSET0_B32, S_BITSET0_B64]), &[Operand::def(rest)], &[lane, lanes]);
    writer.run(writer.for_masks([S_CMP_LG_U32, S_CMP_LG_U64]), &operands![rest, 0]);
    writer.run(S_CBRANCH_SCC1, &[body.into()]);
    writer.at = InsertPoint::Before(inst);
    writer.emit(COPY, &[result], &[total.into()]);
    Ok(())
}

fn word_opcode(operation: AtomicOp) -> Opcode {
    match operation {
        Add => S_ADD_U32,
        Sub => S_SUB_U32,
        SMin => S_MIN_I32,
        SMax => S_MAX_I32,
        UMin => S_MIN_U32,
        UMax => S_MAX_U32,
        And => S_AND_B32,
        Or => S_OR_B32,
        _ => S_XOR_B32,
    }
}

fn combine_pairs(writer: &mut Writer<'_>, operation: AtomicOp, a: [Operand; 2], b: [Operand; 2]) -> Operand {
    let mut word = |opcode, inputs: [Operand; 2]| writer.compute(opcode, class::SREG_32, &inputs);
    let words = match operation {
        Add => [word(S_ADD_U32, [a[0], b[0]]), word(S_ADDC_U32, [a[1], b[1]])],
        Sub => [word(S_SUB_U32, [a[0], b[0]]), word(S_SUBB_U32, [a[1], b[1]])],
        And | Or | Xor => [0, 1].map(|index| word(word_opcode(operation), [a[index], b[index]])),
        // The borrow of a difference says which is less.
        _ => {
            let bias = Operand::Imm(if matches!(operation, SMin | SMax) { i32::MIN.into() } else { 0 });
            let highs = [a[1], b[1]].map(|high| word(S_XOR_B32, [high, bias]));
            word(S_SUB_U32, [a[0], b[0]]);
            word(S_SUBB_U32, highs);
            let [if_less, otherwise] = if matches!(operation, SMin | UMin) { [a, b] } else { [b, a] };
            [0, 1].map(|index| word(S_CSELECT_B32, [if_less[index], otherwise[index]]))
        }
    };
    join(writer, class::SREG_64, words)
}
