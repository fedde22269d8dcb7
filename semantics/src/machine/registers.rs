//! The registers of a wave, and one lane's view of them.

use std::marker::PhantomData;

use gmir::bits::mask;

use super::{Layout, lanes};
use crate::float::FloatMode;
use crate::number::Storage;
use crate::{Lane, Number, Value, Word};

/// Where an operand's bits are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub kind: SlotKind,
    pub is_physical: bool,
    pub bits: u32,
    /// The offset in bits in its file, or the value of a constant.
    pub start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SlotKind {
    PerLane,
    Uniform,
    /// The lane's bit of a mask. Before banks are chosen, such a register is a value for each lane like any other, so
    /// that a write keeps the bits of the inactive lanes.
    MaskBit {
        keeps_inactive: bool,
    },
    Constant,
}

impl Slot {
    /// It reads as undefined, and takes no write.
    pub const NOTHING: Slot = Slot { kind: SlotKind::Uniform, is_physical: false, bits: 0, start: 0 };

    pub fn constant(value: u64) -> Slot {
        Slot { kind: SlotKind::Constant, is_physical: false, bits: 64, start: value }
    }

    pub fn overlaps(&self, other: &Slot) -> bool {
        let end = |slot: &Slot| slot.start + u64::from(slot.bits);
        (self.kind, self.is_physical) == (other.kind, other.is_physical)
            && self.start < end(other)
            && other.start < end(self)
    }

    pub fn physical((layout, offset): (Layout, u32), bits: u32) -> Slot {
        let kind = if layout == Layout::PerLane { SlotKind::PerLane } else { SlotKind::Uniform };
        Slot { kind, is_physical: true, bits, start: offset.into() }
    }
}

/// 32 bits of a register, and above them which are defined. So fresh memory is undefined.
type Cell = u64;

/// The virtual registers of one call.
pub(super) type VirtualFiles = [Vec<Cell>; 2];

/// Files grow as they are written, so a short run of a long function stays cheap.
pub(super) struct Registers {
    /// By whether they are physical, and then by whether they are per lane.
    files: [VirtualFiles; 2],
    /// The number of lanes that have storage.
    stride: u32,
}

impl Registers {
    pub fn new(stride: u32) -> Registers {
        Registers { files: Default::default(), stride }
    }

    /// For how many lanes there is room.
    pub fn stride(&self) -> u32 {
        self.stride
    }

    pub fn swap_virtual(&mut self, files: VirtualFiles) -> VirtualFiles {
        std::mem::replace(&mut self.files[0], files)
    }

    /// The file of a slot, the index of a bit's cell in it, and the distance to the next cell.
    #[inline]
    fn locate(&self, slot: &Slot, lane: u32, bit: u64) -> ([usize; 2], usize, usize) {
        let per_lane = slot.kind == SlotKind::PerLane;
        let (stride, lane) = if per_lane { (self.stride as usize, lane as usize) } else { (1, 0) };
        ([slot.is_physical.into(), per_lane.into()], (bit / 32) as usize * stride + lane, stride)
    }

    /// Up to 64 bits that lie within the slot, and which of them are defined.
    #[inline(always)]
    fn get(&self, slot: &Slot, lane: u32, offset: u32, width: u32) -> (u64, u64) {
        let bit = slot.start + u64::from(offset);
        let ([kind, layout], index, stride) = self.locate(slot, lane, bit);
        let (file, shift) = (&self.files[kind][layout], bit as u32 % 32);
        let cell = |step: u32| file.get(index + step as usize * stride).copied().unwrap_or(0);
        let (mut bits, mut defined) = ((cell(0) & mask(32)) >> shift, cell(0) >> 32 >> shift);
        let mut step = 1;
        while 32 * step < shift + width {
            bits |= (cell(step) & mask(32)) << (32 * step - shift);
            defined |= cell(step) >> 32 << (32 * step - shift);
            step += 1;
        }
        (bits, defined)
    }

    #[inline]
    fn put(&mut self, slot: &Slot, lane: u32, offset: u32, mut width: u32, (mut bits, mut defined): (u64, u64)) {
        let bit = slot.start + u64::from(offset);
        let ([kind, layout], mut index, stride) = self.locate(slot, lane, bit);
        let (file, mut shift) = (&mut self.files[kind][layout], bit as u32 % 32);
        if let (0, 32, Some(cell)) = (shift, width, file.get_mut(index)) {
            *cell = bits & mask(32) | defined << 32;
            return;
        }
        while width > 0 {
            if index >= file.len() {
                file.resize(index + 256, 0);
            }
            let taken = width.min(32 - shift);
            let touched = (mask(taken) << shift) * (1 << 32 | 1);
            let new = (bits << shift & mask(32)) | defined << shift << 32;
            file[index] = (file[index] & !touched) | (new & touched);
            (bits, defined, width) = (bits >> taken, defined >> taken, width - taken);
            (index, shift) = (index + stride, 0);
        }
    }

    /// Up to 64 bits as one lane sees them, and which of them are defined.
    #[inline]
    fn read_raw(&self, slot: &Slot, lane: u32, offset: u32, width: u32) -> (u64, u64) {
        let (offset, present) = match slot.kind {
            SlotKind::Constant => return ((slot.start as i64 >> offset.min(63)) as u64, u64::MAX),
            SlotKind::MaskBit { .. } => (lane, u32::from(offset == 0)),
            SlotKind::PerLane if lane >= self.stride => return (0, 0),
            _ => (offset, slot.bits.saturating_sub(offset).min(width)),
        };
        let (bits, defined) = self.get(slot, lane, offset, present);
        (bits, defined & mask(present))
    }

