//! Rules as constant data, and the [`rules!`](crate::rules) macro that spells them.

use gmir::pass::RuleInfo;
use gmir::{Inst, Intrinsic, Opcode};

use crate::{Machine, Selected, Selection};

/// A list of rules. Of those that match an instruction, the first one wins.
///
/// ```text
/// "add3"  G_ADD(G_ADD(a, b), c) if FitsBus => VECTOR: ADD3;
/// "shl"   G_SHL(a, b) => SCALAR: SHIFT_LEFT, VECTOR: SHIFT_LEFT_REVERSED(b, a);
/// "fpext" G_FPEXT(a) => WORD from HALF: WIDEN_HALF, PAIR from WORD: WIDEN_SINGLE;
/// "phi"   G_PHI => ANY: by(phi);
/// ```
///
/// A rule is a name, a pattern, predicates, and its forms.
///
/// - The **pattern** is a tree of opcodes or intrinsics, with [`variables`] and constants as leaves. Commutative
///   operands match either way round. An inner instruction matches through copies; it must be in the same block and
///   have no other user, unless it is wrapped in [`SHARED`]. `G_A | G_B` gives the root a choice of opcodes.
/// - A **form** gives the [`Shapes`] of the first result that it is for, optionally after `from` those of the first
///   input, and what to emit. The first form that fits, and whose opcodes the processor has, is taken.
/// - What to emit is a tree too. A bare opcode reads the variables
///   in alphabetical order. `by(f)` calls hand-written code, which may decline.
#[macro_export]
macro_rules! rules {
    ($(
        $name:literal $($root:ident)|+ $(($($operands:tt)*))? $(if $($predicate:expr),+)? =>
        $($($shape:ident)|+ $(from $($from:ident)|+)?: $head:ident $(($($args:tt)*))?),+;
    )*) => {{
        #[allow(unused_imports)]
        use $crate::rule::variables::*;
        &[$($crate::rule::Rule {
            name: $name,
            text: stringify!(
                $($root)|+ $(($($operands)*))? $(if $($predicate),+)? =>
                $($($shape)|+ $(from $($from)|+)?: $head $(($($args)*))?),+
            ),
            roots: &[$($crate::rule::Head($root).key()),+],
            operands: $crate::terms!($($($operands)*)?),
            predicates: &[$($($predicate),+)?],
            predicate_texts: &[$($(stringify!($predicate)),+)?],
            forms: &[$($crate::rule::Form {
                shapes_text: stringify!($($shape)|+ $(from $($from)|+)?),
                action_text: stringify!($head $(($($args)*))?),
                result: $crate::rule::Shapes::NONE$(.union($shape))+,
                input: $crate::rule::Shapes::ALL$(.intersection($crate::rule::Shapes::NONE$(.union($from))+))?,
                action: $crate::action!($head $(($($args)*))?),
            }),+],
        }),*]
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! action {
    (by($function:path)) => { $crate::rule::Action::Call($function) };
    ($($term:tt)*) => { $crate::rule::Action::Emit($crate::term!($($term)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! terms {
    ($($head:tt $(($($args:tt)*))?),*) => { &[$($crate::term!($head $(($($args)*))?)),*] };
}

#[doc(hidden)]
#[macro_export]
macro_rules! term {
    ($value:literal) => { $crate::rule::Term::Constant($value) };
    ($head:ident) => { $crate::rule::Head($head).leaf() };
    ($head:ident($($args:tt)*)) => { $crate::rule::Head($head).of($crate::terms!($($args)*)) };
}

/// One row of a table.
pub struct Rule<M: Machine> {
    pub name: &'static str,
    /// The row as it was written.
    pub text: &'static str,
    pub roots: &'static [Key],
    /// The patterns of the root's inputs. Inputs past the last of them match anything.
    pub operands: &'static [Term],
    pub predicates: &'static [M::Predicate],
    pub predicate_texts: &'static [&'static str],
    pub forms: &'static [Form<M>],
}

impl<M: Machine> Rule<M> {
    pub(crate) fn info(&self) -> RuleInfo {
        // `stringify!` spaces the tokens in its own way.
        let one_line = |text: &str| {
            let spaced = text.replace("=>", " => ").replace(")if", ") if");
            spaced.split_whitespace().collect::<Vec<_>>().join(" ").replace(" (", "(").replace(" :", ":")
        };
        let forms = self.forms.iter().map(|form| one_line(&format!("{}: {}", form.shapes_text, form.action_text)));
        RuleInfo { name: self.name, summary: one_line(self.text), forms: forms.collect() }
    }
}

/// What a rule does for some shapes.
pub struct Form<M: Machine> {
    pub shapes_text: &'static str,
    pub action_text: &'static str,
    pub result: Shapes,
    pub input: Shapes,
    pub action: Action<M>,
}

pub enum Action<M: Machine> {
    Emit(Term),
    Call(Code<M>),
}

/// It emits the replacement of the instruction, or emits nothing and returns `None`.
pub type Code<M> = fn(&mut Selection<'_, M>, Inst) -> Selected;

/// What an instruction does: its intrinsic if it has one, else its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Opcode(Opcode),
    Intrinsic(Intrinsic),
}

impl Key {
    /// A small number, for tables.
    #[inline]
    pub(crate) const fn index(self) -> usize {
        match self {
            Key::Opcode(opcode) => opcode.index() * 2,
            Key::Intrinsic(intrinsic) => intrinsic.index() * 2 + 1,
        }
    }

    /// The key's bit in a one-word filter. Keys may share a bit.
    #[inline]
    pub(crate) const fn filter_bit(self) -> u64 {
        1 << (self.index() / 2 % 64)
    }
}

/// A node of a pattern, or of what a rule emits.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Variable(Variable),
    /// In a pattern: an immediate, a constant, or a vector with it in each lane.
    Constant(i64),
    Apply(Key, &'static [Term]),
    /// An instruction that reads all of the rule's variables.
    ApplyToAll(Opcode),
    /// In a pattern: an instruction that may have other users.
    Shared(&'static Term),
    Modified(Modifiers, &'static Term),
}

/// A name for an operand of a pattern. Where it occurs twice, the values must be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(u8);

impl Variable {
    pub(crate) const COUNT: usize = 8;

    pub(crate) const fn index(self) -> usize {
        self.0 as usize % Variable::COUNT
    }
}

/// The words that every rule can use.
#[allow(non_upper_case_globals)]
pub mod variables {
    use super::{Term, Variable};

    pub const a: Variable = Variable(0);
    pub const b: Variable = Variable(1);
    pub const c: Variable = Variable(2);
    pub const d: Variable = Variable(3);
    pub const e: Variable = Variable(4);
    pub const f: Variable = Variable(5);
    pub const g: Variable = Variable(6);
    pub const h: Variable = Variable(7);

    /// The constant with every bit set.
    pub const ONES: Term = Term::Constant(-1);
    pub use super::SHARED;
}

/// Marks an inner instruction of a pattern as worth folding even where it has to stay for other users.
pub const SHARED: Shared = Shared;

#[doc(hidden)]
pub struct Shared;

macro_rules! bit_set {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub $raw);

        impl $name {
            pub const NONE: $name = $name(0);
            pub const ALL: $name = $name(<$raw>::MAX);

            pub const fn union(self, other: $name) -> $name {
                $name(self.0 | other.0)
            }

            pub const fn intersection(self, other: $name) -> $name {
                $name(self.0 & other.0)
            }

            pub const fn without(self, other: $name) -> $name {
                $name(self.0 & !other.0)
            }

            #[inline]
            pub const fn intersects(self, other: $name) -> bool {
                self.0 & other.0 != 0
            }
        }
    };
}

bit_set! {
    /// A set of the target's shapes. A shape stands for the registers that rules treat alike, by bank and type.
    Shapes(u32)
}

impl Shapes {
    /// The shape of an instruction that defines no virtual register. A target leaves this bit alone.
    pub const NO_RESULT: Shapes = Shapes(1 << 31);
}

bit_set! {
    /// A set of the target's marks on an emitted instruction or on its argument, such as a negation.
    Modifiers(u8)
}

/// Lets the macros treat the names in a rule alike, whatever their types.
#[doc(hidden)]
pub struct Head<T>(pub T);

impl Head<Opcode> {
    pub const fn key(self) -> Key {
        Key::Opcode(self.0)
    }

    pub const fn leaf(self) -> Term {
        Term::ApplyToAll(self.0)
    }

    pub const fn of(self, args: &'static [Term]) -> Term {
        Term::Apply(self.key(), args)
    }
}

impl Head<Intrinsic> {
    pub const fn key(self) -> Key {
        Key::Intrinsic(self.0)
    }

    pub const fn of(self, args: &'static [Term]) -> Term {
        Term::Apply(self.key(), args)
    }
}

impl Head<Variable> {
    pub const fn leaf(self) -> Term {
        Term::Variable(self.0)
    }
}

impl Head<Term> {
    pub const fn leaf(self) -> Term {
        self.0
    }
}

impl Head<Modifiers> {
    pub const fn of(self, [term]: &'static [Term; 1]) -> Term {
        Term::Modified(self.0, term)
    }
}

impl Head<Shared> {
    pub const fn of(self, [term]: &'static [Term; 1]) -> Term {
        Term::Shared(term)
    }
}
