//! Says which condition of a rule fails, for an [inquiry].

use gmir::inquiry::{self, PREEMPTED};
use gmir::{Inst, Operand};

use crate::rule::{Action, Code, Key, Rule, Shapes, Term};
use crate::{Machine, Selected, Selection};

/// Where a pattern stops matching, after so many of its terms.
struct Obstacle {
    matched: usize,
    reason: String,
}

impl<M: Machine> Selection<'_, M> {
    #[cold]
    pub(crate) fn answer_inquiry(&mut self, key: Key, shape: Shapes) {
        if let Some(entry) = M::table().candidates(key).iter().find(|entry| inquiry::is_about(entry.rule.name)) {
            let reason = self.unmet_condition(entry.rule, shape);
            inquiry::missed(self.func, self.inst, reason.unwrap_or_else(|| PREEMPTED.to_owned()));
        }
    }

    #[cold]
    pub(crate) fn call_in_inquiry(&mut self, rule: &Rule<M>, code: Code<M>) -> Selected {
        let earlier = self.objection.take();
        inquiry::begin_attempt();
        let selected = code(self, self.inst);
        if selected.is_none() && inquiry::is_about(rule.name) {
            match self.objection {
                Some(objection) => inquiry::missed(self.func, self.inst, objection),
                None => inquiry::fail_attempt(self.func, self.inst),
            }
        }
        self.objection = self.objection.or(earlier);
        selected
    }

    fn unmet_condition(&mut self, rule: &Rule<M>, shape: Shapes) -> Option<String> {
        if let Err(obstacle) = self.walk_inputs(self.inst, rule.operands) {
            return Some(obstacle.reason);
        }
        if let Some(reason) = self.unfit_forms(rule, shape) {
            return Some(reason);
        }
        let mut matches_with = |count| {
            let partial = Rule { predicates: &rule.predicates[..count], ..*rule };
            self.match_inputs(&partial, self.inst, rule.operands, None, 0)
        };
        let Some(failed) = (0..=rule.predicates.len()).find(|&count| !matches_with(count))?.checked_sub(1) else {
            return Some("a variable that the pattern names twice stands for different values".to_owned());
        };
        let meaning = M::meaning(rule.predicates[failed]).map_or(String::new(), |it| format!(": it needs {it}"));
        Some(format!("the condition {} does not hold{meaning}", rule.predicate_texts[failed]))
    }

    fn unfit_forms(&self, rule: &Rule<M>, shape: Shapes) -> Option<String> {
        let fitting = rule.forms.iter().filter(|form| {
            form.result.intersects(shape) && (form.input == Shapes::ALL || self.first_input_is(form.input))
        });
        let lacking = fitting.map(|form| match &form.action {
            Action::Emit(term) => Some(self.func.isa.opcode_name(term.first_lacking(self.target)?)),
            Action::Call(_) => None,
        });
        Some(match lacking.collect::<Option<Vec<_>>>()? {
            opcodes if opcodes.is_empty() => {
                let mut shapes = Vec::from_iter(rule.forms.iter().map(|form| form.shapes_text));
                shapes.dedup();
                format!("the banks and types fit none of its forms, which are for {}", shapes.join(", "))
            }
            opcodes => format!("the GPU has no {}", opcodes.join(" or ")),
        })
    }

    /// The number of terms that match, in the order of the inputs that gets furthest. Variables match anything.
    fn walk_inputs(&self, inst: Inst, terms: &[Term]) -> Result<usize, Obstacle> {
        let walk = |swapped: bool| {
            terms.iter().enumerate().try_fold(0, |matched, (index, term)| {
                let operand = self.arguments(inst).get(index ^ usize::from(swapped && index < 2));
                let missing = || Obstacle { matched: 0, reason: "the instruction has too few inputs".to_owned() };
                match operand.ok_or_else(missing).and_then(|&operand| self.walk(operand, term)) {
                    Ok(count) => Ok(matched + count),
                    Err(obstacle) => Err(Obstacle { matched: matched + obstacle.matched, ..obstacle }),
                }
            })
        };
        match (walk(false), (terms.len() >= 2 && self.commutes(inst)).then(|| walk(true))) {
            (Err(_), Some(Ok(count))) => Ok(count),
            (Err(first), Some(Err(second))) if second.matched > first.matched => Err(second),
            (first, _) => first,
        }
    }

    fn walk(&self, operand: Operand, term: &Term) -> Result<usize, Obstacle> {
        let name = operand.reg().map_or_else(|| "an immediate".to_owned(), |reg| self.func.reg_name(reg));
        let stop = |matched, what: &str| Err(Obstacle { matched, reason: format!("{name} {what}") });
        let (key, terms, may_share) = match *term {
            Term::Constant(value) if self.operand_constant(operand) != Some(value) => {
                return stop(0, &format!("is not the constant {value}"));
            }
            Term::Apply(key, terms) => (key, terms, false),
            Term::Shared(&Term::Apply(key, terms)) => (key, terms, true),
            _ => return Ok(0),
        };
        let wanted = self.name_of(key);
        let definition = operand.reg().and_then(|reg| Some((reg, self.func.def(self.through_copies(reg))?)));
        let Some((reg, def)) = definition.filter(|&(_, def)| self.key(def) == key) else {
            let found =
                definition.map_or(String::new(), |(_, def)| format!(", but from {}", self.name_of(self.key(def))));
            return stop(0, &format!("does not come from {wanted}{found}"));
        };
        match self.walk_inputs(def, terms) {
            Err(inner) => Err(Obstacle { matched: inner.matched + 1, ..inner }),
            Ok(count) if self.local_def(reg).is_none() => {
                stop(count + 1, &format!("is not the first result of a {wanted} in this block"))
            }
            Ok(count) if !may_share && !self.has_one_use(reg) => {
                stop(count + 1, &format!("has more than one use, so its {wanted} has to stay"))
            }
            Ok(count) => Ok(count + 1),
        }
    }

    fn name_of(&self, key: Key) -> &'static str {
        match key {
            Key::Opcode(opcode) => self.func.isa.opcode_name(opcode),
            Key::Intrinsic(intrinsic) => self.func.isa.intrinsics[intrinsic.index()].name,
        }
    }
}
