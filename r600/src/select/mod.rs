//! The rules of the selector.

#![allow(non_upper_case_globals)]

mod emit;
mod memory;

use gmir::{Constraint, FloatPredicate, Function, Inst, IntPredicate, Opcode, Operand, Reg, RegClass, Ty};
use gmir_isel::rule::{Modifiers, Rule, Shapes, Variable};
use gmir_isel::table::Table;
use gmir_isel::{Arg, Machine, Selected, rules};

use self::Predicate::*;
use crate::Gpu;
use crate::isa::class;
use crate::isa::op::{self, *};

type Cx<'a> = gmir_isel::Selection<'a, Gpu>;
type Rules = &'static [Rule<Gpu>];

/// An integer, a float or a pointer.
const WORD: Shapes = Shapes(1);
/// All zeros or all ones.
const BOOL: Shapes = Shapes(2);
const NO_RESULT: Shapes = Shapes::NO_RESULT;

const NEG: Modifiers = Modifiers(1);

#[derive(Clone, Copy)]
pub enum Predicate {
    Int(Variable, IntPredicate),
    Float(Variable, FloatPredicate),
    IsBool(Variable),
    /// Known to be less than 32.
    IsSmall(Variable),
}

const VALUES: Rules = rules! {
    "constant" G_CONSTANT | G_FCONSTANT => WORD | BOOL: by(constant);
    "undefined" G_IMPLICIT_DEF => WORD | BOOL: MOV(0);
    "same-bits" G_FREEZE | G_INTTOPTR | G_PTRTOINT | G_ASSERT_ZEXT | G_ASSERT_SEXT(a) => WORD | BOOL: a;
    "sext-boolean" G_SEXT | G_ANYEXT(a) => WORD from BOOL: a;
    "zext-boolean" G_ZEXT(a) => WORD from BOOL: AND_INT(a, 1);
    "trunc-to-boolean" G_TRUNC(a) => BOOL from WORD: BFE_INT_eg(a, 0, 1);

    "select-if-zero" G_SELECT(G_ICMP(a, b, 0), c, d) if Int(a, IntPredicate::Eq) => WORD: CNDE_INT(b, c, d);
    "select-if-nonzero" G_SELECT(G_ICMP(a, b, 0), c, d) if Int(a, IntPredicate::Ne) => WORD: CNDE_INT(b, d, c);
    "select-if-positive" G_SELECT(G_ICMP(a, b, 0), c, d) if Int(a, IntPredicate::Sgt) => WORD: CNDGT_INT(b, c, d);
    "select-if-negative" G_SELECT(G_ICMP(a, b, 0), c, d) if Int(a, IntPredicate::Slt) => WORD: CNDGE_INT(b, d, c);
    "select" G_SELECT(a, b, c) => WORD from BOOL: CNDE_INT(a, c, b);
};

const INTEGERS: Rules = rules! {
    "mad-u24" G_ADD(G_R600_MUL_U24(a, b), c) => WORD: MULADD_UINT24_eg;
    "mad-i24" G_ADD(G_R600_MUL_I24(a, b), c) => WORD: MULADD_INT24_cm;
    "add-boolean" G_ADD(a, SHARED(G_ZEXT(b))) if IsBool(b) => WORD: SUB_INT;
    "sub-boolean" G_SUB(a, SHARED(G_ZEXT(b))) if IsBool(b) => WORD: ADD_INT;
    "add" G_ADD(a, b) => WORD: ADD_INT;
    "sub" G_SUB(a, b) => WORD: SUB_INT;
    "abs" G_ABS(a) => WORD: MAX_INT(a, SUB_INT(0, a));
    "smin" G_SMIN(a, b) => WORD: MIN_INT;
    "smax" G_SMAX(a, b) => WORD: MAX_INT;
    "umin" G_UMIN(a, b) => WORD: MIN_UINT;
    "umax" G_UMAX(a, b) => WORD: MAX_UINT;

    "mul" G_MUL(a, b) => WORD: MULLO_INT_eg, WORD: MULLO_INT_cm;
    "umulh" G_UMULH(a, b) => WORD: MULHI_UINT_eg, WORD: MULHI_UINT_cm;
    "smulh" G_SMULH(a, b) => WORD: MULHI_INT_eg, WORD: MULHI_INT_cm;
    "mul-u24" G_R600_MUL_U24(a, b) => WORD: MUL_UINT24_eg;
    "mul-i24" G_R600_MUL_I24(a, b) => WORD: MUL_INT24_cm;
    "mulhi-u24" G_R600_MULHI_U24(a, b) => WORD: MULHI_UINT24_eg, WORD: MULHI_UINT_cm24;
    "mulhi-i24" G_R600_MULHI_I24(a, b) => WORD: MULHI_INT_cm24;

    "bit-select" G_OR(G_AND(a, b), G_AND(G_XOR(a, ONES), c)) => WORD: BFI_INT_eg;
    "not" G_XOR(a, ONES) => WORD | BOOL: NOT_INT;
    "and" G_AND(a, b) => WORD | BOOL: AND_INT;
    "or" G_OR(a, b) => WORD | BOOL: OR_INT;
    "xor" G_XOR(a, b) => WORD | BOOL: XOR_INT;
    "shl" G_SHL(a, b) => WORD: LSHL_eg;
    "lshr" G_LSHR(a, b) => WORD: LSHR_eg;
    "ashr" G_ASHR(a, b) => WORD: ASHR_eg;
    "fshr" G_FSHR(a, b, c) => WORD: BIT_ALIGN_INT_eg;
    "bswap" G_BSWAP(a) => WORD: BFI_INT_eg(0xff00ff, BIT_ALIGN_INT_eg(a, a, 24), BIT_ALIGN_INT_eg(a, a, 8));

    // The hardware takes a width of 32 for 0.
    "ubfx" G_UBFX(a, b, c) if IsSmall(c) => WORD: BFE_UINT_eg;
    "sbfx" G_SBFX(a, b, c) if IsSmall(c) => WORD: BFE_INT_eg;
    "ubfx-any-width" G_UBFX(a, b, c) => WORD: CNDE_INT(AND_INT(c, 32), BFE_UINT_eg(a, b, c), a);
    "sbfx-any-width" G_SBFX(a, b, c) => WORD: CNDE_INT(AND_INT(c, 32), BFE_INT_eg(a, b, c), a);
    "sext-in-word" G_SEXT_INREG(a, b) if IsSmall(b) => WORD: BFE_INT_eg(a, 0, b);
    "sext-whole-word" G_SEXT_INREG(a) => WORD: a;

    // The hardware gives -1 where it finds no bit.
    "ctpop" G_CTPOP(a) => WORD: BCNT_INT;
    "ctlz-nonzero" G_CTLZ_ZERO_UNDEF(a) => WORD: FFBH_UINT;
    "cttz-nonzero" G_CTTZ_ZERO_UNDEF(a) => WORD: FFBL_INT;
    "ctlz" G_CTLZ(a) => WORD: MIN_UINT(FFBH_UINT(a), 32);
    "cttz" G_CTTZ(a) => WORD: MIN_UINT(FFBL_INT(a), 32);
};

