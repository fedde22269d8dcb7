//! What the integer and bitwise instructions compute.

use std::cmp::Ordering;

use gmir::IntPredicate;
use gmir_amdgpu::meaning::IntegerFormula;

use super::Op;
use crate::Value;

/// Room for any exact sum or product here.
const EXACT_BITS: u32 = 68;

#[inline]
pub(super) fn apply<V: Value>(
    formula: IntegerFormula,
    op: &Op,
    [a, b, c]: [V; 3],
    flag: V,
    lane: u32,
) -> (V, Option<V>) {
    use IntegerFormula::*;
    let (source, result) = (op.computation.source, op.computation.result);
    let (signed, width) = (source.is_signed(), result.bits);
    let amount = |value: V| value.zext(source.bits.ilog2());
    let extreme = |which, a: V, b: V| if which == Ordering::Less { a.min(signed, b) } else { a.max(signed, b) };
    // An exact, signed result is cut to size or clamped.
    let fit = |exact: V, width| if op.clamp { exact.saturate(result.is_signed(), width) } else { exact.zext(width) };
    let working_width = if op.clamp { EXACT_BITS } else { width };

    let value = match formula {
        Move => a.extend(signed, width),
        Select { if_set: 0 } => flag.select(a, b),
        Select { .. } => flag.select(b, a),
        Compare(predicate) => return (a, Some(a.compare(predicate, b))),

        Not => !a,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Table(table) | Bitop3(table) => truth_table(table, &[a, b, c][..op.computation.arity.into()]),

        Add | Sub => {
            let (a, b, carry) = (a.extend(signed, width + 2), b.extend(signed, width + 2), flag.zext(width + 2));
            let exact = if formula == Add { a + b + carry } else { a - b - carry };
            let overflow = if signed { exact.bit(width) ^ exact.bit(width - 1) } else { exact.bit(width) };
            return (fit(exact, width), Some(overflow));
        }
        Add3 => a + b + c,
        XorAdd => (a ^ b) + c,
        Abs => a.abs(),
        AbsDifference => (a - b).abs(),
        Mul => fit(a.extend(signed, working_width) * b.extend(signed, working_width), width),
        MulHigh => (a.extend(signed, 64) * b.extend(signed, 64)).extract(32, 32),
        MulAdd if op.flag_out.is_some() => {
            let product = a.extend(signed, width) * b.extend(signed, width);
            let exact = product.extend(signed, EXACT_BITS) + c.extend(signed, EXACT_BITS);
            return (fit(exact, width), Some(exact.bit(width)));
        }
        MulAdd => {
            let [a, b, c] = [a, b, c].map(|value| value.extend(signed, working_width));
            fit(a * b + c, width)
        }
        Extreme(which) => {
            let less = a.compare(if signed { IntPredicate::Slt } else { IntPredicate::Ult }, b);
            return (extreme(which, a, b), Some(if which == Ordering::Less { less } else { !less }));
        }
        OfThree(order) => order.choose([a, b, c], extreme),

        ShiftLeft => a.shift_left(amount(b)),
        ShiftRight => shift_right(a, amount(b), signed),
        // The 64-bit form reads three bits of the amount, and promises nothing above 4.
        ShiftAdd if width == 64 => a.shift_left(b.zext(3)).undefined_if(V::constant(3, 4).less_than(b.zext(3))) + c,
        ShiftAdd => a.shift_left(amount(b)) + c,
        ScaleAdd(by) => {
            let exact = (a.zext(40) << by.into()) + b.zext(40);
            return (exact.zext(32), Some(!exact.extract(32, 8).is_zero()));
        }
        AddShift => (a + b).shift_left(amount(c)),
        ShiftOr => a.shift_left(amount(b)) | c,
        Align { unit } => b.concat(a).shift_right(amount(c) << unit.into()).zext(32),
        BitField => bit_field(a, amount(b), amount(c), signed),
        PackedBitField => bit_field(a, amount(b), b.extract(16, 7), signed),
        BitMask => (!(!a.like(0)).shift_left(amount(a))).shift_left(amount(b)),
        Permute => join(4, |index| permuted_byte(b.concat(a), c.extract(8 * index, 8))),
        Reverse => a.reverse_bits(),
        Replicate => join(64, |index| a.bit(index / 2)),
        SetBit(true) => b | b.like(1).shift_left(amount(a)),
        SetBit(false) => b & !b.like(1).shift_left(amount(a)),
        TestBit(wanted) => return (a, Some(a.shift_right(amount(b)).bit(0).equals(V::constant(1, wanted.into())))),
        WholeQuads => join(width, |index| !a.extract(index & !3, 4).is_zero()),
        QuadMask => join(width / 4, |index| !a.extract(4 * index, 4).is_zero()).zext(width),
        NextRandom => next_random(a),

        Count(ones) => (if ones { a } else { !a }).count_ones().zext(width),
        CountAndAdd => a.count_ones() + b,
        FirstFromBottom(one) => {
            let bits = if one { a } else { !a };
            found(bits, bits.trailing_zeros(), width)
        }
        FirstFromTop => {
            let bits = if signed { a ^ a.sign().sext(source.bits) } else { a };
            found(bits, bits.leading_zeros(), width)
        }
        CountLanesBelow { first_lane } => {
            (a & a.like(gmir::bits::mask(lane.saturating_sub(first_lane.into())))).count_ones() + b
        }

        Pack(low, high) => a.extract(16 * u32::from(low), 16).concat(b.extract(16 * u32::from(high), 16)),
        PackWords => a.concat(b),
        SaturateAndPack => join(2, |index| [a, b][index as usize].extend(signed, 33).saturate(signed, 16)),
        SaturateHalves => join(2, |index| a.extract(16 * index, 16).saturate(false, 8)),
        ShiftAndPack => {
            join(2, |index| [a, b][index as usize].shift_right_signed(amount(c)).saturate(result.is_signed(), 8))
        }
        Average => join(4, |index| {
            let part = |value: V, bits| value.extract(8 * index, bits).zext(9);
            (part(a, 8) + part(b, 8) + part(c, 1)).extract(1, 8)
        }),
        SumOfDifferences { shift, masked } => {
            fit((sum_of_differences(a, b, source.bits, masked) << shift.into()) + c.zext(EXACT_BITS), 32)
        }
        QuadSumOfDifferences { masked } => join(4, |index| {
            let start = c.extract(width * index, width).zext(EXACT_BITS);
            fit(sum_of_differences(a.extract(8 * index, 32), b, 8, masked) + start, width)
        }),
        Dot { signed: signs } => {
            let element =
                |word: V, index, signed| word.extract(index * source.bits, source.bits).extend(signed, working_width);
            let products = (0..32 / source.bits).map(|index| element(a, index, signs[0]) * element(b, index, signs[1]));
            fit(products.fold(c.extend(result.is_signed(), working_width), |sum, product| sum + product), width)
        }
    };
    (value, None)
}

