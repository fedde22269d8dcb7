//! Variables, branches and loops.
//!
//! They are first built as plain branches. When the function is whole, the uniformity analysis tells on which of them
//! lanes can part, and only those get the intrinsics that manage the lane mask.

use std::marker::PhantomData;

use gmir::analysis::Analyses;
use gmir::{Block, Builder, ErrorKind, Function, InsertPoint, Inst, OriginId, Reg, Ty, op, operands};
use gmir_amdgpu::{Subtarget, intrinsic};

use super::body::Draft;
use super::scalar::ty;
use super::{Body, Integer, IntoVal, Scalar, Val};

/// A place for a value that changes in a branch or a loop. It lasts to the end of the closure that made it.
pub struct Var<'b, T> {
    body: Body<'b>,
    slot: usize,
    serial: usize,
    ty: PhantomData<T>,
}

impl<T> Clone for Var<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Var<'_, T> {}

/// The variables that are in scope, outermost first.
#[derive(Default)]
pub(super) struct Variables {
    values: Vec<Reg>,
    /// Tells a variable from one that had its slot before.
    serials: Vec<usize>,
    made: usize,
}

impl Variables {
    /// Ends a scope at whose start there were `outer.len()` variables, and swaps their values with `outer`.
    fn leave(&mut self, outer: Vec<Reg>) -> Vec<Reg> {
        self.serials.truncate(outer.len());
        self.values.truncate(outer.len());
        std::mem::replace(&mut self.values, outer)
    }
}

impl<'b, T: Scalar> Var<'b, T> {
    /// What it holds at this point.
    pub fn get(self) -> Val<'b, T> {
        let reg = self.access(|value| *value);
        self.body.emit(|b| reg.unwrap_or_else(|| b.undef(ty::<T>())))
    }

    /// Gives it another value, in the work-items that come here.
    pub fn set(self, value: impl IntoVal<'b, T>) {
        let new = value.into_val(self.body);
        self.access(|value| *value = new.reg);
    }

    fn access<R>(self, access: impl FnOnce(&mut Reg) -> R) -> Option<R> {
        let mut draft = self.body.draft();
        if draft.variables.serials.get(self.slot) != Some(&self.serial) {
            draft.fail(ErrorKind::Invalid, "a variable is used after the branch or loop that made it");
            return None;
        }
        Some(access(&mut draft.variables.values[self.slot]))
    }
}

pub(super) enum Construct {
    /// `head` ends in the branch. `otherwise` is the first block of the second arm, if there is one.
    If { head: Block, then_end: Block, otherwise: Option<Block>, join: Block },
    /// `latch` ends in the branch, to `exit` or else to `header`.
    Loop { before: Block, header: Block, latch: Block, exit: Block },
}

