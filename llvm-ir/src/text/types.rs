//! Types. A named one is read when it is first needed, wherever it is defined.

use super::cursor::Cursor;
use super::names::{Name, Table};
use super::{Parser, unsupported};
use crate::*;

const RECENT_VECTORS: usize = 64;

pub(super) struct TypeTables<'s> {
    named: Table<'s, Named>,
    /// All definitions before this offset are in the table.
    searched: u32,
    is_in_definition: bool,
    recent_vectors: [Type; RECENT_VECTORS],
}

#[derive(Clone, Copy)]
struct Named {
    /// After the word `type`.
    start: u32,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    Reading,
    Read { ty: Type, end: u32 },
}

impl TypeTables<'_> {
    pub fn new(text_len: usize) -> Self {
        let recent_vectors = [Type::VOID; RECENT_VECTORS];
        TypeTables { named: Table::new(text_len), searched: 0, is_in_definition: false, recent_vectors }
    }
}

impl Cursor<'_> {
    /// Whether the type that has just been passed is only what a typed pointer points to.
    fn is_after_pointee(mut self) -> bool {
        (self.peek() != b'(' || self.skip_group(b'(', b')').is_ok())
            && (self.peek() == b'*' || self.is_word("addrspace"))
    }

    pub fn eat_ellipsis(&mut self) -> bool {
        self.rest().starts_with(b"...").then(|| self.advance("...".len())).is_some()
    }
}

