//! Which registers are booked when.

use std::ops::Range;

use crate::RegSet;

/// Long spans of time are noted and read by so many slots at once.
const WEEK: usize = 16;

#[derive(Default)]
pub(super) struct Calendar {
    slots: Vec<RegSet>,
    weeks: Vec<Week>,
}

#[derive(Clone, Copy, Default)]
struct Week {
    /// Booked in some slot.
    at_all: RegSet,
    /// Booked in each, which the slots themselves do not show.
    throughout: RegSet,
}

/// The weeks that a span touches, those that it fills, and the slots on either side of these.
fn split(Range { start, end }: Range<u32>) -> (Range<usize>, Range<usize>, [Range<usize>; 2]) {
    let (start, end) = (start as usize, end as usize);
    let (touched, whole) = (start / WEEK..end.div_ceil(WEEK), start.div_ceil(WEEK)..end / WEEK);
    match whole.is_empty() {
        true => (touched, 0..0, [start..end, 0..0]),
        false => (touched, whole.clone(), [start..whole.start * WEEK, whole.end * WEEK..end]),
    }
}

impl Calendar {
    pub fn new(slots: u32) -> Calendar {
        let weeks = (slots as usize).div_ceil(WEEK);
        Calendar { slots: vec![RegSet::default(); slots as usize], weeks: vec![Week::default(); weeks] }
    }

    pub fn book(&mut self, index: u32, span: Range<u32>) {
        let (touched, whole, edges) = split(span);
        self.weeks[touched].iter_mut().for_each(|week| week.at_all.insert(index));
        self.weeks[whole].iter_mut().for_each(|week| week.throughout.insert(index));
        edges.into_iter().for_each(|edge| self.slots[edge].iter_mut().for_each(|slot| slot.insert(index)));
    }

    #[inline]
    pub fn booked(&self, span: Range<u32>) -> RegSet {
        let (touched, whole, edges) = split(span);
        let mut all = self.weeks[touched.start].throughout | self.weeks[touched.end - 1].throughout;
        self.weeks[whole].iter().for_each(|week| all |= week.at_all);
        edges.into_iter().for_each(|edge| self.slots[edge].iter().for_each(|&slot| all |= slot));
        all
    }
}
