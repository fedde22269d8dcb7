//! Takes an address apart into the terms that an instruction can add up by itself. Nothing here emits.

use crate::amdgpu::prelude::*;

/// An address as a register plus a constant.
#[derive(Clone, Copy)]
pub struct Displaced {
    pub base: Reg,
    pub offset: i64,
    /// The base points into the same object as the sum.
    pub is_in_object: bool,
    /// That, or at least the sum does not wrap around.
    pub stays_in_bounds: bool,
}

/// A sum of two registers.
#[derive(Clone, Copy)]
pub struct Sum {
    pub terms: [Reg; 2],
    pub flags: InstFlags,
}

impl Cx<'_> {
    /// The addition that makes a value. An `or` of values with no bit in common is one.
    ///
    /// It may be in another block, where the register is a vector one: each lane keeps the inputs that it added.
    pub(super) fn sum(&mut self, value: Reg) -> Option<Sum> {
        let def = self.func.def(self.trace(value).reg)?;
        let mut flags = self.func.flags(def);
        match self.func.opcode(def) {
            G_PTR_ADD | G_ADD => {}
            G_OR => {
                let [left, right] = self.func.input_regs(def);
                (flags.contains(InstFlags::DISJOINT) || self.known(left).is_disjoint_from(self.known(right)))
                    .then(|| flags = InstFlags::NUW)?;
            }
            _ => return None,
        }
        let (terms, ty) = (self.func.input_regs(def), self.func.ty(self.func.result(def, 0)));
        let is_whole = !ty.is_vector() && terms.iter().all(|&term| self.func.ty(term).bits() == self.size(value));
        let is_local = self.func.block_of(def) == self.func.block_of(self.inst);
        (is_whole && (is_local || terms.iter().all(|&term| self.is_readable_later(term))))
            .then_some(Sum { terms, flags })
    }

    /// A scalar that changes in a loop no longer has the value that a lane saw, once that lane has left the loop.
    fn is_readable_later(&self, value: Reg) -> bool {
        let trace = self.trace(value);
        let in_entry = |def| Some(self.func.block_of(def)) == self.func.entry();
        trace.constant.is_some()
            || self.is(trace.reg, VECTOR)
            || self.frame_index(value).is_some()
            || self.func.def(trace.reg).is_some_and(in_entry)
    }

    /// Takes off all the constants that are added last.
    pub(super) fn displaced(&mut self, address: Reg) -> Displaced {
        let mut displaced = Displaced::whole(address);
        for _ in 0..MAX_LOOK_BACK {
            let Some(Sum { terms: [left, right], flags }) = self.sum(displaced.base) else { break };
            let (base, offset, promises) = match [left, right].map(|term| self.trace(term).constant) {
                [_, Some(offset)] => (left, offset, InstFlags::INBOUNDS | InstFlags::NUW),
                // Here the constant is the pointer, and `inbounds` says nothing of the index.
                [Some(offset), _] => (right, offset, InstFlags::NUW),
                _ => break,
            };
            let offset = gmir::bits::sign_extend(displaced.offset.wrapping_add(offset) as u64, self.size(address));
            let is_in_object = displaced.is_in_object && (flags & promises).contains(InstFlags::INBOUNDS);
            let stays_in_bounds = displaced.stays_in_bounds && flags.intersects(promises);
            displaced = Displaced { base, offset, is_in_object, stays_in_bounds };
        }
        displaced
    }

    /// A 64-bit address as a scalar base and an offset that is an unsigned word. The offset still has 64 bits.
    pub(super) fn base_and_word(&mut self, address: Reg) -> Option<(Reg, Reg)> {
        let [left, right] = self.sum(address)?.terms;
        [(left, right), (right, left)].into_iter().find_map(|(base, offset)| {
            let base = self.scalar(base)?;
            (self.known(offset).unsigned_width() <= 32).then_some((base, offset))
        })
    }

    /// The scalar register of which the value is a copy.
    pub(super) fn scalar(&self, value: Reg) -> Option<Reg> {
        Some(self.trace(value).reg).filter(|&origin| self.is(origin, SCALAR))
    }

    pub(super) fn frame_index(&self, value: Reg) -> Option<Operand> {
        Some(self.func.inputs(self.traced_def(value, G_FRAME_INDEX)?)[0])
    }
}

impl Displaced {
    pub fn whole(address: Reg) -> Displaced {
        Displaced { base: address, offset: 0, is_in_object: true, stays_in_bounds: true }
    }
}
