//! The function that is being built: its arguments, its result and its ids.

use std::cell::{Cell, RefCell, RefMut};
use std::marker::PhantomData;

use gmir::{Error, ErrorKind, Result, SharedArray};

use super::provenance::{self, BUFFER_ELEMENTS, BUILT_FOR};
use super::scalar::ty;
use super::{Axis, Numeric, Ptr, Scalar, Val};
use crate::frontend::{Builder, Function, Space, Type, Value};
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
    pub builder: Builder,
    /// Each call that reaches a shared array, in their order.
    pub shared_accesses: Vec<(u32, SharedArray)>,
    pub own: Own,
}

/// What is known of the current function.
#[derive(Default)]
pub(super) struct Own {
    pub is_kernel: bool,
    argument_names: Vec<String>,
    buffer_elements: Vec<&'static str>,
    /// All its shared arrays as one, and the bytes of that.
    pub shared: Option<(Value, u64)>,
    /// The arms and loop bodies that are open, and how many there have been.
    pub scopes: Vec<u32>,
    pub scope_count: u32,
    /// The first mistake. Building goes on, so that no operator has to return a `Result`.
    error: Option<Error>,
}

impl Draft {
    pub fn new(builder: Builder) -> Draft {
        Draft { builder, shared_accesses: Vec::new(), own: Own::default() }
    }

    pub fn begin(&mut self, name: &str, is_kernel: bool) -> Function {
        let function = if is_kernel { self.builder.kernel(name, &[]) } else { self.builder.function(name, &[], None) };
        self.builder.begin(function);
        self.own = Own { is_kernel, ..Own::default() };
        function
    }

    pub fn end(&mut self, function: Function) -> Result<()> {
        let Own { buffer_elements, shared, error, .. } = std::mem::take(&mut self.own);
        error.map_or(Ok(()), Err).inspect_err(|_| self.builder.abandon())?;
        shared.into_iter().for_each(|(all, bytes)| self.builder.resize_shared(all, bytes.max(1)));
        let (target, elements) = (self.builder.target().clone(), buffer_elements.join(","));
        let built_for = provenance::abi_of(&target);
        let attributes = [
            ("target-cpu", target.name()),
            ("target-features", &target.features),
            (BUILT_FOR, &built_for),
            (BUFFER_ELEMENTS, &elements),
        ];
        attributes
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .for_each(|(key, value)| self.builder.attribute(function, key, value));
        Ok(())
    }

    /// Refuses what only the family amdgcn has.
    pub fn require_amdgcn(&mut self, what: &str) {
        if let Gpu::R600(_) = self.builder.target().gpu {
            self.fail(ErrorKind::Unsupported, format!("{what} are not supported for R600"));
        }
    }

    pub fn fail(&mut self, kind: ErrorKind, message: impl Into<String>) {
        self.own.error.get_or_insert_with(|| Error::new(kind, message));
    }

    fn parameter(&mut self, name: &str, ty: Type) -> Value {
        if let Err(error) = check_name(name, self.own.argument_names.iter().any(|known| known == name)) {
            self.own.error.get_or_insert(error);
        }
        self.own.argument_names.push(name.to_owned());
        self.builder.add_parameter(name, ty)
    }
}

pub(super) fn check_name(name: &str, is_taken: bool) -> Result<()> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match (is_identifier, is_taken) {
        (false, _) => Err(Error::new(ErrorKind::Invalid, format!("the name '{name}' is not an identifier of C"))),
        (_, true) => Err(Error::new(ErrorKind::Invalid, format!("the name '{name}' is given twice"))),
        _ => Ok(()),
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

    pub(super) fn emit<T>(self, build: impl FnOnce(&mut Builder) -> Value) -> Val<'b, T> {
        let value = build(&mut self.draft().builder);
        Val::new(self, value)
    }

    /// A constant as a value. Operators and methods also take constants as they are.
    pub fn constant<T: Scalar>(self, value: T) -> Val<'b, T> {
        self.emit(|b| b.bits(ty::<T>(), value.into_word() & gmir::bits::mask(T::BITS)))
    }

    /// Declares the next argument.
    pub fn argument<T: Scalar>(self, name: &str) -> Val<'b, T> {
        Val::new(self, self.draft().parameter(name, ty::<T>()))
    }

    /// Declares the next argument, an array in global memory.
    pub fn buffer<T: Numeric>(self, name: &str) -> Ptr<'b, T> {
        self.draft().own.buffer_elements.push(T::IR_NAME);
        Ptr::new(self, self.draft().parameter(name, Type::pointer(Space::Global)), None)
    }

    /// The position of the work-item in the grid.
    pub fn global_id(self, axis: Axis) -> Val<'b, u32> {
        self.emit(|b| b.global_id(axis))
    }

    /// The position of the work-item in its group.
    pub fn local_id(self, axis: Axis) -> Val<'b, u32> {
        self.emit(|b| b.local_id(axis))
    }

    /// The position of the group in the grid.
    pub fn group_id(self, axis: Axis) -> Val<'b, u32> {
        self.emit(|b| b.group_id(axis))
    }

    /// The number of work-items in a whole group.
    pub fn group_size(self, axis: Axis) -> Val<'b, u32> {
        self.emit(|b| b.group_size(axis))
    }

    /// The number of whole groups.
    pub fn group_count(self, axis: Axis) -> Val<'b, u32> {
        self.emit(|b| b.group_count(axis))
    }

    pub(super) fn end_function<T: Scalar>(self, result: Val<'b, T>) {
        let builder = &mut self.draft().builder;
        builder.set_result(ty::<T>());
        builder.leave(Some(result.value));
    }
}
