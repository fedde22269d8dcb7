//! Computes an address, or its index, from that of an earlier access: row after row then costs one addition each.

use gmir::bits::sign_extend;
use gmir::op::*;
use gmir::{Builder, Inst, Reg, Ty};
use smallvec::SmallVec;

use super::anchors::Family;
use super::sum::{Factor, Sum, Widening};
use super::{SHARE_INDEX, STEP_ADDRESS, STEP_INDEX, Site};

/// How many instructions are counted as what a new computation saves.
const MOST_COUNTED: u32 = 12;

/// Instructions from a pointer to its index, each with the input that leads on.
type Path = SmallVec<[(Inst, usize); 3]>;

/// A multiple of a value, in some type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stride {
    factor: Factor,
    scale: i64,
    ty: Ty,
}

/// The work of one instruction on a value of the type.
fn words(ty: Ty) -> u32 {
    ty.bits().div_ceil(32)
}

impl Site<'_> {
    /// A pointer that differs from `base` by a constant, and by how much it is less.
    pub(super) fn step_address(&mut self, base: Reg, family: Family, sum: &Sum) -> Option<(Reg, i64)> {
        let ty = self.func.ty(base).as_scalar();
        let fits = |offset: i64| offset == 0 || self.field.range.contains(&self.offset.wrapping_add(offset));
        let (anchor, stride, offset) = self.cheapest_step(base, family, sum, |offset| fits(offset).then_some(0))?;
        self.switches.fire(STEP_ADDRESS, self.func, self.access).then_some(())?;
        let stride = self.stride(Stride { ty, ..stride });
        Some((Builder::before(self.func, self.access).ptr_add(anchor, stride), offset))
    }

    /// The same for an index that may wrap around before it is extended. Returns what takes the place of `base`.
    pub(super) fn step_index(&mut self, base: Reg, root: Reg) -> Option<Reg> {
        let (path, index) = self.path_to_index(base)?;
        let (ty, sum) = (self.func.ty(index), self.algebra().sum(index));
        let family = Family { root, index_bits: Some(ty.bits()) };
        let twin = self.state.anchors.twin(self.func, self.place, family, &sum);
        let (start, offset) = if let Some(twin) = &twin {
            let offset = sign_extend(sum.constant.wrapping_sub(twin.constant) as u64, ty.bits());
            (self.saved_work(index) > u32::from(offset != 0) && twin.value != index).then_some(())?;
            self.switches.fire(SHARE_INDEX, self.func, self.access).then_some((twin.value, offset))?
        } else if let Some((anchor, stride, offset)) =
            self.cheapest_step(index, family, &sum, |offset| Some(1 + u32::from(offset != 0)))
            && self.switches.fire(STEP_INDEX, self.func, self.access)
        {
            let stride = self.stride(stride);
            (Builder::before(self.func, self.access).add(anchor, stride), offset)
        } else {
            self.state.anchors.add(family, &sum, index, self.place.block);
            return None;
        };
        let mut builder = Builder::before(self.func, self.access);
        let index = builder.binary_imm(G_ADD, start, offset);
        let base = path.iter().rev().fold(index, |value, &(inst, position)| {
            let mut inputs = SmallVec::<[_; 2]>::from_slice(builder.func.inputs(inst));
            inputs[position] = value.into();
            let result = builder.new_reg(builder.ty(builder.func.result(inst, 0)));
            let copy = builder.inst(builder.func.opcode(inst), &[result], &inputs);
            builder.func.set_flags(copy, builder.func.flags(inst));
            result
        });
        if twin.is_none() {
            self.state.anchors.add(family, &sum, index, self.place.block);
        }
        Some(base)
    }

    /// The index that is extended, scaled and added for `base` alone.
    fn path_to_index(&mut self, base: Reg) -> Option<(Path, Reg)> {
        let own_def = |reg| self.func.def(reg).filter(|&def| self.is_own(reg, def));
        let sum =
            self.func.def_with(base, G_PTR_ADD).filter(|&def| self.place.shares_loop_with(self.func.block_of(def)))?;
        let (mut path, mut def) = (SmallVec::from_slice(&[(sum, 1)]), own_def(self.func.input(sum, 1))?);
        if matches!(self.func.opcode(def), G_SHL | G_MUL) {
            path.push((def, 0));
            def = own_def(self.func.input(def, 0))?;
        }
        path.push((def, 0));
        let index = matches!(self.func.opcode(def), G_SEXT | G_ZEXT).then(|| self.func.input(def, 0))?;
        Some((path, index)).filter(|_| self.func.def(index).is_some())
    }

    /// An anchor, a stride and a constant that add up to `value`, if they take no more work than it does.
    /// `offset_work` prices the constant, or refuses it.
    fn cheapest_step(
        &self,
        value: Reg,
        family: Family,
        sum: &Sum,
        offset_work: impl Fn(i64) -> Option<u32>,
    ) -> Option<(Reg, Stride, i64)> {
        let ty = self.func.ty(value).as_scalar();
        let steps = self.state.anchors.neighbours(self.func, self.place, family, sum).filter_map(
            |(anchor, (factor, scale))| {
                let stride = Stride { factor, scale: sign_extend(scale as u64, ty.bits()), ty };
                let offset = sign_extend(sum.constant.wrapping_sub(anchor.constant) as u64, ty.bits());
                Some((words(ty) + self.stride_work(stride) + offset_work(offset)?, (anchor.value, stride, offset)))
            },
        );
        let (work, step) = steps.min_by_key(|&(work, _)| work)?;
        (work <= self.saved_work(value)).then_some(step)
    }

    fn stride_work(&self, stride: Stride) -> u32 {
        let scaling = match stride.scale {
            _ if self.made_stride(stride).is_some() => return 0,
            1 => 0,
            scale if scale.count_ones() == 1 => 1,
            _ => words(stride.ty),
        };
        scaling + u32::from(stride.factor.widening != Widening::None)
    }

    fn made_stride(&self, stride: Stride) -> Option<Reg> {
        let is_here = |&reg: &Reg| self.func.def(reg).is_some_and(|def| self.place.sees(self.func.block_of(def)));
        self.state.strides.get(&stride).copied().filter(is_here)
    }

    fn stride(&mut self, stride @ Stride { factor, scale, ty }: Stride) -> Reg {
        self.made_stride(stride).unwrap_or_else(|| {
            let mut builder = Builder::before(self.func, self.access);
            let wide =
                builder.cast(if factor.widening == Widening::Unsigned { G_ZEXT } else { G_SEXT }, ty, factor.reg);
            let scaled = match scale.count_ones() {
                1 => builder.shift(G_SHL, wide, scale.trailing_zeros()),
                _ => builder.binary_imm(G_MUL, wide, scale),
            };
            self.state.strides.insert(stride, scaled);
            scaled
        })
    }

    /// The work in this loop that only `value` needs.
    fn saved_work(&self, value: Reg) -> u32 {
        let (mut work, mut pending) = (0, SmallVec::<[Reg; 8]>::from_slice(&[value]));
        while let Some(reg) = pending.pop().filter(|_| work < MOST_COUNTED) {
            let is_own = |&def: &Inst| self.is_own(reg, def) || (self.func.ty(reg).is_pointer() && reg == value);
            let Some(def) = self.func.def(reg).filter(is_own) else { continue };
            work += match self.func.opcode(def) {
                _ if !self.place.shares_loop_with(self.func.block_of(def)) => continue,
                G_PTR_ADD | G_ADD | G_SUB | G_MUL => words(self.func.ty(reg)),
                G_SHL | G_OR | G_SEXT | G_ZEXT => 1,
                _ => continue,
            };
            pending.extend(self.func.used_regs(def));
        }
        work
    }

    fn is_own(&self, reg: Reg, def: Inst) -> bool {
        self.func.has_one_use(reg) && self.place.shares_loop_with(self.func.block_of(def))
    }
}
