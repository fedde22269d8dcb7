//! Where a work-item is, and what it can learn of the other lanes of its wave.

use gmir_amdgpu::abi::implicit_argument;
use gmir_amdgpu::{Feature, Gpu};

use super::types::Element;
use super::{Axis, Binary, Builder, Cast, Compare, Outcome, Reduction, Space, Type, Value};
use crate::target;

/// Ids and sizes, each an `i32`.
impl Builder {
    /// The position of the work-item in its group.
    #[track_caller]
    pub fn local_id(&mut self, axis: Axis) -> Value {
        self.attempt("local_id", |b| b.along(axis, ["llvm.amdgcn.workitem.id", "llvm.r600.read.tidig"]))
    }

    /// The position of the group in the grid.
    #[track_caller]
    pub fn group_id(&mut self, axis: Axis) -> Value {
        self.attempt("group_id", |b| b.along(axis, ["llvm.amdgcn.workgroup.id", "llvm.r600.read.tgid"]))
    }

    /// The number of work-items in a whole group.
    #[track_caller]
    pub fn group_size(&mut self, axis: Axis) -> Value {
        self.attempt("group_size", |b| {
            b.hidden(axis, Type::I16, implicit_argument::GROUP_SIZES, "llvm.r600.read.local.size")
        })
    }

    /// The number of whole groups.
    #[track_caller]
    pub fn group_count(&mut self, axis: Axis) -> Value {
        self.attempt("group_count", |b| {
            b.hidden(axis, Type::I32, implicit_argument::GROUP_COUNTS, "llvm.r600.read.ngroups")
        })
    }

    /// The position of the work-item in the grid.
    #[track_caller]
    pub fn global_id(&mut self, axis: Axis) -> Value {
        self.attempt("global_id", |b| {
            let (group, size, item) = (b.group_id(axis), b.group_size(axis), b.local_id(axis));
            let first = b.binary(Binary::Mul, group, size);
            Ok(b.binary(Binary::Add, first, item))
        })
    }

    fn amdgcn(&self) -> Option<Gpu> {
        if let target::Gpu::Amdgcn(gpu) = self.target.gpu { Some(gpu) } else { None }
    }

    fn along(&mut self, axis: Axis, [own, of_r600]: [&str; 2]) -> Outcome<Value> {
        let name = [if self.amdgcn().is_some() { own } else { of_r600 }, [".x", ".y", ".z"][axis as usize]].concat();
        self.ask(&name, Type::I32, &[])
    }

    fn hidden(&mut self, axis: Axis, ty: Type, first: i64, of_r600: &str) -> Outcome<Value> {
        if self.amdgcn().is_none() {
            return self.along(axis, [of_r600; 2]);
        }
        // The scalar unit reads whole words.
        let offset = first + axis as i64 * if ty == Type::I16 { 2 } else { 4 };
        let (all, word) = (
            self.ask("llvm.amdgcn.implicitarg.ptr", Type::pointer(Space::Constant), &[])?,
            self.int(Type::I64, offset / 4),
        );
        let place = self.offset(all, Type::I32, word);
        let word = self.load(Type::I32, place, 4);
        Ok(match (ty, offset % 4) {
            (Type::I32, _) => word,
            (_, 0) => self.with_constant(Binary::And, word, 0xffff),
            _ => self.with_constant(Binary::LShr, word, 16),
        })
    }

    fn with_constant(&mut self, operation: Binary, word: Value, constant: i64) -> Value {
        let constant = self.int(Type::I32, constant);
        self.binary(operation, word, constant)
    }
}

/// Only the lanes that come to such an operation take part in it. What is read of any other is undefined.
impl Builder {
    /// The position of the work-item in its wave, as an `i32`.
    #[track_caller]
    pub fn lane_id(&mut self) -> Value {
        self.attempt("lane_id", |b| {
            let (all, none) = (b.int(Type::I32, -1), b.int(Type::I32, 0));
            let low = b.ask("llvm.amdgcn.mbcnt.lo", Type::I32, &[all, none])?;
            if b.target.wave_size() == 32 { Ok(low) } else { b.ask("llvm.amdgcn.mbcnt.hi", Type::I32, &[all, low]) }
        })
    }

    /// An `i64` with a bit for each lane in which the condition holds.
    #[track_caller]
    pub fn ballot(&mut self, condition: Value) -> Value {
        self.attempt("ballot", |b| {
            let mask = b.ask("llvm.amdgcn.ballot", Type::integer(b.target.wave_size()), &[condition])?;
            Ok(b.cast(Cast::ZExt, mask, Type::I64))
        })
    }

