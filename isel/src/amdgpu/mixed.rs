//! Mixed precision: a multiply-add of floats reads halves without their being converted first, and can round to a half.

use super::prelude::*;

pub const RULES: Rules = rules! {
    "fma-mix" G_FMA(a, b, c) if SavesExtension => V32: V_FMA_MIX_F32(MIXED(a), MIXED(b), MIXED(c));
    "mad-mix" G_FMAD(a, b, c) if SavesExtension => V32: V_MAD_MIX_F32(MIXED(a), MIXED(b), MIXED(c));
    // Multiplying by 1.0 and adding -0.0 change nothing.
    "fadd-mix" G_FADD(a, b) if SavesExtension => V32: V_FMA_MIX_F32(MIXED(a), MIXED(0x3f80_0000), MIXED(b));
    "fsub-mix" G_FSUB(a, b) if SavesExtension => V32: V_FMA_MIX_F32(MIXED(a), MIXED(0x3f80_0000), NEG(MIXED(b)));
    "fmul-mix" G_FMUL(a, b) if SavesExtension => V32: V_FMA_MIX_F32(MIXED(a), MIXED(b), NEG(MIXED(0)));
    "fma-mix-to-half" G_FPTRUNC(G_FMA(a, b, c)) if Is(a, B32), Has(FmaMix) => V16: by(fma_to_half);
    "mad-mix-to-half" G_FPTRUNC(G_FMAD(a, b, c)) if Is(a, B32), Has(MadMix) => V16: by(mad_to_half);
};

fn fma_to_half(cx: &mut Cx, _: Inst) -> Selected {
    round_to_half(cx, V_FMA_MIXLO_F16)
}

fn mad_to_half(cx: &mut Cx, _: Inst) -> Selected {
    round_to_half(cx, V_MAD_MIXLO_F16)
}

fn round_to_half(cx: &mut Cx, opcode: Opcode) -> Selected {
    let [a, b, c] = cx.bound_regs().map(|reg| Arg::from(reg).with(MIXED));
    if cx.has(RealTrue16) {
        return cx.select_as(V_FMA_MIX_F16_t16, &[a, b, c]);
    }
    let upper_half = cx.undefined(bank::VGPR, 32);
    cx.select_as(opcode, &[a, b, c, upper_half.into()])
}
