//! Floats. No rule here changes a result, but for the contraction that the flags allow.

use gmir::inquiry::{Needs, lacks};
use gmir::op::*;
use gmir::{FloatFormat, FloatPredicate, InstFlags, Operand, Reg, Ty, operands};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const FLOATS: &[Rule<T>] = rules! {
        /// x * y ± z → one multiply-add
        "multiply-add" GENERIC | LEGAL [G_FADD, G_FSUB] of [G_FMUL, G_FNEG] => multiply_add;
        /// Two changes of sign are one or none, and that of a constant is a constant.
        "sign-of-sign" GENERIC | LEGAL [G_FNEG, G_FABS] of [G_FNEG, G_FABS, G_FCONSTANT] => sign_of_sign;
        /// The extension of a constant is a constant.
        "extended-constant" GENERIC | LEGAL [G_FPEXT] => extended_constant;
        /// One compare tells whether either of two values is a NaN.
        "test-two-for-nan" GENERIC | LEGAL [G_OR, G_AND] of [G_FCMP] => test_two_for_nan;
    };
}

fn multiply_add<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (subtracts, flags) = (c.opcode == G_FSUB, c.flags());
    c.target.multiply_add(c.ty, flags.contains(InstFlags::CONTRACT)).needs(
        "the flag contract, or a mode that flushes denormals, and a GPU with a fast multiply-add for this type",
    )?;
    let candidates = c.commuted().into_iter().enumerate().filter_map(|(side, [term, addend])| {
        let (product, negated) = c.matches(term, G_FNEG).map_or((term, false), |[product]| (product, true));
        let factors = c.matches::<2>(product, G_FMUL)?;
        let flags = flags & c.func.flags(c.def(product)?);
        let opcode = c
            .target
            .multiply_add(c.ty, flags.contains(InstFlags::CONTRACT))
            .needs("the flag contract on the product too")?;
        let signs = [negated != (subtracts && side == 1), subtracts && side == 0];
        c.allows(opcode, c.ty).then_some((c.func.use_count(product), opcode, factors, addend, signs, flags))
    });
    // Of two products, the one with fewer users is the likelier to go.
    let (_, opcode, [x, y], addend, [negate_product, negate_addend], flags) = candidates.min_by_key(|found| found.0)?;
    let x = if negate_product { c.unary(G_FNEG, x) } else { x };
    let addend = if negate_addend { c.unary(G_FNEG, addend) } else { addend };
    c.float_flags = flags;
    Some(c.ternary(opcode, x, y, addend))
}

fn sign_of_sign<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (def, ty) = (c.def(c.input(0))?, c.ty);
    match (c.opcode, c.func.opcode(def), *c.func.inputs(def).first()?) {
        (G_FNEG, G_FNEG, Operand::Reg(value, _)) => Some(value),
        (G_FABS, G_FNEG | G_FABS, value) => c.rewrite(G_FABS, &operands![value]),
        (opcode, G_FCONSTANT, Operand::Float(format, bits)) => {
            let sign = 1 << (FloatFormat::bits(format) - 1);
            let bits = if opcode == G_FNEG { bits ^ sign } else { bits & !sign };
            Some(c.emit(G_FCONSTANT, ty, &[Operand::Float(format, bits)]))
        }
        _ => lacks(|| "a constant, a negation, or under G_FABS another G_FABS"),
    }
}

/// The value of a constant that is no NaN.
fn number<T: CombineTarget>(c: &Combine<T>, reg: Reg) -> Option<f64> {
    let constant = c.def(reg).filter(|&def| c.func.opcode(def) == G_FCONSTANT)?;
    let &[Operand::Float(format, bits)] = c.func.inputs(constant) else { return None };
    Some(format.decode(bits)).filter(|value| !value.is_nan())
}

fn extended_constant<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    // No float type has a denormal this large, so the function's mode does not matter.
    let (value, ty) = (
        number(c, c.input(0))
            .filter(|&value| value == 0.0 || value.abs() >= 1e-4)
            .needs("a constant that is no NaN and cannot be denormal")?,
        c.ty,
    );
    matches!(ty, Ty::S32 | Ty::S64).needs("a result of 32 or 64 bits").map(|()| c.float_constant(ty, value))
}

fn test_two_for_nan<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    (c.ty == Ty::S1).needs("a boolean")?;
    let predicate = if c.opcode == G_OR { FloatPredicate::Uno } else { FloatPredicate::Ord };
    let [x, y] = c.inputs().map(|test| {
        let compare = c
            .def(test)
            .filter(|&def| c.func.inputs(def).first() == Some(&predicate.into()))
            .needs("two uno compares under an or, or two ord under an and")?;
        let (value, other) = (c.func.input(compare, 1), c.func.input(compare, 2));
        c.used_once(test)?;
        (value == other || number(c, other).is_some()).needs("each compare to test one value").map(|()| value)
    });
    let (x, y) = (x?, y?);
    (c.ty(x) == c.ty(y)).needs("two values of one type").map(|()| c.fcmp(predicate, x, y))
}
