use super::assert_gives;

#[test]
fn a_switch_takes_ranges_gaps_and_negative_cases() {
    let cases = [(-7, "a"), (0, "a"), (1, "a"), (2, "b"), (4, "c"), (5, "c"), (9, "b"), (100, "a"), (i32::MAX, "c")];
    let lines = format!(
        "switch i32 %x, label %end [{}]
         a: br label %end
         b: br label %end
         c: br label %end
         end: %r = phi i32 [1, %a], [2, %b], [3, %c], [0, %entry]",
        cases.map(|(value, label)| format!("i32 {value}, label %{label} ")).concat()
    );
    let given = [-8, -7, -1, 0, 1, 2, 3, 4, 5, 6, 9, 100, i32::MAX, i32::MIN].map(|value| value as u32);
    assert_gives(&lines, "", given, [0, 1, 0, 1, 1, 2, 0, 3, 3, 0, 2, 1, 3, 0]);
}

#[test]
fn a_cycle_is_found_by_its_second_entry_where_a_constant_shuts_the_first() {
    for (first, second) in [("a", "b"), ("b", "a")] {
        let lines = format!(
            "br i1 true, label %{first}, label %{second}
             a: %i = phi i32 [%x, %entry], [%j1, %b]
                %i1 = add i32 %i, 10
                br label %b
             b: %j = phi i32 [%x, %entry], [%i1, %a]
                %j1 = add i32 %j, 1
                %more = icmp ult i32 %j1, 20
                br i1 %more, label %a, label %end
             end: %r = add i32 %j1, 0"
        );
        assert_gives(&lines, "", [0, 19], if first == "a" { [22, 30] } else { [23, 20] });
    }
}

#[test]
fn aggregates_pass_through_phis_and_selects() {
    let lines = "%sum = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %x, i32 -2)
                 %a = insertvalue {i8, [2 x {i32, i1}]} zeroinitializer, {i32, i1} %sum, 1, 1
                 %carry = extractvalue {i8, [2 x {i32, i1}]} %a, 1, 1, 1
                 %b = select i1 %carry, {i8, [2 x {i32, i1}]} %a, {i8, [2 x {i32, i1}]} {i8 1, [2 x {i32, i1}] [{i32, i1} {i32 5, i1 0}, {i32, i1} {i32 77, i1 1}]}
                 %r = extractvalue {i8, [2 x {i32, i1}]} %b, 1, 1, 0";
    assert_gives(lines, "", [0, 1, 2, 9], [77, 77, 0, 7]);
}

const AS_WORD: &str = "%bits = bitcast bfloat %b to i16\n%r = zext i16 %bits to i32";

#[test]
fn a_float_rounds_to_the_even_bfloat() {
    let lines = format!("%f = bitcast i32 %x to float\n%b = fptrunc float %f to bfloat\n{AS_WORD}");
    let given = [0x3f80_8000, 0x3f81_8000, 0x3f80_8001, 0x7f7f_ffff, 0xbf80_7fff, 0x0000_8001];
    assert_gives(&lines, "", given, [0x3f80, 0x3f82, 0x3f81, 0x7f80, 0xbf80, 0x0001]);
    let is_nan = "%f = bitcast i32 %x to float
                  %b = fptrunc float %f to bfloat
                  %nan = fcmp uno bfloat %b, %b
                  %r = zext i1 %nan to i32";
    assert_gives(is_nan, "", [0x7f80_0001, 0xffff_ffff, 0x7f80_0000], [1, 1, 0]);
}

/// Each number lies just beside a tie of two bfloats, and a float would take it for the tie.
#[test]
fn a_wide_number_is_rounded_once_to_a_bfloat() {
    assert_gives(&format!("%b = uitofp i32 %x to bfloat\n{AS_WORD}"), "", [0x4040_0001, 0x40bf_ffff], [0x4e81; 2]);
    let wide = "%low = sext i32 %x to i64\n%w = add i64 %low, u0x4040000000000000\n%b = sitofp i64 %w to bfloat";
    assert_gives(&format!("{wide}\n{AS_WORD}"), "", [1, 0, u32::MAX], [0x5e81, 0x5e80, 0x5e80]);
    let double = "%low = zext i32 %x to i64
                  %w = or i64 %low, u0x3ff0100000000000
                  %d = bitcast i64 %w to double
                  %b = fptrunc double %d to bfloat";
    assert_gives(&format!("{double}\n{AS_WORD}"), "", [0, 1], [0x3f80, 0x3f81]);
}

#[test]
fn bfloats_are_not_taken_for_halves() {
    let lines = "%v = bitcast i32 %x to <2 x bfloat>
                 %p = fmul nnan <2 x bfloat> %v, <bfloat 2.0, bfloat -0.5>
                 %n = fneg nnan ninf <2 x bfloat> %p
                 %r = bitcast <2 x bfloat> %n to i32";
    assert_gives(lines, "", [0x4040_3f80, 0x7e80_7e00], [0x3fc0_c000, 0x7e00_fe80]);
}

#[test]
fn a_rough_quotient_and_root_keep_denormals_and_large_divisors() {
    let rough = "!0 = !{float 2.5}\n";
    let quotient = "%f = bitcast i32 %x to float\n%q = fdiv float 2.0, %f, !fpmath !0\n%r = bitcast float %q to i32";
    assert_gives(quotient, rough, [0x7f00_0000, 0x4080_0000], [0x0080_0000, 0x3f00_0000]);
    let root = "%f = bitcast i32 %x to float
                %q = call float @llvm.sqrt.f32(float %f), !fpmath !0
                %r = bitcast float %q to i32";
    assert_gives(root, rough, [2, 0x4080_0000], [0x1a80_0000, 0x4000_0000]);
}

#[test]
fn lanes_are_rearranged_and_reduced() {
    let lines = "%v = bitcast i32 %x to <4 x i8>
                 %parts = call {<2 x i8>, <2 x i8>} @llvm.vector.deinterleave2.v4i8(<4 x i8> %v)
                 %odd = extractvalue {<2 x i8>, <2 x i8>} %parts, 1
                 %w = call <4 x i8> @llvm.vector.insert.v4i8.v2i8(<4 x i8> %v, <2 x i8> %odd, i64 0)
                 %one = shufflevector <4 x i8> %w, <4 x i8> poison, <1 x i32> <i32 1>
                 %sum = call i8 @llvm.vector.reduce.add.v1i8(<1 x i8> %one)
                 %u = insertelement <4 x i8> %w, i8 %sum, i128 2
                 %r = bitcast <4 x i8> %u to i32";
    assert_gives(lines, "", [0x0403_0201], [0x0404_0402]);
}

#[test]
fn inline_assembly_takes_tied_named_and_constant_operands() {
    let lines = r#"%pair = call {i32, i32} asm "v_lshlrev_b32 $0, $4, $2\0Av_xor_b32 $1, $5, $1",
                       "=&v,={v9},v,1,n,s,~{v3}"(i32 %x, i32 %id, i32 4, i32 256)
                   %a = extractvalue {i32, i32} %pair, 0
                   %b = extractvalue {i32, i32} %pair, 1
                   %r = add i32 %a, %b"#;
    assert_gives(lines, "", [1, 2], [16 + 256, 32 + 257]);
}
