//! The legalizer. What it leaves works on words, pointers and booleans.

mod divide;

use std::convert::Infallible;

use gmir::builder::Parts;
use gmir::pass::RuleInfo;
use gmir::{Function, Inst, InstFlags, MemOperand, Operand, Pass, PassContext, Result, Ty};
use gmir_legalizer::lower::memory::{self, Accesses};
use gmir_legalizer::lower::{artifact, convert, divide as division, float, integer, multiply, shift, vector};
use gmir_legalizer::rule::Action::*;
use gmir_legalizer::rule::When::*;
use gmir_legalizer::rule::{Chapter, CustomLowering, custom, otherwise, rule};
use gmir_legalizer::{Engine, Machine, Outcome, Table, WORD, value};

use crate::Gpu;
use crate::isa::op::*;
use crate::isa::{reg, space};

type Rule = gmir_legalizer::rule::Rule<Gpu>;

const S1: Ty = Ty::S1;
const S32: Ty = Ty::S32;

const OF_WORDS: Rule = rule(&[Is(0, &[S32])], Legal);
const WORD_FROM_WORD: Rule = rule(&[Pair(&[(S32, S32)])], Legal);
const SCALARIZE: Rule = rule(&[Vector(0)], FewerElements(1));
const BOOLEAN: Rule = rule(&[Is(0, &[S1])], Lower(&integer::BOOLEAN));
const WHOLE_WORDS: Rule = rule(&[Ragged(0, WORD)], Widen(0, WORD));
const WORD_BY_WORD: Rule = otherwise(Narrow(0, WORD));
const RAISE_SECOND: Rule = rule(&[Below(1, WORD)], Widen(1, WORD));
const LOWER_SECOND: Rule = rule(&[Above(1, WORD)], Narrow(1, WORD));
const WIDE_FLAG: Rule = rule(&[Above(1, 1)], Narrow(1, 1));
const WIDE_ANSWER: Rule = rule(&[Above(0, 1)], Narrow(0, 1));
const ONLY_SINGLES: Rule = otherwise(Refuse("R600 has only floats of 32 bits"));

const VALUES: Chapter<Gpu> = Chapter {
    opcodes: &[
        (
            &[COPY],
            &[
                rule(
                    &[Test("a physical register and a type other than a word", crosses_channels)],
                    Custom(&COPY_CHANNELS),
                ),
                otherwise(Lower(&artifact::COPY)),
            ],
        ),
        (&[G_CONSTANT, G_IMPLICIT_DEF], &[rule(&[Held(0)], Legal), otherwise(Lower(&artifact::CONSTANT))]),
        (&[G_FCONSTANT], &[OF_WORDS, ONLY_SINGLES]),
        (&[G_ASSERT_ZEXT, G_ASSERT_SEXT, G_ASSERT_ALIGN], &[OF_WORDS, otherwise(Lower(&artifact::FORWARD))]),
        (&[G_FREEZE], &[rule(&[Held(0)], Legal), SCALARIZE, WHOLE_WORDS, WORD_BY_WORD]),
        (
            &[G_SELECT],
            &[SCALARIZE, WIDE_FLAG, BOOLEAN, rule(&[Held(0), Is(1, &[S1])], Legal), WHOLE_WORDS, WORD_BY_WORD],
        ),
        (&[G_TRUNC], &[SCALARIZE, otherwise(Lower(&artifact::TRUNC))]),
        (&[G_ZEXT, G_SEXT, G_ANYEXT], &[SCALARIZE, otherwise(Lower(&artifact::EXTEND))]),
        (&[G_INTTOPTR, G_PTRTOINT], &[SCALARIZE, otherwise(Lower(&artifact::POINTER_CAST))]),
        (&[G_BITCAST], &[otherwise(Lower(&artifact::BITCAST))]),
        (&[G_UNMERGE_VALUES], &[otherwise(Lower(&artifact::UNMERGE))]),
        (&[G_MERGE_VALUES, G_BUILD_VECTOR, G_CONCAT_VECTORS], &[otherwise(Lower(&artifact::MERGE))]),
        (&[G_EXTRACT], &[otherwise(Lower(&artifact::EXTRACT))]),
        (&[G_INSERT], &[otherwise(Lower(&artifact::INSERT))]),
        (
            &[G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT],
            &[rule(&[LastIsConstant], Lower(&vector::CONSTANT_INDEX)), otherwise(Lower(&vector::INDEX_BY_SELECTS))],
        ),
        (&[G_SHUFFLE_VECTOR], &[otherwise(Lower(&vector::SHUFFLE))]),
        (&[G_INTRINSIC], &[otherwise(Legal)]),
        (&[G_BR, G_BRCOND, G_PHI], &[otherwise(Refuse("only straight-line code is supported for R600"))]),
    ],
    ..Chapter::EMPTY
};

