//! The pure intrinsics and the target's generic opcodes.

use gmir::{Function, Inst};
use gmir_amdgpu::meaning::{Formula, IntegerFormula, Meaning, Options, Packing};
use gmir_amdgpu::{intrinsic, op};

use gmir_amdgpu::{Feature, Subtarget};

use super::Op;
use super::operands::{Destination, Flag, Source};
use super::types::{gives_only_flag, source_type};
use crate::amdgpu::site::Key::{self, Call, Code};

pub(super) fn decode(subtarget: &Subtarget, func: &Function, inst: Inst) -> Option<Op> {
    let key = Key::of(func, inst);
    let Meaning::Compute(mut computation) = key.meaning()? else { return None };
    let (operands, first) = (func.operands(inst), func.num_results(inst) + usize::from(func.intrinsic(inst).is_some()));
    let inputs = first..operands.len();
    let mut registers = Vec::from_iter(inputs.clone().filter(|&at| operands[at].reg().is_some()));
    let immediates = Vec::from_iter(inputs.filter_map(|at| operands[at].imm()));
    let ty = |position: usize| operands.get(position)?.reg().map(|reg| func.ty(reg));
    let (result, input) = (ty(0)?, ty(*registers.first()?)?);
    let sizing = if computation.options.contains(Options::ONE_TYPE) { input } else { result };
    computation.result = computation.result.sized(sizing.element_bits())?;
    computation.source = computation.source.sized(input.element_bits())?;

    let mut clamp = computation.packing == Packing::Dot && immediates.last().is_some_and(|&clamp| clamp != 0);
    match (key, immediates.as_slice()) {
        (Code(op::G_AMDGPU_CLAMP), _) => {
            clamp = true;
            computation.packing = if result.is_vector() { Packing::Packed } else { Packing::None };
        }
        (Call(intrinsic::BITOP3), &[table]) => {
            computation.formula = Formula::Integer(IntegerFormula::Bitop3(table as u8))
        }
        (Call(intrinsic::SUDOT4 | intrinsic::SUDOT8), &[a, b, _]) => {
            computation.formula = Formula::Integer(IntegerFormula::Dot { signed: [a != 0, b != 0] })
        }
        (Call(intrinsic::DIV_SCALE), &[scale_numerator]) => {
            let [numerator, denominator] = *registers.first_chunk()?;
            registers = vec![if scale_numerator != 0 { numerator } else { denominator }, denominator, numerator];
        }
        _ => {}
    }

    let mut sources = [Source::default(); 3];
    for (index, source) in sources.iter_mut().enumerate().take(computation.arity.into()) {
        *source = Source::plain(*registers.get(index)?, source_type(&computation, index));
    }
    let flag_in = registers.get(usize::from(computation.arity)).map(|&at| Flag::Bit(at as u8));
    let (destination, flag_out) = match gives_only_flag(&computation) {
        true => (None, Some(Flag::Bit(0))),
        false => (Some(Destination::At(0)), (func.num_results(inst) == 2).then_some(Flag::Bit(1))),
    };
    Some(Op {
        computation,
        sources,
        destination,
        flag_in,
        flag_out,
        clamp,
        scale: 0,
        prefers_numbers: subtarget.has(Feature::Gfx12),
    })
}
