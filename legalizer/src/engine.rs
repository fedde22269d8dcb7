//! The driver: one forward sweep, which finishes each instruction, and all that it turns into, before the next.
//!
//! So the inputs of an instruction are final when its turn comes, and the artifacts that link it to them fold at
//! once. The exception is what a phi needs at the end of a predecessor, which waits until the sweep is over.

use std::ops::Range;

use gmir::pass::fired;
use gmir::{Error, ErrorKind, Function, Inst, PassContext, Result, Sweep, Target, Ty, inquiry};

use crate::context::Scratch;
use crate::rule::{Action, Lowering};
use crate::table::Decisions;
use crate::{Cx, Lowered, Outcome, Table, action, why_not};

/// What the legalizer needs to know of a target.
pub trait Machine: Target + Sized + 'static {
    type Feature: Copy + std::fmt::Debug + 'static;

    fn table() -> &'static Table<Self>;

    fn has(&self, feature: Self::Feature) -> bool;

    /// Whether registers hold values of this type. They must hold a [word](crate::WORD). Any other type is left only
    /// where an instruction of the target's own asks for it.
    fn holds(ty: Ty) -> bool;
}

/// How many times over an instruction may be rewritten. Only a cycle in a table comes near.
const MAX_DEPTH: usize = 200;

/// The legalizer of any one [`Machine`], with what it keeps from function to function.
#[derive(Default)]
pub struct Engine {
    sweep: Sweep,
    scratch: Scratch,
    decisions: Decisions,
    /// Instructions that wait their turn. Ids grow as instructions are built, so a range lists a lowering's output
    /// with definitions before users.
    pending: Vec<Range<usize>>,
    deferred: Vec<(Inst, &'static Lowering)>,
}

/// Nothing for a legal instruction; else the action of its row, if it has one.
#[inline(always)]
fn work_on<M: Machine>(
    machine: &M,
    func: &Function,
    inst: Inst,
    decisions: &mut Decisions,
) -> Option<Option<&'static Action<M>>> {
    if inquiry::is_open() {
        why_not::answer_inquiry(machine, func, inst);
    }
    if M::table().is_plainly_legal(func, inst) {
        return None;
    }
    let action = M::table().action(machine, func, inst, decisions);
    (!matches!(action, Some(Action::Legal))).then_some(action)
}

impl Engine {
    pub fn run<M: Machine>(&mut self, func: &mut Function, context: &mut PassContext<'_, M>) -> Result<()> {
        self.scratch.start(func);
        self.pending.clear();
        self.deferred.clear();

        self.sweep.start(func, context.analyses);
        while let Some((inst, action)) =
            self.sweep.find(func, |func, inst| work_on(context.target, func, inst, &mut self.decisions))
        {
            self.step(func, context, inst, action)?;
            if !self.pending.is_empty() {
                self.drain(func, context)?;
            }
        }

        let on_edges = self.scratch.on_edges.len();
        for position in 0..on_edges {
            self.pending.push(self.scratch.on_edges[position].clone());
            self.drain(func, context)?;
        }
        while let Some((inst, lowering)) = self.deferred.pop() {
            if func.is_placed(inst) && !func.is_dead(inst) {
                func.resolve_inputs(inst);
                self.apply(func, context, inst, lowering.name, lowering.apply)?;
                self.drain(func, context)?;
            }
        }

        self.sweep.finish(func);
        func.stage.legalized = true;
        Ok(())
    }

    fn drain<M: Machine>(&mut self, func: &mut Function, context: &mut PassContext<'_, M>) -> Result<()> {
        while let Some(range) = self.pending.last_mut() {
            let Some(inst) = range.next().map(Inst::new) else {
                self.pending.pop();
                continue;
            };
            if !func.is_placed(inst) {
                continue;
            }
            func.resolve_inputs(inst);
            if self.pending.len() > MAX_DEPTH {
                return Err(Error::new(ErrorKind::LimitExceeded, "the rules go round in a circle").at_inst(func, inst));
            }
            if let Some(action) = work_on(context.target, func, inst, &mut self.decisions) {
                self.step(func, context, inst, action)?;
            }
        }
        Ok(())
    }

    /// Applies the action of the first row that matches, if there is one.
    fn step<M: Machine>(
        &mut self,
        func: &mut Function,
        context: &mut PassContext<'_, M>,
        inst: Inst,
        action: Option<&'static Action<M>>,
    ) -> Result<()> {
        if func.is_dead(inst) {
            func.erase(inst);
            return Ok(());
        }
        let action = action.ok_or_else(|| Error::unsupported(func, inst, "no rule for this instruction"))?;
        if let Action::Defer(lowering) = action {
            self.deferred.push((inst, lowering));
            return Ok(());
        }
        let target = context.target;
        self.apply(func, context, inst, action.label().0, |cx| match *action {
            Action::Legal | Action::Defer(_) => Ok(Outcome::Legal),
            Action::Refuse(reason) => Err(cx.unsupported(reason)),
            Action::Widen(index, unit) => action::widen(cx, index, unit),
            Action::Narrow(index, bits) => action::narrow(cx, index, bits),
            Action::FewerElements(lanes) => action::fewer_elements(cx, lanes),
            Action::MoreElements(unit) => action::more_elements(cx, unit),
            Action::Bitcast(index) => action::bitcast(cx, index),
            Action::Lower(lowering) => (lowering.apply)(cx),
            Action::Custom(custom) => (custom.apply)(cx, target),
        })
    }

    /// Runs a rewrite, and queues what it has built.
    fn apply<M: Machine>(
        &mut self,
        func: &mut Function,
        context: &mut PassContext<'_, M>,
        inst: Inst,
        name: &'static str,
        rewrite: impl FnOnce(&mut Cx<'_>) -> Lowered,
    ) -> Result<()> {
        let mut cx = Cx::new(func, inst, context, &mut self.scratch);
        cx.require_room(0)?;
        match rewrite(&mut cx)? {
            Outcome::Legal => {
                if inquiry::is_open() && inquiry::is_about(name) {
                    inquiry::missed(func, inst, "its row applies, and finds the instruction legal as it is");
                }
                return Ok(());
            }
            Outcome::Value(value) => cx.replace(inst, &[value]),
            Outcome::Values(values) => cx.replace(inst, &values),
            Outcome::Gone => cx.erase(inst),
            Outcome::Edited => {}
        }
        let first_new = cx.first_new;
        fired(name, func, inst);
        if first_new < func.num_inst_ids() {
            self.pending.push(first_new..func.num_inst_ids());
        }
        if !self.scratch.new_blocks.is_empty() {
            self.sweep.continue_in(&self.scratch.new_blocks);
            self.scratch.new_blocks.clear();
        }
        Ok(())
    }
}
