//! Which pointers lead into which stack slot, and what is done with them.

use gmir::analysis::{KnownBits, SparseRegMap};
use gmir::op::*;
use gmir::*;
use index_vec::IndexVec;

use super::{Machine, transfers};
use crate::access::address_inputs;

/// A place in a slot: a constant offset, and perhaps a computed one on top.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    pub slot: StackSlot,
    pub constant: i32,
    pub variable: Option<Variable>,
}

/// What is known of a computed offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Variable {
    /// It is a multiple of this.
    pub stride: Align,
    /// It lies between 0 and this.
    pub most: Option<i32>,
}

impl Address {
    /// The alignment of its offset in the slot.
    pub fn align(self) -> Align {
        let align = Align::of(self.constant as u64);
        self.variable.map_or(align, |variable| variable.stride.min(align))
    }

    fn moved(self, by: KnownBits) -> Address {
        if let Some(value) = by.value() {
            return Address {
                constant: self.constant.wrapping_add(bits::sign_extend(value, by.width()) as i32),
                ..self
            };
        }
        let stride = Align::of(1 << by.trailing_zeros().min(16));
        let most = i32::try_from(by.max()).ok().filter(|_| by.is_non_negative());
        let variable = self.variable.map_or(Variable { stride, most }, |own| Variable {
            stride: stride.min(own.stride),
            most: most.zip(own.most).and_then(|(a, b)| a.checked_add(b)),
        });
        Address { variable: Some(variable), ..self }
    }

