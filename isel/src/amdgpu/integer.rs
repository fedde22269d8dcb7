//! Integer arithmetic. A pattern's `G_ADD` also stands for `G_PTR_ADD`.

use super::prelude::*;

/// Two operations in one instruction.
pub const FUSED: Rules = rules! {
    "add-with-condition" G_ADD(G_ADD(a, b), SHARED(G_SELECT(c, 1, 0))) if Is(c, MASK) => V32: V_ADDC_U32_e64;
    "sub-with-condition" G_SUB(G_SUB(a, b), SHARED(G_SELECT(c, 1, 0))) if Is(c, MASK) => V32: V_SUBB_U32_e64;
    "mad-u24" G_ADD(MUL_U24(a, b), c) => V32: V_MAD_U32_U24_e64(LOW_24(a), LOW_24(b), c);
    "mad-i24" G_ADD(MUL_I24(a, b), c) => V32: V_MAD_I32_I24_e64(LOW_24(a), LOW_24(b), c);
    "sad" G_ADD(G_SUB(G_UMAX(a, b), G_UMIN(a, b)), c) => V32: V_SAD_U32_e64;
    "add3" G_ADD(G_ADD(a, b), c) if FitsBus => V32: V_ADD3_U32_e64;
    "shl-add" G_ADD(G_SHL(a, b), c) if FitsBus => V32: V_LSHL_ADD_U32_e64(a, AMOUNT(b), c);
    "shl-add-64" G_ADD(SHARED(G_SHL(a, b)), c) if Between(b, 0, 4) => V64: V_LSHL_ADD_U64_e64;
    "scalar-shl-add" G_ADD(G_SHL(a, b), c) if Between(b, 1, 4), Has(Gfx9) => S32: by(scalar_shl_add);
    "xor-add" G_ADD(G_XOR(a, b), c) if FitsBus, InnerOnSameUnit => V32: V_XAD_U32_e64;
    "add3-disjoint" G_ADD(G_OR(a, b), c) if FitsBus, Disjoint(a, b) => V32: V_ADD3_U32_e64;
    // gfx9 keeps the older spelling: llc 22 cannot encode the newer for gfx900.
    "mad" G_ADD(G_MUL(a, b), c) if InnerOnSameUnit => V16: V_MAD_U16_e64, V2X16: V_PK_MAD_U16;
    "mad-32" G_ADD(G_MUL(a, b), c) if InnerOnSameUnit, FitsBus => V32: by(mad_32);
    "add-condition-carry-out" G_UADDO(a, SHARED(G_SELECT(b, 1, 0))) if Is(b, MASK) => V32: V_ADDC_U32_e64(0, a, b);
    "add-condition" G_ADD(a, SHARED(G_SELECT(b, 1, 0))) if Is(b, MASK) => V32: V_ADDC_U32_e64(0, a, b);
    "scalar-add-condition" G_ADD(a, SHARED(G_ICMP(b, c, d))) => S32: by(scalar_add_condition);
    "add-minus-condition" G_ADD(a, SHARED(G_SELECT(b, ONES, 0))) if Is(b, MASK) => V32: V_SUBB_U32_e64(a, 0, b);
    "sub-condition" G_SUB(a, SHARED(G_SELECT(b, 1, 0))) if Is(b, MASK) => V32: V_SUBB_U32_e64(a, 0, b);
    "sub-minus-condition" G_SUB(a, SHARED(G_SELECT(b, ONES, 0))) if Is(b, MASK) => V32: V_ADDC_U32_e64(0, a, b);
    "abs-by-max" G_SMAX(G_SUB(0, a), a) => S32: S_ABS_I32;
    "absolute-difference" G_SUB(G_UMAX(a, b), G_UMIN(a, b)) => V32: V_SAD_U32_e64(a, b, 0);
    "popcount-add" G_ADD(G_CTPOP(a), b) if Is(a, B32) => V32: V_BCNT_U32_B32_e64;
    "add-shl" G_SHL(G_ADD(a, b), c) if FitsBus => V32: V_ADD_LSHL_U32_e64(a, b, AMOUNT(c));

    "smin3" G_SMIN(G_SMIN(a, b), c) if FitsBus => V32: V_MIN3_I32_e64, V16: V_MIN3_I16_e64;
    "smax3" G_SMAX(G_SMAX(a, b), c) if FitsBus => V32: V_MAX3_I32_e64, V16: V_MAX3_I16_e64;
    "umin3" G_UMIN(G_UMIN(a, b), c) if FitsBus => V32: V_MIN3_U32_e64, V16: V_MIN3_U16_e64;
    "umax3" G_UMAX(G_UMAX(a, b), c) if FitsBus => V32: V_MAX3_U32_e64, V16: V_MAX3_U16_e64;
    "smax-smin" G_SMIN(G_SMAX(a, b), c) if FitsBus => V32: V_MAXMIN_I32_e64;
    "smin-smax" G_SMAX(G_SMIN(a, b), c) if FitsBus => V32: V_MINMAX_I32_e64;
    "umax-umin" G_UMIN(G_UMAX(a, b), c) if FitsBus => V32: V_MAXMIN_U32_e64;
    "umin-umax" G_UMAX(G_UMIN(a, b), c) if FitsBus => V32: V_MINMAX_U32_e64;
};

