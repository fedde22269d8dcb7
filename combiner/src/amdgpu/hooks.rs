//! What the shared rules ask about an AMD GPU.

use gmir::op::*;
use gmir::{Builder, Function, Inst, Opcode, Reg, Ty, bits, operands};
use gmir_amdgpu::{Feature, Subtarget, bank, intrinsic};

use crate::CombineTarget;

impl CombineTarget for Subtarget {
    fn is_legal(&self, opcode: Opcode, ty: Ty) -> bool {
        let packed = ty == Ty::V2S16 && self.has(Feature::Vop3p);
        match opcode {
            G_CONSTANT => matches!(ty, Ty::S1 | Ty::S16 | Ty::S32 | Ty::S64),
            G_SELECT | G_SHL | G_UITOFP | G_SITOFP | G_LSHR => matches!(ty, Ty::S16 | Ty::S32 | Ty::S64),
            G_SUB | G_UMIN | G_UMAX | G_SMIN | G_SMAX => matches!(ty, Ty::S16 | Ty::S32) || packed,
            G_ASHR => matches!(ty, Ty::S16 | Ty::S32 | Ty::S64) || packed,
            G_FMA => {
                matches!(ty, Ty::S16 | Ty::S32 | Ty::S64) || packed || ty == Ty::V2S32 && self.has(Feature::PackedF32)
            }
            G_FMAD => matches!(ty, Ty::S16 | Ty::S32),
            G_UBFX | G_SBFX | G_SEXT_INREG => matches!(ty, Ty::S32 | Ty::S64),
            G_ABS | G_FSHR | G_SEXTLOAD | G_ZEXTLOAD => ty == Ty::S32,
            _ => false,
        }
    }

    fn multiply_add(&self, ty: Ty, may_contract: bool) -> Option<Opcode> {
        // `V_MAD` rounds twice as the pair does, but always flushes denormals.
        let (has_mad, has_fast_fma) = match ty.element_bits() {
            16 => (!self.has(Feature::Gfx10) && self.mode.denormals(16).are_flushed() && !ty.is_vector(), true),
            32 => (
                self.has(Feature::MadMacF32) && self.mode.denormals(32).are_flushed(),
                self.has(Feature::FastFmaF32) || self.has(Feature::Dl),
            ),
            _ => (false, true),
        };
        has_mad.then_some(G_FMAD).or((may_contract && has_fast_fma).then_some(G_FMA))
    }

    fn prefers_mul24(&self, func: &Function, result: Reg, _signed: bool, _high: bool) -> bool {
        func.bank(result) == Some(bank::VGPR)
    }

    fn build_mul24(&self, builder: &mut Builder<'_>, [a, b]: [Reg; 2], signed: bool, high: bool) -> Reg {
        let multiply = match (signed, high) {
            (false, false) => intrinsic::MUL_U24,
            (true, false) => intrinsic::MUL_I24,
            (false, true) => intrinsic::MULHI_U24,
            (true, true) => intrinsic::MULHI_I24,
        };
        builder.intrinsic(multiply, Ty::S32, &operands![a, b])
    }

    fn demanded_by(&self, func: &Function, inst: Inst) -> u64 {
        match func.intrinsic(inst) {
            Some(intrinsic::MUL_U24 | intrinsic::MUL_I24 | intrinsic::MULHI_U24 | intrinsic::MULHI_I24) => {
                bits::mask(24)
            }
            _ => u64::MAX,
        }
    }
}
