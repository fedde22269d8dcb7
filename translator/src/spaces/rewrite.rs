//! Giving flat pointers twins in their own space, and using those.

use gmir::op::*;
use gmir::pass::fired;
use gmir::*;
use smallvec::SmallVec;

use super::infer::{Fact, Inference, Role, is_narrow};
use super::{ACCESS, CAST_BACK, COMPARE, LOADED, Machine, TEST};
use crate::access::{address_inputs, signed};

#[derive(Default)]
pub(super) struct Rewriter {
    /// By node.
    twins: Vec<Packed<Reg>>,
    /// By node, how many of its readers are not pointers that may go.
    outside_uses: Vec<u32>,
    pending: Vec<usize>,
}

impl Rewriter {
    pub fn run<T: Machine>(&mut self, func: &mut Function, inference: &Inference) {
        self.twins.clear();
        self.twins.resize(inference.nodes.len(), Packed::NONE);
        let mut twins = Twins { inference, twins: &mut self.twins, undefined: &mut self.pending };
        let Ok(()) = func.edit_each::<std::convert::Infallible>(|func, inst| {
            match func.opcode(inst) {
                G_ICMP => _ = twins.compare::<T>(func, inst),
                _ if let Some(index) = T::cast_input(func, inst) => _ = twins.cast_back::<T>(func, inst, index),
                G_INTRINSIC => _ = twins.test::<T>(func, inst),
                opcode => address_inputs(opcode).for_each(|index| _ = twins.access::<T>(func, inst, index)),
            }
            Ok(())
        });
        while let Some(number) = twins.undefined.pop() {
            twins.define::<T>(func, number);
        }
        self.drop_flat_pointers(func, inference);
        func.apply_replacements();
        func.erase_dead_code();
        func.forget_erased_values();
    }

    /// Erases what computes flat pointers that now only each other read, as round a loop.
    fn drop_flat_pointers(&mut self, func: &mut Function, inference: &Inference) {
        let replaced = |func: &Function, number: usize| {
            let node = &inference.nodes[number];
            func.def(node.pointer).filter(|_| node.role == Role::Derived).zip(self.twins[number].get())
        };
        // A cast between pointers of one width is free. Other flat pointers are computed as before where they are still
        // read, since one that is out of bounds may have no counterpart.
        for (number, node) in inference.nodes.iter().enumerate() {
            if let Some((def, twin)) =
                replaced(func, number).filter(|it| func.ty(it.1).bits() == func.ty(node.pointer).bits())
            {
                let at = if func.opcode(def) == G_PHI {
                    func.after_phis(func.block_of(def))
                } else {
                    InsertPoint::Before(def)
                };
                func.define(at, G_ADDRSPACE_CAST, node.pointer, &operands![twin], func.origin(def));
                func.erase(def);
            }
        }
        let inputs = |func: &Function, number| {
            let inputs = replaced(func, number).into_iter().flat_map(|(def, _)| func.used_regs(def));
            SmallVec::<[usize; 4]>::from_iter(inputs.filter_map(|input| inference.number(input)))
        };
        let numbers = 0..inference.nodes.len();
        self.outside_uses.clear();
        self.outside_uses.extend(inference.nodes.iter().map(|node| func.use_count(node.pointer)));
        numbers.clone().flat_map(|number| inputs(func, number)).for_each(|input| self.outside_uses[input] -= 1);
        self.pending.extend(numbers.clone().filter(|&number| self.outside_uses[number] > 0));
        while let Some(number) = self.pending.pop() {
            for input in inputs(func, number) {
                self.outside_uses[input] += 1;
                self.pending.extend((self.outside_uses[input] == 1).then_some(input));
            }
        }
        for number in numbers.filter(|&number| self.outside_uses[number] == 0) {
            replaced(func, number).into_iter().for_each(|(def, _)| func.erase(def));
        }
    }
}

struct Twins<'a> {
    inference: &'a Inference,
    twins: &'a mut [Packed<Reg>],
    /// The nodes whose twins have a register and no definition yet.
    undefined: &'a mut Vec<usize>,
}

