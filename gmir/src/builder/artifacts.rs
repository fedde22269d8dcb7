//! Artifacts: the casts, merges and unmerges that only carry bits from one type to another, and cancel in pairs.

use super::{Builder, Parts};
use crate::op::*;
use crate::{Function, Inst, Opcode, Operand, Reg, Ty};

pub(super) const fn is_artifact(opcode: Opcode) -> bool {
    opcode.is_extension() || opcode.is_merge_like() || matches!(opcode, G_TRUNC | G_BITCAST | G_INTTOPTR | G_PTRTOINT)
}

/// Whether what defines the first input is something that the artifact may cancel against.
#[inline(always)]
pub(super) fn has_chance(func: &Function, artifact: Inst) -> bool {
    let source = func.plain(artifact).map_or_else(|| func.input(artifact, 0), |plain| plain.padded_reads[0]);
    let inner = func.likely_def(source);
    match func.opcode(artifact) {
        opcode if opcode.is_merge_like() => inner == G_UNMERGE_VALUES,
        G_UNMERGE_VALUES => inner.is_merge_like() || matches!(inner, G_IMPLICIT_DEF | G_CONSTANT | G_FCONSTANT),
        _ => (G_ANYEXT..=G_BITCAST).contains(&inner) || matches!(inner, G_IMPLICIT_DEF | G_CONSTANT),
    }
}

impl Builder<'_> {
    /// Joins parts of one type, lowest first. The parts of a vector are its elements or vectors of them.
    pub fn merge(&mut self, ty: Ty, parts: &[Reg]) -> Reg {
        let opcode = match parts {
            &[only] => return only,
            _ if !ty.is_vector() => G_MERGE_VALUES,
            _ if self.ty(parts[0]).is_vector() => G_CONCAT_VECTORS,
            _ => G_BUILD_VECTOR,
        };
        self.op_regs(opcode, ty, parts)
    }

    /// Takes a value apart into parts of type `part`, lowest first.
    pub fn unmerge(&mut self, part: Ty, value: Reg) -> Parts {
        self.fold_unmerge(part, value).unwrap_or_else(|| {
            let parts: Parts = (0..self.ty(value).bits() / part.bits()).map(|_| self.new_reg(part)).collect();
            self.inst(G_UNMERGE_VALUES, &parts, &[value.into()]);
            parts
        })
    }

    /// The low and the high half of a scalar or a pointer.
    pub fn halves(&mut self, value: Reg) -> [Reg; 2] {
        let parts = self.unmerge(Ty::scalar(self.ty(value).bits() / 2), value);
        [parts[0], parts[1]]
    }

    pub(super) fn fold_unmerge(&mut self, part: Ty, value: Reg) -> Option<Parts> {
        if self.ty(value) == part {
            return Some(Parts::from_slice(&[value]));
        }
        let (def, count) = (self.func.def(value)?, self.ty(value).bits() / part.bits());
        match self.func.opcode(def) {
            G_IMPLICIT_DEF => Some(Parts::from_elem(self.undef(part), count as usize)),
            G_CONSTANT | G_FCONSTANT if part.is_scalar() => {
                let whole = self.func.constant(value)?;
                Some((0..count).map(|index| self.constant(part, whole >> (index * part.bits()).min(63))).collect())
            }
            opcode if opcode.is_merge_like() && self.ty(self.func.input(def, 0)) == part => {
                self.func.used_regs(def).map(|reg| self.reuse(reg)).collect()
            }
            _ => None,
        }
    }

    pub(super) fn fold_artifact(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Option<Reg> {
        let source = inputs.first()?.reg()?;
        let def = self.func.def(source)?;
        if opcode.is_merge_like() {
            let whole = (self.func.opcode(def) == G_UNMERGE_VALUES).then(|| self.func.input(def, 0))?;
            let same_parts = self.func.defined_regs(def).map(Some).eq(inputs.iter().map(|input| input.reg()));
            return (same_parts && self.ty(whole) == ty).then(|| self.reuse(whole))?;
        }
        match (opcode, self.func.opcode(def)) {
            (G_TRUNC | G_ANYEXT, G_IMPLICIT_DEF) => Some(self.undef(ty)),
            (G_TRUNC | G_ANYEXT | G_SEXT, G_CONSTANT) => {
                let value = self.func.constant(source)?;
                Some(self.constant(ty, value))
            }
            (G_ZEXT, G_CONSTANT) => {
                let value = self.func.unsigned_constant(source)?;
                Some(self.wide_constant(ty, &[value]))
            }
            (G_BITCAST, G_BITCAST) | (G_ANYEXT, G_TRUNC) | (G_TRUNC, G_ANYEXT | G_ZEXT | G_SEXT) => {
                let inner = self.func.input(def, 0);
                (self.ty(inner) == ty).then(|| self.reuse(inner))?
            }
            (G_INTTOPTR, G_PTRTOINT) | (G_PTRTOINT, G_INTTOPTR) => {
                let inner = self.func.input(def, 0);
                (self.ty(inner) == ty && self.ty(source).bits() >= ty.bits()).then(|| self.reuse(inner))?
            }
            _ => None,
        }
    }
}