impl<'b> Body<'b> {
    /// A variable with its first value.
    pub fn variable<T: Scalar>(self, value: impl IntoVal<'b, T>) -> Var<'b, T> {
        let value = value.into_val(self);
        let variables = &mut self.draft().variables;
        variables.made += 1;
        variables.values.push(value.reg);
        variables.serials.push(variables.made);
        Var { body: self, slot: variables.values.len() - 1, serial: variables.made, ty: PhantomData }
    }

    /// Runs `then` in the work-items in which the condition holds.
    pub fn if_then(self, condition: Val<'b, bool>, then: impl FnOnce()) {
        self.branch(condition, then, None::<fn()>);
    }

    /// Runs `then` in the work-items in which the condition holds, and `otherwise` in the others.
    pub fn if_else(self, condition: Val<'b, bool>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.branch(condition, then, Some(otherwise));
    }

    /// Runs `body`, and again for as long as it gives true. Each work-item leaves in its own time.
    pub fn do_while(self, body: impl FnOnce() -> Val<'b, bool>) {
        let [header, exit] = self.draft().new_blocks();
        let (before, phis) = self.draft().enter_loop(header);
        let is_done = !body();
        let mut draft = self.draft();
        let latch = draft.branch(is_done.reg, exit, header);
        draft.close_loop(&phis, latch);
        draft.start(exit);
        draft.constructs.push(Construct::Loop { before, header, latch, exit });
    }

    /// Runs `body` for as long as `condition` gives true. The test is built twice, before the loop and at its end.
    ///
    /// ```
    /// # let target = gmirc::Target::new("gfx1030")?;
    /// # let mut builder = gmirc::build::ProgramBuilder::new(&target);
    /// builder.function("gcd", |f| {
    ///     let (a, b) = (f.variable(f.argument::<u32>("a")), f.variable(f.argument::<u32>("b")));
    ///     f.while_loop(|| b.get().ne(0), || {
    ///         let rest = a.get() % b.get();
    ///         a.set(b.get());
    ///         b.set(rest);
    ///     });
    ///     a.get()
    /// })?;
    /// # Ok::<(), gmirc::Error>(())
    /// ```
    pub fn while_loop(self, mut condition: impl FnMut() -> Val<'b, bool>, body: impl FnOnce()) {
        self.if_then(condition(), || {
            self.do_while(|| {
                body();
                condition()
            })
        });
    }

    /// Runs `body` for each number in `start..end`.
    pub fn for_range<T: Integer>(
        self,
        start: impl IntoVal<'b, T>,
        end: impl IntoVal<'b, T>,
        body: impl FnOnce(Val<'b, T>),
    ) {
        let (start, end) = (start.into_val(self), end.into_val(self));
        self.if_then(start.lt(end), || {
            let counter = self.variable(start);
            self.do_while(|| {
                body(counter.get());
                counter.set(counter.get() + T::from_word(1));
                counter.get().ne(end)
            })
        });
    }

    fn branch(self, condition: Val<'b, bool>, then: impl FnOnce(), otherwise: Option<impl FnOnce()>) {
        let [first, join] = self.draft().new_blocks();
        let second = otherwise.is_some().then(|| self.draft().function.new_block(None));
        let head = self.draft().branch(condition.reg, first, second.unwrap_or(join));
        let (then_end, then_values) = self.arm(first, then, join);
        let (else_end, else_values) = match second.zip(otherwise) {
            Some((second, otherwise)) => self.arm(second, otherwise, join),
            None => (head, self.draft().variables.values.clone()),
        };
        let mut draft = self.draft();
        draft.start(join);
        for (slot, (a, b)) in then_values.into_iter().zip(else_values).enumerate() {
            let mut phi = || {
                let ty = draft.function.ty(a);
                draft.builder().emit(op::G_PHI, ty, &operands![a, then_end, b, else_end])
            };
            let merged = if a == b { a } else { phi() };
            draft.variables.values[slot] = merged;
        }
        draft.constructs.push(Construct::If { head, then_end, otherwise: second, join });
    }

    /// Gives the arm's last block, and the values with which it leaves the variables.
    fn arm(self, first: Block, build: impl FnOnce(), join: Block) -> (Block, Vec<Reg>) {
        let outer = self.draft().variables.values.clone();
        self.draft().start(first);
        build();
        let mut draft = self.draft();
        (draft.jump(join), draft.variables.leave(outer))
    }
}

impl Draft {
    fn new_blocks(&mut self) -> [Block; 2] {
        self.require_amdgcn("branches and loops");
        [(); 2].map(|()| self.function.new_block(None))
    }

    fn start(&mut self, block: Block) {
        self.function.append_block(block);
        self.block = block;
    }

    /// Ends the current block, and gives it.
    fn jump(&mut self, to: Block) -> Block {
        end_block(&mut self.function, self.block, None, to);
        self.block
    }

    fn branch(&mut self, condition: Reg, if_true: Block, if_false: Block) -> Block {
        end_block(&mut self.function, self.block, Some((condition, if_true)), if_false);
        self.block
    }

    /// Any variable may change in the loop, so each gets a phi. Gives the block before the loop, and the phis.
    fn enter_loop(&mut self, header: Block) -> (Block, Vec<Reg>) {
        let before = self.jump(header);
        self.start(header);
        let mut b = Builder::at(&mut self.function, InsertPoint::End(header), OriginId::NONE);
        for value in &mut self.variables.values {
            *value = b.emit(op::G_PHI, b.ty(*value), &operands![*value, before, *value, before]);
        }
        (before, self.variables.values.clone())
    }

    /// Completes the phis of the variables that have changed, and drops the others.
    fn close_loop(&mut self, phis: &[Reg], latch: Block) {
        let function = &mut self.function;
        let last_values = self.variables.leave(phis.to_vec());
        for (&merged, &last) in phis.iter().zip(&last_values) {
            let Some(phi) = function.def(merged) else { continue };
            if function.resolve(last) == merged {
                function.replace_reg(merged, function.input(phi, 0));
                function.erase(phi);
            } else {
                function.set_input(phi, 2, last);
                function.set_input(phi, 3, latch);
            }
        }
        self.variables.values = last_values.into_iter().map(|value| function.resolve(value)).collect();
    }
}

fn end_block(function: &mut Function, block: Block, branch: Option<(Reg, Block)>, otherwise: Block) {
    let mut b = Builder::at(function, InsertPoint::End(block), OriginId::NONE);
    if let Some((condition, to)) = branch {
        b.inst(op::G_BRCOND, &[], &operands![condition, to]);
        b.func.add_edge(block, to, None);
    }
    b.inst(op::G_BR, &[], &operands![otherwise]);
    b.func.add_edge(block, otherwise, None);
}

/// Gives the form that the passes expect to the constructs in which lanes can part.
pub(super) fn mark_divergent(
    constructs: &[Construct],
    function: &mut Function,
    target: &Subtarget,
    analyses: &mut Analyses,
) {
    let facts = analyses.uniformity(function, target);
    let divergent_branch = |construct: &Construct| {
        let (&Construct::If { head: block, .. } | &Construct::Loop { latch: block, .. }) = construct;
        let branch = function.terminators(block).last()?;
        let condition = function.input(branch, 0);
        let mut loops_left = facts.uniformity.divergent_cycles_left(function, facts.cycles, condition, block);
        (facts.uniformity.is_divergent(condition) || loops_left.next().is_some()).then_some(branch)
    };
    let branches: Vec<_> = constructs.iter().map(divergent_branch).collect();
    let mask_ty = target.lane_mask_ty();
    for (construct, branch) in constructs.iter().zip(branches) {
        let Some(branch) = branch else { continue };
        let (mask, end) = match *construct {
            Construct::If { otherwise: None, join, .. } => (mark_if(function, branch, mask_ty), join),
            Construct::If { head, then_end, otherwise: Some(otherwise), join } => {
                let mask = mark_if(function, branch, mask_ty);
                (chain_arms(function, mask, [head, then_end, otherwise, join]), join)
            }
            Construct::Loop { before, header, latch, exit } => {
                (mark_loop(function, branch, mask_ty, [before, header, latch]), exit)
            }
        };
        builder(function, |function| function.after_phis(end)).call_intrinsic(intrinsic::END_CF, &[], &operands![mask]);
    }
}

fn builder(function: &mut Function, at: impl FnOnce(&Function) -> InsertPoint) -> Builder<'_> {
    let at = at(function);
    Builder::at(function, at, OriginId::NONE)
}

/// Gives the mask of the lanes that wait.
fn mark_if(function: &mut Function, branch: Inst, mask_ty: Ty) -> Reg {
    let mut b = Builder::before(function, branch);
    let (condition, is_taken, mask) = (b.func.input(branch, 0), b.new_reg(Ty::S1), b.new_reg(mask_ty));
    b.call_intrinsic(intrinsic::IF, &[is_taken, mask], &operands![condition]);
    function.set_input(branch, 0, is_taken);
    mask
}

/// A wave takes both arms in turn, so a block comes between them in which the waiting lanes take over.
fn chain_arms(function: &mut Function, mask: Reg, [head, then_end, otherwise, join]: [Block; 4]) -> Reg {
    let between = function.new_block_after(then_end);
    for (from, old) in [(head, otherwise), (then_end, join)] {
        if let Some(jump) = function.last_inst(from) {
            function.set_input(jump, 0, between);
        }
        function.remove_edge(from, old);
        function.add_edge(from, between, None);
    }
    for phi in function.phis(join).collect::<Vec<_>>() {
        let value = function.input(phi, 0);
        let ty = function.ty(value);
        let unset = builder(function, |function| function.after_phis(function.entry().unwrap_or(head))).undef(ty);
        let inputs = operands![value, then_end, unset, head];
        let carried = builder(function, |_| InsertPoint::End(between)).emit(op::G_PHI, ty, &inputs);
        function.set_input(phi, 0, carried);
        function.set_input(phi, 1, between);
    }
    let mut b = builder(function, |_| InsertPoint::End(between));
    let (is_taken, rest) = (b.new_reg(Ty::S1), b.new_reg(b.ty(mask)));
    b.call_intrinsic(intrinsic::ELSE, &[is_taken, rest], &operands![mask]);
    end_block(function, between, Some((is_taken, otherwise)), join);
    rest
}

/// Gives the mask of the lanes that have left.
fn mark_loop(function: &mut Function, branch: Inst, mask_ty: Ty, [before, header, latch]: [Block; 3]) -> Reg {
    let nobody = builder(function, |function| function.before_terminators(before)).constant(mask_ty, 0);
    let mut b = builder(function, |function| function.start_of(header));
    let left = b.new_reg(mask_ty);
    let left_earlier = b.emit(op::G_PHI, mask_ty, &operands![nobody, before, left, latch]);
    let mut b = Builder::before(function, branch);
    b.call_intrinsic(intrinsic::IF_BREAK, &[left], &operands![b.func.input(branch, 0), left_earlier]);
    let all_left = b.intrinsic(intrinsic::LOOP, Ty::S1, &operands![left]);
    function.set_input(branch, 0, all_left);
    left
}
