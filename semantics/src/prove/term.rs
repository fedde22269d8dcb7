//! The domain of solver terms.
//!
//! The two sides of a proof treat undefined bits differently. In the specification they excuse the result, so each
//! term has a mask of them, computed as [`Word`](crate::Word) computes it. In the implementation they could be
//! anything, so they are variables for the solver to choose.

use std::cell::{Cell, RefCell};
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use super::graph::{Graph, Id, Operator};
use crate::Value;

thread_local! {
    // A value is `Copy` and has operators, so it cannot carry its graph along.
    static GRAPH: RefCell<Graph> = RefCell::default();
    static UNDEFINED_IS_FREE: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn with_graph<T>(action: impl FnOnce(&mut Graph) -> T) -> T {
    GRAPH.with_borrow_mut(action)
}

/// Forgets all terms of this thread, and starts on a specification.
pub(super) fn begin_specification() {
    GRAPH.take();
    UNDEFINED_IS_FREE.set(false);
}

pub(super) fn begin_implementation() {
    UNDEFINED_IS_FREE.set(true);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    /// Where undefined, one of the values that it could have.
    pub bits: Id,
    pub undefined: Id,
}

impl Term {
    pub fn defined(bits: Id) -> Term {
        Term { bits, undefined: with_graph(|graph| graph.constant(graph.width(bits), 0)) }
    }

    pub fn variable(width: u32) -> Term {
        Term::defined(with_graph(|graph| graph.variable(width)))
    }

    pub fn known(self) -> Option<u128> {
        with_graph(|graph| graph.value(self.bits)).filter(|_| self.is_defined())
    }

    /// Its bits, whether they are defined or not.
    pub fn choice(self) -> Term {
        Term::defined(self.bits)
    }

    pub fn undefined_mask(self) -> Term {
        Term::defined(self.undefined)
    }

    fn is_defined(self) -> bool {
        with_graph(|graph| graph.value(self.undefined) == Some(0))
    }

    fn least(self) -> Term {
        self.choice() & !self.undefined_mask()
    }

    fn greatest(self) -> Term {
        self.choice() | self.undefined_mask()
    }

    /// All ones if any bit is undefined.
    fn spoils(self, width: u32) -> Term {
        (!self.undefined_mask().is_zero()).sext(width)
    }

    /// `undefined` is asked only if an operand has undefined bits.
    fn combine(self, operator: Operator, other: Term, undefined: impl FnOnce() -> Term) -> Term {
        let result = Term::defined(with_graph(|graph| graph.binary(operator, self.bits, other.bits)));
        if self.is_defined() && other.is_defined() { result } else { Term { undefined: undefined().bits, ..result } }
    }

    fn map(self, mut move_bits: impl FnMut(&mut Graph, Id) -> Id) -> Term {
        with_graph(|graph| Term { bits: move_bits(graph, self.bits), undefined: move_bits(graph, self.undefined) })
    }

    fn shift(self, operator: Operator, amount: Term) -> Term {
        let width = self.width();
        let amount = match amount.width() > width {
            true => Value::min(amount, false, amount.like(width.into())).zext(width),
            false => amount.zext(width),
        };
        self.combine(operator, amount, || self.undefined_mask().shift(operator, amount.choice()) | amount.spoils(width))
    }
}

impl Value for Term {
    fn constant(width: u32, bits: u64) -> Term {
        Term::defined(with_graph(|graph| graph.constant(width, bits.into())))
    }

    fn undefined(width: u32) -> Term {
        let zero = Term::constant(width, 0);
        if UNDEFINED_IS_FREE.get() { Term::variable(width) } else { Term { undefined: (!zero).bits, ..zero } }
    }

    fn width(self) -> u32 {
        with_graph(|graph| graph.width(self.bits))
    }

    fn extract(self, offset: u32, width: u32) -> Term {
        self.map(|graph, id| graph.extract(id, offset, width))
    }

    fn concat(self, high: Term) -> Term {
        with_graph(|graph| Term {
            bits: graph.concat(self.bits, high.bits),
            undefined: graph.concat(self.undefined, high.undefined),
        })
    }

    fn shift_left(self, amount: Term) -> Term {
        self.shift(Operator::ShiftLeft, amount)
    }

    fn shift_right(self, amount: Term) -> Term {
        self.shift(Operator::ShiftRight, amount)
    }

    fn shift_right_signed(self, amount: Term) -> Term {
        self.shift(Operator::ShiftRightSigned, amount)
    }

    fn div_rem(self, divisor: Term) -> (Term, Term) {
        let quotient = self.combine(Operator::Div, divisor, || self.concat(divisor).spoils(self.width()));
        let remainder = Term { bits: (self - quotient * divisor).bits, ..quotient };
        (quotient.undefined_if(divisor.is_zero()), remainder.undefined_if(divisor.is_zero()))
    }

    fn equals(self, other: Term) -> Term {
        self.combine(Operator::Equal, other, || (self ^ other).least().is_zero() & (self ^ other).spoils(1))
    }

    fn less_than(self, other: Term) -> Term {
        self.combine(Operator::Less, other, || {
            self.greatest().less_than(other.least()) ^ self.least().less_than(other.greatest())
        })
    }

    fn select(self, if_set: Term, if_clear: Term) -> Term {
        let is_void = |term: Term| with_graph(|graph| graph.is_all_ones(term.undefined));
        let chosen = |a: Id, b: Id| with_graph(|graph| graph.select(self.bits, a, b));
        // An undefined side may as well equal the other, which keeps the term like that of the implementation.
        let bits = if is_void(if_set) { if_clear.bits } else { chosen(if_set.bits, if_clear.bits) };
        let mut undefined = Term::defined(chosen(if_set.undefined, if_clear.undefined));
        if !self.is_defined() {
            undefined = self.undefined_mask().select((if_set ^ if_clear).greatest(), undefined);
        }
        Term { bits, undefined: undefined.bits }
    }

    fn numeric<const N: usize>(width: u32, inputs: [Term; N], compute: impl FnOnce([u64; N]) -> u64) -> Term {
        match inputs.iter().all(|input| input.known().is_some()) {
            true => Term::constant(width, compute(inputs.map(|input| input.known().unwrap_or(0) as u64))),
            false => Term::defined(with_graph(|graph| graph.opaque(width))),
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident |$a:ident, $b:ident| $undefined:expr;)*) => {$(
        impl $name for Term {
            type Output = Term;

            fn $method(self, other: Term) -> Term {
                let ($a, $b) = (self, other);
                self.combine(Operator::$operator, other, || $undefined)
            }
        }
    )*};
}

operators! {
    BitAnd bitand And |a, b| (a.greatest() & b.greatest()) ^ (a.least() & b.least());
    BitOr bitor Or |a, b| (a.greatest() | b.greatest()) ^ (a.least() | b.least());
    BitXor bitxor Xor |a, b| a.undefined_mask() | b.undefined_mask();
    Add add Add |a, b| ((a.least() + b.least()) ^ (a.greatest() + b.greatest())) | (a ^ b).undefined_mask();
    Sub sub Sub |a, b| ((a.least() - b.greatest()) ^ (a.greatest() - b.least())) | (a ^ b).undefined_mask();
    // Every bit from the lowest undefined one on.
    Mul mul Mul |a, b| (a ^ b).undefined_mask() | -(a ^ b).undefined_mask();
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        Term { bits: with_graph(|graph| graph.not(self.bits)), ..self }
    }
}

impl Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        self.like(0) - self
    }
}

impl Shl<u32> for Term {
    type Output = Term;

    fn shl(self, amount: u32) -> Term {
        self.shift_left(Term::constant(32, amount.into()))
    }
}

impl Shr<u32> for Term {
    type Output = Term;

    fn shr(self, amount: u32) -> Term {
        self.shift_right(Term::constant(32, amount.into()))
    }
}
