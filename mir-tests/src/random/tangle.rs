//! Any control flow, without marks: jumps into and out of loops, early returns, dead ends and unreachable blocks.
//!
//! The blocks fold their values into a word of memory, so each lane's path shows.

use gmir::Ty;
use gmir_semantics::check::Rng;

use super::print::Printer;
use super::program::{Program, Space, Stmt};

const TYPES: [Ty; 5] = [Ty::S32, Ty::S32, Ty::S32, Ty::S1, Ty::S64];

/// A graph that is made as it is printed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tangle {
    seed: u64,
    /// The program has no other results, so any block may return.
    is_alone: bool,
}

impl Program {
    /// A program that needs the structurizer. One in four has the marked branches of another before its own.
    pub fn tangled(seed: u64, wave_size: u32) -> Program {
        let mut program = Program::generate(seed, wave_size);
        let is_alone = !Rng::keyed(&[seed, 3]).one_in(4);
        program.body.retain(|_| !is_alone);
        program.body.push(Stmt::Tangle(Tangle { seed, is_alone }));
        program
    }
}

#[derive(Clone)]
struct Value {
    name: String,
    ty: Ty,
    /// It descends from scalar arguments alone. Control flow may still make it divergent.
    is_scalar: bool,
}

#[derive(Clone, Default)]
struct Node {
    label: u32,
    /// An edge back comes first.
    successors: Vec<usize>,
    /// It is reached on a condition that never holds.
    is_dead_end: bool,
    /// As a set of bits, with the block itself. An unreachable block has only the first beside itself.
    dominators: u64,
    values: Vec<Value>,
    /// The count that ends the loops, as the block starts and as it ends.
    turns: [String; 2],
}

struct Writer<'a, 'p> {
    printer: &'a mut Printer<'p>,
    rng: Rng,
    nodes: Vec<Node>,
    /// Which lanes run a block together is settled only in such a graph. Each of its loops has a count of its own.
    is_reducible: bool,
    /// Of eight branches, about so many test a scalar.
    scalar_share: u32,
    word: String,
}

impl Tangle {
    pub(super) fn print(self, printer: &mut Printer<'_>) {
        let mut rng = Rng::keyed(&[self.seed, 4]);
        let is_reducible = !rng.one_in(3);
        let nodes = draw(&mut rng, is_reducible, self.is_alone);
        let word = printer.lane_window("$sgpr6_sgpr7", Space::Global.pointer());
        Writer { printer, scalar_share: rng.between(0, 7), rng, nodes, is_reducible, word }.write();
    }
}

fn draw(rng: &mut Rng, is_reducible: bool, may_return: bool) -> Vec<Node> {
    let count = if rng.one_in(4) { rng.between(12, 48) } else { rng.between(3, 12) };
    let (reach, mut nodes) = (rng.between(2, count), vec![Node::default(); count as usize]);
    let mut unreached = 1;
    for index in 0..count - 1 {
        let last = (count - 1).min(index + reach);
        let ways = if may_return && index > 0 && rng.one_in(16) { 0 } else { rng.between(1, 3).min(2) };
        for _ in 0..ways {
            unreached = unreached.max(index + 1);
            let next = if unreached <= last && rng.one_in(2) { unreached } else { rng.between(index + 1, last) };
            unreached += u32::from(next == unreached);
            nodes[index as usize].successors.push(next as usize);
        }
    }
    find_dominators(&mut nodes);
    let reachable = reachable(&nodes);
    for index in (1..nodes.len()).filter(|&index| reachable >> index & 1 == 1) {
        let allowed = if is_reducible { nodes[index].dominators } else { reachable };
        let targets = Vec::from_iter((1..=index).filter(|target| allowed >> target & 1 == 1));
        if nodes[index].successors.len() == 1 && rng.one_in(2) {
            nodes[index].successors.insert(0, targets[rng.between(1, targets.len() as u32) as usize - 1]);
        } else if nodes[index].successors.len() == 1 && rng.one_in(6) {
            let dead_end = nodes.len();
            nodes[index].successors.insert(0, dead_end);
            let successors = Vec::from_iter(rng.one_in(3).then_some(dead_end));
            nodes.push(Node { successors, is_dead_end: true, ..Node::default() });
        }
        if nodes.len() == u64::BITS as usize {
            break;
        }
    }
    find_dominators(&mut nodes);
    nodes
}

/// Edges back lead only to blocks that are reached without them.
fn reachable(nodes: &[Node]) -> u64 {
    let reach = |reached: u64, (index, node): (usize, &Node)| {
        node.successors.iter().fold(reached, |all, next| all | (reached >> index & 1) << next)
    };
    nodes.iter().enumerate().fold(1, reach)
}

