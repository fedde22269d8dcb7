//! Images, buffers with a format, and exports.
//!
//! No formats or filters are modelled. All that selects a texel is hashed to an address in [`Space::Opaque`], where each
//! component takes a word. So a sample is some function of its operands, the same at every stage, and a load sees what
//! a store with the same operands has left.

use gmir::{FloatFormat, Operand};
use gmir_amdgpu::image::{Base, ImageOp, ImageOpcode, Options};
use gmir_amdgpu::intrinsic::{self, Image};
use gmir_amdgpu::meaning::Access;
use gmir_amdgpu::{Feature, Role, op};
use smallvec::SmallVec;

use super::buffer::{BufferPlace, access_of};
use super::memory::{AtomicOp, Part, atomic_of};
use super::site::Key::{Call, Code};
use super::site::Site;
use crate::machine::{Address, Context, Fault, LaneView, Space, Transfer, lanes};
use crate::{Lane, Value, Word};

pub(super) struct TexelOp {
    /// A hash of the operation and its immediates.
    seed: u64,
    selector: Selector,
    kind: Kind,
}

enum Selector {
    /// These operands, 16 bits at a time. With `is_padded`, undefined halves only fill out registers.
    Operands {
        positions: SmallVec<[usize; 6]>,
        is_padded: bool,
    },
    Buffer(BufferPlace),
    /// Each lane has its own place.
    Lane,
}

enum Kind {
    /// Components, each with the bits of an operand that hold it.
    Load(SmallVec<[(u64, Part); 4]>),
    Store(SmallVec<[(u64, Part); 4]>),
    Atomic(AtomicOp),
}

