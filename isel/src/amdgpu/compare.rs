//! Compares, and what reads their results: selects, and the moves of a boolean between its forms.
//!
//! A boolean that differs between lanes is a lane mask, in which the bits of inactive lanes mean nothing. A uniform one
//! is 0 or 1 in an SGPR, and is put into `$scc` anew for each instruction that needs it there.

use gmir::{FloatPredicate, IntPredicate};

use super::prelude::*;
use super::scalar_float;

pub const RULES: Rules = rules! {
    "inverted-icmp" G_XOR(G_ICMP(a, b, c), ONES) => MASK: by(inverted_compare);
    "inverted-fcmp" G_XOR(G_FCMP(a, b, c), ONES) => MASK: by(inverted_compare);
    "compare" G_ICMP | G_FCMP(a, b, c) => MASK: by(vector_compare);
    "scalar-compare" G_ICMP | G_FCMP => SWORD: by(scalar_compare);
    "compare-intrinsic" ICMP | FCMP(a, b, c) => S32 | S64: by(compare_intrinsic);
    "class" G_IS_FPCLASS | CLASS(a, b) =>
        MASK from B32: V_CMP_CLASS_F32_e64, MASK from B64: V_CMP_CLASS_F64_e64, MASK from B16: V_CMP_CLASS_F16_e64;

    "select-inverted" G_SELECT(SHARED(G_XOR(a, ONES)), b, c) if Is(a, MASK) =>
        V16: V_CNDMASK_B16_t16_e64(b, c, a), VWORD: V_CNDMASK_B32_e64(b, c, a);
    "select-near-literals" G_SELECT(a, b, c) if Lacks(Gfx10) => V32 from MASK: by(select_near_literals);
    "select" G_SELECT(a, b, c) =>
        V16 from MASK: V_CNDMASK_B16_t16_e64(c, b, a), VWORD from MASK: V_CNDMASK_B32_e64(c, b, a),
        VPAIR from MASK: by(select_by_halves);
    "scalar-select" G_SELECT(a, b, c) => SWORD | SPAIR | MASK from SWORD: by(scalar_select);
    "and-with-condition" G_AND(a, SHARED(G_SELECT(b, ONES, 0))) if Is(b, MASK) => V32: V_CNDMASK_B32_e64(0, a, b);

    "boolean-to-mask" COPY | G_AMDGPU_COPY_VCC_SCC | G_TRUNC(a) => MASK from SWORD | VWORD: by(boolean_to_mask);
    "mask-to-boolean" COPY | G_AMDGPU_COPY_SCC_VCC(a) =>
        SWORD from MASK: by(mask_to_boolean), VWORD from MASK: V_CNDMASK_B32_e64(0, 1, a);
    "ballot" BALLOT(a) => S32 | S64: by(ballot);
    "inverse-ballot" INVERSE_BALLOT(a) => MASK: COPY;
};

/// By [`IntPredicate`], for 16, 32 and 64 bits.
const VECTOR_ICMP: [[Opcode; 3]; 10] = [
    [V_CMP_EQ_U16_e64, V_CMP_EQ_U32_e64, V_CMP_EQ_U64_e64],
    [V_CMP_NE_U16_e64, V_CMP_NE_U32_e64, V_CMP_NE_U64_e64],
    [V_CMP_GT_U16_e64, V_CMP_GT_U32_e64, V_CMP_GT_U64_e64],
    [V_CMP_GE_U16_e64, V_CMP_GE_U32_e64, V_CMP_GE_U64_e64],
    [V_CMP_LT_U16_e64, V_CMP_LT_U32_e64, V_CMP_LT_U64_e64],
    [V_CMP_LE_U16_e64, V_CMP_LE_U32_e64, V_CMP_LE_U64_e64],
    [V_CMP_GT_I16_e64, V_CMP_GT_I32_e64, V_CMP_GT_I64_e64],
    [V_CMP_GE_I16_e64, V_CMP_GE_I32_e64, V_CMP_GE_I64_e64],
    [V_CMP_LT_I16_e64, V_CMP_LT_I32_e64, V_CMP_LT_I64_e64],
    [V_CMP_LE_I16_e64, V_CMP_LE_I32_e64, V_CMP_LE_I64_e64],
];

