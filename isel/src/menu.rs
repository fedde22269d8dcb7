//! What is left of the rules for one opcode once the processor and the shape of the result are known.
//!
//! Most of a row's conditions do not depend on the instruction. They are checked the first time that an opcode comes
//! with a shape, and from then on the selector tries only the forms that passed.

use std::ops::Range;

use gmir::Opcode;
use gmir::analysis::Lists;

use crate::rule::{Action, Key, Modifiers, Rule, Shapes, Term, Variable};
use crate::table::Entry;
use crate::{Machine, Selection};

/// How many arguments a [`Direct`] form can have.
pub(crate) const DIRECT_ARGS: usize = 3;

/// A context that serves more kinds of functions than this starts anew.
const MAX_KEPT: usize = 8;

/// One form of one rule.
pub(crate) struct Choice<M: Machine> {
    pub rule: &'static Rule<M>,
    /// The [filter bits](Key::filter_bit) of the instructions that must define the root's inputs.
    pub inner: u64,
    /// The shapes that the first input may have.
    pub input: Shapes,
    /// The pattern only names the root's inputs, in their order.
    pub is_flat: bool,
    pub action: &'static Action<M>,
    pub direct: Option<Direct>,
}

/// What most forms emit: one instruction, which reads variables.
#[derive(Clone, Copy)]
pub(crate) struct Direct {
    pub opcode: Opcode,
    pub args: [(Variable, Modifiers); DIRECT_ARGS],
    pub num_args: u8,
}

impl Direct {
    fn of<M: Machine>(entry: &Entry<M>, action: &Action<M>) -> Option<Direct> {
        let (opcode, terms) = match *action {
            Action::Emit(Term::Apply(Key::Opcode(opcode), terms)) => (opcode, terms),
            Action::Emit(Term::ApplyToAll(opcode)) if entry.is_flat => (opcode, entry.rule.operands),
            _ => return None,
        };
        let mut args = [(crate::rule::variables::a, Modifiers::NONE); DIRECT_ARGS];
        for (index, term) in terms.iter().enumerate() {
            *args.get_mut(index)? = match *term {
                Term::Variable(variable) => (variable, Modifiers::NONE),
                Term::Modified(modifiers, &Term::Variable(variable)) => (variable, modifiers),
                _ => return None,
            };
        }
        Some(Direct { opcode, args, num_args: terms.len() as u8 })
    }
}

/// The menus for functions that agree in their [circumstances](Machine::Circumstances) and disabled rules.
pub(crate) struct Menus<M: Machine> {
    circumstances: M::Circumstances,
    disabled_rules: Vec<String>,
    /// For each key, the shapes that it has come with, and their places in `choices`.
    by_key: Lists<(Shapes, u32, u32)>,
    num_keys: usize,
    choices: Vec<Choice<M>>,
}

impl<M: Machine> Menus<M> {
    /// Those of `kept` that suit the function, or else new ones.
    pub fn among<'a>(kept: &'a mut Vec<Self>, selection: &Selection<'_, M>, disabled_rules: &[String]) -> &'a mut Self {
        let circumstances = M::circumstances(selection);
        let suits = |menus: &Self| menus.circumstances == circumstances && menus.disabled_rules == disabled_rules;
        if let Some(position) = kept.iter().position(suits) {
            return &mut kept[position];
        }
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        let (mut by_key, num_keys) = (Lists::default(), M::table().num_keys());
        by_key.reset(num_keys);
        kept.push_mut(Menus {
            circumstances,
            disabled_rules: disabled_rules.to_vec(),
            by_key,
            num_keys,
            choices: Vec::new(),
        })
    }

    /// In the order in which they are to be tried.
    #[inline(always)]
    pub fn get(&mut self, selection: &Selection<'_, M>, key: Key, shape: Shapes) -> &[Choice<M>] {
        if key.index() >= self.num_keys {
            return &[];
        }
        let known = self.by_key.get(key.index()).find(|&(known, ..)| known == shape);
        let place =
            known.map_or_else(|| self.make(selection, key, shape), |(_, start, end)| start as usize..end as usize);
        &self.choices[place]
    }

    #[cold]
    fn make(&mut self, selection: &Selection<'_, M>, key: Key, shape: Shapes) -> Range<usize> {
        let start = self.choices.len();
        for entry in M::table().candidates(key) {
            let &Entry { rule, inner, is_flat } = entry;
            if rule.predicates.iter().any(|&predicate| M::never_holds(selection, predicate))
                || self.disabled_rules.iter().any(|name| name == rule.name)
            {
                continue;
            }
            let mut covered = Shapes::NONE;
            for form in rule.forms.iter().filter(|form| form.result.intersects(shape)) {
                let (input, action) = (form.input.without(covered), &form.action);
                if input != Shapes::NONE && !matches!(action, Action::Emit(term) if !can_emit(selection.target, term)) {
                    self.choices.push(Choice {
                        rule,
                        inner,
                        input,
                        is_flat,
                        action,
                        direct: Direct::of(entry, action),
                    });
                    covered = covered.union(input);
                }
            }
        }
        self.by_key.push(key.index(), (shape, start as u32, self.choices.len() as u32));
        start..self.choices.len()
    }
}

/// Whether the processor has every instruction of the term.
fn can_emit(target: &impl Machine, term: &Term) -> bool {
    match *term {
        Term::ApplyToAll(opcode) => target.has(opcode),
        Term::Apply(Key::Opcode(opcode), args) => target.has(opcode) && args.iter().all(|arg| can_emit(target, arg)),
        Term::Modified(_, inner) => can_emit(target, inner),
        _ => true,
    }
}
