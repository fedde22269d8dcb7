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
#[derive(Clone, Copy)]
pub struct Clues(u64);

impl Clues {
    /// Every instruction has this.
    pub const ANY: Clues = Clues(1 << 63);
    /// The result or an input has more than 32 bits.
    pub const WIDE: Clues = Clues(1 << 62);

    /// An input is defined by one of these.
    pub const fn of_inputs(mut opcodes: &[Opcode]) -> Clues {
        let mut bits = 0;
        while let [opcode, rest @ ..] = opcodes {
            (bits, opcodes) = (bits | Clues::bit(opcode.tag()), rest);
        }
        Clues(bits)
    }

    const fn bit(tag: u8) -> u64 {
        1 << (tag % 62)
    }

    #[inline]
    pub(crate) fn of(func: &Function, ty: Ty, inputs: &[Reg]) -> Clues {
        let wide = |ty: Ty| if ty.bits() > 32 { Clues::WIDE.0 } else { 0 };
        let of_input = |&input: &Reg| Clues::bit(func.def_tag(input)) | wide(func.ty(input));
        Clues(inputs.iter().map(of_input).fold(Clues::ANY.0 | wide(ty), |all, more| all | more))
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
/// `of [..]` says that one of those must define an input, or `if WIDE` that a value must have more than 32 bits.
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
const RULES_PER_OPCODE: usize = 19;

/// The rules of one phase by opcode, in the order of their groups. It is built at compile time.
pub struct Table<T: 'static> {
    pub(crate) phase: Phases,
    groups: &'static [&'static [Rule<T>]],
    by_opcode: [Candidates; OPCODES],
    pub(crate) batch: Option<&'static BatchRule<T>>,
}

#[derive(Clone, Copy)]
struct Candidates {
    len: u8,
    /// The group, and the row in it.
    rows: [(u8, u8); RULES_PER_OPCODE],
}

impl<T> Table<T> {
    pub const fn new(phase: Phases, groups: &'static [&'static [Rule<T>]]) -> Table<T> {
        let mut by_opcode = [Candidates { len: 0, rows: [(0, 0); RULES_PER_OPCODE] }; OPCODES];
        let mut group = 0;
        while group < groups.len() {
            let mut row = 0;
            while row < groups[group].len() {
                let mut opcodes = groups[group][row].opcodes;
                while let ([opcode, rest @ ..], true) = (opcodes, groups[group][row].phases.contains(phase)) {
                    let candidates = &mut by_opcode[opcode.index()];
                    candidates.rows[candidates.len as usize] = (group as u8, row as u8);
                    candidates.len += 1;
                    opcodes = rest;
                }
                row += 1;
            }
            group += 1;
        }
        Table { phase, groups, by_opcode, batch: None }
    }

    /// Adds the one of these rules that is for the table's phase.
    pub const fn with_batch(mut self, mut rules: &'static [BatchRule<T>]) -> Table<T> {
        while let [rule, rest @ ..] = rules {
            if rule.phases.contains(self.phase) {
                assert!(self.batch.replace(rule).is_none(), "a phase has one batch rule at most");
            }
            rules = rest;
        }
        self
    }

    #[inline]
    pub(crate) fn has_rules_for(&self, opcode: Opcode) -> bool {
        self.by_opcode.get(opcode.index()).is_some_and(|found| found.len > 0)
    }

    #[inline]
    pub(crate) fn rules_for(&self, opcode: Opcode) -> impl Iterator<Item = &'static Rule<T>> {
        let rows = self.by_opcode.get(opcode.index()).map_or(&[][..], |found| &found.rows[..found.len as usize]);
        rows.iter().map(|&(group, row)| &self.groups[group as usize][row as usize])
    }

    pub fn list(&self) -> Vec<RuleInfo> {
        let rules = self.groups.iter().copied().flatten().filter(|rule| rule.phases.contains(self.phase));
        let rows = rules.map(|rule| (rule.name, rule.summary)).chain(self.batch.map(|rule| (rule.name, rule.summary)));
        rows.map(|(name, summary)| RuleInfo { name, summary: summary.to_owned() }).collect()
    }
}
