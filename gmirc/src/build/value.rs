//! Values, and arithmetic on them.

use std::marker::PhantomData;
use std::ops;

use gmir::op::*;
use gmir::{FloatPredicate, IntPredicate, Opcode, Reg, operands};

use super::scalar::{Kind, ty};
use super::{Body, Float, Integer, Logical, Numeric, Scalar};

/// A value that each work-item computes for itself.
///
/// The operators are Rust's, but nothing panics: integers wrap, a shift amount counts modulo the width, and the
/// quotient is undefined where Rust's would panic. Floats follow IEEE 754, and are never fused or reordered.
pub struct Val<'b, T> {
    pub(super) body: Body<'b>,
    pub(super) reg: Reg,
    ty: PhantomData<T>,
}

impl<T> Clone for Val<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Val<'_, T> {}

/// A [`Val`], or a constant.
pub trait IntoVal<'b, T> {
    /// The value, in this function.
    fn into_val(self, body: Body<'b>) -> Val<'b, T>;
}

impl<'b, T: Scalar> IntoVal<'b, T> for T {
    fn into_val(self, body: Body<'b>) -> Val<'b, T> {
        body.constant(self)
    }
}

impl<'b, T> IntoVal<'b, T> for Val<'b, T> {
    fn into_val(self, _: Body<'b>) -> Val<'b, T> {
        self
    }
}

fn by_kind<T: Scalar, Choice>(unsigned: Choice, signed: Choice, float: Choice) -> Choice {
    match T::KIND {
        Kind::Bool | Kind::Unsigned => unsigned,
        Kind::Signed => signed,
        Kind::Float => float,
    }
}

impl<'b, T> Val<'b, T> {
    pub(super) fn new(body: Body<'b>, reg: Reg) -> Self {
        Val { body, reg, ty: PhantomData }
    }

    fn unary(self, opcode: Opcode) -> Self {
        self.body.emit(|b| b.unary(opcode, self.reg))
    }

    fn binary(self, opcode: Opcode, other: impl IntoVal<'b, T>) -> Self {
        let other = other.into_val(self.body);
        self.body.emit(|b| b.binary(opcode, self.reg, other.reg))
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident $unsigned:ident $signed:ident $float:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl IntoVal<'b, T>) -> Val<'b, bool> {
            let other = other.into_val(self.body);
            let (unsigned, signed) = (Some(IntPredicate::$unsigned), Some(IntPredicate::$signed));
            self.body.emit(|b| match by_kind::<T, _>(unsigned, signed, None) {
                Some(predicate) => b.icmp(predicate, self.reg, other.reg),
                None => b.fcmp(FloatPredicate::$float, self.reg, other.reg),
            })
        }
    )*};
}

impl<'b, T: Scalar> Val<'b, T> {
    comparisons! {
        /// `self == other`.
        eq Eq Eq Oeq;
        /// `self != other`.
        ne Ne Ne Une;
        /// `self < other`.
        lt Ult Slt Olt;
        /// `self <= other`.
        le Ule Sle Ole;
        /// `self > other`.
        gt Ugt Sgt Ogt;
        /// `self >= other`.
        ge Uge Sge Oge;
    }

    /// Converts as `as` does, but that a float outside the range of an integer type gives an undefined value.
    pub fn cast<U: Numeric>(self) -> Val<'b, U> {
        let to = ty::<U>();
        self.body.emit(|b| match (T::KIND, U::KIND) {
            (Kind::Float, Kind::Float) => b.cast(if U::BITS < T::BITS { G_FPTRUNC } else { G_FPEXT }, to, self.reg),
            (Kind::Float, Kind::Signed) => b.op(G_FPTOSI, to, &operands![self.reg]),
            (Kind::Float, _) => b.op(G_FPTOUI, to, &operands![self.reg]),
            (Kind::Signed, Kind::Float) => b.op(G_SITOFP, to, &operands![self.reg]),
            (_, Kind::Float) => b.op(G_UITOFP, to, &operands![self.reg]),
            (Kind::Signed, _) => b.resize(G_SEXT, to, self.reg),
            _ => b.resize(G_ZEXT, to, self.reg),
        })
    }

    /// The same bits as another type. It does not compile unless the two have one width.
    pub fn bitcast<U: Scalar>(self) -> Val<'b, U> {
        const { assert!(T::BITS == U::BITS, "the types differ in width") };
        Val::new(self.body, self.reg)
    }
}

