//! Matching a rule's pattern, and emitting its result.

use gmir::{Inst, Opcode, Operand, Props, Reg};
use smallvec::SmallVec;

use crate::rule::{Key, Modifiers, Rule, Term};
use crate::{Arg, Machine, Selection};

/// What is left to match: the rest of one instruction's inputs, and then the rest of its user's.
#[derive(Clone, Copy)]
struct Goal<'g> {
    inst: Inst,
    terms: &'static [Term],
    next: usize,
    /// The first two inputs are taken the other way round.
    swapped: bool,
    then: Option<&'g Goal<'g>>,
}

impl<M: Machine> Selection<'_, M> {
    /// Whether the rule's pattern and predicates hold for the current instruction. If so, its variables are bound.
    #[inline]
    pub(crate) fn matches(&mut self, rule: &Rule<M>) -> bool {
        self.match_inputs(rule, self.inst, rule.operands, None, 0)
    }

    /// The [filter bits](Key::filter_bit) of the instructions that define the current one's inputs.
    pub(crate) fn inner_filter(&self) -> u64 {
        let defs = self.func.used_regs(self.inst).filter_map(|reg| self.func.def(self.through_copies(reg)));
        defs.fold(0, |filter, def| filter | self.key(def).filter_bit())
    }

    fn match_inputs(
        &mut self,
        rule: &Rule<M>,
        inst: Inst,
        terms: &'static [Term],
        then: Option<&Goal>,
        bound: u8,
    ) -> bool {
        let goal = Goal { inst, terms, next: 0, swapped: false, then };
        self.solve(rule, goal, bound)
            || (terms.len() >= 2 && self.commutes(inst) && self.solve(rule, Goal { swapped: true, ..goal }, bound))
    }

    /// Backtracks over the orders of commutative operands. `bound` has a bit for each variable that has its value.
    /// The depth of the recursion is that of the pattern.
    fn solve(&mut self, rule: &Rule<M>, mut goal: Goal, mut bound: u8) -> bool {
        loop {
            let Some(term) = goal.terms.get(goal.next) else {
                if let Some(&outer) = goal.then {
                    goal = outer;
                    continue;
                }
                self.num_bound = bound.count_ones() as usize;
                return rule.predicates.iter().all(|&predicate| M::holds(self, predicate));
            };
            let position = goal.next ^ usize::from(goal.swapped && goal.next < 2);
            let Some(&operand) = self.arguments(goal.inst).get(position) else { return false };
            goal.next += 1;
            let (key, terms, def) = match *term {
                Term::Variable(variable) if bound & 1 << variable.index() == 0 => {
                    bound |= 1 << variable.index();
                    self.bound[variable.index()] = operand;
                    continue;
                }
                Term::Variable(variable) if self.is_same_value(self.bound[variable.index()], operand) => continue,
                Term::Constant(value) if self.operand_constant(operand) == Some(value) => continue,
                Term::Apply(key, terms) => (key, terms, operand.reg().and_then(|reg| self.sole_def(reg))),
                Term::Shared(&Term::Apply(key, terms)) => {
                    (key, terms, operand.reg().and_then(|reg| self.local_def(reg)))
                }
                _ => return false,
            };
            return def
                .is_some_and(|def| self.key(def) == key && self.match_inputs(rule, def, terms, Some(&goal), bound));
        }
    }

    fn commutes(&self, inst: Inst) -> bool {
        match self.key(inst) {
            Key::Opcode(opcode) => self.func.isa.opcode(opcode).has(Props::COMMUTATIVE),
            Key::Intrinsic(_) => false,
        }
    }

    fn is_same_value(&self, left: Operand, right: Operand) -> bool {
        let value = |operand: Operand| operand.reg().map_or(operand, |reg| self.through_copies(reg).into());
        value(left) == value(right)
    }

    /// Whether the processor has every instruction of the term.
    pub(crate) fn can_emit(&self, term: &Term) -> bool {
        match *term {
            Term::ApplyToAll(opcode) => self.target.has(opcode),
            Term::Apply(Key::Opcode(opcode), args) => {
                self.target.has(opcode) && args.iter().all(|arg| self.can_emit(arg))
            }
            Term::Modified(_, inner) => self.can_emit(inner),
            _ => true,
        }
    }

    /// Emits the term so that it defines the current instruction's results.
    pub(crate) fn emit_root(&mut self, term: &Term) {
        let results: SmallVec<[Reg; 2]> =
            self.func.results(self.inst).iter().filter_map(|result| result.reg()).collect();
        self.emit_term(term, Modifiers::NONE, &results);
    }

    fn emit_term(&mut self, term: &Term, modifiers: Modifiers, results: &[Reg]) {
        let (opcode, args): (Opcode, SmallVec<[Arg; 8]>) = match *term {
            Term::Modified(more, inner) => return self.emit_term(inner, modifiers.union(more), results),
            Term::ApplyToAll(opcode) => (opcode, self.bound[..self.num_bound].iter().map(|&it| it.into()).collect()),
            Term::Apply(Key::Opcode(opcode), args) => (opcode, args.iter().map(|arg| self.emit_arg(arg)).collect()),
            _ => (gmir::op::COPY, smallvec::smallvec![self.emit_arg(term)]),
        };
        M::emit(self, opcode, modifiers, results, &args);
    }

    fn emit_arg(&mut self, term: &Term) -> Arg {
        match *term {
            Term::Variable(variable) => self.bound[variable.index()].into(),
            Term::Constant(value) => value.into(),
            Term::Modified(modifiers, inner) => self.emit_arg(inner).with(modifiers),
            Term::ApplyToAll(opcode) | Term::Apply(Key::Opcode(opcode), _) => {
                let result = M::new_result(self, opcode);
                self.emit_term(term, Modifiers::NONE, &[result]);
                result.into()
            }
            Term::Apply(Key::Intrinsic(_), _) | Term::Shared(_) => unreachable!("these are for patterns only"),
        }
    }
}
