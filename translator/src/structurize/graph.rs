//! The control flow of a function as data of its own, in which an edge holds the values that it brings to phis.
//!
//! While the graph is out, the function has no branches, and its phis have no inputs.

use gmir::analysis::Cfg;
use gmir::{
    Block, Builder, Error, Function, InsertPoint, Inst, Operand, OriginId, Props, Reg, Result, Ty, op, operands,
};
use index_vec::IndexVec;
use smallvec::SmallVec;

/// A run in one of the pools.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    start: u32,
    len: u32,
}

impl Run {
    pub fn len(self) -> usize {
        self.len as usize
    }

    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Run {
        let start = pool.len();
        pool.extend(items);
        Run { start: start as u32, len: (pool.len() - start) as u32 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: Block,
    /// One for each phi of that block.
    pub values: Run,
}

#[derive(Clone)]
pub(super) struct Node {
    /// Of two edges, the first is taken if the condition holds. They lead to different blocks.
    pub edges: SmallVec<[Edge; 2]>,
    pub condition: Option<Reg>,
    pub is_divergent: bool,
    /// That of the branch.
    pub origin: OriginId,
    phi_types: Run,
}

impl Node {
    fn dead_end() -> Node {
        let (edges, phi_types) = Default::default();
        Node { edges, condition: None, is_divergent: false, origin: OriginId::NONE, phi_types }
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: IndexVec<Block, Node>,
    /// The blocks that stay, each after those that dominate it.
    pub layout: Vec<Block>,
    /// `None` is a value that no lane reads.
    values: Vec<Option<Reg>>,
    types: Vec<Ty>,
}

impl Graph {
    /// Leaves the function without branches, edges and unreachable blocks.
    pub fn take(&mut self, func: &mut Function, cfg: &Cfg) -> Result<()> {
        self.nodes.clear();
        self.nodes.resize(func.blocks.len(), Node::dead_end());
        self.values.clear();
        self.types.clear();
        self.layout.clear();
        self.layout.extend_from_slice(cfg.reachable());
        for &block in cfg.reachable() {
            self.note_phis(func, block)?;
        }
        for &block in cfg.reachable() {
            self.take_branches(func, block)?;
        }
        for &block in cfg.reachable() {
            self.take_phis(func, block);
        }
        func.remove_all_edges();
        func.erase_unreachable(&cfg.order()[cfg.reachable().len()..]);
        Ok(())
    }

    fn note_phis(&mut self, func: &Function, block: Block) -> Result<()> {
        if let Some(phi) = func.phis(block).find(|&phi| func.opcode(phi) != op::G_PHI) {
            return Err(Error::unsupported(func, phi, "only generic code can be given a structure"));
        }
        let types = func.phis(block).map(|phi| func.ty(func.result(phi, 0)));
        self.nodes[block].phi_types = Run::append(&mut self.types, types);
        Ok(())
    }

    fn take_branches(&mut self, func: &mut Function, block: Block) -> Result<()> {
        let terminators = SmallVec::<[Inst; 2]>::from_iter(func.terminators(block));
        let next = func.next_block(block).filter(|&next| func.successors(block).any(|it| it == next));
        let is = |inst, opcode| func.opcode(inst) == opcode;
        let (branch, otherwise) = match terminators[..] {
            [last] if func.has(last, Props::RETURN) => return Ok(()),
            [] => (None, next),
            [jump] if is(jump, op::G_BR) => (None, func.inputs(jump)[0].block()),
            [branch] if is(branch, op::G_BRCOND) && next.is_some() => (Some(branch), next),
            [jump, branch] if is(jump, op::G_BR) && is(branch, op::G_BRCOND) => {
                (Some(branch), func.inputs(jump)[0].block())
            }
            [.., first] => {
                const ADVICE: &str = "beside a divergent branch without marks, a block must end in G_BRCOND and G_BR";
                return Err(Error::unsupported(func, first, ADVICE));
            }
        };
        let taken = branch.and_then(|branch| func.inputs(branch)[1].block()).filter(|&it| Some(it) != otherwise);
        for to in taken.into_iter().chain(otherwise) {
            if let Some(&last) = terminators.first().filter(|_| Some(to) == func.entry()) {
                return Err(Error::unsupported(func, last, "a branch leads back to the entry block"));
            }
            let values = self.add_values(std::iter::repeat_n(None, self.nodes[to].phi_types.len()));
            self.nodes[block].edges.push(Edge { to, values });
        }
        self.nodes[block].origin = terminators.last().map_or(OriginId::NONE, |&first| func.origin(first));
        self.nodes[block].condition = taken.and(branch).map(|branch| {
            let condition = func.input(branch, 0);
            Builder::before(func, branch).trunc(Ty::S1, condition)
        });
        terminators.into_iter().for_each(|inst| func.erase(inst));
        Ok(())
    }

    fn take_phis(&mut self, func: &mut Function, block: Block) {
        for (index, phi) in SmallVec::<[Inst; 8]>::from_iter(func.phis(block)).into_iter().enumerate() {
            for (value, from) in func.incoming(phi).filter(|&(value, _)| !func.is_undef(value)) {
                for edge in self.nodes[from].edges.iter().filter(|edge| edge.to == block) {
                    self.values[edge.values.range()][index] = Some(value);
                }
            }
            func.rewrite(phi, op::G_PHI, &[]);
        }
    }

    pub fn draw_edges(&self, func: &mut Function) {
        for &block in &self.layout {
            self.nodes[block].edges.iter().for_each(|edge| func.add_edge(block, edge.to, None));
        }
    }

    /// Gives the function these branches and this order of blocks. Its phis must have been set.
    pub fn put(&self, func: &mut Function) {
        for &block in &self.layout {
            let (node, mut builder) = (&self.nodes[block], self.at_end(func, block));
            if let Some(condition) = node.condition {
                builder.inst(op::G_BRCOND, &[], &operands![condition, node.edges[0].to]);
            }
            if let Some(last) = node.edges.last() {
                builder.inst(op::G_BR, &[], &operands![last.to]);
            }
        }
        self.draw_edges(func);
        self.layout.array_windows().for_each(|&[previous, block]| func.move_block_after(block, previous));
        func.number_blocks_in_order();
        func.apply_replacements();
    }

    /// An empty block, last in the layout, with phis of these types that have no inputs yet.
    pub fn add_block(&mut self, func: &mut Function, origin: OriginId, phi_types: &[Ty]) -> Block {
        let block = func.new_block(None);
        func.append_block(block);
        self.nodes.push(Node {
            origin,
            phi_types: Run::append(&mut self.types, phi_types.iter().copied()),
            ..Node::dead_end()
        });
        self.layout.push(block);
        phi_types.iter().for_each(|&ty| _ = self.at_end(func, block).emit(op::G_PHI, ty, &[]));
        block
    }

    /// Gives `block` the way out that `source` has.
    pub fn move_ending(&mut self, block: Block, source: Block) {
        let (ending, phi_types) =
            (std::mem::replace(&mut self.nodes[source], Node::dead_end()), self.nodes[block].phi_types);
        self.nodes[block] = Node { phi_types, ..ending };
    }

    pub fn at_end<'f>(&self, func: &'f mut Function, block: Block) -> Builder<'f> {
        Builder::at(func, InsertPoint::End(block), self.nodes[block].origin)
    }

    pub fn add_values(&mut self, values: impl IntoIterator<Item = Option<Reg>>) -> Run {
        Run::append(&mut self.values, values)
    }

    /// The values of the first edge where the condition holds and of the second elsewhere, by the end of `block`.
    pub fn choose_values(&mut self, func: &mut Function, block: Block, condition: Reg, [a, b]: [Run; 2]) -> Run {
        let (pairs, mut builder) = (self.values(a).iter().zip(self.values(b)), self.at_end(func, block));
        let chosen = SmallVec::<[_; 8]>::from_iter(pairs.map(|(&a, &b)| choose(&mut builder, condition, [a, b])));
        self.add_values(chosen)
    }

    pub fn values(&self, run: Run) -> &[Option<Reg>] {
        &self.values[run.range()]
    }

    /// Those that the block had at first.
    pub fn phi_types(&self, block: Block) -> &[Ty] {
        &self.types[self.nodes[block].phi_types.range()]
    }

    /// Gives the phis of a block their inputs. With one edge they are replaced by those.
    pub fn set_phis(&self, func: &mut Function, block: Block, incoming: &[(Block, Run)]) {
        let mut next = func.first_inst(block);
        for (index, &ty) in self.phi_types(block).iter().enumerate() {
            let phi = next.expect("a block keeps its phis until they are set");
            next = func.next_inst(phi);
            if let [(_, values)] = *incoming {
                let mut builder = Builder::after(func, phi);
                let value = self.values(values)[index].unwrap_or_else(|| builder.undef(ty));
                builder.replace(phi, &[value]);
            } else {
                let inputs = incoming.iter().map(|&(from, values)| (from, self.values(values)[index]));
                let inputs = phi_inputs(func, ty, inputs);
                func.rewrite(phi, op::G_PHI, &inputs);
            }
        }
    }
}

/// Puts a phi first in a block.
pub(super) fn add_phi(
    func: &mut Function,
    block: Block,
    ty: Ty,
    incoming: impl IntoIterator<Item = (Block, Option<Reg>)>,
) -> Inst {
    let inputs = phi_inputs(func, ty, incoming);
    let (at, result) = (func.start_of(block), func.new_reg(ty, gmir::Constraint::None));
    func.define(at, op::G_PHI, result, &inputs, OriginId::NONE)
}

pub(super) fn phi_inputs(
    func: &mut Function,
    ty: Ty,
    incoming: impl IntoIterator<Item = (Block, Option<Reg>)>,
) -> SmallVec<[Operand; 8]> {
    let mut inputs = SmallVec::new();
    for (from, value) in incoming {
        let value = value.unwrap_or_else(|| {
            let at = func.before_terminators(from);
            Builder::at(func, at, OriginId::NONE).undef(ty)
        });
        inputs.extend(operands![value, from]);
    }
    inputs
}

/// The instruction that leaves the function at the end of the block.
pub(super) fn return_of(func: &Function, block: Block) -> Option<Inst> {
    func.last_inst(block).filter(|&last| func.has(last, Props::RETURN))
}

/// A value that is `if_true` or `if_false`, of which one that no lane reads needs no select.
pub(super) fn choose(builder: &mut Builder<'_>, condition: Reg, values: [Option<Reg>; 2]) -> Option<Reg> {
    match values.map(|value| value.map(|value| builder.func.resolve(value))) {
        [Some(if_true), Some(if_false)] if if_true != if_false => {
            Some(builder.select(builder.func.resolve(condition), if_true, if_false))
        }
        [if_true, if_false] => if_true.or(if_false),
    }
}
