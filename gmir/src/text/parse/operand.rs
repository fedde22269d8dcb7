//! The operands that follow an opcode.

use super::register::reg_flag;
use super::{Reader, assembly};
use crate::text::cursor::{error_at, past_limit, unsupported_at};
use crate::text::spelling::OperandComment;
use crate::text::{limits, names, numbers};
use crate::*;

/// The operands that start with one of these words are kept as text.
const OPAQUE: [&str; 6] = ["blockaddress", "target-index", "dbg-instr-ref", "liveout", "lanemask", "distinct"];

impl Reader<'_> {
    /// `None`, with nothing taken, where the operands have ended and a note such as `debug-location` follows.
    #[inline]
    pub(super) fn operand(&mut self, opcode: Opcode) -> Result<Option<Operand>> {
        match self.cursor.peek() {
            b'%' if self.cursor.peek_ahead(1).is_ascii_digit() => self.register(RegFlags::empty()).map(Some),
            b'0'..=b'9' | b'-' => self.immediate(opcode).map(Some),
            _ => self.other_operand(opcode),
        }
    }

    fn other_operand(&mut self, opcode: Opcode) -> Result<Option<Operand>> {
        let start = self.cursor;
        Ok(Some(match start.peek() {
            b'%' if self.cursor.eat_text("%bb.") => Operand::Block(self.block_reference()?),
            b'%' if self.cursor.eat_text("%subreg.") => Operand::SubReg(self.sub_reg()?),
            b'%' if self.is_at_stack_slot() => Operand::Stack(self.stack_slot()?),
            b'%' if ["%const.", "%jump-table.", "%ir-block."]
                .iter()
                .any(|kind| start.rest().starts_with(kind.as_bytes())) =>
            {
                self.opaque()?
            }
            b'%' | b'$' | b'_' => self.register(RegFlags::empty())?,
            b'@' | b'&' => self.symbol(0)?,
            b'!' | b'<' => self.opaque()?,
            b'i' if start.peek_ahead(1).is_ascii_digit() => self.typed_integer(opcode)?,
            _ if opcode == op::INLINEASM
                && let Some(flag) = self.flag_in_words() =>
            {
                flag
            }
            _ => return self.keyword_operand(),
        }))
    }

    fn keyword_operand(&mut self) -> Result<Option<Operand>> {
        let (start, word) = (self.cursor, self.cursor.name());
        Ok(Some(match word {
            "intpred" => self.in_parentheses("an integer predicate", |name| {
                IntPredicate::ALL.into_iter().find(|predicate| predicate.name() == name).map(Operand::from)
            })?,
            "floatpred" => self.in_parentheses("a float predicate", |name| {
                FloatPredicate::ALL.into_iter().find(|predicate| predicate.name() == name).map(Operand::from)
            })?,
            "intrinsic" => self.intrinsic()?,
            "shufflemask" => self.shuffle_mask()?,
            "target-flags" => {
                let names = self.func.isa.operand_flags;
                let flags =
                    self.in_parentheses("a target flag", |name| (1..names.len()).find(|&flag| names[flag] == name))?;
                self.symbol(flags as u8)?
            }
            "fp128" | "x86_fp80" | "ppc_fp128" => return Err(unsupported_at(start.at, "floats wider than 64 bits")),
            _ => {
                if let Some(format) = numbers::float_format(word) {
                    self.cursor.skip_spaces();
                    return Ok(Some(Operand::Float(format, numbers::read_float(&mut self.cursor, format)?)));
                }
                self.cursor = start;
                match word {
                    _ if reg_flag(word).is_some() => self.register(RegFlags::empty())?,
                    _ if Self::is_note(word) => return Ok(None),
                    _ if OPAQUE.contains(&word) => self.opaque()?,
                    _ if word.starts_with("csr_")
                        || word == "CustomRegMask"
                        || word.ends_with("regs")
                        || word.ends_with("gprs") =>
                    {
                        let mask = self.cursor.balanced()?;
                        Operand::RegMask(self.func.register_mask_named(mask))
                    }
                    _ => return Err(start.expected("an operand")),
                }
            }
        }))
    }

    fn in_parentheses<T>(&mut self, what: &str, find: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.cursor.expect_mark(b'(')?;
        let (start, name) = (self.cursor, self.cursor.name());
        let found = find(name).ok_or_else(|| start.expected(what))?;
        self.cursor.expect_mark(b')')?;
        Ok(found)
    }

    fn intrinsic(&mut self) -> Result<Operand> {
        self.cursor.expect_mark(b'(')?;
        self.cursor.expect_mark(b'@')?;
        let (at, name) = (self.cursor.at, names::read(&mut self.cursor)?);
        self.cursor.expect_mark(b')')?;
        // A name may go on with the types at which the intrinsic is called, such as `.i32`.
        let is_type =
            |part: &str| part.starts_with(['i', 'f', 'v', 'p', 'b']) && part.ends_with(|c: char| c.is_ascii_digit());
        let mut stems = std::iter::successors(Some(&*name), |name| {
            name.rsplit_once('.').filter(|split| is_type(split.1)).map(|split| split.0)
        });
        let unknown = || Error::new(ErrorKind::Unsupported, format!("unknown intrinsic '{name}'")).at_offset(at);
        stems.find_map(self.func.isa.find_intrinsic).map(Operand::from).ok_or_else(unknown)
    }

    #[inline]
    fn immediate(&mut self, opcode: Opcode) -> Result<Operand> {
        let value = self.cursor.integer()?;
        if opcode == op::INLINEASM {
            self.cursor.skip_blanks();
            if let Some(comment) = self.cursor.block_comment() {
                self.keep_comment(value, comment);
            }
        }
        Ok(Operand::Imm(value))
    }

    fn flag_in_words(&mut self) -> Option<Operand> {
        let mut ahead = self.cursor;
        let words = ahead.rest_of_line().split([',', ';']).next()?.trim_ascii_end();
        let value = assembly::flag_value(words)?;
        self.cursor.at += words.len();
        self.keep_comment(value, words);
        Some(Operand::Imm(value))
    }

    fn keep_comment(&mut self, value: i64, text: &str) {
        let (origin, position) = (self.func.origins.next_idx(), self.tables.operands.len());
        let text = self.func.add_symbol(text);
        self.func.header.spellings.comments.push(OperandComment { origin, position, value, text });
    }

    /// `i32 7`.
    fn typed_integer(&mut self, opcode: Opcode) -> Result<Operand> {
        if opcode != op::G_CONSTANT {
            return self.opaque();
        }
        let at = self.cursor.at;
        self.cursor.at += 1;
        let width = match self.cursor.unsigned()? {
            0 => return Err(error_at(at, "the type has no bits")),
            width if width > limits::TYPE_BITS.into() => {
                return Err(past_limit(at, "the width of the type", limits::TYPE_BITS));
            }
            width => width as u32,
        };
        let result = self.tables.operands.first().and_then(|result| result.reg()).map(|reg| self.func.ty(reg));
        if let Some(ty) = result.filter(|ty| !ty.is_none() && ty.bits() != width) {
            return Err(error_at(at, format!("the constant is an i{width}, but its register has type {ty}")));
        }
        self.cursor.skip_spaces();
        if width <= 64 && !self.cursor.peek().is_ascii_alphabetic() {
            return Ok(Operand::Imm(bits::sign_extend(self.cursor.integer()? as u64, width)));
        }
        let words = &mut self.tables.words;
        numbers::read_wide(&mut self.cursor, width, words)?;
        let (low, sign) = (words[0] as i64, (words[0] as i64 >> 63) as u64);
        Ok(if words[1..].iter().all(|&word| word == sign) {
            Operand::Imm(low)
        } else {
            Operand::WideImm(self.func.add_words(words))
        })
    }

    fn shuffle_mask(&mut self) -> Result<Operand> {
        self.cursor.expect_mark(b'(')?;
        self.tables.words.clear();
        loop {
            let lane = if self.cursor.eat_keyword("undef") { -1 } else { self.cursor.integer()? };
            self.tables.words.push(lane as u64);
            if !self.cursor.eat_mark(b',') {
                self.cursor.expect_mark(b')')?;
                return Ok(Operand::ShuffleMask(self.func.add_words(&self.tables.words)));
            }
        }
    }

    /// `@global + 4` or `&external`.
    fn symbol(&mut self, target_flags: u8) -> Result<Operand> {
        match self.cursor.peek() {
            b'@' => Ok(Operand::Global { id: self.global()?, offset: self.offset()?, target_flags }),
            b'&' => {
                self.cursor.at += 1;
                let name = names::read(&mut self.cursor)?;
                Ok(Operand::External { name: self.func.add_symbol(&name), target_flags })
            }
            _ => Err(self.cursor.expected("a global or an external symbol")),
        }
    }

    pub(super) fn global(&mut self) -> Result<GlobalId> {
        let at = self.cursor.at;
        self.cursor.at += 1;
        let name = names::read(&mut self.cursor)?;
        self.module.find(&name).ok_or_else(|| error_at(at, format!("the IR module has no global '@{name}'")))
    }

    /// An optional `+ 4` or `- 4`.
    pub(super) fn offset(&mut self) -> Result<i64> {
        if self.cursor.eat_mark(b'+') {
            self.cursor.integer()
        } else if self.cursor.eat_mark(b'-') {
            self.cursor.integer().map(i64::wrapping_neg)
        } else {
            Ok(0)
        }
    }

    pub(super) fn is_at_stack_slot(&self) -> bool {
        self.cursor.rest().starts_with(b"%stack.") || self.cursor.rest().starts_with(b"%fixed-stack.")
    }

    pub(super) fn stack_slot(&mut self) -> Result<StackSlot> {
        let (at, fixed) = (self.cursor.at, self.cursor.eat_text("%fixed-stack."));
        self.cursor.eat_text("%stack.");
        let number = u32::try_from(self.cursor.unsigned()?).ok();
        let Some(&slot) = number.and_then(|number| self.tables.slots.get(&(fixed, number))) else {
            return Err(error_at(at, format!("there is no stack object {}", self.cursor.since(at))));
        };
        // llc writes the name without quotes, whatever is in it.
        if self.cursor.eat(b'.') {
            self.cursor.eat_text(&self.func.frame.objects[slot].name);
            self.cursor.identifier();
        }
        Ok(slot)
    }

    fn opaque(&mut self) -> Result<Operand> {
        let text = self.cursor.balanced()?;
        Ok(Operand::Opaque(self.func.add_symbol(text)))
    }

    /// A reference to a metadata node, or the node itself.
    pub(super) fn metadata(&mut self) -> Result<Symbol> {
        match self.cursor.balanced()? {
            "" => Err(self.cursor.expected("a metadata node")),
            text => Ok(self.func.add_symbol(text)),
        }
    }
}
