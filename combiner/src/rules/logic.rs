//! `and`, `or` and `xor`.

use gmir::idioms::{Cut, TruthTable};
use gmir::op::*;
use gmir::{Opcode, Reg};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const LOGIC: &[Rule<T>] = rules! {
        /// An input that changes no demanded bit of the other goes.
        "idle-mask" GENERIC | LEGAL | BANKED [G_AND, G_OR, G_XOR] => idle_mask;
        /// A network whose truth table is a constant, a copy or one operation becomes that.
        "simple-truth-table" GENERIC | LEGAL [G_AND, G_OR, G_XOR] => simple_truth_table;
        /// (x op z) logic (y op z) → (x logic y) op z, for a shift or an extension.
        "logic-of-twins" GENERIC | LEGAL [G_AND, G_OR, G_XOR] => logic_of_twins;
    };
}

fn idle_mask<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    c.width()?;
    let demanded = c.demanded();
    c.commuted().into_iter().find_map(|[kept, dropped]| {
        let (value, mask) = (c.known(kept), c.known(dropped));
        let unchanged = match c.opcode {
            G_AND => value.zeros | mask.ones,
            G_OR => value.ones | mask.zeros,
            _ => mask.zeros,
        };
        (demanded & !unchanged == 0).then_some(kept)
    })
}

/// Three levels reach the usual ways of writing a selection or a majority.
const CONE_DEPTH: u32 = 3;

fn simple_truth_table<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let is_logic = |reg| matches!(c.opcode_of(reg), Some(G_AND | G_OR | G_XOR));
    c.inputs::<2>().into_iter().find(|&input| is_logic(input))?;
    let cut = Cut::of_private_cone(c.func, c.inst, CONE_DEPTH).filter(|cut| cut.size > 1)?;
    let ty = c.ty;
    match *cut.leaves() {
        [] => c.require(G_CONSTANT).map(|()| c.constant(ty, -i64::from(cut.table == TruthTable::TRUE))),
        [leaf] if cut.table == TruthTable::A => Some(leaf),
        [leaf] => c.require(G_CONSTANT).map(|()| c.not(leaf)),
        [a, b] => {
            let (opcode, inverted) = as_one_operation(cut.table)?;
            if inverted.iter().filter(|&&is| is).count() + 1 >= cut.size as usize
                || ty.is_vector() && inverted != [false; 3]
            {
                return None;
            }
            let mut invert = |value, index: usize| if inverted[index] { c.not(value) } else { value };
            let (a, b) = (invert(a, 0), invert(b, 1));
            let value = c.binary(opcode, a, b);
            Some(if inverted[2] { c.not(value) } else { value })
        }
        _ => None,
    }
}

/// The operation that computes a table of two inputs, and which of its inputs and its result must be inverted.
fn as_one_operation(table: TruthTable) -> Option<(Opcode, [bool; 3])> {
    let invert = |table: TruthTable, inverted: bool| if inverted { !table } else { table };
    let inversions = [[false; 3], [true, false, false], [false, true, false], [false, false, true]];
    inversions.into_iter().flat_map(|inverted| [G_AND, G_OR, G_XOR].map(|opcode| (opcode, inverted))).find(
        |&(opcode, [a, b, result])| {
            TruthTable::of_opcode(opcode, invert(TruthTable::A, a), invert(TruthTable::B, b))
                == Some(invert(table, result))
        },
    )
}

fn logic_of_twins<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([left, right], logic, ty) = (c.inputs(), c.opcode, c.ty);
    let inner = c.opcode_of(left)?;
    match inner {
        G_SHL | G_LSHR | G_ASHR => {
            let ([x, amount], [y, same]) = (c.matches_once(left, inner)?, c.matches_once(right, inner)?);
            let joined = (amount == same).then(|| c.binary(logic, x, y))?;
            Some(c.binary(inner, joined, amount))
        }
        G_ZEXT | G_SEXT => {
            let ([x], [y]) = (c.matches_once(left, inner)?, c.matches_once(right, inner)?);
            let narrow = c.ty(x);
            let joined = (narrow == c.ty(y) && matches!(narrow.bits(), 1 | 32)).then(|| c.binary(logic, x, y))?;
            Some(c.cast(inner, ty, joined))
        }
        _ => None,
    }
}
