//! The registers that hold a value of each type.

use gmir::text::limits;
use gmir::{Error, ErrorKind, Result, Ty};
use gmir_llvm_ir::{FloatKind, Type, TypeKind, Types};
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Memory;

/// The most registers that one value may take.
const MOST_LEAVES: u32 = 1 << 14;

/// One register of a value.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub ty: Ty,
    /// Where it lies when the value is in memory.
    pub offset: u64,
    /// The scalar or vector that it is, or is a part of.
    pub source: Type,
}

#[derive(Clone, Copy, Default)]
struct Shape {
    /// [`Ty::NONE`] unless it is a scalar or a vector in one register.
    ty: Ty,
    /// Saturated, and so for a type that no register can hold.
    leaves: u32,
    is_bfloat: bool,
}

pub struct Shapes {
    shapes: IndexVec<Type, Shape>,
    memory: Memory,
}

impl Shapes {
    pub fn new(types: &Types, memory: Memory) -> Shapes {
        const NO_REGISTER: Shape = Shape { ty: Ty::NONE, leaves: u32::MAX, is_bfloat: false };
        let mut shapes = IndexVec::<Type, Shape>::with_capacity(types.iter().len());
        let (one, several) = (|ty| Shape { ty, leaves: 1, is_bfloat: false }, |leaves| Shape { leaves, ..NO_REGISTER });
        for data in types.iter() {
            shapes.push(match data.kind {
                _ if data.bits > limits::TYPE_BITS => NO_REGISTER,
                TypeKind::Float(FloatKind::PpcFp128) => NO_REGISTER,
                TypeKind::Float(FloatKind::BFloat) => Shape { is_bfloat: true, ..one(Ty::S16) },
                TypeKind::Integer(_) | TypeKind::Float(_) => one(Ty::scalar(data.bits)),
                TypeKind::Pointer(space) => match (memory.pointer_parts)(space).len() {
                    0 => one(memory.isa.pointer(space)),
                    count => several(count as u32),
                },
                TypeKind::Vector { lanes, .. } if lanes > limits::LANES => NO_REGISTER,
                TypeKind::Vector { lanes, element } => match shapes[element] {
                    shape if shape.ty.is_none() => shape,
                    shape => Shape { ty: shape.ty.with_lanes(lanes), ..shape },
                },
                TypeKind::Array { len, element } => {
                    several(shapes[element].leaves.saturating_mul(len.try_into().unwrap_or(u32::MAX)))
                }
                TypeKind::Struct { ref fields, .. } => {
                    several(fields.iter().fold(0, |sum: u32, &field| sum.saturating_add(shapes[field].leaves)))
                }
                _ => several(0),
            });
        }
        Shapes { shapes, memory }
    }

    /// [`Ty::NONE`] unless it is a scalar or a vector in one register.
    #[inline]
    pub fn ty(&self, ty: Type) -> Ty {
        self.shapes[ty].ty
    }

    /// Of a scalar or of the lanes of a vector.
    #[inline]
    pub fn is_bfloat(&self, ty: Type) -> bool {
        self.shapes[ty].is_bfloat
    }

    pub fn leaves(&self, types: &Types, ty: Type) -> Result<SmallVec<[Leaf; 2]>> {
        let mut leaves = SmallVec::new();
        if self.shapes[ty].leaves > MOST_LEAVES {
            return Err(self.misfit(types, ty));
        }
        self.collect(types, ty, 0, &mut leaves);
        Ok(leaves)
    }

    fn collect(&self, types: &Types, source: Type, offset: u64, leaves: &mut SmallVec<[Leaf; 2]>) {
        match self.shapes[source] {
            Shape { leaves: 0, .. } => {}
            Shape { ty, .. } if !ty.is_none() => leaves.push(Leaf { ty, offset, source }),
            _ if types.is_aggregate(source) => (0..)
                .map_while(|index| types.member(source, index))
                .for_each(|(member, start)| self.collect(types, member, offset + start, leaves)),
            _ => {
                let parts = types.address_space(source).map_or(&[][..], self.memory.pointer_parts);
                let lanes = types.lanes(source).unwrap_or(1);
                leaves.extend(parts.iter().map(|&(ty, at)| Leaf {
                    ty: ty.with_lanes(lanes),
                    offset: offset + at,
                    source,
                }));
            }
        }
    }

    /// The type of a member, and where its registers start among those of the whole.
    pub fn member(&self, types: &Types, whole: Type, index: u64) -> (Type, usize) {
        let leaves = |ty: Type| self.shapes[ty].leaves as usize;
        match *types.kind(whole) {
            TypeKind::Array { element, .. } => (element, index as usize * leaves(element)),
            TypeKind::Struct { ref fields, .. } => {
                (fields[index as usize], fields[..index as usize].iter().copied().map(leaves).sum())
            }
            _ => unreachable!("the verifier checks the indices"),
        }
    }

    pub fn count(&self, ty: Type) -> usize {
        self.shapes[ty].leaves as usize
    }

    /// Why a value of this type does not lie in one register.
    #[cold]
    pub fn misfit(&self, types: &Types, ty: Type) -> Error {
        let name = types.display(ty);
        if types.float_kind(ty) == Some(FloatKind::PpcFp128) || self.shapes[ty].leaves <= MOST_LEAVES {
            return Error::new(ErrorKind::Unsupported, format!("this operation does not take '{name}'"));
        }
        let limit = format!("{MOST_LEAVES} members, {} lanes or {} bits", limits::LANES, limits::TYPE_BITS);
        Error::new(ErrorKind::LimitExceeded, format!("a value of type '{name}' is past the limit of {limit}"))
    }
}
