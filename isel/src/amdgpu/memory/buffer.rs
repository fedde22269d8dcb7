//! Accesses through a buffer resource.

use gmir_amdgpu::{Form, Role, space};

use super::Unit;
use super::modes::Mode;
use super::opcodes::{self, Family};
use crate::amdgpu::prelude::*;

/// The opcodes for one to four elements.
type ByLength = [Opcode; 4];

const LOAD_WITH_STATUS: ByLength = [
    BUFFER_LOAD_DWORD_TFE_OFFSET,
    BUFFER_LOAD_DWORDX2_TFE_OFFSET,
    BUFFER_LOAD_DWORDX3_TFE_OFFSET,
    BUFFER_LOAD_DWORDX4_TFE_OFFSET,
];
const LOAD_FORMAT: ByLength = [
    BUFFER_LOAD_FORMAT_X_OFFSET,
    BUFFER_LOAD_FORMAT_XY_OFFSET,
    BUFFER_LOAD_FORMAT_XYZ_OFFSET,
    BUFFER_LOAD_FORMAT_XYZW_OFFSET,
];
const LOAD_FORMAT_WITH_STATUS: ByLength = [
    BUFFER_LOAD_FORMAT_X_TFE_OFFSET,
    BUFFER_LOAD_FORMAT_XY_TFE_OFFSET,
    BUFFER_LOAD_FORMAT_XYZ_TFE_OFFSET,
    BUFFER_LOAD_FORMAT_XYZW_TFE_OFFSET,
];
const LOAD_FORMAT_D16: ByLength = [
    BUFFER_LOAD_FORMAT_D16_X_OFFSET,
    BUFFER_LOAD_FORMAT_D16_XY_OFFSET,
    BUFFER_LOAD_FORMAT_D16_XYZ_OFFSET,
    BUFFER_LOAD_FORMAT_D16_XYZW_OFFSET,
];
const LOAD_TYPED: ByLength = [
    TBUFFER_LOAD_FORMAT_X_OFFSET,
    TBUFFER_LOAD_FORMAT_XY_OFFSET,
    TBUFFER_LOAD_FORMAT_XYZ_OFFSET,
    TBUFFER_LOAD_FORMAT_XYZW_OFFSET,
];
const LOAD_TYPED_D16: ByLength = [
    TBUFFER_LOAD_FORMAT_D16_X_OFFSET,
    TBUFFER_LOAD_FORMAT_D16_XY_OFFSET,
    TBUFFER_LOAD_FORMAT_D16_XYZ_OFFSET,
    TBUFFER_LOAD_FORMAT_D16_XYZW_OFFSET,
];
const STORE_FORMAT: ByLength = [
    BUFFER_STORE_FORMAT_X_OFFSET_exact,
    BUFFER_STORE_FORMAT_XY_OFFSET_exact,
    BUFFER_STORE_FORMAT_XYZ_OFFSET_exact,
    BUFFER_STORE_FORMAT_XYZW_OFFSET_exact,
];
const STORE_FORMAT_D16: ByLength = [
    BUFFER_STORE_FORMAT_D16_X_OFFSET_exact,
    BUFFER_STORE_FORMAT_D16_XY_OFFSET_exact,
    BUFFER_STORE_FORMAT_D16_XYZ_OFFSET_exact,
    BUFFER_STORE_FORMAT_D16_XYZW_OFFSET_exact,
];
const STORE_TYPED: ByLength = [
    TBUFFER_STORE_FORMAT_X_OFFSET_exact,
    TBUFFER_STORE_FORMAT_XY_OFFSET_exact,
    TBUFFER_STORE_FORMAT_XYZ_OFFSET_exact,
    TBUFFER_STORE_FORMAT_XYZW_OFFSET_exact,
];
const STORE_TYPED_D16: ByLength = [
    TBUFFER_STORE_FORMAT_D16_X_OFFSET_exact,
    TBUFFER_STORE_FORMAT_D16_XY_OFFSET_exact,
    TBUFFER_STORE_FORMAT_D16_XYZ_OFFSET_exact,
    TBUFFER_STORE_FORMAT_D16_XYZW_OFFSET_exact,
];

fn of_length(opcodes: ByLength, length: u32) -> Option<Family> {
    opcodes.get((length as usize).wrapping_sub(1)).copied().map(Family::buffer)
}

