//! The formats of the hardware, under AMD's names, with the place of each field on each family of GPUs.

mod long_memory;
mod memory;
mod scalar;
mod vector;

use super::Family;
use super::format::Format;

/// The format of an instruction's first words. SDWA and DPP add a word to it, and follow from the opcode's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Layout {
    Sop1, Sop2, Sopk, Sopc, Sopp, Smem,
    Vop1, Vop2, Vopc, Vop3, Vop3p, Vopd, Vintrp, Vinterp,
    Ds, Ldsdir, Flat, Mubuf, Mtbuf, Vbuffer, Mimg, Exp,
}

impl Layout {
    pub(super) fn fill(self, format: &mut Format, number: u32) {
        let (words, fill): (usize, fn(&mut Format, u32)) = match self {
            Layout::Sop1 => (1, scalar::sop1),
            Layout::Sop2 => (1, scalar::sop2),
            Layout::Sopk => (1, scalar::sopk),
            Layout::Sopc => (1, scalar::sopc),
            Layout::Sopp => (1, scalar::sopp),
            Layout::Smem => (2, scalar::smem),
            Layout::Vop1 => (1, vector::vop1),
            Layout::Vop2 => (1, vector::vop2),
            Layout::Vopc => (1, vector::vopc),
            Layout::Vop3 => (2, vector::vop3),
            Layout::Vop3p => (2, vector::vop3p),
            Layout::Vopd => (2, vector::vopd),
            Layout::Vintrp => (1, vector::vintrp),
            Layout::Vinterp => (2, vector::vinterp),
            Layout::Ds => (2, memory::ds),
            Layout::Ldsdir => (1, memory::ldsdir),
            Layout::Flat if format.family == Family::Gfx12 => (3, long_memory::flat),
            Layout::Flat => (2, memory::flat),
            Layout::Vbuffer => (3, long_memory::buffer),
            Layout::Mubuf => (2, memory::mubuf),
            Layout::Mtbuf => (2, memory::mtbuf),
            Layout::Mimg if format.family == Family::Gfx12 => (3, long_memory::image),
            Layout::Mimg => (2, memory::mimg),
            Layout::Exp => (2, memory::exp),
        };
        format.words = words;
        fill(format, number);
    }
}
