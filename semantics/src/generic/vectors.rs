//! Vector operations that are not elementwise: reductions, and those with an index that is a value.

use gmir::{FloatFormat, Function, Inst, Opcode, op};

use super::Scalar;
use crate::{Lane, Value};

#[derive(Clone, Debug)]
pub(super) struct VectorOp {
    kind: Kind,
    elements: u32,
    width: u32,
    /// The width of the index, or of a reduction's result.
    other_width: u32,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Extract,
    Insert,
    Compress,
    /// With this operation, from left to right.
    Reduce(Opcode),
    /// Likewise, from a starting value.
    Accumulate(Opcode),
}

impl VectorOp {
    pub(super) fn decode(func: &Function, inst: Inst) -> Option<VectorOp> {
        let (kind, vector, other) = match func.opcode(inst) {
            op::G_EXTRACT_VECTOR_ELT => (Kind::Extract, 1, 2),
            op::G_INSERT_VECTOR_ELT => (Kind::Insert, 1, 3),
            op::G_VECTOR_COMPRESS => (Kind::Compress, 1, 2),
            op::G_VECREDUCE_SEQ_FADD => (Kind::Accumulate(op::G_FADD), 2, 0),
            op::G_VECREDUCE_SEQ_FMUL => (Kind::Accumulate(op::G_FMUL), 2, 0),
            opcode => (Kind::Reduce(reducer(opcode)?), 1, 0),
        };
        let ty = |position: usize| Some(func.ty(func.operands(inst).get(position)?.reg()?));
        let (vector, other_width) = (ty(vector)?, ty(other)?.element_bits());
        let is_float = (op::G_VECREDUCE_SEQ_FADD..=op::G_VECREDUCE_FMINIMUM).contains(&func.opcode(inst));
        (!is_float || FloatFormat::of_width(vector.element_bits()).is_some()).then_some(VectorOp {
            kind,
            elements: vector.lanes(),
            width: vector.element_bits(),
            other_width,
        })
    }

    pub(super) fn widest_operand(&self) -> u32 {
        self.width.max(self.other_width)
    }

    pub(super) fn apply<L: Lane>(&self, lane: &mut L) {
        let VectorOp { kind, elements, width, other_width } = *self;
        let element = |lane: &L, operand, index: u32| lane.read_part(operand, index * width, width);
        let read_index = |lane: &L, operand| lane.read(operand, other_width).zext(other_width.max(32));
        let is_at = |index: L::Value, position: u32| index.equals(index.like(position.into()));
        match kind {
            Kind::Extract => {
                let index = read_index(lane, 2);
                let pick = |rest, position| is_at(index, position).select(element(lane, 1, position), rest);
                lane.write(0, (0..elements).fold(L::Value::undefined(width), pick));
            }
            Kind::Insert => {
                let (new, index) = (lane.read(2, width), read_index(lane, 3));
                let is_outside = !index.less_than(index.like(elements.into()));
                for position in 0..elements {
                    let value = is_at(index, position).select(new, element(lane, 1, position));
                    lane.write_part(0, position * width, value.undefined_if(is_outside));
                }
            }
            Kind::Compress => {
                for position in 0..elements {
                    let (mut value, mut taken) = (element(lane, 3, position), L::Value::constant(32, 0));
                    for source in 0..elements {
                        let is_kept = lane.read_part(2, source * other_width, 1);
                        value = (is_kept & is_at(taken, position)).select(element(lane, 1, source), value);
                        taken = taken + is_kept.zext(32);
                    }
                    lane.write_part(0, position * width, value);
                }
            }
            Kind::Reduce(opcode) | Kind::Accumulate(opcode) => {
                let (vector, first) = if let Kind::Reduce(_) = kind { (1, 1) } else { (2, 0) };
                let step = |sum, index| Scalar::binary(opcode, lane.float_mode(), sum, element(lane, vector, index));
                lane.write(0, (first..elements).fold(element(lane, 1, 0), step).anyext(other_width));
            }
        }
    }
}

fn reducer(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        op::G_VECREDUCE_FADD => op::G_FADD,
        op::G_VECREDUCE_FMUL => op::G_FMUL,
        op::G_VECREDUCE_FMAX => op::G_FMAXNUM,
        op::G_VECREDUCE_FMIN => op::G_FMINNUM,
        op::G_VECREDUCE_FMAXIMUM => op::G_FMAXIMUM,
        op::G_VECREDUCE_FMINIMUM => op::G_FMINIMUM,
        op::G_VECREDUCE_ADD => op::G_ADD,
        op::G_VECREDUCE_MUL => op::G_MUL,
        op::G_VECREDUCE_AND => op::G_AND,
        op::G_VECREDUCE_OR => op::G_OR,
        op::G_VECREDUCE_XOR => op::G_XOR,
        op::G_VECREDUCE_SMAX => op::G_SMAX,
        op::G_VECREDUCE_SMIN => op::G_SMIN,
        op::G_VECREDUCE_UMAX => op::G_UMAX,
        op::G_VECREDUCE_UMIN => op::G_UMIN,
        _ => return None,
    })
}
