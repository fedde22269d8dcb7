//! Where the bits of a value really come from. Nothing here emits an instruction.
//!
//! A vector instruction can read a scalar register, a constant, the high half of a word, and the negation or absolute
//! value of a float, so the instructions that made those forms of a value need not be selected at all.

use gmir::idioms::{ByteMap, Signs};

use super::prelude::*;

/// A value, followed back through copies and casts that leave its bits alone.
#[derive(Clone, Copy)]
pub struct Trace {
    /// The register at the far end. If the value has 16 bits or fewer, it may be a word that has it in its low bits.
    pub reg: Reg,
    /// The last vector register on the way.
    pub vgpr: Option<Reg>,
    /// Sign-extended from the width of the value.
    pub constant: Option<i64>,
}

/// Sixteen bits: a register of that size, or one half of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Half {
    pub reg: Reg,
    pub is_high: bool,
}

/// What a float instruction does to the sign of an input: first the absolute value, then the negation.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sign {
    pub abs: bool,
    pub neg: bool,
}

const CONSTANT_TAG: u8 = G_CONSTANT.tag();
const FCONSTANT_TAG: u8 = G_FCONSTANT.tag();

/// By tag, the opcodes that a [`Trace`] looks into, and those that change only a sign.
static DISGUISES: [bool; 256] = {
    let mut opcodes: &[Opcode] = &[
        COPY,
        G_BITCAST,
        G_INTTOPTR,
        G_PTRTOINT,
        G_ASSERT_ZEXT,
        G_ASSERT_SEXT,
        G_ASSERT_ALIGN,
        G_TRUNC,
        G_ANYEXT,
        G_CONSTANT,
        G_FCONSTANT,
        G_MERGE_VALUES,
        G_BUILD_VECTOR,
        G_BUILD_VECTOR_TRUNC,
        G_FNEG,
        G_FABS,
    ];
    let mut table = [false; 256];
    while let [opcode, rest @ ..] = opcodes {
        (table[opcode.tag() as usize], opcodes) = (true, rest);
    }
    table
};

/// Whether a glance shows that the value is no other value in disguise.
#[inline(always)]
pub fn is_computed(func: &Function, reg: Reg) -> bool {
    !DISGUISES[usize::from(func.def_tag(reg))]
}

