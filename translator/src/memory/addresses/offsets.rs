//! Takes the constants out of the arithmetic of one address.

use gmir::op::*;
use gmir::{Builder, Reg, operands};

use super::Site;
use super::sum::{Factor, Widening};

const MOST_DEPTH: u32 = 6;

impl Site<'_> {
    /// Builds a value that is less than `reg` by a constant, and returns both. Each new instruction stands where the
    /// one that it replaces does, so nothing moves into a loop.
    pub(super) fn without_offset(&mut self, reg: Reg, depth: u32) -> Option<(Reg, i64)> {
        let def = self.func.def(reg).filter(|_| depth < MOST_DEPTH)?;
        // An instruction that others read stays, so none is built in its place.
        let is_own = depth == 0 || self.func.has_one_use(reg);
        let (opcode, ty) = (self.func.opcode(def), self.func.ty(reg));
        if let Some((rest, offset)) = self.added_constant(reg) {
            let inner = if is_own { self.without_offset(rest, depth + 1) } else { None };
            let (rest, more) = inner.unwrap_or((rest, 0));
            return Some((rest, offset.wrapping_add(more)));
        } else if !is_own {
            return None;
        }
        if let Some(narrow) = self.algebra().extended(Factor::whole(reg)) {
            // The extension stays what it is: only an unsigned index can lie beside a scalar base.
            let widening = if opcode == G_ZEXT { Widening::Unsigned } else { Widening::Signed };
            let (rest, offset) = self.algebra().displaced(Factor { widening, ..narrow })?;
            return Some((Builder::before(self.func, def).cast(opcode, ty, rest.reg), offset));
        }
        let (opcode, [left, right]) = match opcode {
            G_PTR_ADD => (opcode, self.func.input_regs(def)),
            _ => self
                .algebra()
                .distributed(Factor::whole(reg))
                .map(|(opcode, inputs)| (opcode, inputs.map(|it| it.reg)))?,
        };
        let (inputs, offset) = if matches!(opcode, G_SHL | G_MUL) {
            let constant = self.func.constant(right)?;
            let scale = if opcode == G_SHL { 1 << self.func.unsigned_constant(right)? } else { constant };
            let (left, offset) = self.without_offset(left, depth + 1)?;
            (operands![left, right], offset.wrapping_mul(scale))
        } else {
            (self.func.ty(right).bits() == ty.bits()).then_some(())?;
            let parts = [left, right].map(|input| self.without_offset(input, depth + 1));
            parts[0].or(parts[1])?;
            let [(left, a), (right, b)] = [parts[0].unwrap_or((left, 0)), parts[1].unwrap_or((right, 0))];
            (operands![left, right], if opcode == G_SUB { a.wrapping_sub(b) } else { a.wrapping_add(b) })
        };
        Some((Builder::before(self.func, def).op(opcode, ty, &inputs), offset))
    }

    fn added_constant(&mut self, reg: Reg) -> Option<(Reg, i64)> {
        match self.func.def_with(reg, G_PTR_ADD).map(|def| self.func.input_regs(def)) {
            Some([base, index]) if self.func.ty(index).bits() == self.func.ty(reg).bits() => {
                Some((base, self.func.constant(index)?))
            }
            _ => self.algebra().displaced(Factor::whole(reg)).map(|(rest, offset)| (rest.reg, offset)),
        }
    }
}
