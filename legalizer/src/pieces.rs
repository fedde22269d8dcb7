//! Taking values apart and putting them together, through whatever artifacts define them.
//!
//! A value of a type that no register holds is never legalized itself. It is kept as an artifact over values that
//! are legal, its users take from it the [fields](Cx::field) that they need, and then it is dead. Its forms are:
//!
//! - a scalar of whole words: a merge of words, or a bitcast of a legal vector;
//! - any other scalar: a truncation of the scalar of the next whole word, or of a narrower legal one;
//! - a vector: a merge of its lanes or of shorter vectors, or a bitcast of a scalar or of a legal vector.
//!
//! So chains of artifacts are no deeper than a type can be halved, whatever the input.

use gmir::analysis::KnownBits;
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;
use smallvec::SmallVec;

use crate::Cx;

/// The width of a machine register. Wider values are tuples of them.
pub const WORD: u32 = 32;

/// The scalar of whole words that has room for a type.
pub(crate) fn container(ty: Ty) -> Ty {
    Ty::scalar(ty.bits().next_multiple_of(WORD))
}

/// Whether one `G_UNMERGE_VALUES` makes registers of type `part` of a `whole`.
fn splits_directly(whole: Ty, part: Ty) -> bool {
    let kinds_agree = part == Ty::S32 || part.element() == whole.element() && whole.is_vector();
    kinds_agree && part.bits().is_multiple_of(WORD) && whole.bits().is_multiple_of(part.bits())
}

