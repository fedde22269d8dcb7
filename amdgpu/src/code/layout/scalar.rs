//! The formats of the scalar unit.

use crate::Role::*;
use crate::code::format::Format;
use crate::code::{Family, source};
use crate::field::cpol;

pub fn sop1(f: &mut Format, number: u32) {
    f.takes_literal = true;
    f.put(0..8, Src0);
    f.put(0..8, Imm);
    f.set(8, number);
    f.put(16..23, Sdst);
    f.set(23, 0b1_0111_1101);
}

pub fn sop2(f: &mut Format, number: u32) {
    f.takes_literal = true;
    f.put(0..8, Src0);
    f.put(8..16, Src1);
    f.put(16..23, Sdst);
    f.set(23, number);
    f.set(30, 0b10);
    f.put(32..64, Imm);
}

pub fn sopk(f: &mut Format, number: u32) {
    f.put(0..16, Imm);
    f.put(16..23, Sdst);
    match f.slot(Src0).map(|slot| slot.class) {
        Some(None) => f.put(32..64, Src0),
        _ => f.put(16..23, Src0),
    }
    f.set(23, number);
    f.set(28, 0b1011);
}

pub fn sopc(f: &mut Format, number: u32) {
    f.takes_literal = true;
    f.put(0..8, Src0);
    f.put(8..16, Src1);
    f.put(8..16, Imm);
    f.set(16, number);
    f.set(23, 0b1_0111_1110);
}

pub fn sopp(f: &mut Format, number: u32) {
    f.put(0..16, Imm);
    f.put(0..16, Target);
    f.set(16, number);
    f.set(23, 0b1_0111_1111);
}

pub fn smem(f: &mut Format, number: u32) {
    f.put_from(0..6, Sbase, 1);
    f.put(6..13, Sdst);
    f.has_signed_offset = f.family != Family::Gfx8;
    if f.family == Family::Gfx12 {
        return smem_since_gfx12(f, number);
    }
    f.set(18, number);
    f.put(32..if f.has_signed_offset { 53 } else { 52 }, Offset);
    if f.family.is_rdna() {
        let (dlc, glc) = if f.family == Family::Gfx11 { (13, 14) } else { (14, 16) };
        f.flag(dlc, Cpol, cpol::DLC);
        f.flag(glc, Cpol, cpol::GLC);
        f.set(26, 0b11_1101);
        f.put_or(57..64, Soffset, if f.has(Offset) { source::null(f.family) } else { 0 });
    } else {
        f.set_if(14, f.has(Offset) && f.has(Soffset));
        f.flag(16, Cpol, cpol::GLC);
        f.set_if(17, f.has(Offset));
        f.set(26, 0b11_0000);
        // A register alone takes the place of the immediate.
        f.put(if f.has(Offset) { 57..64 } else { 32..39 }, Soffset);
    }
}

fn smem_since_gfx12(f: &mut Format, number: u32) {
    // How many lines a prefetch takes.
    f.put(6..11, Imm);
    f.set(13, number);
    f.put_from(21..23, Cpol, 3);
    f.put(23..25, Cpol);
    f.set(26, 0b11_1101);
    f.put(32..56, Offset);
    f.put_or(57..64, Soffset, if f.has(Offset) { source::null(f.family) } else { 0 });
}
