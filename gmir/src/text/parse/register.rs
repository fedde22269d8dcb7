//! Register operands and their types.

use super::Reader;
use crate::text::cursor::{Cursor, error_at, past_limit, unsupported_at};
use crate::text::limits;
use crate::text::spelling::{REG_FLAGS, lookup};
use crate::*;

pub(super) fn reg_flag(word: &str) -> Option<RegFlags> {
    match word {
        "implicit" => Some(RegFlags::IMPLICIT),
        "implicit-def" => Some(RegFlags::IMPLICIT | RegFlags::DEF),
        "def" => Some(RegFlags::DEF),
        // It follows from the opcode.
        "debug-use" => Some(RegFlags::empty()),
        _ => lookup(&REG_FLAGS, word),
    }
}

impl Reader<'_> {
    /// A register with its flags, part, class and type.
    #[inline]
    pub(super) fn register(&mut self, flags: RegFlags) -> Result<Operand> {
        let mut how = RegUse::with(flags);
        while self.cursor.peek().is_ascii_lowercase() {
            let (start, word) = (self.cursor, self.cursor.name());
            let flag = reg_flag(word).ok_or_else(|| start.expected("a register"))?;
            if !flag.is_empty() && how.flags.contains(flag) {
                return Err(error_at(start.at, format!("'{word}' is said twice of this register")));
            }
            how.flags |= flag;
            self.cursor.skip_spaces();
        }
        let at = self.cursor.at;
        if !self.cursor.eat(b'%') {
            return self.physical_register(how);
        }
        let reg = if self.cursor.peek().is_ascii_digit() {
            let number = self.cursor.unsigned()?;
            self.numbered_reg(number, at)?
        } else {
            match self.cursor.name() {
                "" => return Err(self.cursor.expected("the name or number of a register")),
                name => self.named_reg(name)?,
            }
        };
        if self.cursor.peek() == b',' {
            return Ok(Operand::Reg(reg, how));
        }
        if self.cursor.eat(b'.') {
            how.sub = self.sub_reg()?;
        }
        if !self.cursor.eat_text(":_(") {
            self.cursor.skip_spaces();
            if self.cursor.peek_ahead(1) != b':' && self.cursor.eat_mark(b':') {
                let (at, name) = (self.cursor.at, self.cursor.word());
                self.constrain(reg, name, at)?;
            }
            how = how.or_tied_to(self.tie()?);
            if !self.cursor.eat_mark(b'(') {
                return Ok(Operand::Reg(reg, how));
            }
        }
        self.type_of(reg)?;
        if !self.cursor.eat(b')') {
            self.cursor.expect_mark(b')')?;
        }
        Ok(Operand::Reg(reg, how))
    }

    /// Takes `%7` and then `after`, as llc writes most operands, if that is a listed register. `after` is
    /// given the type that the register has so far.
    #[inline(always)]
    pub(super) fn listed_reg_before(&mut self, after: impl FnOnce(Ty, &mut Cursor<'_>) -> bool) -> Option<Reg> {
        let mut ahead = self.cursor;
        let number = ahead.eat(b'%').then(|| ahead.short_number())??;
        let reg = (u64::from(number) <= self.highest_kept_number()).then(|| Reg::from_raw(number))?;
        after(self.func.regs.get(reg)?.ty, &mut ahead).then(|| self.cursor.at = ahead.at)?;
        Some(reg)
    }

    fn physical_register(&mut self, mut how: RegUse) -> Result<Operand> {
        let at = self.cursor.at;
        if self.cursor.eat_keyword("$noreg") || self.cursor.eat_keyword("_") {
            return Ok(Operand::NoReg);
        }
        if !self.cursor.eat(b'$') {
            return Err(self.cursor.expected("a register"));
        }
        let name = self.cursor.word();
        let reg = self.find_phys_reg(name, at)?;
        how = how.or_tied_to(self.tie()?);
        Ok(Operand::Phys(reg, how))
    }

    #[inline]
    fn tie(&mut self) -> Result<Option<u8>> {
        if !self.cursor.eat_text("(tied-def") {
            return Ok(None);
        }
        self.cursor.skip_spaces();
        let (at, position) = (self.cursor.at, self.cursor.unsigned()?);
        self.cursor.expect_mark(b')')?;
        let position = u8::try_from(position).ok().filter(|&position| position < u8::MAX);
        position.map(Some).ok_or_else(|| past_limit(at, "the position of a tied operand", u8::MAX - 1))
    }

    #[inline]
    pub(super) fn numbered_reg(&mut self, number: u64, at: usize) -> Result<Reg> {
        if number > self.highest_kept_number() {
            return self.far_reg(number, at);
        }
        if number >= self.func.regs.len() as u64 {
            self.func.regs.resize(number as usize + 1, RegData::default());
        }
        Ok(Reg::from_usize(number as usize))
    }

    #[inline]
    fn highest_kept_number(&self) -> u64 {
        (self.text.len() - self.start + limits::KEPT_NUMBER_MARGIN) as u64
    }

    #[cold]
    fn far_reg(&mut self, number: u64, at: usize) -> Result<Reg> {
        if number > self.number_limit as u64 {
            return Err(past_limit(at, "the number of the register", self.number_limit));
        }
        if let Some(&reg) = self.tables.far_regs.get(&number) {
            return Ok(reg);
        }
        let reg = self.reg_after_all_numbers()?;
        self.tables.far_regs.insert(number, reg);
        Ok(reg)
    }

    #[cold]
    pub(super) fn named_reg(&mut self, name: &str) -> Result<Reg> {
        if let Some(&reg) = self.tables.named_regs.get(name) {
            return Ok(reg);
        }
        let (reg, symbol) = (self.reg_after_all_numbers()?, self.func.add_symbol(name));
        self.func.reg_names.push((reg, symbol));
        self.tables.named_regs.insert(name.into(), reg);
        Ok(reg)
    }

    fn reg_after_all_numbers(&mut self) -> Result<Reg> {
        if self.tables.named_regs.is_empty() && self.tables.far_regs.is_empty() {
            let document = &self.text.as_bytes()[self.start..];
            let ids = memchr::memmem::find_iter(document, b"id:").map(|at| at + "id:".len());
            for at in memchr::memchr_iter(b'%', document).map(|at| at + 1).chain(ids) {
                let mut cursor = Cursor::new(self.text, self.start + at);
                cursor.skip_blanks();
                if cursor.peek().is_ascii_digit()
                    && let Ok(number) = cursor.unsigned()
                    && number <= self.highest_kept_number()
                {
                    self.numbered_reg(number, at)?;
                }
            }
        }
        Ok(self.func.new_reg(Ty::NONE, Constraint::None))
    }

    /// Gives the register the class or bank of this name.
    #[inline]
    pub(super) fn constrain(&mut self, reg: Reg, name: &[u8], at: usize) -> Result<()> {
        if name == b"_" {
            return Ok(());
        }
        let isa = self.func.isa;
        let find = |name: &str| {
            let class = isa.classes.iter().position(|class| class.name == name);
            let bank =
                || isa.banks.iter().position(|&bank| bank == name).map(|bank| Constraint::Bank(Bank(bank as u8)));
            class.map(|class| Constraint::Class(RegClass(class as u8))).or_else(bank)
        };
        let refuse = |cause: &str| error_at(at, format!("'{}' {cause}", String::from_utf8_lossy(name)));
        let constraint =
            self.tables.constraints.get(name, find).ok_or_else(|| refuse("is no register class or bank"))?;
        match std::mem::replace(&mut self.func.regs[reg].constraint, constraint) {
            old if old == Constraint::None || old == constraint => Ok(()),
            _ => Err(refuse("differs from the class or bank that the register had before")),
        }
    }

    pub(super) fn find_phys_reg(&mut self, name: &[u8], at: usize) -> Result<PhysReg> {
        self.func.header.spellings.short_tuples |= crate::text::names::is_short_tuple(name);
        let found = self.tables.phys_regs.get(name, self.func.isa.find_phys_reg);
        found.ok_or_else(|| error_at(at, format!("unknown register '${}'", String::from_utf8_lossy(name))))
    }

    pub(super) fn sub_reg(&mut self) -> Result<SubReg> {
        let (start, name, parts) = (self.cursor, self.cursor.word(), self.func.isa.sub_regs);
        let find =
            |name: &str| (1..parts.len()).find(|&index| parts[index].name == name).map(|index| SubReg(index as u8));
        self.tables.sub_regs.get(name, find).ok_or_else(|| start.expected("the name of a subregister"))
    }

    #[inline]
    fn type_of(&mut self, reg: Reg) -> Result<()> {
        let at = self.cursor.at;
        let (ty, float_prefix) = self.ty(limits::TYPE_BITS)?;
        let old = std::mem::replace(&mut self.func.regs[reg].ty, ty);
        if old != ty && !old.is_none() {
            return Err(error_at(at, format!("the register has type {old}, and here {ty}")));
        }
        if let Some(prefix) = float_prefix.filter(|_| old.is_none()) {
            self.func.header.spellings.float_regs.push((reg, ty, prefix));
        }
        Ok(())
    }

    /// A type, and the prefix of its element if that is spelled as a float. A token's `s0` is [`Ty::NONE`].
    #[inline]
    pub(super) fn ty(&mut self, most_bits: u32) -> Result<(Ty, Option<&'static str>)> {
        if self.cursor.eat_text("s32") {
            if self.cursor.peek() == b')' {
                return Ok((Ty::S32, None));
            }
            self.cursor.at -= "s32".len();
        }
        self.any_ty(most_bits)
    }

    fn any_ty(&mut self, most_bits: u32) -> Result<(Ty, Option<&'static str>)> {
        self.cursor.skip_spaces();
        let at = self.cursor.at;
        if !self.cursor.eat_mark(b'<') {
            return self.element_ty(most_bits);
        }
        if self.cursor.eat_keyword("vscale") {
            return Err(unsupported_at(at, "scalable vectors"));
        }
        let lanes = self.cursor.unsigned()?;
        self.cursor.expect_mark(b'x')?;
        let (element, prefix) = self.element_ty(most_bits)?;
        self.cursor.expect_mark(b'>')?;
        if lanes == 0 || element.is_none() {
            Err(error_at(at, "the vector is empty"))
        } else if lanes > limits::LANES.into() {
            Err(past_limit(at, "the length of the vector", limits::LANES))
        } else if lanes * u64::from(element.bits()) > most_bits.into() {
            Err(past_limit(at, "the width of the type", most_bits))
        } else {
            Ok((Ty::vector(lanes as u32, element), prefix))
        }
    }

    fn element_ty(&mut self, most_bits: u32) -> Result<(Ty, Option<&'static str>)> {
        let (start, kind) = (self.cursor, self.cursor.peek());
        let prefix = match kind {
            b's' | b'p' | b'i' => None,
            b'f' => Some("f"),
            b'b' if start.peek_ahead(1) == b'f' => Some("bf"),
            _ => return Err(start.expected("a type, such as s32, p1 or <2 x s16>")),
        };
        self.cursor.at += prefix.map_or(1, str::len);
        self.func.header.spellings.integer_types |= !matches!(kind, b's' | b'p');
        let number = self.cursor.unsigned()?;
        let (what, limit) = if kind == b'p' {
            ("the address space", Ty::MAX_ADDRESS_SPACE)
        } else {
            ("the width of the type", most_bits)
        };
        if number > limit.into() {
            return Err(past_limit(start.at, what, limit));
        }
        Ok((if kind == b'p' { self.func.isa.pointer(number as u32) } else { Ty::scalar(number as u32) }, prefix))
    }
}
