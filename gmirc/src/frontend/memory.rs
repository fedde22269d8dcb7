//! Arrays, and the accesses to them.

use gmir_llvm_ir::{self as llvm, Access, ConstantKind, Flags, GlobalKind, Linkage, Op, TypeKind};

use super::functions::result_type;
use super::{Atomic, Builder, Ordering, Outcome, Scope, Space, Type, Value};

/// Enough for the widest access.
const ARRAY_ALIGN_LOG2: u8 = 4;

/// Where arrays lie. Each of these gives a pointer to the start, which is aligned to 16 bytes.
impl Builder {
    /// An array in LDS, with undefined contents. Any function may use the pointer.
    #[track_caller]
    pub fn shared_array(&mut self, element: Type, len: u64) -> Value {
        self.attempt("shared_array", |b| {
            let (name, ty) = (format!("shared.{}", b.calls.latest()), b.array(element, len.max(1))?);
            b.add_variable(name, ty, Space::Shared, Linkage::Internal, Some(ConstantKind::Undefined))
        })
    }

    /// The LDS that a launch adds to the kernel's own.
    #[track_caller]
    pub fn dynamic_shared(&mut self) -> Value {
        self.attempt("dynamic_shared", |b| {
            let (name, ty) = (format!("shared.{}", b.calls.latest()), b.array(Type::I8, 0)?);
            b.add_variable(name, ty, Space::Shared, Linkage::External, None)
        })
    }

    /// An array that each work-item has for itself while the current function runs. A small one lives in registers.
    #[track_caller]
    pub fn private_array(&mut self, element: Type, len: u64) -> Value {
        self.attempt("private_array", |b| {
            let (ty, one) = (b.array(element, len)?, b.int(Type::I32, 1));
            b.compute(
                Op::Alloca { ty, align_log2: ARRAY_ALIGN_LOG2 },
                Type::pointer(Space::Private),
                Flags::empty(),
                &[one],
            )
        })
    }

    /// A symbol of the code object with these first contents, in [`Space::Global`] or [`Space::Constant`].
    #[track_caller]
    pub fn global(&mut self, name: &str, space: Space, bytes: &[u8]) -> Value {
        self.attempt("global", |b| {
            if !matches!(space, Space::Global | Space::Constant) {
                return Err(format!("it must lie in global or constant memory, not {space}"));
            }
            b.check_symbol(name)?;
            let ty = b.array(Type::I8, bytes.len() as u64)?;
            b.add_variable(name.to_owned(), ty, space, Linkage::External, Some(ConstantKind::Data(bytes.into())))
        })
    }

    fn array(&mut self, element: Type, len: u64) -> Outcome<llvm::Type> {
        let element = self.intern(element)?;
        self.module.types.intern(TypeKind::Array { len, element }).map_err(|error| error.to_string())
    }

    fn add_variable(
        &mut self,
        name: String,
        ty: llvm::Type,
        space: Space,
        linkage: Linkage,
        contents: Option<ConstantKind>,
    ) -> Outcome<Value> {
        let initializer = contents.map(|kind| self.module.constants.push(llvm::Constant { ty, kind }));
        let kind = GlobalKind::Variable {
            initializer,
            is_constant: space == Space::Constant,
            is_externally_initialized: false,
        };
        let id = self.add_global(name, ty, space, linkage, kind);
        let global = &mut self.module.globals[id];
        (global.align_log2, global.is_dso_local) = (Some(ARRAY_ALIGN_LOG2), true);
        if space != Space::Shared {
            global.visibility = llvm::Visibility::Protected;
        }
        self.constant(Type::pointer(space), ConstantKind::Global(id))
    }

    /// So many bytes into an array, as a constant.
    pub(crate) fn constant_offset(&mut self, array: Value, bytes: u64) -> Value {
        self.attempt("offset", |b| {
            let index = b.int(Type::I32, bytes as i64);
            let (op, operands) =
                (Op::ElementPointer { source: llvm::Type::I8 }, [b.constant_of(array)?, b.constant_of(index)?].into());
            b.constant(
                b.ty(array)?,
                ConstantKind::Expression(Box::new(llvm::Expression { op, flags: Flags::empty(), operands })),
            )
        })
    }

    /// Gives a shared array another number of bytes.
    pub(crate) fn resize_shared(&mut self, array: Value, bytes: u64) {
        self.attempt("shared_array", |b| {
            let (ty, pointer) = (b.array(Type::I8, bytes)?, b.constant_of(array)?);
            if let ConstantKind::Global(id) = b.module.constants[pointer].kind
                && let GlobalKind::Variable { initializer: Some(contents), .. } = b.module.globals[id].kind
            {
                (b.module.globals[id].ty, b.module.constants[contents].ty) = (ty, ty);
            }
            Ok(())
        })
    }
}

