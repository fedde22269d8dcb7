//! The code of one function.

use index_vec::IndexVec;

use crate::{Attachment, BlockId, Flags, Inst, InstId, Module, NodeId, Op, Type, Value, ValueKind};

/// Instructions lie in the order of the file, so a block is a range of them. Debug records, calls of `llvm.dbg.*` and
/// operand bundles that change nothing are left out.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub parameters: Vec<Type>,
    /// One for each parameter, and empty for one that is only numbered.
    pub parameter_names: Vec<String>,
    /// Where each block ends. It starts where the one before it ends.
    pub block_ends: IndexVec<BlockId, InstId>,
    pub insts: IndexVec<InstId, Inst>,
    pub operands: Vec<Value>,
    pub attachments: Vec<(Attachment, NodeId)>,
    /// Those of the function itself.
    pub own_attachments: Vec<(Attachment, NodeId)>,
}

impl Body {
    /// Adds an instruction, whose are all the operands and attachments that have been pushed since the last one.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type, flags: Flags, offset: u32) -> InstId {
        let (operands_end, attachments_end) = (self.operands.len() as u32, self.attachments.len() as u32);
        self.insts.push(Inst { op, ty, flags, operands_end, attachments_end, offset })
    }

    #[inline]
    pub fn operands_of(&self, inst: InstId) -> &[Value] {
        let start = self.before(inst).map_or(0, |before| before.operands_end);
        &self.operands[start as usize..self.insts[inst].operands_end as usize]
    }

    #[inline]
    pub fn attachments_of(&self, inst: InstId) -> &[(Attachment, NodeId)] {
        let start = self.before(inst).map_or(0, |before| before.attachments_end);
        &self.attachments[start as usize..self.insts[inst].attachments_end as usize]
    }

    #[inline]
    pub fn attachment(&self, inst: InstId, kind: Attachment) -> Option<NodeId> {
        self.attachments_of(inst).iter().find(|attached| attached.0 == kind).map(|attached| attached.1)
    }

    #[inline]
    fn before(&self, inst: InstId) -> Option<&Inst> {
        self.insts.raw.get(inst.index().wrapping_sub(1))
    }

    pub fn insts_of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + Clone + use<> {
        let start = self.block_ends.raw.get(block.index().wrapping_sub(1)).map_or(0, |end| end.raw());
        (start..self.block_ends[block].raw()).map(InstId::from_raw)
    }

    pub fn terminator(&self, block: BlockId) -> InstId {
        self.block_ends[block] - 1
    }

    /// One for each edge, so a block may come twice.
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.operands_of(self.terminator(block)).iter().filter_map(|operand| operand.as_block())
    }

    /// The blocks that the entry leads to, each after those that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.block_ends.len());
        self.depth_first(|_, _| (), |block| order.push(block));
        order.reverse();
        order
    }

    /// `enter` is also told the block that the walk came from.
    pub(crate) fn depth_first(&self, mut enter: impl FnMut(BlockId, Option<BlockId>), mut leave: impl FnMut(BlockId)) {
        let entry = BlockId::new(0);
        let mut is_seen = vec![false; self.block_ends.len()];
        let mut stack = vec![(entry, self.successors(entry))];
        is_seen[0] = true;
        enter(entry, None);
        while let Some(&mut (block, ref mut successors)) = stack.last_mut() {
            // From the last, so that the first successor comes first in reverse postorder.
            if let Some(next) = successors.rfind(|next| !std::mem::replace(&mut is_seen[next.index()], true)) {
                enter(next, Some(block));
                stack.push((next, self.successors(next)));
            } else {
                leave(block);
                stack.pop();
            }
        }
    }

    #[inline]
    pub fn type_of(&self, module: &Module, value: Value) -> Type {
        match value.kind() {
            ValueKind::Result(inst) => self.insts[inst].ty,
            ValueKind::Argument(index) => self.parameters[index as usize],
            ValueKind::Constant(constant) => module.constants[constant].ty,
            ValueKind::Block(_) => Type::LABEL,
        }
    }
}
