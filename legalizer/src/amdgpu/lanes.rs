//! Intrinsics that move values between lanes, and all those that need nothing done.

use intrinsic::*;
use smallvec::SmallVec;

use super::prelude::*;
use crate::rule::When;

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[(
        &[G_INTRINSIC, G_INTRINSIC_W_SIDE_EFFECTS, G_INTRINSIC_CONVERGENT, G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS],
        &[rule(&[AllHeld], Legal)],
    )],
    intrinsics: &[
        (
            &[
                READLANE,
                READFIRSTLANE,
                WRITELANE,
                PERMLANE16,
                PERMLANEX16,
                PERMLANE64,
                MOV_DPP,
                MOV_DPP8,
                UPDATE_DPP,
                SET_INACTIVE,
                SET_INACTIVE_CHAIN_ARG,
            ],
            &[rule(&[Is(0, &[S32])], Legal), otherwise(Custom(&WORD_BY_WORD))],
        ),
        (
            &[intrinsic::WQM, SOFTWQM, WWM, intrinsic::STRICT_WWM, intrinsic::STRICT_WQM],
            &[rule(&[Is(0, &[S32, S64, V2S16])], Legal), otherwise(Custom(&WORD_BY_WORD))],
        ),
        (
            &[WAVE_SHUFFLE],
            &[
                rule(&[IN_TWO_HALVES, Is(0, &[S32])], Custom(&SHUFFLE_HALVES)),
                rule(&[IN_TWO_HALVES], Custom(&WORD_BY_WORD)),
                rule(&[AllHeld], Legal),
            ],
        ),
        (&[DEAD], &[otherwise(Custom(&NO_VALUE))]),
        (
            &[INVERSE_BALLOT],
            &[
                rule(&[Test("a bit for each lane", takes_whole_mask)], Legal),
                otherwise(Refuse("the mask has not one bit for each lane")),
            ],
        ),
        (
            &[intrinsic::DS_APPEND, intrinsic::DS_CONSUME],
            &[rule(&[Space(1, &[space::LOCAL])], Legal), rule(&[Space(1, &[space::REGION]), Has(Feature::Gds)], Legal)],
        ),
    ],
    // These GPUs have no clusters of work-groups.
    intrinsic_ranges: &[([CLUSTER_ID_X, CLUSTER_WORKGROUP_MAX_FLAT_ID], &[otherwise(Custom(&NO_VALUE))])],
};

fn takes_whole_mask(gpu: &Subtarget, func: &Function, inst: Inst) -> bool {
    func.ty(func.input(inst, 1)).bits() >= gpu.wave_size()
}

const IN_TWO_HALVES: When<Subtarget> = Test("a wave of two halves that can be swapped", |gpu, _, _| {
    gpu.has(Feature::Gfx11) && gpu.permuted_lanes() < gpu.wave_size()
});

/// A permute stays within 32 lanes. The lanes that swap the halves for it may be idle, so all take part.
const SHUFFLE_HALVES: GpuLowering =
    custom("shuffle-halves", "permutes both halves of a wave, and picks one", |cx, _| {
        let [source, lane] = [1, 2].map(|index| cx.func.input(cx.subject, index));
        let (address, [all, zero]) = (cx.binary_imm(G_SHL, lane, 2), [-1, 0].map(|bits| cx.constant(S32, bits)));
        let [source, address] = [source, address].map(|it| cx.intrinsic(SET_INACTIVE, S32, &operands![it, zero]));
        let swapped = cx.intrinsic(PERMLANE64, S32, &operands![source]);
        let [near, far] = [source, swapped].map(|half| cx.intrinsic(DS_BPERMUTE, S32, &operands![address, half]));
        let far = cx.intrinsic(intrinsic::STRICT_WWM, S32, &operands![far]);
        // The count of the lower half's lanes below this one is 32 throughout the upper half.
        let own = cx.intrinsic(MBCNT_LO, S32, &operands![all, zero]);
        let distance = cx.binary(G_XOR, own, lane);
        let crossing = cx.binary_imm(G_AND, distance, 32);
        let is_near = cx.icmp(IntPredicate::Eq, crossing, zero);
        value(cx.select(is_near, near, far))
    });

const NO_VALUE: GpuLowering = custom("dead-value", "makes a value that nothing may read", |cx, _| {
    let ty = cx.result_ty();
    value(cx.undef(ty))
});

const WORD_BY_WORD: GpuLowering = custom("lanes-word-by-word", "moves each word of a value by itself", |cx, _| {
    let (ty, opcode) = (cx.result_ty(), cx.opcode);
    // The inputs that have the type of the result. Input 0 is the intrinsic.
    let data: &[usize] = match cx.callee()? {
        WRITELANE => &[1, 3],
        PERMLANE16 | PERMLANEX16 | UPDATE_DPP | SET_INACTIVE | SET_INACTIVE_CHAIN_ARG => &[1, 2],
        _ => &[1],
    };
    let mut inputs = SmallVec::<[Operand; 8]>::from_slice(cx.func.inputs(cx.subject));
    let mut sources = SmallVec::<[Parts; 2]>::new();
    for &index in data {
        let source = inputs.get(index).and_then(|input| input.reg()).filter(|&source| cx.ty(source) == ty);
        let source = source.ok_or_else(|| cx.invalid("an argument must have the type of the result"))?;
        sources.push(cx.words(source, G_ANYEXT));
    }
    let word = |at: usize| {
        data.iter().zip(&sources).for_each(|(&index, words)| inputs[index] = words[at].into());
        cx.like_subject(opcode, &[S32], &inputs)[0]
    };
    let words: Parts = (0..sources[0].len()).map(word).collect();
    value(cx.join(ty, &words))
});
