//! Matrix products. The table names the instruction of each intrinsic.

use gmir::Intrinsic;
use gmir_amdgpu::field::modifier::{NEG, OP_SEL_0, OP_SEL_1};
use gmir_amdgpu::{Desc, Form, Role};

use super::from;
use crate::amdgpu::emit::slots;
use crate::amdgpu::memory::Fields;
use crate::amdgpu::prelude::*;
use crate::rule::Rule;

/// The first intrinsic of each family, in the order of the table, and the one after them all.
const MFMA: Intrinsic = MFMA_F32_32X32X1F32;
const SMFMAC: Intrinsic = SMFMAC_F32_16X16X32_F16;
const WMMA: Intrinsic = WMMA_F32_16X16X16_F16;
const SWMMAC: Intrinsic = SWMMAC_F32_16X16X32_F16;
const END: Intrinsic = Intrinsic(SWMMAC_I32_16X16X64_IU4.0 + 1);

const FOR_FIRST: Rules = rules! {
    "mfma" MFMA => ANY: by(dense);
    "smfmac" SMFMAC => ANY: by(sparse);
    "wmma" WMMA => ANY: by(wave_wide);
    "swmmac" SWMMAC => ANY: by(wave_wide_sparse);
};

pub const RULES: Rules = &[
    Rule { roots: &from::<{ SMFMAC.index() - MFMA.index() }>(MFMA), ..FOR_FIRST[0] },
    Rule { roots: &from::<{ WMMA.index() - SMFMAC.index() }>(SMFMAC), ..FOR_FIRST[1] },
    Rule { roots: &from::<{ SWMMAC.index() - WMMA.index() }>(WMMA), ..FOR_FIRST[2] },
    Rule { roots: &from::<{ END.index() - SWMMAC.index() }>(SWMMAC), ..FOR_FIRST[3] },
];

fn dense(cx: &mut Cx, inst: Inst) -> Selected {
    let mut inputs = SmallVec::<[Operand; 9]>::from_slice(cx.arguments(inst));
    let factor_bits = [cx.size(cx.argument(0)?), cx.size(cx.argument(1)?)];
    let mut operation = instruction(cx.func.intrinsic(inst)?)?;
    if let [_, _, _, _, _, left_byte, left_scale, right_byte, right_scale] = inputs[..] {
        let choice = |byte: Operand| Some(Operand::Imm((byte.imm()? & 3) * OP_SEL_0));
        inputs[5..].copy_from_slice(&[left_scale, right_scale, choice(left_byte)?, choice(right_byte)?]);
        // By convention two constant zeros ask for no scaling. As scales they would mean 2^-127 each.
        if [left_scale, right_scale].iter().all(|scale| scale.reg().is_some_and(|it| cx.trace(it).constant == Some(0)))
        {
            let is_small = cx.func.intrinsic(inst)? == MFMA_SCALE_F32_16X16X128_F8F6F4;
            operation =
                if is_small { V_MFMA_F32_16X16X128_F8F6F4_f8_f8_e64 } else { V_MFMA_F32_32X32X64_F8F6F4_f8_f8_e64 };
            inputs.truncate(5);
        }
    }
    let mut form = Form::E64;
    form.set(Form::VGPRCD, cx.is(cx.result(), VECTOR) && cx.has(Gfx90a));
    let operation = Desc::of(operation)?;
    // The scaled products have an opcode for each width of their factors.
    let suits = |opcode: Opcode| {
        let widths = [1, 2].map(|position| slots(opcode)[position].class.map_or(0, class::bits));
        cx.target.has_opcode(opcode) && widths == factor_bits
    };
    let in_form = |form| operation.siblings().find(|&(opcode, desc)| desc.form == form && suits(opcode));
    let Some((opcode, _)) = in_form(form | Form::MAC).or_else(|| in_form(form)) else {
        return cx.object("the GPU lacks this matrix instruction");
    };
    cx.select_exactly(opcode, &inputs)
}

fn sparse(cx: &mut Cx, inst: Inst) -> Selected {
    let &[left, right, accumulator, places, cbsz, abid] = cx.arguments(inst) else { return None };
    let accumulator = cx.in_bank(accumulator.reg()?, cx.bank(cx.result()));
    cx.select_exactly(instruction(cx.func.intrinsic(inst)?)?, &operands![left, right, places, cbsz, abid, accumulator])
}

/// The modifiers say which integer factors are signed, and in which half of each word a 16-bit accumulator is.
fn wave_wide(cx: &mut Cx, inst: Inst) -> Selected {
    let (factors, sum, upper) = match *cx.arguments(inst) {
        [left, right, sum] => (plain_factors(left, right), sum, 0),
        [left, right, sum, _] => (plain_factors(left, right), sum, cx.bits_if(3, OP_SEL_0)?),
        [_, _, _, _, sum, _] => (integer_factors(cx, 5)?, sum, 0),
        _ => return None,
    };
    (upper == 0 || !cx.has(Gfx12)).needs("a result that fills its registers, as all do since gfx12")?;
    product(cx, factors.with(Role::Src2Modifiers, PLAIN | upper).with(Role::Src2, sum))
}

fn wave_wide_sparse(cx: &mut Cx, inst: Inst) -> Selected {
    let (factors, sum, places) = match *cx.arguments(inst) {
        [left, right, sum, places] => (plain_factors(left, right), sum, places),
        [_, _, _, _, sum, places, _] => (integer_factors(cx, 6)?, sum, places),
        _ => return None,
    };
    product(cx, factors.with(Role::VdstIn, sum).with(Role::Src2, places))
}

const PLAIN: i64 = OP_SEL_1;

fn factors(sources: [Operand; 2], signs: [i64; 2]) -> Fields {
    let left = Fields::default().with(Role::Src0Modifiers, PLAIN | signs[0]).with(Role::Src0, sources[0]);
    left.with(Role::Src1Modifiers, PLAIN | signs[1]).with(Role::Src1, sources[1])
}

fn plain_factors(left: Operand, right: Operand) -> Fields {
    factors([left, right], [0; 2])
}

/// Each follows whether it has a sign. `clamp` is the argument that says whether the sums saturate.
fn integer_factors(cx: &Cx, clamp: usize) -> Option<Fields> {
    let (sources, signs) =
        ([cx.argument(1)?, cx.argument(3)?].map(Operand::from), [cx.bits_if(0, NEG)?, cx.bits_if(2, NEG)?]);
    Some(factors(sources, signs).with(Role::Clamp, cx.bits_if(clamp, 1)?))
}

fn product(cx: &mut Cx, fields: Fields) -> Selected {
    let opcode = cx.spelled(instruction(cx.func.intrinsic(cx.inst)?)?);
    cx.emit_fields(opcode, &[cx.result()], fields);
    Some(())
}
