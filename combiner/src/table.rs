//! Rules, and the index that finds them by opcode.

use gmir::pass::RuleInfo;
use gmir::{Function, Opcode, Reg, Ty};

use crate::{BatchRule, Combine};

bitflags::bitflags! {
    /// The places in the pipeline at which a combiner runs.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Phases: u8 {
        /// Before the legalizer: any type is allowed.
        const GENERIC = 1;
        /// After it: what is built must be legal.
        const LEGAL = 2;
        /// After RegBankLegalize: the inputs of what is built must have the right banks too.
        const BANKED = 4;
    }
}

/// One optional rewrite.
pub struct Rule<T> {
    pub name: &'static str,
    pub summary: &'static str,
    pub phases: Phases,
    pub opcodes: &'static [Opcode],
    /// The rule is tried only on an instruction that has one of these.
    pub clues: Clues,
    /// Returns the value that replaces the first result, or [`Combine::changed`]. With `None` it has built nothing.
    pub apply: fn(&mut Combine<'_, T>) -> Option<Reg>,
}

/// What can be seen of an instruction at a glance, in one word. Opcodes may share a bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clues(u64);

impl Clues {
    /// Every instruction has one of these.
    pub const ANY: Clues = Clues(u64::MAX);
    /// The result or an input has more than 32 bits.
    pub const WIDE: Clues = Clues(1 << 63);
    /// The result may be other than an `s32`.
    pub const NO_WORD: Clues = Clues(1 << 62);
    pub(crate) const NONE: Clues = Clues(0);

    /// An input is defined by one of these.
    pub const fn of_inputs(mut opcodes: &[Opcode]) -> Clues {
        let mut bits = 0;
        while let [opcode, rest @ ..] = opcodes {
            (bits, opcodes) = (bits | Clues::bit(opcode.tag()), rest);
        }
        Clues(bits)
    }

    /// What falls on the bit of `WIDE` gets bit 0, which every instruction has.
    const fn bit(tag: u8) -> u64 {
        1 << (tag % 64 % 63)
    }

    #[inline(always)]
    pub(crate) fn of(func: &Function, result: Reg, inputs: impl IntoIterator<Item = Reg>) -> Clues {
        let ty = func.ty(result);
        let (mut tags, mut is_narrow) = if ty == Ty::S32 { (1, true) } else { (1 | Clues::NO_WORD.0, ty.fits_in(32)) };
        for input in inputs {
            tags |= 1 << (func.def_tag(input) % 64);
            is_narrow &= func.ty(input).fits_in(32);
        }
        Clues(if is_narrow { tags & !Clues::WIDE.0 } else { tags | Clues::WIDE.0 })
    }

    #[inline]
    pub(crate) fn intersects(self, other: Clues) -> bool {
        self.0 & other.0 != 0
    }

