//! The state of one wave.

use std::any::Any;
use std::ops::Range;

use gmir::{Isa, PhysReg};

use super::registers::{Registers, Slot};
use super::{Dispatch, Layout};
use crate::float::FloatMode;
use crate::{Value, Word};

/// The numbers of the lanes in a mask, in ascending order.
#[inline]
pub fn lanes(mut mask: u64) -> impl Iterator<Item = u32> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[non_exhaustive]
pub struct Wave {
    pub dispatch: Dispatch,
    pub group_id: [u32; 3],
    /// The size of its work-group, which is smaller than the dispatch's at the far edges of the grid.
    pub group_size: [u32; 3],
    /// The number of its first lane among the work-items of the group.
    pub first_item: u32,
    /// The number of lanes, started or not.
    pub size: u32,
    /// The lanes that were started.
    pub started: u64,
    pub float_mode: FloatMode,
    pub(super) registers: Registers,
    pub(super) isa: &'static Isa,
    pub(super) locate: fn(PhysReg) -> (Layout, u32),
    /// The register that holds the top of the stack in the running function, and the shift of the address in it.
    pub(super) stack_pointer: Option<(PhysReg, u32)>,
    pub(super) stack_floor: u64,
    /// The top of the stack, unless that register holds it.
    pub(super) stack_top: u64,
    /// How far above the top the running function may reach: for the arguments of calls, or its own frame.
    pub(super) stack_slack: u64,
    pub(super) own: Option<Box<dyn Any>>,
}

impl Wave {
    fn active_slot(&self) -> Slot {
        Slot::physical((Layout::Uniform, 0), self.size)
    }

    /// The mask of active lanes, of which some bits may be undefined.
    #[inline]
    pub(super) fn active_bits(&self) -> Word {
        self.registers.read(&self.active_slot(), 0, 0, self.size)
    }

    pub fn active(&self) -> u64 {
        self.active_bits().bits()
    }

    /// Undefined bits fault at the next instruction.
    pub fn set_active(&mut self, mask: Word) {
        self.registers.write(&self.active_slot(), 0, 0, 0, mask);
    }

    pub(super) fn activate(&mut self, lanes: u64) {
        self.set_active(Word::constant(self.size, lanes));
    }

    /// The place of a lane's work-item in its group.
    pub fn item_id(&self, lane: u32) -> [u32; 3] {
        let (item, [x, y, _]) = (self.first_item + lane, self.group_size);
        [item % x, item / x % y, item / x / y]
    }

    pub(super) fn slot_of(&self, reg: PhysReg) -> Slot {
        Slot::physical((self.locate)(reg), (self.isa.phys_reg_bits)(reg))
    }

    pub fn is_per_lane(&self, reg: PhysReg) -> bool {
        (self.locate)(reg).0 == Layout::PerLane
    }

    /// Up to 64 bits of a register. The lane does not matter to a uniform one.
    pub fn read(&self, reg: PhysReg, lane: u32, offset: u32, width: u32) -> Word {
        self.registers.read(&self.slot_of(reg), lane, offset, width)
    }

    /// Writes up to 64 bits, whether or not the lane is active.
    pub fn write(&mut self, reg: PhysReg, lane: u32, offset: u32, value: Word) {
        self.registers.write(&self.slot_of(reg), lane, 0, offset, value);
    }

    /// What the target keeps for each wave. It starts as the default.
    pub fn own<T: Any + Default>(&mut self) -> &mut T {
        self.own.get_or_insert_with(|| Box::new(T::default())).downcast_mut().expect("a target keeps one type")
    }

    /// For code that manages its stack itself.
    pub fn confine_stack(&mut self, addresses: Range<u64>) {
        (self.stack_floor, self.stack_top) = (addresses.start, addresses.end);
    }

    pub fn stack_top(&self) -> u64 {
        self.stack_pointer.map_or(self.stack_top, |(reg, shift)| self.read(reg, 0, 0, 32).bits() >> shift)
    }

    pub fn set_stack_top(&mut self, address: u64) {
        self.stack_top = address;
        if let Some((reg, shift)) = self.stack_pointer {
            self.write(reg, 0, 0, Word::constant(32, address << shift));
        }
    }
}
