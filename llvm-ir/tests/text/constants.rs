//! The values of literals.

use gmir_llvm_ir::ConstantKind::{self, *};
use gmir_llvm_ir::{Cast, ConstId, Flags, Op};

use crate::{File, SAMPLE};

#[track_caller]
fn check(rows: &[(&str, ConstantKind)]) {
    for (constant, expected) in rows {
        assert_eq!(File::read(&format!("@g = global {constant}")).initializer("g"), expected, "{constant}");
    }
}

#[test]
fn integers_wrap_to_their_type() {
    let wide = |words: &[u64]| WideBits(words.into());
    check(&[
        ("i1 true", Bits(1)),
        ("i1 -1", Bits(1)),
        ("i8 -128", Bits(0x80)),
        ("i8 300", Bits(44)),
        ("b16 7", Bits(7)),
        ("i64 18446744073709551615", Bits(u64::MAX)),
        ("i64 -9223372036854775808", Bits(1 << 63)),
        ("i16 u0x8001", Bits(0x8001)),
        ("i16 s0x0005", Bits(0xfffd)),
        ("i16 s0x0", Bits(0)),
        ("i65 -1", wide(&[u64::MAX, 1])),
        ("i128 36893488147419103233", wide(&[1, 2])),
        ("i128 -18446744073709551616", wide(&[0, u64::MAX])),
        ("i130 s0x20000000000000001", wide(&[1, !1, 3])),
    ]);
}

#[test]
fn floats_as_llvm_22_spells_them() {
    check(&[
        ("float 1.500000e+00", Bits(0x3fc0_0000)),
        ("float -0.0", Bits(0x8000_0000)),
        ("float 0x3FB99999A0000000", Bits(0x3dcc_cccd)),
        ("float 0x36A0000000000000", Bits(1)),
        ("float 0xFFF0000000000000", Bits(0xff80_0000)),
        ("float 0x7FF0000020000000", Bits(0x7f80_0001)),
        ("double 0x1", Bits(1)),
        ("double 0.1", Bits(0x3fb9_9999_9999_999a)),
        ("half 0xHFBFF", Bits(0xfbff)),
        ("half 0x3FF0040000000000", Bits(0x3c01)),
        ("half 0xFFF8000000000000", Bits(0xfe00)),
        ("bfloat 0xR3F80", Bits(0x3f80)),
        ("bfloat 2.", Bits(0x4000)),
        ("fp128 0xL00000000000000013FFF000000000000", WideBits([1, 0x3fff << 48].into())),
        ("x86_fp80 0xK3FFF8000000000000000", WideBits([1 << 63, 0x3fff].into())),
    ]);
}

#[test]
fn floats_as_later_versions_spell_them() {
    check(&[
        ("float f0x3DCCCCCD", Bits(0x3dcc_cccd)),
        ("float 1.000000e-01", Bits(0x3dcc_cccd)),
        // By way of a double, these two would be rounded twice, and down.
        ("float 1.0000000596046447753906251", Bits(0x3f80_0001)),
        ("half 1.00048828125000000000001", Bits(0x3c01)),
        ("float -0x1.8p-1", Bits(0xbf40_0000)),
        ("double 0x1.8p1", Bits(0x4008 << 48)),
        ("half +inf", Bits(0x7c00)),
        ("double -inf", Bits(0xfff0 << 48)),
        ("bfloat -qnan", Bits(0xffc0)),
        ("float +nan(0xAB)", Bits(0x7fc0_00ab)),
        ("float +snan(0x1)", Bits(0x7f80_0001)),
        ("fp128 f0x3FFF0000000000000000000000000001", WideBits([1, 0x3fff << 48].into())),
        ("fp128 1.0", WideBits([0, 0x3fff << 48].into())),
    ]);
}

#[test]
fn plain_sequences_are_data() {
    check(&[
        ("[2 x i16] [i16 1, i16 -2]", Data([1, 0, 0xfe, 0xff].into())),
        ("<1 x half> <half 1.0>", Data([0, 0x3c].into())),
        (r#"[5 x i8] c"a\0a\\\z""#, Data((*b"a\n\\\\z").into())),
        ("[2 x i32] [i32 0, i32 0]", Zero),
        ("{ ptr, i1 } { ptr null, i1 false }", Zero),
        ("[0 x {}] []", Zero),
    ]);
}

#[test]
fn numbers_before_a_poison_lane_are_kept() {
    let file = File::read("@g = global <4 x i16> <i16 258, i16 -1, i16 poison, i16 5>");
    let Aggregate(lanes) = file.initializer("g") else { panic!() };
    let lanes: Vec<_> = lanes.iter().map(|&lane| file.module.bits(lane)).collect();
    assert_eq!(lanes, [Some(258), Some(0xffff), None, Some(5)]);
}

#[test]
fn an_expression_names_a_global_further_down() {
    let file = File::read(SAMPLE);
    let kind = |id: ConstId| &file.module.constants[id].kind;
    let Expression(cast) = file.initializer("pointer") else { panic!() };
    let Expression(address) = kind(cast.operands[0]) else { panic!() };
    let &Global(base) = kind(address.operands[0]) else { panic!() };
    assert_eq!(cast.op, Op::Cast(Cast::AddrSpace));
    assert_eq!(address.flags, Flags::INBOUNDS | Flags::NUSW | Flags::NUW);
    assert_eq!((file.module.globals[base].name.as_str(), kind(address.operands[1])), ("later", &Bits(4)));
}

#[test]
fn expressions_of_older_versions() {
    let file = File::read(
        "@t = global { [2 x i8] } zeroinitializer
         @g = global i64 select (i1 icmp ne (i8* getelementptr ({ [2 x i8] }, { [2 x i8] }* @t,
             i32 0, inrange i32 0, i32 1), i8* null), i64 zext (i32 lshr exact (i32 8, i32 1) to i64), i64 2)",
    );
    assert!(matches!(file.initializer("g"), Expression(select) if select.op == Op::Select));
}
