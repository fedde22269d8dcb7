//! Facts about a function.

mod cfg;
pub mod cycles;
mod dominators;
mod known_bits;
pub mod uniformity;
mod users;
mod value_bits;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use known_bits::KnownBits;
pub use users::Users;
pub use value_bits::{BitsCache, BitsQuery};

use crate::Function;

/// The analyses of the control-flow graph, kept from pass to pass for as long as the graph stays as it is.
#[derive(Default)]
pub struct Analyses {
    cfg: Cached<Cfg>,
    dominators: Cached<Dominators>,
}

#[derive(Default)]
struct Cached<A> {
    analysis: A,
    cfg_version: Option<u64>,
}

impl<A> Cached<A> {
    fn get(&mut self, func: &Function, compute: impl FnOnce(&mut A)) -> &A {
        if self.cfg_version.replace(func.cfg_version()) != Some(func.cfg_version()) {
            compute(&mut self.analysis);
        }
        &self.analysis
    }
}

impl Analyses {
    /// Forgets everything, as is needed before turning to another function.
    pub fn reset(&mut self) {
        (self.cfg.cfg_version, self.dominators.cfg_version) = (None, None);
    }

    pub fn cfg(&mut self, func: &Function) -> &Cfg {
        self.cfg.get(func, |cfg| cfg.compute(func))
    }

    pub fn dominators(&mut self, func: &Function) -> (&Cfg, &Dominators) {
        let cfg = self.cfg.get(func, |cfg| cfg.compute(func));
        (cfg, self.dominators.get(func, |dominators| dominators.compute(func, cfg)))
    }
}
