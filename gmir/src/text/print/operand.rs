//! Operands and types.

use super::Writer;
use super::out::Append;
use crate::text::cursor::is_identifier_byte;
use crate::text::spelling::REG_FLAGS;
use crate::text::{names, numbers};
use crate::*;

/// What the operands of one instruction share.
pub(super) struct InstContext<'a> {
    inst: Inst,
    info: &'a OpcodeInfo,
    operands: &'a [Operand],
    /// A bit for each operand that has the type of an earlier one by the opcode's signature.
    repeated_types: u32,
    /// Ties are written only where they are not just those of the description.
    shows_ties: bool,
}

impl<'a> InstContext<'a> {
    #[inline]
    pub fn new(inst: Inst, info: &'a OpcodeInfo, operands: &'a [Operand]) -> Self {
        let (mut repeated_types, mut shows_ties) = (0, false);
        if !info.has(Props::GENERIC) {
            shows_ties = operands.iter().enumerate().any(|(position, operand)| match operand {
                Operand::Reg(_, how) | Operand::Phys(_, how) => {
                    how.tie.is_some() && how.tied_to() != described_tie(info, position)
                }
                _ => false,
            });
        } else if !info.has(Props::VARIADIC) {
            for (position, letter) in info.signature.bytes().filter(|&letter| letter != b'=').enumerate() {
                let first = info.type_operands.get(letter.wrapping_sub(b'0') as usize);
                repeated_types |= u32::from(first.is_some_and(|&first| (first as usize) < position)) << position;
            }
        }
        InstContext { inst, info, operands, repeated_types, shows_ties }
    }
}

fn described_tie(info: &OpcodeInfo, position: usize) -> Option<u8> {
    info.operands.get(position)?.tied_to
}

