//! Constants, and operations on values.

use gmir_llvm_ir::{self as llvm, ConstantKind, Flags, FloatKind, Op};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::draft::Definition;
use super::operations::Way;
use super::types::Element;
use super::{Binary, Builder, Cast, Compare, FloatMode, Outcome, Type, Unary, Value};

impl Builder {
    /// An integer, cut or sign-extended to its type, in each lane of a vector.
    #[track_caller]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.attempt("int", |b| match ty.element {
            Element::Integer(bits @ ..=64) => {
                b.in_each_lane(ty, ConstantKind::Bits(value as u64 & gmir::bits::mask(bits.max(1))))
            }
            Element::Integer(bits) => {
                b.intern(ty)?;
                let mut words = vec![(value >> 63) as u64; bits.div_ceil(64) as usize];
                words[0] = value as u64;
                words[(bits as usize - 1) / 64] &= gmir::bits::mask((bits - 1) % 64 + 1);
                b.in_each_lane(ty, ConstantKind::WideBits(words.into()))
            }
            _ => Err(format!("{ty} is no type of integers")),
        })
    }

    /// The nearest float of the type, in each lane of a vector.
    #[track_caller]
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        fn nearest<To: Float>(value: f64) -> u64
        where
            Double: FloatConvert<To>,
        {
            Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits() as u64
        }
        self.attempt("float", |b| {
            let bits = match ty.element {
                Element::Float(FloatKind::Half) => nearest::<Half>(value),
                Element::Float(FloatKind::BFloat) => nearest::<BFloat>(value),
                Element::Float(FloatKind::Float) => nearest::<Single>(value),
                Element::Float(_) => value.to_bits(),
                _ => return Err(format!("{ty} is no type of floats")),
            };
            b.in_each_lane(ty, ConstantKind::Bits(bits))
        })
    }

    /// A scalar with these very bits.
    pub(crate) fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.attempt("constant", |b| b.constant(ty, ConstantKind::Bits(bits)))
    }

    /// The value of any type whose bits are all clear.
    #[track_caller]
    pub fn zero(&mut self, ty: Type) -> Value {
        self.attempt("zero", |b| b.constant(ty, ConstantKind::Zero))
    }

    /// A value that nothing may depend on.
    #[track_caller]
    pub fn undefined(&mut self, ty: Type) -> Value {
        self.attempt("undefined", |b| b.constant(ty, ConstantKind::Undefined))
    }

    fn in_each_lane(&mut self, ty: Type, kind: ConstantKind) -> Outcome<Value> {
        if ty.lanes().is_none() {
            return self.constant(ty, kind);
        }
        let element = llvm::Constant { ty: self.intern(ty.element())?, kind };
        let element = self.module.constants.push(element);
        self.constant(ty, ConstantKind::Splat(element))
    }

    /// It holds for the operations that follow. At first it is [`FloatMode::Exact`].
    pub fn float_mode(&mut self, mode: FloatMode) {
        self.float_flags = mode.meaning();
    }

    pub(super) fn flags_for(&self, ty: Type) -> Flags {
        if ty.is_float() { self.float_flags } else { Flags::empty() }
    }

    /// An operation on one value.
    #[track_caller]
    pub fn unary(&mut self, operation: Unary, value: Value) -> Value {
        self.attempt("unary", |b| b.apply(operation.meaning(), &[value]))
    }

    /// An operation on two values.
    #[track_caller]
    pub fn binary(&mut self, operation: Binary, left: Value, right: Value) -> Value {
        self.attempt("binary", |b| b.apply(operation.meaning(), &[left, right]))
    }

    /// `left * right + addend`, rounded once.
    #[track_caller]
    pub fn fma(&mut self, left: Value, right: Value, addend: Value) -> Value {
        self.attempt("fma", |b| b.apply(Way::Intrinsic("llvm.fma"), &[left, right, addend]))
    }

    fn apply(&mut self, way: Way, inputs: &[Value]) -> Outcome<Value> {
        let ty = self.common_type(inputs)?;
        match way {
            Way::Instruction(Op::Freeze) => self.compute(Op::Freeze, ty, Flags::empty(), inputs),
            Way::Instruction(op) => self.compute(op, ty, self.flags_for(ty), inputs),
            Way::Intrinsic(name) => self.ask(name, ty, inputs),
            Way::TotalIntrinsic(name) => {
                let never = self.int(Type::BOOL, 0);
                self.ask(name, ty, &[inputs[0], never])
            }
            Way::FromConstant(constant, binary) => {
                let constant = self.int(ty, constant);
                self.compute(Op::Binary(binary), ty, Flags::empty(), &[constant, inputs[0]])
            }
        }
    }

    pub(super) fn common_type(&self, values: &[Value]) -> Outcome<Type> {
        let first = self.ty(*values.first().ok_or("there is no value")?)?;
        values[1..].iter().try_fold(first, |_, &value| match self.ty(value)? {
            other if other == first => Ok(first),
            other => Err(format!("the values must have one type, but have {first} and {other}")),
        })
    }

    /// A bool, or a vector of them.
    #[track_caller]
    pub fn compare(&mut self, relation: Compare, left: Value, right: Value) -> Value {
        self.attempt("compare", |b| {
            let ty = b.common_type(&[left, right])?;
            b.compute(relation.meaning(), Type::BOOL.like(ty), b.flags_for(ty), &[left, right])
        })
    }

    /// One of two values without a branch, and by a vector of bools lane by lane.
    #[track_caller]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.attempt("select", |b| {
            let ty = b.common_type(&[if_true, if_false])?;
            b.compute(Op::Select, ty, b.flags_for(ty), &[condition, if_true, if_false])
        })
    }

    /// A value that has the type already stays as it is.
    #[track_caller]
    pub fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        self.attempt("cast", |b| match b.ty(value)? == to {
            true => Ok(value),
            false => b.compute(Op::Cast(cast.meaning()), to, Flags::empty(), &[value]),
        })
    }

    /// A vector of these values.
    #[track_caller]
    pub fn vector(&mut self, elements: &[Value]) -> Value {
        self.attempt("vector", |b| {
            let ty = b.common_type(elements)?.vector(elements.len() as u32);
            let start = b.undefined(ty);
            Ok((0..).zip(elements).fold(start, |vector, (index, &element)| {
                let index = b.int(Type::I32, index);
                b.insert(vector, index, element)
            }))
        })
    }

    /// One lane of a vector. The index need not be a constant.
    #[track_caller]
    pub fn extract(&mut self, vector: Value, index: Value) -> Value {
        self.attempt("extract", |b| {
            b.compute(Op::ExtractElement, b.ty(vector)?.element(), Flags::empty(), &[vector, index])
        })
    }

    /// The vector with another value in one lane.
    #[track_caller]
    pub fn insert(&mut self, vector: Value, index: Value, element: Value) -> Value {
        self.attempt("insert", |b| {
            b.compute(Op::InsertElement, b.ty(vector)?, Flags::empty(), &[vector, element, index])
        })
    }

    /// A vector of these lanes, which count through `left` and then `right`.
    #[track_caller]
    pub fn pick(&mut self, left: Value, right: Value, lanes: &[u32]) -> Value {
        self.attempt("pick", |b| {
            let (ty, count) = (b.common_type(&[left, right])?, lanes.len() as u32);
            let bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes()).collect();
            let mask = b.constant(Type::I32.vector(count), ConstantKind::Data(bytes))?;
            b.compute(Op::ShuffleVector, ty.vector(count), Flags::empty(), &[left, right, mask])
        })
    }

    pub(super) fn constant_of(&self, value: Value) -> Outcome<llvm::ConstId> {
        match self.operand(value)? {
            Definition::Constant(constant) => Ok(constant),
            _ => Err("the value must be a constant".to_owned()),
        }
    }
}
