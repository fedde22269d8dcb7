//! The lanes that take one edge of the new graph together, though they may be bound for different blocks.

use std::collections::BTreeSet;

use gmir::{Block, Builder, Inst, Reg};
use smallvec::SmallVec;

use super::graph::Run;
use super::order::Position;

/// A boolean or its inverse.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub value: Reg,
    pub is_inverted: bool,
}

impl Test {
    pub fn of(value: Reg) -> Test {
        Test { value, is_inverted: false }
    }

    pub fn build(self, builder: &mut Builder<'_>) -> Reg {
        let value = builder.func.resolve(self.value);
        if self.is_inverted { builder.not(value) } else { value }
    }
}

impl std::ops::Not for Test {
    type Output = Test;

    fn not(self) -> Test {
        Test { is_inverted: !self.is_inverted, ..self }
    }
}

/// The lanes of a bundle that are bound for one place.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub to: Position,
    /// Tells them from the others that have come to the end of the block. A way that has had no company lacks it.
    pub test: Option<Test>,
    /// For the phis at that place.
    pub values: Run,
}

impl Way {
    pub fn test(self) -> Test {
        self.test.expect("a way among others has a test")
    }
}

/// Lanes that are bound for many places. Since each has only one, they all share the same registers.
pub(super) struct Crowd {
    pub places: BTreeSet<Position>,
    /// The position that each lane is bound for.
    pub number: Reg,
    /// The values for the phis there. Slot by slot, they are the first, second and so on of each type.
    pub slots: Vec<Option<Reg>>,
}

pub(super) enum Goals {
    /// By position. Lanes that have come to a dead end have none, and may go anywhere.
    Few(SmallVec<[Way; 2]>),
    Many(Crowd),
}

impl Goals {
    pub fn one(way: Way) -> Goals {
        Goals::Few(smallvec::smallvec![way])
    }

    pub fn first(&self) -> Option<Position> {
        match self {
            Goals::Few(ways) => ways.first().map(|way| way.to),
            Goals::Many(crowd) => crowd.places.first().copied(),
        }
    }

    pub fn last(&self) -> Option<Position> {
        match self {
            Goals::Few(ways) => ways.last().map(|way| way.to),
            Goals::Many(crowd) => crowd.places.last().copied(),
        }
    }

    pub fn contains(&self, position: Position) -> bool {
        match self {
            Goals::Few(_) => self.way(position).is_some(),
            Goals::Many(crowd) => crowd.places.contains(&position),
        }
    }

    /// Nothing for a crowd.
    pub fn ways(&self) -> &[Way] {
        match self {
            Goals::Few(ways) => ways,
            Goals::Many(_) => &[],
        }
    }

    pub fn way(&self, to: Position) -> Option<Way> {
        self.ways().iter().copied().find(|way| way.to == to)
    }

    /// The way of all the lanes, if they agree.
    pub fn only(&self) -> Option<Way> {
        if let [way] = *self.ways() { Some(way) } else { None }
    }
}

/// An edge whose end is still open.
pub(super) struct Bundle {
    pub from: Block,
    /// Which edge of that block it is. Lanes with different goals are always on its only one.
    pub side: usize,
    pub goals: Goals,
    pub waited: Option<Waited>,
}

impl Bundle {
    pub fn new(from: Block, side: usize, goals: Goals) -> Bundle {
        Bundle { from, side, goals, waited: None }
    }

    pub fn is_mixed(&self) -> bool {
        self.goals.first() != self.goals.last()
    }
}

/// Says that the lanes which a join has just switched on again are exactly those that are bound for one place.
#[derive(Clone, Copy)]
pub(super) struct Waited {
    pub to: Position,
    pub rejoin: Inst,
}