/// The parts side by side, the first one lowest.
fn join<V: Value>(count: u32, part: impl Fn(u32) -> V) -> V {
    (1..count).fold(part(0), |low, index| low.concat(part(index)))
}

fn shift_right<V: Value>(value: V, amount: V, signed: bool) -> V {
    if signed { value.shift_right_signed(amount) } else { value.shift_right(amount) }
}

/// The position of a bit that was searched for, or -1 if there is none.
fn found<V: Value>(bits: V, position: V, width: u32) -> V {
    bits.is_zero().select(!V::constant(width, 0), position.zext(width))
}

/// Decides on one input after the other, so that an input which the table ignores may be undefined.
fn truth_table<V: Value>(table: u8, inputs: &[V]) -> V {
    fn decide<V: Value>(table: u8, rows: u32, inputs: &[V], zero: V) -> V {
        let Some((&input, rest)) = inputs.split_first() else {
            return if table & 1 == 0 { zero } else { !zero };
        };
        let (low, high) = (table & ((1 << (rows / 2)) - 1), table >> (rows / 2));
        let if_clear = decide(low, rows / 2, rest, zero);
        if low == high {
            return if_clear;
        }
        let if_set = decide(high, rows / 2, rest, zero);
        // The third term keeps a bit defined where both sides agree on it.
        input & if_set | !input & if_clear | if_set & if_clear
    }
    decide(table, 8, inputs, inputs[0].like(0))
}

/// A field that reaches past the top is filled as a right shift fills it, and one of no bits is zero.
fn bit_field<V: Value>(value: V, offset: V, width: V, signed: bool) -> V {
    let size = V::constant(8, value.width().into());
    let spare = size - Value::min(width.zext(8), false, size);
    shift_right(shift_right(value, offset, signed).shift_left(spare), spare, signed)
}

fn permuted_byte<V: Value>(bytes: V, selector: V) -> V {
    let plain = bytes.shift_right(selector.zext(3).zext(6) << 3).zext(8);
    let sign = bytes.shift_right(V::constant(4, 15).concat(selector.zext(2))).bit(0).sext(8);
    let constant = selector.equals(selector.like(12)).select(selector.like(0), selector.like(0xff));
    selector.less_than(selector.like(8)).select(plain, selector.less_than(selector.like(12)).select(sign, constant))
}

/// With `masked`, the elements at which `b` is zero do not count.
fn sum_of_differences<V: Value>(a: V, b: V, bits: u32, masked: bool) -> V {
    (0..32 / bits).fold(V::constant(EXACT_BITS, 0), |sum, index| {
        let [a, b] = [a, b].map(|word| word.extract(index * bits, bits).zext(EXACT_BITS));
        sum + if masked { b.is_zero().select(b, (a - b).abs()) } else { (a - b).abs() }
    })
}

/// One step of the shift register of `v_prng_b32`.
pub(in crate::amdgpu) fn next_random<V: Value>(state: V) -> V {
    state << 1 ^ state.sign().select(state.like(197), state.like(0))
}
