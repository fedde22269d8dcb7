//! Builds the wide accesses. They move words, or one half, whatever the types of their parts are.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::pass::fired;
use gmir::{Builder, Function, Inst, InstFlags, MemFlags, MemOperand, Reg, Ty};

use super::{JOIN_LOADS, JOIN_STORES, Join, Part};

/// The value that starts `offset` bytes into a scalar.
fn field(builder: &mut Builder<'_>, ty: Ty, word: Reg, offset: u32) -> Reg {
    let shifted = builder.shift(G_LSHR, word, 8 * offset);
    let bits = builder.trunc(ty.as_scalar(), shifted);
    builder.reinterpret(ty, bits)
}

impl Join {
    pub(super) fn apply(&self, func: &mut Function, parts: &[Part]) {
        parts.iter().for_each(|part| func.resolve_inputs(part.inst));
        let bits = 8 * (self.bytes.end - self.bytes.start) as u32;
        let ty = if bits < 32 { Ty::scalar(bits) } else { Ty::vector(bits / 32, Ty::S32) };
        let flags = parts.iter().fold(MemFlags::all(), |flags, part| flags & func.memory_operands(part.inst)[0].flags);
        let own = func.memory_operands(self.place)[0];
        let is_alike = |part: &Part| func.facts(&func.memory_operands(part.inst)[0]).scopes == func.facts(&own).scopes;
        let scopes = if parts.iter().all(is_alike) { func.facts(&own).scopes } else { Default::default() };
        let facts = func.add_facts(gmir::AccessFacts { scopes, ..Default::default() });
        let memory = MemOperand { facts, ..MemOperand::new(flags, ty, own.address_space, self.align) };
        let is_store = func.opcode(self.place) == G_STORE;
        fired(if is_store { JOIN_STORES } else { JOIN_LOADS }, func, self.place);
        let pointer = self.pointer(func, func.input(parts[0].inst, usize::from(is_store)));
        if is_store { self.store(func, parts, pointer, memory) } else { self.load(func, parts, pointer, memory) }
    }

    /// The address of the lowest part, which may not have been computed yet.
    fn pointer(&self, func: &mut Function, lowest: Reg) -> Reg {
        let base = func.resolve(self.base);
        let is_direct = |&sum: &Inst| func.resolve(func.input(sum, 0)) == base;
        let flags =
            func.def_with(lowest, G_PTR_ADD).filter(is_direct).map_or(InstFlags::empty(), |sum| func.flags(sum));
        let pointer = Builder::before(func, self.place).offset_pointer(base, self.bytes.start);
        if let Some(sum) = func.def(pointer).filter(|_| pointer != base) {
            func.set_flags(sum, flags);
        }
        pointer
    }

    fn load(&self, func: &mut Function, parts: &[Part], pointer: Reg, memory: MemOperand) {
        let mut builder = Builder::before(func, self.place);
        let whole = builder.load(G_LOAD, memory.ty, pointer, memory);
        let words = builder.unmerge(memory.ty.element(), whole);
        for &Part { inst, offset } in parts {
            let (ty, words) = (func.ty(func.result(inst, 0)), &words[offset as usize / 4..]);
            let mut builder = Builder::before(func, inst);
            let value = match ty.bits() / 32 {
                0 => field(&mut builder, ty, words[0], offset % 4),
                count => {
                    let joined = if ty.is_vector() || count > 2 { Ty::vector(count, Ty::S32) } else { ty.as_scalar() };
                    let joined = builder.merge(joined, &words[..count as usize]);
                    builder.reinterpret(ty, joined)
                }
            };
            builder.replace(inst, &[value]);
        }
    }

    fn store(&self, func: &mut Function, parts: &[Part], pointer: Reg, memory: MemOperand) {
        let mut builder = Builder::before(func, self.place);
        let mut words = Parts::new();
        for parts in parts.chunk_by(|a, b| a.offset / 4 == b.offset / 4) {
            let values = Parts::from_iter(parts.iter().map(|part| builder.func.input(part.inst, 0)));
            let unit = Ty::scalar(values.iter().fold(32, |bits, &value| builder.ty(value).bits().min(bits)));
            let pieces = Parts::from_iter(values.iter().flat_map(|&value| {
                let units = builder.reinterpret(unit.with_lanes(builder.ty(value).bits() / unit.bits()), value);
                builder.unmerge(unit, units)
            }));
            match unit {
                Ty::S32 => words.extend(pieces),
                Ty::S16 => {
                    let halves = builder.merge(Ty::V2S16, &pieces);
                    words.push(builder.bitcast(Ty::S32, halves));
                }
                _ => words.push(builder.merge(memory.ty.element(), &pieces)),
            }
        }
        let whole = builder.merge(memory.ty, &words);
        builder.store(whole, pointer, memory);
        parts.iter().for_each(|part| func.erase(part.inst));
    }
}
