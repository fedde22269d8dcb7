//! Cycles and uniformity against slow definitions on random graphs, and on graphs of great size.

use crate::analysis::{Analyses, BitsQuery, Cycles, KnownBits};
use crate::target::Divergence;
use crate::testing::ISA;
use crate::*;

/// Stands for the lane's number.
const LANE_ID: Opcode = op::G_READCYCLECOUNTER;

struct Lanes;

impl Target for Lanes {
    fn isa(&self) -> &'static Isa {
        &ISA
    }

    fn divergence(&self, func: &Function, inst: Inst, _: Reg) -> Divergence {
        if func.opcode(inst) == LANE_ID { Divergence::AlwaysDivergent } else { Divergence::OfInputs }
    }

    fn known_bits(&self, query: &mut BitsQuery<'_>, _: Inst, reg: Reg) -> KnownBits {
        KnownBits::unknown(query.width(reg))
    }

    fn verify(&self, _: &Function, _: Inst) -> Result<(), String> {
        Ok(())
    }
}

fn graph(size: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Function {
    let mut func = Function::new(&ISA, "f");
    for _ in 0..size {
        let block = func.new_block(None);
        func.append_block(block);
    }
    edges.into_iter().for_each(|(from, to)| func.add_edge(Block::new(from), Block::new(to), None));
    func
}

fn at(func: &mut Function, block: usize) -> Builder<'_> {
    Builder::at(func, InsertPoint::End(Block::new(block)), OriginId::NONE)
}

fn branch_on(func: &mut Function, block: usize, condition: Reg) {
    at(func, block).inst(op::G_BRCOND, &[], &operands![condition, Block::new(block)]);
}

fn branch_by_lane(func: &mut Function, block: usize) {
    let lane = at(func, block).emit(LANE_ID, Ty::S1, &[]);
    branch_on(func, block, lane);
}

/// A phi of `start` and of its own successor, in a block that `entry` enters and `latch` repeats.
fn counter(func: &mut Function, entry: usize, header: usize, latch: usize, start: Reg) -> Reg {
    let next = func.new_reg(Ty::S1, Constraint::None);
    let phi = at(func, header).emit(op::G_PHI, Ty::S1, &operands![start, Block::new(entry), next, Block::new(latch)]);
    at(func, header).inst(op::G_FREEZE, &[next], &operands![phi]);
    next
}

fn random_graph(seed: &mut u64, size: usize, only_forward: bool) -> Function {
    let mut below = |bound: usize| {
        *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (*seed >> 33) as usize % bound
    };
    let mut edges = Vec::new();
    for from in 0..size - 1 {
        let first = if only_forward { from + 1 } else { 0 };
        let (a, b) = (from + 1 + below(2.min(size - from - 1)), first + below(size - first));
        edges.push((from, a));
        edges.extend((a != b && below(3) != 0).then_some((from, b)));
    }
    graph(size, edges)
}

/// The blocks that paths from `starts` reach while they stay `within`.
fn reached(func: &Function, starts: impl Iterator<Item = Block>, within: impl Fn(Block) -> bool) -> Vec<Block> {
    let (mut pending, mut seen) = (starts.collect::<Vec<_>>(), Vec::new());
    while let Some(block) = pending.pop() {
        if within(block) && !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.successors(block));
        }
    }
    seen
}

fn check_cycles(func: &Function, cycles: &Cycles, reachable: &[Block]) {
    for &block in reachable {
        // Each cycle is the strongly connected set of its header, once the headers around it are taken away.
        let mut nest: Vec<_> = std::iter::successors(cycles.innermost(block), |&cycle| cycles.parent(cycle)).collect();
        let mut within = reachable.to_vec();
        loop {
            let from = |start| reached(func, func.successors(start), |b| within.contains(&b));
            let mut component: Vec<_> = from(block).into_iter().filter(|&other| from(other).contains(&block)).collect();
            component.sort();
            let Some(cycle) = nest.pop() else { break assert!(component.is_empty()) };
            let mut blocks = cycles.blocks(cycle).to_vec();
            assert_eq!(blocks[0], cycles.header(cycle));
            within = blocks[1..].to_vec();
            let is_outside = |other: &Block| reachable.contains(other) && !cycles.contains(cycle, *other);
            let has_side_entry = within.iter().any(|&inner| func.predecessors(inner).iter().any(is_outside));
            assert_eq!(cycles.is_reducible(cycle), !has_side_entry);
            blocks.sort();
            assert_eq!(blocks, component);
        }
    }
}

