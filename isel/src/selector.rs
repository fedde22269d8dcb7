//! The pass: one sweep backwards.

use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Constraint, Error, Function, Inst, Operand, Pass, PassContext, Props, Result, Ty, inquiry};

use crate::menu::Menus;
use crate::rule::{Action, Code, Rule, Shapes, Variable};
use crate::{Machine, Selected, Selection};

/// The pass `instruction-select`.
pub struct Selector<M: Machine> {
    blocks: Vec<Block>,
    menus: Vec<Menus<M>>,
    scratch: M::Scratch,
}

impl<M: Machine> Default for Selector<M> {
    fn default() -> Self {
        Selector { blocks: Vec::new(), menus: Vec::new(), scratch: Default::default() }
    }
}

impl<M: Machine> Pass<M> for Selector<M> {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, M>) -> Result<()> {
        context.analyses.require_registers(func, context.target)?;
        self.blocks.clear();
        self.blocks.extend_from_slice(context.analyses.cfg(func).order());
        let mut selection = Selection {
            func,
            target: context.target,
            module: context.module,
            scratch: &mut self.scratch,
            inst: Inst::new(0),
            bits: context.bits,
            bound: [Operand::NoReg; Variable::COUNT],
            num_bound: 0,
            is_kept: false,
            objection: None,
            failure: None,
        };
        M::begin(&mut selection);
        let menus = Menus::among(&mut self.menus, &selection, context.disabled_rules);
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
        // `stringify!` spaces the tokens in its own way.
        let one_line = |text: &str| {
            let spaced = text.replace("=>", " => ").replace(")if", ") if");
            spaced.split_whitespace().collect::<Vec<_>>().join(" ").replace(" (", "(").replace(" :", ":")
        };
        M::table().rules().map(|rule| RuleInfo { name: rule.name, summary: one_line(rule.text) }).collect()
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
            fired(choice.rule.name, self.func, inst);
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
    for reg in func.regs.indices() {
        if !matches!(func.constraint(reg), Constraint::Class(_)) {
            let Some(def) = func.def(reg) else { continue };
            let Some(class) = target.class(func, reg) else {
                return Err(Error::unsupported(func, def, "no register class holds the result"));
            };
            func.regs[reg].constraint = Constraint::Class(class);
        }
        func.regs[reg].ty = Ty::NONE;
    }
    Ok(())
}
