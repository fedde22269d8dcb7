//! The lanes of vectors and the members of aggregates. A vector of one lane is a scalar in MIR.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;
use gmir_llvm_ir::{ConstId, ConstantKind, Op};
use smallvec::SmallVec;

use super::{Emitter, Lowering, Operation, Val, unsupported};

const UNDEFINED_LANE: u64 = u64::MAX;

impl<T: Lowering> Emitter<'_, T> {
    /// `extractelement` or `insertelement`.
    pub(super) fn element(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (vector, index) = (self.value(it.operands[0])?, self.reg(it.operands[it.operands.len() - 1])?);
        let new = if it.op == Op::InsertElement { Some(self.value(it.operands[1])?) } else { None };
        let known = self.func.unsigned_constant(index);
        let index = match known {
            Some(known) => self.integer(Ty::S32, known as i64),
            None => self.resize(G_ZEXT, Ty::S32, index),
        };
        self.each_leaf(it.ty, |e, part, leaf| {
            let (vector, new) = (e.leaf(vector, part), new.map(|new| e.leaf(new, part)));
            Ok(match new {
                _ if known.is_some_and(|known| known >= e.ty(vector).lanes().into()) => e.undefined(leaf.ty),
                _ if !e.ty(vector).is_vector() => new.unwrap_or(vector),
                Some(new) => e.emit(G_INSERT_VECTOR_ELT, leaf.ty, &operands![vector, new, index]),
                None => e.emit(G_EXTRACT_VECTOR_ELT, leaf.ty, &operands![vector, index]),
            })
        })
    }

    pub(super) fn shuffle(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (a, b) = (self.value(it.operands[0])?, self.value(it.operands[1])?);
        let mask = it.operands[2].as_constant().and_then(|mask| self.mask(mask));
        let mask = mask.ok_or_else(|| unsupported("the mask of a shuffle must list its lanes"))?;
        self.each_leaf(it.ty, |e, part, leaf| Ok(e.shuffled(leaf.ty, [e.leaf(a, part), e.leaf(b, part)], &mask)))
    }

    pub(super) fn shuffled(&mut self, ty: Ty, [a, b]: [Reg; 2], mask: &[u64]) -> Reg {
        if ty.is_vector() && self.ty(a).is_vector() {
            let mask = Operand::ShuffleMask(self.func.add_words(mask));
            return self.emit(G_SHUFFLE_VECTOR, ty, &[a.into(), b.into(), mask]);
        }
        let sources = Parts::from_iter(self.lanes(a).into_iter().chain(self.lanes(b)));
        let lane = |&index: &u64| sources.get(index as usize).copied().unwrap_or_else(|| self.undefined(ty.element()));
        let lanes = Parts::from_iter(mask.iter().map(lane));
        self.merge(ty, &lanes)
    }

    fn mask(&self, mask: ConstId) -> Option<SmallVec<[u64; 16]>> {
        let constant = &self.source.constants[mask];
        let lane = |lane: ConstId| match self.source.constants[lane].kind {
            ConstantKind::Undefined => Some(UNDEFINED_LANE),
            _ => self.source.bits(lane),
        };
        let all = |index: u64| Some(smallvec::smallvec![index; self.source.types.lanes(constant.ty)? as usize]);
        match &constant.kind {
            ConstantKind::Undefined => all(UNDEFINED_LANE),
            ConstantKind::Zero => all(0),
            &ConstantKind::Splat(index) => all(lane(index)?),
            ConstantKind::Aggregate(lanes) => lanes.iter().copied().map(lane).collect(),
            ConstantKind::Data(bytes) => {
                Some(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it).into()).collect())
            }
            _ => None,
        }
    }

    /// `extractvalue` or `insertvalue`. Neither makes an instruction.
    pub(super) fn member(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (whole, is_insert) = (self.value(it.operands[0])?, it.op == Op::InsertValue);
        let (mut ty, mut start) = (self.type_of(it.operands[0]), 0);
        for index in &it.operands[1 + usize::from(is_insert)..] {
            let index = index.as_constant().and_then(|index| self.source.bits(index)).expect("the reader makes it so");
            let (member, offset) = self.unit.shapes.member(&self.source.types, ty, index);
            (ty, start) = (member, start + offset);
        }
        let count = self.unit.shapes.count(ty);
        if !is_insert {
            let regs = Parts::from_iter((start..start + count).map(|index| self.leaf(whole, index)));
            return Ok(self.value_in(&regs));
        }
        let (mut regs, member) = (self.regs(whole), self.value(it.operands[1])?);
        regs[start..start + count].copy_from_slice(&self.regs(member));
        Ok(self.value_in(&regs))
    }
}
