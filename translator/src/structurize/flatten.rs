//! Short arms of divergent branches, run for all lanes. The wave would run them anyway, and a select costs less than to
//! switch lanes off and on.

use gmir::op::*;
use gmir::pass::fired;
use gmir::{Block, Function, InsertPoint, Inst, Props, Reg, Ty};
use index_vec::IndexVec;

use super::bundle::Test;
use super::graph::{Edge, Graph, Run};
use super::rule;

/// In instructions, about. A longer arm is worth skipping where no lane takes it.
const LONGEST_ARM: u32 = 6;
/// In words: what the switches around one arm cost.
const MOST_SELECTS: u32 = 2;

/// Empties such arms, and returns whether there were any.
pub(super) fn run(func: &mut Function, graph: &mut Graph, entries: &IndexVec<Block, u32>) -> bool {
    let mut has_changed = false;
    for position in (0..graph.layout.len()).rev() {
        let block = graph.layout[position];
        let node = &graph.nodes[block];
        if let (&[taken, other], Some(condition), true) = (&node.edges[..], node.condition, node.is_divergent) {
            let mut branch = Branch { func, graph, entries, block };
            has_changed |= branch.flatten_arms([taken, other])
                || branch.fuse_tests(Test::of(condition), taken, other)
                || branch.fuse_tests(!Test::of(condition), other, taken);
        }
    }
    has_changed
}

struct Branch<'a> {
    func: &'a mut Function,
    graph: &'a mut Graph,
    entries: &'a IndexVec<Block, u32>,
    block: Block,
}

impl Branch<'_> {
    /// A triangle or a diamond.
    fn flatten_arms(&mut self, edges: [Edge; 2]) -> bool {
        let onward = edges.map(|edge| match self.graph.nodes[edge.to].edges[..] {
            [onward] if self.is_short_arm(edge.to) => Some(onward),
            _ => None,
        });
        let [taken, other] = [0, 1].map(|side| onward[side].unwrap_or(edges[side]));
        let arms = edges.iter().zip(onward).filter_map(|(edge, onward)| onward.and(Some(edge.to)));
        let is_gain = taken.to == other.to
            && self.selects(taken.values, other.values) < MOST_SELECTS + arms.clone().count() as u32;
        arms.filter(|_| is_gain).for_each(|arm| self.hoist(arm, rule::SHORT_ARM));
        is_gain
    }

    /// `a && b` and its like: the arm only tests again, and one of its ways is that of the lanes that skip it.
    fn fuse_tests(&mut self, enters: Test, arm: Edge, skip: Edge) -> bool {
        let node = &self.graph.nodes[arm.to];
        let (goes_on, onward, back_out) = match (&node.edges[..], node.condition.map(Test::of)) {
            (&[taken, other], Some(test)) if other.to == skip.to => (test, taken, other),
            (&[taken, other], Some(test)) if taken.to == skip.to => (!test, other, taken),
            _ => return false,
        };
        if !self.is_short_arm(arm.to) || self.selects(back_out.values, skip.values) > MOST_SELECTS {
            return false;
        }
        self.hoist(arm.to, rule::SHORT_CIRCUIT);
        let mut builder = self.graph.at_end(self.func, self.block);
        let (enters, goes_on) = (enters.build(&mut builder), goes_on.build(&mut builder));
        // The second test may be poison where the first fails.
        let never = builder.constant(Ty::S1, 0);
        let both = builder.select(enters, goes_on, never);
        let values = self.graph.choose_values(self.func, self.block, enters, [back_out.values, skip.values]);
        let node = &mut self.graph.nodes[self.block];
        (node.condition, node.edges[0], node.edges[1]) = (Some(both), onward, Edge { values, ..skip });
        true
    }

    fn is_short_arm(&self, arm: Block) -> bool {
        let add = |sum: u32, inst| Some(sum + cost(self.func, inst)?).filter(|&sum| sum <= LONGEST_ARM);
        self.entries[arm] == 1 && self.func.insts(arm).try_fold(0, add).is_some()
    }

    fn selects(&self, a: Run, b: Run) -> u32 {
        let words = |(&a, &b): (&Option<Reg>, &Option<Reg>)| {
            let [a, b] = [a?, b?].map(|value| self.func.resolve(value));
            (a != b).then(|| self.func.ty(a).bits().div_ceil(32))
        };
        self.graph.values(a).iter().zip(self.graph.values(b)).filter_map(words).sum()
    }

    fn hoist(&mut self, arm: Block, rule: &'static str) {
        self.func.last_inst(arm).into_iter().for_each(|last| fired(rule, self.func, last));
        while let Some(inst) = self.func.first_inst(arm) {
            match self.func.has(inst, Props::DEBUG) {
                true => self.func.erase(inst),
                false => self.func.move_inst(inst, InsertPoint::End(self.block)),
            }
        }
    }
}

/// `None` for what is dear, or must not run for other lanes.
fn cost(func: &Function, inst: Inst) -> Option<u32> {
    let words = |reg: Reg| func.ty(reg).lanes() * func.ty(reg).element_bits().div_ceil(32);
    let widest = || func.defined_regs(inst).chain(func.used_regs(inst)).map(words).max();
    match func.opcode(inst) {
        G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF | G_FREEZE | G_TRUNC | G_ANYEXT | G_BITCAST | G_INTTOPTR
        | G_PTRTOINT | G_MERGE_VALUES | G_UNMERGE_VALUES | G_BUILD_VECTOR | G_FNEG | G_FABS => Some(0),
        G_ADD | G_SUB | G_PTR_ADD | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ZEXT | G_SEXT | G_SMIN
        | G_SMAX | G_UMIN | G_UMAX | G_ICMP | G_SELECT | G_FCMP | G_FADD | G_FSUB | G_FMUL | G_FMA | G_FMINNUM
        | G_FMAXNUM | G_FCOPYSIGN => widest(),
        G_MUL | G_FPEXT | G_FPTRUNC | G_SITOFP | G_UITOFP | G_FPTOSI | G_FPTOUI => widest().filter(|&words| words == 1),
        _ => func.has(inst, Props::DEBUG).then_some(0),
    }
}