impl Cx<'_> {
    #[inline(always)]
    pub fn trace(&self, start: Reg) -> Trace {
        if is_computed(self.func, start) {
            return Trace {
                reg: start,
                vgpr: (self.func.bank(start) == Some(bank::VGPR)).then_some(start),
                constant: None,
            };
        }
        self.follow(start)
    }

    fn follow(&self, start: Reg) -> Trace {
        let func = &*self.func;
        let mut trace = Trace { reg: start, vgpr: None, constant: None };
        loop {
            if func.bank(trace.reg) == Some(bank::VGPR) {
                trace.vgpr = Some(trace.reg);
            }
            let Some(def) = func.def(trace.reg) else { return trace };
            let source = match func.opcode(def) {
                COPY => self.copied_from(trace.reg),
                G_BITCAST | G_INTTOPTR | G_PTRTOINT | G_ASSERT_ZEXT | G_ASSERT_SEXT | G_ASSERT_ALIGN => {
                    Some(func.input(def, 0))
                }
                G_TRUNC | G_ANYEXT => {
                    Some(func.input(def, 0)).filter(|&input| self.is(input, WORD) && self.is(trace.reg, WORD))
                }
                opcode @ (G_CONSTANT | G_FCONSTANT | G_MERGE_VALUES | G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC) => {
                    let bits = func.ty(start).bits();
                    let is_whole = matches!(opcode, G_CONSTANT | G_FCONSTANT);
                    let value = if is_whole { func.constant(trace.reg) } else { self.joined_constant(def, trace.reg) };
                    let value = value.filter(|_| (1..=64).contains(&bits));
                    return Trace { constant: value.map(|value| gmir::bits::sign_extend(value as u64, bits)), ..trace };
                }
                _ => None,
            };
            match source {
                Some(source) => trace.reg = source,
                None => return trace,
            }
        }
    }

    /// The value of two constants side by side. An undefined part repeats the other.
    fn joined_constant(&self, def: Inst, reg: Reg) -> Option<i64> {
        let func = &*self.func;
        let &[Operand::Reg(low, _), Operand::Reg(high, _)] = func.inputs(def) else { return None };
        let half_bits = Some(func.ty(reg).bits() / 2).filter(|&bits| bits <= 32)?;
        let value = |part, other| func.constant(if func.is_undef(part) { other } else { part });
        Some(value(low, high)? & gmir::bits::mask(half_bits) as i64 | value(high, low)? << half_bits)
    }

    /// The instruction that makes the value, through copies and casts, if it has this opcode.
    #[inline]
    pub fn traced_def(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        self.func.def_with(self.trace(reg).reg, opcode)
    }

    /// Takes negations and absolute values of floats of type `ty` off a value, and adds them to `sign`.
    #[inline(always)]
    pub fn without_sign(&self, reg: Reg, ty: Ty, sign: &mut Sign, takes_abs: bool) -> Reg {
        let origin = self.func.copied_from(reg).unwrap_or(reg);
        let is_bare =
            is_computed(self.func, origin) || matches!(self.func.def_tag(origin), CONSTANT_TAG | FCONSTANT_TAG);
        if is_bare { reg } else { self.strip_sign(reg, ty, sign, takes_abs) }
    }

    fn strip_sign(&self, mut reg: Reg, ty: Ty, sign: &mut Sign, takes_abs: bool) -> Reg {
        loop {
            let origin = self.trace(reg).reg;
            let Some(def) = self.func.def(origin).filter(|_| self.func.ty(origin) == ty) else { return reg };
            match self.func.opcode(def) {
                G_FNEG => sign.neg ^= !sign.abs,
                G_FABS if takes_abs => sign.abs = true,
                _ => return reg,
            }
            reg = self.func.input(def, 0);
        }
    }

    /// A value with the same low `bits`, without the masks and extensions that change only higher ones.
    pub fn low_bits_of(&self, mut reg: Reg, bits: u32) -> Reg {
        let needed = gmir::bits::mask(bits) as i64;
        loop {
            let origin = self.trace(reg).reg;
            let Some(def) = self.func.def(origin).filter(|_| self.is(origin, B16.union(B32))) else { return reg };
            let keeps_them = match self.func.opcode(def) {
                G_AND => self.func.constant(self.func.input(def, 1)).is_some_and(|mask| mask & needed == needed),
                G_SEXT_INREG => self.func.input_imm(def, 1) >= bits.into(),
                G_ZEXT | G_SEXT => self.func.ty(self.func.input(def, 0)).bits() >= bits,
                _ => false,
            };
            if !keeps_them {
                return reg;
            }
            reg = self.func.input(def, 0);
        }
    }

    /// Where the low 16 bits of a register can be read.
    pub fn half(&self, reg: Reg) -> Half {
        let reg = self.low_bits_of(reg, 16);
        let (func, origin) = (&*self.func, self.trace(reg).reg);
        let word = func.def(origin).and_then(|def| match func.opcode(def) {
            G_LSHR | G_ASHR if self.is(origin, B32) && func.constant(func.input(def, 1)) == Some(16) => {
                Some((def, true))
            }
            G_UNMERGE_VALUES if self.is(func.input(def, 0), WORD) && self.is(origin, B16) => {
                Some((def, func.result(def, 1) == origin))
            }
            _ => None,
        });
        match word {
            Some((def, is_high)) => Half { reg: self.trace(func.input(def, 0)).reg, is_high },
            None => Half { reg: origin, is_high: false },
        }
    }

    /// Where a word can be read as one half of 64 bits, and at which bit of the register those start.
    pub fn half_of_pair(&self, word: Reg) -> (Half, u32) {
        let origin = self.trace(word).reg;
        let in_tuple = self.func.def_with(origin, G_UNMERGE_VALUES).and_then(|def| {
            let (tuple, index) = (self.trace(self.func.input(def, 0)).reg, self.func.result_index(origin)? as u32);
            let start = 64 * (index / 2);
            (start + 64 <= self.size(tuple)).then_some((Half { reg: tuple, is_high: index % 2 == 1 }, start))
        });
        in_tuple.unwrap_or((Half { reg: origin, is_high: false }, 0))
    }

    /// The half that this float was extended from.
    pub fn extended_half(&self, reg: Reg) -> Option<Reg> {
        Some(self.func.input(self.traced_def(reg, G_FPEXT)?, 0)).filter(|&half| self.is(half, B16))
    }

    pub fn half_constant(&self, half: Half) -> Option<i16> {
        Some((self.trace(half.reg).constant? >> (16 * u32::from(half.is_high))) as i16)
    }

    /// The two halves of a value that is put together in this block.
    pub fn joined_halves(&self, reg: Reg) -> Option<[Reg; 2]> {
        let def = self.local_def(self.trace(reg).reg)?;
        let opcode = self.func.opcode(def);
        ((opcode.is_merge_like() || opcode == G_BUILD_VECTOR_TRUNC) && self.func.inputs(def).len() == 2)
            .then(|| self.func.input_regs(def))
    }

    /// The 64-bit value of which these are the two words.
    pub fn whole_of(&self, [low, high]: [Reg; 2]) -> Option<Reg> {
        let [low, high] = [low, high].map(|word| self.through_copies(word));
        let split = self.func.def_with(low, G_UNMERGE_VALUES)?;
        (self.func.results(split) == [Operand::def(low), Operand::def(high)]).then(|| self.func.input(split, 0))
    }

    pub fn byte_map(&mut self, reg: Reg, signs: Signs) -> Option<ByteMap> {
        ByteMap::of(self.func, reg, signs, self.target, self.bits)
    }
}
