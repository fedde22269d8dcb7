//! Artifacts: the casts, merges and unmerges that only carry bits from one type to another.
//!
//! Each of these folds what it can, and brings the rest into a form that the machine holds or that its users can see
//! through. They leave alone what is in such a form already, so a table needs no other row for these opcodes.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use crate::pieces::container;
use crate::rule::{Lowering, lowering};
use crate::{Cx, Lowered, Outcome, WORD, value};

pub const COPY: Lowering = lowering("fold-copy", "drops a copy between generic registers", |cx| {
    let &[Operand::Reg(result, _)] = cx.func.results(cx.subject) else { return copy_out(cx) };
    let is_generic = |reg| cx.func.constraint(reg) == Constraint::None;
    match cx.func.copied_from(result) {
        Some(source) if is_generic(result) && is_generic(source) && cx.func.def(source).is_some() => value(source),
        _ => Ok(Outcome::Legal),
    }
});

/// A copy to a physical register may have any type of the register's size.
fn copy_out(cx: &mut Cx<'_>) -> Lowered {
    let is_foreign = |ty: Ty| !cx.holds(ty) && ty.is_vector() && cx.holds(ty.as_scalar());
    let Some(source) = cx.input(0).reg().filter(|&source| is_foreign(cx.ty(source))) else { return Ok(Outcome::Legal) };
    let (subject, ty) = (cx.subject, cx.ty(source).as_scalar());
    let bits = cx.recast(ty, source);
    cx.func.set_input(subject, 0, bits);
    Ok(Outcome::Edited)
}

pub const FORWARD: Lowering = lowering("drop-hint", "drops a hint about a value that no register holds", |cx| {
    let [source] = cx.args();
    value(source)
});

/// For `G_CONSTANT` and `G_IMPLICIT_DEF`.
pub const CONSTANT: Lowering =
    lowering("constant-in-words", "makes a constant or undefined value of legal ones", |cx| {
        let ty = cx.result_ty();
        if ty.is_vector() {
            let lane = cx.undef(ty.element());
            return value(cx.splat(ty, lane));
        }
        let limbs = match cx.func.inputs(cx.subject).first() {
            Some(&Operand::WideImm(words)) => Some(cx.func.words(words).to_vec()),
            _ => None,
        };
        let small = cx.func.constant(cx.func.result(cx.subject, 0));
        let word = |offset: u32| match (&limbs, small) {
            (Some(limbs), _) => cx.word((limbs[offset as usize / 64] >> (offset % 64)) as i32),
            (None, Some(small)) => cx.word((small >> offset.min(63)) as i32),
            (None, None) => cx.undef(Ty::S32),
        };
        let words: Parts = (0..ty.bits()).step_by(WORD as usize).map(word).collect();
        let whole = cx.merge(container(ty), &words);
        // The builder would fold this cast back into the constant.
        let cast = if ty.is_pointer() { G_INTTOPTR } else { G_TRUNC };
        value(if cx.ty(whole) == ty { whole } else { cx.emit(cast, ty, &operands![whole]) })
    });

/// Whether nothing can be seen of how the value was put together.
fn is_opaque(cx: &Cx<'_>, source: Reg, ty: Ty) -> bool {
    let is_transparent = |opcode: Opcode| {
        opcode.is_merge_like() || opcode.is_extension() || matches!(opcode, G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF)
    };
    cx.locate(source, 0, ty).0 == source && !cx.definition(source).is_some_and(|(opcode, _)| is_transparent(opcode))
}

pub const UNMERGE: Lowering = lowering("fold-unmerge", "takes each part from where it was made", |cx| {
    let ([source], part, subject) = (cx.args(), cx.result_ty(), cx.subject);
    let is_shared = cx.scratch.splits.get(&(source, part)) == Some(&subject);
    let stays = |def: Inst| cx.func.has(def, Props::TERMINATOR) && part == Ty::S32;
    // An unmerge is built only where the source showed nothing, and a source that has changed has another name.
    if is_shared || cx.func.def(source).is_none_or(stays) {
        return Ok(Outcome::Legal);
    }
    for index in 0..cx.func.num_results(subject) {
        if cx.is_used(index) {
            let (result, field) = (cx.func.result(subject, index), cx.field(source, index as u32 * part.bits(), part));
            cx.assign(result, field);
        }
    }
    Ok(Outcome::Gone)
});

