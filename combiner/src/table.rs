//! Rules, and the index that finds them by opcode.

use gmir::analysis::BitsCache;
use gmir::pass::RuleInfo;
use gmir::{Function, Opcode, Reg, Ty, builder, op};

use crate::demanded::DemandedBits;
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
    /// The rule is tried where one of these defines an input, or where the instruction has one of the clues. With
    /// neither, it is tried everywhere.
    pub inputs: &'static [Opcode],
    pub clues: Clues,
    /// Returns the value that replaces the first result, or [`Combine::changed`]. With `None` it has built nothing.
    pub apply: fn(&mut Combine<'_, T>) -> Option<Reg>,
}

/// What can be seen of an instruction at a glance, in one word. A [`Table`] hands out the bits that have no name here,
/// one for each opcode that a rule looks for at its inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clues(u64);

impl Clues {
    /// Every instruction has this.
    pub const ANY: Clues = Clues(1);
    /// The result or an input has more than 32 bits.
    pub const WIDE: Clues = Clues(1 << 1);
    /// The result is other than an `s32`.
    pub const NO_WORD: Clues = Clues(1 << 2);
    /// The first register that is read may be a constant, or a vector of them.
    pub const CONSTANT_FIRST: Clues = Clues(1 << 3);
    /// The first two registers that are read are the same, or one of them is the result or is missing.
    pub const REPEATS: Clues = Clues(1 << 4);
    /// Some bits of the result may be unread.
    pub const PARTLY_READ: Clues = Clues(1 << 5);
    const NAMED: u8 = 6;
    /// Those that need a look at the result.
    const OF_RESULT: Clues = Clues(Clues::WIDE.0 | Clues::NO_WORD.0 | Clues::REPEATS.0 | Clues::PARTLY_READ.0);
    pub const NONE: Clues = Clues(0);
    pub(crate) const ALL: Clues = Clues(u64::MAX);

    #[inline]
    pub(crate) fn intersects(self, other: Clues) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn union(self, other: Clues) -> Clues {
        Clues(self.0 | other.0)
    }
}

