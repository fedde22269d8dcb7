//! Demanded bits: which bits of each register anything reads.

use gmir::analysis::{Cfg, SparseRegMap};
use gmir::bits::mask;
use gmir::op::*;
use gmir::{Function, Inst, InstFlags, Opcode, Plain, Reg};

use crate::CombineTarget;

const ALL: u64 = u64::MAX;

/// How much of its inputs an opcode reads. Most of a function is spared a closer look.
#[derive(Clone, Copy)]
enum Reads {
    All,
    /// All, if all of its result is read.
    AsItIsRead,
    Part,
}

/// For the opcodes that all targets share.
static READS: [Reads; INFO.len()] = {
    let (mut table, mut number) = ([Reads::All; _], 0);
    while number < Opcode::FIRST_TARGET {
        table[number as usize] = match Opcode(number) {
            COPY | G_SELECT | G_XOR | G_ADD | G_SUB | G_MUL | G_MERGE_VALUES | G_ANYEXT | G_ZEXT | G_SEXT => {
                Reads::AsItIsRead
            }
            G_STORE | G_UNMERGE_VALUES | G_AND | G_OR | G_TRUNC | G_SEXT_INREG | G_INTRINSIC => Reads::Part,
            G_SHL | G_LSHR | G_ASHR | G_UBFX | G_SBFX | G_FSHR => Reads::Part,
            _ => Reads::All,
        };
        number += 1;
    }
    table
};

/// Found in one walk backwards, from constants alone. Were known bits used too, a mask could be dropped as unread
/// because of the very zeros that it provides.
///
/// Only an instruction that ignores some bits says what it reads. A register that has more uses than have spoken is
/// read in full, so the others, phis among them, cost nothing.
#[derive(Default)]
pub(crate) struct DemandedBits {
    demands: SparseRegMap<Demand>,
    broken_promises: Vec<Inst>,
}

/// What some of the uses of a register read of it.
#[derive(Clone, Copy, Default)]
struct Demand {
    bits: u64,
    uses: u32,
}

impl DemandedBits {
    /// Everything, for a register that is new, a vector, or wider than 64 bits.
    #[inline]
    pub fn of(&self, reg: Reg) -> u64 {
        self.demands.get(reg).map_or(ALL, |demand| demand.bits)
    }

    /// Makes everything demanded.
    pub fn clear(&mut self) {
        self.demands.clear();
    }

    /// It also drops the promises, such as `nsw`, that a change in unread bits could break.
    pub fn compute(&mut self, func: &mut Function, cfg: &Cfg, target: &impl CombineTarget) {
        self.clear();
        for &block in cfg.order().iter().rev().filter(|&&block| cfg.is_reachable(block)) {
            for inst in func.insts_reversed(block) {
                let has_say = match READS.get(func.opcode(inst).index()) {
                    Some(Reads::All) => false,
                    Some(Reads::AsItIsRead) => func.plain(inst).is_some_and(|it| self.so_far(func, it.result) != ALL),
                    Some(Reads::Part) | None => true,
                };
                if has_say {
                    self.propagate(func, inst, target);
                }
            }
        }
        for (_, demand) in self.demands.entries_mut().filter(|(reg, demand)| demand.uses < func.use_count(*reg)) {
            demand.bits = ALL;
        }
        for inst in self.broken_promises.drain(..) {
            func.set_flags(inst, func.flags(inst) - InstFlags::INTEGER_PROMISES);
        }
    }

    #[inline(always)]
    fn so_far(&self, func: &Function, reg: Reg) -> u64 {
        let Demand { bits, uses } = self.demands.get(reg).copied().unwrap_or_default();
        if uses == func.use_count(reg) { bits } else { ALL }
    }

    /// For one use of `reg`.
    #[inline(always)]
    fn note(&mut self, func: &Function, reg: Reg, bits: u64) {
        if !bits & mask(func.ty(reg).bits()) == 0 {
            return;
        }
        let demand = self.demands.get_or_default(reg);
        *demand = Demand { bits: demand.bits | bits, uses: demand.uses + 1 };
    }

    /// `None` where the instruction reads all of its inputs.
    #[inline(never)]
    fn propagate(&mut self, func: &Function, inst: Inst, target: &impl CombineTarget) -> Option<()> {
        let opcode = func.opcode(inst);
        let first = func.plain(inst).map_or_else(|| func.operands(inst).first()?.reg(), |plain| Some(plain.result))?;
        let ty = func.ty(first);
        if !ty.is_scalar() || ty.bits() > 64 {
            return None;
        }
        let (width, all) = (ty.bits(), mask(ty.bits()));
        let out = self.so_far(func, first) & all;
        if func.flags(inst).intersects(InstFlags::INTEGER_PROMISES) {
            if out == all {
                return None;
            }
            self.broken_promises.push(inst);
        }
        let constant = |index| func.unsigned_constant(func.input(inst, index));
        let shift = || constant(1).filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        // A result bit above a signed field is a copy of its top bit.
        let signed_field = |size: u32| out & mask(size) | u64::from(out & !mask(size) != 0) << (size - 1);
        let up_to_highest = mask(64 - out.leading_zeros());
        let mut demand = |masks: &[u64]| {
            let reads = func.plain(inst).map_or(&[][..], Plain::reads);
            reads.iter().zip(masks).for_each(|(&reg, &bits)| self.note(func, reg, bits));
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
            G_MERGE_VALUES => (func.inputs(inst).len() == 2).then(|| demand(&[out, out >> (width / 2)]))?,
            G_UNMERGE_VALUES => {
                let whole = Some(func.input(inst, 0)).filter(|&whole| func.ty(whole).bits() <= 64)?;
                let parts = func.defined_regs(inst).rev();
                self.note(func, whole, parts.fold(0, |bits, part| bits << width | self.so_far(func, part) & all));
            }
            G_STORE => self.note(func, first, mask(func.memory(inst)?.ty.bytes() * 8)),
            _ => {
                let bits = Some(target.demanded_by(func, inst)).filter(|&bits| bits != ALL)?;
                func.used_regs(inst).for_each(|reg| self.note(func, reg, bits));
            }
        }
        Some(())
    }
}