impl<'s> Parser<'_, 's> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let (ty, len) = match self.input.rest() {
            [b'i', b'3', b'2', b' ', b'%' | b'-' | b'0'..=b'9', ..] => (Type::I32, "i32 ".len()),
            [b'i', b'6', b'4', b' ', b'%' | b'-' | b'0'..=b'9', ..] => (Type::I64, "i64 ".len()),
            _ => return self.any_type(),
        };
        self.input.seek(self.input.offset() + len as u32);
        Ok(ty)
    }

    fn any_type(&mut self) -> Result<Type> {
        let start = self.input.offset();
        let ty = match self.input.peek() {
            b'%' | b'<' | b'[' | b'{' => self.nested(Self::composite_type),
            _ => self.keyword_type(),
        };
        let ty = ty.map_err(|error| error.at(start))?;
        if matches!(self.input.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    /// The type of a value that is stated twice.
    #[inline]
    pub(super) fn expect_type(&mut self, expected: Type) -> Result<()> {
        let start = self.input.offset();
        let found = self.ty()?;
        if found == expected { Ok(()) } else { Err(self.module.types.mismatch("this", found, expected).at(start)) }
    }

    #[inline]
    fn keyword_type(&mut self) -> Result<Type> {
        let word = self.input.peek_word();
        let ty = match word {
            b"i1" => Type::I1,
            b"i8" => Type::I8,
            b"i16" => Type::I16,
            b"i32" => Type::I32,
            b"i64" => Type::I64,
            b"half" => Type::HALF,
            b"bfloat" => Type::BFLOAT,
            b"float" => Type::FLOAT,
            b"double" => Type::DOUBLE,
            b"void" => Type::VOID,
            b"label" => Type::LABEL,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"ptr" => {
                self.input.advance(word.len());
                let space = self.address_space()?;
                return self.module.types.pointer(space);
            }
            _ => return self.rare_type(word),
        };
        self.input.advance(word.len());
        Ok(ty)
    }

    #[inline(never)]
    fn rare_type(&mut self, word: &[u8]) -> Result<Type> {
        let kind = match word {
            [b'i' | b'b', b'0'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => {
                return self.module.types.intern(TypeKind::Integer(self.input.number_after(1)?));
            }
            b"target" => {
                self.input.advance(word.len());
                return self.input.skip_group(b'(', b')').map(|()| Type::OPAQUE);
            }
            b"x86_fp80" => FloatKind::X86Fp80,
            b"fp128" => FloatKind::Fp128,
            b"ppc_fp128" => FloatKind::PpcFp128,
            b"x86_amx" | b"x86_mmx" => return Err(unsupported(format_args!("the type '{}'", word.escape_ascii()))),
            _ => return Err(self.input.expected("a type")),
        };
        self.input.advance(word.len());
        self.module.types.intern(TypeKind::Float(kind))
    }

    /// `addrspace(N)`, or nothing for 0.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if !self.input.eat_word("addrspace") {
            return Ok(0);
        }
        self.input.expect(b'(')?;
        let space = if self.input.peek() == b'"' { self.symbolic_space()? } else { self.input.number()? };
        self.input.expect(b')')?;
        Ok(space)
    }

    #[cold]
    fn symbolic_space(&mut self) -> Result<u32> {
        let letter = self.input.string()?;
        let Some(layout) = self.file.layout.as_ref().filter(|_| ["A", "G", "P"].contains(&letter.as_str())) else {
            return Err(unsupported(format_args!("the address space {letter:?}, which no data layout defines,")));
        };
        let space = layout.rsplit('-').find_map(|part| part.strip_prefix(&letter)?.parse().ok());
        self.expand(layout.len())?;
        Ok(space.unwrap_or(0))
    }

    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            if self.input.peek() == b'*' || self.input.is_word("addrspace") {
                let space = self.address_space()?;
                self.input.expect(b'*')?;
                ty = self.module.types.pointer(space)?;
            } else if self.input.peek() != b'(' {
                return Ok(ty);
            } else if self.input.is_after_pointee() {
                self.input.skip_group(b'(', b')')?;
            } else {
                ty = self.nested(|parser| parser.signature(ty, |_, _| Ok(())))?;
            }
        }
    }

    /// A list of parameters. `rest` reads what follows the type of each.
    pub(super) fn signature(
        &mut self,
        result: Type,
        mut rest: impl FnMut(&mut Self, Type) -> Result<()>,
    ) -> Result<Type> {
        let (start, mut parameters, mut is_variadic) = (self.input.offset(), Vec::new(), false);
        self.input.expect(b'(')?;
        self.list(b')', |parser| {
            if is_variadic {
                return Err(parser.input.invalid("'...' must be the last parameter"));
            }
            is_variadic = parser.input.eat_ellipsis();
            if !is_variadic {
                let ty = parser.ty()?;
                parameters.push(ty);
                rest(parser, ty)?;
            }
            Ok(())
        })?;
        let kind = TypeKind::Function { result, parameters: parameters.into(), is_variadic };
        self.module.types.intern(kind).map_err(|error| error.at(start))
    }

    fn composite_type(&mut self) -> Result<Type> {
        if self.file.types.is_in_definition && self.skip_pointee()? {
            return Ok(Type::OPAQUE);
        }
        let open = self.input.peek();
        if open == b'%' {
            let (start, name) = (self.input.offset(), self.input.name()?);
            return self.named_type(&name, start).map(|(ty, _)| ty);
        }
        self.input.advance(1);
        let is_packed = open == b'<' && self.input.eat(b'{');
        if open == b'{' || is_packed {
            let mut fields = Vec::new();
            self.list(b'}', |parser| parser.ty().map(|field| fields.push(field)))?;
            if is_packed {
                self.input.expect(b'>')?;
            }
            return self.module.types.intern(TypeKind::Struct { fields: fields.into(), is_packed });
        }
        if self.input.is_word("vscale") {
            return Err(unsupported("a scalable vector"));
        }
        let len: u64 = self.input.number()?;
        self.input.expect_word("x")?;
        let element = self.ty()?;
        if open == b'[' {
            self.input.expect(b']')?;
            return self.module.types.intern(TypeKind::Array { len, element });
        }
        self.input.expect(b'>')?;
        self.vector(u32::try_from(len).unwrap_or(u32::MAX), element)
    }

    #[inline]
    pub(super) fn vector(&mut self, lanes: u32, element: Type) -> Result<Type> {
        let recent = &mut self.file.types.recent_vectors[(lanes as usize + element.index() * 11) % RECENT_VECTORS];
        let is_hit = matches!(*self.module.types.kind(*recent), TypeKind::Vector { lanes: known, element: of }
            if (known, of) == (lanes, element));
        if !is_hit {
            *recent = self.module.types.intern(TypeKind::Vector { lanes, element })?;
        }
        Ok(*recent)
    }

    /// Passes a composite type unread if it is only pointed to, since it may hold the type that is being defined.
    fn skip_pointee(&mut self) -> Result<bool> {
        let mut ahead = self.input;
        match ahead.peek() {
            b'%' => drop(ahead.name()?),
            b'<' => ahead.skip_group(b'<', b'>')?,
            b'[' => ahead.skip_group(b'[', b']')?,
            _ => ahead.skip_group(b'{', b'}')?,
        }
        let is_pointee = ahead.is_after_pointee();
        if is_pointee {
            self.input = ahead;
        }
        Ok(is_pointee)
    }

    /// `%name = type …`.
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let (offset, name) = (self.input.offset(), self.input.name()?);
        self.input.expect(b'=')?;
        self.input.expect_word("type")?;
        if self.note_definition(&name, self.input.offset()) != self.input.offset() {
            return Err(name.redefined('%', offset));
        }
        let (_, end) = self.named_type(&name, offset)?;
        self.input.seek(end);
        Ok(())
    }

    /// Gives the start of the first definition of this name.
    fn note_definition(&mut self, name: &Name<'s>, start: u32) -> u32 {
        let table = &mut self.file.types.named;
        let named = table.get(name).unwrap_or(Named { start, state: State::Unread });
        table.insert(name, named);
        named.start
    }

    /// With the end of its definition.
    fn named_type(&mut self, name: &Name<'s>, offset: u32) -> Result<(Type, u32)> {
        let Named { start, state } = self.find_definition(name)?.ok_or_else(|| name.undefined('%', offset))?;
        match state {
            State::Read { ty, end } => return Ok((ty, end)),
            State::Reading => return Err(Error::invalid(format!("the type '%{name}' holds itself")).at(offset)),
            State::Unread => self.file.types.named.insert(name, Named { start, state: State::Reading }),
        };
        let outer = (self.input, std::mem::replace(&mut self.file.types.is_in_definition, true));
        self.input.seek(start);
        let ty = if self.input.eat_word("opaque") { Type::OPAQUE } else { self.ty()? };
        let end = self.input.offset();
        self.file.types.named.insert(name, Named { start, state: State::Read { ty, end } });
        (self.input, self.file.types.is_in_definition) = outer;
        Ok((ty, end))
    }

    /// Searches on from where the last search stopped.
    fn find_definition(&mut self, wanted: &Name<'s>) -> Result<Option<Named>> {
        if let Some(known) = self.file.types.named.get(wanted) {
            return Ok(Some(known));
        }
        let mut ahead = self.input;
        ahead.seek(ahead.offset().max(self.file.types.searched));
        while !ahead.is_at_end() {
            if ahead.peek() != b'%' {
                ahead.skip_token()?;
            } else if let name = ahead.name()?
                && ahead.eat(b'=')
                && ahead.eat_word("type")
            {
                self.note_definition(&name, ahead.offset());
                if name == *wanted {
                    break;
                }
            }
        }
        self.file.types.searched = ahead.offset();
        Ok(self.file.types.named.get(wanted))
    }
}
