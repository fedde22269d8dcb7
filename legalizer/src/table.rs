//! The rules of a target, indexed when the crate is built.

use gmir::analysis::{Form, FormCache};
use gmir::pass::RuleInfo;
use gmir::{Function, Inst, Opcode, Props, Ty, op};

use crate::rule::{Action, Chapter, Rule, When};
use crate::{Machine, WORD};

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

/// What the types of a form have decided: the number of the first row that they allow, and whether that must match.
pub(crate) type Decisions = FormCache<(u8, bool)>;

struct Entry<M: Machine> {
    rules: Rules<M>,
    /// A type 0 that the first row holds legal whatever the other types are, or `NONE` if it takes any.
    commonest: Option<Ty>,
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
                self.by_opcode[opcode.index()] = Entry { rules, commonest: commonest_type(rules) };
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

    /// Whether the instruction is legal at a glance: it is the target's own, or has its opcode's commonest type.
    #[inline(always)]
    pub(crate) fn is_plainly_legal(&self, func: &Function, inst: Inst) -> bool {
        let opcode = func.opcode(inst);
        let Some(entry) = self.by_opcode.get(opcode.index()) else { return true };
        match (entry.commonest, func.plain(inst)) {
            (Some(Ty::NONE), _) => true,
            // Type 0 of a shared opcode is that of its result.
            (Some(first), Some(plain)) if opcode < op::G_INTRINSIC => func.ty(plain.result) == first,
            (Some(_), _) => false,
            (None, _) => entry.rules.is_empty() && (opcode.is_target() || !func.has(inst, Props::GENERIC)),
        }
    }

    /// The action of the first row that matches.
    #[inline(always)]
    pub(crate) fn action(
        &self,
        machine: &M,
        func: &Function,
        inst: Inst,
        decisions: &mut Decisions,
    ) -> Option<&'static Action<M>> {
        let opcode = func.opcode(inst);
        let rules = self.by_opcode[opcode.index()].rules;
        let decision = match (rules, func.plain(inst)) {
            _ if opcode.is_intrinsic() => Some((0, false)),
            ([Rule { when: [], action }], _) => return Some(action),
            (_, Some(plain)) => decisions.get(&Form::of(func, opcode, plain)),
            (_, None) => Some((0, false)),
        };
        match decision.unwrap_or_else(|| self.decide(machine, func, inst, decisions)) {
            (row, true) => rules.get(usize::from(row)).map(|rule| &rule.action),
            (row, false) => self.search(machine, func, inst, row.into()),
        }
    }

    #[cold]
    fn decide(&self, machine: &M, func: &Function, inst: Inst, decisions: &mut Decisions) -> (u8, bool) {
        let (opcode, types) = (func.opcode(inst), func.types_at(inst, [0, 1, 2]));
        let may_hold = |when: &When<M>| !when.is_about_types() || when.holds(machine, func, inst, &types);
        let rules = self.by_opcode[opcode.index()].rules;
        let row = rules.iter().take_while(|rule| !rule.when.iter().all(may_hold)).count();
        let decision = (row as u8, rules.get(row).is_none_or(|rule| rule.when.iter().all(When::is_about_types)));
        func.plain(inst).into_iter().for_each(|plain| decisions.insert(Form::of(func, opcode, plain), decision));
        decision
    }

    #[inline(never)]
    fn search(&self, machine: &M, func: &Function, inst: Inst, first_row: usize) -> Option<&'static Action<M>> {
        let (rules, types) = self.family(func, inst);
        let matches = |rule: &&Rule<M>| rule.when.iter().all(|when| when.holds(machine, func, inst, &types));
        rules[first_row..].iter().find(matches).map(|rule| &rule.action)
    }

    /// The rows for an instruction, and the types that they speak of.
    #[inline(always)]
    pub(crate) fn family(&self, func: &Function, inst: Inst) -> (Rules<M>, [Ty; 3]) {
        let mut rules = self.by_opcode.get(func.opcode(inst).index()).map_or(&[][..], |entry| entry.rules);
        if rules.is_empty() && !func.opcode(inst).is_intrinsic() {
            return (rules, [Ty::NONE; 3]);
        }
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
        (rules, types)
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
        labels.into_iter().map(|(name, summary)| RuleInfo::new(name, summary)).collect()
    }
}

/// Whether the table leaves an operation on values of type `ty` as it is. A condition or an amount has its usual type.
pub fn is_legal<M: Machine>(machine: &M, opcode: Opcode, ty: Ty) -> bool {
    let second = match opcode {
        op::G_SELECT => Ty::S1,
        _ if ty.is_scalar() && ty.bits() > WORD && matches!(op::INFO[opcode.index()].signature, "0=01" | "0=011") => {
            Ty::S32
        }
        _ => ty,
    };
    let rules = M::table().by_opcode[opcode.index()].rules;
    let applies = |rule: &&Rule<M>| rule.when.iter().all(|when| when.holds_for_types(machine, &[ty, second, ty]));
    rules.iter().find(applies).is_some_and(|rule| matches!(rule.action, Action::Legal))
}

const fn assert_reachable<M: Machine>(mut rules: &[Rule<M>]) {
    while let [rule, rest @ ..] = rules {
        assert!(!rule.when.is_empty() || rest.is_empty(), "a row follows one that always applies");
        rules = rest;
    }
}

const fn commonest_type<M: Machine>(rules: &[Rule<M>]) -> Option<Ty> {
    match rules {
        [Rule { when: [], action: Action::Legal }] => Some(Ty::NONE),
        [Rule { when: [When::Is(0, [ty, ..])], action: Action::Legal }, ..] => Some(*ty),
        _ => None,
    }
}