#[test]
fn cycles_are_the_nested_strongly_connected_sets() {
    let (mut seed, mut analyses, mut irreducible) = (1, Analyses::default(), 0);
    for _ in 0..300 {
        let func = random_graph(&mut seed, 9, false);
        analyses.reset();
        let (cfg, cycles) = analyses.cycles(&func);
        check_cycles(&func, cycles, cfg.reachable());
        irreducible += (0..cycles.len()).filter(|&index| !cycles.is_reducible(index.into())).count();
    }
    assert!(irreducible > 50);
}

#[test]
fn joins_are_where_two_disjoint_paths_end() {
    let (mut seed, mut analyses) = (2, Analyses::default());
    for round in 0..600 {
        let (mut func, branch) = (random_graph(&mut seed, 10, true), Block::new(round % 6));
        branch_by_lane(&mut func, branch.index());
        analyses.reset();
        let facts = analyses.uniformity(&func, &Lanes);
        for block in func.layout().filter(|&block| block != branch && facts.cfg.is_reachable(branch)) {
            // By Menger's theorem: two edges lead in, and no single block cuts all paths.
            let without = |cut: Block| reached(&func, func.successors(branch), |other| other != cut);
            let ways_in = func.predecessors(block).iter().filter(|&&p| p == branch || without(block).contains(&p));
            let is_join = ways_in.count() > 1 && func.layout().all(|cut| cut == block || without(cut).contains(&block));
            assert_eq!(facts.uniformity.is_join(block), is_join, "round {round}, {block:?}");
        }
    }
}

#[test]
fn a_counter_is_uniform_in_a_divergent_loop_and_not_after_it() {
    let mut func = graph(3, [(0, 1), (1, 1), (1, 2)]);
    let start = at(&mut func, 0).constant(Ty::S1, 0);
    let count = counter(&mut func, 0, 1, 1, start);
    let constant = at(&mut func, 1).constant(Ty::S1, 1);
    branch_by_lane(&mut func, 1);
    let after = [count, constant].map(|reg| at(&mut func, 2).emit(op::G_FREEZE, Ty::S1, &operands![reg]));
    let mut analyses = Analyses::default();
    let uniformity = analyses.uniformity(&func, &Lanes).uniformity;
    assert_eq!([count, after[0], after[1]].map(|reg| uniformity.is_divergent(reg)), [false, true, false]);
}

#[test]
fn a_uniform_exit_is_divergent_when_only_some_lanes_come_to_it() {
    for (exiting, expected) in [(2, true), (3, false)] {
        let mut func = graph(5, [(0, 1), (1, 2), (1, 3), (2, 3), (3, 1), (exiting, 4)]);
        branch_by_lane(&mut func, 1);
        assert_eq!(Analyses::default().uniformity(&func, &Lanes).uniformity.has_divergent_cycle(), expected);
    }
}

#[test]
fn divergence_that_comes_round_an_outer_loop_reaches_what_left_an_inner_one() {
    let mut func = graph(5, [(0, 1), (1, 2), (2, 2), (2, 3), (3, 1), (3, 4)]);
    let (start, lane) = (at(&mut func, 0).constant(Ty::S1, 0), func.new_reg(Ty::S1, Constraint::None));
    let limit = at(&mut func, 1).emit(op::G_PHI, Ty::S1, &operands![start, Block::new(0), lane, Block::new(3)]);
    let count = counter(&mut func, 1, 2, 2, start);
    branch_on(&mut func, 2, limit);
    let after = at(&mut func, 3).emit(op::G_FREEZE, Ty::S1, &operands![count]);
    at(&mut func, 3).inst(LANE_ID, &[lane], &[]);
    let mut analyses = Analyses::default();
    let uniformity = analyses.uniformity(&func, &Lanes).uniformity;
    assert_eq!([limit, count, after].map(|reg| uniformity.is_divergent(reg)), [true, false, true]);
}

#[test]
fn an_irreducible_cycle_diverges_only_if_lanes_enter_it_apart() {
    for by_lane in [false, true] {
        let mut func = graph(4, [(0, 1), (0, 2), (1, 2), (2, 1), (2, 3)]);
        let start = at(&mut func, 0).constant(Ty::S1, 0);
        let count = counter(&mut func, 0, 2, 1, start);
        if by_lane {
            branch_by_lane(&mut func, 0);
        }
        assert_eq!(Analyses::default().uniformity(&func, &Lanes).uniformity.is_divergent(count), by_lane);
    }
}

