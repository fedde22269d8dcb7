//! The intrinsics that mean the same on every target.

use gmir::op::*;

use super::{Builtin, Form::*};

macro_rules! builtins {
    ($($signature:literal: $($name:literal $form:expr),+;)*) => {
        /// By its name without `llvm.` and without types.
        pub fn find(name: &str) -> Option<&'static Builtin> {
            match name {
                $($($name => Some(const { &Builtin { signature: $signature, form: $form } }),)+)*
                _ => None,
            }
        }
    };
}

impl Builtin {
    builtins! {
        // Integers.
        "i=ii": "smin" Plain(G_SMIN), "smax" Plain(G_SMAX), "umin" Plain(G_UMIN), "umax" Plain(G_UMAX),
            "uadd.sat" Plain(G_UADDSAT), "sadd.sat" Plain(G_SADDSAT), "usub.sat" Plain(G_USUBSAT),
            "ssub.sat" Plain(G_SSUBSAT), "ushl.sat" Plain(G_USHLSAT), "sshl.sat" Plain(G_SSHLSAT);
        "i=i": "bswap" Plain(G_BSWAP), "bitreverse" Plain(G_BITREVERSE), "ctpop" Plain(G_CTPOP);
        "i=ik": "abs" Plain(G_ABS), "ctlz" Count(G_CTLZ, G_CTLZ_ZERO_UNDEF), "cttz" Count(G_CTTZ, G_CTTZ_ZERO_UNDEF);
        "i=iii": "fshl" Plain(G_FSHL), "fshr" Plain(G_FSHR);
        "iI=ii": "uadd.with.overflow" Plain(G_UADDO), "sadd.with.overflow" Plain(G_SADDO),
            "usub.with.overflow" Plain(G_USUBO), "ssub.with.overflow" Plain(G_SSUBO),
            "umul.with.overflow" Plain(G_UMULO), "smul.with.overflow" Plain(G_SMULO);
        "i=iic": "smul.fix" Plain(G_SMULFIX), "umul.fix" Plain(G_UMULFIX), "smul.fix.sat" Plain(G_SMULFIXSAT),
            "umul.fix.sat" Plain(G_UMULFIXSAT), "sdiv.fix" Plain(G_SDIVFIX), "udiv.fix" Plain(G_UDIVFIX),
            "sdiv.fix.sat" Plain(G_SDIVFIXSAT), "udiv.fix.sat" Plain(G_UDIVFIXSAT);
        "I=ii": "scmp" Plain(G_SCMP), "ucmp" Plain(G_UCMP);
        "t=tI": "ptrmask" Plain(G_PTRMASK);

        // Floats.
        "f=f": "fabs" OnSign(G_FABS), "sqrt" Root, "canonicalize" Plain(G_FCANONICALIZE), "exp" Plain(G_FEXP),
            "exp2" Plain(G_FEXP2), "exp10" Plain(G_FEXP10), "log" Plain(G_FLOG), "log2" Plain(G_FLOG2),
            "log10" Plain(G_FLOG10), "sin" Plain(G_FSIN), "cos" Plain(G_FCOS), "tan" Plain(G_FTAN),
            "asin" Plain(G_FASIN), "acos" Plain(G_FACOS), "atan" Plain(G_FATAN), "sinh" Plain(G_FSINH),
            "cosh" Plain(G_FCOSH), "tanh" Plain(G_FTANH), "ceil" Plain(G_FCEIL), "floor" Plain(G_FFLOOR),
            "rint" Plain(G_FRINT), "nearbyint" Plain(G_FNEARBYINT), "trunc" Plain(G_INTRINSIC_TRUNC),
            "round" Plain(G_INTRINSIC_ROUND), "roundeven" Plain(G_INTRINSIC_ROUNDEVEN);
        "f=ff": "copysign" OnSign(G_FCOPYSIGN), "minnum" Plain(G_FMINNUM), "maxnum" Plain(G_FMAXNUM),
            "minimum" Plain(G_FMINIMUM), "maximum" Plain(G_FMAXIMUM), "minimumnum" Plain(G_FMINIMUMNUM),
            "maximumnum" Plain(G_FMAXIMUMNUM), "pow" Plain(G_FPOW), "atan2" Plain(G_FATAN2);
        "f=fff": "fma" Plain(G_FMA), "fmuladd" MultiplyAdd;
        "f=fI": "powi" Plain(G_FPOWI), "ldexp" Plain(G_FLDEXP), "amdgcn.ldexp" Plain(G_FLDEXP);
        "fI=f": "frexp" Plain(G_FFREXP);
        "ff=f": "modf" Plain(G_FMODF), "sincos" Plain(G_FSINCOS);
        "I=f": "fptosi.sat" Plain(G_FPTOSI_SAT), "fptoui.sat" Plain(G_FPTOUI_SAT), "lround" Plain(G_LROUND),
            "llround" Plain(G_LLROUND), "lrint" Plain(G_INTRINSIC_LRINT), "llrint" Plain(G_INTRINSIC_LLRINT);
        "I=fc": "is.fpclass" Plain(G_IS_FPCLASS);
        "F=fm": "fptrunc.round" Directed;
        "I=f": "convert.to.fp16" Plain(G_FPTRUNC);
        "f=I": "convert.from.fp16" Plain(G_FPEXT);
        "f=ffmm": "experimental.constrained.fadd" Plain(G_STRICT_FADD), "experimental.constrained.fsub" Plain(G_STRICT_FSUB),
            "experimental.constrained.fmul" Plain(G_STRICT_FMUL), "experimental.constrained.fdiv" Plain(G_STRICT_FDIV),
            "experimental.constrained.frem" Plain(G_STRICT_FREM);
        "f=fffmm": "experimental.constrained.fma" Plain(G_STRICT_FMA), "experimental.constrained.fmuladd" Plain(G_STRICT_FMA);
        "f=fmm": "experimental.constrained.sqrt" Plain(G_STRICT_FSQRT);
        "f=fImm": "experimental.constrained.ldexp" Plain(G_STRICT_FLDEXP);

        // Vectors.
        "e=i": "vector.reduce.add" Plain(G_VECREDUCE_ADD), "vector.reduce.mul" Plain(G_VECREDUCE_MUL),
            "vector.reduce.and" Plain(G_VECREDUCE_AND), "vector.reduce.or" Plain(G_VECREDUCE_OR),
            "vector.reduce.xor" Plain(G_VECREDUCE_XOR), "vector.reduce.smax" Plain(G_VECREDUCE_SMAX),
            "vector.reduce.smin" Plain(G_VECREDUCE_SMIN), "vector.reduce.umax" Plain(G_VECREDUCE_UMAX),
            "vector.reduce.umin" Plain(G_VECREDUCE_UMIN);
        "e=f": "vector.reduce.fmax" Plain(G_VECREDUCE_FMAX), "vector.reduce.fmin" Plain(G_VECREDUCE_FMIN),
            "vector.reduce.fmaximum" Plain(G_VECREDUCE_FMAXIMUM), "vector.reduce.fminimum" Plain(G_VECREDUCE_FMINIMUM);
        "e=ef": "vector.reduce.fadd" InOrder(G_FADD, G_VECREDUCE_FADD), "vector.reduce.fmul" InOrder(G_FMUL, G_VECREDUCE_FMUL);
        "i=": "stepvector" Steps, "experimental.stepvector" Steps;
        "v=tk": "vector.extract" Part;
        "t=tvk": "vector.insert" Part;
        "t=vv": "vector.interleave2" Interleave;
        "vv=t": "vector.deinterleave2" Deinterleave;
        "t=tIt": "experimental.vector.compress" Plain(G_VECTOR_COMPRESS);

        // Memory.
        "=ppIk": "memcpy" Transfer(G_MEMCPY), "memcpy.inline" Transfer(G_MEMCPY), "memmove" Transfer(G_MEMMOVE);
        "=pIIk": "memset" Transfer(G_MEMSET), "memset.inline" Transfer(G_MEMSET);
        "t=*": "masked.load" Masked { is_store: false }, "masked.gather" Masked { is_store: false };
        "=*": "masked.store" Masked { is_store: true }, "masked.scatter" Masked { is_store: true },
            "lifetime.start" Lifetime(LIFETIME_START), "lifetime.end" Lifetime(LIFETIME_END);
        "p=": "stacksave" Plain(G_STACKSAVE);
        "=p": "stackrestore" Plain(G_STACKRESTORE), "va_start" StartList, "va_end" Nothing;
        "=pp": "va_copy" CopyList;

        // The state of the machine.
        "=": "trap" Plain(G_TRAP), "debugtrap" Plain(G_DEBUGTRAP), "reset.fpenv" Plain(G_RESET_FPENV),
            "reset.fpmode" Plain(G_RESET_FPMODE);
        "=k": "ubsantrap" Plain(G_TRAP);
        "I=": "readcyclecounter" Plain(G_READCYCLECOUNTER), "readsteadycounter" Plain(G_READSTEADYCOUNTER),
            "get.rounding" Plain(G_GET_ROUNDING), "flt.rounds" Plain(G_GET_ROUNDING), "get.fpenv" Plain(G_GET_FPENV),
            "get.fpmode" Plain(G_GET_FPMODE);
        "=I": "set.rounding" Plain(G_SET_ROUNDING), "set.fpenv" Plain(G_SET_FPENV), "set.fpmode" Plain(G_SET_FPMODE);
        "I=n": "read_register" Plain(G_READ_REGISTER), "read_volatile_register" Plain(G_READ_REGISTER);
        "=nI": "write_register" Plain(G_WRITE_REGISTER);

        // Hints for an optimizer.
        "=*": "assume" Nothing, "donothing" Nothing, "sideeffect" Nothing, "experimental.noalias.scope.decl" Nothing,
            "invariant.end" Nothing, "var.annotation" Nothing, "pseudoprobe" Nothing, "fake.use" Nothing,
            "prefetch" Nothing;
        "t=": "experimental.convergence.entry" Nothing, "experimental.convergence.anchor" Nothing,
            "experimental.convergence.loop" Nothing;
        "t=t*": "expect" First, "expect.with.probability" First, "launder.invariant.group" First,
            "strip.invariant.group" First, "annotation" First, "ptr.annotation" First, "ssa.copy" First,
            "threadlocal.address" First;
        "p=*": "invariant.start" Number(0);
        "I=*": "allow.runtime.check" Number(1), "allow.ubsan.check" Number(1);
        "I=t": "is.constant" IsConstant;
        "I=pk*": "objectsize" UnknownSize;
    }
}
