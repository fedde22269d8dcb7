//! What an atomic read-modify-write leaves in memory.

use gmir::{FloatFormat, Opcode, op};

use super::Scalar;
use crate::Value;
use crate::float::FloatMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Exchange,
    CompareExchange,
    Nand,
    /// Counts up, and wraps to zero after the operand.
    Increment,
    /// Counts down, and wraps to the operand.
    Decrement,
    /// Subtracts, unless that would wrap.
    ConditionalSubtract,
    /// The operand less the old value.
    ReverseSubtract,
    /// A generic integer opcode on the old value and the operand.
    Integer(Opcode),
    /// A generic float opcode on each element of this format.
    Float(Opcode, FloatFormat),
}

impl Atomic {
    /// That of a generic atomic opcode on elements of this width.
    pub fn of_opcode(opcode: Opcode, element_bits: u32) -> Option<Atomic> {
        let float = |opcode| Some(Atomic::Float(opcode, FloatFormat::of_width(element_bits)?));
        Some(match opcode {
            op::G_ATOMICRMW_XCHG => Atomic::Exchange,
            op::G_ATOMIC_CMPXCHG | op::G_ATOMIC_CMPXCHG_WITH_SUCCESS => Atomic::CompareExchange,
            op::G_ATOMICRMW_NAND => Atomic::Nand,
            op::G_ATOMICRMW_UINC_WRAP => Atomic::Increment,
            op::G_ATOMICRMW_UDEC_WRAP => Atomic::Decrement,
            op::G_ATOMICRMW_USUB_COND => Atomic::ConditionalSubtract,
            op::G_ATOMICRMW_USUB_SAT => Atomic::Integer(op::G_USUBSAT),
            op::G_ATOMICRMW_ADD => Atomic::Integer(op::G_ADD),
            op::G_ATOMICRMW_SUB => Atomic::Integer(op::G_SUB),
            op::G_ATOMICRMW_AND => Atomic::Integer(op::G_AND),
            op::G_ATOMICRMW_OR => Atomic::Integer(op::G_OR),
            op::G_ATOMICRMW_XOR => Atomic::Integer(op::G_XOR),
            op::G_ATOMICRMW_MAX => Atomic::Integer(op::G_SMAX),
            op::G_ATOMICRMW_MIN => Atomic::Integer(op::G_SMIN),
            op::G_ATOMICRMW_UMAX => Atomic::Integer(op::G_UMAX),
            op::G_ATOMICRMW_UMIN => Atomic::Integer(op::G_UMIN),
            op::G_ATOMICRMW_FADD => float(op::G_FADD)?,
            op::G_ATOMICRMW_FSUB => float(op::G_FSUB)?,
            op::G_ATOMICRMW_FMAX => float(op::G_FMAXNUM)?,
            op::G_ATOMICRMW_FMIN => float(op::G_FMINNUM)?,
            op::G_ATOMICRMW_FMAXIMUM => float(op::G_FMAXIMUM)?,
            op::G_ATOMICRMW_FMINIMUM => float(op::G_FMINIMUM)?,
            _ => return None,
        })
    }

    /// The new contents of memory. Only a compare-and-exchange looks at `expected`.
    pub fn apply<V: Value>(self, mode: FloatMode, old: V, operand: V, expected: V) -> V {
        match self {
            Atomic::Exchange => operand,
            Atomic::CompareExchange => old.equals(expected).select(operand, old),
            Atomic::Nand => !(old & operand),
            Atomic::Increment => old.less_than(operand).select(old + old.like(1), old.like(0)),
            Atomic::Decrement => (old.is_zero() | operand.less_than(old)).select(operand, old - old.like(1)),
            Atomic::ConditionalSubtract => old.less_than(operand).select(old, old - operand),
            Atomic::ReverseSubtract => operand - old,
            Atomic::Integer(opcode) => Scalar::binary(opcode, mode, old, operand),
            Atomic::Float(opcode, format) => {
                let element = |offset| {
                    let [a, b] = [old, operand].map(|value| value.extract(offset, format.bits()));
                    match format {
                        // A single has the same range and more than twice the precision.
                        FloatFormat::BFloat => {
                            let [a, b] = [a, b].map(|half| half.like(0).concat(half));
                            let single = Scalar::binary(opcode, mode, a, b);
                            V::numeric(16, [single], |[bits]| mode.of(format).round(FloatFormat::Single.decode(bits)))
                        }
                        _ => Scalar::binary(opcode, mode, a, b),
                    }
                };
                (0..old.width()).step_by(format.bits() as usize).map(element).reduce(V::concat).unwrap_or(old)
            }
        }
    }
}
