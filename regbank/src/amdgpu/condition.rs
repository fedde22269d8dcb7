//! All that a row may ask of an instruction beyond its opcode, types and uniformity.

use gmir::{Bank, Constraint, Function, Inst, Operand, Ty};
use gmir_amdgpu::intrinsic::{self, Image};
use gmir_amdgpu::{Feature, Subtarget, bank, op, reg};

use super::memory;
use crate::legalize::Query;

/// A vector is indexed by selects where those and their compares are at most this many.
const MOST_SELECTS: u32 = 15;

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Has(Feature),
    /// A copy between two virtual registers of one type, with no implicit operand.
    IsPlainCopy,
    /// The result is a physical register, or has a class.
    HasFixedResult,
    HasFixedScalarResult,
    HasFixedMaskResult,
    /// The input is 0 or 1.
    IsZeroOrOne,
    /// And the GPU has a scalar compare of pairs.
    IsEquality,
    /// The immediate after the first input is less than 32.
    IsWithinLowWord,
    /// The scalar unit has this operation on floats.
    HasScalarFloat,
    /// The GPU has a scalar multiply for the high word, and no signed carry is read.
    HasScalarProduct,
    /// The factors of a 24-bit multiply are what their low 24 bits say, and the scalar unit has the multiply.
    FactorsFit,
    HasUniformInput,
    /// The offset and the width of a bit field are both constants.
    IsConstantField,
    HasConstantWidth,
    /// The width of a bit field counts modulo 32, or is known to be less.
    WidthWraps,
    /// The index is uniform, and selects would take longer than one indexed move.
    IsWorthIndexing,
    /// The scalar cache may serve the load, and it is aligned as the scalar unit needs.
    IsScalarLoad,
    /// The same, and one instruction loads just so many words.
    IsWholeScalarLoad,
    /// It loads more than one vector instruction can.
    IsOverFourWords,
    HasSampler,
    /// A matrix operation on a GPU where only the accumulator registers can hold its sum.
    NeedsAccumulators,
}

impl Condition {
    pub(super) fn holds(self, query: &mut Query<'_, Subtarget>, inst: Inst) -> bool {
        let (func, target) = (query.func, query.target);
        let from_end = |back: usize| func.input(inst, func.inputs(inst).len() - 1 - back);
        let is_constant = |reg| func.constant(reg).is_some();
        match self {
            Condition::Has(feature) => target.has(feature),
            Condition::IsPlainCopy => func.results(inst)[0].reg().and_then(|reg| func.copied_from(reg)).is_some(),
            Condition::HasFixedResult => fixed_bank(func, inst).is_some(),
            Condition::HasFixedScalarResult => fixed_bank(func, inst) == Some(bank::SGPR),
            Condition::HasFixedMaskResult => fixed_bank(func, inst) == Some(bank::VCC),
            Condition::IsZeroOrOne => query.known(from_end(0)).max() <= 1,
            Condition::IsEquality => {
                query.target.has(Feature::Gfx8)
                    && matches!(func.inputs(inst)[0], Operand::IntPredicate(predicate) if predicate.is_equality())
            }
            Condition::IsWithinLowWord => func.input_imm(inst, 1) < 32,
            Condition::HasScalarFloat => {
                target.has(Feature::SaluFloat)
                    && match func.opcode(inst) {
                        op::G_FMINIMUM | op::G_FMAXIMUM => target.has(Feature::Gfx12),
                        op::G_FPTOSI | op::G_FPTOUI => func.ty(func.result(inst, 0)) == Ty::S32,
                        op::G_SITOFP | op::G_UITOFP => func.ty(from_end(0)) == Ty::S32,
                        _ => true,
                    }
            }
            Condition::HasScalarProduct => {
                target.has(Feature::Gfx9)
                    && (func.opcode(inst) == op::G_AMDGPU_MAD_U64_U32 || func.use_count(func.result(inst, 1)) == 0)
            }
            Condition::FactorsFit => {
                let id = func.intrinsic(inst);
                let is_low = matches!(id, Some(intrinsic::MUL_U24 | intrinsic::MUL_I24))
                    && func.ty(func.result(inst, 0)) == Ty::S32;
                let is_signed = matches!(id, Some(intrinsic::MUL_I24 | intrinsic::MULHI_I24));
                (is_low || target.has(Feature::Gfx9))
                    && [0, 1].map(from_end).into_iter().all(|factor| {
                        let known = query.known(factor);
                        (if is_signed { known.signed_width() } else { known.unsigned_width() }) <= 24
                    })
            }
            Condition::HasUniformInput => func.bank(from_end(0)) == Some(bank::SGPR),
            Condition::IsConstantField => is_constant(from_end(0)) && is_constant(from_end(1)),
            Condition::HasConstantWidth => is_constant(from_end(0)),
            Condition::WidthWraps => {
                func.opcode(inst).is_intrinsic()
                    || query.known(from_end(0)).max() < 32
                    || query.known(from_end(1)).ones != 0
            }
            Condition::IsWorthIndexing => {
                let ty = func.ty(func.input(inst, 0));
                func.bank(from_end(0)) == Some(bank::SGPR) && ty.lanes() + ty.bits() / 32 > MOST_SELECTS
            }
            Condition::IsScalarLoad => memory::is_scalar_load(target, func, inst),
            Condition::IsWholeScalarLoad => {
                let bits = func.ty(func.result(inst, 0)).bits();
                memory::is_scalar_load(target, func, inst)
                    && (matches!(bits, 32 | 64 | 128 | 256 | 512) || bits == 96 && target.has(Feature::Gfx12))
                    && func.memory(inst).is_some_and(|memory| memory.ty.bits() == bits)
            }
            Condition::IsOverFourWords => func.ty(func.result(inst, 0)).bits() > 128,
            Condition::HasSampler => {
                func.intrinsic(inst).and_then(Image::of).is_some_and(|image| image.sampler.is_some())
            }
            Condition::NeedsAccumulators => {
                target.has(Feature::Mai)
                    && !target.has(Feature::Gfx90a)
                    && func.intrinsic(inst).is_some_and(intrinsic::is_mfma)
            }
        }
    }
}

/// The bank of a copy's result, where that is not for this pass to choose.
fn fixed_bank(func: &Function, copy: Inst) -> Option<Bank> {
    let copies_boolean = || func.used_regs(copy).next().is_some_and(|source| func.ty(source) == Ty::S1);
    let bank = match func.results(copy)[0] {
        Operand::Phys(reg::SCC, _) => return Some(bank::SGPR),
        Operand::Phys(target, _) => reg::bank(target),
        Operand::Reg(target, _) if matches!(func.constraint(target), Constraint::Class(_)) => func.bank(target)?,
        _ => return None,
    };
    Some(if bank == bank::SGPR && copies_boolean() { bank::VCC } else { bank })
}