const COMPARES: Rules = {
    use {FloatPredicate as F, IntPredicate as I};
    rules! {
        "icmp-eq" G_ICMP(a, b, c) if Int(a, I::Eq) => BOOL: SETE_INT(b, c);
        "icmp-ne" G_ICMP(a, b, c) if Int(a, I::Ne) => BOOL: SETNE_INT(b, c);
        "icmp-sgt" G_ICMP(a, b, c) if Int(a, I::Sgt) => BOOL: SETGT_INT(b, c);
        "icmp-sge" G_ICMP(a, b, c) if Int(a, I::Sge) => BOOL: SETGE_INT(b, c);
        "icmp-slt" G_ICMP(a, b, c) if Int(a, I::Slt) => BOOL: SETGT_INT(c, b);
        "icmp-sle" G_ICMP(a, b, c) if Int(a, I::Sle) => BOOL: SETGE_INT(c, b);
        "icmp-ugt" G_ICMP(a, b, c) if Int(a, I::Ugt) => BOOL: SETGT_UINT(b, c);
        "icmp-uge" G_ICMP(a, b, c) if Int(a, I::Uge) => BOOL: SETGE_UINT(b, c);
        "icmp-ult" G_ICMP(a, b, c) if Int(a, I::Ult) => BOOL: SETGT_UINT(c, b);
        "icmp-ule" G_ICMP(a, b, c) if Int(a, I::Ule) => BOOL: SETGE_UINT(c, b);

        "fcmp-oeq" G_FCMP(a, b, c) if Float(a, F::Oeq) => BOOL: SETE_DX10(b, c);
        "fcmp-une" G_FCMP(a, b, c) if Float(a, F::Une) => BOOL: SETNE_DX10(b, c);
        "fcmp-ogt" G_FCMP(a, b, c) if Float(a, F::Ogt) => BOOL: SETGT_DX10(b, c);
        "fcmp-oge" G_FCMP(a, b, c) if Float(a, F::Oge) => BOOL: SETGE_DX10(b, c);
        "fcmp-olt" G_FCMP(a, b, c) if Float(a, F::Olt) => BOOL: SETGT_DX10(c, b);
        "fcmp-ole" G_FCMP(a, b, c) if Float(a, F::Ole) => BOOL: SETGE_DX10(c, b);
        "fcmp-ugt" G_FCMP(a, b, c) if Float(a, F::Ugt) => BOOL: NOT_INT(SETGE_DX10(c, b));
        "fcmp-uge" G_FCMP(a, b, c) if Float(a, F::Uge) => BOOL: NOT_INT(SETGT_DX10(c, b));
        "fcmp-ult" G_FCMP(a, b, c) if Float(a, F::Ult) => BOOL: NOT_INT(SETGE_DX10(b, c));
        "fcmp-ule" G_FCMP(a, b, c) if Float(a, F::Ule) => BOOL: NOT_INT(SETGT_DX10(b, c));
        "fcmp-one" G_FCMP(a, b, c) if Float(a, F::One) => BOOL: OR_INT(SETGT_DX10(b, c), SETGT_DX10(c, b));
        "fcmp-ueq" G_FCMP(a, b, c) if Float(a, F::Ueq) => BOOL: SETE_INT(SETGT_DX10(b, c), SETGT_DX10(c, b));
        "fcmp-ord" G_FCMP(a, b, c) if Float(a, F::Ord) => BOOL: AND_INT(SETE_DX10(b, b), SETE_DX10(c, c));
        "fcmp-uno" G_FCMP(a, b, c) if Float(a, F::Uno) => BOOL: OR_INT(SETNE_DX10(b, b), SETNE_DX10(c, c));
    }
};

