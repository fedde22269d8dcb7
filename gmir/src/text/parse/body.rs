//! Blocks and instructions.

use super::{Parser, Reader};
use crate::text::cursor::{error_at, past_limit, unsupported_at};
use crate::text::limits;
use crate::text::spelling::{INST_FLAGS, RENAMED_OPCODES, lookup};
use crate::*;

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    first_mention: usize,
    is_defined: bool,
    lists_successors: bool,
    /// The block that last got an edge to this one.
    last_predecessor: Packed<Block>,
}

/// What may trail the operands of an instruction, besides `debug-location`.
const NOTES: [&str; 8] = [
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
    "debug-instr-number",
];

/// How the attributes in the label of a block begin.
const BLOCK_ATTRIBUTES: [&str; 12] = [
    "%ir-block.",
    "align ",
    "address-taken",
    "machine-block-address-taken",
    "ir-block-address-taken",
    "inlineasm-br-indirect-target",
    "landing-pad",
    "ehfunclet-entry",
    "ehscope-entry",
    "bbsections ",
    "bb_id ",
    "call-frame-size ",
];

impl Reader<'_> {
    /// Reads from just after `body:` to the next top-level key.
    pub(super) fn body(&mut self, indent: usize) -> Result<()> {
        self.cursor.skip_blanks();
        if !matches!(self.cursor.peek(), b'|' | b'\n') && !self.cursor.eat_text("''") && !self.cursor.eat_text("\"\"") {
            return Err(self.cursor.expected("'|' and the body on the lines after it"));
        }
        self.cursor.skip_line();
        let mut current = None;
        while !self.cursor.is_at_end() {
            let line_start = self.cursor.at;
            self.cursor.eat_text("    ");
            self.cursor.skip_spaces();
            match self.cursor.peek() {
                b'\n' | b';' | b'#' => {
                    self.cursor.skip_line();
                    continue;
                }
                _ if self.cursor.at - line_start <= indent => {
                    self.cursor.at = line_start;
                    break;
                }
                b'b' if self.cursor.eat_text("bb.") => current = Some(self.label()?),
                first => {
                    let block = current.ok_or_else(|| self.cursor.expected("a block label, such as 'bb.0:'"))?;
                    match first {
                        b's' if self.cursor.eat_keyword("successors") => self.successors(block)?,
                        b'l' if self.cursor.eat_keyword("liveins") => self.block_live_ins(block)?,
                        _ => self.instruction(block)?,
                    }
                }
            }
            self.end_line()?;
        }
        self.finish_blocks()
    }

    #[inline]
    fn end_line(&mut self) -> Result<()> {
        match self.cursor.peek() {
            b'\n' if !self.cursor.is_at_end() => self.cursor.at += 1,
            b'\n' | b';' => self.cursor.skip_line(),
            b'{' => return Err(unsupported_at(self.cursor.at, "instruction bundles")),
            _ => return Err(self.cursor.expected("',' or the end of the line")),
        }
        Ok(())
    }

    /// The block whose number stands here.
    fn numbered_block(&mut self) -> Result<Block> {
        let (at, number) = (self.cursor.at, self.cursor.unsigned()?);
        if number > self.number_limit as u64 {
            return Err(past_limit(at, "the number of the block", self.number_limit));
        }
        let (blocks, number) = (&mut self.tables.blocks, number as usize);
        blocks.resize(blocks.len().max(number + 1), Packed::NONE);
        Ok(blocks[number].get().unwrap_or_else(|| {
            self.tables.block_states.push(BlockState { first_mention: at, ..BlockState::default() });
            let block = self.func.new_block(Some(number as u32));
            blocks[number] = Packed::some(block);
            self.tables.block_numbers.push(number);
            block
        }))
    }

    /// Reads what follows `%bb.`.
    pub(super) fn block_reference(&mut self) -> Result<Block> {
        let block = self.numbered_block()?;
        if self.cursor.peek() == b'.' {
            self.cursor.identifier();
        }
        Ok(block)
    }

    /// Reads what follows `bb.`.
    fn label(&mut self) -> Result<Block> {
        let (at, block) = (self.cursor.at, self.numbered_block()?);
        if std::mem::replace(&mut self.tables.block_states[block].is_defined, true) {
            return Err(error_at(at, format!("bb.{} is defined twice", self.func.blocks[block].number)));
        }
        self.func.append_block(block);
        if self.cursor.eat(b'.') {
            let name = self.block_name();
            self.func.blocks[block].name = Packed::some(self.func.add_symbol(name));
        }
        if self.cursor.eat_mark(b'(') {
            let start = self.cursor.at;
            while self.cursor.balanced().map(|_| self.cursor.eat(b','))? {}
            self.func.blocks[block].attributes = Packed::some(self.func.add_symbol(self.cursor.since(start)));
            self.cursor.expect_mark(b')')?;
        }
        self.cursor.expect_mark(b':')?;
        Ok(block)
    }

    fn successors(&mut self, block: Block) -> Result<()> {
        self.cursor.expect_mark(b':')?;
        self.tables.block_states[block].lists_successors = true;
        while self.cursor.eat_text("%bb.") {
            let (successor, mut probability) = (self.block_reference()?, None);
            if self.cursor.eat_mark(b'(') {
                let (at, value) = (self.cursor.at, self.cursor.integer()?);
                probability = Some(value.try_into().map_err(|_| error_at(at, "the weight does not fit in 32 bits"))?);
                self.cursor.expect_mark(b')')?;
            }
            self.func.add_edge(block, successor, probability);
            if !self.cursor.eat_mark(b',') {
                return Ok(());
            }
        }
        if self.cursor.is_at_line_end() { Ok(()) } else { Err(self.cursor.expected("a block, such as '%bb.1'")) }
    }

    fn block_live_ins(&mut self, block: Block) -> Result<()> {
        self.cursor.expect_mark(b':')?;
        while self.cursor.eat(b'$') {
            let (at, name) = (self.cursor.at - 1, self.cursor.word());
            let reg = self.find_phys_reg(name, at)?;
            self.func.blocks[block].live_ins.push(reg);
            // A mask says that only some parts are live. It is safe to take all as live.
            if self.cursor.eat(b':') {
                self.cursor.integer()?;
            }
            if !self.cursor.eat_mark(b',') {
                return Ok(());
            }
        }
        if self.cursor.is_at_line_end() { Ok(()) } else { Err(self.cursor.expected("a physical register")) }
    }

    /// Checks that all blocks are defined, and gives edges to those that list none.
    fn finish_blocks(&mut self) -> Result<()> {
        let states = &mut self.tables.block_states;
        if let Some((block, state)) = states.iter_enumerated().find(|(_, state)| !state.is_defined) {
            let message = format!("there is no block bb.{}", self.func.blocks[block].number);
            return Err(error_at(state.first_mention - "%bb.".len(), message));
        }
        let (mut next, mut targets) = (self.func.entry(), Vec::new());
        while let Some(block) = next {
            next = self.func.next_block(block);
            if !states[block].lists_successors {
                targets.extend(implied_successors(self.func, block));
            }
            for target in targets.drain(..) {
                if std::mem::replace(&mut states[target].last_predecessor, Packed::some(block)) != Packed::some(block) {
                    self.func.add_edge(block, target, None);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, block: Block) -> Result<()> {
        let mut origin = Origin { offset: self.cursor.at as u32, ..Origin::default() };
        self.tables.operands.clear();
        if !self.common_result() && self.is_at_result() {
            self.results()?;
        }
        let num_results = self.tables.operands.len();
        let flags = if self.cursor.peek().is_ascii_lowercase() { self.inst_flags()? } else { InstFlags::empty() };
        let opcode = self.opcode()?;
        self.cursor.skip_spaces();
        while !matches!(self.cursor.peek(), b'\n' | b';' | b':' | b'{') {
            if let Some(reg) = self.common_input() {
                self.tables.operands.push(reg.into());
                continue;
            }
            match self.operand(opcode)? {
                Some(operand) => self.tables.operands.push(operand),
                None => self.notes(&mut origin)?,
            }
            if !self.cursor.eat_mark(b',') {
                break;
            }
        }
        let info = self.func.isa.opcode(opcode);
        if !info.has(Props::GENERIC) {
            apply_description(info, &mut self.tables.operands);
        } else if num_results > 1 {
            self.imply_result_types(info, num_results);
        }
        let origin = self.func.origins.push(origin);
        let (results, inputs) = self.tables.operands.split_at(num_results);
        let inst = self.func.insert(InsertPoint::End(block), opcode, results, inputs, origin);
        self.func.set_flags(inst, flags);
        if self.cursor.eat_text("::") { self.memory_operands(inst) } else { Ok(()) }
    }

    /// llc leaves out the type of a result that must be that of the first.
    fn imply_result_types(&mut self, info: &OpcodeInfo, num_results: usize) {
        if let [Operand::Reg(first, _), Operand::Reg(second, _)] = self.tables.operands[..num_results]
            && info.signature.starts_with("00=")
            && self.func.ty(second).is_none()
        {
            self.func.regs[second].ty = self.func.ty(first);
        }
    }

    /// Takes the commonest start of a line.
    #[inline(always)]
    fn common_result(&mut self) -> bool {
        let mut ty = Ty::NONE;
        let Some(reg) = self.listed_reg_before(|known, rest| {
            ty = match () {
                _ if rest.eat_text(":_(s32) = ") => Ty::S32,
                _ if rest.eat_text(":_(s1) = ") => Ty::S1,
                _ if rest.eat_text(":_(s64) = ") => Ty::S64,
                _ => return false,
            };
            known.is_none() && rest.peek().is_ascii_alphabetic()
        }) else {
            return false;
        };
        self.func.regs[reg].ty = ty;
        self.tables.operands.push(Operand::def(reg));
        true
    }

    /// Takes a register as llc writes most inputs, and the comma before a next register.
    #[inline(always)]
    fn common_input(&mut self) -> Option<Reg> {
        self.listed_reg_before(|ty, rest| {
            if rest.peek() == b'('
                && !(ty == Ty::S32 && rest.eat_text("(s32)") || ty == Ty::S1 && rest.eat_text("(s1)"))
            {
                return false;
            }
            rest.peek() == b'\n' || rest.eat_text(", ") && rest.peek() == b'%'
        })
    }

    #[inline]
    fn is_at_result(&self) -> bool {
        let mut ahead = self.cursor;
        match ahead.peek() {
            b'%' | b'$' => true,
            b'a'..=b'z' => super::register::reg_flag(ahead.name()).is_some(),
            _ => false,
        }
    }

    #[inline]
    fn results(&mut self) -> Result<()> {
        loop {
            let result = self.register(RegFlags::DEF)?;
            self.tables.operands.push(result);
            if self.cursor.eat_text(" = ") {
                self.cursor.skip_spaces();
                return Ok(());
            }
            if !self.cursor.eat_mark(b',') {
                return self.cursor.expect_mark(b'=');
            }
            if self.tables.operands.len() == limits::RESULTS {
                return Err(past_limit(self.cursor.at, "the number of results", limits::RESULTS));
            }
        }
    }

    fn inst_flags(&mut self) -> Result<InstFlags> {
        let mut flags = InstFlags::empty();
        while self.cursor.peek().is_ascii_lowercase() {
            let (start, word) = (self.cursor, self.cursor.name());
            let bit = INST_FLAGS.iter().position(|&flag| flag == word);
            flags |= InstFlags::from_bits_retain(1 << bit.ok_or_else(|| start.expected("an opcode or a flag"))?);
            self.cursor.skip_spaces();
        }
        Ok(flags)
    }

    #[inline]
    fn opcode(&mut self) -> Result<Opcode> {
        let (at, isa, Parser { opcodes, short_opcodes, .. }) = (self.cursor.at, self.func.isa, &mut *self.tables);
        let opcode =
            short_opcodes.read(&mut self.cursor, |rest| opcodes.get(rest.word(), |name| isa.opcode_named(name)));
        opcode.or_else(|| self.renamed_opcode(at)).ok_or_else(|| match self.cursor.since(at) {
            "" => self.cursor.expected("an opcode"),
            name => error_at(at, format!("unknown opcode '{name}'")),
        })
    }

    #[cold]
    fn renamed_opcode(&mut self, at: usize) -> Option<Opcode> {
        lookup(&RENAMED_OPCODES, self.cursor.since(at)).inspect(|_| self.func.header.spellings.renamed_opcodes = true)
    }

    /// Whether one of the [`NOTES`] or a debug location starts with this word.
    pub(super) fn is_note(word: &str) -> bool {
        word == "debug-location" || NOTES.contains(&word)
    }

    fn notes(&mut self, origin: &mut Origin) -> Result<()> {
        if self.cursor.eat_keyword("debug-location") {
            let location = self.metadata()?;
            origin.debug_location = Packed::some(location);
            origin.position = self.module.positions.of(self.func.symbol(location)).unwrap_or_default();
            return Ok(());
        }
        let (at, note) = (self.cursor.at, self.cursor.balanced()?);
        let notes = match origin.notes.get().map(|earlier| self.func.symbol(earlier)) {
            Some(earlier) if earlier.matches(", ").count() > NOTES.len() => return Err(error_at(at, "too many notes")),
            Some(earlier) => format!("{earlier}, {note}"),
            None => note.to_owned(),
        };
        origin.notes = Packed::some(self.func.add_symbol(&notes));
        Ok(())
    }
}

impl<'a> Reader<'a> {
    /// llc writes the name of a block without quotes, whatever is in it. So it ends where only attributes, the colon
    /// and perhaps a comment are left of the line.
    fn block_name(&mut self) -> &'a str {
        let (start, line) = (self.cursor.at, { self.cursor }.rest_of_line());
        let ends_label =
            |&colon: &usize| matches!(line[colon + 1..].trim_ascii_start().bytes().next(), None | Some(b';'));
        let Some(colon) = memchr::memchr_iter(b':', line.as_bytes()).find(ends_label) else {
            return self.cursor.identifier();
        };
        let opens_attributes = |&at: &usize| {
            let word = line[at + 1..].trim_ascii_start();
            BLOCK_ATTRIBUTES.iter().any(|attribute| word.starts_with(attribute))
        };
        let has_group = line[..colon].trim_ascii_end().ends_with(')');
        let group = memchr::memchr_iter(b'(', &line.as_bytes()[..colon]).filter(|_| has_group).find(opens_attributes);
        self.cursor.at = start + group.unwrap_or(colon);
        let name = &line[..group.unwrap_or(colon)];
        // Only a name from an IR module can end in a space.
        match name.ends_with(' ') && self.module.function(&self.func.name).is_some() {
            true => name.strip_suffix(' ').filter(|_| group.is_some()).unwrap_or(name),
            false => name.trim_ascii_end(),
        }
    }
}

/// The text form leaves out what follows from the opcode.
fn apply_description(info: &OpcodeInfo, operands: &mut [Operand]) {
    for (position, operand) in operands.iter_mut().enumerate() {
        if let Operand::Reg(_, how) | Operand::Phys(_, how) = operand {
            *how = how.or_tied_to(info.operands.get(position).and_then(|operand| operand.tied_to));
            if info.has(Props::DEBUG) {
                how.flags |= RegFlags::DEBUG;
            }
        }
    }
}

/// The successors of a block that lists none, perhaps with repeats: the blocks that it names, and the one it falls into.
pub(in crate::text) fn implied_successors(func: &Function, block: Block) -> impl Iterator<Item = Block> {
    let branches = func.insts(block).filter(|&inst| !func.opcode(inst).is_phi());
    let last = func.insts_reversed(block).find(|&inst| !func.has(inst, Props::DEBUG));
    let fallthrough = func.next_block(block).filter(|_| last.is_none_or(|last| !func.has(last, Props::BARRIER)));
    branches.flat_map(|inst| func.inputs(inst).iter().filter_map(|input| input.block())).chain(fallthrough)
}
