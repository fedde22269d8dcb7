//! Addresses, and loads that extend.

use gmir::bits::low_mask_width;
use gmir::inquiry::Needs;
use gmir::op::*;
use gmir::{InstFlags, Reg};

use crate::{Combine, CombineTarget, Rule, rules};

impl<T: CombineTarget> Rule<T> {
    pub const MEMORY: &[Rule<T>] = rules! {
        /// A constant address, as those in local memory are, is an offset like any other.
        "constant-address" GENERIC | LEGAL [G_PTR_ADD] of [G_CONSTANT] => constant_address;
        /// Constant offsets move to the end of an address and add up there, where an access can take them.
        "offset-last" GENERIC | LEGAL [G_PTR_ADD] of [G_PTR_ADD] => offset_last;
        /// A constant term of an index, also under a shift, becomes an offset.
        "offset-out-of-index" GENERIC | LEGAL [G_PTR_ADD] of [G_SHL, G_ADD] => offset_out_of_index;
        /// A load does the extension that follows it.
        "extending-load" LEGAL [G_AND, G_SEXT_INREG] of [G_LOAD, G_ZEXTLOAD, G_SEXTLOAD] => extending_load;
    };
}

fn constant_address<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let ([base, index], ty) = (c.inputs(), c.ty);
    let address = c
        .func
        .constant(base)
        .filter(|_| ty.bits() == 32 && c.ty(index).bits() == 32)
        .needs("a constant base in an address space of 32 bits")?;
    if let Some(offset) = c.func.constant(index) {
        return Some(c.constant(ty, address.wrapping_add(offset)));
    }
    let pointer = c.cast(G_INTTOPTR, ty, index);
    Some(c.offset_pointer(pointer, address))
}

fn offset_last<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [inner, second] = c.inputs();
    let [base, first] = c
        .matches(inner, G_PTR_ADD)
        .filter(|&[_, first]| c.ty(first) == c.ty(second))
        .needs("a base that is a G_PTR_ADD with an offset of the same type")?;
    c.func.constant(first).needs("a constant as the inner offset")?;
    if c.func.constant(second).is_some() {
        let flags = c.flags() & c.func.flags(c.def(inner)?) & (InstFlags::NUW | InstFlags::INBOUNDS | InstFlags::NUSW);
        let (inst, total) = (c.inst, c.add(first, second));
        c.func.rewrite(inst, G_PTR_ADD, &gmir::operands![base, total]);
        c.func.set_flags(inst, if flags.contains(InstFlags::NUW) { flags } else { InstFlags::empty() });
        return c.changed();
    }
    let indexed = c.used_once(inner).map(|()| c.ptr_add(base, second))?;
    Some(c.ptr_add(indexed, first))
}

fn offset_out_of_index<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let [base, index] = c.inputs();
    let (sum, scale) = c.matches_shift(index, G_SHL).unwrap_or((index, 0));
    let (term, constant) = c.matches_imm(sum, G_ADD)?;
    c.ty.is_pointer().needs("a single pointer").and(c.used_once(index))?;
    let scaled = c.shift(G_SHL, term, scale);
    let indexed = c.ptr_add(base, scaled);
    Some(c.offset_pointer(indexed, constant.unbounded_shl(scale)))
}

fn extending_load<T: CombineTarget>(c: &mut Combine<T>) -> Option<Reg> {
    let (loaded, signed) = (c.input(0), c.opcode == G_SEXT_INREG);
    let load = c
        .def(loaded)
        .filter(|&def| matches!(c.func.opcode(def), G_LOAD | G_ZEXTLOAD | G_SEXTLOAD))
        .needs("a load as the first input")?;
    let size = if signed {
        c.func.input_imm(c.inst, 1) as u32
    } else {
        c.func.unsigned_constant(c.input(1)).and_then(low_mask_width).needs("a constant mask of low bits")?
    };
    let (memory, opcode) = (c.func.memory(load)?, if signed { G_SEXTLOAD } else { G_ZEXTLOAD });
    // The other users of a load that leaves its top bits open do not mind how they are filled.
    let may_change = c.func.opcode(load) == G_LOAD || c.func.has_one_use(loaded);
    may_change.needs("an extending load to have no other use")?;
    memory.is_simple().needs("a load that is neither volatile nor atomic")?;
    (memory.ty == gmir::Ty::scalar(size) && size < c.ty.bits()).needs("a load of exactly the bits that are kept")?;
    (c.ty == gmir::Ty::S32).needs("a word as the result")?;
    c.func.set_opcode(load, opcode);
    c.bits.forget(loaded);
    Some(loaded)
}
