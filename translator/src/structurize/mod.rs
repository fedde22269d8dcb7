//! The structurizer: from any control flow to branches at which lanes part and meet again in nested pairs.
//!
//! The graph is taken out of the function, tidied, and drawn anew in one walk, which follows the lanes and leaves every
//! uniform edge alone that it can. No block is copied.

mod bundle;
mod flatten;
mod graph;
mod loops;
mod merge;
mod order;
mod repair;
mod returns;
mod route;
mod tidy;
mod unmark;

use gmir::analysis::{Analyses, LaneFacts};
use gmir::pass::RuleInfo;
use gmir::{Block, Function, Inst, Intrinsic, IrModule, Pass, PassContext, Result, Target, Ty, op};

use self::graph::Graph;
use self::order::Order;
use self::repair::Repair;
use self::tidy::Tidy;

/// The intrinsics with which a target switches lanes off and on.
#[derive(Clone, Copy)]
pub struct Marks {
    /// The type of a set of lanes.
    pub mask: Ty,
    /// From a condition: whether to enter the arm, and the lanes that wait.
    pub enter: Intrinsic,
    /// From the lanes that have waited: whether to enter their arm, and the lanes that wait now.
    pub swap: Intrinsic,
    /// From a condition and the lanes that have left a loop: those that have left it now.
    pub leave: Intrinsic,
    /// From the lanes that have left a loop: whether those are all.
    pub repeat: Intrinsic,
    /// Switches the lanes that have waited on again.
    pub rejoin: Intrinsic,
}

/// A target whose waves can follow only one way at a time.
pub trait MarkedTarget: Target {
    fn marks(&self) -> Marks;

    /// Whether a front end has promised that the lanes agree on the branch that ends the block.
    fn is_vouched_for(&self, module: &IrModule, func: &Function, block: Block) -> bool;

    /// Makes a tail call an ordinary one, and returns its results as `model` does, which is the function's own return
    /// if it has one.
    fn call_and_return(&self, func: &mut Function, tail_call: Inst, model: Option<Inst>) -> Result<()>;
}

mod rule {
    pub const UNMARK: &str = "unmark";
    pub const TAIL_CALL: &str = "tail-call";
    pub const ONE_RETURN: &str = "one-return";
    pub const BYPASS: &str = "bypass";
    pub const SELECT: &str = "select";
    pub const CHAIN: &str = "chain";
    pub const SHORT_ARM: &str = "short-arm";
    pub const SHORT_CIRCUIT: &str = "short-circuit";
    pub const IF: &str = "if";
    pub const ELSE: &str = "else";
    pub const LOOP: &str = "loop";
    pub const ONE_ENTRY: &str = "one-entry";
    pub const FLAG: &str = "flag";
    pub const NUMBER: &str = "number";
    pub const CARRY: &str = "carry";

    pub const ALL: [(&str, &str); 15] = [
        (UNMARK, "makes the marked branches plain again where others lack their marks"),
        (TAIL_CALL, "makes a tail call an ordinary one where other lanes may return elsewhere"),
        (ONE_RETURN, "leads returns of one kind to a block of their own"),
        (BYPASS, "leads an edge past a block that has only phis"),
        (SELECT, "turns a branch whose ways differ only in the values of phis into selects"),
        (CHAIN, "joins a block to the only one that leads to it"),
        (SHORT_ARM, "runs a few cheap instructions for all lanes, so that selects can stand for a divergent branch"),
        (SHORT_CIRCUIT, "makes one test of two that share a way out, if the second is cheap"),
        (IF, "runs a block and all that it dominates for some lanes, while the others wait"),
        (ELSE, "goes on with just the lanes that have waited"),
        (LOOP, "lets lanes leave a loop one by one, at its end"),
        (ONE_ENTRY, "gives a cycle with several entries one header, which hands the lanes on"),
        (FLAG, "notes in a boolean which lanes are bound for a block"),
        (NUMBER, "notes in a number where each lane is bound, if there are many places"),
        (CARRY, "passes a value through the joins that now lie between it and its reader"),
    ];
}

/// New joins can make a phi divergent, and with it a branch, which takes another round. In this one all get marks.
const LAST_ROUND: u32 = 3;

/// The pass `structurizecfg`.
#[derive(Default)]
pub struct Structurizer {
    /// The blocks that end in a conditional branch without marks, and then those of them on which lanes can part.
    branches: Vec<Block>,
    graph: Graph,
    tidy: Tidy,
    order: Order,
    repair: Repair,
}

impl<T: MarkedTarget> Pass<T> for Structurizer {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        if !func.may_contain(op::G_BRCOND) {
            return Ok(());
        }
        let (target, module, marks) = (context.target, context.module, context.target.marks());
        let is_doubtful = |func: &Function, &block: &Block| !target.is_vouched_for(module, func, block);
        self.find_plain_branches(func, marks);
        if !self.branches.iter().any(|block| is_doubtful(func, block)) {
            return Ok(());
        }
        self.keep_divergent(func, target, context.analyses);
        if !self.branches.iter().any(|block| is_doubtful(func, block)) {
            return Ok(());
        }
        gmir::convergence::drop_tokens(func);
        returns::expand_tail_calls(func, target)?;
        for round in 0..=LAST_ROUND {
            if unmark::run(func, marks)? || round == LAST_ROUND {
                self.find_plain_branches(func, marks);
                if round < LAST_ROUND {
                    self.keep_divergent(func, target, context.analyses);
                }
            }
            self.redraw(func, marks, context.analyses)?;
            self.find_plain_branches(func, marks);
            self.keep_divergent(func, target, context.analyses);
            if self.branches.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(rule::ALL)
    }
}

impl Structurizer {
    fn find_plain_branches(&mut self, func: &Function, marks: Marks) {
        let is_plain =
            |&block: &Block| conditional(func, block).is_some_and(|it| unmark::mark_of(func, marks, it).is_none());
        self.branches.clear();
        self.branches.extend(func.layout().filter(is_plain));
    }

    fn keep_divergent(&mut self, func: &Function, target: &impl Target, analyses: &mut Analyses) {
        if !self.branches.is_empty() {
            let facts = analyses.uniformity(func, target);
            self.branches.retain(|&block| conditional(func, block).is_some_and(|it| is_divergent(func, &facts, it)));
        }
    }

    fn redraw(&mut self, func: &mut Function, marks: Marks, analyses: &mut Analyses) -> Result<()> {
        let Structurizer { branches, graph, tidy, order, repair } = self;
        func.erase_dead_code();
        graph.take(func, analyses.cfg(func))?;
        branches.iter().for_each(|&block| graph.nodes[block].is_divergent = true);
        returns::unify(func, graph);
        tidy.run(func, graph);
        graph.draw_edges(func);
        order.compute(func, graph, analyses);
        func.remove_all_edges();
        route::run(func, graph, order, marks)?;
        graph.put(func);
        repair.run(func, &graph.layout, analyses.dominators(func).1);
        func.erase_dead_code();
        func.forget_erased_values();
        Ok(())
    }
}

fn conditional(func: &Function, block: Block) -> Option<Inst> {
    func.terminators(block).find(|&inst| func.opcode(inst) == op::G_BRCOND)
}

/// Whether the lanes of a wave can differ on a `G_BRCOND`.
pub fn is_divergent(func: &Function, facts: &LaneFacts<'_>, branch: Inst) -> bool {
    let (condition, block) = (func.input(branch, 0), func.block_of(branch));
    facts.uniformity.is_divergent(condition)
        || facts.uniformity.divergent_cycles_left(func, facts.cycles, condition, block).next().is_some()
}
