//! Types, with their places in memory.

use std::fmt;
use std::sync::Arc;

use hashbrown::HashMap;
use index_vec::IndexVec;

use crate::{DataLayout, Error, Result, Type, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

impl FloatKind {
    pub const fn bits(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }

    pub const fn name(self) -> &'static str {
        ["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    /// A structure without contents, or a type of some target's own. It has no size.
    Opaque,
    Integer(u32),
    Float(FloatKind),
    /// Into this address space. A typed pointer loses what it points to.
    Pointer(u32),
    Vector {
        lanes: u32,
        element: Type,
    },
    Array {
        len: u64,
        element: Type,
    },
    Struct {
        fields: Arc<[Type]>,
        is_packed: bool,
    },
    Function {
        result: Type,
        parameters: Arc<[Type]>,
        is_variadic: bool,
    },
}

/// A type, and what follows from the layout.
#[derive(Clone, Debug)]
pub struct TypeData {
    pub kind: TypeKind,
    /// It can lie in memory. If not, its size is 0.
    pub is_sized: bool,
    /// The distance between two in an array.
    pub size: u64,
    pub align: u64,
    /// The bits of a scalar or a vector, and otherwise 0.
    pub bits: u32,
    /// The scalars and vectors in it, saturated.
    pub leaves: u32,
    /// Where the fields of a structure start.
    pub offsets: Box<[u64]>,
    depth: u32,
}

#[derive(Clone, Debug)]
pub struct Types {
    pub layout: DataLayout,
    all: IndexVec<Type, TypeData>,
    ids: HashMap<TypeKind, Type>,
}

macro_rules! common_types {
    ($($number:literal $name:ident $kind:expr;)*) => {
        impl Type {
            $(pub const $name: Type = Type::from_raw_unchecked($number);)*
        }

        const COMMON: &[TypeKind] = &[$($kind,)*];
    };
}

common_types! {
    0 VOID TypeKind::Void;
    1 LABEL TypeKind::Label;
    2 METADATA TypeKind::Metadata;
    3 TOKEN TypeKind::Token;
    4 OPAQUE TypeKind::Opaque;
    5 I1 TypeKind::Integer(1);
    6 I8 TypeKind::Integer(8);
    7 I16 TypeKind::Integer(16);
    8 I32 TypeKind::Integer(32);
    9 I64 TypeKind::Integer(64);
    10 HALF TypeKind::Float(FloatKind::Half);
    11 BFLOAT TypeKind::Float(FloatKind::BFloat);
    12 FLOAT TypeKind::Float(FloatKind::Float);
    13 DOUBLE TypeKind::Float(FloatKind::Double);
    14 PTR TypeKind::Pointer(0);
}

/// The pointers into so many address spaces follow [`Type::PTR`], and need no search.
const COMMON_SPACES: u32 = 10;

impl Types {
    pub fn new(layout: DataLayout) -> Types {
        let mut types = Types { layout, all: IndexVec::with_capacity(64), ids: HashMap::with_capacity(64) };
        for kind in COMMON.iter().cloned().chain((1..COMMON_SPACES).map(TypeKind::Pointer)) {
            types.intern(kind).expect("these are within all limits");
        }
        types
    }

    /// Refuses what is no type, or past a limit.
    pub fn intern(&mut self, kind: TypeKind) -> Result<Type> {
        if let Some(&known) = self.ids.get(&kind) {
            return Ok(known);
        }
        let id = self.all.push(self.lay_out(kind.clone())?);
        self.ids.insert(kind, id);
        Ok(id)
    }

    #[inline]
    pub fn pointer(&mut self, space: u32) -> Result<Type> {
        if space < COMMON_SPACES { Ok(Type::PTR + space as usize) } else { self.intern(TypeKind::Pointer(space)) }
    }

    /// `element`, or a vector of it with as many lanes as `shape` has.
    pub fn shaped_like(&mut self, shape: Type, element: Type) -> Result<Type> {
        self.lanes(shape).map_or(Ok(element), |lanes| self.intern(TypeKind::Vector { lanes, element }))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &TypeData> {
        self.all.iter()
    }

    #[inline]
    pub fn kind(&self, ty: Type) -> &TypeKind {
        &self.all[ty].kind
    }

    /// `None` for what is no vector.
    #[inline]
    pub fn lanes(&self, ty: Type) -> Option<u32> {
        if let &TypeKind::Vector { lanes, .. } = self.kind(ty) { Some(lanes) } else { None }
    }

    /// The element of a vector, and any other type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        if let &TypeKind::Vector { element, .. } = self.kind(ty) { element } else { ty }
    }

    /// Of a pointer or a vector of them.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if let &TypeKind::Pointer(space) = self.kind(self.scalar(ty)) { Some(space) } else { None }
    }

    /// Of a float or a vector of them.
    #[inline]
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        if let &TypeKind::Float(kind) = self.kind(self.scalar(ty)) { Some(kind) } else { None }
    }

    /// An integer or a vector of them.
    #[inline]
    pub fn is_integral(&self, ty: Type) -> bool {
        matches!(self.kind(self.scalar(ty)), TypeKind::Integer(_))
    }

    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Array { .. } | TypeKind::Struct { .. })
    }

    /// The type and the offset of a field or an element, if there is one at this index.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        match self.kind(ty) {
            TypeKind::Struct { fields, .. } => {
                let index = usize::try_from(index).ok()?;
                Some((*fields.get(index)?, self.all[ty].offsets[index]))
            }
            &TypeKind::Array { len, element } => (index < len).then(|| (element, index * self.all[element].size)),
            _ => None,
        }
    }

    /// As LLVM spells it.
    pub fn display(&self, ty: Type) -> impl fmt::Display {
        // Structures can share their parts, so the whole spelling may be exponentially long.
        const SHOWN_LEVELS: u32 = 3;
        fmt::from_fn(move |f| self.spell(f, ty, SHOWN_LEVELS))
    }

    #[cold]
    pub(crate) fn mismatch(&self, what: impl fmt::Display, found: Type, expected: Type) -> Error {
        let [found, expected] = [found, expected].map(|ty| self.display(ty));
        Error::invalid(format!("{what} has the type '{found}', where '{expected}' is expected"))
    }

    fn spell(&self, f: &mut fmt::Formatter<'_>, ty: Type, levels: u32) -> fmt::Result {
        const SHOWN_ITEMS: usize = 16;
        let inner = |ty| fmt::from_fn(move |f| self.spell(f, ty, levels.saturating_sub(1)));
        let list = |types: &[Type]| {
            let shown = if levels == 0 { 0 } else { SHOWN_ITEMS };
            let items = types.iter().take(shown).map(|&ty| inner(ty).to_string());
            items.chain((types.len() > shown).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
        };
        match self.kind(ty) {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Label => f.write_str("label"),
            TypeKind::Metadata => f.write_str("metadata"),
            TypeKind::Token => f.write_str("token"),
            TypeKind::Opaque => f.write_str("opaque"),
            TypeKind::Integer(bits) => write!(f, "i{bits}"),
            TypeKind::Float(kind) => f.write_str(kind.name()),
            TypeKind::Pointer(0) => f.write_str("ptr"),
            TypeKind::Pointer(space) => write!(f, "ptr addrspace({space})"),
            &TypeKind::Vector { lanes, element } => write!(f, "<{lanes} x {}>", inner(element)),
            &TypeKind::Array { len, element } => write!(f, "[{len} x {}]", inner(element)),
            TypeKind::Struct { fields, is_packed: false } => write!(f, "{{ {} }}", list(fields)),
            TypeKind::Struct { fields, is_packed: true } => write!(f, "<{{ {} }}>", list(fields)),
            TypeKind::Function { result, parameters, is_variadic } => {
                let rest = [", ...", "..."][usize::from(parameters.is_empty())];
                write!(f, "{} ({}{})", inner(*result), list(parameters), if *is_variadic { rest } else { "" })
            }
        }
    }

    fn lay_out(&self, kind: TypeKind) -> Result<TypeData> {
        let bare = TypeData {
            kind: TypeKind::Void,
            is_sized: false,
            size: 0,
            align: 1,
            bits: 0,
            leaves: 0,
            offsets: Box::default(),
            depth: 0,
        };
        let natural = |bits: u32| u64::from(bits.div_ceil(8).next_power_of_two());
        let leaf = |bits: u32, align: u64| {
            let size = u64::from(bits.div_ceil(8)).next_multiple_of(align);
            TypeData { is_sized: true, size, align, bits, leaves: 1, ..bare.clone() }
        };
        let data = match &kind {
            TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Opaque => bare,
            TypeKind::Integer(0) => return Err(Error::invalid("an integer needs at least one bit")),
            &TypeKind::Integer(bits) if bits > limits::INTEGER_BITS => {
                return Err(limits::exceeded("the width of the integer", limits::INTEGER_BITS));
            }
            &TypeKind::Integer(bits) => leaf(bits, natural(bits).min(self.layout.widest_integer_align)),
            TypeKind::Float(kind) => leaf(kind.bits(), natural(kind.bits())),
            &TypeKind::Pointer(space) if space > limits::ADDRESS_SPACE => {
                return Err(limits::exceeded("the address space", limits::ADDRESS_SPACE));
            }
            &TypeKind::Pointer(space) => leaf(self.layout.pointer(space).bits, self.layout.pointer(space).align),
            &TypeKind::Vector { lanes, element } => {
                let bits = self.vector_bits(lanes, element)?;
                leaf(bits, natural(bits))
            }
            &TypeKind::Array { len, element } => {
                let element = self.storable(element)?;
                let leaves = element.leaves.saturating_mul(u32::try_from(len).unwrap_or(u32::MAX));
                let (size, depth) = (element.size.saturating_mul(len), element.depth + 1);
                TypeData { is_sized: element.is_sized, size, align: element.align, leaves, depth, ..bare }
            }
            TypeKind::Struct { fields, is_packed } => {
                self.lay_out_fields(fields, *is_packed, TypeData { is_sized: true, ..bare })?
            }
            TypeKind::Function { result, parameters, .. } => {
                let is_function = |ty: Type| matches!(self.kind(ty), TypeKind::Function { .. });
                if parameters.iter().any(|&ty| ty == Type::VOID || is_function(ty))
                    || is_function(*result)
                    || [Type::LABEL, Type::METADATA].contains(result)
                {
                    return Err(Error::invalid("a function cannot take or return a value of this type"));
                }
                bare
            }
        };
        if data.depth > limits::NESTING {
            return Err(limits::exceeded("the nesting of the type", limits::NESTING));
        }
        if data.size > limits::TYPE_BYTES {
            return Err(limits::exceeded("the size of the type", format_args!("{} bytes", limits::TYPE_BYTES)));
        }
        Ok(TypeData { kind, ..data })
    }

    fn vector_bits(&self, lanes: u32, element: Type) -> Result<u32> {
        if lanes == 0 || !matches!(self.kind(element), TypeKind::Integer(_) | TypeKind::Float(_) | TypeKind::Pointer(_))
        {
            return Err(Error::invalid("a vector needs at least one integer, float or pointer"));
        }
        if lanes > limits::VECTOR_LANES {
            return Err(limits::exceeded("the number of lanes", limits::VECTOR_LANES));
        }
        match u64::from(lanes) * u64::from(self.all[element].bits) {
            bits @ ..=limits::VECTOR_BITS => Ok(bits as u32),
            _ => Err(limits::exceeded("the width of the vector", format_args!("{} bits", limits::VECTOR_BITS))),
        }
    }

    fn lay_out_fields(&self, fields: &[Type], is_packed: bool, mut whole: TypeData) -> Result<TypeData> {
        let mut offsets = Vec::with_capacity(fields.len());
        let padded = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        for &field in fields {
            let field = self.storable(field)?;
            let align = if is_packed { 1 } else { field.align };
            let offset = padded(whole.size, align);
            offsets.push(offset);
            whole.size = offset.saturating_add(field.size);
            whole.align = whole.align.max(align);
            whole.is_sized &= field.is_sized;
            whole.leaves = whole.leaves.saturating_add(field.leaves);
            whole.depth = whole.depth.max(field.depth + 1);
        }
        Ok(TypeData { size: padded(whole.size, whole.align), offsets: offsets.into(), ..whole })
    }

    fn storable(&self, ty: Type) -> Result<&TypeData> {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Function { .. } => {
                Err(Error::invalid(format!("an array or a structure cannot hold '{}'", self.display(ty))))
            }
            _ => Ok(&self.all[ty]),
        }
    }
}

impl std::ops::Index<Type> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.all[ty]
    }
}
