//! The opcodes for each kind of access. Any form of an operation stands for all its forms.

use super::Unit;
use crate::amdgpu::prelude::*;

/// One access, by each unit that can make it.
#[derive(Clone, Copy)]
pub struct Family {
    flat: Option<Opcode>,
    global: Option<Opcode>,
    scratch: Option<Opcode>,
    buffer: Option<Opcode>,
    pub lds: Option<Opcode>,
}

impl Family {
    const NONE: Family = Family { flat: None, global: None, scratch: None, buffer: None, lds: None };

    pub const fn buffer(opcode: Opcode) -> Family {
        Family { buffer: Some(opcode), ..Family::NONE }
    }

    pub const fn global(opcode: Opcode) -> Family {
        Family { global: Some(opcode), ..Family::NONE }
    }

    pub const fn lds(opcode: Opcode) -> Family {
        Family { lds: Some(opcode), ..Family::NONE }
    }

    pub(super) fn member(self, unit: Unit) -> Option<Opcode> {
        match unit {
            Unit::Flat => self.flat,
            Unit::Global => self.global,
            Unit::Scratch => self.scratch,
            Unit::Buffer | Unit::WideBuffer => self.buffer,
            Unit::Lds => self.lds,
        }
    }
}

const fn all(flat: Opcode, global: Opcode, scratch: Opcode, buffer: Opcode, lds: Opcode) -> Family {
    Family { scratch: Some(scratch), ..shared(flat, global, buffer, lds) }
}

/// All but private memory.
const fn shared(flat: Opcode, global: Opcode, buffer: Opcode, lds: Opcode) -> Family {
    Family { flat: Some(flat), global: Some(global), scratch: None, buffer: Some(buffer), lds: Some(lds) }
}

const fn global_or_buffer(global: Opcode, buffer: Opcode) -> Family {
    Family { global: Some(global), ..Family::buffer(buffer) }
}

#[rustfmt::skip]
pub fn load(bytes: u32, signed: bool) -> Option<Family> {
    Some(match (bytes, signed) {
        (1, false) => all(FLAT_LOAD_UBYTE, GLOBAL_LOAD_UBYTE, SCRATCH_LOAD_UBYTE, BUFFER_LOAD_UBYTE_OFFSET, DS_READ_U8),
        (1, true) => all(FLAT_LOAD_SBYTE, GLOBAL_LOAD_SBYTE, SCRATCH_LOAD_SBYTE, BUFFER_LOAD_SBYTE_OFFSET, DS_READ_I8),
        (2, false) => all(FLAT_LOAD_USHORT, GLOBAL_LOAD_USHORT, SCRATCH_LOAD_USHORT, BUFFER_LOAD_USHORT_OFFSET, DS_READ_U16),
        (2, true) => all(FLAT_LOAD_SSHORT, GLOBAL_LOAD_SSHORT, SCRATCH_LOAD_SSHORT, BUFFER_LOAD_SSHORT_OFFSET, DS_READ_I16),
        (4, _) => all(FLAT_LOAD_DWORD, GLOBAL_LOAD_DWORD, SCRATCH_LOAD_DWORD, BUFFER_LOAD_DWORD_OFFSET, DS_READ_B32),
        (8, _) => all(FLAT_LOAD_DWORDX2, GLOBAL_LOAD_DWORDX2, SCRATCH_LOAD_DWORDX2, BUFFER_LOAD_DWORDX2_OFFSET, DS_READ_B64),
        (12, _) => all(FLAT_LOAD_DWORDX3, GLOBAL_LOAD_DWORDX3, SCRATCH_LOAD_DWORDX3, BUFFER_LOAD_DWORDX3_OFFSET, DS_READ_B96),
        (16, _) => all(FLAT_LOAD_DWORDX4, GLOBAL_LOAD_DWORDX4, SCRATCH_LOAD_DWORDX4, BUFFER_LOAD_DWORDX4_OFFSET, DS_READ_B128),
        _ => return None,
    })
}

/// A load into a 16-bit register. LDS has operations of their own only for a half of a word.
pub fn load_half(bytes: u32, signed: bool) -> Option<Family> {
    let half = match (bytes, signed) {
        (1, false) => LOAD_LOW_UBYTE,
        (1, true) => LOAD_LOW_SBYTE,
        (2, _) => LOAD_LOW_SHORT,
        _ => return None,
    };
    Some(Family { lds: load(bytes, signed && bytes == 1)?.lds, ..half })
}

