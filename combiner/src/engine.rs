//! The sweep that applies the rules.

use gmir::analysis::BitsCache;
use gmir::pass::fired;
use gmir::{Builder, Function, Inst, PassContext, Props, Reg, Sweep};
use smallvec::SmallVec;

use crate::common_values::CommonValues;
use crate::demanded::DemandedBits;
use crate::{Batch, Combine, CombineTarget, Phases, Table};

/// Rules are optional, so two that undo each other cost this many rewrites for each instruction, and not a hang.
const FUEL_PER_INST: usize = 16;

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
        self.common.clear();
        self.demanded.compute(func, context.analyses.cfg(func), context.target);
        self.sweep.start(func, context.analyses);
        let mut fuel = FUEL_PER_INST * (func.num_inst_ids() + 16);
        let batch = table.batch.filter(|rule| !context.disabled_rules.iter().any(|name| name == rule.name));
        self.batch.clear();
        while let Some(inst) = self.sweep.next(func) {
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
        let (opcode, info) = (func.opcode(inst), func.info(inst));
        let Some(result) = func.operands(inst).first().and_then(|operand| operand.reg()) else { return false };
        if !info.has(Props::GENERIC) && opcode != gmir::op::COPY {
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
        let inputs: SmallVec<[Reg; 8]> = combine.func.used_regs(inst).take(8).collect();
        let changed = combine.refold(inst)
            || apply_first(table, &mut combine, context.disabled_rules)
            || table.phase == Phases::LEGAL && self.common.reuse_earlier(func, inst);
        if changed {
            // Use counts must be exact for the rules that ask whether a value has other users.
            func.erase_dead_defs(inputs);
        }
        changed
    }
}

#[inline]
fn apply_first<T: CombineTarget>(table: &Table<T>, combine: &mut Combine<'_, T>, disabled: &[String]) -> bool {
    let inst = combine.inst;
    for rule in table.rules_for(combine.opcode).filter(|rule| !disabled.iter().any(|name| name == rule.name)) {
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
