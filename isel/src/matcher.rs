//! Matching a rule's pattern, and emitting its result.

use gmir::{Inst, Operand, Plain, Props, Reg, op};
use smallvec::SmallVec;

use crate::menu::{Choice, Direct};
use crate::rule::{Key, Modifiers, Rule, Term, Variable};
use crate::{Arg, Machine, Selection};

/// What is left to match: the rest of one instruction's inputs, and then the rest of its user's.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'g> {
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
    pub(crate) fn matches(&mut self, &Choice { rule, is_flat, .. }: &Choice<M>) -> bool {
        if !is_flat {
            return self.match_inputs(rule, self.inst, rule.operands, None, 0);
        }
        let (inst, count) = (self.inst, rule.operands.len());
        match self.func.plain(inst) {
            _ if count == 0 => {}
            Some(plain) if plain.has_only_regs && count <= plain.reads().len() => {
                self.bound.iter_mut().zip(plain.padded_reads).for_each(|(variable, reg)| *variable = reg.into());
            }
            _ => {
                let first = usize::from(self.func.opcode(inst).is_intrinsic());
                let Some(arguments) = self.func.inputs(inst).get(first..first + count) else { return false };
                self.bound.iter_mut().zip(arguments).for_each(|(variable, &argument)| *variable = argument);
            }
        }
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

    /// The [filter bits](Key::filter_bit) of the instructions that define the current one's inputs, and perhaps others.
    #[inline(always)]
    pub(crate) fn inner_filter(&self) -> u64 {
        const FIRST_CALL: u8 = op::G_INTRINSIC.tag();
        const LAST_CALL: u8 = op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS.tag();
        let bit = |reg| match (self.func.def_tag(reg), self.func.likely_def(reg)) {
            (FIRST_CALL..=LAST_CALL, _) | (_, op::COPY | op::G_PTR_ADD) => self.filter_bit_of(reg),
            (_, opcode) => Key::Opcode(opcode).filter_bit(),
        };
        match self.func.plain(self.inst) {
            Some(&Plain { padded_reads: [a, b, c], .. }) => bit(a) | bit(b) | bit(c),
            None => self.func.used_regs(self.inst).fold(0, |filter, reg| filter | bit(reg)),
        }
    }

    #[inline(never)]
    fn filter_bit_of(&self, reg: Reg) -> u64 {
        self.func.def(self.through_copies(reg)).map_or(0, |def| self.key(def).filter_bit())
    }

    pub(crate) fn match_inputs(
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

    pub(crate) fn commutes(&self, inst: Inst) -> bool {
        match self.key(inst) {
            Key::Opcode(opcode) => self.func.isa.opcode(opcode).has(Props::COMMUTATIVE),
            Key::Intrinsic(_) => false,
        }
    }

    fn is_same_value(&self, left: Operand, right: Operand) -> bool {
        let value = |operand: Operand| operand.reg().map_or(operand, |reg| self.through_copies(reg).into());
        value(left) == value(right)
    }

    /// Matches a flat pattern and emits in one step, if the instruction is plain and reads only registers.
    #[inline(always)]
    pub(crate) fn emit_from_reads(&mut self, direct: &Direct) -> bool {
        let Some(&Plain { padded_reads, has_only_regs: true, .. }) = self.func.plain(self.inst) else { return false };
        let args = direct.args_from(|variable| padded_reads[variable.index()].into());
        M::emit_as_current(self, direct.opcode, &args[..direct.num_args.into()]);
        true
    }

    /// [`emit_root`](Self::emit_root) for a plain instruction.
    #[inline(always)]
    pub(crate) fn emit_direct(&mut self, direct: &Direct) {
        let args = direct.args_from(|variable| self.bound[variable.index()]);
        M::emit_as_current(self, direct.opcode, &args[..direct.num_args.into()]);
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
                let args = SmallVec::<[Arg; Variable::COUNT]>::from_iter(self.bound().iter().copied().map(Arg::from));
                M::emit(self, opcode, modifiers, results, &args);
            }
            Term::Apply(Key::Opcode(opcode), terms) => {
                let mut args = SmallVec::<[Arg; Variable::COUNT]>::new();
                terms.iter().for_each(|term| args.push(self.emit_arg(term)));
                M::emit(self, opcode, modifiers, results, &args);
            }
            _ => {
                let arg = self.emit_arg(term);
                M::emit(self, op::COPY, modifiers, results, &[arg]);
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
