//! The table of RegBankLegalize. Of the rows for an opcode, the first that fits applies.

use gmir::Opcode;
use gmir_amdgpu::intrinsic::*;
// These are also the names of machine opcodes.
use gmir_amdgpu::intrinsic::{
    DS_APPEND, DS_CONSUME, DS_GWS_BARRIER, DS_GWS_INIT, DS_GWS_SEMA_BR, DS_GWS_SEMA_P, DS_GWS_SEMA_RELEASE_ALL,
    DS_GWS_SEMA_V, EXP_ROW, LDS_DIRECT_LOAD, LDS_PARAM_LOAD, S_BUFFER_PREFETCH_DATA, S_GET_WAVEID_IN_WORKGROUP,
    S_MEMREALTIME, S_MEMTIME, S_PREFETCH_DATA, S_SENDMSG, S_SENDMSGHALT, S_SLEEP_VAR, S_TTRACEDATA,
};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Subtarget};

use super::Condition::*;
use super::{bit_field, integer, memory};
use crate::legalize::Form::{Either, Moves, Scalar};
use crate::legalize::{Form, Rule, Table, Types, VECTOR, banks, lower};

const BOOLEAN: Types = Types::BOOLEAN;
const HALF: Types = Types::HALF;
const WORD: Types = Types::WORD;
const PAIR: Types = Types::PAIR;
const WIDE: Types = Types::WIDE;
const UP_TO_WORD: Types = HALF.or(WORD).or(Types::PACKED);
const UP_TO_PAIR: Types = UP_TO_WORD.or(PAIR);

const fn row(name: &'static str, form: Form, opcodes: &'static [Opcode]) -> Rule<Subtarget> {
    Rule::new(name, form, opcodes)
}

const fn call(name: &'static str, form: Form, intrinsics: &'static [gmir::Intrinsic]) -> Rule<Subtarget> {
    Rule::new(name, form, &[]).intrinsics(intrinsics)
}

const fn field(name: &'static str, form: Form) -> Rule<Subtarget> {
    Rule::new(name, form, &[G_UBFX, G_SBFX]).intrinsics(&[UBFE, SBFE]).from(WORD)
}

const LOGIC: &[Opcode] = &[G_AND, G_OR, G_XOR];
const SHIFTS: &[Opcode] = &[G_SHL, G_LSHR, G_ASHR];
const ARITHMETIC: &[Opcode] = &[G_ADD, G_SUB, G_MUL, G_SMIN, G_SMAX, G_UMIN, G_UMAX];
const EXTENSIONS: &[Opcode] = &[G_ANYEXT, G_ZEXT, G_SEXT];
const BIT_SEARCHES: &[Opcode] = &[G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF, G_AMDGPU_FFBH_U32, G_AMDGPU_FFBL_B32];
const MULTIPLY_ADDS: &[Opcode] = &[G_AMDGPU_MAD_U64_U32, G_AMDGPU_MAD_I64_I32];
const ELEMENTS: &[Opcode] = &[G_EXTRACT_VECTOR_ELT, G_INSERT_VECTOR_ELT];
const LOADS: &[Opcode] = &[G_LOAD, G_ZEXTLOAD, G_SEXTLOAD];
const SCALAR_BUFFER_LOADS: &[Opcode] =
    &[G_AMDGPU_S_BUFFER_LOAD, G_AMDGPU_S_BUFFER_LOAD_UBYTE, G_AMDGPU_S_BUFFER_LOAD_USHORT];
#[rustfmt::skip]
const IMAGES: &[Opcode] = &[
    G_AMDGPU_INTRIN_IMAGE_LOAD, G_AMDGPU_INTRIN_IMAGE_LOAD_D16, G_AMDGPU_INTRIN_IMAGE_LOAD_NORET,
    G_AMDGPU_INTRIN_IMAGE_STORE, G_AMDGPU_INTRIN_IMAGE_STORE_D16, G_AMDGPU_BVH_INTERSECT_RAY,
    G_AMDGPU_BVH_DUAL_INTERSECT_RAY, G_AMDGPU_BVH8_INTERSECT_RAY,
];

