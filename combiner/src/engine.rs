//! The sweep that applies the rules.

use gmir::analysis::BitsCache;
use gmir::pass::fired;
use gmir::{Builder, Function, Inst, PassContext, Props, Reg, Sweep, op};
use smallvec::SmallVec;

use crate::common_values::CommonValues;
use crate::demanded::DemandedBits;
use crate::{Batch, Clues, Combine, CombineTarget, Phases, Table};

/// Rules are optional, so two that undo each other cost this many rewrites for each instruction, and not a hang.
const FUEL_PER_INST: usize = 16;

/// How many inputs of an instruction give clues, and are erased at once if a rule leaves them dead.
const WATCHED_INPUTS: usize = 8;

/// The scratch buffers of a combiner.
#[derive(Default)]
pub struct Engine {
    sweep: Sweep,
    bits: BitsCache,
    demanded: DemandedBits,
    common: CommonValues,
    batch: Vec<Inst>,
}

impl Engine {
    pub fn run<T: CombineTarget>(&mut self, table: &Table<T>, func: &mut Function, context: &mut PassContext<'_, T>) {
        self.bits.clear();
        if table.phase == Phases::LEGAL {
            self.common.clear();
        }
        // Once banks are chosen, only a multiply gains from demanded bits, so they are found when one comes.
        let mut lacks_demands = table.phase == Phases::BANKED;
        match lacks_demands {
            true => self.demanded.clear(),
            false => self.demanded.compute(func, context.analyses.cfg(func), context.target),
        }
        self.sweep.start(func, context.analyses);
        let mut fuel = FUEL_PER_INST * (func.num_inst_ids() + 16);
        let batch = table.batch.filter(|rule| !context.disabled_rules.iter().any(|name| name == rule.name));
        self.batch.clear();
        while let Some(inst) = self.sweep.next(func) {
            if lacks_demands
                && func.opcode(inst) == op::G_MUL
                && context.target.prefers_mul24(func, func.result(inst, 0), false, false)
            {
                func.apply_replacements();
                self.demanded.compute(func, context.analyses.cfg(func), context.target);
                lacks_demands = false;
            }
            if fuel > 0 && self.visit(table, func, context, inst) {
                fuel -= 1;
                self.sweep.revisit();
            } else if batch.is_some_and(|rule| rule.opcodes.contains(&func.opcode(inst))) {
                self.batch.push(inst);
            }
        }
        debug_assert!(fuel > 0, "combines undo each other in {}", func.name);
        if let Some(rule) = batch {
            self.batch.retain(|&inst| func.is_placed(inst));
            let (target, analyses) = (context.target, &mut *context.analyses);
            (rule.apply)(&mut Batch { func, target, analyses, insts: &self.batch, name: rule.name });
        }
        self.sweep.finish(func);
    }

    /// Returns whether the instruction has changed or gone.
    #[inline]
    fn visit<T: CombineTarget>(
        &mut self,
        table: &Table<T>,
        func: &mut Function,
        context: &PassContext<'_, T>,
        inst: Inst,
    ) -> bool {
        let opcode = func.opcode(inst);
        let Some(result) = func.operands(inst).first().and_then(|operand| operand.reg()) else { return false };
        let is_idle = match table.phase {
            // RegBankLegalize has folded what it built, so only what the rules here build is left to cancel.
            Phases::BANKED => !table.has_rules_for(opcode) && !opcode.is_merge_like() && opcode != op::G_UNMERGE_VALUES,
            _ => opcode != op::COPY && !func.info(inst).has(Props::GENERIC),
        };
        if is_idle {
            return false;
        }
        // A question that came round a loop may have seen the instruction before its unread bits were changed.
        func.results(inst).iter().filter_map(|result| result.reg()).for_each(|reg| self.bits.forget(reg));
        let mut builder = Builder::before(func, inst);
        builder.constraint = builder.func.constraint(result);
        if matches!(builder.constraint, gmir::Constraint::Class(_)) {
            return false;
        }
        let mut combine = Combine {
            ty: builder.ty(result),
            builder,
            bits: &mut self.bits,
            demanded: &self.demanded,
            target: context.target,
            phase: table.phase,
            inst,
            opcode,
            result,
        };
        let (mut inputs, mut count) = ([result; WATCHED_INPUTS], 0);
        for (slot, input) in inputs.iter_mut().zip(combine.func.used_regs(inst)) {
            (*slot, count) = (input, count + 1);
        }
        let inputs = &inputs[..count];
        let changed = combine.refold(inst)
            || apply_first(table, &mut combine, inputs, context.disabled_rules)
            || table.phase == Phases::LEGAL && self.common.reuse_earlier(func, inst);
        if changed {
            // Use counts must be exact for the rules that ask whether a value has other users.
            func.erase_dead_defs(SmallVec::from_slice(inputs));
        }
        changed
    }
}

#[inline]
fn apply_first<T: CombineTarget>(
    table: &Table<T>,
    combine: &mut Combine<'_, T>,
    inputs: &[Reg],
    disabled: &[String],
) -> bool {
    if !table.has_rules_for(combine.opcode) {
        return false;
    }
    let (inst, clues) = (combine.inst, Clues::of(combine.func, combine.ty, inputs));
    let candidates = table.rules_for(combine.opcode).filter(|rule| rule.clues.intersects(clues));
    for rule in candidates.filter(|rule| !disabled.iter().any(|name| name == rule.name)) {
        if let Some(value) = (rule.apply)(combine) {
            fired(rule.name, combine.func, inst);
            if value != combine.result {
                combine.replace(inst, &[value]);
            }
            return true;
        }
    }
    false
}
