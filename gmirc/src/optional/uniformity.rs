//! `print-machine-uniformity`: which values, branches and cycles are divergent, in the layout of LLVM 22.

use std::collections::BTreeSet;

use gmir::analysis::{Cycle, Cycles, LaneFacts, Uniformity};
use gmir::text::Dump;
use gmir::{Block, Function, Inst, Operand, PassContext, Reg, Target};

pub(super) fn print<T: Target>(function: &Function, context: &mut PassContext<'_, T>) -> String {
    let LaneFacts { uniformity, cycles, .. } = context.analyses.uniformity(function, context.target);
    let dump = Dump::new(function, context.module);
    let text = format!("MachineUniformityInfo for function: @{}\n", function.name);
    let mut report = Report { function, target: context.target, uniformity, cycles, dump, text };
    let has_divergence = function.regs.indices().any(|reg| report.uniformity.is_divergent(reg))
        || function.layout().any(|block| report.ends_divergently(block));
    if !has_divergence {
        return report.text + "ALL VALUES UNIFORM\n";
    }
    report.cycles();
    report.temporal_divergence();
    function.layout().for_each(|block| report.block(block));
    report.text
}

struct Report<'a> {
    function: &'a Function,
    target: &'a dyn Target,
    uniformity: &'a Uniformity,
    cycles: &'a Cycles,
    dump: Dump<'a>,
    text: String,
}

impl Report<'_> {
    fn cycles(&mut self) {
        let (cycles, uniformity) = (self.cycles, self.uniformity);
        let all = BTreeSet::from_iter(self.function.layout().filter_map(|block| cycles.innermost(block)));
        // Lanes may be anywhere in a cycle that they enter at different blocks.
        let is_entered_apart = |cycle| !cycles.is_reducible(cycle) && uniformity.is_join(cycles.header(cycle));
        let has_exit = |cycle| {
            let leaves = |&block: &Block| self.function.successors(block).any(|next| !cycles.contains(cycle, next));
            uniformity.is_divergent_cycle(cycle) && cycles.blocks(cycle).iter().any(leaves)
        };
        let lists: [(_, &dyn Fn(Cycle) -> bool); 2] =
            [("CYCLES ASSUMED DIVERGENT", &is_entered_apart), ("CYCLES WITH DIVERGENT EXIT", &has_exit)];
        for (heading, belongs) in lists {
            let listed = all.iter().rev().filter(|&&cycle| belongs(cycle));
            let lines = String::from_iter(listed.map(|&cycle| format!("  {}\n", self.cycle(cycle))));
            if !lines.is_empty() {
                self.text += &format!("{heading}:\n{lines}");
            }
        }
    }

    fn cycle(&self, cycle: Cycle) -> String {
        let (function, cycles) = (self.function, self.cycles);
        let depth = std::iter::successors(Some(cycle), |&inner| cycles.parent(inner)).count();
        let is_entry =
            |&&block: &&Block| function.predecessors(block).iter().any(|&from| !cycles.contains(cycle, from));
        let (entries, others): (Vec<_>, Vec<_>) = cycles.blocks(cycle)[1..].iter().rev().partition(is_entry);
        let names =
            |blocks: Vec<&Block>| String::from_iter(blocks.iter().map(|&&it| format!(" {}", self.dump.block(it))));
        format!("depth={depth}: entries({}{}){}", self.dump.block(cycles.header(cycle)), names(entries), names(others))
    }

    /// The outermost cycle that lanes leave apart between the definition of a value and this reader.
    fn cycle_left(&self, value: Reg, reader: Inst) -> Option<Cycle> {
        self.uniformity.divergent_cycles_left(self.function, self.cycles, value, self.function.block_of(reader)).last()
    }

    fn temporal_divergence(&mut self) {
        let (function, mut entries) = (self.function, String::new());
        for reader in function.all_insts() {
            for value in function.used_regs(reader).filter(|&value| !self.uniformity.is_divergent(value)) {
                if let Some((def, cycle)) = function.def(value).zip(self.cycle_left(value, reader)) {
                    entries += &format!("Value         :{}: {}\n", self.dump.register(value), self.dump.inst(def));
                    entries += &format!("Used by       :{}\n", self.dump.inst(reader));
                    entries += &format!("Outside cycle :{}\n\n", self.cycle(cycle));
                }
            }
        }
        if !entries.is_empty() {
            self.text += &format!("\nTEMPORAL DIVERGENCE LIST:\n{entries}");
        }
    }

    fn ends_divergently(&self, block: Block) -> bool {
        self.function.terminators(block).any(|inst| {
            let differs = |value| self.uniformity.is_divergent(value) || self.cycle_left(value, inst).is_some();
            self.target.splits_wave(self.function, inst) || self.function.used_regs(inst).any(differs)
        })
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let margin = |is_divergent| if is_divergent { "  DIVERGENT: " } else { "             " };
        self.text += &format!("\nBLOCK {}\nDEFINITIONS\n", self.dump.block(block));
        for inst in function.insts(block) {
            let mut line = None;
            for &operand in function.operands(inst) {
                let (name, is_divergent) = match operand {
                    Operand::Reg(reg, how) if how.is_def() => {
                        (self.dump.register(reg), self.uniformity.is_divergent(reg))
                    }
                    Operand::Phys(reg, how) if how.is_def() => (self.dump.physical_register(reg), false),
                    _ => continue,
                };
                let line = line.get_or_insert_with(|| self.dump.inst(inst));
                self.text += &format!("{}{name}: {line}\n", margin(is_divergent));
            }
        }
        self.text += "TERMINATORS\n";
        let margin = margin(self.ends_divergently(block));
        for inst in Vec::from_iter(function.terminators(block)).into_iter().rev() {
            self.text += &format!("{margin}{}\n", self.dump.inst(inst));
        }
        self.text += "END BLOCK\n";
    }
}