    /// The value that the lowest lane has.
    #[track_caller]
    pub fn first_lane(&mut self, value: Value) -> Value {
        self.attempt("first_lane", |b| {
            b.by_words(value, |b, word| b.ask("llvm.amdgcn.readfirstlane", Type::I32, &[word]))
        })
    }

    /// The value of one lane, which all must name alike.
    #[track_caller]
    pub fn broadcast(&mut self, value: Value, lane: Value) -> Value {
        self.attempt("broadcast", |b| {
            b.by_words(value, |b, word| b.ask("llvm.amdgcn.readlane", Type::I32, &[word, lane]))
        })
    }

    /// The value of the lane that each names for itself, modulo the size of the wave.
    #[track_caller]
    pub fn shuffle(&mut self, value: Value, lane: Value) -> Value {
        self.attempt("shuffle", |b| {
            let (gpu, address) = (b.amdgcn().ok_or("R600 has no shuffles")?, b.with_constant(Binary::Shl, lane, 2));
            let permute = |b: &mut Builder, word| b.ask("llvm.amdgcn.ds.bpermute", Type::I32, &[address, word]);
            if gpu.permuted_lanes() == gpu.wave_size() {
                return b.by_words(value, permute);
            } else if !gpu.has(Feature::Gfx11) {
                return Err("gfx10 cannot shuffle between the halves of a wave of 64".to_owned());
            }
            // Each half permutes by itself, so it does that to the other's values too. Those must be there whether or
            // not the lanes across are on.
            let own = b.lane_id();
            let (differing, half) = (b.binary(Binary::Xor, own, lane), b.int(Type::I32, 32));
            let crossing = b.binary(Binary::And, differing, half);
            let is_across = b.compare(Compare::Eq, crossing, half);
            b.by_words(value, |b, word| {
                let (near, zero) = (permute(b, word)?, b.int(Type::I32, 0));
                let everywhere = b.ask("llvm.amdgcn.set.inactive", Type::I32, &[word, zero])?;
                let swapped = b.ask("llvm.amdgcn.permlane64", Type::I32, &[everywhere])?;
                let wanted = b.ask("llvm.amdgcn.set.inactive", Type::I32, &[address, zero])?;
                let far = b.ask("llvm.amdgcn.ds.bpermute", Type::I32, &[wanted, swapped])?;
                let far = b.ask("llvm.amdgcn.strict.wwm", Type::I32, &[far])?;
                Ok(b.select(is_across, far, near))
            })
        })
    }

    /// All lanes get the same result. It takes `i32`, `i64` and `f32`.
    #[track_caller]
    pub fn reduce(&mut self, reduction: Reduction, value: Value) -> Value {
        self.attempt("reduce", |b| {
            let (ty, any_way) = (b.ty(value)?, b.int(Type::I32, 0));
            let is_of_floats = matches!(reduction, Reduction::FAdd | Reduction::FMin | Reduction::FMax);
            match if is_of_floats { ty == Type::F32 } else { [Type::I32, Type::I64].contains(&ty) } {
                true => b.ask(reduction.meaning(), ty, &[value, any_way]),
                false => Err(format!("{reduction} does not take {ty}")),
            }
        })
    }

    /// Moves a value of any type between lanes, a word at a time.
    fn by_words(
        &mut self,
        value: Value,
        mut moved: impl FnMut(&mut Builder, Value) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let ty = self.ty(value)?;
        let (interned, element) = (self.intern(ty)?, self.intern(ty.element())?);
        let [bits, element_bits] = [interned, element].map(|it| self.module.types[it].bits);
        let is_pointer = matches!(ty.element, Element::Pointer(_));
        let numbers = if is_pointer { Type::integer(element_bits).like(ty) } else { ty };
        let count = bits.div_ceil(32);
        let steps = [
            (Cast::PtrToInt, Cast::IntToPtr, ty, numbers),
            (Cast::Bitcast, Cast::Bitcast, numbers, Type::integer(bits)),
            (Cast::ZExt, Cast::Trunc, Type::integer(bits), Type::integer(32 * count)),
            (Cast::Bitcast, Cast::Bitcast, Type::integer(32 * count), Type::I32.vector(count)),
        ];
        let words = steps.iter().fold(value, |value, &(there, _, _, to)| self.cast(there, value, to));
        let words = (0..count).map(|index| {
            let index = self.int(Type::I32, index.into());
            let word = self.extract(words, index);
            moved(self, word)
        });
        let words = words.collect::<Outcome<Vec<_>>>()?;
        let words = self.vector(&words);
        Ok(steps.iter().rfold(words, |value, &(_, back, from, _)| self.cast(back, value, from)))
    }
}
