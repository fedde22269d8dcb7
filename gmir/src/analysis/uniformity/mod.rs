//! Which values are the same in all lanes that compute them.
//!
//! A value is divergent if the target says so, if an input is (data divergence), if it is a phi where lanes arrive
//! by different edges (control divergence), or if it reads a value of a cycle that lanes leave in different
//! iterations (temporal divergence).
//!
//! One walk decides nearly everything. An instruction that is uniform so far, and stands in a cycle, watches its
//! inputs, since divergence may still come round a back edge. So no instruction is looked at twice.

mod control;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;

use self::control::{Control, Finding};
use super::{Cfg, Cycle, Cycles, Dominators, Lists};
use crate::target::Divergence;
use crate::{Block, Function, Inst, Props, Reg, Target};

/// Watching each of the cycles that a value leaves would be quadratic in a deep nest. An instruction that reads across
/// more than these turns divergent with any cycle.
const WATCHED_DEPTH: usize = 64;

#[derive(Default)]
pub struct Uniformity {
    values: IndexVec<Reg, Value>,
    joins: IndexVec<Block, bool>,
    divergent_cycles: IndexVec<Cycle, bool>,
    /// For each cycle, the nearest divergent one among itself and those around it.
    nearest_divergent: IndexVec<Cycle, Option<Cycle>>,
    has_divergent_cycle: bool,
    value_watchers: Lists<Inst>,
    cycle_watchers: Lists<Inst>,
    /// Those that read across more than [`WATCHED_DEPTH`] cycles.
    far_watchers: Vec<Inst>,
    /// Instructions that have turned divergent, and whose watchers have not been told.
    turned: Vec<Inst>,
    findings: Vec<Finding>,
    control: Control,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Unseen,
    UniformSoFar,
    AlwaysUniform,
    OfWave,
    Divergent,
}

/// What the analysis reads.
#[derive(Clone, Copy)]
pub(super) struct Graph<'a> {
    pub func: &'a Function,
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
    pub cycles: &'a Cycles,
}

impl Uniformity {
    /// A register that is newer than the analysis is uniform until it is [marked](Self::set_divergent).
    #[inline]
    pub fn is_divergent(&self, reg: Reg) -> bool {
        self.values.get(reg) == Some(&Value::Divergent)
    }

    /// Whether lanes may come to the block by different edges.
    pub fn is_join(&self, block: Block) -> bool {
        self.joins[block]
    }

    /// Whether lanes may leave the cycle in different iterations.
    pub fn is_divergent_cycle(&self, cycle: Cycle) -> bool {
        self.divergent_cycles[cycle]
    }

    pub fn has_divergent_cycle(&self) -> bool {
        self.has_divergent_cycle
    }

    /// The divergent cycles across whose exits `reg` is read in `block`, innermost first. Where there is one, each lane
    /// must see the value of the iteration in which it left.
    #[inline]
    pub fn divergent_cycles_left(
        &self,
        func: &Function,
        cycles: &Cycles,
        reg: Reg,
        block: Block,
    ) -> impl Iterator<Item = Cycle> {
        let nearest = |cycle: Option<Cycle>| self.nearest_divergent[cycle?];
        std::iter::successors(nearest(self.cycles_left(func, cycles, reg, block).next()), move |&inner| {
            nearest(cycles.parent(inner))
        })
        .take_while(move |&cycle| !cycles.contains(cycle, block))
    }

    /// For a pass that keeps the analysis true while it edits.
    pub fn set_divergent(&mut self, reg: Reg) {
        self.values.resize(self.values.len().max(reg.index() + 1), Value::UniformSoFar);
        self.values[reg] = Value::Divergent;
    }

