//! What the shared rules ask about an AMD GPU.

use gmir::op::*;
use gmir::{Builder, Function, Inst, Opcode, Reg, Ty, bits, operands};
use gmir_amdgpu::{Feature, Subtarget, bank, intrinsic};

use crate::CombineTarget;

impl CombineTarget for Subtarget {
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
