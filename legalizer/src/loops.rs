//! Blocks of their own, for the lowerings that need a loop.

use gmir::op::*;
use gmir::*;

use crate::Cx;

impl Cx<'_> {
    /// Splits the block here, and puts an empty one between the two parts. It returns all three, without edges
    /// between them.
    fn open_block(&mut self) -> [Block; 3] {
        let (at, head) = (self.at, self.func.block_at(self.at));
        let stretches = self.cut_into_stretches(head);
        let tail = self.func.split_block(at);
        let middle = self.func.new_block_after(head);
        self.scratch.new_blocks.extend([middle, tail].into_iter().chain(stretches));
        [head, middle, tail]
    }

    /// A split moves the rest of the block, which would be quadratic in a block of many instructions like the subject.
    /// So that is first cut, from its end, before some of them. It returns the new blocks in their order.
    fn cut_into_stretches(&mut self, block: Block) -> Vec<Block> {
        const ALIKE_PER_STRETCH: usize = 64;
        let (func, InsertPoint::Before(first)) = (&*self.func, self.at) else { return Vec::new() };
        let kind = |inst| (func.opcode(inst), func.defined_regs(inst).next().map(|reg| func.ty(reg)));
        let rest = func.insts_reversed(block).take_while(|&inst| inst != first);
        let alike = rest.filter(|&inst| kind(inst) == kind(self.subject));
        let cuts = Vec::from_iter(alike.skip(ALIKE_PER_STRETCH).step_by(ALIKE_PER_STRETCH));
        let cut = |inst| {
            let stretch = self.func.split_block(InsertPoint::Before(inst));
            self.close_block(block, None, stretch);
            stretch
        };
        let mut stretches = Vec::from_iter(cuts.into_iter().map(cut));
        stretches.reverse();
        stretches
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
