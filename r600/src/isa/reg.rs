//! Physical registers: `$t0` to `$t127` with four channels each, and the names that stand for other sources.

use std::fmt::Write;
use std::ops::Range;

use gmir::PhysReg;

const TEMPORARIES: u32 = 128;
const CHANNELS: &str = "xyzw";
const SPECIAL: [&str; 7] = ["zero", "one_int", "half", "one", "alu_literal_x", "alu_const", "pred_sel_off"];

/// The sources that are constants, with their bits.
pub const INLINE: [(PhysReg, u32); 4] =
    [(ZERO, 0), (special(1), 1), (special(2), 0.5f32.to_bits()), (special(3), 1f32.to_bits())];
pub const ZERO: PhysReg = special(0);
/// The source is the instruction's literal.
pub const LITERAL: PhysReg = special(4);
/// The source is a word of a constant buffer.
pub const CONSTANT: PhysReg = special(5);
pub const UNPREDICATED: PhysReg = special(6);

/// A register is a run of words in one file, in which the special ones follow the channels.
const fn run(first: u32, count: u32) -> PhysReg {
    PhysReg(first << 3 | count)
}

pub fn words(register: PhysReg) -> Range<u32> {
    register.0 >> 3..(register.0 >> 3) + (register.0 & 7)
}

const fn special(index: u32) -> PhysReg {
    channel(TEMPORARIES, index)
}

pub const fn channel(temporary: u32, channel: u32) -> PhysReg {
    run(4 * temporary + channel, 1)
}

/// The single channels that make up a register.
pub fn channels(register: PhysReg) -> impl Iterator<Item = PhysReg> {
    words(register).map(|word| run(word, 1))
}

pub fn is_temporary(register: PhysReg) -> bool {
    words(register).start < 4 * TEMPORARIES
}

pub(super) fn find(name: &str) -> Option<PhysReg> {
    if let Some(index) = SPECIAL.iter().position(|&special| special == name) {
        return Some(special(index as u32));
    }
    let (number, letters) = name.strip_prefix('t')?.split_once('_')?;
    let temporary = number.parse().ok().filter(|&temporary: &u32| temporary < TEMPORARIES)?;
    let first = CHANNELS.find(letters).filter(|_| letters.len() == 1 || letters == "xy" || letters == CHANNELS)?;
    Some(run(4 * temporary + first as u32, letters.len() as u32))
}

pub(super) fn write_name(register: PhysReg, name: &mut String) {
    let words = words(register);
    match words.start.checked_sub(4 * TEMPORARIES) {
        Some(index) => name.push_str(SPECIAL[index as usize]),
        None => _ = write!(name, "t{}_{}", words.start / 4, &CHANNELS[words.start as usize % 4..][..words.len()]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_llvms_names_are_registers() {
        for name in ["t0_x", "t127_w", "t3_xy", "t9_xyzw", "zero", "pred_sel_off"] {
            let mut written = String::new();
            write_name(find(name).unwrap(), &mut written);
            assert_eq!(written, name);
        }
        assert_eq!(["t128_x", "t0_yz", "t0_", "t0", "tx_x"].map(find), [None; 5]);
    }
}
