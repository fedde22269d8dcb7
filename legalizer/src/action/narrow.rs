//! Computing on the pieces of a wide scalar.
//!
//! What only moves or combines bits takes pieces of any width. The rest works on words, and wants whole words.

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use super::{Recipe, join, rebuild};
use crate::lower::{multiply, shift};
use crate::rule::TypeIndex;
use crate::{Cx, Lowered, WORD, value, values};

pub(crate) fn narrow(cx: &mut Cx<'_>, index: TypeIndex, bits: u32) -> Lowered {
    let wide = cx.func.type_at_index(cx.subject, index);
    match (cx.opcode, index) {
        (G_AND | G_OR | G_XOR | G_SELECT | G_PHI | G_FREEZE | G_CONSTANT_FOLD_BARRIER, 0) => {
            let recipe = Recipe {
                count: wide.bits().div_ceil(bits),
                shape: |at, _, piece: u32| (at == index).then(|| Ty::scalar(bits.min(wide.bits() - piece * bits))),
                take: |cx: &mut Cx<'_>, reg, ty, piece: u32| cx.field(reg, piece * bits, ty),
                give: join,
            };
            rebuild(cx, InstFlags::empty(), recipe)
        }
        // A flag, a count, and an index or amount that means anything all fit the narrow type.
        (G_SHL | G_LSHR | G_ASHR | G_UBFX | G_SBFX | G_PTR_ADD | G_PTRMASK | G_SELECT | G_DYN_STACKALLOC, 1)
        | (G_EXTRACT_VECTOR_ELT | G_INSERT_VECTOR_ELT, 2)
        | (G_UADDO | G_USUBO | G_UADDE | G_USUBE | G_SADDO | G_SSUBO | G_SADDE | G_SSUBE | G_UMULO | G_SMULO, 1)
        | (G_BRCOND | G_ICMP | G_FCMP, 0)
        | (G_CTLZ | G_CTLZ_ZERO_UNDEF | G_CTTZ | G_CTTZ_ZERO_UNDEF | G_CTPOP, 0) => {
            let recipe = Recipe {
                count: 1,
                shape: |at, _, _| (at == index).then_some(Ty::scalar(bits)),
                take: |cx: &mut Cx<'_>, reg, ty, _| cx.field(reg, 0, ty),
                give: |cx: &mut Cx<'_>, ty, pieces: &[Reg]| cx.zext(ty, pieces[0]),
            };
            rebuild(cx, cx.flags(), recipe)
        }
        _ if bits != WORD || !wide.bits().is_multiple_of(WORD) => {
            Err(cx.unsupported("this operation can be narrowed only from whole words to words"))
        }
        (G_ADD | G_SUB | G_UADDO | G_USUBO | G_UADDE | G_USUBE, 0) => add(cx),
        (G_MUL, 0) => multiply::in_words(cx, multiply::add_product),
        (G_SHL | G_LSHR | G_ASHR, 0) => shift::in_words(cx),
        (G_ICMP, 1) => compare(cx),
        (G_CTLZ | G_CTLZ_ZERO_UNDEF | G_CTTZ | G_CTTZ_ZERO_UNDEF | G_CTPOP, 1) => count(cx),
        (G_BSWAP | G_BITREVERSE, 0) => {
            let ([source], opcode) = (cx.args(), cx.opcode);
            let words: Parts = cx.words(source, G_ANYEXT).iter().rev().map(|&word| cx.unary(opcode, word)).collect();
            value(cx.join(wide, &words))
        }
        (G_SEXT_INREG, 0) => {
            let ([source], width) = (cx.args(), cx.immediate() as u32);
            let low = cx.field(source, 0, Ty::scalar(width));
            value(cx.sext(wide, low))
        }
        _ => Err(cx.unsupported("this operation cannot be narrowed")),
    }
}

/// Adds or subtracts word by word, and returns the last carry too. `None` is a carry of zero.
fn carry_chain(cx: &mut Cx<'_>, adds: bool, a: &[Reg], b: &[Reg], mut carry: Option<Reg>) -> (Parts, Option<Reg>) {
    let (first, later) = if adds { (G_UADDO, G_UADDE) } else { (G_USUBO, G_USUBE) };
    let word = |(&a, &b): (&Reg, &Reg)| {
        let [word, out] = match carry {
            Some(carry) => cx.with_carry(later, &operands![a, b, carry]),
            None if cx.func.constant(b) == Some(0) => return a,
            None if adds && cx.func.constant(a) == Some(0) => return b,
            None => cx.with_carry(first, &operands![a, b]),
        };
        carry = Some(out);
        word
    };
    (a.iter().zip(b).map(word).collect(), carry)
}

