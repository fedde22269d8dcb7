//! Demanded bits: which bits of each register anything reads.

use gmir::analysis::Cfg;
use gmir::bits::mask;
use gmir::op::*;
use gmir::{Function, Inst, InstFlags, Opcode, Reg};
use index_vec::IndexVec;

use crate::CombineTarget;

const ALL: u64 = u64::MAX;

/// The opcodes for which [`DemandedBits::propagate`] has a case. Most of a function is spared a look at its types.
#[inline(always)]
fn may_ignore_bits(opcode: Opcode) -> bool {
    #[rustfmt::skip]
    let is_shared = matches!(opcode,
        COPY | G_SELECT | G_STORE | G_MERGE_VALUES | G_UNMERGE_VALUES
        | G_AND | G_OR | G_XOR | G_ADD | G_SUB | G_MUL
        | G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT | G_SEXT_INREG
        | G_SHL | G_LSHR | G_ASHR | G_UBFX | G_SBFX | G_FSHR
    );
    is_shared || opcode.is_intrinsic() || opcode.is_target()
}

/// Found in one walk backwards, from constants alone. Were known bits used too, a mask could be dropped as unread
/// because of the very zeros that it provides.
#[derive(Default)]
pub(crate) struct DemandedBits {
    bits: IndexVec<Reg, u64>,
    broken_promises: Vec<Inst>,
}

impl DemandedBits {
    /// Everything, for a register that is new, a vector, or wider than 64 bits.
    #[inline]
    pub fn of(&self, reg: Reg) -> u64 {
        self.bits.get(reg).copied().unwrap_or(ALL)
    }

    /// Makes everything demanded.
    pub fn clear(&mut self) {
        self.bits.clear();
    }

    /// It also drops the promises, such as `nsw`, that a change in unread bits could break.
    pub fn compute(&mut self, func: &mut Function, cfg: &Cfg, target: &impl CombineTarget) {
        self.bits.clear();
        self.bits.resize(func.regs.len(), 0);
        self.walk(func, cfg, target);
        for inst in self.broken_promises.drain(..) {
            func.set_flags(inst, func.flags(inst) - InstFlags::INTEGER_PROMISES);
        }
    }

    fn walk(&mut self, func: &Function, cfg: &Cfg, target: &impl CombineTarget) {
        for &block in cfg.order() {
            func.phis(block).for_each(|phi| self.demand_all(func, phi, ALL));
        }
        for &block in cfg.order().iter().rev() {
            let is_reachable = cfg.is_reachable(block);
            for inst in func.insts_reversed(block) {
                if !is_reachable || !may_ignore_bits(func.opcode(inst)) || self.propagate(func, inst, target).is_none()
                {
                    self.demand_all(func, inst, ALL);
                }
            }
        }
    }

    #[inline(always)]
    fn demand_all(&mut self, func: &Function, inst: Inst, bits: u64) {
        match func.plain(inst) {
            Some(plain) if plain.reads().is_empty() => {}
            Some(plain) => plain.padded_reads.into_iter().for_each(|reg| self.bits[reg] |= bits),
            None => func.used_regs(inst).for_each(|reg| self.bits[reg] |= bits),
        }
    }

    /// `None` where the instruction reads all of its inputs.
    #[inline]
    fn propagate(&mut self, func: &Function, inst: Inst, target: &impl CombineTarget) -> Option<()> {
        let opcode = func.opcode(inst);
        let first = func.plain(inst).map_or_else(|| func.operands(inst).first()?.reg(), |plain| Some(plain.result))?;
        let ty = func.ty(first);
        if !ty.is_scalar() || ty.bits() > 64 {
            return None;
        }
        let (width, all) = (ty.bits(), mask(ty.bits()));
        let out = self.bits[first] & all;
        if func.flags(inst).intersects(InstFlags::INTEGER_PROMISES) {
            if out == all {
                return None;
            }
            self.broken_promises.push(inst);
        }
        if out == all && matches!(opcode, G_XOR | G_ADD | G_SUB | G_MUL | G_SELECT) {
            return None;
        }
        let constant = |index| func.unsigned_constant(func.input(inst, index));
        let shift = || constant(1).filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        // A result bit above a signed field is a copy of its top bit.
        let signed_field = |size: u32| out & mask(size) | u64::from(out & !mask(size) != 0) << (size - 1);
        let up_to_highest = mask(64 - out.leading_zeros());
        let mut demand = |masks: &[u64]| {
            for (index, input) in func.inputs(inst).iter().enumerate() {
                if let Some(reg) = input.used_reg() {
                    self.bits[reg] |= masks.get(index).unwrap_or(&ALL);
                }
            }
        };
        match opcode {
            G_AND => demand(&[out & constant(1).unwrap_or(ALL), out]),
            G_OR => demand(&[out & !constant(1).unwrap_or(0), out]),
            G_XOR => demand(&[out, out]),
            G_ADD | G_SUB | G_MUL => demand(&[up_to_highest, up_to_highest]),
            G_SELECT => demand(&[ALL, out, out]),
            G_TRUNC | G_ANYEXT | G_ZEXT => demand(&[out]),
            COPY => func.copied_from(first).map(|_| demand(&[out]))?,
            G_SEXT => demand(&[signed_field(func.ty(func.input(inst, 0)).bits())]),
            G_SEXT_INREG => demand(&[signed_field(func.input_imm(inst, 1) as u32)]),
            G_SHL => demand(&[shift().map_or(up_to_highest, |amount| out >> amount)]),
            G_LSHR => demand(&[out << shift()?]),
            G_ASHR => shift().map(|amount| demand(&[signed_field(width - amount) << amount]))?,
            G_UBFX | G_SBFX => {
                let size = constant(2).filter(|size| (1..=width.into()).contains(size))? as u32;
                demand(&[if opcode == G_UBFX { out & mask(size) } else { signed_field(size) } << shift()?]);
            }
            G_FSHR => {
                let amount = (constant(2)? % u64::from(width)) as u32;
                demand(&[out.unbounded_shr(width - amount), out << amount]);
            }
            G_MERGE_VALUES if func.inputs(inst).len() == 2 => demand(&[out, out >> (width / 2)]),
            G_UNMERGE_VALUES => {
                let whole = Some(func.input(inst, 0)).filter(|&whole| func.ty(whole).bits() <= 64)?;
                let parts = func.defined_regs(inst).rev();
                self.bits[whole] |= parts.fold(0, |bits, part| bits << width | self.bits[part] & all);
            }
            G_STORE => demand(&[mask(func.memory(inst)?.ty.bytes() * 8)]),
            _ if opcode.is_intrinsic() || opcode.is_target() => {
                self.demand_all(func, inst, target.demanded_by(func, inst))
            }
            _ => return None,
        }
        Some(())
    }
}
