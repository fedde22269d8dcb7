//! The pure intrinsics and the target's generic opcodes, as the instructions that they stand for.

use gmir::{Function, Inst};

use super::Op;
use super::float::{FloatFormula, Function as Fun};
use super::integer::IntegerFormula;
use super::mnemonic::{Formula, Mnemonic, Packing};
use super::operands::{Destination, Flag, Source};

/// The mnemonic, in which `#` is the element width of the result and `*` that of the first input.
fn template(name: &str) -> Option<&'static str> {
    Some(match name {
        "G_AMDGPU_FFBH_U32" => "FFBH_U#_U*",
        "G_AMDGPU_FFBL_B32" => "FFBL_U#_U*",
        "G_AMDGPU_RCP_IFLAG" | "rcp" => "RCP_F*",
        "G_AMDGPU_CVT_F32_UBYTE0" => "CVT_F32_UBYTE0",
        "G_AMDGPU_CVT_F32_UBYTE1" => "CVT_F32_UBYTE1",
        "G_AMDGPU_CVT_F32_UBYTE2" => "CVT_F32_UBYTE2",
        "G_AMDGPU_CVT_F32_UBYTE3" => "CVT_F32_UBYTE3",
        "G_AMDGPU_CVT_PK_I16_I32" | "cvt.pk.i16" => "CVT_PK_I16_I32",
        "G_AMDGPU_SMED3" => "MED3_I*",
        "G_AMDGPU_UMED3" => "MED3_U*",
        "G_AMDGPU_FMED3" | "fmed3" => "MED3_F*",
        "G_AMDGPU_FMIN_LEGACY" => "MIN_LEGACY_F32",
        "G_AMDGPU_FMAX_LEGACY" => "MAX_LEGACY_F32",
        "G_AMDGPU_S_MUL_U64_U32" => "MUL_U64_U32",
        "G_AMDGPU_S_MUL_I64_I32" => "MUL_I64_I32",
        "G_AMDGPU_CLAMP" => "CVT_F*",
        "G_AMDGPU_MAD_U64_U32" => "MAD_U64_U32",
        "G_AMDGPU_MAD_I64_I32" => "MAD_I64_I32",

        "ubfe" => "BFE_U*",
        "sbfe" => "BFE_I*",
        "sffbh" => "FFBH_I*",
        "mul.u24" => "MUL_U#_U24",
        "mul.i24" => "MUL_I#_I24",
        "mulhi.u24" => "MUL_HI_U32_U24",
        "mulhi.i24" => "MUL_HI_I32_I24",
        "mbcnt.lo" => "MBCNT_LO_U32",
        "mbcnt.hi" => "MBCNT_HI_U32",
        "perm" => "PERM_B32",
        "bitop3" => "BITOP3_B*",
        "alignbyte" => "ALIGNBYTE_B32",
        "prng.b32" => "PRNG_B32",
        "lerp" => "LERP_U8",
        "sad.u8" => "SAD_U8",
        "sad.hi.u8" => "SAD_HI_U8",
        "sad.u16" => "SAD_U16",
        "msad.u8" => "MSAD_U8",
        "qsad.pk.u16.u8" => "QSAD_PK_U16_U8",
        "mqsad.pk.u16.u8" => "MQSAD_PK_U16_U8",
        "mqsad.u32.u8" => "MQSAD_U32_U8",
        "s.bitreplicate" => "BITREPLICATE_B64_B32",
        "s.quadmask" => "QUADMASK_B*",
        "s.wqm" => "WQM_B*",
        "ashr.pk.i8.i32" => "ASHR_PK_I8_I32",
        "ashr.pk.u8.i32" => "ASHR_PK_U8_I32",
        "sdot2" => "DOT2_I32_I16",
        "udot2" => "DOT2_U32_U16",
        "sdot4" | "sudot4" => "DOT4_I32_I8",
        "udot4" => "DOT4_U32_U8",
        "sdot8" | "sudot8" => "DOT8_I32_I4",
        "udot8" => "DOT8_U32_U4",

        "fdot2" => "DOT2_F32_F16",
        "fdot2.f16.f16" => "DOT2_F16_F16",
        "fdot2.bf16.bf16" => "DOT2_BF16_BF16",
        "fdot2.f32.bf16" | "fdot2c.f32.bf16" => "DOT2_F32_BF16",
        "rsq" | "rsq.clamp" => "RSQ_F*",
        "sqrt" => "SQRT_F*",
        "exp2" => "EXP_F*",
        "log" => "LOG_F*",
        "sin" => "SIN_F*",
        "cos" => "COS_F*",
        "fract" => "FRACT_F*",
        "frexp.mant" => "FREXP_MANT_F*",
        "frexp.exp" => "FREXP_EXP_I#_F*",
        "class" => "CMP_CLASS_F*",
        "fmad.ftz" => "MAD_F*",
        "fmul.legacy" => "MUL_LEGACY_F32",
        "fma.legacy" => "FMA_LEGACY_F32",
        "fdiv.fast" => "MUL_F32",
        "div.scale" => "DIV_SCALE_F*",
        "div.fmas" => "DIV_FMAS_F*",
        "div.fixup" => "DIV_FIXUP_F*",
        "trig.preop" => "TRIG_PREOP_F64",
        "cubeid" => "CUBEID_F32",
        "cubesc" => "CUBESC_F32",
        "cubetc" => "CUBETC_F32",
        "cubema" => "CUBEMA_F32",
        "cvt.pkrtz" => "CVT_PKRTZ_F16_F32",
        "cvt.pknorm.i16" => "CVT_PKNORM_I16_F32",
        "cvt.pknorm.u16" => "CVT_PKNORM_U16_F32",
        "cvt.pk.u16" => "CVT_PK_U16_U32",
        "cvt.pk.u8.f32" => "CVT_PK_U8_F32",
        "cvt.off.f32.i4" => "CVT_OFF_F32_I4",
        _ => return None,
    })
}

