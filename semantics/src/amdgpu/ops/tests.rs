use gmir::text::{MirFile, Parser};
use gmir::{Function, IrModule, Opcode, Operand};
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::{Desc, Encoding, Gpu, ISA, Subtarget};

use super::Op;
use crate::float::FloatMode;
use crate::{Lane, Value, Word};

/// Lane 5 of an instruction whose sources are immediates. Any flag that it reads is set.
struct Immediates<'a> {
    operands: &'a [Operand],
    written: Vec<String>,
}

impl Lane for Immediates<'_> {
    type Value = Word;

    fn index(&self) -> u32 {
        5
    }

    fn float_mode(&self) -> FloatMode {
        FloatMode::default()
    }

    fn width(&self, _: usize) -> u32 {
        1
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Word {
        Word::signed_constant(128, self.operands[operand].imm().unwrap_or(1)).extract(offset, width)
    }

    fn write_part(&mut self, _: usize, offset: u32, value: Word) {
        self.written.push(if offset == 0 { value.to_string() } else { format!("{value}<<{offset}") });
    }

    fn read_mask_bit(&self, operand: usize) -> Word {
        self.read(operand, 1)
    }

    fn write_mask_bit(&mut self, operand: usize, bit: Word) {
        self.write(operand, bit);
    }
}

/// What the instruction writes. Its operands may be hexadecimal.
fn run(gpu: &str, instruction: &str) -> String {
    let decimal = |word: &str| match word.strip_prefix("0x") {
        Some(hex) => format!("{},", u64::from_str_radix(hex.trim_end_matches(','), 16).unwrap() as i64),
        None => word.to_owned(),
    };
    let line = Vec::from_iter(instruction.split(' ').map(decimal)).join(" ");
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n", line.trim_end_matches(','));
    let (module, mut func) = (IrModule::default(), Function::new(&ISA, ""));
    Parser::default().parse(&MirFile::split(&text).unwrap(), 0, &module, &mut func).unwrap();
    let subtarget = Subtarget::new(&Gpu::new(gpu, "").unwrap(), &func, &module).unwrap();
    let inst = func.all_insts().next().unwrap();
    let mut lane = Immediates { operands: func.operands(inst), written: Vec::new() };
    Op::decode(&subtarget, &func, inst).expect(instruction).apply(&mut lane);
    lane.written.join(" ")
}

fn assert_results(gpu: &str, cases: &[(&str, &str)]) {
    for (instruction, expected) in cases {
        assert_eq!(run(gpu, instruction), *expected, "{instruction}");
    }
}

