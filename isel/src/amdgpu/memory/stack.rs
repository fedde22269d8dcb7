//! Addresses on the stack, and of globals that the linker places.
//!
//! Where buffer instructions reach the stack, the stack pointer counts the bytes of a whole wave, and so is the
//! address of one lane times the size of the wave.

use crate::amdgpu::prelude::*;

pub fn symbol(cx: &mut Cx, inst: Inst) -> Selected {
    let result = cx.result();
    let opcode = if cx.is(result, SCALAR) { S_MOV_B32 } else { V_MOV_B32_e32 };
    cx.emit(opcode, &[result], &[cx.func.inputs(inst)[0]]);
    Some(())
}

fn scale(cx: &Cx) -> i64 {
    if cx.has(FlatScratch) { 0 } else { cx.target.wave_size().ilog2().into() }
}

pub fn lane_address(cx: &mut Cx, inst: Inst) -> Selected {
    let (result, wave_address) = (cx.result(), cx.frame_register(cx.func.inputs(inst)[0]));
    match scale(cx) {
        0 => cx.emit(COPY, &[result], &[wave_address]),
        scale if cx.is(result, SCALAR) => cx.emit(S_LSHR_B32, &[result], &operands![wave_address, scale]),
        scale => cx.emit(V_LSHRREV_B32_e64, &[result], &operands![scale, wave_address]),
    };
    Some(())
}

pub fn restore(cx: &mut Cx, inst: Inst) -> Selected {
    let address = cx.in_bank(cx.trace(cx.func.input(inst, 0)).reg, bank::SGPR);
    let wave_address = match scale(cx) {
        0 => address,
        scale => cx.compute(S_LSHL_B32, &args![address, scale]),
    };
    cx.copy_to_phys(cx.target.abi.stack_pointer, wave_address);
    Some(())
}

impl Cx<'_> {
    /// A kernel has no registers for its stack until its frame is laid out, and only a copy may name the placeholders.
    pub(super) fn frame_register(&mut self, operand: Operand) -> Operand {
        let class = match operand.phys() {
            Some(reg::PRIVATE_RSRC_REG) => class::SGPR_128,
            Some(reg::SP_REG | reg::FP_REG) => class::SREG_32,
            _ => return operand,
        };
        let copy = self.func.new_reg(Ty::scalar(class::bits(class)), gmir::Constraint::Class(class));
        self.insert(COPY, &[Operand::def(copy)], &[operand]);
        copy.into()
    }
}