/// Accesses. One outside its array is undefined.
impl Builder {
    /// The pointer so many elements further. The index has a sign, and the result must lie in the same array or at its end.
    #[track_caller]
    pub fn offset(&mut self, pointer: Value, element: Type, index: Value) -> Value {
        self.attempt("offset", |b| b.advance(pointer, element, index, Flags::INBOUNDS | Flags::NUSW))
    }

    /// The same without that promise.
    pub(crate) fn offset_anywhere(&mut self, pointer: Value, element: Type, index: Value) -> Value {
        self.attempt("offset", |b| b.advance(pointer, element, index, Flags::empty()))
    }

    fn advance(&mut self, pointer: Value, element: Type, index: Value, flags: Flags) -> Outcome<Value> {
        let source = self.intern(element)?;
        self.compute(Op::ElementPointer { source }, self.ty(pointer)?, flags, &[pointer, index])
    }

    /// `align` is a number of bytes of which the address is a multiple.
    #[track_caller]
    pub fn load(&mut self, ty: Type, pointer: Value, align: u32) -> Value {
        self.attempt("load", |b| b.compute(Op::Load(aligned(align)?), ty, Flags::empty(), &[pointer]))
    }

    /// `align` is as for [`load`](Self::load).
    #[track_caller]
    pub fn store(&mut self, pointer: Value, value: Value, align: u32) {
        self.attempt("store", |b| b.run(Op::Store(aligned(align)?), &[value, pointer]))
    }

    /// Like every atomic, it needs an address that is a multiple of the size.
    #[track_caller]
    pub fn atomic_load(&mut self, ty: Type, pointer: Value, ordering: Ordering, scope: Scope) -> Value {
        self.attempt("atomic_load", |b| {
            let access = b.atomic_access(ty, ordering, scope)?;
            b.compute(Op::Load(access), ty, Flags::empty(), &[pointer])
        })
    }

    /// A store that no other access sees in part.
    #[track_caller]
    pub fn atomic_store(&mut self, pointer: Value, value: Value, ordering: Ordering, scope: Scope) {
        self.attempt("atomic_store", |b| {
            let access = b.atomic_access(b.ty(value)?, ordering, scope)?;
            b.run(Op::Store(access), &[value, pointer])
        })
    }

    /// Changes memory in one step, and gives what it held.
    #[track_caller]
    pub fn atomic(
        &mut self,
        operation: Atomic,
        pointer: Value,
        value: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        self.attempt("atomic", |b| {
            let ty = b.ty(value)?;
            let access = b.atomic_access(ty, ordering, scope)?;
            b.compute(Op::Modify(operation.meaning(), access), ty, Flags::empty(), &[pointer, value])
        })
    }

    /// Stores `new` if memory holds `expected`, and gives what it held.
    #[track_caller]
    pub fn compare_exchange(
        &mut self,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        self.attempt("compare_exchange", |b| {
            let results = [b.common_type(&[expected, new])?, Type::BOOL];
            let failure = match ordering {
                Ordering::Release => Ordering::Relaxed,
                Ordering::AcqRel => Ordering::Acquire,
                other => other,
            };
            let op = Op::CompareExchange(b.atomic_access(results[0], ordering, scope)?, failure.meaning());
            let (ty, operands) = (result_type(&mut b.module.types, &results)?, b.operands(&[pointer, expected, new])?);
            let both = b.append(op, ty, Flags::empty(), &operands)?;
            Ok(b.members(both, &results)?[0])
        })
    }

    /// Orders the accesses before it and those after it.
    #[track_caller]
    pub fn fence(&mut self, ordering: Ordering, scope: Scope) {
        self.attempt("fence", |b| {
            let Access { ordering, scope, .. } = b.atomic_access(Type::I32, ordering, scope)?;
            b.run(Op::Fence(ordering, scope), &[])
        })
    }

    /// Waits for the whole group, and makes what it has stored visible. Every work-item must come here.
    #[track_caller]
    pub fn barrier(&mut self) {
        self.attempt("barrier", |b| {
            b.fence(Ordering::Release, Scope::Group);
            b.call_intrinsic("llvm.amdgcn.s.barrier", &[], &[])?;
            b.fence(Ordering::Acquire, Scope::Group);
            Ok(())
        })
    }

    fn atomic_access(&mut self, ty: Type, ordering: Ordering, scope: Scope) -> Outcome<Access> {
        let (ty, scope) = (self.intern(ty)?, self.module.scope_named(scope.meaning()).map_err(|it| it.to_string())?);
        let align_log2 = self.module.types[ty].size.next_power_of_two().ilog2() as u8;
        Ok(Access { align_log2, ordering: ordering.meaning(), scope })
    }
}

fn aligned(bytes: u32) -> Outcome<Access> {
    let access = bytes.is_power_of_two().then(|| Access { align_log2: bytes.ilog2() as u8, ..Access::default() });
    access.ok_or_else(|| format!("the alignment {bytes} is no power of two"))
}
