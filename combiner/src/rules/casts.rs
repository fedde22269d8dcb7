//! Extensions that known or demanded bits make cheaper. Casts that simply cancel are the builder's to fold.

use gmir::bits::mask;
use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Reg, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const CASTS: &[Rule<T>] = rules! {
        /// An extension whose new bits nothing reads may fill them with anything.
        "unread-extension" GENERIC | LEGAL [G_ZEXT, G_SEXT] => unread_extension;
        /// An extension that restores what a truncation dropped goes with it.
        "restored-truncation" GENERIC | LEGAL | BANKED [G_ZEXT, G_SEXT] of [G_TRUNC] => restored_truncation;
        /// A sign extension of a value that is not negative is a zero extension.
        "unsigned-extension" GENERIC | LEGAL [G_SEXT] => unsigned_extension;
    };
}

fn unread_extension<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let value = c.width().map(|_| c.input(0))?;
    // A boolean has no bits to keep: it takes a select either way, and that may as well give known ones.
    let source_bits = Some(c.ty(value).bits()).filter(|&bits| bits > 1).needs("a source that is no boolean")?;
    (c.demanded() & !mask(source_bits) == 0)
        .needs("the new bits to be unread")
        .map(|()| c.rewrite(G_ANYEXT, &operands![value]))?
}

fn restored_truncation<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let narrow = c.input(0);
    let [whole] = c
        .matches(narrow, G_TRUNC)
        .filter(|&[whole]| c.ty(whole) == c.ty)
        .needs("a truncation from the type of the result")?;
    let known = c.known(whole);
    let needed = if c.opcode == G_ZEXT { known.unsigned_width() } else { known.signed_width() };
    (needed <= c.ty(narrow).element_bits())
        .needs("the dropped bits to be known as the extension of the others")
        .map(|()| whole)
}

fn unsigned_extension<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let value = c.input(0);
    c.known(value)
        .is_non_negative()
        .needs("a sign bit that is known to be zero")
        .map(|()| c.rewrite(G_ZEXT, &operands![value]))?
}
