//! Float operations that may be quicker than exact ones.

use gmir::builder::Parts;
use gmir::*;
use gmir_amdgpu::{Feature, Subtarget, intrinsic};
use gmir_llvm_ir::Flags;

use super::Cx;
use crate::function::{Operation, Val};

/// `V_MAD` has full rate everywhere, but flushes denormals.
pub(super) fn is_fused_quicker(gpu: &Subtarget, bits: u32) -> bool {
    let (is_flushed, [is_quick, has_short_form]) =
        (gpu.mode.denormals(bits).are_flushed(), [Feature::FastFmaF32, Feature::Dl].map(|it| gpu.has(it)));
    match bits {
        32 if !gpu.has(Feature::MadMacF32) => is_quick,
        32 if is_flushed => is_quick && has_short_form,
        32 => is_quick || has_short_form,
        16 => !is_flushed || gpu.has(Feature::Gfx10),
        _ => true,
    }
}

impl Cx<'_, '_> {
    /// A quotient of floats within the error that `!fpmath` allows. The reciprocal is off by one last place.
    pub(super) fn rough_quotient(&mut self, it: &Operation<'_>) -> Result<Option<Val>> {
        let Some(error) = self.allowed_error(it).filter(|_| !it.flags.contains(Flags::AFN)) else { return Ok(None) };
        let (numerator, denominator) = (self.reg(it.operands[0])?, self.reg(it.operands[1])?);
        let sign =
            self.func.splat_constant(numerator).map(|bits| f32::from_bits(bits as u32)).filter(|it| it.abs() == 1.0);
        if !(error >= 2.5 || error >= 1.0 && sign.is_some()) {
            return Ok(None);
        }
        let is_flushed = self.target.gpu.mode.f32_denormals.are_flushed();
        let lanes = self.lanes(numerator).into_iter().zip(self.lanes(denominator));
        let quotients = Parts::from_iter(lanes.map(|(n, d)| match sign {
            Some(sign) => {
                let d = if sign < 0.0 { self.unary(op::G_FNEG, d) } else { d };
                if is_flushed { self.on_float(intrinsic::RCP, d) } else { self.scaled_quotient(None, d) }
            }
            None if is_flushed => self.intrinsic(intrinsic::FDIV_FAST, Ty::S32, &operands![n, d]),
            None => self.scaled_quotient(Some(n), d),
        }));
        let ty = self.ty(numerator);
        Ok(Some(self.merge(ty, &quotients).into()))
    }

    /// The reciprocal knows no denormals, so it is taken of the fraction alone.
    fn scaled_quotient(&mut self, numerator: Option<Reg>, denominator: Reg) -> Reg {
        let [fraction, exponent] = self.emit_many(op::G_FFREXP, [Ty::S32; 2], &operands![denominator]);
        let reciprocal = self.on_float(intrinsic::RCP, fraction);
        let (quotient, scale) = match numerator {
            Some(numerator) => {
                let [above, above_exponent] = self.emit_many(op::G_FFREXP, [Ty::S32; 2], &operands![numerator]);
                (self.fmul(above, reciprocal), self.sub(above_exponent, exponent))
            }
            None => (reciprocal, self.neg(exponent)),
        };
        self.binary(op::G_FLDEXP, quotient, scale)
    }

    /// The hardware's root is off by one last place, and takes a denormal for zero.
    pub(super) fn root_within(&mut self, value: Reg, error: f32) -> Option<Reg> {
        const SCALE: i64 = 32;
        if self.target.gpu.mode.f32_denormals.are_flushed() {
            return (error >= 1.0).then(|| self.on_float(intrinsic::SQRT, value));
        }
        (error >= 2.0).then(|| {
            let least_normal = self.float_constant(Ty::S32, f32::MIN_POSITIVE.into());
            let is_small = self.fcmp(FloatPredicate::Olt, value, least_normal);
            let scale = |e: &mut Self, value: Reg, by: i64| {
                let [by, zero] = [by, 0].map(|exponent| e.integer(Ty::S32, exponent));
                let exponent = e.select(is_small, by, zero);
                e.binary(op::G_FLDEXP, value, exponent)
            };
            let large = scale(self, value, SCALE);
            let root = self.on_float(intrinsic::SQRT, large);
            scale(self, root, -SCALE / 2)
        })
    }

    fn on_float(&mut self, operation: Intrinsic, value: Reg) -> Reg {
        self.intrinsic(operation, Ty::S32, &operands![value])
    }
}
