//! Words that are put together from bytes or halves of other words.

use gmir::idioms::{Byte, ByteMap, Signs, Word};

use super::prelude::*;
use super::source::Half;

pub const RULES: Rules = rules! {
    "shuffle-bytes" G_OR(a, b) if BytewiseDisjoint(a, b) => V32: by(shuffle_bytes);
    "shuffle-swapped-bytes" G_BSWAP => V32: by(shuffle_bytes);
    // The selectors number the bytes of the last input from 0, and 0x0c is a zero.
    "bswap" G_BSWAP(a) =>
        V32: V_PERM_B32_e64(0, a, 0x0001_0203), V16: V_PERM_B32_e64(0, a, 0x0c0c_0001), V2X16: V_PERM_B32_e64(0, a, 0x0203_0001),
        V32 | V16 | V2X16: by(super::oldest::swap_bytes);
    "perm" PERM(a, b, c) => V32: V_PERM_B32_e64;
    "alignbyte" ALIGNBYTE(a, b, c) => V32: V_ALIGNBYTE_B32_e64;
};

/// The selector that packs the low halves of two words.
const LOW_HALVES: u32 = 0x0504_0100;

/// One instruction that makes a word from the bytes of one or two others.
#[derive(Clone, Copy)]
enum Shuffle {
    Copy(Word),
    /// The word with the bytes outside this mask cleared.
    Mask(Word, u32),
    /// 32 bits from two words side by side, the high one first. A missing word is zero.
    Align([Option<Word>; 2], u32),
    Permute([Option<Word>; 2], u32),
}

impl Shuffle {
    fn suits(self, cx: &Cx) -> bool {
        cx.has(Gfx8) || !matches!(self, Shuffle::Permute(..))
    }

    fn of(map: &ByteMap) -> Option<Shuffle> {
        let [first, second] = map.words()?;
        let byte_of =
            |word: Option<Word>, at: u8| word.map_or(Byte::Zero, |word| Byte::Of(word.reg, 4 * word.index + at));
        let all = |fits: &dyn Fn(u8, Byte) -> bool| {
            (0..).zip(map.bytes()).all(|(at, &byte)| byte == Byte::Undefined || fits(at, byte))
        };
        let word_of =
            |byte_value: &dyn Fn(Byte) -> u8| u32::from_le_bytes(std::array::from_fn(|at| byte_value(map.bytes()[at])));
        if let Some(word) = map.as_word() {
            return Some(Shuffle::Copy(word));
        }
        if let Some(word) = first.filter(|_| all(&|at, byte| byte == Byte::Zero || byte == byte_of(first, at))) {
            return Some(Shuffle::Mask(word, word_of(&|byte| if matches!(byte, Byte::Of(..)) { 0xff } else { 0 })));
        }
        for [high, low] in [[second, first], [first, second], [first, first]] {
            let aligned_by =
                |by: &u8| all(&|at, byte| byte == byte_of([low, high][usize::from(at + by >= 4)], (at + by) % 4));
            if let Some(by) = (1..4).find(aligned_by) {
                return Some(Shuffle::Align([high, low], 8 * u32::from(by)));
            }
        }
        let position = |byte: Byte| byte.place().map(|(word, at)| at + if Some(word) == first { 0 } else { 4 });
        // Only the signs of odd bytes can be selected.
        all(&|_, byte| !matches!(byte, Byte::SignOf(_, at) if at % 2 == 0)).then_some(())?;
        let selector = word_of(&|byte| match (byte, position(byte)) {
            (Byte::SignOf(..), Some(position)) => 8 + position / 2,
            (_, Some(position)) => position,
            (Byte::Ones, _) => 0x0d,
            _ => 0x0c,
        });
        Some(Shuffle::Permute([second, first], selector))
    }
}