/// A list of [`Rule`]s. A row is a summary, a name, phases, opcodes and the function that applies it. After the opcodes,
/// `of [..]` says that one of those may define an input, and `if WIDE | REPEATS` names other [`Clues`] that will do.
#[macro_export]
macro_rules! rules {
    ($(#[doc = $summary:literal] $name:literal $($phase:ident)|+ [$($opcode:expr),+]
        $(of [$($input:expr),+])? $(if $($clue:ident)|+)? => $apply:expr;)*) => {
        &[$($crate::Rule {
            name: $name,
            summary: $summary.trim_ascii(),
            phases: $crate::Phases::empty()$(.union($crate::Phases::$phase))+,
            opcodes: &[$($opcode),+],
            inputs: &[$($($input),+)?],
            clues: $crate::Clues::NONE$($(.union($crate::Clues::$clue))+)?,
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
    /// By the [tag](Opcode::tag) of what defines an input, its clues.
    input_clues: [u64; 256],
    /// By opcode. The last stands for all machine opcodes.
    interests: [Interest; OPCODES],
    /// Opcode `n` has `rows[starts[n]..starts[n + 1]]`.
    starts: [u16; OPCODES + 2],
    rows: [(Clues, &'static Rule<T>); ROWS],
    pub(crate) batch: Option<&'static BatchRule<T>>,
}

/// What a combiner has to do with the instructions of one opcode.
#[derive(Clone, Copy)]
pub(crate) struct Interest {
    /// Those of all its rules.
    pub clues: Clues,
    pub may_fold: bool,
    /// It has rules or folds, or known bits that rules may outdate.
    pub has_work: bool,
    pub is_batched: bool,
    /// If not, there is nothing to do at all.
    pub is_watched: bool,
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

impl<T> Rule<T> {
    const fn clues_under(&self, input_clues: &[u64; 256]) -> Clues {
        let (mut bits, mut inputs) = (self.clues.0, self.inputs);
        while let [input, rest @ ..] = inputs {
            (bits, inputs) = (bits | input_clues[input.tag() as usize], rest);
        }
        if bits == 0 { Clues::ANY } else { Clues(bits) }
    }
}

impl Interest {
    const fn without_rules(phase: Phases) -> [Interest; OPCODES] {
        let mut interests =
            [Interest { clues: Clues::NONE, may_fold: false, has_work: false, is_batched: false, is_watched: false };
                _];
        let mut number = op::G_IMPLICIT_DEF.0;
        while (number as usize) < OPCODES - 1 {
            let (opcode, interest) = (Opcode(number), &mut interests[number as usize]);
            interest.may_fold = builder::is_foldable(opcode);
            // RegBankLegalize has folded what it built, so only what the rules then build is left to cancel.
            interest.has_work = match phase {
                Phases::BANKED => opcode.is_merge_like() || matches!(opcode, op::G_UNMERGE_VALUES),
                _ => interest.may_fold || !BitsCache::never_holds(opcode),
            };
            let may_repeat = matches!(phase, Phases::LEGAL) && !matches!(opcode, op::G_BR | op::G_LOAD);
            interest.is_watched = interest.has_work || may_repeat;
            number += 1;
        }
        interests
    }
}

impl<T> Table<T> {
    /// A counting sort, which keeps the rules of one opcode in their order.
    pub const fn new(phase: Phases, groups: &'static [&'static [Rule<T>]]) -> Table<T> {
        let (mut interests, mut starts) = (Interest::without_rules(phase), [0; OPCODES + 2]);
        let (mut input_clues, mut next_bit) = ([0; 256], Clues::NAMED);
        for_each_row!(rule, opcode in groups, phase => {
            let mut inputs = rule.inputs;
            while let [input, rest @ ..] = inputs {
                if input_clues[input.tag() as usize] == 0 {
                    (input_clues[input.tag() as usize], next_bit) = (1 << next_bit, next_bit + 1);
                }
                inputs = rest;
            }
            interests[opcode.index()].clues.0 |= rule.clues_under(&input_clues).0;
            (interests[opcode.index()].has_work, interests[opcode.index()].is_watched) = (true, true);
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
            rows[starts[opcode.index() + 1] as usize] = (rule.clues_under(&input_clues), rule);
            starts[opcode.index() + 1] += 1;
        });
        let mut constants: &[Opcode] = &[op::G_CONSTANT, op::G_FCONSTANT, op::G_BUILD_VECTOR];
        while let [opcode, rest @ ..] = constants {
            input_clues[opcode.tag() as usize] |= Clues::CONSTANT_FIRST.0;
            constants = rest;
        }
        Table { phase, groups, input_clues, interests, starts, rows, batch: None }
    }

    /// Adds the one of these rules that is for the table's phase.
    pub const fn with_batch(mut self, mut rules: &'static [BatchRule<T>]) -> Table<T> {
        while let [rule, rest @ ..] = rules {
            if rule.phases.contains(self.phase) {
                assert!(self.batch.replace(rule).is_none(), "a phase has one batch rule at most");
                let mut opcodes = rule.opcodes;
                while let [opcode, others @ ..] = opcodes {
                    let interest = &mut self.interests[opcode.index()];
                    (interest.is_batched, interest.is_watched, opcodes) = (true, true, others);
                }
            }
            rules = rest;
        }
        self
    }

    #[inline(always)]
    pub(crate) fn interest_in(&self, opcode: Opcode) -> &Interest {
        &self.interests[opcode.index().min(OPCODES - 1)]
    }

    /// Those of the `wanted` clues that an instruction has, and perhaps others. `reads` are [padded](gmir::Plain).
    #[inline(always)]
    pub(crate) fn clues(
        &self,
        func: &Function,
        demanded: &DemandedBits,
        wanted: Clues,
        result: Reg,
        reads: [Reg; 3],
    ) -> Clues {
        let [a, b, c] = reads;
        let of_input = |input| self.input_clues[usize::from(func.def_tag(input))];
        let mut clues = Clues(Clues::ANY.0 | of_input(a) | (of_input(b) | of_input(c)) & !Clues::CONSTANT_FIRST.0);
        if wanted.intersects(Clues::OF_RESULT) {
            let mut note = |clue: Clues, holds: bool| clues.0 |= clue.0 * u64::from(holds);
            note(Clues::REPEATS, (a == b) | (a == result) | (b == result));
            note(Clues::NO_WORD, func.ty(result) != Ty::S32);
            note(Clues::PARTLY_READ, demanded.of(result) != u64::MAX);
            let is_narrow = |reg| func.ty(reg).fits_in(32);
            note(Clues::WIDE, !(is_narrow(result) && is_narrow(a) && is_narrow(b) && is_narrow(c)));
        }
        clues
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
        rows.map(|(name, summary)| RuleInfo::new(name, summary)).collect()
    }
}
