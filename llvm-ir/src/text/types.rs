//! Types.

use super::cursor::Cursor;
use super::{Parser, unsupported};
use crate::*;

pub(super) const RECENT_VECTORS: usize = 64;

/// The type whose name these bytes start with, and the length of the name.
#[inline(always)]
fn common_scalar(bytes: &[u8]) -> Option<(Type, usize)> {
    const NAMES: [(&str, Type); 8] = [
        ("float", Type::FLOAT),
        ("i32", Type::I32),
        ("i64", Type::I64),
        ("i16", Type::I16),
        ("i1", Type::I1),
        ("i8", Type::I8),
        ("half", Type::HALF),
        ("double", Type::DOUBLE),
    ];
    NAMES.iter().find(|(name, _)| bytes.starts_with(name.as_bytes())).map(|&(name, ty)| (ty, name.len()))
}

impl Cursor<'_> {
    /// Whether the type that has just been passed is only what a typed pointer points to.
    pub fn is_after_pointee(mut self) -> bool {
        (self.peek() != b'(' || self.skip_group(b'(', b')').is_ok())
            && (self.peek() == b'*' || self.is_word("addrspace"))
    }

    pub fn eat_ellipsis(&mut self) -> bool {
        self.rest().starts_with(b"...").then(|| self.advance("...".len())).is_some()
    }
}

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let (ty, len) = match self.input.rest() {
            [b'i', b'3', b'2', b' ', b'%' | b'-' | b'0'..=b'9', ..] => (Type::I32, "i32 ".len()),
            [b'i', b'6', b'4', b' ', b'%' | b'-' | b'0'..=b'9', ..] => (Type::I64, "i64 ".len()),
            _ => return self.other_type(),
        };
        self.input.seek(self.input.offset() + len as u32);
        Ok(ty)
    }

    #[inline(never)]
    fn other_type(&mut self) -> Result<Type> {
        let ty = match self.usual_type() {
            Some((ty, len)) => {
                self.input.advance(len);
                ty
            }
            None => self.any_type()?,
        };
        if matches!(self.input.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    /// A common type as LLVM prints it, and the length of its spelling.
    #[inline(always)]
    fn usual_type(&mut self) -> Option<(Type, usize)> {
        let rest = self.input.rest();
        if let Some(&[space @ b'0'..=b'9', b')', ..]) = rest.strip_prefix(b"ptr addrspace(") {
            return Some((self.module.types.pointer((space - b'0').into()).ok()?, "ptr addrspace(0)".len()));
        }
        if rest.first() != Some(&b'<') {
            return common_scalar(rest).filter(|&(_, len)| self.input.word_ends_at(len));
        }
        let (lanes, end @ 2..=4) = self.input.peek_digits(1) else { return None };
        let (element, len) = common_scalar(rest[end..].strip_prefix(b" x ")?)?;
        let close = end + " x ".len() + len;
        (rest.get(close) == Some(&b'>')).then_some(())?;
        Some((self.vector(lanes as u32, element).ok()?, close + 1))
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Type> {
        let start = self.input.offset();
        let ty = match self.input.peek() {
            b'%' | b'<' | b'[' | b'{' => self.nested(Self::composite_type),
            _ => self.keyword_type(),
        };
        ty.map_err(|error| error.at(start))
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
            b"bfloat" => Type::BFLOAT,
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

    /// The file's data layout gives those of allocas, globals and programs as in `A5`, and others as in `p3(local)`.
    #[cold]
    fn symbolic_space(&mut self) -> Result<u32> {
        let name = self.input.string()?;
        self.expand(self.file.layout.as_ref().map_or(0, String::len))?;
        let space = self.file.layout.as_ref().and_then(|layout| {
            let mut parts = layout.rsplit('-');
            if ["A", "G", "P"].contains(&name.as_str()) {
                return parts.find_map(|part| part.strip_prefix(&name)?.parse().ok()).or(Some(0));
            }
            parts.find_map(|part| {
                let (number, rest) = part.strip_prefix('p')?.split_once('(')?;
                let number = number.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
                (rest.split_once(')')?.0 == name).then_some(number)
            })
        });
        space.ok_or_else(|| unsupported(format_args!("the address space {name:?}, which no data layout defines,")))
    }

    #[inline(never)]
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
        if self.skip_pointee()? {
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
        let recent = &mut self.file.recent_vectors[(lanes as usize + element.index() * 11) % RECENT_VECTORS];
        let is_hit = matches!(*self.module.types.kind(*recent), TypeKind::Vector { lanes: known, element: of }
            if (known, of) == (lanes, element));
        if !is_hit {
            *recent = self.module.types.intern(TypeKind::Vector { lanes, element })?;
        }
        Ok(*recent)
    }
}
