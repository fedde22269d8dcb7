//! The byte provider: where each byte of a value comes from.

use std::ops::Range;

use crate::analysis::BitsCache;
use crate::op::*;
use crate::{Block, Function, Inst, Reg, Target};

/// The source of one byte. Bytes are numbered from the lowest, through the lanes of a vector too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    /// Any value will do.
    Undefined,
    Zero,
    Ones,
    Of(Reg, u8),
    /// Eight copies of the top bit of that byte.
    SignOf(Reg, u8),
}

impl Byte {
    fn sign(self) -> Byte {
        match self {
            Byte::Of(reg, index) => Byte::SignOf(reg, index),
            // Copies of an undefined bit are equal to each other, which undefined bytes need not be.
            Byte::Undefined => Byte::Zero,
            uniform => uniform,
        }
    }

    /// The word that holds the byte, and its place in it.
    pub fn place(self) -> Option<(Word, u8)> {
        match self {
            Byte::Of(reg, index) | Byte::SignOf(reg, index) => Some((Word { reg, index: index / 4 }, index % 4)),
            _ => None,
        }
    }
}

/// One 32-bit word of a register, or all of a narrower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub reg: Reg,
    pub index: u8,
}

/// What the provider does at a sign extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signs {
    Follow,
    /// The extended value is a source, so that no byte is [`Byte::SignOf`] another.
    Stop,
}

const MAX_BYTES: usize = 8;
/// Enough for four bytes that are each shifted, masked, extended, shifted and joined.
const MAX_INSTS: u32 = 32;

type Bytes = [Byte; MAX_BYTES];

/// The bytes of a value of up to 64 bits.
#[derive(Clone, Copy, Debug)]
pub struct ByteMap {
    bytes: Bytes,
    len: u8,
    /// How many instructions that do real work are no longer needed if the value is made from these bytes.
    pub replaced: u32,
}

impl ByteMap {
    /// The bytes of `reg`, as far back as its block shows them. `None` if its definition is no shuffle of bytes.
    pub fn of(func: &Function, reg: Reg, signs: Signs, target: &dyn Target, bits: &mut BitsCache) -> Option<ByteMap> {
        let def = func.def(reg)?;
        let mut provider =
            Provider { func, target, bits, signs, block: func.block_of(def), budget: MAX_INSTS, replaced: 0 };
        let bytes = provider.through_definition(def, reg, true)?;
        Some(ByteMap { bytes, len: func.ty(reg).bytes() as u8, replaced: provider.replaced })
    }

    pub fn new(bytes: &[Byte]) -> ByteMap {
        ByteMap { bytes: from_fn(bytes.len(), |at| bytes[at]), len: bytes.len() as u8, replaced: 0 }
    }

    pub fn bytes(&self) -> &[Byte] {
        &self.bytes[..self.len as usize]
    }

    /// The words from which the bytes come, in the order of their first use, if there are at most two.
    pub fn words(&self) -> Option<[Option<Word>; 2]> {
        let mut words = [None; 2];
        for (word, _) in self.bytes().iter().filter_map(|byte| byte.place()) {
            *words.iter_mut().find(|slot| slot.is_none_or(|seen| seen == word))? = Some(word);
        }
        Some(words)
    }

    /// The word whose bytes these are, each in its own place.
    pub fn as_word(&self) -> Option<Word> {
        let [Some(word), None] = self.words()? else { return None };
        let in_place = |(at, &byte)| byte == Byte::Undefined || byte == Byte::Of(word.reg, 4 * word.index + at);
        (0..).zip(self.bytes()).all(in_place).then_some(word)
    }
}

fn from_fn(len: usize, mut byte: impl FnMut(usize) -> Byte) -> Bytes {
    std::array::from_fn(|at| if at < len { byte(at) } else { Byte::Undefined })
}

struct Provider<'a> {
    func: &'a Function,
    target: &'a dyn Target,
    bits: &'a mut BitsCache,
    signs: Signs,
    block: Block,
    /// How many more instructions may be looked at. It also bounds the recursion.
    budget: u32,
    replaced: u32,
}

