//! The sweep that applies the rules.

use gmir::analysis::BitsCache;
use gmir::pass::fired;
use gmir::{Builder, Constraint, Function, Inst, PassContext, Plain, Reg, Sweep, builder, inquiry, op};

use crate::common_values::CommonValues;
use crate::demanded::DemandedBits;
use crate::table::Interest;
use crate::{Batch, Clues, Combine, CombineTarget, Phases, Rule, Table, why_not};

/// Rules are optional, so two that undo each other cost this many rewrites for each instruction, and not a hang.
const FUEL_PER_INST: usize = 16;

/// How many inputs of an instruction give clues, and are erased at once if a rule leaves them dead.
const WATCHED_INPUTS: usize = 8;

/// The scratch buffers of a combiner.
#[derive(Default)]
pub struct Engine {
    sweep: Sweep,
    demanded: DemandedBits,
    common: CommonValues,
    batch: Vec<Inst>,
}

impl Engine {
    pub fn run<T: CombineTarget>(&mut self, table: &Table<T>, func: &mut Function, context: &mut PassContext<'_, T>) {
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
        let Engine { sweep, demanded, common, batch: batched } = self;
        let mut survey = Survey { table, bits: context.bits, common, batched };
        while let Some((inst, work)) = sweep.find(func, |func, inst| survey.look(func, inst)) {
            let opcode = func.opcode(inst);
            if lacks_demands
                && opcode == op::G_MUL
                && context.target.prefers_mul24(func, func.result(inst, 0), false, false)
            {
                func.apply_replacements();
                demanded.compute(func, context.analyses.cfg(func), context.target);
                lacks_demands = false;
            }
            let twin = match work {
                Work::Merge(twin) => Some(twin),
                Work::Try { result, clues, may_fold } => {
                    let (ty, constraint) = (func.ty(result), func.constraint(result));
                    let builder = Builder { constraint, ..Builder::before(func, inst) };
                    let (bits, target, phase) = (&mut *survey.bits, context.target, table.phase);
                    let mut combine = Combine { builder, bits, demanded, target, phase, inst, opcode, result, ty };
                    if fuel > 0
                        && rewrite(&mut combine, may_fold, table.rules_for(opcode, clues), context.disabled_rules)
                    {
                        fuel -= 1;
                        sweep.revisit();
                        continue;
                    }
                    survey.settle(func, inst, table.interest_in(opcode))
                }
            };
            if let Some(twin) = twin {
                CommonValues::merge(func, inst, twin);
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
}

/// What an instruction calls for.
enum Work {
    /// `result` is its first result, or else its first input.
    Try { result: Reg, clues: Clues, may_fold: bool },
    /// Its block has computed the same before.
    Merge(Inst),
}

/// The first look at each instruction, which turns most of them away on their clues.
struct Survey<'a, T: 'static> {
    table: &'a Table<T>,
    bits: &'a mut BitsCache,
    common: &'a mut CommonValues,
    batched: &'a mut Vec<Inst>,
}

impl<T> Survey<'_, T> {
    #[inline(always)]
    fn look(&mut self, func: &Function, inst: Inst) -> Option<Work> {
        let interest = self.table.interest_in(func.opcode(inst));
        if !interest.is_watched {
            return None;
        }
        if inquiry::is_open() {
            why_not::answer_inquiry(self.table, func, inst);
        }
        self.rules_to_try(func, inst, interest).or_else(|| self.settle(func, inst, interest).map(Work::Merge))
    }

    #[inline(always)]
    fn rules_to_try(&mut self, func: &Function, inst: Inst, interest: &Interest) -> Option<Work> {
        let wanted = interest.clues;
        // A question that came round a loop may have seen the instruction before its unread bits were changed.
        let (result, clues) = if let Some(&Plain { result, padded_reads: reads, .. }) = func.plain(inst) {
            self.bits.forget(result);
            match wanted {
                Clues::NONE => (result, wanted),
                _ if func.opcode(inst) == op::COPY && func.constraint(result) != func.constraint(reads[0]) => {
                    return None;
                }
                _ => (result, self.table.clues(func, wanted, result, [reads[0], reads[1], reads[2]].into_iter())),
            }
        } else {
            self.clues_of_any(func, inst, wanted)?
        };
        let may_fold = interest.may_fold && builder::may_fold(func, inst);
        let has_chance =
            (may_fold || wanted.intersects(clues)) && !matches!(func.constraint(result), Constraint::Class(_));
        has_chance.then_some(Work::Try { result, clues, may_fold })
    }

    #[inline(never)]
    fn clues_of_any(&mut self, func: &Function, inst: Inst, wanted: Clues) -> Option<(Reg, Clues)> {
        let result = func.operands(inst).first()?.reg()?;
        func.results(inst).iter().filter_map(|result| result.reg()).for_each(|reg| self.bits.forget(reg));
        let inputs = func.used_regs(inst).take(WATCHED_INPUTS);
        let is_decided = wanted == Clues::NONE || wanted == Clues::ANY;
        Some((result, if is_decided { wanted } else { self.table.clues(func, wanted, result, inputs) }))
    }

    /// For an instruction that no rule changes. Returns its twin, or else notes it for later ones and for the batch.
    #[inline(always)]
    fn settle(&mut self, func: &Function, inst: Inst, interest: &Interest) -> Option<Inst> {
        let twin = if self.table.phase == Phases::LEGAL { self.common.twin_of(func, inst) } else { None };
        if twin.is_none() && interest.is_batched {
            self.batched.push(inst);
        }
        twin
    }
}

/// Folds the instruction, or applies the first rule that takes it.
#[inline(always)]
fn rewrite<T: CombineTarget>(
    combine: &mut Combine<'_, T>,
    may_fold: bool,
    mut rules: impl Iterator<Item = &'static Rule<T>>,
    disabled: &[String],
) -> bool {
    let inst = combine.inst;
    let mut inputs = [combine.result; WATCHED_INPUTS];
    let count = match combine.func.plain(inst) {
        Some(plain) => {
            inputs[..3].copy_from_slice(&plain.padded_reads);
            plain.reads().len()
        }
        None => inputs.iter_mut().zip(combine.func.used_regs(inst)).fold(0, |count, (slot, reg)| {
            *slot = reg;
            count + 1
        }),
    };
    let changed = may_fold && combine.refold(inst)
        || rules.any(|rule| !disabled.iter().any(|name| name == rule.name) && apply(rule, combine));
    if changed {
        // Use counts must be exact for the rules that ask whether a value has other users.
        combine.func.erase_dead_defs(&inputs[..count]);
    }
    changed
}

#[inline(always)]
fn apply<T: CombineTarget>(rule: &Rule<T>, combine: &mut Combine<'_, T>) -> bool {
    let inst = combine.inst;
    let value = if inquiry::is_open() { apply_in_inquiry(rule, combine) } else { (rule.apply)(combine) };
    let Some(value) = value else { return false };
    fired(rule.name, combine.func, inst);
    if value != combine.result {
        combine.replace(inst, &[value]);
    }
    true
}

#[cold]
fn apply_in_inquiry<T: CombineTarget>(rule: &Rule<T>, combine: &mut Combine<'_, T>) -> Option<Reg> {
    inquiry::begin_attempt();
    let value = (rule.apply)(combine);
    if value.is_none() && inquiry::is_about(rule.name) {
        inquiry::fail_attempt(combine.func, combine.inst);
    }
    value
}
