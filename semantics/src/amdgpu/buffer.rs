//! Accesses through a buffer descriptor, in their three forms: intrinsics, `G_AMDGPU_*` opcodes and instructions.

use gmir::{FloatFormat, Props};
use gmir_amdgpu::space;
use smallvec::SmallVec;

use super::addressing::{Demands, Path};
use super::memory::{AtomicOp, Kind, MemoryOp, Part, Place, Start, atomic_of};
use super::processor::Site;
use crate::machine::{Address, Extension, Fault, LaneView, Space, Transfer};
use crate::{Lane, Value, Word};

/// The operands that select an element of a buffer.
pub(super) struct BufferPlace {
    pub descriptor: usize,
    pub index: Option<Part>,
    /// They are summed. The last is the scalar one.
    pub offsets: SmallVec<[Part; 2]>,
    pub immediate: i64,
    /// For an intrinsic that takes several instructions: how far the last of them may start after the first.
    span: u64,
    /// The position after all these operands.
    pub end: usize,
}

impl BufferPlace {
    pub fn decode(site: &Site<'_>) -> Option<BufferPlace> {
        let is_scalar =
            site.name.starts_with("S_") || site.name.starts_with("G_AMDGPU_S_") || site.name.starts_with("s.");
        let is_generic = site.func.info(site.inst).has(Props::GENERIC);
        let loads = site.has("LOAD") || site.has("load");
        let has_expected = is_generic && (site.has("CMPSWAP") || site.has("cmpswap"));
        let mut next = site.first + usize::from(!loads) + usize::from(has_expected);
        let mut take = |is_there: bool| {
            next += usize::from(is_there);
            is_there.then(|| Part::low(next - 1, 32))
        };
        let (descriptor, index, offsets, immediate);
        if is_scalar {
            descriptor = take(true)?;
            (index, offsets) = (None, [take(is_generic || site.has("SGPR")), None]);
            immediate = take(site.has("IMM"));
        } else if site.func.opcode(site.inst).is_intrinsic() {
            descriptor = take(true)?;
            (index, offsets, immediate) = (take(site.has("struct")), [take(true), take(true)], None);
        } else if is_generic {
            descriptor = take(true)?;
            let has_index = site.imm(site.num_explicit() - 1)? != 0;
            (index, offsets, immediate) = (take(true).filter(|_| has_index), [take(true), take(true)], take(true));
        } else {
            let vector = take(!site.has("OFFSET"));
            descriptor = take(true)?;
            index = vector.filter(|_| !site.has("OFFEN"));
            let lane_offset =
                if site.has("BOTHEN") { vector.map(Part::next) } else { vector.filter(|_| site.has("OFFEN")) };
            (offsets, immediate) = ([lane_offset, take(true)], take(true));
        }
        Some(BufferPlace {
            descriptor: descriptor.operand,
            index,
            offsets: offsets.into_iter().flatten().collect(),
            immediate: immediate.map_or(Some(0), |part| site.imm(part.operand))?,
            span: 0,
            end: next,
        })
    }

    pub fn offset(&self, lane: &LaneView<'_>) -> Word {
        self.offsets.iter().fold(Word::signed_constant(32, self.immediate), |sum, part| sum + part.read(lane))
    }

    /// A descriptor has a base of 48 bits, a stride of 14, and a size: in records if there is an index, else in bytes.
    pub fn start(&self, lane: &LaneView<'_>) -> Result<Start, Fault> {
        let known = |value: Word, what| value.known().ok_or_else(|| Fault::undefined(what, lane.index()));
        let field = |offset, width| known(lane.read_part(self.descriptor, offset, width), "the descriptor");
        let (base, size, offset) = (field(0, 48)?, field(64, 32)?, known(self.offset(lane), "the offset")?);
        if offset + self.span > u32::MAX.into() {
            return Err(Fault::undefined("an offset that wraps around within the access", lane.index()));
        }
        let (record, room) = match self.index.map(|index| known(index.read(lane), "the index")).transpose()? {
            Some(index) => (index * field(48, 14)?, if index < size { u64::MAX } else { 0 }),
            None => (0, size.saturating_sub(offset)),
        };
        Ok(Start { address: Address::new(Space::Global, base + record + offset), room })
    }
}

