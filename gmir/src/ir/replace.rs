//! Replacing a register without finding its readers: it gets a forwarding link, which they follow later.

use super::edit::Regs;
use super::*;

impl Function {
    /// Makes every reader of `old` read `new`, in constant time.
    ///
    /// The use counts move at once. The operands follow when a [`Sweep`](crate::Sweep) reaches them, or with
    /// [`apply_replacements`](Self::apply_replacements); until then [`resolve`](Self::resolve) gives the new name.
    #[inline]
    pub fn replace_reg(&mut self, old: Reg, new: Reg) {
        let new = self.resolve(new);
        // One result of several may have been replaced before, and then has no readers left.
        if old != new && self.regs[old].replacement == Packed::NONE {
            let uses = std::mem::take(&mut self.regs[old].uses);
            self.regs[old].replacement = Packed::some(new);
            self.regs[new].uses += uses;
            self.stale_links += uses as usize;
        }
    }

    /// The register that has replaced this one, or itself.
    #[inline]
    pub fn resolve(&self, mut reg: Reg) -> Reg {
        while let Some(replacement) = self.regs[reg].replacement.get() {
            reg = replacement;
        }
        reg
    }

    /// Brings the inputs of one instruction up to date with [`replace_reg`](Self::replace_reg).
    #[inline(always)]
    pub fn resolve_inputs(&mut self, inst: Inst) {
        if !self.has_current_inputs(inst) {
            self.follow_links(inst);
        }
    }

    /// Whether a glance shows that [`resolve_inputs`](Self::resolve_inputs) has nothing to do.
    #[inline(always)]
    fn has_current_inputs(&self, inst: Inst) -> bool {
        let link = |reg: Reg| self.regs[reg].replacement.raw();
        let are_current =
            |&Plain { padded_reads: [a, b, c], .. }: &Plain| link(a) & link(b) & link(c) == Packed::<Reg>::NONE.raw();
        self.stale_links == 0 || self.plain(inst).is_some_and(are_current)
    }

    #[inline(never)]
    fn follow_links(&mut self, inst: Inst) {
        let data = &mut self.insts[inst];
        let mut links = 0;
        for operand in &mut self.operand_pool[data.input_range()] {
            if let Operand::Reg(reg, how) = operand {
                links += follow(&self.regs, reg, how) * usize::from(!how.flags.intersects(UNCOUNTED));
            }
        }
        if links == 0 {
            return;
        }
        if let Some(plain) = &mut data.plain {
            for reg in &mut plain.padded_reads {
                follow(&self.regs, reg, &mut { RegUse::READ });
            }
        }
        self.stale_links -= if data.block == Packed::NONE { 0 } else { links };
    }

    /// Brings all instructions up to date with [`replace_reg`](Self::replace_reg).
    pub fn apply_replacements(&mut self) {
        for inst in self.insts.indices() {
            if self.stale_links == 0 && !self.has_debug_insts {
                break;
            } else if self.has(inst, Props::DEBUG) {
                self.follow_links(inst);
            } else if self.is_placed(inst) {
                self.resolve_inputs(inst);
            }
        }
        debug_assert_eq!(self.stale_links, 0);
    }

    /// Tells the debugger which values are gone.
    pub fn forget_erased_values(&mut self) {
        if !self.has_debug_insts {
            return;
        }
        for inst in self.insts.indices() {
            if self.has(inst, Props::DEBUG) && self.is_placed(inst) {
                for index in 0..self.inputs(inst).len() {
                    if self.inputs(inst)[index].reg().is_some_and(|reg| self.def(reg).is_none()) {
                        self.set_input(inst, index, Operand::NoReg);
                    }
                }
            }
        }
    }
}

/// An operand with one of these is no use of its register.
pub(super) const UNCOUNTED: RegFlags = RegFlags::DEF.union(RegFlags::DEBUG);

/// Renames a register to the one that has replaced it, and returns the number of links on the way.
#[inline(always)]
fn follow(regs: &Regs, reg: &mut Reg, how: &mut RegUse) -> usize {
    let mut links = 0;
    while let Some(replacement) = regs[*reg].replacement.get() {
        (*reg, links) = (replacement, links + 1);
        how.flags.remove(RegFlags::KILLED);
    }
    links
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::ISA;

    fn assert_books_balance(func: &Function) {
        let (mut uses, mut links) = (vec![0; func.regs.len()], 0);
        for inst in func.all_insts() {
            let reads = Vec::from_iter(func.used_regs(inst));
            assert_eq!(func.plain(inst).map(Plain::reads), Some(&reads[..]).filter(|reads| reads.len() <= 3));
            for mut reg in reads {
                links += follow(&func.regs, &mut reg, &mut { RegUse::READ });
                uses[reg.index()] += 1;
            }
        }
        assert_eq!(Vec::from_iter(func.regs.indices().map(|reg| func.use_count(reg))), uses);
        assert_eq!(func.stale_links, links);
    }

    #[test]
    fn counts_and_summaries_stay_true_under_any_edits() {
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for _ in 0..50 {
            let mut func = Function::new(&ISA, "f");
            let block = func.new_block(None);
            func.append_block(block);
            let mut regs = vec![func.new_reg(Ty::S32, Constraint::None)];
            for _ in 0..60 {
                let inputs = Vec::from_iter((0..below(5)).map(|_| Operand::from(regs[below(regs.len())])));
                let (insts, reg) = (Vec::from_iter(func.all_insts()), regs[below(regs.len())]);
                match (below(10), insts.get(below(insts.len() + 1)).copied()) {
                    (0 | 1, Some(inst)) => func.replace_reg(func.result(inst, 0), reg),
                    (2, Some(inst)) => func.erase(inst),
                    (3, Some(inst)) => func.rewrite(inst, op::G_BUILD_VECTOR, &inputs),
                    (4, Some(inst)) => func.push_input(inst, reg.into()),
                    (5, Some(inst)) if !func.inputs(inst).is_empty() => func.set_input(inst, 0, reg),
                    (6, Some(inst)) => func.resolve_inputs(inst),
                    _ => {
                        let result = func.new_reg(Ty::S32, Constraint::None);
                        let at = InsertPoint::End(block);
                        func.define(at, op::G_BUILD_VECTOR, result, &inputs, OriginId::NONE);
                        regs.push(result);
                    }
                }
                assert_books_balance(&func);
            }
            func.apply_replacements();
            assert!(func.all_insts().flat_map(|inst| func.used_regs(inst)).all(|reg| func.resolve(reg) == reg));
            assert_books_balance(&func);
        }
    }
}
