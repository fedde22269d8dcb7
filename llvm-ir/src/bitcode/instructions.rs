//! The records of instructions. Only what is needed to find a result's type is checked here.

use super::function::Function;
use super::operations;
use super::record::{Record, malformed, narrow, refusal, signed};
use crate::*;

const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE: u32 = 8;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const INVOKE: u32 = 13;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const VA_ARG: u32 = 23;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const INDIRECT_BRANCH: u32 = 31;
const CALL: u32 = 34;
const FENCE: u32 = 36;
const RESUME: u32 = 39;
const ATOMIC_LOAD: u32 = 41;
const GEP: u32 = 43;
const STORE: u32 = 44;
const ATOMIC_STORE: u32 = 45;
const COMPARE_EXCHANGE: u32 = 46;
const LANDING_PAD: u32 = 47;
const CATCH_SWITCH: u32 = 52;
const UNARY: u32 = 56;
const CALL_AND_BRANCH: u32 = 57;
const FREEZE: u32 = 58;
const MODIFY: u32 = 59;
const BIT_INSERT: u32 = 67;
const BIT_EXTRACT: u32 = 68;

/// An instruction but for its operands, which have been added to the body.
pub type Decoded = (Op, Type, Flags);

#[inline]
pub fn plain(op: Op, ty: Type) -> Decoded {
    (op, ty, Flags::empty())
}

