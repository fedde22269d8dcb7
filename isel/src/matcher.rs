//! Matching a rule's pattern, and emitting its result.

use gmir::{Inst, Operand, Props, Reg};
use smallvec::SmallVec;

use crate::rule::{Key, Modifiers, Rule, Term, Variable};
use crate::table::Entry;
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
    #[inline(always)]
    pub(crate) fn matches(&mut self, &Entry { rule, is_flat, .. }: &Entry<M>) -> bool {
        if !is_flat {
            return self.match_inputs(rule, self.inst, rule.operands, None, 0);
        }
        let (inst, count) = (self.inst, rule.operands.len());
        let first = usize::from(self.func.opcode(inst).is_intrinsic());
        let Some(arguments) = self.func.inputs(inst).get(first..first + count) else { return false };
        self.bound.iter_mut().zip(arguments).for_each(|(variable, &argument)| *variable = argument);
        self.num_bound = count;
        self.predicates_hold(rule)
            || count >= 2 && self.commutes(inst) && {
                self.bound.swap(0, 1);
                self.predicates_hold(rule)
            }
    }

    #[inline(always)]
    fn predicates_hold(&mut self, rule: &Rule<M>) -> bool {
        rule.predicates.iter().all(|&predicate| M::holds(self, predicate))
    }

    /// The [filter bits](Key::filter_bit) of the instructions that define the current one's inputs.
    pub(crate) fn inner_filter(&self) -> u64 {
        let bit = |reg| self.func.def(self.through_copies(reg)).map_or(0, |def| self.key(def).filter_bit());
        match self.func.plain(self.inst) {
            Some(plain) => plain.reads().iter().fold(0, |filter, &reg| filter | bit(reg)),
            None => self.func.used_regs(self.inst).fold(0, |filter, reg| filter | bit(reg)),
        }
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
                return self.predicates_hold(rule);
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
    #[inline(always)]
    pub(crate) fn can_emit(&self, term: &Term) -> bool {
        match *term {
            Term::ApplyToAll(opcode) => self.target.has(opcode),
            Term::Variable(_) | Term::Constant(_) => true,
            _ => self.can_emit_tree(term),
        }
    }

    fn can_emit_tree(&self, term: &Term) -> bool {
        match *term {
            Term::Apply(Key::Opcode(opcode), args) => {
                self.target.has(opcode) && args.iter().all(|arg| self.can_emit(arg))
            }
            Term::Modified(_, inner) => self.can_emit(inner),
            _ => true,
        }
    }

    /// Emits the term so that it defines the current instruction's results.
    pub(crate) fn emit_root(&mut self, term: &Term) {
        if let Some(plain) = self.func.plain(self.inst) {
            return self.emit_term(term, Modifiers::NONE, &[plain.result]);
        }
        let results: SmallVec<[Reg; 2]> =
            self.func.results(self.inst).iter().filter_map(|result| result.reg()).collect();
        self.emit_term(term, Modifiers::NONE, &results);
    }

    fn emit_term(&mut self, term: &Term, modifiers: Modifiers, results: &[Reg]) {
        match *term {
            Term::Modified(more, inner) => self.emit_term(inner, modifiers.union(more), results),
            Term::ApplyToAll(opcode) => {
                let args = self.bound.map(Arg::from);
                M::emit(self, opcode, modifiers, results, &args[..self.num_bound]);
            }
            Term::Apply(Key::Opcode(opcode), terms) => {
                let mut args = SmallVec::<[Arg; Variable::COUNT]>::new();
                terms.iter().for_each(|term| args.push(self.emit_arg(term)));
                M::emit(self, opcode, modifiers, results, &args);
            }
            _ => {
                let arg = self.emit_arg(term);
                M::emit(self, gmir::op::COPY, modifiers, results, &[arg]);
            }
        }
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
