//! The frame of the slots that stay.

use gmir::pass::fired;
use gmir::*;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::survey::{Address, Survey};
use super::{Machine, NAME_SLOT};
use crate::access::address_inputs;

/// Drops the markers and the slots without a place of their own, and tells each access what is known of its slot.
pub(super) fn rebuild<T: Machine>(func: &mut Function, survey: &Survey, homes: &IndexVec<StackSlot, StackSlot>) {
    let mut places = IndexVec::<StackSlot, Option<StackSlot>>::new();
    for (slot, object) in std::mem::take(&mut func.frame.objects).into_iter_enumerated() {
        // One without a size tells llc of a dynamic allocation.
        let stays = if survey.is_named[slot] { homes[slot] == slot } else { object.fixed || object.size == 0 };
        places.push(stays.then(|| func.frame.objects.push(object)));
    }
    let is_shared = homes.iter_enumerated().any(|(slot, &home)| home != slot);
    let place = |slot: StackSlot| places[homes[slot]];

    let Ok(()) = func.edit_each::<std::convert::Infallible>(|func, inst| {
        if matches!(func.opcode(inst), op::LIFETIME_START | op::LIFETIME_END) {
            func.erase(inst);
            return Ok(());
        }
        for index in 0..func.inputs(inst).len() {
            if let Operand::Stack(slot) = func.inputs(inst)[index] {
                func.set_input(inst, index, place(slot).map_or(Operand::NoReg, Operand::Stack));
            }
        }
        if func.memory(inst).is_none() {
            return Ok(());
        }
        let mut operands = SmallVec::<[MemOperand; 3]>::from_slice(func.memory_operands(inst));
        for memory in &mut operands {
            match memory.base {
                MemBase::Slot(slot) => memory.base = place(slot).map_or(MemBase::Unknown, MemBase::Slot),
                MemBase::Value(_) if is_shared && may_be_on_stack::<T>(memory) => *memory = at_unknown_place(memory),
                _ => {}
            }
            // What tells two objects apart does not hold for the place that they share.
            if is_shared && may_be_on_stack::<T>(memory) && memory.facts != Packed::NONE {
                let range = func.facts(memory).range;
                memory.facts = func.add_facts(AccessFacts { range, ..AccessFacts::default() });
            }
        }
        for (memory, index) in operands.iter_mut().zip(address_inputs(func.opcode(inst))) {
            let address = survey.address(func.input(inst, index));
            if let Some((address, slot)) = address.and_then(|address| Some((address, place(address.slot)?))) {
                fired(NAME_SLOT, func, inst);
                *memory = in_slot(memory, Address { slot, ..address }, func.frame.objects[slot].align);
                memory.flags.remove(MemFlags::INVARIANT);
            }
        }
        if *operands != *func.memory_operands(inst) {
            func.set_memory(inst, &operands);
        }
        Ok(())
    });
}

fn may_be_on_stack<T: Machine>(memory: &MemOperand) -> bool {
    memory.address_space == T::STACK_SPACE || memory.address_space == T::FLAT_SPACE
}

fn at_unknown_place(memory: &MemOperand) -> MemOperand {
    MemOperand { base: MemBase::Unknown, offset: 0, base_align: memory.align(), ..*memory }
}

fn in_slot(memory: &MemOperand, address: Address, slot_align: Align) -> MemOperand {
    match (address.variable, slot_align.min(address.align())) {
        (_, known) if known < memory.align() => *memory,
        (Some(_), known) => MemOperand { base_align: known, ..at_unknown_place(memory) },
        (None, _) => {
            let (base, offset) = (MemBase::Slot(address.slot), address.constant.into());
            MemOperand { base, offset, base_align: slot_align, ..*memory }
        }
    }
}
