//! Recipes for the intrinsics that every GPU has.

use gmir::Ty;

use super::generate::Generator;
use super::program::*;
use super::recipes::intrinsic_args;

pub(super) fn cross_lane(g: &mut Generator) {
    let (name, input, ty) = match g.rng.one_in(2) {
        true => ("ballot", g.condition(1), Ty::scalar(g.wave_size)),
        false => {
            let ty = g.some_type_of(&[16, 32, 64]);
            ("readfirstlane", g.variable(ty), ty)
        }
    };
    let results = vec![g.new_value(ty, true)];
    g.push(Stmt::Pure { results, opcode: "G_INTRINSIC_CONVERGENT".into(), args: intrinsic_args(name, &[input]) });
}

pub(super) fn integer(g: &mut Generator) {
    #[rustfmt::skip]
    let (name, count) = g.rng.pick(&[
        ("perm", 3), ("alignbyte", 3), ("lerp", 3), ("sad.u8", 3), ("sad.u16", 3), ("msad.u8", 3), ("sffbh", 1),
        ("mul.u24", 2), ("mul.i24", 2), ("mulhi.u24", 2), ("mulhi.i24", 2),
    ]);
    let inputs = Vec::from_iter((0..count).map(|_| g.operand(Ty::S32)));
    g.intrinsic(Ty::S32, name, &inputs);
}
