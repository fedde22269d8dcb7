//! The pass: one sweep backwards.

use gmir::pass::{RuleInfo, fired_as};
use gmir::{Block, Constraint, Error, Function, Inst, Operand, Pass, PassContext, Props, Result, Ty, inquiry};

use crate::menu::Menus;
use crate::rule::{Action, Code, Rule, Shapes, Variable};
use crate::{Machine, Selected, Selection};

/// The pass `instruction-select`.
pub struct Selector<M: Machine> {
    blocks: Vec<Block>,
    learnt: Vec<Learnt<M>>,
    scratch: M::Scratch,
}

/// What serves all functions that agree in their circumstances and disabled rules.
struct Learnt<M: Machine> {
    circumstances: M::Circumstances,
    menus: Menus<M>,
    memo: M::Memo,
}

impl<M: Machine> Learnt<M> {
    /// A selector that serves more kinds of functions than this starts anew.
    const MAX_KEPT: usize = 8;

    fn among<'a>(kept: &'a mut Vec<Self>, circumstances: M::Circumstances, disabled_rules: &[String]) -> &'a mut Self {
        let suits = |it: &Self| it.circumstances == circumstances && it.menus.disabled_rules == disabled_rules;
        if let Some(position) = kept.iter().position(suits) {
            return &mut kept[position];
        }
        if kept.len() == Self::MAX_KEPT {
            kept.clear();
        }
        kept.push_mut(Learnt { circumstances, menus: Menus::new(disabled_rules), memo: Default::default() })
    }
}

impl<M: Machine> Default for Selector<M> {
    fn default() -> Self {
        Selector { blocks: Vec::new(), learnt: Vec::new(), scratch: Default::default() }
    }
}

impl<M: Machine> Pass<M> for Selector<M> {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, M>) -> Result<()> {
        context.analyses.require_registers(func, context.target)?;
        self.blocks.clear();
        self.blocks.extend_from_slice(context.analyses.cfg(func).order());
        let Learnt { menus, memo, .. } =
            Learnt::among(&mut self.learnt, context.target.circumstances(func), context.disabled_rules);
        let mut selection = Selection {
            func,
            target: context.target,
            module: context.module,
            scratch: &mut self.scratch,
            memo,
            inst: Inst::new(0),
            bits: context.bits,
            bound: [Operand::NoReg; Variable::COUNT],
            num_bound: 0,
            is_kept: false,
            objection: None,
            failure: None,
        };
        M::begin(&mut selection);
        for &block in self.blocks.iter().rev() {
            let mut cursor = selection.func.last_inst(block);
            while let Some(inst) = next_live(selection.func, &mut cursor) {
                if let Err(reason) = selection.select(inst, menus) {
                    return Err(Error::unsupported(selection.func, inst, reason));
                }
            }
        }
        M::finish(&mut selection);
        func.apply_replacements();
        func.forget_erased_values();
        assign_classes(func, context.target)?;
        func.stage.selected = true;
        context.target.audit(func, &self.scratch)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        M::table().rules().map(Rule::info).collect()
    }
}

/// Steps back to the next instruction that is to be selected, and erases the dead ones on the way.
#[inline(always)]
fn next_live(func: &mut Function, cursor: &mut Option<Inst>) -> Option<Inst> {
    loop {
        let inst = (*cursor)?;
        *cursor = func.previous_inst(inst);
        if func.is_placed(inst) && !func.has(inst, Props::DEBUG) {
            match func.is_dead(inst) {
                true => func.erase(inst),
                false => return Some(inst),
            }
        }
    }
}

impl<M: Machine> Selection<'_, M> {
    #[inline(always)]
    fn select(&mut self, inst: Inst, menus: &mut Menus<M>) -> Result<(), &'static str> {
        let first_result = || self.func.results(inst).first()?.reg();
        let result = self.func.plain(inst).map_or_else(first_result, |plain| Some(plain.result));
        let (key, shape) = (self.key(inst), result.map_or(Shapes::NO_RESULT, |reg| self.shape(reg)));
        (self.inst, self.is_kept, self.objection) = (inst, false, None);
        if inquiry::is_open() {
            self.answer_inquiry(key, shape);
        }
        let mut inner = None;
        for choice in menus.get(self, key, shape) {
            if (choice.inner != 0 && choice.inner & !*inner.get_or_insert_with(|| self.inner_filter()) != 0)
                || (choice.input != Shapes::ALL && !self.first_input_is(choice.input))
            {
                continue;
            }
            match (choice.action, &choice.direct) {
                (_, Some(direct)) if choice.is_certain && self.emit_from_reads(direct) => {}
                _ if !self.matches(choice) => continue,
                (_, Some(direct)) if self.func.plain(inst).is_some() => self.emit_direct(direct),
                (Action::Emit(term), _) => self.emit_root(term),
                (Action::Call(function), _) if self.call(choice.rule, *function).is_some() => {}
                (Action::Call(_), _) => continue,
            }
            fired_as(choice.rule.name, choice.form, self.func, inst);
            if !self.is_kept {
                self.func.erase(inst);
            }
            return self.failure.map_or(Ok(()), Err);
        }
        if self.func.has(inst, Props::GENERIC) || self.objection.is_some() {
            return Err(self.objection.unwrap_or("no rule selects this instruction"));
        }
        M::adopt(self, inst);
        self.failure.map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn call(&mut self, rule: &Rule<M>, code: Code<M>) -> Selected {
        if inquiry::is_open() { self.call_in_inquiry(rule, code) } else { code(self, self.inst) }
    }

    #[inline(always)]
    pub(crate) fn first_input_is(&self, shapes: Shapes) -> bool {
        let first = match self.func.plain(self.inst) {
            Some(plain) => plain.reads().first().copied(),
            None => self.func.used_regs(self.inst).next(),
        };
        first.is_some_and(|reg| self.is(reg, shapes))
    }
}

/// Gives a class to each register that still has a bank, and drops all types.
#[inline(never)]
fn assign_classes<M: Machine>(func: &mut Function, target: &M) -> Result<()> {
    for data in &mut func.regs {
        if let Some(def) = data.def() {
            let Some(class) = target.class(data.ty, data.constraint) else {
                return Err(Error::unsupported(func, def, "no register class holds the result"));
            };
            data.constraint = Constraint::Class(class);
        }
        if let Constraint::Class(_) = data.constraint {
            data.ty = Ty::NONE;
        }
    }
    Ok(())
}
