//! Register classes, under LLVM's names.

use gmir::target::ClassInfo;
use gmir::{Bank, PhysReg, RegClass, SubReg, Ty};

use crate::reg::{self, File};
use crate::{bank, sub};

/// A class is a width and a union of these groups of registers.
mod group {
    pub const UNSAVED_SGPR: u16 = 1 << 0;
    pub const UNSAVED_GFX_SGPR: u16 = 1 << 1;
    pub const SGPR: u16 = 1 << 2 | UNSAVED_SGPR | UNSAVED_GFX_SGPR;
    pub const M0: u16 = 1 << 3;
    pub const EXEC_LO: u16 = 1 << 4;
    pub const EXEC_HI: u16 = 1 << 5;
    pub const NULL: u16 = 1 << 6;
    /// `$vcc`, the trap handler's registers, and the remaining special ones.
    pub const OTHER: u16 = 1 << 7;
    pub const SCALAR: u16 = SGPR | M0 | EXEC_LO | EXEC_HI | NULL | OTHER;
    /// The first 128, even and odd.
    pub const LOW_VGPR: u16 = 0b0011 << 8;
    pub const EVEN_VGPR: u16 = 0b0101 << 8;
    pub const VGPR: u16 = 0b1111 << 8;
    pub const EVEN_AGPR: u16 = 1 << 12;
    pub const AGPR: u16 = 1 << 13 | EVEN_AGPR;
}

include!(concat!(env!("OUT_DIR"), "/class.rs"));

/// The widths of a register and of the tuples that exist.
pub const WIDTHS: [u32; 14] = [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 512, 1024];

/// The position in [`WIDTHS`] of the narrowest that holds `bits`. A family of classes is numbered in this order.
const fn rank(bits: u32) -> Option<u8> {
    match bits {
        1..=384 => Some(((bits - 1) / 32) as u8),
        385..=512 => Some(12),
        513..=1024 => Some(13),
        _ => None,
    }
}

pub const fn name(class: RegClass) -> &'static str {
    INFO[class.index()].name
}

pub const fn bits(class: RegClass) -> u32 {
    INFO[class.index()].bits
}

/// The usual class for `bits` in the SGPR, VGPR or AGPR bank, never narrower than a word.
/// [`Subtarget::class_for`](crate::Subtarget::class_for) also knows lane masks, halves and when to ask for alignment.
#[inline]
pub const fn of(bank: Bank, bits: u32, aligned: bool) -> Option<RegClass> {
    let Some(rank) = rank(bits) else { return None };
    let first = match bank {
        bank::SGPR if rank < 2 => SREG_32.0,
        bank::SGPR => SGPR_32.0,
        bank::VGPR if aligned && rank > 0 => VREG_64_ALIGN2.0 - 1,
        bank::VGPR => VGPR_32.0,
        bank::AGPR if aligned && rank > 0 => AREG_64_ALIGN2.0 - 1,
        bank::AGPR => AGPR_32.0,
        _ => return None,
    };
    Some(RegClass(first + rank))
}

/// The class for `bits` that the lanes which are off hold too.
pub const fn whole_wave(bits: u32) -> Option<RegClass> {
    match rank(bits) {
        _ if bits == 16 => Some(WAVE_16),
        Some(rank) => Some(RegClass(WAVE_32.0 + rank)),
        None => None,
    }
}

pub const fn is_whole_wave(class: RegClass) -> bool {
    WAVE_16.0 <= class.0 && class.0 <= WAVE_1024.0
}

/// The part of a class whose vector tuples start at an even register.
#[inline]
pub const fn aligned(class: RegClass) -> RegClass {
    const fn within(class: RegClass, first: RegClass, last: RegClass) -> bool {
        first.0 <= class.0 && class.0 <= last.0
    }
    match class {
        VS_64 => VS_64_ALIGN2,
        _ if within(class, VREG_64, VREG_1024) => RegClass(class.0 - VREG_64.0 + VREG_64_ALIGN2.0),
        _ if within(class, AREG_64, AREG_1024) => RegClass(class.0 - AREG_64.0 + AREG_64_ALIGN2.0),
        _ if within(class, AV_64, AV_1024) => RegClass(class.0 - AV_64.0 + AV_64_ALIGN2.0),
        _ => class,
    }
}

/// Whether the class has any register of the bank. Lane masks count as scalar.
#[inline]
pub const fn has_bank(class: RegClass, bank: Bank) -> bool {
    MEMBERS[class.index()] & groups_of(bank) != 0
}

#[inline]
const fn groups_of(bank: Bank) -> u16 {
    match bank {
        bank::VGPR => group::VGPR,
        bank::AGPR => group::AGPR,
        _ => group::SCALAR,
    }
}

/// The bank of a register of this class and type. A scalar register of type `s1` is a lane mask.
#[inline]
pub fn bank(class: RegClass, ty: Ty) -> Bank {
    match class {
        VREG_1 | SREG_1 | SREG_1_XEXEC => bank::VCC,
        _ if has_bank(class, bank::VGPR) => bank::VGPR,
        _ if has_bank(class, bank::AGPR) => bank::AGPR,
        _ if ty == Ty::S1 => bank::VCC,
        _ => bank::SGPR,
    }
}

/// Whether every register of `inner` is one of `outer`.
#[inline]
pub const fn is_subclass(inner: RegClass, outer: RegClass) -> bool {
    bits(inner) == bits(outer) && MEMBERS[inner.index()] & !MEMBERS[outer.index()] == 0
}

#[inline]
pub fn holds(class: RegClass, register: PhysReg) -> bool {
    Members::of_register(register).lie_within(class)
}

