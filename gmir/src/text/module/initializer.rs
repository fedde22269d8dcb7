//! Constants as bytes.

use std::borrow::Cow;

use super::IrReader;
use super::types::{IrType, Shape};
use crate::text::cursor::{Cursor, error_at, past_limit, unsupported_at};
use crate::text::{limits, names, numbers};
use crate::*;

impl IrModule {
    /// Decodes the first contents of a variable. One that has no initializer is all zeros.
    pub fn initializer(&self, id: GlobalId) -> Result<Initializer> {
        let global = &self.globals()[id];
        let refuse = |kind, cause: &str| Error::new(kind, format!("in the initializer of '@{}': {cause}", global.name));
        let GlobalKind::Variable(variable) = &global.kind else {
            return Err(refuse(ErrorKind::Invalid, "it is no variable"));
        };
        if variable.size > limits::INITIALIZER_BYTES {
            return Err(refuse(ErrorKind::LimitExceeded, &format!("it has over {} bytes", limits::INITIALIZER_BYTES)));
        }
        let cursor = match &variable.definition {
            Definition::Spelled(text) => Cursor::new(text, 0),
            Definition::Decoded(contents) => return Ok(contents.clone()),
        };
        let reader = IrReader::new(cursor, Cow::Borrowed(&self.types));
        let mut decoder = Decoder { reader, module: self, contents: Initializer::default(), words: Vec::new() };
        let decoded = decoder.reader.ty(0).and_then(|ty| decoder.constant(&ty, 0));
        decoded.map_err(|error| refuse(error.kind(), error.message()))?;
        Ok(decoder.contents)
    }
}

struct Decoder<'a> {
    reader: IrReader<'a>,
    module: &'a IrModule,
    contents: Initializer,
    words: Vec<u64>,
}