pub const LOAD_LOW_UBYTE: Family = all(
    FLAT_LOAD_UBYTE_D16,
    GLOBAL_LOAD_UBYTE_D16,
    SCRATCH_LOAD_UBYTE_D16,
    BUFFER_LOAD_UBYTE_D16_OFFSET,
    DS_READ_U8_D16,
);
pub const LOAD_LOW_SBYTE: Family = all(
    FLAT_LOAD_SBYTE_D16,
    GLOBAL_LOAD_SBYTE_D16,
    SCRATCH_LOAD_SBYTE_D16,
    BUFFER_LOAD_SBYTE_D16_OFFSET,
    DS_READ_I8_D16,
);
pub const LOAD_LOW_SHORT: Family = all(
    FLAT_LOAD_SHORT_D16,
    GLOBAL_LOAD_SHORT_D16,
    SCRATCH_LOAD_SHORT_D16,
    BUFFER_LOAD_SHORT_D16_OFFSET,
    DS_READ_U16_D16,
);
pub const LOAD_HIGH_UBYTE: Family = all(
    FLAT_LOAD_UBYTE_D16_HI,
    GLOBAL_LOAD_UBYTE_D16_HI,
    SCRATCH_LOAD_UBYTE_D16_HI,
    BUFFER_LOAD_UBYTE_D16_HI_OFFSET,
    DS_READ_U8_D16_HI,
);
pub const LOAD_HIGH_SBYTE: Family = all(
    FLAT_LOAD_SBYTE_D16_HI,
    GLOBAL_LOAD_SBYTE_D16_HI,
    SCRATCH_LOAD_SBYTE_D16_HI,
    BUFFER_LOAD_SBYTE_D16_HI_OFFSET,
    DS_READ_I8_D16_HI,
);
pub const LOAD_HIGH_SHORT: Family = all(
    FLAT_LOAD_SHORT_D16_HI,
    GLOBAL_LOAD_SHORT_D16_HI,
    SCRATCH_LOAD_SHORT_D16_HI,
    BUFFER_LOAD_SHORT_D16_HI_OFFSET,
    DS_READ_U16_D16_HI,
);

#[rustfmt::skip]
pub fn store(bytes: u32) -> Option<Family> {
    Some(match bytes {
        1 => all(FLAT_STORE_BYTE, GLOBAL_STORE_BYTE, SCRATCH_STORE_BYTE, BUFFER_STORE_BYTE_OFFSET, DS_WRITE_B8),
        2 => all(FLAT_STORE_SHORT, GLOBAL_STORE_SHORT, SCRATCH_STORE_SHORT, BUFFER_STORE_SHORT_OFFSET, DS_WRITE_B16),
        4 => all(FLAT_STORE_DWORD, GLOBAL_STORE_DWORD, SCRATCH_STORE_DWORD, BUFFER_STORE_DWORD_OFFSET, DS_WRITE_B32),
        8 => all(FLAT_STORE_DWORDX2, GLOBAL_STORE_DWORDX2, SCRATCH_STORE_DWORDX2, BUFFER_STORE_DWORDX2_OFFSET, DS_WRITE_B64),
        12 => all(FLAT_STORE_DWORDX3, GLOBAL_STORE_DWORDX3, SCRATCH_STORE_DWORDX3, BUFFER_STORE_DWORDX3_OFFSET, DS_WRITE_B96),
        16 => all(FLAT_STORE_DWORDX4, GLOBAL_STORE_DWORDX4, SCRATCH_STORE_DWORDX4, BUFFER_STORE_DWORDX4_OFFSET, DS_WRITE_B128),
        _ => return None,
    })
}

/// A store from bit 16 on.
pub fn store_high(bytes: u32) -> Option<Family> {
    Some(match bytes {
        1 => all(
            FLAT_STORE_BYTE_D16_HI,
            GLOBAL_STORE_BYTE_D16_HI,
            SCRATCH_STORE_BYTE_D16_HI,
            BUFFER_STORE_BYTE_D16_HI_OFFSET,
            DS_WRITE_B8_D16_HI,
        ),
        2 => all(
            FLAT_STORE_SHORT_D16_HI,
            GLOBAL_STORE_SHORT_D16_HI,
            SCRATCH_STORE_SHORT_D16_HI,
            BUFFER_STORE_SHORT_D16_HI_OFFSET,
            DS_WRITE_B16_D16_HI,
        ),
        _ => return None,
    })
}

