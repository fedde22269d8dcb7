//! The walk over a body. It follows only the edges that can be taken, and a block with one way in goes on in the block
//! of MIR that leads to it.

use gmir::*;
use gmir_llvm_ir::{self as llvm, BlockId, Body, Flags, InstId, Op, Value};
use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::blocks::phi_inputs;
use super::{Activation, Emitter, Lowering, Operation, Val, unsupported};

/// Whether a branch on a constant is taken for a jump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Folding {
    On,
    Off,
    /// A block that seemed dead was reached from a later one, as only a cycle with two entries allows.
    Failed,
}

#[derive(Clone, Copy)]
struct Edge {
    from: BlockId,
    /// The block of MIR that it leaves.
    end: Block,
    /// It is a jump that has not been written yet.
    is_open: bool,
}

#[derive(Clone, Default)]
struct Target {
    block: Option<Block>,
    edges: SmallVec<[Edge; 2]>,
    /// An edge leads to it from itself or from a later block.
    is_header: bool,
    is_passed: bool,
    /// What the phi at hand takes when it comes from here.
    incoming: Option<Value>,
}

pub(super) struct Flow {
    targets: IndexVec<BlockId, Target>,
    current: BlockId,
    /// The phis of headers, whose inputs are not all known when they are made.
    open_phis: Vec<(BlockId, InstId)>,
    returns: SmallVec<[(Val, Block); 1]>,
}

impl Flow {
    fn new(body: &Body, order: &[BlockId]) -> Flow {
        let mut targets: IndexVec<BlockId, Target> = index_vec![Target::default(); body.block_ends.len()];
        for &block in order {
            targets[block].is_passed = true;
            body.successors(block).for_each(|next| targets[next].is_header |= targets[next].is_passed);
        }
        targets.iter_mut().for_each(|target| target.is_passed = false);
        Flow { targets, current: order[0], open_phis: Vec::new(), returns: SmallVec::new() }
    }
}

impl<'a, T: Lowering> Emitter<'a, T> {
    /// Leaves the builder where the body has returned, and gives its result.
    pub(super) fn body(&mut self, active: Activation<'a>, arguments: &[Val]) -> Result<Val> {
        let (body, start) = (active.body, self.buffers.values.len());
        let active = Activation { arguments: start, results: start + arguments.len(), ..active };
        let (outer, origin) = (std::mem::replace(&mut self.active, active), self.origin);
        self.buffers.values.extend_from_slice(arguments);
        self.buffers.values.resize(active.results + body.insts.len(), Val::NONE);
        let order = body.reverse_postorder();
        let mut flow = Flow::new(body, &order);
        for &block in &order {
            flow.current = block;
            flow.targets[block].is_passed = true;
            if block == order[0] || self.enter(&mut flow.targets[block]) {
                self.block(&mut flow)?;
            }
        }
        self.close_phis(&mut flow)?;
        self.buffers.values.truncate(start);
        self.active = outer;
        if active.is_inlined {
            self.builder.origin = origin;
        }
        Ok(self.join(&flow.returns))
    }

    /// Tells whether the block is reached.
    fn enter(&mut self, target: &mut Target) -> bool {
        match target.edges[..] {
            [] => return false,
            [Edge { end, is_open: true, .. }] if !target.is_header => self.resume(end),
            _ => {
                let block = *target.block.get_or_insert_with(|| self.func.new_block(None));
                for edge in target.edges.iter().filter(|edge| edge.is_open) {
                    self.jump_from(edge.end, block);
                }
                self.start_block(block);
            }
        }
        self.active.is_before_loops &= !target.is_header;
        true
    }

    fn jump_from(&mut self, end: Block, to: Block) {
        let last = self.func.last_inst(end).map_or(OriginId::NONE, |last| self.func.origin(last));
        let origin = std::mem::replace(&mut self.builder.origin, last);
        self.resume(end);
        self.jump(to);
        self.builder.origin = origin;
    }

    fn block(&mut self, flow: &mut Flow) -> Result<()> {
        for inst in self.active.body.insts_of(flow.current) {
            let it = self.begin(inst)?;
            let value = match it.op {
                Op::Phi => self.phi_instruction(flow, inst, &it)?,
                Op::Call { signature, attributes } => self.call_instruction(inst, signature, attributes, it)?,
                Op::Return | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable => return self.terminator(flow, &it),
                _ => self.operation(&it)?,
            };
            self.buffers.values[self.active.results + inst.index()] = value;
            if self.is_unreached {
                break;
            } else if it.flags.contains(Flags::BRANCHES) {
                // What could take another way has been refused, or has ended the lane.
                return self
                    .jump_to(flow, it.operands.iter().find_map(|it| it.as_block()).expect("it has a usual way"));
            }
        }
        Ok(())
    }

