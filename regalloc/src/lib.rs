//! Register allocation on SSA form, one 32-bit word at a time.
//!
//! A tuple is no unit here. It is a wish of its words to lie side by side, and a demand only where an instruction names
//! it. So a copy, a `REG_SEQUENCE` and the extraction of a part are nothing but other names for the same words, a word
//! is live for just as long as it is read, and a crowded file is tidied by moving single words.
//!
//! 1. `words` rewrites the function's operands as lists of words.
//! 2. `liveness` finds where each word dies, and the most that are ever live.
//! 3. `assign` gives out registers in one walk over the blocks, and `edges` makes the blocks agree.
//! 4. [`check`] follows each value through the result, and knows nothing of the other three.
//!
//! Each lane takes a path through the control-flow graph, and a vector copy moves only the lanes that are on. So a copy
//! is right wherever exactly the lanes of its block are on. No such place lies on an edge out of a divergent branch,
//! and the allocator needs none: a block takes its registers from that edge, and the other edges adapt.

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
mod assign;
pub mod check;
mod code;
mod edges;
mod file;
mod liveness;
mod operands;
mod registers;
mod words;

use gmir::pass::RuleInfo;
use gmir::{
    Function, Inst, IrModule, Opcode, Operand, Pass, PassContext, PhysReg, RegClass, RegUse, Result, SubReg, Target,
};
pub use registers::{File, Half, RegSet, Span};

/// A machine with a file of scalar and one of vector registers.
pub trait RegisterTarget: Target + 'static {
    /// The branch that is always taken.
    const JUMP: Opcode;

    /// The file that serves a class, if the allocator has one.
    fn file_of(class: RegClass) -> Option<File>;

    /// At which multiples a run of `words` must start, if it lies `offset` words into a register of the class.
    fn alignment(&self, class: RegClass, offset: u32, words: u32) -> u32;

    /// By file, the registers that the function may have.
    fn usable(&self, func: &Function, module: &IrModule) -> [RegSet; 2];

    /// `None` for a register of neither file.
    fn span_of(register: PhysReg) -> Option<Span>;

    fn register_at(span: Span) -> PhysReg;

    /// Whether the instruction may switch lanes on or off.
    fn changes_lanes(&self, func: &Function, inst: Inst) -> bool;

    /// Refuses a function in which a copy could miss a lane that needs it.
    fn check_lanes(&self, func: &Function) -> Result<()>;
}

/// An indexed read names a part of a tuple as its base, and the whole as an implicit operand. This gives its position.
fn enclosing(func: &Function, inst: Inst, part: Operand) -> Option<usize> {
    let Operand::Reg(reg, RegUse { sub, .. }) = part else { return None };
    let is_whole = |it: &Operand| {
        it.is_implicit() && matches!(*it, Operand::Reg(other, how) if other == reg && how.sub == SubReg::WHOLE)
    };
    (sub != SubReg::WHOLE).then(|| func.operands(inst).iter().position(is_whole))?
}

/// The pass `regalloc`.
#[derive(Default)]
pub struct Allocator;

impl<T: RegisterTarget> Pass<T> for Allocator {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        let (target, usable) = (context.target, context.target.usable(func, context.module));
        let cfg = context.analyses.cfg(func);
        let order = cfg.reachable();
        func.erase_unreachable(&cfg.order()[order.len()..]);
        target.check_lanes(func)?;
        let before = context.is_verified.then(|| func.clone());
        let mut code = words::translate(func, order, target, usable)?;
        let liveness = liveness::Liveness::of(func, order, &mut code);
        assign::Assignment::new(func, target, &code, &liveness, usable).run(order)?;
        func.live_ins.iter_mut().for_each(|live_in| live_in.reg = None);
        func.header.claim_allocated();
        before.map_or(Ok(()), |before| check::check(&before, func, target, usable))
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}
