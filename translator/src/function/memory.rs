//! The stack, addresses, loads and stores.

use gmir::op::*;
use gmir::*;
use gmir_llvm_ir::{self as llvm, Access, Attachment, Flags, GlobalKind, Ordering, Scope, Type, TypeKind, Value};
use smallvec::SmallVec;

use super::{Emitter, Lowering, Operation, Val, unsupported};
use crate::unit::is_replaceable;

/// A copy or a fill of up to so many bytes becomes loads and stores at once, so that a stack slot can dissolve.
pub(super) const SHORT_TRANSFER: u64 = 256;
/// The stack pointer stays a multiple of it.
const STACK_ALIGN: i64 = 16;

pub fn ordering(ordering: Ordering) -> AtomicOrdering {
    use AtomicOrdering::*;
    [NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst][ordering as usize]
}

impl<T: Lowering> Emitter<'_, T> {
    pub(super) fn alloca(&mut self, ty: Type, align: Align, it: &Operation<'_>) -> Result<Reg> {
        let (count, size) = (self.reg(it.operands[0])?, self.source.types[ty].size);
        let address = match self.func.unsigned_constant(count).filter(|_| self.active.is_before_loops) {
            Some(count) => self.stack_slot(size.saturating_mul(count), align)?,
            None => {
                let pointer = self.stack_pointer_ty();
                let count = self.resize(G_ZEXT, pointer.as_scalar(), count);
                let bytes = self.binary_imm(G_MUL, count, size as i64);
                let padded = self.binary_imm(G_ADD, bytes, STACK_ALIGN - 1);
                let bytes = self.binary_imm(G_AND, padded, -STACK_ALIGN);
                let align = Some(align.bytes() as i64).filter(|&align| align > STACK_ALIGN);
                self.emit(G_DYN_STACKALLOC, pointer, &operands![bytes, align.unwrap_or(1)])
            }
        };
        let wanted = self.ty_for(it.ty)?;
        Ok(self.cast(G_ADDRSPACE_CAST, wanted, address))
    }

    fn stack_pointer_ty(&self) -> Ty {
        self.func.isa.pointer(self.unit.memory.stack_space)
    }

    /// The address of a new object in the frame.
    pub fn stack_slot(&mut self, size: u64, align: Align) -> Result<Reg> {
        if size > u32::MAX.into() {
            return Err(Error::new(ErrorKind::LimitExceeded, "an object on the stack has over 4 GiB"));
        }
        let (slot, ty) = (self.func.frame.add_object(size.max(1), align), self.stack_pointer_ty());
        let address = self.in_entry(|e| e.emit(G_FRAME_INDEX, ty, &[Operand::Stack(slot)]));
        self.buffers.slots.insert(address, slot);
        Ok(address)
    }

    /// The object that a pointer is the start of.
    pub(super) fn slot_at(&self, pointer: Reg) -> Option<StackSlot> {
        let cast = self.func.def_with(pointer, G_ADDRSPACE_CAST);
        self.buffers.slots.get(&cast.map_or(pointer, |cast| self.func.input(cast, 0))).copied()
    }

    /// The constant part is added last, where an access can take it into its offset.
    pub(super) fn element_pointer(&mut self, source: Type, it: &Operation<'_>) -> Result<Val> {
        let (types, base) = (&self.source.types, self.value(it.operands[0])?);
        let lanes = types.lanes(it.ty).unwrap_or(1);
        let index_bits = types.layout.pointer(types.address_space(it.ty).unwrap_or(0)).index_bits;
        let (index_ty, mut flags) = (Ty::vector(lanes, Ty::scalar(index_bits)), it.inst_flags());
        let (mut terms, mut constant, mut outer) = (SmallVec::<[(Reg, u64); 4]>::new(), 0u64, None);
        for &index in &it.operands[1..] {
            let known = self.known_index(index);
            let element = match outer.map(|outer| (outer, types.kind(outer))) {
                Some((whole, TypeKind::Struct { .. })) => {
                    let field = known.and_then(|field| types.member(whole, field as u64));
                    let (field, offset) = field.ok_or_else(|| unsupported("the lanes name different fields"))?;
                    (outer, constant) = (Some(field), constant.wrapping_add(offset));
                    continue;
                }
                Some((_, &(TypeKind::Array { element, .. } | TypeKind::Vector { element, .. }))) => element,
                _ => source,
            };
            outer = Some(element);
            match known {
                Some(known) => constant = constant.wrapping_add(types[element].size.wrapping_mul(known as u64)),
                None => {
                    // In another order, a sum may leave the object on its way.
                    if constant != 0 && !flags.contains(InstFlags::NUW) {
                        flags = InstFlags::empty();
                    }
                    terms.push((self.reg(index)?, types[element].size));
                }
            }
        }
        let mut pointer = self.each_leaf(it.ty, |e, part, leaf| Ok(e.spread(leaf.ty, e.leaf(base, part))))?;
        for (index, size) in terms {
            let offset = self.scaled(index_ty, index, size, it.flags);
            pointer = self.advanced(pointer, offset, flags);
        }
        if constant != 0 {
            let offset = self.integer(index_ty, constant as i64);
            pointer = self.advanced(pointer, offset, flags);
        }
        Ok(pointer)
    }

    fn known_index(&mut self, index: Value) -> Option<i64> {
        match index.as_constant().and_then(|index| Some((self.source.bits(index)?, self.source.constants[index].ty))) {
            Some((bits, ty)) => Some(bits::sign_extend(bits, self.source.types[ty].bits)),
            None => self.reg(index).ok().and_then(|index| self.func.splat_constant(index)),
        }
    }

    /// A scalar in each lane of `shape`, and a vector as it is.
    fn spread(&mut self, shape: Ty, value: Reg) -> Reg {
        let own = self.ty(value);
        if own.is_vector() { value } else { self.splat(shape.with_element(own), value) }
    }

    fn scaled(&mut self, ty: Ty, index: Reg, size: u64, promises: Flags) -> Reg {
        let index = self.spread(ty, index);
        let (index, mut flags) = (self.resize(G_SEXT, ty, index), InstFlags::empty());
        flags.set(InstFlags::NUW, promises.contains(Flags::NUW));
        flags.set(InstFlags::NSW, promises.contains(Flags::NUSW));
        let is_shift = size.is_power_of_two() && size.ilog2() < ty.element_bits();
        let (opcode, by) = if is_shift { (G_SHL, size.ilog2().into()) } else { (G_MUL, size as i64) };
        let by = self.integer(ty, by);
        self.flagged(opcode, ty, &operands![index, by], flags)
    }

    fn advanced(&mut self, pointer: Val, offset: Reg, flags: InstFlags) -> Val {
        if let Some(pointer) = pointer.reg() {
            return self.flagged(G_PTR_ADD, self.ty(pointer), &operands![pointer, offset], flags).into();
        }
        let mut parts = self.regs(pointer);
        let last = parts.last_mut().expect("a pointer has registers");
        *last = self.flagged(G_ADD, self.ty(offset), &operands![*last, offset], flags & InstFlags::NUW);
        self.value_in(&parts)
    }

    /// A pointer so many bytes further into the object that it points to.
    pub fn within(&mut self, pointer: Val, bytes: u64) -> Val {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.ty(self.leaf(pointer, pointer.count as usize - 1)).as_scalar();
        let offset = self.integer(ty, bytes as i64);
        self.advanced(pointer, offset, InstFlags::NUW | InstFlags::NUSW | InstFlags::INBOUNDS)
    }

    pub fn sync_scope(&mut self, scope: Scope) -> Result<SyncScope> {
        let name = self.source.scopes[usize::from(scope.0)].as_str();
        let is_known = ["", "singlethread"].contains(&name) || self.func.isa.sync_scopes.contains(&name);
        let scope = is_known.then(|| self.func.sync_scope_named(name)).flatten();
        scope.ok_or_else(|| unsupported(format!("the target has no sync scope '{}'", name.escape_debug())))
    }

    /// What an operation says of its access, but for the type.
    pub fn access(&mut self, kind: MemFlags, pointer: Value, access: Access, it: &Operation<'_>) -> Result<MemOperand> {
        let mut flags = kind;
        flags.set(MemFlags::VOLATILE, it.flags.contains(Flags::VOLATILE));
        for &(attachment, _) in it.attachments {
            flags |= match attachment {
                Attachment::NonTemporal => MemFlags::NON_TEMPORAL,
                Attachment::InvariantLoad if kind == MemFlags::LOAD => MemFlags::INVARIANT,
                _ => T::memory_flag(attachment),
            };
        }
        let space = self.source.types.address_space(self.type_of(pointer)).unwrap_or(0);
        let scopes = self.unit.scopes(it.attachments);
        let facts = self.func.add_facts(gmir::AccessFacts { scopes, ..Default::default() });
        let memory = MemOperand { facts, ..MemOperand::new(flags, Ty::NONE, space, Align::of(1 << access.align_log2)) };
        if access.ordering == Ordering::NotAtomic {
            return Ok(memory);
        }
        Ok(MemOperand { ordering: ordering(access.ordering), sync_scope: self.sync_scope(access.scope)?, ..memory })
    }

    pub(super) fn load_instruction(&mut self, access: Access, it: &Operation<'_>) -> Result<Val> {
        if let Some(known) = self.fixed_contents(it) {
            return self.constant_value(known);
        }
        let (memory, pointer) = (self.access(MemFlags::LOAD, it.operands[0], access, it)?, self.value(it.operands[0])?);
        self.load_value(it.ty, pointer, memory)
    }

    /// What a load of a whole scalar constant gives. A library's switches are such.
    fn fixed_contents(&self, load: &Operation<'_>) -> Option<llvm::ConstId> {
        let global = self.unit.global(self.unit.global_behind(load.operands[0])?);
        let is_whole = global.ty == load.ty && !self.source.types.is_aggregate(load.ty);
        match global.kind {
            GlobalKind::Variable { initializer, is_constant: true, is_externally_initialized: false } => {
                let is_fixed = is_whole && !is_replaceable(global) && !load.flags.contains(Flags::VOLATILE);
                initializer.filter(|&value| is_fixed && self.source.bits(value).is_some())
            }
            _ => None,
        }
    }

    pub(super) fn store_instruction(&mut self, access: Access, it: &Operation<'_>) -> Result<()> {
        let (value, pointer) = (self.value(it.operands[0])?, self.value(it.operands[1])?);
        let memory = self.access(MemFlags::STORE, it.operands[1], access, it)?;
        self.store_value(self.type_of(it.operands[0]), value, pointer, memory)
    }

    pub fn load_value(&mut self, ty: Type, pointer: Val, memory: MemOperand) -> Result<Val> {
        self.each_leaf(ty, |e, _, leaf| {
            e.check_storable(leaf.source)?;
            let pointer = e.within(pointer, leaf.offset);
            T::load(e, pointer, piece(memory, leaf.offset, leaf.ty))
        })
    }

    pub fn store_value(&mut self, ty: Type, value: Val, pointer: Val, memory: MemOperand) -> Result<()> {
        for (index, leaf) in self.leaves_of(ty)?.into_iter().enumerate() {
            self.check_storable(leaf.source)?;
            let pointer = self.within(pointer, leaf.offset);
            T::store(self, self.leaf(value, index), pointer, piece(memory, leaf.offset, leaf.ty))?;
        }
        Ok(())
    }

    /// The parts of a vector of wide pointers lie lane by lane in memory, and part by part in registers.
    fn check_storable(&self, ty: Type) -> Result<()> {
        self.source.types.lanes(ty).map_or(Ok(()), |_| self.ty_for(ty).map(drop))
    }

    /// Copies so many bytes, which may overlap.
    pub fn copy_bytes(&mut self, to: (Val, MemOperand), from: (Val, MemOperand), bytes: u64) -> Result<()> {
        if bytes > SHORT_TRANSFER {
            let length = self.integer(Ty::S64, bytes as i64);
            return self.long_transfer(G_MEMCPY, (to.0, from.0), length, &[to.1, from.1]);
        }
        let mut loaded = SmallVec::<[Reg; 16]>::new();
        for (offset, ty) in pieces(bytes) {
            let pointer = self.within(from.0, offset);
            loaded.push(T::load(self, pointer, piece(from.1, offset, ty))?);
        }
        pieces(bytes).zip(loaded).try_for_each(|((offset, ty), value)| {
            let pointer = self.within(to.0, offset);
            T::store(self, value, pointer, piece(to.1, offset, ty))
        })
    }

    /// Fills [a few](SHORT_TRANSFER) bytes.
    pub(super) fn fill_bytes(&mut self, to: (Val, MemOperand), byte: Reg, bytes: u64) -> Result<()> {
        let byte = self.zext(Ty::S32, byte);
        let word = self.binary_imm(G_MUL, byte, 0x0101_0101);
        pieces(bytes).try_for_each(|(offset, ty)| {
            let (pointer, lane) = (self.within(to.0, offset), self.trunc(ty.element(), word));
            let value = self.splat(ty, lane);
            T::store(self, value, pointer, piece(to.1, offset, ty))
        })
    }

    /// The second of `values` is the source, or the byte to fill with.
    pub(super) fn long_transfer(
        &mut self,
        opcode: Opcode,
        values: (Val, Val),
        length: Reg,
        memory: &[MemOperand],
    ) -> Result<()> {
        let (Some(to), Some(from)) = (values.0.reg(), values.1.reg()) else {
            return self.transfer_in_loop(opcode, values, length, memory);
        };
        let pointers = [to, from].map(|reg| self.ty(reg)).into_iter().filter(|ty| ty.is_pointer());
        let length = self.resize(G_ZEXT, Ty::scalar(pointers.map(Ty::bits).min().unwrap_or(64)), length);
        let inst = self.inst(opcode, &[], &operands![to, from, length, 0]);
        self.func.set_memory(inst, memory);
        Ok(())
    }

    /// Byte by byte, for pointers that no generic opcode takes.
    fn transfer_in_loop(
        &mut self,
        opcode: Opcode,
        (to, from): (Val, Val),
        length: Reg,
        memory: &[MemOperand],
    ) -> Result<()> {
        if opcode == G_MEMMOVE {
            return Err(unsupported("a long move cannot tell whether these pointers overlap"));
        }
        let (length, zero) = (self.resize(G_ZEXT, Ty::S32, length), self.integer(Ty::S32, 0));
        let at = |e: &mut Self, pointer: Val, offset: Reg| {
            let ty = e.ty(e.leaf(pointer, pointer.count as usize - 1)).as_scalar();
            let offset = e.resize(G_ZEXT, ty, offset);
            e.advanced(pointer, offset, InstFlags::empty())
        };
        let step = |e: &mut Self, offset: Reg| {
            let byte = match memory.get(1) {
                Some(&source) => {
                    let pointer = at(e, from, offset);
                    T::load(e, pointer, piece(source, 1, Ty::S8))?
                }
                None => e.leaf(from, 0),
            };
            let (pointer, next) = (at(e, to, offset), e.binary_imm(G_ADD, offset, 1));
            T::store(e, byte, pointer, piece(memory[0], 1, Ty::S8))?;
            Ok((next, e.icmp(IntPredicate::Eq, next, length)))
        };
        let is_empty = self.icmp(IntPredicate::Eq, length, zero);
        self.either(is_empty, |e, is_empty| if is_empty { Ok(zero) } else { e.repeat(zero, step) }).map(drop)
    }

    pub(super) fn fence(&mut self, order: Ordering, scope: Scope, it: &Operation<'_>) -> Result<()> {
        let scope = self.sync_scope(scope)?;
        if let Some(node) = it.attachment(Attachment::Relaxations) {
            let notes = Packed::some(self.func.add_symbol(&format!("mmra !{}", node.raw())));
            let origin = Origin { notes, ..self.func.origins[self.origin] };
            self.builder.origin = self.func.origins.push(origin);
        }
        self.inst(G_FENCE, &[], &operands![ordering(order) as i64, scope.fence_number()]);
        Ok(())
    }
}

/// The access of one type, `offset` bytes into a larger one.
pub(super) fn piece(whole: MemOperand, offset: u64, ty: Ty) -> MemOperand {
    MemOperand { ty, base_align: whole.base_align.at_offset(offset as i64), ..whole }
}

/// The offsets and types in which so many bytes are moved. The legalizer splits what is not aligned well enough.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, Ty)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let ty = [Ty::V4S32, Ty::V2S32, Ty::S32, Ty::S16, Ty::S8]
            .into_iter()
            .find(|ty| u64::from(ty.bytes()) <= bytes - done)?;
        done += u64::from(ty.bytes());
        Some((done - u64::from(ty.bytes()), ty))
    })
}