impl Function<'_> {
    /// `None` for one that is left out.
    #[inline]
    pub fn instruction(&mut self, record: &mut Record<'_>) -> Result<Option<Decoded>> {
        let decoded = match record.code {
            UNARY => {
                let ty = self.typed_operand(record)?;
                let (op, flags) = operations::unary(record.next()?, record.optional())?;
                (op, ty, flags)
            }
            BINARY => {
                let ty = self.typed_operand(record)?;
                self.operand(record)?;
                let is_float = self.module.types.float_kind(ty).is_some();
                let (op, flags) = operations::binary(record.next()?, record.optional(), is_float)?;
                (op, ty, flags)
            }
            CAST => self.cast(record)?,
            COMPARE => {
                let shape = self.typed_operand(record)?;
                self.operand(record)?;
                let (op, flags) = operations::comparison(record.next()?, record.optional())?;
                (op, self.module.types.shaped_like(shape, Type::I1)?, flags)
            }
            SELECT => {
                let (mut first, mut second) = (self.postpone(record)?, *record);
                record.next()?;
                self.typed_operand(record)?;
                let ty = self.typed_operand(&mut first)?;
                self.operand(&mut second)?;
                (Op::Select, ty, operations::fast_math(record.optional()))
            }
            FREEZE => plain(Op::Freeze, self.typed_operand(record)?),
            PHI => self.phi(record)?,
            EXTRACT_ELEMENT => {
                let vector = self.typed_operand(record)?;
                self.typed_operand(record)?;
                plain(Op::ExtractElement, self.module.types.scalar(vector))
            }
            INSERT_ELEMENT => {
                let vector = self.typed_operand(record)?;
                self.operand(record)?;
                self.typed_operand(record)?;
                plain(Op::InsertElement, vector)
            }
            SHUFFLE => {
                let vector = self.typed_operand(record)?;
                self.operand(record)?;
                let mask = self.use_constant(self.number(record.next()?).into())?;
                let types = &mut self.module.types;
                plain(Op::ShuffleVector, types.shaped_like(mask, types.scalar(vector))?)
            }
            EXTRACT_VALUE => {
                let aggregate = self.typed_operand(record)?;
                plain(Op::ExtractValue, self.member(aggregate, record)?)
            }
            INSERT_VALUE => {
                let aggregate = self.typed_operand(record)?;
                self.typed_operand(record)?;
                self.member(aggregate, record)?;
                plain(Op::InsertValue, aggregate)
            }
            VA_ARG => {
                self.ty(record)?;
                self.operand(record)?;
                plain(Op::VaArg, self.ty(record)?)
            }
            RETURN => {
                if !record.fields.is_empty() {
                    self.typed_operand(record)?;
                }
                plain(Op::Return, Type::VOID)
            }
            BRANCH => plain(self.branch(record)?, Type::VOID),
            SWITCH => plain(self.switch(record)?, Type::VOID),
            UNREACHABLE => plain(Op::Unreachable, Type::VOID),
            ALLOCA => self.alloca(record)?,
            GEP => self.element_pointer(record)?,
            LOAD | ATOMIC_LOAD => self.load(record, record.code == ATOMIC_LOAD)?,
            STORE | ATOMIC_STORE => self.store(record, record.code == ATOMIC_STORE)?,
            MODIFY => self.modify(record)?,
            COMPARE_EXCHANGE => self.compare_exchange(record)?,
            FENCE => self.fence(record)?,
            CALL => return self.call(record),
            CALL_AND_BRANCH => self.call_and_branch(record)?,
            INVOKE | RESUME | LANDING_PAD..=CATCH_SWITCH => return Err(refusal("exception handling")),
            INDIRECT_BRANCH => return Err(refusal("'indirectbr'")),
            BIT_INSERT => return Err(refusal("'bitinsert'")),
            BIT_EXTRACT => return Err(refusal("'bitextract'")),
            _ => return Err(record.unknown("an instruction")),
        };
        // A field that a later LLVM has added could change the meaning.
        if record.fields.is_empty() { Ok(Some(decoded)) } else { Err(record.unknown("a form of the instruction")) }
    }

    #[inline]
    fn cast(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        let (from, to) = (self.typed_operand(record)?, self.ty(record)?);
        let (mut op, flags) = operations::cast(record.next()?, record.optional())?;
        if self.tables.types.has_bytes {
            op = operations::cast_of_bytes(op, from, to, &self.module.types);
        }
        Ok((op, to, flags))
    }

    fn phi(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        let ty = self.ty(record)?;
        while record.fields.len() >= 2 {
            self.use_value(self.number(signed(record.next()?)));
            self.use_block(record.next()?)?;
        }
        Ok((Op::Phi, ty, operations::fast_math(record.optional())))
    }

    fn use_constant(&mut self, number: u64) -> Result<Type> {
        let constant = self.tables.values.constant(number)?;
        self.body.operands.push(Value::constant(constant));
        Ok(self.module.constants[constant].ty)
    }

    /// Adds the indices, and gives the type that they lead to.
    fn member(&mut self, mut ty: Type, record: &mut Record<'_>) -> Result<Type> {
        loop {
            let index = record.next()?;
            (ty, _) = self.module.types.member(ty, index).ok_or_else(|| malformed("an index leads to no member"))?;
            let add = || self.module.constants.push(Constant { ty: Type::I32, kind: ConstantKind::Bits(index) });
            let mut unshared = None;
            let known = self.small_indices.get_mut(narrow(index)? as usize).unwrap_or(&mut unshared);
            let constant = *known.get_or_insert_with(add);
            self.body.operands.push(Value::constant(constant));
            if record.fields.is_empty() {
                return Ok(ty);
            }
        }
    }

    fn branch(&mut self, record: &mut Record<'_>) -> Result<Op> {
        let first = record.next()?;
        if record.fields.is_empty() {
            return self.use_block(first).map(|()| Op::Jump);
        }
        let second = record.next()?;
        self.operand(record)?;
        self.use_block(first)?;
        self.use_block(second).map(|()| Op::Branch)
    }

    fn switch(&mut self, record: &mut Record<'_>) -> Result<Op> {
        self.ty(record)?;
        self.operand(record)?;
        self.use_block(record.next()?)?;
        while !record.fields.is_empty() {
            self.use_constant(record.next()?)?;
            self.use_block(record.next()?)?;
        }
        Ok(Op::Switch)
    }
}
