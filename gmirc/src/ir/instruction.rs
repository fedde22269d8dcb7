//! One instruction, and the memory that it touches.

use std::fmt;
use std::ops::Range;

use gmir::{MemFlags, MemOperand, Props, RegFlags};

use super::{Block, Function, Operand, Type};

/// A generic or a machine instruction.
#[derive(Clone, Copy)]
pub struct Instruction<'p> {
    pub(crate) function: Function<'p>,
    pub(crate) id: gmir::Inst,
}

impl<'p> Instruction<'p> {
    /// Tells it from the other instructions of its function. It says nothing of their order.
    pub fn index(self) -> usize {
        self.id.index()
    }

    /// Such as `G_ADD`, `COPY` or `V_ADD_U32_e64`.
    pub fn opcode(self) -> &'static str {
        self.function.body.opcode_name(self.id)
    }

    /// The block that it is in.
    pub fn block(self) -> Block<'p> {
        Block { function: self.function, id: self.function.body.block_of(self.id) }
    }

    /// Its [`results`](Self::results), and then its [`inputs`](Self::inputs).
    pub fn operands(self) -> impl ExactSizeIterator<Item = Operand<'p>> + DoubleEndedIterator + Clone {
        self.view(0..self.function.body.operands(self.id).len())
    }

    /// The operands before the `=`.
    pub fn results(self) -> impl ExactSizeIterator<Item = Operand<'p>> + DoubleEndedIterator + Clone {
        self.view(0..self.function.body.num_results(self.id))
    }

    /// The operands after the opcode. The implicit ones come last, and may be written as well as read.
    pub fn inputs(self) -> impl ExactSizeIterator<Item = Operand<'p>> + DoubleEndedIterator + Clone {
        self.view(self.function.body.num_results(self.id)..self.function.body.operands(self.id).len())
    }

    /// What is known of the memory that it touches. With none, it may touch any.
    pub fn memory_accesses(self) -> impl ExactSizeIterator<Item = MemoryAccess> + Clone {
        self.function.body.memory_operands(self.id).iter().map(|&operand| MemoryAccess(operand))
    }

    /// Whether its inputs are pairs of a value and the block from which that comes.
    pub fn is_phi(self) -> bool {
        self.function.body.opcode(self.id).is_phi()
    }

    /// Whether it belongs at the end of its block, as a branch or a return does.
    pub fn is_terminator(self) -> bool {
        self.has(Props::TERMINATOR)
    }

    /// Whether it calls a function.
    pub fn is_call(self) -> bool {
        self.has(Props::CALL)
    }

    /// Whether it only describes the program to a debugger.
    pub fn is_debug(self) -> bool {
        self.has(Props::DEBUG)
    }

    /// Whether its opcode may read memory.
    pub fn may_load(self) -> bool {
        self.has(Props::LOAD)
    }

    /// Whether its opcode may write memory.
    pub fn may_store(self) -> bool {
        self.has(Props::STORE)
    }

    /// Whether it has effects beyond those on its operands and on memory.
    pub fn has_side_effects(self) -> bool {
        self.has(Props::SIDE_EFFECTS)
    }

    /// Whether what it does depends on which other lanes run it.
    pub fn is_convergent(self) -> bool {
        self.has(Props::CONVERGENT)
    }

    fn has(self, property: Props) -> bool {
        self.function.body.info(self.id).has(property)
    }

    fn view(self, positions: Range<usize>) -> impl ExactSizeIterator<Item = Operand<'p>> + DoubleEndedIterator + Clone {
        let (operands, info) = (self.function.body.operands(self.id), self.function.body.info(self.id));
        positions.map(move |position| {
            // The text form leaves out what the opcode implies.
            let mut operand = operands[position];
            if let (gmir::Operand::Reg(_, how) | gmir::Operand::Phys(_, how), Some(implied)) =
                (&mut operand, info.operands.get(position))
            {
                *how = how.or_tied_to(implied.tied_to);
                how.flags
                    .set(RegFlags::EARLY_CLOBBER, how.flags.contains(RegFlags::EARLY_CLOBBER) || implied.early_clobber);
            }
            Operand::new(self.function, operand)
        })
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&gmir::describe(self.function.body, self.id))
    }
}

/// A memory operand.
#[derive(Clone, Copy, Debug)]
pub struct MemoryAccess(MemOperand);

impl MemoryAccess {
    /// The type in memory, where the size is known.
    pub fn type_in_memory(self) -> Option<Type> {
        Type::new(self.0.ty)
    }

    /// In LLVM's numbers: 0 is flat, 1 global, 3 shared, 4 constant and 5 private.
    pub fn address_space(self) -> u32 {
        self.0.address_space
    }

    /// The alignment in bytes.
    pub fn align(self) -> u64 {
        self.0.align().bytes()
    }

    /// Whether it reads.
    pub fn is_load(self) -> bool {
        self.0.flags.contains(MemFlags::LOAD)
    }

    /// Whether it writes.
    pub fn is_store(self) -> bool {
        self.0.flags.contains(MemFlags::STORE)
    }

    /// Whether it must happen exactly as it stands.
    pub fn is_volatile(self) -> bool {
        self.0.flags.contains(MemFlags::VOLATILE)
    }

    /// Whether it is atomic, with any ordering.
    pub fn is_atomic(self) -> bool {
        self.0.is_atomic()
    }

    /// Whether the memory never changes while the function runs.
    pub fn is_invariant(self) -> bool {
        self.0.flags.contains(MemFlags::INVARIANT)
    }
}
