//! What gfx6 and gfx7 have no instruction or constant for.

use gmir::InsertPoint;
use gmir_amdgpu::Desc;

use super::prelude::*;

pub fn multiply_add(cx: &mut Cx, inst: Inst) -> Selected {
    let ([left, right, addend], carry_out) = (cx.bound_regs(), cx.func.result(inst, 1));
    let is_signed = cx.func.opcode(inst) == G_AMDGPU_MAD_I64_I32;
    (!is_signed || cx.func.use_count(carry_out) == 0).needs("the 65th bit of a signed sum to be unread")?;
    let opcodes = [V_MUL_LO_U32_e64, if is_signed { V_MUL_HI_I32_e64 } else { V_MUL_HI_U32_e64 }];
    let mut words = opcodes.map(|opcode| cx.compute(opcode, &args![left, right]));
    if cx.trace(addend).constant != Some(0) || cx.func.use_count(carry_out) > 0 {
        let (sum, carry, terms) =
            ([32; 2].map(|bits| cx.new_vgpr(bits)), cx.new_mask(), [0, 1].map(|at| cx.word(addend, at)));
        cx.alu(V_ADD_CO_U32_e64, &[sum[0], carry], &[words[0].into(), terms[0]]);
        cx.alu(V_ADDC_U32_e64, &[sum[1], carry_out], &[words[1].into(), terms[1], carry.into()]);
        words = sum;
    }
    cx.sequence(cx.result(), &words);
    Some(())
}

pub fn swap_bytes(cx: &mut Cx, _: Inst) -> Selected {
    let [value] = cx.bound_regs();
    let [even, odd] = [24, 8].map(|by| cx.compute(V_ALIGNBIT_B32_e64, &args![value, value, by]));
    if cx.is(cx.result(), V32) {
        return cx.select_as(V_BFI_B32_e64, &args![0x00ff_00ff, even, odd]);
    }
    // Each half is swapped by itself.
    cx.select_as(V_BFI_B32_e64, &args![0x00ff_00ff, odd, even])
}

impl Cx<'_> {
    pub(super) fn pack_by_masks(&mut self, result: Reg, [low, high]: [super::source::Half; 2]) {
        let low = if low.is_high { self.compute(V_LSHRREV_B32_e64, &args![16, low.reg]) } else { low.reg };
        let high = if high.is_high { high.reg } else { self.compute(V_LSHLREV_B32_e64, &args![16, high.reg]) };
        self.alu(V_BFI_B32_e64, &[result], &args![0xffff, low, high]);
    }
}

/// The rules take 1/(2π) for an inline constant. Here it gets a register of its reader's unit.
pub fn spell_out_constants(func: &mut Function) {
    for inst in Vec::from_iter(func.all_insts()) {
        let Some(desc) = Desc::of(func.opcode(inst)) else { continue };
        for (position, slot) in desc.operands().iter().enumerate().filter(|it| it.1.takes_constant) {
            let Some(value) = func.operands(inst)[position].imm().filter(|&it| inline::is_inverse_two_pi(it)) else {
                continue;
            };
            let (opcode, class) =
                match (func.opcode(inst), desc.encoding.is_valu(), slot.class.map(class::bits) == Some(64)) {
                    (S_MOV_B32 | V_MOV_B32_e32 | V_MOV_B64_PSEUDO, ..) => continue,
                    (S_MOV_B64, ..) => {
                        func.set_opcode(inst, S_MOV_B64_IMM_PSEUDO);
                        continue;
                    }
                    (_, true, false) => (V_MOV_B32_e32, class::VGPR_32),
                    (_, true, true) => (V_MOV_B64_PSEUDO, class::VREG_64),
                    (_, false, false) => (S_MOV_B32, class::SREG_32),
                    (_, false, true) => (S_MOV_B64_IMM_PSEUDO, class::SREG_64),
                };
            let held = func.new_reg(Ty::NONE, gmir::Constraint::Class(class));
            func.insert_machine(
                InsertPoint::Before(inst),
                opcode,
                &[Operand::def(held)],
                &[value.into()],
                func.origin(inst),
            );
            func.set_operand(inst, position, held.into());
        }
    }
}