fn add(cx: &mut Cx<'_>) -> Lowered {
    let (ty, opcode) = (cx.result_ty(), cx.opcode);
    let [a, b] = cx.args().map(|reg| cx.words(reg, G_ANYEXT));
    let carry = matches!(opcode, G_UADDE | G_USUBE).then(|| cx.args::<3>()[2]);
    let (mut words, carry) = carry_chain(cx, matches!(opcode, G_ADD | G_UADDO | G_UADDE), &a, &b, carry);
    if !matches!(opcode, G_ADD | G_SUB) {
        let results = [cx.join(ty, &words), carry.unwrap_or_else(|| cx.constant(Ty::S1, 0))];
        return values(&results);
    }
    let top = words.len() - 1;
    if carry.and_then(|carry| cx.definition(carry)).is_some_and(|(last, _)| matches!(last, G_UADDO | G_USUBO)) {
        // No carry comes into the top word, and nothing reads the one that leaves it.
        words[top] = cx.binary(opcode, a[top], b[top]);
    }
    value(cx.join(ty, &words))
}

fn compare(cx: &mut Cx<'_>) -> Lowered {
    let predicate = cx.int_predicate()?;
    let [mut a, mut b] = cx.args().map(|reg| cx.words(reg, G_ANYEXT));
    let top = a.len() - 1;
    if predicate.is_equality() {
        let differences: Parts = a.iter().zip(&b).map(|(&a, &b)| cx.xor(a, b)).collect();
        let any = differences[1..].iter().fold(differences[0], |any, &word| cx.or(any, word));
        return value(cx.icmp_imm(predicate, any, 0));
    }
    let tests_sign = matches!(predicate, IntPredicate::Slt | IntPredicate::Sge);
    if tests_sign && b.iter().all(|&word| cx.func.constant(word) == Some(0)) {
        return value(cx.icmp(predicate, a[top], b[top]));
    }
    if predicate.is_signed() {
        for words in [&mut a, &mut b] {
            words[top] = cx.binary_imm(G_XOR, words[top], i32::MIN.into());
        }
    }
    // `a < b` is the borrow of `a - b`, and the other three are that, swapped or inverted.
    let order = predicate.unsigned();
    if matches!(order, IntPredicate::Ugt | IntPredicate::Ule) {
        std::mem::swap(&mut a, &mut b);
    }
    let less = carry_chain(cx, false, &a, &b, None).1.unwrap_or_else(|| cx.constant(Ty::S1, 0));
    value(if matches!(order, IntPredicate::Ult | IntPredicate::Ugt) { less } else { cx.not(less) })
}

fn count(cx: &mut Cx<'_>) -> Lowered {
    let ([source], ty, opcode) = (cx.args(), cx.result_ty(), cx.opcode);
    let mut words = cx.words(source, G_ANYEXT);
    if opcode == G_CTPOP {
        let zero = cx.constant(ty, 0);
        return value(words.iter().fold(zero, |sum, &word| {
            let ones = cx.op(G_CTPOP, ty, &operands![word]);
            cx.add(ones, sum)
        }));
    }
    let leading = matches!(opcode, G_CTLZ | G_CTLZ_ZERO_UNDEF);
    if leading {
        words.reverse();
    }
    // From the far end, so that the nearest word that is not zero has the last say.
    let width = cx.width(source);
    let mut total = cx.constant(ty, width.into());
    for (index, &word) in words.iter().enumerate().rev() {
        let within = cx.op(if leading { G_CTLZ_ZERO_UNDEF } else { G_CTTZ_ZERO_UNDEF }, ty, &operands![word]);
        let here = cx.binary_imm(G_ADD, within, index as i64 * i64::from(WORD));
        let is_zero = cx.icmp_imm(IntPredicate::Eq, word, 0);
        total = cx.select(is_zero, total, here);
    }
    value(total)
}
