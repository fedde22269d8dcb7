//! No generic opcode knows bfloat. It is the upper half of a float, so it is computed as one and rounded back. A float
//! has more than twice its digits, so the two roundings of a sum, product, quotient or root come to one.

use gmir::op::*;
use gmir::*;
use gmir_llvm_ir::{Cast, Type, Value};

use super::{Emitter, Lowering, Operation, unsupported};

const HALF_WORD: u32 = 16;

impl<T: Lowering> Emitter<'_, T> {
    /// The register to compute with.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Result<Reg> {
        let reg = self.reg(value)?;
        let is_bfloat = self.ty(reg).element() == Ty::S16 && self.unit.shapes.is_bfloat(self.type_of(value));
        Ok(if is_bfloat { self.widen_bfloat(reg) } else { reg })
    }

    /// The type to compute a result in.
    pub(super) fn working_ty(&self, ty: Type) -> Result<Ty> {
        let own = self.ty_for(ty)?;
        Ok(if self.unit.shapes.is_bfloat(ty) { own.with_element(Ty::S32) } else { own })
    }

    /// What has been computed, as a value of this type.
    #[inline]
    pub fn result(&mut self, ty: Type, computed: Reg) -> Reg {
        if self.unit.shapes.is_bfloat(ty) { self.round_to_bfloat(computed) } else { computed }
    }

    /// For an operation that only moves bits. Those of a finite bfloat can be a NaN of a half.
    pub fn flags_for_bits(&self, it: &Operation<'_>) -> InstFlags {
        if self.unit.shapes.is_bfloat(it.ty) { InstFlags::empty() } else { it.inst_flags() }
    }

    pub fn widen_bfloat(&mut self, value: Reg) -> Reg {
        let ty = self.ty(value).with_element(Ty::S32);
        let word = self.anyext(ty, value);
        self.shift(G_SHL, word, HALF_WORD)
    }

    /// To nearest, and a tie to even. A NaN is made quiet, since its payload may lie in the lower half alone.
    /// A selector may know this very sequence, so it must keep its shape.
    pub fn round_to_bfloat(&mut self, float: Reg) -> Reg {
        const QUIET: i64 = 1 << 22;
        let ty = self.ty(float);
        let upper = self.shift(G_LSHR, float, HALF_WORD);
        let is_odd = self.binary_imm(G_AND, upper, 1);
        let sum = self.add(float, is_odd);
        let [rounded, quiet] = [self.binary_imm(G_ADD, sum, 0x7fff), self.binary_imm(G_OR, float, QUIET)];
        let is_nan = self.fcmp(FloatPredicate::Uno, float, float);
        let word = self.select(is_nan, quiet, rounded);
        let upper = self.shift(G_LSHR, word, HALF_WORD);
        self.trunc(ty.with_element(Ty::S16), upper)
    }

    /// What has more digits than a float is first rounded to odd, which keeps the second rounding right.
    pub(super) fn bfloat_from(&mut self, cast: Cast, from: Value) -> Result<Reg> {
        let value = self.reg(from)?;
        let (ty, convert) = (self.ty(value), if cast == Cast::SiToFp { G_SITOFP } else { G_UITOFP });
        let (single, double) = (ty.with_element(Ty::S32), ty.with_element(Ty::S64));
        let float = match (cast, ty.element_bits()) {
            (Cast::FpTrunc, 32) => value,
            (Cast::FpTrunc, 64) => self.narrow_to_odd(value),
            (_, 65..) => return Err(unsupported("a bfloat is made of no number of over 64 bits")),
            (_, ..=24) => self.emit(convert, single, &operands![value]),
            (_, bits) => {
                let exact = if bits > 53 { self.drop_to_53_bits(value, cast == Cast::SiToFp) } else { value };
                let wide = self.emit(convert, double, &operands![exact]);
                self.narrow_to_odd(wide)
            }
        };
        Ok(self.round_to_bfloat(float))
    }

    fn narrow_to_odd(&mut self, double: Reg) -> Reg {
        let (wide, single) = (self.ty(double), self.ty(double).with_element(Ty::S32));
        let nearest = self.emit(G_FPTRUNC, single, &operands![double]);
        let back = self.emit(G_FPEXT, wide, &operands![nearest]);
        let [exact, rounded] = [double, back].map(|value| self.unary(G_FABS, value));
        let [is_inexact, went_up] = [FloatPredicate::One, FloatPredicate::Ogt].map(|it| self.fcmp(it, rounded, exact));
        let [sticky, excess] = [is_inexact, went_up].map(|bit| self.zext(single, bit));
        let truncated = self.sub(nearest, excess);
        self.or(truncated, sticky)
    }

    /// Rounds a large integer to an odd multiple of 2^11, which a double holds.
    fn drop_to_53_bits(&mut self, value: Reg, is_signed: bool) -> Reg {
        const DROPPED: i64 = (1 << 11) - 1;
        let low = self.binary_imm(G_AND, value, DROPPED);
        let carried = self.binary_imm(G_ADD, low, DROPPED);
        let sticky = self.or(value, carried);
        let odd = self.binary_imm(G_AND, sticky, !DROPPED);
        let magnitude = if is_signed { self.unary(G_ABS, value) } else { value };
        let is_large = self.icmp_imm(IntPredicate::Ugt, magnitude, 1 << 52);
        self.select(is_large, odd, value)
    }
}