impl Decoder<'_> {
    /// Stores the value that stands here. The place counts bits, as the lanes of a vector need not be whole bytes.
    /// The depth of the type bounds that of the recursion.
    fn constant(&mut self, ty: &IrType, place: u64) -> Result<()> {
        self.reader.skip_trivia();
        let cursor = &mut self.reader.cursor;
        if ["zeroinitializer", "null", "undef", "poison"].iter().any(|word| cursor.eat_keyword(word)) {
            return Ok(());
        }
        match &ty.shape {
            Shape::Float(format) => {
                self.words = vec![numbers::read_float(cursor, *format)?];
                self.store_words(place, format.bits().into());
            }
            Shape::Integer(width) if *width <= limits::TYPE_BITS && !cursor.rest().starts_with(b"ptrto") => {
                numbers::read_wide(cursor, *width, &mut self.words)?;
                self.store_words(place, (*width).into());
            }
            Shape::Integer(_) | Shape::Pointer(_) => self.pointer(ty, place)?,
            Shape::Array(..) if cursor.eat(b'c') => {
                let bytes = names::unescaped_bytes(cursor.string()?);
                if bytes.len() as u64 != ty.size {
                    return Err(error_at(cursor.at, "the string does not have the length of its type"));
                }
                self.contents.runs.push((place / 8, bytes.to_vec()));
            }
            Shape::Array(element, count) => {
                self.elements("[", "]", (0..*count).map(|index| (&**element, place + index * element.size * 8)))?;
            }
            Shape::Vector(element, lanes) => self.vector(element, *lanes, place)?,
            Shape::Struct(fields) => {
                let (opening, closing) = if cursor.peek() == b'<' { ("<{", "}>") } else { ("{", "}") };
                self.elements(opening, closing, fields.iter().map(|(field, offset)| (&**field, place + offset * 8)))?;
            }
            Shape::Other => return Err(unsupported_at(cursor.at, "constants of this type")),
        }
        Ok(())
    }

    fn vector(&mut self, element: &IrType, lanes: u64, place: u64) -> Result<()> {
        let bits = self.reader.types.bits(&element.shape);
        if bits == 0 || matches!(element.shape, Shape::Vector(..)) {
            return Err(error_at(self.reader.cursor.at, "the lanes of a vector must be scalars"));
        }
        let mut places = (0..lanes).map(|lane| (element, place + lane * bits));
        if !self.reader.cursor.eat_keyword("splat") {
            return self.elements("<", ">", places);
        }
        let value = self.reader.cursor;
        if lanes > limits::LANES.into() {
            return Err(past_limit(value.at, "the length of the vector", limits::LANES));
        }
        places.try_for_each(|lane| {
            self.reader.cursor = value;
            self.elements("(", ")", std::iter::once(lane))
        })
    }

    fn elements<'t>(
        &mut self,
        opening: &str,
        closing: &str,
        places: impl Iterator<Item = (&'t IrType, u64)>,
    ) -> Result<()> {
        opening.bytes().try_for_each(|mark| self.reader.expect(mark))?;
        for (ty, place) in places {
            self.reader.ty(0)?;
            self.constant(ty, place)?;
            self.reader.eat(b',');
        }
        closing.bytes().try_for_each(|mark| self.reader.expect(mark))
    }

    fn store_words(&mut self, place: u64, width: u64) {
        for bit in (0..width).step_by(8) {
            let byte = (self.words[bit as usize / 64] >> (bit % 64)) & bits::mask((width - bit).min(8) as u32);
            let (index, [low, high]) = ((place + bit) / 8, ((byte as u16) << (place % 8)).to_le_bytes());
            self.set_bits(index, low);
            if high != 0 {
                self.set_bits(index + 1, high);
            }
        }
    }

    /// Bytes come in ascending order, so only the last run can hold this one.
    fn set_bits(&mut self, index: u64, bits: u8) {
        match self.contents.runs.last_mut().map(|(start, run)| ((index - *start) as usize, run)) {
            Some((at, run)) if at < run.len() => run[at] |= bits,
            Some((at, run)) if at == run.len() => run.push(bits),
            _ => self.contents.runs.push((index, vec![bits])),
        }
    }

    fn pointer(&mut self, ty: &IrType, place: u64) -> Result<()> {
        let width = self.reader.types.bits(&ty.shape);
        match self.address(0)? {
            (Some(target), addend) => {
                let own = self.module.globals()[target].address_space;
                let address_space = if let Shape::Pointer(space) = ty.shape { space } else { own };
                self.contents.relocations.push(Relocation {
                    offset: place / 8,
                    size: width / 8,
                    target,
                    addend,
                    address_space,
                });
            }
            (None, address) => {
                self.words = vec![address as u64];
                self.store_words(place, width.min(64));
            }
        }
        Ok(())
    }

    /// A constant expression as an offset from a global, or from zero.
    fn address(&mut self, depth: usize) -> Result<(Option<GlobalId>, i64)> {
        let cursor = &mut self.reader.cursor;
        let at = cursor.at;
        if depth > limits::NESTING {
            return Err(past_limit(at, "the depth of the constant", limits::NESTING));
        }
        if cursor.eat(b'@') {
            let name = names::read(cursor)?;
            return Ok((
                Some(self.module.find(&name).ok_or_else(|| error_at(at, format!("there is no '@{name}'")))?),
                0,
            ));
        }
        if matches!(cursor.peek(), b'-' | b'0'..=b'9') {
            return Ok((None, cursor.integer()?));
        }
        match cursor.name() {
            "null" => Ok((None, 0)),
            "getelementptr" => self.element_address(depth),
            cast @ ("addrspacecast" | "bitcast" | "inttoptr" | "ptrtoint") => {
                self.reader.expect(b'(')?;
                self.reader.ty(0)?;
                let address = self.address(depth + 1)?;
                self.reader.cursor.balanced()?;
                self.reader.expect(b')')?;
                // What a null pointer becomes in another address space is for the target to say.
                let is_known = address.0.is_some() || cast != "addrspacecast";
                if is_known { Ok(address) } else { Err(unsupported_at(at, "address space casts of plain numbers")) }
            }
            _ => Err(unsupported_at(at, "constant expressions other than casts and getelementptr")),
        }
    }

    fn element_address(&mut self, depth: usize) -> Result<(Option<GlobalId>, i64)> {
        self.reader.cursor.skip_spaces();
        while ["inbounds", "nusw", "nuw"].iter().any(|flag| self.reader.cursor.eat_keyword(flag)) {}
        self.reader.expect(b'(')?;
        let (mut ty, mut is_first) = (self.reader.ty(0)?, true);
        self.reader.expect(b',')?;
        self.reader.ty(0)?;
        let (base, mut offset) = self.address(depth + 1)?;
        while self.reader.eat(b',') {
            self.reader.ty(0)?;
            let (at, index) = (self.reader.cursor.at, self.reader.cursor.integer()?);
            let scaled = |element: &IrType| index.wrapping_mul(element.size as i64);
            let (inner, step) = match &ty.shape {
                _ if std::mem::take(&mut is_first) => (&ty, scaled(&ty)),
                Shape::Array(element, _) | Shape::Vector(element, _) => (element, scaled(element)),
                Shape::Struct(fields) if (index as usize) < fields.len() => {
                    (&fields[index as usize].0, fields[index as usize].1 as i64)
                }
                _ => return Err(error_at(at, "the type has no such element")),
            };
            (ty, offset) = (inner.clone(), offset.wrapping_add(step));
        }
        self.reader.expect(b')')?;
        Ok((base, offset))
    }
}
