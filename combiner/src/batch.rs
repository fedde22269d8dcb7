//! Rewrites that need to see several instructions at once.

use gmir::analysis::Analyses;
use gmir::pass::fired;
use gmir::{Function, Inst, Opcode};

use crate::Phases;

/// An optional rewrite that runs after the sweep, on all the instructions of its opcodes.
pub struct BatchRule<T> {
    pub name: &'static str,
    pub summary: &'static str,
    pub phases: Phases,
    pub opcodes: &'static [Opcode],
    pub apply: fn(&mut Batch<'_, T>),
}

/// What a [`BatchRule`] sees.
pub struct Batch<'a, T> {
    pub func: &'a mut Function,
    pub target: &'a T,
    pub analyses: &'a mut Analyses,
    /// In the order of the sweep. Phis may still name registers that have been replaced.
    pub insts: &'a [Inst],
    pub(crate) name: &'static str,
}

impl<T> Batch<'_, T> {
    /// Reports that the rule changes this instruction.
    pub fn fired(&self, inst: Inst) {
        fired(self.name, self.func, inst);
    }
}
