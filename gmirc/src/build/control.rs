//! Variables, branches and loops.

use std::marker::PhantomData;

use gmir::ErrorKind;

use super::scalar::ty;
use super::{Body, Integer, IntoVal, Scalar, Val};
use crate::frontend::{Block, Variable};

/// What holds one value after another. It lives to the end of the arm or loop body in which it is made.
pub struct Var<'b, T> {
    body: Body<'b>,
    variable: Variable,
    /// The innermost scope that was open as it was made.
    scope: Option<u32>,
    ty: PhantomData<T>,
}

impl<T> Clone for Var<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Var<'_, T> {}

impl<'b, T: Scalar> Var<'b, T> {
    /// What it holds at this point.
    pub fn get(self) -> Val<'b, T> {
        self.check_scope();
        self.body.emit(|b| b.get(self.variable))
    }

    /// Gives it another value, in the work-items that come here.
    pub fn set(self, value: impl IntoVal<'b, T>) {
        self.check_scope();
        let value = value.into_val(self.body).value;
        self.body.draft().builder.set(self.variable, value);
    }

    fn check_scope(self) {
        let mut draft = self.body.draft();
        if self.scope.is_some_and(|scope| draft.own.scopes.binary_search(&scope).is_err()) {
            draft.fail(ErrorKind::Invalid, "a variable is used after the branch or loop that made it");
        }
    }
}

impl<'b> Body<'b> {
    /// A variable with its first value.
    pub fn variable<T: Scalar>(self, value: impl IntoVal<'b, T>) -> Var<'b, T> {
        let variable = self.draft().builder.variable(ty::<T>());
        let made = Var { body: self, variable, scope: self.draft().own.scopes.last().copied(), ty: PhantomData };
        made.set(value);
        made
    }

    /// Runs `then` in the work-items in which the condition holds.
    pub fn if_then(self, condition: Val<'b, bool>, then: impl FnOnce()) {
        let [arm, join] = self.blocks();
        self.draft().builder.branch(condition.value, arm, join);
        self.arm(arm, then, join);
    }

    /// Runs `then` in the work-items in which the condition holds, and `otherwise` in the others.
    pub fn if_else(self, condition: Val<'b, bool>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let [first, second, join] = self.blocks();
        self.draft().builder.branch(condition.value, first, second);
        self.arm(first, then, join);
        self.arm(second, otherwise, join);
    }

    /// Runs `body`, and again for as long as it gives true. Each work-item leaves in its own time.
    pub fn do_while(self, body: impl FnOnce() -> Val<'b, bool>) {
        let [header, exit] = self.blocks();
        self.draft().builder.jump(header);
        let again = self.scope(header, body);
        let builder = &mut self.draft().builder;
        builder.branch(again.value, header, exit);
        builder.enter(exit);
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

    fn blocks<const N: usize>(self) -> [Block; N] {
        self.draft().require_amdgcn("branches and loops");
        std::array::from_fn(|_| self.draft().builder.block())
    }

    fn arm(self, block: Block, code: impl FnOnce(), join: Block) {
        self.scope(block, code);
        let builder = &mut self.draft().builder;
        builder.jump(join);
        builder.enter(join);
    }

    fn scope<R>(self, block: Block, code: impl FnOnce() -> R) -> R {
        {
            let draft = &mut *self.draft();
            draft.builder.enter(block);
            draft.own.scope_count += 1;
            draft.own.scopes.push(draft.own.scope_count);
        }
        let result = code();
        self.draft().own.scopes.pop();
        result
    }
}
