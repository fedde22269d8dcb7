//! Recipes for float arithmetic.

use gmir::{FloatFormat, Ty};

use super::generate::Generator;
use super::program::*;

const FLOAT_WIDTHS: &[u32] = &[16, 32, 32, 64];
const FLOAT_PREDICATES: &[&str] =
    &["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

impl Generator {
    /// A float operand, at times with what could become a source modifier.
    fn float(&mut self, ty: Ty) -> Value {
        if self.rng.one_in(5) {
            return self.by_lanes(ty, true, |this| this.float_constant(ty.element()));
        }
        let mut value = self.variable(ty);
        for opcode in ["G_FABS", "G_FNEG"] {
            if self.rng.one_in(5) {
                value = self.op(opcode, &[value]);
            }
        }
        value
    }

    fn float_constant(&mut self, ty: Ty) -> Value {
        let value = self.rng.pick(&[0.0, -0.0, 0.5, 1.0, 1.0, -1.0, 2.0, -4.0, 0.375, 3.0, 1024.0, f64::INFINITY]);
        self.float_of(ty, value)
    }

    fn float_of(&mut self, ty: Ty, value: f64) -> Value {
        let text = match ty.bits() {
            16 => format!("half 0xH{:04X}", FloatFormat::Half.encode(value)),
            32 => format!("float 0x{:016X}", value.to_bits()),
            _ => format!("double 0x{:016X}", value.to_bits()),
        };
        self.emit(ty, "G_FCONSTANT", vec![text.into()])
    }
}

pub(super) fn arithmetic(g: &mut Generator) {
    const BY_ARITY: [&[&str]; 3] = [
        &[
            "G_FNEG",
            "G_FABS",
            "G_FFLOOR",
            "G_FCEIL",
            "G_FRINT",
            "G_INTRINSIC_TRUNC",
            "G_INTRINSIC_ROUND",
            "G_FSQRT",
            "G_FCANONICALIZE",
            "G_INTRINSIC_ROUNDEVEN",
            "G_FNEARBYINT",
        ],
        &[
            "G_FADD",
            "G_FADD",
            "G_FSUB",
            "G_FMUL",
            "G_FMUL",
            "G_FDIV",
            "G_FMINNUM",
            "G_FMAXNUM",
            "G_FMINIMUM",
            "G_FMAXIMUM",
            "G_FCOPYSIGN",
            "G_FMINIMUMNUM",
            "G_FMAXIMUMNUM",
        ],
        &["G_FMA"],
    ];
    let (ty, arity) = (g.some_type_of(FLOAT_WIDTHS), g.rng.pick(&[1, 2, 2, 2, 3]));
    let inputs = Vec::from_iter((0..arity).map(|_| g.float(ty)));
    let opcode = g.rng.pick(BY_ARITY[arity - 1]);
    g.op(opcode, &inputs);
}

pub(super) fn conversion(g: &mut Generator) {
    let ty = g.some_type_of(FLOAT_WIDTHS);
    let (boolean, integer) =
        (ty.with_element(Ty::S1), ty.with_element(Ty::scalar(g.rng.pick(&[1, 8, 16, 24, 32, 32, 40, 64, 64, 128]))));
    let value = g.float(ty);
    match g.rng.below(6) {
        0 => {
            let predicate = format!("floatpred({})", g.rng.pick(FLOAT_PREDICATES));
            let other = g.float(ty);
            let holds = g.emit(boolean, "G_FCMP", vec![predicate.into(), value.into(), other.into()]);
            g.op_to(ty, "G_SELECT", &[holds, value, other])
        }
        1 => {
            let classes = g.rng.between(1, 1022);
            g.emit(boolean, "G_IS_FPCLASS", vec![value.into(), classes.to_string().into()])
        }
        2 => {
            let (opcode, source) = (g.rng.pick(&["G_SITOFP", "G_UITOFP"]), g.variable(integer));
            g.op_to(ty, opcode, &[source])
        }
        3 => {
            let opcode = g.rng.pick(&["G_FPTOSI_SAT", "G_FPTOUI_SAT"]);
            g.op_to(integer, opcode, &[value])
        }
        4 => {
            let exponent = g.operand(ty.with_element(Ty::S32));
            g.op("G_FLDEXP", &[value, exponent])
        }
        _ => {
            let others = Vec::from_iter([16, 32, 64].into_iter().filter(|&width| width != ty.element_bits()));
            let width = g.rng.pick(&others);
            g.op_to(
                ty.with_element(Ty::scalar(width)),
                if width > ty.element_bits() { "G_FPEXT" } else { "G_FPTRUNC" },
                &[value],
            )
        }
    };
}

/// A minimum of a maximum, or the like: what a clamp bit, a median or an instruction of three inputs could do.
pub(super) fn clamp(g: &mut Generator) {
    let ty = g.some_type_of(FLOAT_WIDTHS);
    let mut value = g.float(ty);
    if g.rng.one_in(2) {
        let (opcode, other) = (g.rng.pick(&["G_FADD", "G_FMUL"]), g.float(ty));
        value = g.op(opcode, &[value, other]);
    }
    let [least, most] =
        g.rng.pick(&[["G_FMINNUM", "G_FMAXNUM"], ["G_FMINNUM", "G_FMAXNUM"], ["G_FMINIMUM", "G_FMAXIMUM"]]);
    let mut steps = [(most, 0.0), (if g.rng.one_in(5) { most } else { least }, 1.0)];
    steps.rotate_left(g.rng.below(2) as usize);
    for (opcode, usual) in steps {
        let bound = match g.rng.one_in(3) {
            true => g.float(ty),
            false => g.by_lanes(ty, true, |g| g.float_of(ty.element(), usual)),
        };
        value = g.op(opcode, &[value, bound]);
    }
}

/// Single-precision arithmetic on halves.
pub(super) fn mixed_precision(g: &mut Generator) {
    let lanes = g.rng.between(1, 2);
    let (half, single) = (Ty::S16.with_lanes(lanes), Ty::S32.with_lanes(lanes));
    let (opcode, count) = g.rng.pick(&[("G_FMA", 3), ("G_FMA", 3), ("G_FMUL", 2), ("G_FADD", 2), ("G_FSUB", 2)]);
    let inputs = Vec::from_iter((0..count).map(|_| match g.rng.one_in(3) {
        true => g.float(single),
        false => {
            let narrow = g.float(half);
            g.op_to(single, "G_FPEXT", &[narrow])
        }
    }));
    let result = g.op(opcode, &inputs);
    if g.rng.one_in(2) {
        g.op_to(half, "G_FPTRUNC", &[result]);
    }
}

/// Conversions of values that are known to be in range, and the parts of a number.
pub(super) fn parts(g: &mut Generator) {
    let ty = g.some_type_of(FLOAT_WIDTHS);
    let integer = ty.with_element(Ty::scalar(g.rng.pick(&[16, 32, 32, 64])));
    let (bits, is_signed) = (g.rng.pick(&[1, 8, 8, 11, 14]), g.rng.one_in(2));
    let small = g.narrowed(integer, bits, is_signed);
    let value = g.op_to(ty, if is_signed { "G_SITOFP" } else { "G_UITOFP" }, &[small]);
    let factor = g.by_lanes(ty, true, |g| g.float_of(ty.element(), 0.375));
    let scaled = g.op("G_FMUL", &[value, factor]);
    match g.rng.below(4) {
        0 => _ = g.emit_many(&[ty, ty.with_element(Ty::S32)], "G_FFREXP", vec![scaled.into()]),
        1 => _ = g.emit_many(&[ty, ty], "G_FMODF", vec![scaled.into()]),
        _ => _ = g.op_to(integer, if is_signed { "G_FPTOSI" } else { "G_FPTOUI" }, &[scaled]),
    }
}
