//! Loads, stores and atomics: scalar, flat, global, scratch and LDS ones here, and with [`buffer`](super::buffer),
//! those through a descriptor.

use gmir::{FloatFormat, op};
use gmir_amdgpu::{Feature, reg, space};
use smallvec::{SmallVec, smallvec};

use super::buffer::{self, BufferPlace};
use super::processor::{ComputeUnit, Site};
use crate::generic::Atomic;
use crate::machine::{Address, Context, Extension, Fault, FaultKind, LaneView, Processor, Transfer, lanes};
use crate::{Lane, Value, Word};

/// Some bits of an operand.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub operand: usize,
    pub offset: u32,
    pub bits: u32,
}

impl Part {
    pub const fn low(operand: usize, bits: u32) -> Part {
        Part { operand, offset: 0, bits }
    }

    /// As many bits again, just above these.
    pub const fn next(self) -> Part {
        Part { offset: self.offset + self.bits, ..self }
    }

    pub fn read(self, lane: &LaneView<'_>) -> Word {
        lane.read_part(self.operand, self.offset, self.bits)
    }
}

pub(super) struct MemoryOp {
    pub place: Place,
    pub kind: Kind,
}

pub(super) enum Place {
    /// The sum of some unsigned terms and an offset.
    Pointer {
        space: u32,
        terms: SmallVec<[Part; 2]>,
        offset: i64,
    },
    /// Likewise without the two lowest bits, which scalar loads ignore.
    Scalar {
        terms: SmallVec<[Part; 2]>,
        offset: i64,
    },
    /// The stack, through a buffer instruction, whose scalar offset counts bytes of the whole wave.
    Swizzled {
        lane_offset: Option<Part>,
        wave_offset: Part,
        offset: i64,
    },
    Buffer(BufferPlace),
}

pub(super) enum Kind {
    /// Transfers, each with its distance from the address. The rest of the result comes from `merged`.
    Load {
        parts: SmallVec<[(u64, Transfer); 1]>,
        merged: Option<usize>,
    },
    Store(SmallVec<[(u64, Transfer); 1]>),
    Atomic(AtomicOp),
}

#[derive(Clone, Copy)]
pub(super) struct AtomicOp {
    pub atomic: Atomic,
    pub value: Part,
    pub expected: Part,
}

impl AtomicOp {
    /// By the words after `ATOMIC_` in its name. The expected value follows the new one in the operand.
    pub fn named(words: &str, operand: usize) -> Option<AtomicOp> {
        let has = |word| words.split('_').any(|own| own == word);
        let bits = if has("X2") || has("F64") { 64 } else { 32 };
        let format = match () {
            () if has("F16") => FloatFormat::Half,
            () if has("BF16") => FloatFormat::BFloat,
            () => FloatFormat::of_width(bits)?,
        };
        let is_float = has("PK") || has("F32") || has("F64");
        let atomic = match words.trim_start_matches("PK_").split('_').next()? {
            "ADD" if is_float => Atomic::Float(op::G_FADD, format),
            "MIN" if is_float => Atomic::Float(op::G_FMINNUM, format),
            "MAX" if is_float => Atomic::Float(op::G_FMAXNUM, format),
            operation => atomic_of(operation, format)?,
        };
        let value = Part::low(operand, bits);
        Some(AtomicOp { atomic, value, expected: value.next() })
    }

    /// Returns the old value in the result, if there is one.
    pub fn execute(&self, cx: &mut Context<'_>, lane: u32, address: Address) -> Result<(), Fault> {
        let inputs = [self.value, self.expected].map(|part| part.read(&cx.lane(lane)));
        let old = cx.atomic(Some(lane), address, self.atomic, inputs)?;
        if cx.func.num_results(cx.inst) > 0 {
            cx.lane(lane).write(0, old);
        }
        Ok(())
    }
}

