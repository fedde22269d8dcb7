//! The formats of the vector unit.

use std::ops::Range;

use crate::Role::{self, *};
use crate::code::Family;
use crate::code::format::Format;
use crate::code::source::{self, ACCUMULATOR, UPPER_HALF, VECTOR};
use crate::field::modifier::*;
use crate::{Encoding, Feature, Form, ValueType, class};

const SOURCES: [(Role, Role); 3] = [(Src0, Src0Modifiers), (Src1, Src1Modifiers), (Src2, Src2Modifiers)];

pub fn vop1(f: &mut Format, number: u32) {
    first_source(f);
    f.set(9, number);
    short_register(f, 17..25, Vdst);
    f.put(17..25, Sdst);
    f.set(25, 0b011_1111);
}

pub fn vop2(f: &mut Format, number: u32) {
    first_source(f);
    short_register(f, 9..17, Src1);
    short_register(f, 17..25, Vdst);
    f.set(25, number);
    f.put(32..64, Imm);
}

pub fn vopc(f: &mut Format, number: u32) {
    first_source(f);
    short_register(f, 9..17, Src1);
    f.set(17, number);
    f.set(25, 0b011_1110);
}

fn is_half(f: &Format, role: Role) -> bool {
    f.slot(role).and_then(|slot| slot.class).is_some_and(|it| class::bits(it) == 16)
}

/// In the short formats, the top bit of a register's number picks a half.
fn short_register(f: &mut Format, place: Range<u8>, role: Role) {
    if is_half(f, role) {
        f.bit(place.start + 7, role, UPPER_HALF);
    }
    f.put(place, role);
}

fn first_source(f: &mut Format) {
    if f.desc.form == Form::SDWA {
        sdwa(f);
    } else if f.has(RowMask) {
        f.set(0, source::DPP);
        short_register(f, 32..40, Src0);
        dpp_controls(f, 32);
        for (at, modifiers) in [(52, Src0Modifiers), (54, Src1Modifiers)] {
            f.flag(at, modifiers, NEG);
            f.flag(at + 1, modifiers, ABS);
        }
    } else if f.has(DppCtrl) {
        f.put(0..8, Fi);
        f.put(32..40, Src0);
        f.put(40..64, DppCtrl);
    } else {
        f.takes_literal = true;
        short_register(f, 0..9, Src0);
    }
}

fn sdwa(f: &mut Format) {
    f.set(0, source::SDWA);
    f.put(32..40, Src0);
    if !f.has(Vdst) {
        // On gfx8 a comparison can only write `$vcc`.
        f.implies_vcc = true;
        if f.family == Family::Gfx8 { f.put(45..46, Clamp) } else { f.put(40..48, Sdst) }
    } else {
        // A conversion from small floats has no choice, and writes the whole word.
        f.put_or(40..43, DstSel, 6);
        f.put(43..45, DstUnused);
        f.put(45..46, Clamp);
        f.put(46..48, Omod);
    }
    for (at, select, (source, modifiers)) in [(48, Src0Sel, SOURCES[0]), (56, Src1Sel, SOURCES[1])] {
        f.put(at..at + 3, select);
        f.flag(at + 3, modifiers, SEXT);
        f.flag(at + 4, modifiers, NEG);
        f.flag(at + 5, modifiers, ABS);
        if f.family != Family::Gfx8 {
            f.inverted_bit(at + 7, source, VECTOR);
        }
    }
}

fn dpp_controls(f: &mut Format, word: u8) {
    f.put(word + 8..word + 17, DppCtrl);
    f.put(word + 19..word + 20, BoundCtrl);
    f.put(word + 24..word + 28, BankMask);
    f.put(word + 28..word + 32, RowMask);
}

/// The second word of the long formats. The accumulator of a `MAC` is its result, and has no field.
fn long_sources(f: &mut Format, count: usize) {
    for (at, (source, modifiers)) in (0..).zip(&SOURCES[..count]) {
        if at == 0 && f.has(RowMask) {
            f.set(32, source::DPP);
            f.put(64..72, Src0);
            dpp_controls(f, 64);
        } else {
            f.put(32 + 9 * at..41 + 9 * at, *source);
        }
        if !f.has(Bitop3) {
            f.flag(61 + at, *modifiers, NEG);
        }
    }
    f.takes_literal = f.features.has(Feature::Vop3Literal) && !f.has(RowMask);
}

/// The bits that pick a half, which a 16-bit register names as well as its modifiers do.
fn halves(f: &mut Format, count: usize) {
    for (at, &(source, modifiers)) in (11..).zip(&SOURCES[..count]) {
        // A dot product reads both halves.
        if !f.slot(source).is_some_and(|slot| matches!(slot.ty, ValueType::V2F16 | ValueType::V2BF16)) {
            f.flag(at, modifiers, OP_SEL_0);
        }
        if is_half(f, source) {
            f.bit(at, source, UPPER_HALF);
        }
    }
    if f.has(Vdst) {
        f.flag(14, Src0Modifiers, DST_OP_SEL);
    }
    if is_half(f, Vdst) {
        f.bit(14, Vdst, UPPER_HALF);
    }
}

