//! What the metadata of the IR says of a memory access.

use super::{FactsId, Function, Inst, MemOperand, Packed, Symbol};

/// A metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// `!7`.
    Numbered(u32),
    /// One that is spelled out where it is used.
    Inline(Symbol),
}

/// The nodes that describe an access. Few passes ask for them, so a [`MemOperand`] holds only their id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessFacts {
    /// The type by which the source language accesses the memory.
    pub tbaa: Option<Node>,
    /// The scopes that it belongs to.
    pub alias_scopes: Option<Node>,
    /// The scopes whose accesses it does not overlap.
    pub no_alias: Option<Node>,
    /// The address spaces that a flat address does not lie in.
    pub no_alias_spaces: Option<Node>,
    /// The [bounds](crate::IrModule::integers) of the loaded value: pairs of a first value and one past the last. A pair
    /// may wrap around.
    pub range: Option<Node>,
    /// What the translator has made of the two lists of scopes. The text form does not have it.
    pub scopes: Scopes,
    /// Only a wait of the program's own waits for it. The text form does not have it, so there it is like any other.
    pub is_asynchronous: bool,
}

/// A bit for each of the first alias scopes of a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scopes {
    /// All that the access belongs to, or none if they are not known.
    pub own: u32,
    pub apart_from: u32,
}

impl Scopes {
    pub fn may_overlap(self, other: Scopes) -> bool {
        let excludes = |a: Scopes, b: Scopes| a.own != 0 && a.own & !b.apart_from == 0;
        !excludes(self, other) && !excludes(other, self)
    }
}

impl Function {
    /// Gives the id for [`MemOperand::facts`].
    pub fn add_facts(&mut self, facts: AccessFacts) -> Packed<FactsId> {
        match self.access_facts.last() {
            _ if facts == AccessFacts::default() => Packed::NONE,
            // Neighbouring accesses are mostly alike.
            Some(last) if *last == facts => Packed::some(self.access_facts.last_idx()),
            _ => Packed::some(self.access_facts.push(facts)),
        }
    }

    pub fn is_asynchronous(&self, inst: Inst) -> bool {
        self.memory(inst).is_some_and(|memory| self.facts(memory).is_asynchronous)
    }

    /// Those that hold for this access.
    pub fn facts(&self, memory: &MemOperand) -> AccessFacts {
        let whole = memory.facts.get().map_or_else(AccessFacts::default, |id| self.access_facts[id]);
        AccessFacts { range: whole.range.filter(|_| !memory.is_part), ..whole }
    }
}
