//! Fewer live words: what makes more words than it ends waits until one of them is needed.

use gmir::pass::fired;
use gmir::{Block, Function};

use super::{Region, Unit};
use crate::code::{Code, Word};
use crate::liveness::Liveness;
use crate::{Effects, File};

pub(super) const RULE: &str = "sink";

pub(super) fn run(func: &Function, region: &mut Region, code: &Code, liveness: &Liveness, block: Block) {
    let units = std::mem::take(&mut region.units);
    let mut queue = Queue { units: &units, is_waiting: vec![false; units.len()], pending: Vec::new(), code, block };
    // For each kind of state, the waiting units that read it.
    let mut readers: [Vec<usize>; 8] = Default::default();
    for (id, unit) in units.iter().enumerate() {
        let Effects { reads, writes, .. } = unit.effects;
        if writes == 0 && queue.gain(region, liveness, unit) > 0 {
            fired(RULE, func, code.blocks[block].steps[unit.steps.at(0)].inst);
            queue.is_waiting[id] = true;
            (0..8).filter(|kind| reads >> kind & 1 != 0).for_each(|kind| readers[kind].push(id));
            continue;
        }
        for kind in (0..8).filter(|kind| writes >> kind & 1 != 0) {
            readers[kind].drain(..).for_each(|reader| queue.release(region, reader));
        }
        queue.is_waiting[id] = true;
        queue.release(region, id);
    }
    (0..units.len()).for_each(|id| queue.release(region, id));
}

struct Queue<'a> {
    units: &'a [Unit],
    is_waiting: Vec<bool>,
    pending: Vec<usize>,
    code: &'a Code,
    block: Block,
}

impl Queue<'_> {
    /// How many registers are saved while the unit waits. A vector word outweighs the scalars of any instruction.
    fn gain(&self, region: &Region, liveness: &Liveness, unit: &Unit) -> i32 {
        let Queue { code, block, .. } = *self;
        let weight = |word: Word| if code.words[word].file == File::Scalar { 1 } else { 32 };
        let is_held = |word| !region.producer(code, block, word).is_some_and(|id| self.is_waiting[id]);
        let made = unit.words(code, block, false).filter(|&(index, _)| !liveness.is_last[index]);
        let ended = unit.words(code, block, true).filter(|&(index, word)| liveness.is_last[index] && is_held(word));
        made.map(|(_, word)| weight(word)).sum::<i32>() - ended.map(|(_, word)| weight(word)).sum::<i32>()
    }

    /// Places a waiting unit, after those that it needs.
    fn release(&mut self, region: &mut Region, id: usize) {
        self.pending.extend(self.is_waiting[id].then_some(id));
        while let Some(&id) = self.pending.last() {
            let mut producers = self.units[id]
                .words(self.code, self.block, true)
                .filter_map(|(_, word)| region.producer(self.code, self.block, word));
            let missing = producers.find(|&other| other != id && self.is_waiting[other]);
            match missing {
                Some(other) => self.pending.push(other),
                None => {
                    self.is_waiting[id] = false;
                    self.pending.pop();
                    region.units.push(self.units[id]);
                }
            }
        }
    }
}
