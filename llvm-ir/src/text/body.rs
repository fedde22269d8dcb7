//! The blocks of a function, and its local names.

use super::Parser;
use super::globals::Definition;
use super::names::{Name, Table};
use crate::*;

pub(super) struct Locals<'s> {
    table: Table<'s, (Value, Type)>,
    next_number: u64,
    early_uses: Vec<EarlyUse<'s>>,
}

/// A use of a name that is defined further down.
struct EarlyUse<'s> {
    /// In [`Body::operands`].
    index: u32,
    name: Name<'s>,
    ty: Type,
    offset: u32,
}

/// What an instruction is, once its operands have been pushed.
pub(super) struct Parsed {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
}

impl Locals<'_> {
    pub fn new(text_len: usize) -> Self {
        Locals { table: Table::new(text_len), next_number: 0, early_uses: Vec::new() }
    }
}

impl<'s> Parser<'_, 's> {
    /// Starts at the parameters.
    pub(super) fn body(&mut self, definition: Definition) -> Result<Body> {
        const USUAL_INSTRUCTION_BYTES: usize = 32;
        self.locals = Locals::new((definition.body.end - definition.parameters) as usize);
        self.body.insts.reserve(definition.body.len() / USUAL_INSTRUCTION_BYTES);
        self.body.operands.reserve(definition.body.len() / USUAL_INSTRUCTION_BYTES * 2);
        self.locals.table.reserve(definition.body.len() / USUAL_INSTRUCTION_BYTES / 2);
        self.body.own_attachments = definition.attachments;
        self.signature(Type::VOID, Self::parameter)?;
        self.input.seek(definition.body.start);
        self.input.advance(1);
        self.block()?;
        while !self.input.eat(b'}') {
            if self.input.is_word("uselistorder") && self.input.peek_at("uselistorder".len()).is_ascii_whitespace() {
                self.input.advance("uselistorder".len());
                self.use_list_order(b"uselistorder")?;
            } else {
                self.block()?;
            }
        }
        for EarlyUse { index, name, ty, offset } in std::mem::take(&mut self.locals.early_uses) {
            let value = self.local(&name, ty, offset)?;
            self.body.operands[index as usize] = value.ok_or_else(|| name.undefined('%', offset))?;
        }
        Ok(std::mem::take(&mut self.body))
    }

    fn parameter(&mut self, ty: Type) -> Result<()> {
        self.parameter_attributes(ty)?;
        let (offset, name) = (self.input.offset(), self.parameter_name()?);
        self.define(&name, Value::argument(self.body.parameters.len() as u32), ty, offset)?;
        self.body.parameters.push(ty);
        self.body.parameter_names.push(String::from_utf8_lossy(name.bytes()).into_owned());
        Ok(())
    }

    fn block(&mut self) -> Result<()> {
        let (offset, label) = (self.input.offset(), self.input.label()?);
        self.define(&label.unwrap_or(Name::NONE), Value::block(self.body.block_ends.next_idx()), Type::LABEL, offset)?;
        while !self.statement()? {}
        self.body.block_ends.push(self.body.insts.next_idx());
        Ok(())
    }

    /// Reads an instruction or a debug record, and says whether it ends the block.
    #[inline]
    fn statement(&mut self) -> Result<bool> {
        let offset = self.input.offset();
        let name = match self.input.peek() {
            b'%' => {
                let name = self.input.name()?;
                self.input.expect(b'=')?;
                name
            }
            b'#' if self.input.rest().starts_with(b"#dbg_") => {
                self.input.advance(1);
                self.input.advance(self.input.peek_word().len());
                return self.input.skip_group(b'(', b')').map(|()| false);
            }
            _ => Name::NONE,
        };
        let parsed = self.instruction().map_err(|error| error.at(offset))?;
        while self.input.eat(b',') {
            let attachment = self.attachment()?;
            self.body.attachments.extend(attachment.filter(|_| parsed.is_some()));
        }
        let Some(Parsed { op, ty, flags }) = parsed else { return Ok(false) };
        let inst = self.body.push(op, ty, flags, offset);
        if ty != Type::VOID {
            self.define(&name, Value::result(inst), ty, offset)?;
        } else if name != Name::NONE {
            return Err(Error::invalid("an instruction without a result cannot have a name").at(offset));
        }
        Ok(self.body.insts[inst].is_terminator())
    }

    #[inline(always)]
    fn define(&mut self, name: &Name<'s>, value: Value, ty: Type, offset: u32) -> Result<()> {
        let next = self.locals.next_number;
        let number = match name {
            &Name::Number(number) if u64::from(number) >= next => number,
            Name::Text(text) if !text.is_empty() => {
                return self
                    .locals
                    .table
                    .insert(name, (value, ty))
                    .map_or(Ok(()), |_| Err(name.redefined('%', offset)));
            }
            Name::Text(_) if let Ok(next) = u32::try_from(next) => next,
            _ => return Err(Error::invalid(format!("the number of this value must be at least {next}")).at(offset)),
        };
        self.locals.next_number = u64::from(number) + 1;
        self.locals.table.insert(&Name::Number(number), (value, ty));
        Ok(())
    }

    /// `None` if it is not defined so far.
    #[inline(always)]
    fn local(&self, name: &Name<'s>, ty: Type, offset: u32) -> Result<Option<Value>> {
        match self.locals.table.get(name) {
            Some((_, found)) if found != ty => {
                Err(self.module.types.mismatch(format_args!("'%{name}'"), found, ty).at(offset))
            }
            known => Ok(known.map(|(value, _)| value)),
        }
    }

    /// Pushes the value that comes next on the operands.
    pub(super) fn operand(&mut self, ty: Type) -> Result<()> {
        let offset = self.input.offset();
        let value = if self.input.peek() == b'%' {
            let name = self.input.name()?;
            self.local(&name, ty, offset)?.unwrap_or_else(|| {
                self.locals.early_uses.push(EarlyUse { index: self.body.operands.len() as u32, name, ty, offset });
                Value::argument(0)
            })
        } else {
            Value::constant(self.constant(ty).map_err(|error| error.at(offset))?)
        };
        self.body.operands.push(value);
        Ok(())
    }

    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// After a comma.
    #[inline]
    pub(super) fn next_operand(&mut self) -> Result<Type> {
        self.input.expect(b',')?;
        self.typed_operand()
    }

    /// `label %name`.
    pub(super) fn target(&mut self) -> Result<()> {
        self.input.expect_word("label")?;
        self.operand(Type::LABEL)
    }

    /// Takes a comma, unless it is that before attached metadata.
    #[inline]
    pub(super) fn eat_inner_comma(&mut self) -> bool {
        let mut ahead = self.input;
        let is_inner = ahead.eat(b',') && ahead.peek() != b'!';
        if is_inner {
            self.input.seek(ahead.offset());
        }
        is_inner
    }
}
