//! The names of operations. Each also has a text, by which the C and Python interfaces take it.

use gmir_llvm_ir as llvm;

/// An enum with a text and a meaning for each variant.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident: $meaning:ty { $($(#[$own:meta])* $variant:ident $text:literal $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("`", $text, "`.")] $(#[$own])* $variant,)* }

        impl $name {
            pub(super) fn meaning(self) -> $meaning {
                match self { $($name::$variant => $value,)* }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<$name, String> {
                match text {
                    $($text => Ok($name::$variant),)*
                    _ => Err(format!("'{}' is none of {}", text.escape_debug(), [$($text,)*].join(", "))),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $($name::$variant => $text,)* })
            }
        }
    };
}
pub(super) use named;

/// How LLVM IR has an operation.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Instruction(llvm::Op),
    Intrinsic(&'static str),
    /// One whose last argument, false, says that no input is poison.
    TotalIntrinsic(&'static str),
    /// With this constant as the first input.
    FromConstant(i64, llvm::Binary),
}

use Way::{FromConstant, Instruction, Intrinsic, TotalIntrinsic};

const fn by(binary: llvm::Binary) -> Way {
    Instruction(llvm::Op::Binary(binary))
}

named! {
    /// On two values of one type, lane by lane. Integers wrap. A division by zero, and a shift by the width or more, are
    /// undefined.
    Binary: Way {
        Add "add" by(llvm::Binary::Add),
        Sub "sub" by(llvm::Binary::Sub),
        Mul "mul" by(llvm::Binary::Mul),
        UDiv "udiv" by(llvm::Binary::UDiv),
        SDiv "sdiv" by(llvm::Binary::SDiv),
        URem "urem" by(llvm::Binary::URem),
        SRem "srem" by(llvm::Binary::SRem),
        Shl "shl" by(llvm::Binary::Shl),
        LShr "lshr" by(llvm::Binary::LShr),
        AShr "ashr" by(llvm::Binary::AShr),
        And "and" by(llvm::Binary::And),
        Or "or" by(llvm::Binary::Or),
        Xor "xor" by(llvm::Binary::Xor),
        UMin "umin" Intrinsic("llvm.umin"),
        UMax "umax" Intrinsic("llvm.umax"),
        SMin "smin" Intrinsic("llvm.smin"),
        SMax "smax" Intrinsic("llvm.smax"),
        FAdd "fadd" by(llvm::Binary::FAdd),
        FSub "fsub" by(llvm::Binary::FSub),
        FMul "fmul" by(llvm::Binary::FMul),
        FDiv "fdiv" by(llvm::Binary::FDiv),
        FRem "frem" by(llvm::Binary::FRem),
        /// Of a NaN and a number, the number.
        FMin "fmin" Intrinsic("llvm.minnum"),
        /// Of a NaN and a number, the number.
        FMax "fmax" Intrinsic("llvm.maxnum"),
        CopySign "copysign" Intrinsic("llvm.copysign"),
    }
}

named! {
    /// On one value, lane by lane, with a result of its type.
    Unary: Way {
        Neg "neg" FromConstant(0, llvm::Binary::Sub),
        Not "not" FromConstant(-1, llvm::Binary::Xor),
        Abs "abs" TotalIntrinsic("llvm.abs"),
        CountOnes "count_ones" Intrinsic("llvm.ctpop"),
        LeadingZeros "leading_zeros" TotalIntrinsic("llvm.ctlz"),
        TrailingZeros "trailing_zeros" TotalIntrinsic("llvm.cttz"),
        ReverseBits "reverse_bits" Intrinsic("llvm.bitreverse"),
        SwapBytes "swap_bytes" Intrinsic("llvm.bswap"),
        FNeg "fneg" Instruction(llvm::Op::FNeg),
        FAbs "fabs" Intrinsic("llvm.fabs"),
        Sqrt "sqrt" Intrinsic("llvm.sqrt"),
        Floor "floor" Intrinsic("llvm.floor"),
        Ceil "ceil" Intrinsic("llvm.ceil"),
        Trunc "trunc" Intrinsic("llvm.trunc"),
        RoundEven "round_even" Intrinsic("llvm.roundeven"),
        Exp2 "exp2" Intrinsic("llvm.exp2"),
        Log2 "log2" Intrinsic("llvm.log2"),
        Sin "sin" Intrinsic("llvm.sin"),
        Cos "cos" Intrinsic("llvm.cos"),
        /// Some fixed value in place of an undefined one.
        Freeze "freeze" Instruction(llvm::Op::Freeze),
    }
}

use llvm::IntPredicate as Int;
use llvm::Op::{FCmp, ICmp};

named! {
    /// A relation of integers or pointers, or with `F` of floats. Of a NaN only `FNe` and `FUnordered` hold.
    Compare: llvm::Op {
        Eq "eq" ICmp(Int::Eq),
        Ne "ne" ICmp(Int::Ne),
        Ult "ult" ICmp(Int::Ult),
        Ule "ule" ICmp(Int::Ule),
        Ugt "ugt" ICmp(Int::Ugt),
        Uge "uge" ICmp(Int::Uge),
        Slt "slt" ICmp(Int::Slt),
        Sle "sle" ICmp(Int::Sle),
        Sgt "sgt" ICmp(Int::Sgt),
        Sge "sge" ICmp(Int::Sge),
        FEq "feq" FCmp(0b0001),
        FNe "fne" FCmp(0b1110),
        FLt "flt" FCmp(0b0100),
        FLe "fle" FCmp(0b0101),
        FGt "fgt" FCmp(0b0010),
        FGe "fge" FCmp(0b0011),
        FOrdered "fordered" FCmp(0b0111),
        FUnordered "funordered" FCmp(0b1000),
    }
}

named! {
    /// A change of type, as in LLVM IR. A float outside the range of an integer type gives an undefined value.
    Cast: llvm::Cast {
        Trunc "trunc" llvm::Cast::Trunc,
        ZExt "zext" llvm::Cast::ZExt,
        SExt "sext" llvm::Cast::SExt,
        FpToUi "fptoui" llvm::Cast::FpToUi,
        FpToSi "fptosi" llvm::Cast::FpToSi,
        UiToFp "uitofp" llvm::Cast::UiToFp,
        SiToFp "sitofp" llvm::Cast::SiToFp,
        FpTrunc "fptrunc" llvm::Cast::FpTrunc,
        FpExt "fpext" llvm::Cast::FpExt,
        PtrToInt "ptrtoint" llvm::Cast::PtrToInt,
        IntToPtr "inttoptr" llvm::Cast::IntToPtr,
        Bitcast "bitcast" llvm::Cast::BitCast,
        AddressSpace "addrspacecast" llvm::Cast::AddrSpace,
    }
}

use llvm::Modification as Change;

named! {
    /// What an atomic does to the value in memory.
    Atomic: Change {
        Swap "swap" Change::Xchg,
        Add "add" Change::Add,
        Sub "sub" Change::Sub,
        And "and" Change::And,
        Nand "nand" Change::Nand,
        Or "or" Change::Or,
        Xor "xor" Change::Xor,
        UMin "umin" Change::UMin,
        UMax "umax" Change::UMax,
        SMin "smin" Change::Min,
        SMax "smax" Change::Max,
        FAdd "fadd" Change::FAdd,
        FSub "fsub" Change::FSub,
        FMin "fmin" Change::FMin,
        FMax "fmax" Change::FMax,
    }
}

named! {
    /// Which other accesses an atomic or a fence orders, as in C++.
    Ordering: llvm::Ordering {
        Relaxed "relaxed" llvm::Ordering::Monotonic,
        Acquire "acquire" llvm::Ordering::Acquire,
        Release "release" llvm::Ordering::Release,
        AcqRel "acq_rel" llvm::Ordering::AcqRel,
        SeqCst "seq_cst" llvm::Ordering::SeqCst,
    }
}

named! {
    /// Among which work-items that order holds.
    Scope: &'static str {
        Wave "wave" "wavefront",
        Group "group" "workgroup",
        Device "device" "agent",
        System "system" "",
    }
}