    fn terminator(&mut self, flow: &mut Flow, it: &Operation<'_>) -> Result<()> {
        let block = |index: usize| it.operands[index].as_block().expect("the reader puts a block there");
        match it.op {
            Op::Return => {
                let value = it.operands.first().map_or(Ok(Val::NONE), |&value| self.value(value))?;
                flow.returns.push((value, self.current_block()));
                Ok(())
            }
            Op::Jump => self.jump_to(flow, block(0)),
            Op::Branch => {
                let condition = self.reg(it.operands[0])?;
                match self.decided(condition) {
                    _ if block(1) == block(2) => self.jump_to(flow, block(1)),
                    Some(known) => self.jump_to(flow, block(if known == 0 { 2 } else { 1 })),
                    None => {
                        let (taken, other) = (self.edge_to(flow, block(1))?, self.edge_to(flow, block(2))?);
                        self.branch(condition, taken, other);
                        Ok(())
                    }
                }
            }
            Op::Switch => self.switch(flow, it),
            _ => Ok(()),
        }
    }

    /// The value of a constant, if a branch may go by it.
    pub(super) fn decided(&self, value: Reg) -> Option<i64> {
        self.func.constant(value).filter(|_| self.folding == Folding::On)
    }

    pub(super) fn jump_to(&mut self, flow: &mut Flow, to: BlockId) -> Result<()> {
        if flow.targets[to].is_passed {
            let block = self.edge_to(flow, to)?;
            self.jump(block);
        } else {
            flow.targets[to].edges.push(Edge { from: flow.current, end: self.current_block(), is_open: true });
        }
        Ok(())
    }

    /// Notes an edge from the block at hand, and gives the block of MIR to branch to.
    pub(super) fn edge_to(&mut self, flow: &mut Flow, to: BlockId) -> Result<Block> {
        let target = &mut flow.targets[to];
        if target.is_passed && target.edges.is_empty() {
            self.folding = if self.folding == Folding::On { Folding::Failed } else { self.folding };
            return Err(unsupported("a function that never returns is inlined on a way into a cycle with two entries"));
        }
        target.edges.push(Edge { from: flow.current, end: self.current_block(), is_open: false });
        Ok(*target.block.get_or_insert_with(|| self.func.new_block(None)))
    }

    fn phi_instruction(&mut self, flow: &mut Flow, inst: InstId, it: &Operation<'_>) -> Result<Val> {
        if flow.targets[flow.current].is_header {
            flow.open_phis.push((flow.current, inst));
            return self.each_leaf(it.ty, |e, _, leaf| Ok(e.emit(op::G_PHI, leaf.ty, &[])));
        }
        let incoming = self.incoming(flow, flow.current, it.operands)?;
        Ok(self.merged(&incoming))
    }

    fn incoming(&mut self, flow: &mut Flow, block: BlockId, pairs: &[Value]) -> Result<SmallVec<[(Val, Block); 4]>> {
        for pair in pairs.chunks_exact(2) {
            flow.targets[pair[1].as_block().expect("the reader puts a block there")].incoming = Some(pair[0]);
        }
        let value_from = |edge: &Edge| flow.targets[edge.from].incoming.expect("the verifier finds one for each edge");
        flow.targets[block].edges.iter().map(|edge| Ok((self.value(value_from(edge))?, edge.end))).collect()
    }

    fn leaf_by_edge(&self, incoming: &[(Val, Block)], index: usize) -> SmallVec<[(Reg, Block); 4]> {
        incoming.iter().map(|&(value, block)| (self.leaf(value, index), block)).collect()
    }

    fn merged(&mut self, incoming: &[(Val, Block)]) -> Val {
        let leaves = 0..incoming[0].0.count as usize;
        let regs = builder::Parts::from_iter(leaves.map(|index| self.phi(&self.leaf_by_edge(incoming, index))));
        self.value_in(&regs)
    }

    fn close_phis(&mut self, flow: &mut Flow) -> Result<()> {
        for (block, inst) in std::mem::take(&mut flow.open_phis) {
            let incoming = self.incoming(flow, block, self.active.body.operands_of(inst))?;
            let results = self.value(llvm::Value::result(inst))?;
            for (index, result) in self.regs(results).into_iter().enumerate() {
                let (phi, inputs) = (self.func.def(result), phi_inputs(&self.leaf_by_edge(&incoming, index)));
                self.func.rewrite(phi.expect("it was made with its phi"), op::G_PHI, &inputs);
            }
        }
        Ok(())
    }

    fn join(&mut self, returns: &[(Val, Block)]) -> Val {
        match *returns {
            [] => {
                self.end_block();
                Val::NONE
            }
            [(value, block)] => {
                self.resume(block);
                value
            }
            _ => {
                let block = self.new_block();
                returns.iter().for_each(|&(_, end)| self.jump_from(end, block));
                self.start_block(block);
                self.merged(returns)
            }
        }
    }
}