pub fn load_to_lds(bytes: i64) -> Option<Family> {
    Some(match bytes {
        1 => global_or_buffer(GLOBAL_LOAD_LDS_UBYTE, BUFFER_LOAD_UBYTE_LDS_OFFSET),
        2 => global_or_buffer(GLOBAL_LOAD_LDS_USHORT, BUFFER_LOAD_USHORT_LDS_OFFSET),
        4 => global_or_buffer(GLOBAL_LOAD_LDS_DWORD, BUFFER_LOAD_DWORD_LDS_OFFSET),
        12 => global_or_buffer(GLOBAL_LOAD_LDS_DWORDX3, BUFFER_LOAD_DWORDX3_LDS_OFFSET),
        16 => global_or_buffer(GLOBAL_LOAD_LDS_DWORDX4, BUFFER_LOAD_DWORDX4_LDS_OFFSET),
        _ => return None,
    })
}

/// A type does not tell halves from bfloats, so a pair is taken to be of halves.
#[rustfmt::skip]
pub fn atomic(operation: AtomicOp, ty: Ty) -> Option<Family> {
    use AtomicOp::*;
    Some(match (operation, ty.bits()) {
        (Swap, 32) => shared(FLAT_ATOMIC_SWAP, GLOBAL_ATOMIC_SWAP, BUFFER_ATOMIC_SWAP_OFFSET, DS_WRXCHG_RTN_B32),
        (Swap, 64) => shared(FLAT_ATOMIC_SWAP_X2, GLOBAL_ATOMIC_SWAP_X2, BUFFER_ATOMIC_SWAP_X2_OFFSET, DS_WRXCHG_RTN_B64),
        (CmpSwap, 32) => shared(FLAT_ATOMIC_CMPSWAP, GLOBAL_ATOMIC_CMPSWAP, BUFFER_ATOMIC_CMPSWAP_OFFSET, DS_CMPST_B32),
        (CmpSwap, 64) => shared(FLAT_ATOMIC_CMPSWAP_X2, GLOBAL_ATOMIC_CMPSWAP_X2, BUFFER_ATOMIC_CMPSWAP_X2_OFFSET, DS_CMPST_B64),
        (Add, 32) => shared(FLAT_ATOMIC_ADD, GLOBAL_ATOMIC_ADD, BUFFER_ATOMIC_ADD_OFFSET, DS_ADD_U32),
        (Add, 64) => shared(FLAT_ATOMIC_ADD_X2, GLOBAL_ATOMIC_ADD_X2, BUFFER_ATOMIC_ADD_X2_OFFSET, DS_ADD_U64),
        (Sub, 32) => shared(FLAT_ATOMIC_SUB, GLOBAL_ATOMIC_SUB, BUFFER_ATOMIC_SUB_OFFSET, DS_SUB_U32),
        (Sub, 64) => shared(FLAT_ATOMIC_SUB_X2, GLOBAL_ATOMIC_SUB_X2, BUFFER_ATOMIC_SUB_X2_OFFSET, DS_SUB_U64),
        (SMin, 32) => shared(FLAT_ATOMIC_SMIN, GLOBAL_ATOMIC_SMIN, BUFFER_ATOMIC_SMIN_OFFSET, DS_MIN_I32),
        (SMin, 64) => shared(FLAT_ATOMIC_SMIN_X2, GLOBAL_ATOMIC_SMIN_X2, BUFFER_ATOMIC_SMIN_X2_OFFSET, DS_MIN_I64),
        (UMin, 32) => shared(FLAT_ATOMIC_UMIN, GLOBAL_ATOMIC_UMIN, BUFFER_ATOMIC_UMIN_OFFSET, DS_MIN_U32),
        (UMin, 64) => shared(FLAT_ATOMIC_UMIN_X2, GLOBAL_ATOMIC_UMIN_X2, BUFFER_ATOMIC_UMIN_X2_OFFSET, DS_MIN_U64),
        (SMax, 32) => shared(FLAT_ATOMIC_SMAX, GLOBAL_ATOMIC_SMAX, BUFFER_ATOMIC_SMAX_OFFSET, DS_MAX_I32),
        (SMax, 64) => shared(FLAT_ATOMIC_SMAX_X2, GLOBAL_ATOMIC_SMAX_X2, BUFFER_ATOMIC_SMAX_X2_OFFSET, DS_MAX_I64),
        (UMax, 32) => shared(FLAT_ATOMIC_UMAX, GLOBAL_ATOMIC_UMAX, BUFFER_ATOMIC_UMAX_OFFSET, DS_MAX_U32),
        (UMax, 64) => shared(FLAT_ATOMIC_UMAX_X2, GLOBAL_ATOMIC_UMAX_X2, BUFFER_ATOMIC_UMAX_X2_OFFSET, DS_MAX_U64),
        (And, 32) => shared(FLAT_ATOMIC_AND, GLOBAL_ATOMIC_AND, BUFFER_ATOMIC_AND_OFFSET, DS_AND_B32),
        (And, 64) => shared(FLAT_ATOMIC_AND_X2, GLOBAL_ATOMIC_AND_X2, BUFFER_ATOMIC_AND_X2_OFFSET, DS_AND_B64),
        (Or, 32) => shared(FLAT_ATOMIC_OR, GLOBAL_ATOMIC_OR, BUFFER_ATOMIC_OR_OFFSET, DS_OR_B32),
        (Or, 64) => shared(FLAT_ATOMIC_OR_X2, GLOBAL_ATOMIC_OR_X2, BUFFER_ATOMIC_OR_X2_OFFSET, DS_OR_B64),
        (Xor, 32) => shared(FLAT_ATOMIC_XOR, GLOBAL_ATOMIC_XOR, BUFFER_ATOMIC_XOR_OFFSET, DS_XOR_B32),
        (Xor, 64) => shared(FLAT_ATOMIC_XOR_X2, GLOBAL_ATOMIC_XOR_X2, BUFFER_ATOMIC_XOR_X2_OFFSET, DS_XOR_B64),
        (Inc, 32) => shared(FLAT_ATOMIC_INC, GLOBAL_ATOMIC_INC, BUFFER_ATOMIC_INC_OFFSET, DS_INC_U32),
        (Inc, 64) => shared(FLAT_ATOMIC_INC_X2, GLOBAL_ATOMIC_INC_X2, BUFFER_ATOMIC_INC_X2_OFFSET, DS_INC_U64),
        (Dec, 32) => shared(FLAT_ATOMIC_DEC, GLOBAL_ATOMIC_DEC, BUFFER_ATOMIC_DEC_OFFSET, DS_DEC_U32),
        (Dec, 64) => shared(FLAT_ATOMIC_DEC_X2, GLOBAL_ATOMIC_DEC_X2, BUFFER_ATOMIC_DEC_X2_OFFSET, DS_DEC_U64),
        (FAdd, 32) if ty.is_vector() =>
            shared(FLAT_ATOMIC_PK_ADD_F16, GLOBAL_ATOMIC_PK_ADD_F16, BUFFER_ATOMIC_PK_ADD_F16_OFFSET, DS_PK_ADD_F16),
        (BrainAdd, 32) => Family::buffer(BUFFER_ATOMIC_PK_ADD_BF16_OFFSET),
        _ if ty.is_vector() => return None,
        (FAdd, 32) => shared(FLAT_ATOMIC_ADD_F32, GLOBAL_ATOMIC_ADD_F32, BUFFER_ATOMIC_ADD_F32_OFFSET, DS_ADD_F32),
        (FAdd, 64) => shared(FLAT_ATOMIC_ADD_F64, GLOBAL_ATOMIC_ADD_F64, BUFFER_ATOMIC_ADD_F64_OFFSET, DS_ADD_F64),
        (FMin, 32) => shared(FLAT_ATOMIC_FMIN, GLOBAL_ATOMIC_FMIN, BUFFER_ATOMIC_FMIN_OFFSET, DS_MIN_F32),
        (FMin, 64) => shared(FLAT_ATOMIC_MIN_F64, GLOBAL_ATOMIC_MIN_F64, BUFFER_ATOMIC_MIN_F64_OFFSET, DS_MIN_F64),
        (FMax, 32) => shared(FLAT_ATOMIC_FMAX, GLOBAL_ATOMIC_FMAX, BUFFER_ATOMIC_FMAX_OFFSET, DS_MAX_F32),
        (FMax, 64) => shared(FLAT_ATOMIC_MAX_F64, GLOBAL_ATOMIC_MAX_F64, BUFFER_ATOMIC_MAX_F64_OFFSET, DS_MAX_F64),
        (SubClamp, 32) => shared(FLAT_ATOMIC_CSUB_U32, GLOBAL_ATOMIC_CSUB, BUFFER_ATOMIC_CSUB_OFFSET, DS_SUB_CLAMP_U32),
        (CondSub, 32) => shared(FLAT_ATOMIC_COND_SUB_U32, GLOBAL_ATOMIC_COND_SUB_U32, BUFFER_ATOMIC_COND_SUB_U32_OFFSET, DS_COND_SUB_U32),
        _ => return None,
    })
}
