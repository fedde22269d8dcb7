//! The types that each operation takes and gives.

use super::constants::{Lane, lane};
use super::{is_number, require};
use crate::*;

/// An instruction or a constant expression.
pub(super) struct Operation<'a> {
    pub module: &'a Module,
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub values: &'a [Value],
    /// Those of the values.
    pub types: &'a [Type],
}

/// The type of a field or an element.
pub(crate) fn member(types: &Types, ty: Type, index: u64) -> Result<Type> {
    let missing = || Error::invalid(format!("the type '{}' has no member {index}", types.display(ty)));
    types.member(ty, index).map(|(member, _)| member).ok_or_else(missing)
}

impl Operation<'_> {
    /// `returned` is the type of the function's result.
    #[inline]
    pub fn check(&self, returned: Type) -> Result<()> {
        let types = &self.module.types;
        match (self.op, self.types) {
            (Op::Binary(op), &[left, right]) => {
                let is_float = matches!(op, Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv | Binary::FRem);
                if is_float { self.floats(left) } else { self.integers(left) }?;
                self.same("the second operand", right, left)?;
                self.gives(left)
            }
            (Op::FNeg, &[operand]) => self.floats(operand).and_then(|()| self.gives(operand)),
            (Op::Freeze, &[operand]) => self.sized(operand).and_then(|()| self.gives(operand)),
            (Op::Cast(cast), &[from]) => self.cast(cast, from),
            (Op::ICmp(_), &[left, right]) => {
                self.fits(
                    types.is_integral(left) || types.address_space(left).is_some(),
                    "integers or pointers",
                    left,
                )?;
                self.comparison(left, right)
            }
            (Op::FCmp(..16), &[left, right]) => self.floats(left).and_then(|()| self.comparison(left, right)),
            (Op::Select, &[condition, yes, no]) => {
                let is_condition = condition == Type::I1 || self.is_shaped(condition, yes, Type::I1);
                self.fits(is_condition, "a condition of 'i1', or one for each lane", condition)?;
                self.sized(yes)?;
                self.same("the last operand", no, yes)?;
                self.gives(yes)
            }
            (Op::Phi, edges) if edges.len() % 2 == 0 => {
                self.sized(self.ty)?;
                edges
                    .chunks(2)
                    .try_for_each(|edge| self.same("an operand", edge[0], self.ty).and(self.blocks(&edge[1..])))
            }
            (Op::ExtractElement, &[vector, index]) => self.gives(self.element(vector, index)?),
            (Op::InsertElement, &[vector, element, index]) => {
                self.same("the element", element, self.element(vector, index)?)?;
                self.gives(vector)
            }
            (Op::ShuffleVector, &[left, right, mask]) => self.shuffle(left, right, mask),
            (Op::ExtractValue, &[aggregate, _, ..]) => self.gives(self.member_at(aggregate, &self.values[1..])?),
            (Op::InsertValue, &[aggregate, member, _, ..]) => {
                self.same("the member", member, self.member_at(aggregate, &self.values[2..])?)?;
                self.gives(aggregate)
            }
            (Op::Call { signature, attributes }, [_, ..]) => self.call(signature, self.module.attributes(attributes)),
            (Op::Return | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable, _) => self.terminator(returned),
            _ => self.memory_operation(),
        }
    }

    fn terminator(&self, returned: Type) -> Result<()> {
        match (self.op, self.types) {
            (Op::Return, []) => self.same("what is returned", Type::VOID, returned)?,
            (Op::Return, &[value]) if value != Type::VOID => self.same("what is returned", value, returned)?,
            (Op::Jump, targets @ [_]) => self.blocks(targets)?,
            (Op::Branch, [condition, targets @ ..]) if targets.len() == 2 => {
                self.same("the condition", *condition, Type::I1)?;
                self.blocks(targets)?;
            }
            (Op::Switch, &[value, ref rest @ ..]) if rest.len() % 2 == 1 => self.switch(value)?,
            (Op::Unreachable, []) => {}
            _ => return Err(self.malformed()),
        }
        self.gives(Type::VOID)
    }

    fn switch(&self, ty: Type) -> Result<()> {
        self.integer(ty)?;
        self.types.chunks(2).try_for_each(|pair| self.same("a case", pair[0], ty).and(self.blocks(&pair[1..])))?;
        let mut cases = Vec::with_capacity(self.values.len() / 2);
        for case in self.values.iter().step_by(2).skip(1) {
            let Some(case) = case.as_constant().filter(|&case| is_number(self.module, case)) else {
                return Err(Error::invalid("each case of a switch must be a number"));
            };
            let words = match &self.module.constants[case].kind {
                ConstantKind::Bits(bits) => std::slice::from_ref(bits),
                ConstantKind::WideBits(words) => words,
                _ => &[],
            };
            cases.push(if words.iter().all(|&word| word == 0) { &[] } else { words });
        }
        cases.sort_unstable();
        require!(cases.windows(2).all(|pair| pair[0] != pair[1]), "the switch has the same case twice");
        Ok(())
    }

    fn cast(&self, cast: Cast, from: Type) -> Result<()> {
        let (types, to) = (&self.module.types, self.ty);
        let is_lanewise = types.lanes(from) == types.lanes(to);
        let is_valid = match (cast, types.kind(types.scalar(from)), types.kind(types.scalar(to))) {
            (Cast::BitCast, TypeKind::Pointer(from_space), TypeKind::Pointer(to_space)) => {
                from_space == to_space && types[from].bits == types[to].bits
            }
            (Cast::BitCast, TypeKind::Integer(_) | TypeKind::Float(_), TypeKind::Integer(_) | TypeKind::Float(_)) => {
                types[from].bits == types[to].bits
            }
            _ if !is_lanewise => false,
            (Cast::Trunc, TypeKind::Integer(from), TypeKind::Integer(to)) => from > to,
            (Cast::ZExt | Cast::SExt, TypeKind::Integer(from), TypeKind::Integer(to)) => from < to,
            (Cast::FpTrunc, TypeKind::Float(from), TypeKind::Float(to)) => from.bits() > to.bits(),
            (Cast::FpExt, TypeKind::Float(from), TypeKind::Float(to)) => from.bits() < to.bits(),
            (Cast::FpToUi | Cast::FpToSi, TypeKind::Float(_), TypeKind::Integer(_))
            | (Cast::UiToFp | Cast::SiToFp, TypeKind::Integer(_), TypeKind::Float(_))
            | (Cast::PtrToInt, TypeKind::Pointer(_), TypeKind::Integer(_))
            | (Cast::IntToPtr, TypeKind::Integer(_), TypeKind::Pointer(_)) => true,
            (Cast::PtrToAddr, &TypeKind::Pointer(space), &TypeKind::Integer(bits)) => {
                bits == types.layout.pointer(space).index_bits
            }
            (Cast::AddrSpace, TypeKind::Pointer(from), TypeKind::Pointer(to)) => from != to,
            _ => false,
        };
        require!(is_valid, "this cast cannot go from '{}' to '{}'", types.display(from), types.display(to));
        Ok(())
    }

    fn comparison(&self, left: Type, right: Type) -> Result<()> {
        self.same("the second operand", right, left)?;
        self.fits(self.is_shaped(self.ty, left, Type::I1), "a result of one 'i1' for each lane", self.ty)
    }

    fn element(&self, vector: Type, index: Type) -> Result<Type> {
        self.fits(self.module.types.lanes(vector).is_some(), "a vector", vector)?;
        self.integer(index)?;
        Ok(self.module.types.scalar(vector))
    }

    fn shuffle(&self, left: Type, right: Type, mask_type: Type) -> Result<()> {
        let types = &self.module.types;
        let element = self.element(left, Type::I32)?;
        self.same("the second operand", right, left)?;
        self.same("a lane of the mask", self.element(mask_type, Type::I32)?, Type::I32)?;
        let [choices, lanes] = [left, mask_type].map(|ty| types.lanes(ty).unwrap_or(0));
        let is_choice = |mask, index| match lane(self.module, mask, index) {
            Lane::Number(choice) => choice < 2 * u64::from(choices),
            Lane::Undefined => true,
            Lane::Other => false,
        };
        require!(
            self.values[2]
                .as_constant()
                .is_some_and(|mask| self.distinct_lanes(mask).all(|index| is_choice(mask, index))),
            "the mask must be {lanes} constants, each less than {}",
            2 * choices
        );
        self.fits(self.is_shaped(self.ty, mask_type, element), "a result with the lanes of the mask", self.ty)
    }

    /// The lanes of a constant that are spelled out, so that the others are the same as the first.
    pub fn distinct_lanes(&self, constant: ConstId) -> std::ops::Range<usize> {
        let Constant { ty, kind } = &self.module.constants[constant];
        let is_spelled_out = matches!(kind, ConstantKind::Aggregate(_) | ConstantKind::Data(_));
        0..self.module.types.lanes(*ty).filter(|_| is_spelled_out).unwrap_or(1) as usize
    }

    fn member_at(&self, aggregate: Type, indices: &[Value]) -> Result<Type> {
        self.sized(aggregate)?;
        indices.iter().try_fold(aggregate, |ty, index| {
            let index = index.as_constant().and_then(|index| self.module.bits(index));
            member(&self.module.types, ty, index.ok_or_else(|| self.malformed())?)
        })
    }

    /// Whether `ty` is `element`, in as many lanes as `shape` has.
    pub fn is_shaped(&self, ty: Type, shape: Type, element: Type) -> bool {
        let types = &self.module.types;
        types.scalar(ty) == element && types.lanes(ty) == types.lanes(shape)
    }

    #[inline(always)]
    pub fn fits(&self, fits: bool, needed: &str, found: Type) -> Result<()> {
        if fits { Ok(()) } else { Err(self.misfit(needed, found)) }
    }

    #[cold]
    fn misfit(&self, needed: &str, found: Type) -> Error {
        Error::invalid(format!("the operation needs {needed}, not '{}'", self.module.types.display(found)))
    }

    #[inline(always)]
    pub fn same(&self, what: &str, found: Type, expected: Type) -> Result<()> {
        if found == expected { Ok(()) } else { Err(self.module.types.mismatch(what, found, expected)) }
    }

    #[inline(always)]
    pub fn gives(&self, ty: Type) -> Result<()> {
        self.same("the result", self.ty, ty)
    }

    #[inline(always)]
    pub fn integers(&self, ty: Type) -> Result<()> {
        self.fits(self.module.types.is_integral(ty), "integers", ty)
    }

    pub fn integer(&self, ty: Type) -> Result<()> {
        self.fits(matches!(self.module.types.kind(ty), TypeKind::Integer(_)), "an integer", ty)
    }

    #[inline(always)]
    pub fn floats(&self, ty: Type) -> Result<()> {
        self.fits(self.module.types.float_kind(ty).is_some(), "floats", ty)
    }

    #[inline(always)]
    pub fn pointer(&self, ty: Type) -> Result<()> {
        self.fits(matches!(self.module.types.kind(ty), TypeKind::Pointer(_)), "a pointer", ty)
    }

    #[inline(always)]
    pub fn sized(&self, ty: Type) -> Result<()> {
        if self.module.types[ty].is_sized { Ok(()) } else { Err(sizeless(&self.module.types, ty)) }
    }

    pub fn blocks(&self, types: &[Type]) -> Result<()> {
        types.iter().try_for_each(|&ty| self.fits(ty == Type::LABEL, "a block", ty))
    }

    #[cold]
    pub fn malformed(&self) -> Error {
        Error::invalid("the operation does not have the operands that it needs")
    }
}

/// A type of some target's own has a size in LLVM, so that what holds one may be valid.
#[cold]
pub(super) fn sizeless(types: &Types, ty: Type) -> Error {
    let kind = if ty == Type::OPAQUE || types.is_aggregate(ty) { ErrorKind::Unsupported } else { ErrorKind::Invalid };
    Error::new(kind, format!("the type '{}' has no size", types.display(ty)))
}
