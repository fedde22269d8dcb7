//! The intrinsics of LLVM 15 to 21 that have become `atomicrmw`.

use gmir::*;
use gmir_amdgpu::scope;
use gmir_llvm_ir::{Modification, Type, TypeKind};

use super::Cx;
use super::atomics::{Atomic, Promises};
use crate::function::{Operation, Val, invalid, unsupported};
use crate::unit::base_name;

impl Cx<'_, '_> {
    pub(super) fn old_intrinsic(&mut self, name: &str, it: &Operation<'_>) -> Result<Val> {
        let modification = match base_name(name).strip_prefix("llvm.amdgcn.").unwrap_or_default() {
            "atomic.inc" => Modification::UIncWrap,
            "atomic.dec" => Modification::UDecWrap,
            "ds.fadd" | "global.atomic.fadd" | "flat.atomic.fadd" => Modification::FAdd,
            "ds.fmin" | "global.atomic.fmin" | "flat.atomic.fmin" => Modification::FMin,
            "ds.fmax" | "global.atomic.fmax" | "flat.atomic.fmax" => Modification::FMax,
            "global.atomic.csub" => Modification::USubSat,
            "atomic.cond.sub.u32" => Modification::USubCond,
            _ => return Err(unsupported(format!("the intrinsic '{}' is not supported", name.escape_debug()))),
        };
        let (types, misfit) = (&self.source.types, || invalid("the call does not have the types of this intrinsic"));
        let &[pointer, value, ref options @ ..] = it.operands else { return Err(misfit()) };
        let is_float = matches!(modification, Modification::FAdd | Modification::FMin | Modification::FMax);
        // Pairs of bfloats were once spelled as integers.
        let is_bfloat = self.unit.shapes.is_bfloat(it.ty) || is_float && types.scalar(it.ty) == Type::I16;
        let is_typed = self.type_of(value) == it.ty && (is_bfloat || types.float_kind(it.ty).is_some() == is_float);
        let (&TypeKind::Pointer(space), ty, true) = (types.kind(self.type_of(pointer)), self.ty_for(it.ty)?, is_typed)
        else {
            return Err(misfit());
        };
        if !matches!(ty.bits(), 32 | 64) || ty.address_space().is_some() || ty.is_vector() && !is_float {
            return Err(misfit());
        }
        let option = |index: usize| options.get(index).and_then(|&option| self.known(option));
        let ordering = match option(0) {
            Some(2) => AtomicOrdering::Monotonic,
            Some(4) => AtomicOrdering::Acquire,
            Some(5) => AtomicOrdering::Release,
            Some(6) => AtomicOrdering::AcqRel,
            _ => AtomicOrdering::SeqCst,
        };
        let mut flags = MemFlags::LOAD | MemFlags::STORE;
        flags.set(MemFlags::VOLATILE, option(2).is_some_and(|is_volatile| is_volatile != 0));
        let memory = MemOperand {
            ordering,
            sync_scope: scope::AGENT,
            ..MemOperand::new(flags, ty, space, Align::of(ty.bytes().into()))
        };
        // Each stood for one instruction, whatever that does to fine-grained memory and to denormals.
        let atomic = Atomic {
            pointer: self.value(pointer)?,
            memory,
            promises: Promises::all() - Promises::NOT_REMOTE,
            is_bfloat,
        };
        let value = self.reg(value)?;
        self.modify(modification, atomic, value).map(Val::from)
    }
}
