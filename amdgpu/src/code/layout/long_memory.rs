//! The formats of three words in which gfx12 reaches memory.

use crate::Role::{self, *};
use crate::code::format::Format;
use crate::code::source;
use crate::{Encoding, Form, Mark};

fn cache_policy(f: &mut Format) {
    f.put_from(50..52, Cpol, 3);
    f.put(52..55, Cpol);
}

pub fn flat(f: &mut Format, number: u32) {
    let is_scratch = f.desc.encoding == Encoding::Scratch;
    f.put_or(0..7, Saddr, source::null(f.family));
    f.set(14, number);
    f.set(24, if is_scratch { 1 } else { 2 * u32::from(f.desc.encoding != Encoding::Flat) });
    f.set(26, 0b11_1011);
    f.put(32..40, Vdst);
    f.set_if(49, is_scratch && f.has(Vaddr));
    cache_policy(f);
    f.put(55..63, Vdata);
    f.put(64..72, Vaddr);
    f.put(72..96, Offset);
    f.has_signed_offset = true;
}

pub fn buffer(f: &mut Format, number: u32) {
    f.put(0..7, Soffset);
    f.set(14, number);
    f.set_if(22, f.desc.has(Mark::STATUS));
    f.set(26, 0b11_0001);
    f.put(32..40, Vdst);
    f.put(32..40, Vdata);
    f.put(41..48, Srsrc);
    cache_policy(f);
    f.put_or(55..62, Role::Format, 1);
    f.set_if(62, f.desc.form.intersects(Form::OFFEN | Form::BOTHEN));
    f.set_if(63, f.desc.form.intersects(Form::IDXEN | Form::BOTHEN));
    f.put(64..72, Vaddr);
    f.put(72..96, Offset);
}

/// An instruction for the sampler's unit has a format of its own, and only that has `unorm`.
pub fn image(f: &mut Format, number: u32) {
    let samples = f.has(Unorm);
    f.put(0..3, Dim);
    f.put(if samples { 3..4 } else { 55..56 }, Tfe);
    // An intersection of a ray has no choice of this, nor of the mask.
    f.put_or(4..5, R128, 1);
    f.put(5..6, D16);
    f.put(6..7, A16);
    f.put(13..14, Unorm);
    f.set(14, number);
    f.put_or(22..26, Dmask, 15);
    f.set(26, if samples { 0b11_1001 } else { 0b11_0100 });
    f.put(32..40, Vdst);
    f.put(32..40, Vdata);
    f.put(40..41, Lwe);
    f.put(41..48, Srsrc);
    cache_policy(f);
    f.put(55..62, Ssamp);
    for (at, position) in [64, 72, 80, 88, 56].into_iter().zip(f.positions(Vaddr)) {
        f.put_operand(at..at + 8, position, 0);
    }
}
