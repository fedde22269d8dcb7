use gmir::{Block, Opcode, Operand, RegUse};

use super::*;
use crate::{ISA, reg};

fn gpu(name: &str) -> Gpu {
    Gpu::new(name, "").unwrap()
}

/// Reads an opcode and its explicit operands.
fn parse(text: &str) -> (Opcode, Vec<Operand>) {
    let mut words = text.split(' ');
    let opcode = ISA.opcode_named(words.next().unwrap()).unwrap();
    let operand = |(position, word): (usize, &str)| {
        let how = if position < usize::from(ISA.opcode(opcode).num_defs) { RegUse::DEF } else { RegUse::READ };
        reg::find(word).map_or_else(|| Operand::Imm(word.parse().unwrap()), |register| Operand::Phys(register, how))
    };
    (opcode, words.enumerate().map(operand).collect())
}

/// The bytes are llvm-mc's.
#[rustfmt::skip]
const KNOWN: &[(&str, &str, &str)] = &[
    ("gfx803", "S_ADD_U32 sgpr1 m0 4660", "7cff018034120000"),
    ("gfx1100", "S_ADD_U32 sgpr1 m0 -3", "7dc30180"),
    ("gfx900", "S_LOAD_DWORDX2_SGPR_IMM sgpr4_64 sgpr8_64 sgpr3 -16 1", "044107c0f0ff1f06"),
    ("gfx900", "V_FMA_F64_e64 vgpr0_64 1 sgpr2_64 2 vgpr4_64 0 4616189618054758400 1 2", "0082ccd10208da33"),
    ("gfx900", "V_ADD_U32_sdwa vgpr1 16 sgpr2 0 vgpr3 0 6 0 1 5", "f906026802068905"),
    ("gfx1030", "V_MUL_F32_dpp vgpr1 vgpr1 1 vgpr2 0 vgpr3 273 15 7 1", "fa060210021119f7"),
    ("gfx1100", "V_ADD_F16_t16_e32 vgpr1_hi16 vgpr2_lo16 vgpr3_hi16", "02070365"),
    ("gfx1100", "V_DUAL_MUL_F32_e32_X_MOV_B32_e32_gfx11 vgpr1 vgpr2 vgpr4 vgpr5 1000", "040bd0c8ff000201e8030000"),
    ("gfx942", "V_MFMA_F32_4X4X1F32_e64 agpr0_128 vgpr1 agpr9 agpr4_128 1 2 3", "0091c2d301131274"),
    ("gfx90a", "GLOBAL_LOAD_DWORD_SADDR agpr7 sgpr2_64 vgpr1 -8 2", "f89f52dc01008207"),
    ("gfx1030", "IMAGE_SAMPLE_V3_V2_nsa_gfx10 vgpr4_96 vgpr9 vgpr2 sgpr8_256 sgpr4_128 7 1 0 0 0 0 0 0 0", "0a0780f00904220002000000"),
];

#[test]
fn known_instructions_are_encoded_and_decoded() {
    for &(name, text, bytes) in KNOWN {
        let (opcode, operands) = parse(text);
        let encoded = encode(&gpu(name), opcode, &operands).unwrap();
        assert_eq!(String::from_iter(encoded.bytes().map(|byte| format!("{byte:02x}"))), bytes, "{text}");
        let decoded = Decoder::new(&gpu(name)).decode(encoded.words()).unwrap();
        assert_eq!((decoded.opcode, &decoded.operands[..], decoded.words), (opcode, &operands[..], bytes.len() / 8));
    }
}

#[test]
fn what_has_no_code_is_refused() {
    use Unencodable::*;
    for (name, text, fault) in [
        ("gfx900", "V_MOV_B64_PSEUDO vgpr0_64 0", Pseudo),
        ("gfx803", "V_ADD3_U32_e64 vgpr0 1 2 3", NotOnThisGpu),
        ("gfx900", "V_ADD3_U32_e64 vgpr0 1 2", TooFewOperands),
        ("gfx900", "V_ADD3_U32_e64 vgpr0 1 2 123456", NoRoomForLiteral(3)),
        ("gfx1030", "V_ADD3_U32_e64 vgpr0 1000 1000 1001", NoRoomForLiteral(3)),
        ("gfx900", "S_MOV_B32 sgpr104 0", NoSuchRegister(0)),
        ("gfx900", "V_AND_B32_e32 vgpr0 vgpr1 sgpr2", DoesNotFit(2)),
        ("gfx900", "V_AND_B32_e32 vgpr0 vgpr1 7", WrongKind(2)),
        ("gfx1100", "V_ADD_F16_t16_e32 vgpr128_lo16 vgpr2_lo16 vgpr3_lo16", DoesNotFit(0)),
        ("gfx908", "GLOBAL_LOAD_DWORD agpr0 vgpr0_64 0 0", DoesNotFit(0)),
        ("gfx1030", "GLOBAL_LOAD_DWORD vgpr0 vgpr0_64 2048 0", DoesNotFit(2)),
    ] {
        let (opcode, operands) = parse(text);
        assert_eq!(encode(&gpu(name), opcode, &operands), Err(fault), "{text}");
    }
}

#[test]
fn words_that_are_no_instruction_are_not_decoded() {
    let decoder = Decoder::new(&gpu("gfx900"));
    let lacks_its_literal = 0xbe80_00ff;
    assert_eq!([decoder.decode(&[u32::MAX; 2]), decoder.decode(&[lacks_its_literal])], [None, None]);
}

#[test]
fn a_branch_leaves_its_distance_open() {
    let encoded = encode(&gpu("gfx900"), op::S_BRANCH, &[Operand::Block(Block::new(3))]).unwrap();
    assert_eq!((encoded.words(), encoded.unresolved), (&[0xbf82_0000][..], Some(0)));
}

#[test]
fn the_forms_depend_on_the_gpu() {
    let (old, new) = (gpu("gfx900"), gpu("gfx1100"));
    let forms = Forms::of(&old, op::V_ADD_F32_e32);
    assert_eq!((forms.long, forms.sdwa, forms.long_dpp), (Some(op::V_ADD_F32_e64), Some(op::V_ADD_F32_sdwa), None));
    let forms = Forms::of(&new, op::V_ADD_F32_e64);
    assert_eq!((forms.short, forms.sdwa, forms.long_dpp), (Some(op::V_ADD_F32_e32), None, Some(op::V_ADD_F32_e64_dpp)));
    assert_eq!(Forms::of(&new, op::S_MOV_B32), Forms::default());

    let (sum, mask) = (op::V_ADD_F32_e32, op::V_AND_B32_e32);
    assert_eq!(pair(&new, sum, mask), Some(op::V_DUAL_ADD_F32_e32_X_AND_B32_e32_gfx11));
    assert_eq!((pair(&new, mask, sum), pair(&old, sum, mask)), (None, None));
}

#[test]
fn stores_have_their_own_counter_since_gfx10() {
    let counters = |name, family| Code::of(ISA.opcode_named(name).unwrap()).unwrap().counters(family);
    assert_eq!(counters("FLAT_STORE_DWORD", Family::Gfx9), Counters::VECTOR_MEMORY | Counters::LGKM);
    assert_eq!(counters("GLOBAL_ATOMIC_ADD", Family::Gfx10), Counters::STORES);
    assert_eq!(counters("IMAGE_ATOMIC_ADD_NORTN_V1_V1_gfx11", Family::Gfx11), Counters::STORES);
    assert_eq!(counters("IMAGE_ATOMIC_ADD_V1_V1_gfx11", Family::Gfx11), Counters::VECTOR_MEMORY);
}
