//! An address or an index as a sum of multiples of values, so that two can be compared however they are computed.

use gmir::analysis::{BitsCache, KnownBits};
use gmir::bits::{mask, sign_extend};
use gmir::op::*;
use gmir::{Function, Inst, InstFlags, Opcode, Reg, Target};
use smallvec::SmallVec;

/// How many instructions are taken apart for one sum.
const MOST_STEPS: usize = 32;
/// How many constants and extensions are taken off one factor of a product.
const MOST_LAYERS: usize = 4;

/// How a value gets to the width of the sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Widening {
    /// It has that width, so its arithmetic may wrap around.
    None,
    Signed,
    Unsigned,
    /// It is not negative.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor {
    pub reg: Reg,
    pub widening: Widening,
}

/// A value, or the product of two, times a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub first: Factor,
    pub second: Option<Factor>,
    pub scale: i64,
}

impl Term {
    pub fn factors(&self) -> (Factor, Option<Factor>) {
        (self.first, self.second)
    }
}

/// It equals the value that it describes wherever that value is not poison.
#[derive(Default)]
pub struct Sum {
    /// The pointer that the rest is added to.
    pub root: Option<Reg>,
    /// In order, with like terms added up.
    pub terms: SmallVec<[Term; 8]>,
    pub constant: i64,
    /// No addition leaves the object of the root.
    pub is_in_object: bool,
}

/// Takes arithmetic apart.
pub struct Algebra<'a> {
    pub func: &'a Function,
    pub target: &'a dyn Target,
    pub bits: &'a mut BitsCache,
}