const INTEGERS: Chapter<Gpu> = Chapter {
    opcodes: &[
        (&[G_ADD, G_SUB, G_MUL], &[OF_WORDS, SCALARIZE, BOOLEAN, WHOLE_WORDS, WORD_BY_WORD]),
        (&[G_AND, G_OR, G_XOR], &[rule(&[Is(0, &[S32, S1])], Legal), SCALARIZE, WHOLE_WORDS, WORD_BY_WORD]),
        (&[G_SHL, G_LSHR, G_ASHR], &[WORD_FROM_WORD, SCALARIZE, RAISE_SECOND, LOWER_SECOND, WHOLE_WORDS, WORD_BY_WORD]),
        (&[G_UMULH, G_SMULH], &[OF_WORDS, SCALARIZE, otherwise(Lower(&multiply::HIGH))]),
        (&[G_UMULO, G_SMULO], &[SCALARIZE, WIDE_FLAG, otherwise(Lower(&multiply::OVERFLOW))]),
        (
            &[G_UDIV, G_UREM, G_UDIVREM],
            &[
                rule(&[Is(0, &[S32])], Custom(&divide::WORDS)),
                SCALARIZE,
                WHOLE_WORDS,
                otherwise(Refuse("a division of more than 32 bits needs a loop")),
            ],
        ),
        (&[G_SDIV, G_SREM, G_SDIVREM], &[SCALARIZE, WHOLE_WORDS, otherwise(Lower(&division::SIGNED))]),
        (&[G_UADDO, G_USUBO, G_UADDE, G_USUBE], &[SCALARIZE, WIDE_FLAG, otherwise(Lower(&integer::CARRY))]),
        (&[G_SADDO, G_SSUBO, G_SADDE, G_SSUBE], &[SCALARIZE, WIDE_FLAG, otherwise(Lower(&integer::OVERFLOW))]),
        (&[G_UADDSAT, G_USUBSAT, G_SADDSAT, G_SSUBSAT], &[SCALARIZE, otherwise(Lower(&integer::SATURATE))]),
        (
            &[G_SMIN, G_SMAX, G_UMIN, G_UMAX],
            &[OF_WORDS, SCALARIZE, BOOLEAN, WHOLE_WORDS, otherwise(Lower(&integer::MIN_MAX))],
        ),
        (&[G_ABS], &[OF_WORDS, SCALARIZE, WHOLE_WORDS, otherwise(Lower(&integer::ABS))]),
        (&[G_ABDS, G_ABDU], &[otherwise(Lower(&integer::DISTANCE))]),
        (&[G_SCMP, G_UCMP], &[SCALARIZE, otherwise(Lower(&integer::THREE_WAY))]),
        (
            &[G_ICMP],
            &[
                rule(&[Pair(&[(S1, S32)])], Legal),
                SCALARIZE,
                WIDE_ANSWER,
                rule(&[Pointer(1)], Legal),
                rule(&[Is(1, &[S1])], Lower(&integer::BOOLEAN)),
                rule(&[Ragged(1, WORD)], Widen(1, WORD)),
                otherwise(Narrow(1, WORD)),
            ],
        ),
        (
            &[G_FSHR],
            &[
                rule(&[Pair(&[(S32, S32)])], Legal),
                rule(&[Is(0, &[S32])], Lower(&shift::FUNNEL_RIGHT)),
                SCALARIZE,
                otherwise(Lower(&shift::FUNNEL)),
            ],
        ),
        (
            &[G_FSHL, G_ROTL, G_ROTR],
            &[rule(&[Is(0, &[S32])], Lower(&shift::FUNNEL_RIGHT)), SCALARIZE, otherwise(Lower(&shift::FUNNEL))],
        ),
        (
            &[G_UBFX, G_SBFX],
            &[WORD_FROM_WORD, SCALARIZE, RAISE_SECOND, LOWER_SECOND, WHOLE_WORDS, otherwise(Lower(&shift::BITFIELD))],
        ),
        (&[G_SEXT_INREG, G_BSWAP], &[OF_WORDS, SCALARIZE, WHOLE_WORDS, WORD_BY_WORD]),
        (
            &[G_CTPOP, G_CTLZ, G_CTTZ, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF],
            &[
                WORD_FROM_WORD,
                SCALARIZE,
                rule(&[Below(0, WORD)], Widen(0, WORD)),
                rule(&[Above(0, WORD)], Narrow(0, WORD)),
                rule(&[Ragged(1, WORD)], Widen(1, WORD)),
                otherwise(Narrow(1, WORD)),
            ],
        ),
    ],
    ..Chapter::EMPTY
};

