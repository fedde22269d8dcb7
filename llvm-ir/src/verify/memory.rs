//! Addresses, accesses and atomics.

use super::constants::{Lane, lane};
use super::operations::{Operation, member};
use super::require;
use crate::Ordering::*;
use crate::*;

impl Operation<'_> {
    pub fn memory_operation(&self) -> Result<()> {
        match (self.op, self.types) {
            (Op::ElementPointer { source }, &[base, ..]) => self.element_pointer(source, base),
            (Op::Load(access), &[pointer]) => self.access(access, pointer, self.ty, &[Release, AcqRel]),
            (Op::Store(access), &[value, pointer]) => {
                self.access(access, pointer, value, &[Acquire, AcqRel])?;
                self.gives(Type::VOID)
            }
            (Op::Modify(modification, access), &[pointer, value]) => {
                self.modification(modification, value)?;
                self.access(access, pointer, value, &[NotAtomic, Unordered])?;
                self.gives(value)
            }
            (Op::CompareExchange(access, failure), &[pointer, expected, new]) => {
                let types = &self.module.types;
                let is_word = matches!(types.kind(expected), TypeKind::Integer(_) | TypeKind::Pointer(_));
                self.fits(is_word, "an integer or a pointer", expected)?;
                self.same("the new value", new, expected)?;
                self.access(access, pointer, expected, &[NotAtomic, Unordered])?;
                check_ordering(failure, &[NotAtomic, Unordered, Release, AcqRel])?;
                let is_pair =
                    matches!(types.kind(self.ty), TypeKind::Struct { fields, .. } if **fields == [expected, Type::I1]);
                self.fits(is_pair, "a result of the value and an 'i1'", self.ty)
            }
            (Op::Fence(ordering, _), []) => {
                check_ordering(ordering, &[NotAtomic, Unordered, Monotonic])?;
                self.gives(Type::VOID)
            }
            (Op::Alloca { ty, .. }, &[count]) => self.sized(ty).and(self.integer(count)).and(self.pointer(self.ty)),
            (Op::VaArg, &[list]) => self.pointer(list).and(self.sized(self.ty)),
            _ => Err(self.malformed()),
        }
    }

    #[inline]
    fn access(&self, access: Access, pointer: Type, value: Type, forbidden: &[Ordering]) -> Result<()> {
        self.pointer(pointer)?;
        self.sized(value)?;
        check_ordering(access.ordering, forbidden)?;
        let bits = self.module.types[value].bits;
        let can_be_atomic = bits >= 8 && bits.is_power_of_two();
        self.fits(access.ordering == NotAtomic || can_be_atomic, "a value of 1, 2, 4, 8 or so on bytes", value)
    }

    fn modification(&self, modification: Modification, value: Type) -> Result<()> {
        use Modification::*;
        match modification {
            Xchg => self.fits(self.module.types.lanes(value).is_none(), "a scalar", value),
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => self.floats(value),
            _ => self.integer(value),
        }
    }

    fn element_pointer(&self, source: Type, base: Type) -> Result<()> {
        let types = &self.module.types;
        self.fits(types.address_space(base).is_some(), "a pointer", base)?;
        if self.types.len() > 1 {
            self.sized(source)?;
        }
        let (mut shape, mut ty) = (base, source);
        for (position, &index) in self.types.iter().enumerate().skip(1) {
            self.integers(index)?;
            if let Some(lanes) = types.lanes(index) {
                require!(types.lanes(shape).is_none_or(|known| known == lanes), "the vectors differ in their lanes");
                shape = index;
            }
            ty = match *types.kind(ty) {
                _ if position == 1 => ty,
                TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => element,
                TypeKind::Struct { .. } => member(types, ty, self.field_number(position)?)?,
                _ => return Err(Error::invalid(format!("the type '{}' has no members", types.display(ty)))),
            };
        }
        self.fits(self.is_shaped(self.ty, shape, types.scalar(base)), "a result of one pointer for each lane", self.ty)
    }

    fn field_number(&self, position: usize) -> Result<u64> {
        if let Some(index) = self.values[position].as_constant()
            && self.module.types.scalar(self.types[position]) == Type::I32
            && let first @ Lane::Number(number) = lane(self.module, index, 0)
            && self.distinct_lanes(index).all(|other| lane(self.module, index, other) == first)
        {
            return Ok(number);
        }
        Err(Error::invalid("the index of a field must be a constant 'i32', the same in every lane"))
    }
}

#[inline]
fn check_ordering(ordering: Ordering, forbidden: &[Ordering]) -> Result<()> {
    const NAMES: [&str; 7] = ["not atomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
    require!(!forbidden.contains(&ordering), "the ordering of this operation cannot be '{}'", NAMES[ordering as usize]);
    Ok(())
}