pub const PLAIN: Rules = rules! {
    "add" G_ADD(a, b) =>
        S32 | S16: S_ADD_I32, V32: V_ADD_U32_e64, V32: V_ADD_CO_U32_e64, V16: V_ADD_NC_U16_e64, V16: V_ADD_U16_e64,
        V2X16: V_PK_ADD_U16, V64: V_LSHL_ADD_U64_e64(a, 0, b), S64: S_ADD_U64, S64 | V64: by(add_by_halves);
    "sub" G_SUB(a, b) =>
        S32 | S16: S_SUB_I32, V32: V_SUB_U32_e64, V32: V_SUB_CO_U32_e64, V16: V_SUB_NC_U16_e64, V16: V_SUB_U16_e64,
        V2X16: V_PK_SUB_U16, S64: S_SUB_U64, S64 | V64: by(add_by_halves);
    "add-carry-out" G_UADDO(a, b) => V32: V_ADD_CO_U32_e64, S32: by(scalar_carry);
    "sub-carry-out" G_USUBO(a, b) => V32: V_SUB_CO_U32_e64, S32: by(scalar_carry);
    "add-carry-in" G_UADDE(a, b, c) => V32: V_ADDC_U32_e64, S32: by(scalar_carry);
    "sub-carry-in" G_USUBE(a, b, c) => V32: V_SUBB_U32_e64, S32: by(scalar_carry);

    "uaddsat" G_UADDSAT(a, b) =>
        V32: CLAMP(V_ADD_U32_e64), V32: CLAMP(V_ADD_CO_U32_e64), V16: CLAMP(V_ADD_NC_U16_e64),
        V16: CLAMP(V_ADD_U16_e64), V2X16: CLAMP(V_PK_ADD_U16);
    "usubsat" G_USUBSAT(a, b) =>
        V32: CLAMP(V_SUB_U32_e64), V32: CLAMP(V_SUB_CO_U32_e64), V16: CLAMP(V_SUB_NC_U16_e64),
        V16: CLAMP(V_SUB_U16_e64), V2X16: CLAMP(V_PK_SUB_U16);
    "saddsat" G_SADDSAT(a, b) => V32: CLAMP(V_ADD_I32_e64), V16: CLAMP(V_ADD_I16_e64), V2X16: CLAMP(V_PK_ADD_I16);
    "ssubsat" G_SSUBSAT(a, b) => V32: CLAMP(V_SUB_I32_e64), V16: CLAMP(V_SUB_I16_e64), V2X16: CLAMP(V_PK_SUB_I16);

    "mul" G_MUL(a, b) =>
        S32 | S16: S_MUL_I32, S64: S_MUL_U64, V32: V_MUL_LO_U32_e64, V16: V_MUL_LO_U16_e64, V2X16: V_PK_MUL_LO_U16;
    "umulh" G_UMULH(a, b) => S32: S_MUL_HI_U32, V32: V_MUL_HI_U32_e64;
    "smulh" G_SMULH(a, b) => S32: S_MUL_HI_I32, V32: V_MUL_HI_I32_e64;
    "mul-u24" MUL_U24(a, b) => V32: V_MUL_U32_U24_e64(LOW_24(a), LOW_24(b)), V64: by(wide_mul_24);
    "mul-i24" MUL_I24(a, b) => V32: V_MUL_I32_I24_e64(LOW_24(a), LOW_24(b)), V64: by(wide_mul_24);
    "mulhi-u24" MULHI_U24(a, b) => V32: V_MUL_HI_U32_U24_e64(LOW_24(a), LOW_24(b));
    "mulhi-i24" MULHI_I24(a, b) => V32: V_MUL_HI_I32_I24_e64(LOW_24(a), LOW_24(b));
    "mad-u64" G_AMDGPU_MAD_U64_U32(a, b, c) => V64: V_MAD_U64_U32_e64, V64: by(super::oldest::multiply_add);
    "mad-i64" G_AMDGPU_MAD_I64_I32(a, b, c) => V64: V_MAD_I64_I32_e64, V64: by(super::oldest::multiply_add);

    "smin" G_SMIN(a, b) => S32: S_MIN_I32, V32: V_MIN_I32_e64, V16: V_MIN_I16_e64, V2X16: V_PK_MIN_I16;
    "smax" G_SMAX(a, b) => S32: S_MAX_I32, V32: V_MAX_I32_e64, V16: V_MAX_I16_e64, V2X16: V_PK_MAX_I16;
    "umin" G_UMIN(a, b) => S32: S_MIN_U32, V32: V_MIN_U32_e64, V16: V_MIN_U16_e64, V2X16: V_PK_MIN_U16;
    "umax" G_UMAX(a, b) => S32: S_MAX_U32, V32: V_MAX_U32_e64, V16: V_MAX_U16_e64, V2X16: V_PK_MAX_U16;
    "smed3" G_AMDGPU_SMED3(a, b, c) => V32: V_MED3_I32_e64, V16: V_MED3_I16_e64;
    "umed3" G_AMDGPU_UMED3(a, b, c) => V32: V_MED3_U32_e64, V16: V_MED3_U16_e64;
    "abs" G_ABS(a) =>
        S32: S_ABS_I32, V32: V_MAX_I32_e64(a, V_SUB_U32_e64(0, a)), V32: V_MAX_I32_e64(a, V_SUB_CO_U32_e64(0, a));
    "saturating-pack" G_AMDGPU_CVT_PK_I16_I32(a, b) => VWORD: V_CVT_PK_I16_I32_e64;

    "shl" G_SHL(a, b) =>
        S32: S_LSHL_B32(a, AMOUNT(b)), S64: S_LSHL_B64(a, AMOUNT(b)), V16: V_LSHLREV_B16_e64(AMOUNT(b), a),
        V32: V_LSHLREV_B32_e64(AMOUNT(b), a), V64: V_LSHLREV_B64_e64(AMOUNT(b), a),
        V64: V_LSHL_B64_e64(a, AMOUNT(b)), V2X16: V_PK_LSHLREV_B16(b, a);
    "lshr" G_LSHR(a, b) =>
        S32: S_LSHR_B32(a, AMOUNT(b)), S64: S_LSHR_B64(a, AMOUNT(b)), V16: V_LSHRREV_B16_e64(AMOUNT(b), a),
        V32: V_LSHRREV_B32_e64(AMOUNT(b), a), V64: V_LSHRREV_B64_e64(AMOUNT(b), a),
        V64: V_LSHR_B64_e64(a, AMOUNT(b)), V2X16: V_PK_LSHRREV_B16(b, a);
    "ashr" G_ASHR(a, b) =>
        S32: S_ASHR_I32(a, AMOUNT(b)), S64: S_ASHR_I64(a, AMOUNT(b)), V16: V_ASHRREV_I16_e64(AMOUNT(b), a),
        V32: V_ASHRREV_I32_e64(AMOUNT(b), a), V64: V_ASHRREV_I64_e64(AMOUNT(b), a),
        V64: V_ASHR_I64_e64(a, AMOUNT(b)), V2X16: V_PK_ASHRREV_I16(b, a);
    "fshr" G_FSHR(a, b, c) => V32: V_ALIGNBIT_B32_e64(a, b, AMOUNT(c));

    // `V_BFE` takes a width of 32 for 0. Our bank passes leave no such field, but LLVM's do.
    "field-of-whole-word" G_UBFX | G_SBFX(a, b, 32) => V32: a;
    "field-by-shifts" G_UBFX | G_SBFX(a, b, c) if MayReach(c, 32) => V32: by(field_by_shifts);
    "ubfx" G_UBFX | UBFE(a, b, c) => V32: V_BFE_U32_e64(a, AMOUNT(b), AMOUNT(c));
    "sbfx" G_SBFX | SBFE(a, b, c) => V32: V_BFE_I32_e64(a, AMOUNT(b), AMOUNT(c));
    "bitreverse" G_BITREVERSE(a) => S32: S_BREV_B32, S64: S_BREV_B64, V32: V_BFREV_B32_e64;
    "popcount" G_CTPOP(a) =>
        S32 from B32: S_BCNT1_I32_B32, S32 from B64: S_BCNT1_I32_B64, V32 from B32: V_BCNT_U32_B32_e64(a, 0);
    "leading-zeros" G_CTLZ_ZERO_UNDEF | G_AMDGPU_FFBH_U32(a) =>
        S32 from B32: S_FLBIT_I32_B32, S32 from B64: S_FLBIT_I32_B64, V32 from B32: V_FFBH_U32_e64;
    "trailing-zeros" G_CTTZ_ZERO_UNDEF | G_AMDGPU_FFBL_B32(a) =>
        S32 from B32: S_FF1_I32_B32, S32 from B64: S_FF1_I32_B64, V32 from B32: V_FFBL_B32_e64;
    "leading-sign-bits" SFFBH(a) => S32 from B32: S_FLBIT_I32, V32 from B32: V_FFBH_I32_e64;
};

