//! What is left of the rules for one opcode once the processor and the shape of the result are known.
//!
//! Most of a row's conditions do not depend on the instruction. They are checked the first time that an opcode comes
//! with a shape, and from then on the selector tries only the forms that passed.

use gmir::{Opcode, Operand, bits};

use crate::rule::{Action, Key, Modifiers, Rule, Shapes, Term, Variable};
use crate::table::Entry;
use crate::{Arg, Machine, Selection};

/// How many arguments a [`Direct`] form can have.
pub(crate) const DIRECT_ARGS: usize = 3;

const SLOTS: usize = 256;

/// One form of one rule.
pub(crate) struct Choice<M: Machine> {
    pub rule: &'static Rule<M>,
    /// The form's place in the rule.
    pub form: u8,
    /// The [filter bits](Key::filter_bit) of the instructions that must define the root's inputs.
    pub inner: u64,
    /// The shapes that the first input may have.
    pub input: Shapes,
    /// The pattern only names the root's inputs, in their order.
    pub is_flat: bool,
    pub action: &'static Action<M>,
    pub direct: Option<Direct>,
    /// It is flat and direct, and has no other condition than `input`.
    pub is_certain: bool,
}

/// What most forms emit: one instruction, which reads variables.
#[derive(Clone, Copy)]
pub(crate) struct Direct {
    pub opcode: Opcode,
    args: [(Variable, Modifiers); DIRECT_ARGS],
    pub num_args: u8,
}

impl Direct {
    /// The first `num_args` count. They are spelled out, since `map` would copy each through memory several times.
    #[inline(always)]
    pub fn args_from(&self, value_of: impl Fn(Variable) -> Operand) -> [Arg; DIRECT_ARGS] {
        let arg = |(variable, modifiers)| Arg { operand: value_of(variable), modifiers };
        [arg(self.args[0]), arg(self.args[1]), arg(self.args[2])]
    }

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
    pub disabled_rules: Vec<String>,
    /// By a hash of key and shape, the menu that was last asked for.
    recent: Box<[Menu; SLOTS]>,
    made: Vec<Menu>,
    choices: Vec<Choice<M>>,
}

/// A run of [`Menus::choices`].
#[derive(Clone, Copy)]
struct Menu {
    /// The key and the shape.
    subject: u64,
    start: u32,
    end: u32,
}

impl<M: Machine> Menus<M> {
    pub fn new(disabled_rules: &[String]) -> Self {
        let recent = Box::new([Menu { subject: u64::MAX, start: 0, end: 0 }; _]);
        Menus { disabled_rules: disabled_rules.to_vec(), recent, made: Vec::new(), choices: Vec::new() }
    }

    /// In the order in which they are to be tried.
    #[inline(always)]
    pub fn get(&mut self, selection: &Selection<'_, M>, key: Key, shape: Shapes) -> &[Choice<M>] {
        let subject = (key.index() as u64) << 32 | u64::from(shape.0);
        let slot = bits::slot(subject, SLOTS);
        if self.recent[slot].subject != subject {
            self.recent[slot] = self.find(selection, key, shape, subject);
        }
        &self.choices[self.recent[slot].start as usize..self.recent[slot].end as usize]
    }

    #[cold]
    fn find(&mut self, selection: &Selection<'_, M>, key: Key, shape: Shapes, subject: u64) -> Menu {
        self.made.iter().copied().find(|menu| menu.subject == subject).unwrap_or_else(|| {
            let start = self.choices.len() as u32;
            self.add_choices(selection, key, shape);
            *self.made.push_mut(Menu { subject, start, end: self.choices.len() as u32 })
        })
    }

    fn add_choices(&mut self, selection: &Selection<'_, M>, key: Key, shape: Shapes) {
        for entry in M::table().candidates(key) {
            let &Entry { rule, inner, is_flat } = entry;
            if rule.predicates.iter().any(|&predicate| M::never_holds(selection, predicate))
                || self.disabled_rules.iter().any(|name| name == rule.name)
            {
                continue;
            }
            let mut covered = Shapes::NONE;
            for (number, form) in (0..).zip(rule.forms).filter(|(_, form)| form.result.intersects(shape)) {
                let (input, action) = (form.input.without(covered), &form.action);
                if input != Shapes::NONE
                    && !matches!(action, Action::Emit(term) if term.first_lacking(selection.target).is_some())
                {
                    let direct = Direct::of(entry, action);
                    let is_certain = is_flat && direct.is_some() && rule.predicates.is_empty();
                    self.choices.push(Choice { rule, form: number, inner, input, is_flat, action, direct, is_certain });
                    covered = covered.union(input);
                }
            }
        }
    }
}

impl Term {
    /// The first of its instructions that the processor does not have.
    pub(crate) fn first_lacking(&self, target: &impl Machine) -> Option<Opcode> {
        match *self {
            Term::ApplyToAll(opcode) | Term::Apply(Key::Opcode(opcode), _) if !target.has(opcode) => Some(opcode),
            Term::Apply(_, args) => args.iter().find_map(|arg| arg.first_lacking(target)),
            Term::Modified(_, inner) => inner.first_lacking(target),
            _ => None,
        }
    }
}
