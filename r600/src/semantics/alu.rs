//! What the ALU computes, over any domain of values.

#![allow(non_upper_case_globals)]

use std::cmp::Ordering::{Greater, Less};

use gmir::{FloatFormat, FloatPredicate, Function, Inst, IntPredicate, Opcode, Operand};
use gmir_semantics::check::Precision;
use gmir_semantics::{Lane, Value};

use super::FLOAT_MODE;
use crate::isa::op::{self, *};
use crate::isa::reg;

#[derive(Clone, Copy)]
pub enum Origin {
    /// The operand at this position.
    Register(usize),
    Immediate(u32),
    /// The word at this offset among the parameters.
    Parameter(u32),
}

#[derive(Clone, Copy)]
pub struct Source {
    pub origin: Origin,
    neg: bool,
    abs: bool,
}

pub struct Operation {
    opcode: Opcode,
    pub sources: Vec<Source>,
}

impl Operation {
    /// `None` also for what is not modelled: predication, relative addresses, clamping and scaling.
    pub fn decode(func: &Function, inst: Inst) -> Option<Operation> {
        let (opcode, operands) = (func.opcode(inst), func.operands(inst));
        let format = match op::format(opcode)? {
            Format::Alu(format) => format,
            Format::Generic => {
                let plain = |position| Source { origin: Origin::Register(position), neg: false, abs: false };
                return Some(Operation { opcode, sources: (1..=func.used_regs(inst).count()).map(plain).collect() });
            }
            _ => return None,
        };
        let field = |position: usize| operands[position].imm();
        let has_plain_head = (1..).zip(format.head()).all(|(position, &usual)| field(position) == Some(usual));
        let is_unpredicated = operands[format.literal() - 1].phys() == Some(reg::UNPREDICATED);
        let source = |index| {
            let (at, end) = (format.source(index), format.source(index + 1));
            let origin = match operands[at] {
                Operand::Phys(reg::LITERAL, _) => Origin::Immediate(field(format.literal())? as u32),
                Operand::Phys(reg::CONSTANT, _) => {
                    let word = u16::try_from(field(end - 1)?.checked_sub(Alu::FIRST_CONSTANT)?).ok()?;
                    Origin::Parameter(4 * u32::from(word))
                }
                Operand::Phys(register, _) if !reg::is_temporary(register) => {
                    Origin::Immediate(reg::INLINE.into_iter().find(|&(own, _)| own == register)?.1)
                }
                _ => Origin::Register(at),
            };
            let (neg, abs) = (field(at + 1)? != 0, format.has_abs() && field(at + 3)? != 0);
            (field(at + 2)? == 0 && (format.reads_floats || !neg && !abs)).then_some(Source { origin, neg, abs })
        };
        let sources = (0..format.sources).map(source).collect::<Option<_>>()?;
        (has_plain_head && is_unpredicated).then_some(Operation { opcode, sources })
    }

    pub fn precision(&self) -> Option<Precision> {
        match self.opcode {
            G_R600_RCP | RECIP_IEEE_eg | RECIP_IEEE_cm => Some(Precision::Approximate),
            G_R600_RSQ | RECIPSQRT_IEEE_eg | RECIPSQRT_IEEE_cm => Some(Precision::Approximate),
            _ => None,
        }
    }

    /// `parameters` has the value of each source that is one.
    pub fn apply<L: Lane>(&self, lane: &mut L, parameters: [L::Value; 3]) {
        let mut values = parameters;
        for (value, source) in values.iter_mut().zip(&self.sources) {
            let bits = match source.origin {
                Origin::Register(position) => lane.read(position, 32),
                Origin::Immediate(bits) => Value::constant(32, bits.into()),
                Origin::Parameter(_) => *value,
            };
            let magnitude = if source.abs { bits & !bits.sign_mask() } else { bits };
            *value = if source.neg { magnitude ^ bits.sign_mask() } else { magnitude };
        }
        lane.write(0, integer(self.opcode, values).unwrap_or_else(|| float(self.opcode, values)));
    }
}