const FLOATS: Chapter<Gpu> = Chapter {
    opcodes: &[
        (
            &[G_FADD, G_FSUB, G_FMUL, G_FMA, G_FMAD, G_FNEG, G_FABS, G_FMINNUM, G_FMAXNUM, G_FCANONICALIZE],
            &[OF_WORDS, SCALARIZE, ONLY_SINGLES],
        ),
        (&[G_FFLOOR, G_FCEIL, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN], &[OF_WORDS, SCALARIZE, ONLY_SINGLES]),
        (&[G_FRINT, G_FNEARBYINT], &[otherwise(Lower(&float::ROUND_TO_EVEN))]),
        (&[G_INTRINSIC_ROUND], &[SCALARIZE, otherwise(Lower(&float::ROUND_AWAY))]),
        (&[G_FCOPYSIGN], &[SCALARIZE, otherwise(Lower(&float::COPY_SIGN))]),
        (
            &[G_FDIV],
            &[
                rule(&[Is(0, &[S32]), Flag(InstFlags::AFN)], Custom(&divide::ROUGHLY)),
                rule(&[Is(0, &[S32])], Custom(&divide::EXACTLY)),
                SCALARIZE,
                ONLY_SINGLES,
            ],
        ),
        (
            &[G_FSQRT],
            &[
                rule(&[Is(0, &[S32]), Flag(InstFlags::AFN)], Custom(&divide::ROOT)),
                SCALARIZE,
                otherwise(Refuse("R600 has only the approximate square root of 32 bits, which needs the flag afn")),
            ],
        ),
        (
            &[G_FCMP],
            &[
                SCALARIZE,
                WIDE_ANSWER,
                rule(
                    &[Test("a predicate that is always true or always false", has_constant_answer)],
                    Lower(&float::CONSTANT_COMPARE),
                ),
                rule(&[Is(1, &[S32])], Legal),
                ONLY_SINGLES,
            ],
        ),
        (
            &[G_SITOFP, G_UITOFP],
            &[
                WORD_FROM_WORD,
                SCALARIZE,
                rule(&[Pair(&[(S32, S1)])], Lower(&convert::FROM_BOOLEAN)),
                rule(&[Is(0, &[S32]), Below(1, WORD)], Widen(1, WORD)),
                otherwise(Refuse("R600 converts only between words and floats of 32 bits")),
            ],
        ),
        (
            &[G_FPTOSI, G_FPTOUI],
            &[
                WORD_FROM_WORD,
                SCALARIZE,
                rule(&[Below(0, WORD)], Widen(0, WORD)),
                otherwise(Refuse("R600 converts only between words and floats of 32 bits")),
            ],
        ),
    ],
    ..Chapter::EMPTY
};

