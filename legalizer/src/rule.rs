//! Rules as data: for each opcode, an ordered list of conditions and actions. The first row that matches applies.

use gmir::{Function, Inst, InstFlags, Intrinsic, Opcode, Ty};

use crate::{Cx, Lowered, Machine};

/// A digit of an opcode's [signature](gmir::OpcodeInfo::signature). For an intrinsic, 0 is its first result, and 1 and
/// 2 are its first two arguments.
pub type TypeIndex = usize;

/// A condition of a row.
#[non_exhaustive]
pub enum When<M: Machine> {
    Is(TypeIndex, &'static [Ty]),
    /// Types 0 and 1 are one of these pairs.
    Pair(&'static [(Ty, Ty)]),
    Vector(TypeIndex),
    VectorOf(TypeIndex, Ty),
    Pointer(TypeIndex),
    /// A pointer into one of these address spaces.
    Space(TypeIndex, &'static [u32]),
    /// A scalar of fewer bits.
    Below(TypeIndex, u32),
    /// A scalar of more bits.
    Above(TypeIndex, u32),
    /// Any type of at most this many bits.
    Within(TypeIndex, u32),
    /// A scalar whose width is no multiple of this.
    Ragged(TypeIndex, u32),
    /// A type that the machine [holds](Machine::holds).
    Held(TypeIndex),
    /// The machine holds the type of every operand.
    AllHeld,
    /// This input is a constant.
    Constant(usize),
    LastIsConstant,
    Flag(InstFlags),
    Has(M::Feature),
    Lacks(M::Feature),
    /// What the other conditions cannot say, in words that can follow "it needs", and as code.
    Test(&'static str, fn(&M, &Function, Inst) -> bool),
    /// A test of the machine and type 0 alone.
    Suits(&'static str, fn(&M, Ty) -> bool),
    /// A test without which the row would still be right, but give worse code.
    Pays(&'static str, fn(&M, &Function, Inst) -> bool),
}

/// What a row does.
#[non_exhaustive]
pub enum Action<M: Machine> {
    Legal,
    /// Computes in a scalar whose width is the next multiple of this.
    Widen(TypeIndex, u32),
    /// Computes on pieces of this many bits.
    Narrow(TypeIndex, u32),
    /// Computes on vectors of this many lanes, and a shorter one for the rest.
    FewerElements(u32),
    /// Pads vectors to a multiple of this many lanes.
    MoreElements(u32),
    /// Computes on the scalar of the same size.
    Bitcast(TypeIndex),
    Lower(&'static Lowering),
    Custom(&'static CustomLowering<M>),
    /// Lowers an artifact at the very end, unless its users have looked through it by then.
    Defer(&'static Lowering),
    /// Reports the instruction as unsupported, for this reason.
    Refuse(&'static str),
}

pub struct Rule<M: Machine> {
    pub(crate) when: &'static [When<M>],
    pub(crate) action: Action<M>,
}

/// A row that applies where all the conditions hold.
pub const fn rule<M: Machine>(when: &'static [When<M>], action: Action<M>) -> Rule<M> {
    Rule { when, action }
}

/// A row that always applies.
pub const fn otherwise<M: Machine>(action: Action<M>) -> Rule<M> {
    Rule { when: &[], action }
}

/// A rewrite with a name. What it builds is legalized in turn.
pub struct Named<F> {
    pub(crate) name: &'static str,
    summary: &'static str,
    pub(crate) apply: F,
}

/// A rewrite in generic opcodes.
pub type Lowering = Named<fn(&mut Cx<'_>) -> Lowered>;

/// A rewrite that belongs to one target.
pub type CustomLowering<M> = Named<fn(&mut Cx<'_>, &M) -> Lowered>;

pub const fn lowering(name: &'static str, summary: &'static str, apply: fn(&mut Cx<'_>) -> Lowered) -> Lowering {
    Named { name, summary, apply }
}

pub const fn custom<M>(
    name: &'static str,
    summary: &'static str,
    apply: fn(&mut Cx<'_>, &M) -> Lowered,
) -> CustomLowering<M> {
    Named { name, summary, apply }
}

/// Opcodes or intrinsics that share their rows.
pub type Family<Key, M> = (&'static [Key], &'static [Rule<M>]);

/// The part of a [`Table`](crate::Table) that one module holds.
pub struct Chapter<M: Machine> {
    pub opcodes: &'static [Family<Opcode, M>],
    /// An intrinsic without a family has the rules of the opcode that calls it.
    pub intrinsics: &'static [Family<Intrinsic, M>],
    /// Families that run from one intrinsic to another, both included.
    pub intrinsic_ranges: &'static [([Intrinsic; 2], &'static [Rule<M>])],
}

impl<M: Machine> Chapter<M> {
    pub const EMPTY: Chapter<M> = Chapter { opcodes: &[], intrinsics: &[], intrinsic_ranges: &[] };
}

impl<M: Machine> When<M> {
    /// Whether the types of the registers decide it.
    pub(crate) fn is_about_types(&self) -> bool {
        use When::*;
        !matches!(self, Constant(_) | LastIsConstant | Flag(_) | Has(_) | Lacks(_) | Test(..) | Suits(..) | Pays(..))
    }

    #[inline]
    pub(crate) fn holds(&self, machine: &M, func: &Function, inst: Inst, types: &[Ty; 3]) -> bool {
        match *self {
            When::AllHeld => {
                let mut types = func.operands(inst).iter().filter_map(|operand| operand.reg()).map(|reg| func.ty(reg));
                types.all(|ty| ty.is_none() || M::holds(ty))
            }
            When::Constant(index) => crate::context::constant(func, func.input(inst, index)).is_some(),
            When::LastIsConstant => {
                func.used_regs(inst).next_back().is_some_and(|last| crate::context::constant(func, last).is_some())
            }
            When::Flag(flag) => func.flags(inst).contains(flag),
            When::Test(_, test) | When::Pays(_, test) => test(machine, func, inst),
            _ => self.holds_for_types(machine, types),
        }
    }

    /// For an instruction that is yet to be built, and of which nothing else is known.
    #[inline]
    pub(crate) fn holds_for_types(&self, machine: &M, types: &[Ty; 3]) -> bool {
        let scalar_bits = |index: TypeIndex| types[index].is_scalar().then(|| types[index].bits());
        match *self {
            When::Is(index, listed) => listed.contains(&types[index]),
            When::Pair(listed) => listed.contains(&(types[0], types[1])),
            When::Vector(index) => types[index].is_vector(),
            When::VectorOf(index, element) => types[index].is_vector() && types[index].element() == element,
            When::Pointer(index) => types[index].is_pointer(),
            When::Space(index, spaces) => types[index].address_space().is_some_and(|space| spaces.contains(&space)),
            When::Below(index, limit) => scalar_bits(index).is_some_and(|bits| bits < limit),
            When::Above(index, limit) => scalar_bits(index).is_some_and(|bits| bits > limit),
            When::Within(index, limit) => types[index].bits() <= limit,
            When::Ragged(index, unit) => scalar_bits(index).is_some_and(|bits| bits % unit != 0),
            When::Held(index) => M::holds(types[index]),
            When::AllHeld => types.iter().all(|&ty| M::holds(ty)),
            When::Has(feature) => machine.has(feature),
            When::Lacks(feature) => !machine.has(feature),
            When::Suits(_, suits) => suits(machine, types[0]),
            When::Pays(..) => true,
            When::Constant(_) | When::LastIsConstant | When::Flag(_) | When::Test(..) => false,
        }
    }
}

impl<M: Machine> Action<M> {
    /// The name and the summary.
    pub(crate) fn label(&self) -> (&'static str, &'static str) {
        match self {
            Action::Legal => ("legal", "leaves the instruction as it is"),
            Action::Refuse(reason) => ("refuse", reason),
            Action::Widen(..) => ("widen", "computes in a wider scalar"),
            Action::Narrow(..) => ("narrow", "computes on the pieces of a wide scalar"),
            Action::FewerElements(_) => ("fewer-elements", "computes on shorter vectors or on single lanes"),
            Action::MoreElements(_) => ("more-elements", "pads a vector with undefined lanes"),
            Action::Bitcast(_) => ("bitcast", "computes on the scalar of the same size"),
            Action::Lower(lowering) | Action::Defer(lowering) => (lowering.name, lowering.summary),
            Action::Custom(custom) => (custom.name, custom.summary),
        }
    }
}
