//! The instructions and intrinsics whose results depend only on their operands in one lane.
//!
//! The table says what each computes: `V_PK_MAX_I16` is a maximum, packed, of signed halves. An instruction is decoded
//! once into that, and into where its operands are and how its modifiers change them (`operands.rs`). An intrinsic has
//! its operands in order (`intrinsics.rs`).

mod float;
mod integer;
mod intrinsics;
mod operands;
mod types;

use gmir::{FloatFormat, Function, Inst, Props};
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::meaning::{Computation, FloatFormula, Formula, Packing};

pub(super) use self::integer::next_random;
use self::operands::{Destination, Flag, Source};
use self::types::gives_only_flag;
use crate::check::Precision;
use crate::{Lane, Value};

/// One such instruction, with all that does not depend on values worked out.
#[derive(Clone, Copy, Debug)]
pub struct Op {
    computation: Computation,
    sources: [Source; 3],
    destination: Option<Destination>,
    /// A carry or a condition.
    flag_in: Option<Flag>,
    flag_out: Option<Flag>,
    clamp: bool,
    /// The output modifier, as a power of two.
    scale: i8,
    /// A minimum or a maximum ignores a signalling NaN too, whatever the mode says.
    prefers_numbers: bool,
}

/// The floats in operand 0 that an instruction has had to round.
#[derive(Clone, Copy)]
pub(super) struct Rounded {
    pub format: FloatFormat,
    pub offset: u32,
    pub count: u32,
    pub is_approximate: bool,
}

impl Op {
    /// `None` for any other instruction.
    pub fn decode(subtarget: &Subtarget, func: &Function, inst: Inst) -> Option<Op> {
        match func.info(inst).has(Props::GENERIC) {
            true => intrinsics::decode(subtarget, func, inst),
            false => operands::decode(subtarget, func, inst),
        }
    }

    /// `None` unless it computes one float, or a packed pair.
    pub fn precision(&self) -> Option<Precision> {
        let Formula::Float(formula) = self.computation.formula else { return None };
        let gives_float = self.computation.result.format().is_some() && !gives_only_flag(&self.computation);
        gives_float.then(|| if formula.is_approximate() { Precision::Approximate } else { Precision::Exact })
    }

    /// `None` for what is exact, and for conversions, which all compilers round alike.
    pub(super) fn rounded(&self) -> Option<Rounded> {
        use FloatFormula::*;
        let Computation { formula: Formula::Float(formula), result, packing, .. } = self.computation else {
            return None;
        };
        let is_approximate = formula.is_approximate();
        let rounds = matches!(formula, Add | Sub | Mul | LegacyMul | Fma | LegacyFma | Mad { .. })
            || matches!(formula, MixedMulAdd { .. } | Dot | DivFixup);
        let (Destination::At(offset) | Destination::Extended { offset, .. } | Destination::Merged { offset, .. }) =
            self.destination?;
        let count = if packing == Packing::Packed { 2 } else { 1 };
        (rounds || is_approximate).then_some(Rounded {
            format: result.format()?,
            offset: offset.into(),
            count,
            is_approximate,
        })
    }

    /// The position of the lane mask that it writes.
    pub fn mask_result(&self) -> Option<usize> {
        if let Flag::Mask(operand) = self.flag_out? { Some(operand.into()) } else { None }
    }

    pub fn apply<L: Lane>(&self, lane: &mut L) {
        let (mut value, flag) = self.compute(lane, 0);
        if self.computation.packing == Packing::Packed {
            value = value.concat(self.compute(lane, 1).0);
        }
        if let Some(destination) = self.destination {
            destination.write(lane, value);
        }
        if let Some(out) = self.flag_out {
            out.write(lane, flag.unwrap_or_else(|| !value.is_zero()));
        }
    }

    /// The result, or one half of a packed one, and the flag if it is not simply whether the result is nonzero.
    fn compute<L: Lane>(&self, lane: &L, half: usize) -> (L::Value, Option<L::Value>) {
        let Computation { formula, result, arity, .. } = self.computation;
        let mut inputs = [L::Value::constant(1, 0); 3];
        for (input, source) in inputs.iter_mut().zip(&self.sources[..arity.into()]) {
            *input = source.read(lane, half);
        }
        let flag = self.flag_in.map_or(L::Value::constant(1, 0), |flag| flag.read(lane));
        match formula {
            Formula::Integer(formula) => integer::apply(formula, self, inputs, flag, lane.index()),
            Formula::Float(formula) => {
                let mode = lane.float_mode();
                let (value, flag) = float::apply(formula, self, inputs, flag, mode);
                let is_modified = result.format().is_some() && (self.clamp || self.scale != 0);
                (if is_modified { float::modify_output(self, value, mode) } else { value }, flag)
            }
        }
    }
}

#[cfg(test)]
mod tests;
