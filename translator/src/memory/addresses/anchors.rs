//! The addresses and indices of earlier accesses, from which later ones may be computed.

use std::hash::BuildHasher;
use std::ops::Range;

use gmir::analysis::{Cycles, Dominators};
use gmir::{Block, Function, Reg};
use hashbrown::HashMap;

use super::sum::{Factor, Sum, Term};
use crate::memory::empty;

/// How many of the latest anchors of a family are tried for a stride.
const MOST_RECENT: usize = 4;

/// Where an access stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub dominators: &'a Dominators,
    pub cycles: &'a Cycles,
    pub block: Block,
}

impl Place<'_> {
    /// Whether what an earlier instruction of `block` has computed can be read here. After its loop it would count as
    /// divergent.
    pub fn sees(self, block: Block) -> bool {
        block == self.block
            || (self.dominators.dominates(block, self.block)
                && self.cycles.innermost(block).is_none_or(|cycle| self.cycles.contains(cycle, self.block)))
    }

    /// Whether something in `block` runs no less often than the access.
    pub fn shares_loop_with(self, block: Block) -> bool {
        self.cycles.innermost(block) == self.cycles.innermost(self.block)
    }
}

/// Anchors are compared within a family: the pointers from one root, or the indices of one width into it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Family {
    pub root: Reg,
    pub index_bits: Option<u32>,
}

/// A value on which the address of an access depends, so that it is not poison once that access has been made.
#[derive(Clone)]
pub struct Anchor {
    pub value: Reg,
    pub constant: i64,
    pub is_in_object: bool,
    /// That of the access.
    block: Block,
    family: Family,
    terms: Range<usize>,
    previous: Option<usize>,
}

#[derive(Default)]
pub struct Anchors {
    anchors: Vec<Anchor>,
    terms: Vec<Term>,
    by_hash: HashMap<u64, usize>,
    latest: HashMap<Family, usize>,
}

impl Anchors {
    pub fn clear(&mut self) {
        self.anchors.clear();
        self.terms.clear();
        empty(&mut self.by_hash);
        empty(&mut self.latest);
    }

    pub fn add(&mut self, family: Family, sum: &Sum, value: Reg, block: Block) {
        let (number, terms) = (self.anchors.len(), self.terms.len()..self.terms.len() + sum.terms.len());
        self.terms.extend_from_slice(&sum.terms);
        self.by_hash.insert(self.hash(family, sum), number);
        let (&Sum { constant, is_in_object, .. }, previous) = (sum, self.latest.insert(family, number));
        self.anchors.push(Anchor { value, constant, is_in_object, block, family, terms, previous });
    }

    /// One that differs from the sum by a constant.
    pub fn twin(&self, func: &Function, place: Place<'_>, family: Family, sum: &Sum) -> Option<Anchor> {
        let anchor = &self.anchors[*self.by_hash.get(&self.hash(family, sum))?];
        let is_like = anchor.family == family && self.terms[anchor.terms.clone()] == *sum.terms;
        (is_like && anchor.serves(func, place)).then(|| anchor.clone())
    }

    /// Those that differ from it by a constant and a multiple of one value, latest first.
    pub fn neighbours(
        &self,
        func: &Function,
        place: Place<'_>,
        family: Family,
        sum: &Sum,
    ) -> impl Iterator<Item = (&Anchor, (Factor, i64))> {
        let latest = self.latest.get(&family).map(|&number| &self.anchors[number]);
        let recent = std::iter::successors(latest, |anchor| Some(&self.anchors[anchor.previous?])).take(MOST_RECENT);
        recent
            .filter(move |anchor| anchor.serves(func, place))
            .filter_map(|anchor| Some((anchor, sum.stride_from(&self.terms[anchor.terms.clone()])?)))
    }

    fn hash(&self, family: Family, sum: &Sum) -> u64 {
        self.by_hash.hasher().hash_one((family, &sum.terms[..]))
    }
}

impl Anchor {
    fn serves(&self, func: &Function, place: Place<'_>) -> bool {
        place.sees(self.block) && func.def(self.value).is_some()
    }
}