const FLOATS: Rules = rules! {
    "fadd" G_FADD(a, b) => WORD: ADD;
    "fsub" G_FSUB(a, b) => WORD: ADD(a, NEG(b));
    "fmul" G_FMUL(a, b) => WORD: MUL_IEEE;
    "fmad" G_FMAD(a, b, c) => WORD: MULADD_IEEE_eg;
    "fma" G_FMA(a, b, c) => WORD: FMA_eg;
    "fmin" G_FMINNUM(a, b) => WORD: MIN_DX10;
    "fmax" G_FMAXNUM(a, b) => WORD: MAX_DX10;
    "canonicalize" G_FCANONICALIZE(a) => WORD: MUL_IEEE(a, 0x3f800000);
    "floor" G_FFLOOR(a) => WORD: FLOOR;
    "ceil" G_FCEIL(a) => WORD: CEIL;
    "ftrunc" G_INTRINSIC_TRUNC(a) => WORD: TRUNC;
    "round-even" G_INTRINSIC_ROUNDEVEN(a) => WORD: RNDNE;
    "rcp" G_R600_RCP(a) => WORD: RECIP_IEEE_eg, WORD: RECIP_IEEE_cm;
    "rsq" G_R600_RSQ(a) => WORD: RECIPSQRT_IEEE_eg, WORD: RECIPSQRT_IEEE_cm;
    // Where no user has taken them as modifiers, they must keep every other bit.
    "fneg" G_FNEG(a) => WORD: XOR_INT(a, 0x80000000);
    "fabs" G_FABS(a) => WORD: AND_INT(a, 0x7fffffff);
    "sitofp" G_SITOFP(a) => WORD: INT_TO_FLT_eg;
    "uitofp" G_UITOFP(a) => WORD: UINT_TO_FLT_eg;
    "fptosi" G_FPTOSI(a) => WORD: FLT_TO_INT_eg(TRUNC(a));
    "fptoui" G_FPTOUI(a) => WORD: FLT_TO_UINT_eg(TRUNC(a));
};

fn constant(cx: &mut Cx, _: Inst) -> Selected {
    let (result, value) = (cx.result(), cx.func.constant(cx.result())?);
    emit::alu(cx, MOV, result, &[value.into()]);
    Some(())
}

impl Machine for Gpu {
    type Predicate = Predicate;
    type Scratch = ();
    type Memo = ();
    type Circumstances = Gpu;

    fn table() -> Table<Gpu> {
        gmir_isel::table!(Gpu: VALUES, INTEGERS, COMPARES, FLOATS, memory::RULES)
    }

    fn circumstances(&self, _: &Function) -> Gpu {
        *self
    }

    fn shape(&self, func: &Function, reg: Reg) -> Shapes {
        match func.ty(reg) {
            Ty::S1 => BOOL,
            ty if ty == Ty::S32 || ty.is_pointer() => WORD,
            _ => Shapes::NONE,
        }
    }

    fn class(&self, ty: Ty, constraint: Constraint) -> Option<RegClass> {
        match constraint {
            Constraint::Class(class) => Some(class),
            _ => (matches!(ty, Ty::S1 | Ty::S32) || ty.is_pointer()).then_some(class::WORD),
        }
    }

    fn has(&self, opcode: Opcode) -> bool {
        op::exists_on(opcode, *self)
    }

    fn holds(cx: &mut Cx, predicate: Predicate) -> bool {
        match predicate {
            Int(variable, wanted) => cx.operand(variable) == wanted.into(),
            Float(variable, wanted) => cx.operand(variable) == wanted.into(),
            IsBool(variable) => cx.operand(variable).reg().is_some_and(|reg| cx.is(reg, BOOL)),
            IsSmall(variable) => match cx.operand(variable) {
                Operand::Reg(reg, _) => cx.known(reg).max() < 32,
                other => other.imm().is_some_and(|value| value < 32),
            },
        }
    }

    fn emit(cx: &mut Cx, opcode: Opcode, _: Modifiers, results: &[Reg], args: &[Arg]) {
        match opcode {
            COPY => _ = cx.insert(COPY, &[Operand::def(results[0])], &[args[0].operand]),
            _ => emit::alu(cx, opcode, results[0], args),
        }
    }

    fn adopt(cx: &mut Cx, inst: Inst) {
        emit::fit_classes(cx, inst);
    }
}