impl Cx<'_> {
    /// The bits of `source` from `offset` on, as a value of type `ty`.
    pub fn field(&mut self, source: Reg, offset: u32, ty: Ty) -> Reg {
        if let Some(part) = self.merged_part(source, offset, ty) {
            return part;
        }
        let (source, offset) = self.locate(source, offset, ty);
        let from = self.ty(source);
        if from == ty {
            return source;
        }
        if let Some(known) = self.evident_field(source, offset, ty) {
            return known;
        }
        // A bitcast cannot take a pointer, so a vector gets its words.
        if self.holds(from) && from.bits() == ty.bits() && !(from.is_pointer() && ty.is_vector()) {
            return if ty == Ty::S32 && from.is_vector() {
                self.piece(source, 0, ty)
            } else {
                self.reinterpret(ty, source)
            };
        }
        if let Some((opcode, merge)) = self.definition(source)
            && opcode.is_merge_like()
        {
            let size = self.width(self.func.input(merge, 0));
            let span = offset / size..(offset + ty.bits()).div_ceil(size);
            let parts: Parts = span.map(|index| self.input_of(merge, index as usize)).collect();
            return self.compose(&parts, offset % size, ty);
        }
        let is_direct = splits_directly(from, ty) && offset.is_multiple_of(ty.bits());
        if is_direct && (ty == Ty::S32 || self.holds(from) && self.holds(ty)) && from.bits() > ty.bits() {
            self.piece(source, offset / ty.bits(), ty)
        } else if self.holds(from) {
            self.compose(&[source], offset, ty)
        } else {
            // The source has yet to be legalized. This stands in until it has been.
            self.emit(G_EXTRACT, ty, &operands![source, i64::from(offset)])
        }
    }

    /// The commonest field: a word of a merge of words.
    #[inline(always)]
    fn merged_part(&self, source: Reg, offset: u32, ty: Ty) -> Option<Reg> {
        (ty == Ty::S32 && offset.is_multiple_of(WORD) && self.func.likely_def(source).is_merge_like()).then_some(())?;
        let merge = self.func.def(source).filter(|&def| self.func.opcode(def).is_merge_like())?;
        let part = self.func.resolve(self.func.inputs(merge).get((offset / WORD) as usize)?.reg()?);
        (self.ty(part) == ty).then_some(part)
    }

    /// The same bits as another type.
    pub fn recast(&mut self, ty: Ty, source: Reg) -> Reg {
        self.field(source, 0, ty)
    }

    pub fn lane(&mut self, vector: Reg, index: u32) -> Reg {
        let element = self.ty(vector).element();
        self.field(vector, index * element.bits(), element)
    }

    pub fn lanes(&mut self, vector: Reg) -> Parts {
        (0..self.ty(vector).lanes()).map(|index| self.lane(vector, index)).collect()
    }

    /// The words of a value, lowest first. `extension` fills up the last one.
    pub fn words(&mut self, source: Reg, extension: Opcode) -> Parts {
        let bits = self.width(source);
        let word = |offset| {
            let word = self.field(source, offset, Ty::scalar(WORD.min(bits - offset)));
            self.cast(extension, Ty::S32, word)
        };
        (0..bits).step_by(WORD as usize).map(word).collect()
    }

    /// The words of a value of whole words, each with what is known of it by itself or as a part.
    pub fn known_words(&mut self, source: Reg) -> SmallVec<[(Reg, KnownBits); 4]> {
        let (whole, words) = (self.known(source), self.words(source, G_ANYEXT));
        let describe = |(index, word): (u32, Reg)| {
            let own = self.known(word);
            (word, if whole.width() <= 64 { own.both(whole.field(index * WORD, WORD)) } else { own })
        };
        (0..).zip(words).map(describe).collect()
    }

    /// The low and the high word of a 64-bit value.
    pub fn word_pair(&mut self, source: Reg) -> [Reg; 2] {
        [0, WORD].map(|offset| self.field(source, offset, Ty::S32))
    }

    /// The first bits of `parts`, of any types, side by side.
    pub fn join(&mut self, ty: Ty, parts: &[Reg]) -> Reg {
        let part = if ty.is_vector() { ty.element() } else { Ty::S32 };
        if parts.len() > 1 && self.are_all(parts, part, ty) && !ty.is_pointer() {
            return self.merge(ty, parts);
        }
        self.slice(parts, 0, ty)
    }

    /// `source` with undefined bits above it, as type `ty`.
    pub fn pad(&mut self, ty: Ty, source: Reg) -> Reg {
        let (from, spare) = (self.ty(source), ty.bits() - self.width(source));
        if spare == 0 {
            return self.recast(ty, source);
        }
        let in_lanes = ty.is_vector() && ty.element() == from.element();
        let padding = self.undef(if in_lanes { ty.with_lanes(ty.lanes() - from.lanes()) } else { Ty::scalar(spare) });
        self.join(ty, &[source, padding])
    }

    /// Follows a field towards its source, for as long as it lies within one input of an artifact.
    pub(crate) fn locate(&self, mut source: Reg, mut offset: u32, ty: Ty) -> (Reg, u32) {
        while self.ty(source) != ty
            && let Some((opcode, def)) = self.definition(source)
        {
            let from = self.ty(source);
            let is_merge = opcode.is_merge_like();
            let keeps_low_bits = match opcode {
                // A whole word is as good a source as what it was cut from.
                G_TRUNC => !from.is_vector() && (!self.holds(from) || from.bits() < WORD),
                // A vector is made from a pointer by this very cast.
                G_PTRTOINT => !(from.is_vector() || ty.is_vector() && self.holds(from)),
                G_ANYEXT | G_ZEXT | G_SEXT | G_INTTOPTR => !from.is_vector(),
                _ => opcode == G_BITCAST || is_merge,
            };
            if !keeps_low_bits {
                break;
            }
            let size = self.width(self.func.input(def, 0));
            let index = if is_merge { offset / size } else { 0 };
            let (inner, inner_offset) = (self.input_of(def, index as usize), offset - index * size);
            if inner_offset + ty.bits() > size || self.holds(from) && !self.holds(self.ty(inner)) {
                break;
            }
            (source, offset) = (inner, inner_offset);
        }
        (source, offset)
    }

    /// A field of a constant, of an undefined value, or of what an extension has added.
    fn evident_field(&mut self, source: Reg, offset: u32, ty: Ty) -> Option<Reg> {
        let (opcode, def) = self.definition(source)?;
        let is_added = |cx: &Self| !cx.ty(source).is_vector() && offset >= cx.width(cx.func.input(def, 0));
        match opcode {
            G_IMPLICIT_DEF => Some(self.undef(ty)),
            G_ANYEXT if is_added(self) => Some(self.undef(ty)),
            G_CONSTANT | G_FCONSTANT if ty.is_scalar() => {
                let whole = self.func.constant(source)?;
                Some(self.constant(ty, whole >> offset.min(63)))
            }
            G_ZEXT if is_added(self) && ty.is_scalar() => Some(self.constant(ty, 0)),
            G_SEXT if is_added(self) && self.ty(self.func.input(def, 0)) == ty => {
                Some(self.sign_mask(self.input_of(def, 0)))
            }
            _ => None,
        }
    }

    /// One result of the instruction that takes `source` apart. It stands just after the definition, to serve all.
    pub(crate) fn piece(&mut self, source: Reg, index: u32, part: Ty) -> Reg {
        let split = match self.scratch.splits.get(&(source, part)) {
            Some(&split) if self.func.is_placed(split) => split,
            _ => {
                let parts: Parts = (0..self.width(source) / part.bits()).map(|_| self.new_reg(part)).collect();
                let opcode = if parts.len() == 1 { G_BITCAST } else { G_UNMERGE_VALUES };
                let def = self.func.def(source).filter(|&def| !self.func.has(def, Props::TERMINATOR));
                let at = def.map_or(self.at, |def| self.func.after(def));
                let split = self.elsewhere(at, |cx| cx.inst(opcode, &parts, &operands![source]));
                if def.is_some() {
                    self.scratch.splits.insert((source, part), split);
                }
                split
            }
        };
        self.func.result(split, index as usize)
    }

    /// Whether `parts` have type `part` and are just enough for a `whole`.
    fn are_all(&self, parts: &[Reg], part: Ty, whole: Ty) -> bool {
        parts.len() as u32 * part.bits() == whole.bits() && parts.iter().all(|&reg| self.ty(reg) == part)
    }

    /// A field of `parts` side by side.
    pub(crate) fn slice(&mut self, mut parts: &[Reg], mut offset: u32, ty: Ty) -> Reg {
        while offset >= self.width(parts[0]) {
            offset -= self.width(parts[0]);
            parts = &parts[1..];
        }
        let (mut count, mut end) = (0, 0);
        while end < offset + ty.bits() {
            end += self.width(parts[count]);
            count += 1;
        }
        if count == 1 { self.field(parts[0], offset, ty) } else { self.compose(&parts[..count], offset, ty) }
    }

    /// Builds a field that touches each of `parts` from smaller fields.
    pub(crate) fn compose(&mut self, parts: &[Reg], offset: u32, ty: Ty) -> Reg {
        if ty.is_vector() {
            return self.compose_vector(parts, offset, ty);
        }
        if ty.is_pointer() {
            let address = self.slice(parts, offset, ty.as_scalar());
            return self.cast(G_INTTOPTR, ty, address);
        }
        let low_bits = if ty.bits() > WORD {
            let word = |at| {
                let word = self.slice(parts, offset + at, Ty::scalar(WORD.min(ty.bits() - at)));
                self.anyext(Ty::S32, word)
            };
            let words: Parts = (0..ty.bits()).step_by(WORD as usize).map(word).collect();
            self.merge(container(ty), &words)
        } else {
            self.compose_word(parts, offset, ty.bits())
        };
        self.trunc(ty, low_bits)
    }

    fn compose_vector(&mut self, parts: &[Reg], offset: u32, ty: Ty) -> Reg {
        let (element, first) = (ty.element(), self.ty(parts[0]));
        let in_lanes =
            offset.is_multiple_of(element.bits()) && parts.iter().all(|&reg| self.ty(reg).element() == element);
        if in_lanes && parts.len() > 1 && self.are_all(parts, first, ty) && self.is_legal_merge(ty, first) {
            return self.merge(ty, parts);
        }
        let is_packed = element.bits() < WORD;
        let unit = if is_packed && self.holds(ty) { ty.with_lanes(WORD / element.bits()) } else { element };
        if unit == ty || is_packed && !self.holds(ty) && !(in_lanes && parts.len() > 1) {
            let whole = self.slice(parts, offset, ty.as_scalar());
            return self.bitcast(ty, whole);
        }
        let starts = (0..ty.bits()).step_by(unit.bits() as usize);
        let units: Parts = starts.map(|at| self.slice(parts, offset + at, unit)).collect();
        self.merge(ty, &units)
    }

    /// Whether a merge of these types is one that may stay.
    pub(crate) fn is_legal_merge(&self, whole: Ty, part: Ty) -> bool {
        let joins_registers = self.holds(part) && part.bits().is_multiple_of(WORD);
        joins_registers || whole.is_vector() && (!self.holds(whole) || whole.bits() == WORD)
    }

    /// A scalar of at most a word that has the field at bit 0, and anything above it.
    fn compose_word(&mut self, parts: &[Reg], offset: u32, bits: u32) -> Reg {
        let shift = offset % WORD;
        if let &[source] = parts
            && shift + bits <= WORD
        {
            let word = self.field(source, offset - shift, Ty::scalar(WORD.min(self.width(source))));
            if shift == 0 {
                return word;
            }
            let word = self.anyext(Ty::S32, word);
            return self.shift(G_LSHR, word, shift);
        }

        let (mut fields, mut offset, mut rest) = (Parts::new(), offset, bits);
        for &part in parts {
            while rest > 0 && offset < self.width(part) {
                let size = rest.min(self.width(part) - offset).min(WORD - offset % WORD);
                fields.push(self.field(part, offset, Ty::scalar(size)));
                (offset, rest) = (offset + size, rest - size);
            }
            offset = 0;
        }
        if let Some(word) = self.rejoin(&fields, Ty::S32) {
            return word;
        }
        if self.are_all(&fields, Ty::S16, Ty::S32) && self.holds(Ty::V2S16) {
            let halves = self.merge(Ty::V2S16, &fields);
            return self.bitcast(Ty::S32, halves);
        }
        self.pack(&fields)
    }

    /// Shifts narrow scalars into one word, with anything above the last.
    pub(crate) fn pack(&mut self, fields: &[Reg]) -> Reg {
        let last = fields.iter().rposition(|&field| !self.is_undefined(field));
        let (mut word, mut position) = (self.word(0), 0);
        for (index, &field) in fields.iter().enumerate() {
            if !self.is_undefined(field) {
                let wide = self.cast(if Some(index) == last { G_ANYEXT } else { G_ZEXT }, Ty::S32, field);
                let placed = self.shift(G_SHL, wide, position);
                word = self.or(placed, word);
            }
            position += self.width(field);
        }
        word
    }

    pub(crate) fn is_undefined(&self, reg: Reg) -> bool {
        self.func.is_undef(self.func.def_with(reg, G_TRUNC).map_or(reg, |trunc| self.input_of(trunc, 0)))
    }

    /// The register of the size of `ty` from whose start `parts` were cut, in this order, if there is one.
    pub(crate) fn rejoin(&mut self, parts: &[Reg], ty: Ty) -> Option<Reg> {
        let (mut whole, mut position) = (None, 0);
        for &part in parts {
            if !self.is_undefined(part) {
                let (source, offset) = self.cut_from(part, ty.bits())?;
                if offset != position || *whole.get_or_insert(source) != source {
                    return None;
                }
            }
            position += self.width(part);
        }
        let whole = whole.filter(|&whole| self.holds(self.ty(whole)) || self.ty(whole) == ty)?;
        // A vector is made from a pointer by this very merge of its words.
        (!(self.ty(whole).is_pointer() && ty.is_vector())).then(|| self.recast(ty, whole))
    }

    /// The register of `bits` bits of which `part` is a field, and the offset.
    fn cut_from(&self, part: Reg, bits: u32) -> Option<(Reg, u32)> {
        /// Two unmerges, a bitcast, a shift and a truncation.
        const MAX_STEPS: usize = 5;
        let (mut source, mut offset) = (part, 0);
        for _ in 0..MAX_STEPS {
            let (opcode, def) = self.definition(source)?;
            let is_scalar = self.ty(source).is_scalar();
            offset += match opcode {
                G_UNMERGE_VALUES => self.func.result_index(source)? as u32 * self.width(source),
                G_LSHR if is_scalar => {
                    u32::try_from(self.unsigned_constant(self.input_of(def, 1))?.min(1 << 16)).ok()?
                }
                G_TRUNC if is_scalar => 0,
                G_BITCAST => 0,
                _ => return None,
            };
            if opcode == G_LSHR && offset + self.width(part) > self.width(source) {
                return None;
            }
            source = self.input_of(def, 0);
            let is_shifted = self.func.def_with(source, G_LSHR).is_some() && self.width(source) == bits;
            if self.width(source) >= bits && !(is_shifted && opcode == G_TRUNC) {
                return (self.width(source) == bits).then_some((source, offset));
            }
        }
        None
    }
}
