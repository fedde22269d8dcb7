//! What the generic opcodes compute, but for those that touch memory, control or the state of the machine.

mod atomic;
mod floats;
mod integers;
mod moves;
mod vectors;

use gmir::{Function, Inst, InstFlags, Opcode, Operand, Props, op};

pub use atomic::Atomic;
pub use moves::register_bits;

use crate::float::FloatMode;
use crate::{Lane, Value, Word};

/// One such instruction, with all that does not depend on values worked out.
#[derive(Clone, Debug)]
pub struct Op(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Moves(moves::Moves),
    Elementwise(Elementwise),
    Vector(vectors::VectorOp),
}

impl Op {
    /// `None` for any other instruction.
    ///
    /// What LLVM calls poison is undefined here: so is the result of an instruction that breaks the promise of a flag
    /// such as `nsw`. Only the flags among `honoured` count.
    pub fn decode(func: &Function, inst: Inst, honoured: InstFlags) -> Option<Op> {
        let kind = if let Some(moves) = moves::Moves::decode(func, inst) {
            Kind::Moves(moves)
        } else if func.info(inst).has(Props::LANEWISE) && !func.opcode(inst).is_target() {
            Kind::Elementwise(Elementwise::decode(func, inst, honoured)?)
        } else {
            Kind::Vector(vectors::VectorOp::decode(func, inst)?)
        };
        Some(Op(kind))
    }

    /// Copies the low bits of operand 1 to operand 0.
    pub fn copy(width: u32) -> Op {
        Op(Kind::Moves(moves::Moves::copy(width)))
    }

    /// The domain must have room for twice this many bits.
    pub fn widest_operand(&self) -> u32 {
        match &self.0 {
            Kind::Moves(_) => Word::MAX_OPERAND_BITS,
            Kind::Elementwise(op) => {
                let spare_sign = u32::from(integers::is_fixed_point(op.scalar.opcode));
                op.widths.into_iter().fold(0, Ord::max) + spare_sign
            }
            Kind::Vector(op) => op.widest_operand(),
        }
    }

    #[inline]
    pub fn apply<L: Lane>(&self, lane: &mut L) {
        match &self.0 {
            Kind::Moves(moves) => moves.apply(lane),
            Kind::Elementwise(op) => op.apply(lane),
            Kind::Vector(op) => op.apply(lane),
        }
    }
}

/// An operation on single elements.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    opcode: Opcode,
    flags: InstFlags,
    /// The immediate or the predicate's number, if there is one.
    immediate: i64,
    /// The widths of the results.
    widths: [u32; 2],
}

impl Scalar {
    fn plain(opcode: Opcode, width: u32) -> Scalar {
        Scalar { opcode, flags: InstFlags::empty(), immediate: 0, widths: [width, 1] }
    }

    /// The results, of which the second repeats the first if there is only one. `None` if the opcode has no meaning.
    #[inline]
    fn evaluate<V: Value>(&self, mode: FloatMode, inputs: [V; 3]) -> Option<[V; 2]> {
        integers::evaluate(self, inputs).or_else(|| floats::evaluate(self, mode, inputs))
    }

    /// The first result of an opcode that is known to have a meaning.
    fn binary<V: Value>(opcode: Opcode, mode: FloatMode, a: V, b: V) -> V {
        let results = Scalar::plain(opcode, a.width()).evaluate(mode, [a, b, b]);
        results.map_or(V::undefined(a.width()), |[result, _]| result)
    }
}

/// A [`Scalar`] operation on each element of its operands.
#[derive(Clone, Debug)]
struct Elementwise {
    scalar: Scalar,
    elements: u32,
    num_results: u8,
    num_inputs: u8,
    /// The position of the first input that is a register.
    first_input: u8,
    /// The element widths of the inputs, and last that of the wider result.
    widths: [u32; 4],
    /// The distance between the elements of each input: 0 for a scalar that serves all elements.
    strides: [u32; 3],
}

impl Elementwise {
    fn decode(func: &Function, inst: Inst, honoured: InstFlags) -> Option<Elementwise> {
        let (opcode, num_results) = (func.opcode(inst), func.num_results(inst));
        let width_of = |operand: &Operand| operand.reg().map_or(0, |reg| func.ty(reg).element_bits());
        let results = [width_of(func.results(inst).first()?), width_of(func.results(inst).last()?)];
        let mut op = Elementwise {
            scalar: Scalar { opcode, flags: func.flags(inst) & honoured, immediate: 0, widths: results },
            elements: func.ty(func.results(inst)[0].reg()?).lanes(),
            num_results: num_results as u8,
            num_inputs: 0,
            first_input: num_results as u8 + u8::from(matches!(opcode, op::G_ICMP | op::G_FCMP)),
            widths: [0, 0, 0, results[0].max(results[1])],
            strides: [0; 3],
        };
        for input in func.inputs(inst).iter().filter(|input| !input.is_implicit()) {
            match *input {
                Operand::Imm(value) => op.scalar.immediate = value,
                Operand::IntPredicate(predicate) => op.scalar.immediate = predicate as i64,
                Operand::FloatPredicate(predicate) => op.scalar.immediate = predicate as i64,
                _ => {
                    let (index, ty) = (usize::from(op.num_inputs), func.ty(input.reg()?));
                    *op.strides.get_mut(index)? = if ty.is_vector() { ty.element_bits() } else { 0 };
                    op.widths[index] = ty.element_bits();
                    op.num_inputs += 1;
                }
            }
        }
        op.has_meaning().then_some(op)
    }

    /// Tries the operation on stand-ins. Widths past 64 bits are cut to one that is likewise no float format.
    fn has_meaning(&self) -> bool {
        let cut = |width: u32| if width > 64 { 63 } else { width.max(1) };
        if integers::is_fixed_point(self.scalar.opcode) {
            return true;
        }
        let immediate = if self.widths[0] > 64 { self.scalar.immediate.min(1) } else { self.scalar.immediate };
        let scalar =
            Scalar { widths: self.scalar.widths.map(cut), immediate, flags: InstFlags::empty(), ..self.scalar };
        let last = usize::from(self.num_inputs.max(1) - 1);
        let inputs = [0, 1, 2].map(|index: usize| Word::undefined(cut(self.widths[index.min(last)])));
        scalar.evaluate(FloatMode::default(), inputs).is_some()
    }

    #[inline]
    fn apply<L: Lane>(&self, lane: &mut L) {
        for element in 0..self.elements {
            let read = |index: usize| {
                lane.read_part(usize::from(self.first_input) + index, element * self.strides[index], self.widths[index])
            };
            let a = read(0);
            let b = if self.num_inputs > 1 { read(1) } else { a };
            let c = if self.num_inputs > 2 { read(2) } else { b };
            if let Some([first, second]) = self.scalar.evaluate(lane.float_mode(), [a, b, c]) {
                lane.write_part(0, element * self.scalar.widths[0], first);
                if self.num_results > 1 {
                    lane.write_part(1, element * self.scalar.widths[1], second);
                }
            }
        }
    }
}
