//! The sweep that applies the rules.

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
        let Engine { sweep, demanded, common, batch: batched } = self;
        if table.phase == Phases::LEGAL {
            common.clear();
        }
        // Once banks are chosen, only a multiply gains from demanded bits, so they are found when one comes.
        let lacks_demands = table.phase == Phases::BANKED;
        match lacks_demands {
            true => demanded.clear(),
            false => demanded.compute(func, context.analyses.cfg(func), context.target),
        }
        batched.clear();
        sweep.start(func, context.analyses);
        let fuel = FUEL_PER_INST * (func.num_inst_ids() + 16);
        let mut visitor = Visitor { table, context, demanded, common, batched, lacks_demands, fuel };
        while let Some((inst, change)) = sweep.find(func, |func, inst| visitor.visit(func, inst)) {
            match change {
                Change::Rewritten => sweep.revisit(),
                Change::Repeats(twin) => CommonValues::merge(func, inst, twin),
            }
        }
        debug_assert!(visitor.fuel > 0, "combines undo each other in {}", func.name);
        if let Some(rule) = table.batch.filter(|rule| !context.disabled_rules.iter().any(|name| name == rule.name)) {
            batched.retain(|&inst| func.is_placed(inst));
            let (target, analyses) = (context.target, &mut *context.analyses);
            (rule.apply)(&mut Batch { func, target, analyses, insts: batched, name: rule.name });
        }
        sweep.finish(func);
    }
}

enum Change {
    Rewritten,
    /// Its block has computed the same before.
    Repeats(Inst),
}

struct Visitor<'a, 'c, T: 'static> {
    table: &'a Table<T>,
    context: &'a mut PassContext<'c, T>,
    demanded: &'a mut DemandedBits,
    common: &'a mut CommonValues,
    batched: &'a mut Vec<Inst>,
    lacks_demands: bool,
    fuel: usize,
}

impl<T: CombineTarget> Visitor<'_, '_, T> {
    /// Turns most instructions away on their clues.
    #[inline(always)]
    fn visit(&mut self, func: &mut Function, inst: Inst) -> Option<Change> {
        let interest = self.table.interest_in(func.opcode(inst));
        if !interest.is_watched {
            return None;
        }
        if interest.has_work {
            let clues = match func.plain(inst) {
                Some(plain) => self.clues_of_plain(func, plain, interest),
                None => self.clues_of_any(func, inst, interest),
            };
            if inquiry::is_open() {
                why_not::answer_inquiry(self.table, func, inst, clues);
            }
            let may_fold = interest.may_fold && builder::may_fold(func, inst);
            if (may_fold || interest.clues.intersects(clues)) && self.rewrite(func, inst, clues, may_fold) {
                return Some(Change::Rewritten);
            }
        }
        if self.table.phase == Phases::LEGAL
            && let Some(twin) = self.common.twin_of(func, inst)
        {
            return Some(Change::Repeats(twin));
        }
        if interest.is_batched {
            self.batched.push(inst);
        }
        None
    }

    #[inline(always)]
    fn clues_of_plain(
        &mut self,
        func: &Function,
        &Plain { result, padded_reads, .. }: &Plain,
        interest: &Interest,
    ) -> Clues {
        // A question that came round a loop may have seen the instruction before its unread bits were changed.
        self.context.bits.forget(result);
        self.table.clues(func, self.demanded, interest.clues, result, padded_reads)
    }

    #[inline(never)]
    fn clues_of_any(&mut self, func: &Function, inst: Inst, interest: &Interest) -> Clues {
        let Some(result) = func.operands(inst).first().and_then(|first| first.reg()) else { return Clues::NONE };
        func.results(inst).iter().filter_map(|result| result.reg()).for_each(|reg| self.context.bits.forget(reg));
        if interest.clues == Clues::NONE || interest.clues == Clues::ANY {
            return interest.clues;
        }
        let mut inputs = func.used_regs(inst).take(WATCHED_INPUTS);
        let first = inputs.next().unwrap_or(result);
        let clues_with = |other| self.table.clues(func, self.demanded, interest.clues, result, [first, other, first]);
        inputs.map(clues_with).reduce(Clues::union).unwrap_or_else(|| clues_with(first))
    }

    /// Folds the instruction, or applies the first rule that takes it.
    #[inline(never)]
    fn rewrite(&mut self, func: &mut Function, inst: Inst, clues: Clues, may_fold: bool) -> bool {
        let (opcode, plain, target) = (func.opcode(inst), func.plain(inst).copied(), self.context.target);
        let Some(result) = plain.map(|it| it.result).or_else(|| func.operands(inst).first()?.reg()) else {
            return false;
        };
        let (ty, constraint) = func.kind(result);
        let crosses_banks =
            opcode == op::COPY && plain.is_some_and(|it| func.constraint(it.padded_reads[0]) != constraint);
        if matches!(constraint, Constraint::Class(_)) || crosses_banks || self.fuel == 0 {
            return false;
        }
        if self.lacks_demands && opcode == op::G_MUL && target.prefers_mul24(func, result, false, false) {
            func.apply_replacements();
            self.demanded.compute(func, self.context.analyses.cfg(func), target);
            self.lacks_demands = false;
        }
        let mut inputs = [result; WATCHED_INPUTS];
        let count = match plain {
            Some(plain) => {
                inputs[..3].copy_from_slice(&plain.padded_reads);
                plain.reads().len()
            }
            None => inputs.iter_mut().zip(func.used_regs(inst)).map(|(slot, reg)| *slot = reg).count(),
        };
        let builder = Builder { constraint, ..Builder::before(func, inst) };
        let (bits, demanded, phase) = (&mut *self.context.bits, &*self.demanded, self.table.phase);
        let legality = self.context.legality;
        let combine = &mut Combine { builder, bits, demanded, legality, target, phase, inst, opcode, result, ty };
        let is_enabled = |rule: &Rule<T>| !self.context.disabled_rules.iter().any(|name| name == rule.name);
        let has_changed = may_fold && combine.refold(inst)
            || self.table.rules_for(opcode, clues).any(|rule| is_enabled(rule) && apply(rule, combine));
        if has_changed {
            // Use counts must be exact for the rules that ask whether a value has other users.
            func.erase_dead_defs(&inputs[..count]);
            self.fuel -= 1;
        }
        has_changed
    }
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
