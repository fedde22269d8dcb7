//! The rules of a target, indexed when the crate is built.

use gmir::pass::RuleInfo;
use gmir::{Function, Inst, Opcode, Props, Ty, op};

use crate::Machine;
use crate::rule::{Action, Chapter, Rule, When};

/// Generic opcodes are numbered below this, the target's own included.
const MAX_OPCODES: usize = 512;
const MAX_INTRINSICS: usize = 2048;
const MAX_INTRINSIC_FAMILIES: usize = 128;

type Rules<M> = &'static [Rule<M>];

pub struct Table<M: Machine> {
    by_opcode: [Entry<M>; MAX_OPCODES],
    /// A position in `intrinsic_families`, or 0 for none.
    by_intrinsic: [u8; MAX_INTRINSICS],
    intrinsic_families: [Rules<M>; MAX_INTRINSIC_FAMILIES],
    num_intrinsic_families: u8,
}

struct Entry<M: Machine> {
    rules: Rules<M>,
    /// Types 0 and 1 of the first form that the first row holds legal, with `NONE` for any type.
    commonest: Option<(Ty, Ty)>,
}

impl<M: Machine> Table<M> {
    /// An opcode that has two families, or a row after one that always applies, stops the build.
    pub const fn new(mut chapters: &[Chapter<M>]) -> Table<M> {
        let mut table = Table {
            by_opcode: [const { Entry { rules: &[], commonest: None } }; MAX_OPCODES],
            by_intrinsic: [0; MAX_INTRINSICS],
            intrinsic_families: [&[]; MAX_INTRINSIC_FAMILIES],
            num_intrinsic_families: 0,
        };
        while let [chapter, rest @ ..] = chapters {
            table.add_opcodes(chapter);
            table.add_intrinsics(chapter);
            chapters = rest;
        }
        table
    }

    const fn add_opcodes(&mut self, chapter: &Chapter<M>) {
        let mut families = chapter.opcodes;
        while let &[(mut opcodes, rules), ref rest @ ..] = families {
            assert_reachable(rules);
            while let [opcode, rest @ ..] = opcodes {
                assert!(self.by_opcode[opcode.index()].rules.is_empty(), "an opcode has two families");
                self.by_opcode[opcode.index()] = Entry { rules, commonest: commonest_form(rules) };
                opcodes = rest;
            }
            families = rest;
        }
    }

    const fn add_intrinsics(&mut self, chapter: &Chapter<M>) {
        let mut families = chapter.intrinsics;
        while let &[(mut members, rules), ref rest @ ..] = families {
            self.open_family(rules);
            while let [intrinsic, rest @ ..] = members {
                self.join_family(intrinsic.index());
                members = rest;
            }
            families = rest;
        }
        let mut ranges = chapter.intrinsic_ranges;
        while let &[([first, last], rules), ref rest @ ..] = ranges {
            self.open_family(rules);
            let mut intrinsic = first.index();
            while intrinsic <= last.index() {
                self.join_family(intrinsic);
                intrinsic += 1;
            }
            ranges = rest;
        }
    }

    const fn open_family(&mut self, rules: Rules<M>) {
        assert_reachable(rules);
        self.num_intrinsic_families += 1;
        self.intrinsic_families[self.num_intrinsic_families as usize] = rules;
    }

    const fn join_family(&mut self, intrinsic: usize) {
        assert!(self.by_intrinsic[intrinsic] == 0, "an intrinsic has two families");
        self.by_intrinsic[intrinsic] = self.num_intrinsic_families;
    }

    /// Whether the instruction is legal at a glance: it is the target's own, or has its opcode's commonest form.
    #[inline(always)]
    pub(crate) fn is_plainly_legal(&self, func: &Function, inst: Inst) -> bool {
        let opcode = func.opcode(inst);
        let Some(entry) = self.by_opcode.get(opcode.index()) else { return true };
        match (entry.commonest, func.plain(inst)) {
            (Some((Ty::NONE, Ty::NONE)), _) => true,
            // Type 0 of a shared opcode is that of its result.
            (Some((first, Ty::NONE)), Some(plain)) if opcode < op::G_INTRINSIC => func.ty(plain.result) == first,
            (Some((first, second)), _) => {
                let types = func.types_at(inst, [0, 1]);
                (first.is_none() || types[0] == first) && (second.is_none() || types[1] == second)
            }
            (None, _) => entry.rules.is_empty() && (opcode.is_target() || !func.has(inst, Props::GENERIC)),
        }
    }

    /// The action of the first row that matches.
    pub(crate) fn action(&self, machine: &M, func: &Function, inst: Inst) -> Option<&'static Action<M>> {
        let mut rules = self.by_opcode[func.opcode(inst).index()].rules;
        let types = match func.opcode(inst).is_intrinsic().then(|| func.intrinsic(inst)).flatten() {
            Some(intrinsic) => {
                if let family @ 1.. = self.by_intrinsic[intrinsic.index()] {
                    rules = self.intrinsic_families[family as usize];
                }
                let operands = [func.results(inst).first(), func.inputs(inst).get(1), func.inputs(inst).get(2)];
                operands.map(|operand| operand.and_then(|operand| operand.reg()).map_or(Ty::NONE, |reg| func.ty(reg)))
            }
            None => func.types_at(inst, [0, 1, 2]),
        };
        let matches = |rule: &&Rule<M>| rule.when.iter().all(|when| when.holds(machine, func, inst, &types));
        rules.iter().find(matches).map(|rule| &rule.action)
    }

    /// Whether some row is about this opcode.
    pub fn covers(&self, opcode: Opcode) -> bool {
        self.by_opcode.get(opcode.index()).is_some_and(|entry| !entry.rules.is_empty())
    }

    /// The actions and lowerings that the rows name, each once.
    pub fn rules(&self) -> Vec<RuleInfo> {
        let families = self.by_opcode.iter().map(|entry| entry.rules).chain(self.intrinsic_families);
        let actions = families
            .flatten()
            .map(|rule| &rule.action)
            .filter(|action| !matches!(action, Action::Legal | Action::Refuse(_)));
        let mut labels: Vec<_> = actions.map(Action::label).collect();
        labels.sort_unstable();
        labels.dedup();
        labels.into_iter().map(|(name, summary)| RuleInfo { name, summary: summary.to_owned() }).collect()
    }
}

const fn assert_reachable<M: Machine>(mut rules: &[Rule<M>]) {
    while let [rule, rest @ ..] = rules {
        assert!(!rule.when.is_empty() || rest.is_empty(), "a row follows one that always applies");
        rules = rest;
    }
}

const fn commonest_form<M: Machine>(rules: &[Rule<M>]) -> Option<(Ty, Ty)> {
    match rules {
        [Rule { when: [], action: Action::Legal }] => Some((Ty::NONE, Ty::NONE)),
        [Rule { when: [When::Is(0, [ty, ..])], action: Action::Legal }, ..] => Some((*ty, Ty::NONE)),
        [Rule { when: [When::Pair([pair, ..])], action: Action::Legal }, ..] => Some(*pair),
        _ => None,
    }
}