    #[inline]
    pub fn read(&self, slot: &Slot, lane: u32, offset: u32, width: u32) -> Word {
        let (bits, defined) = self.read_raw(slot, lane, offset, width);
        Word::partial(width, bits, !defined)
    }

    /// Up to 64 bits, of which those are defined on which all of `among` agree.
    #[inline]
    pub fn read_agreed(&self, slot: &Slot, among: u64, offset: u32, width: u32) -> Word {
        if matches!(slot.kind, SlotKind::Uniform | SlotKind::Constant) {
            return self.read(slot, 0, offset, width);
        }
        let each = lanes(among).map(|lane| self.read_raw(slot, lane, offset, width));
        let (bits, defined) = each.reduce(|a, b| (a.0, a.1 & b.1 & !(a.0 ^ b.0))).unwrap_or((0, 0));
        Word::partial(width, bits, !defined)
    }

    /// Writes up to 64 bits for one lane. A mask loses the bits of the lanes outside `active`.
    #[inline]
    pub fn write<U: Storage>(&mut self, slot: &Slot, lane: u32, active: u64, offset: u32, value: Number<U>) {
        match slot.kind {
            SlotKind::Constant => {}
            SlotKind::MaskBit { .. } if offset != 0 => {}
            SlotKind::MaskBit { keeps_inactive } => {
                self.write_bit(slot, lane, if keeps_inactive { u64::MAX } else { active }, value);
            }
            SlotKind::PerLane if lane >= self.stride => {}
            _ => {
                let width = slot.bits.saturating_sub(offset).min(value.width());
                self.put(slot, lane, offset, width, (value.bits(), !value.undefined_bits()));
            }
        }
    }

    fn write_bit<U: Storage>(&mut self, slot: &Slot, lane: u32, kept: u64, bit: Number<U>) {
        let (bits, defined) = self.get(slot, 0, 0, slot.bits.min(64));
        let merged = |old: u64, new: u64| (old & kept & !(1 << lane)) | (new & 1) << lane;
        self.put(slot, 0, 0, slot.bits.min(64), (merged(bits, bit.bits()), !merged(!defined, bit.undefined_bits())));
    }

    /// Writes the same bits for all of `active`.
    #[inline]
    pub fn broadcast<U: Storage>(&mut self, slot: &Slot, active: u64, offset: u32, value: Number<U>) {
        match slot.kind {
            SlotKind::PerLane | SlotKind::MaskBit { .. } => {
                lanes(active).for_each(|lane| self.write(slot, lane, active, offset, value));
            }
            _ => self.write(slot, 0, active, offset, value),
        }
    }
}

/// The operands of an instruction, as one lane or the whole wave sees them.
pub struct LaneView<'a, U = u128> {
    pub(super) registers: &'a mut Registers,
    pub(super) slots: &'a [Slot],
    pub(super) lane: u32,
    pub(super) active: u64,
    /// It stands for all active lanes at once.
    pub(super) is_wave: bool,
    pub(super) mode: FloatMode,
    pub(super) storage: PhantomData<U>,
}

impl<U: Storage> LaneView<'_, U> {
    #[inline]
    fn slot(&self, operand: usize) -> &Slot {
        self.slots.get(operand).unwrap_or(&Slot::NOTHING)
    }

    #[inline]
    fn read_word(&self, operand: usize, offset: u32, width: u32) -> Number<U> {
        if self.is_wave {
            let word = self.registers.read_agreed(self.slot(operand), self.active, offset, width);
            return Number::partial(width, word.bits(), word.undefined_bits());
        }
        let (bits, defined) = self.registers.read_raw(self.slot(operand), self.lane, offset, width);
        Number::partial(width, bits, !defined)
    }

    #[inline]
    fn write_word(&mut self, operand: usize, offset: u32, value: Number<U>) {
        let slot = self.slots.get(operand).unwrap_or(&Slot::NOTHING);
        match self.is_wave {
            true => self.registers.broadcast(slot, self.active, offset, value),
            false => self.registers.write(slot, self.lane, self.active, offset, value),
        }
    }

    /// Whether a mask operand is all lanes' bits, and not a truth value.
    fn is_whole_mask(&self, operand: usize) -> bool {
        self.slot(operand).bits >= 32 && !matches!(self.slot(operand).kind, SlotKind::MaskBit { .. })
    }
}

impl<U: Storage> Lane for LaneView<'_, U> {
    type Value = Number<U>;

    fn index(&self) -> u32 {
        self.lane
    }

    #[inline]
    fn float_mode(&self) -> FloatMode {
        self.mode
    }

    #[inline]
    fn width(&self, operand: usize) -> u32 {
        let slot = self.slot(operand);
        if let SlotKind::MaskBit { .. } = slot.kind { 1 } else { slot.bits }
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Number<U> {
        let mut value = self.read_word(operand, offset, width.min(64));
        while value.width() < width {
            value = value.concat(self.read_word(operand, offset + value.width(), (width - value.width()).min(64)));
        }
        value
    }

    fn write_part(&mut self, operand: usize, offset: u32, value: Number<U>) {
        if value.width() <= 64 {
            return self.write_word(operand, offset, value);
        }
        for done in (0..value.width()).step_by(64) {
            self.write_word(operand, offset + done, value.extract(done, (value.width() - done).min(64)));
        }
    }

    fn read_mask_bit(&self, operand: usize) -> Number<U> {
        self.read_word(operand, if self.is_whole_mask(operand) { self.lane } else { 0 }, 1)
    }

    fn write_mask_bit(&mut self, operand: usize, bit: Number<U>) {
        match *self.slot(operand) {
            slot if slot.kind == SlotKind::Uniform && self.is_whole_mask(operand) => {
                self.registers.write_bit(&slot, self.lane, self.active, bit);
            }
            _ => self.write_word(operand, 0, bit),
        }
    }
}
