//! What llc's translator leaves of the rarer intrinsics that all targets have.

use intrinsic::*;

use super::prelude::*;
use crate::lower::{lane_masks, multiply, vector};

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (&[G_STEP_VECTOR], &[rule(&[Vector(0)], Lower(&vector::STEPS))]),
        (&[FAKE_USE], &[rule(&[AllHeld], Legal), otherwise(Custom(&KEEP_WORDS))]),
    ],
    intrinsics: &[
        (&[ARITHMETIC_FENCE], &[otherwise(Custom(&BARRIER))]),
        (&[CLMUL], &[otherwise(Lower(&multiply::CARRYLESS))]),
        (&[VECTOR_REVERSE], &[otherwise(Lower(&vector::REVERSE))]),
        (&[VECTOR_SPLICE_LEFT], &[otherwise(Lower(&vector::SPLICE_LEFT))]),
        (&[VECTOR_SPLICE_RIGHT], &[otherwise(Lower(&vector::SPLICE_RIGHT))]),
        (&[VECTOR_PARTIAL_REDUCE_ADD], &[otherwise(Lower(&vector::PARTIAL_SUMS))]),
        (&[VECTOR_PARTIAL_REDUCE_FADD], &[otherwise(Lower(&vector::PARTIAL_FLOAT_SUMS))]),
        (&[GET_ACTIVE_LANE_MASK], &[otherwise(Lower(&lane_masks::BELOW_BOUND))]),
        (&[LOOP_DEPENDENCE_WAR_MASK], &[otherwise(Lower(&lane_masks::WRITE_AFTER_READ))]),
        (&[LOOP_DEPENDENCE_RAW_MASK], &[otherwise(Lower(&lane_masks::READ_AFTER_WRITE))]),
        (&[EXPERIMENTAL_VECTOR_MATCH], &[otherwise(Lower(&lane_masks::MATCH))]),
        (&[EXPERIMENTAL_CTTZ_ELTS], &[otherwise(Lower(&lane_masks::FIRST_SET))]),
        (
            &[
                CODEVIEW_ANNOTATION,
                XRAY_CUSTOMEVENT,
                XRAY_TYPEDEVENT,
                SEH_TRY_BEGIN,
                SEH_TRY_END,
                EH_UNWIND_INIT,
                EH_SJLJ_FUNCTIONCONTEXT,
            ],
            &[otherwise(Custom(&NOTE))],
        ),
        (&[EH_SJLJ_SETJMP, GET_DYNAMIC_AREA_OFFSET, TYPE_TEST, PUBLIC_TYPE_TEST], &[otherwise(Custom(&FIXED_ANSWER))]),
    ],
    ..Chapter::EMPTY
};

const BARRIER: GpuLowering = custom("arithmetic-fence", "hides a value from the rules that would fuse it", |cx, _| {
    let [x] = cx.args();
    value(cx.unary(G_CONSTANT_FOLD_BARRIER, x))
});

const KEEP_WORDS: GpuLowering = custom("keep-words-alive", "keeps each word of a value for a debugger", |cx, _| {
    let kept: Parts = cx.func.used_regs(cx.subject).collect();
    let words: Vec<Operand> = kept.into_iter().flat_map(|reg| cx.words(reg, G_ANYEXT)).map(Operand::from).collect();
    cx.inst(FAKE_USE, &[], &words);
    Ok(Outcome::Gone)
});

const NOTE: GpuLowering =
    custom("drop-note", "drops a note for a debugger, a tracer or an unwinder that no GPU has", |_, _| {
        Ok(Outcome::Gone)
    });

// Nothing jumps back to a `setjmp`, allocations start at the stack pointer, and no types are checked.
const FIXED_ANSWER: GpuLowering = custom("fixed-answer", "answers a question that has one answer on a GPU", |cx, _| {
    let (ty, is_test) = (cx.result_ty(), matches!(cx.callee()?, TYPE_TEST | PUBLIC_TYPE_TEST));
    value(cx.constant(ty, -i64::from(is_test)))
});
