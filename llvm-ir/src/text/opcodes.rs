//! The keywords of operations, and the types of their results.

use super::Parser;
use super::cursor::Cursor;
use crate::*;

const WRAPPING: Flags = Flags::NUW.union(Flags::NSW);

/// The operations that instructions and constant expressions share, each with the flags that it may have. What is
/// spelled after the keyword, a predicate or a type, is still to be filled in.
#[inline(always)]
pub(super) fn operation(word: &[u8]) -> Option<(Op, Flags)> {
    let (binary, cast) = (|op, flags| (Op::Binary(op), flags), |op, flags| (Op::Cast(op), flags));
    let none = Flags::empty();
    Some(match word {
        b"add" => binary(Binary::Add, WRAPPING),
        b"sub" => binary(Binary::Sub, WRAPPING),
        b"mul" => binary(Binary::Mul, WRAPPING),
        b"shl" => binary(Binary::Shl, WRAPPING),
        b"udiv" => binary(Binary::UDiv, Flags::EXACT),
        b"sdiv" => binary(Binary::SDiv, Flags::EXACT),
        b"lshr" => binary(Binary::LShr, Flags::EXACT),
        b"ashr" => binary(Binary::AShr, Flags::EXACT),
        b"urem" => binary(Binary::URem, none),
        b"srem" => binary(Binary::SRem, none),
        b"and" => binary(Binary::And, none),
        b"or" => binary(Binary::Or, Flags::DISJOINT),
        b"xor" => binary(Binary::Xor, none),
        b"fadd" => binary(Binary::FAdd, Flags::FAST),
        b"fsub" => binary(Binary::FSub, Flags::FAST),
        b"fmul" => binary(Binary::FMul, Flags::FAST),
        b"fdiv" => binary(Binary::FDiv, Flags::FAST),
        b"frem" => binary(Binary::FRem, Flags::FAST),
        b"trunc" => cast(Cast::Trunc, WRAPPING),
        b"zext" => cast(Cast::ZExt, Flags::NNEG),
        b"sext" => cast(Cast::SExt, none),
        b"fptoui" => cast(Cast::FpToUi, none),
        b"fptosi" => cast(Cast::FpToSi, none),
        b"uitofp" => cast(Cast::UiToFp, Flags::NNEG | Flags::FAST),
        b"sitofp" => cast(Cast::SiToFp, Flags::FAST),
        b"fptrunc" => cast(Cast::FpTrunc, Flags::FAST),
        b"fpext" => cast(Cast::FpExt, Flags::FAST),
        b"ptrtoint" => cast(Cast::PtrToInt, none),
        b"ptrtoaddr" => cast(Cast::PtrToAddr, none),
        b"inttoptr" => cast(Cast::IntToPtr, none),
        b"bitcast" => cast(Cast::BitCast, none),
        b"addrspacecast" => cast(Cast::AddrSpace, none),
        b"fneg" => (Op::FNeg, Flags::FAST),
        b"icmp" => (Op::ICmp(IntPredicate::Eq), Flags::SAMESIGN),
        b"fcmp" => (Op::FCmp(0), Flags::FAST),
        b"select" => (Op::Select, Flags::FAST),
        b"extractelement" => (Op::ExtractElement, none),
        b"insertelement" => (Op::InsertElement, none),
        b"shufflevector" => (Op::ShuffleVector, none),
        b"getelementptr" => (Op::ElementPointer { source: Type::VOID }, Flags::INBOUNDS | Flags::NUSW | Flags::NUW),
        _ => return None,
    })
}

fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NUW,
        b"nsw" => Flags::NSW,
        b"nusw" => Flags::NUSW,
        b"inbounds" => Flags::INBOUNDS | Flags::NUSW,
        b"exact" => Flags::EXACT,
        b"nneg" => Flags::NNEG,
        b"disjoint" => Flags::DISJOINT,
        b"samesign" => Flags::SAMESIGN,
        b"fast" => Flags::FAST,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"afn" => Flags::AFN,
        b"reassoc" => Flags::REASSOC,
        b"volatile" => Flags::VOLATILE,
        b"weak" => Flags::WEAK,
        _ => return None,
    })
}

fn int_predicate(word: &[u8]) -> Option<IntPredicate> {
    Some(match word {
        b"eq" => IntPredicate::Eq,
        b"ne" => IntPredicate::Ne,
        b"ugt" => IntPredicate::Ugt,
        b"uge" => IntPredicate::Uge,
        b"ult" => IntPredicate::Ult,
        b"ule" => IntPredicate::Ule,
        b"sgt" => IntPredicate::Sgt,
        b"sge" => IntPredicate::Sge,
        b"slt" => IntPredicate::Slt,
        b"sle" => IntPredicate::Sle,
        _ => return None,
    })
}