impl Algebra<'_> {
    /// `value` has at most 64 bits.
    pub fn sum(&mut self, value: Reg) -> Sum {
        let (func, width) = (self.func, self.func.ty(value).bits());
        let mut sum = Sum { is_in_object: true, ..Sum::default() };
        let (mut pending, mut steps, mut rest) = (SmallVec::<[(Factor, i64); 8]>::new(), 0, value);
        while let Some(def) = func.def_with(rest, G_PTR_ADD).filter(|_| steps < MOST_STEPS / 2)
            && let [base, index] = func.input_regs(def)
            && func.ty(index).bits() == width
        {
            pending.push((Factor::whole(index), 1));
            sum.is_in_object &= func.flags(def).contains(InstFlags::INBOUNDS);
            (rest, steps) = (base, steps + 1);
        }
        match func.ty(rest).is_pointer() {
            true => sum.root = Some(rest),
            false => pending.push((Factor::whole(rest), 1)),
        }
        while let Some((factor, scale)) = pending.pop() {
            steps += 1;
            if let Some(constant) = self.constant(factor) {
                sum.constant = sum.constant.wrapping_add(scale.wrapping_mul(constant));
            } else if steps > MOST_STEPS || self.expand(factor, scale, &mut pending, &mut sum).is_none() {
                sum.terms.push(Term { first: self.named(factor), second: None, scale });
            }
        }
        sum.normalize(width);
        sum
    }

    fn expand(
        &mut self,
        factor: Factor,
        scale: i64,
        pending: &mut SmallVec<[(Factor, i64); 8]>,
        sum: &mut Sum,
    ) -> Option<()> {
        if let Some(narrow) = self.extended(factor) {
            pending.push((narrow, scale));
            return Some(());
        }
        let (opcode, [left, right]) = self.distributed(factor)?;
        match opcode {
            G_ADD => pending.extend([(left, scale), (right, scale)]),
            G_SUB => pending.extend([(left, scale), (right, scale.wrapping_neg())]),
            G_SHL => pending.push((left, scale << self.func.unsigned_constant(right.reg)?)),
            _ => match self.constant(right) {
                Some(constant) => pending.push((left, scale.wrapping_mul(constant))),
                None => {
                    let [(a, to_a), (b, to_b)] = [left, right].map(|factor| self.without_constants(factor));
                    sum.terms.push(Term { first: a.min(b), second: Some(a.max(b)), scale });
                    sum.terms.push(Term { first: a, second: None, scale: scale.wrapping_mul(to_b) });
                    sum.terms.push(Term { first: b, second: None, scale: scale.wrapping_mul(to_a) });
                    sum.constant = sum.constant.wrapping_add(scale.wrapping_mul(to_a).wrapping_mul(to_b));
                }
            },
        }
        Some(())
    }

    fn without_constants(&mut self, mut factor: Factor) -> (Factor, i64) {
        let mut total = 0i64;
        for _ in 0..MOST_LAYERS {
            let inner = self.extended(factor).map(|narrow| (narrow, 0));
            let Some((inner, constant)) = inner.or_else(|| self.displaced(factor)) else { break };
            (factor, total) = (inner, total.wrapping_add(constant));
        }
        (self.named(factor), total)
    }

    /// The value as another plus a constant.
    pub fn displaced(&mut self, factor: Factor) -> Option<(Factor, i64)> {
        let def = self.func.def(factor.reg).filter(|&def| matches!(self.func.opcode(def), G_ADD | G_SUB | G_OR))?;
        self.func.constant(self.func.input(def, 1))?;
        let (opcode, [left, right]) = self.distributed(factor)?;
        let constant = self.constant(right)?;
        Some((left, if opcode == G_SUB { constant.wrapping_neg() } else { constant }))
    }

    /// The narrower value of which this one is an extension.
    pub fn extended(&self, Factor { reg, widening }: Factor) -> Option<Factor> {
        let def = self.func.def(reg)?;
        let widening = match (self.func.opcode(def), widening) {
            (G_SEXT, Widening::None | Widening::Signed) => Widening::Signed,
            (G_SEXT, Widening::Either) => Widening::Either,
            (G_ZEXT, _) if self.func.flags(def).contains(InstFlags::NNEG) => Widening::Either,
            (G_ZEXT, _) => Widening::Unsigned,
            _ => return None,
        };
        Some(Factor { reg: self.func.input(def, 0), widening })
    }

    /// The addition, subtraction, multiplication or constant shift that gives the widened value from widened inputs.
    pub fn distributed(&mut self, Factor { reg, widening }: Factor) -> Option<(Opcode, [Factor; 2])> {
        let (func, def) = (self.func, self.func.def(reg)?);
        let opcode = Some(func.opcode(def)).filter(|opcode| matches!(*opcode, G_ADD | G_SUB | G_OR | G_SHL | G_MUL))?;
        let ([left, right], flags) = (func.input_regs(def), func.flags(def));
        let widening = match (opcode, widening) {
            (G_OR, _) if flags.contains(InstFlags::DISJOINT) || self.has_no_carry(left, right) => widening,
            (G_OR, _) => return None,
            (G_SHL, _) if func.unsigned_constant(right)? >= func.ty(reg).bits().into() => return None,
            (_, Widening::None) => widening,
            // Neither term is greater than the sum.
            (G_ADD | G_SHL, Widening::Either) if flags.contains(InstFlags::NUW) => widening,
            (_, Widening::Signed | Widening::Either) if flags.contains(InstFlags::NSW) => Widening::Signed,
            (_, Widening::Unsigned | Widening::Either) if flags.contains(InstFlags::NUW) => Widening::Unsigned,
            // Had it passed the greatest number, the sum would be negative.
            (G_ADD, Widening::Either) if func.constant(right).is_some_and(|constant| constant >= 0) => Widening::Signed,
            (G_ADD, _) if self.has_no_carry(left, right) => widening,
            (_, Widening::Unsigned) if self.stays_in_range(def, false) => widening,
            (_, Widening::Signed | Widening::Either) if self.stays_in_range(def, true) => Widening::Signed,
            _ => return None,
        };
        Some((if opcode == G_OR { G_ADD } else { opcode }, [left, right].map(|reg| Factor { reg, widening })))
    }

    fn has_no_carry(&mut self, value: Reg, constant: Reg) -> bool {
        self.func.constant(constant).is_some() && self.known(value).is_disjoint_from(self.known(constant))
    }

    /// Whether known bits show that the operation does not wrap around.
    fn stays_in_range(&mut self, def: Inst, is_signed: bool) -> bool {
        let [left, right] = self.func.input_regs(def).map(|reg| self.known(reg));
        let range = |known: KnownBits| match is_signed {
            true => [known.signed_range().0.into(), known.signed_range().1.into()],
            false => [known.ones.into(), i128::from(known.max())],
        };
        let ([a, b], [c, d]) = (range(left), range(right));
        let ends = match self.func.opcode(def) {
            G_ADD => [a + c, a + c, b + d, b + d],
            G_SUB => [a - d, a - d, b - c, b - c],
            G_SHL => [a, a, b, b].map(|end| end << right.max()),
            _ => [a * c, a * d, b * c, b * d],
        };
        let [least, greatest] = range(KnownBits::unknown(left.width()));
        ends.iter().all(|end| (least..=greatest).contains(end))
    }

    pub fn constant(&self, Factor { reg, widening }: Factor) -> Option<i64> {
        let constant = self.func.constant(reg)?;
        Some(if widening == Widening::Unsigned { constant & mask(self.func.ty(reg).bits()) as i64 } else { constant })
    }

    /// One spelling for the extensions that agree.
    fn named(&mut self, factor: Factor) -> Factor {
        let is_signed = match factor.widening {
            Widening::Either => true,
            Widening::Unsigned => self.known(factor.reg).is_non_negative(),
            _ => false,
        };
        if is_signed { Factor { widening: Widening::Signed, ..factor } } else { factor }
    }

    fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.func, self.target, reg)
    }
}

impl Factor {
    pub fn whole(reg: Reg) -> Factor {
        Factor { reg, widening: Widening::None }
    }
}

impl Sum {
    fn normalize(&mut self, width: u32) {
        self.terms.sort_unstable_by_key(Term::factors);
        self.terms.dedup_by(|later, earlier| {
            let is_like = later.factors() == earlier.factors();
            earlier.scale = earlier.scale.wrapping_add(if is_like { later.scale } else { 0 });
            is_like
        });
        self.terms.retain(|term| {
            term.scale = sign_extend(term.scale as u64, width);
            term.scale != 0
        });
        self.constant = sign_extend(self.constant as u64, width);
    }

    /// The one multiple of a value by which this sum exceeds `earlier`. It must have every value that `earlier` has, or
    /// a uniform sum might come to be computed from a divergent one.
    pub fn stride_from(&self, mut earlier: &[Term]) -> Option<(Factor, i64)> {
        let mut stride = None;
        for term in &self.terms {
            let like = earlier.first().filter(|first| first.factors() == term.factors());
            earlier = &earlier[usize::from(like.is_some())..];
            let scale = term.scale.wrapping_sub(like.map_or(0, |like| like.scale));
            if scale != 0 && (term.second.is_some() || stride.replace((term.first, scale)).is_some()) {
                return None;
            }
        }
        stride.filter(|_| earlier.is_empty())
    }
}