    pub(super) fn compute(&mut self, graph: Graph<'_>, target: &impl Target) {
        let Graph { func, cfg, cycles, .. } = graph;
        refill(&mut self.values, func.regs.len(), Value::Unseen);
        refill(&mut self.joins, func.blocks.len(), false);
        refill(&mut self.divergent_cycles, cycles.len(), false);
        self.value_watchers.reset(func.regs.len());
        self.cycle_watchers.reset(cycles.len());
        self.far_watchers.clear();
        self.has_divergent_cycle = false;
        self.control.reset();
        // An unreachable block comes last, and may feed a phi anywhere.
        let has_unreachable = cfg.reachable().len() < cfg.order().len();
        for &block in cycles.order() {
            let must_watch = has_unreachable || cycles.innermost(block).is_some();
            for inst in func.insts(block) {
                if !self.decide_at_a_glance(func, target, inst, must_watch) {
                    self.visit(graph, target, inst, must_watch);
                }
            }
        }
        refill(&mut self.nearest_divergent, cycles.len(), None);
        for (cycle, &is_divergent) in self.divergent_cycles.iter_enumerated().rev() {
            let outer = cycles.parent(cycle).and_then(|parent| self.nearest_divergent[parent]);
            self.nearest_divergent[cycle] = if is_divergent { Some(cycle) } else { outer };
        }
    }

    /// Decides a plain instruction that only follows its inputs, if one is divergent or it has none.
    #[inline(always)]
    fn decide_at_a_glance(&mut self, func: &Function, target: &impl Target, inst: Inst, must_watch: bool) -> bool {
        let Some(plain) = func.plain(inst) else { return func.opcode(inst) == crate::op::G_BR };
        let ([a, b, c], result) = (plain.padded_reads, plain.result);
        let is_divergent = |reg: Reg| self.values[reg] == Value::Divergent;
        let value = match is_divergent(a) | is_divergent(b) | is_divergent(c) {
            true if !must_watch || self.value_watchers.get(result.index()).next().is_none() => Value::Divergent,
            false if plain.reads().is_empty() => Value::UniformSoFar,
            _ => return false,
        };
        let follows = !func.opcode(inst).is_phi()
            && !func.has(inst, Props::BRANCH)
            && target.divergence(func, inst, result) == Divergence::OfInputs;
        if follows {
            self.values[result] = value;
        }
        follows
    }

    #[inline(never)]
    fn visit(&mut self, graph: Graph<'_>, target: &impl Target, inst: Inst, must_watch: bool) {
        let func = graph.func;
        let (mut depends_on_inputs, mut is_source) = (false, false);
        for reg in func.defined_regs(inst) {
            self.values[reg] = match target.divergence(func, inst, reg) {
                _ if func.opcode(inst).is_phi() && self.merges_wave_values(func, target, inst) => Value::OfWave,
                Divergence::OfInputs => Value::UniformSoFar,
                Divergence::AlwaysUniform => Value::AlwaysUniform,
                Divergence::OfWave => Value::OfWave,
                Divergence::AlwaysDivergent => Value::Divergent,
            };
            depends_on_inputs |= self.values[reg] == Value::UniformSoFar;
            is_source |= self.values[reg] == Value::Divergent;
        }
        if is_source && must_watch {
            for reg in func.defined_regs(inst).filter(|&reg| self.values[reg] == Value::Divergent) {
                self.turned.extend(self.value_watchers.get(reg.index()));
            }
        }
        let is_branch = func.has(inst, Props::BRANCH);
        if (depends_on_inputs || is_branch)
            && ((is_branch && target.splits_wave(func, inst)) || self.reads_divergence(graph, inst, must_watch))
        {
            self.turn(graph, inst);
        }
        if !(self.turned.is_empty() && self.findings.is_empty()) {
            self.settle(graph);
        }
    }

    fn merges_wave_values(&self, func: &Function, target: &impl Target, phi: Inst) -> bool {
        func.used_regs(phi).any(|reg| match self.values[reg] {
            Value::Unseen => func.def(reg).is_some_and(|def| target.divergence(func, def, reg) == Divergence::OfWave),
            value => value == Value::OfWave,
        })
    }