pub(super) fn decode(func: &Function, inst: Inst) -> Option<Op> {
    let (name, first) = match func.intrinsic(inst) {
        Some(intrinsic) => (func.isa.intrinsics[intrinsic.index()].name.strip_prefix("llvm.amdgcn.")?, 1),
        None => (func.opcode_name(inst), 0),
    };
    let template = template(name)?;
    let (operands, first) = (func.operands(inst), func.num_results(inst) + first);
    let inputs = first..operands.len();
    let mut registers = Vec::from_iter(inputs.clone().filter(|&at| operands[at].reg().is_some()));
    let immediates = Vec::from_iter(inputs.filter_map(|at| operands[at].imm()));
    let ty = |position: usize| operands.get(position)?.reg().map(|reg| func.ty(reg));
    let (result, input) = (ty(0)?, ty(*registers.first()?)?);
    let widths = [result, input].map(|ty| ty.element_bits().to_string());
    let mut mnemonic = Mnemonic::parse(&template.replace('#', &widths[0]).replace('*', &widths[1]))?;

    let mut clamp = mnemonic.packing == Packing::Dot && immediates.last().is_some_and(|&clamp| clamp != 0);
    match (name, immediates.as_slice()) {
        ("G_AMDGPU_CLAMP", _) => {
            clamp = true;
            mnemonic.packing = if result.is_vector() { Packing::Packed } else { Packing::None };
        }
        ("bitop3", &[table]) => mnemonic.formula = Formula::Integer(IntegerFormula::Bitop3(table as u8)),
        ("sudot4" | "sudot8", &[a, b, _]) => {
            mnemonic.formula = Formula::Integer(IntegerFormula::Dot { signed: [a != 0, b != 0] })
        }
        ("fdiv.fast", _) => mnemonic.formula = Formula::Float(FloatFormula::FastDivide),
        ("rsq.clamp", _) => mnemonic.formula = Formula::Float(FloatFormula::Function(Fun::FiniteReciprocalRoot)),
        ("div.scale", &[scale_numerator]) => {
            let [numerator, denominator] = *registers.first_chunk()?;
            registers = vec![if scale_numerator != 0 { numerator } else { denominator }, denominator, numerator];
        }
        _ => {}
    }

    let mut sources = [Source::default(); 3];
    for (index, source) in sources.iter_mut().enumerate().take(mnemonic.arity.into()) {
        *source = Source::plain(*registers.get(index)?, mnemonic.source_type(index));
    }
    let flag_in = registers.get(usize::from(mnemonic.arity)).map(|&at| Flag::Bit(at as u8));
    let (destination, flag_out) = match mnemonic.gives_only_flag() {
        true => (None, Some(Flag::Bit(0))),
        false => (Some(Destination::At(0)), (func.num_results(inst) == 2).then_some(Flag::Bit(1))),
    };
    Some(Op { mnemonic, sources, destination, flag_in, flag_out, clamp, scale: 0 })
}
