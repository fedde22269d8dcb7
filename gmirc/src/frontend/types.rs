//! The types of values.

use std::fmt;
use std::str::FromStr;

use gmir_amdgpu::space;
use gmir_llvm_ir::{self as llvm, FloatKind, TypeKind};

use super::Outcome;
use super::operations::named;

named! {
    /// What a pointer points into.
    Space: u32 {
        /// Global, shared or private memory.
        Flat "flat" space::FLAT,
        Global "global" space::GLOBAL,
        /// LDS, which the work-items of a group share.
        Shared "shared" space::LOCAL,
        /// Global memory that nothing writes while the kernel runs.
        Constant "constant" space::CONSTANT,
        /// The stack of one work-item.
        Private "private" space::PRIVATE,
        /// A place in a buffer, with the buffer's descriptor.
        Buffer "buffer" space::BUFFER_FAT_POINTER,
        /// The descriptor alone, as the buffer intrinsics take it.
        Resource "resource" space::BUFFER_RESOURCE,
    }
}

/// An integer, a float or a pointer, or a vector of them. As text: `i1`, `i32`, `bf16`, `f16x4`, `*global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub(super) element: Element,
    lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Element {
    Integer(u32),
    Float(FloatKind),
    Pointer(Space),
}

const FLOATS: [(&str, Type); 4] = [("f16", Type::F16), ("bf16", Type::BF16), ("f32", Type::F32), ("f64", Type::F64)];

#[allow(missing_docs, reason = "their names say all")]
impl Type {
    pub const BOOL: Type = Type::integer(1);
    pub const I8: Type = Type::integer(8);
    pub const I16: Type = Type::integer(16);
    pub const I32: Type = Type::integer(32);
    pub const I64: Type = Type::integer(64);
    pub const F16: Type = Type::of(Element::Float(FloatKind::Half));
    pub const BF16: Type = Type::of(Element::Float(FloatKind::BFloat));
    pub const F32: Type = Type::of(Element::Float(FloatKind::Float));
    pub const F64: Type = Type::of(Element::Float(FloatKind::Double));
}

impl Type {
    const fn of(element: Element) -> Type {
        Type { element, lanes: None }
    }

    /// Of any width.
    pub const fn integer(bits: u32) -> Type {
        Type::of(Element::Integer(bits))
    }

    /// It does not say what it points to.
    pub const fn pointer(space: Space) -> Type {
        Type::of(Element::Pointer(space))
    }

    /// So many of its element.
    pub const fn vector(self, lanes: u32) -> Type {
        Type { lanes: Some(lanes), ..self }
    }

    /// One lane of a vector, and any other type itself.
    pub const fn element(self) -> Type {
        Type::of(self.element)
    }

    /// `None` if it is no vector.
    pub const fn lanes(self) -> Option<u32> {
        self.lanes
    }

    /// With as many lanes as `shape`.
    pub(super) fn like(self, shape: Type) -> Type {
        Type { lanes: shape.lanes, ..self }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.element, Element::Float(_))
    }

    #[inline]
    pub(super) fn intern(self, types: &mut llvm::Types) -> Outcome<llvm::Type> {
        let element = match self.element {
            Element::Integer(32) => Ok(llvm::Type::I32),
            Element::Float(FloatKind::Float) => Ok(llvm::Type::FLOAT),
            Element::Integer(0) => return Err("an integer has at least one bit".to_owned()),
            Element::Integer(bits) => types.intern(TypeKind::Integer(bits)),
            Element::Float(kind) => types.intern(TypeKind::Float(kind)),
            Element::Pointer(space) => types.pointer(space.meaning()),
        };
        let whole = match self.lanes {
            None => element,
            Some(0) => return Err("a vector has at least one lane".to_owned()),
            Some(lanes) => element.and_then(|element| types.intern(TypeKind::Vector { lanes, element })),
        };
        whole.map_err(|error| error.to_string())
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Type, String> {
        let vector = text.rsplit_once('x').and_then(|(element, lanes)| Some((element, lanes.parse().ok()?)));
        let name = vector.map_or(text, |(element, _)| element);
        let element = match (name.strip_prefix('*'), name.strip_prefix('i').and_then(|bits| bits.parse().ok())) {
            (Some(space), _) => Some(Type::pointer(space.parse()?)),
            (_, Some(bits)) => Some(Type::integer(bits)),
            _ => FLOATS.iter().find(|float| float.0 == name).map(|float| float.1),
        };
        let unknown = || format!("'{}' is no type such as i32, bf16, f16x4 or *global", text.escape_debug());
        Ok(Type { lanes: vector.map(|(_, lanes)| lanes), ..element.ok_or_else(unknown)? })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Element::Integer(bits) => write!(f, "i{bits}")?,
            Element::Pointer(space) => write!(f, "*{space}")?,
            Element::Float(_) => {
                FLOATS.iter().filter(|it| it.1 == self.element()).try_for_each(|it| f.write_str(it.0))?
            }
        }
        self.lanes.map_or(Ok(()), |lanes| write!(f, "x{lanes}"))
    }
}