const MEMORY: Chapter<Gpu> = Chapter {
    opcodes: &[
        (&[G_PTR_ADD], &[SCALARIZE, RAISE_SECOND, LOWER_SECOND, otherwise(Legal)]),
        (
            &[G_LOAD, G_ZEXTLOAD, G_SEXTLOAD],
            &[
                rule(
                    &[
                        Space(1, &[space::GLOBAL, space::PARAMETERS]),
                        Test("a size and an alignment that one instruction takes", is_one_access),
                    ],
                    Legal,
                ),
                rule(&[Space(1, &[space::GLOBAL, space::PARAMETERS])], Custom(&LOAD_IN_PIECES)),
                otherwise(Refuse("only global memory and the kernel's parameters can be read on R600")),
            ],
        ),
        (
            &[G_STORE],
            &[
                rule(
                    &[
                        Space(1, &[space::GLOBAL]),
                        Test("a size and an alignment that one instruction takes", is_one_access),
                    ],
                    Legal,
                ),
                rule(&[Space(1, &[space::GLOBAL])], Custom(&STORE_IN_PIECES)),
                otherwise(Refuse("only global memory can be written on R600")),
            ],
        ),
    ],
    ..Chapter::EMPTY
};

static TABLE: Table<Gpu> = Table::new(&[VALUES, INTEGERS, FLOATS, MEMORY]);

impl Machine for Gpu {
    /// The same is legal on both GPUs.
    type Feature = Infallible;

    fn table() -> &'static Table<Gpu> {
        &TABLE
    }

    fn has(&self, feature: Infallible) -> bool {
        match feature {}
    }

    fn holds(ty: Ty) -> bool {
        ty == S32 || ty == S1 || ty.is_pointer()
    }
}

impl Accesses for Gpu {
    const SIZES: &[u32] = &[4, 2, 1];

    fn can_access(&self, memory: &MemOperand, bytes: u32) -> bool {
        memory.align().bytes() >= bytes.into()
    }
}

fn is_one_access(gpu: &Gpu, func: &Function, inst: Inst) -> bool {
    let (ty, Some(memory)) = (func.type_at_index(inst, 0), func.memory(inst)) else { return false };
    let is_whole = memory.ty.bits() == WORD && !ty.is_vector() && ty.bits() == WORD;
    (is_whole || ty == S32 && matches!(memory.ty.bits(), 8 | 16)) && gpu.can_access(memory, memory.ty.bytes())
}

const LOAD_IN_PIECES: CustomLowering<Gpu> =
    custom("load-in-words", "loads aligned words, halves and bytes", memory::load);

const STORE_IN_PIECES: CustomLowering<Gpu> =
    custom("store-in-words", "stores aligned words, halves and bytes", memory::store);

fn has_constant_answer(_: &Gpu, func: &Function, compare: Inst) -> bool {
    use gmir::FloatPredicate::{False, True};
    matches!(func.inputs(compare)[0], Operand::FloatPredicate(False | True))
}

/// Whether a copy to or from a physical register is of anything but one word.
fn crosses_channels(_: &Gpu, func: &Function, copy: Inst) -> bool {
    match *func.operands(copy) {
        [Operand::Phys(..), Operand::Reg(other, _), ..] | [Operand::Reg(other, _), Operand::Phys(..), ..] => {
            let ty = func.ty(other);
            !ty.is_none() && ty != S32 && !ty.is_pointer()
        }
        _ => false,
    }
}

const COPY_CHANNELS: CustomLowering<Gpu> = custom("copy-channels", "copies each channel as a word", |cx, _| {
    if let Some(register) = cx.input(0).phys() {
        let (ty, words): (Ty, Parts) = (cx.result_ty(), reg::channels(register).map(|at| cx.copy(S32, at)).collect());
        return value(cx.join(ty, &words));
    }
    let ([source], register) = (cx.args(), cx.func.results(cx.subject)[0].phys());
    for (channel, word) in register.into_iter().flat_map(reg::channels).zip(cx.words(source, G_ANYEXT)) {
        cx.copy_to_phys(channel, word);
    }
    Ok(Outcome::Gone)
});

/// The pass `legalizer`.
#[derive(Default)]
pub struct Legalizer(Engine);

impl Pass<Gpu> for Legalizer {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Gpu>) -> Result<()> {
        self.0.run(func, context)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        TABLE.rules()
    }
}
