//! Arithmetic, casts, compares and selects.

use gmir::op::*;
use gmir::*;
use gmir_llvm_ir::{Binary, Cast, Op};

use super::{Emitter, Lowering, Operation, Val};

impl<T: Lowering> Emitter<'_, T> {
    pub(super) fn binary_operation(&mut self, binary: Binary, it: &Operation<'_>) -> Result<Reg> {
        let opcode = match binary {
            Binary::Add => G_ADD,
            Binary::Sub => G_SUB,
            Binary::Mul => G_MUL,
            Binary::UDiv => G_UDIV,
            Binary::SDiv => G_SDIV,
            Binary::URem => G_UREM,
            Binary::SRem => G_SREM,
            Binary::Shl => G_SHL,
            Binary::LShr => G_LSHR,
            Binary::AShr => G_ASHR,
            Binary::And => G_AND,
            Binary::Or => G_OR,
            Binary::Xor => G_XOR,
            Binary::FAdd => G_FADD,
            Binary::FSub => G_FSUB,
            Binary::FMul => G_FMUL,
            Binary::FDiv => G_FDIV,
            Binary::FRem => G_FREM,
        };
        let (a, b) = (self.operand(it.operands[0])?, self.operand(it.operands[1])?);
        let result = self.flagged(opcode, self.ty(a), &operands![a, b], it.inst_flags());
        Ok(self.result(it.ty, result))
    }

    /// A bfloat has its sign where a half has.
    pub(super) fn negation(&mut self, it: &Operation<'_>) -> Result<Reg> {
        let value = self.reg(it.operands[0])?;
        Ok(self.flagged(G_FNEG, self.ty(value), &operands![value], self.flags_for_bits(it)))
    }

    pub(super) fn conversion(&mut self, cast: Cast, it: &Operation<'_>) -> Result<Reg> {
        let (ty, from) = (self.ty_for(it.ty)?, it.operands[0]);
        let opcode = match cast {
            Cast::BitCast => {
                let value = self.reg(from)?;
                return Ok(self.reinterpret(ty, value));
            }
            _ if self.unit.shapes.is_bfloat(it.ty) => return self.bfloat_from(cast, from),
            Cast::Trunc => G_TRUNC,
            Cast::ZExt => G_ZEXT,
            Cast::SExt => G_SEXT,
            Cast::FpToUi => G_FPTOUI,
            Cast::FpToSi => G_FPTOSI,
            Cast::UiToFp => G_UITOFP,
            Cast::SiToFp => G_SITOFP,
            Cast::FpTrunc => G_FPTRUNC,
            Cast::FpExt => G_FPEXT,
            Cast::PtrToInt | Cast::PtrToAddr => G_PTRTOINT,
            Cast::IntToPtr => G_INTTOPTR,
            Cast::AddrSpace => G_ADDRSPACE_CAST,
        };
        let value = self.operand(from)?;
        let is_done = opcode == G_FPEXT && self.ty(value) == ty;
        Ok(if is_done { value } else { self.flagged(opcode, ty, &operands![value], it.inst_flags()) })
    }

    pub(super) fn comparison(&mut self, it: &Operation<'_>) -> Result<Reg> {
        let (opcode, predicate) = match it.op {
            Op::ICmp(predicate) => (G_ICMP, IntPredicate::ALL[predicate as usize].into()),
            Op::FCmp(predicate) => (G_FCMP, FloatPredicate::ALL[usize::from(predicate)].into()),
            _ => unreachable!("it is a compare"),
        };
        let (a, b) = (self.operand(it.operands[0])?, self.operand(it.operands[1])?);
        Ok(self.flagged(opcode, self.ty(a).with_element(Ty::S1), &[predicate, a.into(), b.into()], it.inst_flags()))
    }

    pub(super) fn selection(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (condition, flags) = (self.reg(it.operands[0])?, self.flags_for_bits(it));
        let (a, b) = (self.value(it.operands[1])?, self.value(it.operands[2])?);
        self.each_leaf(it.ty, |e, index, leaf| {
            Ok(e.flagged(G_SELECT, leaf.ty, &operands![condition, e.leaf(a, index), e.leaf(b, index)], flags))
        })
    }

    pub(super) fn frozen(&mut self, it: &Operation<'_>) -> Result<Val> {
        let value = self.value(it.operands[0])?;
        self.each_leaf(it.ty, |e, index, leaf| {
            let part = e.leaf(value, index);
            Ok(if e.func.constant(part).is_some() { part } else { e.emit(G_FREEZE, leaf.ty, &operands![part]) })
        })
    }
}
