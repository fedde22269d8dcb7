//! Loads into one half of a register, which leave the other half as it is.

use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Builder, Inst, Reg, Ty, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, bank};

use super::{Combine, Rule};
use crate::rules;

pub const RULES: &[Rule] = rules! {
    /// A half that is loaded only to be packed is loaded into its place.
    "load-into-half" BANKED [G_BUILD_VECTOR] of [G_TRUNC] => load_into_half;
};

/// How far before a load the other half is looked for.
const LOOK_BACK: usize = 256;

fn load_into_half(c: &mut Combine) -> Option<Reg> {
    let keeps_other_half = c.target.has(Feature::Gfx9) && !c.target.has(Feature::SramEcc);
    keeps_other_half.needs("gfx9 or later, without sramecc")?;
    (c.ty == Ty::V2S16 && c.func.bank(c.result) == Some(bank::VGPR)).needs("two halves in a vector register")?;
    let [low, high] = c.inputs();
    let (load, opcodes, kept) = match private_load(c, high) {
        Some(load) => {
            (load, [G_AMDGPU_LOAD_D16_HI, G_AMDGPU_LOAD_D16_HI_U8, G_AMDGPU_LOAD_D16_HI_I8], word_around(c, low))
        }
        None => {
            let word = c.matches(high, G_TRUNC).and_then(|[shifted]| c.matches_shift(shifted, G_LSHR));
            let (word, _) = word
                .filter(|&(word, amount)| amount == 16 && c.ty(word) == Ty::S32)
                .needs("a high half that is loaded for this alone, or is the high half of a word")?;
            (
                private_load(c, low).needs("a low half that is loaded for this alone")?,
                [G_AMDGPU_LOAD_D16_LO, G_AMDGPU_LOAD_D16_LO_U8, G_AMDGPU_LOAD_D16_LO_I8],
                word,
            )
        }
    };
    is_ready_at(c, kept, load).needs("the other half to be computed shortly before the load")?;
    let is_byte = c.func.memory(load)?.ty.bytes() == 1;
    let opcode = opcodes[usize::from(is_byte) * (1 + usize::from(c.func.opcode(load) == G_SEXTLOAD))];
    let (pointer, inst) = (c.func.input(load, 0), c.inst);
    let mut builder = Builder::before(c.builder.func, load);
    let mut builder = builder.in_bank(bank::VGPR);
    let word = builder.anyext(Ty::S32, kept);
    let (other_half, packed) = (builder.bitcast(Ty::V2S16, word), builder.new_reg(Ty::V2S16));
    let merging = builder.inst(opcode, &[packed], &operands![pointer, other_half]);
    c.func.share_memory(merging, load);
    // A volatile load does not die with its last user.
    let truncations = [low, high].map(|half| c.func.def(half));
    c.replace(inst, &[packed]);
    for truncation in truncations.into_iter().flatten() {
        if c.func.is_placed(truncation) && c.func.is_dead(truncation) {
            c.func.erase(truncation);
        }
    }
    c.func.erase(load);
    c.changed()
}

/// The load of a byte or a half that nothing but `half` reads.
fn private_load(c: &Combine, half: Reg) -> Option<Inst> {
    let [word] = c.matches_once(half, G_TRUNC).filter(|&[word]| c.func.has_one_use(word))?;
    let load = c.def(word).filter(|&def| matches!(c.func.opcode(def), G_LOAD | G_ZEXTLOAD | G_SEXTLOAD))?;
    c.func.memory(load).is_some_and(|memory| memory.ty.bytes() <= 2 && !memory.is_atomic()).then_some(load)
}

fn word_around(c: &Combine, half: Reg) -> Reg {
    c.matches(half, G_TRUNC).filter(|&[word]| c.ty(word) == Ty::S32).map_or(half, |[word]| word)
}

/// Whether a value of this block, or of an earlier one, is defined before `load`.
fn is_ready_at(c: &Combine, value: Reg, load: Inst) -> bool {
    let mut earlier = std::iter::successors(c.func.previous_inst(load), |&inst| c.func.previous_inst(inst));
    c.def(value).is_none_or(|def| earlier.by_ref().take(LOOK_BACK).any(|inst| inst == def))
}
