//! What follows `::`.

use super::Writer;
use super::out::Append;
use crate::text::names;
use crate::text::spelling::{FACTS, MEM_FLAGS, ORDERINGS, target_memory_flag};
use crate::*;

impl Writer<'_> {
    pub(super) fn memory(&mut self, memory: &MemOperand) {
        self.out.push(b'(');
        self.access(memory);
        self.place(memory);
        let align = memory.align();
        if align.bytes() != u64::from(memory.ty.bytes()) {
            self.numeric_attribute(", align ", align.bytes());
        }
        if align != memory.base_align {
            self.numeric_attribute(", basealign ", memory.base_align.bytes());
        }
        if memory.facts != Packed::NONE {
            self.facts(self.func.facts(memory));
        }
        if memory.address_space != 0 {
            self.numeric_attribute(", addrspace ", memory.address_space.into());
        }
        self.out.push(b')');
    }

    fn facts(&mut self, mut facts: AccessFacts) {
        for (kind, place) in FACTS {
            let Some(node) = *place(&mut facts) else { continue };
            self.out.text(", !");
            self.out.text(kind);
            match node {
                Node::Numbered(number) => self.numeric_attribute(" !", number.into()),
                Node::Inline(text) => [" ", self.func.symbol(text)].into_iter().for_each(|part| self.out.text(part)),
            }
        }
    }

    #[inline]
    fn numeric_attribute(&mut self, opening: &str, value: u64) {
        self.out.text(opening);
        self.out.number(value);
    }

    fn access(&mut self, memory: &MemOperand) {
        let (func, flags) = (self.func, memory.flags);
        let mut write = |parts: &[&str]| parts.iter().for_each(|part| self.out.text(part));
        for (name, _) in MEM_FLAGS.iter().filter(|&&(_, flag)| flags.contains(flag)) {
            write(&[name, " "]);
        }
        for (index, name) in func.isa.memory_flags.iter().enumerate() {
            if flags.intersects(target_memory_flag(index)) {
                write(&["\"", name, "\" "]);
            }
        }
        if flags.contains(MemFlags::LOAD) {
            write(&["load "]);
        }
        if flags.contains(MemFlags::STORE) {
            write(&["store "]);
        }
        if memory.sync_scope != SyncScope::SYSTEM {
            write(&["syncscope(\"", func.sync_scope_name(memory.sync_scope), "\") "]);
        }
        for ordering in [memory.ordering, memory.failure_ordering] {
            if let Some((name, _)) = ORDERINGS.iter().find(|&&(_, own)| own == ordering) {
                write(&[name, " "]);
            }
        }
        if memory.ty.is_none() { self.out.text("unknown-size") } else { self.ty(memory.ty, None) }
    }

    fn place(&mut self, memory: &MemOperand) {
        if memory.base == MemBase::Unknown && memory.offset == 0 {
            return;
        }
        match (memory.flags.contains(MemFlags::LOAD), memory.flags.contains(MemFlags::STORE)) {
            (true, true) => self.out.text(" on "),
            (true, false) => self.out.text(" from "),
            _ => self.out.text(" into "),
        }
        match memory.base {
            MemBase::Unknown => self.out.text("unknown-address"),
            MemBase::Value(text) | MemBase::Other(text) => self.out.text(self.func.symbol(text)),
            MemBase::Global(id) => self.global(id),
            MemBase::Slot(slot) => self.stack_slot(slot),
            MemBase::Array(array) => self.out.text(&format!("%ir.{}", names::shared_array_name(array))),
            MemBase::Stack => self.out.text("stack"),
            MemBase::Got => self.out.text("got"),
            MemBase::ConstantPool => self.out.text("constant-pool"),
        }
        self.offset(memory.offset);
    }
}