fn find_dominators(nodes: &mut [Node]) {
    let reachable = reachable(nodes);
    for (index, node) in nodes.iter_mut().enumerate() {
        node.dominators = if index > 0 && reachable >> index & 1 == 1 { u64::MAX } else { 1 | 1 << index };
    }
    for _ in 0..nodes.len() {
        for from in (0..nodes.len()).filter(|from| reachable >> from & 1 == 1) {
            for to in nodes[from].successors.clone() {
                nodes[to].dominators &= nodes[from].dominators | 1 << to;
            }
        }
    }
}

impl Writer<'_, '_> {
    fn write(&mut self) {
        self.nodes[0].label = self.printer.current();
        self.nodes[1..].iter_mut().for_each(|node| [node.label] = self.printer.new_blocks());
        for (ty, is_scalar) in TYPES.into_iter().flat_map(|ty| [(ty, true), (ty, false)]) {
            let name = self.printer.input_scalar(ty, is_scalar);
            self.nodes[0].values.push(Value { name, ty, is_scalar });
        }
        self.nodes[0].turns = [(); 2].map(|()| self.printer.constant(Ty::S32, 0));
        let last = self.nodes.iter().rposition(|node| !node.is_dead_end).unwrap_or(0);
        let [end] = self.printer.new_blocks();
        let phis = Vec::from_iter((0..self.nodes.len()).map(|index| self.write_block(index, index == last, end)));
        for (index, phis) in phis.into_iter().enumerate() {
            self.write_phis(index, phis);
        }
        self.printer.begin(end);
        let result = self.pick(last * (reachable(&self.nodes) >> last & 1) as usize, Ty::S32, false);
        self.printer.output_words.push(result.name);
    }

