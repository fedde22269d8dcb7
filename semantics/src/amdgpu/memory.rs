//! Loads, stores and atomics: scalar, flat, global, scratch and LDS ones here, and with [`buffer`](super::buffer),
//! those through a descriptor.

use gmir::{FloatFormat, op};
use gmir_amdgpu::{Desc, Encoding, Feature, Role, reg, space};
use smallvec::{SmallVec, smallvec};

use super::addressing::{Demands, Path};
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
    pub demands: Demands,
}

pub(super) enum Place {
    /// The sum of some unsigned terms and an offset.
    Pointer {
        space: u32,
        terms: SmallVec<[Part; 2]>,
        offset: i64,
    },
    /// Likewise without the two lowest bits, which scalar loads ignore. The first term is the base.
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

pub(super) fn atomic_for(operation: gmir_amdgpu::intrinsic::AtomicOp, format: FloatFormat) -> Option<Atomic> {
    use gmir_amdgpu::intrinsic::AtomicOp::*;
    Some(match operation {
        Swap => Atomic::Exchange,
        CmpSwap => Atomic::CompareExchange,
        Add => Atomic::Integer(op::G_ADD),
        Sub => Atomic::Integer(op::G_SUB),
        SubClamp => Atomic::Integer(op::G_USUBSAT),
        SMin => Atomic::Integer(op::G_SMIN),
        SMax => Atomic::Integer(op::G_SMAX),
        UMin => Atomic::Integer(op::G_UMIN),
        UMax => Atomic::Integer(op::G_UMAX),
        And => Atomic::Integer(op::G_AND),
        Or => Atomic::Integer(op::G_OR),
        Xor => Atomic::Integer(op::G_XOR),
        Inc => Atomic::Increment,
        Dec => Atomic::Decrement,
        FAdd => Atomic::Float(op::G_FADD, format),
        FMin => Atomic::Float(op::G_FMINNUM, format),
        FMax => Atomic::Float(op::G_FMAXNUM, format),
        _ => return None,
    })
}

/// By the upper-case name of the operation, in any of the spellings of opcodes and intrinsics.
pub(super) fn atomic_of(operation: &str, format: FloatFormat) -> Option<Atomic> {
    Some(match operation {
        "SWAP" | "WRXCHG" => Atomic::Exchange,
        "CMPSWAP" | "CMPST" | "CMPSTORE" => Atomic::CompareExchange,
        "ADD" => Atomic::Integer(op::G_ADD),
        "SUB" => Atomic::Integer(op::G_SUB),
        "RSUB" => Atomic::ReverseSubtract,
        "CSUB" | "SUB_CLAMP_U32" => Atomic::Integer(op::G_USUBSAT),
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
        // With error correction, a load of one half clears the other.
        let merged = site.position(Role::VdstIn).filter(|_| !site.gpu.has(Feature::SramEcc));
        Some(if is_load { Kind::Load { parts, merged } } else { Kind::Store(parts) })
    }

    /// The size of one access.
    pub fn bytes(&self) -> u64 {
        u64::from(match self {
            Kind::Load { parts, .. } | Kind::Store(parts) => parts[0].1.memory_bits / 8,
            Kind::Atomic(op) => op.value.bits / 8,
        })
    }
}

impl MemoryOp {
    pub fn decode(site: &Site<'_>) -> Option<MemoryOp> {
        if site.has("LDS") || site.has("lds") || site.has("TFE") || site.has("TR") {
            return None;
        }
        match Desc::of(site.func.opcode(site.inst)).map(|desc| desc.encoding) {
            Some(Encoding::Smem) if !site.has("BUFFER") => Self::decode_machine(site, Path::Scalar, space::GLOBAL),
            Some(Encoding::Flat) => Self::decode_machine(site, Path::Flat, space::FLAT),
            Some(Encoding::Global) => Self::decode_machine(site, Path::Global, space::GLOBAL),
            Some(Encoding::Scratch) => Self::decode_machine(site, Path::Scratch, space::PRIVATE),
            Some(Encoding::Ds) if site.option(Role::Gds)? != 0 => Self::decode_machine(site, Path::Lds, space::REGION),
            Some(Encoding::Ds) => Self::decode_machine(site, Path::Lds, space::LOCAL),
            _ => Self::decode_generic(site).or_else(|| buffer::decode(site)),
        }
    }

    fn decode_generic(site: &Site<'_>) -> Option<MemoryOp> {
        let (pointer, kind) = match site.name {
            "G_AMDGPU_ATOMIC_CMPXCHG" => {
                let value = Part::low(2, site.ty(0)?.bits());
                (1, Kind::Atomic(AtomicOp { atomic: Atomic::CompareExchange, value, expected: value.next() }))
            }
            name if name.starts_with("G_AMDGPU_LOAD_D16") => {
                let size = ["U8", "I8"].into_iter().find(|size| site.has(size)).unwrap_or("U16");
                let Kind::Load { parts, .. } = Kind::sized(site, true, size, 0)? else { return None };
                (1, Kind::Load { parts, merged: Some(2) })
            }
            name if name.ends_with(".num") => {
                let value = Part::low(3, site.ty(0)?.bits());
                let atomic =
                    atomic_of(if site.has("fmin") { "FMIN" } else { "FMAX" }, FloatFormat::of_width(value.bits)?)?;
                (2, Kind::Atomic(AtomicOp { atomic, value, expected: value }))
            }
            _ => return None,
        };
        let ty = site.ty(pointer)?;
        let place =
            Place::Pointer { space: ty.address_space()?, terms: smallvec![Part::low(pointer, ty.bits())], offset: 0 };
        Some(MemoryOp { place, kind, demands: Demands::NONE })
    }

    fn decode_machine(site: &Site<'_>, path: Path, space: u32) -> Option<MemoryOp> {
        let term = |role| {
            let is_base = matches!(role, Role::Sbase | Role::Saddr) || role == Role::Vaddr && !site.has("SADDR");
            Some(Part::low(site.position(role)?, if is_base { space::pointer_bits(space) } else { 32 }))
        };
        let terms = [Role::Sbase, Role::Saddr, Role::Vaddr, Role::Soffset].into_iter().filter_map(term).collect();
        let (offset, data) = (site.option(Role::Offset).unwrap_or(0), site.position(Role::Vdata).unwrap_or(0));
        let (verb, rest) = site.name.split_once('_')?.1.split_once('_')?;
        let kind = match verb {
            "LOAD" | "READ" => Kind::sized(site, true, rest.split('_').next()?, 0)?,
            "STORE" | "WRITE" => Kind::sized(site, false, rest.split('_').next()?, data)?,
            "ATOMIC" => Kind::Atomic(AtomicOp::named(rest, data)?),
            "READ2" | "READ2ST64" | "WRITE2" | "WRITE2ST64" => Self::decode_lds_pair(site, verb)?,
            _ if path == Path::Lds => Self::decode_lds_atomic(site, verb)?,
            _ => return None,
        };
        let demands = Demands::new(site, path, offset, kind.bytes());
        let place = match path {
            Path::Scalar => Place::Scalar { terms, offset },
            _ => Place::Pointer { space, terms, offset },
        };
        Some(MemoryOp { place, kind, demands })
    }

    fn decode_lds_pair(site: &Site<'_>, verb: &str) -> Option<Kind> {
        let bits = if site.has("B64") { 64 } else { 32 };
        let unit = u64::from(bits / 8) * if verb.ends_with("ST64") { 64 } else { 1 };
        let part = |role, operand, offset| {
            Some(((site.option(role)? as u64 & 0xff) * unit, Transfer::plain(operand, offset, bits)))
        };
        Some(match site.position(Role::Vdata).zip(site.position(Role::Vdata1)) {
            Some((first, second)) => {
                Kind::Store(smallvec![part(Role::Offset0, first, 0)?, part(Role::Offset1, second, 0)?])
            }
            None => {
                Kind::Load { parts: smallvec![part(Role::Offset0, 0, 0)?, part(Role::Offset1, 0, bits)?], merged: None }
            }
        })
    }

    fn decode_lds_atomic(site: &Site<'_>, verb: &str) -> Option<Kind> {
        let sign = match verb {
            "MIN" | "MAX" if site.has("I32") || site.has("I64") => "S",
            "MIN" | "MAX" if site.has("U32") || site.has("U64") => "U",
            _ => "",
        };
        let wide = if site.name.contains("64") { "_X2" } else { "" };
        let mut op =
            AtomicOp::named(&format!("{sign}{}{wide}", site.name.strip_prefix("DS_")?), site.position(Role::Vdata)?)?;
        op.expected = Part { operand: site.position(Role::Vdata1).unwrap_or(op.value.operand), ..op.value };
        if verb == "CMPST" {
            std::mem::swap(&mut op.value, &mut op.expected);
        }
        Some(Kind::Atomic(op))
    }

    pub fn execute(&self, unit: &ComputeUnit<'_>, cx: &mut Context<'_>) -> Result<(), Fault> {
        if cx.active == 0 {
            return Ok(());
        }
        if let Some(flaw) = self.demands.flaw {
            return Err(Fault::new(FaultKind::Undefined, flaw));
        }
        // Before gfx9, an LDS address is checked against `$m0`.
        let is_limited =
            matches!(self.place, Place::Pointer { space: space::LOCAL, .. }) && !unit.gpu().has(Feature::Gfx9);
        if is_limited && cx.func.stage.selected && cx.wave.read(reg::M0, 0, 0, 32).known() != Some(u32::MAX.into()) {
            return Err(Fault::new(FaultKind::Undefined, "$m0 does not hold the limit of LDS addresses, -1"));
        }
        match &self.kind {
            Kind::Load { parts, merged } => cx.turns().try_for_each(|lane| {
                let start = self.start(unit, cx, lane)?;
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
                let start = self.start(unit, cx, lane)?;
                parts.iter().try_for_each(|(distance, transfer)| match start.reach(*distance, transfer.memory_bits) {
                    Some(address) => cx.store_register(lane, address, transfer),
                    None => Ok(()),
                })
            }),
            Kind::Atomic(op) => lanes(cx.active).try_for_each(|lane| {
                match self.start(unit, cx, Some(lane))?.reach(0, op.value.bits) {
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

impl MemoryOp {
    fn start(&self, unit: &ComputeUnit<'_>, cx: &mut Context<'_>, lane: Option<u32>) -> Result<Start, Fault> {
        let (view, demands) = (cx.lane_or_scalar(lane), &self.demands);
        let refuse = |flaw: &str| Fault::new(FaultKind::Undefined, format!("in lane {}, {flaw}", view.index()));
        let known = |term: &Part| term.read(&view).known().ok_or_else(|| Fault::undefined("the address", view.index()));
        let sum = |terms: &[Part], offset: i64| {
            terms.iter().try_fold(offset as u64, |sum, term| match known(term)? {
                value if demands.unsigned_terms && value >> 31 != 0 => {
                    Err(refuse("a register of the address is negative"))
                }
                value => Ok(sum.wrapping_add(value)),
            })
        };
        let (space, pointer) = match &self.place {
            Place::Pointer { terms, offset, .. }
                if demands.no_low_carry && sum(&terms[..1], *offset)? % 4 + sum(&terms[1..], 0)? % 4 > 3 =>
            {
                return Err(refuse("the two low bits of the address carry, which this GPU mishandles"));
            }
            Place::Pointer { space, terms, offset } => (*space, sum(terms, *offset)?),
            Place::Scalar { terms, offset } if (sum(&terms[1..], *offset)? as i64) < 0 => {
                return Err(refuse("the offset of a scalar load is negative"));
            }
            Place::Scalar { terms, offset } => (space::GLOBAL, sum(terms, *offset)? & !3),
            Place::Swizzled { lane_offset, wave_offset, offset } => {
                let base = known(wave_offset)? >> unit.wave_size().ilog2();
                (space::PRIVATE, base.wrapping_add(sum(lane_offset.as_slice(), *offset)?))
            }
            Place::Buffer(place) => return place.start(&view),
        };
        let address = unit.resolve(space, pointer).ok_or_else(|| refuse("the address space is not simulated"))?;
        if pointer & (demands.align - 1) != 0 {
            return Err(refuse(&format!("{address} is not aligned to {} bytes", demands.align)));
        }
        Ok(Start { address, room: u64::MAX })
    }
}
