//! Vector elements at an index that is known only at run time.

use gmir::builder::Parts;
use gmir::{Inst, IntPredicate, Reg, Ty, op, operands};

use super::replace_with_parts;
use crate::legalize::{BankRules, Emitter};

/// A tree of selects with one level for each bit of the index, so `n` elements take `log n` compares.
pub fn extract_by_selects<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [vector, index] = e.func().input_regs(inst);
    let mut words = e.words(vector);
    let per_element = words.len() / e.ty(vector).lanes() as usize;
    let (known, mut bit) = (e.known(index), 1);
    while words.len() > per_element {
        let is_odd = match words.len() <= 2 * per_element {
            _ if (known.zeros | known.ones) & bit as u64 != 0 => None,
            // An index past the end may give any element, so the last level need not mask it.
            true => Some(e.compare(IntPredicate::Ugt, index, bit - 1)),
            false => {
                let masked = e.binary_imm(op::G_AND, index, bit);
                Some(e.compare(IntPredicate::Ne, masked, 0))
            }
        };
        let mut chosen = Parts::new();
        for pair in words.chunks(2 * per_element) {
            let (even, odd) = pair.split_at(per_element);
            // A vector is padded with undefined elements.
            let pick = |(at, &word)| match (odd.get(at).filter(|&&other| !e.func().is_undef(other)), is_odd) {
                (Some(&other), Some(is_odd)) => e.select(is_odd, other, word),
                (Some(&other), None) if known.ones & bit as u64 != 0 => other,
                _ => word,
            };
            chosen.extend(even.iter().enumerate().map(pick));
        }
        (words, bit) = (chosen, 2 * bit);
    }
    replace_with_parts(e, inst, &words);
}

pub fn insert_by_selects<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let [vector, element, index] = e.func().input_regs(inst);
    let (mut words, new_words) = (e.words(vector), e.words(element));
    let known = e.known(index);
    let may_be = |lane: i64| lane as u64 & known.zeros == 0 && !lane as u64 & known.ones == 0;
    for (lane, old_words) in (0..).zip(words.chunks_mut(new_words.len())).filter(|&(lane, _)| may_be(lane)) {
        let is_here = e.compare(IntPredicate::Eq, index, lane);
        for (old, &new) in old_words.iter_mut().zip(&new_words) {
            *old = e.select(is_here, new, *old);
        }
    }
    replace_with_parts(e, inst, &words);
}

/// Indexes vector registers by a scalar, one word at a time.
pub fn index_by_words<T: BankRules>(e: &mut Emitter<'_, T>, inst: Inst) {
    let (vector, is_insert) = (e.func().input(inst, 0), e.func().opcode(inst) == op::G_INSERT_VECTOR_ELT);
    let (ty, index) = (e.ty(vector), e.scalar(e.func().input(inst, 1 + usize::from(is_insert))));
    let (per_element, words_ty) = (i64::from(ty.element_bits() / 32), Ty::vector(ty.bits() / 32, Ty::S32));
    let first = e.binary_imm(op::G_MUL, index, per_element);
    let indices: Parts = (0..per_element).map(|word| e.binary_imm(op::G_ADD, first, word)).collect();
    let vector = e.vector(vector);
    let mut words = e.builder.in_bank(T::VECTOR).reinterpret(words_ty, vector);
    if !is_insert {
        let extract =
            |&at: &Reg| e.builder.in_bank(T::VECTOR).emit(op::G_EXTRACT_VECTOR_ELT, Ty::S32, &operands![words, at]);
        let parts: Parts = indices.iter().map(extract).collect();
        return replace_with_parts(e, inst, &parts);
    }
    for (word, at) in e.split(Ty::S32, e.func().input(inst, 1)).into_iter().zip(indices) {
        let word = e.vector(word);
        words = e.builder.in_bank(T::VECTOR).emit(op::G_INSERT_VECTOR_ELT, words_ty, &operands![words, word, at]);
    }
    let result = e.builder.in_bank(T::VECTOR).reinterpret(ty, words);
    e.replace(inst, &[result]);
}