fn integer<V: Value>(opcode: Opcode, [a, b, c]: [V; 3]) -> Option<V> {
    let amount = |value: V| value.extract(0, 5).zext(32);
    let set = |predicate| a.compare(predicate, b).sext(32);
    let choose = |predicate| a.compare(predicate, a.like(0)).select(b, c);
    let product = |signed, bits| a.zext(bits).extend(signed, 64) * b.zext(bits).extend(signed, 64);
    let ones = |count: V| a.like(1).shift_left(amount(count)) - a.like(1);
    Some(match opcode {
        MOV => a,
        NOT_INT => !a,
        AND_INT => a & b,
        OR_INT => a | b,
        XOR_INT => a ^ b,
        ADD_INT => a + b,
        SUB_INT => a - b,
        ADDC_UINT => (a + b).less_than(a).zext(32),
        SUBB_UINT => a.less_than(b).zext(32),
        MIN_INT | MIN_UINT => a.min(opcode == MIN_INT, b),
        MAX_INT | MAX_UINT => a.max(opcode == MAX_INT, b),

        MULLO_INT_eg | MULLO_INT_cm => a * b,
        MULHI_UINT_eg | MULHI_UINT_cm => product(false, 32).extract(32, 32),
        MULHI_INT_eg | MULHI_INT_cm => product(true, 32).extract(32, 32),
        G_R600_MUL_U24 | MUL_UINT24_eg => product(false, 24).zext(32),
        G_R600_MUL_I24 | MUL_INT24_cm => product(true, 24).zext(32),
        G_R600_MULHI_U24 | MULHI_UINT24_eg | MULHI_UINT_cm24 => product(false, 24).extract(32, 32),
        G_R600_MULHI_I24 | MULHI_INT_cm24 => product(true, 24).extract(32, 32),
        MULADD_UINT24_eg | MULADD_INT24_cm => product(opcode == MULADD_INT24_cm, 24).zext(32) + c,

        LSHL_eg => a.shift_left(amount(b)),
        LSHR_eg => a.shift_right(amount(b)),
        ASHR_eg => a.shift_right_signed(amount(b)),
        BIT_ALIGN_INT_eg => b.concat(a).shift_right(amount(c)).zext(32),
        BFM_INT_eg => ones(a).shift_left(amount(b)),
        BFI_INT_eg => a & b | !a & c,
        BFE_UINT_eg => a.shift_right(amount(b)) & ones(c),
        BFE_INT_eg => {
            let above = a.like(32) - amount(c);
            a.shift_right_signed(amount(b)).shift_left(above).shift_right_signed(above)
        }
        BCNT_INT => a.count_ones(),
        FFBH_UINT => a.is_zero().select(!a, a.leading_zeros()),
        FFBL_INT => a.is_zero().select(!a, a.trailing_zeros()),

        SETE_INT => set(IntPredicate::Eq),
        SETNE_INT => set(IntPredicate::Ne),
        SETGT_INT => set(IntPredicate::Sgt),
        SETGE_INT => set(IntPredicate::Sge),
        SETGT_UINT => set(IntPredicate::Ugt),
        SETGE_UINT => set(IntPredicate::Uge),
        CNDE_INT => choose(IntPredicate::Eq),
        CNDGT_INT => choose(IntPredicate::Sgt),
        CNDGE_INT => choose(IntPredicate::Sge),
        _ => return None,
    })
}