    fn anywhere_in(slot: StackSlot) -> Address {
        Address { slot, constant: 0, variable: Some(Variable { stride: Align::of(1), most: None }) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It computes the address.
    Step,
    /// Likewise, by adding an offset that is no constant.
    Index,
    Load,
    Store,
    /// A copy or a fill of a known length.
    Transfer,
    Compare,
    /// The start or the end of the slot's life.
    Marker,
    /// Anything that needs the slot in memory.
    Escape,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: Inst,
    pub kind: Kind,
    pub address: Address,
    /// For an access, its size and the alignment of its offset in the slot.
    pub bytes: u32,
    pub align: Align,
}

#[derive(Default)]
pub(super) struct Survey {
    addresses: SparseRegMap<Address>,
    /// In reverse post-order, but for escapes.
    pub uses: Vec<Use>,
    /// Whether anything but a marker names the slot.
    pub is_named: IndexVec<StackSlot, bool>,
    /// All phis of pointers.
    phis: Vec<Inst>,
}

impl Survey {
    pub fn address(&self, pointer: Reg) -> Option<Address> {
        self.addresses.get(pointer).copied()
    }

    pub fn take<T: Machine>(&mut self, func: &Function, context: &mut PassContext<'_, T>) {
        self.addresses.clear();
        self.uses.clear();
        self.phis.clear();
        self.is_named.clear();
        self.is_named.resize(func.frame.objects.len(), false);
        context.bits.clear();
        let mut known = |reg| context.bits.known(func, context.target, reg);
        for inst in context.analyses.cfg(func).order().iter().flat_map(|&block| func.insts(block)) {
            match func.opcode(inst) {
                G_PHI if func.ty(func.result(inst, 0)).is_pointer() => {
                    self.phis.push(inst);
                    self.join(func, inst, func.used_regs(inst));
                }
                _ if func.has(inst, Props::DEBUG) => {}
                _ => self.visit::<T>(func, inst, &mut known),
            }
        }
        // What comes round a loop was taken to lie in the same slot.
        for index in 0..self.phis.len() {
            let phi = self.phis[index];
            let joined = self.address(func.result(phi, 0));
            let slot = |address: Option<Address>| address.map(|it| it.slot);
            if func.used_regs(phi).any(|input| slot(self.address(input)) != slot(joined) && !func.is_undef(input)) {
                for pointer in func.used_regs(phi) {
                    self.address(pointer).into_iter().for_each(|address| self.note(phi, Kind::Escape, address));
                }
            }
        }
    }

    fn visit<T: Machine>(&mut self, func: &Function, inst: Inst, known: &mut impl FnMut(Reg) -> KnownBits) {
        for (index, &input) in func.inputs(inst).iter().enumerate() {
            match input {
                Operand::Stack(slot) if !func.frame.objects[slot].fixed => self.name(func, inst, slot),
                Operand::Reg(pointer, _) if let Some(address) = self.address(pointer) => {
                    let followed = self.follow::<T>(func, inst, index, address, known);
                    followed.unwrap_or_else(|| self.note(inst, Kind::Escape, address));
                }
                _ => {}
            }
        }
    }

    fn name(&mut self, func: &Function, inst: Inst, slot: StackSlot) {
        let start = Address { slot, constant: 0, variable: None };
        match func.opcode(inst) {
            LIFETIME_START | LIFETIME_END => return self.note(inst, Kind::Marker, start),
            G_FRAME_INDEX => self.step(func, inst, start),
            _ => self.note(inst, Kind::Escape, start),
        }
        self.is_named[slot] = true;
    }

    /// Records what `inst` does with its input `index`, unless that lets the address escape.
    fn follow<T: Machine>(
        &mut self,
        func: &Function,
        inst: Inst,
        index: usize,
        address: Address,
        known: &mut impl FnMut(Reg) -> KnownBits,
    ) -> Option<()> {
        if address_inputs(func.opcode(inst)).contains(&index) {
            return self.access(func, inst, index, address, known);
        }
        let (plain, pointer) = (func.plain(inst)?, func.input(inst, index));
        let [first, second, third] = plain.padded_reads;
        let is_first =
            func.inputs(inst)[..index].iter().all(|input| input.reg().and_then(|it| self.address(it)).is_none());
        let shares_slot = |other: Reg| self.address(other).is_some_and(|it| it.slot == address.slot);
        match func.opcode(inst) {
            COPY | G_FREEZE | G_ASSERT_ALIGN if func.ty(plain.result).is_pointer() => self.step(func, inst, address),
            _ if T::cast_input(func, inst).is_some() => {
                let to = func.ty(plain.result).address_space()?;
                (to == T::FLAT_SPACE || to == T::STACK_SPACE).then(|| self.step(func, inst, address))?
            }
            G_PTR_ADD if func.ty(second).bits() <= 64 => {
                let offset = known(second);
                let moved = address.moved(offset);
                self.addresses.insert(plain.result, moved);
                self.note(inst, if offset.value().is_some() { Kind::Step } else { Kind::Index }, moved);
            }
            G_SELECT if [second, third].into_iter().all(|arm| shares_slot(arm) || func.is_undef(arm)) => {
                is_first.then(|| self.join(func, inst, [second, third].into_iter()));
            }
            G_ICMP if func.ty(plain.result) == Ty::S1 => {
                let Operand::IntPredicate(predicate) = func.inputs(inst)[0] else { return None };
                let null = func.ty(pointer).address_space().map(T::null);
                let is_known = |side| shares_slot(side) || predicate.is_equality() && func.constant(side) == null;
                (is_known(first) && is_known(second)).then_some(())?;
                is_first.then(|| self.note(inst, Kind::Compare, address));
            }
            _ => return None,
        }
        Some(())
    }

    fn access(
        &mut self,
        func: &Function,
        inst: Inst,
        index: usize,
        address: Address,
        known: impl FnOnce(Reg) -> KnownBits,
    ) -> Option<()> {
        let (opcode, operands) = (func.opcode(inst), func.memory_operands(inst));
        let memory =
            operands.iter().all(MemOperand::is_simple).then(|| operands[index - address_inputs(opcode).start])?;
        let (kind, bytes) = match opcode {
            G_LOAD | G_SEXTLOAD | G_ZEXTLOAD | G_STORE => {
                let value = func.operands(inst)[0].reg()?;
                let fits = func.ty(value).is_scalar() || func.ty(value).bits() == memory.ty.bits();
                let kind = if opcode == G_STORE { Kind::Store } else { Kind::Load };
                (fits && func.constraint(value) == Constraint::None).then_some((kind, memory.ty.bytes()))?
            }
            _ => (Kind::Transfer, transfers::length(func, inst, known)?),
        };
        let align = memory.align().min(func.frame.objects[address.slot].align).max(address.align());
        self.uses.push(Use { inst, kind, address, bytes, align });
        Some(())
    }

    /// For a phi or a select. An input of a phi may not have been visited yet.
    fn join(&mut self, func: &Function, inst: Inst, inputs: impl Iterator<Item = Reg> + Clone) {
        let Some(first) = inputs.clone().find_map(|input| self.address(input)) else { return };
        let mut inputs = inputs.filter(|&input| !func.is_undef(input));
        let is_fixed = first.variable.is_none() && inputs.all(|input| self.address(input) == Some(first));
        self.step(func, inst, if is_fixed { first } else { Address::anywhere_in(first.slot) });
    }

    fn step(&mut self, func: &Function, inst: Inst, address: Address) {
        self.addresses.insert(func.result(inst, 0), address);
        self.note(inst, Kind::Step, address);
    }

    fn note(&mut self, inst: Inst, kind: Kind, address: Address) {
        self.uses.push(Use { inst, kind, address, bytes: 0, align: Align::default() });
    }
}