/// The legalizer adds such branches, after the structurizer has left the cycle alone.
#[test]
fn lanes_that_meet_again_within_an_iteration_leave_an_irreducible_cycle_uniform() {
    for (rejoined, expected) in [(4, false), (5, true)] {
        let mut func = graph(6, [(0, 1), (0, 4), (1, 2), (1, 3), (2, rejoined), (3, 4), (4, 1), (4, 5)]);
        let start = at(&mut func, 0).constant(Ty::S1, 0);
        let count = counter(&mut func, 0, 1, 4, start);
        branch_by_lane(&mut func, 1);
        assert_eq!(Analyses::default().uniformity(&func, &Lanes).uniformity.is_divergent(count), expected);
    }
}

/// Each of these would take minutes, or give up and call every block a join, if the work were quadratic.
#[test]
fn great_graphs_keep_exact_answers() {
    const SIZE: usize = 50_000;
    let chain = || (0..SIZE - 1).map(|block| (block, block + 1));
    let early_exits = graph(SIZE, chain().chain((1..SIZE - 2).map(|block| (block, SIZE - 1))));
    let nested_ifs = graph(SIZE, chain().chain((1..SIZE / 2 - 1).map(|block| (block, SIZE - block))));
    let nested_loops = graph(SIZE, chain().chain((1..=200).map(|block| (SIZE - 1 - block, block))));
    for (mut func, joins) in [(early_exits, 1), (nested_ifs, SIZE / 2 - 2), (nested_loops, 0)] {
        for block in 0..SIZE {
            if func.edges(Block::new(block)).len() > 1 {
                branch_by_lane(&mut func, block);
            }
        }
        let mut analyses = Analyses::default();
        let facts = analyses.uniformity(&func, &Lanes);
        assert_eq!(func.layout().filter(|&block| facts.uniformity.is_join(block)).count(), joins);
        assert!((0..facts.cycles.len()).all(|cycle| facts.uniformity.is_divergent_cycle(cycle.into())));
    }
}

#[test]
fn a_graph_with_quadratic_frontiers_is_all_divergent() {
    // A switch in which every case falls into the next.
    const CASES: usize = 5_000;
    let tests = (0..CASES).flat_map(|case| [(case, case + 1), (case, CASES + 1 + case)]);
    let mut func = graph(2 * CASES + 1, tests.chain((CASES + 1..2 * CASES).map(|arm| (arm, arm + 1))));
    (0..CASES).for_each(|case| branch_by_lane(&mut func, case));
    assert!(Analyses::default().uniformity(&func, &Lanes).uniformity.is_join(Block::new(1)));
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    let mut seed = 5;
    for round in 0..600 {
        let (func, mut analyses) = (random_graph(&mut seed, 2 + round % 24, false), Analyses::default());
        let (cfg, dominators) = analyses.dominators(&func);
        for &above in cfg.reachable() {
            let without = reached(&func, func.entry().into_iter(), |block| block != above);
            for &below in cfg.reachable() {
                assert_eq!(dominators.dominates(above, below), !without.contains(&below), "round {round}");
            }
        }
    }
}

/// The loop that lanes leave apart lies further out than the reader watches one by one.
#[test]
fn a_value_that_leaves_a_deep_nest_is_divergent_only_if_a_loop_is() {
    const DEPTH: usize = 100;
    for is_divergent in [false, true] {
        let back_edges = (1..=DEPTH).map(|header| (2 * DEPTH + 1 - header, header));
        let mut func = graph(2 * DEPTH + 2, (0..=2 * DEPTH).map(|block| (block, block + 1)).chain(back_edges));
        let start = at(&mut func, 0).constant(Ty::S1, 0);
        let innermost = counter(&mut func, DEPTH - 1, DEPTH, DEPTH + 1, start);
        let reader = at(&mut func, 2 * DEPTH + 1).emit(op::G_FREEZE, Ty::S1, &operands![innermost]);
        if is_divergent {
            branch_by_lane(&mut func, 2 * DEPTH);
        }
        assert_eq!(Analyses::default().uniformity(&func, &Lanes).uniformity.is_divergent(reader), is_divergent);
    }
}
