//! The formats that reach LDS, memory and the export unit.

use gmir::Props;

use crate::Role::{self, *};
use crate::code::Family;
use crate::code::format::Format;
use crate::code::source::{self, ACCUMULATOR};
use crate::field::cpol::{DLC, GLC, SCC, SLC};
use crate::{Encoding, Form, Mark};

fn cache_policy(f: &mut Format, bits: &[(u8, i64)]) {
    let atomic_data = f.slot(Vdata).filter(|_| f.desc.info().has(Props::LOAD));
    // LLVM leaves these bits clear.
    let idle = match (f.family, atomic_data) {
        (Family::Gfx90a, Some(data)) if data.ty.is_float() => SCC,
        (Family::Gfx10, Some(_)) if f.desc.encoding == Encoding::Mubuf => DLC,
        _ => 0,
    };
    for &(at, flag) in bits {
        if flag & idle == 0 && (flag != SCC || f.family.has_unified_registers()) {
            f.flag(at, Cpol, flag);
        }
    }
}

/// One bit says that all the data is in AGPRs.
fn data_in_agprs(f: &mut Format, at: u8) {
    if f.family.has_unified_registers() {
        [Vdst, Vdata, Vdata1].into_iter().for_each(|role| f.bit(at, role, ACCUMULATOR));
    }
}

pub fn ds(f: &mut Format, number: u32) {
    f.put(0..16, Offset);
    f.put(0..8, Offset0);
    f.put(8..16, Offset1);
    let gds = if f.family.is_rdna() { 17 } else { 16 };
    match f.has(Gds) {
        true => f.put(gds..gds + 1, Gds),
        false => f.set_if(gds, f.desc.has(Mark::GDS)),
    }
    f.set(gds + 1, number);
    data_in_agprs(f, 25);
    f.set(26, 0b11_0110);
    f.put(32..40, Vaddr);
    // The instructions that synchronize waves have their data in the place of the address.
    f.put(if f.desc.has(Mark::EVEN_DATA) { 32..40 } else { 40..48 }, Vdata);
    f.put(48..56, Vdata1);
    f.put(56..64, Vdst);
}

pub fn ldsdir(f: &mut Format, number: u32) {
    f.put(0..8, Vdst);
    f.put(8..10, AttrChan);
    f.put(10..16, Attr);
    f.put(16..20, Wait);
    f.set(20, number);
    f.put(23..24, WaitForSources);
    f.set(24, 0b1100_1110);
}

pub fn flat(f: &mut Format, number: u32) {
    const NO_SCALAR: u32 = 0x7f;
    let (is_flat, is_scratch) = (f.desc.encoding == Encoding::Flat, f.desc.encoding == Encoding::Scratch);
    let segment = if is_scratch { 1 } else { 2 * u32::from(!is_flat) };
    let has_scratch_vector = is_scratch && f.has(Vaddr);
    let offset_bits = match f.family {
        Family::Gfx8 => 0,
        Family::Gfx10 => 12,
        _ => 13,
    };
    f.has_signed_offset = true;
    if offset_bits > 0 {
        f.put(0..offset_bits, Offset);
    }
    match f.family {
        Family::Gfx11 => {
            cache_policy(f, &[(13, DLC), (14, GLC), (15, SLC)]);
            f.set(16, segment);
            f.set_if(55, has_scratch_vector);
        }
        family => {
            let is_cdna3 = matches!(family, Family::Gfx942 | Family::Gfx950);
            f.set_if(13, if is_cdna3 { has_scratch_vector } else { f.desc.has(Mark::TO_LDS) });
            f.set(14, segment);
            cache_policy(f, &[(16, GLC), (17, SLC), if family.is_rdna() { (12, DLC) } else { (25, SCC) }]);
        }
    }
    f.set(18, number);
    f.set(26, 0b11_0111);
    f.put(32..40, Vaddr);
    f.put(40..48, Vdata);
    let no_scalar = match f.family {
        Family::Gfx10 if is_scratch && !f.has(Vaddr) => NO_SCALAR,
        family if family.is_rdna() => source::null(family),
        _ if is_flat => 0,
        _ => NO_SCALAR,
    };
    f.put_or(48..55, Saddr, no_scalar);
    data_in_agprs(f, 55);
    f.put(56..64, Vdst);
}

