//! No generic opcode rounds to bfloat, so the translator spells it in integers. Some GPUs have one instruction for that.

use gmir::FloatPredicate;

use super::prelude::*;

pub const RULES: Rules = rules! {
    "bfloat-pair" G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC if Has(Bf16Cvt) => V2X16: by(pair);
    "bfloat" G_LSHR(a, 16) if Has(Bf16Cvt) => V32: by(single);
    "bfloat-as-float" G_AND(a, b) if Has(Bf16Cvt), Between(b, -0x1_0000, -0x1_0000) => V32: by(single);
};

const ROUNDED: &str = "the upper half of a float that is rounded to nearest, with denormals kept";

fn pair(cx: &mut Cx, inst: Inst) -> Selected {
    let halves = cx.func.input_regs::<2>(inst).map(|input| cx.half(input));
    let [low, high] = halves.map(|half| half.is_high.then(|| cx.rounded_to_bfloat(half.reg))?);
    low.or(high).needs(ROUNDED)?;
    if let Some((low, high)) = low.zip(high) {
        return cx.select_as(V_CVT_PK_BF16_F32_e64, &args![low, high]);
    }
    let inputs = cx.func.input_regs::<2>(inst);
    let parts = [(low, inputs[0]), (high, inputs[1])]
        .map(|(float, input)| float.map_or(input, |float| cx.compute(V_CVT_PK_BF16_F32_e64, &args![float, 0])));
    cx.pack_halves(cx.result(), parts.map(|part| cx.half(part)));
    Some(())
}

fn single(cx: &mut Cx, inst: Inst) -> Selected {
    let float = cx.rounded_to_bfloat(cx.bound_regs::<1>()[0]).needs(ROUNDED)?;
    cx.select_as(V_CVT_PK_BF16_F32_e64, &if cx.func.opcode(inst) == G_LSHR { args![float, 0] } else { args![0, float] })
}

impl Cx<'_> {
    /// The `x` of `x is a NaN ? x | quiet : x + (x >> 16 & 1) + 0x7fff`, if the GPU can compute the upper half of that.
    pub(super) fn rounded_to_bfloat(&self, word: Reg) -> Option<Reg> {
        (self.has(Bf16Cvt) && self.target.mode.denormals(32).are_kept()).then_some(())?;
        let def = |reg, opcode| self.local_def(self.trace(reg).reg).filter(|&it| self.func.opcode(it) == opcode);
        let with_constant = |reg, opcode, constant| {
            let [value, other] = self.func.input_regs(def(reg, opcode)?);
            (self.trace(other).constant == Some(constant)).then(|| self.trace(value).reg)
        };
        let [is_nan, quiet, rounded] = self.func.input_regs(def(word, G_SELECT)?);
        let float = with_constant(quiet, G_OR, 1 << 22)?;
        let is_float = |reg| self.trace(reg).reg == float;
        let compare = def(is_nan, G_FCMP)?;
        let tests_float =
            self.func.inputs(compare)[0] == FloatPredicate::Uno.into() && self.func.used_regs(compare).all(is_float);
        let is_parity = |reg| match def(reg, G_UBFX).map(|it| self.func.input_regs(it)) {
            Some([value, offset, bits]) => {
                is_float(value) && [offset, bits].map(|it| self.trace(it).constant) == [Some(16), Some(1)]
            }
            None => with_constant(reg, G_AND, 1).and_then(|it| with_constant(it, G_LSHR, 16)) == Some(float),
        };
        let [a, b] = self.func.input_regs(def(with_constant(rounded, G_ADD, 0x7fff)?, G_ADD)?);
        let adds_parity = is_float(a) && is_parity(b) || is_float(b) && is_parity(a);
        (tests_float && adds_parity && self.is(float, B32)).then_some(float)
    }
}