/// By [`FloatPredicate`], from the second to the one before the last: those two are constants.
const VECTOR_FCMP: [[Opcode; 3]; 14] = [
    [V_CMP_EQ_F16_e64, V_CMP_EQ_F32_e64, V_CMP_EQ_F64_e64],
    [V_CMP_GT_F16_e64, V_CMP_GT_F32_e64, V_CMP_GT_F64_e64],
    [V_CMP_GE_F16_e64, V_CMP_GE_F32_e64, V_CMP_GE_F64_e64],
    [V_CMP_LT_F16_e64, V_CMP_LT_F32_e64, V_CMP_LT_F64_e64],
    [V_CMP_LE_F16_e64, V_CMP_LE_F32_e64, V_CMP_LE_F64_e64],
    [V_CMP_LG_F16_e64, V_CMP_LG_F32_e64, V_CMP_LG_F64_e64],
    [V_CMP_O_F16_e64, V_CMP_O_F32_e64, V_CMP_O_F64_e64],
    [V_CMP_U_F16_e64, V_CMP_U_F32_e64, V_CMP_U_F64_e64],
    [V_CMP_NLG_F16_e64, V_CMP_NLG_F32_e64, V_CMP_NLG_F64_e64],
    [V_CMP_NLE_F16_e64, V_CMP_NLE_F32_e64, V_CMP_NLE_F64_e64],
    [V_CMP_NLT_F16_e64, V_CMP_NLT_F32_e64, V_CMP_NLT_F64_e64],
    [V_CMP_NGE_F16_e64, V_CMP_NGE_F32_e64, V_CMP_NGE_F64_e64],
    [V_CMP_NGT_F16_e64, V_CMP_NGT_F32_e64, V_CMP_NGT_F64_e64],
    [V_CMP_NEQ_F16_e64, V_CMP_NEQ_F32_e64, V_CMP_NEQ_F64_e64],
];

/// By [`IntPredicate`].
const SCALAR_ICMP: [Opcode; 10] = [
    S_CMP_EQ_U32,
    S_CMP_LG_U32,
    S_CMP_GT_U32,
    S_CMP_GE_U32,
    S_CMP_LT_U32,
    S_CMP_LE_U32,
    S_CMP_GT_I32,
    S_CMP_GE_I32,
    S_CMP_LT_I32,
    S_CMP_LE_I32,
];

/// The numbers that the compare intrinsics give to integer predicates start here.
const FIRST_INT_PREDICATE: i64 = 32;

fn vector_compare(cx: &mut Cx, inst: Inst) -> Selected {
    let (left, right) = (cx.func.input(inst, 1), cx.func.input(inst, 2));
    cx.compare(cx.result(), cx.bound()[0], left, right)
}

fn inverted_compare(cx: &mut Cx, _: Inst) -> Selected {
    let (inverse, left, right) = match *cx.bound() {
        [Operand::IntPredicate(predicate), left, right] => (predicate.inverse().into(), left, right),
        [Operand::FloatPredicate(predicate), left, right] => (predicate.inverse().into(), left, right),
        _ => return None,
    };
    cx.compare(cx.result(), inverse, left.reg()?, right.reg()?)
}

fn compare_intrinsic(cx: &mut Cx, inst: Inst) -> Selected {
    let ([left, right], number) = (cx.bound_regs(), cx.bound()[2].imm()?);
    let predicate = match cx.func.intrinsic(inst)? {
        ICMP => IntPredicate::ALL.get((number - FIRST_INT_PREDICATE) as usize).map(|&it| it.into()),
        _ => FloatPredicate::ALL.get(number as usize).map(|&it| it.into()),
    };
    let Some(predicate) = predicate else { return cx.select_as(IMPLICIT_DEF, &[]) };
    let lanes = cx.new_mask();
    cx.compare(lanes, predicate, left, right)?;
    cx.mask_as_integer(lanes)
}

fn scalar_compare(cx: &mut Cx, inst: Inst) -> Selected {
    cx.compare_into_scc(inst, false)?;
    cx.select_as(S_CSELECT_B32, &args![1, 0])
}

fn scalar_select(cx: &mut Cx, _: Inst) -> Selected {
    let [condition, if_true, if_false] = cx.bound_regs();
    let opcode = if cx.is(cx.result(), SPAIR.union(MASK64)) { S_CSELECT_B64 } else { S_CSELECT_B32 };
    let choices = if cx.set_scc(condition) { args![if_true, if_false] } else { args![if_false, if_true] };
    cx.select_as(opcode, &choices)
}

