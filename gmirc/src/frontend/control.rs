//! Blocks, the ways between them, and variables.

use gmir_llvm_ir::{self as llvm, Flags, Op};
use smallvec::{SmallVec, smallvec};

use super::draft::{BlockDraft, Definition, VariableDraft};
use super::handles::Handle;
use super::{Block, Builder, Outcome, Type, Value, Variable};

impl Builder {
    /// A new block of the current function. One that nothing leads to is dropped.
    #[track_caller]
    pub fn block(&mut self) -> Block {
        self.attempt("block", |b| {
            let (call, draft) = (b.calls.latest(), b.draft()?);
            draft.blocks.push(BlockDraft { call, ..BlockDraft::default() });
            Ok(Block(Handle { owner: draft.id, index: draft.blocks.len() as u32 - 1 }))
        })
    }

    /// Code now goes to the end of this block. Blocks can be filled in any order.
    #[track_caller]
    pub fn enter(&mut self, block: Block) {
        self.attempt("enter", |b| {
            b.draft()?.current = b.number_of(block)?;
            Ok(())
        })
    }

    /// Ends the block.
    #[track_caller]
    pub fn jump(&mut self, to: Block) {
        self.attempt("jump", |b| {
            let to = b.number_of(to)?;
            b.end_block(Op::Jump, &[Definition::Block(to)])
        })
    }

    /// Ends the block. Each work-item goes its own way.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.attempt("branch", |b| {
            let [if_true, if_false] = [b.number_of(if_true)?, b.number_of(if_false)?].map(Definition::Block);
            b.end_block(Op::Branch, &[b.operand(condition)?, if_true, if_false])
        })
    }

    /// Ends the block, with a way for each of some integers and one for all others.
    #[track_caller]
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], otherwise: Block) {
        self.attempt("switch", |b| {
            let mut operands: SmallVec<[_; 8]> =
                smallvec![b.operand(value)?, Definition::Block(b.number_of(otherwise)?)];
            for &(case, block) in cases {
                let case = b.int(b.ty(value)?, case);
                operands.extend([b.operand(case)?, Definition::Block(b.number_of(block)?)]);
            }
            b.end_block(Op::Switch, &operands)
        })
    }

    /// Ends the block with a return from the function.
    #[track_caller]
    pub fn leave(&mut self, result: Option<Value>) {
        self.attempt("leave", |b| b.run(Op::Return, result.as_slice()))
    }

    /// Ends a block with the promise that no work-item comes here.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.attempt("unreachable", |b| b.run(Op::Unreachable, &[]))
    }

    fn end_block(&mut self, op: Op, operands: &[Definition]) -> Outcome<()> {
        self.append(op, llvm::Type::VOID, Flags::empty(), operands).map(drop)
    }

    /// No handle names the first block, so nothing leads back to it.
    fn number_of(&mut self, Block(handle): Block) -> Outcome<u32> {
        let draft = self.draft()?;
        let is_own = handle.among(draft.id, &draft.blocks).is_some() && handle.index > 0;
        is_own.then_some(handle.index).ok_or_else(|| "the block is not one of this function's".to_owned())
    }

    /// A new variable of the current function, which holds zero until it is set.
    #[track_caller]
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.attempt("variable", |b| {
            let zero = b.zero(ty);
            let (zero, interned, draft) = (b.constant_of(zero)?, b.intern(ty)?, b.draft()?);
            draft.variables.push(VariableDraft { ty, interned, zero });
            Ok(Variable(Handle { owner: draft.id, index: draft.variables.len() as u32 - 1 }))
        })
    }

    /// What it holds at this point.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.attempt("get", |b| {
            let (ty, call, draft) = (b.type_held_by(variable)?, b.calls.latest(), b.draft()?);
            let held = draft.read(variable.0.index, draft.current, call);
            Ok(b.new_value(ty, held))
        })
    }

    /// Gives it another value, in the work-items that come here.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.attempt("set", |b| {
            let (own, given, value, draft) = (b.type_held_by(variable)?, b.ty(value)?, b.operand(value)?, b.draft()?);
            match () {
                () if own != given => Err(format!("the variable holds {own}, not {given}")),
                () if draft.blocks[draft.current as usize].is_ended => {
                    Err("the block has ended; enter another".to_owned())
                }
                () => Ok(_ = draft.held.insert((variable.0.index, draft.current), value)),
            }
        })
    }

    fn type_held_by(&mut self, Variable(handle): Variable) -> Outcome<Type> {
        let draft = self.draft()?;
        handle
            .among(draft.id, &draft.variables)
            .map(|it| it.ty)
            .ok_or_else(|| "the variable is not one of this function's".to_owned())
    }
}
