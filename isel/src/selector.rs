//! The pass: one sweep backwards.

use gmir::analysis::BitsCache;
use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Constraint, Error, Function, Inst, Operand, Pass, PassContext, Props, Result, Ty};

use crate::rule::{Action, Form, Shapes, Variable};
use crate::table::Table;
use crate::{Machine, Selection};

/// The pass `instruction-select`.
pub struct Selector<M: Machine> {
    blocks: Vec<Block>,
    bits: BitsCache,
    scratch: M::Scratch,
}

impl<M: Machine> Default for Selector<M> {
    fn default() -> Self {
        Selector { blocks: Vec::new(), bits: BitsCache::default(), scratch: Default::default() }
    }
}

impl<M: Machine> Pass<M> for Selector<M> {
    fn name(&self) -> &'static str {
        "instruction-select"
    }

    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, M>) -> Result<()> {
        gmir::verify::require_registers(func, context.target)?;
        self.blocks.clear();
        self.blocks.extend_from_slice(context.analyses.cfg(func).order());
        self.bits.clear();
        let mut selection = Selection {
            func,
            target: context.target,
            module: context.module,
            scratch: &mut self.scratch,
            inst: Inst::new(0),
            bits: &mut self.bits,
            bound: [Operand::NoReg; Variable::COUNT],
            num_bound: 0,
            is_kept: false,
            objection: None,
            failure: None,
        };
        M::begin(&mut selection);
        let table = M::table();
        for &block in self.blocks.iter().rev() {
            let mut cursor = selection.func.last_inst(block);
            while let Some(inst) = cursor {
                cursor = selection.func.previous_inst(inst);
                if !selection.func.is_placed(inst) {
                    continue;
                } else if selection.func.is_dead(inst) {
                    selection.func.erase(inst);
                } else if !selection.func.has(inst, Props::DEBUG) {
                    selection.select(inst, &table, context.disabled_rules)?;
                    if let Some(reason) = selection.failure {
                        return Err(Error::unsupported(selection.func, inst, reason));
                    }
                }
            }
        }
        M::finish(&mut selection);
        func.apply_replacements();
        func.forget_erased_values();
        assign_classes(func, context.target)?;
        func.stage.selected = true;
        Ok(())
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

impl<M: Machine> Selection<'_, M> {
    fn select(&mut self, inst: Inst, table: &Table<M>, disabled_rules: &[String]) -> Result<()> {
        (self.inst, self.is_kept, self.objection) = (inst, false, None);
        let first_result = || self.func.results(inst).first()?.reg();
        let result = self.func.plain(inst).map_or_else(first_result, |plain| Some(plain.result));
        let shape = result.map_or(Shapes::NO_RESULT, |reg| self.shape(reg));
        let mut inner = None;
        for entry in table.candidates(self.key(inst)) {
            let rule = entry.rule;
            if !entry.shapes.intersects(shape)
                || (entry.inner != 0 && entry.inner & !*inner.get_or_insert_with(|| self.inner_filter()) != 0)
                || rule.predicates.iter().any(|&predicate| M::never_holds(self, predicate))
                || disabled_rules.iter().any(|name| name == rule.name)
            {
                continue;
            }
            let Some(form) = rule.forms.iter().find(|form| self.fits(form, shape)) else { continue };
            if !self.matches(entry) {
                continue;
            }
            match &form.action {
                Action::Emit(term) => self.emit_root(term),
                Action::Call(function) if function(self, inst).is_some() => {}
                Action::Call(_) => continue,
            }
            fired(rule.name, self.func, inst);
            if !self.is_kept {
                self.func.erase(inst);
            }
            return Ok(());
        }
        if self.func.has(inst, Props::GENERIC) || self.objection.is_some() {
            return Err(Error::unsupported(
                self.func,
                inst,
                self.objection.unwrap_or("no rule selects this instruction"),
            ));
        }
        M::adopt(self, inst);
        Ok(())
    }

    #[inline]
    fn fits(&self, form: &Form<M>, shape: Shapes) -> bool {
        form.result.intersects(shape)
            && (form.input == Shapes::ALL
                || self.func.used_regs(self.inst).next().is_some_and(|reg| self.is(reg, form.input)))
            && match &form.action {
                Action::Emit(term) => self.can_emit(term),
                Action::Call(_) => true,
            }
    }
}

/// Gives a class to each register that still has a bank, and drops all types.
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
