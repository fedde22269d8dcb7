//! The numbers by which instructions name registers.
//!
//! The low nine bits are those of a vector instruction's source. Each layout takes the bits that it needs.

use gmir::PhysReg;

use super::Family;
use crate::reg::{self, File, Place};
use crate::{OperandDesc, class};

pub const VECTOR: u8 = 8;
pub const ACCUMULATOR: u8 = 9;
pub const UPPER_HALF: u8 = 10;

/// The bits that a VGPR from 128 on has.
pub const HIGH_VGPR: u32 = 1 << VECTOR | 0x80;

pub const EXEC: u32 = 126;

/// The first and the last of the floats that are inline.
pub const FIRST_FLOAT: u32 = 240;
pub const INVERSE_TWO_PI: u32 = 248;

/// In place of a register: the value is in the next word, or the next word tells more of the first source.
pub const LITERAL: u32 = 255;
pub const SDWA: u32 = 249;
pub const DPP: u32 = 250;

/// Whether an operand's field spends the top bit of a VGPR's number on a half.
pub fn is_low(slot: &OperandDesc) -> bool {
    use class::*;
    matches!(slot.class, Some(VGPR_16_LO128 | VGPR_32_LO128 | VS_16_LO128 | VS_32_LO128))
}

/// The first number and the size of the scalar registers, and of the trap handler's.
fn numbered(family: Family) -> [(File, u32, u32); 2] {
    let (first_ttmp, ttmps) = if family == Family::Gfx8 { (112, 12) } else { (108, 16) };
    [(File::Sgpr, 0, if family.is_rdna() { 106 } else { 102 }), (File::Ttmp, first_ttmp, ttmps)]
}

/// The register that reads as zero, on the GPUs that have it.
pub fn null(family: Family) -> u32 {
    if family.is_since_gfx11() { 124 } else { 125 }
}

fn named(family: Family) -> impl Iterator<Item = (PhysReg, u32)> {
    let (is_rdna, is_gfx11, since_gfx9) = (family.is_rdna(), family.is_since_gfx11(), family != Family::Gfx8);
    let all = [
        (true, reg::VCC, 106),
        (true, reg::VCC_LO, 106),
        (true, reg::VCC_HI, 107),
        (true, reg::EXEC, EXEC),
        (true, reg::EXEC_LO, EXEC),
        (true, reg::EXEC_HI, EXEC + 1),
        (true, reg::M0, if is_gfx11 { 125 } else { 124 }),
        (is_rdna, reg::SGPR_NULL, null(family)),
        (is_rdna, reg::SGPR_NULL64, null(family)),
        (!is_rdna, reg::FLAT_SCR, 102),
        (!is_rdna, reg::FLAT_SCR_LO, 102),
        (!is_rdna, reg::FLAT_SCR_HI, 103),
        (!is_rdna, reg::XNACK_MASK, 104),
        (!is_rdna, reg::XNACK_MASK_LO, 104),
        (!is_rdna, reg::XNACK_MASK_HI, 105),
        (since_gfx9, reg::SRC_SHARED_BASE, 235),
        (since_gfx9, reg::SRC_SHARED_LIMIT, 236),
        (since_gfx9, reg::SRC_PRIVATE_BASE, 237),
        (since_gfx9, reg::SRC_PRIVATE_LIMIT, 238),
        (since_gfx9 && !is_gfx11, reg::SRC_POPS_EXITING_WAVE_ID, 239),
        (!is_gfx11, reg::SRC_VCCZ, 251),
        (!is_gfx11, reg::SRC_EXECZ, 252),
        (true, reg::SRC_SCC, 253),
        (!is_gfx11 && !family.has_unified_registers(), reg::LDS_DIRECT, 254),
    ];
    all.into_iter().filter_map(|(exists, register, number)| exists.then_some((register, number)))
}

/// `None` if the GPUs of the family have no such register.
pub fn number(family: Family, register: PhysReg) -> Option<u32> {
    let Place { file, index, high_half, bits } = reg::decode(register);
    match file {
        File::Vgpr | File::Agpr => Some(
            index | 1 << VECTOR | u32::from(file == File::Agpr) << ACCUMULATOR | u32::from(high_half) << UPPER_HALF,
        ),
        File::Special => named(family).find(|&(known, _)| known == register).map(|(_, number)| number),
        _ => {
            let (_, first, size) = numbered(family).into_iter().find(|&(known, ..)| known == file)?;
            (!high_half && index + bits.div_ceil(32) <= size).then_some(first + index)
        }
    }
}

/// The register of so many bits that starts at a number.
pub fn register(family: Family, number: u32, bits: u32) -> Option<PhysReg> {
    let (words, has) = (bits.div_ceil(32), |bit: u8| number >> bit & 1 != 0);
    if has(VECTOR) {
        let index = Some(number & 0xff).filter(|index| index + words <= reg::file_size(File::Vgpr))?;
        let whole = if has(ACCUMULATOR) { reg::agpr(index, words) } else { reg::vgpr(index, words) };
        return match (bits, has(UPPER_HALF)) {
            (16, true) => Some(reg::hi16(whole)),
            (16, false) => Some(reg::lo16(whole)),
            _ => Some(whole),
        };
    }
    match numbered(family).into_iter().find(|&(_, first, size)| first <= number && number + words <= first + size) {
        Some((File::Sgpr, ..)) => Some(reg::sgpr(number, words)),
        Some((_, first, _)) => Some(reg::ttmp(number - first, words)),
        None => named(family).find(|&(known, own)| own == number && reg::bits(known) == 32 * words).map(|it| it.0),
    }
}