fn mix(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

/// The components of a mask, one after the other in an operand.
fn components(site: &Site<'_>, operand: usize, enabled: u64, is_half: bool) -> SmallVec<[(u64, Part); 4]> {
    let is_packed = site.func.opcode(site.inst).is_intrinsic() || !site.gpu.has(Feature::UnpackedD16);
    let (bits, stride) = if is_half { (16, if is_packed { 16 } else { 32 }) } else { (32, 32) };
    let size = site.operand(operand).map_or(0, |operand| crate::generic::register_bits(site.func, operand));
    let place = |(component, offset): (u32, u32)| (component.into(), Part { operand, offset, bits });
    lanes(enabled & 15).zip((0..size).step_by(stride)).map(place).collect()
}

impl TexelOp {
    pub fn decode(site: &Site<'_>) -> Option<TexelOp> {
        let of_intrinsic = site.func.intrinsic(site.inst).and_then(Image::of).map(|image| image.base);
        if site.num_results() > 1 {
            None
        } else if let Some(base) = of_intrinsic.or_else(|| Some(ImageOpcode::of(site.func.opcode(site.inst))?.base)) {
            Self::decode_image(site, base)
        } else if let Call(intrinsic::EXP) | Code(op::EXP | op::EXP_DONE) = site.key {
            Self::decode_export(site)
        } else {
            Self::decode_buffer(site)
        }
    }

    fn decode_image(site: &Site<'_>, base: Base) -> Option<TexelOp> {
        let opcode = site.func.opcode(site.inst);
        let (is_generic, is_intrinsic) = (site.is_generic(), opcode.is_intrinsic());
        let num_data = match base.op() {
            ImageOp::Atomic(intrinsic::AtomicOp::CmpSwap) if is_generic => 2,
            ImageOp::Atomic(_) | ImageOp::Store => 1,
            _ => 0,
        };
        let after_data = site.first + num_data..site.num_explicit();
        let is_register =
            |&position: &usize| matches!(site.operand(position), Some(Operand::Reg(..) | Operand::Phys(..)));
        let positions = after_data.clone().filter(is_register).collect();
        let mask = after_data.into_iter().find_map(|position| site.imm(position))? as u64;
        let data = if num_data > 0 { site.first } else { 0 };
        let is_half = match opcode {
            _ if is_intrinsic => site.ty(data).is_some_and(|ty| ty.element_bits() == 16),
            op::G_AMDGPU_INTRIN_IMAGE_LOAD_D16 | op::G_AMDGPU_INTRIN_IMAGE_STORE_D16 => true,
            _ => site.option(Role::D16).is_some_and(|d16| d16 != 0),
        };
        let kind = match base.op() {
            ImageOp::Atomic(_) if base.options().contains(Options::PAIRS) => return None,
            ImageOp::Atomic(operation) => {
                let bits = match is_generic {
                    true => site.ty(if site.num_results() > 0 { 0 } else { data })?.bits(),
                    false => 32 * mask.count_ones() / if operation == intrinsic::AtomicOp::CmpSwap { 2 } else { 1 },
                };
                let (atomic, value) = (atomic_of(operation, FloatFormat::of_width(bits)?)?, Part::low(data, bits));
                let expected = if is_intrinsic { Part::low(data + 1, bits) } else { value.next() };
                Kind::Atomic(AtomicOp { atomic, value, expected })
            }
            ImageOp::Store => Kind::Store(components(site, data, mask, is_half)),
            _ if site.num_results() == 0 => Kind::Load(SmallVec::new()),
            op => Kind::Load(components(site, data, if op.gathers() { 15 } else { mask }, is_half)),
        };
        // The width of the gradients does not change which texel is meant.
        let options = u64::from((base.options() - Options::HALF_GRADIENTS).bits());
        let seed = match base.op() {
            ImageOp::Load if base.options().contains(Options::ONE_COMPONENT) => mix(3, mask),
            ImageOp::Load | ImageOp::Store | ImageOp::Atomic(_) => 0,
            ImageOp::MsaaLoad => mix(4, mask),
            ImageOp::Sample => mix(5, options << 8),
            ImageOp::Gather4 => mix(mix(6, options << 8), mask),
            ImageOp::GetLod => 7,
            ImageOp::GetResInfo => 8,
        };
        Some(TexelOp { seed, selector: Selector::Operands { positions, is_padded: !is_intrinsic }, kind })
    }

    fn decode_buffer(site: &Site<'_>) -> Option<TexelOp> {
        let Access::Formatted { components: count, is_half, is_typed } = access_of(site)? else { return None };
        let (place, loads) = (BufferPlace::decode(site)?, site.num_results() > 0);
        let data = if loads { 0 } else { site.first };
        let count = match count {
            Some(count) => count.into(),
            None => site.func.memory(site.inst)?.ty.bits() / if is_half { 16 } else { 32 },
        };
        let seed = if is_typed { mix(1, site.imm(place.end)? as u64) } else { 1 };
        let parts = components(site, data, gmir::bits::mask(count), is_half);
        Some(TexelOp {
            seed,
            selector: Selector::Buffer(place),
            kind: if loads { Kind::Load(parts) } else { Kind::Store(parts) },
        })
    }

    fn decode_export(site: &Site<'_>) -> Option<TexelOp> {
        let (enabled, values) = if site.is_generic() { (2, 3) } else { (7, 1) };
        let part = |component: u32| (component.into(), Part::low(values + component as usize, 32));
        let kind = Kind::Store(lanes(site.imm(enabled)? as u64 & 15).map(part).collect());
        Some(TexelOp { seed: mix(2, site.imm(site.first)? as u64), selector: Selector::Lane, kind })
    }

    /// `None` if an operand is undefined.
    fn address(&self, lane: &LaneView<'_>) -> Option<Address> {
        let halves =
            |operand| (0..lane.width(operand)).step_by(16).map(move |offset| lane.read_part(operand, offset, 16));
        let add = |hash, value: Word| Some(mix(hash, value.known()?));
        let hash = match &self.selector {
            Selector::Operands { positions, is_padded } => {
                let all = positions.iter().flat_map(|&operand| halves(operand));
                all.filter(|half| half.is_defined() || !is_padded).try_fold(self.seed, add)?
            }
            Selector::Buffer(place) => {
                let index = place.index.map_or(Word::constant(32, 0), |index| index.read(lane));
                halves(place.descriptor).chain([index, place.offset(lane)]).try_fold(self.seed, add)?
            }
            Selector::Lane => mix(self.seed, lane.index().into()),
        };
        Some(Address::new(Space::Opaque, hash << 4))
    }

    pub fn execute(&self, cx: &mut Context<'_>) -> Result<(), Fault> {
        for lane in lanes(cx.active) {
            let transfer = |part: &Part| Transfer::plain(part.operand, part.offset, part.bits);
            match (&self.kind, self.address(&cx.lane(lane))) {
                (Kind::Load(parts), None) => {
                    parts
                        .iter()
                        .for_each(|(_, part)| cx.lane(lane).write_part(0, part.offset, Word::undefined(part.bits)));
                }
                (_, None) => return Err(Fault::undefined("the texel's address", lane)),
                (Kind::Load(parts), Some(texel)) => (parts.iter()).try_for_each(|(component, part)| {
                    cx.load_register(Some(lane), texel.plus(4 * component), &transfer(part))
                })?,
                (Kind::Store(parts), Some(texel)) => (parts.iter()).try_for_each(|(component, part)| {
                    cx.store_register(Some(lane), texel.plus(4 * component), &transfer(part))
                })?,
                (Kind::Atomic(op), Some(texel)) => op.execute(cx, lane, texel)?,
            }
        }
        Ok(())
    }
}
