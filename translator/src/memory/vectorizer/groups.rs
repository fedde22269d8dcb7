//! Finds the accesses from one base that can all be made at one place.

use gmir::{MemFlags, Reg};
use hashbrown::HashMap;

use super::Item;
use crate::memory::empty;

/// How many accesses one may pass. It bounds the work, and the time for which a value waits in a register.
const WINDOW: usize = 128;

#[derive(Default)]
pub struct Groups {
    /// The leader of the group that the next access of its kind may join.
    open: HashMap<(Option<Reg>, MemFlags), usize>,
    members: Vec<Member>,
    /// The places of what the accesses may conflict with, in the order of the walk.
    obstacles: Vec<usize>,
}

/// An access, by its place in the stretch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// The first load, or the last store, of its group. It can move there, and to any place on the way.
    leader: usize,
    start: i64,
    pub place: usize,
}

impl Groups {
    /// The groups of several loads, or of several stores, each by rising offset.
    pub fn of<'a>(&'a mut self, stretch: &[Item], stores: bool) -> impl Iterator<Item = &'a [Member]> + use<'a> {
        empty(&mut self.open);
        self.members.clear();
        self.obstacles.clear();
        for step in 0..stretch.len() {
            let place = if stores { stretch.len() - 1 - step } else { step };
            let item = &stretch[place];
            if let Some(kind) = item.kind.filter(|_| item.writes == stores) {
                let leader = self.open.entry((item.base, kind)).or_insert(place);
                let distance = leader.abs_diff(place);
                let mut passed = self.obstacles.iter().rev().take_while(|other| other.abs_diff(place) <= distance);
                if distance > WINDOW || passed.any(|&other| item.may_overlap(&stretch[other])) {
                    *leader = place;
                }
                self.members.push(Member { leader: *leader, start: item.start, place });
            }
            if item.writes || stores {
                self.obstacles.push(place);
            }
        }
        self.members.sort_unstable();
        self.members.chunk_by(|a, b| a.leader == b.leader).filter(|group| group.len() > 1)
    }
}
