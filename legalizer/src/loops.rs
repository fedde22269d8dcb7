//! Blocks of their own, for the lowerings that need a loop.

use gmir::op::*;
use gmir::*;

use crate::Cx;

impl Cx<'_> {
    /// Splits the block here, and puts an empty one between the two parts. It returns all three, without edges
    /// between them.
    fn open_block(&mut self) -> [Block; 3] {
        let (at, head) = (self.at, self.func.block_at(self.at));
        let tail = self.func.split_block(at);
        let middle = self.func.new_block_after(head);
        self.scratch.new_blocks.extend([middle, tail]);
        [head, middle, tail]
    }

    /// Ends a block with a jump, after a conditional branch if there is one.
    fn close_block(&mut self, block: Block, branch: Option<(Reg, Block)>, otherwise: Block) {
        self.elsewhere(InsertPoint::End(block), |cx| {
            if let Some((condition, taken)) = branch {
                cx.inst(G_BRCOND, &[], &operands![condition, taken]);
                cx.func.add_edge(block, taken, None);
            }
            cx.inst(G_BR, &[], &operands![otherwise]);
            cx.func.add_edge(block, otherwise, None);
        });
    }

    /// Builds what runs only if the condition holds.
    pub fn only_if(&mut self, condition: Reg, build: impl FnOnce(&mut Self)) {
        let [head, then, tail] = self.open_block();
        self.close_block(head, Some((condition, then)), tail);
        self.close_block(then, None, tail);
        self.elsewhere(self.func.before_terminators(then), build);
    }

    /// Builds a loop of one block, which runs at least once. `turn` takes the values that go round, and returns their
    /// next values and whether to go round again. The last values are the result.
    pub fn repeat<const N: usize>(
        &mut self,
        start: [Reg; N],
        turn: impl FnOnce(&mut Self, [Reg; N]) -> ([Reg; N], Reg),
    ) -> [Reg; N] {
        let [head, body, tail] = self.open_block();
        self.close_block(head, None, body);
        self.elsewhere(InsertPoint::End(body), |cx| {
            let current = start.map(|value| {
                let ty = cx.ty(value);
                cx.new_reg(ty)
            });
            let phis: [Inst; N] = std::array::from_fn(|at| cx.inst(G_PHI, &[current[at]], &operands![start[at], head]));
            let (next, again) = turn(cx, current);
            for (phi, value) in phis.into_iter().zip(next) {
                operands![value, body].into_iter().for_each(|operand| cx.func.push_input(phi, operand));
            }
            cx.close_block(body, Some((again, body)), tail);
            next
        })
    }
}