fn scalar_add_condition(cx: &mut Cx, inst: Inst) -> Selected {
    let ([value], [first, second]) = (cx.bound_regs(), cx.func.input_regs(inst));
    cx.set_scc_exactly(if first == value { second } else { first });
    cx.select_as(S_ADDC_U32, &args![value, 0])
}

fn scalar_shl_add(cx: &mut Cx, _: Inst) -> Selected {
    let [value, amount, addend] = cx.bound_regs();
    let opcodes = [S_LSHL1_ADD_U32, S_LSHL2_ADD_U32, S_LSHL3_ADD_U32, S_LSHL4_ADD_U32];
    cx.select_as(opcodes[cx.func.constant(amount)? as usize - 1], &args![value, addend])
}

/// The 64-bit multiply-add takes as long as the 32-bit multiply alone.
fn mad_32(cx: &mut Cx, _: Inst) -> Selected {
    let [left, right, addend] = cx.bound_regs();
    cx.has(Gfx9).needs("gfx9 or later")?;
    let addend = match cx.func.constant(addend) {
        Some(value) if inline::is_integer(value) => Arg::from(value),
        Some(_) => return lacks(|| "an addend that is no literal"),
        None => cx.widened(cx.through_copies(addend), 64).into(),
    };
    let wide = cx.compute(V_MAD_U64_U32_e64, &args![left, right, addend]);
    cx.copy_part(cx.result(), wide, 0);
    Some(())
}

