//! An order that the program asks for: so many instructions of these kinds, then so many of those.

use super::Unit;
use crate::Group;

pub(super) const RULE: &str = "group";

/// How many units that could go next are searched for one of a group.
const CANDIDATES: usize = 256;

/// The wishes hold between two units that nothing passes.
pub(super) struct Groups {
    /// Those that are still open, last first.
    open: Vec<Group>,
    /// Where their stretch ends, and how many of its units of each kind are not issued.
    end: usize,
    left: [u32; u16::BITS as usize],
}

impl Groups {
    pub fn new(units: &[Unit]) -> Groups {
        let end = if units.iter().any(|unit| unit.effects.group.is_some()) { 0 } else { units.len() };
        Groups { open: Vec::new(), end, left: [0; _] }
    }

    /// The unit that the groups want next. `head` is the first that is not issued.
    #[inline]
    pub fn next(&mut self, head: usize, units: &[Unit], free: impl Iterator<Item = usize> + Clone) -> Option<usize> {
        if head >= self.end {
            self.begin(head, units);
        }
        while let Some(&Group { kinds, size }) = self.open.last() {
            if size > 0 && bits(kinds).any(|kind| self.left[kind] > 0) {
                // Until one of the group is free, what no group wants goes first: it may be what that one waits for.
                let wanted = self.open.iter().take(CANDIDATES).fold(0, |all, group| all | group.kinds);
                let mut free = free.take(CANDIDATES);
                let member = free.clone().find(|&unit| units[unit].effects.kinds & kinds != 0);
                return member.or_else(|| free.find(|&unit| units[unit].effects.kinds & wanted == 0)).or(Some(head));
            }
            self.open.pop();
        }
        None
    }

    fn begin(&mut self, head: usize, units: &[Unit]) {
        let stretch =
            units[head..].iter().position(|unit| unit.effects.writes == !0).map_or(units.len(), |at| head + at + 1);
        self.open = units[head..stretch].iter().rev().filter_map(|unit| unit.effects.group).collect();
        (self.end, self.left) = (stretch, [0; _]);
        units[head..stretch].iter().flat_map(|unit| bits(unit.effects.kinds)).for_each(|kind| self.left[kind] += 1);
    }

    /// Takes note of a unit that is issued.
    #[inline]
    pub fn note(&mut self, unit: &Unit) {
        if let Some(group) = self.open.last_mut() {
            group.size -= u16::from(group.kinds & unit.effects.kinds != 0);
            bits(unit.effects.kinds).for_each(|kind| self.left[kind] -= 1);
        }
    }
}

fn bits(kinds: u16) -> impl Iterator<Item = usize> {
    (0..u16::BITS as usize).filter(move |kind| kinds >> kind & 1 != 0)
}