/// Each of two literals would take a move. Their difference does not, and the add that follows has room for one.
fn select_near_literals(cx: &mut Cx, _: Inst) -> Selected {
    let [condition, if_true, if_false] = cx.bound_regs();
    let literal = |value| {
        cx.func
            .constant(value)
            .filter(|&bits| !inline::is_b32(bits) && cx.has_one_use(value))
            .needs("arms that are literals without other uses")
    };
    let difference = Some(literal(if_true)? - literal(if_false)?)
        .filter(|&it| inline::is_integer(it))
        .needs("arms that differ by an inline constant")?;
    let step = cx.compute(V_CNDMASK_B32_e64, &args![0, difference, condition]);
    cx.select_as(cx.first_available(&[V_ADD_U32_e64, V_ADD_CO_U32_e64])?, &args![if_false, step])
}

fn select_by_halves(cx: &mut Cx, _: Inst) -> Selected {
    let [condition, if_true, if_false] = cx.bound_regs();
    let halves = [0, 1].map(|index| {
        let choices = args![cx.word(if_false, index), cx.word(if_true, index), condition];
        cx.compute(V_CNDMASK_B32_e64, &choices)
    });
    cx.sequence(cx.result(), &halves);
    Some(())
}

fn boolean_to_mask(cx: &mut Cx, inst: Inst) -> Selected {
    let [boolean] = cx.bound_regs();
    // Any other copy into a mask is one of the mask's own bits.
    (cx.func.opcode(inst) != COPY || cx.func.ty(boolean) == Ty::S1).then(|| cx.spread_bit_0(cx.result(), boolean))
}

fn mask_to_boolean(cx: &mut Cx, inst: Inst) -> Selected {
    (cx.func.opcode(inst) != COPY || cx.func.ty(cx.result()) == Ty::S1).then_some(())?;
    cx.active_lanes_into_scc(cx.func.input(inst, 0));
    cx.select_as(S_CSELECT_B32, &args![1, 0])
}

fn ballot(cx: &mut Cx, _: Inst) -> Selected {
    let [mask] = cx.bound_regs();
    let lanes = cx.active_lanes(mask);
    cx.mask_as_integer(lanes)
}

/// A uniform boolean on its way to `$scc`.
#[derive(Clone, Copy)]
struct Condition {
    value: Reg,
    /// Only bit 0 counts. Otherwise any bit makes it true.
    is_bit_0: bool,
    inverted: bool,
}

