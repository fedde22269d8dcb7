//! The sizes and alignments of LLVM IR's types.

use std::sync::Arc;

use hashbrown::HashMap;

use super::IrReader;
use crate::text::cursor::{error_at, past_limit};
use crate::text::{limits, names, numbers};
use crate::*;

/// The data layout and the named types of a module.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeTable {
    pointer_bits: Option<fn(u32) -> u32>,
    /// Each entry of the layout as its letter, its width (for `p`, its address space) and its alignment.
    alignments: Vec<(u8, u64, Align)>,
    named: HashMap<String, Arc<IrType>>,
}

#[derive(Debug)]
pub(super) struct IrType {
    /// With the padding that an array puts after it.
    pub size: u64,
    pub align: Align,
    pub shape: Shape,
    depth: usize,
}

#[derive(Debug)]
pub(super) enum Shape {
    Integer(u32),
    Float(FloatFormat),
    Pointer(u32),
    Array(Arc<IrType>, u64),
    Vector(Arc<IrType>, u64),
    /// The fields with their offsets.
    Struct(Vec<(Arc<IrType>, u64)>),
    /// What has no constants that can be stored, such as `void`.
    Other,
}

impl TypeTable {
    pub(super) fn new(isa: &Isa) -> TypeTable {
        TypeTable { pointer_bits: Some(isa.pointer_bits), ..TypeTable::default() }
    }

    pub(super) fn set_layout(&mut self, layout: &str) {
        let entry = |text: &str| {
            let (letter, mut fields) = (*text.as_bytes().first()?, text.get(1..)?.split(':'));
            let key = fields.next()?.parse().unwrap_or(0);
            let bits: u64 = fields.nth(usize::from(letter == b'p'))?.parse().ok()?;
            Some((letter, key, Align::of((bits / 8).max(1))))
        };
        self.alignments = layout.split('-').filter_map(entry).collect();
    }

    /// The width of a scalar or a vector; 0 for anything else.
    pub(super) fn bits(&self, shape: &Shape) -> u64 {
        match shape {
            Shape::Integer(bits) => (*bits).into(),
            Shape::Float(format) => format.bits().into(),
            Shape::Pointer(space) => self.pointer_bits.map_or(64, |bits| bits(*space)).into(),
            Shape::Vector(element, lanes) => self.bits(&element.shape).saturating_mul(*lanes),
            _ => 0,
        }
    }

    /// Lays out a scalar or a vector.
    fn primitive(&self, shape: Shape) -> IrType {
        let bits = self.bits(&shape);
        let bytes = bits.div_ceil(8);
        let natural = bytes.next_power_of_two();
        let (letter, key, default) = match shape {
            Shape::Integer(_) => (b'i', bits, natural.min(8)),
            Shape::Pointer(space) => (b'p', space.into(), natural),
            Shape::Vector(..) => (b'v', bits, natural),
            _ => (b'f', bits, natural),
        };
        let stated = self.alignments.iter().find(|entry| (entry.0, entry.1) == (letter, key));
        let align = stated.map_or(Align::of(default), |entry| entry.2);
        let depth = if let Shape::Vector(element, _) = &shape { element.depth + 1 } else { 0 };
        IrType { size: bytes.next_multiple_of(align.bytes()), align, shape, depth }
    }
}

/// Far more than any address space holds, and far from overflow.
const MAX_SIZE: u64 = 1 << 56;

