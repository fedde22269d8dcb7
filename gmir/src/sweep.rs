//! The walk that passes are made of.

use crate::analysis::Analyses;
use crate::{Block, Function, Inst, Packed};

/// Visits every instruction once, definitions before their users, while the visitor edits the function.
///
/// Each instruction has its inputs [resolved](Function::resolve_inputs) as it is reached, so only a phi can name a
/// register that has been replaced. The visitor may erase the current instruction and earlier ones, and may insert
/// anywhere. What it inserts before the current instruction is skipped unless it asks to [`revisit`](Self::revisit).
///
/// ```
/// # fn pass(func: &mut gmir::Function, analyses: &mut gmir::analysis::Analyses) {
/// let mut sweep = gmir::Sweep::default();
/// sweep.start(func, analyses);
/// while let Some(inst) = sweep.next(func) {
///     // Look at `inst`; build, replace and erase.
/// }
/// sweep.finish(func);
/// # }
/// ```
#[derive(Default)]
pub struct Sweep {
    blocks: Vec<Block>,
    /// The position in `blocks` of the current block.
    position: usize,
    /// The walk goes on after this instruction, or at the start of the block.
    current: Packed<Inst>,
    before_current: Packed<Inst>,
}

impl Sweep {
    /// Starts at the entry block. The order is [`Cfg::order`](crate::analysis::Cfg::order).
    pub fn start(&mut self, func: &Function, analyses: &mut Analyses) {
        self.blocks.clear();
        self.blocks.extend_from_slice(analyses.cfg(func).order());
        (self.position, self.current) = (0, Packed::NONE);
    }

    #[inline]
    pub fn next(&mut self, func: &mut Function) -> Option<Inst> {
        self.find(func, |_, _| Some(())).map(|(inst, ())| inst)
    }

    /// Goes on to the next instruction for which `look` has an answer. Passing over the others takes a far tighter loop
    /// than visiting them, so where it has none it must not have inserted or erased an instruction.
    #[inline(never)]
    pub fn find<W>(
        &mut self,
        func: &mut Function,
        mut look: impl FnMut(&mut Function, Inst) -> Option<W>,
    ) -> Option<(Inst, W)> {
        let mut upcoming = self.upcoming(func).into();
        loop {
            while let Some((inst, [previous, next])) = func.with_neighbours(upcoming) {
                func.resolve_inputs(inst);
                if let Some(answer) = look(func, inst) {
                    (self.before_current, self.current) = (previous, Packed::some(inst));
                    return Some((inst, answer));
                }
                upcoming = next;
            }
            (self.position, self.current) = (self.position + 1, Packed::NONE);
            upcoming = func.first_inst(*self.blocks.get(self.position)?).into();
        }
    }

    /// What is next in the current block.
    #[inline(always)]
    fn upcoming(&self, func: &Function) -> Option<Inst> {
        let mut current = self.current.get();
        while let Some(inst) = current {
            if func.is_placed(inst) {
                return func.next_inst(inst);
            }
            current = func.previous_inst(inst);
        }
        func.first_inst(*self.blocks.get(self.position)?)
    }

    /// Steps back, to visit what has been inserted before the current instruction, and then itself if it is still there.
    #[inline]
    pub fn revisit(&mut self) {
        self.current = self.before_current;
    }

    /// After the visitor has split the current block: leaves it, and visits these new blocks next, from their start.
    pub fn continue_in(&mut self, blocks: &[Block]) {
        self.position += 1;
        self.blocks.splice(self.position..self.position, blocks.iter().copied());
        self.current = Packed::NONE;
    }

    /// Applies all replacements and erases all dead code. As a rule only phis are left to mend, which takes no walk.
    pub fn finish(&mut self, func: &mut Function) {
        for &block in &self.blocks {
            let mut cursor = func.first_inst(block);
            while let Some(phi) = cursor.filter(|&inst| func.opcode(inst).is_phi()) {
                func.resolve_inputs(phi);
                cursor = func.next_inst(phi);
            }
        }
        func.erase_dead_code();
        func.apply_replacements();
        func.forget_erased_values();
    }
}
