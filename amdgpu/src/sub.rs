//! Sub-registers: halves, words and runs of words.

use gmir::SubReg;
use gmir::target::SubRegInfo;

include!(concat!(env!("OUT_DIR"), "/sub.rs"));

/// The part of `bits` that starts at bit `offset`, if it has a name.
#[inline]
pub const fn of(offset: u32, bits: u32) -> Option<SubReg> {
    if bits == 16 && offset.is_multiple_of(16) && offset < 1024 {
        return Some(SubReg(LO16.0 + (offset / 16) as u8));
    }
    if !(offset | bits).is_multiple_of(32) || bits > 512 {
        return None;
    }
    let (first, starts) = RUNS[bits as usize / 32];
    if offset / 32 < starts { Some(SubReg((first + offset / 32) as u8)) } else { None }
}

/// `sub0` to `sub31`.
pub const fn word(index: u32) -> SubReg {
    assert!(index < 32, "no register has so many words");
    SubReg(SUB0.0 + index as u8)
}

/// The pseudo instructions for indexed elements name the word that they count from by LLVM's number for it.
pub const WORD_NUMBERS: [i64; 32] = [
    3, 11, 21, 31, 41, 51, 61, 71, 81, 91, 101, 111, 121, 131, 141, 151, 161, 171, 180, 189, 198, 207, 216, 225, 234,
    243, 251, 259, 266, 272, 277, 281,
];

/// The word that such an operand names.
pub fn word_named(operand: gmir::Operand) -> Option<u32> {
    match operand {
        gmir::Operand::SubReg(part) => Some(offset(part) / 32),
        _ => WORD_NUMBERS.iter().position(|&number| Some(number) == operand.imm()).map(|word| word as u32),
    }
}

pub const fn offset(part: SubReg) -> u32 {
    INFO[part.index()].offset
}

/// 0 for [`SubReg::WHOLE`].
pub const fn bits(part: SubReg) -> u32 {
    INFO[part.index()].bits
}

/// The part `inner` of the part `outer`.
pub const fn compose(outer: SubReg, inner: SubReg) -> Option<SubReg> {
    if bits(inner) == 0 { Some(outer) } else { of(offset(outer) + offset(inner), bits(inner)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_is_found_by_its_place() {
        for (number, part) in INFO.iter().enumerate().skip(1) {
            assert_eq!(of(part.offset, part.bits), Some(SubReg(number as u8)), "{}", part.name);
        }
        assert_eq!((of(8, 16), of(0, 224), of(992, 64), of(0, 0)), (None, None, None, None));
        assert_eq!(compose(SUB2_SUB3, SUB1_HI16), Some(SUB3_HI16));
    }
}
