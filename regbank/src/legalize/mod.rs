//! Bank legalization: fitting each instruction to the unit that will run it.
//!
//! On entry, a result is scalar exactly if it is uniform. A first walk plans a row of the target's [`Table`] for each
//! instruction, and a second applies it. On exit every instruction has operands in banks that its unit can read, and a
//! uniform boolean in a scalar register is a word that holds 0 or 1.

mod constants;
mod emit;
pub mod lower;
mod plan;
mod rule;

use gmir::analysis::{BitsCache, KnownBits};
use gmir::{Builder, Constraint, Function, Inst, Opcode, PassContext, Reg, Result, Sweep, Ty, op};

pub use self::constants::copy_constants;
use self::emit::Notes;
pub use self::emit::{Emitter, map_words, word_type};
use self::plan::Plan;
use self::rule::Banks;
pub use self::rule::{Form, Lowering, Rule, Table, Types, VECTOR, banks};
use crate::WaveTarget;

/// The rules of a target, and its ways between banks.
pub trait BankRules: WaveTarget {
    /// What a row can ask beyond opcode, types and uniformity.
    type Condition: Copy + std::fmt::Debug;

    /// From a word that is the same in all active lanes to a scalar.
    const READ_ANY_LANE: Opcode;
    /// From a scalar word that is 0 or 1 to a lane mask.
    const BOOLEAN_TO_MASK: Opcode;
    /// From a lane mask to a scalar word that is 1 if any bit is set, and else 0.
    const MASK_TO_BOOLEAN: Opcode;

    fn table() -> &'static Table<Self>;

    fn holds(condition: Self::Condition, query: &mut Query<'_, Self>, inst: Inst) -> bool;

    /// Puts `inst` in a loop that runs once for each different value of these vector inputs, and makes them scalar.
    fn waterfall(&self, func: &mut Function, inst: Inst, inputs: &[usize]) -> Result<()>;
}

/// What a condition may look at. The function is as the pass received it.
pub struct Query<'a, T> {
    pub func: &'a Function,
    pub target: &'a T,
    bits: &'a mut BitsCache,
}

impl<T: BankRules> Query<'_, T> {
    pub fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.func, self.target, reg)
    }
}

/// The scratch buffers of the pass.
#[derive(Default)]
pub struct LegalizeEngine {
    plan: Plan,
    notes: Notes,
    sweep: Sweep,
    phis: Vec<(Inst, Banks)>,
}

impl LegalizeEngine {
    pub fn run<T: BankRules>(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        let target = context.target;
        context.analyses.require_registers(func, target)?;
        self.plan.make(&mut Query { func, target, bits: context.bits })?;
        self.notes.reset();
        self.phis.clear();
        self.sweep.start(func, context.analyses);
        let mut current_block = None;
        while let Some((inst, choice)) =
            self.sweep.find(func, |func, inst| self.plan.work_on::<T>(func, inst, &self.notes))
        {
            if current_block.replace(func.block_of(inst)) != Some(func.block_of(inst)) || T::wakes_lanes(func, inst) {
                self.notes.begin_stretch();
            }
            let (rule, banks) = choice.rule::<T>();
            let is_phi = func.opcode(inst).is_phi();
            let mut emitter = Emitter {
                builder: Builder::before(func, inst),
                target,
                bits: context.bits,
                notes: &mut self.notes,
                banks,
            };
            match rule.lowering {
                Some(lower) => lower(&mut emitter, inst),
                None if is_phi => {
                    emitter.settle_results(inst);
                    self.phis.push((inst, banks));
                }
                None => emitter.keep(inst),
            }
        }
        self.move_phi_inputs(func, target, context.bits);
        self.sweep.finish(func);
        // Last first, so that each split of a block moves only what lies before the previous one.
        for (inst, inputs) in self.notes.waterfalls.iter().rev() {
            if func.is_placed(*inst) {
                target.waterfall(func, *inst, inputs)?;
            }
        }
        Ok(())
    }

    /// Only now is it known in which bank a value comes round a back edge.
    fn move_phi_inputs<T: BankRules>(&mut self, func: &mut Function, target: &T, bits: &mut BitsCache) {
        for &(phi, banks) in &self.phis {
            func.resolve_inputs(phi);
            for index in (0..func.inputs(phi).len()).step_by(2) {
                let Some(from) = func.inputs(phi)[index + 1].block() else { continue };
                let (value, at, origin) = (func.input(phi, index), func.before_terminators(from), func.origin(phi));
                self.notes.begin_stretch();
                let builder = Builder::at(func, at, origin);
                let moved = Emitter { builder, target, bits, notes: &mut self.notes, banks }.on_unit(value);
                func.set_input(phi, index, moved);
            }
            let result = func.result(phi, 0);
            if func.ty(result) == Ty::S1 {
                // A phi of uniform masks: no lane waits at it, or it would be divergent and lowered already.
                func.set_opcode(phi, op::PHI);
                func.set_operand(phi, 0, gmir::Operand::Reg(result, gmir::RegUse::DEF));
                for reg in func.used_regs(phi).chain([result]).collect::<smallvec::SmallVec<[Reg; 4]>>() {
                    func.regs[reg].constraint = Constraint::Class(target.mask_class());
                }
            }
        }
    }
}
