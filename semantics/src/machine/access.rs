//! Moving data between registers and memory, and the generic opcodes that do.

use gmir::{Function, Inst, IrModule, MemOperand, Ty, op};

use super::code::STEP_WORDS;
use super::{Address, Context, Fault, FaultKind, Options, Processor, lanes};
use crate::generic::Atomic;
use crate::{Lane, Value, Word};

/// What a load puts above the bits that it has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Undefined,
    Zero,
    Sign,
}

/// Which bits of a register operand go to or come from memory.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub operand: usize,
    /// Where the first element starts in the register.
    pub offset: u32,
    pub elements: u32,
    /// The width of an element in memory, where they are packed, and in the register.
    pub memory_bits: u32,
    pub register_bits: u32,
    pub extension: Extension,
}

impl Transfer {
    /// `bits` bits of the register from `offset` on, as they are.
    pub const fn plain(operand: usize, offset: u32, bits: u32) -> Transfer {
        let extension = Extension::Undefined;
        Transfer { operand, offset, elements: 1, memory_bits: bits, register_bits: bits, extension }
    }

    fn total_bits(&self) -> u32 {
        self.elements * self.memory_bits
    }
}

impl Context<'_> {
    pub fn load_register(&mut self, lane: Option<u32>, address: Address, transfer: &Transfer) -> Result<(), Fault> {
        let &Transfer { operand, offset, elements, memory_bits, register_bits, extension } = transfer;
        let total = transfer.total_bits();
        let address = self.begin_load(lane, address, total.div_ceil(8).into())?;
        // A store pads a scalar with zeros, and a load may rely on that.
        let is_spoiled = match elements == 1 && !total.is_multiple_of(8) {
            true => !self.loaded(address, total, 8 - total % 8).is_zero(),
            false => Word::constant(1, 0),
        };
        for element in 0..elements {
            let mut sign = Word::undefined(1);
            for done in (0..register_bits).step_by(64) {
                let (width, present) = ((register_bits - done).min(64), memory_bits.saturating_sub(done).min(64));
                let low = self.loaded(address, element * memory_bits + done.min(memory_bits), present);
                sign = if present > 0 { low.sign() } else { sign };
                let above = match extension {
                    Extension::Undefined => Word::undefined(64),
                    Extension::Zero => Word::constant(64, 0),
                    Extension::Sign => sign.sext(64),
                };
                let value = low.concat(above).zext(width).undefined_if(is_spoiled);
                self.lane_or_scalar(lane).write_part(operand, offset + element * register_bits + done, value);
            }
        }
        Ok(())
    }

    pub fn store_register(&mut self, lane: Option<u32>, address: Address, transfer: &Transfer) -> Result<(), Fault> {
        let &Transfer { operand, offset, elements, memory_bits, register_bits, .. } = transfer;
        let (mut pending, mut address) = (Word::constant(0, 0), address);
        for element in 0..elements {
            for done in (0..memory_bits).step_by(64) {
                let (from, width) = (offset + element * register_bits + done, (memory_bits - done).min(64));
                pending = pending.concat(self.lane_or_scalar(lane).read_part(operand, from, width));
                if pending.width() >= 64 {
                    self.store(lane, address, pending.zext(64))?;
                    (pending, address) = (pending.extract(64, pending.width() - 64), address.plus(8));
                }
            }
        }
        match pending.width().next_multiple_of(8) {
            0 => Ok(()),
            padded if elements == 1 => self.store(lane, address, pending.zext(padded)),
            padded => self.store(lane, address, pending.anyext(padded)),
        }
    }

    /// Returns the old contents.
    pub fn atomic(
        &mut self,
        lane: Option<u32>,
        address: Address,
        atomic: Atomic,
        [operand, expected]: [Word; 2],
    ) -> Result<Word, Fault> {
        self.is_atomic = true;
        if atomic == Atomic::CompareExchange {
            let access = self.access(lane, address, (operand.width() / 8).into(), false)?;
            self.host.expects(&access, expected);
        }
        let old = self.load(lane, address, operand.width() / 8)?;
        if atomic != Atomic::CompareExchange || old.equals(expected).known() != Some(0) {
            self.store(lane, address, atomic.apply(self.wave.float_mode, old, operand, expected))?;
        }
        Ok(old)
    }

    /// The low bits of an operand, which must all be defined.
    pub fn known(&mut self, lane: Option<u32>, operand: usize, width: u32, what: &str) -> Result<u64, Fault> {
        let view = self.lane_or_scalar(lane);
        view.read(operand, width).known().ok_or_else(|| Fault::undefined(what, view.index()))
    }
}