/// The accesses without a format.
pub(super) fn decode(site: &Site<'_>) -> Option<MemoryOp> {
    let name = site.name.to_ascii_uppercase().replace('.', "_");
    let (prefix, rest) = name.split_once("BUFFER_")?;
    let (verb, rest) = rest.split_once('_').unwrap_or((rest, ""));
    if prefix.ends_with('T') || rest.starts_with("FORMAT") || site.has("ADDR64") || site.num_results() > 1 {
        return None;
    }
    let (data, is_generic) =
        (if verb == "LOAD" { 0 } else { site.first }, site.func.info(site.inst).has(Props::GENERIC));
    let kind = match verb {
        "LOAD" | "STORE" if rest.is_empty() => {
            let is_intrinsic = site.func.opcode(site.inst).is_intrinsic();
            let memory = site.func.memory(site.inst).filter(|_| !is_intrinsic).map(|memory| memory.ty.bits());
            let bits = site.ty(data)?.bits().min(memory.unwrap_or(u32::MAX));
            let transfer = Transfer { extension: Extension::Zero, ..Transfer::plain(data, 0, bits) };
            let parts = SmallVec::from_elem((0, transfer), 1);
            if verb == "LOAD" { Kind::Load { parts, merged: None } } else { Kind::Store(parts) }
        }
        "LOAD" | "STORE" => Kind::sized(site, verb == "LOAD", rest.split('_').next()?, data)?,
        "ATOMIC" if is_generic => {
            let ty = site.ty(data)?;
            let atomic = atomic_of(rest, FloatFormat::of_width(ty.element_bits())?)?;
            let [value, expected] = [data, data + 1].map(|operand| Part::low(operand, ty.bits()));
            Kind::Atomic(AtomicOp { atomic, value, expected })
        }
        "ATOMIC" => Kind::Atomic(AtomicOp::named(rest, data)?),
        _ => return None,
    };
    let is_one_instruction =
        !site.func.opcode(site.inst).is_intrinsic() || matches!(kind.bytes(), 1 | 2 | 4 | 8 | 12 | 16);
    let span = if is_one_instruction || site.name.starts_with("s.") { 0 } else { kind.bytes() };
    let place = BufferPlace { span, ..BufferPlace::decode(site)? };
    let is_stack = match site.func.memory(site.inst) {
        Some(memory) => memory.address_space == space::PRIVATE,
        None => site.operand(place.descriptor)?.phys().is_some(),
    };
    if is_stack && !is_generic && place.index.is_none() {
        let (&wave_offset, lane_offset) = place.offsets.split_last()?;
        let demands = Demands::new(site, Path::Swizzled, place.immediate, kind.bytes());
        let place = Place::Swizzled { lane_offset: lane_offset.first().copied(), wave_offset, offset: place.immediate };
        return Some(MemoryOp { place, kind, demands });
    }
    let path = if site.name.starts_with("S_") { Path::ScalarBuffer } else { Path::Buffer };
    let demands = if is_generic { Demands::NONE } else { Demands::new(site, path, place.immediate, kind.bytes()) };
    Some(MemoryOp { place: Place::Buffer(place), kind: by_word(kind), demands })
}

/// Each word of a buffer access is checked against the size by itself.
fn by_word(mut kind: Kind) -> Kind {
    if let Kind::Load { parts, .. } | Kind::Store(parts) = &mut kind
        && let [(_, Transfer { operand, memory_bits: total @ 33.., .. })] = parts[..]
    {
        let word = |done: u32| (u64::from(done / 8), Transfer::plain(operand, done, (total - done).min(32)));
        *parts = (0..total).step_by(32).map(word).collect();
    }
    kind
}
