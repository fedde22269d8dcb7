//! The types of values.

use crate::frontend::Type;

pub(crate) mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        Bool,
        Unsigned,
        Signed,
        Float,
    }

    pub trait Representation: Copy + 'static {
        const KIND: Kind;
        const BITS: u32;
        /// As LLVM IR spells the type.
        const IR_NAME: &'static str;
        const BYTES: u32 = Self::BITS.div_ceil(8);

        fn into_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }
}

pub(crate) use sealed::Kind;

/// A type that a value can have: `bool`, an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Scalar: sealed::Representation {}

/// An integer or a float.
pub trait Numeric: Scalar {}

/// An integer or `bool`.
pub trait Logical: Scalar {}

/// A signed or unsigned integer.
pub trait Integer: Numeric + Logical {}

/// `f32` or `f64`.
pub trait Float: Numeric {}

pub(super) const fn ty<T: Scalar>() -> Type {
    match (T::KIND, T::BITS) {
        (Kind::Float, 32) => Type::F32,
        (Kind::Float, _) => Type::F64,
        (_, bits) => Type::integer(bits),
    }
}

macro_rules! scalars {
    ($($type:ty: $kind:ident $bits:literal $name:literal [$($marker:ident)*] $into:expr, $from:expr;)*) => {$(
        impl sealed::Representation for $type {
            const KIND: Kind = Kind::$kind;
            const BITS: u32 = $bits;
            const IR_NAME: &'static str = $name;

            fn into_word(self) -> u64 {
                $into(self)
            }

            fn from_word(word: u64) -> Self {
                $from(word)
            }
        }

        impl Scalar for $type {}
        $(impl $marker for $type {})*
    )*};
}

macro_rules! integers {
    ($($type:ty: $kind:ident $bits:literal $name:literal;)*) => {
        scalars! { $($type: $kind $bits $name [Numeric Logical Integer] |value| value as u64, |word| word as $type;)* }
    };
}

integers! {
    u8: Unsigned 8 "i8";
    u16: Unsigned 16 "i16";
    u32: Unsigned 32 "i32";
    u64: Unsigned 64 "i64";
    i8: Signed 8 "i8";
    i16: Signed 16 "i16";
    i32: Signed 32 "i32";
    i64: Signed 64 "i64";
}

scalars! {
    bool: Bool 1 "i1" [Logical] u64::from, |word| word & 1 == 1;
    f32: Float 32 "float" [Numeric Float] |value: f32| value.to_bits().into(), |word| f32::from_bits(word as u32);
    f64: Float 64 "double" [Numeric Float] f64::to_bits, f64::from_bits;
}