/// What the two formats for buffers share.
fn buffer(f: &mut Format) {
    let is_gfx11 = f.family == Family::Gfx11;
    f.put(0..12, Offset);
    f.set_if(if is_gfx11 { 54 } else { 12 }, f.desc.form.intersects(Form::OFFEN | Form::BOTHEN));
    f.set_if(if is_gfx11 { 55 } else { 13 }, f.desc.form.intersects(Form::IDXEN | Form::BOTHEN));
    match f.family {
        Family::Gfx11 => cache_policy(f, &[(12, SLC), (13, DLC), (14, GLC)]),
        Family::Gfx10 => cache_policy(f, &[(14, GLC), (15, DLC), (54, SLC)]),
        _ if f.has(Role::Format) => cache_policy(f, &[(14, GLC), (53, SCC), (54, SLC)]),
        _ => cache_policy(f, &[(14, GLC), (15, SCC), (17, SLC)]),
    }
    f.put(32..40, Vaddr);
    f.put(40..48, Vdst);
    f.put(40..48, Vdata);
    f.put_from(48..53, Srsrc, 2);
    f.set_if(if is_gfx11 { 53 } else { 55 }, f.desc.has(Mark::STATUS));
    data_in_agprs(f, 55);
    f.put(56..64, Soffset);
}

pub fn mubuf(f: &mut Format, number: u32) {
    buffer(f);
    f.set_if(16, f.desc.has(Mark::TO_LDS));
    f.set(18, number);
    f.set(26, 0b11_1000);
}

pub fn mtbuf(f: &mut Format, number: u32) {
    buffer(f);
    if f.family == Family::Gfx10 {
        f.set(16, number & 7);
        f.set(53, number >> 3);
    } else {
        f.set(15, number);
    }
    f.put(19..26, Role::Format);
    f.set(26, 0b11_1010);
}

pub fn mimg(f: &mut Format, number: u32) {
    // The parts of the address after the first follow the instruction, a byte each.
    for (at, position) in [32].into_iter().chain((64..160).step_by(8)).zip(f.positions(Vaddr)) {
        f.put_operand(at..at + 8, position, 0);
    }
    let more_words = f.words as u32 - 2;
    f.put(40..48, Vdst);
    f.put(40..48, Vdata);
    f.put_from(48..53, Srsrc, 2);
    f.set(26, 0b11_1100);
    // An intersection of a ray has no choice of these three.
    let is_ray = u32::from(!f.has(Dmask));
    f.put_or(8..12, Dmask, 15);
    f.put_or(15..16, R128, is_ray);
    f.put_or(if f.family == Family::Gfx11 { 7..8 } else { 12..13 }, Unorm, is_ray);
    if f.family == Family::Gfx11 {
        f.set(0, more_words);
        f.put(2..5, Dim);
        cache_policy(f, &[(12, SLC), (13, DLC), (14, GLC)]);
        f.put(16..17, A16);
        f.put(17..18, D16);
        f.set(18, number);
        f.put(53..54, Tfe);
        f.put(54..55, Lwe);
        f.put_from(58..63, Ssamp, 2);
    } else {
        f.set(0, number >> 7);
        f.set(1, more_words);
        f.put(3..6, Dim);
        cache_policy(f, &[(7, if f.family.is_rdna() { DLC } else { SCC }), (13, GLC), (25, SLC)]);
        f.put(14..15, Da);
        f.put(16..17, Tfe);
        data_in_agprs(f, 16);
        f.put(17..18, Lwe);
        f.set(18, number & 0x7f);
        f.put_from(53..58, Ssamp, 2);
        f.put(62..63, A16);
        f.put(63..64, D16);
    }
}

pub fn exp(f: &mut Format, _: u32) {
    f.put(0..4, Enable);
    f.put(4..10, Imm);
    f.set_if(11, f.desc.has(Mark::DONE));
    if f.family.is_since_gfx11() {
        f.set_if(13, f.desc.has(Mark::ROW));
    } else {
        f.put(10..11, Compr);
        f.put(12..13, Vm);
    }
    f.set(26, if f.family.is_rdna() { 0b11_1110 } else { 0b11_0001 });
    for (at, position) in [32, 40, 48, 56].into_iter().zip(f.positions(Vdata)) {
        f.put_operand(at..at + 8, position, 0);
    }
}
