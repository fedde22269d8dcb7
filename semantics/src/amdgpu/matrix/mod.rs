//! Matrix products: MFMA, SMFMAC, WMMA and SWMMAC.
//!
//! The table gives the shape and the types, `layout.rs` the lane of each element, and `operands.rs` the options. The
//! factors are gathered from all lanes, active or not.

mod layout;
mod operands;
#[cfg(test)]
mod tests;

use gmir::FloatFormat;
use gmir::bits::{mask, sign_extend};
use gmir_amdgpu::meaning::{Kind, Meaning, Number, Product, Variety};
use gmir_amdgpu::{Feature, ValueType, inline};

use self::layout::{Entry, Family, Layout, Spot};
use self::operands::{Factor, Operands};
use super::site::Site;
use super::small_float::{SmallFloat, scale_of};
use crate::float::{Denormals, Float};
use crate::machine::{Context, Fault, FaultKind, lanes};
use crate::{Lane, Value, Word};

/// So many elements along a row or a column share a scale.
const SCALED_TOGETHER: u32 = 32;

pub(super) struct Matrix {
    product: &'static Product,
    layout: Layout,
    operands: Operands,
    small: [Option<SmallFloat>; 2],
    /// Unless the factors are floats, for which the mode says it.
    denormals: Denormals,
    /// The bits of each element of an addend that is an inline constant.
    constant_addend: Option<u64>,
    /// An instruction writes all lanes.
    is_intrinsic: bool,
    keeps_other_half: bool,
}

/// The rows of the left factor or the columns of the right one, block after block.
struct Lines {
    values: Vec<f64>,
    /// For a sparse factor: where in its row each value belongs.
    places: Vec<u8>,
    is_undefined: Vec<bool>,
}

impl Matrix {
    pub fn decode(site: &Site<'_>) -> Option<Matrix> {
        let Meaning::Product(product) = site.key.meaning()? else { return None };
        let operands = Operands::decode(site, product)?;
        let element = match (product.sum.kind, product.sum.bits) {
            (Kind::BrainFloat, _) => ValueType::BF16,
            (_, 16) => ValueType::F16,
            (_, 64) => ValueType::F64,
            _ => ValueType::F32,
        };
        let constant_addend = match site.imm(operands.addend) {
            Some(constant) => Some(inline::in_element(element, site.value_type(gmir_amdgpu::Role::Src2)?, constant)?),
            None => None,
        };
        let flushes = site.gpu.has(Feature::Gfx90a) && !site.gpu.has(Feature::Gfx940) && product.factors[0].bits == 16;
        Some(Matrix {
            product,
            layout: Layout::new(Family::of(site.gpu), site.gpu.wave_size(), *product),
            small: operands.factors.map(|factor| SmallFloat::of(factor.ty, site.gpu).filter(|_| factor.ty.bits < 16)),
            operands,
            denormals: if flushes { Denormals::FLUSH } else { Denormals::KEEP },
            constant_addend: constant_addend.map(|bits| bits as u64),
            is_intrinsic: site.is_generic(),
            keeps_other_half: site.is_generic() && product.variety.contains(Variety::KEEPS_OTHER_HALF)
                || !site.is_generic() && site.operand(0)?.phys().is_none(),
        })
    }

    pub fn execute(&self, cx: &mut Context<'_>) -> Result<(), Fault> {
        let (&Product { size, depth, blocks, sum, .. }, operands) = (self.product, &self.operands);
        if cx.active == 0 {
            return Ok(());
        } else if 1 << operands.cbsz > blocks || operands.abid >> operands.cbsz != 0 && operands.cbsz != 0 {
            return Err(Fault::new(FaultKind::Undefined, "cbsz and abid name a block that the product does not have"));
        }
        let [left, right] = [0, 1].map(|side| self.gather(cx, side));
        let (depth, held) = (depth as usize, left.values.len() / left.is_undefined.len());
        let stride = if self.layout.family.sums_in_words { sum.bits.max(32) } else { sum.bits };
        let start = if operands.is_upper && stride > sum.bits { sum.bits } else { 0 };
        let float = sum.format().map(|format| self.arithmetic(cx, format));
        for lane in lanes(if self.is_intrinsic { cx.active } else { mask(cx.wave.size) }) {
            let mut view = cx.lane(lane);
            for index in 0..self.layout.sums_per_lane() {
                let (Entry { block, row, column }, at) = (self.layout.entry(Spot { lane, index }), index * stride);
                let [row, column] = [row, column].map(|line| (block * size + line) as usize);
                let addend = match self.constant_addend {
                    Some(bits) => Word::constant(sum.bits, bits),
                    None => view.read_part(operands.addend, at + start, sum.bits),
                };
                let (a, b) = (&left.values[row * held..][..held], &right.values[column * depth..][..depth]);
                let dot = |[addend]: [u64; 1]| match left.places.get(row * held..(row + 1) * held) {
                    Some(places) => self.dot(float, a.iter().zip(places.iter().map(|&at| &b[usize::from(at)])), addend),
                    None => self.dot(float, a.iter().zip(b), addend),
                };
                let total = match left.is_undefined[row] || right.is_undefined[column] {
                    true => Word::undefined(sum.bits),
                    false => Word::numeric(sum.bits, [addend], dot),
                };
                if stride > sum.bits && self.keeps_other_half {
                    view.write_part(0, at, view.read_part(operands.addend, at, stride));
                }
                view.write_part(0, at + start, total);
            }
        }
        Ok(())
    }