impl<'b> Val<'b, bool> {
    /// One of two values, without a branch.
    pub fn select<T: Scalar>(self, if_true: impl IntoVal<'b, T>, if_false: impl IntoVal<'b, T>) -> Val<'b, T> {
        let (if_true, if_false) = (if_true.into_val(self.body), if_false.into_val(self.body));
        self.body.emit(|b| b.select(self.reg, if_true.reg, if_false.reg))
    }
}

impl<'b, T: Numeric> Val<'b, T> {
    /// The smaller value; of a NaN and a number, the number.
    pub fn min(self, other: impl IntoVal<'b, T>) -> Self {
        self.binary(by_kind::<T, _>(G_UMIN, G_SMIN, G_FMINNUM), other)
    }

    /// The larger value; of a NaN and a number, the number.
    pub fn max(self, other: impl IntoVal<'b, T>) -> Self {
        self.binary(by_kind::<T, _>(G_UMAX, G_SMAX, G_FMAXNUM), other)
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        by_kind::<T, _>(None, Some(G_ABS), Some(G_FABS)).map_or(self, |opcode| self.unary(opcode))
    }
}

impl<'b, T: Integer> Val<'b, T> {
    /// The number of bits that are set.
    pub fn count_ones(self) -> Self {
        self.unary(G_CTPOP)
    }

    /// The number of zeros above the highest bit that is set.
    pub fn leading_zeros(self) -> Self {
        self.unary(G_CTLZ)
    }

    /// The number of zeros below the lowest bit that is set.
    pub fn trailing_zeros(self) -> Self {
        self.unary(G_CTTZ)
    }

    /// Shifts left, and brings the bits that fall out back in at the bottom.
    pub fn rotate_left(self, amount: impl IntoVal<'b, T>) -> Self {
        self.shift(G_ROTL, amount)
    }

    fn shift(self, opcode: Opcode, amount: impl IntoVal<'b, T>) -> Self {
        let amount = amount.into_val(self.body) & T::from_word(u64::from(T::BITS) - 1);
        self.binary(opcode, amount)
    }
}

impl<'b, T: Float> Val<'b, T> {
    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl IntoVal<'b, T>, addend: impl IntoVal<'b, T>) -> Self {
        let (factor, addend) = (factor.into_val(self.body), addend.into_val(self.body));
        self.body.emit(|b| b.ternary(G_FMA, self.reg, factor.reg, addend.reg))
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(G_FSQRT)
    }

    /// The largest whole number that is not larger.
    pub fn floor(self) -> Self {
        self.unary(G_FFLOOR)
    }

    /// The smallest whole number that is not smaller.
    pub fn ceil(self) -> Self {
        self.unary(G_FCEIL)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $bound:ident $how:ident $unsigned:ident $signed:ident $float:ident;)*) => {$(
        impl<'b, T: $bound, Other: IntoVal<'b, T>> ops::$operator<Other> for Val<'b, T> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.$how(by_kind::<T, _>($unsigned, $signed, $float), other)
            }
        }
    )*};
}

operators! {
    Add add Numeric binary G_ADD G_ADD G_FADD;
    Sub sub Numeric binary G_SUB G_SUB G_FSUB;
    Mul mul Numeric binary G_MUL G_MUL G_FMUL;
    Div div Numeric binary G_UDIV G_SDIV G_FDIV;
    Rem rem Numeric binary G_UREM G_SREM G_FREM;
    BitAnd bitand Logical binary G_AND G_AND G_AND;
    BitOr bitor Logical binary G_OR G_OR G_OR;
    BitXor bitxor Logical binary G_XOR G_XOR G_XOR;
    Shl shl Integer shift G_SHL G_SHL G_SHL;
    Shr shr Integer shift G_LSHR G_ASHR G_ASHR;
}

impl<T: Numeric> ops::Neg for Val<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        if T::KIND == Kind::Float { self.unary(G_FNEG) } else { self.body.emit(|b| b.neg(self.reg)) }
    }
}

impl<T: Logical> ops::Not for Val<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self.body.emit(|b| b.not(self.reg))
    }
}
