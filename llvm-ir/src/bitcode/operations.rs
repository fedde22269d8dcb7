//! The numbers of operations and their flags, which instructions and constant expressions share.

use super::record::unknown;
use crate::{Binary, Cast, Flags, IntPredicate, Modification, Op, Ordering, Result, Type, Types};

#[inline]
fn decode<T: Copy>(table: &[T], code: u64, what: &str) -> Result<T> {
    usize::try_from(code).ok().and_then(|index| table.get(index)).copied().ok_or_else(|| unknown(what, code))
}

/// The flags whose places in the list are set in the field.
#[inline]
fn flags<const N: usize>(field: u64, by_bit: [Flags; N]) -> Flags {
    (0..N).fold(Flags::empty(), |all, bit| if field >> bit & 1 != 0 { all | by_bit[bit] } else { all })
}

#[inline]
pub fn fast_math(field: u64) -> Flags {
    use Flags as F;
    flags(field, [F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC])
}

#[inline]
pub fn element_pointer_flags(field: u64) -> Flags {
    flags(field, [Flags::INBOUNDS.union(Flags::NUSW), Flags::NUSW, Flags::NUW])
}

#[inline]
pub fn binary(code: u64, field: u64, is_float: bool) -> Result<(Op, Flags)> {
    use Binary::*;
    let op = decode(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code, "an operator")?;
    let (op, flags) = match (op, is_float) {
        (Add, true) => (FAdd, fast_math(field)),
        (Sub, true) => (FSub, fast_math(field)),
        (Mul, true) => (FMul, fast_math(field)),
        (SDiv, true) => (FDiv, fast_math(field)),
        (SRem, true) => (FRem, fast_math(field)),
        (Add | Sub | Mul | Shl, _) => (op, flags(field, [Flags::NUW, Flags::NSW])),
        (UDiv | SDiv | LShr | AShr, _) => (op, flags(field, [Flags::EXACT])),
        (Or, _) => (op, flags(field, [Flags::DISJOINT])),
        _ => (op, Flags::empty()),
    };
    Ok((Op::Binary(op), flags))
}

pub fn unary(code: u64, field: u64) -> Result<(Op, Flags)> {
    Ok((decode(&[Op::FNeg], code, "an operator")?, fast_math(field)))
}

#[inline]
pub fn cast(code: u64, field: u64) -> Result<(Op, Flags)> {
    use Cast::*;
    const CASTS: [Cast; 14] = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, BitCast, AddrSpace,
        PtrToAddr,
    ];
    let cast = decode(&CASTS, code, "a cast")?;
    let flags = match cast {
        Trunc => flags(field, [Flags::NUW, Flags::NSW]),
        ZExt => flags(field, [Flags::NNEG]),
        UiToFp => flags(field, [Flags::NNEG]) | fast_math(field >> 1),
        SiToFp | FpTrunc | FpExt => fast_math(field),
        _ => Flags::empty(),
    };
    Ok((Op::Cast(cast), flags))
}

/// A `bitcast` between bytes and a pointer, now that the bytes are an integer.
pub fn cast_of_bytes(op: Op, from: Type, to: Type, types: &Types) -> Op {
    match (op, types.address_space(from), types.address_space(to)) {
        (Op::Cast(Cast::BitCast), Some(_), None) if types[from].bits == types[to].bits => Op::Cast(Cast::PtrToInt),
        (Op::Cast(Cast::BitCast), None, Some(_)) if types[from].bits == types[to].bits => Op::Cast(Cast::IntToPtr),
        _ => op,
    }
}

#[inline]
pub fn comparison(code: u64, field: u64) -> Result<(Op, Flags)> {
    use IntPredicate::*;
    const INTEGERS: [IntPredicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    match code {
        0..16 => Ok((Op::FCmp(code as u8), fast_math(field))),
        32..42 => Ok((Op::ICmp(INTEGERS[code as usize - 32]), flags(field, [Flags::SAMESIGN]))),
        _ => Err(unknown("a comparison", code)),
    }
}

pub fn modification(code: u64) -> Result<Modification> {
    use Modification::*;
    #[rustfmt::skip]
    const ALL: [Modification; 23] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap, USubCond,
        USubSat, FMaximum, FMinimum, FMaximumNum, FMinimumNum,
    ];
    decode(&ALL, code, "an atomic operation")
}

pub fn ordering(code: u64) -> Result<Ordering> {
    use Ordering::*;
    decode(&[NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst], code, "an ordering")
}