impl Provider<'_> {
    /// `user_dies` says that the instruction that reads `reg` goes away with the root.
    fn provide(&mut self, reg: Reg, user_dies: bool) -> Bytes {
        let replaced = self.replaced;
        let def = self.func.def(reg).filter(|&def| self.budget > 0 && self.func.block_of(def) == self.block);
        def.and_then(|def| self.through_definition(def, reg, user_dies && self.func.has_one_use(reg))).unwrap_or_else(
            || {
                self.replaced = replaced;
                self.as_source(reg)
            },
        )
    }

    fn as_source(&mut self, reg: Reg) -> Bytes {
        let (ty, known) = (self.func.ty(reg), self.bits.known(self.func, self.target, reg));
        from_fn(ty.bits() as usize / 8, |at| {
            let is_set = |bits: u64| !ty.is_vector() && (bits >> (8 * at)) as u8 == 0xff;
            match (is_set(known.zeros), is_set(known.ones)) {
                (true, _) => Byte::Zero,
                (_, true) => Byte::Ones,
                _ => Byte::Of(reg, at as u8),
            }
        })
    }

    /// The number of bytes of a value that has whole ones in every lane, and few enough.
    fn len(&self, reg: Reg) -> Option<usize> {
        let ty = self.func.ty(reg);
        (!ty.is_none() && ty.element_bits().is_multiple_of(8) && ty.bits() <= 64).then(|| ty.bits() as usize / 8)
    }

    /// A constant number of bits as a number of bytes, if it is a whole one.
    fn whole_bytes(&self, bits: Reg) -> Option<usize> {
        self.func
            .unsigned_constant(bits)
            .filter(|&bits| bits.is_multiple_of(8) && bits <= 64)
            .map(|bits| bits as usize / 8)
    }

    fn through_definition(&mut self, inst: Inst, reg: Reg, dies: bool) -> Option<Bytes> {
        self.budget -= 1;
        let (func, len) = (self.func, self.len(reg)?);
        match func.opcode(inst) {
            COPY => Some(self.provide(func.copied_from(reg)?, dies)),
            G_BITCAST => self.len(func.input(inst, 0)).map(|_| self.provide(func.input(inst, 0), dies)),
            G_IMPLICIT_DEF => Some([Byte::Undefined; MAX_BYTES]),
            G_UNMERGE_VALUES => self.part(func.input(inst, 0), func.result_index(reg)? * len, len, dies),
            G_EXTRACT_VECTOR_ELT => {
                let [vector, lane] = func.input_regs(inst);
                let lane = func.unsigned_constant(lane).filter(|&lane| lane < func.ty(vector).lanes().into())?;
                self.part(vector, lane as usize * len, len, dies)
            }
            G_MERGE_VALUES | G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC | G_CONCAT_VECTORS => {
                self.len(func.input(inst, 0))?;
                let (mut bytes, part_len) = ([Byte::Undefined; MAX_BYTES], len / func.inputs(inst).len());
                for (part, slots) in func.used_regs(inst).zip(bytes.chunks_mut(part_len)) {
                    slots.copy_from_slice(&self.provide(part, dies)[..part_len]);
                }
                self.replaced += u32::from(dies && part_len < 4);
                Some(bytes)
            }
            G_AND | G_OR | G_XOR | G_ADD if !func.ty(reg).is_vector() => {
                let [left, right] = func.input_regs(inst).map(|input| self.provide(input, dies));
                let mut bytes = left;
                for (byte, other) in bytes[..len].iter_mut().zip(right) {
                    *byte = combine(func.opcode(inst), *byte, other)?;
                }
                self.replaced += u32::from(dies);
                Some(bytes)
            }
            // Everything else would work lane by lane on a vector.
            _ if func.ty(reg).is_vector() => None,
            G_TRUNC => self.part(func.input(inst, 0), 0, len, dies),
            G_ANYEXT => self.part(func.input(inst, 0), 0, self.len(func.input(inst, 0))?, dies),
            _ => self.through_shift(inst, len, dies).inspect(|_| self.replaced += u32::from(dies)),
        }
    }

    /// `len` bytes of `whole` from `start` on.
    fn part(&mut self, whole: Reg, start: usize, len: usize, dies: bool) -> Option<Bytes> {
        self.len(whole)?;
        let bytes = self.provide(whole, dies);
        Some(from_fn(len, |at| bytes[start + at]))
    }

    fn through_shift(&mut self, inst: Inst, len: usize, dies: bool) -> Option<Bytes> {
        let (func, opcode) = (self.func, self.func.opcode(inst));
        let amount = |index| self.whole_bytes(func.input(inst, index));
        // A field of the input, moved down and extended.
        let (start, field_len) = match opcode {
            G_LSHR | G_ASHR => amount(1).filter(|&by| by < len).map(|by| (by, len - by))?,
            G_ZEXT | G_SEXT => (0, self.len(func.input(inst, 0))?),
            G_SEXT_INREG => {
                Some(func.input_imm(inst, 1) as usize).filter(|bits| bits % 8 == 0).map(|bits| (0, bits / 8))?
            }
            G_UBFX | G_SBFX => amount(1).zip(amount(2)).filter(|&(start, size)| size > 0 && start + size <= len)?,
            G_SHL => {
                let by = amount(1).filter(|&by| by < len)?;
                let bytes = self.provide(func.input(inst, 0), dies);
                return Some(from_fn(len, |at| at.checked_sub(by).map_or(Byte::Zero, |from| bytes[from])));
            }
            G_BSWAP => {
                let bytes = self.provide(func.input(inst, 0), dies);
                return Some(from_fn(len, |at| bytes[len - 1 - at]));
            }
            G_ROTL | G_ROTR | G_FSHL | G_FSHR => {
                let amount_at = func.inputs(inst).len() - 1;
                let by = amount(amount_at)? % len;
                let start = if matches!(opcode, G_ROTR | G_FSHR) { by } else { len - by };
                let (high, low) = (func.input(inst, 0), func.input(inst, amount_at - 1));
                let high_bytes = self.provide(high, dies);
                let both = [if low == high { high_bytes } else { self.provide(low, dies) }, high_bytes];
                return Some(from_fn(len, |at| both[(start + at) / len][(start + at) % len]));
            }
            _ => {
                let field = self.target.as_field(func, inst).filter(|it| (it.offset | it.bits) % 8 == 0)?;
                let (start, size) = (field.offset as usize / 8, field.bits as usize / 8);
                (size > 0 && start + size <= len && self.len(field.value) == Some(len)).then_some(())?;
                return self.field(field.value, start..start + size, field.is_signed, len, dies);
            }
        };
        let signed = matches!(opcode, G_ASHR | G_SEXT | G_SEXT_INREG | G_SBFX);
        self.field(func.input(inst, 0), start..start + field_len, signed, len, dies)
    }

    /// Some bytes of `value`, moved down and extended to `len`.
    fn field(&mut self, value: Reg, taken: Range<usize>, signed: bool, len: usize, dies: bool) -> Option<Bytes> {
        if signed && self.signs == Signs::Stop {
            return None;
        }
        let (bytes, field_len) = (self.provide(value, dies), taken.len());
        let mut field = from_fn(field_len, |at| bytes[taken.start + at]);
        if signed && field[field_len - 1] == Byte::Undefined {
            field[field_len - 1] = Byte::Zero;
        }
        let fill = if signed { field[field_len - 1].sign() } else { Byte::Zero };
        field[field_len..len].fill(fill);
        Some(field)
    }
}

/// One byte of an `and`, `or`, `xor` or `add`, where that only picks an input. No such sum has a carry.
fn combine(opcode: crate::Opcode, a: Byte, b: Byte) -> Option<Byte> {
    match (opcode, a, b) {
        (G_AND, Byte::Zero, _) | (G_AND, _, Byte::Zero) => Some(Byte::Zero),
        (G_OR, Byte::Ones, _) | (G_OR, _, Byte::Ones) => Some(Byte::Ones),
        (G_AND, Byte::Ones, other) | (G_AND, other, Byte::Ones) => Some(other),
        (G_OR | G_XOR | G_ADD, Byte::Zero, other) | (G_OR | G_XOR | G_ADD, other, Byte::Zero) => Some(other),
        (_, Byte::Undefined, other) | (_, other, Byte::Undefined) => Some(other),
        (G_AND | G_OR, _, _) if a == b => Some(a),
        _ => None,
    }
}