/// A pointer operand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    operand: usize,
    ty: Ty,
    /// The alignment that it promises, or 1 where promises are not checked.
    align: u64,
}

impl Pointer {
    fn resolve(&self, processor: &impl Processor, cx: &mut Context<'_>, lane: Option<u32>) -> Result<Address, Fault> {
        let space = self.ty.address_space().unwrap_or_default();
        let pointer = cx.known(lane, self.operand, self.ty.bits().min(64), "the address")?;
        let unsupported = || Fault::new(FaultKind::Unsupported, format!("address space {space} is not simulated"));
        let address = processor.resolve(space, pointer).ok_or_else(unsupported)?;
        match pointer % self.align {
            0 => Ok(address),
            _ => Err(Fault::new(FaultKind::Misaligned, format!("{address} is not aligned to {} bytes", self.align))),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum MemoryOp {
    /// With the bounds of its `!range`, if they are checked.
    Load(Pointer, Transfer, Box<[i64]>),
    Store(Pointer, Transfer),
    Atomic(Pointer, Atomic, u32),
    Copy {
        to: Pointer,
        from: Pointer,
        may_overlap: bool,
    },
    /// With the operands that hold the byte, unless that is zero, and the length.
    Set(Pointer, Option<usize>, usize),
}

/// The most bytes that one instruction may copy or set.
const MAX_BLOCK_BYTES: u64 = 1 << 20;

impl MemoryOp {
    pub(super) fn decode(module: &IrModule, options: &Options, func: &Function, inst: Inst) -> Option<MemoryOp> {
        let ty = |position: usize| Some(func.ty(func.operands(inst).get(position)?.reg()?));
        let pointer = |operand: usize, memory: Option<&MemOperand>| {
            let align = memory.filter(|_| options.checks_promises).map_or(1, |memory| memory.align().bytes());
            Some(Pointer { operand, ty: ty(operand)?, align })
        };
        let memory = func.memory(inst);
        let transfer = |extension| {
            let (register, memory) = (ty(0)?, memory?.ty);
            let by_element =
                register.is_vector() && register.lanes() == memory.lanes() && register.bits() != memory.bits();
            let elements = if by_element { register.lanes() } else { 1 };
            let (memory_bits, register_bits) = (memory.bits() / elements, register.bits() / elements);
            Some(Transfer { operand: 0, offset: 0, elements, memory_bits, register_bits, extension })
        };
        let load = |extension| {
            let node = func.facts(memory?).range.filter(|_| options.checks_promises);
            let bounds = node.and_then(|node| module.integers(node)).unwrap_or_default();
            Some(MemoryOp::Load(pointer(1, memory)?, transfer(extension)?, bounds.into()))
        };
        match func.opcode(inst) {
            op::G_LOAD => load(Extension::Undefined),
            op::G_ZEXTLOAD => load(Extension::Zero),
            op::G_SEXTLOAD => load(Extension::Sign),
            op::G_STORE => Some(MemoryOp::Store(pointer(1, memory)?, transfer(Extension::Undefined)?)),
            opcode @ (op::G_MEMCPY | op::G_MEMCPY_INLINE | op::G_MEMMOVE) => {
                let (to, from) = (pointer(0, memory)?, pointer(1, func.memory_operands(inst).get(1))?);
                Some(MemoryOp::Copy { to, from, may_overlap: opcode == op::G_MEMMOVE })
            }
            op::G_MEMSET => Some(MemoryOp::Set(pointer(0, memory)?, Some(1), 2)),
            op::G_BZERO => Some(MemoryOp::Set(pointer(0, memory)?, None, 1)),
            opcode => {
                let (atomic, bits) = (Atomic::of_opcode(opcode, ty(0)?.element_bits())?, memory?.ty.bits());
                let pointer = pointer(func.num_results(inst), memory)?;
                (bits <= 64 && bits % 8 == 0).then_some(MemoryOp::Atomic(pointer, atomic, bits))
            }
        }
    }

    pub(super) fn execute(&self, processor: &impl Processor, cx: &mut Context<'_>) -> Result<(), Fault> {
        if cx.active == 0 {
            return Ok(());
        }
        match self {
            MemoryOp::Load(pointer, transfer, bounds) => cx.turns().try_for_each(|lane| {
                let address = pointer.resolve(processor, cx, lane)?;
                cx.load_register(lane, address, transfer)?;
                check_range(cx, lane, bounds);
                Ok(())
            }),
            MemoryOp::Store(pointer, transfer) => lanes(cx.active).map(Some).try_for_each(|lane| {
                let address = pointer.resolve(processor, cx, lane)?;
                cx.store_register(lane, address, transfer)
            }),
            &MemoryOp::Atomic(pointer, atomic, bits) => lanes(cx.active).try_for_each(|lane| {
                let address = pointer.resolve(processor, cx, Some(lane))?;
                let new = pointer.operand + 1 + usize::from(atomic == Atomic::CompareExchange);
                let inputs = [new, pointer.operand + 1].map(|operand| cx.lane(lane).read(operand, bits));
                let old = cx.atomic(Some(lane), address, atomic, inputs)?;
                cx.lane(lane).write(0, old);
                if pointer.operand == 2 {
                    cx.lane(lane).write(1, old.equals(inputs[1]));
                }
                Ok(())
            }),
            &MemoryOp::Copy { to, from, may_overlap } => lanes(cx.active).map(Some).try_for_each(|lane| {
                let bytes @ 1.. = block_length(cx, lane, 2)? else { return Ok(()) };
                let (to, from) = (to.resolve(processor, cx, lane)?, from.resolve(processor, cx, lane)?);
                if !may_overlap && to.space == from.space && (1..bytes).contains(&to.offset.abs_diff(from.offset)) {
                    return Err(Fault::new(FaultKind::Undefined, "the source and the destination overlap"));
                }
                let loaded = chunks(bytes).map(|(offset, size)| Ok((offset, cx.load(lane, from.plus(offset), size)?)));
                let loaded = loaded.collect::<Result<Vec<_>, Fault>>()?;
                loaded.into_iter().try_for_each(|(offset, value)| cx.store(lane, to.plus(offset), value))
            }),
            &MemoryOp::Set(pointer, byte, length) => lanes(cx.active).map(Some).try_for_each(|lane| {
                let bytes @ 1.. = block_length(cx, lane, length)? else { return Ok(()) };
                let address = pointer.resolve(processor, cx, lane)?;
                let byte = byte.map_or(Word::constant(8, 0), |operand| cx.lane_or_scalar(lane).read(operand, 8));
                let pattern = (1..8).fold(byte, |low, _| low.concat(byte));
                chunks(bytes)
                    .try_for_each(|(offset, size)| cx.store(lane, address.plus(offset), pattern.zext(8 * size)))
            }),
        }
    }
}

fn block_length(cx: &mut Context<'_>, lane: Option<u32>, operand: usize) -> Result<u64, Fault> {
    let width = cx.width(operand).min(64);
    match cx.known(lane, operand, width, "the length")? {
        bytes @ ..=MAX_BLOCK_BYTES => {
            let steps = bytes / 8 / STEP_WORDS;
            // The lanes of a wave share their steps.
            cx.steps_left = cx.steps_left.saturating_sub(steps / u64::from(cx.active.count_ones()));
            Ok(bytes)
        }
        bytes => {
            Err(Fault::new(FaultKind::Limit, format!("{bytes} bytes are more than the limit of {MAX_BLOCK_BYTES}")))
        }
    }
}

fn chunks(bytes: u64) -> impl Iterator<Item = (u64, u32)> {
    (0..bytes).step_by(8).map(move |offset| (offset, (bytes - offset).min(8) as u32))
}

/// Makes a loaded scalar undefined if it is in none of the ranges.
fn check_range(cx: &mut Context<'_>, lane: Option<u32>, bounds: &[i64]) {
    let Some(ty) = cx.func.memory(cx.inst).map(|memory| memory.ty) else { return };
    if bounds.is_empty() || ty.is_vector() || ty.bits() > 64 {
        return;
    }
    let mut view = cx.lane_or_scalar(lane);
    let value = view.read(0, ty.bits());
    let holds = |pair: &[i64]| {
        let [first, end] = [pair[0], pair[1]].map(|bound| value.like(bound as u64));
        (value - first).less_than(end - first).known() != Some(0)
    };
    if !bounds.chunks_exact(2).any(holds) {
        view.write(0, Word::undefined(ty.bits()));
    }
}
