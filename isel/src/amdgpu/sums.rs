//! Sums of three words or more. They are taken apart into their terms and added up in the fewest instructions.
//!
//! A shift, an `xor` or a short product brings its own add. The other terms go in two at a time, and if one is left
//! over, that is the scalar one: only the two-input add has room for a literal.

use super::prelude::*;

pub const RULES: Rules = rules! {
    "sum" G_ADD(G_ADD(a, b), c) if Has(Gfx9) => V32: by(sum);
};

const MOST_TERMS: usize = 8;

#[derive(Clone, Copy)]
enum Term {
    Plain(Reg),
    /// A value, and the instruction that computes it and adds a third input.
    Fused(Reg, Opcode, [Arg; 2]),
}

#[derive(Default)]
struct Terms {
    vectors: SmallVec<[Term; MOST_TERMS]>,
    scalars: SmallVec<[Reg; MOST_TERMS]>,
}

impl Terms {
    /// `None` if a term has a better rule of its own.
    fn of(cx: &Cx, root: Inst) -> Option<Terms> {
        let mut terms = Terms::default();
        let mut pending: SmallVec<[Reg; MOST_TERMS]> = cx.func.used_regs(root).rev().collect();
        while let Some(value) = pending.pop() {
            let (trace, count) = (cx.trace(value), terms.vectors.len() + terms.scalars.len() + pending.len());
            if trace.constant.is_some() || cx.is(trace.reg, SCALAR) {
                terms.scalars.push(value);
                continue;
            }
            match cx.sole_def(value).map(|def| (def, cx.func.opcode(def))) {
                Some((def, G_ADD | G_PTR_ADD)) if count + 2 <= MOST_TERMS => {
                    pending.extend(cx.func.used_regs(def).rev())
                }
                Some((_, G_MUL | G_CTPOP)) => return None,
                Some((def, G_SELECT)) if cx.func.constant(cx.func.input(def, 2)) == Some(0) => return None,
                Some((def, G_SUB)) if cx.traced_def(cx.func.input(def, 0), G_UMAX).is_some() => return None,
                def => terms.vectors.push(def.and_then(|(def, _)| fused(cx, value, def)).unwrap_or(Term::Plain(value))),
            }
        }
        Some(terms)
    }
}

fn fused(cx: &Cx, value: Reg, def: Inst) -> Option<Term> {
    let &[Operand::Reg(a, _), Operand::Reg(b, _)] = cx.arguments(def) else { return None };
    let short = |opcode| (opcode, [a, b].map(|factor| Arg::from(factor).with(LOW_24)));
    let is_lone_gate = || cx.scratch.logic.chosen(cx.func.result(def, 0)).is_none_or(|cut| cut.size == 1);
    let (opcode, args) = match (cx.func.opcode(def), cx.func.intrinsic(def)) {
        (G_SHL, _) => (V_LSHL_ADD_U32_e64, [a.into(), Arg::from(b).with(AMOUNT)]),
        (G_XOR, _) if is_lone_gate() => (V_XAD_U32_e64, args![a, b]),
        (_, Some(MUL_U24)) => short(V_MAD_U32_U24_e64),
        (_, Some(MUL_I24)) => short(V_MAD_I32_I24_e64),
        _ => return None,
    };
    Some(Term::Fused(value, opcode, args))
}

fn sum(cx: &mut Cx, inst: Inst) -> Selected {
    let Terms { mut vectors, mut scalars } = Terms::of(cx, inst)
        .filter(|terms| !terms.vectors.is_empty())
        .needs("a term in a vector register, and none that has a better rule of its own")?;
    while let [.., a, b] = scalars[..]
        && scalars.len() > if cx.has(Gfx10) { 2 } else { 1 }
    {
        scalars.truncate(scalars.len() - 2);
        scalars.push(cx.compute(S_ADD_I32, &args![a, b]));
    }
    let is_plain = |term: &Term| matches!(term, Term::Plain(_));
    let plain_count = scalars.len() + vectors.iter().filter(|term| is_plain(term)).count();
    // The sum starts from a vector term if it can, since a fused instruction may need the bus for itself.
    let (Term::Plain(first) | Term::Fused(first, ..)) = match vectors.iter().position(is_plain) {
        Some(position) => vectors.remove(position),
        None => scalars.pop().map_or_else(|| vectors.remove(0), Term::Plain),
    };
    let mut steps = SmallVec::<[(Opcode, SmallVec<[Arg; 2]>); MOST_TERMS]>::new();
    let (mut waiting, mut takes_one) = (None, plain_count > 0 && plain_count.is_multiple_of(2));
    for term in scalars.into_iter().map(Term::Plain).chain(vectors) {
        match term {
            Term::Fused(_, opcode, args) => steps.push((opcode, args.into())),
            Term::Plain(value) if std::mem::take(&mut takes_one) => {
                steps.push((V_ADD_U32_e64, SmallVec::from_slice(&args![value])));
            }
            Term::Plain(value) => match waiting.take() {
                Some(other) => steps.push((V_ADD3_U32_e64, args![other, value].into())),
                None => waiting = Some(value),
            },
        }
    }
    let mut total = first;
    for (index, (opcode, args)) in steps.iter().enumerate() {
        let result = if index + 1 == steps.len() { cx.result() } else { cx.new_vgpr(32) };
        let args: SmallVec<[Arg; 3]> = args.iter().copied().chain([total.into()]).collect();
        cx.alu(*opcode, &[result], &args);
        total = result;
    }
    Some(())
}