fn wide_mul_24(cx: &mut Cx, inst: Inst) -> Selected {
    let factors = cx.bound_regs::<2>().map(|factor| Arg::from(factor).with(LOW_24));
    let opcodes = match cx.func.intrinsic(inst)? {
        MUL_U24 => [V_MUL_U32_U24_e64, V_MUL_HI_U32_U24_e64],
        _ => [V_MUL_I32_I24_e64, V_MUL_HI_I32_I24_e64],
    };
    let halves = opcodes.map(|opcode| cx.compute(opcode, &factors));
    cx.sequence(cx.result(), &halves);
    Some(())
}

fn add_by_halves(cx: &mut Cx, inst: Inst) -> Selected {
    let (result, subtracts) = (cx.result(), cx.func.opcode(inst) == G_SUB);
    let terms = cx.bound_regs().map(|reg| [cx.word(reg, 0), cx.word(reg, 1)]);
    add_halves(cx, result, subtracts, terms);
    Some(())
}

pub(super) fn add_halves(cx: &mut Cx, result: Reg, subtracts: bool, [left, right]: [[Arg; 2]; 2]) {
    let halves = if cx.is(result, SCALAR) {
        let [first, second] = if subtracts { [S_SUB_U32, S_SUBB_U32] } else { [S_ADD_U32, S_ADDC_U32] };
        let low = cx.compute(first, &[left[0], right[0]]);
        cx.keep_scc();
        [low, cx.compute(second, &[left[1], right[1]])]
    } else {
        let [first, second] =
            if subtracts { [V_SUB_CO_U32_e64, V_SUBB_U32_e64] } else { [V_ADD_CO_U32_e64, V_ADDC_U32_e64] };
        let (low, carry) = (cx.new_vgpr(32), cx.new_mask());
        cx.alu(first, &[low, carry], &[left[0], right[0]]);
        [low, cx.compute(second, &[left[1], right[1], carry.into()])]
    };
    cx.sequence(result, &halves);
}

/// A scalar carry lives in `$scc`.
fn scalar_carry(cx: &mut Cx, inst: Inst) -> Selected {
    let (opcode, carry_out) = (cx.func.opcode(inst), cx.func.result(inst, 1));
    if matches!(opcode, G_UADDE | G_USUBE) {
        cx.set_scc_exactly(cx.func.input(inst, 2));
    }
    let scalar = match opcode {
        G_UADDO => S_ADD_U32,
        G_USUBO => S_SUB_U32,
        G_UADDE => S_ADDC_U32,
        _ => S_SUBB_U32,
    };
    cx.select_as(scalar, &cx.bound_regs::<2>().map(Arg::from));
    if cx.func.use_count(carry_out) > 0 {
        cx.keep_scc();
        cx.insert(COPY, &[Operand::def(carry_out)], &operands![reg::SCC]);
    }
    Some(())
}

fn field_by_shifts(cx: &mut Cx, inst: Inst) -> Selected {
    let [value, offset, width] = cx.bound_regs();
    let right = if cx.func.opcode(inst) == G_SBFX { V_ASHRREV_I32_e64 } else { V_LSHRREV_B32_e64 };
    let subtract = cx.first_available(&[V_SUB_U32_e64, V_SUB_CO_U32_e64])?;
    let (above, aligned) = (cx.compute(subtract, &args![32, width]), cx.compute(right, &args![offset, value]));
    let at_top = cx.compute(V_LSHLREV_B32_e64, &args![above, aligned]);
    cx.select_as(right, &args![above, at_top])
}