fn shuffle_bytes(cx: &mut Cx, inst: Inst) -> Selected {
    let (map, shuffle) = [Signs::Follow, Signs::Stop]
        .into_iter()
        .find_map(|signs| {
            let map = cx.byte_map(cx.result(), signs)?;
            Some((map, Shuffle::of(&map).filter(|it| it.suits(cx))?))
        })
        .needs("each byte to be a constant or a byte of at most two words")?;
    // A selector may take a move of its own, and gfx9 has single instructions for a shift or a mask with an `or`.
    let is_fused_anyway = || {
        let mut inner = cx.func.used_regs(inst).filter_map(|input| cx.sole_def(input));
        cx.has(Gfx9) && inner.any(|def| matches!(cx.func.opcode(def), G_SHL | G_AND | G_OR))
    };
    let pays = map.replaced > 2 || map.replaced == 2 && !(matches!(shuffle, Shuffle::Permute(..)) && is_fused_anyway());
    let reads_constant = map.words()?.iter().flatten().any(|word| cx.trace(word.reg).constant.is_some());
    (pays && !(reads_constant && map.replaced == 2))
        .needs("the shuffle to replace more instructions than it takes")
        .map(|()| cx.shuffle(cx.result(), shuffle))
}

impl Cx<'_> {
    fn shuffle(&mut self, result: Reg, shuffle: Shuffle) {
        let arg = |cx: &mut Cx, word: Option<Word>| word.map_or(0.into(), |word| cx.word(word.reg, word.index.into()));
        let (opcode, args) = match shuffle {
            Shuffle::Copy(word) => return self.copy_part(result, word.reg, 32 * u32::from(word.index)),
            Shuffle::Mask(word, mask) => (V_AND_B32_e64, &args![i64::from(mask), arg(self, Some(word))][..]),
            Shuffle::Align([None, low], by) => (V_LSHRREV_B32_e64, &args![i64::from(by), arg(self, low)][..]),
            Shuffle::Align([high, None], by) => (V_LSHLREV_B32_e64, &args![i64::from(32 - by), arg(self, high)][..]),
            Shuffle::Align([high, low], by) => {
                (V_ALIGNBIT_B32_e64, &args![arg(self, high), arg(self, low), i64::from(by)][..])
            }
            // The mask and the shift become fields of the instructions around them, and no selector is needed.
            Shuffle::Permute([Some(high), Some(low)], LOW_HALVES)
                if self.is(low.reg, WORD) && self.can_write_high_half(high) =>
            {
                let clean = self.new_vgpr(32);
                self.zero_extend_half(clean, low.reg);
                (V_OR_B32_e64, &args![clean, self.compute(V_LSHLREV_B32_e64, &args![16, high.reg])][..])
            }
            Shuffle::Permute([high, low], selector) => {
                (V_PERM_B32_e64, &args![arg(self, high), arg(self, low), i64::from(selector)][..])
            }
        };
        self.alu(opcode, &[result], args);
    }

    /// Makes a word of the low 16 bits of two registers.
    pub(super) fn pack(&mut self, result: Reg, inputs: [Reg; 2]) {
        let halves = inputs.map(|input| self.half(input));
        if self.is(result, SCALAR) {
            return self.pack_scalars(result, halves);
        }
        if self.has(RealTrue16) && halves.iter().any(|half| self.is(half.reg, V16) && !self.func.is_undef(half.reg)) {
            let parts = halves.map(|half| self.half_in_vgpr(half));
            return self.sequence(result, &parts);
        }
        if self.can_select(V_PACK_B32_F16_e64) && inputs.iter().all(|&input| self.is_canonical_half(input)) {
            self.alu(V_PACK_B32_F16_e64, &[result], &inputs.map(Arg::from));
            return;
        }
        let own_map = self.byte_map(result, Signs::Follow).filter(|map| map.replaced > 1);
        self.pack_by(result, halves, own_map.and_then(|map| Shuffle::of(&map)).filter(|it| it.suits(self)));
    }

    /// The same for a vector register, whatever has defined that so far.
    pub(super) fn pack_halves(&mut self, result: Reg, halves: [Half; 2]) {
        self.pack_by(result, halves, None);
    }

    fn pack_by(&mut self, result: Reg, halves: [Half; 2], shuffle: Option<Shuffle>) {
        let shuffle = shuffle.or_else(|| {
            let bytes = [0, 1, 2, 3].map(|at| match halves[at / 2] {
                half if self.func.is_undef(half.reg) => Byte::Undefined,
                half if self.half_constant(half) == Some(0) => Byte::Zero,
                half => Byte::Of(half.reg, 2 * u8::from(half.is_high) + at as u8 % 2),
            });
            Shuffle::of(&ByteMap::new(&bytes))
        });
        match shuffle.expect("two halves come from at most two words") {
            Shuffle::Permute(..) if self.has(Gfx9) && !halves[1].is_high && self.is_clean_low_half(halves[0]) => {
                self.alu(V_LSHL_OR_B32_e64, &[result], &args![halves[1].reg, 16, halves[0].reg]);
            }
            shuffle if !shuffle.suits(self) => self.pack_by_masks(result, halves),
            shuffle => self.shuffle(result, shuffle),
        }
    }

    fn pack_scalars(&mut self, result: Reg, [low, high]: [Half; 2]) {
        let is_zero = |half| self.func.is_undef(half) || self.func.constant(half) == Some(0);
        let both = args![low.reg, high.reg];
        let (opcode, args) = match (low.is_high, high.is_high) {
            (false, _) if self.func.is_undef(high.reg) || high == (Half { is_high: true, ..low }) => {
                return self.copy_part(result, low.reg, 0);
            }
            (true, _) if is_zero(high.reg) => (S_LSHR_B32, args![low.reg, 16]),
            (false, _) if is_zero(high.reg) => (S_AND_B32, args![low.reg, 0xffff]),
            (_, true) if is_zero(low.reg) => (S_AND_B32, args![high.reg, 0xffff_0000]),
            (_, false) if is_zero(low.reg) => (S_LSHL_B32, args![high.reg, 16]),
            (false, false) if self.has(Gfx9) => (S_PACK_LL_B32_B16, both),
            (false, true) if self.has(Gfx9) => (S_PACK_LH_B32_B16, both),
            (true, true) if self.has(Gfx9) => (S_PACK_HH_B32_B16, both),
            (true, false) if self.has(Gfx11) => (S_PACK_HL_B32_B16, both),
            (true, false) if self.has(Gfx9) => {
                (S_PACK_LL_B32_B16, args![self.compute(S_LSHR_B32, &args![low.reg, 16]), high.reg])
            }
            _ => {
                let low = match low.is_high {
                    true => self.compute(S_LSHR_B32, &args![low.reg, 16]),
                    false if self.is_clean_low_half(low) => low.reg,
                    false => self.compute(S_AND_B32, &args![low.reg, 0xffff]),
                };
                let (opcode, operand) = if high.is_high { (S_AND_B32, 0xffff_0000) } else { (S_LSHL_B32, 16) };
                (S_OR_B32, args![low, self.compute(opcode, &args![high.reg, operand])])
            }
        };
        self.alu(opcode, &[result], &args);
    }

    /// Whether the half comes from an instruction whose sub-word form can put it at the top of a word.
    fn can_write_high_half(&self, half: Word) -> bool {
        let def = self.sole_def(half.reg).filter(|_| !self.has(Gfx9) && self.is(half.reg, V16.union(V32)));
        def.is_some_and(|def| {
            let opcode = self.func.opcode(def);
            matches!(opcode, G_ADD | G_SUB | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_FADD | G_FSUB | G_FMUL)
                || matches!(opcode, G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_FMINNUM_IEEE | G_FMAXNUM_IEEE | G_FPTRUNC)
                || opcode == G_MUL && self.is(half.reg, V16)
        })
    }

    /// The SDWA peephole of LLVM 22 would drop a plain mask after a shift by 8, and let the sign fill the whole word.
    pub(super) fn zero_extend_half(&mut self, result: Reg, half: Reg) {
        match self.traced_def(half, G_ASHR).and_then(|shift| self.func.constant(self.func.input(shift, 1))) {
            Some(8) => self.alu(V_BFE_U32_e64, &[result], &args![half, 0, 16]),
            _ => self.alu(V_AND_B32_e64, &[result], &args![0xffff, half]),
        };
    }

    /// Whether the half is the low one of a word whose high one is zero.
    fn is_clean_low_half(&mut self, half: Half) -> bool {
        !half.is_high && self.is(half.reg, S32.union(V32)) && self.known(half.reg).unsigned_width() <= 16
    }

    /// Whether a half is the result of arithmetic, which another float instruction then passes on unchanged.
    fn is_canonical_half(&self, reg: Reg) -> bool {
        let def = self.func.def(reg).filter(|_| self.is(reg, V16));
        def.is_some_and(|def| match self.func.opcode(def) {
            G_FADD | G_FSUB | G_FMUL | G_FMA | G_FMAD | G_FPTRUNC | G_FCANONICALIZE | G_SITOFP | G_UITOFP => true,
            _ => matches!(self.func.intrinsic(def), Some(RCP | RSQ | SQRT | DIV_FIXUP)),
        })
    }
}