/// The largest class that lies within both.
#[inline]
pub fn common(a: RegClass, b: RegClass) -> Option<RegClass> {
    if is_subclass(a, b) {
        return Some(a);
    }
    if is_subclass(b, a) { Some(b) } else { largest_within(a, b) }
}

#[cold]
fn largest_within(a: RegClass, b: RegClass) -> Option<RegClass> {
    let within =
        (0..INFO.len() as u8).rev().map(RegClass).filter(|&class| is_subclass(class, a) && is_subclass(class, b));
    within.max_by_key(|class| MEMBERS[class.index()].count_ones())
}

/// A set of registers of one width: a class, the same part of each of its registers, or one register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Members {
    /// Empty for a register that no class holds.
    groups: u16,
    pub bits: u32,
}

impl Members {
    const EVEN: u16 = group::EVEN_VGPR | group::EVEN_AGPR;

    #[inline]
    pub fn of_class(class: RegClass) -> Members {
        Members { groups: MEMBERS[class.index()], bits: bits(class) }
    }

    pub fn of_register(register: PhysReg) -> Members {
        let reg::Place { file, index, bits, .. } = reg::decode(register);
        let evenly = |all: u16| if index % 2 == 0 { all & Self::EVEN } else { all & !Self::EVEN };
        let groups = match (file, register) {
            (File::Vgpr, _) if index < 128 => evenly(group::LOW_VGPR),
            (File::Vgpr, _) => evenly(group::VGPR & !group::LOW_VGPR),
            (File::Agpr, _) => evenly(group::AGPR),
            (File::Sgpr | File::Ttmp, _) if index % scalar_alignment(bits) != 0 => 0,
            (File::Sgpr, _) => match index {
                ..30 => group::UNSAVED_SGPR,
                30..32 | 36..64 => group::UNSAVED_GFX_SGPR,
                _ => group::SGPR,
            },
            (_, reg::M0) => group::M0,
            (_, reg::EXEC | reg::EXEC_LO) => group::EXEC_LO,
            (_, reg::EXEC_HI) => group::EXEC_HI,
            (_, reg::SGPR_NULL | reg::SGPR_NULL64) => group::NULL,
            (_, reg::LDS_DIRECT) => group::VGPR | group::OTHER,
            (_, reg::SCC | reg::MODE | reg::PC_REG | reg::SP_REG | reg::FP_REG | reg::PRIVATE_RSRC_REG) => 0,
            _ => group::OTHER,
        };
        Members { groups, bits }
    }

    /// `None` if the registers have no such part.
    #[inline]
    pub fn part(self, part: SubReg) -> Option<Members> {
        if part == SubReg::WHOLE {
            return Some(self);
        }
        let (word, bits) = (sub::offset(part) / 32, sub::bits(part));
        let is_aligned = self.groups & group::SCALAR == 0 || word % scalar_alignment(bits) == 0;
        let mut groups = self.groups & !(group::M0 | if word == 0 { group::EXEC_HI } else { group::EXEC_LO });
        if self.bits > 64 {
            groups &= !(group::EXEC_LO | group::EXEC_HI);
        }
        if word % 2 == 1 {
            // The group of odd registers is the bit after that of even ones.
            groups |= (groups & Self::EVEN) << 1;
        }
        (is_aligned && bits < self.bits && sub::offset(part) + bits <= self.bits).then_some(Members { groups, bits })
    }

    #[inline]
    pub fn lie_within(self, class: RegClass) -> bool {
        // A scalar half has a whole register.
        let bits = if matches!(class, VS_16 | VS_16_LO128) && self.are_all_in(bank::SGPR) { 32 } else { bits(class) };
        self.bits == bits && self.groups != 0 && self.groups & !MEMBERS[class.index()] == 0
    }

    #[inline]
    pub fn are_all_in(self, bank: Bank) -> bool {
        self.groups & !groups_of(bank) == 0
    }

    /// Whether this part of each starts at an even register.
    pub fn start_even(self, part: SubReg) -> bool {
        self.groups & !Self::EVEN == 0 && sub::offset(part).is_multiple_of(64)
    }
}

/// In words.
const fn scalar_alignment(bits: u32) -> u32 {
    match bits {
        ..=32 => 1,
        64 => 2,
        _ => 4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_finds_its_class() {
        for width in WIDTHS.into_iter().skip(2) {
            let found = |bank, even| name(of(bank, width, even).unwrap());
            assert_eq!(found(bank::SGPR, true), format!("sgpr_{width}"));
            assert_eq!(found(bank::VGPR, false), format!("vreg_{width}"));
            assert_eq!(found(bank::AGPR, true), format!("areg_{width}_align2"));
            assert_eq!(Some(aligned(of(bank::VGPR, width, false).unwrap())), of(bank::VGPR, width, true));
        }
        assert_eq!((of(bank::VGPR, 16, true), of(bank::SGPR, 48, false)), (Some(VGPR_32), Some(SREG_64)));
        assert_eq!((of(bank::VGPR, 416, false), of(bank::VGPR, 1025, false)), (Some(VREG_512), None));
    }

    #[test]
    fn classes_meet_in_their_largest_common_part() {
        assert_eq!(common(SREG_32_XM0, SREG_32_XEXEC_HI), Some(SREG_32_XEXEC_HI_AND_SREG_32_XM0));
        assert_eq!(common(AV_64_ALIGN2, VS_64), Some(VREG_64_ALIGN2));
        assert_eq!(common(VS_32, SREG_32), Some(SREG_32));
        assert_eq!((common(VGPR_32, SREG_32), common(VGPR_32, VREG_64)), (None, None));
    }
}
