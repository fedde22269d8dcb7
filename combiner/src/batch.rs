//! Rewrites that need to see several instructions at once.

use gmir::analysis::Analyses;
use gmir::pass::fired;
use gmir::{Function, Inst, Opcode, inquiry};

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
    /// For an [inquiry], says what each instruction lacks unless the rule goes on to fire on it.
    pub fn state_needs(&self, needed: impl Fn(&Function, Inst) -> &'static str) {
        if inquiry::is_open() && inquiry::is_about(self.name) {
            for &inst in self.insts {
                inquiry::missed(self.func, inst, format!("it needs {}", needed(self.func, inst)));
            }
        }
    }

    /// Reports that the rule changes this instruction.
    pub fn fired(&self, inst: Inst) {
        fired(self.name, self.func, inst);
    }
}