#[test]
fn every_arithmetic_opcode_has_a_formula() {
    // These act on the wave or across its lanes, and are the machine's. A pair or a swap is two instructions.
    let others =
        "LANE DPP dpp8 MOVRELS SET_INACTIVE INTERP PC_ GETREG RTN FP8 BF8 SCALEF32 _SR_ sideeffects DUAL V_SWAP";
    let descs = (Opcode::FIRST_TARGET..).map_while(|number| Some((Opcode(number), Desc::of(Opcode(number))?)));
    let missing: Vec<_> = descs
        .filter(|(_, desc)| matches!(desc.encoding, Encoding::Salu | Encoding::Vop | Encoding::Vop3 | Encoding::Vop3p))
        .filter(|&(opcode, desc)| desc.info().num_defs > 0 && Meaning::of(opcode).is_none())
        .map(|(opcode, _)| ISA.opcode_name(opcode))
        .filter(|name| !others.split(' ').any(|part| name.contains(part)))
        .collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn scalar_instructions_set_scc() {
    assert_results(
        "gfx950",
        &[
            ("$sgpr0 = S_ADD_U32 0xffffffff, 2, implicit-def $scc", "0x00000001 0x1"),
            ("$sgpr0 = S_ADD_I32 0x7fffffff, 1, implicit-def $scc", "0x80000000 0x1"),
            ("$sgpr0 = S_SUBB_U32 1, 1, implicit-def $scc, implicit $scc", "0xffffffff 0x1"),
            ("$sgpr0 = S_ANDN2_B32 6, 7, implicit-def $scc", "0x00000000 0x0"),
            ("$sgpr0 = S_CSELECT_B32 6, 7, implicit $scc", "0x00000006"),
            ("S_CMP_LT_I32 -1, 0, implicit-def $scc", "0x1"),
            ("$sgpr0 = S_MOVK_I32 0x8000", "0xffff8000"),
            ("$sgpr0 = S_ADDK_I32 5, 0xfffe, implicit-def $scc", "0x00000003 0x0"),
            ("S_CMPK_LT_U32 0x10000, 0xffff, implicit-def $scc", "0x0"),
        ],
    );
}

#[test]
fn the_two_units_read_the_width_of_a_bitfield_differently() {
    assert_results(
        "gfx950",
        &[
            ("$sgpr0 = S_BFE_U32 0x87654321, 0x200000, implicit-def $scc", "0x87654321 0x1"),
            ("$vgpr0 = V_BFE_U32_e64 0x87654321, 0, 32, implicit $exec", "0x00000000"),
            ("$vgpr0 = V_BFE_I32_e64 0x87654321, 28, 8, implicit $exec", "0xfffffff8"),
            ("$sgpr0_sgpr1 = S_BFE_I64 0x80000000, 0x200000, implicit-def $scc", "0xffffffff80000000 0x1"),
        ],
    );
}

#[test]
fn bits_and_bytes_come_from_the_right_source() {
    assert_results(
        "gfx950",
        &[
            ("$vgpr0 = V_PERM_B32_e64 0x87654321, 0x0a0b0c0d, 0x0b0c0400, implicit $exec", "0xff00210d"),
            ("$vgpr0 = V_BITOP3_B32_e64 0xf0, 0xcc, 0xaa, 0x6a, implicit $exec", "0x0000006a"),
            ("$vgpr0 = V_BFI_B32_e64 0xff00, 0x1234, 0x5678, implicit $exec", "0x00001278"),
            ("$vgpr0 = V_ALIGNBIT_B32_e64 0x12, 0x34000000, 56, implicit $exec", "0x00001234"),
            ("$vgpr0 = V_LSHLREV_B32_e64 36, 3, implicit $exec", "0x00000030"),
            ("$vgpr0 = V_FFBH_I32_e64 -256, implicit $exec", "0x00000018"),
            ("$vgpr0 = V_MBCNT_LO_U32_B32_e64 -1, 16, implicit $exec", "0x00000015"),
            ("$vgpr0 = V_CNDMASK_B32_e64 0, 1, 1, 2, -1, implicit $exec", "0x80000002"),
        ],
    );
}

#[test]
fn integers_multiply_carry_and_clamp() {
    assert_results(
        "gfx950",
        &[
            ("$vgpr0 = V_MUL_I32_I24_e64 0x01ffffff, 3, 0, implicit $exec", "0xfffffffd"),
            ("$vgpr0 = V_MUL_HI_U32_U24_e64 -1, -1, implicit $exec", "0x0000ffff"),
            ("$vgpr0_vgpr1, $vcc = V_MAD_U64_U32_e64 2, 3, -1, 0, implicit $exec", "0x0000000000000005 0x1"),
            ("$vgpr0, $vcc = V_SUBBREV_U32_e64 3, 9, -1, 0, implicit $exec", "0x00000005 0x0"),
            ("$vgpr0 = V_SUB_U32_e64 3, 9, 1, implicit $exec", "0x00000000"),
            ("$vgpr0 = V_MED3_I32_e64 -5, 9, 2, implicit $exec", "0x00000002"),
            ("$vgpr0 = V_DOT4_I32_I8 8, 0x02ff, 8, 0x0304, 8, 10, 0, 0, 0, implicit $exec", "0x0000000c"),
        ],
    );
}

#[test]
fn only_older_gpus_clear_the_high_half() {
    assert_results(
        "gfx900",
        &[
            ("$vgpr0 = V_ADD_U16_e64 0xffff, 2, 0, implicit $exec", "0x00000001"),
            ("$vgpr0 = V_MAD_U16_gfx9_e64 12, 0x20000, 0, 3, 0, 1, 0, 0, implicit $exec", "0x0007<<16"),
            ("$vgpr0 = V_PK_SUB_I16 4, 0x70001, 8, 0x10002, 0, 0, 0, 0, 0, implicit $exec", "0x00000005"),
        ],
    );
    assert_results(
        "gfx1030",
        &[("$vgpr0 = V_ADD_F16_e64 0, 0x3c00, 0, 0x3c00, 0, 0, implicit $mode, implicit $exec", "0x4000")],
    );
}

#[test]
fn floats_heed_their_modifiers() {
    assert_results(
        "gfx950",
        &[
            ("$vgpr0 = V_MUL_F32_e64 3, 0x40000000, 2, 0xc0400000, 0, 0, implicit $mode, implicit $exec", "0xc0c00000"),
            ("$vgpr0 = V_ADD_F32_e64 0, 0x7fc00000, 0, 0, 1, 0, implicit $mode, implicit $exec", "0x00000000"),
            ("$vcc = V_CMP_NLT_F32_e64 0, 0x7fc00000, 0, 0, 0, implicit $mode, implicit $exec", "0x1"),
            ("$vgpr0 = V_CVT_U32_F32_e64 1, 0x40000000, 0, 0, implicit $mode, implicit $exec", "0x00000000"),
            ("$vgpr0 = V_RNDNE_F32_e64 0, 0xbe800000, 0, 0, implicit $mode, implicit $exec", "0x80000000"),
            (
                "$vgpr0 = V_FMA_MIX_F32 12, 0x40000000, 0, 0x40400000, 8, 0x3c00, 0, 0, 0, implicit $mode, implicit $exec",
                "0x40e00000",
            ),
        ],
    );
}
