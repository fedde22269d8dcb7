//! The readers of each register.

use crate::{Function, Inst, Reg};

/// A snapshot of which instructions read which register, in two flat arrays. Edits do not update it.
#[derive(Default)]
pub struct Users {
    /// Register `r` has `users[starts[r]..starts[r + 1]]`.
    starts: Vec<u32>,
    users: Vec<Inst>,
}

impl Users {
    /// The function must have no pending [replacements](Function::replace_reg).
    pub fn compute(&mut self, func: &Function) {
        let mut total = 0;
        self.starts.clear();
        self.starts.push(0);
        // Each entry starts one slot late, and filling moves it to where the next register begins.
        self.starts.extend(func.regs.indices().map(|reg| {
            total += func.use_count(reg);
            total - func.use_count(reg)
        }));
        self.users.clear();
        self.users.resize(total as usize, Inst::new(0));
        for inst in func.all_insts().filter(|&inst| !func.has(inst, crate::Props::DEBUG)) {
            for reg in func.used_regs(inst) {
                let slot = &mut self.starts[reg.index() + 1];
                self.users[*slot as usize] = inst;
                *slot += 1;
            }
        }
    }

    /// The readers, once for each operand. A register that is newer than the snapshot has none.
    #[inline]
    pub fn of(&self, reg: Reg) -> &[Inst] {
        match self.starts.get(reg.index()..reg.index() + 2) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        }
    }
}
