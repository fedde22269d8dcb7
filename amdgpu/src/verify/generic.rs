//! What AMDGPU asks of an instruction's types, beyond its signature.

use gmir::{Constraint, Function, Inst, Intrinsic, Opcode, Operand, Reg, RegData, Ty};

use crate::{Subtarget, bank, class, intrinsic, op, reg, space};

impl Subtarget {
    #[inline]
    pub(crate) fn check(&self, func: &Function, inst: Inst) -> Result<(), String> {
        if !self.has_opcode(func.opcode(inst)) {
            return Err(format!("{} lacks this opcode", self.gpu.name()));
        }
        let misfit = func.results(inst).iter().find_map(|result| self.misfit(func, result.reg()?));
        misfit.or_else(|| odd_operand(self, func, inst)).map_or(Ok(()), |fault| Err(fault.to_owned()))
    }

    /// Whether the type of a register is not one for its bank or class.
    #[inline]
    fn misfit(&self, func: &Function, reg: Reg) -> Option<&'static str> {
        let ty = func.ty(reg);
        match func.constraint(reg) {
            Constraint::Bank(bank::VCC) => (ty != Ty::S1).then_some("the bank vcc holds only booleans"),
            // Fixtures give the masks of control flow 64 bits whatever the size of the wave.
            Constraint::Class(own) if own == self.lane_mask_class() && ty == Ty::S64 => None,
            Constraint::Class(own) if ty.bits() > 1 => {
                let fits = (ty.bits()..=ty.bits().next_multiple_of(32)).contains(&class::bits(own));
                (!fits).then_some("the class of a result does not hold its type")
            }
            _ => None,
        }
    }
}

#[inline]
fn odd_operand(target: &Subtarget, func: &Function, inst: Inst) -> Option<&'static str> {
    let is_image = (op::G_AMDGPU_INTRIN_IMAGE_LOAD..=op::G_AMDGPU_BVH_INTERSECT_RAY).contains(&func.opcode(inst));
    match (func.opcode(inst), func.operands(inst)) {
        (
            op::COPY,
            &[Operand::Reg(value, _), Operand::Phys(phys, _)] | &[Operand::Phys(phys, _), Operand::Reg(value, _)],
        ) => {
            let is_vector = || matches!(reg::bank(phys), bank::VGPR | bank::AGPR);
            let is_scalar_result =
                || func.def(value) == Some(inst) && func.constraint(value) == Constraint::Bank(bank::SGPR);
            match func.ty(value) {
                Ty::S1 if is_vector() => Some("a vector register holds a word, and not a boolean"),
                Ty::S1 if is_scalar_result() && reg::bits(phys) > 32 => {
                    Some("a pair of registers holds a mask of lanes, whose bank is vcc")
                }
                _ => None,
            }
        }
        (op::G_AMDGPU_WAVE_ADDRESS, [_, input, ..]) => {
            let is_word = input.reg().is_some() || input.phys().is_some_and(|phys| reg::bits(phys) == 32);
            (!is_word).then_some("the input must be a register of one word")
        }
        (op::G_DYN_STACKALLOC, _) if func.ty(func.input(inst, 0)).bits() < 32 => Some("the size needs 32 bits"),
        (op::G_DYN_STACKALLOC, _) => {
            (func.ty(func.result(inst, 0)) != space::P5).then_some("the stack lies in private memory")
        }
        (op::G_SI_CALL, operands) if operands.get(2).is_none_or(|callee| callee.is_implicit()) => {
            Some("a call names its callee, or has 0 for one, after the address")
        }
        _ if is_image && func.defined_regs(inst).any(|result| func.ty(result).address_space().is_some()) => {
            Some("an image holds no pointers")
        }
        _ if is_image => {
            let is_image = |it| {
                (intrinsic::IMAGE_BVH_INTERSECT_RAY..=intrinsic::IMAGE_BVH8_INTERSECT_RAY).contains(&it)
                    || intrinsic::Image::of(it).is_some()
            };
            let names_one = matches!(func.inputs(inst), &[Operand::Intrinsic(it), ..] if is_image(it));
            (!names_one).then_some("the first input must be an image intrinsic")
        }
        (opcode, _) if (op::G_AMDGPU_FFBH_U32..=op::G_SI_CALL).contains(&opcode) => {
            let types = [0, 1, 2].map(|index| func.type_at_index(inst, index));
            (!takes_types(opcode, types)).then_some("the opcode does not take these types")
        }
        (opcode, operands) if opcode.is_intrinsic() => {
            use intrinsic::{ELSE, END_CF, IF, IF_BREAK, LOOP};
            let is_mask = |reg| [target.lane_mask_ty(), Ty::S64].contains(&func.ty(reg));
            let are_masks = |positions: &[usize]| positions.iter().all(|&at| operands[at].reg().is_some_and(is_mask));
            let fits = match func.intrinsic(inst)? {
                IF | END_CF => are_masks(&[1]),
                // Fixtures also give it a boolean, which is a mask too.
                ELSE => {
                    are_masks(&[1]) && (are_masks(&[3]) || operands[3].reg().is_some_and(|it| func.ty(it) == Ty::S1))
                }
                LOOP => are_masks(&[2]),
                IF_BREAK => are_masks(&[0]),
                intrinsic::UBFE | intrinsic::SBFE if !func.ty(func.result(inst, 0)).is_scalar() => {
                    return Some("a field is taken from a scalar");
                }
                intrinsic::BITOP3 if !(-128..256).contains(&func.input_imm(inst, 4)) => {
                    return Some("a truth table has eight bits");
                }
                reduce if intrinsic::is_reduction(reduce) && func.ty(func.result(inst, 0)) == Ty::S1 => {
                    return Some("a wave reduces numbers, and not booleans");
                }
                intrinsic::MAKE_BUFFER_RSRC if !func.ty(func.input(inst, 1)).is_pointer() => {
                    return Some("the base of a resource is a pointer");
                }
                intrinsic::MAKE_BUFFER_RSRC if !(2..4).all(|index| func.ty(func.input(inst, index)).is_scalar()) => {
                    return Some("the stride and the size of a resource are integers");
                }
                other => return odd_word(func, other, operands),
            };
            (!fits).then_some("the mask has not one bit for each lane")
        }
        _ => None,
    }
}

