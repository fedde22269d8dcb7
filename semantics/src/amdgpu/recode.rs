//! Conversions to and from small floats, and those that round at random.

use gmir::FloatFormat;
use gmir_amdgpu::field::modifier::{ABS, DST_OP_SEL, NEG, OP_SEL_0};
use gmir_amdgpu::meaning::{Kind, Meaning, Method, Number, Recoding};
use gmir_amdgpu::{Desc, Form, Role};

use super::ops::next_random;
use super::site::Site;
use super::small_float::{SmallFloat, scale_of};
use crate::{Lane, Value};

pub(super) struct Recode {
    recoding: Recoding,
    /// The type of the results, or if it `widens`, of the sources.
    small: SmallFloat,
    wide: FloatFormat,
    widens: bool,
    places: Places,
}

#[derive(Default)]
struct Places {
    /// The one or two sources, the random bits, and the scale, as far as there are such.
    inputs: Vec<usize>,
    /// Those of each source.
    modifiers: [i64; 2],
    /// The operand that gives the rest of the result.
    old: Option<usize>,
    /// The numbers of the part that is read and of the one that is written.
    read: u32,
    written: u32,
}

impl Recode {
    pub fn decode(site: &Site<'_>) -> Option<Recode> {
        let Meaning::Recode(recoding @ Recoding { result, source, method, .. }) = site.key.meaning()? else {
            return None;
        };
        let widens = source.bits < result.bits;
        let (small, wide) = if widens { (source, result) } else { (result, source) };
        let places = if site.is_generic() { of_intrinsic(site, recoding)? } else { of_instruction(site, recoding)? };
        let (small, wide) = (SmallFloat::of(small, site.gpu)?, wide.format()?);
        (places.inputs.len() == 1 + method.iter().count()).then_some(Recode { recoding, small, wide, widens, places })
    }

    pub fn apply<L: Lane>(&self, lane: &mut L) {
        let (Recoding { count, result, source, method }, places) = (self.recoding, &self.places);
        let (sources, mode) = (if method.contains(Method::INTERLEAVED) { 2 } else { 1 }, lane.float_mode());
        let mut random = match method.contains(Method::STOCHASTIC) {
            true => lane.read(places.inputs[sources], 32),
            false => L::Value::constant(32, 0),
        };
        let scale = match places.inputs.last() {
            Some(&operand) if method.contains(Method::SCALED) => lane.read_part(operand, 23, 8),
            _ => L::Value::constant(8, 127),
        };
        if let Some(old) = places.old {
            lane.write(0, lane.read(old, 32));
        }
        for index in 0..count {
            let (which, offset) =
                (index as usize % sources, (places.read * count + index / sources as u32) * source.bits);
            let mut input = lane.read_part(places.inputs[which], offset, source.bits);
            if places.modifiers[which] & ABS != 0 {
                input = input & !input.sign_mask();
            }
            if places.modifiers[which] & NEG != 0 {
                input = input ^ input.sign_mask();
            }
            let output = L::Value::numeric(result.bits, [input, random, scale], |[input, random, scale]| {
                let (wide, random) = (mode.of(self.wide), method.contains(Method::STOCHASTIC).then_some(random as u32));
                match self.widens {
                    true => wide.round(self.small.value(input) * scale_of(scale)),
                    false => self.small.round(wide.value(input) / scale_of(scale), random, mode.saturates),
                }
            });
            lane.write_part(0, (places.written * count + index) * result.bits, output);
            random = next_random(random);
        }
    }
}

/// How many times so many elements fit in a word, or 1.
fn parts(ty: Number, count: u32) -> u32 {
    (32 / (count * ty.bits)).max(1)
}

fn is_small(ty: Number) -> bool {
    matches!(ty.kind, Kind::SmallFloat | Kind::SmallBrainFloat)
}

/// The immediates name the part that is read, if that holds small floats, and then the part that is written.
fn of_intrinsic(site: &Site<'_>, Recoding { count, result, source, method }: Recoding) -> Option<Places> {
    let arguments = site.first..site.num_explicit();
    let mut inputs = Vec::from_iter(arguments.clone().filter(|&at| site.imm(at).is_none()));
    let mut immediates = arguments.filter_map(|at| site.imm(at));
    let mut part_of = |ty, is_named: bool| match parts(ty, count) {
        2 if is_named => Some(u32::from(immediates.next()? != 0)),
        4 if is_named => Some(immediates.next()? as u32 & 3),
        _ => Some(0),
    };
    let (read, written) = (part_of(source, is_small(source))?, part_of(result, true)?);
    let old = match parts(result, count) {
        1 => None,
        _ if is_small(result) && !method.contains(Method::SCALED) => inputs.pop(),
        _ => (!inputs.is_empty()).then(|| inputs.remove(0)),
    };
    Some(Places { inputs, old, read, written, ..Places::default() })
}

/// The first two bits of `op_sel` name the part that is read, and the last two the part that is written. Since gfx12
/// a byte has an operand of its own.
fn of_instruction(site: &Site<'_>, Recoding { count, result, source, .. }: Recoding) -> Option<Places> {
    let option = |role| site.option(role).unwrap_or(0);
    let [first, second, third] = [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers].map(option);
    let bit = |modifiers: i64, wanted: i64| u32::from(modifiers & wanted != 0);
    let byte = site.option(Role::ByteSel).map(|byte| byte as u32 & 3);
    // SDWA numbers the four bytes of a word, and then its two halves.
    let read = match (site.option(Role::Src0Sel), parts(source, count)) {
        (Some(selector @ 0..4), 4) | (Some(selector @ 4..6), 2) => selector as u32 & 3,
        (Some(_), _) | (_, 1) => 0,
        (_, 2) => bit(first, OP_SEL_0),
        _ => byte.unwrap_or(bit(first, OP_SEL_0) + 2 * bit(second, OP_SEL_0)),
    };
    let written = match parts(result, count) {
        1 => 0,
        2 => bit(first, DST_OP_SEL),
        _ => byte.unwrap_or(bit(third, OP_SEL_0) + 2 * bit(first, DST_OP_SEL)),
    };
    let has_odd_sign = first & (ABS | NEG) != 0 && (is_small(source) || count > 1 && source.bits < 32);
    if has_odd_sign || option(Role::Clamp) != 0 || option(Role::Omod) != 0 || site.has_form(Form::DPP) {
        return None;
    }
    // The hardware keeps what the result's register held, which only a tie makes the old value.
    let slots = Desc::of(site.func.opcode(site.inst))?.operands();
    let old = site.position(Role::VdstIn).filter(|&at| slots[at].tied_to.is_some());
    let inputs = [Role::Src0, Role::Src1, Role::Src2].into_iter().filter_map(|role| site.position(role)).collect();
    Some(Places { inputs, modifiers: [first, second], old, read, written })
}
