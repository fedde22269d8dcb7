//! What a mnemonic says: the formula, and the types of its operands.

use std::cmp::Ordering::{Greater, Less};

use gmir::{FloatFormat, IntPredicate};

use super::float::{FloatFormula as F, Function as Fun};
use super::integer::{IntegerFormula as I, Order};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Unsigned,
    Signed,
    Float(FloatFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const WORD: Type = Type::unsigned(32);
    pub const SINGLE: Type = Type::float(FloatFormat::Single);

    pub const fn unsigned(bits: u32) -> Type {
        Type { kind: Kind::Unsigned, bits }
    }

    const fn float(format: FloatFormat) -> Type {
        Type { kind: Kind::Float(format), bits: format.bits() }
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<FloatFormat> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    fn parse(token: &str) -> Option<Type> {
        let (letters, digits) = token.split_at(token.find(|c: char| c.is_ascii_digit())?);
        let bits = digits.parse().ok()?;
        Some(match letters {
            "B" | "U" | "IU" => Type::unsigned(bits),
            "I" => Type { kind: Kind::Signed, bits },
            "F" => Type::float(FloatFormat::of_width(bits)?),
            "BF" if bits == 16 => Type::float(FloatFormat::BFloat),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Formula {
    Integer(I),
    Float(F),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    None,
    /// The formula applies to each half by itself.
    Packed,
    /// The first two sources are words of elements.
    Dot,
    /// Each source is a float or either half of a word, as its modifiers say.
    Mixed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Mnemonic {
    pub formula: Formula,
    pub result: Type,
    /// The last type in the name: that of the sources, or of their elements.
    pub source: Type,
    pub arity: u8,
    pub packing: Packing,
    /// The name ends in `REV`: the first two sources are exchanged.
    pub reversed: bool,
}

impl Mnemonic {
    /// Reads a name without its unit and encoding, such as `MUL_HI_U32_U24`.
    pub fn parse(name: &str) -> Option<Mnemonic> {
        let (packed, name) = name.strip_prefix("PK_").map_or((false, name), |rest| (true, rest));
        if let Some(byte) = name.strip_prefix("CVT_F32_UBYTE") {
            let formula = Formula::Float(F::FromByte(byte.parse().ok()?));
            let (result, source) = (Type::SINGLE, Type::WORD);
            return Some(Mnemonic { formula, result, source, arity: 1, packing: Packing::None, reversed: false });
        }
        let (stem, last) = name.rsplit_once('_')?;
        let source = Type::parse(last)?;
        let result = stem.rsplit_once('_').and_then(|(stem, token)| Some((stem, Type::parse(token)?)));
        let (stem, result) = result.unwrap_or((stem, source));
        let (stem, reversed) = match stem {
            "SUBREV_CO" | "SUBREV_NC" => ("SUB", true),
            "BREV" | "BFREV" => (stem, false),
            _ => stem.strip_suffix("REV").map_or((stem, false), |stem| (stem, true)),
        };
        let (formula, arity) = match result.format().or(source.format()) {
            Some(_) => float_formula(stem, result, source).map(|(formula, arity)| (Formula::Float(formula), arity)),
            None => None,
        }
        .or_else(|| integer_formula(stem, source, packed).map(|(formula, arity)| (Formula::Integer(formula), arity)))?;
        let packing = match stem {
            _ if stem.contains("_MIX") => Packing::Mixed,
            _ if stem.starts_with("DOT") => Packing::Dot,
            _ if packed && stem != "MOV" => Packing::Packed,
            _ => Packing::None,
        };
        Some(Mnemonic { formula, result, source, arity, packing, reversed })
    }

    /// The type in which source `index` is read.
    pub fn source_type(&self, index: usize) -> Type {
        use Formula::{Float, Integer};
        match (self.formula, index) {
            (Float(F::MixedMulAdd { .. }), _) => Type::SINGLE,
            (Integer(I::Dot { .. }) | Float(F::Dot), 0 | 1) => Type::WORD,
            (Integer(I::Dot { .. } | I::MulAdd) | Float(F::Dot), 2) => self.result,
            (Integer(I::SumOfDifferences { .. } | I::Average | I::ShiftAndPack), _) => Type::WORD,
            (Integer(I::QuadSumOfDifferences { .. }), _) => Type::unsigned([64, 32, 4 * self.result.bits][index]),
            (Integer(I::Pack(..) | I::SaturateHalves), _) => Type::WORD,
            (Float(F::Ldexp), 1) => Type { kind: Kind::Signed, bits: self.source.bits.min(32) },
            (Float(F::Class), 1) => Type::unsigned(16),
            (Float(F::TrigPreop | F::InsertByte), 1..) => Type::WORD,
            (Integer(I::PackedBitField), 1) => Type::WORD,
            _ => self.source,
        }
    }
}

fn integer_formula(stem: &str, source: Type, packed: bool) -> Option<(I, u8)> {
    if let Some(relation) = stem.strip_prefix("CMP_") {
        let predicates = match relation {
            "EQ" => [IntPredicate::Eq; 2],
            "NE" | "LG" => [IntPredicate::Ne; 2],
            "LT" => [IntPredicate::Ult, IntPredicate::Slt],
            "LE" => [IntPredicate::Ule, IntPredicate::Sle],
            "GT" => [IntPredicate::Ugt, IntPredicate::Sgt],
            "GE" => [IntPredicate::Uge, IntPredicate::Sge],
            _ => return None,
        };
        return Some((I::Compare(predicates[usize::from(source.is_signed())]), 2));
    }
    let sad = |shift, masked| (I::SumOfDifferences { shift, masked }, 3);
    Some(match stem {
        "MOV" if packed => (I::PackWords, 2),
        "MOV" | "MOVK" | "SEXT" | "CVT" | "ACCVGPR_WRITE" | "ACCVGPR_READ" | "ACCVGPR_MOV" => (I::Move, 1),
        "CNDMASK" => (I::Select { if_set: 1 }, 2),
        "CSELECT" => (I::Select { if_set: 0 }, 2),

        "NOT" => (I::Not, 1),
        "AND" => (I::And, 2),
        "OR" => (I::Or, 2),
        "XOR" => (I::Xor, 2),
        // Truth tables over the columns 0xf0, 0xcc and 0xaa.
        "NAND" => (I::Table(0x3f), 2),
        "NOR" => (I::Table(0x03), 2),
        "XNOR" => (I::Table(0xc3), 2),
        "ANDN2" | "AND_NOT1" => (I::Table(0x30), 2),
        "ORN2" | "OR_NOT1" => (I::Table(0xf3), 2),
        "BFI" => (I::Table(0xca), 3),
        "AND_OR" => (I::Table(0xea), 3),
        "OR3" => (I::Table(0xfe), 3),
        "XOR3" => (I::Table(0x96), 3),
        "BITOP3" => (I::Bitop3(0), 3),

        "ADD" | "ADD_CO" | "ADD_NC" | "ADDC" => (I::Add, 2),
        "SUB" | "SUB_CO" | "SUB_NC" | "SUBB" => (I::Sub, 2),
        "ADD3" => (I::Add3, 3),
        "XAD" => (I::XorAdd, 3),
        "ABS" => (I::Abs, 1),
        "ABSDIFF" => (I::AbsDifference, 2),
        "MUL" | "MUL_LO" => (I::Mul, 2),
        "MUL_HI" => (I::MulHigh, 2),
        "MAD" => (I::MulAdd, 3),
        "MIN" => (I::Extreme(Less), 2),
        "MAX" => (I::Extreme(Greater), 2),

        "LSHL" => (I::ShiftLeft, 2),
        "LSHR" | "ASHR" => (I::ShiftRight, 2),
        "LSHL_ADD" => (I::ShiftAdd, 3),
        "LSHL1_ADD" | "LSHL2_ADD" | "LSHL3_ADD" | "LSHL4_ADD" => (I::ScaleAdd(stem.as_bytes()[4] - b'0'), 2),
        "ADD_LSHL" => (I::AddShift, 3),
        "LSHL_OR" => (I::ShiftOr, 3),
        "ALIGNBIT" => (I::Align { unit: 0 }, 3),
        "ALIGNBYTE" => (I::Align { unit: 3 }, 3),
        "BFE" => (I::BitField, 3),
        "BFM" => (I::BitMask, 2),
        "PERM" => (I::Permute, 3),
        "BREV" | "BFREV" => (I::Reverse, 1),
        "BITREPLICATE" => (I::Replicate, 1),
        "BITSET0" | "BITSET1" => (I::SetBit(stem == "BITSET1"), 2),
        "BITCMP0" | "BITCMP1" => (I::TestBit(stem == "BITCMP1"), 2),
        "WQM" => (I::WholeQuads, 1),
        "QUADMASK" => (I::QuadMask, 1),

        "BCNT" => (I::CountAndAdd, 2),
        "BCNT0" | "BCNT1" => (I::Count(stem == "BCNT1"), 1),
        "FFBL" | "FF1" | "FF0" => (I::FirstFromBottom(stem != "FF0"), 1),
        "FFBH" | "FLBIT" => (I::FirstFromTop, 1),
        "MBCNT_LO" => (I::CountLanesBelow { first_lane: 0 }, 2),
        "MBCNT_HI" => (I::CountLanesBelow { first_lane: 32 }, 2),

        "PACK_LL" | "PACK_LH" | "PACK_HL" | "PACK_HH" => (I::Pack(&stem[5..6] == "H", &stem[6..] == "H"), 2),
        "CVT_PK" => (I::SaturateAndPack, 2),
        "SAT_PK" => (I::SaturateHalves, 1),
        "PRNG" => (I::NextRandom, 1),
        "ASHR_PK" => (I::ShiftAndPack, 3),
        "LERP" => (I::Average, 3),
        "SAD" => sad(0, false),
        "SAD_HI" => sad(16, false),
        "MSAD" => sad(0, true),
        "QSAD_PK" | "MQSAD_PK" | "MQSAD" => (I::QuadSumOfDifferences { masked: stem != "QSAD_PK" }, 3),
        "DOT2" | "DOT4" | "DOT8" | "DOT2C" | "DOT4C" | "DOT8C" => (I::Dot { signed: [source.is_signed(); 2] }, 3),
        _ => (I::OfThree(order(stem)?), 3),
    })
}

fn order(stem: &str) -> Option<Order> {
    Some(match stem {
        "MIN3" => Order::Chain(Less, Less),
        "MAX3" => Order::Chain(Greater, Greater),
        "MINMAX" => Order::Chain(Less, Greater),
        "MAXMIN" => Order::Chain(Greater, Less),
        "MED3" => Order::Median,
        _ => return None,
    })
}

fn float_formula(stem: &str, result: Type, source: Type) -> Option<(F, u8)> {
    if let Some(relation) = stem.strip_prefix("CMP_") {
        // The position has a bit for each outcome on which the relation holds: less, equal, greater, unordered.
        const RELATIONS: [&str; 16] =
            ["F", "LT", "EQ", "LE", "GT", "LG", "GE", "O", "U", "NGE", "NLG", "NGT", "NLE", "NEQ", "NLT", "TRU"];
        return Some(match relation {
            "CLASS" => (F::Class, 2),
            _ => (F::Compare(RELATIONS.iter().position(|&known| known == relation)? as u8), 2),
        });
    }
    let function = |function| (F::Function(function), 1);
    Some(match stem {
        "ADD" => (F::Add, 2),
        "SUB" => (F::Sub, 2),
        "MUL" => (F::Mul, 2),
        "MUL_LEGACY" | "MUL_DX9_ZERO" => (F::LegacyMul, 2),
        "FMA" | "FMAC" | "FMAAK" | "FMAMK" => (F::Fma, 3),
        "FMA_LEGACY" | "FMAC_LEGACY" | "FMA_DX9_ZERO" | "FMAC_DX9_ZERO" => (F::LegacyFma, 3),
        "MAD" | "MAC" | "MADAK" | "MADMK" => (F::Mad { legacy: false }, 3),
        "MAD_LEGACY" | "MAC_LEGACY" => (F::Mad { legacy: true }, 3),
        "FMA_MIX" | "FMA_MIXLO" | "FMA_MIXHI" => (F::MixedMulAdd { fused: true }, 3),
        "MAD_MIX" | "MAD_MIXLO" | "MAD_MIXHI" => (F::MixedMulAdd { fused: false }, 3),
        "DOT2" | "DOT2C" | "DOT2ACC" => (F::Dot, 3),
        "MIN" => (F::Extreme(Less), 2),
        "MAX" => (F::Extreme(Greater), 2),
        "MIN_LEGACY" => (F::LegacyExtreme(Less), 2),
        "MAX_LEGACY" => (F::LegacyExtreme(Greater), 2),
        "MINIMUM3" => (F::StrictOfThree(Less), 3),
        "MAXIMUM3" => (F::StrictOfThree(Greater), 3),

        "FLOOR" => function(Fun::Floor),
        "CEIL" => function(Fun::Ceil),
        "TRUNC" => function(Fun::Trunc),
        "RNDNE" => function(Fun::RoundEven),
        "RCP" | "RCP_IFLAG" => function(Fun::Reciprocal),
        "RSQ" => function(Fun::ReciprocalRoot),
        "SQRT" => function(Fun::Root),
        "EXP" => function(Fun::Exp2),
        "LOG" => function(Fun::Log2),
        "SIN" => function(Fun::Sin),
        "COS" => function(Fun::Cos),
        "FRACT" => (F::Fract, 1),
        "LDEXP" => (F::Ldexp, 2),
        "FREXP_MANT" => (F::Mantissa, 1),
        "FREXP_EXP" => (F::Exponent, 1),
        "DIV_SCALE" => (F::DivScale, 3),
        "DIV_FMAS" => (F::DivFmas, 3),
        "DIV_FIXUP" => (F::DivFixup, 3),
        "TRIG_PREOP" => (F::TrigPreop, 2),
        "CUBEID" => (F::Cube(0), 3),
        "CUBESC" => (F::Cube(1), 3),
        "CUBETC" => (F::Cube(2), 3),
        "CUBEMA" => (F::Cube(3), 3),

        "CVT" | "CVT_HI" => (F::Convert, 1),
        "CVT_FLR" | "CVT_FLOOR" => (F::FloorToInteger { add_half: false }, 1),
        "CVT_RPI" | "CVT_NEAREST" => (F::FloorToInteger { add_half: true }, 1),
        "CVT_OFF" => (F::Sixteenths, 1),
        "CVT_PK" if result == Type::unsigned(8) => (F::InsertByte, 3),
        "CVT_PK" if source == Type::SINGLE => (F::ConvertPair { toward_zero: false }, 2),
        "CVT_PKRTZ" | "CVT_PK_RTZ" => (F::ConvertPair { toward_zero: true }, 2),
        "CVT_PKNORM" | "CVT_PK_NORM" => (F::NormalizePair, 2),
        "PACK" => (F::Pack, 2),
        _ => (F::OfThree(order(stem)?), 3),
    })
}