pub fn vop3(f: &mut Format, number: u32) {
    f.put(0..8, Vdst);
    f.put(15..16, Clamp);
    f.set(16, number);
    f.set(26, if f.family.is_rdna() { 0b11_0101 } else { 0b11_0100 });
    f.put(59..61, Omod);
    if f.has(Attr) {
        return long_interpolation(f);
    }
    let accumulates = f.slot(Src2).is_some_and(|slot| slot.tied_to.is_some());
    let count = if accumulates { 2 } else { 3 };
    long_sources(f, count);
    if f.has(Vdst) && f.has(Sdst) {
        return f.put(8..15, Sdst);
    }
    // A comparison without a result names `$exec`.
    f.put_or(0..8, Sdst, if f.has(Vdst) { 0 } else { source::EXEC });
    if !f.has(Bitop3) {
        (8..).zip(&SOURCES[..count]).for_each(|(at, &(_, modifiers))| f.flag(at, modifiers, ABS));
    }
    if f.has(OpSel) {
        halves(f, count);
    }
    if f.has(Src1) {
        f.put(13..15, ByteSel);
    } else {
        // The two bits that pick a byte of the source lie the other way round.
        f.bit(11, ByteSel, 1);
        f.bit(12, ByteSel, 0);
    }
    if !f.has(RowMask) {
        f.put(11..12, Fi);
        f.put(12..13, BoundCtrl);
    }
    // A truth table takes the bits of the modifiers that only floats have.
    f.put(61..64, Bitop3);
    f.put_from(8..11, Bitop3, 3);
    f.put_from(59..61, Bitop3, 6);
}

/// The attribute stands in the place of the first source.
fn long_interpolation(f: &mut Format) {
    f.put(32..38, Attr);
    f.put(38..40, AttrChan);
    f.put(40..41, High);
    for (at, (source, modifiers)) in [(1, SOURCES[0]), (2, SOURCES[2])] {
        f.put(32 + 9 * at..41 + 9 * at, source);
        f.flag(8 + at, modifiers, ABS);
        f.flag(61 + at, modifiers, NEG);
    }
}

/// The start of a packed instruction, in the word at this bit.
fn packed_header(f: &mut Format, word: u8, number: u32) {
    f.set(word + 16, number);
    if f.family.is_rdna() { f.set(word + 24, 0b1100_1100) } else { f.set(word + 23, 0b1_1010_0111) }
}

pub fn vop3p(f: &mut Format, number: u32) {
    if f.desc.encoding == Encoding::Matrix && !f.family.is_rdna() {
        return mfma(f, number);
    }
    packed_header(f, 0, number);
    f.put(0..8, Vdst);
    f.put(11..13, IndexKey);
    f.put(15..16, Clamp);
    long_sources(f, 3);
    for ((index, upper_select), (_, modifiers)) in (0..).zip([59, 60, 14]).zip(SOURCES) {
        f.flag(8 + index, modifiers, NEG_HI);
        if f.has(OpSel) {
            f.flag(11 + index, modifiers, OP_SEL_0);
        }
        match f.has(modifiers) && f.has(OpSelHi) {
            true => f.flag(upper_select, modifiers, OP_SEL_1),
            false => f.set(upper_select, 1),
        }
    }
}

fn mfma(f: &mut Format, number: u32) {
    /// The instruction that gives the next one its scales.
    const LOAD_SCALES: u32 = 0x2c;
    let word = if f.has(Scale0) { 64 } else { 0 };
    if f.has(Scale0) {
        packed_header(f, 0, LOAD_SCALES);
        for (index, scale, modifiers) in [(0, Scale0, Src0Modifiers), (1, Scale1, Src1Modifiers)] {
            f.put(32 + 9 * index..41 + 9 * index, scale);
            f.flag(11 + index, modifiers, OP_SEL_0);
            f.flag(59 + index, modifiers, OP_SEL_1);
        }
        // The lowest bit of `abid` says that the scales count.
        f.set(word + 11, 1);
    }
    packed_header(f, word, number);
    f.put(word..word + 8, Vdst);
    f.put(word + 8..word + 11, Cbsz);
    f.put(word + 11..word + 15, Abid);
    if f.family.has_unified_registers() {
        f.bit(word + 15, Vdst, ACCUMULATOR);
    }
    for (index, (source, _)) in (0..).zip(SOURCES) {
        f.put(word + 32 + 9 * index..word + 41 + 9 * index, source);
    }
    f.bit(word + 59, Src0, ACCUMULATOR);
    f.bit(word + 60, Src1, ACCUMULATOR);
    f.put(word + 61..word + 64, Blgp);
}

pub fn vopd(f: &mut Format, number: u32) {
    f.takes_literal = true;
    f.put(0..9, Src0);
    f.put(9..17, Src1);
    f.set(17, number);
    f.set(26, 0b11_0010);
    f.put(32..41, Src0Y);
    f.put(41..49, Src1Y);
    // One result is even and the other is odd.
    f.put_from(49..56, VdstY, 1);
    f.inverted_bit(56, VdstY, 0);
    f.put(56..64, Vdst);
    f.put(64..96, Imm);
    f.put(64..96, ImmY);
}

pub fn vintrp(f: &mut Format, number: u32) {
    f.put(0..8, Src0);
    f.put(0..8, Imm);
    f.put(8..10, AttrChan);
    f.put(10..16, Attr);
    f.set(16, number);
    f.put(18..26, Vdst);
    f.set(26, if f.family.is_rdna() { 0b11_0010 } else { 0b11_0101 });
}

pub fn vinterp(f: &mut Format, number: u32) {
    f.put(0..8, Vdst);
    f.put(8..11, Wait);
    if f.has(OpSel) {
        halves(f, 3);
    }
    f.put(15..16, Clamp);
    f.set(16, number);
    f.set(24, 0b1100_1101);
    long_sources(f, 3);
}
