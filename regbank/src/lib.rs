//! Register banks for machines that run a wave of lanes in lockstep.
//!
//! Three engines run in turn, and know a target only through [`WaveTarget`]:
//!
//! 1. [`divergence`] makes explicit what the lanes of a wave must keep while they wait for each other.
//! 2. [`select`] gives each value a bank, from uniformity alone.
//! 3. [`legalize`] fits each instruction to the unit that will run it, by a table of rules.
//!
//! The passes for AMD GPUs are in [`amdgpu`].

#[cfg(feature = "amdgpu")]
pub mod amdgpu;
pub mod divergence;
pub mod legalize;
pub mod select;

use gmir::pass::RuleInfo;
use gmir::{Bank, Builder, Function, InsertPoint, Inst, Reg, RegClass, Target};

/// A machine with a scalar unit, which works once for the whole wave, and a vector unit, which works for each lane.
pub trait WaveTarget: Target + Sized + 'static {
    /// One value for the wave.
    const SCALAR: Bank;
    /// One value for each lane.
    const VECTOR: Bank;
    /// One bit for each lane. The bits of lanes that were inactive at the definition mean nothing.
    const MASK: Bank;

    /// The class of a lane mask that a machine instruction reads or writes.
    fn mask_class(&self) -> RegClass;

    /// Defines `result` as a copy of `value` in the active lanes. No pass may move it or look through it.
    fn copy_to_active_lanes(&self, builder: &mut Builder<'_>, result: Reg, value: Reg);

    /// Whether lanes that were inactive are active after the instruction.
    fn wakes_lanes(func: &Function, inst: Inst) -> bool;
}

/// The first place after `def` that all lanes reach which have its results. For a phi, some of them still wait.
fn after_definition<T: WaveTarget>(func: &Function, def: Inst) -> InsertPoint {
    let mut at = func.after(def);
    while let InsertPoint::Before(next) = at
        && func.opcode(def).is_phi()
        && T::wakes_lanes(func, next)
    {
        at = func.after(next);
    }
    at
}

fn rule_list(rules: &[(&'static str, &str)]) -> Vec<RuleInfo> {
    rules.iter().map(|&(name, summary)| RuleInfo::new(name, summary)).collect()
}