    fn predecessors(&self, index: usize) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&from| self.nodes[from].successors.contains(&index)).collect()
    }

    fn counts_turns(&self, index: usize) -> bool {
        self.predecessors(index).iter().any(|&from| from >= index || !self.is_reducible)
    }

    /// Gives the results of its phis.
    fn write_block(&mut self, index: usize, is_last: bool, end: u32) -> Vec<Value> {
        let mut phis = Vec::new();
        if index > 0 {
            self.printer.begin(self.nodes[index].label);
            for _ in 0..self.rng.between(0, 2) * u32::from(!self.predecessors(index).is_empty()) {
                let (ty, is_scalar) = (TYPES[self.rng.between(0, 4) as usize], self.rng.one_in(2));
                phis.push(Value { name: self.printer.temporary(), ty, is_scalar });
            }
            self.nodes[index].values.clone_from(&phis);
            let turns =
                if self.counts_turns(index) { self.printer.temporary() } else { self.nodes[0].turns[0].clone() };
            self.nodes[index].turns = [turns.clone(), turns];
        }
        (0..self.rng.between(0, 2)).for_each(|_| self.compute(index));
        match self.nodes[index].successors[..] {
            [] if is_last => self.printer.line(format!("G_BR %bb.{end}")),
            [] if self.nodes[index].is_dead_end => self.printer.line("G_TRAP".to_owned()),
            [] if self.printer.is_kernel => self.printer.line("S_ENDPGM 0".to_owned()),
            [] => {
                let result = self.pick(index, Ty::S32, false);
                self.printer.line(format!("$vgpr0 = COPY {}", result.name));
                self.printer.line("SI_RETURN implicit $vgpr0".to_owned());
            }
            [next] => self.printer.line(format!("G_BR %bb.{}", self.nodes[next].label)),
            [taken, other, ..] => {
                let condition = self.condition(index, taken);
                self.printer.branch(&condition, self.nodes[taken].label, self.nodes[other].label);
            }
        }
        phis
    }

    fn write_phis(&mut self, index: usize, phis: Vec<Value>) {
        let predecessors = self.predecessors(index);
        // Without this, a block that ends in a trap is read as if it ran into the next.
        let is_trap = self.nodes[index].is_dead_end && self.nodes[index].successors.is_empty();
        let mut lines = Vec::from_iter(is_trap.then(|| "successors:".to_owned()));
        let mut add = |writer: &mut Self, name: &str, ty, value_from: &dyn Fn(&mut Self, usize) -> String| {
            let input = |&from: &usize| format!("{}, %bb.{}", value_from(writer, from), writer.nodes[from].label);
            lines.push(format!("{name}:_({ty}) = G_PHI {}", Vec::from_iter(predecessors.iter().map(input)).join(", ")));
        };
        for Value { name, ty, is_scalar } in phis {
            add(self, &name, ty, &|writer, from| writer.pick(from, ty, is_scalar).name);
        }
        if self.counts_turns(index) {
            let name = self.nodes[index].turns[0].clone();
            add(self, &name, Ty::S32, &|writer, from| {
                writer.nodes[if writer.is_reducible && from < index { 0 } else { from }].turns[1].clone()
            });
        }
        self.printer.prepend(self.nodes[index].label, lines);
    }

    /// One of the values that are there at the end of the block, most often a late one.
    fn pick(&mut self, index: usize, ty: Ty, is_scalar: bool) -> Value {
        let above = (0..=index).filter(|&above| self.nodes[index].dominators >> above & 1 == 1);
        let fitting = above.flat_map(|above| &self.nodes[above].values).filter(|it| it.ty == ty);
        let fitting = Vec::from_iter(fitting.filter(|it| it.is_scalar || !is_scalar));
        let last = fitting.len() as u32 - 1;
        fitting[self.rng.between(0, last).max(self.rng.between(0, last)) as usize].clone()
    }

    fn word_of(&mut self, index: usize, is_scalar: bool) -> String {
        let ty = TYPES[self.rng.between(0, 4) as usize];
        let name = self.pick(index, ty, is_scalar).name;
        match ty {
            Ty::S1 => self.printer.emit(Ty::S32, format!("G_ZEXT {name}")),
            Ty::S64 => self.printer.emit(Ty::S32, format!("G_TRUNC {name}")),
            _ => name,
        }
    }

    /// True for about half of all values.
    fn test(&mut self, index: usize, is_scalar: bool) -> String {
        if self.rng.one_in(4) {
            return self.pick(index, Ty::S1, is_scalar).name;
        }
        let (word, factor) = (self.word_of(index, is_scalar), self.rng.word() as i32 | 1);
        let [factor, zero] = [factor.into(), 0].map(|value| self.printer.constant(Ty::S32, value));
        let mixed = self.printer.emit(Ty::S32, format!("G_MUL {word}, {factor}"));
        self.printer.emit(Ty::S1, format!("G_ICMP intpred(slt), {mixed}, {zero}"))
    }

    fn compute(&mut self, index: usize) {
        let (ty, is_scalar) = (TYPES[self.rng.between(0, 4) as usize], self.rng.one_in(2));
        let name = match ty {
            Ty::S1 => self.test(index, is_scalar),
            Ty::S32 if self.is_reducible && self.rng.one_in(3) => {
                let (vote, mask) = (self.test(index, false), self.printer.mask_ty());
                let votes =
                    self.printer.emit(mask, format!("G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.ballot), {vote}"));
                self.printer.emit(Ty::S32, format!("G_CTPOP {votes}"))
            }
            Ty::S32 => {
                let (word, turns) = (self.word_of(index, is_scalar), self.nodes[index].turns[0].clone());
                let other = if self.rng.one_in(3) { turns } else { self.word_of(index, is_scalar) };
                self.printer.emit(ty, format!("G_ADD {word}, {other}"))
            }
            _ => {
                let [low, high] = [(); 2].map(|()| self.word_of(index, is_scalar));
                self.printer.emit(ty, format!("G_MERGE_VALUES {high}, {low}"))
            }
        };
        self.nodes[index].values.push(Value { name, ty, is_scalar });
        if !self.rng.one_in(3) {
            self.record(index);
        }
    }

    fn record(&mut self, index: usize) {
        let (value, word) = (self.word_of(index, false), &self.word);
        let old = self.printer.emit(Ty::S32, format!("G_LOAD {word} :: (load (s32), addrspace 1)"));
        let factor = self.printer.constant(Ty::S32, 2 * index as i64 + 3);
        let mixed = self.printer.emit(Ty::S32, format!("G_MUL {old}, {factor}"));
        let new = self.printer.emit(Ty::S32, format!("G_ADD {mixed}, {value}"));
        self.printer.line(format!("G_STORE {new}, {word} :: (store (s32), addrspace 1)"));
    }

    fn condition(&mut self, index: usize, taken: usize) -> String {
        let is_scalar = self.rng.between(0, 7) < self.scalar_share;
        if self.nodes[taken].is_dead_end {
            // No square ends in the bits 10.
            let word = self.word_of(index, is_scalar);
            let [three, two] = [3, 2].map(|value| self.printer.constant(Ty::S32, value));
            let square = self.printer.emit(Ty::S32, format!("G_MUL {word}, {word}"));
            let low = self.printer.emit(Ty::S32, format!("G_AND {square}, {three}"));
            return self.printer.emit(Ty::S1, format!("G_ICMP intpred(eq), {low}, {two}"));
        }
        let test = self.test(index, is_scalar);
        if taken > index {
            return test;
        }
        let (counter, limit) = if self.is_reducible { (taken, 3) } else { (index, 8) };
        let [one, limit] = [1, limit].map(|value| self.printer.constant(Ty::S32, value));
        let turns = self.printer.emit(Ty::S32, format!("G_ADD {}, {one}", self.nodes[counter].turns[0]));
        let goes_on = self.printer.emit(Ty::S1, format!("G_ICMP intpred(ult), {turns}, {limit}"));
        self.nodes[index].turns[1] = turns;
        if self.rng.one_in(3) { goes_on } else { self.printer.emit(Ty::S1, format!("G_AND {test}, {goes_on}")) }
    }
}
