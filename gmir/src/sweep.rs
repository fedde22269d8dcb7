//! The walk that passes are made of.

use crate::analysis::Analyses;
use crate::{Block, Function, Inst, Operand, Packed, Props};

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
        loop {
            let block = *self.blocks.get(self.position)?;
            let mut anchor = self.current.get();
            while let Some(erased) = anchor.filter(|&inst| !func.is_placed(inst)) {
                anchor = func.previous_inst(erased);
            }
            if let Some(inst) = anchor.map_or_else(|| func.first_inst(block), |inst| func.next_inst(inst)) {
                (self.before_current, self.current) = (anchor.into(), Packed::some(inst));
                func.resolve_inputs(inst);
                return Some(inst);
            }
            (self.position, self.current) = (self.position + 1, Packed::NONE);
        }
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

    /// Applies all replacements and erases all dead code, in one walk backwards.
    pub fn finish(&mut self, func: &mut Function) {
        let mut debug_insts = Vec::new();
        for &block in self.blocks.iter().rev() {
            let mut cursor = func.last_inst(block);
            while let Some(inst) = cursor {
                cursor = func.previous_inst(inst);
                if !func.is_placed(inst) {
                    continue;
                }
                if !func.is_dead(inst) {
                    func.resolve_inputs(inst);
                    if func.info(inst).has(Props::DEBUG) {
                        debug_insts.push(inst);
                    }
                } else if func.opcode(inst).is_phi() {
                    // What came round a back edge has been passed already.
                    func.erase_with_dead_inputs(inst);
                } else {
                    func.erase(inst);
                }
            }
        }
        if self.blocks.len() == func.blocks.len() {
            func.mark_replacements_applied();
        }
        func.apply_replacements();
        debug_insts.into_iter().for_each(|inst| forget_erased_values(func, inst));
    }
}

/// Tells the debugger that a value is gone.
fn forget_erased_values(func: &mut Function, debug_inst: Inst) {
    for index in 0..func.inputs(debug_inst).len() {
        if func.inputs(debug_inst)[index].reg().is_some_and(|reg| func.def(reg).is_none()) {
            func.set_input(debug_inst, index, Operand::NoReg);
        }
    }
}