#[rustfmt::skip]
pub(super) static TABLE: Table<Subtarget> = Table::new(&[
    // Copies.
    row("plain-copy", Moves, &[COPY]).when(IsPlainCopy).lower(lower::forward),
    row("copy-to-scalar-register", banks(".=s"), &[COPY]).when(HasFixedScalarResult),
    row("copy-to-mask-register", banks(".=v"), &[COPY]).when(HasFixedMaskResult),
    row("copy-to-vector-register", banks(".=."), &[COPY]).when(HasFixedResult),
    row("uniform-copy", banks("s=s"), &[COPY]),
    row("divergent-copy", banks("v=."), &[COPY]),

    // Values.
    row("boolean-constant", Scalar, &[G_CONSTANT, G_IMPLICIT_DEF]).of(BOOLEAN).lower(lower::scalar_boolean_constant),
    row("value", Moves, &[G_CONSTANT, G_FCONSTANT, G_IMPLICIT_DEF, G_FRAME_INDEX, G_GLOBAL_VALUE, G_BLOCK_ADDR]),
    row("phi", Moves, &[G_PHI]),
    row("unmerge-scalar-halves", Scalar, &[G_UNMERGE_VALUES]).of(HALF).from(WORD.or(Types::PACKED).or(PAIR).or(WIDE))
        .lower(lower::unmerge_by_shifts),
    row("unmerge", Moves, &[G_UNMERGE_VALUES]).lower(lower::unmerge),
    row("same-bits", Moves, &[
        G_BITCAST, G_INTTOPTR, G_PTRTOINT, G_FREEZE, G_CONSTANT_FOLD_BARRIER, G_ASSERT_ZEXT, G_ASSERT_SEXT,
        G_ASSERT_ALIGN, G_MERGE_VALUES, G_BUILD_VECTOR, G_BUILD_VECTOR_TRUNC, G_CONCAT_VECTORS, G_EXTRACT, G_INSERT,
    ]),

    // Changes of width.
    row("word-as-boolean", Moves, &[G_TRUNC]).of(BOOLEAN).from(WORD).when(IsZeroOrOne).lower(lower::word_as_boolean),
    row("low-bit", Either, &[G_TRUNC]).of(BOOLEAN).lower(lower::low_bit),
    row("truncate", Moves, &[G_TRUNC]).lower(lower::truncate),
    row("extend-boolean", Either, EXTENSIONS).of(HALF.or(WORD).or(PAIR)).from(BOOLEAN).lower(lower::extend_boolean),
    row("extend-to-pair", Either, EXTENSIONS).of(PAIR).lower(lower::split_extension),
    row("extend", Either, EXTENSIONS).of(HALF.or(WORD)),
    row("sign-extend-word", Either, &[G_SEXT_INREG]).of(WORD),
    row("sign-extend-scalar-pair", Scalar, &[G_SEXT_INREG]).of(PAIR).when(IsWithinLowWord),
    row("sign-extend-pair", Either, &[G_SEXT_INREG]).of(PAIR).lower(lower::split_sext_inreg),

    // Logic, compares and selects.
    row("logic", Either, LOGIC).of(BOOLEAN.or(UP_TO_WORD)),
    row("scalar-logic-pair", Scalar, LOGIC).of(PAIR),
    row("logic-by-words", Either, LOGIC).of(PAIR.or(WIDE)).lower(lower::split_logic),
    row("compare-words", Either, &[G_ICMP]).from(WORD),
    row("scalar-equality-pair", Scalar, &[G_ICMP]).from(PAIR).when(IsEquality),
    row("scalar-compare-halves", Scalar, &[G_ICMP]).of(BOOLEAN.or(UP_TO_WORD)).from(HALF)
        .lower(lower::widen_to_word),
    row("scalar-float-compare", Scalar, &[G_FCMP]).of(BOOLEAN).from(HALF.or(WORD)).when(HasScalarFloat),
    row("vector-compare", VECTOR, &[G_ICMP, G_FCMP, G_IS_FPCLASS]),
    row("select", Either, &[G_SELECT]).of(UP_TO_WORD),
    row("scalar-select-pair", Scalar, &[G_SELECT]).of(PAIR),
    row("select-by-words", Either, &[G_SELECT]).of(PAIR.or(WIDE)).lower(lower::split_select),

    // Integers.
    row("arithmetic", Either, ARITHMETIC).of(WORD),
    row("add-pair", Either, &[G_ADD, G_SUB]).of(PAIR),
    row("pointer", Either, &[G_PTR_ADD, G_PTRMASK]).of(WORD.or(PAIR)),
    row("carry", Either, &[G_UADDO, G_USUBO, G_UADDE, G_USUBE]).of(WORD),
    row("shift", Either, SHIFTS).of(WORD.or(PAIR)),
    row("scalar-half", Scalar, &[G_ADD, G_SUB, G_MUL, G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_SHL, G_LSHR, G_ASHR, G_ABS])
        .of(HALF).lower(lower::widen_to_word),
    row("scalar-funnel-shift", Scalar, &[G_FSHR]).of(WORD).from(WORD).lower(lower::funnel_by_pair),
    row("scalar-abs", Scalar, &[G_ABS]).of(WORD),
    row("vector-abs", VECTOR, &[G_ABS]).of(UP_TO_WORD).lower(lower::abs_by_max),
    row("scalar-multiply-high", Scalar, &[G_UMULH, G_SMULH]).of(WORD).when(Has(Feature::Gfx9)),
    row("scalar-multiply-add", Scalar, MULTIPLY_ADDS).when(HasScalarProduct).lower(integer::scalar_multiply_add),
    row("vector-multiply-add", VECTOR, MULTIPLY_ADDS),
    call("scalar-multiply-24", Scalar, &[MUL_U24, MUL_I24, MULHI_U24, MULHI_I24]).when(FactorsFit)
        .lower(integer::scalar_multiply_24),
    row("vector-integer", VECTOR, &[
        G_ADD, G_SUB, G_MUL, G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_SHL, G_LSHR, G_ASHR, G_FSHR, G_UMULH, G_SMULH, G_BSWAP,
        G_UADDSAT, G_SADDSAT, G_USUBSAT, G_SSUBSAT, G_AMDGPU_SMED3, G_AMDGPU_UMED3, G_AMDGPU_CVT_PK_I16_I32,
    ]).of(UP_TO_WORD),

    // Counting and reversing bits.
    row("bits-of-word", Either, &[
        G_CTPOP, G_BITREVERSE, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF, G_AMDGPU_FFBH_U32, G_AMDGPU_FFBL_B32,
    ]).from(WORD),
    row("bits-of-scalar-pair", Scalar, &[
        G_CTPOP, G_BITREVERSE, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF, G_AMDGPU_FFBH_U32, G_AMDGPU_FFBL_B32,
    ]).from(PAIR),
    call("scalar-sign-bits", Scalar, &[SFFBH]).of(WORD),
    row("count-by-words", VECTOR, &[G_CTPOP]).from(PAIR).lower(lower::split_count_ones),
    row("reverse-by-words", VECTOR, &[G_BITREVERSE]).from(PAIR).lower(lower::split_bit_reverse),
    row("search-by-words", VECTOR, BIT_SEARCHES).from(PAIR).lower(integer::split_bit_search),

    // Bitfield extract.
    field("constant-field", Either).of(WORD.or(PAIR)).when(IsConstantField).lower(bit_field::constant),
    field("scalar-field", Scalar).of(WORD.or(PAIR)).lower(bit_field::scalar),
    field("vector-field", VECTOR).of(WORD).when(WidthWraps),
    field("field-of-constant-width", VECTOR).of(PAIR).when(HasConstantWidth).lower(bit_field::constant_width),
    row("field-by-shift-pair", VECTOR, &[G_UBFX, G_SBFX]).of(WORD.or(PAIR)).from(WORD).lower(bit_field::shift_pair),
    call("field-that-may-be-empty", VECTOR, &[UBFE, SBFE]).of(PAIR).lower(bit_field::maybe_empty),

    // Floats.
    row("sign-bit", Moves, &[G_FNEG, G_FABS]).of(UP_TO_PAIR),
    row("scalar-float", Scalar, &[
        G_FADD, G_FSUB, G_FMUL, G_FMA, G_FMINNUM, G_FMAXNUM, G_FMINNUM_IEEE, G_FMAXNUM_IEEE, G_FMINIMUM, G_FMAXIMUM,
        G_FCEIL, G_FFLOOR, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN, G_FPEXT, G_FPTRUNC, G_FPTOSI, G_FPTOUI, G_SITOFP,
        G_UITOFP,
    ]).of(HALF.or(WORD)).from(HALF.or(WORD)).when(HasScalarFloat),
    row("float", VECTOR, &[
        G_FNEG, G_FABS, G_FADD, G_FSUB, G_FMUL, G_FMA, G_FMAD, G_FLDEXP, G_FCANONICALIZE, G_FSQRT, G_FEXP2, G_FLOG2,
        G_FMINNUM, G_FMAXNUM, G_FMINNUM_IEEE, G_FMAXNUM_IEEE, G_FMINIMUM, G_FMAXIMUM, G_FMINIMUMNUM, G_FMAXIMUMNUM,
        G_FCEIL, G_FFLOOR, G_FRINT, G_FNEARBYINT, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN,
        G_FPEXT, G_FPTRUNC, G_FPTOSI, G_FPTOUI, G_FPTOSI_SAT, G_FPTOUI_SAT, G_SITOFP, G_UITOFP, G_INTRINSIC_FPTRUNC_ROUND,
        G_STRICT_FADD, G_STRICT_FSUB, G_STRICT_FMUL, G_STRICT_FMA, G_STRICT_FLDEXP, G_STRICT_FSQRT,
        G_AMDGPU_RCP_IFLAG, G_AMDGPU_CLAMP, G_AMDGPU_FMED3, G_AMDGPU_FMIN_LEGACY, G_AMDGPU_FMAX_LEGACY,
        G_AMDGPU_CVT_F32_UBYTE0, G_AMDGPU_CVT_F32_UBYTE1, G_AMDGPU_CVT_F32_UBYTE2, G_AMDGPU_CVT_F32_UBYTE3,
    ]).of(UP_TO_PAIR),

    // Vector elements.
    row("index-scalar-registers", Scalar, ELEMENTS).from(WORD).when(IsWorthIndexing),
    row("index-vector-registers", banks("v=*vs"), ELEMENTS).from(WORD).when(IsWorthIndexing)
        .lower(lower::index_by_words),
    row("extract-by-selects", Either, &[G_EXTRACT_VECTOR_ELT]).of(WORD.or(PAIR)).from(WORD)
        .lower(lower::extract_by_selects),
    row("insert-by-selects", Either, &[G_INSERT_VECTOR_ELT]).from(WORD).lower(lower::insert_by_selects),

    // Memory.
    row("scalar-load", Scalar, &[G_LOAD]).when(IsWholeScalarLoad),
    row("widen-scalar-load", Scalar, LOADS).of(HALF.or(WORD)).when(IsScalarLoad).lower(memory::widen_scalar_load),
    row("split-scalar-load", Scalar, &[G_LOAD]).of(WIDE).when(IsScalarLoad).lower(memory::split_load),
    row("split-vector-load", VECTOR, &[G_LOAD]).of(WIDE).when(IsOverFourWords).lower(memory::split_load),
    row("vector-memory", VECTOR, &[
        G_LOAD, G_ZEXTLOAD, G_SEXTLOAD, G_STORE, G_ATOMIC_CMPXCHG, G_AMDGPU_ATOMIC_CMPXCHG, G_ATOMICRMW_XCHG,
        G_ATOMICRMW_ADD, G_ATOMICRMW_SUB, G_ATOMICRMW_AND, G_ATOMICRMW_OR, G_ATOMICRMW_XOR, G_ATOMICRMW_MAX,
        G_ATOMICRMW_MIN, G_ATOMICRMW_UMAX, G_ATOMICRMW_UMIN, G_ATOMICRMW_FADD, G_ATOMICRMW_FMAX, G_ATOMICRMW_FMIN,
        G_ATOMICRMW_UINC_WRAP, G_ATOMICRMW_UDEC_WRAP, G_ATOMICRMW_USUB_COND, G_ATOMICRMW_USUB_SAT,
        G_AMDGPU_LOAD_D16_LO, G_AMDGPU_LOAD_D16_LO_U8, G_AMDGPU_LOAD_D16_LO_I8,
        G_AMDGPU_LOAD_D16_HI, G_AMDGPU_LOAD_D16_HI_U8, G_AMDGPU_LOAD_D16_HI_I8,
    ]),
    row("drop-prefetch", banks("=."), &[G_PREFETCH]).lower(lower::erase),
    row("allocate-on-stack", banks("s=."), &[G_DYN_STACKALLOC]).lower(memory::allocate_on_stack),

    // Buffers and images.
    row("scalar-buffer-load", banks("s=s"), SCALAR_BUFFER_LOADS),
    row("divergent-scalar-buffer-load", VECTOR, SCALAR_BUFFER_LOADS).lower(memory::vector_buffer_load),
    row("buffer", banks("v=*vwvvw"), &[
        G_AMDGPU_BUFFER_LOAD, G_AMDGPU_BUFFER_LOAD_UBYTE, G_AMDGPU_BUFFER_LOAD_SBYTE, G_AMDGPU_BUFFER_LOAD_USHORT,
        G_AMDGPU_BUFFER_LOAD_SSHORT, G_AMDGPU_BUFFER_LOAD_FORMAT, G_AMDGPU_BUFFER_LOAD_FORMAT_D16,
        G_AMDGPU_BUFFER_LOAD_TFE, G_AMDGPU_BUFFER_LOAD_UBYTE_TFE, G_AMDGPU_BUFFER_LOAD_SBYTE_TFE,
        G_AMDGPU_BUFFER_LOAD_USHORT_TFE, G_AMDGPU_BUFFER_LOAD_SSHORT_TFE, G_AMDGPU_BUFFER_LOAD_FORMAT_TFE,
        G_AMDGPU_BUFFER_STORE, G_AMDGPU_BUFFER_STORE_BYTE, G_AMDGPU_BUFFER_STORE_SHORT, G_AMDGPU_BUFFER_STORE_FORMAT,
        G_AMDGPU_BUFFER_STORE_FORMAT_D16, G_AMDGPU_TBUFFER_LOAD_FORMAT, G_AMDGPU_TBUFFER_LOAD_FORMAT_D16,
        G_AMDGPU_TBUFFER_STORE_FORMAT, G_AMDGPU_TBUFFER_STORE_FORMAT_D16, G_AMDGPU_BUFFER_ATOMIC_SWAP,
        G_AMDGPU_BUFFER_ATOMIC_CMPSWAP, G_AMDGPU_BUFFER_ATOMIC_ADD, G_AMDGPU_BUFFER_ATOMIC_SUB,
        G_AMDGPU_BUFFER_ATOMIC_SMIN, G_AMDGPU_BUFFER_ATOMIC_UMIN, G_AMDGPU_BUFFER_ATOMIC_SMAX,
        G_AMDGPU_BUFFER_ATOMIC_UMAX, G_AMDGPU_BUFFER_ATOMIC_AND, G_AMDGPU_BUFFER_ATOMIC_OR, G_AMDGPU_BUFFER_ATOMIC_XOR,
        G_AMDGPU_BUFFER_ATOMIC_INC, G_AMDGPU_BUFFER_ATOMIC_DEC, G_AMDGPU_BUFFER_ATOMIC_FADD,
        G_AMDGPU_BUFFER_ATOMIC_FMIN, G_AMDGPU_BUFFER_ATOMIC_FMAX, G_AMDGPU_BUFFER_ATOMIC_SUB_CLAMP_U32,
        G_AMDGPU_BUFFER_ATOMIC_FADD_BF16, G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32,
    ]),
    call("raw-buffer-to-lds", banks("=wsvw"), &[RAW_BUFFER_LOAD_LDS, RAW_PTR_BUFFER_LOAD_LDS]),
    call("indexed-buffer-to-lds", banks("=wsvvw"), &[STRUCT_BUFFER_LOAD_LDS, STRUCT_PTR_BUFFER_LOAD_LDS]),
    row("sampled-image", banks("v=*vww"), IMAGES).when(HasSampler),
    row("image", banks("v=*vw"), IMAGES),

    // Control flow, and the state of the wave.
    row("branch-or-fence", banks("=."), &[G_BR, G_BRCOND, G_FENCE]),
    row("call", banks(".=w."), &[G_SI_CALL]),
    row("whole-wave", VECTOR, &[G_AMDGPU_WHOLE_WAVE_FUNC_SETUP, G_AMDGPU_WHOLE_WAVE_FUNC_RETURN]),
    call("break-mask", banks("s=vs"), &[IF_BREAK]),
    call("first-lane-of-uniform", Moves, &[READFIRSTLANE]).when(HasUniformInput).lower(lower::forward),
    call("from-lanes", banks("s=v"), &[BALLOT, ICMP, FCMP, READFIRSTLANE]),
    call("read-lane", banks("s=vs"), &[READLANE]),
    call("write-lane", banks("v=ssv"), &[WRITELANE]),
    call("permute-rows", banks("v=vvs"), &[PERMLANE16, PERMLANEX16]),
    call("reduce-wave", banks("s=."), &[
        WAVE_REDUCE_ADD, WAVE_REDUCE_SUB, WAVE_REDUCE_MIN, WAVE_REDUCE_MAX, WAVE_REDUCE_UMIN, WAVE_REDUCE_UMAX,
        WAVE_REDUCE_AND, WAVE_REDUCE_OR, WAVE_REDUCE_XOR, WAVE_REDUCE_FADD, WAVE_REDUCE_FSUB, WAVE_REDUCE_FMIN,
        WAVE_REDUCE_FMAX,
    ]),
    row("wave-state", banks("s=s"), &[
        G_AMDGPU_WAVE_ADDRESS, G_STACKRESTORE, G_READCYCLECOUNTER, G_READSTEADYCOUNTER,
    ]).intrinsics(&[
        END_CF, INIT_EXEC_FROM_INPUT, S_BITREPLICATE, S_QUADMASK, S_WQM, S_GETPC, S_GETREG, S_SETREG, S_MEMTIME,
        S_MEMREALTIME, S_SENDMSG, S_SENDMSGHALT, S_SENDMSG_RTN, S_TTRACEDATA, S_GET_WAVEID_IN_WORKGROUP,
        POPS_EXITING_WAVE_ID, GROUPSTATICSIZE, RELOC_CONSTANT, RETURNADDRESS, FRAMEADDRESS, SPONENTRY,
        DS_GWS_SEMA_P, DS_GWS_SEMA_V, DS_GWS_SEMA_RELEASE_ALL, S_SLEEP_VAR, S_BARRIER_SIGNAL_ISFIRST, S_PREFETCH_DATA,
        S_BUFFER_PREFETCH_DATA,
    ]),
    call("scalar-last", banks("v=*vs"), &[
        INVERSE_BALLOT, INTERP_MOV, INTERP_P1, INTERP_P2, INTERP_P1_F16, INTERP_P2_F16, LDS_PARAM_LOAD, LDS_DIRECT_LOAD,
        EXP_ROW, DS_APPEND, DS_CONSUME, DS_GWS_INIT, DS_GWS_BARRIER, DS_GWS_SEMA_BR, GLOBAL_LOAD_LDS, LOAD_TO_LDS,
    ]),
    call("scalar-first", banks("v=sv"), &[DS_ORDERED_ADD, DS_ORDERED_SWAP]),

    // Every other intrinsic works on lanes.
    row("accumulate", VECTOR, &[G_INTRINSIC_CONVERGENT]).when(NeedsAccumulators).lower(integer::accumulate),
    row("vector-intrinsic", VECTOR, &[
        G_INTRINSIC, G_INTRINSIC_W_SIDE_EFFECTS, G_INTRINSIC_CONVERGENT, G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS,
    ]),
]);