/// For `G_MERGE_VALUES`, `G_BUILD_VECTOR` and `G_CONCAT_VECTORS`.
pub const MERGE: Lowering = lowering("fold-merge", "finds the value that was split, or joins whole words", |cx| {
    let (ty, parts): (Ty, Parts) = (cx.result_ty(), cx.func.used_regs(cx.subject).collect());
    if let Some(whole) = fold_merge(cx, ty, &parts) {
        return value(whole);
    }
    if cx.is_legal_merge(ty, cx.ty(parts[0])) { Ok(Outcome::Legal) } else { value(cx.compose(&parts, 0, ty)) }
});

fn fold_merge(cx: &mut Cx<'_>, ty: Ty, parts: &[Reg]) -> Option<Reg> {
    if cx.holds(ty) && parts.iter().all(|&part| cx.is_undefined(part)) {
        return Some(cx.undef(ty));
    }
    cx.rejoin(parts, ty)
}

/// For a `G_BUILD_VECTOR` of one word, on a machine that has no instruction for it.
pub const PACK: Lowering = lowering("pack-lanes", "builds a vector of one word with shifts", |cx| {
    let (ty, lanes): (Ty, Parts) = (cx.result_ty(), cx.func.used_regs(cx.subject).collect());
    value(fold_merge(cx, ty, &lanes).unwrap_or_else(|| {
        let word = cx.pack(&lanes);
        cx.bitcast(ty, word)
    }))
});

pub const BITCAST: Lowering = lowering("fold-bitcast", "takes the bits from where they were made", |cx| {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let from = cx.ty(source);
    let is_wrapper = from.is_scalar() && ty.is_vector() && !cx.holds(ty);
    let stays = match cx.holds(from) {
        true => cx.locate(source, 0, ty).0 == source && !(cx.func.is_undef(source) && cx.holds(ty)),
        false => cx.holds(ty) && is_opaque(cx, source, ty),
    };
    if is_wrapper || stays { Ok(Outcome::Legal) } else { value(cx.recast(ty, source)) }
});

/// For scalars.
pub const TRUNC: Lowering = lowering("fold-trunc", "takes the low bits from where they were made", |cx| {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let from = cx.ty(source);
    let stays = if cx.holds(ty) {
        let (inner, _) = cx.locate(source, 0, ty);
        let is_evident = cx.func.is_undef(inner) || cx.func.constant(inner).is_some();
        cx.holds(from) && from.bits() <= 2 * WORD && cx.width(inner) >= from.bits() && !is_evident
    } else {
        from == container(ty) || cx.holds(from) && from.bits() < WORD
    };
    if stays { Ok(Outcome::Legal) } else { value(cx.field(source, 0, ty)) }
});

/// For scalars. What stays is an extension of a legal type to at most a word, or of a word to a legal type.
pub const EXTEND: Lowering =
    lowering("fold-extension", "extends within the source's register, or word by word", |cx| {
        let ([source], ty, extension) = (cx.args(), cx.result_ty(), cx.opcode);
        if let Some(folded) = cx.fold(extension, ty, &operands![source]) {
            return value(folded);
        }
        if ty != container(ty) && !cx.holds(ty) {
            let wide = cx.cast(extension, container(ty), source);
            return value(cx.trunc(ty, wide));
        }
        if ty.bits() > WORD {
            return extend_in_words(cx, source, ty);
        }
        match cx.definition(source) {
            Some((G_IMPLICIT_DEF, _)) => value(cx.constant(ty, 0)),
            Some((G_FCONSTANT, _)) => {
                let (from, bits) = (cx.ty(source), cx.func.constant(source).unwrap_or_default());
                let integer = cx.constant(from, bits);
                value(cx.cast(extension, ty, integer))
            }
            Some((G_TRUNC, trunc)) => {
                let (inner, bits) = (cx.input_of(trunc, 0), cx.width(source));
                let word = match cx.width(inner) {
                    narrow if narrow < WORD => cx.anyext(Ty::S32, inner),
                    _ => cx.field(inner, 0, Ty::S32),
                };
                let word = extend_in_word(cx, extension, word, bits);
                value(cx.trunc(ty, word))
            }
            Some((inner @ (G_ZEXT | G_SEXT | G_ANYEXT), def))
                if inner == extension || inner == G_ZEXT || extension == G_ANYEXT =>
            {
                let innermost = cx.input_of(def, 0);
                value(cx.cast(inner, ty, innermost))
            }
            _ if cx.holds(cx.ty(source)) => Ok(Outcome::Legal),
            _ => Err(cx.unsupported(FOREIGN_VALUE)),
        }
    });

const FOREIGN_VALUE: &str = "the source comes from a machine instruction, but no register has its size";

