//! The legalizer for AMD GPUs. Each module holds one chapter of the table, and the lowerings that only it needs.

mod abi;
mod address;
mod artifact;
mod buffer;
mod control;
mod divide;
mod fence;
mod float;
mod image;
mod integer;
mod lanes;
mod leftovers;
mod memory;
mod ray;

use gmir::pass::RuleInfo;

use self::prelude::*;
use crate::{Engine, Machine, Table};

/// The vocabulary of the tables.
#[allow(unused_imports)]
mod prelude {
    pub use gmir::builder::Parts;
    pub use gmir::*;
    pub use gmir_amdgpu::op::*;
    pub use gmir_amdgpu::{Feature, Subtarget, intrinsic, space};

    pub use crate::rule::Action::*;
    pub use crate::rule::When::*;
    pub use crate::rule::{custom, otherwise, rule};
    pub use crate::{Cx, Lowered, Outcome, WORD, lower, value, values};

    pub type Chapter = crate::rule::Chapter<Subtarget>;
    pub type Rule = crate::rule::Rule<Subtarget>;
    pub type GpuLowering = crate::rule::CustomLowering<Subtarget>;

    pub const S1: Ty = Ty::S1;
    pub const S16: Ty = Ty::S16;
    pub const S32: Ty = Ty::S32;
    pub const S64: Ty = Ty::S64;
    pub const V2S16: Ty = Ty::V2S16;
    pub const V4S16: Ty = Ty::V4S16;
    pub const V2S32: Ty = Ty::V2S32;

    pub const SCALARIZE: Rule = rule(&[Vector(0)], FewerElements(1));
    /// Before gfx8 nothing computes on 16 bits.
    pub const NO_HALVES: Rule = rule(&[Is(0, &[S16]), Lacks(Feature::Gfx8)], Widen(0, 32));
    pub const NOT_FROM_HALVES: Rule = rule(&[Is(1, &[S16]), Lacks(Feature::Gfx8)], Widen(1, 32));
    /// With [`IN_PAIRS`] after it: the rows of an operation that has a packed form.
    pub const PACKED: Rule = rule(&[Is(0, &[V2S16]), Has(Feature::Vop3p)], Legal);
    pub const IN_PAIRS: Rule = rule(&[VectorOf(0, S16), Has(Feature::Vop3p)], FewerElements(2));
}

static TABLE: Table<Subtarget> = Table::new(&[
    artifact::RULES,
    integer::RULES,
    float::RULES,
    memory::RULES,
    fence::RULES,
    address::RULES,
    control::RULES,
    abi::RULES,
    lanes::RULES,
    buffer::RULES,
    image::RULES,
    ray::RULES,
    leftovers::RULES,
]);

impl Machine for Subtarget {
    type Feature = Feature;

    fn table() -> &'static Table<Subtarget> {
        &TABLE
    }

    #[inline]
    fn has(&self, feature: Feature) -> bool {
        Subtarget::has(self, feature)
    }

    #[inline]
    fn holds(ty: Ty) -> bool {
        let fills_tuple = ty.bits().is_multiple_of(WORD) && matches!(ty.bits() / WORD, 1..=12 | 16 | 32);
        if ty.is_vector() {
            fills_tuple && [S32, S16, S64].contains(&ty.element())
        } else {
            fills_tuple || ty == S1 || ty == S16
        }
    }
}

/// The pass `legalizer`.
#[derive(Default)]
pub struct Legalizer(Engine);

impl Pass<Subtarget> for Legalizer {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        convergence::drop_tokens(func);
        self.0.run(func, context)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        TABLE.rules()
    }
}
