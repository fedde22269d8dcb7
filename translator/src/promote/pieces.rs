//! Taking bits out of values and putting them together, whatever their types.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

/// How far to look for the place where bits were made.
const MOST_STEPS: usize = 48;

/// The bits of `value` from `offset` on. A pointer that has been copied as part of something larger comes back as itself.
pub(super) fn field(b: &mut Builder<'_>, value: Reg, offset: u32, ty: Ty) -> Reg {
    let sources = std::iter::successors(Some((value, offset)), |&(value, offset)| {
        (b.ty(value) != ty).then(|| source_of(b.func, value, offset, ty.bits()))?
    });
    let (value, offset) = sources.take(MOST_STEPS).last().unwrap_or((value, offset));
    let bits = match b.func.constant(value) {
        _ if b.func.is_undef(value) => return b.undef(ty),
        _ if b.ty(value).bits() == ty.bits() => value,
        Some(constant) => b.constant(ty.as_scalar(), constant >> offset.min(63)),
        None => b.emit(G_EXTRACT, ty.as_scalar(), &operands![value, i64::from(offset)]),
    };
    b.reinterpret(ty, bits)
}

/// The input from which the definition of `value` takes all of these bits, and their place in it.
fn source_of(func: &Function, value: Reg, offset: u32, bits: u32) -> Option<(Reg, u32)> {
    let def = func.def(value)?;
    let size = |index| func.ty(func.input(def, index)).bits();
    let (index, offset) = match func.opcode(def) {
        G_BITCAST | G_INTTOPTR | G_PTRTOINT if size(0) == func.ty(value).bits() => (0, offset),
        G_MERGE_VALUES | G_BUILD_VECTOR | G_CONCAT_VECTORS => ((offset / size(0)) as usize, offset % size(0)),
        G_EXTRACT => (0, offset + func.input_imm(def, 1) as u32),
        G_INSERT => match func.input_imm(def, 2) as u32 {
            start if offset + bits <= start || start + size(1) <= offset => (0, offset),
            start => (1, offset.checked_sub(start)?),
        },
        _ => return None,
    };
    let source = func.resolve(func.input(def, index));
    (offset + bits <= size(index) && func.constraint(source) == Constraint::None).then_some((source, offset))
}

/// `whole` with `part` in place of its bits from `offset` on.
pub(super) fn with_field(b: &mut Builder<'_>, whole: Reg, offset: u32, part: Reg) -> Reg {
    if b.ty(part).bits() == b.ty(whole).bits() {
        return b.reinterpret(b.ty(whole), part);
    }
    let part = b.reinterpret(b.ty(part).as_scalar(), part);
    b.emit(G_INSERT, b.ty(whole), &operands![whole, part, i64::from(offset)])
}

/// Joins parts of any types, lowest first.
pub(super) fn join(b: &mut Builder<'_>, ty: Ty, parts: &[Reg]) -> Reg {
    let first = b.ty(parts[0]);
    let whole = if let &[only] = parts {
        only
    } else if parts.iter().all(|&part| b.ty(part).bits() == first.bits()) {
        let are_lanes = first.bits() == ty.element_bits();
        let (whole, each) = if are_lanes { (ty, ty.element()) } else { (ty.as_scalar(), first.as_scalar()) };
        let parts: Parts = parts.iter().map(|&part| b.reinterpret(each, part)).collect();
        b.merge(whole, &parts)
    } else {
        let start = (b.undef(ty.as_scalar()), 0);
        parts.iter().fold(start, |(whole, at), &part| (with_field(b, whole, at, part), at + b.ty(part).bits())).0
    };
    b.reinterpret(ty, whole)
}

/// The whole bytes that a store writes.
pub(super) fn stored_bytes(b: &mut Builder<'_>, value: Reg, in_memory: Ty) -> Reg {
    let (ty, bytes) = (b.ty(value), Ty::scalar(8 * in_memory.bytes()));
    if ty.bits() == bytes.bits() && in_memory.bits() == bytes.bits() {
        return value;
    }
    let value = b.reinterpret(ty.as_scalar(), value);
    let value = b.resize(G_ZEXT, in_memory.as_scalar(), value);
    b.zext(bytes, value)
}

/// The result of a load, from the whole bytes that it reads.
pub(super) fn loaded_value(b: &mut Builder<'_>, opcode: Opcode, ty: Ty, in_memory: Ty, bytes: Reg) -> Reg {
    if b.ty(bytes) == ty && in_memory.bits() == ty.bits() {
        return bytes;
    }
    let extension = match opcode {
        G_SEXTLOAD => G_SEXT,
        G_ZEXTLOAD => G_ZEXT,
        _ => G_ANYEXT,
    };
    let value = b.trunc(in_memory.as_scalar(), bytes);
    let value = b.resize(extension, ty.as_scalar(), value);
    b.reinterpret(ty, value)
}
