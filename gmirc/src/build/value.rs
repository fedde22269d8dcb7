//! Values, and arithmetic on them.

use std::marker::PhantomData;
use std::ops;

use super::scalar::{Kind, ty};
use super::{Body, Float, Integer, Logical, Numeric, Scalar};
use crate::frontend::{Binary, Cast, Compare, Unary, Value};

/// A value that each work-item computes for itself.
///
/// The operators are Rust's, but nothing panics: integers wrap, a shift amount counts modulo the width, and the
/// quotient is undefined where Rust's would panic. Floats follow IEEE 754, and are never fused or reordered.
pub struct Val<'b, T> {
    pub(super) body: Body<'b>,
    pub(super) value: Value,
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
    pub(super) fn new(body: Body<'b>, value: Value) -> Self {
        Val { body, value, ty: PhantomData }
    }

    fn unary(self, operation: Unary) -> Self {
        self.body.emit(|b| b.unary(operation, self.value))
    }

    fn binary(self, operation: Binary, other: impl IntoVal<'b, T>) -> Self {
        let other = other.into_val(self.body);
        self.body.emit(|b| b.binary(operation, self.value, other.value))
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident $unsigned:ident $signed:ident $float:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl IntoVal<'b, T>) -> Val<'b, bool> {
            let other = other.into_val(self.body);
            let relation = by_kind::<T, _>(Compare::$unsigned, Compare::$signed, Compare::$float);
            self.body.emit(|b| b.compare(relation, self.value, other.value))
        }
    )*};
}

impl<'b, T: Scalar> Val<'b, T> {
    comparisons! {
        /// `self == other`.
        eq Eq Eq FEq;
        /// `self != other`.
        ne Ne Ne FNe;
        /// `self < other`.
        lt Ult Slt FLt;
        /// `self <= other`.
        le Ule Sle FLe;
        /// `self > other`.
        gt Ugt Sgt FGt;
        /// `self >= other`.
        ge Uge Sge FGe;
    }

    /// Converts as `as` does, but that a float outside the range of an integer type gives an undefined value.
    pub fn cast<U: Numeric>(self) -> Val<'b, U> {
        let cast = match (T::KIND, U::KIND) {
            (Kind::Float, Kind::Float) if U::BITS < T::BITS => Cast::FpTrunc,
            (Kind::Float, Kind::Float) => Cast::FpExt,
            (Kind::Float, Kind::Signed) => Cast::FpToSi,
            (Kind::Float, _) => Cast::FpToUi,
            (Kind::Signed, Kind::Float) => Cast::SiToFp,
            (_, Kind::Float) => Cast::UiToFp,
            _ if U::BITS < T::BITS => Cast::Trunc,
            (Kind::Signed, _) => Cast::SExt,
            _ => Cast::ZExt,
        };
        self.body.emit(|b| b.cast(cast, self.value, ty::<U>()))
    }

    /// The same bits as another type. It does not compile unless the two have one width.
    pub fn bitcast<U: Scalar>(self) -> Val<'b, U> {
        const { assert!(T::BITS == U::BITS, "the types differ in width") };
        self.body.emit(|b| b.cast(Cast::Bitcast, self.value, ty::<U>()))
    }
}

impl<'b> Val<'b, bool> {
    /// One of two values, without a branch.
    pub fn select<T: Scalar>(self, if_true: impl IntoVal<'b, T>, if_false: impl IntoVal<'b, T>) -> Val<'b, T> {
        let (if_true, if_false) = (if_true.into_val(self.body), if_false.into_val(self.body));
        self.body.emit(|b| b.select(self.value, if_true.value, if_false.value))
    }
}

impl<'b, T: Numeric> Val<'b, T> {
    /// The smaller value; of a NaN and a number, the number.
    pub fn min(self, other: impl IntoVal<'b, T>) -> Self {
        self.binary(by_kind::<T, _>(Binary::UMin, Binary::SMin, Binary::FMin), other)
    }

    /// The larger value; of a NaN and a number, the number.
    pub fn max(self, other: impl IntoVal<'b, T>) -> Self {
        self.binary(by_kind::<T, _>(Binary::UMax, Binary::SMax, Binary::FMax), other)
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        by_kind::<T, _>(None, Some(Unary::Abs), Some(Unary::FAbs)).map_or(self, |it| self.unary(it))
    }
}

impl<'b, T: Integer> Val<'b, T> {
    /// The number of bits that are set.
    pub fn count_ones(self) -> Self {
        self.unary(Unary::CountOnes)
    }

    /// The number of zeros above the highest bit that is set.
    pub fn leading_zeros(self) -> Self {
        self.unary(Unary::LeadingZeros)
    }

    /// The number of zeros below the lowest bit that is set.
    pub fn trailing_zeros(self) -> Self {
        self.unary(Unary::TrailingZeros)
    }

    /// Shifts left, and brings the bits that fall out back in at the bottom.
    pub fn rotate_left(self, amount: impl IntoVal<'b, T>) -> Self {
        let inputs = [self.value, self.value, amount.into_val(self.body).value];
        self.body.emit(|b| b.intrinsic("llvm.fshl", &[ty::<T>()], &inputs).pop().unwrap_or_default())
    }

    fn shift(self, operation: Binary, amount: impl IntoVal<'b, T>) -> Self {
        let amount = amount.into_val(self.body) & T::from_word(u64::from(T::BITS) - 1);
        self.binary(operation, amount)
    }
}

impl<'b, T: Float> Val<'b, T> {
    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl IntoVal<'b, T>, addend: impl IntoVal<'b, T>) -> Self {
        let (factor, addend) = (factor.into_val(self.body), addend.into_val(self.body));
        self.body.emit(|b| b.fma(self.value, factor.value, addend.value))
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    /// The largest whole number that is not larger.
    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    /// The smallest whole number that is not smaller.
    pub fn ceil(self) -> Self {
        self.unary(Unary::Ceil)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $bound:ident $how:ident $unsigned:ident $signed:ident $float:ident;)*) => {$(
        impl<'b, T: $bound, Other: IntoVal<'b, T>> ops::$operator<Other> for Val<'b, T> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.$how(by_kind::<T, _>(Binary::$unsigned, Binary::$signed, Binary::$float), other)
            }
        }
    )*};
}

operators! {
    Add add Numeric binary Add Add FAdd;
    Sub sub Numeric binary Sub Sub FSub;
    Mul mul Numeric binary Mul Mul FMul;
    Div div Numeric binary UDiv SDiv FDiv;
    Rem rem Numeric binary URem SRem FRem;
    BitAnd bitand Logical binary And And And;
    BitOr bitor Logical binary Or Or Or;
    BitXor bitxor Logical binary Xor Xor Xor;
    Shl shl Integer shift Shl Shl Shl;
    Shr shr Integer shift LShr AShr AShr;
}

impl<T: Numeric> ops::Neg for Val<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(by_kind::<T, _>(Unary::Neg, Unary::Neg, Unary::FNeg))
    }
}

impl<T: Logical> ops::Not for Val<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