impl IrReader<'_> {
    pub(super) fn ty(&mut self, depth: usize) -> Result<Arc<IrType>> {
        self.skip_trivia();
        let at = self.cursor.at;
        let too_deep = || past_limit(at, "the depth of the type", limits::NESTING);
        if depth > limits::NESTING {
            return Err(too_deep());
        }
        let ty = match self.cursor.peek() {
            b'%' => self.named_type(depth)?,
            b'{' => self.structure(false, depth)?.into(),
            b'<' if self.cursor.peek_ahead(1) == b'{' => self.structure(true, depth)?.into(),
            b'<' | b'[' => self.sequence(depth)?.into(),
            _ => self.scalar()?.into(),
        };
        self.cursor.skip_spaces();
        match &*ty {
            IrType { depth, .. } if *depth > limits::NESTING => Err(too_deep()),
            IrType { size, .. } if *size > MAX_SIZE => Err(past_limit(at, "the size of the type", MAX_SIZE)),
            _ => Ok(ty),
        }
    }

    fn scalar(&mut self) -> Result<IrType> {
        let (start, word) = (self.cursor, self.cursor.name());
        self.cursor.skip_spaces();
        let width = word.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|&width| width > 0);
        let shape = match (word, width, numbers::float_format(word)) {
            (_, Some(width), _) => Shape::Integer(width),
            (_, _, Some(format)) => Shape::Float(format),
            ("ptr", ..) if self.cursor.eat_keyword("addrspace") => {
                self.expect(b'(')?;
                let space =
                    self.cursor.unsigned()?.try_into().map_err(|_| error_at(start.at, "no such address space"))?;
                self.cursor.expect_mark(b')')?;
                Shape::Pointer(space)
            }
            ("ptr", ..) => Shape::Pointer(0),
            ("fp128", ..) => return Ok(IrType { size: 16, align: Align::of(16), shape: Shape::Other, depth: 0 }),
            ("void" | "opaque" | "token" | "label" | "metadata", ..) => Shape::Other,
            // The only such type that has a size is a named barrier.
            ("target", ..) => {
                self.expect(b'(')?;
                while self.cursor.balanced().map(|_| self.cursor.eat(b','))? {}
                self.cursor.expect_mark(b')')?;
                return Ok(IrType { size: 16, align: Align::of(16), shape: Shape::Other, depth: 0 });
            }
            _ => return Err(start.expected("a type of LLVM IR")),
        };
        Ok(self.types.primitive(shape))
    }

    fn sequence(&mut self, depth: usize) -> Result<IrType> {
        let is_vector = self.cursor.peek() == b'<';
        self.expect(if is_vector { b'<' } else { b'[' })?;
        let count = self.cursor.unsigned()?;
        self.expect(b'x')?;
        let element = self.ty(depth + 1)?;
        self.cursor.expect_mark(if is_vector { b'>' } else { b']' })?;
        let (size, align, depth) = (element.size.saturating_mul(count), element.align, element.depth + 1);
        Ok(match is_vector && size <= MAX_SIZE {
            true => self.types.primitive(Shape::Vector(element, count)),
            false => IrType { size, align, shape: Shape::Array(element, count), depth },
        })
    }

    fn structure(&mut self, is_packed: bool, depth: usize) -> Result<IrType> {
        self.cursor.eat(b'<');
        self.expect(b'{')?;
        let (mut fields, mut size, mut align) = (Vec::new(), 0u64, Align::default());
        while !(self.skip_trivia() && self.cursor.eat(b'}')) {
            let field = self.ty(depth + 1)?;
            let field_align = if is_packed { Align::default() } else { field.align };
            let offset = size.next_multiple_of(field_align.bytes());
            (size, align) = ((offset + field.size).min(MAX_SIZE + 1), align.max(field_align));
            fields.push((field, offset));
            self.eat(b',');
        }
        if is_packed {
            self.cursor.expect_mark(b'>')?;
        }
        let depth = fields.iter().map(|(field, _)| field.depth + 1).max().unwrap_or(0);
        Ok(IrType { size: size.next_multiple_of(align.bytes()), align, shape: Shape::Struct(fields), depth })
    }

    fn named_type(&mut self, depth: usize) -> Result<Arc<IrType>> {
        let at = self.cursor.at;
        self.cursor.at += 1;
        let name = names::read(&mut self.cursor)?;
        self.type_called(&name, depth)?.ok_or_else(|| error_at(at, format!("'%{name}' is no type, or contains itself")))
    }

    fn type_called(&mut self, name: &str, depth: usize) -> Result<Option<Arc<IrType>>> {
        if let Some(definition) = self.unread_types.remove(name) {
            let after = std::mem::replace(&mut self.cursor, definition);
            let ty = self.ty(depth + 1)?;
            self.types.to_mut().named.insert(name.to_owned(), ty);
            self.cursor = after;
        }
        Ok(self.types.named.get(name).cloned())
    }

    /// An initializer may name a type that nothing else does.
    pub(super) fn read_remaining_types(&mut self) -> Result<()> {
        let mut unread: Vec<_> = self.unread_types.iter().map(|(name, cursor)| (cursor.at, name.clone())).collect();
        unread.sort_unstable();
        unread.iter().try_for_each(|(_, name)| self.type_called(name, 0).map(drop))
    }
}