/// By the upper-case name of the operation, in any of the spellings of opcodes and intrinsics.
pub(super) fn atomic_of(operation: &str, format: FloatFormat) -> Option<Atomic> {
    Some(match operation {
        "SWAP" | "WRXCHG" => Atomic::Exchange,
        "CMPSWAP" | "CMPST" | "CMPSTORE" => Atomic::CompareExchange,
        "ADD" => Atomic::Integer(op::G_ADD),
        "SUB" => Atomic::Integer(op::G_SUB),
        "CSUB" => Atomic::Integer(op::G_USUBSAT),
        "SMIN" => Atomic::Integer(op::G_SMIN),
        "SMAX" => Atomic::Integer(op::G_SMAX),
        "UMIN" => Atomic::Integer(op::G_UMIN),
        "UMAX" => Atomic::Integer(op::G_UMAX),
        "AND" => Atomic::Integer(op::G_AND),
        "OR" => Atomic::Integer(op::G_OR),
        "XOR" => Atomic::Integer(op::G_XOR),
        "INC" => Atomic::Increment,
        "DEC" => Atomic::Decrement,
        "FADD" => Atomic::Float(op::G_FADD, format),
        "FMIN" => Atomic::Float(op::G_FMINNUM, format),
        "FMAX" => Atomic::Float(op::G_FMAXNUM, format),
        _ => return None,
    })
}

impl Kind {
    /// A load or store of operand `data`, whose size is the word of the name that follows `LOAD` or the like.
    pub fn sized(site: &Site<'_>, is_load: bool, size: &str, data: usize) -> Option<Kind> {
        let (memory_bits, extension) = match size {
            "UBYTE" | "BYTE" | "U8" | "B8" => (8, Extension::Zero),
            "SBYTE" | "I8" => (8, Extension::Sign),
            "USHORT" | "SHORT" | "U16" | "B16" => (16, Extension::Zero),
            "SSHORT" | "I16" => (16, Extension::Sign),
            "DWORD" => (32, Extension::Zero),
            _ => match size.strip_prefix("DWORDX") {
                Some(words) => (32 * words.parse::<u32>().ok()?, Extension::Zero),
                None => (size.strip_prefix('B')?.parse().ok()?, Extension::Zero),
            },
        };
        let is_half = site.has("D16") || site.has("t16");
        let register_bits = if is_half { 16 } else { memory_bits.max(32) };
        let offset = if site.has("HI") { 16 } else { 0 };
        let parts =
            smallvec![(0, Transfer { operand: data, offset, elements: 1, memory_bits, register_bits, extension })];
        let merged = (is_half && !site.has("t16")).then(|| site.num_explicit() - 1);
        Some(if is_load { Kind::Load { parts, merged } } else { Kind::Store(parts) })
    }
}

impl MemoryOp {
    pub fn decode(site: &Site<'_>) -> Option<MemoryOp> {
        if site.has("LDS") || site.has("lds") || site.has("ADDTID") || site.has("TFE") {
            return None;
        }
        if site.name == "G_AMDGPU_ATOMIC_CMPXCHG" {
            let (pointer, value) = (site.ty(1)?, Part::low(2, site.ty(0)?.bits()));
            let terms = smallvec![Part::low(1, pointer.bits())];
            let kind = Kind::Atomic(AtomicOp { atomic: Atomic::CompareExchange, value, expected: value.next() });
            return Some(MemoryOp {
                place: Place::Pointer { space: pointer.address_space()?, terms, offset: 0 },
                kind,
            });
        }
        match site.name.split_once('_') {
            Some(("S", rest)) if rest.starts_with("LOAD_") => Self::decode_scalar(site),
            Some(("FLAT", rest)) => Self::decode_flat(site, space::FLAT, rest),
            Some(("GLOBAL", rest)) => Self::decode_flat(site, space::GLOBAL, rest),
            Some(("SCRATCH", rest)) => Self::decode_flat(site, space::PRIVATE, rest),
            Some(("DS", rest)) => Self::decode_ds(site, rest),
            _ => buffer::decode(site),
        }
    }

