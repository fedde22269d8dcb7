//! Instructions that only carry bits.

use gmir::builder::Parts;
use gmir::{Inst, Reg, Ty, op, operands};

use crate::legalize::{BankRules, Emitter};

/// The result is the last input, and each user moves it to where it needs it.
pub fn forward<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let source = e.func().input(inst, e.func().inputs(inst).len() - 1);
    e.replace(inst, &[source]);
}

pub fn erase<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    e.builder.erase(inst);
}

/// An unmerge of what a lowering has just joined gives the parts, in the banks that they came from.
pub fn unmerge<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (func, whole) = (e.func(), e.func().input(inst, 0));
    let has_same_parts =
        |&def: &Inst| func.opcode(def).is_merge_like() && e.ty(func.input(def, 0)) == e.ty(func.result(inst, 0));
    match func.def(whole).filter(has_same_parts) {
        Some(merge) => {
            let parts: Parts = func.used_regs(merge).collect();
            e.replace(inst, &parts);
        }
        None => e.keep(inst),
    }
}

/// A truncation of what a lowering has just joined needs only the low part.
pub fn truncate<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (func, ty) = (e.func(), e.ty(e.func().result(inst, 0)));
    match func.def_with(func.input(inst, 0), op::G_MERGE_VALUES).map(|merge| func.input(merge, 0)) {
        Some(low) if e.ty(low) == ty => e.replace(inst, &[low]),
        _ => e.keep(inst),
    }
}

/// An unmerge into 16-bit parts, where the halves of a register are no registers.
pub fn unmerge_by_shifts<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let mut halves = Parts::new();
    for word in e.words(e.func().input(inst, 0)) {
        let word = as_integer(e, word);
        let high = e.binary_imm(op::G_LSHR, word, 16);
        halves.extend([word, high].map(|half| e.op(op::G_TRUNC, Ty::S16, &operands![half])));
    }
    e.replace(inst, &halves);
}

fn as_integer<T: BankRules>(e: &mut Emitter<'_, T>, word: Reg) -> Reg {
    let cast = if e.ty(word).is_pointer() { op::G_PTRTOINT } else { op::G_BITCAST };
    if e.ty(word) == Ty::S32 { word } else { e.op(cast, Ty::S32, &operands![word]) }
}

/// `G_FSHR`, as a shift of the two words side by side.
pub fn funnel_by_pair<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [high, low, amount] = e.func().input_regs(inst);
    let (pair, amount) = (e.join(Ty::S64, &[low, high]), e.binary_imm(op::G_AND, amount, 31));
    let shifted = e.binary(op::G_LSHR, pair, amount);
    let word = e.op(op::G_TRUNC, Ty::S32, &operands![shifted]);
    e.replace(inst, &[word]);
}