named! {
    /// How the values of a wave become one.
    Reduction: &'static str {
        Add "add" "llvm.amdgcn.wave.reduce.add",
        And "and" "llvm.amdgcn.wave.reduce.and",
        Or "or" "llvm.amdgcn.wave.reduce.or",
        Xor "xor" "llvm.amdgcn.wave.reduce.xor",
        UMin "umin" "llvm.amdgcn.wave.reduce.umin",
        UMax "umax" "llvm.amdgcn.wave.reduce.umax",
        SMin "smin" "llvm.amdgcn.wave.reduce.min",
        SMax "smax" "llvm.amdgcn.wave.reduce.max",
        FAdd "fadd" "llvm.amdgcn.wave.reduce.fadd",
        FMin "fmin" "llvm.amdgcn.wave.reduce.fmin",
        FMax "fmax" "llvm.amdgcn.wave.reduce.fmax",
    }
}

named! {
    /// What the compiler may do with floats.
    FloatMode: llvm::Flags {
        /// Nothing that changes a result.
        Exact "exact" llvm::Flags::empty(),
        /// It may fuse a product with a sum.
        Contract "contract" llvm::Flags::CONTRACT,
        /// It may also reorder and approximate, and takes it that there is no NaN and no infinity.
        Fast "fast" llvm::Flags::FAST,
    }
}

/// A dimension of the grid of work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The first, along which the lanes of a wave lie.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

impl std::str::FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Axis, String> {
        match text {
            "x" => Ok(Axis::X),
            "y" => Ok(Axis::Y),
            "z" => Ok(Axis::Z),
            _ => Err(format!("'{}' is none of x, y, z", text.escape_debug())),
        }
    }
}