    /// If the answer is no, and may yet change, the instruction becomes a watcher.
    #[inline]
    fn reads_divergence(&mut self, graph: Graph<'_>, inst: Inst, must_watch: bool) -> bool {
        let Graph { func, cycles, .. } = graph;
        let block = func.block_of(inst);
        if func.used_regs(inst).any(|reg| self.values[reg] == Value::Divergent)
            || (self.joins[block] && func.opcode(inst).is_phi() && differs_by_edge(graph, inst))
        {
            return true;
        }
        if cycles.is_empty() && !must_watch {
            return false;
        }
        for reg in func.used_regs(inst) {
            for (depth, cycle) in self.cycles_left(func, cycles, reg, block).enumerate() {
                if self.divergent_cycles[cycle] || depth == WATCHED_DEPTH && self.has_divergent_cycle {
                    return true;
                }
                if depth == WATCHED_DEPTH {
                    self.far_watchers.push(inst);
                    break;
                }
                self.cycle_watchers.push(cycle.index(), inst);
            }
            if must_watch {
                self.value_watchers.push(reg.index(), inst);
            }
        }
        false
    }

    /// The cycles in which `reg` changes and `block` does not lie.
    #[inline]
    fn cycles_left<'a>(
        &self,
        func: &Function,
        cycles: &'a Cycles,
        reg: Reg,
        block: Block,
    ) -> impl Iterator<Item = Cycle> + use<'a> {
        let leaves = |&def: &Inst| {
            cycles.innermost(func.block_of(def)).is_some_and(|cycle| !cycles.contains(cycle, block))
                && self.values.get(reg) != Some(&Value::OfWave)
                && !is_invariant(func, def)
        };
        cycles.left_between(func.def(reg).filter(leaves).map_or(block, |def| func.block_of(def)), block)
    }

    #[inline]
    fn turn(&mut self, Graph { func, cfg, cycles, .. }: Graph<'_>, inst: Inst) {
        for reg in func.defined_regs(inst) {
            if self.values[reg] == Value::UniformSoFar {
                self.values[reg] = Value::Divergent;
                self.turned.extend(self.value_watchers.get(reg.index()));
            }
        }
        if func.has(inst, Props::BRANCH) && cfg.is_reachable(func.block_of(inst)) {
            self.control.diverge(func, cfg, cycles, func.block_of(inst), &mut self.findings);
        }
    }

    fn settle(&mut self, graph: Graph<'_>) {
        loop {
            while let Some(inst) = self.turned.pop() {
                self.turn(graph, inst);
            }
            match self.findings.pop() {
                None => return,
                Some(Finding::Join(block)) => {
                    if !std::mem::replace(&mut self.joins[block], true) {
                        self.turned.extend(graph.func.phis(block).filter(|&phi| differs_by_edge(graph, phi)));
                    }
                }
                Some(Finding::DivergentCycle(cycle)) => {
                    if !std::mem::replace(&mut self.divergent_cycles[cycle], true) {
                        self.has_divergent_cycle = true;
                        self.turned.append(&mut self.far_watchers);
                        self.turned.extend(self.cycle_watchers.get(cycle.index()));
                    }
                }
            }
        }
    }
}

fn refill<I: index_vec::Idx, T: Clone>(table: &mut IndexVec<I, T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}

/// Constants, addresses of globals and the like, which are the same in every iteration.
fn is_invariant(func: &Function, inst: Inst) -> bool {
    let reads_register = |input: &crate::Operand| input.reg().is_some() || input.phys().is_some();
    func.is_removable(inst) && !func.opcode(inst).is_intrinsic() && !func.inputs(inst).iter().any(reads_register)
}

/// Whether it matters by which edge a lane comes to the phi.
///
/// An undefined value that comes straight from the block's dominator does not count: the wave takes that edge only
/// when no lane went another way, so one scalar register serves all lanes.
fn differs_by_edge(Graph { func, dominators, .. }: Graph<'_>, phi: Inst) -> bool {
    let (result, bypass) = (func.result(phi, 0), dominators.parent(func.block_of(phi)));
    let mut values = func.incoming(phi).filter(|&(reg, from)| !(Some(from) == bypass && func.is_undef(reg)));
    let first = values.next().map_or(result, |(reg, _)| reg);
    values.any(|(reg, _)| reg != first)
}