    fn decode_scalar(site: &Site<'_>) -> Option<MemoryOp> {
        let mut terms = smallvec![Part::low(1, 64)];
        terms.extend(site.has("SGPR").then_some(Part::low(2, 32)));
        let offset = if site.has("IMM") { site.imm(1 + terms.len())? } else { 0 };
        Some(MemoryOp {
            place: Place::Scalar { terms, offset },
            kind: Kind::sized(site, true, site.name.split('_').nth(2)?, 0)?,
        })
    }

    fn decode_flat(site: &Site<'_>, space: u32, name: &str) -> Option<MemoryOp> {
        let (verb, rest) = name.split_once('_')?;
        let (first, has_base) = (site.first, site.has("SADDR"));
        let (terms, data): (SmallVec<[Part; 2]>, _) = match verb {
            _ if space == space::PRIVATE => {
                let count = if site.has("SVS") { 2 } else { usize::from(!site.has("ST")) };
                ((1..=count).map(|operand| Part::low(operand, 32)).collect(), 0)
            }
            "LOAD" if has_base => (smallvec![Part::low(1, 64), Part::low(2, 32)], 0),
            "LOAD" => (smallvec![Part::low(1, 64)], 0),
            _ if has_base => (smallvec![Part::low(first, 32), Part::low(first + 2, 64)], first + 1),
            _ => (smallvec![Part::low(first, 64)], first + 1),
        };
        let offset = site.imm(terms.iter().map(|term| term.operand).fold(data, Ord::max) + 1)?;
        let kind = match verb {
            "ATOMIC" => Kind::Atomic(AtomicOp::named(rest, data)?),
            "LOAD" | "STORE" => Kind::sized(site, verb == "LOAD", rest.split('_').next()?, data)?,
            _ => return None,
        };
        Some(MemoryOp { place: Place::Pointer { space, terms, offset }, kind })
    }

    fn decode_ds(site: &Site<'_>, name: &str) -> Option<MemoryOp> {
        let mut words = name.split('_').filter(|&word| word != "RTN");
        let (verb, size, address) = (words.next()?, words.next()?, site.first);
        let first_imm = (address..site.num_explicit()).find(|&position| site.imm(position).is_some())?;
        let is_pair = verb.starts_with("READ2") || verb.starts_with("WRITE2");
        let is_global = site.imm(first_imm + 1 + usize::from(is_pair))? != 0;
        let offset = if is_pair { 0 } else { site.imm(first_imm)? & 0xffff };
        let kind = if is_pair {
            let bits = size.strip_prefix('B')?.parse::<u32>().ok()?;
            let unit = u64::from(bits / 8) * if verb.ends_with("ST64") { 64 } else { 1 };
            let part = |index: usize, transfer| Some(((site.imm(first_imm + index)? as u64 & 0xff) * unit, transfer));
            if verb.starts_with("READ") {
                let parts = smallvec![part(0, Transfer::plain(0, 0, bits))?, part(1, Transfer::plain(0, bits, bits))?];
                Kind::Load { parts, merged: None }
            } else {
                Kind::Store(smallvec![part(0, Transfer::plain(1, 0, bits))?, part(1, Transfer::plain(2, 0, bits))?])
            }
        } else if let "READ" | "WRITE" = verb {
            Kind::sized(site, verb == "READ", size, usize::from(verb == "WRITE")).filter(|_| !site.has("TR"))?
        } else {
            let sign = match (verb, &size[..1]) {
                ("MIN" | "MAX", "I") => "S",
                ("MIN" | "MAX", "U") => "U",
                _ => "",
            };
            let wide = if size.ends_with("64") { "_X2" } else { "" };
            let mut op = AtomicOp::named(&format!("{sign}{name}{wide}"), address + 1)?;
            op.expected = Part { operand: address + 2, ..op.value };
            if verb == "CMPST" {
                std::mem::swap(&mut op.value, &mut op.expected);
            }
            Kind::Atomic(op)
        };
        let (space, terms) = (if is_global { space::REGION } else { space::LOCAL }, smallvec![Part::low(address, 32)]);
        Some(MemoryOp { place: Place::Pointer { space, terms, offset }, kind })
    }

