//! Computing in a wider scalar.

use gmir::op::*;
use gmir::*;

use super::{Recipe, rebuild};
use crate::lower::integer::clamp_to_width;
use crate::rule::TypeIndex;
use crate::{Cx, Lowered, value};

pub(crate) fn widen(cx: &mut Cx<'_>, index: TypeIndex, unit: u32) -> Lowered {
    let narrow = cx.func.type_at_index(cx.subject, index);
    let wide = Ty::scalar((narrow.bits() + 1).next_multiple_of(unit));
    match (cx.opcode, index) {
        (G_CTLZ | G_CTLZ_ZERO_UNDEF | G_CTTZ, 1) => count(cx, wide),
        (G_BSWAP | G_BITREVERSE, _) => reverse(cx, wide),
        (G_UADDSAT | G_SADDSAT | G_SSUBSAT, _) => saturate(cx, wide),
        _ => {
            let extension = extension(cx, index).ok_or_else(|| cx.unsupported("this operation cannot be widened"))?;
            let truncation = if extension == G_FPEXT { G_FPTRUNC } else { G_TRUNC };
            let recipe = Recipe {
                count: 1,
                shape: |at, _, _| (at == index).then_some(wide),
                take: |cx: &mut Cx<'_>, reg, ty, _| cx.cast(extension, ty, reg),
                give: |cx: &mut Cx<'_>, ty, pieces: &[Reg]| cx.cast(truncation, ty, pieces[0]),
            };
            rebuild(cx, cx.flags() - InstFlags::INTEGER_PROMISES, recipe)
        }
    }
}

/// How the inputs of a type index are extended, where the low bits of the wide result are the narrow result.
fn extension(cx: &Cx<'_>, index: TypeIndex) -> Option<Opcode> {
    Some(match (cx.opcode, index) {
        (G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_SEXT_INREG | G_SELECT | G_PHI | G_FREEZE, 0)
        | (G_CONSTANT_FOLD_BARRIER | G_UBFX | G_SBFX | G_CTTZ_ZERO_UNDEF, 0)
        | (G_FPTOSI | G_FPTOUI | G_CTLZ | G_CTLZ_ZERO_UNDEF | G_CTTZ | G_CTPOP, 0)
        | (G_CTTZ_ZERO_UNDEF | G_FFREXP, 1) => G_ANYEXT,

        (G_LSHR | G_UDIV | G_UREM | G_UDIVREM | G_UMIN | G_UMAX | G_USUBSAT | G_ABDU, 0)
        | (G_SHL | G_LSHR | G_ASHR | G_UBFX | G_SBFX | G_CTPOP | G_UITOFP | G_PTRMASK, 1)
        | (G_EXTRACT_VECTOR_ELT | G_INSERT_VECTOR_ELT, 2) => G_ZEXT,

        (G_ASHR | G_SDIV | G_SREM | G_SDIVREM | G_SMIN | G_SMAX | G_ABS | G_ABDS, 0)
        | (G_SITOFP | G_PTR_ADD | G_FLDEXP | G_STRICT_FLDEXP | G_FPOWI, 1) => G_SEXT,

        (G_ICMP, 1) => match cx.input(0) {
            Operand::IntPredicate(predicate) if predicate.is_signed() => G_SEXT,
            _ => G_ZEXT,
        },

        (G_FCMP | G_FPTOSI | G_FPTOUI | G_FPTOSI_SAT | G_FPTOUI_SAT, 1) | (G_SITOFP | G_UITOFP, 0) => G_FPEXT,
        (opcode, 0) if (G_FADD..=G_FSINCOS).contains(&opcode) && opcode != G_FCOPYSIGN => G_FPEXT,
        _ => return None,
    })
}

/// A one just past the far end of the narrow value stops the count there, so the wide input is never zero.
fn count(cx: &mut Cx<'_>, wide: Ty) -> Lowered {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let (bits, leading) = (cx.width(source), cx.opcode != G_CTTZ);
    let mut input = cx.anyext(wide, source);
    if leading {
        input = cx.shift(G_SHL, input, wide.bits() - bits);
    }
    if cx.opcode != G_CTLZ_ZERO_UNDEF {
        let one = cx.constant(wide, 1);
        let stop = cx.shift(G_SHL, one, if leading { wide.bits() - bits - 1 } else { bits });
        input = cx.or(input, stop);
    }
    value(cx.op(if leading { G_CTLZ_ZERO_UNDEF } else { G_CTTZ_ZERO_UNDEF }, ty, &operands![input]))
}

fn reverse(cx: &mut Cx<'_>, wide: Ty) -> Lowered {
    let ([source], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let extended = cx.anyext(wide, source);
    let reversed = cx.unary(opcode, extended);
    let aligned = cx.shift(G_LSHR, reversed, wide.bits() - ty.bits());
    value(cx.trunc(ty, aligned))
}

/// One more bit holds the exact sum or difference.
fn saturate(cx: &mut Cx<'_>, wide: Ty) -> Lowered {
    let (ty, signed) = (cx.result_ty(), cx.opcode != G_UADDSAT);
    let [a, b] = cx.args().map(|reg| cx.cast(if signed { G_SEXT } else { G_ZEXT }, wide, reg));
    let exact = if cx.opcode == G_SSUBSAT { cx.sub(a, b) } else { cx.add(a, b) };
    let clamped = clamp_to_width(cx, exact, ty.bits(), signed);
    value(cx.trunc(ty, clamped))
}
