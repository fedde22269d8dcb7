//! The conditions that a rule may state.

use super::prelude::*;
use super::source::Sign;
use crate::rule::Variable;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Predicate {
    Has(Feature),
    Lacks(Feature),
    /// The function's mode may flush denormals of the result's type.
    MayFlushDenormals,
    MayKeepDenormals,
    /// The root has these flags.
    Flags(InstFlags),
    /// A register of one of these shapes.
    Is(Variable, Shapes),
    /// A constant or an immediate in this range, the ends included.
    Between(Variable, i64, i64),
    /// A constant or an immediate other than zero.
    NonZero(Variable),
    /// Its known bits allow a value this large.
    MayReach(Variable, u64),
    /// Not merely a copy of a scalar or a constant.
    InVgpr(Variable),
    /// No bit can be set in both.
    Disjoint(Variable, Variable),
    /// Each byte is zero in one of them.
    BytewiseDisjoint(Variable, Variable),
    /// One vector instruction can read all the variables without first moving one into a VGPR.
    FitsBus,
    /// The first two variables are not both scalar, so folding their instruction takes no work from the scalar unit.
    InnerOnSameUnit,
    /// No variable would need a source modifier.
    Unmodified,
    /// A variable is a half that has been extended for this instruction alone.
    SavesExtension,
}

impl Predicate {
    pub(super) fn meaning(self) -> Option<&'static str> {
        Some(match self {
            MayKeepDenormals => "a mode that may keep denormals of this type",
            MayFlushDenormals => "a mode that may flush denormals of this type",
            Is(..) => "a register of that bank and type",
            Between(..) => "a constant in that range",
            Disjoint(..) => "values that are known to have no set bit in common",
            BytewiseDisjoint(..) => "each byte to be known as zero in one of the two",
            FitsBus => "no more scalar registers and literals than the constant bus carries",
            InnerOnSameUnit => "an inner operation with an input in a vector register",
            Unmodified => "inputs that take no source modifier",
            SavesExtension => "an input that is a half, extended for this instruction alone",
            _ => return None,
        })
    }

    pub(super) fn holds(self, cx: &mut Cx) -> bool {
        let reg = |cx: &Cx, variable| cx.operand(variable).reg();
        let mut known_pair = |left, right| Some([reg(cx, left)?, reg(cx, right)?].map(|reg| cx.known(reg)));
        match self {
            Disjoint(left, right) => known_pair(left, right).is_some_and(|[left, right]| left.is_disjoint_from(right)),
            BytewiseDisjoint(left, right) => known_pair(left, right).is_some_and(|[left, right]| {
                let zeros = [left, right].map(|known| known.zeros.to_le_bytes());
                (0..4).all(|at| zeros[0][at] == 0xff || zeros[1][at] == 0xff)
            }),
            Has(feature) => cx.has(feature),
            Lacks(feature) => !cx.has(feature),
            MayFlushDenormals => !denormals(cx).are_kept(),
            MayKeepDenormals => !denormals(cx).are_flushed(),
            Flags(flags) => cx.func.flags(cx.inst).contains(flags),
            Is(variable, shapes) => reg(cx, variable).is_some_and(|reg| cx.is(reg, shapes)),
            Between(variable, low, high) => {
                cx.operand_constant(cx.operand(variable)).is_some_and(|it| (low..=high).contains(&it))
            }
            NonZero(variable) => cx.operand_constant(cx.operand(variable)).is_some_and(|value| value != 0),
            MayReach(variable, value) => reg(cx, variable).is_some_and(|reg| cx.known(reg).max() >= value),
            InVgpr(variable) => reg(cx, variable)
                .map(|reg| cx.trace(reg))
                .is_some_and(|it| it.constant.is_none() && cx.is(it.reg, VECTOR)),
            FitsBus => fits_bus(cx),
            InnerOnSameUnit => cx.bound_regs::<2>().iter().any(|&reg| cx.is(cx.trace(reg).reg, VECTOR)),
            SavesExtension => cx.bound().iter().filter_map(|operand| operand.reg()).any(|reg| {
                let float = cx.without_sign(reg, Ty::S32, &mut Sign::default(), true);
                cx.extended_half(float).is_some() && cx.has_one_use(float)
            }),
            Unmodified => cx.bound().iter().filter_map(|operand| operand.reg()).all(|reg| {
                let is_high_half = || cx.is(reg, B16) && !cx.has(RealTrue16) && cx.half(reg).is_high;
                cx.without_sign(reg, cx.func.ty(reg), &mut Sign::default(), true) == reg && !is_high_half()
            }),
        }
    }
}

fn denormals(cx: &Cx) -> gmir_amdgpu::abi::Denormals {
    cx.target.mode.denormals(cx.func.ty(cx.result()).element_bits())
}

fn fits_bus(cx: &Cx) -> bool {
    let mut on_bus = SmallVec::<[Reg; 4]>::new();
    for trace in cx.bound().iter().filter_map(|operand| operand.reg()).map(|reg| cx.trace(reg)) {
        let is_free = trace.constant.map_or(cx.is(trace.reg, VECTOR), inline::is_b32);
        if !is_free && !on_bus.contains(&trace.reg) {
            on_bus.push(trace.reg);
        }
    }
    on_bus.len() <= if cx.has(Gfx10) { 2 } else { 1 }
}