pub fn load(cx: &mut Cx, inst: Inst) -> Selected {
    let result = cx.result();
    let (words, halves) = (cx.size(result).div_ceil(32), cx.memory_bytes()? / 2);
    let family = match cx.func.opcode(inst) {
        G_AMDGPU_BUFFER_LOAD => opcodes::load(4 * words, false),
        G_AMDGPU_BUFFER_LOAD_UBYTE => opcodes::load(1, false),
        G_AMDGPU_BUFFER_LOAD_SBYTE => opcodes::load(1, true),
        G_AMDGPU_BUFFER_LOAD_USHORT => opcodes::load(2, false),
        G_AMDGPU_BUFFER_LOAD_SSHORT => opcodes::load(2, true),
        G_AMDGPU_BUFFER_LOAD_FORMAT => of_length(LOAD_FORMAT, words),
        G_AMDGPU_BUFFER_LOAD_FORMAT_D16 => of_length(LOAD_FORMAT_D16, halves),
        G_AMDGPU_TBUFFER_LOAD_FORMAT => of_length(LOAD_TYPED, words),
        G_AMDGPU_TBUFFER_LOAD_FORMAT_D16 => of_length(LOAD_TYPED_D16, halves),
        G_AMDGPU_BUFFER_LOAD_TFE => of_length(LOAD_WITH_STATUS, words - 1),
        G_AMDGPU_BUFFER_LOAD_UBYTE_TFE => Some(Family::buffer(BUFFER_LOAD_UBYTE_TFE_OFFSET)),
        G_AMDGPU_BUFFER_LOAD_SBYTE_TFE => Some(Family::buffer(BUFFER_LOAD_SBYTE_TFE_OFFSET)),
        G_AMDGPU_BUFFER_LOAD_USHORT_TFE => Some(Family::buffer(BUFFER_LOAD_USHORT_TFE_OFFSET)),
        G_AMDGPU_BUFFER_LOAD_SSHORT_TFE => Some(Family::buffer(BUFFER_LOAD_SSHORT_TFE_OFFSET)),
        _ => of_length(LOAD_FORMAT_WITH_STATUS, words - 1),
    }?;
    let mode = generic_mode(cx, 0)?;
    cx.access(family, Form::empty(), mode, &[result])
}

pub fn store(cx: &mut Cx, inst: Inst) -> Selected {
    let value = cx.func.input(inst, 0);
    let (words, halves) = (cx.size(value).div_ceil(32), cx.memory_bytes()? / 2);
    let (family, value) = match cx.func.opcode(inst) {
        G_AMDGPU_BUFFER_STORE => (opcodes::store(4 * words)?, value),
        G_AMDGPU_BUFFER_STORE_BYTE => (opcodes::store(1)?, cx.stored_value(value, 1)),
        G_AMDGPU_BUFFER_STORE_SHORT => (opcodes::store(2)?, cx.stored_value(value, 2)),
        G_AMDGPU_BUFFER_STORE_FORMAT => (of_length(STORE_FORMAT, words)?, value),
        G_AMDGPU_BUFFER_STORE_FORMAT_D16 => (of_length(STORE_FORMAT_D16, halves)?, value),
        G_AMDGPU_TBUFFER_STORE_FORMAT => (of_length(STORE_TYPED, words)?, value),
        _ => (of_length(STORE_TYPED_D16, halves)?, value),
    };
    let mode = generic_mode(cx, 1)?.with(Role::Vdata, value);
    cx.access(family, Form::EXACT, mode, &[])
}

