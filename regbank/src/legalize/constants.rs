//! Vector arithmetic reads its constants from the scalar bank, since the selector puts each where it can be read.

use gmir::analysis::SparseRegMap;
use gmir::{Builder, Function, Inst, op};

use crate::WaveTarget;

/// The inputs of a chain of carries may yet be joined to pairs, which take no constants.
#[inline(always)]
pub(super) fn takes_scalar_constants(func: &Function, inst: Inst) -> bool {
    let opcode = func.opcode(inst);
    ((op::G_ADD..=op::G_STRICT_FLDEXP).contains(&opcode) || opcode == op::G_SELECT) && func.plain(inst).is_some()
}

/// Copies those constants to the vector bank, as LLVM's passes expect.
pub fn copy_constants<T: WaveTarget>(func: &mut Function) {
    let mut copies = SparseRegMap::default();
    for inst in Vec::from_iter(func.all_insts()) {
        if func.previous_inst(inst).is_none() || T::wakes_lanes(func, inst) {
            copies.clear();
        }
        if !takes_scalar_constants(func, inst) || func.bank(func.result(inst, 0)) == Some(T::SCALAR) {
            continue;
        }
        for index in 0..func.inputs(inst).len() {
            let is_scalar_constant = |&reg: &_| func.bank(reg) == Some(T::SCALAR) && func.constant(reg).is_some();
            let Some(constant) = func.inputs(inst)[index].reg().filter(is_scalar_constant) else { continue };
            let copy = copies.get(constant).copied().unwrap_or_else(|| {
                let ty = func.ty(constant);
                Builder::before(func, inst).in_bank(T::VECTOR).copy(ty, constant)
            });
            copies.insert(constant, copy);
            func.set_input(inst, index, copy);
        }
    }
}