fn float_predicate(word: &[u8]) -> Option<u8> {
    const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
    NAMES.iter().position(|name| name.as_bytes() == word).map(|number| number as u8)
}

pub(super) fn ordering(word: &[u8]) -> Option<Ordering> {
    Some(match word {
        b"unordered" => Ordering::Unordered,
        b"monotonic" => Ordering::Monotonic,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcqRel,
        b"seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}

pub(super) fn modification(word: &[u8]) -> Option<Modification> {
    Some(match word {
        b"xchg" => Modification::Xchg,
        b"add" => Modification::Add,
        b"sub" => Modification::Sub,
        b"and" => Modification::And,
        b"nand" => Modification::Nand,
        b"or" => Modification::Or,
        b"xor" => Modification::Xor,
        b"max" => Modification::Max,
        b"min" => Modification::Min,
        b"umax" => Modification::UMax,
        b"umin" => Modification::UMin,
        b"fadd" => Modification::FAdd,
        b"fsub" => Modification::FSub,
        b"fmax" => Modification::FMax,
        b"fmin" => Modification::FMin,
        b"uinc_wrap" => Modification::UIncWrap,
        b"udec_wrap" => Modification::UDecWrap,
        b"usub_cond" => Modification::USubCond,
        b"usub_sat" => Modification::USubSat,
        b"fmaximum" => Modification::FMaximum,
        b"fminimum" => Modification::FMinimum,
        b"fmaximumnum" => Modification::FMaximumNum,
        b"fminimumnum" => Modification::FMinimumNum,
        _ => return None,
    })
}

impl Cursor<'_> {
    /// Most often a type comes at once, and its second byte shows that it is no flag.
    #[inline(always)]
    pub fn flags(&mut self, allowed: Flags) -> Flags {
        let is_type = matches!(self.rest(), [_, b'0'..=b'9' | b'l' | b't', ..]);
        if allowed.is_empty() || is_type { Flags::empty() } else { self.some_flags(allowed) }
    }

    fn some_flags(&mut self, allowed: Flags) -> Flags {
        std::iter::from_fn(|| self.keyword(|word| flag(word).filter(|&flag| allowed.contains(flag)))).collect()
    }

    /// Fills in the predicate of a comparison, and passes the promise of a cast that its pointer is not null.
    #[inline(always)]
    pub fn predicate(&mut self, op: Op) -> Result<Op> {
        match op {
            Op::ICmp(_) => self.expect_keyword("a predicate for integers", int_predicate).map(Op::ICmp),
            Op::FCmp(_) => self.expect_keyword("a predicate for floats", float_predicate).map(Op::FCmp),
            Op::Cast(Cast::AddrSpace) => {
                self.eat_word("nonnull");
                Ok(op)
            }
            _ => Ok(op),
        }
    }

    /// Whether a type of bytes, or a vector of them, comes next.
    pub fn is_byte_type(mut self) -> bool {
        let is_lane = !self.eat(b'<') || self.number::<u32>().is_ok() && self.eat_word("x");
        is_lane && self.peek() == b'b' && self.peek_at(1).is_ascii_digit()
    }
}

impl Parser<'_, '_> {
    /// Reads `to` and the type of a cast whose operand started at `operand`.
    #[inline]
    pub(super) fn cast_target(&mut self, cast: Cast, from: Type, operand: Cursor<'_>) -> Result<(Op, Type)> {
        self.input.expect_word("to")?;
        let (target, to) = (self.input, self.ty()?);
        let types = &self.module.types;
        // Bytes are integers here, but unlike integers they can be cast to and from pointers.
        let cast = match cast {
            Cast::BitCast if types[from].bits != types[to].bits => cast,
            Cast::BitCast if types.address_space(to).is_some() && operand.is_byte_type() => Cast::IntToPtr,
            Cast::BitCast if types.address_space(from).is_some() && target.is_byte_type() => Cast::PtrToInt,
            _ => cast,
        };
        Ok((Op::Cast(cast), to))
    }

    /// Of an [`operation`] that is no cast, given its first and its last operand. For an address, `last` is any operand
    /// that is a vector. The verifier says whether they fit.
    #[inline]
    pub(super) fn result_type(&mut self, op: Op, first: Type, last: Type) -> Result<Type> {
        let types = &self.module.types;
        let element = match op {
            Op::ICmp(_) | Op::FCmp(_) => Type::I1,
            Op::ShuffleVector | Op::ElementPointer { .. } => types.scalar(first),
            Op::ExtractElement => return Ok(types.scalar(first)),
            Op::Select => return Ok(last),
            _ => return Ok(first),
        };
        types.lanes(last).map_or(Ok(element), |lanes| self.vector(lanes, element))
    }
}
