//! The walk that draws the new graph.
//!
//! A divergent branch does not part the wave: its lanes go on as one bundle with two goals. When the walk comes to a
//! block that only some lanes of a bundle are bound for, the block and all that it dominates become the arm of an `if`.
//! The edges out of that arm meet the waiting lanes at a join, from which they go on as one bundle again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gmir::pass::fired;
use gmir::{Block, Error, Function, Reg, Result, Ty, operands};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::bundle::{Bundle, Goals, Test, Waited, Way};
use super::graph::{Edge, Graph, Run, return_of};
use super::loops::Loop;
use super::merge::{Parting, Slots};
use super::order::{Order, Position, Step};
use super::{Marks, rule};

/// Indices of open bundles, by the first place that each is bound for.
pub(super) type Queue = BinaryHeap<Reverse<(Position, usize)>>;

pub(super) struct Router<'a> {
    pub func: &'a mut Function,
    pub graph: &'a mut Graph,
    pub order: &'a Order,
    pub marks: Marks,
    pub slots: Slots,
    /// The open bundles of the innermost arm or loop, each of which keeps those of the one around it.
    pub queue: Queue,
    pub loops: Vec<Loop>,
    arms: Vec<Arm>,
    bundles: Vec<Option<Bundle>>,
    /// This and the later blocks are new.
    first_new: Block,
    /// New blocks whose instructions have gone to the start of an old one.
    absorbed: HashMap<Block, Block>,
}

struct Arm {
    end: Position,
    waiting: Bundle,
    mask: Reg,
    parting: Parting,
    outer: Queue,
}

/// Sets the phis too.
pub(super) fn run(func: &mut Function, graph: &mut Graph, order: &Order, marks: Marks) -> Result<()> {
    graph.layout.clear();
    let mut router = Router {
        first_new: func.blocks.next_idx(),
        func,
        graph,
        order,
        marks,
        slots: Slots::default(),
        queue: Queue::new(),
        loops: Vec::new(),
        arms: Vec::new(),
        bundles: Vec::with_capacity(2 * order.steps.len()),
        absorbed: HashMap::new(),
    };
    for (position, &step) in (0..).zip(&order.steps) {
        while let Some(arm) = router.arms.pop_if(|arm| arm.end == position) {
            router.end_arm(arm);
        }
        match step {
            Step::Enter(header, entries) => router.begin_loop(position, header, entries),
            Step::Repeat(header) => router.end_loop(position, header),
            Step::Block(block) => {
                router.arrive(position, block);
                router.graph.layout.push(block);
                router.depart(block)?;
            }
        }
    }
    let absorbed = router.absorbed;
    graph.layout.retain(|block| !absorbed.contains_key(block));
    for edge in graph.nodes.iter_mut().flat_map(|node| &mut node.edges) {
        edge.to = absorbed.get(&edge.to).copied().unwrap_or(edge.to);
    }
    Ok(())
}

