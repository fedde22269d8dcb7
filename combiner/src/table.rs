//! Rules, and the index that finds them by opcode.

use gmir::pass::RuleInfo;
use gmir::{Opcode, Reg};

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
    /// Returns the value that replaces the first result, or [`Combine::changed`]. With `None` it has built nothing.
    pub apply: fn(&mut Combine<'_, T>) -> Option<Reg>,
}

/// A list of [`Rule`]s. A row is a summary, a name, phases, opcodes and the function that applies it.
#[macro_export]
macro_rules! rules {
    ($(#[doc = $summary:literal] $name:literal $($phase:ident)|+ [$($opcode:expr),+] => $apply:expr;)*) => {
        &[$($crate::Rule {
            name: $name,
            summary: $summary.trim_ascii(),
            phases: $crate::Phases::empty()$(.union($crate::Phases::$phase))+,
            opcodes: &[$($opcode),+],
            apply: $apply,
        }),*]
    };
}

/// Room for the generic opcodes, a target's own included.
const OPCODES: usize = 512;
const RULES_PER_OPCODE: usize = 15;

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