    pub fn execute(&self, unit: &ComputeUnit<'_>, cx: &mut Context<'_>) -> Result<(), Fault> {
        if cx.active == 0 {
            return Ok(());
        }
        // Before gfx9, an LDS address is checked against `$m0`.
        let is_limited =
            matches!(self.place, Place::Pointer { space: space::LOCAL, .. }) && !unit.gpu().has(Feature::Gfx9);
        if is_limited && cx.func.stage.selected && cx.wave.read(reg::M0, 0, 0, 32).known() != Some(u32::MAX.into()) {
            return Err(Fault::new(FaultKind::Undefined, "$m0 does not hold the limit of LDS addresses, -1"));
        }
        match &self.kind {
            Kind::Load { parts, merged } => cx.turns().try_for_each(|lane| {
                let start = self.place.start(unit, cx, lane)?;
                if let &Some(operand) = merged {
                    let mut view = cx.lane_or_scalar(lane);
                    view.write(0, view.read(operand, 32));
                }
                parts.iter().try_for_each(|(distance, transfer)| match start.reach(*distance, transfer.memory_bits) {
                    Some(address) => cx.load_register(lane, address, transfer),
                    None => {
                        let zero = Word::constant(transfer.register_bits, 0);
                        cx.lane_or_scalar(lane).write_part(0, transfer.offset, zero);
                        Ok(())
                    }
                })
            }),
            Kind::Store(parts) => lanes(cx.active).map(Some).try_for_each(|lane| {
                let start = self.place.start(unit, cx, lane)?;
                parts.iter().try_for_each(|(distance, transfer)| match start.reach(*distance, transfer.memory_bits) {
                    Some(address) => cx.store_register(lane, address, transfer),
                    None => Ok(()),
                })
            }),
            Kind::Atomic(op) => lanes(cx.active).try_for_each(|lane| {
                match self.place.start(unit, cx, Some(lane))?.reach(0, op.value.bits) {
                    Some(address) => op.execute(cx, lane, address)?,
                    None if cx.func.num_results(cx.inst) > 0 => {
                        cx.lane(lane).write(0, Word::constant(op.value.bits, 0))
                    }
                    None => {}
                }
                Ok(())
            }),
        }
    }
}

/// Where one lane's access starts.
pub(super) struct Start {
    pub address: Address,
    /// The bytes up to the end of a buffer. Past it, loads give zero and stores do nothing.
    pub room: u64,
}

impl Start {
    fn reach(&self, distance: u64, bits: u32) -> Option<Address> {
        let mut address = self.address.plus(distance);
        if address.space == crate::machine::Space::Shared && self.address.offset < super::processor::REGION_BASE {
            address.offset &= gmir::bits::mask(32);
        }
        (distance + u64::from(bits / 8) <= self.room).then_some(address)
    }
}

impl Place {
    fn start(&self, unit: &ComputeUnit<'_>, cx: &mut Context<'_>, lane: Option<u32>) -> Result<Start, Fault> {
        let view = cx.lane_or_scalar(lane);
        let sum = |terms: &[Part], offset: i64| {
            terms.iter().fold(Word::signed_constant(64, offset), |sum, term| sum + term.read(&view).zext(64))
        };
        let (space, pointer) = match self {
            Place::Pointer { space, terms, offset } => (*space, sum(terms, *offset)),
            Place::Scalar { terms, offset } => (space::GLOBAL, sum(terms, *offset) >> 2 << 2),
            Place::Swizzled { lane_offset, wave_offset, offset } => {
                let base = wave_offset.read(&view).zext(64) >> unit.wave_size().ilog2();
                (space::PRIVATE, base + sum(lane_offset.as_slice(), *offset))
            }
            Place::Buffer(place) => return place.start(&view),
        };
        let pointer = pointer.zext(space::pointer_bits(space).min(64)).known();
        let address = pointer.and_then(|pointer| unit.resolve(space, pointer));
        Ok(Start { address: address.ok_or_else(|| Fault::undefined("the address", view.index()))?, room: u64::MAX })
    }
}