impl Twins<'_> {
    /// The space of a flat pointer that is known to lie in another.
    fn known<T: Machine>(&self, pointer: Reg) -> Option<(u32, Fact)> {
        let fact = self.inference.nodes[self.inference.number(pointer)?].fact;
        Some((fact.space.filter(|&space| space != T::FLAT_SPACE)?, fact))
    }

    /// Likewise, if its twin is null just where it is.
    fn known_with_null<T: Machine>(&self, pointer: Reg) -> Option<(u32, Fact)> {
        let keeps_null = |space| T::null(space) == T::null(T::FLAT_SPACE);
        self.known::<T>(pointer).filter(|&(space, fact)| !fact.may_be_null || !fact.spoils_null || keeps_null(space))
    }

    fn access<T: Machine>(&mut self, func: &mut Function, inst: Inst, index: usize) -> Option<()> {
        let (space, _) = self.known::<T>(func.input(inst, index))?;
        let (opcode, mut operands) = (func.opcode(inst), SmallVec::<[_; 2]>::from_slice(func.memory_operands(inst)));
        let memory = &mut operands[index - address_inputs(opcode).start];
        T::can_access(space, opcode, memory).then_some(())?;
        fired(ACCESS, func, inst);
        memory.address_space = space;
        if memory.is_atomic() && T::is_unshared(space) {
            *memory = MemOperand::new(memory.flags, memory.ty, space, memory.align());
        }
        func.set_memory(inst, &operands);
        let twin = self.input::<T>(func, inst, index, space);
        func.set_input(inst, index, twin);
        Some(())
    }

    fn compare<T: Machine>(&mut self, func: &mut Function, inst: Inst) -> Option<()> {
        let sides = [1, 2].map(|index| func.input(inst, index));
        let (space, _) = sides.into_iter().find_map(|side| self.known_with_null::<T>(side))?;
        let fits = |side| {
            self.known_with_null::<T>(side).is_some_and(|known| known.0 == space)
                || self.inference.number(side).is_some_and(|number| self.inference.nodes[number].role == Role::Neutral)
        };
        let Operand::IntPredicate(predicate) = func.inputs(inst)[0] else { return None };
        let is_narrow = is_narrow::<T>(func, space);
        (sides.into_iter().all(fits) && !(is_narrow && predicate.is_signed())).then_some(())?;
        fired(COMPARE, func, inst);
        let [left, right] = [1, 2].map(|index| self.input::<T>(func, inst, index, space));
        func.rewrite(inst, G_ICMP, &operands![if is_narrow { signed(predicate) } else { predicate }, left, right]);
        func.set_flags(inst, InstFlags::empty());
        Some(())
    }

    fn cast_back<T: Machine>(&mut self, func: &mut Function, inst: Inst, index: usize) -> Option<()> {
        let (pointer, to) = (func.input(inst, index), func.ty(func.result(inst, 0)).address_space()?);
        let (space, _) = self.known_with_null::<T>(pointer)?;
        let is_loaded = func.def_with(pointer, G_LOAD).is_some();
        (!is_loaded && (space == to || T::common_space(space, to).is_some() && T::is_part_of_flat(to))).then_some(())?;
        fired(CAST_BACK, func, inst);
        let twin = self.input::<T>(func, inst, index, to);
        Builder::before(func, inst).replace(inst, &[twin]);
        Some(())
    }

    fn test<T: Machine>(&mut self, func: &mut Function, inst: Inst) -> Option<()> {
        let tested = T::tested_space(func, inst).filter(|_| func.ty(func.result(inst, 0)) == Ty::S1)?;
        let (space, fact) = self.known_with_null::<T>(func.input(inst, 1))?;
        fired(TEST, func, inst);
        let twin = (space == tested && fact.may_be_null).then(|| self.input::<T>(func, inst, 1, space));
        let mut b = Builder::before(func, inst);
        let answer = match twin {
            Some(twin) => b.icmp_imm(IntPredicate::Ne, twin, T::null(space)),
            None => b.constant(Ty::S1, (space == tested).into()),
        };
        b.replace(inst, &[answer]);
        Some(())
    }

    /// Input `index` of `reader`, a flat pointer, as one of `space`.
    fn input<T: Machine>(&mut self, func: &mut Function, reader: Inst, index: usize, space: u32) -> Reg {
        let (pointer, ty) = (func.input(reader, index), func.isa.pointer(space));
        let (at, origin) = (func.place_of_read(reader, index), func.origin(reader));
        let mut b = Builder::at(func, at, origin);
        let Some(((own, _), number)) = self.known::<T>(pointer).zip(self.inference.number(pointer)) else {
            return if b.func.is_undef(pointer) { b.undef(ty) } else { b.constant(ty, T::null(space)) };
        };
        let source = b.func.def(pointer).and_then(|def| Some(b.func.input(def, T::cast_input(b.func, def)?)));
        let twin = match (source, self.twins[number].get()) {
            (Some(source), _) => source,
            (None, Some(twin)) => twin,
            (None, None) => {
                let twin = b.new_reg(b.func.isa.pointer(own));
                self.twins[number] = Packed::some(twin);
                self.undefined.push(number);
                twin
            }
        };
        b.cast(G_ADDRSPACE_CAST, ty, twin)
    }

    fn define<T: Machine>(&mut self, func: &mut Function, number: usize) {
        let node = &self.inference.nodes[number];
        let (Some(def), Some(twin), Some(space)) = (func.def(node.pointer), self.twins[number].get(), node.fact.space)
        else {
            unreachable!("only a pointer that comes from another space gets a twin");
        };
        if node.role == Role::Source {
            fired(LOADED, func, def);
            Builder::after(func, def).inst(G_ADDRSPACE_CAST, &[twin], &operands![node.pointer]);
            return;
        }
        let (opcode, mut inputs) = (func.opcode(def), SmallVec::<[Operand; 4]>::from_slice(func.inputs(def)));
        for (index, input) in inputs.iter_mut().enumerate() {
            match input.reg() {
                Some(reg) if func.ty(reg).is_pointer() => *input = self.input::<T>(func, def, index, space).into(),
                Some(offset) if opcode != G_SELECT => {
                    let ty = func.ty(twin).as_scalar();
                    *input = Builder::before(func, def).resize(G_SEXT, ty, offset).into();
                }
                _ => {}
            }
        }
        let inst = Builder::before(func, def).inst(opcode, &[twin], &inputs);
        // Only within an object does a sum that does not wrap in all bits not wrap in the low ones.
        if !is_narrow::<T>(func, space) || func.flags(def).contains(InstFlags::INBOUNDS) {
            func.set_flags(inst, func.flags(def));
        }
    }
}