pub fn atomic(cx: &mut Cx, inst: Inst) -> Selected {
    let operation = match cx.func.opcode(inst) {
        G_AMDGPU_BUFFER_ATOMIC_SWAP => AtomicOp::Swap,
        G_AMDGPU_BUFFER_ATOMIC_CMPSWAP => AtomicOp::CmpSwap,
        G_AMDGPU_BUFFER_ATOMIC_ADD => AtomicOp::Add,
        G_AMDGPU_BUFFER_ATOMIC_SUB => AtomicOp::Sub,
        G_AMDGPU_BUFFER_ATOMIC_SMIN => AtomicOp::SMin,
        G_AMDGPU_BUFFER_ATOMIC_UMIN => AtomicOp::UMin,
        G_AMDGPU_BUFFER_ATOMIC_SMAX => AtomicOp::SMax,
        G_AMDGPU_BUFFER_ATOMIC_UMAX => AtomicOp::UMax,
        G_AMDGPU_BUFFER_ATOMIC_AND => AtomicOp::And,
        G_AMDGPU_BUFFER_ATOMIC_OR => AtomicOp::Or,
        G_AMDGPU_BUFFER_ATOMIC_XOR => AtomicOp::Xor,
        G_AMDGPU_BUFFER_ATOMIC_INC => AtomicOp::Inc,
        G_AMDGPU_BUFFER_ATOMIC_DEC => AtomicOp::Dec,
        G_AMDGPU_BUFFER_ATOMIC_FADD => AtomicOp::FAdd,
        G_AMDGPU_BUFFER_ATOMIC_FADD_BF16 => AtomicOp::BrainAdd,
        G_AMDGPU_BUFFER_ATOMIC_FMIN => AtomicOp::FMin,
        G_AMDGPU_BUFFER_ATOMIC_FMAX => AtomicOp::FMax,
        G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32 => AtomicOp::CondSub,
        _ => AtomicOp::SubClamp,
    };
    let (family, mut data) = (opcodes::atomic(operation, cx.func.ty(cx.result()))?, cx.func.input(inst, 0));
    let mode = generic_mode(cx, if operation == AtomicOp::CmpSwap { 2 } else { 1 })?;
    if operation == AtomicOp::CmpSwap {
        data = cx.new_vgpr(2 * cx.size(data));
        cx.sequence(data, &cx.func.input_regs::<2>(inst));
    }
    cx.atomic_access(family, mode.with(Role::Vdata, data))
}

/// The arguments are the resource, the LDS address, the size, any index, three offsets and a cache policy.
pub fn load_to_lds(cx: &mut Cx, inst: Inst) -> Selected {
    let bytes = cx.func.inputs(inst).get(3)?.imm()?;
    let family = opcodes::load_to_lds(bytes)?;
    let (resource, target, index, [offset, scalar_offset], constants) = match *cx.arguments(inst) {
        [resource, target, _, offset, scalar, constant, policy] => {
            (resource, target, None, [offset, scalar], [constant, policy])
        }
        [resource, target, _, index, offset, scalar, constant, policy] => {
            (resource, target, index.reg(), [offset, scalar], [constant, policy])
        }
        _ => return None,
    };
    let mode = mode(cx, resource, index, offset.reg()?, scalar_offset.reg()?, constants[1].imm()?);
    cx.transfer_to_lds(family, mode.with(Role::Offset, constants[0]), target.reg()?, bytes, space::BUFFER_RESOURCE)
}

/// The mode that the inputs of a generic buffer opcode describe, after its data.
fn generic_mode(cx: &mut Cx, num_data: usize) -> Option<Mode> {
    let [resource, index, offset, scalar_offset, constant, ref format @ .., policy, is_indexed] =
        cx.func.inputs(cx.inst)[num_data..]
    else {
        return None;
    };
    let (index, format) = (index.reg().filter(|_| is_indexed != Operand::Imm(0)), format.first().copied());
    let mode = mode(cx, resource, index, offset.reg()?, scalar_offset.reg()?, policy.imm()?);
    Some(mode.with(Role::Offset, constant).with(Role::Format, format.unwrap_or(Operand::Imm(0))))
}

fn mode(cx: &mut Cx, resource: Operand, index: Option<Reg>, offset: Reg, scalar_offset: Reg, policy: i64) -> Mode {
    let mode = |form, address: Reg| Mode::new(Unit::Buffer, form).with(Role::Vaddr, address);
    let mode = match (index, cx.trace(offset).constant == Some(0)) {
        (None, true) => Mode::new(Unit::Buffer, Form::OFFSET),
        (None, false) => mode(Form::OFFEN, offset),
        (Some(index), true) => mode(Form::IDXEN, index),
        (Some(index), false) => {
            let both = cx.new_vgpr(64);
            cx.sequence(both, &[index, offset]);
            mode(Form::BOTHEN, both)
        }
    };
    let scalar_offset = match cx.trace(scalar_offset).constant {
        Some(0) if cx.has(Gfx12) => reg::SGPR_NULL.into(),
        Some(value) if inline::is_integer(value) && !cx.has(Gfx12) => Operand::Imm(value),
        _ => scalar_offset.into(),
    };
    (mode.with(Role::Srsrc, resource).with(Role::Soffset, scalar_offset))
        .with(Role::Cpol, policy & cx.target.cache_policy_bits())
        .with(Role::Swz, i64::from(policy & cx.target.swizzle_bit() != 0))
}