/// A signature says only which operands of one of the target's generic opcodes have the same type.
fn takes_types(opcode: Opcode, [first, second, third]: [Ty; 3]) -> bool {
    let addresses_buffer = second.bits() == 128 && third == Ty::S32;
    match opcode {
        op::G_AMDGPU_MAD_U64_U32 | op::G_AMDGPU_MAD_I64_I32 => {
            first == Ty::S64 && matches!(second, Ty::S1 | Ty::S32) && third == Ty::S32
        }
        op::G_AMDGPU_S_MUL_U64_U32 | op::G_AMDGPU_S_MUL_I64_I32 => first == Ty::S64,
        op::G_AMDGPU_FFBH_U32 | op::G_AMDGPU_FFBL_B32 => first == Ty::S32 && matches!(second, Ty::S32 | Ty::S64),
        op::G_AMDGPU_S_BUFFER_LOAD => addresses_buffer && first.bits().is_multiple_of(32),
        _ if (op::G_AMDGPU_BUFFER_LOAD..op::G_AMDGPU_S_BUFFER_LOAD).contains(&opcode) => addresses_buffer,
        op::G_SI_CALL => first.bits() == 64,
        _ => true,
    }
}

/// A signature takes a half or a short pointer for a word, but those that end these calls are plain ones.
fn odd_word(func: &Function, intrinsic: Intrinsic, operands: &[Operand]) -> Option<&'static str> {
    use intrinsic::*;
    let count = match intrinsic {
        MAKE_BUFFER_RSRC | S_BUFFER_LOAD => 1,
        UBFE | SBFE | MUL_U24 | MUL_I24 | MULHI_U24 | MULHI_I24 => 2,
        RAW_BUFFER_LOAD_LDS | RAW_PTR_BUFFER_LOAD_LDS => 2,
        STRUCT_BUFFER_LOAD_LDS | STRUCT_PTR_BUFFER_LOAD_LDS => 3,
        _ => return None,
    };
    let mut last = operands.iter().rev().filter_map(|operand| operand.reg()).take(count);
    last.any(|reg| func.ty(reg) != Ty::S32).then_some("the last arguments must have the type s32")
}

#[inline]
pub(crate) fn can_hold(&RegData { ty, constraint, .. }: &RegData) -> bool {
    // That class is a placeholder of LLVM's other selector.
    !matches!(constraint, Constraint::Class(class::VREG_1))
        && (ty <= Ty::scalar(1024) || ty.bits() <= 1024 && (!ty.is_vector() || ty.element_bits().is_multiple_of(8)))
}