impl Cx<'_> {
    fn compare(&mut self, result: Reg, predicate: Operand, left: Reg, right: Reg) -> Selected {
        let shape = self.shape(left);
        let width = [B16, B32, B64].iter().position(|&width| shape.intersects(width))?;
        let opcode = match predicate {
            Operand::IntPredicate(predicate) => VECTOR_ICMP[predicate as usize][width],
            Operand::FloatPredicate(FloatPredicate::False) => {
                self.move_constant(result, 0);
                return Some(());
            }
            Operand::FloatPredicate(FloatPredicate::True) => {
                self.copy_from_phys(result, self.exec());
                return Some(());
            }
            Operand::FloatPredicate(predicate) => VECTOR_FCMP[predicate as usize - 1][width],
            _ => return None,
        };
        if self.func.def(result) == Some(self.inst) {
            return self.select_as(opcode, &args![left, right]);
        }
        self.alu(opcode, &[result], &args![left, right]);
        Some(())
    }

    fn compare_into_scc(&mut self, compare: Inst, inverted: bool) -> Selected {
        let (left, right) = (self.func.input(compare, 1), self.func.input(compare, 2));
        let (opcode, args) = match (self.func.inputs(compare)[0], self.func.ty(left).bits()) {
            (Operand::IntPredicate(predicate), bits @ (32 | 64)) => {
                let predicate = if inverted { predicate.inverse() } else { predicate };
                let opcodes = if bits == 32 { &SCALAR_ICMP[..] } else { &[S_CMP_EQ_U64, S_CMP_LG_U64] };
                self.bit_test(predicate, left, right)
                    .or(Some((*opcodes.get(predicate as usize)?, args![left, right])))?
            }
            (Operand::FloatPredicate(predicate), bits @ (16 | 32)) if self.has(SaluFloat) => {
                match if inverted { predicate.inverse() } else { predicate } {
                    FloatPredicate::False => (S_CMP_LG_U32, args![0, 0]),
                    FloatPredicate::True => (S_CMP_EQ_U32, args![0, 0]),
                    other => (scalar_float::COMPARES[other as usize - 1][usize::from(bits == 32)], args![left, right]),
                }
            }
            _ => return None,
        };
        self.alu(opcode, &[], &args);
        Some(())
    }

    /// A compare of one masked bit, as a test of that bit.
    fn bit_test(&self, predicate: IntPredicate, left: Reg, right: Reg) -> Option<(Opcode, [Arg; 2])> {
        let masked = self.sole_def(left).filter(|&def| self.func.opcode(def) == G_AND && self.is(left, S32))?;
        let bit = self.func.unsigned_constant(self.func.input(masked, 1)).filter(|bit| bit.is_power_of_two())?;
        let bound = self.func.unsigned_constant(right).filter(|&bound| bound & !bit == 0 && predicate.is_equality())?;
        let opcode = if (predicate == IntPredicate::Eq) == (bound == bit) { S_BITCMP1_B32 } else { S_BITCMP0_B32 };
        Some((opcode, args![self.func.input(masked, 0), i64::from(bit.ilog2())]))
    }

    /// Puts a uniform boolean into `$scc`, or its inverse. Returns whether it is the boolean itself.
    pub(super) fn set_scc(&mut self, boolean: Reg) -> bool {
        let condition = self.condition(boolean, self.func.ty(boolean) == Ty::S1);
        self.test(condition)
    }

    /// Puts a uniform boolean into `$scc`.
    pub(super) fn set_scc_exactly(&mut self, boolean: Reg) {
        let is_bit_0 = self.func.ty(boolean) == Ty::S1;
        if !self.test(self.condition(boolean, is_bit_0)) {
            let inverse = self.compute(S_CSELECT_B32, &args![0, 1]);
            self.alu(S_CMP_LG_U32, &[], &args![inverse, 0]);
        }
    }

    /// Looks back through all that only passes the boolean on or inverts it.
    fn condition(&self, value: Reg, is_bit_0: bool) -> Condition {
        let mut condition = Condition { value, is_bit_0, inverted: false };
        for _ in 0..MAX_LOOK_BACK {
            condition.value = self.through_copies(condition.value);
            let Some(def) = self.func.def(condition.value) else { break };
            let constant = |index| self.func.constant(self.func.input(def, index));
            let is_odd = || constant(1).is_some_and(|value| value & 1 == 1);
            let is_boolean = |reg| self.func.def_with(reg, G_ICMP).is_some() || self.func.ty(reg) == Ty::S1;
            let Some(input) = self.func.used_regs(def).next().filter(|&input| self.is(input, SWORD)) else { break };
            match self.func.opcode(def) {
                G_AND if constant(1) == Some(1) || (condition.is_bit_0 && is_odd()) => condition.is_bit_0 = true,
                G_XOR if condition.is_bit_0 && is_odd() => condition.inverted ^= true,
                G_XOR if constant(1) == Some(1) && is_boolean(input) => condition.inverted ^= true,
                G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT if condition.is_bit_0 || is_boolean(input) => {
                    condition.is_bit_0 = true
                }
                _ => break,
            }
            condition.value = input;
        }
        condition
    }

    /// Returns whether `$scc` is the condition, and not its inverse.
    fn test(&mut self, Condition { value, is_bit_0, inverted }: Condition) -> bool {
        let def = self.func.def(value).map(|def| (def, self.func.opcode(def)));
        match def {
            Some((def, G_ICMP | G_FCMP)) if self.compare_into_scc(def, inverted).is_some() => {}
            Some((def, G_AMDGPU_COPY_SCC_VCC)) if self.local_def(value).is_some() => {
                self.active_lanes_into_scc(self.func.input(def, 0));
                return !inverted;
            }
            // A copy, so that later passes can drop it where nothing has touched `$scc` since the carry was made.
            Some((def, G_UADDO | G_UADDE | G_USUBO | G_USUBE)) if !inverted && self.func.result(def, 1) == value => {
                self.copy_to_phys(reg::SCC, value);
            }
            _ if is_bit_0 && (self.func.ty(value) == Ty::S1 || self.known(value).max() > 1) => {
                self.alu(if inverted { S_BITCMP0_B32 } else { S_BITCMP1_B32 }, &[], &args![value, 0]);
            }
            _ => drop(self.alu(if inverted { S_CMP_EQ_U32 } else { S_CMP_LG_U32 }, &[], &args![value, 0])),
        }
        true
    }

    /// Makes a lane mask of bit 0 of a scalar or vector register.
    pub(super) fn spread_bit_0(&mut self, mask: Reg, boolean: Reg) {
        let boolean = self.through_copies(boolean);
        if let Some(value) = self.func.constant(boolean) {
            self.move_constant(mask, -(value & 1));
        } else if self.is(boolean, SCALAR) {
            let choices = if self.test(self.condition(boolean, true)) { args![-1, 0] } else { args![0, -1] };
            self.alu(self.by_wave(S_CSELECT_B32, S_CSELECT_B64), &[mask], &choices);
        } else {
            let bit = self.compute(V_AND_B32_e64, &args![1, boolean]);
            self.alu(V_CMP_NE_U32_e64, &[mask], &args![0, bit]);
        }
    }

    /// The mask with zeros for the inactive lanes.
    pub(super) fn active_lanes(&mut self, mask: Reg) -> Reg {
        if self.has_only_active_lanes(mask, MAX_LOOK_BACK / 2) {
            return mask;
        }
        let lanes = self.new_mask();
        match self.func.constant(mask) {
            Some(0) => self.move_constant(lanes, 0),
            Some(_) => self.copy_from_phys(lanes, self.exec()),
            None => drop(self.alu(self.by_wave(S_AND_B32, S_AND_B64), &[lanes], &args![mask, self.exec()])),
        }
        lanes
    }

    /// Whether a 64-bit value is what `$exec` is here.
    pub(super) fn is_active_lanes(&self, value: Reg) -> bool {
        let ballot = self.local_def(value).filter(|&def| self.func.intrinsic(def) == Some(BALLOT) && !self.has(Wave32));
        ballot.is_some_and(|def| self.is_always_true(self.func.input(def, 1)) && self.has_same_lanes_since(def))
    }

    fn is_always_true(&self, mask: Reg) -> bool {
        let spread = self.func.def_with(mask, G_AMDGPU_COPY_VCC_SCC).map(|def| self.func.input(def, 0));
        self.func.constant(spread.unwrap_or(mask)).is_some_and(|value| value & 1 == 1)
    }

    fn active_lanes_into_scc(&mut self, mask: Reg) {
        let unused = self.new_mask();
        self.alu(self.by_wave(S_AND_B32, S_AND_B64), &[unused], &args![mask, self.exec()]);
        self.keep_scc();
    }

    /// A compare writes zeros for the lanes that are inactive where it stands.
    fn has_only_active_lanes(&self, mask: Reg, depth: u32) -> bool {
        let Some(def) = self.local_def(mask).filter(|_| depth > 0) else { return false };
        let mut inputs = self.func.used_regs(def);
        match self.func.opcode(def) {
            G_ICMP | G_FCMP | G_IS_FPCLASS => self.has_same_lanes_since(def),
            G_AND => inputs.any(|input| self.has_only_active_lanes(input, depth - 1)),
            G_OR | G_XOR => inputs.all(|input| self.has_only_active_lanes(input, depth - 1)),
            _ => false,
        }
    }

    /// Whether a short look shows that nothing between `earlier` and here switches lanes off.
    fn has_same_lanes_since(&self, earlier: Inst) -> bool {
        let following = std::iter::successors(Some(earlier), |&inst| self.func.next_inst(inst)).take(32);
        let mut stops = following.filter(|&inst| inst == self.inst || self.func.info(inst).has(Props::SIDE_EFFECTS));
        stops.next() == Some(self.inst)
    }

    /// Defines the result as the bits of a mask. It may be wider or narrower than the wave.
    fn mask_as_integer(&mut self, mask: Reg) -> Selected {
        let result = self.result();
        if self.is(mask, MASK32) && self.is(result, S64) {
            let zero = self.constant_in(bank::SGPR, 32, 0);
            self.sequence(result, &[mask, zero]);
        } else {
            self.copy_part(result, mask, 0);
        }
        Some(())
    }
}