impl Writer<'_> {
    #[inline(always)]
    pub(super) fn operand(&mut self, operand: Operand, position: usize, is_result: bool, context: &InstContext<'_>) {
        match operand {
            Operand::Reg(reg, how) => self.virtual_register(reg, how, position, is_result, context),
            Operand::Imm(value) if !context.info.has(Props::GENERIC | Props::SIDE_EFFECTS) => self.out.signed(value),
            _ => self.other_operand(operand, position, is_result, context),
        }
    }

    fn other_operand(&mut self, operand: Operand, position: usize, is_result: bool, context: &InstContext<'_>) {
        let func = self.func;
        match operand {
            Operand::Reg(reg, how) => self.virtual_register(reg, how, position, is_result, context),
            Operand::Phys(reg, how) => {
                self.reg_flags(how, is_result);
                self.phys_reg(if self.as_read || !how.is_implicit() {
                    reg
                } else {
                    described_implicit(reg, position, context)
                });
                self.tie(how, position, context);
            }
            Operand::NoReg => self.out.text("$noreg"),
            Operand::Imm(value) => self.immediate(value, position, context),
            Operand::WideImm(words) => {
                self.constant_type(context);
                numbers::write_wide(func.words(words), self.out);
            }
            Operand::Float(format, bits) => numbers::write_float(format, bits, self.out),
            Operand::IntPredicate(predicate) => self.in_parentheses("intpred(", predicate.name()),
            Operand::FloatPredicate(predicate) => self.in_parentheses("floatpred(", predicate.name()),
            Operand::Intrinsic(intrinsic) => {
                self.in_parentheses("intrinsic(@", func.isa.intrinsics[intrinsic.index()].name)
            }
            Operand::Block(block) => self.block_reference(block),
            Operand::SubReg(sub) => {
                self.out.text("%subreg.");
                self.out.text(func.isa.sub_regs[sub.index()].name);
            }
            Operand::Stack(slot) => self.stack_slot(slot),
            Operand::Global { id, offset, target_flags } => {
                self.target_flags(target_flags);
                self.global(id);
                self.offset(offset);
            }
            Operand::External { name, target_flags } => {
                self.target_flags(target_flags);
                self.out.push(b'&');
                names::write(func.symbol(name), self.out);
            }
            Operand::ShuffleMask(lanes) => {
                self.out.text("shufflemask(");
                for (index, &lane) in func.words(lanes).iter().enumerate() {
                    self.out.text(if index == 0 { "" } else { ", " });
                    if lane == u64::MAX { self.out.text("undef") } else { self.out.signed(lane as i64) }
                }
                self.out.push(b')');
            }
            Operand::RegMask(mask) => self.out.text(func.register_mask_name(mask)),
            Operand::Opaque(text) => self.out.text(func.symbol(text)),
        }
    }

    fn in_parentheses(&mut self, opening: &str, name: &str) {
        self.out.text(opening);
        self.out.text(name);
        self.out.push(b')');
    }

    fn immediate(&mut self, value: i64, position: usize, context: &InstContext<'_>) {
        let func = self.func;
        let opcode = func.opcode(context.inst);
        if opcode == op::G_CONSTANT && self.constant_type(context) == 1 {
            return self.out.text(if value & 1 == 0 { "false" } else { "true" });
        }
        if opcode != op::INLINEASM {
            return self.out.signed(value);
        }
        let (comments, key) = (&func.header.spellings.comments, (func.origin(context.inst), position, value));
        let found = comments.binary_search_by_key(&key, |comment| (comment.origin, comment.position, comment.value));
        match found.ok().map(|index| func.symbol(comments[index].text)) {
            None => self.out.signed(value),
            Some(words) if !words.starts_with("/*") => self.out.text(words),
            Some(comment) => {
                self.out.signed(value);
                self.out.push(b' ');
                self.out.text(comment);
            }
        }
    }

    /// Writes the `i32 ` before a constant, and gives its width.
    fn constant_type(&mut self, context: &InstContext<'_>) -> u32 {
        let ty = context.operands[0].reg().map(|reg| self.func.ty(reg));
        let width = ty.filter(|ty| !ty.is_none()).map_or(64, Ty::bits);
        self.out.push(b'i');
        self.out.number(width.into());
        self.out.push(b' ');
        width
    }

    #[inline]
    fn virtual_register(&mut self, reg: Reg, how: RegUse, position: usize, is_result: bool, context: &InstContext<'_>) {
        let func = self.func;
        let reg = func.resolve(reg);
        let (data, is_defined) = (&func.regs[reg], func.def(reg).is_some());
        if how.flags != if is_result { RegFlags::DEF } else { RegFlags::empty() } {
            if how.flags.contains(RegFlags::DEBUG) && !is_defined && !self.as_read {
                return self.out.text("$noreg");
            }
            self.reg_flags(how, is_result);
        }
        let is_named = self.reg_name(reg);
        if how.sub != SubReg::WHOLE {
            self.out.push(b'.');
            self.out.text(func.isa.sub_regs[how.sub.index()].name);
        }
        // A named register is not in the list, so its definition has to give the class wherever it stands.
        if is_result || !is_defined || (is_named && how.is_def()) || self.printer.dump_numbers.is_some() {
            self.out.push(b':');
            self.constraint(data.constraint);
        }
        self.tie(how, position, context);
        let has_class = matches!(data.constraint, Constraint::Class(_));
        if data.ty.is_none() || (self.hides_types && has_class) {
            if !has_class
                && func.def(reg).is_some_and(|def| crate::convergence::TOKEN_MAKERS.contains(&func.opcode(def)))
            {
                self.out.text("(s0)");
            }
            return;
        }
        // llc leaves out a repeated type even on a result, and then cannot read it.
        let is_repeated = position < 32 && context.repeated_types >> position & 1 == 1;
        if !is_repeated || (is_result && !self.as_read) || (!is_defined && !self.as_read) {
            self.ty(data.ty, func.header.spellings.float_prefix(reg, data.ty));
        }
    }

    /// Writes `%7` or `%name`, and tells which.
    #[inline]
    pub(super) fn reg_name(&mut self, reg: Reg) -> bool {
        let names = &self.func.reg_names;
        self.out.push(b'%');
        let found = names.binary_search_by_key(&reg, |&(named, _)| named);
        match found {
            Ok(index) => self.out.text(self.func.symbol(names[index].1)),
            Err(_) => self.out.number(self.printer.dump_numbers.as_ref().map_or(reg, |it| it[reg]).raw().into()),
        }
        found.is_ok()
    }

    #[inline]
    pub(super) fn constraint(&mut self, constraint: Constraint) {
        match constraint {
            Constraint::None => self.out.push(b'_'),
            Constraint::Bank(bank) => self.out.text(self.func.isa.banks[bank.index()]),
            Constraint::Class(class) => self.out.text(self.func.isa.classes[class.index()].name),
        }
    }

    fn reg_flags(&mut self, how: RegUse, is_result: bool) {
        match (how.is_implicit(), how.is_def()) {
            (true, true) => self.out.text("implicit-def "),
            (true, false) => self.out.text("implicit "),
            (false, true) if !is_result => self.out.text("def "),
            _ => {}
        }
        if !(RegFlags::IMPLICIT | RegFlags::DEF).contains(how.flags) {
            for (name, _) in REG_FLAGS.iter().filter(|&&(_, flag)| how.flags.contains(flag)) {
                self.out.text(name);
                self.out.push(b' ');
            }
        }
    }

    #[inline]
    fn tie(&mut self, how: RegUse, position: usize, context: &InstContext<'_>) {
        if context.shows_ties
            && let Some(result) = how.tied_to().or_else(|| described_tie(context.info, position))
        {
            self.out.text("(tied-def ");
            self.out.number(result.into());
            self.out.push(b')');
        }
    }

    pub(super) fn phys_reg(&mut self, reg: PhysReg) {
        names::write_phys_reg(self.func, reg, &mut self.printer.name, self.out);
    }

    /// Writes a type in parentheses.
    #[inline]
    pub(super) fn ty(&mut self, ty: Ty, float_prefix: Option<&str>) {
        let integer_types = self.func.header.spellings.integer_types;
        if ty == Ty::S32 && !integer_types {
            return self.out.text("(s32)");
        }
        self.out.push(b'(');
        if ty.is_vector() {
            self.out.push(b'<');
            self.out.number(ty.lanes().into());
            self.out.text(" x ");
        }
        match (ty.address_space(), float_prefix) {
            (Some(_), _) => self.out.push(b'p'),
            (None, Some(prefix)) => self.out.text(prefix),
            (None, None) => self.out.push(if integer_types { b'i' } else { b's' }),
        }
        self.out.number(ty.address_space().unwrap_or(ty.element_bits()).into());
        if ty.is_vector() {
            self.out.push(b'>');
        }
        self.out.push(b')');
    }

    pub(super) fn stack_slot(&mut self, slot: StackSlot) {
        let object = &self.func.frame.objects[slot];
        self.out.text(if object.fixed { "%fixed-stack." } else { "%stack." });
        self.out.number(object.number.into());
        if !object.name.is_empty() && (self.as_read || object.name.bytes().all(is_identifier_byte)) {
            self.out.push(b'.');
            self.out.text(&object.name);
        }
    }

    fn target_flags(&mut self, flags: u8) {
        if flags != 0 {
            self.in_parentheses("target-flags(", self.func.isa.operand_flags[flags as usize]);
            self.out.push(b' ');
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) {
        let name = &self.module.globals()[id].name;
        self.out.push(b'@');
        let is_numbered = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
        if is_numbered { self.out.text(name) } else { names::write(name, self.out) }
    }

    pub(super) fn offset(&mut self, offset: i64) {
        if offset != 0 {
            self.out.text(if offset < 0 { " - " } else { " + " });
            self.out.number(offset.unsigned_abs());
        }
    }
}

/// llc narrows an implicit register to the size of the wave, `$vcc` to `$vcc_lo`, but reads only the described one.
#[inline]
fn described_implicit(reg: PhysReg, position: usize, context: &InstContext<'_>) -> PhysReg {
    let info = context.info;
    let mut described = info.implicit_defs.iter().chain(info.implicit_uses);
    let own = position.checked_sub(info.operands.len()).and_then(|index| described.nth(index)).copied();
    let is_missing = |own: PhysReg| context.operands.iter().all(|operand| operand.phys() != Some(own));
    own.filter(|&own| own != reg && !info.has(Props::VARIADIC) && is_missing(own)).unwrap_or(reg)
}