fn extend_in_words(cx: &mut Cx<'_>, source: Reg, ty: Ty) -> Lowered {
    let extension = cx.opcode;
    let is_held_pair = ty == Ty::S64 && cx.holds(ty);
    if is_held_pair && cx.ty(source) == Ty::S32 {
        return Ok(Outcome::Legal);
    }
    let mut words = cx.words(source, extension);
    if is_held_pair && words.len() == 1 {
        return value(cx.cast(extension, ty, words[0]));
    }
    let fill = match extension {
        G_ZEXT => cx.word(0),
        G_SEXT => cx.sign_mask(words[words.len() - 1]),
        _ => cx.undef(Ty::S32),
    };
    words.resize((ty.bits() / WORD) as usize, fill);
    value(cx.merge(ty, &words))
}

/// Extends the low `bits` of a word, with no instruction where they are extended already or a load can do it.
fn extend_in_word(cx: &mut Cx<'_>, extension: Opcode, word: Reg, bits: u32) -> Reg {
    if extension == G_ANYEXT {
        return word;
    }
    if let Some(load) = cx.func.def_with(word, G_LOAD)
        && cx.func.memory(load).is_some_and(|memory| memory.ty.bits() == bits)
    {
        cx.func.set_opcode(load, if extension == G_ZEXT { G_ZEXTLOAD } else { G_SEXTLOAD });
        cx.bits.forget(word);
        return word;
    }
    let known = cx.known(word);
    match extension {
        G_ZEXT if known.unsigned_width() > bits => cx.zext_in_reg(word, bits),
        G_SEXT if known.signed_width() > bits => cx.sext_in_reg(word, bits),
        _ => word,
    }
}

/// For `G_EXTRACT` and `G_EXTRACT_SUBVECTOR`.
pub const EXTRACT: Lowering = lowering("fold-extract", "takes a field from where it was made", |cx| {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let offset = field_offset(cx, source, ty)?;
    let (source, offset) = cx.locate(source, offset, ty);
    let from = cx.ty(source);
    if from == ty || cx.holds(from) || !is_opaque(cx, source, from) {
        return value(cx.field(source, offset, ty));
    }
    // A copy or a machine instruction has made it, and its words are all that there is to see.
    if !from.bits().is_multiple_of(WORD) {
        return Err(cx.unsupported(FOREIGN_VALUE));
    }
    let words: Parts = (0..from.bits() / WORD).map(|index| cx.piece(source, index, Ty::S32)).collect();
    value(cx.slice(&words, offset, ty))
});

/// For `G_INSERT` and `G_INSERT_SUBVECTOR`.
pub const INSERT: Lowering = lowering("fold-insert", "joins a field with what lies below and above it", |cx| {
    let ([whole, inserted], ty) = (cx.args(), cx.result_ty());
    let offset = field_offset(cx, whole, cx.ty(inserted))?;
    let mut parts = Parts::new();
    for span in [0..offset, offset + cx.width(inserted)..ty.bits()] {
        let in_lanes = span.start.is_multiple_of(ty.element_bits()) && span.end.is_multiple_of(ty.element_bits());
        let bits = span.end - span.start;
        if bits > 0 {
            let part = if in_lanes { ty.with_lanes(bits / ty.element_bits()) } else { Ty::scalar(bits) };
            parts.push(cx.field(whole, span.start, part));
        }
    }
    parts.insert(usize::from(offset > 0), inserted);
    value(cx.join(ty, &parts))
});

/// The bit at which the subject's field starts.
fn field_offset(cx: &Cx<'_>, whole: Reg, field: Ty) -> Result<u32> {
    let scale = if matches!(cx.opcode, G_EXTRACT | G_INSERT) { 1 } else { field.element_bits() };
    let offset = u32::try_from(cx.immediate()).ok().and_then(|start| start.checked_mul(scale));
    let fits = |offset: &u32| offset.saturating_add(field.bits()) <= cx.width(whole);
    offset.filter(fits).ok_or_else(|| Error::invalid(cx.func, cx.subject, "the field lies outside the value"))
}

/// For `G_INTTOPTR` and `G_PTRTOINT` of one pointer.
pub const POINTER_CAST: Lowering = lowering("pointer-cast", "casts at the pointer's own width", |cx| {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let from = cx.ty(source);
    if from.bits() != ty.bits() {
        let integer = cx.cast(G_PTRTOINT, from.as_scalar(), source);
        let resized = cx.resize(G_ZEXT, ty.as_scalar(), integer);
        return value(cx.cast(G_INTTOPTR, ty, resized));
    }
    let is_inverse = cx.ty(cx.locate(source, 0, ty).0) == ty;
    if is_inverse || ty.is_scalar() && !cx.holds(ty) { value(cx.recast(ty, source)) } else { Ok(Outcome::Legal) }
});