fn float<V: Value>(opcode: Opcode, [a, b, c]: [V; 3]) -> V {
    let single = FLOAT_MODE.of(FloatFormat::Single);
    let unary = |compute: fn(f64) -> f64| V::numeric(32, [a], |a| single.map(a, |[a]| compute(a)));
    let holds =
        |predicate: FloatPredicate, b| V::numeric(1, [a, b], |[a, b]| predicate.holds_for(single.compare(a, b)).into());
    // The older compares answer with the float 1.
    let set = |predicate, is_dx10| holds(predicate, b).sext(32) & a.like(if is_dx10 { u64::MAX } else { 0x3f80_0000 });
    match opcode {
        ADD => V::numeric(32, [a, b], |[a, b]| single.add(a, b)),
        MUL_IEEE => V::numeric(32, [a, b], |[a, b]| single.mul(a, b)),
        MULADD_IEEE_eg => V::numeric(32, [a, b, c], |[a, b, c]| single.add(single.mul(a, b), c)),
        FMA_eg => V::numeric(32, [a, b, c], |[a, b, c]| single.fma(a, b, c)),
        MIN_DX10 => V::numeric(32, [a, b], |[a, b]| single.extreme_number(Less, false, a, b)),
        MAX_DX10 => V::numeric(32, [a, b], |[a, b]| single.extreme_number(Greater, false, a, b)),
        FLOOR => unary(f64::floor),
        CEIL => unary(f64::ceil),
        TRUNC => unary(f64::trunc),
        RNDNE => unary(f64::round_ties_even),
        G_R600_RCP | RECIP_IEEE_eg | RECIP_IEEE_cm => unary(f64::recip),
        G_R600_RSQ | RECIPSQRT_IEEE_eg | RECIPSQRT_IEEE_cm => unary(|a| a.sqrt().recip()),

        INT_TO_FLT_eg => V::numeric(32, [a], |[a]| single.round_integer((a as i32).into())),
        UINT_TO_FLT_eg => V::numeric(32, [a], |[a]| single.round_integer(a.into())),
        FLT_TO_INT_eg | FLT_TO_UINT_eg => V::numeric(32, [a], |[a]| single.to_integer(a, opcode == FLT_TO_INT_eg, 32)),

        SETE_DX10 | SETE => set(FloatPredicate::Oeq, opcode != SETE),
        SETNE_DX10 | SNE => set(FloatPredicate::Une, opcode != SNE),
        SETGT_DX10 | SGT => set(FloatPredicate::Ogt, opcode != SGT),
        SETGE_DX10 | SGE => set(FloatPredicate::Oge, opcode != SGE),
        CNDE_eg => holds(FloatPredicate::Oeq, a.like(0)).select(b, c),
        _ => unreachable!("a test finds a meaning for every opcode of the ALU"),
    }
}

#[cfg(test)]
mod tests {
    use gmir_semantics::Word;

    use super::*;

    fn compute(opcode: Opcode, inputs: [u32; 3]) -> Option<u64> {
        let values = inputs.map(|bits| Word::constant(32, bits.into()));
        integer(opcode, values).unwrap_or_else(|| float(opcode, values)).known()
    }

    #[test]
    fn every_opcode_of_the_alu_has_a_meaning() {
        for opcode in (Opcode::FIRST_TARGET..=RETURN.0).map(Opcode) {
            if matches!(op::format(opcode), Some(Format::Alu(_) | Format::Generic)) {
                assert!(compute(opcode, [1, 2, 3]).is_some(), "{opcode:?}");
            }
        }
    }

    #[test]
    fn short_multiplies_ignore_the_top_byte() {
        assert_eq!(compute(MULHI_UINT24_eg, [0xabff_ffff, 0xcdff_ffff, 0]), Some(0xffff));
        assert_eq!(compute(MULHI_INT_cm24, [0x0080_0000, 0xff7f_ffff, 0]), Some(0xffff_c000));
    }

    #[test]
    fn a_field_of_32_bits_is_empty() {
        assert_eq!(compute(BFE_INT_eg, [u32::MAX, 0, 32]), Some(0));
        assert_eq!(compute(BFE_INT_eg, [0x80, 4, 4]), Some(0xffff_fff8));
    }
}
