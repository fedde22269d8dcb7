//! What follows `::`.

use smallvec::SmallVec;

use super::Reader;
use crate::text::cursor::{error_at, past_limit};
use crate::text::spelling::{FACTS, MEM_FLAGS, ORDERINGS, lookup, target_memory_flag};
use crate::text::{limits, names};
use crate::*;

impl Reader<'_> {
    pub(super) fn memory_operands(&mut self, inst: Inst) -> Result<()> {
        let mut operands = SmallVec::<[MemOperand; limits::MEMORY_OPERANDS]>::new();
        while operands.is_empty() || self.cursor.eat_mark(b',') {
            if operands.len() == limits::MEMORY_OPERANDS {
                return Err(past_limit(self.cursor.at, "the number of memory operands", limits::MEMORY_OPERANDS));
            }
            self.cursor.expect_mark(b'(')?;
            let mut memory = MemOperand::default();
            self.access(&mut memory)?;
            self.place(&mut memory)?;
            // llc takes a missing address space from the IR value; the pointer operand has the same. It never omits one.
            if !self.lists_registers && memory.base != MemBase::Unknown && operands.is_empty() {
                let mut spaces = self.func.used_regs(inst).filter_map(|reg| self.func.ty(reg).address_space());
                let space = if self.func.opcode(inst) == op::G_STORE { spaces.next_back() } else { spaces.next() };
                memory.address_space = space.unwrap_or(0);
            }
            self.attributes(&mut memory)?;
            self.cursor.expect_mark(b')')?;
            operands.push(memory);
        }
        self.func.set_memory(inst, &operands);
        Ok(())
    }

    /// `volatile load syncscope("agent") acquire (s32)`.
    fn access(&mut self, memory: &mut MemOperand) -> Result<()> {
        while !matches!(self.cursor.peek(), b'(' | b'0'..=b'9') && !self.cursor.rest().starts_with(b"unknown-size") {
            self.access_word(memory)?;
            self.cursor.skip_spaces();
        }
        if !memory.flags.intersects(MemFlags::LOAD | MemFlags::STORE) {
            return Err(self.cursor.expected("'load' or 'store'"));
        }
        if self.cursor.eat(b'(') {
            memory.ty = self.ty(limits::MEMORY_TYPE_BITS)?.0;
            self.cursor.expect_mark(b')')?;
        } else if !self.cursor.eat_keyword("unknown-size") {
            let (at, bytes) = (self.cursor.at, self.cursor.unsigned()?);
            if bytes > u64::from(limits::MEMORY_TYPE_BITS / 8) {
                return Err(past_limit(at, "the size of the access", limits::MEMORY_TYPE_BITS / 8));
            }
            memory.ty = Ty::scalar(bytes as u32 * 8);
            self.cursor.skip_spaces();
        }
        memory.base_align = Align::of(u64::from(memory.ty.bytes()).next_power_of_two());
        Ok(())
    }

    fn access_word(&mut self, memory: &mut MemOperand) -> Result<()> {
        let start = self.cursor;
        if start.peek() == b'"' {
            let name = self.cursor.string()?;
            let index = self.func.isa.memory_flags.iter().position(|&flag| flag == name);
            memory.flags |=
                target_memory_flag(index.ok_or_else(|| start.expected("one of the target's memory flags"))?);
            return Ok(());
        }
        match self.cursor.name() {
            "load" => memory.flags |= MemFlags::LOAD,
            "store" => memory.flags |= MemFlags::STORE,
            "syncscope" => {
                self.cursor.expect_mark(b'(')?;
                let scope = self.func.sync_scope_named(self.cursor.string()?);
                memory.sync_scope =
                    scope.ok_or_else(|| past_limit(start.at, "the number of sync scopes", limits::SYNC_SCOPES))?;
                self.cursor.expect_mark(b')')?;
            }
            word => match (lookup(&MEM_FLAGS, word), lookup(&ORDERINGS, word)) {
                (Some(flag), _) => memory.flags |= flag,
                (_, Some(ordering)) if memory.is_atomic() => memory.failure_ordering = ordering,
                (_, Some(ordering)) => memory.ordering = ordering,
                _ => return Err(start.expected("a kind of access or its type, such as 'load (s32)'")),
            },
        }
        Ok(())
    }

    /// `from %ir.p + 4`.
    fn place(&mut self, memory: &mut MemOperand) -> Result<()> {
        if !(self.cursor.eat_keyword("from") || self.cursor.eat_keyword("into") || self.cursor.eat_keyword("on")) {
            return Ok(());
        }
        let start = self.cursor;
        memory.base = match start.peek() {
            b'%' if self.cursor.eat_text("%ir.") => match names::shared_array_named(&names::read(&mut self.cursor)?) {
                Some(array) => MemBase::Array(array),
                None => MemBase::Value(self.func.add_symbol(self.cursor.since(start.at))),
            },
            b'%' if self.is_at_stack_slot() => MemBase::Slot(self.stack_slot()?),
            b'@' => MemBase::Global(self.global()?),
            b'`' => {
                self.cursor.delimited(b'`')?;
                MemBase::Value(self.func.add_symbol(self.cursor.since(start.at)))
            }
            _ => match self.cursor.name() {
                "unknown-address" => MemBase::Unknown,
                "stack" => MemBase::Stack,
                "got" => MemBase::Got,
                "constant-pool" => MemBase::ConstantPool,
                kind @ ("jump-table" | "call-entry" | "custom") => {
                    if kind != "jump-table" {
                        self.cursor.skip_spaces();
                        self.cursor.at += usize::from(matches!(self.cursor.peek(), b'@' | b'&'));
                        names::read(&mut self.cursor)?;
                    }
                    MemBase::Other(self.func.add_symbol(self.cursor.since(start.at)))
                }
                _ => return Err(start.expected("what the address points into, such as '%ir.p'")),
            },
        };
        memory.offset = self.offset()?;
        Ok(())
    }

    /// `, align 4, !tbaa !3, addrspace 1`.
    fn attributes(&mut self, memory: &mut MemOperand) -> Result<()> {
        let (mut facts, mut base_align) = (None, None);
        while self.cursor.eat_mark(b',') {
            let start = self.cursor;
            self.cursor.eat(b'!');
            let key = self.cursor.identifier();
            self.cursor.skip_spaces();
            match key {
                "addrspace" => match self.cursor.unsigned()? {
                    space if space <= Ty::MAX_ADDRESS_SPACE.into() => memory.address_space = space as u32,
                    _ => return Err(past_limit(start.at, "the address space", Ty::MAX_ADDRESS_SPACE)),
                },
                "align" => memory.base_align = self.alignment()?,
                "basealign" => base_align = Some(self.alignment()?),
                _ => match lookup(&FACTS, key) {
                    Some(place) => *place(facts.get_or_insert_default()) = Some(self.node()?),
                    None => return Err(start.expected("'align', 'basealign', 'addrspace' or metadata")),
                },
            }
        }
        memory.base_align = base_align.unwrap_or(memory.base_align);
        memory.facts = facts.map_or(Packed::NONE, |facts| self.func.add_facts(facts));
        Ok(())
    }

    fn node(&mut self) -> Result<Node> {
        match self.cursor.balanced()? {
            "" => Err(self.cursor.expected("a metadata node")),
            text => Ok(names::numbered_node(text).unwrap_or_else(|| Node::Inline(self.func.add_symbol(text)))),
        }
    }

    fn alignment(&mut self) -> Result<Align> {
        let (at, bytes) = (self.cursor.at, self.cursor.unsigned()?);
        let align = Align::of(bytes);
        if align.bytes() == bytes {
            Ok(align)
        } else {
            Err(error_at(at, "the alignment is no power of two up to 2^32"))
        }
    }
}
