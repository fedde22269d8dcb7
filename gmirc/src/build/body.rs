//! The function that is being built.

use std::cell::{Cell, RefCell, RefMut};
use std::marker::PhantomData;

use gmir::{Block, Builder, Error, ErrorKind, FloatFormat, Function, InsertPoint, Operand, OriginId, Reg, op};

use super::control::{Construct, Variables};
use super::scalar::{Kind, ty};
use super::signature::Signature;
use super::{Scalar, Val};
use crate::Target;
use crate::target::Gpu;

/// A handle on the kernel or function that is being built. Code goes to its end, in the order of the calls.
///
/// The lifetime `'b` ties values to their function, so using one in another does not compile.
#[derive(Clone, Copy)]
pub struct Body<'b> {
    draft: &'b RefCell<Draft>,
    invariant: PhantomData<Cell<&'b ()>>,
}

pub(super) struct Draft {
    pub function: Function,
    pub is_r600: bool,
    pub entry: Block,
    /// Where code goes.
    pub block: Block,
    pub signature: Signature,
    pub variables: Variables,
    pub constructs: Vec<Construct>,
    /// The first mistake. Building goes on, so that no operator has to return a `Result`.
    pub error: Option<Error>,
}

impl Draft {
    pub fn new(target: &Target, name: &str, is_kernel: bool) -> Draft {
        let mut function = Function::new(target.isa(), name);
        function.header.tracks_liveness = true;
        let entry = function.new_block(None);
        function.append_block(entry);
        let (signature, variables) = (Signature::new(is_kernel), Variables::default());
        let is_r600 = matches!(target.gpu, Gpu::R600(_));
        Draft { function, is_r600, entry, block: entry, signature, variables, constructs: Vec::new(), error: None }
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder::at(&mut self.function, InsertPoint::End(self.block), OriginId::NONE)
    }

    /// For values that all of the function can use.
    pub fn entry_builder(&mut self) -> Builder<'_> {
        let at = self.function.before_terminators(self.entry);
        Builder::at(&mut self.function, at, OriginId::NONE)
    }

    /// Refuses what only the family amdgcn has.
    pub fn require_amdgcn(&mut self, what: &str) {
        if self.is_r600 {
            self.fail(ErrorKind::Unsupported, format!("{what} are not supported for R600"));
        }
    }

    pub fn fail(&mut self, kind: ErrorKind, message: impl Into<String>) {
        self.error.get_or_insert_with(|| Error::new(kind, message));
    }
}

impl<'b> Body<'b> {
    pub(super) fn new(draft: &'b RefCell<Draft>) -> Body<'b> {
        Body { draft, invariant: PhantomData }
    }

    /// No closure of the user's may run while this is held.
    pub(super) fn draft(self) -> RefMut<'b, Draft> {
        self.draft.borrow_mut()
    }

    pub(super) fn emit<T>(self, build: impl FnOnce(&mut Builder<'_>) -> Reg) -> Val<'b, T> {
        let reg = build(&mut self.draft().builder());
        Val::new(self, reg)
    }

    /// A constant as a value. Operators and methods also take constants as they are.
    pub fn constant<T: Scalar>(self, value: T) -> Val<'b, T> {
        self.emit(|b| match FloatFormat::of_width(T::BITS).filter(|_| T::KIND == Kind::Float) {
            Some(format) => b.emit(op::G_FCONSTANT, ty::<T>(), &[Operand::Float(format, value.into_word())]),
            None => b.constant(ty::<T>(), value.into_word() as i64),
        })
    }
}