    fn arithmetic(&self, cx: &Context<'_>, format: FloatFormat) -> Float {
        match self.product.factors[0] {
            Number::SINGLE => cx.wave.float_mode.of(format),
            _ => Float::new(format, self.denormals),
        }
    }

    /// Floats and doubles make a chain of fused multiply-adds. Narrower types are summed as doubles, and rounded once.
    fn dot<'v>(&self, float: Option<Float>, pairs: impl Iterator<Item = (&'v f64, &'v f64)>, mut addend: u64) -> u64 {
        let Some(float) = float else {
            let total = sign_extend(addend, 32) + pairs.map(|(a, b)| a * b).sum::<f64>() as i64;
            return if self.operands.saturates { total.clamp(i32::MIN.into(), i32::MAX.into()) } else { total } as u64;
        };
        if self.operands.drops_addend_sign {
            addend &= !float.sign_mask();
        }
        if self.operands.negates_addend {
            addend ^= float.sign_mask();
        }
        match self.product.factors[0] {
            Number { kind: Kind::Float, bits: 32.. } => {
                pairs.fold(addend, |sum, (&a, &b)| float.round_fma(a, b, float.value(sum)))
            }
            _ => float.round(pairs.fold(float.value(addend), |sum, (a, b)| sum + a * b)),
        }
    }

    /// `side` is 0 for the left factor and 1 for the right one.
    fn gather(&self, cx: &mut Context<'_>, side: usize) -> Lines {
        let (&Product { size, depth, .. }, operands) = (self.product, &self.operands);
        let (Factor { operand, ty, negated, scale }, count) = (operands.factors[side], self.layout.blocks() * size);
        let places = operands.places.filter(|_| side == 0);
        let held = if places.is_some() { depth / 2 } else { depth };
        let spread = self.layout.spread(if operands.places.is_some() { 1 + side } else { 0 }, held, ty.bits);
        let float = ty.format().map(|format| self.arithmetic(cx, format));
        let mut lines = Lines {
            values: Vec::with_capacity((count * held) as usize),
            places: Vec::new(),
            is_undefined: vec![false; count as usize],
        };
        for (number, position) in (0..count).flat_map(|number| (0..held).map(move |position| (number, position))) {
            let (mut block, line) = (number / size, number % size);
            if side == 0 && operands.cbsz != 0 {
                block = block >> operands.cbsz << operands.cbsz | operands.abid;
            }
            let Spot { lane, index } = spread.spot(block, line, position);
            let lane = if side == 0 { lane } else { rearranged(lane, operands.blgp) };
            let mut read = |lane, operand, offset, width| {
                let bits = cx.lane(lane).read_part(operand, offset, width);
                lines.is_undefined[number as usize] |= !bits.is_defined();
                bits.bits()
            };
            let bits = read(lane, operand, index * ty.bits, ty.bits);
            let mut value = match (self.small[side], float, ty.kind) {
                (Some(small), ..) => small.value(bits),
                (_, Some(float), _) => float.value(bits),
                (.., Kind::TruncatedFloat) => truncated(bits as u32).into(),
                (.., Kind::Signed) => sign_extend(bits, ty.bits) as f64,
                _ => bits as f64,
            };
            if let Some((scales, byte)) = scale {
                value *= scale_of(read(position / SCALED_TOGETHER * size + line, scales, 8 * byte, 8));
            }
            if let Some((places, set)) = places {
                let among_four = read(lane, places, 2 * (set * spread.per_lane + index) % 32, 2);
                lines.places.push((position / 2 * 4) as u8 + among_four as u8);
            }
            lines.values.push(if negated[index as usize % 2] { -value } else { value });
        }
        lines
    }
}

/// The lane of the right factor that takes the place of this one.
fn rearranged(lane: u32, blgp: u32) -> u32 {
    match blgp {
        0 => lane,
        1 | 2 => lane % 32 + 32 * (blgp - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (blgp - 4),
    }
}

/// A float with ten bits of its fraction.
fn truncated(bits: u32) -> f32 {
    if f32::from_bits(bits).is_nan() { f32::NAN } else { f32::from_bits(bits & !0x1fff) }
}