    /// The last of a row's clues.
    #[doc(hidden)]
    pub const fn last(clues: &[Clues]) -> Clues {
        clues[clues.len() - 1]
    }
}

/// A list of [`Rule`]s. A row is a summary, a name, phases, opcodes and the function that applies it. After the opcodes,
/// `of [..]` says that one of those must define an input, or `if WIDE` names another of the [`Clues`].
#[macro_export]
macro_rules! rules {
    ($(#[doc = $summary:literal] $name:literal $($phase:ident)|+ [$($opcode:expr),+]
        $(of [$($input:expr),+])? $(if $clue:ident)? => $apply:expr;)*) => {
        &[$($crate::Rule {
            name: $name,
            summary: $summary.trim_ascii(),
            phases: $crate::Phases::empty()$(.union($crate::Phases::$phase))+,
            opcodes: &[$($opcode),+],
            clues: $crate::Clues::last(&[
                $crate::Clues::ANY $(, $crate::Clues::of_inputs(&[$($input),+]))? $(, $crate::Clues::$clue)?
            ]),
            apply: $apply,
        }),*]
    };
}

/// Room for the generic opcodes, a target's own included.
const OPCODES: usize = 512;
/// Room for the rules of one phase, each counted once for each of its opcodes.
const ROWS: usize = 512;

/// The rules of one phase by opcode, in the order of their groups. It is built at compile time.
pub struct Table<T: 'static> {
    pub(crate) phase: Phases,
    groups: &'static [&'static [Rule<T>]],
    /// For each opcode, the clues of all its rules.
    clues: [Clues; OPCODES],
    /// Opcode `n` has `rows[starts[n]..starts[n + 1]]`.
    starts: [u16; OPCODES + 2],
    rows: [(Clues, &'static Rule<T>); ROWS],
    pub(crate) batch: Option<&'static BatchRule<T>>,
    is_batched: [bool; OPCODES],
}

/// Runs the body for each rule of a phase and each of its opcodes, where iterators are not available.
macro_rules! for_each_row {
    ($rule:ident, $opcode:ident in $groups:expr, $phase:expr => $body:expr) => {{
        let mut groups = $groups;
        while let &[mut rules, ref later_groups @ ..] = groups {
            while let [$rule, later_rules @ ..] = rules {
                let mut opcodes = if $rule.phases.contains($phase) { $rule.opcodes } else { &[] };
                while let [$opcode, later_opcodes @ ..] = opcodes {
                    $body;
                    opcodes = later_opcodes;
                }
                rules = later_rules;
            }
            groups = later_groups;
        }
    }};
}

impl<T> Table<T> {
    /// A counting sort, which keeps the rules of one opcode in their order.
    pub const fn new(phase: Phases, groups: &'static [&'static [Rule<T>]]) -> Table<T> {
        let (mut clues, mut starts) = ([Clues::NONE; OPCODES], [0; OPCODES + 2]);
        for_each_row!(rule, opcode in groups, phase => {
            clues[opcode.index()].0 |= rule.clues.0;
            starts[opcode.index() + 2] += 1;
        });
        let mut index = 1;
        while index < starts.len() {
            starts[index] += starts[index - 1];
            index += 1;
        }
        // Each start is one slot late, and filling moves it to where the next opcode begins.
        let mut rows = [(Clues::NONE, &groups[0][0]); ROWS];
        for_each_row!(rule, opcode in groups, phase => {
            rows[starts[opcode.index() + 1] as usize] = (rule.clues, rule);
            starts[opcode.index() + 1] += 1;
        });
        Table { phase, groups, clues, starts, rows, batch: None, is_batched: [false; OPCODES] }
    }

    /// Adds the one of these rules that is for the table's phase.
    pub const fn with_batch(mut self, mut rules: &'static [BatchRule<T>]) -> Table<T> {
        while let [rule, rest @ ..] = rules {
            if rule.phases.contains(self.phase) {
                assert!(self.batch.replace(rule).is_none(), "a phase has one batch rule at most");
                let mut opcodes = rule.opcodes;
                while let [opcode, others @ ..] = opcodes {
                    (self.is_batched[opcode.index()], opcodes) = (true, others);
                }
            }
            rules = rest;
        }
        self
    }

    #[inline]
    pub(crate) fn is_batched(&self, opcode: Opcode) -> bool {
        self.is_batched.get(opcode.index()) == Some(&true)
    }

    /// What any rule for the opcode looks for.
    #[inline]
    pub(crate) fn clues_for(&self, opcode: Opcode) -> Clues {
        self.clues.get(opcode.index()).copied().unwrap_or(Clues::NONE)
    }

    #[inline]
    pub(crate) fn rules_for(&self, opcode: Opcode, clues: Clues) -> impl Iterator<Item = &'static Rule<T>> {
        let rows = match self.starts.get(opcode.index()..opcode.index() + 2) {
            Some(&[start, end]) => &self.rows[start.into()..end.into()],
            _ => &[],
        };
        rows.iter().filter(move |(wanted, _)| wanted.intersects(clues)).map(|&(_, rule)| rule)
    }

    pub fn list(&self) -> Vec<RuleInfo> {
        let rules = self.groups.iter().copied().flatten().filter(|rule| rule.phases.contains(self.phase));
        let rows = rules.map(|rule| (rule.name, rule.summary)).chain(self.batch.map(|rule| (rule.name, rule.summary)));
        rows.map(|(name, summary)| RuleInfo { name, summary: summary.to_owned() }).collect()
    }
}
