//! Loads into one half of a register, which leave the other half as it is.

use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{Builder, Inst, Opcode, Reg, Ty, operands};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, bank};

use super::{Combine, Rule};
use crate::rules;

pub const RULES: &[Rule] = rules! {
    /// A half that is loaded only to be packed is loaded into its place.
    "load-into-half" BANKED [G_BUILD_VECTOR] of [G_TRUNC] => load_into_half;
};

/// For a half, a byte and a signed byte.
const INTO_HIGH: [Opcode; 3] = [G_AMDGPU_LOAD_D16_HI, G_AMDGPU_LOAD_D16_HI_U8, G_AMDGPU_LOAD_D16_HI_I8];
const INTO_LOW: [Opcode; 3] = [G_AMDGPU_LOAD_D16_LO, G_AMDGPU_LOAD_D16_LO_U8, G_AMDGPU_LOAD_D16_LO_I8];

/// How far before a load the other half is looked for.
const LOOK_BACK: usize = 256;

fn load_into_half(c: &mut Combine) -> Option<Reg> {
    let keeps_other_half = c.target.has(Feature::Gfx9) && !c.target.has(Feature::SramEcc);
    keeps_other_half.needs("gfx9 or later, without sramecc")?;
    (c.ty == Ty::V2S16 && c.func.bank(c.result) == Some(bank::VGPR)).needs("two halves in a vector register")?;
    let [low, high] = c.inputs();
    let (loads, kept) = match [low, high].map(|half| private_load(c, half)) {
        [_, Some(load)] if is_ready_at(c, word_around(c, low), load) => {
            (vec![(load, INTO_HIGH)], Some(word_around(c, low)))
        }
        [Some(later), Some(earlier)] if is_ready_at(c, word_around(c, high), later) => {
            (vec![(earlier, INTO_HIGH), (later, INTO_LOW)], None)
        }
        [load, _] => {
            let word = c.matches(high, G_TRUNC).and_then(|[shifted]| c.matches_shift(shifted, G_LSHR));
            let (word, _) = word
                .filter(|&(word, amount)| amount == 16 && c.ty(word) == Ty::S32)
                .needs("a high half that is loaded for this alone near the low one, or is the high half of a word")?;
            let load = load.needs("a low half that is loaded for this alone")?;
            is_ready_at(c, word, load).needs("the other half to be computed shortly before the load")?;
            (vec![(load, INTO_LOW)], Some(word))
        }
    };
    let packed = loads.iter().fold(kept, |kept, &(load, opcodes)| Some(merging_load(c, load, opcodes, kept)))?;
    // A volatile load does not die with its last user.
    let (inst, truncations) = (c.inst, [low, high].map(|half| c.func.def(half)));
    c.replace(inst, &[packed]);
    for truncation in truncations.into_iter().flatten() {
        if c.func.is_placed(truncation) && c.func.is_dead(truncation) {
            c.func.erase(truncation);
        }
    }
    loads.into_iter().for_each(|(load, _)| c.func.erase(load));
    c.changed()
}

/// Beside `load`, one that leaves the other half as `kept` has it.
fn merging_load(c: &mut Combine, load: Inst, opcodes: [Opcode; 3], kept: Option<Reg>) -> Reg {
    let is_byte = c.func.memory(load).is_some_and(|memory| memory.ty.bytes() == 1);
    let opcode = opcodes[usize::from(is_byte) * (1 + usize::from(c.func.opcode(load) == G_SEXTLOAD))];
    let pointer = c.func.input(load, 0);
    let mut builder = Builder::before(c.builder.func, load);
    let mut builder = builder.in_bank(bank::VGPR);
    let other_half = match kept {
        Some(pair) if builder.func.ty(pair) == Ty::V2S16 => pair,
        Some(value) => {
            let word = builder.anyext(Ty::S32, value);
            builder.bitcast(Ty::V2S16, word)
        }
        None => builder.undef(Ty::V2S16),
    };
    let packed = builder.new_reg(Ty::V2S16);
    let merging = builder.inst(opcode, &[packed], &operands![pointer, other_half]);
    c.func.share_memory(merging, load);
    packed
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