impl Router<'_> {
    fn arrive(&mut self, position: Position, block: Block) {
        let bundles = self.take_before(position + 1);
        if bundles.iter().any(Bundle::is_mixed) {
            let all = self.gather(bundles);
            let from = all.from;
            let goals = self.begin_arm(all, position + 1, self.order.ends[position as usize]);
            self.connect(from, 0, block);
            self.graph.set_phis(self.func, block, &[(from, goals.ways()[0].values)]);
        } else if let [only] = &bundles[..]
            && only.from >= self.first_new
        {
            self.graph.set_phis(self.func, block, &[(only.from, only.goals.ways()[0].values)]);
            self.absorb(only.from, block);
        } else if !bundles.is_empty() {
            let incoming = self.connect_all(&bundles, block);
            self.graph.set_phis(self.func, block, &incoming);
        }
    }

    fn absorb(&mut self, join: Block, block: Block) {
        let start = self.func.start_of(block);
        while let Some(inst) = self.func.first_inst(join) {
            self.func.move_inst(inst, start);
        }
        self.func.remove_block(join);
        self.absorbed.insert(join, block);
    }

    fn depart(&mut self, block: Block) -> Result<()> {
        let node = &self.graph.nodes[block];
        let tests = [node.condition.map(Test::of), node.condition.map(|condition| !Test::of(condition))];
        let way = |(edge, test): (&Edge, _)| Way { to: self.order.goal(block, edge.to), test, values: edge.values };
        let mut ways = SmallVec::<[Way; 2]>::from_iter(node.edges.iter().zip(tests).map(way));
        if ways.is_empty() && self.arms.is_empty() {
            return Ok(());
        }
        if let Some(inst) = return_of(self.func, block) {
            const REASON: &str = "only some lanes of a wave may come here, and the others return in another way";
            return Err(Error::unsupported(self.func, inst, REASON));
        }
        if ways.is_empty() || node.is_divergent {
            ways.sort_unstable_by_key(|way| way.to);
            self.end_in_jump(block);
            self.open(Bundle::new(block, 0, Goals::Few(ways)));
        } else {
            ways.into_iter().enumerate().for_each(|(side, way)| self.open(Bundle::new(block, side, Goals::one(way))));
        }
        Ok(())
    }

    /// Lets the lanes that are bound for places before `later` take the first edge of the bundle's block, which is left
    /// open, and gives their goals. The others wait at `end`.
    pub fn begin_arm(&mut self, mut bundle: Bundle, later: Position, end: Position) -> Goals {
        let (test, goals) = self.split(&mut bundle, later);
        let waited = bundle.waited.filter(|waited| goals.only().is_some_and(|way| way.to == waited.to));
        let mut builder = self.graph.at_end(self.func, bundle.from);
        let results @ [enters, mask] = [Ty::S1, self.marks.mask].map(|ty| builder.new_reg(ty));
        let parting = if let Some(Waited { rejoin, .. }) = waited {
            let swap = builder.call_intrinsic(self.marks.swap, &results, &[builder.func.inputs(rejoin)[1]]);
            fired(rule::ELSE, self.func, swap);
            self.func.erase(rejoin);
            Parting { entered: test, is_tested: false }
        } else {
            let condition = test.build(&mut builder);
            let enter = builder.call_intrinsic(self.marks.enter, &results, &operands![condition]);
            fired(rule::IF, self.func, enter);
            Parting { entered: Test::of(condition), is_tested: true }
        };
        if let Some(way) = bundle.goals.only() {
            bundle.goals = Goals::one(Way { test: Some(!parting.entered), ..way });
        }
        self.end_in_branch(bundle.from, enters);
        let waiting = Bundle::new(bundle.from, 1, bundle.goals);
        self.arms.push(Arm { end, waiting, mask, parting, outer: std::mem::take(&mut self.queue) });
        goals
    }

    fn end_arm(&mut self, Arm { waiting, mask, parting, outer, .. }: Arm) {
        let mut bundles = self.take_all();
        self.queue = outer;
        self.fuse_twins(&mut bundles);
        let own_goal = waiting.goals.only().filter(|way| bundles.iter().all(|it| !it.goals.contains(way.to)));
        bundles.insert(0, waiting);
        let joined = self.merge(bundles, Some(parting));
        let rejoin = self.graph.at_end(self.func, joined.from).call_intrinsic(self.marks.rejoin, &[], &operands![mask]);
        self.open(Bundle { waited: own_goal.map(|way| Waited { to: way.to, rejoin }), ..joined });
    }

    /// One bundle for all of these, which is the only way out of its block.
    pub fn gather(&mut self, mut bundles: Vec<Bundle>) -> Bundle {
        self.fuse_twins(&mut bundles);
        if bundles.len() == 1 { bundles.remove(0) } else { self.merge(bundles, None) }
    }
}

/// The open bundles.
impl Router<'_> {
    pub fn open(&mut self, bundle: Bundle) {
        self.queue.push(Reverse((bundle.goals.first().unwrap_or(Position::MAX), self.bundles.len())));
        self.bundles.push(Some(bundle));
    }

    /// Those that have lanes for a place before `end`.
    pub fn take_before(&mut self, end: Position) -> Vec<Bundle> {
        let mut taken = Vec::new();
        while let Some(&Reverse((_, index))) = self.queue.peek().filter(|Reverse((first, _))| *first < end) {
            self.queue.pop();
            taken.extend(self.bundles[index].take());
        }
        taken
    }

    pub fn take_all(&mut self) -> Vec<Bundle> {
        self.queue.drain().filter_map(|Reverse((_, index))| self.bundles[index].take()).collect()
    }
}

/// Drawing.
impl Router<'_> {
    /// A block that ends in a jump, on behalf of the branch of `source`.
    pub fn add_block(&mut self, source: Block) -> Block {
        let block = self.graph.add_block(self.func, self.graph.nodes[source].origin, &[]);
        self.end_in_jump(block);
        block
    }

    pub fn end_in_jump(&mut self, block: Block) {
        self.set_ending(block, None);
    }

    pub fn end_in_branch(&mut self, block: Block, condition: Reg) {
        self.set_ending(block, Some(condition));
    }

    /// Each edge leads back to the block until it is connected.
    fn set_ending(&mut self, block: Block, condition: Option<Reg>) {
        let node = &mut self.graph.nodes[block];
        node.condition = condition;
        node.edges.resize(1 + usize::from(condition.is_some()), Edge { to: block, values: Run::default() });
    }

    pub fn connect(&mut self, from: Block, side: usize, to: Block) {
        self.graph.nodes[from].edges[side].to = to;
    }

    /// For bundles whose lanes all agree. Gives what they bring to the phis.
    pub fn connect_all(&mut self, bundles: &[Bundle], to: Block) -> Vec<(Block, Run)> {
        bundles.iter().for_each(|bundle| self.connect(bundle.from, bundle.side, to));
        bundles.iter().map(|bundle| (bundle.from, bundle.goals.ways()[0].values)).collect()
    }
}
