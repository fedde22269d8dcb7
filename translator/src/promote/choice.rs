//! Which slots a round promotes.

use std::cmp::Reverse;
use std::ops::Range;

use gmir::{Function, PassContext, StackSlot};
use index_vec::IndexVec;

use super::Machine;
use super::survey::{Kind, Survey, Use};

const WORD_BYTES: i64 = 4;
/// An access at a computed place that falls into more elements than this is quicker in memory.
const MOST_ELEMENTS: u32 = 32;

#[derive(Clone, Default)]
struct Plan {
    stays: bool,
    is_chosen: bool,
    has_transfers: bool,
    accesses: u32,
    /// The bytes that computed offsets can reach, in whole words.
    window: Option<Range<i64>>,
    /// The length of the vector that holds them.
    words: u32,
}

#[derive(Default)]
pub(super) struct Choice {
    plans: IndexVec<StackSlot, Plan>,
    arrays: Vec<StackSlot>,
    words_taken: u32,
}

impl Choice {
    pub fn start(&mut self) {
        self.words_taken = 0;
    }

    pub fn promotes(&self, slot: StackSlot) -> bool {
        self.plans[slot].is_chosen && !self.plans[slot].has_transfers
    }

    /// Whether the slot is to be promoted once its transfers are loads and stores.
    pub fn prepares(&self, slot: StackSlot) -> bool {
        self.plans[slot].is_chosen && self.plans[slot].has_transfers
    }

    /// The bytes of the slot that become one vector.
    pub fn window(&self, slot: StackSlot) -> Option<Range<i64>> {
        self.plans[slot].window.clone()
    }

    /// Returns whether it has chosen any. Arrays wait for the other slots, which may hold their indices, until it is late.
    pub fn make<T: Machine>(
        &mut self,
        func: &Function,
        context: &PassContext<'_, T>,
        survey: &Survey,
        is_late: bool,
    ) -> bool {
        self.plans.clear();
        self.plans.extend(survey.is_named.iter().map(|&is_named| Plan { stays: !is_named, ..Plan::default() }));
        for used in &survey.uses {
            self.plans[used.address.slot].add(used, func.frame.objects[used.address.slot].size as i64);
        }
        self.arrays.clear();
        let mut has_chosen = false;
        for (slot, plan) in self.plans.iter_mut_enumerated().filter(|(_, plan)| !plan.stays) {
            match plan.window {
                None => (plan.is_chosen, has_chosen) = (true, true),
                Some(_) if plan.words <= T::MOST_INDEXED_WORDS => self.arrays.push(slot),
                Some(_) => {}
            }
        }
        if self.arrays.is_empty() || has_chosen && !is_late {
            return has_chosen;
        }
        self.choose_arrays(context.target.words_for_arrays(func, context.module)) || has_chosen
    }

    fn choose_arrays(&mut self, budget: u32) -> bool {
        self.arrays.sort_by_key(|&slot| {
            Reverse(u64::from(self.plans[slot].accesses) * 64 / u64::from(self.plans[slot].words))
        });
        let mut left = budget.saturating_sub(self.words_taken);
        for &slot in &self.arrays {
            let plan = &mut self.plans[slot];
            if plan.words <= left {
                (plan.is_chosen, left) = (true, left - plan.words);
                self.words_taken += if plan.has_transfers { 0 } else { plan.words };
            }
        }
        self.arrays.iter().any(|&slot| self.plans[slot].is_chosen)
    }
}

impl Plan {
    fn add(&mut self, used: &Use, slot_bytes: i64) {
        self.stays |= used.kind == Kind::Escape;
        self.has_transfers |= used.kind == Kind::Transfer;
        self.accesses += u32::from(used.bytes > 0);
        let Some(variable) = used.address.variable.filter(|_| used.bytes > 0) else { return };
        let (start, bytes) = (i64::from(used.address.constant), i64::from(used.bytes));
        self.stays |= bytes > slot_bytes || used.bytes >> used.align.at_offset(bytes).log2() > MOST_ELEMENTS;
        let bounded = variable.most.map(|most| start.max(0)..(start + i64::from(most) + bytes).min(slot_bytes));
        let reach = bounded.filter(|reach| reach.end - reach.start >= bytes).unwrap_or(0..slot_bytes);
        let so_far = self.window.clone().unwrap_or(reach.clone());
        let first = reach.start.min(so_far.start) / WORD_BYTES;
        let end = (reach.end.max(so_far.end) + WORD_BYTES - 1) / WORD_BYTES;
        (self.window, self.words) = (Some(first * WORD_BYTES..end * WORD_BYTES), (end - first) as u32);
    }
}
